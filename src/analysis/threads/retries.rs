//! Further tries for a refused loop. Each is a second judgement, under an assumption that its plan then makes true.

use super::checks::Reliance;
use super::exits::Ending;
use super::inspection::Inspector;
use super::ordered::with_an_ordered_part;
use super::switches::with_switches_off;
use super::{Arrangement, Judgement, Roles, judge, judge_with, rewrites, wavefront};
use crate::analysis::Options;
use crate::analysis::control::Control;
use crate::analysis::cost::{self, Model};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, Event, Inlining, Setup, SideEffects};
use crate::analysis::syntax;
use crate::facts::{Block, EffectKind, Obstacle, Plan, Refusal};
use crate::ir::{Barrier, Expr, VarId};
use itertools::Itertools;

/// An iteration with less work gains nothing from threads after an inspection.
const LEAST_INSPECTED_UNITS: u64 = 12;
/// From here on, taking turns costs nothing beside the work, and needs no inspection to succeed.
const HEAVY_UNITS: u64 = 5_000;

pub struct Retries<'a, 'p> {
    pub region: &'a LoopRegion<'p>,
    pub control: &'a Result<Control<'p>, Refusal>,
    pub roles: &'a Roles,
    pub model: &'a Model<'p>,
    pub options: &'a Options,
}

