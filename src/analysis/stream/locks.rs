//! Locks that one thread may take twice. While the region's caller holds one, a stage would wait for it for ever.

use super::layout::Layout;
use super::reach::{Name, Step};
use crate::analysis::region::LoopRegion;
use crate::facts::{Block, EffectKind};
use crate::ir::{Expr, ExprKind, FuncId, Node, Span, is_listed};

const RECURSIVE_CLASSES: &str = "recursive_mutex recursive_timed_mutex";
const GUARDS: &str = "lock_guard unique_lock scoped_lock";
const MAY_MAKE_RECURSIVE: &str = "pthread_mutexattr_settype mtx_init omp_init_nest_lock";
/// A static initialiser may have made their lock recursive.
const TAKE_A_MUTEX: &str = "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock";
const TAKE_ANOTHER_LOCK: &str = "lock try_lock mtx_lock mtx_trylock mtx_timedlock omp_set_nest_lock";
const TAKE_A_FILE: &str = "flockfile ftrylockfile";

fn called(expr: &Expr) -> Option<Name<'_>> {
    if let ExprKind::Call { callee, .. } = &expr.kind { Some(Name::of(callee)) } else { None }
}

fn takes_a_lock(name: Name) -> bool {
    name.is(TAKE_A_MUTEX) || name.is(TAKE_ANOTHER_LOCK) || name.is_of(GUARDS) || name.is_of(RECURSIVE_CLASSES)
}

/// Where a stage may take such a lock.
pub fn taken_again(region: &LoopRegion, layout: &Layout, steps: &[Step]) -> Option<Span> {
    let (whole, program) = (region.whole, region.program);
    let mut classes = program.variables.iter().flat_map(|it| &it.makeup.classes);
    let mut may_hold_a_lock = classes.any(|class| is_listed(RECURSIVE_CLASSES, class));
    let mut may_hold_a_file = false;
    let leads_here = |function: FuncId| whole.calls.reachable([function]).contains(&region.function);
    for function in program.function_ids() {
        Node::Stmt(&program[function].body).each_expr(&mut |expr| {
            let Some(name) = called(expr) else { return };
            let is_outside = layout.segments.iter().all(|stage| !stage.span.contains(expr.span));
            may_hold_a_file |= is_outside && name.is(TAKE_A_FILE);
            may_hold_a_lock |= name.is(MAY_MAKE_RECURSIVE)
                || name.is_of(RECURSIVE_CLASSES)
                || is_outside && name.is(TAKE_A_MUTEX) && leads_here(function);
        });
    }
    let may_use_a_file = |expr: &Expr| {
        let effect = whole.side_effect_of(expr);
        effect.is_some_and(|it| matches!(it.kind, EffectKind::Call(Block::Io | Block::Unknown)))
    };
    let mut in_stages = steps.iter().filter(|step| step.part.is_stage());
    let waits = in_stages.find(|step| {
        may_hold_a_lock && called(step.expr).is_some_and(takes_a_lock)
            || may_hold_a_file && may_use_a_file(step.expr)
    });
    waits.map(|step| step.at)
}
