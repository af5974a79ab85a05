//! What the types of a function of the C++ library tell about the memory that it may reach.

use super::parts::{self, Family};
use super::{bytes, classes, members, names, types};
use crate::frontend::clang::{Cursor, Ty};
use crate::ir::{Nesting, Occasion, Ownership, Standard, Type};
use Occasion::*;
use clang_sys::*;
use itertools::Itertools;

/// The types in one function's declaration.
pub struct Signature<'u> {
    /// For a method.
    pub class: Option<Ty<'u>>,
    pub has_this: bool,
    pub parameters: Vec<Ty<'u>>,
    /// Its parameters take their types from the arguments, so the library does any conversion.
    pub generic: bool,
}

impl<'u> Signature<'u> {
    pub fn of(function: Cursor<'u>) -> Self {
        Self {
            class: function.parent().map(Cursor::ty).filter(|class| class.is_record()),
            has_this: names::has_this(function),
            parameters: function.ty().parameters(),
            generic: function.template().is_some_and(|it| it.kind() == CXCursor_FunctionTemplate),
        }
    }

    fn operands(&self) -> Vec<Ty<'u>> {
        self.parameters.iter().copied().map(parts::operand).collect()
    }

    pub fn references(&self) -> Vec<(usize, u64)> {
        let numbered = (usize::from(self.has_this)..).zip(&self.parameters);
        numbered
            .filter_map(|(index, ty)| Some((index, ty.pointee().filter(|_| ty.is_reference())?.size()?)))
            .collect()
    }

    /// `std::copy` over characters does what `memcpy` does.
    pub fn copies_bytes(&self) -> bool {
        self.generic && self.class.is_none() && self.operands().first().is_some_and(|&it| bytes::is_byte(it))
    }

    fn roots(&self) -> Vec<Ty<'u>> {
        self.class.into_iter().chain(self.operands()).collect()
    }

    /// A map compares only its keys.
    fn parts_of(&self, ty: Ty<'u>, occasion: Occasion) -> Vec<Ty<'u>> {
        let mut parts = parts::handled(ty, occasion);
        let is_own_map =
            self.class.is_some_and(|it| it.is_like(ty) && parts::family(it) == Some(Family::Map));
        if occasion == Comparing && is_own_map && parts.len() > 1 {
            parts.remove(1);
        }
        parts
    }

    /// A pointer among the arguments, from which it may build a string or a container.
    fn followed_pointer(&self, handled: &[Ty<'u>]) -> Option<Ty<'u>> {
        let is_string = |ty: &Ty<'_>| names::library_name(*ty).is_some_and(|it| it == "std::basic_string");
        let is_element = |ty: &Ty<'u>| self.class.is_some_and(|class| !class.is_like(*ty));
        let builds_string = handled.iter().any(is_string);
        let builds_container = handled.iter().any(|ty| is_element(ty) && parts::owns_storage(*ty));
        let passed = |ty: Ty<'u>| match parts::family(ty) {
            Some(_) => parts::held(ty),
            None => conversions(ty),
        };
        let is_followed = |ty: &Ty<'u>| match ty.pointee() {
            Some(target) if ty.kind() == CXType_Pointer => {
                builds_string && parts::is_number(target) || builds_container && self.takes_two_of(*ty)
            }
            _ => builds_container && is_iterator(*ty),
        };
        parts::closure(&self.operands(), passed)?.into_iter().find(is_followed)
    }

    /// It takes two pointers to make a range.
    fn takes_two_of(&self, pointer: Ty<'u>) -> bool {
        self.operands().iter().filter(|it| it.is_like(pointer) || it.is_array()).count() > 1
    }

    /// An array decays to its address, and a reference or a view binds to its argument.
    fn keeps_addresses(&self, handled: &[Ty<'u>]) -> bool {
        let binds = |ty: &Ty<'u>| {
            ty.is_reference()
                || matches!(parts::family(*ty), Some(Family::View | Family::Unknown))
                || parts::family(*ty).is_none() && ty.fields().iter().any(|field| field.ty().is_reference())
        };
        self.generic
            && (handled.iter().any(binds)
                || self.operands().iter().any(|it| it.is_array())
                    && handled.iter().any(|it| it.kind() == CXType_Pointer))
    }

    /// All but its hooks.
    pub fn surveyed(&self) -> Standard {
        let mut surveyed = Standard {
            references: self.references(),
            reinterprets: self.copies_bytes(),
            ..Standard::default()
        };
        let roots = self.roots();
        if roots.iter().all(|&ty| parts::is_number(ty)) {
            return surveyed;
        }
        for occasion in
            [Copying, Converting, Comparing].into_iter().filter(|&it| it != Converting || self.generic)
        {
            let Some(handled) = parts::closure(&roots, |ty| self.parts_of(ty, occasion)) else {
                surveyed.unmodelled.push((occasion, "a type with so many parts".into()));
                (surveyed.nesting, surveyed.nesting_of_arguments) = (Nesting::Anything, Nesting::Anything);
                continue;
            };
            let odd = handled.iter().filter(|&&ty| !is_modelled(ty, occasion));
            let mut unmodelled = odd.map(|&ty| format!("the use of {}", quoted(ty))).collect_vec();
            if self.generic && occasion != Copying {
                unmodelled.extend(
                    self.followed_pointer(&handled).map(|it| format!("the memory behind a {}", quoted(it))),
                );
            }
            surveyed.unmodelled.extend(unmodelled.into_iter().map(|what| (occasion, what)));
            if occasion == Copying {
                self.describe_elements(&handled, &mut surveyed);
            }
        }
        surveyed
    }

    fn describe_elements(&self, handled: &[Ty<'u>], surveyed: &mut Standard) {
        let has = |name: &str| handled.iter().any(|&it| names::library_name(it).is_some_and(|it| it == name));
        let owned = |&ty: &Ty<'u>| match (names::library_name(ty), parts::family(ty)) {
            (Some(name), _)
                if name == "std::basic_string" && ty.template_arguments()[0].size() == Some(1) =>
            {
                Nesting::Text
            }
            // A vendor's class may own storage too.
            (Some(_), None) if classes::destruction_matters(ty) => Nesting::Anything,
            _ if parts::is_opaque(ty) => Nesting::Anything,
            _ => Nesting::Nothing,
        };
        let within = |&container: &Ty<'u>| {
            // An adaptor is its container.
            let is_an_adaptor = parts::family(container) == Some(Family::Adaptor);
            let elements =
                parts::held(container).into_iter().take(if is_an_adaptor { 1 } else { 2 }).collect_vec();
            let all = parts::closure(&elements, parts::held)
                .filter(|_| parts::family(container) != Some(Family::Owner));
            all.map_or(Nesting::Anything, |all| all.iter().map(owned).max().unwrap_or_default())
        };
        surveyed.nesting =
            self.class.as_ref().map_or_else(|| handled.iter().map(owned).max().unwrap_or_default(), within);
        let containers = handled.iter().filter(|it| owned(it) > Nesting::Nothing);
        let is_given = |ty: &&Ty<'u>| {
            parts::closure(&self.operands(), parts::held)
                .is_none_or(|all| all.iter().any(|it| it.is_like(**ty)))
        };
        surveyed.nesting_of_arguments = containers.filter(is_given).map(within).max().unwrap_or_default();
        surveyed.holds_references = handled.iter().any(|it| it.is_reference());
        surveyed.uses_a_resource = has("std::pmr::polymorphic_allocator");
        surveyed.keeps_addresses = self.keeps_addresses(handled);
        surveyed.copies_functions = has("std::function");
        surveyed.releases = match surveyed.copies_functions || has("std::shared_ptr") {
            true => Some(Ownership::Shared),
            false => has("std::unique_ptr").then_some(Ownership::Unique),
        };
    }
}

