//! What is known on one path.

use super::poly::AtomId;
use super::trace::*;
use super::written::Written;
use crate::ir::{Span, Type};
use std::rc::Rc;

/// A location whose contents are known: those of `value`, from its byte `skip`.
#[derive(Clone)]
pub struct Cell {
    pub location: MemoryLocation,
    pub value: TermId,
    pub skip: u64,
}

#[derive(Clone)]
pub struct State {
    /// False where no path arrives.
    pub live: bool,
    pub guards: Rc<Vec<Guard>>,
    /// No two are known to overlap.
    pub cells: Vec<Rc<Cell>>,
    /// The bytes of variables written on every path here.
    pub written: Written,
    /// The value being returned or yielded.
    pub result: Option<TermId>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            live: true,
            guards: Rc::default(),
            cells: Vec::new(),
            written: Written::default(),
            result: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination<'p> {
    Break,
    Continue,
    Return,
    Label(&'p str),
}

pub struct Jump<'p> {
    pub to: Destination<'p>,
    pub span: Span,
    pub state: State,
    pub counters: Vec<AtomId>,
    pub depth: usize,
}

/// A pointer that is one of two, each to a scalar of this type.
#[derive(Clone, Copy)]
pub struct Choice {
    pub condition: TermId,
    pub then: TermId,
    pub otherwise: TermId,
    pub ty: Type,
}

pub fn same_place(a: &MemoryLocation, b: &MemoryLocation) -> bool {
    a.base == b.base && a.offset == b.offset && a.size == b.size
}

impl State {
    pub fn cell(&self, location: &MemoryLocation) -> Option<&Rc<Cell>> {
        self.cells.iter().find(|cell| same_place(&cell.location, location))
    }
}
