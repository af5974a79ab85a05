//! Proves reductions: the operator, and that no partial result escapes. Names play no part.

mod candidates;
mod flow;
mod name;
mod score;
mod sign;
mod skipped;

pub use candidates::Accumulator;
pub use name::array_of;
pub use score::Scores;

use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomKind, Event, Piece, TermId};
use crate::facts::{Block, EffectKind, Nan, Operator};
use crate::ir::{BinaryOp, Span, Type};
use flow::{Contest, Flow, Flows};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

#[derive(Clone)]
pub enum Kind {
    Folded(Operator),
    /// Some iterations store one constant.
    Flag(i128),
    /// A minimum or maximum, with the values stored beside it.
    Winner {
        operator: Operator,
        /// The first of equal candidates wins.
        strict: bool,
        companions: Vec<Accumulator>,
        /// The accumulator is an index too, and the key is looked up through the indices.
        by_index: bool,
        update: AccessId,
        key: Type,
    },
}

#[derive(Clone)]
pub struct Proven {
    pub accumulator: Accumulator,
    pub kind: Kind,
    /// It is folded by floating-point operations.
    pub rounds: bool,
    /// Which of two equal extremes comes first may show, since they may be 0.0 and -0.0.
    pub has_ties: bool,
    /// Wider candidates are compared, and rounded as they are stored.
    pub narrows: bool,
    /// It takes a NaN, and what a write stores does not show whether it has just done so.
    pub hides_nan: bool,
    /// Code that a thread would run where the original skips it, and that may fault.
    pub risks: Vec<Span>,
}

/// Why a location that carries a value is no reduction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// Its partial results are used.
    Scan,
    /// Its next value is some other function of the last.
    Recurrence,
    Other,
}

#[derive(Default)]
pub struct Reductions {
    pub proven: Vec<Proven>,
    pub failed: Vec<(Accumulator, Failure)>,
}

impl Proven {
    fn new(accumulator: &Accumulator, kind: Kind) -> Self {
        Self {
            accumulator: accumulator.clone(),
            kind,
            rounds: false,
            has_ties: false,
            narrows: false,
            hides_nan: false,
            risks: Vec::new(),
        }
    }

    fn with_risks(mut self, region: &LoopRegion, flows: &Flows) -> Self {
        let own = self.accumulators().flat_map(|it| it.accesses.clone()).collect();
        self.risks = skipped::risks(region, flows, &own);
        self
    }

    pub fn accumulators(&self) -> impl Iterator<Item = &Accumulator> {
        let companions = match &self.kind {
            Kind::Winner { companions, .. } => companions.as_slice(),
            _ => &[],
        };
        std::iter::once(&self.accumulator).chain(companions)
    }
}

/// `is_temporary` accepts an access to memory whose value no other iteration and no later code sees.
pub fn find(region: &LoopRegion, is_temporary: &dyn Fn(&Access) -> bool) -> Reductions {
    let prover = Prover { region, is_temporary, candidates: candidates::find(region, is_temporary) };
    let mut found = Reductions::default();
    for candidate in &prover.candidates {
        let model = &region.trace[candidate.model];
        let taken =
            found.proven.iter().flat_map(Proven::accumulators).any(|other| other.model == candidate.model);
        if taken || !prover.is_out_of_sight(model) {
            continue;
        }
        let by_index = |failure| prover.winner_by_index(candidate).ok_or(failure);
        match prover.prove(candidate).or_else(by_index) {
            Ok(proven) => found.proven.push(proven),
            Err(failure) => found.failed.push((candidate.clone(), failure)),
        }
    }
    // A companion that is written first has been judged on its own.
    let companions: HashSet<AccessId> = found
        .proven
        .iter()
        .flat_map(|proven| proven.accumulators().skip(1))
        .map(|other| other.model)
        .collect();
    found.proven.retain(|proven| !companions.contains(&proven.accumulator.model));
    // One fixed element, such as a histogram's overflow bin, is folded with the rest of its array.
    let arrays = found.proven.iter().filter(|proven| proven.accumulator.is_array);
    let in_arrays: HashSet<AccessId> =
        arrays.flat_map(|proven| proven.accumulator.accesses.clone()).collect();
    found.proven.retain(|it| {
        it.accumulator.is_array || !it.accumulator.accesses.iter().any(|id| in_arrays.contains(id))
    });
    found.failed.retain(|(failed, _)| !companions.contains(&failed.model));
    found
}