fn quoted(ty: Ty<'_>) -> String {
    format!("`{}`", ty.unqualified().spelling())
}

/// Whether the library keeps to the object itself, and to what it owns. The code of other classes is in the hooks.
fn is_modelled(ty: Ty<'_>, occasion: Occasion) -> bool {
    let arguments = ty.template_arguments();
    let is_named = |ty: Option<&Ty<'_>>, name: &str| {
        ty.and_then(|&it| names::library_name(it)).is_some_and(|it| it == name)
    };
    match parts::family(ty) {
        None if ty.is_reference() => false,
        None if ty.is_function() || ty.pointee().is_some_and(Ty::is_function) => occasion != Comparing,
        None => !ty.is_volatile(),
        // Any other allocator may share its memory between containers.
        Some(Family::Container | Family::Map) => {
            occasion == Comparing || is_named(arguments.last(), "std::allocator")
        }
        Some(Family::Adaptor) => arguments.get(1).is_some_and(|&container| parts::owns_storage(container)),
        Some(Family::Numeric) => {
            arguments.iter().all(|&it| parts::is_number(it) || parts::family(it).is_some())
        }
        Some(Family::Wrapper | Family::Plain | Family::Iterator) => true,
        Some(Family::View) => occasion == Copying,
        // Calling a function, or a deleter of the program's, may do anything.
        Some(Family::Owner) if is_named(Some(&ty), "std::function") => occasion != Comparing,
        Some(Family::Owner) => arguments.len() == 1 || is_named(arguments.last(), "std::default_delete"),
        Some(Family::Unknown) => false,
    }
}

fn is_iterator(ty: Ty<'_>) -> bool {
    parts::family(ty) == Some(Family::Iterator)
}

/// The types that a class converts itself to.
fn conversions(ty: Ty<'_>) -> Vec<Ty<'_>> {
    let functions = members::members(ty).into_iter().filter(|it| it.kind() == CXCursor_ConversionFunction);
    functions.filter_map(|it| it.ty().result()).chain(members::bases(ty)).collect()
}

/// The offsets of the pointers to data in an object.
pub fn pointer_offsets(ty: Ty<'_>) -> Vec<u64> {
    match types::object_type(ty) {
        Type::Pointer => Vec::from_iter((!ty.pointee().is_some_and(Ty::is_function)).then_some(0)),
        Type::Aggregate { holds_pointers: true, .. }
            if parts::family(ty).is_some() && !parts::is_opaque(ty) =>
        {
            let fields =
                ty.fields().into_iter().map(|it| (it.ty(), it.field_offset_bits().map(|bits| bits / 8)));
            let within = |(part, start): (Ty<'_>, Option<u64>)| {
                pointer_offsets(part)
                    .into_iter()
                    .filter_map(move |offset| Some(start? + offset))
                    .collect_vec()
            };
            fields.chain(members::placed_bases(ty)).flat_map(within).collect()
        }
        _ => Vec::new(),
    }
}
