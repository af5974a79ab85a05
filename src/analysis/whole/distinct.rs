//! Which pointer variables point into different objects at a loop, following swaps and rotations
//! that the flow-insensitive points-to sets blur.

use super::flow::{Event, Flow, Step};
use super::usage::{assignment, yielded};
use super::{Targets, Whole};
use crate::ir::{Expr, ExprKind, FuncId, Loop, Storage, Type, VarId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

/// How many variables are followed: the two in question and those that are copied into them.
const VARIABLE_LIMIT: usize = 24;

/// The steps before which two variables point into different objects.
type Apart = Arc<OnceLock<FxHashSet<Step>>>;

#[derive(Default)]
pub(super) struct Answers(Mutex<FxHashMap<(VarId, VarId), Apart>>);

#[derive(Clone, PartialEq)]
struct State {
    /// What each variable may point at; `None` while it is null or has no value.
    targets: Vec<Option<Targets>>,
    /// For each variable, a bit for each one that may point into the same object.
    shares: Vec<u32>,
}

impl State {
    fn set(&mut self, index: usize, targets: Option<Targets>, shares: u32) {
        self.targets[index] = targets;
        for (other, row) in self.shares.iter_mut().enumerate() {
            *row = *row & !(1 << index) | (shares >> other & 1) << index;
        }
        self.shares[index] = shares | 1 << index;
    }
}

impl Whole<'_> {
    /// On every entry to the loop, two pointer locals or parameters point into different objects.
    pub fn distinct_at(&self, function: FuncId, at: &Loop, a: VarId, b: VarId) -> bool {
        if a == b || !self.is_plain_pointer(function, a) || !self.is_plain_pointer(function, b) {
            return false;
        }
        let held = |variable| self.pointers.load(&self.pointers.variable(variable));
        if !self.pointers.may_share_object(&held(a), &held(b)) {
            return true;
        }
        let flow = &self.flows[function.0 as usize];
        let Some(steps) = flow.loop_steps(at).filter(|_| !flow.irregular) else { return false };
        let answer = self.distinct.0.lock().map(|mut known| Arc::clone(known.entry((a, b)).or_default()));
        let apart_before = || {
            let states = self
                .copied_into(function, [a, b])
                .map(|variables| Follower { whole: self, variables }.solve(flow));
            states
                .into_iter()
                .flatten()
                .filter(|(_, state)| state.shares[0] & 0b10 == 0)
                .map(|(step, _)| step)
                .collect()
        };
        answer.is_ok_and(|answer| answer.get_or_init(apart_before).contains(&Step::new(steps.start)))
    }

    fn is_plain_pointer(&self, function: FuncId, id: VarId) -> bool {
        let variable = &self.program[id];
        variable.ty == Type::Pointer && variable.owner() == Some(function) && !self.usage[id].address_taken()
    }

    fn copied_into(&self, function: FuncId, pair: [VarId; 2]) -> Option<Vec<VarId>> {
        let mut variables = pair.to_vec();
        let mut next = 0;
        while let Some(&variable) = variables.get(next) {
            next += 1;
            for source in self.usage[variable].writes.iter().filter_map(|write| source(assignment(write)?.1))
            {
                if self.is_plain_pointer(function, source) && !variables.contains(&source) {
                    variables.push(source);
                }
            }
            if variables.len() > VARIABLE_LIMIT {
                return None;
            }
        }
        Some(variables)
    }
}

/// The variable that, once the value has been computed, points into the same object.
fn source(value: &Expr) -> Option<VarId> {
    match &yielded(value).kind {
        ExprKind::Load(place)
        | ExprKind::Assign { target: place, .. }
        | ExprKind::Update { target: place, .. } => place.as_variable(),
        ExprKind::Offset { pointer, .. } => source(pointer),
        _ => None,
    }
}

struct Follower<'a, 'p> {
    whole: &'a Whole<'p>,
    variables: Vec<VarId>,
}

impl Follower<'_, '_> {
    /// The state before each step that can be reached.
    fn solve(&self, flow: &Flow) -> FxHashMap<Step, State> {
        let count = self.variables.len();
        let mut entry =
            State { targets: vec![None; count], shares: (0..count).map(|index| 1 << index).collect() };
        for (index, &variable) in self.variables.iter().enumerate() {
            if let Storage::Parameter(_) = self.whole.program[variable].storage {
                self.point_at(&mut entry, index, self.whole.pointers.argument(variable));
            }
        }
        let mut states = FxHashMap::from_iter([(flow.entry(), entry)]);
        let mut pending = BTreeSet::from([flow.entry()]);
        while let Some(step) = pending.pop_first() {
            let mut state = states[&step].clone();
            self.apply(flow.event(step), &mut state);
            for next in flow.after(step) {
                let joined = states.get(&next).map_or_else(|| state.clone(), |old| self.join(old, &state));
                if states.get(&next) != Some(&joined) {
                    states.insert(next, joined);
                    pending.insert(next);
                }
            }
        }
        states
    }

    fn index(&self, variable: VarId) -> Option<usize> {
        self.variables.iter().position(|&followed| followed == variable)
    }

    fn apply(&self, event: Event, state: &mut State) {
        let Event::Assign(assign) = event else { return };
        let Some((variable, value)) = assignment(assign) else { return };
        let Some(index) = self.index(variable) else { return };
        if let Some(source) = source(value).and_then(|source| self.index(source)) {
            state.set(index, state.targets[source].clone(), state.shares[source]);
        } else if matches!(value.without_casts().kind, ExprKind::Int(0)) {
            state.set(index, None, 0);
        } else if self.whole.fresh.is_fresh(value) {
            state.set(index, Some(self.whole.pointers.of(value)), 0);
        } else {
            self.point_at(state, index, self.whole.pointers.of(value));
        }
    }

    fn point_at(&self, state: &mut State, index: usize, targets: Targets) {
        let mut shares = 0;
        for (other, held) in state.targets.iter().enumerate() {
            let overlaps =
                held.as_ref().is_some_and(|held| self.whole.pointers.may_share_object(held, &targets));
            shares |= u32::from(overlaps) << other;
        }
        state.set(index, Some(targets), shares);
    }

    fn join(&self, a: &State, b: &State) -> State {
        let targets = a.targets.iter().zip(&b.targets).map(|pair| match pair {
            (Some(a), Some(b)) => Some(self.whole.pointers.join(a, b)),
            (a, b) => a.clone().or(b.clone()),
        });
        State {
            targets: targets.collect(),
            shares: a.shares.iter().zip(&b.shares).map(|(a, b)| a | b).collect(),
        }
    }
}