struct Prover<'a, 'p> {
    region: &'a LoopRegion<'p>,
    is_temporary: &'a dyn Fn(&Access) -> bool,
    candidates: Vec<Accumulator>,
}

impl Prover<'_, '_> {
    /// Code that the analysis cannot see may read anything but a variable whose address is never taken.
    fn is_out_of_sight(&self, model: &Access) -> bool {
        let region = self.region;
        let is_blind = |event: &Event| match event {
            Event::Effect(obstacle, _) => matches!(obstacle.kind, EffectKind::Call(Block::Unknown)),
            Event::Unsupported(..) => true,
            _ => false,
        };
        !region.trace.events.iter().any(|event| matches!(event, Event::Unsupported(..)))
            && (!region.trace.events.iter().any(is_blind)
                || region.variable_of(model).is_some_and(|it| region.whole.is_out_of_reach(it)))
    }

    fn writes<'a>(&'a self, candidate: &'a Accumulator) -> impl Iterator<Item = AccessId> + 'a {
        candidate.accesses.iter().copied().filter(|&id| self.region.trace[id].write)
    }

    /// Each iteration overwrites it before it reads it, which is known without following its value.
    fn starts_afresh(&self, candidate: &Accumulator) -> bool {
        let mut accesses = candidate.accesses.iter().map(|&id| &self.region.trace[id]);
        accesses.next().is_some_and(|first| {
            let shares_an_inner_loop =
                |it: &Access| !it.write && it.counters.get(1).is_some_and(|c| first.counters.contains(c));
            first.write && first.sure && first.is_unconditional() && !accesses.any(shares_an_inner_loop)
        })
    }

