//! Sets of integer points.

use super::{Context, GaveUp, Result, ffi};
use std::ffi::{CString, c_void};
use std::ptr::NonNull;

pub struct Set<'c> {
    context: &'c Context,
    raw: NonNull<ffi::isl_set>,
}

/// `coefficients · parameters + constant`, which is zero or at least zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub coefficients: Vec<i128>,
    pub constant: i128,
    pub equality: bool,
}

impl<'c> Set<'c> {
    /// Reads isl's notation, such as `[n] -> { [i] : 0 <= i < n }`.
    pub fn parse(context: &'c Context, text: &str) -> Result<Self> {
        let text = CString::new(text).map_err(|_| GaveUp)?;
        // SAFETY: the context is live and the string ends in a null.
        Self::own(context, unsafe { ffi::isl_set_read_from_str(context.0.as_ptr(), text.as_ptr()) })
    }

    fn own(context: &'c Context, raw: *mut ffi::isl_set) -> Result<Self> {
        let set = Self { context, raw: NonNull::new(raw).ok_or(GaveUp)? };
        context.check().map(|()| set)
    }

    /// A new reference, for a function that takes its argument.
    fn copy(&self) -> *mut ffi::isl_set {
        // SAFETY: the set is live.
        unsafe { ffi::isl_set_copy(self.raw.as_ptr()) }
    }

    pub fn is_empty(&self) -> Result<bool> {
        // SAFETY: the set is live, and only borrowed.
        self.context.truth(unsafe { ffi::isl_set_is_empty(self.raw.as_ptr()) })
    }

    pub fn is_subset(&self, other: &Self) -> Result<bool> {
        // SAFETY: both sets are live, and only borrowed.
        self.context.truth(unsafe { ffi::isl_set_is_subset(self.raw.as_ptr(), other.raw.as_ptr()) })
    }

    /// A superset, free of divisions, of the parameter values for which the set has a point.
    pub fn parameters(&self) -> Result<Self> {
        // SAFETY: each call takes the one reference that it is given, and passes null on.
        let raw =
            unsafe { ffi::isl_set_coalesce(ffi::isl_set_remove_divs(ffi::isl_set_params(self.copy()))) };
        Self::own(self.context, raw)
    }

    /// A simpler set that is the same wherever `known` holds.
    pub fn given(&self, known: &Self) -> Result<Self> {
        // SAFETY: each call takes the references that it is given, and passes null on.
        let raw = unsafe { ffi::isl_set_remove_divs(ffi::isl_set_gist(self.copy(), known.copy())) };
        Self::own(self.context, raw)
    }

    /// A set of parameters as a union of conjunctions. Constraints with huge numbers are left out,
    /// so the description may be of a superset.
    pub fn alternatives(&self) -> Result<Vec<Vec<Constraint>>> {
        let mut found: Vec<Vec<Constraint>> = Vec::new();
        // SAFETY: the set is live, and `found` outlives the callbacks that receive it.
        let status = unsafe {
            ffi::isl_set_foreach_basic_set(self.raw.as_ptr(), Some(read_conjunction), (&raw mut found).cast())
        };
        self.context.truth(status).map(|_| found)
    }
}

unsafe extern "C" fn read_conjunction(set: *mut ffi::isl_basic_set, found: *mut c_void) -> ffi::isl_stat {
    let mut constraints: Vec<Constraint> = Vec::new();
    // SAFETY: isl hands over `set`, freed here once; `found` is the vector of `alternatives`.
    unsafe {
        let status =
            ffi::isl_basic_set_foreach_constraint(set, Some(read_constraint), (&raw mut constraints).cast());
        ffi::isl_basic_set_free(set);
        (*found.cast::<Vec<Vec<Constraint>>>()).push(constraints);
        status
    }
}

unsafe extern "C" fn read_constraint(
    constraint: *mut ffi::isl_constraint,
    found: *mut c_void,
) -> ffi::isl_stat {
    const PARAMETER: ffi::isl_dim_type = ffi::isl_dim_type_isl_dim_param;
    // SAFETY: isl hands over `constraint`, freed here once; `found` is the vector of `read_conjunction`.
    unsafe {
        let coefficients: Option<Vec<i128>> = (0..ffi::isl_constraint_dim(constraint, PARAMETER))
            .map(|at| modest(ffi::isl_constraint_get_coefficient_val(constraint, PARAMETER, at)))
            .collect();
        let constant = modest(ffi::isl_constraint_get_constant_val(constraint));
        let equality = ffi::isl_constraint_is_equality(constraint) > 0;
        ffi::isl_constraint_free(constraint);
        if let (Some(coefficients), Some(constant)) = (coefficients, constant) {
            (*found.cast::<Vec<Constraint>>()).push(Constraint { coefficients, constant, equality });
        }
    }
    ffi::isl_stat_isl_stat_ok
}

/// Takes an integer, and gives it back if a double holds it exactly.
unsafe fn modest(value: *mut ffi::isl_val) -> Option<i128> {
    const EXACT_IN_A_DOUBLE: f64 = (1u64 << 52) as f64;
    let value = NonNull::new(value)?.as_ptr();
    // SAFETY: the caller hands over `value`, freed here once.
    let number = unsafe {
        let number = ffi::isl_val_get_d(value);
        ffi::isl_val_free(value);
        number
    };
    (number.abs() < EXACT_IN_A_DOUBLE).then_some(number as i128)
}

impl Drop for Set<'_> {
    fn drop(&mut self) {
        // SAFETY: this handle owns one reference.
        unsafe { ffi::isl_set_free(self.raw.as_ptr()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn emptiness_is_decided_over_the_integers() {
        let context = Context::new().unwrap();
        let empty = |text| Set::parse(&context, text).unwrap().is_empty().unwrap();
        assert!(empty("{ [i, j] : 4i = 6j + 3 }"));
        assert!(!empty("{ [i, j] : 4i = 6j + 2 }"));
    }

    #[test]
    fn parameters_are_read_back() {
        let context = Context::new().unwrap();
        let set = Set::parse(&context, "[n] -> { [i] : 3 <= i < n }").unwrap();
        let expected = Constraint { coefficients: vec![1], constant: -4, equality: false };
        assert_eq!(set.parameters().unwrap().alternatives().unwrap(), [[expected]]);
    }

    #[test]
    fn a_spent_allowance_gives_up_and_the_next_one_works() {
        let context = Context::new().unwrap();
        let text = "{ [i, j] : 0 <= i < j < 9 and 3i = 2j }";
        context.allow(2);
        assert_eq!(Set::parse(&context, text).and_then(|set| set.is_empty()), Err(GaveUp));
        context.allow(100_000);
        assert_eq!(Set::parse(&context, text).and_then(|set| set.is_empty()), Ok(false));
    }
}
