//! The calls that enter a recursion from outside. A parallel region would open there.

use super::copies;
use super::found::{self, Found};
use super::recursion::{self, Judged};
use crate::analysis::sites::Sites;
use crate::analysis::whole::Whole;
use crate::analysis::{Options, syntax};
use crate::facts::{Construct, Reason, Recursion, Refusal, Tasks};
use crate::ir::{Callee, Expr, ExprKind, FuncId, Function, Language, Node, Program, Type};
use itertools::Itertools;
use rayon::prelude::*;

pub fn calls<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>, options: &Options) -> Vec<Found<'p>> {
    let (program, mut entries) = (whole.program, Vec::new());
    for cycle in &whole.calls.components {
        for &caller in cycle.iter().filter(|&&it| !program[program[it].span.file].system) {
            Node::Stmt(&program[caller].body).each_expr(&mut |call| match call.kind {
                ExprKind::Call { callee: Callee::Defined(callee), .. }
                    if whole.calls.is_recursive(callee) && !cycle.contains(&callee) && call.verbatim =>
                {
                    entries.push((callee, (caller, call)))
                }
                _ => {}
            });
        }
    }
    let by_callee = entries.into_iter().unique_by(|(_, (_, call))| call.span).into_group_map();
    let judged = by_callee.into_par_iter().flat_map_iter(|(callee, entries)| {
        let mut judged = recursion::judge(whole, sites, callee, options);
        if let Some(plan) = &mut judged.plan {
            let (own, mut callers) = (&program[callee], entries.iter().map(|(it, _)| &program[*it]));
            plan.is_declared_elsewhere = callers.any(|it| !sees(it, own) && can_declare(program, it, own));
        }
        entries.into_iter().map(move |(caller, call)| entry(whole, sites, [caller, callee], call, &judged))
    });
    judged.collect()
}

/// What follows the callee's definition, or its declaration in its class, is in sight.
fn sees(caller: &Function, callee: &Function) -> bool {
    let is_in_its_class = caller.record.is_some() && caller.record == callee.record;
    callee.in_class.is_some()
        || caller.span.file == callee.span.file && (is_in_its_class || callee.span.end <= caller.span.start)
}

/// A declaration in the caller's body would name a function that stands beside the callee.
fn can_declare(program: &Program, caller: &Function, callee: &Function) -> bool {
    let languages = [caller, callee].map(|it| program[it.unit].language);
    let is_global =
        |it: &Function| it.external_linkage && !it.name.contains("::") && !program.has_c_linkages(it);
    let is_alone = program.functions.iter().filter(|it| it.name == callee.name).count() == 1;
    is_alone
        && !callee.instantiated
        && program.has_braces(&caller.body)
        && languages[0] == languages[1]
        && (languages[0] != Language::Cpp || is_global(caller) && is_global(callee))
}

fn entry<'p>(
    whole: &'p Whole<'p>,
    sites: &Sites<'p>,
    [caller, callee]: [FuncId; 2],
    call: &'p Expr,
    judged: &Judged,
) -> Found<'p> {
    let program = whole.program;
    let (from, own, mut refusals) = (&program[caller], &program[callee], judged.refusals.clone());
    let is_in_a_macro = program.is_in_a_macro_call(from, call.span);
    let naming = program.naming_in_call(call, own).filter(|_| !is_in_a_macro);
    if judged.plan.is_some() {
        let arguments = syntax::calls_of(Node::Expr(call), callee).first().map_or(&[][..], |it| it.1);
        let is_read = judged.boards.iter().any(|&it| !copies::is_left_unread(whole, caller, arguments, it));
        let reasons = [
            (
                naming.is_none(),
                "the call gives template arguments, is written by a macro, or is the argument of one",
            ),
            (program.takes_a_declared_default(call, own), recursion::DECLARED_DEFAULT),
            (
                !sees(from, own) && !can_declare(program, from, own),
                "a copy of the function could not be declared where it is called",
            ),
            (
                is_read,
                "each branch needs a copy of the array that it fills, and the caller may read that array afterwards",
            ),
        ];
        refusals.extend(reasons.into_iter().filter(|it| it.0).map(|it| Refusal::uneditable(it.1)));
        refusals.extend(found::obstacles(whole, sites, caller, Node::Expr(call)));
    }
    let plan = judged.plan.clone().filter(|_| refusals.iter().all(|it| it.obstacle.admits_a_guess()));
    let tasks = plan.zip(naming).map(|(function, naming)| Tasks::Recursion {
        function: Box::new(function),
        name: naming.name,
        declaration: (!sees(from, own)).then_some(from.body.span.start as usize + 1),
    });
    // A probe would copy an object, or what a reference names.
    let is_a_value = program[from.unit].language != Language::Cpp
        || !matches!(call.ty, Type::Pointer | Type::Aggregate { .. })
        || tasks.is_some();
    Found {
        construct: Construct::Recursion,
        function: caller,
        span: call.span,
        code: vec![Node::Expr(call)],
        rewrite: Reason::rewrite(described(&own.name, judged.plan.as_ref())),
        wrappable: is_a_value && !is_in_a_macro && !from.constexpr && !sites.under_openmp.contains(&caller),
        tasks,
        refusals,
    }
}

fn described(name: &str, plan: Option<&Recursion>) -> String {
    let boards = plan.iter().flat_map(|it| &it.loops).filter_map(|it| it.board.as_ref());
    let boards = boards.map(|it| format!(", each with a copy of `{}`", it.name));
    let counters = plan
        .iter()
        .flat_map(|it| &it.counters)
        .map(|it| format!(", and each thread counts `{}` apart", it.name));
    format!("the first levels of `{name}` run as tasks{}", boards.chain(counters).format(""))
}
