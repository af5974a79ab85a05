//! Solves inclusion constraints over locations. It knows nothing of the IR.
//!
//! Sets and the cells of an object are bounded, which keeps the work near-linear: all that is in a set
//! that overflows escapes, and is stood for by the unknown location.

use super::location::{AbstractLocation, Cell, ObjectId};
use crate::ir::{FuncId, VarId};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

const SET_LIMIT: usize = 192;
/// Memory pools tie most pointers together. So that those stay cheap, the limit halves after each such
/// amount of work: a fixed part, and a part for each set.
const INSERTIONS_PER_HALVING: (usize, usize) = (2_000_000, 10);
const MOST_HALVINGS: usize = 4;
const LOCATIONS_PER_OBJECT: usize = 12;
const CELLS_PER_OBJECT: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SetId(u32);

impl SetId {
    /// Whatever flows here escapes.
    pub const ESCAPE: Self = Self(0);
    /// Holds just the unknown location.
    pub const UNKNOWN: Self = Self(1);
}

/// What follows from each location in a set.
#[derive(Clone, Copy)]
pub enum Rule {
    Flow(SetId),
    Shift {
        to: SetId,
        bytes: u64,
    },
    Step {
        to: SetId,
        period: u64,
    },
    Load {
        to: SetId,
        size: u64,
    },
    Store {
        from: SetId,
        size: u64,
        fresh: bool,
    },
    /// The same location, known to be in a member that holds integers.
    MarkNumbers(SetId),
    /// The same location, unless it is known to be in such a member.
    SkipNumbers(SetId),
    /// The same location, where an unknown one is known to be the target of a smart pointer.
    Own(SetId),
    /// Reported as [`Discovery::Call`].
    Call(usize),
}

/// Something that calls for more constraints.
pub enum Discovery {
    Call(usize, ObjectId),
    EscapedFunction(FuncId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Opaque,
    Variable(VarId),
    Function(FuncId),
    Heap,
    /// The value of a brace initialiser.
    Temporary,
}

pub struct Object {
    pub kind: ObjectKind,
    pub escaped: bool,
    loads: Vec<(Cell, SetId)>,
    pub stores: Vec<Stored>,
}

#[derive(Clone, Copy)]
pub struct Stored {
    pub cell: Cell,
    /// Only by assignments of fresh allocations.
    pub fresh: bool,
    pub values: SetId,
}

#[derive(Default)]
struct Set {
    /// Sorted.
    locations: Vec<AbstractLocation>,
    rules: Vec<Rule>,
    /// It holds only opaque locations, and whatever else comes escapes.
    overflowed: bool,
}

pub struct Solver {
    pub objects: Vec<Object>,
    pub discoveries: Vec<Discovery>,
    sets: Vec<Set>,
    flows: FxHashSet<(SetId, SetId)>,
    pending: VecDeque<(SetId, AbstractLocation)>,
    insertions: usize,
}

impl Solver {
    pub fn new() -> Self {
        let mut solver = Self {
            objects: Vec::new(),
            discoveries: Vec::new(),
            sets: vec![Set::default(), Set::default()],
            flows: FxHashSet::default(),
            pending: VecDeque::new(),
            insertions: 0,
        };
        for _ in 0..ObjectId::RESERVED {
            solver.object(ObjectKind::Opaque);
        }
        solver.insert(SetId::UNKNOWN, AbstractLocation::start(ObjectId::UNKNOWN));
        solver
    }

    pub fn object(&mut self, kind: ObjectKind) -> ObjectId {
        let escaped = kind == ObjectKind::Opaque;
        self.objects.push(Object { kind, escaped, loads: Vec::new(), stores: Vec::new() });
        ObjectId(self.objects.len() as u32 - 1)
    }

    pub fn set(&mut self) -> SetId {
        self.sets.push(Set::default());
        SetId(self.sets.len() as u32 - 1)
    }

    pub fn locations(&self, set: SetId) -> &[AbstractLocation] {
        &self.sets[set.0 as usize].locations
    }

    pub fn has_overflowed(&self, set: SetId) -> bool {
        self.sets[set.0 as usize].overflowed
    }

    pub fn flow(&mut self, from: SetId, to: SetId) {
        if from != to && self.flows.insert((from, to)) {
            self.rule(from, Rule::Flow(to));
        }
    }

    pub fn rule(&mut self, set: SetId, rule: Rule) {
        self.sets[set.0 as usize].rules.push(rule);
        for location in self.locations(set).to_vec() {
            self.apply(rule, location);
        }
    }

    pub fn insert(&mut self, set: SetId, mut location: AbstractLocation) {
        let object = location.object;
        if set == SetId::ESCAPE {
            if !std::mem::replace(&mut self.objects[object.index()].escaped, true) {
                self.pending.push_back((set, location));
            }
            return;
        }
        if self.sets[set.0 as usize].overflowed && !object.is_opaque() {
            return self.insert(SetId::ESCAPE, location);
        }
        self.insertions += 1;
        let locations = &self.sets[set.0 as usize].locations;
        if locations.binary_search(&location).is_ok()
            || locations.binary_search(&AbstractLocation::anywhere(object)).is_ok()
        {
            return;
        }
        let first = locations.partition_point(|held| held.object < object);
        let held = locations[first..].partition_point(|held| held.object == object);
        if held >= LOCATIONS_PER_OBJECT {
            location = AbstractLocation::anywhere(object);
        }
        let (at, is_full) =
            (locations.partition_point(|held| *held < location), locations.len() >= self.limit());
        self.sets[set.0 as usize].locations.insert(at, location);
        self.pending.push_back((set, location));
        if is_full && !object.is_opaque() {
            self.overflow(set);
        }
    }