impl<'p> Retries<'_, 'p> {
    pub fn best(&self, plain: Judgement) -> Judgement {
        if let Some(exact) = self.with_the_same_calls(&plain) {
            return exact;
        }
        if let Some(swept) = self.as_a_wavefront(&plain) {
            let Judgement { plan, rests_on_whole_program, .. } = swept;
            return Judgement { plan, rests_on_whole_program, ..plain };
        }
        let Some(stateless) = self.stateless(&plain) else { return plain };
        let redraws = stateless.plan.as_ref().is_some_and(|it| it.streams.is_some());
        if redraws && !self.options.random_streams {
            Judgement { awaits_streams: true, ..plain }
        } else {
            stateless
        }
    }

    fn stateless(&self, plain: &Judgement) -> Option<Judgement> {
        let Self { region: outer, control, options, .. } = *self;
        let header = control
            .as_ref()
            .ok()
            .filter(|_| self.has_effect(|it| *it == EffectKind::Call(Block::HiddenState)))?;
        let retouches = outer.replaced_calls()?;
        let setup = Setup { cursor: header.cursor(), is_stateless: true, ..Setup::plain(Inlining::Deep) };
        let region = &LoopRegion::executed(outer.whole, outer.function, outer.source, setup);
        let roles = &Roles::of(region);
        let first = judge(region, control, roles, options);
        let mut judgement = Retries { region, roles, ..*self }.with_the_same_calls(&first).unwrap_or(first);
        let plan = judgement.plan.as_mut().filter(|_| judgement.refusals.is_empty())?;
        region.retouch(plan, retouches, &header.check(region).ok()?)?;
        judgement.run_time_tests.extend(rewrites::of_replaced_calls(plan));
        Some(Judgement { nest: plain.nest.clone(), ..judgement })
    }

    fn with_the_same_calls(&self, plain: &Judgement) -> Option<Judgement> {
        let Self { region, control, model, options, .. } = *self;
        let units = || model.iteration(region.function, region.source).units;
        if plain.refusals.is_empty() {
            // The first error is then the original's too.
            let is_worth_it = !self.checks_to_inspect(region).is_empty() && units() >= LEAST_INSPECTED_UNITS;
            return is_worth_it.then(|| self.inspected(plain))?;
        }
        if let Some(tallied) = self.tallied(plain) {
            return Some(tallied);
        }
        control.as_ref().ok()?;
        let units = units();
        let ordered = || with_an_ordered_part(region, control, plain, model, options);
        let only_relies = plain.refusals.iter().all(|it| it.obstacle == Obstacle::ReliesOnACheck);
        let inspected = || (units >= LEAST_INSPECTED_UNITS || only_relies).then(|| self.inspected(plain))?;
        // Lists are filled in one block for each thread, which uneven work does not suit.
        let is_uneven = || cost::shape(region, model).imbalanced;
        let collected = || match self.collecting(plain) {
            Some(in_blocks) => is_uneven().then(ordered).flatten().or(Some(in_blocks)),
            None => ordered(),
        };
        with_switches_off(region, control, options)
            .or_else(|| match units >= HEAVY_UNITS {
                true => ordered().or_else(inspected).or_else(|| self.collecting(plain)),
                false => inspected().or_else(collected),
            })
            .or_else(|| (units >= LEAST_INSPECTED_UNITS).then(|| self.with_exits_put_off(plain))?)
    }

    fn proven(
        &self,
        region: &LoopRegion<'p>,
        roles: &Roles,
        plain: &Judgement,
        arrangement: Arrangement,
    ) -> Option<Judgement> {
        let judgement = judge_with(region, self.control, roles, self.options, arrangement);
        judgement.refusals.is_empty().then(|| Judgement { nest: plain.nest.clone(), ..judgement })
    }

    fn has_effect(&self, is_it: impl Fn(&EffectKind) -> bool) -> bool {
        self.region
            .trace
            .events
            .iter()
            .any(|it| matches!(it, Event::Effect(effect, _) if is_it(&effect.kind)))
    }

    fn inspected(&self, plain: &Judgement) -> Option<Judgement> {
        let (region, arrangement) = (self.region, Arrangement { inspects: true, ..Arrangement::default() });
        let avoiding = |inspected_checks: &[&'p Expr]| {
            let side_effects = SideEffects::Avoided;
            let quiet =
                region.again(Setup { side_effects, inspected_checks, ..Setup::plain(Inlining::Deep) });
            Some(quiet).filter(|it| it.trace.events.is_empty())
        };
        let proven = |quiet: LoopRegion<'p>| self.proven(&quiet, &Roles::of(&quiet), plain, arrangement);
        if region.trace.events.is_empty() {
            let checks = self.checks_to_inspect(region);
            if let Some(judgement) = (!checks.is_empty()).then(|| proven(avoiding(&checks)?)).flatten() {
                return Some(judgement);
            }
            let is_by_data = |it: &Refusal| {
                matches!(
                    it.obstacle,
                    Obstacle::UnknownSubscript(_)
                        | Obstacle::MayAlias(_)
                        | Obstacle::Undecided(_)
                        | Obstacle::Dependence(..)
                )
            };
            let has_data = |it: &Access| {
                it.write
                    && !region.is_local(it)
                    && region.range_in_an_iteration(it).is_some_and(|(_, end)| region.is_by_data(&end))
            };
            let may_help = !plain.refusals.is_empty()
                && plain.refusals.iter().all(is_by_data)
                && region.trace.accesses.iter().any(has_data);
            return may_help.then(|| self.proven(region, self.roles, plain, arrangement))?;
        }
        let may_be_avoided =
            |event: &Event| matches!(event, Event::Effect(..) | Event::Leaves("return" | "goto", _));
        let may_be_rare = |kind: &EffectKind| {
            matches!(
                kind,
                EffectKind::Call(Block::Io | Block::Exit | Block::HiddenState)
                    | EffectKind::Barrier(Barrier::Exception)
                    | EffectKind::Throws(_)
            )
        };
        let jumps = syntax::exits(region.source);
        let may_help = region.trace.events.iter().all(may_be_avoided)
            && (self.has_effect(may_be_rare) || !jumps.is_empty())
            && jumps.iter().all(|&it| region.program.is_plain_jump(it));
        let quiet = may_help.then(|| avoiding(&[]))??;
        let checks = self.checks_to_inspect(&quiet);
        (!checks.is_empty()).then(|| proven(avoiding(&checks)?)).flatten().or_else(|| proven(quiet))
    }

    /// Those that later iterations may rely on, and those that are cheap to repeat. None if no iteration's own data is
    /// among what they look at.
    fn checks_to_inspect(&self, region: &LoopRegion<'p>) -> Vec<&'p Expr> {
        let find = || {
            let control = self.control.as_ref().ok().filter(|_| !region.trace.checks.is_empty())?;
            let counting = control.check(region).ok()?;
            let inspector = Inspector::new(region, &counting, control.index)?;
            let mut checks = region.reliances(&counting);
            checks.retain(|(check, reliance)| match reliance {
                Reliance::Tested(_) => false,
                Reliance::None => inspector.can_repeat(check),
                Reliance::Possible => true,
            });
            let is_needed = checks.iter().any(|(check, reliance)| {
                *reliance == Reliance::Possible
                    || check.guards.last().is_some_and(|it| region.is_by_data(&it.poly))
            });
            is_needed.then(|| checks.iter().map(|(check, _)| check.call).collect())
        };
        find().unwrap_or_default()
    }

    fn collecting(&self, plain: &Judgement) -> Option<Judgement> {
        let arrangement = Arrangement { collects: true, ..Arrangement::default() };
        let may_help = self.region.trace.events.is_empty()
            && self.region.source.algorithm().is_none()
            && !self.region.collections().is_empty();
        let judgement = may_help.then(|| self.proven(self.region, self.roles, plain, arrangement))??;
        judgement.plan.as_ref().is_some_and(Plan::has_a_plain_body).then_some(judgement)
    }

    fn with_exits_put_off(&self, plain: &Judgement) -> Option<Judgement> {
        let (outer, control) = (self.region, self.control.as_ref().ok()?);
        let is_modelled = |event: &Event| match event {
            Event::Effect(effect, _) => matches!(effect.kind, EffectKind::Call(Block::Io | Block::Exit)),
            other => matches!(other, Event::Leaves(..)),
        };
        let ending = if self.has_effect(|it| *it == EffectKind::Call(Block::Exit)) {
            Ending::Exit
        } else {
            Ending::Search
        };
        let may_help = !outer.trace.events.is_empty() && outer.trace.events.iter().all(is_modelled);
        let branches = may_help
            .then(|| outer.ending_branches(&outer.source.body, ending))
            .filter(|it| !it.is_empty())?;
        let region = match ending {
            Ending::Exit => {
                outer.again(Setup { side_effects: SideEffects::Modelled, ..Setup::plain(Inlining::Deep) })
            }
            Ending::Search => outer.again(Setup { put_off: &branches, ..Setup::plain(Inlining::Deep) }),
        };
        let exits = region.exits(&control.check(&region).ok()?, control.index, ending, &branches)?;
        let harmless = region.harmless_after(&exits, control.index)?;
        let (roles, arrangement) =
            (Roles::of(&region), Arrangement { exits: Some((&exits, &harmless)), ..Arrangement::default() });
        // The trace does not show what a branch of a search reads through its callees.
        let is_temporary = |write: &Access| {
            let variable = region.variable_of(write);
            region.is_local(write)
                || variable == Some(control.index)
                || variable.is_some_and(|it| region.whole.is_out_of_reach(it))
                    && roles.usages.iter().any(|it| Some(it.variable) == variable && it.is_temporary())
        };
        let leaves_a_trace = region.trace.accesses.iter().any(|it| it.write && !is_temporary(it));
        let judgement = (ending == Ending::Exit || !leaves_a_trace)
            .then(|| self.proven(&region, &roles, plain, arrangement))??;
        let is_simple = |plan: &Plan| {
            plan.has_a_plain_body()
                && plan.thread_private.is_empty()
                && (ending == Ending::Exit || plan.folds.is_empty())
        };
        judgement.plan.as_ref().is_some_and(is_simple).then_some(judgement)
    }

    /// Only where the inner loop cannot take threads either.
    fn as_a_wavefront(&self, plain: &Judgement) -> Option<Judgement> {
        let (region, control) = (self.region, self.control.as_ref().ok()?);
        let is_a_dependence = |it: &Refusal| {
            matches!(
                it.obstacle,
                Obstacle::Dependence(..)
                    | Obstacle::Undecided(_)
                    | Obstacle::UnsettledSharing(_)
                    | Obstacle::Running(_)
                    | Obstacle::SharedScratch { is_filled: false, .. }
            )
        };
        let may_help = !plain.refusals.is_empty() && plain.refusals.iter().all(is_a_dependence);
        let inner = wavefront::last_loop(region.source).filter(|_| may_help)?;
        let inner_control = Control::of(region.whole, inner);
        let inner = &LoopRegion::new(region.whole, region.function, inner);
        let inner_roles = &Roles::of(inner);
        let grid = region.grid((control, self.roles), inner, (inner_control.as_ref().ok()?, inner_roles))?;
        (!judge(inner, &inner_control, inner_roles, self.options).refusals.is_empty()).then_some(())?;
        let arrangement = Arrangement { grid: Some(&grid), ..Arrangement::default() };
        self.proven(region, self.roles, plain, arrangement)
            .filter(|it| it.plan.as_ref().is_some_and(Plan::needs_only_clauses))
    }

    fn tallied(&self, plain: &Judgement) -> Option<Judgement> {
        let region = self.region;
        let is_about_the_header =
            |it: &Refusal| matches!(it.obstacle, Obstacle::NotCounted(_) | Obstacle::NotEditable(_));
        let may_help = region.trace.events.is_empty() && plain.refusals.iter().any(is_about_the_header);
        let (counting, stepped) = may_help.then(|| region.tally())??;
        let arrangement = Arrangement { counting: Some(&counting), ..Arrangement::default() };
        let judgement = self.proven(region, self.roles, plain, arrangement)?;
        let plan = judgement.plan.as_ref()?;
        let is_computed = |&variable: &VarId| {
            let usage = self.roles.usages.iter().find(|it| it.variable == variable);
            usage.is_some_and(|it| it.exposed.is_some())
                && plan.linear.iter().any(|it| it.name == region.program[variable].name)
        };
        (stepped.iter().all(is_computed)
            && plan.linear.iter().map(|it| &it.name).all_unique()
            && !plan.in_order)
            .then_some(judgement)
    }
}
