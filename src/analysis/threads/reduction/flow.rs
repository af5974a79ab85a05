//! Follows an accumulator's value through one iteration.

use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId, AtomKind, Guard, TermId, TermKind};
use crate::facts::{Extreme, Nan, Operator};
use crate::ir::{BinaryOp, LogicalOp, Type, UnaryOp};
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// It owes nothing to the accumulator.
    Clean,
    /// The accumulator as this read found it, combined with clean values by the operator.
    Partial(Option<Operator>, AccessId),
    Tainted,
}

/// A comparison, turned so that it reads `candidate op current`.
#[derive(Clone, Copy)]
pub struct Contest {
    pub candidate: TermId,
    pub current: TermId,
    pub op: BinaryOp,
    /// It holds when the comparison as written fails, so also for a NaN.
    pub negated: bool,
}

impl Contest {
    pub fn operator(self, ty: Type) -> Operator {
        let nan = if self.negated && ty.is_floating() { Nan::Taken } else { Nan::Skipped };
        let extreme =
            Extreme { nan, takes_ties: ty.is_floating() && matches!(self.op, BinaryOp::Ge | BinaryOp::Le) };
        if matches!(self.op, BinaryOp::Gt | BinaryOp::Ge) {
            Operator::Max(extreme)
        } else {
            Operator::Min(extreme)
        }
    }
}

pub struct Flows<'a, 'p> {
    region: &'a LoopRegion<'p>,
    /// Every access to the accumulator, or to an aggregate that holds it.
    members: &'a HashSet<AccessId>,
    /// One access to exactly the accumulator; `None` if any use of a member counts as tainted.
    model: Option<&'a Access<'p>>,
    is_temporary: &'a dyn Fn(&Access) -> bool,
    flows: Vec<Option<Flow>>,
    /// The temporaries that may hold a partial result.
    tainted: HashSet<AtomId>,
    tainted_through_a_pointer: bool,
    pointers_reach_taint: bool,
}

impl<'a, 'p> Flows<'a, 'p> {
    pub fn compute(
        region: &'a LoopRegion<'p>,
        members: &'a HashSet<AccessId>,
        model: Option<&'a Access<'p>>,
        is_temporary: &'a dyn Fn(&Access) -> bool,
    ) -> Option<Self> {
        const MOST_PASSES: usize = 24;
        let trace = &region.trace;
        let mut this = Self {
            region,
            members,
            model,
            is_temporary,
            flows: vec![None; trace.terms.len()],
            tainted: HashSet::new(),
            tainted_through_a_pointer: false,
            pointers_reach_taint: false,
        };
        for _ in 0..MOST_PASSES {
            let (before, known) = (this.flows.clone(), this.tainted.len());
            for id in 0..trace.terms.len() {
                this.flows[id] = Some(this.transfer(TermId(id)));
            }
            for write in trace
                .access_ids()
                .filter(|&id| trace[id].write && !members.contains(&id))
                .map(|id| &trace[id])
            {
                // A partial result in any other memory has escaped, which ends the proof anyway.
                if !this.is_clean_write(write) && is_temporary(write) {
                    this.taint(region.atoms.owner(write.location.base));
                }
            }
            if this.flows == before && this.tainted.len() == known {
                return Some(this);
            }
        }
        None
    }

    pub fn of(&self, term: TermId) -> Flow {
        self.flows[term.0].unwrap_or(Flow::Clean)
    }

    pub fn is_clean(&self, term: TermId) -> bool {
        self.of(term) == Flow::Clean
    }

    pub fn are_clean(&self, guards: &[Guard]) -> bool {
        guards.iter().all(|guard| self.is_clean(guard.term))
    }

    pub fn is_clean_write(&self, write: &Access) -> bool {
        self.is_clean(write.value) && self.is_clean(write.address) && self.are_clean(&write.guards)
    }

    /// The writes to other memory that a partial result reaches.
    pub fn escaping_writes(&self) -> Vec<AccessId> {
        let trace = &self.region.trace;
        let escapes =
            |write: &Access| write.write && !self.is_clean_write(write) && !(self.is_temporary)(write);
        trace.access_ids().filter(|id| !self.members.contains(id) && escapes(&trace[*id])).collect()
    }

