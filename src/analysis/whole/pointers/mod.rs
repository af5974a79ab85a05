//! Points-to facts: inclusion-based, field-sensitive, flow-insensitive, with allocating functions
//! copied per call site.
//!
//! An object *escapes* when code outside the IR may hold its address. An unknown pointer may point
//! at any escaped object, but two known objects are distinct whether they escape or not.

mod constraints;
mod instances;
mod library;
mod location;
mod solver;

use super::fresh::Fresh;
use super::key;
use super::library::Outside;
use super::owners::Owners;
use super::usage::Usage;
use crate::ir::{Barrier, Callee, Expr, ExprKind, FuncId, METHOD_POINTER, Program, Stride, VarId};
use instances::{Builder, variable_object};
use itertools::Itertools;
use location::{AbstractLocation, Cell, ObjectId, period};
use rustc_hash::{FxHashMap, FxHashSet};
use solver::{ObjectKind, SetId, Solver};
use std::hash::Hash;
use std::sync::Arc;

/// Beyond this many objects, everything counts as reachable from a function's arguments.
const REACH_LIMIT: usize = 512;
/// A loaded pointer with more targets than this, as out of a memory pool, may point anywhere.
const MOST_LOADED: usize = 192;

/// The places that a pointer may point at. Never empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Targets(Arc<[AbstractLocation]>);

impl Targets {
    fn new(locations: impl IntoIterator<Item = AbstractLocation>) -> Self {
        let mut locations: Vec<_> = locations.into_iter().map(AbstractLocation::plain).collect();
        locations.sort_unstable();
        locations.dedup();
        if locations.is_empty() {
            locations.push(AbstractLocation::start(ObjectId::UNKNOWN));
        }
        Self(locations.into())
    }

    fn one(object: ObjectId) -> Self {
        Self::new([AbstractLocation::start(object)])
    }

    fn map(&self, change: impl Fn(AbstractLocation) -> AbstractLocation) -> Self {
        Self::new(self.0.iter().copied().map(change))
    }

    fn objects(&self) -> impl Iterator<Item = ObjectId> {
        self.0.iter().map(|location| location.object).dedup()
    }

    fn has(&self, object: ObjectId) -> bool {
        self.0.binary_search_by_key(&object, |location| location.object).is_ok()
    }

    /// Anywhere in the same objects.
    pub fn widened(&self) -> Self {
        self.map(|location| AbstractLocation::anywhere(location.object))
    }
}

pub(super) struct Inputs<'a, 'p> {
    pub program: &'p Program,
    pub closed: bool,
    pub outside: &'a Outside,
    pub usage: &'a Usage<'p>,
    pub fresh: &'a Fresh,
    pub ownership: Owners,
    /// Callees first.
    pub order: &'a [FuncId],
}

struct Object {
    kind: ObjectKind,
    escaped: bool,
    contents: Vec<Contents>,
    /// Any function can reach it: from a static, a captured variable or outside code.
    public: bool,
    /// A pointer to it is kept somewhere other than in the plain variables of functions that it calls.
    retained: bool,
}

struct Contents {
    cell: Cell,
    fresh: bool,
    targets: Targets,
}

/// The objects that exist before a call and that it can reach.
pub(super) struct Reach(Option<FxHashSet<ObjectId>>);

pub struct PointsTo {
    objects: Vec<Object>,
    nodes: FxHashMap<usize, Targets>,
    arguments: FxHashMap<VarId, Targets>,
    /// The objects of a variable in the copies of its function.
    copies: FxHashMap<VarId, Vec<ObjectId>>,
    address_taken: Vec<bool>,
    open: Vec<bool>,
    /// Temporaries whose address is kept, and whose value becomes another object. The language builds that in place.
    displaced: Vec<ObjectId>,
}

impl PointsTo {
    pub(super) fn new(inputs: &Inputs) -> Self {
        let Builder { solver, nodes, arguments, open, .. } = Builder::solve(inputs);
        let mut copies = FxHashMap::<_, Vec<_>>::default();
        let (mut objects, mut known) = (Vec::new(), FxHashSet::default());
        for (id, object) in (0..).map(ObjectId).zip(&solver.objects) {
            if let ObjectKind::Variable(variable) = object.kind
                && id != variable_object(variable)
            {
                copies.entry(variable).or_default().push(id);
            }
            let filled = object.stores.iter().filter(|stored| !solver.locations(stored.values).is_empty());
            let contents = filled.map(|stored| Contents {
                cell: stored.cell,
                fresh: stored.fresh,
                targets: interned(&mut known, Targets::new(solver.locations(stored.values).iter().copied())),
            });
            let (kind, escaped) = (object.kind, object.escaped);
            objects.push(Object {
                kind,
                escaped,
                contents: contents.collect(),
                public: false,
                retained: escaped,
            });
        }
        let mut pointers = Self {
            objects,
            nodes: join_by_key(&solver, nodes),
            arguments: join_by_key(&solver, arguments),
            copies,
            address_taken: inputs.program.variable_ids().map(|id| inputs.usage[id].address_taken()).collect(),
            open,
            displaced: Vec::new(),
        };
        pointers.displaced = pointers.find_displaced(inputs);
        pointers.narrow_method_pointers(inputs);
        pointers.mark_public(inputs);
        pointers.mark_retained(inputs);
        pointers
    }

