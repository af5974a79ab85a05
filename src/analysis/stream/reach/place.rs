//! Objects, their members, and the uses that a region makes of them.

use crate::ir::{ARGUMENTS, Expr, Field, FuncId, Span, VarId};
use rustc_hash::FxBuildHasher;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};

/// Members are told apart to this depth.
const DEPTH: usize = 3;

/// When code runs, as seen from the region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Outside,
    /// Outside the loop, and not after an exception that leaves it.
    Skipped,
    /// In an outer loop of the region, so once for several items.
    Between,
    Source,
    Stage(usize),
    /// The source's code after the last stage, which does not wait for its item.
    Late,
}

impl Part {
    /// The source is segment 0, and each stage the next.
    pub fn segment(self) -> Option<usize> {
        match self {
            Part::Outside | Part::Skipped => None,
            Part::Between | Part::Source | Part::Late => Some(0),
            Part::Stage(stage) => Some(stage + 1),
        }
    }

    pub fn is_stage(self) -> bool {
        matches!(self, Part::Stage(_))
    }

    pub fn runs_for_each_item(self) -> bool {
        self > Part::Between
    }
}

/// Numbers the ways in which functions are reached. Each has its own locals and allocations.
pub type Activation = usize;

/// A container is one object with the storage that it owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Object {
    Variable(VarId, Activation),
    /// What one call allocates.
    Block(usize, Activation),
    /// What one call opens: a `FILE` or a descriptor.
    Handle(usize, Activation),
    /// The files whose names come from one text or variable.
    File(u64),
    /// A string literal, which may name a file.
    Text(u64),
    /// A function, or a closure with the activation that made it.
    Code(FuncId, Activation),
    /// An outside function, by the number of the place that takes its address.
    Function(usize),
    /// What code out of sight has put in this parameter or global.
    Given(VarId),
    /// A standard stream or a state of the library, by the words that a message has for it.
    Library(&'static str),
}

impl Object {
    pub fn is_code(self) -> bool {
        matches!(self, Object::Code(..) | Object::Function(_))
    }

    pub fn variable(self) -> Option<VarId> {
        if let Object::Variable(variable, _) = self { Some(variable) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub object: Object,
    /// Each with its record and offset. The elements of an array are one.
    pub(super) members: [Option<(u32, u32)>; DEPTH],
    /// Where the object is made.
    pub born: Part,
    /// The way to it starts at a variable that a stage names, so it follows that variable into the item.
    pub is_named: bool,
    /// The way to it leads through memory that outlives an item, so it may be another item's.
    pub is_kept: bool,
}

pub type Places = BTreeSet<Place>;

pub fn digest(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Place {
    pub fn new(object: Object, born: Part) -> Self {
        Self { object, members: [None; DEPTH], born, is_named: false, is_kept: false }
    }

    pub fn lasting(object: Object) -> Self {
        Self::new(object, Part::Outside)
    }

    pub fn member(self, field: &Field) -> Self {
        let is_distinct = !field.in_union && !field.name.is_empty() || field.record == ARGUMENTS;
        if is_distinct { self.part(&field.record, field.offset) } else { self }
    }

    pub fn part(mut self, record: &str, offset: u64) -> Self {
        if let Some(free) = self.members.iter_mut().find(|step| step.is_none()) {
            *free = Some((digest(record) as u32, offset as u32));
        }
        self
    }

    /// Whichever way leads to it.
    pub fn plain(self) -> Self {
        Self { is_named: false, is_kept: false, ..self }
    }

    pub fn overlaps(&self, other: &Place) -> bool {
        let first_difference = self.members.iter().zip(&other.members).find(|(a, b)| a != b);
        let are_siblings = matches!(first_difference, Some((Some((a, _)), Some((b, _)))) if a == b);
        self.object == other.object && !are_siblings
    }

    /// A number may stand for it.
    pub fn is_descriptor(&self) -> bool {
        matches!(self.object, Object::Handle(..) | Object::Library(_))
    }

    /// Several items may have it.
    pub fn is_shared(&self) -> bool {
        self.is_kept || !self.born.runs_for_each_item()
    }
}

#[derive(Clone, Copy)]
pub struct Use<'p> {
    pub place: Place,
    pub write: bool,
    /// It writes to a file or a device, so it shows after the program has ended.
    pub is_output: bool,
    pub part: Part,
    /// The place as written, or the call that stands for it.
    pub expr: &'p Expr,
    /// Where the loop's own text shows it.
    pub at: Span,
    /// The trace has an access for it, which may tell its elements apart.
    pub is_traced: bool,
    /// It is only what code out of sight could do with an argument.
    pub is_presumed: bool,
}
