//! isl's loop generator. Its tree is copied into plain data.

use super::{Condition, GaveUp, Points, Result, ffi};
use std::ffi::{CStr, CString, c_char};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ast {
    Block(Vec<Ast>),
    /// Runs while `iterator <= last`.
    For {
        iterator: String,
        first: Term,
        last: Term,
        step: i64,
        body: Box<Ast>,
    },
    If(Term, Box<Ast>, Option<Box<Ast>>),
    Mark(String, Box<Ast>),
    /// A statement, with the values of its indices.
    Call(String, Vec<Term>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Name(String),
    Number(i64),
    Apply(Operator, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// A binary operator, as C spells and defines it.
    Infix(&'static str),
    Negate,
    Min,
    Max,
    /// Division by a positive constant, rounding down.
    Floor,
    Select,
}

impl<'c> Condition<'c> {
    /// Loops that run a schedule tree, written in isl's notation, wherever this holds.
    pub fn generate(&self, schedule: &str) -> Result<Ast> {
        let schedule = CString::new(schedule).map_err(|_| GaveUp)?;
        // SAFETY: the context is live, the string ends in a null, and the build takes the schedule.
        self.build(|build| unsafe {
            let schedule = ffi::isl_schedule_read_from_str(self.context.0.as_ptr(), schedule.as_ptr());
            read_node(ffi::isl_ast_build_node_from_schedule(build, schedule))
        })
    }

    /// A test for `wanted`, wherever this holds.
    pub fn test(&self, wanted: &Self) -> Result<Term> {
        // SAFETY: the build takes the new reference.
        self.build(|build| unsafe { read_term(ffi::isl_ast_build_expr_from_set(build, wanted.copy())) })
    }

    /// The least and greatest of a set of numbers that is not empty wherever this holds.
    pub fn extremes(&self, numbers: &Points<'c>) -> Result<[Term; 2]> {
        let [least, greatest] = [ffi::isl_set_dim_min, ffi::isl_set_dim_max].map(|extreme| {
            // SAFETY: each call takes the reference that it is given, and passes null on.
            self.build(|build| unsafe {
                let value = ffi::isl_pw_aff_coalesce(extreme(ffi::isl_set_from_union_set(numbers.copy()), 0));
                read_term(ffi::isl_ast_build_expr_from_pw_aff(build, value))
            })
        });
        Ok([least?, greatest?])
    }

    fn build<T>(&self, read: impl FnOnce(*mut ffi::isl_ast_build) -> Option<T>) -> Result<T> {
        // SAFETY: the build takes the new reference.
        let build = unsafe { ffi::isl_ast_build_from_context(self.copy()) };
        let result = if build.is_null() { None } else { read(build) };
        // SAFETY: `read` only borrowed the build.
        unsafe { ffi::isl_ast_build_free(build) };
        self.context.check().and(result.ok_or(GaveUp))
    }
}

/// Takes a node, which may be null.
unsafe fn read_node(node: *mut ffi::isl_ast_node) -> Option<Ast> {
    // SAFETY: the caller hands over `node`, freed here once. Each getter gives a new reference, which
    // its reader takes.
    unsafe {
        let child = |child| read_node(child).map(Box::new);
        let read = || match ffi::isl_ast_node_get_type(node) {
            ffi::isl_ast_node_type_isl_ast_node_block => {
                let list = ffi::isl_ast_node_block_get_children(node);
                let children: Option<_> = (0..ffi::isl_ast_node_list_size(list))
                    .map(|at| read_node(ffi::isl_ast_node_list_get_at(list, at)))
                    .collect();
                ffi::isl_ast_node_list_free(list);
                children.map(Ast::Block)
            }
            ffi::isl_ast_node_type_isl_ast_node_for => {
                let index = read_term(ffi::isl_ast_node_for_get_iterator(node))?;
                let last = last_value(&index, read_term(ffi::isl_ast_node_for_get_cond(node))?)?;
                let (Term::Name(iterator), Term::Number(step)) =
                    (index, read_term(ffi::isl_ast_node_for_get_inc(node))?)
                else {
                    return None;
                };
                let first = read_term(ffi::isl_ast_node_for_get_init(node))?;
                Some(Ast::For {
                    iterator,
                    first,
                    last,
                    step,
                    body: child(ffi::isl_ast_node_for_get_body(node))?,
                })
            }
            ffi::isl_ast_node_type_isl_ast_node_if => {
                let otherwise = match ffi::isl_ast_node_if_has_else_node(node) {
                    0 => None,
                    _ => Some(child(ffi::isl_ast_node_if_get_else_node(node))?),
                };
                let then = child(ffi::isl_ast_node_if_get_then_node(node))?;
                Some(Ast::If(read_term(ffi::isl_ast_node_if_get_cond(node))?, then, otherwise))
            }
            ffi::isl_ast_node_type_isl_ast_node_mark => Some(Ast::Mark(
                read_id(ffi::isl_ast_node_mark_get_id(node))?,
                child(ffi::isl_ast_node_mark_get_node(node))?,
            )),
            ffi::isl_ast_node_type_isl_ast_node_user => {
                let call = ffi::isl_ast_node_user_get_expr(node);
                let operands = read_operands(call);
                ffi::isl_ast_expr_free(call);
                match operands?.split_first()? {
                    (Term::Name(statement), values) => Some(Ast::Call(statement.clone(), values.to_vec())),
                    _ => None,
                }
            }
            _ => None,
        };
        let result = read();
        ffi::isl_ast_node_free(node);
        result
    }
}

fn last_value(iterator: &Term, condition: Term) -> Option<Term> {
    let Term::Apply(Operator::Infix(comparison), operands) = condition else { return None };
    let [tested, bound] = <[Term; 2]>::try_from(operands).ok()?;
    match comparison {
        "<=" if tested == *iterator => Some(bound),
        "<" if tested == *iterator => Some(Term::Apply(Operator::Infix("-"), vec![bound, Term::Number(1)])),
        _ => None,
    }
}

/// Takes an expression, which may be null.
unsafe fn read_term(expr: *mut ffi::isl_ast_expr) -> Option<Term> {
    // SAFETY: the caller hands over `expr`, freed here once. Each getter gives a new reference, which
    // its reader takes.
    unsafe {
        let term = match ffi::isl_ast_expr_get_type(expr) {
            ffi::isl_ast_expr_type_isl_ast_expr_id => {
                read_id(ffi::isl_ast_expr_id_get_id(expr)).map(Term::Name)
            }
            ffi::isl_ast_expr_type_isl_ast_expr_int => {
                integer(ffi::isl_ast_expr_int_get_val(expr)).map(Term::Number)
            }
            ffi::isl_ast_expr_type_isl_ast_expr_op => operator(ffi::isl_ast_expr_op_get_type(expr))
                .zip(read_operands(expr))
                .map(|(operator, operands)| Term::Apply(operator, operands)),
            _ => None,
        };
        ffi::isl_ast_expr_free(expr);
        term
    }
}

/// Borrows an operation.
unsafe fn read_operands(expr: *mut ffi::isl_ast_expr) -> Option<Vec<Term>> {
    // SAFETY: the caller keeps `expr` live, and `read_term` takes each new reference.
    unsafe {
        (0..ffi::isl_ast_expr_op_get_n_arg(expr))
            .map(|at| read_term(ffi::isl_ast_expr_op_get_arg(expr, at)))
            .collect()
    }
}

fn operator(kind: ffi::isl_ast_expr_op_type) -> Option<Operator> {
    use ffi::*;
    const OPERATORS: [(isl_ast_expr_op_type, Operator); 22] = [
        (isl_ast_expr_op_type_isl_ast_expr_op_and, Operator::Infix("&&")),
        (isl_ast_expr_op_type_isl_ast_expr_op_and_then, Operator::Infix("&&")),
        (isl_ast_expr_op_type_isl_ast_expr_op_or, Operator::Infix("||")),
        (isl_ast_expr_op_type_isl_ast_expr_op_or_else, Operator::Infix("||")),
        (isl_ast_expr_op_type_isl_ast_expr_op_max, Operator::Max),
        (isl_ast_expr_op_type_isl_ast_expr_op_min, Operator::Min),
        (isl_ast_expr_op_type_isl_ast_expr_op_minus, Operator::Negate),
        (isl_ast_expr_op_type_isl_ast_expr_op_add, Operator::Infix("+")),
        (isl_ast_expr_op_type_isl_ast_expr_op_sub, Operator::Infix("-")),
        (isl_ast_expr_op_type_isl_ast_expr_op_mul, Operator::Infix("*")),
        (isl_ast_expr_op_type_isl_ast_expr_op_div, Operator::Infix("/")),
        (isl_ast_expr_op_type_isl_ast_expr_op_fdiv_q, Operator::Floor),
        (isl_ast_expr_op_type_isl_ast_expr_op_pdiv_q, Operator::Infix("/")),
        (isl_ast_expr_op_type_isl_ast_expr_op_pdiv_r, Operator::Infix("%")),
        (isl_ast_expr_op_type_isl_ast_expr_op_zdiv_r, Operator::Infix("%")),
        (isl_ast_expr_op_type_isl_ast_expr_op_cond, Operator::Select),
        (isl_ast_expr_op_type_isl_ast_expr_op_select, Operator::Select),
        (isl_ast_expr_op_type_isl_ast_expr_op_eq, Operator::Infix("==")),
        (isl_ast_expr_op_type_isl_ast_expr_op_le, Operator::Infix("<=")),
        (isl_ast_expr_op_type_isl_ast_expr_op_lt, Operator::Infix("<")),
        (isl_ast_expr_op_type_isl_ast_expr_op_ge, Operator::Infix(">=")),
        (isl_ast_expr_op_type_isl_ast_expr_op_gt, Operator::Infix(">")),
    ];
    OPERATORS.iter().find(|(known, _)| *known == kind).map(|&(_, operator)| operator)
}

/// Takes an identifier, which may be null.
unsafe fn read_id(id: *mut ffi::isl_id) -> Option<String> {
    // SAFETY: the caller hands over `id`, freed here once, after its name is copied.
    unsafe {
        let text = name(ffi::isl_id_get_name(id));
        ffi::isl_id_free(id);
        text
    }
}

/// Copies a string that isl keeps, which may be null.
pub(super) unsafe fn name(text: *const c_char) -> Option<String> {
    // SAFETY: the caller keeps its owner live, and isl ends it in a null.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// Takes a value, which may be null, and gives it back if it is an integer of modest size.
pub(super) unsafe fn integer(value: *mut ffi::isl_val) -> Option<i64> {
    const EXACT_IN_A_DOUBLE: f64 = (1u64 << 52) as f64;
    // SAFETY: the caller hands over `value`, freed here once.
    let number = unsafe {
        let number = (ffi::isl_val_is_int(value) > 0).then(|| ffi::isl_val_get_d(value));
        ffi::isl_val_free(value);
        number
    };
    number.filter(|number| number.abs() < EXACT_IN_A_DOUBLE).map(|number| number as i64)
}
