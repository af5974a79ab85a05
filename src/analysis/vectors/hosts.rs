//! The functions that may be built a second time for AVX2, and those in which products and sums may be fused.

use crate::analysis::syntax;
use crate::analysis::whole::{Delicate, Threaded, Whole};
use crate::facts::{Host, Main};
use crate::ir::{
    Barrier, BinaryOp, Callee, Expr, ExprKind, FuncId, Function, Language, Node, StmtKind, Type, VarId,
};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// A vector of this size is passed in memory without AVX, and in a register with it.
const AVX_BYTES: u64 = 32;

pub struct Hosts<'a, 'p> {
    whole: &'a Whole<'p>,
    /// Two addresses of a function with several versions need not be equal.
    addressed: HashSet<FuncId>,
    /// Each of these sets has the callers too, into which a function may be inlined.
    passing_vectors: HashSet<FuncId>,
    fusable: HashSet<FuncId>,
    known: HashMap<FuncId, Option<Host>>,
}

impl<'a, 'p> Hosts<'a, 'p> {
    pub fn new(whole: &'a Whole<'p>, delicate: Option<&Delicate>) -> Self {
        let program = whole.program;
        let (mut addressed, mut tried) = (HashSet::new(), HashSet::new());
        program.each_expr(&mut |_, expr| match &expr.kind {
            // A `try` names the functions that it calls.
            ExprKind::Barrier(Barrier::Exception, named) => {
                tried.extend(named.iter().map(std::ptr::from_ref))
            }
            &ExprKind::Function(Callee::Defined(function)) if !tried.contains(&std::ptr::from_ref(expr)) => {
                _ = addressed.insert(function)
            }
            _ => {}
        });
        let with_callers = |test: &dyn Fn(&Function) -> bool| {
            whole.calls.reaching(program.function_ids().filter(|&it| test(&program[it])))
        };
        let fusable = delicate.map_or_else(HashSet::new, |delicate| {
            let minding = with_callers(&|it| minds_fusing(it, delicate));
            &with_callers(&|it| has(it, is_product)) - &minding
        });
        let passing_vectors = with_callers(&|it| may_pass_vectors(whole, it));
        Self { whole, addressed, passing_vectors, fusable, known: HashMap::new() }
    }

    pub fn of(&mut self, id: FuncId) -> Option<Host> {
        if !self.known.contains_key(&id) {
            self.known.insert(id, self.judge(id));
        }
        self.known[&id].clone()
    }

    fn judge(&self, id: FuncId) -> Option<Host> {
        let (program, function) = (self.whole.program, &self.whole.program[id]);
        let is_single = |it: &Expr| match &it.kind {
            ExprKind::Barrier(Barrier::Assembly, _) => true,
            ExprKind::Call { callee: Callee::External { name, .. }, .. } => {
                name.ends_with("setjmp") || name == "vfork"
            }
            _ => false,
        };
        let is_plain = !function.called_invisibly
            && !function.variadic
            && !function.chooses_fusing
            && function.enclosing.is_none()
            && function.replaces.is_none()
            && !self.whole.manages_lifetime(id)
            && !self.addressed.contains(&id)
            && !self.passing_vectors.contains(&id)
            && self.whole.outlining_fault(id, Threaded::Once(Node::Stmt(&function.body))).is_none()
            // GCC 12 takes a function with several versions to throw nothing.
            && !self.whole.may_throw_to_a_handler(id)
            && !has(function, is_single);
        let start = program.place_for_an_attribute(function).filter(|_| is_plain)?;
        Some(Host {
            name: function.name.clone(),
            file: program[function.span.file].path.clone(),
            start,
            is_cpp: program[function.unit].language == Language::Cpp,
            may_fuse: self.fusable.contains(&id),
            main: if function.name == "main" { Some(self.main(id)?) } else { None },
        })
    }

    fn main(&self, id: FuncId) -> Option<Main> {
        let (program, function) = (self.whole.program, &self.whole.program[id]);
        let parameters = function.parameters.iter().map(|&it| program[it].name.clone()).collect_vec();
        let heading = program
            .heading_of(function)
            .filter(|it| it.result.as_ref().is_some_and(|it| it.mentions("int")))?;
        let can_move = program.can_be_renamed(function) && self.whole.calls.callers(id).is_empty();
        let last = syntax::flattened(&function.body).pop();
        can_move.then(|| Main {
            name: heading.naming.name,
            body: function.body.span.range(),
            parameters,
            ends_with_return: last.is_some_and(|it| matches!(it.kind, StmtKind::Return(_))),
        })
    }
}

fn has(function: &Function, test: impl Fn(&Expr) -> bool) -> bool {
    let mut found = false;
    Node::Stmt(&function.body).each_expr(&mut |expr| found |= test(expr));
    found
}

fn may_pass_vectors(whole: &Whole, function: &Function) -> bool {
    let is_vector =
        |ty: Type| matches!(ty, Type::Aggregate { size: Some(AVX_BYTES), holds_pointers: false, .. });
    let mut returns_one = false;
    Node::Stmt(&function.body).each_stmt(&mut |stmt| {
        returns_one |= matches!(&stmt.kind, StmtKind::Return(Some(value)) if is_vector(value.ty))
    });
    returns_one
        || function.parameters.iter().any(|&it| is_vector(whole.program[it].ty))
        || has(
            function,
            |expr| matches!(&expr.kind, ExprKind::Call { arguments, .. } if arguments.iter().chain([expr]).any(|it| is_vector(it.ty))),
        )
}

fn is_product(expr: &Expr) -> bool {
    matches!(expr.without_casts().kind, ExprKind::Binary(BinaryOp::Mul, ..)) && expr.ty.uses_reals()
}

/// The terms of a real sum or difference.
fn terms(expr: &Expr) -> Option<[&Expr; 2]> {
    match &expr.kind {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) if expr.ty.uses_reals() => Some([a, b]),
        ExprKind::Update { op: BinaryOp::Add | BinaryOp::Sub, target, value, computed, .. }
            if computed.uses_reals() =>
        {
            Some([target, value])
        }
        _ => None,
    }
}

/// Beside the delicate sums, two kinds count on a product being rounded: `a * d - b * c` is zero for equal products,
/// and extended precision takes one rounded product into several sums.
fn minds_fusing(function: &Function, delicate: &Delicate) -> bool {
    let (mut products, mut summed, mut minds) = (HashSet::<VarId>::new(), Vec::new(), false);
    Node::Stmt(&function.body).each_expr(&mut |expr| {
        minds |= matches!(expr.kind, ExprKind::Barrier(Barrier::NotUnderstood(_), _))
            || terms(expr).is_some() && delicate.holds(expr)
            || matches!(&expr.kind, ExprKind::Binary(BinaryOp::Sub, a, b) if is_product(a) && is_product(b))
            || is_product(expr) && matches!(expr.ty, Type::Complex { .. });
        summed.extend(terms(expr).into_iter().flatten().filter_map(Expr::loaded_variable));
        if let ExprKind::Assign { target, value } = &expr.kind {
            products.extend(target.as_variable().filter(|_| is_product(value)));
        }
    });
    minds || summed.into_iter().duplicates().any(|it| products.contains(&it))
}
