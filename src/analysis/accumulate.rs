//! Works out how each proven reduction can be written for OpenMP.

use super::dependence::{Clause, Renderer};
use super::form::Counting;
use super::plan::*;
use super::reduction::{Accumulator, Kind, Proven, array_of};
use super::sharing::{STACK_ALLOWANCE, Usage};
use super::study::Study;
use super::symbolic::{Access, AccessId, AtomKind, Poly};
use super::syntax;
use super::text::{is_built_in, is_identifier, type_name, words};
use crate::ir::{Expr, ExprKind, Node, Span, StmtKind, Type, VarId};
use itertools::Itertools;
use std::ops::Range;

type Why = &'static str;

const IN_A_CALLEE: Why = "a function that the loop calls updates it where a private copy cannot reach";

const NAN_WINS: Why = "a NaN would win its comparison, and only the original order says what follows";
const MAY_FAULT: Why =
    "its value decides that some code is skipped, which threads would run and which may fault";

/// What makes a fold give more than another rounding when it is done in parts.
fn check_order(study: &Study, proven: &Proven) -> Result<(), Why> {
    match proven.kind {
        _ if !proven.risks.is_empty() => Err(MAY_FAULT),
        Kind::Folded(Operator::Product)
            if study.trace[proven.accumulator.model].location.ty.is_floating() =>
        {
            Err("a part of the product may overflow or underflow where the whole does not")
        }
        _ if proven.has_ties && proven.narrows => {
            Err("it rounds its candidates, so their order may decide the sign of a zero")
        }
        _ => Ok(()),
    }
}

fn is_packed(place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Field(outer, field) => field.packed || is_packed(outer),
        ExprKind::Deref(inner) | ExprKind::AddressOf(inner) | ExprKind::Offset { pointer: inner, .. } => {
            is_packed(inner)
        }
        _ => false,
    }
}

fn is_element_of_container(place: &Expr) -> bool {
    let ExprKind::Deref(address) = &place.kind else { return false };
    matches!(&address.kind, ExprKind::Offset { pointer, .. } if matches!(pointer.without_casts().kind, ExprKind::Container(..)))
}

pub struct Accumulating<'a, 'p> {
    pub study: &'a Study<'p>,
    pub counting: &'a Counting,
    /// Collects what must hold before a stand-in may be loaded and stored.
    pub renderer: &'a Renderer<'a, 'p>,
    /// Further conditions for the guard.
    pub needs: Vec<Clause>,
}