    /// Whether a partial result steers a loop or reaches a call. With `short_circuit`, the accumulator
    /// of `&&` or `||` may decide that clean work is skipped.
    pub fn reaches_sink(&self, short_circuit: bool) -> bool {
        let skips_work = |guard: &Guard| {
            short_circuit
                && self
                    .conjuncts(guard.term, true)
                    .iter()
                    .all(|&(term, _)| self.of(self.region.trace.without_casts(term)) != Flow::Tainted)
        };
        let sinks = self.region.trace.sinks.iter();
        sinks.into_iter().any(|sink| {
            let is_event = self.region.trace[sink.term].ty == Type::Void;
            !self.is_clean(sink.term)
                || sink
                    .guards
                    .iter()
                    .any(|guard| !self.is_clean(guard.term) && (is_event || !skips_work(guard)))
        })
    }

    fn mixed(&self, terms: &[TermId]) -> Flow {
        if terms.iter().all(|&term| self.is_clean(term)) { Flow::Clean } else { Flow::Tainted }
    }

    fn transfer(&self, id: TermId) -> Flow {
        let (trace, term) = (&self.region.trace, &self.region.trace[id]);
        match &term.kind {
            TermKind::Read { access, forwarded } => self.read(*access, *forwarded),
            TermKind::Part { whole, offset } => self.part(*whole, *offset, term.ty),
            TermKind::Carried { counter, first, next } => {
                let kept = match next {
                    Some(next) => {
                        self.flows[next.0].map_or(self.of(*first), |next| self.join(self.of(*first), next))
                    }
                    None if self.tainted.is_empty() => self.mixed(&[*first]),
                    None => Flow::Tainted,
                };
                match kept {
                    Flow::Partial(_, read)
                        if *counter == self.region.run.counter
                            || self.region.varies(&trace[read].location.offset) =>
                    {
                        Flow::Tainted
                    }
                    other => other,
                }
            }
            TermKind::Cast(operand) => self.converted(*operand, term.ty),
            TermKind::Binary(op, left, right) => {
                let (operator, commutes) = match op {
                    BinaryOp::Add | BinaryOp::Sub => (Operator::Sum, *op == BinaryOp::Add),
                    BinaryOp::Mul => (Operator::Product, true),
                    BinaryOp::Div if term.ty.is_floating() => (Operator::Product, false),
                    BinaryOp::BitAnd => (Operator::BitAnd, true),
                    BinaryOp::BitOr => (Operator::BitOr, true),
                    BinaryOp::BitXor => (Operator::BitXor, true),
                    _ => return self.mixed(&[*left, *right]),
                };
                self.combined(operator, *left, *right, commutes)
            }
            TermKind::Logical(op, left, right) => {
                let operator = if *op == LogicalOp::And { Operator::All } else { Operator::Any };
                let truth = |term: TermId| match trace[term].kind {
                    TermKind::Cast(inner) if trace[term].ty == Type::Bool => inner,
                    _ => term,
                };
                self.combined(operator, truth(*left), truth(*right), true)
            }
            TermKind::Select(condition, then, otherwise) if self.is_clean(*condition) => {
                self.join(self.of(*then), self.of(*otherwise))
            }
            TermKind::Select(condition, then, otherwise) => {
                self.chosen(*condition, *then, *otherwise).unwrap_or(Flow::Tainted)
            }
            TermKind::Call(name, arguments) => match (name.trim_start_matches("std::"), arguments.as_slice())
            {
                ("fmin" | "fminf" | "fminl", &[a, b]) => {
                    self.combined(Operator::Min(Extreme::LIBRARY), a, b, true)
                }
                ("fmax" | "fmaxf" | "fmaxl", &[a, b]) => {
                    self.combined(Operator::Max(Extreme::LIBRARY), a, b, true)
                }
                ("fma" | "fmaf" | "fmal", &[a, b, c]) if self.is_clean(a) && !self.is_integer() => {
                    self.combined(Operator::Sum, c, b, false)
                }
                _ => self.mixed(arguments),
            },
            TermKind::Unary(_, operand) => self.mixed(&[*operand]),
            TermKind::Mix(operands) => self.mixed(operands),
        }
    }

