//! Values that one iteration stores: the best by a key, or the last.

use super::{Accumulating, IN_A_CALLEE, MAY_FAULT, NAN_WINS, Why, check_real_traps};
use crate::analysis::symbolic::AccessId;
use crate::analysis::syntax;
use crate::analysis::threads::reduction::{Accumulator, Kind, Proven};
use crate::analysis::threads::sharing::Usage;
use crate::facts::*;
use crate::ir::{Class, Expr, ExprKind, Node, Quote, Span, StmtKind, Type, VarId};
use itertools::Itertools;
use std::ops::Range;

impl Accumulating<'_, '_> {
    pub fn winner(&self, proven: &Proven) -> Result<Winner, Why> {
        let Kind::Winner { operator, strict, by_index, update, key, .. } = proven.kind else {
            return Err("it stands alone");
        };
        check_real_traps(self.region, proven)?;
        if key == (Type::Float { bits: 16 }) {
            return Err("a half-precision key is compared with more bits than are stored");
        }
        if operator.takes_nan() {
            return Err(NAN_WINS);
        }
        let (mut stored, mut postponed) = (vec![self.target(&proven.accumulator)?], Vec::new());
        let mut risks = proven.risks.clone();
        for companion in proven.accumulators().skip(1) {
            let assignment = self.region.trace[companion.model].assignment;
            match assignment.filter(|it| risks.iter().any(|&risk| it.span.contains(risk))) {
                Some(risky) => {
                    risks.retain(|&risk| !risky.span.contains(risk));
                    postponed.push(self.postponed(companion, risky).ok_or(MAY_FAULT)?);
                }
                None => stored.push(self.untouched_target(companion)?),
            }
        }
        if !risks.is_empty() {
            return Err(MAY_FAULT);
        }
        let lookup = by_index
            .then(|| self.key_lookup(proven, update).ok_or("its key cannot be looked up after the loop"))
            .transpose()?;
        if lookup.is_some() && (stored.iter().any(|target| target.stand_in.is_some()) || key.name().is_none())
        {
            return Err("its key cannot be looked up after the loop");
        }
        let contest =
            WinnerKey { lookup, ty: key, greatest: matches!(operator, Operator::Max(_)), first_wins: strict };
        Ok(Winner {
            stored,
            contest: Some(contest),
            updates: self.assignments(&[update])?,
            order: self.order()?,
            postponed,
        })
    }

    /// The assignment must give the same after the loop, from the numbers that the loop had at the time.
    fn postponed(&self, companion: &Accumulator, assignment: &Expr) -> Option<Postponed> {
        let region = self.region;
        let ExprKind::Assign { target, value } = &assignment.kind else { return None };
        let place = self.assignments(&companion.accesses).ok()?.into_iter().exactly_one().ok()?;
        let mut inputs: Vec<VarId> = Vec::new();
        let changes_containers =
            region.trace.accesses.iter().any(|it| it.write && !it.sure && !region.is_local(it));
        for read in
            region.trace.accesses.iter().filter(|it| !it.write && assignment.span.contains(it.span_in_loop()))
        {
            let is_callees =
                read.call.is_some() && region.is_local(read) && read.expr.as_variable().is_some();
            let is_storage = matches!(read.expr.kind, ExprKind::Container(..)) && !changes_containers;
            if read.assumed_stable.is_none() && !is_callees && !is_storage {
                inputs.push(read.expr.as_variable().filter(|_| read.call.is_none())?);
            }
        }
        let inputs = inputs.into_iter().unique().collect_vec();
        let assigned = Vec::from_iter(target.as_variable());
        region.quote_outside(target, &assigned).and(region.quote_outside(value, &inputs))?;
        let mut uses = Vec::new();
        Node::Expr(assignment).each_expr(&mut |part| {
            uses.extend(
                inputs.iter().position(|&it| part.as_variable() == Some(it)).map(|input| (part.span, input)),
            )
        });
        let (mut pieces, mut done) = (Vec::new(), assignment.span.start);
        for (span, input) in uses.into_iter().sorted().dedup() {
            (value.span.contains(span)
                && region.program.is_written_as(span, &region.program[inputs[input]].name))
            .then_some(())?;
            pieces.push((
                region.program.quote_fragment(Span { start: done, end: span.start, ..span })?,
                Some(input),
            ));
            done = span.end;
        }
        pieces.push((region.program.quote_fragment(Span { start: done, ..assignment.span })?, None));
        let described = |&input: &VarId| {
            let declared = &region.program[input];
            (declared.class == Class::Number && !declared.reference)
                .then(|| (declared.name.clone(), declared.quote_type()))
        };
        Some(Postponed { place, inputs: inputs.iter().map(described).collect::<Option<_>>()?, pieces })
    }

