//! Sets of statement instances, relations between them, and conditions on their parameters.

use super::{Context, GaveUp, Result, ffi};
use std::ffi::CString;
use std::ptr::NonNull;

/// Defines the owner of one reference to an isl object.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $raw:ident, $copy:ident, $free:ident, $read:ident) => {
        $(#[$doc])*
        pub struct $name<'c> {
            pub(super) context: &'c Context,
            raw: NonNull<ffi::$raw>,
        }

        impl<'c> $name<'c> {
            /// Reads isl's notation.
            pub fn parse(context: &'c Context, text: &str) -> Result<Self> {
                let text = CString::new(text).map_err(|_| GaveUp)?;
                // SAFETY: the context is live and the string ends in a null.
                Self::own(context, unsafe { ffi::$read(context.0.as_ptr(), text.as_ptr()) })
            }

            pub(super) fn own(context: &'c Context, raw: *mut ffi::$raw) -> Result<Self> {
                let owner = Self { context, raw: NonNull::new(raw).ok_or(GaveUp)? };
                context.check().map(|()| owner)
            }

            /// A new reference, for a function that takes its argument.
            pub(super) fn copy(&self) -> *mut ffi::$raw {
                // SAFETY: the object is live.
                unsafe { ffi::$copy(self.raw.as_ptr()) }
            }
        }

        impl Clone for $name<'_> {
            fn clone(&self) -> Self {
                // Copying only counts one more reference to the same object.
                self.copy();
                Self { context: self.context, raw: self.raw }
            }
        }

        impl Drop for $name<'_> {
            fn drop(&mut self) {
                // SAFETY: this handle owns one reference.
                unsafe { ffi::$free(self.raw.as_ptr()) };
            }
        }
    };
}

/// Defines methods over isl functions that take all their arguments and give a new object.
macro_rules! operations {
    ($owner:ident { $($(#[$doc:meta])* $name:ident($($other:ident: $ty:ident)?) -> $result:ident = $function:ident;)* }) => {
        impl<'c> $owner<'c> {$(
            $(#[$doc])*
            pub fn $name(&self $(, $other: &$ty<'c>)?) -> Result<$result<'c>> {
                // SAFETY: the function takes the new references that it is given.
                $result::own(self.context, unsafe { ffi::$function(self.copy() $(, $other.copy())?) })
            }
        )*}
    };
}

handle!(
    /// `[n] -> { : n > 2 }`.
    Condition, isl_set, isl_set_copy, isl_set_free, isl_set_read_from_str
);
handle!(
    /// `[n] -> { S[i] : 0 <= i < n; T[] }`.
    Points, isl_union_set, isl_union_set_copy, isl_union_set_free, isl_union_set_read_from_str
);
handle!(
    /// `{ S[i] -> A[i + 1] }`.
    Relation, isl_union_map, isl_union_map_copy, isl_union_map_free, isl_union_map_read_from_str
);

operations!(Condition {
    and(other: Condition) -> Condition = isl_set_intersect;
    unless(other: Condition) -> Condition = isl_set_subtract;
    /// A simpler condition that is the same wherever `known` holds.
    given(known: Condition) -> Condition = isl_set_gist;
    coalesced() -> Condition = isl_set_coalesce;
});

operations!(Points {
    union(other: Points) -> Points = isl_union_set_union;
    when(condition: Condition) -> Points = isl_union_set_intersect_params;
    image(relation: Relation) -> Points = isl_union_set_apply;
    /// The parameters for which there is a point.
    inhabited() -> Condition = isl_union_set_params;
});

operations!(Relation {
    union(other: Relation) -> Relation = isl_union_map_union;
    intersect(other: Relation) -> Relation = isl_union_map_intersect;
    then(next: Relation) -> Relation = isl_union_map_apply_range;
    reversed() -> Relation = isl_union_map_reverse;
    from(sources: Points) -> Relation = isl_union_map_intersect_domain;
    to(targets: Points) -> Relation = isl_union_map_intersect_range;
    coalesced() -> Relation = isl_union_map_coalesce;
    /// Relates each source of this to the sources of `other` whose image is lexicographically greater.
    before(other: Relation) -> Relation = isl_union_map_lex_lt_union_map;
});

impl Condition<'_> {
    pub fn is_impossible(&self) -> Result<bool> {
        // SAFETY: the set is live, and only borrowed.
        self.context.truth(unsafe { ffi::isl_set_is_empty(self.raw.as_ptr()) })
    }
}

impl Relation<'_> {
    pub fn is_empty(&self) -> Result<bool> {
        // SAFETY: the relation is live, and only borrowed.
        self.context.truth(unsafe { ffi::isl_union_map_is_empty(self.raw.as_ptr()) })
    }

    /// Relates each of these accesses to the last of `sources` that touched the same cell before it,
    /// source first. `order` maps every instance to its time.
    pub fn last_sources(&self, sources: &Self, order: &Self) -> Result<Self> {
        // SAFETY: each call takes the references that it is given and passes null on, except that
        // reading the dependences borrows the flow, which is then freed once.
        let raw = unsafe {
            let accesses = ffi::isl_union_access_info_from_sink(self.copy());
            let accesses = ffi::isl_union_access_info_set_must_source(accesses, sources.copy());
            let accesses = ffi::isl_union_access_info_set_schedule_map(accesses, order.copy());
            let flow = ffi::isl_union_access_info_compute_flow(accesses);
            let dependences = ffi::isl_union_flow_get_may_dependence(flow);
            ffi::isl_union_flow_free(flow);
            dependences
        };
        Self::own(self.context, raw)
    }
}
