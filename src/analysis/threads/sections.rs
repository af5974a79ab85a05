//! Checks the `sections` that a program already has. Like the audit of loops, it claims only a race that it has found.

use crate::analysis::dependence::{Cause, Graph, Role};
use crate::analysis::refusal;
use crate::analysis::region::Region;
use crate::analysis::sites::Sites;
use crate::analysis::symbolic::{AccessId, Event, Inlining};
use crate::analysis::whole::Whole;
use crate::facts::{Obstacle, Reason, Warning, WarningKind, locate};
use crate::ir::{Directive, FuncId, Node, Stmt, StmtKind};

/// The graph grows with the square of this.
const MOST_SECTIONS: usize = 32;
/// With any other, some variable may be private, or one thread may run all the sections.
const PLAIN_WORDS: [&str; 3] = ["parallel", "sections", "shared"];

pub fn races<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if sites.constructs.iter().any(|(directive, _)| directive.has("sections")) {
        for function in whole.program.function_ids() {
            Node::Stmt(&whole.program[function].body)
                .each_stmt(&mut |it| warnings.extend(race(whole, function, it)));
        }
    }
    warnings
}

fn race<'p>(whole: &'p Whole<'p>, function: FuncId, stmt: &'p Stmt) -> Option<Warning> {
    let StmtKind::Pragma(pragma, body) = &stmt.kind else { return None };
    let directive = Directive::parse(pragma).filter(|it| it.has("parallel") && it.has("sections"))?;
    let StmtKind::Block(sections) = &body.kind else { return None };
    let opening = |section: &Stmt| match &section.kind {
        StmtKind::Pragma(pragma, _) => Directive::parse(pragma)?.has("section").then_some(pragma.span),
        _ => None,
    };
    let openings: Vec<_> = sections.iter().map(opening).collect::<Option<_>>()?;
    if openings.len() > MOST_SECTIONS || directive.parts.iter().any(|(word, _)| !PLAIN_WORDS.contains(word)) {
        return None;
    }
    let region = Region::of_block(whole, function, body, Inlining::Deep);
    // Any other directive, and any side effect, may synchronise them.
    if !region.trace.events.iter().all(|event| matches!(event, Event::OpenMp(at) if openings.contains(at))) {
        return None;
    }
    let is_sure = |id: AccessId| region.trace[id].is_unconditional() && !region.is_local(&region.trace[id]);
    let conflict =
        Graph::of(&region, |_| Role::Shared).edges.into_iter().find_map(|edge| match edge.cause {
            Cause::Memory(it) if it.is_certain() && is_sure(it.write) && is_sure(it.other) => Some(it),
            _ => None,
        })?;
    let found = refusal::of_conflict(&region, &conflict);
    let (Obstacle::Dependence(_, ends), reason) = (&found.obstacle, found.reason()) else { return None };
    let reason = Reason {
        message: format!(
            "these sections race: one writes `{}`, and another uses `{}`",
            ends.written, ends.touched
        ),
        help: Some("put the two in one section, or protect them".to_owned()),
        ..reason
    };
    Some(Warning { kind: WarningKind::Race, location: locate(whole.program, pragma.span), reason, fix: None })
}
