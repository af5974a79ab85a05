//! Finds the `approx` directives that the user wrote, each with its loop.

use crate::analysis::control::Control;
use crate::analysis::region::LoopRegion;
use crate::analysis::sites::{Site, Sites};
use crate::analysis::syntax;
use crate::analysis::whole::Whole;
use crate::facts::{ApproxDirective, ApproxLoop, locate};
use crate::ir::{Directive, Loop, Mark, Node, Stmt, StmtKind};
use itertools::Itertools;

pub fn directives<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>) -> Vec<ApproxDirective> {
    let program = whole.program;
    let written =
        sites.constructs.iter().filter(|(directive, _)| directive.has("approx") || directive.has("perfo"));
    let found = written.map(|(directive, statement)| {
        let site = sites.loops.iter().find(|site| site.source.span == *statement);
        let target = site.ok_or("no `for` loop follows it").and_then(|site| target(whole, site, directive));
        ApproxDirective {
            location: locate(program, directive.pragma.span),
            parts: directive.parts.iter().map(|&(word, arguments)| (word.into(), arguments.into())).collect(),
            target: target.map_err(|why| format!("this loop cannot be perforated: {why}")),
        }
    });
    let marks = program.units.iter().flat_map(|unit| &unit.marks);
    let unseen =
        marks.filter(|(mark, _)| *mark == Mark::UninstantiatedApprox).map(|&(_, span)| ApproxDirective {
            location: locate(program, span),
            parts: Vec::new(),
            target: Err("its template is never instantiated, so the loop's types are not known".to_owned()),
        });
    let place = |it: &ApproxDirective| (it.location.file.clone(), it.location.bytes.start);
    found.chain(unseen).unique_by(place).sorted_by_key(place).collect()
}

fn target<'p>(
    whole: &'p Whole<'p>,
    site: &Site<'p>,
    directive: &Directive,
) -> Result<ApproxLoop, &'static str> {
    let control = Control::of(whole, site.source)
        .map_err(|_| "it is not of the form `for (i = start; i < end; i += step)`")?;
    let region = LoopRegion::new(whole, site.function, site.source);
    let progression = control.progression(&region)?;
    let depth = directive
        .argument("collapse")
        .map_or(Ok(1), str::parse::<usize>)
        .map_err(|_| "`collapse` needs a literal here")?;
    let collapse = |outer: &'p Loop, _| match syntax::flattened(&outer.body)[..] {
        [Stmt { kind: StmtKind::Loop(inner), .. }] => {
            let mut header = inner
                .init
                .iter()
                .map(Node::Stmt)
                .chain(inner.condition.iter().chain(&inner.step).map(Node::Expr));
            let depends = header.any(|part| syntax::mentions(part, control.index));
            if depends { Err("a loop that `collapse` takes in depends on its index") } else { Ok(&**inner) }
        }
        _ => Err("`collapse` needs more perfectly nested loops than there are"),
    };
    let innermost = (1..depth).try_fold(site.source, collapse)?;
    Ok(ApproxLoop {
        bytes: site.source.span.range(),
        progression,
        innermost_body: innermost.body.span.range(),
    })
}
