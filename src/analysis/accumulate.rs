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
use crate::ir::{Expr, ExprKind, Node, StmtKind, Storage, Type, VarId};
use itertools::Itertools;
use std::ops::Range;

type Why = &'static str;

const IN_A_CALLEE: Why = "a function that the loop calls updates it where a private copy cannot reach";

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
        match proven.kind {
            Kind::Flag(value) => Ok(Fold::Flag(self.untouched_target(accumulator)?, value)),
            Kind::Folded(operator) if accumulator.is_array => {
                self.array(accumulator, operator).map(Fold::Array)
            }
            Kind::Folded(operator) => {
                let target = self.target(accumulator)?;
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

    /// A target that is loaded before the loop and stored after it.
    fn target(&self, accumulator: &Accumulator) -> Result<Target, Why> {
        let (study, model) = (self.study, &self.study.trace[accumulator.model]);
        let target = self.untouched_target(accumulator)?;
        if target.stand_in.is_some() {
            let certain = self
                .accesses(accumulator)
                .any(|access| access.counters.len() == 1 && access.is_unconditional());
            let is_argument =
                |variable: VarId| matches!(study.program[variable].storage, Storage::Parameter(_));
            let if_not_null = self.accesses(accumulator).any(Access::is_unconditional)
                || study.trace.loaded_variable(model.location.base).is_some_and(is_argument);
            self.renderer
                .make_safe(model.location.base, &model.location.offset, certain, if_not_null)
                .ok_or("it may not exist when no iteration updates it")?;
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
            stand_in: Some(places.collect()),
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
            let simple = !proven.accumulator.is_array && !matches!(operator, Operator::All | Operator::Any);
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
        let owner = study.atoms.owner(model.location.base);
        let mut on_owner = study.shared_accesses().filter(|&id| {
            study.atoms.owner(study.trace[id].location.base) == owner
                && study.trace[id].location.ty != Type::Pointer
        });
        let alone = on_owner.all(|id| accumulator.accesses.contains(&id))
            && self.accesses(accumulator).all(|access| access.location.base == model.location.base);
        let (mut options, mut length, mut container) = (Vec::new(), None, false);
        let variable = study
            .trace
            .variable(model.location.base)
            .filter(|&variable| study.program[variable].element == Some(element) && self.can_copy(variable));
        let name =
            variable.map_or_else(|| study.accumulator_name(accumulator), |it| study.program[it].name.clone());
        let shadowable = alone && self.can_shadow(accumulator, &name);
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
            length = (shadowable && declared.ty.size().is_some())
                .then(|| format!("sizeof {name} / sizeof({})", type_name(element).unwrap_or_default()));
        } else if shadowable
            && let AtomKind::Container { base, .. } = study.atoms.get(model.location.base).kind
        {
            let own_sizes_only = study
                .shared_accesses()
                .all(|id| !study.trace[id].location.deep || study.trace[id].location.base != owner);
            container = base == owner
                && own_sizes_only
                && self.accesses(accumulator).all(|access| {
                    is_element_of_container(access.expr)
                        && access.location.offset.variable_divisor() == access.location.size.constant_term()
                });
            length = container.then(|| format!("{name}.size()"));
        } else if shadowable
            && study
                .trace
                .loaded_variable(model.location.base)
                .is_some_and(|pointer| study.program[pointer].name == name)
        {
            length = self.reach(accumulator, element);
        }
        options.extend(length.is_some().then_some(Sharing::HeapCopies));
        let updates = self.atomic_updates(accumulator).filter(|_| element.size() <= Some(8));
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
            container,
            updates: updates.unwrap_or_default(),
        })
    }

    /// Whether a local of the same name would take over every access, and nothing else.
    fn can_shadow(&self, accumulator: &Accumulator, name: &str) -> bool {
        let study = self.study;
        let by_name = |access: &Access| {
            access.call.is_none()
                && array_of(access.expr).and_then(|array| study.place_text(array)).as_deref() == Some(name)
        };
        let mut uses = 0;
        study.source.repeated().for_each(|part| {
            part.each_expr(&mut |expr| {
                uses += usize::from(
                    expr.is_place()
                        && expr.verbatim
                        && study.one_line(expr.span) == Some(name)
                        && !matches!(&expr.kind, ExprKind::Deref(_)),
                )
            })
        });
        let places =
            self.accesses(accumulator).map(|access| std::ptr::from_ref(access.expr)).unique().count();
        let is_declared_inside = self.accesses(accumulator).any(|access| {
            array_of(access.expr)
                .is_none_or(|array| self.study.outside_text(array, &[]).is_none() && array.verbatim)
        });
        let is_container = matches!(
            study.atoms.get(study.trace[accumulator.model].location.base).kind,
            AtomKind::Container { .. }
        );
        is_identifier(name)
            && self.accesses(accumulator).all(by_name)
            && !is_declared_inside
            && (is_container || uses <= places)
            && study.program.text(study.source.span).is_some_and(|text| {
                !text.contains("sizeof")
                    && (is_container || words(text).filter(|&word| word == name).count() <= places)
            })
            && !self.is_measured_by_a_macro(name)
    }

    /// The front end folds `sizeof`, so only the text shows it.
    fn is_measured_by_a_macro(&self, name: &str) -> bool {
        let files = self.study.program.files.iter().filter(|file| !file.system);
        files.map(|file| String::from_utf8_lossy(&file.bytes).replace("\\\n", " ")).any(|text| {
            let mut macros = text.lines().filter(|line| line.trim_start().starts_with('#'));
            macros.any(|line| line.contains("sizeof") && words(line).any(|word| word == name))
        })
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
        if matches!(operator, Operator::Min(Nan::Taken) | Operator::Max(Nan::Taken)) {
            return Err("a NaN would win its comparison, and only the original order says what follows");
        }
        let stored: Vec<Target> =
            proven.accumulators().map(|accumulator| self.target(accumulator)).try_collect()?;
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
        })
    }

    /// A variable that some iterations set, none reads first, and later code uses.
    pub fn latest(&self, usage: &Usage) -> Option<Winner> {
        let writes: Vec<AccessId> =
            usage.accesses.iter().copied().filter(|&id| self.study.trace[id].write).collect();
        let plain = usage.exposed.is_none()
            && self.study.program[usage.variable].ty.is_scalar()
            && self.can_copy(usage.variable);
        let (updates, order) = (self.assignments(&writes).ok().filter(|_| plain)?, self.order().ok()?);
        Some(Winner { stored: vec![self.plain_target(usage.variable)], contest: None, updates, order })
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