    fn read(&self, id: AccessId, forwarded: Option<TermId>) -> Flow {
        let (region, access) = (self.region, &self.region.trace[id]);
        if !self.is_clean(access.address) {
            return Flow::Tainted;
        }
        if self.members.contains(&id) {
            let exact =
                self.model.is_some_and(|model| access.sure && access.location.ty == model.location.ty);
            return if exact { Flow::Partial(None, id) } else { Flow::Tainted };
        }
        let base = region.atoms.owner(access.location.base);
        let may_be_tainted = self.tainted.contains(&base)
            || match region.atoms.get(base).kind {
                AtomKind::Opaque => self.pointers_reach_taint,
                _ => self.tainted_through_a_pointer && region.atoms.is_local(base),
            };
        match forwarded {
            Some(value) => self.of(value),
            None if may_be_tainted => Flow::Tainted,
            None => Flow::Clean,
        }
    }

    fn taint(&mut self, owner: AtomId) {
        let region = self.region;
        self.tainted.insert(owner);
        self.tainted_through_a_pointer |= region.atoms.get(owner).kind == AtomKind::Opaque;
        self.pointers_reach_taint |=
            region.atoms.variable(owner).is_none_or(|it| region.whole.pointers.address_taken(it));
    }

    /// A member of a copy of the struct that holds the accumulator is the accumulator, or is clean.
    fn part(&self, whole: TermId, offset: u64, ty: Type) -> Flow {
        let trace = &self.region.trace;
        match (&trace[whole].kind, self.model) {
            (&TermKind::Read { access, .. }, Some(model)) if self.members.contains(&access) => {
                let start = (&trace[access].location.offset - &model.location.offset)
                    .as_constant()
                    .map(|start| start + i128::from(offset));
                let size = |ty: Type| i128::from(ty.size().unwrap_or(u64::MAX));
                match start {
                    Some(0) if ty == model.location.ty => Flow::Partial(None, access),
                    Some(start) if start >= size(model.location.ty) || start + size(ty) <= 0 => Flow::Clean,
                    _ => Flow::Tainted,
                }
            }
            (&TermKind::Read { forwarded: Some(value), .. }, _) if trace[value].ty == trace[whole].ty => {
                self.part(value, offset, ty)
            }
            _ => self.mixed(&[whole]),
        }
    }

    fn is_integer(&self) -> bool {
        self.model.is_some_and(|model| model.location.ty.is_integer())
    }

    /// Whether floating-point arithmetic is done on the accumulator, whatever its own type.
    pub fn rounds(&self) -> bool {
        let mut terms = self.region.trace.terms.iter().zip(&self.flows);
        terms.any(|(term, flow)| term.ty.is_floating() && matches!(flow, Some(Flow::Partial(..))))
    }

    /// The values that `?:` sets against the accumulator.
    pub fn chosen_candidates(&self) -> impl Iterator<Item = TermId> {
        let terms = self.region.trace.terms.iter().zip(&self.flows);
        terms.filter_map(|(term, flow)| match (&term.kind, flow) {
            (&TermKind::Select(_, a, b), Some(Flow::Partial(..))) => {
                [a, b].into_iter().find(|&it| self.is_clean(it))
            }
            _ => None,
        })
    }

    /// A small whole constant or a truth, which no run adds often enough to leave the range of a `long`.
    fn is_whole(&self, term: TermId) -> bool {
        const SMALL: i128 = 1024;
        let term = &self.region.trace[term];
        match term.kind {
            _ if term.ty.is_integer() => {
                term.poly.as_constant().is_some_and(|it| it.abs() <= SMALL)
                    || self.region.atoms.is_truth(&term.poly)
            }
            TermKind::Cast(operand) => self.is_whole(operand),
            // A real constant is an atom named by its value.
            _ => matches!(self.region.atoms.kind_of(&term.poly), Some(AtomKind::Apply(name, operands))
                if operands.is_empty() && name.parse().is_ok_and(|it: i128| it.abs() <= SMALL)),
        }
    }

