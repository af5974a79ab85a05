//! Sets of integer points.

use super::formula::{self, Description, Formula, Row};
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
        let Some(Description { parameters, dimensions, formula }) = formula::read(text) else {
            return Self::read_by_isl(context, text);
        };
        Self::universe(context, &parameters, dimensions)?.satisfying(&formula)
    }

    /// Whether the text describes no point. Unlike [`Self::parse`], it stops at the first case that has one.
    pub fn describes_nothing(context: &'c Context, text: &str) -> Result<bool> {
        let Some(Description { parameters, dimensions, formula }) = formula::read(text) else {
            return Self::read_by_isl(context, text)?.is_empty();
        };
        Ok(!Self::universe(context, &parameters, dimensions)?.has_a_point(&formula, &[])?)
    }

    /// One that satisfies the formula, and one alternative of each choice.
    fn has_a_point(&self, formula: &Formula, choices: &[&[Formula]]) -> Result<bool> {
        let (rows, own_choices) = formula.conjuncts();
        let constrained = self.constrained(&rows)?;
        // SAFETY: the call takes the two references that it is given.
        let set =
            Self::own(self.context, unsafe { ffi::isl_set_intersect(self.copy(), constrained.copy()) })?;
        if set.is_empty()? {
            return Ok(false);
        }
        let choices = [choices, &own_choices].concat();
        let Some((alternatives, others)) = choices.split_last() else { return Ok(true) };
        let mut answers = alternatives.iter().map(|it| set.has_a_point(it, others));
        answers.find(|answer| *answer != Ok(false)).unwrap_or(Ok(false))
    }

    fn universe(context: &'c Context, parameters: &[&str], dimensions: usize) -> Result<Self> {
        // SAFETY: the context is live.
        let mut space = unsafe {
            ffi::isl_space_set_alloc(context.0.as_ptr(), parameters.len() as u32, dimensions as u32)
        };
        for (at, &name) in (0..).zip(parameters) {
            let name = CString::new(name).unwrap_or_default();
            // SAFETY: the call takes the space, passes null on, and copies the name.
            space = unsafe {
                ffi::isl_space_set_dim_name(space, ffi::isl_dim_type_isl_dim_param, at, name.as_ptr())
            };
        }
        // SAFETY: the call takes the space, and passes null on.
        Self::own(context, unsafe { ffi::isl_set_universe(space) })
    }

    /// The points of this set's space for which the formula holds.
    fn satisfying(&self, formula: &Formula) -> Result<Self> {
        let join = |operation: unsafe extern "C" fn(_, _) -> _, a: Self, b: Self| {
            // SAFETY: the operation takes the two references that it is given.
            Self::own(self.context, unsafe { operation(a.copy(), b.copy()) })
        };
        let (rows, choices) = formula.conjuncts();
        let mut set = self.constrained(&rows)?;
        for parts in choices {
            // SAFETY: the set is live, and only borrowed.
            if self.context.truth(unsafe { ffi::isl_set_plain_is_empty(set.raw.as_ptr()) })? {
                break;
            }
            let alternatives = parts.iter().map(|part| self.satisfying(part));
            let union = alternatives.reduce(|a, b| join(ffi::isl_set_union, a?, b?)).ok_or(GaveUp)??;
            set = join(ffi::isl_set_intersect, set, union)?;
        }
        Ok(set)
    }

    /// The points of this set's space with these equalities and inequalities.
    fn constrained(&self, rows: &[Vec<&Row>; 2]) -> Result<Self> {
        const KINDS: [ffi::isl_dim_type; 4] = [
            ffi::isl_dim_type_isl_dim_cst,
            ffi::isl_dim_type_isl_dim_param,
            ffi::isl_dim_type_isl_dim_set,
            ffi::isl_dim_type_isl_dim_div,
        ];
        let context = self.context.0.as_ptr();
        // SAFETY: the context and the set are live. Each call takes the matrix, value or space that it is given
        // and passes null on, and isl checks each position against the matrix's size.
        unsafe {
            let width = 1 + ffi::isl_set_dim(self.raw.as_ptr(), ffi::isl_dim_type_isl_dim_all);
            let [equalities, inequalities] = rows.each_ref().map(|rows| {
                let mut matrix = ffi::isl_mat_alloc(context, rows.len() as u32, width as u32);
                for (at, row) in (0..).zip(rows) {
                    for (column, &number) in (0..).zip(row.iter()) {
                        matrix = match i32::try_from(number) {
                            Ok(small) => ffi::isl_mat_set_element_si(matrix, at, column, small),
                            Err(_) => {
                                let digits = CString::new(number.to_string()).unwrap_or_default();
                                ffi::isl_mat_set_element_val(
                                    matrix,
                                    at,
                                    column,
                                    ffi::isl_val_read_from_str(context, digits.as_ptr()),
                                )
                            }
                        };
                    }
                }
                matrix
            });
            let (space, [a, b, c, d]) = (ffi::isl_set_get_space(self.raw.as_ptr()), KINDS);
            let conjunction =
                ffi::isl_basic_set_from_constraint_matrices(space, equalities, inequalities, a, b, c, d);
            Self::own(self.context, ffi::isl_set_from_basic_set(conjunction))
        }
    }

    fn read_by_isl(context: &'c Context, text: &str) -> Result<Self> {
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
    use proptest::prelude::*;

    fn formulas() -> impl Strategy<Value = String> {
        let term =
            prop_oneof!["(-?[1-4]\\*)?[nij]", "-?[0-9]", "-?4294967296\\*[ij]", "\\([nij] \\+ -[1-3]\\)"];
        let sum = (term.clone(), " [-+] ", term).prop_map(|(a, sign, b)| format!("{a}{sign}{b}")).boxed();
        let link = (" (<|<=|=|>=|>) ", sum.clone()).prop_map(|(relation, right)| relation + &right);
        let chain =
            (sum, prop::collection::vec(link, 1..3)).prop_map(|(first, links)| first + &links.concat());
        chain.prop_recursive(3, 8, 2, |part| {
            (part.clone(), " (and|or) ", part, any::<bool>()).prop_map(|(a, word, b, bare)| {
                if bare { format!("{a}{word}{b}") } else { format!("({a}{word}{b})") }
            })
        })
    }

    proptest! {
        #[test]
        fn our_reader_agrees_with_isl_s(formula in formulas()) {
            let (context, text) = (Context::new().unwrap(), format!("[n] -> {{ [i, j] : {formula} }}"));
            prop_assert!(formula::read(&text).is_some());
            let (ours, theirs) = (Set::parse(&context, &text).unwrap(), Set::read_by_isl(&context, &text).unwrap());
            prop_assert_eq!((ours.is_subset(&theirs), theirs.is_subset(&ours)), (Ok(true), Ok(true)));
        }
    }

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
