//! What the code of a header library does, worked out from the bodies of the functions that are called.
//!
//! Each function becomes flat [`Code`], with its callees inlined and its own variables computed away. Code that is
//! short and straight stays exact, as an accessor or the constructor of an expression template does. Any other is
//! condensed to what it may touch, store and call, in terms of its arguments. Nothing here knows Clang.

mod bodies;
mod builder;
mod code;
mod condense;
mod facts;
mod flatten;
mod paths;
mod prune;

pub use bodies::{Bodies, Body, Constants, FIRST_LIBRARY_ID, Outcome};
pub use code::{Code, Op, Reach, Reg, Step, Target};

use crate::ir::FuncId;
use rustc_hash::FxHashMap;
use std::rc::Rc;

const MOST_ROUNDS: usize = 8;
const DEEPEST_CALLS: usize = 400;

/// Has the bodies, and keeps their summaries.
pub trait Keeper: Bodies {
    fn summaries(&mut self) -> &mut Summaries;
    fn body(&mut self, function: FuncId) -> Rc<Body>;
}

#[derive(Default)]
pub struct Summaries {
    known: FxHashMap<FuncId, Outcome>,
    /// Those in `known`, oldest first.
    history: Vec<FuncId>,
    /// What is assumed of each function that is being summarised, and whether a recursion has used that.
    open: FxHashMap<FuncId, (Rc<Code>, bool)>,
}

impl Summaries {
    pub fn age(&self) -> usize {
        self.history.len()
    }

    /// Forgets the summaries since that age, and gives their functions.
    pub fn forget_since(&mut self, age: usize) -> Vec<FuncId> {
        let forgotten = self.history.split_off(age);
        forgotten.iter().for_each(|function| _ = self.known.remove(function));
        forgotten
    }
}

pub fn summary(bodies: &mut impl Keeper, function: FuncId) -> Outcome {
    let summaries = bodies.summaries();
    if let Some(known) = summaries.known.get(&function) {
        return known.clone();
    }
    if let Some((assumed, is_used)) = summaries.open.get_mut(&function) {
        *is_used = true;
        return Ok(Rc::clone(assumed));
    }
    if summaries.open.len() > DEEPEST_CALLS {
        return Err("calls that are nested so deeply".into());
    }
    let outcome = to_a_fixed_point(bodies, function);
    let summaries = bodies.summaries();
    summaries.history.push(function);
    summaries.known.insert(function, outcome.clone());
    outcome
}

/// A recursion starts from a function that does nothing, and is summarised again until that adds nothing.
fn to_a_fixed_point(bodies: &mut impl Keeper, function: FuncId) -> Outcome {
    let (body, mut assumed) = (bodies.body(function), Rc::new(Code::default()));
    for _ in 0..MOST_ROUNDS {
        let age = bodies.summaries().age();
        bodies.summaries().open.insert(function, (Rc::clone(&assumed), false));
        let flat = flatten::flatten(bodies, &body);
        let recurses = bodies.summaries().open.remove(&function).is_some_and(|(_, is_used)| is_used);
        let found = flat.and_then(|flat| reduced(flat, &body, recurses)).map(Rc::new);
        if !recurses || found.as_ref().is_ok_and(|found| found.does_the_same_as(&assumed)) {
            return found;
        }
        bodies.summaries().forget_since(age);
        assumed = found?;
    }
    Err("a recursion that does not settle".into())
}

pub fn of_body(bodies: &mut dyn Bodies, body: &Body) -> Result<Code, String> {
    reduced(flatten::flatten(bodies, body)?, body, false)
}

fn reduced(flat: Code, body: &Body, recurses: bool) -> Result<Code, String> {
    let code = prune::pruned(flat);
    if !recurses && code.can_stay_exact() { Ok(code) } else { condense::condensed(&code, body) }
}
