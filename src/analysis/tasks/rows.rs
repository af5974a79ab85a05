//! Heavy calls in a row that can be sections. Most calls in a row depend on each other, so only proven ones are listed.

use super::found::{self, Found};
use super::siblings::{Finder, Row};
use crate::analysis::cost::Model;
use crate::analysis::region::Region;
use crate::analysis::sites::Sites;
use crate::analysis::symbolic::Inlining;
use crate::analysis::whole::{WORKER_STACK_BYTES, Whole};
use crate::facts::{Construct, Reason, Tasks};
use crate::ir::{Expr, FuncId, Node, StmtKind};
use itertools::Itertools;
use rayon::prelude::*;

/// A call that is known to cost less cannot pay for a thread.
const LEAST_COST: u64 = 50_000;
/// Where the input decides the cost, this much means a loop or a recursion.
const LEAST_GUESSED_COST: u64 = 200;

pub fn of_heavy_calls<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>, model: &Model<'p>) -> Vec<Found<'p>> {
    let program = whole.program;
    let in_function = |function: FuncId| {
        let is_wanted = |call: &'p Expr, callee: FuncId| {
            let effects = whole.effects(callee);
            effects.side_effects.is_empty() && !effects.opens_parallel_region && {
                let cost = model.within(function, &[], [Node::Expr(call)].into_iter(), &[]);
                cost.units >= if cost.is_guess { LEAST_GUESSED_COST } else { LEAST_COST }
            }
        };
        let rows = Finder { whole, function, is_wanted: &is_wanted }.rows();
        rows.iter().flat_map(|row| proven_parts(whole, sites, function, row)).collect_vec()
    };
    let functions = program
        .function_ids()
        .filter(|&it| !program[program[it].span.file].system && !whole.calls.is_recursive(it));
    functions.collect_vec().into_par_iter().flat_map_iter(in_function).collect()
}

fn proven_parts<'p>(
    whole: &'p Whole<'p>,
    sites: &Sites<'p>,
    function: FuncId,
    row: &Row<'p>,
) -> Vec<Found<'p>> {
    if !whole.program.has_braces(row.block) {
        return Vec::new();
    }
    let region = Region::of_block(whole, function, row.block, Inlining::Shallow);
    let is_proven = |part: &Row<'p>| {
        let (refusals, conditions) = part.judge(&region, |_| false);
        let is_free = |it: Node| found::obstacles(whole, sites, function, it).is_empty();
        (refusals.is_empty() && conditions.is_empty() && region.trace.assumed.is_empty()).then_some(())?;
        part.calls().all(|it| is_free(Node::Expr(it.expr))).then_some(())
    };
    let found = |(part, ()): (Row<'p>, ())| {
        let code = part.statements.iter().map(|it| Node::Stmt(it.stmt)).collect_vec();
        let needs_main_stack = whole.stack_use(code.iter().copied()).is_none_or(|it| it > WORKER_STACK_BYTES);
        let siblings = part.written(whole);
        let names = siblings.branches.iter().map(|it| &it.callee).unique().join("` and `");
        Found {
            construct: Construct::Calls,
            function,
            span: part.span(),
            code,
            rewrite: Reason::rewrite(format!("{} calls of `{names}` run at once", siblings.branches.len())),
            tasks: Some(Tasks::Sections { siblings, needs_main_stack }),
            refusals: Vec::new(),
            wrappable: true,
        }
    };
    // A probe could not see the end of a `return`.
    let mut row = row.clone();
    row.statements.retain(|it| !matches!(it.stmt.kind, StmtKind::Return(_)));
    row.parts(is_proven).into_iter().map(found).collect()
}