    /// Unlike a pointer to a function, one to a method leads into no outside code. So one that came from anywhere is
    /// among the methods whose addresses have escaped.
    fn narrow_method_pointers(&mut self, inputs: &Inputs) {
        let (program, mut calls, mut are_all_seen) = (inputs.program, Vec::new(), inputs.closed);
        program.each_expr(&mut |_, expr| match &expr.kind {
            ExprKind::Barrier(Barrier::NotUnderstood(what), _) => are_all_seen &= what != METHOD_POINTER,
            ExprKind::Call { callee: Callee::Pointer(pointer), arguments } => {
                let is_method = matches!(&pointer.kind, ExprKind::Load(place)
                    if matches!(&place.kind, ExprKind::Field(_, it) if it.record == METHOD_POINTER));
                calls.extend(is_method.then_some((key(&**pointer), arguments.len())));
            }
            _ => {}
        });
        for (pointer, count) in calls.into_iter().filter(|_| are_all_seen) {
            let known = self.of_key(pointer);
            let is_a_candidate = |&(id, object): &(ObjectId, &Object)| match object.kind {
                ObjectKind::Function(function) => {
                    known.has(id)
                        || object.escaped
                            && program[function].record.is_some()
                            && program[function].parameters.len() == count
                }
                _ => false,
            };
            let candidates = (0..).map(ObjectId).zip(&self.objects).filter(is_a_candidate);
            if known.has(ObjectId::UNKNOWN) {
                let narrowed = Targets::new(candidates.map(|(id, _)| AbstractLocation::start(id)));
                self.nodes.insert(pointer, narrowed);
            }
        }
    }

    fn find_displaced(&self, inputs: &Inputs) -> Vec<ObjectId> {
        let program = inputs.program;
        let variable = |object: &Object| match object.kind {
            ObjectKind::Variable(id) => Some(id),
            _ => None,
        };
        let mut kept = FxHashMap::<VarId, Vec<ObjectId>>::default();
        for holder in &self.objects {
            let lasts = holder.kind == ObjectKind::Heap
                || variable(holder).is_some_and(|it| program[it].owner().is_none());
            // A closure has no cell of its own for what it captures, and may be a member of that very object.
            let is_captured = variable(holder).is_some_and(|it| inputs.usage[it].captured);
            for pointee in holder.pointees() {
                let made = variable(&self.objects[pointee.index()])
                    .filter(|&it| program[it].hidden || is_captured && !program[it].trivial)
                    .filter(|&it| !program[it].makeup.classes.is_empty() && !program[it].ty.is_scalar())
                    .filter(|&it| lasts || is_captured || variable(holder) == Some(it));
                made.into_iter().for_each(|it| kept.entry(it).or_default().push(pointee));
            }
        }
        let mut displaced = Vec::new();
        program.each_expr(&mut |_, expr| {
            displaced.extend(expr.loaded_variable().and_then(|it| kept.remove(&it)).into_iter().flatten());
        });
        displaced
    }

    /// It may point at an object that the IR has under two names.
    pub fn may_be_displaced(&self, targets: &Targets) -> bool {
        self.displaced.iter().any(|&object| targets.has(object))
    }

