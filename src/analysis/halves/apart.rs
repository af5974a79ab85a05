//! Whether the calls that a function makes of itself keep apart, where its summary cannot show that: the ranges are given
//! as two pointers, a loop finds their ends, or they hold only under a test.

use super::contract::{Claim, Contract, Given, Induction, Parameter};
use super::path::{Base, Prover};
use super::walk::{Recurrence, Terms};
use crate::analysis::symbolic::Poly;
use crate::analysis::whole::{Root, Targets, Whole};
use crate::facts::Expression;
use crate::ir::{BinaryOp, Class, Expr, ExprKind, FuncId, Node, Span, Type, VarId};
use itertools::Itertools;

/// A size below which a function stops dividing is taken to be at least this, and the guard tests that.
const LEAST_SETTING: i128 = 4;

pub struct Apart {
    /// What must hold at the start of a call.
    pub guard: Vec<Expression>,
    /// The calls of which one may touch what the other writes, the earlier first.
    meetings: Vec<[Span; 2]>,
}

impl Apart {
    /// What these calls of the function do, the evaluation of their arguments aside, may run at once.
    pub fn holds_for(&self, calls: &[Span]) -> bool {
        !self.meetings.iter().any(|both| both.iter().all(|it| calls.contains(it)))
    }
}

/// With the weakest guard under which `is_enough`.
pub fn calls_apart<'p>(
    whole: &'p Whole<'p>,
    function: FuncId,
    is_enough: impl Fn(&Apart) -> bool,
) -> Option<Apart> {
    let memory = Memory { whole, function };
    let is_harmless =
        |root: &Root| !matches!(root, Root::Reached(_)) || !memory.may_be_written(&memory.of(root, false));
    whole.effects(function).touches.iter().all(|it| is_harmless(&it.root)).then_some(())?;
    let attempt = |given: Given| {
        let (prover, mut terms) = (Prover::new()?, Terms { follows_recursions: true, ..Terms::default() });
        terms.settings.extend(memory.settings().into_iter().map(|it| (it, prover.symbol())));
        terms.facts.extend(terms.settings.values().map(|&it| Poly::from(it).plus(-LEAST_SETTING)));
        let (contract, calls) =
            Induction { whole, prover: &prover, terms: &terms }.contract(function, given)?;
        let own = |it: &&Recurrence| it.callee == function;
        let pairs = calls.iter().filter(own).flat_map(|later| {
            later.earlier.iter().filter_map(|&it| calls.get(it)).filter(own).map(move |it| [it, later])
        });
        let meetings =
            pairs.filter(|&it| may_meet(&prover, &contract, it)).map(|both| both.map(|it| it.call.span));
        let least = |it: &VarId| {
            Expression::name(&whole.program[*it].name).binary(BinaryOp::Ge, Expression::Int(LEAST_SETTING))
        };
        let guard = terms.settings.keys().map(least).chain(memory.guard(&contract)?).collect();
        Some(Apart { guard, meetings: meetings.unique().collect() }).filter(&is_enough)
    };
    attempt(Given::Anything).or_else(|| attempt(Given::OrderedEnds))
}

/// Two objects are apart by the guard.
fn may_meet(prover: &Prover, contract: &Contract, [first, second]: [&Recurrence; 2]) -> bool {
    let are_apart = |(a, b): (&Claim, &Claim)| {
        let (a, b) = (contract.use_by(prover, first, a)??, contract.use_by(prover, second, b)??);
        (a.base == b.base).then_some(()).map_or(Some(true), |()| {
            let lead = &a.bytes?.start - &b.bytes?.start;
            Some(prover.shows(&[a.facts, b.facts, vec![lead.clone()]].concat(), &lead.plus(-1)))
        })
    };
    let mut pairs =
        contract.claims.iter().cartesian_product(&contract.claims).filter(|(a, b)| a.write || b.write);
    !pairs.all(|it| are_apart(it) == Some(true))
}

/// The objects that a function touches.
struct Memory<'p> {
    whole: &'p Whole<'p>,
    function: FuncId,
}

