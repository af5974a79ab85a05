//! SPar regions: their stages, what each costs and may be replicated to, and what travels between them.

mod copies;
mod crossing;
mod elements;
mod layout;
mod lifetimes;
mod locks;
mod naming;
mod parts;
mod passing;
mod reach;
mod renewal;
mod state;
mod stopping;
mod threads;
mod throwing;
mod unmarked;
mod waits;

pub use unmarked::find as unmarked_streams;

use super::cost::Model;
use super::region::LoopRegion;
use super::whole::Whole;
use crate::facts::{Pipeline, Reason, Stage, Warning, WarningKind, locate};
use crate::ir::{FuncId, Node, Span};
use itertools::Itertools;
use layout::{Annotated, Layout, Misuse};
use parts::{Overlap, Parts};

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
        let help = cause.as_ref().and_then(|it| it.help.clone());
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
        let regions =
            layout.loops.iter().map(|looped| LoopRegion::new(self.whole, function, looped)).collect_vec();
        let parts = Parts::new(function, &layout, &regions, false);
        let overlap = self.overlap(region, &layout, parts.as_ref());
        let mut stages = Vec::new();
        for (at, segment) in layout.segments.iter().enumerate() {
            let state = parts.as_ref().and_then(|parts| parts.state(overlap.as_ref(), at));
            let asked = segment
                .marks
                .iter()
                .find_map(|mark| Some((mark.pragma.span, mark.attributes.replicate.clone()?)));
            let is_certain = state.as_ref().is_some_and(|it| it.is_certain);
            if let Some(((place, _), state)) =
                asked.as_ref().filter(|(_, count)| count != "1" && overlap.is_some()).zip(state.as_ref())
            {
                let outcome = if is_certain { "keeps one replica" } else { "is replicated on your word" };
                let message = format!("this stage {outcome}: {}", state.reason.message);
                self.warn(WarningKind::Spar, *place, message, Some(state.reason.clone()));
            }
            stages.push(Stage {
                location: locate(program, segment.span),
                attributes: segment.marks.iter().map(|mark| mark.pragma.span.range()).collect(),
                cost: self.model.within(function, &layout.loops, segment.stmts.iter().map(Node::Stmt), &[]),
                is_free: asked.is_none() && state.is_none() && overlap.is_some(),
                requested: asked.map(|(_, count)| count).filter(|_| !is_certain),
                state: state.map(|refusal| refusal.reason),
                replicas: 1,
            });
        }
        let apart = layout.segments.iter().flat_map(|segment| segment.stmts).collect_vec();
        let source =
            layout.loops.last().map_or(vec![Node::Stmt(region.body())], |looped| looped.repeated().collect());
        let mut pipeline = Pipeline {
            location: locate(program, region.pragma.span),
            function: program[function].name.clone(),
            feeder: layout.loops.first().map(|looped| locate(program, looped.span)),
            source_cost: self.model.within(function, &layout.loops, source.into_iter(), &apart),
            stages,
            flushes: parts.as_ref().is_some_and(|it| it.reach.input_flushes),
            function_names: program.written_function_names(),
            macros: program[program[function].unit]
                .macros
                .iter()
                .filter(|it| !it.system)
                .map(|it| it.name.clone())
                .collect(),
            open_names: naming::open_to_lookup(program, program[function].unit),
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