    fn mark_public(&mut self, inputs: &Inputs) {
        let is_root = |object: &Object| match object.kind {
            ObjectKind::Variable(id) if inputs.program[id].owner().is_none() || inputs.usage[id].captured => {
                true
            }
            _ => object.escaped,
        };
        let mut pending: Vec<_> = self.objects.iter().positions(is_root).collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut self.objects[index].public, true) {
                pending.extend(self.objects[index].pointees().map(ObjectId::index));
            }
        }
    }

    fn mark_retained(&mut self, inputs: &Inputs) {
        let owner = |object: &Object| match object.kind {
            ObjectKind::Variable(variable) => inputs.program[variable].owner(),
            _ => None,
        };
        for holder in 0..self.objects.len() {
            let function = owner(&self.objects[holder]);
            let (plain, only_argument) = match self.objects[holder].kind {
                ObjectKind::Variable(variable) if function.is_some() => {
                    let uses = &inputs.usage[variable];
                    (!uses.address_taken(), uses.writes.is_empty())
                }
                _ => (false, false),
            };
            for pointee in self.objects[holder].pointees().collect_vec() {
                let pointee = &mut self.objects[pointee.index()];
                pointee.retained |= !plain || (owner(pointee) == function && !only_argument);
            }
        }
    }

    /// What a pointer-valued node of the program may point at, over all contexts.
    pub fn of(&self, pointer: &Expr) -> Targets {
        self.of_key(key(pointer))
    }

    /// The address of a variable.
    pub fn variable(&self, variable: VarId) -> Targets {
        Targets::new(self.objects_of(variable).map(AbstractLocation::start))
    }

    pub fn field(&self, targets: &Targets, offset: u64) -> Targets {
        targets.map(|location| location.shifted(offset))
    }

    /// After adding any multiple of the stride.
    pub fn step(&self, targets: &Targets, stride: &Stride) -> Targets {
        targets.map(|location| location.stepped(period(stride)))
    }

    /// The pointer that is stored there.
    pub fn load(&self, place: &Targets) -> Targets {
        let opaque = place.objects().filter(|object| object.is_opaque());
        let unknown =
            opaque.map(|object| if object == ObjectId::ANYTHING { object } else { ObjectId::UNKNOWN });
        let mut found: FxHashSet<_> = unknown.map(AbstractLocation::start).collect();
        for stored in self.contents(place).map(|contents| &contents.targets.0).unique_by(|it| it.as_ptr()) {
            found.extend(stored.iter());
            if found.len() > MOST_LOADED {
                return self.anything();
            }
        }
        Targets::new(found)
    }

    pub fn container_storage(&self) -> Targets {
        Targets::one(ObjectId::CONTAINERS)
    }

    /// The same, for the target of a smart pointer.
    pub fn owned(&self, targets: &Targets) -> Targets {
        targets.map(|it| {
            if it.object == ObjectId::UNKNOWN { AbstractLocation::start(ObjectId::OWNED) } else { it }
        })
    }

    /// Whether it may be the target of a smart pointer.
    pub fn may_be_owned(&self, targets: &Targets) -> bool {
        let is_a_block = |id: ObjectId| self.objects[id.index()].kind == ObjectKind::Heap;
        targets.objects().any(is_a_block) || self.may_share_object(targets, &Targets::one(ObjectId::OWNED))
    }

    /// What the node with this key may point at.
    pub(super) fn of_key(&self, node: usize) -> Targets {
        self.nodes.get(&node).cloned().unwrap_or_else(|| Targets::one(ObjectId::ANYTHING))
    }

    /// Any escaped object.
    pub fn unknown(&self) -> Targets {
        Targets::one(ObjectId::UNKNOWN)
    }

    /// Any object at all, escaped or not: for a pointer whose origin the caller has lost.
    pub fn anything(&self) -> Targets {
        Targets::one(ObjectId::ANYTHING)
    }

    pub fn join(&self, a: &Targets, b: &Targets) -> Targets {
        if a == b { a.clone() } else { Targets(a.0.iter().merge(b.0.iter()).dedup().copied().collect()) }
    }

    pub fn may_share_object(&self, a: &Targets, b: &Targets) -> bool {
        let covers = |wide: &Targets, other: &Targets| {
            wide.has(ObjectId::ANYTHING)
                || (wide.has(ObjectId::UNKNOWN) && other.objects().any(|id| self.objects[id.index()].escaped))
                || (wide.has(ObjectId::OWNED)
                    && other.objects().any(|id| self.objects[id.index()].is_a_lost_block()))
        };
        covers(a, b) || covers(b, a) || a.objects().any(|object| b.has(object))
    }

    /// They overlap in a variable or an allocation site, not merely through unknown or container storage.
    pub fn share_known_object(&self, a: &Targets, b: &Targets) -> bool {
        a.objects().any(|object| !object.is_opaque() && b.has(object))
    }

    /// The variables that it points into, or `None` if it may point at anything else.
    pub fn only_variables(&self, targets: &Targets) -> Option<Vec<VarId>> {
        let variable = |object: ObjectId| match self.objects[object.index()].kind {
            ObjectKind::Variable(variable) => Some(variable),
            _ => None,
        };
        let variables: Vec<_> = targets.objects().map(variable).collect::<Option<_>>()?;
        Some(variables.into_iter().sorted().dedup().collect())
    }

    /// Its address, or that of a part, is taken for more than indexing on the spot, or a lambda names it.
    pub fn address_taken(&self, variable: VarId) -> bool {
        self.address_taken[variable.0 as usize]
    }

    /// Any two different cells of the place always hold pointers into different allocations.
    pub fn owning(&self, place: &Targets) -> bool {
        place.objects().all(|object| !self.objects[object.index()].escaped)
            && self.contents(place).next().is_some()
            && self.contents(place).all(|contents| contents.fresh)
    }

    /// Code outside the IR may call the function, or nothing visible does.
    pub fn has_unknown_callers(&self, function: FuncId) -> bool {
        self.open[function.0 as usize]
    }

    /// What a pointer parameter may point at on entry.
    pub(super) fn argument(&self, parameter: VarId) -> Targets {
        self.arguments.get(&parameter).cloned().unwrap_or_else(|| self.unknown())
    }

    /// The program's functions among the targets, and whether a call can reach only those.
    pub(super) fn functions(&self, targets: &Targets) -> (Vec<FuncId>, bool) {
        let function = |object: ObjectId| match self.objects[object.index()].kind {
            ObjectKind::Function(function) => Some(function),
            _ => None,
        };
        let functions = targets.objects().filter_map(function).collect_vec();
        let complete =
            !(functions.is_empty() || targets.has(ObjectId::UNKNOWN) || targets.has(ObjectId::ANYTHING));
        (functions, complete)
    }

    /// A pointer to the local may outlive the statement that takes its address.
    pub(super) fn is_retained(&self, variable: VarId) -> bool {
        self.objects_of(variable).any(|object| self.objects[object.index()].retained)
    }

    /// The same, for whatever a pointer leads to.
    pub fn may_be_retained(&self, targets: &Targets) -> bool {
        targets.objects().any(|object| self.objects[object.index()].retained)
    }

    pub(super) fn reach(&self, parameters: &[VarId]) -> Reach {
        let mut reached = FxHashSet::default();
        let holders = parameters.iter().flat_map(|&parameter| self.objects_of(parameter));
        let mut pending = holders.flat_map(|holder| self.objects[holder.index()].pointees()).collect_vec();
        while let Some(id) = pending.pop() {
            let object = &self.objects[id.index()];
            if !object.public && reached.insert(id) {
                if reached.len() > REACH_LIMIT {
                    return Reach(None);
                }
                pending.extend(object.pointees());
            }
        }
        Reach(Some(reached))
    }

    /// The targets without those that a call can only reach by making them; `None` if none is left.
    pub(super) fn within(&self, targets: &Targets, reach: &Reach) -> Option<Targets> {
        let Reach(Some(reached)) = reach else { return Some(targets.clone()) };
        let older =
            |at: &AbstractLocation| self.objects[at.object.index()].public || reached.contains(&at.object);
        let kept = targets.0.iter().copied().filter(older).collect_vec();
        (!kept.is_empty()).then(|| Targets(kept.into()))
    }

    fn objects_of(&self, variable: VarId) -> impl Iterator<Item = ObjectId> {
        let copies = self.copies.get(&variable).into_iter().flatten().copied();
        copies.chain([variable_object(variable)])
    }

    fn contents(&self, place: &Targets) -> impl Iterator<Item = &Contents> {
        place.0.iter().flat_map(|&at| {
            let contents = self.objects[at.object.index()].contents.iter();
            contents.filter(move |contents| contents.cell.overlaps(Cell { at, size: Cell::POINTER }))
        })
    }
}

impl Object {
    fn is_a_lost_block(&self) -> bool {
        self.escaped && self.kind == ObjectKind::Heap
    }

    fn pointees(&self) -> impl Iterator<Item = ObjectId> {
        self.contents.iter().flat_map(|contents| contents.targets.objects())
    }
}

fn join_by_key<K: Copy + Eq + Hash>(solver: &Solver, sets: Vec<(K, SetId)>) -> FxHashMap<K, Targets> {
    let mut grouped = FxHashMap::<K, Vec<SetId>>::default();
    sets.into_iter().for_each(|(key, set)| grouped.entry(key).or_default().push(set));
    let mut known = FxHashSet::default();
    let mut join = |sets: Vec<SetId>| {
        interned(&mut known, Targets::new(sets.into_iter().flat_map(|set| solver.locations(set)).copied()))
    };
    grouped.into_iter().map(|(key, sets)| (key, join(sets))).collect()
}

/// Equal sets share their memory.
fn interned(known: &mut FxHashSet<Targets>, targets: Targets) -> Targets {
    known.get(&targets).cloned().unwrap_or_else(|| {
        known.insert(targets.clone());
        targets
    })
}