    /// A variable that some iterations set, none reads first, and later code uses.
    pub fn latest(&self, usage: &Usage) -> Option<Winner> {
        let writes: Vec<AccessId> =
            usage.accesses.iter().copied().filter(|&id| self.region.trace[id].write).collect();
        let plain = usage.exposed.is_none()
            && self.region.program[usage.variable].ty.is_scalar()
            && self.can_copy(usage.variable);
        let (updates, order) = (self.assignments(&writes).ok().filter(|_| plain)?, self.order().ok()?);
        Some(Winner {
            stored: vec![self.plain_target(usage.variable)],
            contest: None,
            updates,
            order,
            postponed: Vec::new(),
        })
    }

    fn order(&self) -> Result<Order, Why> {
        let order = self.counting.order.clone().ok_or("the loop has no integer index to break ties by")?;
        let declared = syntax::declared_variables(self.region.source);
        let hidden = declared.iter().any(|&inner| self.region.program[inner].name == order.index);
        if hidden { Err("a variable of the body hides the index that breaks ties") } else { Ok(order) }
    }

    pub(super) fn assignments(&self, writes: &[AccessId]) -> Result<Vec<Range<usize>>, Why> {
        let region = self.region;
        let mut statements = Vec::new();
        Node::Stmt(&region.source.body).each_stmt(&mut |stmt| {
            if let StmtKind::Expr(expr) = &stmt.kind {
                statements.extend(syntax::comma_parts(expr));
            }
        });
        let written = |&id: &AccessId| {
            let assignment =
                region.trace[id].assignment.filter(|_| region.trace[id].call.is_none()).ok_or(IN_A_CALLEE)?;
            let stands_alone = assignment.verbatim
                && statements.iter().any(|&statement| std::ptr::eq(statement, assignment));
            stands_alone.then(|| assignment.span.range()).ok_or("its assignment is no statement of its own")
        };
        Ok(writes.iter().map(written).collect::<Result<Vec<_>, _>>()?.into_iter().unique().collect())
    }

    /// The side of the comparison that looks the winner's key up.
    fn key_lookup(&self, proven: &Proven, update: AccessId) -> Option<Quote> {
        let region = self.region;
        let indices: Vec<VarId> = proven
            .accumulators()
            .map(|accumulator| region.variable_of(&region.trace[accumulator.model]))
            .collect::<Option<_>>()?;
        let uses_index = |expr: &Expr| indices.iter().any(|&index| syntax::mentions(Node::Expr(expr), index));
        let mut sides = Vec::new();
        Node::Stmt(&region.source.body).each_expr(&mut |expr| match &expr.kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                sides.extend([left, right].into_iter().filter(|side| uses_index(side)))
            }
            _ => {}
        });
        let side = sides.into_iter().exactly_one().ok().filter(|_| region.trace[update].call.is_none())?;
        let mut reads = proven
            .accumulators()
            .flat_map(|accumulator| self.accesses(accumulator))
            .filter(|access| !access.write);
        self.region
            .quote_outside(side, &indices)
            .filter(|_| reads.all(|read| side.span.contains(read.span_in_loop())))
    }
}
