//! What each part of a region may use. The trace knows single elements, but ends at library classes, at
//! callbacks and at the library's own state. This follows pointers through all of those, to whole objects
//! and their members.

mod addressed;
mod callbacks;
mod files;
mod globals;
mod handlers;
mod lending;
mod library;
mod library_table;
mod memory;
mod place;
mod resources;
mod values;
mod walk;

pub use files::may_read_what_it_writes;
pub use handlers::Caught;
pub use library::bound;
pub use library_table::{
    Name, TIED_BUFFER, changes_argument, is_for_streaming, is_unseen, transferred_bytes,
};
pub use place::{Object, Part, Place, Use};

use super::layout::Layout;
use crate::analysis::whole::Whole;
use crate::ir::{Expr, FuncId, Span, VarId};
use place::Places;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// A call of outside code or the address that leads to one, a barrier or a thread's own variable, which the loop may come to.
#[derive(Clone, Copy)]
pub struct Step<'p> {
    pub expr: &'p Expr,
    pub part: Part,
    /// Where the loop's own text shows it.
    pub at: Span,
    /// The function that it is written in.
    pub function: FuncId,
    /// What the handlers inside the loop take of all that it may throw.
    pub caught: Caught,
}

pub struct Annotation<'a, 'p> {
    pub function: FuncId,
    pub layout: &'a Layout<'p>,
    /// Older variables that each item fills before it reads them.
    pub renewed: &'a [VarId],
    /// References whose object is copied into the item.
    pub viewed: &'a [VarId],
    /// It is seldom a stream, so its pointers are not worth following far.
    pub is_a_long_shot: bool,
}

#[derive(Default)]
pub struct Reach<'p> {
    pub uses: Vec<Use<'p>>,
    pub steps: Vec<Step<'p>>,
    /// The destructors that are due after the stages, by their place.
    pub destructions: Vec<(Span, VarId)>,
    /// The destructors that an exception runs as it leaves the region's function or its `try`.
    pub unwindings: Vec<Span>,
    /// A `try` may be around the region.
    pub is_tried: bool,
    /// After such a handler, the region may run again.
    pub is_retried: bool,
    /// The loop reads `cin`, which first flushes the standard output.
    pub input_flushes: bool,
    pub has_weak_pointers: bool,
    /// The program has a handler for exceptions that nothing catches.
    pub has_terminate_handler: bool,
    /// The objects whose addresses a stage compares.
    pub compared: Vec<Use<'p>>,
    /// The memory resources of `std::pmr` that no lock guards.
    pub resources: Places,
    /// What outside code may have kept with each handle, and whether it may write there.
    lent: FxHashMap<Object, BTreeSet<(Place, bool)>>,
    /// What each object, or member of one, may refer to.
    contents: FxHashMap<Object, Vec<(Place, Places)>>,
    /// For what an item makes, the first part that leaves a pointer to it where later items find it.
    published: FxHashMap<Object, Part>,
    /// Allocations that a smart pointer owns.
    managed: FxHashSet<Object>,
}

impl<'p> Reach<'p> {
    pub fn of(whole: &'p Whole<'p>, region: &Annotation<'_, 'p>) -> Option<Self> {
        walk::run(whole, region)
    }

    pub fn in_loop(&self) -> impl Iterator<Item = &Use<'p>> + Clone {
        self.uses.iter().filter(|used| used.part.segment().is_some())
    }

    /// Whether the two uses, of which one writes, may be of the same memory at the same time.
    pub fn may_collide(&self, a: &Use, b: &Use) -> bool {
        // The source fills what it has just made before any stage can have it.
        let comes_first = |it: &Use| {
            let is_unpublished = self
                .published
                .get(&it.place.object)
                .is_some_and(|&part| it.part < part && part != Part::Late);
            !it.place.is_shared() && (it.part == Part::Source || is_unpublished)
        };
        let is_late = a.part == Part::Late || b.part == Part::Late;
        (a.write || b.write)
            && a.place.overlaps(&b.place)
            && (a.place.is_shared() || b.place.is_shared() || is_late)
            && ![a, b].into_iter().any(|it| comes_first(it) && (it.part == Part::Source || !is_late))
    }

    pub fn is_managed(&self, object: Object) -> bool {
        self.managed.contains(&object)
    }

    /// Each object with everything that it may refer to.
    pub fn references(&self) -> impl Iterator<Item = (Object, Place)> {
        let cells =
            self.contents.iter().flat_map(|(holder, cells)| cells.iter().map(move |cell| (holder, cell)));
        cells.flat_map(|(&holder, (_, held))| held.iter().map(move |&place| (holder, place)))
    }

    /// Whether a chain of references leads from the variable to the object.
    pub fn leads_to(&self, variable: VarId, object: Object) -> bool {
        let start = self.contents.keys().filter(|holder| holder.variable() == Some(variable));
        let (mut pending, mut seen): (Vec<_>, _) = (start.copied().collect(), FxHashSet::default());
        while let Some(holder) = pending.pop() {
            let held = self.contents.get(&holder).into_iter().flatten().flat_map(|(_, held)| held);
            pending.extend(held.map(|place| place.object).filter(|&next| seen.insert(next)));
        }
        seen.contains(&object)
    }
}