    fn limit(&self) -> usize {
        let (fixed, for_each_set) = INSERTIONS_PER_HALVING;
        SET_LIMIT >> (self.insertions / (fixed + for_each_set * self.sets.len())).min(MOST_HALVINGS)
    }

    fn overflow(&mut self, set: SetId) {
        let Set { locations, overflowed, .. } = &mut self.sets[set.0 as usize];
        *overflowed = true;
        let known = locations.split_off(locations.partition_point(|held| held.object.is_opaque()));
        locations.shrink_to_fit();
        known.into_iter().for_each(|location| self.insert(SetId::ESCAPE, location));
        self.insert(set, AbstractLocation::start(ObjectId::UNKNOWN));
    }

    pub fn propagate(&mut self) {
        while let Some((set, location)) = self.pending.pop_front() {
            if set == SetId::ESCAPE {
                self.expose(location.object);
            } else if self.sets[set.0 as usize].overflowed && !location.object.is_opaque() {
                continue;
            }
            // A rule added meanwhile has seen the location already.
            for index in 0..self.sets[set.0 as usize].rules.len() {
                self.apply(self.sets[set.0 as usize].rules[index], location);
            }
        }
    }

    /// Outside code may read and write all of an escaped object, or call it.
    fn expose(&mut self, object: ObjectId) {
        if let ObjectKind::Function(function) = self.objects[object.index()].kind {
            return self.discoveries.push(Discovery::EscapedFunction(function));
        }
        let contents = self.loaded(Cell::whole(object));
        self.flow(contents, SetId::ESCAPE);
        let stored = self.stored(Cell::whole(object), false);
        self.flow(SetId::UNKNOWN, stored);
    }

    fn apply(&mut self, rule: Rule, at: AbstractLocation) {
        match rule {
            Rule::Flow(to) => self.insert(to, at),
            Rule::Shift { to, bytes } => self.insert(to, at.shifted(bytes)),
            Rule::Step { to, period } => self.insert(to, at.stepped(period)),
            Rule::MarkNumbers(to) => {
                let mut marked = at;
                marked.in_numbers = !at.object.is_opaque();
                self.insert(to, marked);
            }
            Rule::Own(to) if at.object == ObjectId::UNKNOWN => {
                self.insert(to, AbstractLocation::start(ObjectId::OWNED))
            }
            Rule::Own(to) => self.insert(to, at),
            Rule::SkipNumbers(_) if at.in_numbers => {}
            Rule::SkipNumbers(to) => self.insert(to, at),
            Rule::Load { to, .. } if at.object.is_opaque() => {
                self.insert(to, AbstractLocation::start(ObjectId::UNKNOWN))
            }
            Rule::Load { to, size } => {
                let contents = self.loaded(Cell { at: at.plain(), size });
                self.flow(contents, to);
            }
            Rule::Store { from, .. } if at.object.is_opaque() => self.flow(from, SetId::ESCAPE),
            Rule::Store { from, size, fresh } => {
                let stored = self.stored(Cell { at: at.plain(), size }, fresh);
                self.flow(from, stored);
            }
            Rule::Call(site) => self.discoveries.push(Discovery::Call(site, at.object)),
        }
    }

    /// The set of what a load from the cell may yield.
    pub fn loaded(&mut self, cell: Cell) -> SetId {
        let object = cell.at.object;
        let loads = &self.objects[object.index()].loads;
        if let Some(&(_, set)) = loads.iter().find(|(known, _)| *known == cell) {
            return set;
        }
        if loads.len() >= CELLS_PER_OBJECT && cell != Cell::whole(object) {
            return self.loaded(Cell::whole(object));
        }
        let set = self.set();
        self.objects[object.index()].loads.push((cell, set));
        for stored in self.objects[object.index()].stores.clone() {
            if stored.cell.overlaps(cell) {
                self.flow(stored.values, set);
            }
        }
        set
    }

    /// The set that takes what is stored in the cell.
    fn stored(&mut self, cell: Cell, fresh: bool) -> SetId {
        let object = cell.at.object;
        let stores = &self.objects[object.index()].stores;
        if let Some(known) = stores.iter().find(|known| known.cell == cell && known.fresh == fresh) {
            return known.values;
        }
        if stores.len() >= CELLS_PER_OBJECT && cell != Cell::whole(object) {
            return self.stored(Cell::whole(object), false);
        }
        let values = self.set();
        self.objects[object.index()].stores.push(Stored { cell, fresh, values });
        for (loaded, set) in self.objects[object.index()].loads.clone() {
            if loaded.overlaps(cell) {
                self.flow(values, set);
            }
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_set_cannot_hold_is_unknown_and_escaped_wherever_it_flows() {
        for (count, overflows) in [(SET_LIMIT, false), (2 * SET_LIMIT, true)] {
            let mut solver = Solver::new();
            let (set, copy) = (solver.set(), solver.set());
            solver.flow(set, copy);
            let objects: Vec<_> = (0..count).map(|_| solver.object(ObjectKind::Heap)).collect();
            objects.iter().for_each(|&object| solver.insert(set, AbstractLocation::start(object)));
            solver.propagate();
            let holds = |object| solver.locations(copy).contains(&AbstractLocation::start(object));
            assert_eq!(holds(ObjectId::UNKNOWN), overflows);
            assert!(
                objects
                    .iter()
                    .all(|&it| solver.objects[it.index()].escaped == overflows && holds(it) != overflows)
            );
        }
    }
}