    /// A conversion may not drop bits of the accumulator. An integer one may become a real only to have
    /// whole numbers added, as in `count += 1.0`: a fraction would be cut off at each step, and a `float`
    /// stops counting at 2^24.
    fn converted(&self, operand: TermId, to: Type) -> Flow {
        let flow @ Flow::Partial(operator, read) = self.of(operand) else { return self.of(operand) };
        let keeps = match (self.model.map(|model| model.location.ty), to) {
            (Some(Type::Int { bits: 32.., signed: true }), Type::Float { bits: 64.. })
                if operator.is_none_or(|operator| operator == Operator::Sum) =>
            {
                return Flow::Partial(Some(Operator::Sum), read);
            }
            (_, Type::Bool | Type::Int { .. }) if matches!(operator, Some(Operator::All | Operator::Any)) => {
                true
            }
            (Some(Type::Bool), Type::Bool | Type::Int { .. }) => true,
            (Some(Type::Int { bits: held, .. }), Type::Int { bits, .. })
            | (Some(Type::Float { bits: held }), Type::Float { bits })
            | (Some(Type::Complex { bits: held }), Type::Complex { bits }) => bits >= held,
            _ => false,
        };
        if keeps { flow } else { Flow::Tainted }
    }

    fn combined(&self, operator: Operator, left: TermId, right: TermId, commutes: bool) -> Flow {
        let (partial, operand) = match (self.of(left), self.of(right)) {
            (Flow::Clean, Flow::Clean) => return Flow::Clean,
            (partial, Flow::Clean) => (partial, right),
            (Flow::Clean, partial) if commutes => (partial, left),
            _ => return Flow::Tainted,
        };
        if self.is_integer() && self.region.trace[left].ty.is_floating() && !self.is_whole(operand) {
            return Flow::Tainted;
        }
        // Storing into a `bool` is no wrapping arithmetic.
        let is_truth = self.region.atoms.is_truth(&self.region.trace[operand].poly);
        let operator = match operator {
            _ if self.model.is_none_or(|model| model.location.ty != Type::Bool) => operator,
            Operator::BitOr | Operator::Any => Operator::Any,
            Operator::All => Operator::All,
            Operator::BitAnd if is_truth => Operator::All,
            _ => return Flow::Tainted,
        };
        match partial {
            Flow::Partial(before, read) if before.is_none_or(|before| before == operator) => {
                Flow::Partial(Some(operator), read)
            }
            _ => Flow::Tainted,
        }
    }

    fn join(&self, a: Flow, b: Flow) -> Flow {
        match (a, b) {
            (Flow::Clean, Flow::Clean) => Flow::Clean,
            (Flow::Partial(first, read), Flow::Partial(second, other))
                if self.same_element(read, other) && first.or(second) == second.or(first) =>
            {
                Flow::Partial(first.or(second), read)
            }
            _ => Flow::Tainted,
        }
    }

    /// Whether two accesses are to one accumulator, which for an array means one element.
    pub fn same_element(&self, a: AccessId, b: AccessId) -> bool {
        let [a, b] = [a, b].map(|id| &self.region.trace[id].location);
        a.base == b.base
            && (a.offset == b.offset || !(self.region.varies(&a.offset) || self.region.varies(&b.offset)))
    }

    /// `condition ? then : otherwise` as a minimum or maximum.
    fn chosen(&self, condition: TermId, then: TermId, otherwise: TermId) -> Option<Flow> {
        let (taken, kept, when) =
            if self.is_clean(then) { (then, otherwise, true) } else { (otherwise, then, false) };
        let &[(comparison, holds)] = self
            .conjuncts(condition, when)
            .iter()
            .filter(|(term, _)| !self.is_clean(*term))
            .copied()
            .collect::<Vec<_>>()
            .as_slice()
        else {
            return None;
        };
        let contest = self.contest(comparison, holds)?;
        let operator = contest.operator(self.model?.location.ty);
        (self.is_fair(contest, taken) && self.is_clean(taken) && self.equal(contest.current, kept))
            .then(|| self.combined(operator, kept, taken, false))
    }