impl Memory<'_> {
    fn parameter(&self, at: usize) -> VarId {
        self.whole.program[self.function].parameters[at]
    }

    fn of(&self, root: &Root, in_storage: bool) -> Targets {
        let pointers = &self.whole.pointers;
        match root {
            _ if in_storage => pointers.container_storage(),
            Root::Parameter(at) => pointers.load(&pointers.variable(self.parameter(*at))),
            Root::Variable(variable) => pointers.variable(*variable),
            Root::Reached(targets) => targets.clone(),
        }
    }

    fn may_be_written(&self, targets: &Targets) -> bool {
        let mut writes = self.whole.effects(self.function).touches.iter().filter(|it| it.write);
        writes.any(|it| {
            matches!(it.root, Root::Reached(_))
                || self.whole.pointers.may_share_object(&self.of(&it.root, it.in_storage), targets)
        })
    }

    /// The static integers that it and its helpers order sizes against, if it leaves them alone and can name them.
    fn settings(&self) -> Vec<VarId> {
        let (program, own, mut found) = (self.whole.program, &self.whole.program[self.function], Vec::new());
        let is_a_setting = |side: &Expr, user: FuncId| {
            let (variable, user) = (side.without_casts().loaded_variable()?, &program[user]);
            let (declared, name) = (&program[variable], &program[variable].name);
            let is_in_sight = user.span.file == own.span.file
                && user.span.start <= own.span.start
                && !user.span.contains(declared.span)
                && !program.mentions.has_untraced_declaration(user.body.span)
                && [user, own].iter().all(|it| !it.name.contains("::"))
                && program.is_written_as(side.span, name)
                && own.parameters.iter().all(|&it| program[it].name != *name);
            let is_steady = declared.owner().is_none()
                && !declared.thread_local
                && !self.may_be_written(&self.whole.pointers.variable(variable));
            (declared.ty.is_integer() && is_in_sight && is_steady).then_some(variable)
        };
        for user in self
            .whole
            .calls
            .reachable([self.function])
            .into_iter()
            .filter(|&it| self.whole.calls.is_recursive(it))
        {
            Node::Stmt(&program[user].body).each_expr(&mut |expr| match &expr.kind {
                ExprKind::Binary(op, a, b) if op.is_comparison() && op.mirrored() != *op => {
                    let is_constant =
                        [a, b].iter().any(|it| matches!(it.without_casts().kind, ExprKind::Int(_)));
                    found.extend(
                        [a, b].into_iter().filter(|_| !is_constant).filter_map(|it| is_a_setting(it, user)),
                    )
                }
                _ => {}
            });
        }
        found.into_iter().sorted().dedup().collect()
    }

    /// What the contract needs, and that no two of its objects overlap where one is written.
    fn guard(&self, contract: &Contract) -> Option<Vec<Expression>> {
        let are_rivals = |(a, b): &(&Claim, &Claim)| {
            let [first, second] = [a, b].map(|it| self.of(&it.base.root, it.base.in_storage));
            (a.write || b.write)
                && a.base.root != b.base.root
                && self.whole.pointers.may_share_object(&first, &second)
        };
        let precedes = |a: &Claim, b: &Claim| {
            let end = self.address(contract, &a.base, a.ends.first()?)?;
            Some(end.binary(BinaryOp::Le, self.address(contract, &b.base, b.starts.first()?)?))
        };
        let apart = |(a, b)| Some(Expression::Any(vec![precedes(a, b)?, precedes(b, a)?]));
        let ordered = |need: &Poly| {
            let term =
                |sign| need.terms().find(|it| it.1 == sign).and_then(|it| contract.position(*it.0.first()?));
            let (end, name) = (term(1)?, |at| Expression::name(&self.whole.program[self.parameter(at)].name));
            let start = match contract.parameters[end] {
                Parameter::End { start, .. } => Some(start),
                _ => term(-1),
            };
            // Numbers of two types may not compare as their values do.
            let ty = |at| self.whole.program[self.parameter(at)].ty;
            start
                .is_none_or(|it| ty(it) == ty(end))
                .then(|| name(end).binary(BinaryOp::Ge, start.map_or(Expression::Int(0), name)))
        };
        let overlaps = contract.claims.iter().tuple_combinations().filter(are_rivals).map(apart);
        contract.needs.iter().map(ordered).chain(overlaps).unique().collect()
    }

    /// As a number.
    fn address(&self, contract: &Contract, base: &Base, bytes: &Poly) -> Option<Expression> {
        let (program, Base { root: Root::Parameter(at), in_storage: false }) = (self.whole.program, base)
        else {
            return None;
        };
        let pointer = |at: usize| {
            let declared = &program[self.parameter(at)];
            (declared.class == Class::Pointer && !declared.reference)
                .then(|| Expression::name(&declared.name))
        };
        let count = |at: usize| match contract.parameters[at] {
            Parameter::End { start, .. } => Some(pointer(at)?.binary(BinaryOp::Sub, pointer(start)?)),
            _ => Some(Expression::name(&program[self.parameter(at)].name).cast(Type::INDEX)),
        };
        let mut terms = bytes.terms().filter_map(|(factors, by)| Some((*factors.first()?, by)));
        let sum = terms.try_fold(pointer(*at)?.cast(Type::INDEX), |sum, (symbol, by)| {
            Some(sum.binary(
                BinaryOp::Add,
                Expression::Int(by).binary(BinaryOp::Mul, count(contract.position(symbol)?)?),
            ))
        });
        Some(sum?.plus(bytes.constant_term()))
    }
}
