//! Finds the `approx` directives that the user wrote, each with its loop.

use super::directive::Directive;
use super::facts::Location;
use super::form::{Form, Progression};
use super::refusal::locate;
use super::sites::{Site, Sites};
use super::study::Study;
use super::syntax;
use super::text::words;
use crate::ir::{Loop, Node, Span, Stmt, StmtKind};
use itertools::Itertools;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct ApproxDirective {
    pub location: Location,
    /// Each word after `omp`, with the text in its parentheses.
    pub parts: Vec<(String, String)>,
    pub target: Result<ApproxLoop, String>,
}

#[derive(Clone, Debug)]
pub struct ApproxLoop {
    pub bytes: Range<usize>,
    pub progression: Progression,
    /// The body of the innermost loop that `collapse` takes in; else the loop's own.
    pub innermost_body: Range<usize>,
}

pub fn directives<'p>(whole: &'p super::whole::Whole<'p>, sites: &Sites<'p>) -> Vec<ApproxDirective> {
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
    // The front end keeps no pragma of a template that it never sees instantiated.
    let unseen = program.units.iter().flat_map(|unit| &unit.uninstantiated_loops).filter_map(|(span, _)| {
        let before = program.text(Span { start: 0, end: span.start, ..*span })?.trim_end();
        let line = before.rsplit('\n').next().filter(|line| words(line).take(2).eq(["pragma", "omp"]))?;
        words(line).contains(&"approx").then(|| ApproxDirective {
            location: locate(
                program,
                Span { start: (before.len() - line.len()) as u32, end: before.len() as u32, ..*span },
            ),
            parts: Vec::new(),
            target: Err("its template is never instantiated, so the loop's types are not known".to_owned()),
        })
    });
    let place = |it: &ApproxDirective| (it.location.file.clone(), it.location.bytes.start);
    found.chain(unseen).unique_by(place).sorted_by_key(place).collect()
}

fn target<'p>(
    whole: &'p super::whole::Whole<'p>,
    site: &Site<'p>,
    directive: &Directive,
) -> Result<ApproxLoop, &'static str> {
    let form = Form::of(whole, site.source)
        .map_err(|_| "it is not of the form `for (i = start; i < end; i += step)`")?;
    let study = Study::new(whole, site.function, site.source, None).ok_or("isl could not be started")?;
    let progression = form.progression(&study)?;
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
            let depends = header.any(|part| syntax::mentions(part, form.index));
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
