//! Whether the parts of a region may overlap. The source is one part, and each stage another.

use super::layout::Layout;
use super::reach::{Annotation, Object, Part, Reach, Use};
use super::renewal;
use super::waits::Waits;
use crate::analysis::region::LoopRegion;
use crate::facts::{Carried, Passing, Reason, Refusal, locate};
use crate::ir::{FuncId, Program, Span, VarId};
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub struct Parts<'a, 'p> {
    pub layout: &'a Layout<'p>,
    /// Of each loop around the stages, and of the outermost and the innermost of them.
    pub regions: &'a [LoopRegion<'p>],
    pub outer: &'a LoopRegion<'p>,
    pub inner: &'a LoopRegion<'p>,
    pub viewed: Vec<VarId>,
    pub reach: Reach<'p>,
}

/// The variables that each item has its own of.
pub type Luggage = [(VarId, Carried)];

pub struct Overlap {
    pub carried: Vec<(VarId, Carried)>,
    /// Branches of the source, each with why it must wait for the items in flight.
    pub waits: Vec<(Span, Reason)>,
    /// Stages that must take their items in order, since an earlier item may end the stream.
    pub ordered: Vec<(usize, Reason)>,
}

pub fn objection(program: &Program, message: impl Into<String>, places: &[(Span, &str)]) -> Reason {
    let shown = places.iter().filter(|(span, _)| !program[span.file].system).unique_by(|(span, _)| span);
    let labels = shown.map(|&(span, label)| (locate(program, span), label.to_owned())).collect();
    Reason { code: "spar", message: message.into(), labels, help: None }
}

/// A refusal's help is advice for a parallel loop.
pub fn without_help(refusal: &Refusal) -> Reason {
    Reason { help: None, ..refusal.reason() }
}

pub fn passing(carried: &Luggage, variable: VarId) -> Option<Passing> {
    carried.iter().find(|(id, _)| *id == variable).map(|(_, it)| it.passing)
}

impl<'a, 'p> Parts<'a, 'p> {
    pub fn new(
        function: FuncId,
        layout: &'a Layout<'p>,
        regions: &'a [LoopRegion<'p>],
        is_a_long_shot: bool,
    ) -> Option<Self> {
        let (outer, inner) =
            regions.first().zip(regions.last()).filter(|_| regions.len() == layout.loops.len())?;
        let (renewed, viewed) = (renewal::renewed(inner), renewal::viewed(outer, layout));
        let mut reach = Reach::of(
            outer.whole,
            &Annotation { function, layout, renewed: &renewed, viewed: &viewed, is_a_long_shot },
        )?;
        let traced: FxHashSet<_> = outer.trace.accesses.iter().map(|it| it.span_in_loop()).collect();
        reach.uses.iter_mut().for_each(|used| used.is_traced &= traced.contains(&used.at));
        Some(Self { layout, regions, outer, inner, viewed, reach })
    }

    pub fn overlap(&self) -> Result<Overlap, Reason> {
        let mut waits = Waits::new(self.outer.program, self.layout);
        self.check_threads()?;
        let carried = self.carried().map_err(|why| self.objection(why, &[]))?;
        self.check_lifetimes(&carried)?;
        self.check_crossings(&carried, &mut waits)?;
        let ordered = self.check_stops(&carried, &mut waits)?;
        Ok(Overlap { carried, waits: waits.into_chosen(), ordered })
    }

    pub fn objection(&self, message: impl Into<String>, places: &[(Span, &str)]) -> Reason {
        objection(self.outer.program, message, places)
    }

    /// The variable whose destructor, due after the stages, makes this use.
    pub fn destroyed_by(&self, used: &Use) -> Option<VarId> {
        let found = self.reach.destructions.iter().find(|(at, _)| used.part == Part::Late && *at == used.at);
        found.map(|&(_, variable)| variable)
    }

    pub fn is_destruction(&self, used: &Use) -> bool {
        self.destroyed_by(used).is_some()
    }

    /// The use is of something that only this part has while it runs: the item's copy of a variable, or
    /// the source's original.
    pub fn is_private(&self, used: &Use, carried: &Luggage) -> bool {
        let how = used.place.object.variable().and_then(|id| passing(carried, id));
        let travels = |id| passing(carried, id) == Some(Passing::Moved);
        match used.part {
            Part::Stage(stage) => {
                used.place.is_named && how.is_some_and(|it| it != Passing::CopiedAfter(stage))
            }
            _ => how.is_some() || !used.place.is_shared() && self.destroyed_by(used).is_some_and(travels),
        }
    }

    /// What to call the object of a use, in a message.
    pub fn describe(&self, used: &Use) -> String {
        let program = self.outer.program;
        match used.place.object {
            Object::Library(words) => words.to_owned(),
            Object::Variable(id, _) if !program[id].hidden => format!("`{}`", program[id].name),
            Object::Variable(..) => "a temporary object".to_owned(),
            Object::Given(id) => format!("what `{}` refers to", program[id].name),
            Object::File(_) => "a file of one name".to_owned(),
            Object::Handle(..) => "one open file".to_owned(),
            Object::Block(..) | Object::Text(_) | Object::Code(..) | Object::Function(_) => {
                match self.outer.program.excerpt(used.expr.span) {
                    Some(text) => format!("the memory behind `{text}`"),
                    None => "one block of memory".to_owned(),
                }
            }
        }
    }
}
