//! SPar regions: their stages, what each costs and may be replicated to, and what travels between them.

mod attributes;
mod crossing;
mod elements;
mod layout;
mod lifetimes;
mod parts;
mod passing;
mod reach;
mod renewal;
mod replicas;
mod state;
mod stopping;
mod threads;
mod waits;

pub use replicas::bottleneck;

use super::cost::{Cost, Model};
use super::facts::{Location, Verdict, Warning, WarningKind};
use super::reason::Reason;
use super::refusal::locate;
use super::study::Study;
use super::whole::Whole;
use crate::ir::{FuncId, Node, Program, Span};
use itertools::Itertools;
use layout::{Annotated, Layout, Misuse};
use parts::{Overlap, Parts};
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Pipeline {
    /// Of its attributes.
    pub location: Location,
    pub function: String,
    /// The outermost loop around its stages.
    pub feeder: Option<Location>,
    /// For each item, of the code outside the stages.
    pub source_cost: Cost,
    pub stages: Vec<Stage>,
    /// `None` when the stages cannot overlap; a warning says why.
    pub carried: Option<Vec<Carried>>,
    /// The branches of the source that first wait for the items in flight.
    pub waits: Vec<Range<usize>>,
    /// Reading the next item would flush this one's output, which the other end of a pipe may wait for.
    pub flushes: bool,
    /// Those of `__func__` and its like that the program's text has. A stage must not give its lambda's.
    pub function_names: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// From its attributes to its end.
    pub location: Location,
    /// Of each `[[...]]` in it.
    pub attributes: Vec<Range<usize>>,
    pub cost: Cost,
    /// Why its items must, or may have to, go one at a time.
    pub state: Option<Reason>,
    /// The user's argument of `Replicate`, if that is followed; empty for `Replicate()`.
    pub requested: Option<String>,
    /// The count is ours to choose.
    pub is_free: bool,
    /// The user's literal, or else the model's choice.
    pub replicas: usize,
}

/// A variable that each item has its own of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Carried {
    pub name: String,
    pub passing: Passing,
    pub read_only: bool,
    /// For each stage.
    pub used_by: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Moved,
    Copied,
    Referred,
    /// What a constant reference refers to is copied.
    Viewed,
    /// A stage writes it before any reads it. The last item's value may have to be `kept`.
    Fresh {
        kept: bool,
    },
    /// This stage keeps the variable itself, and later ones see it as the item left that stage.
    CopiedAfter(usize),
}

impl Pipeline {
    /// The cost and replicas of the source, and then of each stage.
    pub fn parts(&self) -> Vec<(f64, usize)> {
        let stages = self.stages.iter().map(|stage| (stage.cost.units as f64, stage.replicas));
        std::iter::once((self.source_cost.units as f64, 1)).chain(stages).collect()
    }

    pub fn share(&self, cost: Cost) -> f64 {
        cost.units as f64 / self.parts().iter().map(|(cost, _)| cost).sum::<f64>().max(1.0)
    }

    /// SPar hands on the items of a replicated stage as they finish, unless it is given `-spar_ordered`.
    pub fn needs_order(&self) -> bool {
        let is_single =
            |stage: &&Stage| stage.replicas == 1 && stage.requested.as_ref().is_none_or(|it| it == "1");
        self.stages.iter().skip_while(is_single).skip(1).any(|stage| stage.state.is_some())
    }

    /// Shares the threads by these costs of the stages, which may be measured ones.
    pub fn allot(&mut self, costs: &[Cost], source: Cost, threads: usize) {
        let all = [&[source], costs].concat();
        for (stage, cost) in self.stages.iter_mut().zip(costs).filter(|_| self.carried.is_some()) {
            let modelled = || replicas::replicas(*cost, &all, threads);
            stage.replicas = match &stage.requested {
                Some(count) => count.parse().unwrap_or_else(|_| modelled()),
                None if stage.state.is_some() => 1,
                None => modelled(),
            };
        }
    }
}

fn function_names(program: &Program) -> Vec<&'static str> {
    let is_written = |name: &&str| {
        program.files.iter().any(|file| file.bytes.windows(name.len()).any(|word| word == name.as_bytes()))
    };
    ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"].into_iter().filter(is_written).collect()
}

struct Finder<'a, 'p> {
    whole: &'p Whole<'p>,
    model: &'a Model<'p>,
    threads: usize,
    warnings: Vec<Warning>,
}

pub fn pipelines<'p>(
    whole: &'p Whole<'p>,
    model: &Model<'p>,
    threads: usize,
) -> (Vec<Pipeline>, Vec<Warning>) {
    let (mut finder, mut found) =
        (Finder { whole, model, threads, warnings: Vec::new() }, Vec::<Pipeline>::new());
    for function in whole.program.function_ids() {
        for region in layout::annotated(Node::Stmt(&whole.program[function].body)) {
            match region.and_then(|region| finder.pipeline(function, &region)) {
                Ok(pipeline) => finder.merge(&mut found, pipeline),
                Err((place, why)) => finder.warn(WarningKind::SparMisuse, place, why, None),
            }
        }
    }
    found.sort_by_key(|it| (it.location.file.clone(), it.location.bytes.start));
    (found, finder.warnings)
}