    fn prove(&self, candidate: &Accumulator) -> Result<Proven, Failure> {
        let (trace, model) = (&self.region.trace, &self.region.trace[candidate.model]);
        if candidate.accesses.iter().all(|&id| trace[id].write) {
            return Ok(Proven::new(candidate, self.flag(candidate).ok_or(Failure::Other)?));
        }
        if self.starts_afresh(candidate) {
            return Err(Failure::Other);
        }
        // Two pointers into one array are a matter of aliasing, not one accumulator.
        let written_here = self.writes(candidate).map(|id| &trace[id]).filter(|write| write.call.is_none());
        let one_name =
            written_here.filter_map(|write| self.region.place_text(array_of(write.expr)?)).all_equal();
        if candidate.is_array
            && !(one_name && candidates::meet_again(self.region, &self.writes(candidate).collect_vec()))
        {
            return Err(Failure::Other);
        }
        let members = candidate.accesses.iter().copied().collect();
        let flows =
            Flows::compute(self.region, &members, Some(model), self.is_temporary).ok_or(Failure::Other)?;
        let (mut operators, mut contests, mut compares_once) = (Vec::new(), Vec::new(), true);
        for id in self.writes(candidate) {
            let write = &trace[id];
            let is_current = |read: AccessId| {
                trace[read].counters == write.counters
                    && !self.writes(candidate).any(|other| read < other && other < id)
            };
            let stored = self
                .stored_value(write, model, &flows)
                .filter(|_| flows.is_clean(write.address))
                .ok_or(Failure::Other)?;
            match flows.of(stored) {
                Flow::Partial(operator, read)
                    if flows.are_clean(&write.guards) && flows.same_element(read, id) =>
                {
                    operators.extend(operator);
                    compares_once &= flows.is_one_choice(stored) && is_current(read);
                }
                Flow::Clean => {
                    let contest = self
                        .contest_for(id, &flows)
                        .filter(|&contest| flows.is_fair(contest, stored))
                        .ok_or(Failure::Other)?;
                    let Flow::Partial(None, read) = flows.of(contest.current) else {
                        return Err(Failure::Other);
                    };
                    if !is_current(read) || !flows.same_element(read, id) {
                        return Err(Failure::Other);
                    }
                    operators.push(contest.operator(model.location.ty));
                    contests.push((id, contest));
                }
                _ => {
                    return Err(if model.location.ty == Type::Pointer {
                        Failure::Other
                    } else {
                        Failure::Recurrence
                    });
                }
            }
        }
        let operator = operators
            .iter()
            .copied()
            .all_equal_value()
            .map_err(|mixed| if mixed.is_some() { Failure::Recurrence } else { Failure::Other })?;
        if flows.reaches_sink(matches!(operator, Operator::All | Operator::Any)) {
            return Err(Failure::Scan);
        }
        // Were the stored key rounded, an equal candidate could win again.
        let keeps_its_key = |contest: Contest| {
            let source = trace[trace.without_casts(contest.candidate)].ty;
            model.location.ty.is_integer()
                || source.is_floating() && source.bits() <= model.location.ty.bits()
                || trace[contest.current].ty == model.location.ty
        };
        let proven = match (flows.escaping_writes(), contests.as_slice()) {
            (escapes, _) if escapes.is_empty() => {
                let is_compared = model.location.ty.is_floating()
                    && operator.extreme().is_some_and(|it| it.nan != Nan::Library);
                let candidates = contests
                    .iter()
                    .map(|(_, it)| it.candidate)
                    .chain(flows.chosen_candidates())
                    .collect_vec();
                let is_wider = |&it: &TermId| {
                    trace[it].ty.bits() > model.location.ty.bits()
                        && trace[trace.without_casts(it)].ty.bits() > model.location.ty.bits()
                };
                Proven {
                    rounds: flows.rounds() && operator.extreme().is_none(),
                    has_ties: is_compared
                        && candidates.iter().any(|&it| sign::may_be_negative_zero(self.region, it)),
                    narrows: is_compared && candidates.iter().any(is_wider),
                    hides_nan: operator.takes_nan() && !compares_once,
                    ..Proven::new(candidate, Kind::Folded(operator))
                }
            }
            (escapes, &[(update, contest)])
                if operators.len() == 1 && !candidate.is_array && keeps_its_key(contest) =>
            {
                let companions = self.companions(&escapes, update, &flows).ok_or(Failure::Scan)?;
                Proven::new(candidate, self.winner(contest, companions, update, false))
            }
            _ => return Err(Failure::Scan),
        };
        Ok(proven.with_risks(self.region, &flows))
    }

    fn winner(
        &self,
        contest: Contest,
        companions: Vec<Accumulator>,
        update: AccessId,
        by_index: bool,
    ) -> Kind {
        let key = self.region.trace[contest.current].ty;
        Kind::Winner {
            operator: contest.operator(key),
            strict: matches!(contest.op, BinaryOp::Lt | BinaryOp::Gt),
            companions,
            by_index,
            update,
            key,
        }
    }

    /// What a write puts in the accumulator. What a write of a whole struct puts elsewhere must be clean.
    fn stored_value(&self, write: &Access, model: &Access, flows: &Flows) -> Option<TermId> {
        if write.location.ty == model.location.ty {
            return write.sure.then_some(write.value);
        }
        let trace = &self.region.trace;
        let offset = (&model.location.offset - &write.location.offset).as_constant()?;
        let mut pending = vec![(0, write.value)];
        let mut stored = None;
        while let Some((start, value)) = pending.pop() {
            match &trace[value].contents {
                _ if start == offset && trace[value].ty == model.location.ty => stored = Some(value),
                _ if flows.is_clean(value) => {}
                Some(contents) => {
                    let is_whole =
                        |piece: &Piece| piece.skip == 0 && trace[piece.value].ty.size() == Some(piece.size);
                    contents.pieces.iter().all(is_whole).then_some(())?;
                    pending.extend(
                        contents.pieces.iter().map(|piece| (start + i128::from(piece.offset), piece.value)),
                    );
                }
                None => return None,
            }
        }
        stored
    }