impl<'p> Accumulating<'_, 'p> {
    fn accesses<'b>(&'b self, accumulator: &'b Accumulator) -> impl Iterator<Item = &'b Access<'p>> + Clone {
        accumulator.accesses.iter().map(|&id| &self.study.trace[id])
    }

    fn can_copy(&self, variable: VarId) -> bool {
        self.study.can_copy(variable, self.counting.header.hoisted.is_some())
    }

    pub fn fold(&mut self, proven: &Proven) -> Result<Fold, Why> {
        let accumulator = &proven.accumulator;
        check_order(self.study, proven)?;
        match proven.kind {
            Kind::Flag(value) => Ok(Fold::Flag(self.untouched_target(accumulator)?, value)),
            Kind::Folded(operator) if accumulator.is_array => {
                self.array(accumulator, operator).map(Fold::Array)
            }
            Kind::Folded(operator) if operator.takes_nan() => {
                let writes = accumulator.accesses.iter().copied().filter(|&id| self.study.trace[id].write);
                Ok(Fold::Ordered(
                    self.target(accumulator)?,
                    operator,
                    self.assignments(&writes.collect_vec())?,
                ))
            }
            Kind::Folded(operator) if proven.has_ties => {
                Ok(Fold::Ordered(self.target(accumulator)?, operator, Vec::new()))
            }
            Kind::Folded(operator) => {
                let mut target = self.untouched_target(accumulator)?;
                let needs_its_value = operator.extreme().is_some()
                    || matches!(operator, Operator::All | Operator::Any)
                    || matches!(target.ty, Type::Complex { .. });
                if needs_its_value || self.is_surely_written(accumulator) {
                    target = self.target(accumulator)?;
                }
                if matches!(operator, Operator::All | Operator::Any) {
                    self.keep_truth_value(accumulator)?;
                }
                let is_enumeration = !target.built_in
                    && target.ty.is_integer()
                    && self.study.is_cpp()
                    && target.stand_in.is_none();
                if is_enumeration || matches!(target.ty, Type::Pointer | Type::Int { bits: 65.., .. }) {
                    Err("OpenMP cannot combine its type")
                } else {
                    Ok(Fold::Scalar(target, operator))
                }
            }
            Kind::Winner { .. } => Err("it is stored with others"),
        }
    }

    /// Combining with `&&` turns 5 into 1, which a loop that skips its update would not.
    fn keep_truth_value(&mut self, accumulator: &Accumulator) -> Result<(), Why> {
        let (study, model) = (self.study, &self.study.trace[accumulator.model]);
        let always = self
            .accesses(accumulator)
            .any(|access| access.write && access.counters.len() == 1 && access.is_unconditional());
        if model.location.ty != Type::Bool && !always {
            let first = study.atoms.poly(
                AtomKind::Load { base: model.location.base, offset: model.location.offset.clone() },
                model.location.ty,
            );
            self.renderer.can_read(&first).then_some(()).ok_or("it might not hold 0 or 1")?;
            self.needs.extend([vec![first.clone()], vec![&Poly::from(1) - &first]]);
        }
        Ok(())
    }

    fn is_surely_written(&self, accumulator: &Accumulator) -> bool {
        let variable = self.study.trace.variable(self.study.trace[accumulator.model].location.base);
        let is_certain =
            |access: &Access| access.write && access.counters.len() == 1 && access.is_unconditional();
        let is_fixed = self.study.trace[accumulator.model].location.offset.as_constant().is_some();
        variable.is_some() && is_fixed || self.accesses(accumulator).any(is_certain)
    }

    /// A target that is loaded before the loop.
    fn target(&self, accumulator: &Accumulator) -> Result<Target, Why> {
        let model = &self.study.trace[accumulator.model];
        let mut target = self.untouched_target(accumulator)?;
        if let Some(stand_in) = &mut target.stand_in {
            let unconditional = || self.accesses(accumulator).filter(|access| access.is_unconditional());
            let certain = unconditional().any(|access| access.counters.len() == 1);
            self.renderer
                .make_safe(
                    model.location.base,
                    &model.location.offset,
                    certain,
                    unconditional().next().is_some(),
                )
                .ok_or("it may not exist when no iteration updates it")?;
            stand_in.reach = if self.is_surely_written(accumulator) { Reach::Write } else { Reach::Read };
        }
        Ok(target)
    }

    /// A plain variable, or a place that a local can stand in for.
    fn untouched_target(&self, accumulator: &Accumulator) -> Result<Target, Why> {
        let (study, model) = (self.study, &self.study.trace[accumulator.model]);
        let ty = model.location.ty;
        if let Some(variable) = study
            .trace
            .variable(model.location.base)
            .filter(|&variable| study.program[variable].ty == ty && self.can_copy(variable))
        {
            return Ok(self.plain_target(variable));
        }
        if !self
            .accesses(accumulator)
            .all(|access| access.call.is_none() && access.expr.is_place() && access.location.ty == ty)
        {
            return Err(IN_A_CALLEE);
        }
        if !self
            .accesses(accumulator)
            .all(|access| access.expr.verbatim && study.source.body.span.contains(access.expr.span))
        {
            return Err("a macro hides it");
        }
        let text = self
            .accesses(accumulator)
            .find_map(|access| self.study.outside_text(access.expr, &[]))
            .ok_or("it has no name outside the loop")?;
        let places = self
            .accesses(accumulator)
            .map(|access| access.expr.span)
            .sorted()
            .dedup()
            .map(|span| span.range());
        Ok(Target {
            text,
            ty,
            built_in: ty.is_floating() && !matches!(ty, Type::Complex { .. }),
            stand_in: Some(StandIn { places: places.collect(), reach: Reach::Nothing }),
        })
    }

    fn plain_target(&self, variable: VarId) -> Target {
        let declared = &self.study.program[variable];
        let built_in = is_built_in(&declared.type_name);
        Target { text: declared.name.clone(), ty: declared.ty, built_in, stand_in: None }
    }

    /// A struct variable that is nothing but accumulators, however the loop reaches them.
    pub fn record(&self, variable: VarId, members: &[&Proven]) -> Option<Fold> {
        let (study, declared) = (self.study, &self.study.program[variable]);
        let covered: Vec<AccessId> =
            members.iter().flat_map(|member| member.accumulator.accesses.clone()).collect();
        let mut all =
            study.shared_accesses().filter(|&id| study.variable_of(&study.trace[id]) == Some(variable));
        let member = |proven: &&Proven| {
            let Kind::Folded(operator) = proven.kind else { return None };
            let model = &study.trace[proven.accumulator.model];
            let path = study.trace[model.address]
                .pointer
                .as_ref()?
                .members
                .as_deref()
                .filter(|path| !path.is_empty())?;
            let simple = !proven.accumulator.is_array
                && !matches!(operator, Operator::All | Operator::Any)
                && !operator.takes_nan()
                && check_order(study, proven).is_ok();
            simple.then(|| (path.to_owned(), model.location.ty, operator))
        };
        let members: Vec<_> = members.iter().map(member).collect::<Option<_>>()?;
        // A whole struct that is stored must have nothing in it but the accumulators.
        let stored_whole =
            covered.iter().any(|&id| study.trace[id].write && !study.trace[id].location.ty.is_scalar());
        let filled = members.iter().map(|(_, ty, _)| ty.size()).sum::<Option<u64>>() == declared.ty.size();
        let plain =
            matches!(declared.ty, Type::Aggregate { size: Some(..=STACK_ALLOWANCE), holds_pointers: false });
        (plain
            && declared.plain_copies
            && self.can_copy(variable)
            && all.all(|id| covered.contains(&id))
            && (filled || !stored_whole))
            .then(|| Fold::Record {
                name: declared.name.clone(),
                trivial: declared.trivial && !study.is_cpp(),
                members,
            })
    }

    fn array(&mut self, accumulator: &Accumulator, operator: Operator) -> Result<ArrayFold, Why> {
        let (study, model) = (self.study, &self.study.trace[accumulator.model]);
        let element = model.location.ty;
        if matches!(operator, Operator::All | Operator::Any)
            || type_name(element).is_none()
            || element == Type::Pointer
        {
            return Err("its elements cannot be combined");
        }
        if operator.takes_nan() {
            return Err(NAN_WINS);
        }
        let owner = study.atoms.owner(model.location.base);
        let mut on_owner = study.shared_accesses().filter(|&id| {
            study.atoms.owner(study.trace[id].location.base) == owner
                && study.trace[id].location.ty != Type::Pointer
        });
        let alone = on_owner.all(|id| accumulator.accesses.contains(&id))
            && self.accesses(accumulator).all(|access| access.location.base == model.location.base);
        let (mut options, mut length, mut holder) = (Vec::new(), None, Holder::Array);
        let variable = study
            .trace
            .variable(model.location.base)
            .filter(|&variable| study.program[variable].element == Some(element) && self.can_copy(variable));
        let name =
            variable.map_or_else(|| study.accumulator_name(accumulator), |it| study.program[it].name.clone());
        let places = self.places_of_name(accumulator, &name).filter(|_| alone);
        let renamable = places.is_some();
        if let Some(declared) = variable.map(|variable| &study.program[variable]).filter(|_| alone) {
            // Clang miscompiles array reductions of static arrays, and starts a maximum from -DBL_MAX.
            let is_float_extreme =
                element.is_floating() && matches!(operator, Operator::Min(_) | Operator::Max(_));
            if declared.owner().is_some()
                && declared.ty.size().is_some_and(|size| size <= STACK_ALLOWANCE)
                && !is_float_extreme
                && element.size() <= Some(8)
            {
                options.push(Sharing::Reduction);
            }
            length = (renamable && declared.ty.size().is_some())
                .then(|| format!("sizeof {name} / sizeof({})", type_name(element).unwrap_or_default()));
        } else if renamable
            && let AtomKind::Container { base, .. } = study.atoms.get(model.location.base).kind
        {
            let own_sizes_only = study
                .shared_accesses()
                .all(|id| !study.trace[id].location.deep || study.trace[id].location.base != owner);
            holder = Holder::Container;
            let container = base == owner
                && own_sizes_only
                && self.accesses(accumulator).all(|access| {
                    is_element_of_container(access.expr)
                        && access.location.offset.variable_divisor() == access.location.size.constant_term()
                });
            length = container.then(|| format!("{name}.size()"));
        } else if renamable
            && study
                .trace
                .loaded_variable(model.location.base)
                .is_some_and(|pointer| study.program[pointer].name == name)
        {
            (holder, length) = (Holder::Pointer, self.reach(accumulator, element));
        }
        options.extend(length.is_some().then_some(Sharing::HeapCopies));
        let updates = self.atomic_updates(accumulator).filter(|_| element.size() <= Some(8));
        // An atomic update that may not be aligned needs a further library.
        let updates = updates.filter(|_| !self.accesses(accumulator).any(|access| is_packed(access.expr)));
        options.extend(updates.is_some().then_some(Sharing::Atomic));
        if options.is_empty() {
            return Err("neither private copies nor atomic updates can be written for it");
        }
        Ok(ArrayFold {
            name,
            element,
            operator,
            options,
            length,
            holder,
            places: places.unwrap_or_default(),
            updates: updates.unwrap_or_default(),
        })
    }

    /// Where the accesses name the array, if a thread's copy can take its place in each.
    fn places_of_name(&self, accumulator: &Accumulator, name: &str) -> Option<Vec<Range<usize>>> {
        let study = self.study;
        let place = |access: &Access| {
            let array = array_of(access.expr).filter(|_| access.call.is_none() && is_identifier(name))?;
            let is_older = match array.as_variable() {
                Some(variable) => !study.source.span.contains(study.program[variable].span),
                None => study.outside_text(array, &[]).is_some(),
            };
            let is_written =
                study.source.body.span.contains(array.span) && study.one_line(array.span) == Some(name);
            (is_older && is_written).then(|| array.span.range())
        };
        Some(
            self.accesses(accumulator).map(place).collect::<Option<Vec<_>>>()?.into_iter().unique().collect(),
        )
    }

    /// How many elements after a pointer the updates can reach.
    fn reach(&mut self, accumulator: &Accumulator, element: Type) -> Option<String> {
        let mut needs = Vec::new();
        let ranges = self
            .accesses(accumulator)
            .map(|access| self.study.byte_range(access, &access.location, &mut needs));
        let (start, end) = ranges.collect::<Option<Vec<_>>>()?.into_iter().all_equal_value().ok()?;
        let plain = needs.is_empty() && self.study.atoms.interval(&start).0 >= 0;
        Renderer::plain_value(self.study, &end.divided_exactly(element.size()?.into())?).filter(|_| plain)
    }

    /// Where each statement starts, if every access is in one of the form `a[k] += x;`.
    fn atomic_updates(&self, accumulator: &Accumulator) -> Option<Vec<usize>> {
        let study = self.study;
        let mut statements: Vec<&Expr> = Vec::new();
        Node::Stmt(&study.source.body).each_stmt(&mut |stmt| match &stmt.kind {
            StmtKind::Expr(expr)
                if expr.verbatim
                    && expr.span.start == stmt.span.start
                    && study
                        .program
                        .text(stmt.span)
                        .is_some_and(|text| text.ends_with(';') && !text.starts_with('(')) =>
            {
                statements.push(expr);
            }
            _ => {}
        });
        let statement = |access: &Access| {
            let updates = |expr: &&&Expr| matches!(&expr.kind, ExprKind::Update { target, .. } if std::ptr::eq(&**target, access.expr));
            statements.iter().find(updates).map(|expr| expr.span.start as usize)
        };
        Some(
            self.accesses(accumulator)
                .map(statement)
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .unique()
                .collect(),
        )
    }

    pub fn winner(&self, proven: &Proven) -> Result<Winner, Why> {
        let Kind::Winner { operator, strict, by_index, update, key, .. } = proven.kind else {
            return Err("it stands alone");
        };
        if operator.takes_nan() {
            return Err(NAN_WINS);
        }
        let (mut stored, mut postponed) = (vec![self.target(&proven.accumulator)?], Vec::new());
        let mut risks = proven.risks.clone();
        for companion in proven.accumulators().skip(1) {
            let assignment = self.study.trace[companion.model].assignment;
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
        if lookup.is_some()
            && (stored.iter().any(|target| target.stand_in.is_some()) || type_name(key).is_none())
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
        let study = self.study;
        let ExprKind::Assign { target, value } = &assignment.kind else { return None };
        let place = self.assignments(&companion.accesses).ok()?.into_iter().exactly_one().ok()?;
        let mut inputs: Vec<VarId> = Vec::new();
        for read in
            study.trace.accesses.iter().filter(|it| !it.write && assignment.span.contains(it.span_in_loop()))
        {
            let is_callees = read.call.is_some() && study.is_local(read) && read.expr.as_variable().is_some();
            if read.assumed_stable.is_none() && !is_callees {
                inputs.push(read.expr.as_variable().filter(|_| read.call.is_none())?);
            }
        }
        let inputs = inputs.into_iter().unique().collect_vec();
        let assigned = Vec::from_iter(target.as_variable());
        study.outside_text(target, &assigned).and(study.outside_text(value, &inputs))?;
        let mut uses = Vec::new();
        Node::Expr(assignment).each_expr(&mut |part| {
            uses.extend(
                inputs.iter().position(|&it| part.as_variable() == Some(it)).map(|input| (part.span, input)),
            )
        });
        let (mut pieces, mut done) = (Vec::new(), assignment.span.start);
        for (span, input) in uses.into_iter().sorted().dedup() {
            (value.span.contains(span) && study.one_line(span)? == study.program[inputs[input]].name)
                .then_some(())?;
            pieces.push((
                study.program.text(Span { start: done, end: span.start, ..span })?.to_owned(),
                Some(input),
            ));
            done = span.end;
        }
        pieces.push((study.program.text(Span { start: done, ..assignment.span })?.to_owned(), None));
        let described = |&input: &VarId| {
            let declared = &study.program[input];
            let type_name = declared.type_name.trim_start_matches("const ");
            is_built_in(type_name).then(|| (declared.name.clone(), type_name.to_owned()))
        };
        Some(Postponed { place, inputs: inputs.iter().map(described).collect::<Option<_>>()?, pieces })
    }

    /// A variable that some iterations set, none reads first, and later code uses.
    pub fn latest(&self, usage: &Usage) -> Option<Winner> {
        let writes: Vec<AccessId> =
            usage.accesses.iter().copied().filter(|&id| self.study.trace[id].write).collect();
        let plain = usage.exposed.is_none()
            && self.study.program[usage.variable].ty.is_scalar()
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

    fn order(&self) -> Result<String, Why> {
        let order = self.counting.order.clone().ok_or("the loop has no integer index to break ties by")?;
        let declared = syntax::declared_variables(self.study.source);
        let hidden =
            declared.iter().any(|&inner| words(&order).any(|word| word == self.study.program[inner].name));
        if hidden { Err("a variable of the body hides the index that breaks ties") } else { Ok(order) }
    }

    fn assignments(&self, writes: &[AccessId]) -> Result<Vec<Range<usize>>, Why> {
        let study = self.study;
        let mut statements = Vec::new();
        Node::Stmt(&study.source.body).each_stmt(&mut |stmt| {
            if let StmtKind::Expr(expr) = &stmt.kind {
                statements.extend(syntax::comma_parts(expr));
            }
        });
        let written = |&id: &AccessId| {
            let assignment =
                study.trace[id].assignment.filter(|_| study.trace[id].call.is_none()).ok_or(IN_A_CALLEE)?;
            let stands_alone = assignment.verbatim
                && statements.iter().any(|&statement| std::ptr::eq(statement, assignment));
            stands_alone.then(|| assignment.span.range()).ok_or("its assignment is no statement of its own")
        };
        Ok(writes.iter().map(written).collect::<Result<Vec<_>, _>>()?.into_iter().unique().collect())
    }

    /// The side of the comparison that looks the winner's key up.
    fn key_lookup(&self, proven: &Proven, update: AccessId) -> Option<String> {
        let study = self.study;
        let indices: Vec<VarId> = proven
            .accumulators()
            .map(|accumulator| study.variable_of(&study.trace[accumulator.model]))
            .collect::<Option<_>>()?;
        let uses_index = |expr: &Expr| indices.iter().any(|&index| syntax::mentions(Node::Expr(expr), index));
        let mut sides = Vec::new();
        Node::Stmt(&study.source.body).each_expr(&mut |expr| match &expr.kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                sides.extend([left, right].into_iter().filter(|side| uses_index(side)))
            }
            _ => {}
        });
        let side = sides.into_iter().exactly_one().ok().filter(|_| study.trace[update].call.is_none())?;
        let mut reads = proven
            .accumulators()
            .flat_map(|accumulator| self.accesses(accumulator))
            .filter(|access| !access.write);
        self.study
            .outside_text(side, &indices)
            .filter(|_| reads.all(|read| side.span.contains(read.span_in_loop())))
    }
}