    /// Whether the value is the outcome of one comparison with the accumulator as it was read, and of no more.
    pub fn is_one_choice(&self, term: TermId) -> bool {
        match self.region.trace[term].kind {
            TermKind::Cast(inner) => self.is_one_choice(inner),
            TermKind::Read { access, forwarded: Some(inner) } if !self.members.contains(&access) => {
                self.is_one_choice(inner)
            }
            TermKind::Select(condition, then, otherwise) => {
                let (kept, when) = if self.is_clean(then) { (otherwise, true) } else { (then, false) };
                matches!(self.conjuncts(condition, when)[..], [(only, _)] if !self.is_clean(only))
                    && matches!(self.of(kept), Flow::Partial(None, _))
            }
            _ => false,
        }
    }

    /// The simple conditions, each with its truth, that hold when this one has the given truth.
    pub fn conjuncts(&self, term: TermId, holds: bool) -> Vec<(TermId, bool)> {
        let (trace, mut pending, mut found) = (&self.region.trace, vec![(term, holds)], Vec::new());
        while let Some((term, holds)) = pending.pop() {
            match trace[term].kind {
                TermKind::Unary(UnaryOp::Not, inner) => pending.push((inner, !holds)),
                TermKind::Logical(op, a, b) if (op == LogicalOp::And) == holds => {
                    pending.extend([(b, holds), (a, holds)])
                }
                TermKind::Cast(inner) if self.region.atoms.is_truth(&trace[inner].poly) => {
                    pending.push((inner, holds))
                }
                TermKind::Read { access, forwarded: Some(inner) } if !self.members.contains(&access) => {
                    pending.push((inner, holds))
                }
                _ => found.push((term, holds)),
            }
        }
        found
    }

    /// An ordering of one clean value and one that comes from the accumulator.
    pub fn contest(&self, comparison: TermId, holds: bool) -> Option<Contest> {
        let TermKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge), left, right) =
            self.region.trace[comparison].kind
        else {
            return None;
        };
        let op = if holds { op } else { op.negated() };
        match (self.is_clean(left), self.is_clean(right)) {
            (true, false) => Some(Contest { candidate: left, current: right, op, negated: !holds }),
            (false, true) => {
                Some(Contest { candidate: right, current: left, op: op.mirrored(), negated: !holds })
            }
            _ => None,
        }
    }

    /// Whether the accumulator itself is compared, and the value that beats it is what is stored,
    /// with no conversion on the way that could change their order.
    pub fn is_fair(&self, contest: Contest, stored: TermId) -> bool {
        let (trace, Some(model)) = (&self.region.trace, self.model) else { return false };
        let inside = |inner: (i128, i128), outer: Option<(i128, i128)>| {
            outer.is_some_and(|outer| outer.0 <= inner.0 && inner.1 <= outer.1)
        };
        let ordered = match model.location.ty.limits() {
            Some(limits) => {
                let current = &trace[contest.current].poly;
                let source = trace[trace.without_casts(contest.candidate)].ty.limits();
                // As in `(long)(unsigned)best`.
                let is_wrapped = matches!(self.region.atoms.kind_of(current), Some(AtomKind::Wrap(_)))
                    && !matches!(self.of(contest.current), Flow::Partial(_, read) if trace[trace[read].value].poly == *current);
                inside(limits, trace[contest.current].ty.limits())
                    && !is_wrapped
                    && (source.is_some_and(|source| inside(source, Some(limits)))
                        || inside(self.region.atoms.interval(&trace[contest.candidate].poly), Some(limits)))
            }
            None => matches!(model.location.ty, Type::Float { .. }),
        };
        ordered
            && matches!(self.of(contest.current), Flow::Partial(..))
            && self.equal(contest.candidate, stored)
    }

    /// Equal but for conversions that round no more than a store to the accumulator does.
    fn equal(&self, a: TermId, b: TermId) -> bool {
        let trace = &self.region.trace;
        let held = self.model.and_then(|model| model.location.ty.bits());
        let unrounded = |mut term: TermId| loop {
            match trace[term].kind {
                TermKind::Cast(inner) if trace[term].ty.is_floating() && trace[term].ty.bits() >= held => {
                    term = inner
                }
                _ => return &trace[term].poly,
            }
        };
        unrounded(a) == unrounded(b)
    }
}