    /// The one condition on the way to a write that the accumulator has a part in.
    fn contest_for(&self, write: AccessId, flows: &Flows) -> Option<Contest> {
        let conditions =
            self.region.trace[write].guards.iter().flat_map(|guard| flows.conjuncts(guard.term, true));
        let (comparison, holds) = conditions.filter(|&(term, _)| !flows.is_clean(term)).exactly_one().ok()?;
        flows.contest(comparison, holds)
    }

    /// Locations that are only ever stored, with clean values, exactly when the update is.
    fn companions(&self, escapes: &[AccessId], update: AccessId, flows: &Flows) -> Option<Vec<Accumulator>> {
        let trace = &self.region.trace;
        let companion = |&id: &AccessId| {
            let write = &trace[id];
            let with_update =
                write.guards == trace[update].guards && write.counters == trace[update].counters;
            let found =
                self.candidates.iter().find(|candidate| candidate.accesses == [id] && !candidate.is_array)?;
            (with_update && flows.is_clean(write.value) && flows.is_clean(write.address))
                .then(|| found.clone())
        };
        escapes.iter().map(companion).collect()
    }

    fn flag(&self, candidate: &Accumulator) -> Option<Kind> {
        let writes = || candidate.accesses.iter().map(|&id| &self.region.trace[id]);
        let model = &self.region.trace[candidate.model];
        let stored = writes().map(|write| {
            self.region.trace[write.value].poly.as_constant().filter(|_| write.location == model.location)
        });
        let value = stored.into_iter().all_equal_value().ok()??;
        let by_data = |write: &Access| {
            write.guards.iter().any(|guard| guard.continues.is_none() && self.region.varies(&guard.poly))
        };
        (model.location.ty.is_integer() && !candidate.is_array && writes().all(by_data))
            .then_some(Kind::Flag(value))
    }

    /// `if (key(i) > key(best)) best = i`: the key of the indices that are stored is the one that won.
    fn winner_by_index(&self, candidate: &Accumulator) -> Option<Proven> {
        let (region, trace) = (self.region, &self.region.trace);
        let update = self.writes(candidate).exactly_one().ok()?;
        if candidate.is_array || trace[update].is_unconditional() {
            return None;
        }
        let with_update = |other: &&Accumulator| {
            let only_write = self.writes(other).exactly_one().ok().map(|id| &trace[id]);
            !other.is_array
                && only_write.is_some_and(|write| {
                    write.guards == trace[update].guards && write.counters == trace[update].counters
                })
        };
        let team: Vec<&Accumulator> = self.candidates.iter().filter(with_update).collect();
        let members: HashSet<AccessId> = team.iter().flat_map(|member| &member.accesses).copied().collect();
        let flows = Flows::compute(region, &members, None, self.is_temporary)?;
        let contest = self.contest_for(update, &flows)?;
        let mut stored = HashMap::new();
        for member in &team {
            let write = &trace[self.writes(member).next()?];
            for read in member.accesses.iter().map(|&id| &trace[id]).filter(|access| !access.write) {
                let held = trace[read.value].poly.as_atom().filter(|&atom| {
                    region.atoms.get(atom).kind == AtomKind::Opaque && read.counters == write.counters
                })?;
                stored.insert(held, trace[write.value].poly.clone());
            }
            (flows.is_clean(write.value) && flows.is_clean(write.address)).then_some(())?;
        }
        let follows =
            region.atoms.substitute(&trace[contest.current].poly, &stored)? == trace[contest.candidate].poly;
        // The key must depend on the indices alone, or an old winner's key would drift.
        let unknowns = region
            .atoms
            .closure(&trace[contest.current].poly)
            .into_iter()
            .filter(|atom| region.atoms.get(*atom).born == Some(*atom));
        let is_pure = unknowns.into_iter().all(|atom| stored.contains_key(&atom));
        let companions = team
            .iter()
            .filter(|member| member.model != candidate.model)
            .map(|&member| member.clone())
            .collect();
        (follows
            && is_pure
            && members.contains(&update)
            && !flows.reaches_sink(false)
            && flows.escaping_writes().is_empty())
        .then(|| {
            Proven::new(candidate, self.winner(contest, companions, update, true)).with_risks(region, &flows)
        })
    }
}
