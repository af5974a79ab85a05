//! A new order for a nest's statements, as a tree of loops.

use crate::facts::affine::Sum;
use itertools::Itertools;
use std::collections::BTreeMap;

/// For each statement, where its instances lie along one direction.
pub type Plane = BTreeMap<usize, Sum>;

/// What a loop counts: the sum of some planes, each divided by a tile size and rounded down.
#[derive(Clone, Debug)]
pub struct Row(pub Vec<(Plane, i64)>);

#[derive(Clone, Debug)]
pub enum Tree {
    Statement(usize),
    Sequence(Vec<Tree>),
    /// Each case runs the instances on one side of some boundaries, and the cases run in order.
    Cases(Vec<(Filter, Tree)>),
    Loop(Box<Loop>),
}

/// For each statement, a condition on its indices in isl's notation.
pub type Filter = BTreeMap<usize, String>;

#[derive(Clone, Debug)]
pub struct Loop {
    pub row: Row,
    pub role: Role,
    pub body: Tree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// Its iterations are shared among threads: on demand if `dynamic`, else in equal blocks.
    Threads {
        dynamic: bool,
    },
    Simd,
    /// Unrolled this many times, with the copies moved into the innermost loop.
    Jam(usize),
    /// Each iteration is a block of a product, with loops over its rows, at most `depth` terms and these columns.
    /// The first two of those may change places.
    Blocks {
        columns: i64,
        depth: i64,
    },
}

impl Row {
    pub fn points(plane: &Plane) -> Self {
        Self::tiles(plane, 1)
    }

    pub fn tiles(plane: &Plane, size: i64) -> Self {
        Self(vec![(plane.clone(), size)])
    }

    /// In isl's notation, with indices named by `letter`.
    pub fn written(&self, statement: usize, letter: char) -> String {
        let term = |(plane, size): &(Plane, i64)| {
            format!("floor({}/{size})", plane.get(&statement).cloned().unwrap_or_default().written(letter))
        };
        self.0.iter().map(term).join(" + ")
    }

    /// The statement's place and the tile size, unless this is a wavefront.
    pub fn single(&self, statement: usize) -> Option<(&Sum, i64)> {
        let (plane, size) = self.0.iter().exactly_one().ok()?;
        Some((plane.get(&statement)?, *size))
    }
}

impl Tree {
    pub fn around(self, row: Row, role: Role) -> Self {
        Self::Loop(Box::new(Loop { row, role, body: self }))
    }

    pub fn children(&self) -> Vec<&Tree> {
        match self {
            Self::Statement(_) => Vec::new(),
            Self::Sequence(parts) => parts.iter().collect(),
            Self::Cases(cases) => cases.iter().map(|(_, case)| case).collect(),
            Self::Loop(looped) => vec![&looped.body],
        }
    }

    pub fn statements(&self) -> Vec<usize> {
        match self {
            Self::Statement(statement) => vec![*statement],
            _ => self.children().into_iter().flat_map(Self::statements).sorted().dedup().collect(),
        }
    }

    /// The fewest loops that run around one that is shared among threads; `None` without threads.
    pub fn loops_around_threads(&self) -> Option<usize> {
        let inside = || self.children().into_iter().filter_map(Self::loops_around_threads).min();
        match self {
            Self::Loop(looped) if matches!(looped.role, Role::Threads { .. }) => Some(0),
            Self::Loop(_) => Some(inside()? + 1),
            _ => inside(),
        }
    }

    pub fn loops(&self) -> Vec<&Loop> {
        let own = if let Self::Loop(looped) = self { Some(&**looped) } else { None };
        own.into_iter().chain(self.children().into_iter().flat_map(Self::loops)).collect()
    }
}

impl Loop {
    /// This loop and those directly inside it, if they hold just one statement.
    pub fn chain(&self) -> Option<(Vec<&Loop>, usize)> {
        match &self.body {
            Tree::Statement(statement) => Some((vec![self], *statement)),
            Tree::Loop(inner) => {
                inner.chain().map(|(loops, statement)| ([vec![self], loops].concat(), statement))
            }
            _ => None,
        }
    }
}