impl<'p> Finder<'_, 'p> {
    fn warn(&mut self, kind: WarningKind, place: Span, message: String, cause: Option<Reason>) {
        let location = locate(self.whole.program, place);
        let help = cause.as_ref().filter(|it| it.code == "spar").and_then(|it| it.help.clone());
        let labels =
            [vec![(location.clone(), String::new())], cause.map(|it| it.labels).unwrap_or_default()].concat();
        self.warnings.push(Warning {
            kind,
            location,
            reason: Reason { code: "spar", message, labels, help },
            fix: None,
        });
    }

    /// One text must serve every instantiation and unit.
    fn merge(&mut self, found: &mut Vec<Pipeline>, other: Pipeline) {
        let Some(known) = found.iter_mut().find(|known| known.location == other.location) else {
            return found.push(other);
        };
        known.carried.take_if(|carried| Some(&*carried) != other.carried.as_ref());
        known.waits = known.waits.iter().chain(&other.waits).cloned().unique().collect();
        for (stage, other) in
            known.stages.iter_mut().zip(other.stages).filter(|(_, other)| other.state.is_some())
        {
            *stage = other;
        }
    }

    fn pipeline(&mut self, function: FuncId, region: &Annotated<'p>) -> Result<Pipeline, Misuse> {
        let (program, layout) = (self.whole.program, layout::of(region)?);
        self.check_names(function, region, &layout)?;
        let studies = layout
            .loops
            .iter()
            .filter_map(|looped| Study::new(self.whole, function, looped, None))
            .collect_vec();
        let parts = Parts::new(function, &layout, &studies);
        let overlap = self.overlap(region, &layout, parts.as_ref());
        let mut stages = Vec::new();
        for (at, segment) in layout.segments.iter().enumerate() {
            let state = parts.as_ref().and_then(|parts| parts.state(overlap.as_ref(), at));
            let asked = segment
                .marks
                .iter()
                .find_map(|mark| Some((mark.pragma.span, mark.attributes.replicate.clone()?)));
            let is_certain = state.as_ref().is_some_and(|it| it.verdict == Verdict::Serial);
            if let Some(((place, _), state)) =
                asked.as_ref().filter(|(_, count)| count != "1" && overlap.is_some()).zip(state.as_ref())
            {
                let outcome = if is_certain { "keeps one replica" } else { "is replicated on your word" };
                let message = format!("this stage {outcome}: {}", state.reason.message);
                self.warn(WarningKind::Spar, *place, message, Some(state.reason.clone()));
            }
            stages.push(Stage {
                location: locate(program, segment.stmt.span),
                attributes: segment.marks.iter().map(|mark| mark.pragma.span.range()).collect(),
                cost: self.model.within(function, &layout.loops, [Node::Stmt(segment.stmt)].into_iter(), &[]),
                is_free: asked.is_none() && state.is_none() && overlap.is_some(),
                requested: asked.map(|(_, count)| count).filter(|_| !is_certain),
                state: state.map(|refusal| refusal.reason),
                replicas: 1,
            });
        }
        let apart = layout.segments.iter().map(|segment| segment.stmt).collect_vec();
        let source =
            layout.loops.last().map_or(vec![Node::Stmt(region.body())], |looped| looped.repeated().collect());
        let mut pipeline = Pipeline {
            location: locate(program, region.pragma.span),
            function: program[function].name.clone(),
            feeder: layout.loops.first().map(|looped| locate(program, looped.span)),
            source_cost: self.model.within(function, &layout.loops, source.into_iter(), &apart),
            stages,
            flushes: parts.as_ref().is_some_and(|it| it.reach.input_flushes),
            function_names: function_names(program),
            waits: overlap.iter().flat_map(|it| &it.waits).map(|(branch, _)| branch.range()).collect(),
            carried: overlap.map(|it| it.carried.into_iter().map(|(_, carried)| carried).collect()),
        };
        pipeline.allot(
            &pipeline.stages.iter().map(|stage| stage.cost).collect_vec(),
            pipeline.source_cost,
            self.threads,
        );
        Ok(pipeline)
    }

    /// Clang checks no argument of an attribute that it does not know.
    fn check_names(&self, function: FuncId, region: &Annotated, layout: &Layout) -> Result<(), Misuse> {
        let program = self.whole.program;
        // The IR has no variable for a member, so a method's names cannot be checked.
        let is_unknown = |name: &&String| {
            program[function].record.is_none() && program.variables.iter().all(|it| it.name != **name)
        };
        for marked in std::iter::once(region).chain(layout.segments.iter().flat_map(|segment| &segment.marks))
        {
            if let Some(name) =
                marked.attributes.inputs.iter().chain(&marked.attributes.outputs).find(is_unknown)
            {
                return Err(marked.misuse(&format!("no variable is named `{name}`")));
            }
        }
        Ok(())
    }

    /// Warns of why the parts cannot overlap, or of where they wait.
    fn overlap(&mut self, region: &Annotated, layout: &Layout, parts: Option<&Parts>) -> Option<Overlap> {
        let program = self.whole.program;
        let overlap = match parts {
            _ if layout.loops.is_empty() => {
                Err(parts::objection(program, "no one loop is around all its stages", &[]))
            }
            _ if layout.catches => {
                Err(parts::objection(program, "a `try` in its loop is around a stage", &[]))
            }
            _ if layout.loops.iter().any(|looped| !looped.verbatim) => {
                Err(parts::objection(program, "a macro writes its loop", &[]))
            }
            Some(parts) => parts.overlap(),
            None => Err(parts::objection(
                program,
                "following its pointers takes more work than one region is allowed",
                &[],
            )),
        };
        for (branch, why) in overlap.iter().flat_map(|it| &it.waits) {
            let message = format!("the source first waits here for the items in flight: {}", why.message);
            self.warn(WarningKind::Spar, *branch, message, Some(why.clone()));
        }
        let refuse = |why: Reason| {
            let message = format!("this region stays sequential: {}", why.message);
            self.warn(WarningKind::Spar, region.pragma.span, message, Some(why));
        };
        overlap.map_err(refuse).ok()
    }
}
