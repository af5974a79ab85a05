//! A `threadprivate` directive changes a variable for every loop. Those that share it must not be edited beside it.

use super::sites::Sites;
use super::threads::MOST_THREAD_PRIVATE_BYTES;
use super::whole::Whole;
use crate::facts::{LoopFacts, LoopId, Refusal, ThreadPrivate};
use crate::ir::{Node, Span, VarId};
use itertools::Itertools;
use std::collections::HashMap;

const NO_PLACE: &str =
    "its work space would be thread-private, which the program's other parallel code does not allow for";
const NO_ROOM: &str = "the work space of the program's loops is too large to be thread-private";
pub const SHARES: &str = "it shares a variable that another loop makes thread-private";

pub fn withhold(whole: &Whole, sites: &Sites, has_pipelines: bool, loops: &mut [LoopFacts]) {
    let program = whole.program;
    let variable = |facts: &LoopFacts, private: &ThreadPrivate| {
        let is_there = |span: Span| {
            span.start as usize == private.declaration.start && program[span.file].path == facts.location.file
        };
        program.variable_ids().find(|&it| is_there(program[it].span) && program[it].name == private.name)
    };
    let owned = |facts: &LoopFacts| {
        let all = facts.plan.iter().flat_map(|plan| &plan.thread_private);
        all.filter_map(|it| Some((variable(facts, it)?, facts.id))).collect_vec()
    };
    let owners: HashMap<VarId, Vec<LoopId>> = loops.iter().flat_map(owned).into_group_map();
    let bytes: u64 = owners.keys().filter_map(|&it| program[it].ty.size()).sum();
    let fault = match has_pipelines || !sites.constructs.is_empty() {
        true => Some(NO_PLACE),
        false => (bytes > MOST_THREAD_PRIVATE_BYTES).then_some(NO_ROOM),
    };
    if let Some(why) = fault {
        return owners
            .values()
            .flatten()
            .unique()
            .for_each(|id| loops[id.0].withhold(Refusal::uneditable(why).reason()));
    }
    // Any thread may run a task, and would see its own copy.
    let mut named = loops.iter().filter(|it| it.tasks.is_some()).map(|it| it.id).collect_vec();
    named.retain(|id| owners.iter().any(|(&variable, _)| is_reached(whole, &loops[id.0], variable)));
    named.into_iter().for_each(|id| loops[id.0].withhold(Refusal::uneditable(SHARES).reason()));
    for (site, id) in sites.with_ids(program, loops).into_iter().filter(|_| !owners.is_empty()) {
        let excludes = |owner: &LoopId| {
            *owner == id || loops[owner.0].encloses.contains(&id) || loops[id.0].encloses.contains(owner)
        };
        let (mut is_a_rival, mut shares) = (false, false);
        let code = site.source.init.iter().map(Node::Stmt).chain(site.source.repeated());
        whole.each_expr_reached(code, &mut |expr| {
            let owners = expr.as_variable().and_then(|it| owners.get(&it));
            if let Some(owners) = owners.filter(|all| !all.iter().all(excludes)) {
                (is_a_rival, shares) = (true, shares || !owners.contains(&id));
            }
        });
        let facts = &mut loops[id.0];
        if is_a_rival {
            facts.nest = Err(SHARES);
        }
        if shares && facts.plan.is_some() {
            facts.withhold(Refusal::uneditable(SHARES).reason());
        }
    }
}

/// Whether the calls at this place may name the variable.
fn is_reached(whole: &Whole, calls: &LoopFacts, variable: VarId) -> bool {
    let (program, mut code, mut found) = (whole.program, Vec::new(), false);
    program.each_expr(&mut |_, expr| {
        if calls.location.bytes.contains(&(expr.span.start as usize))
            && program[expr.span.file].path == calls.location.file
        {
            code.push(Node::Expr(expr));
        }
    });
    whole.each_expr_reached(code, &mut |expr| found |= expr.as_variable() == Some(variable));
    found
}
