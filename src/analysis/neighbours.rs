//! Finds affine loops that follow each other, which may be fused or share one parallel region.

use super::merge::{has_unseen_copies, obstacle_to_editing};
use super::nest::describe_together;
use super::region::LoopRegion;
use super::sites::{Site, Sites};
use super::whole::Whole;
use crate::facts::{LoopFacts, Neighbours, locate};
use crate::ir::{Node, Span, Stmt, StmtKind};
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::HashMap;

/// More would be no patch to review.
const MOST_MEMBERS: usize = 6;

type Member<'a, 'p> = (&'a Site<'p>, &'a LoopFacts);

pub fn find<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>, loops: &[LoopFacts]) -> Vec<Neighbours> {
    let program = whole.program;
    let facts: HashMap<_, _> = loops.iter().map(|it| ((&it.location.file, &it.location.bytes), it)).collect();
    let member = |(span, copies): (Span, Vec<_>)| {
        let site: &Site = copies.into_iter().exactly_one().ok()?;
        let own = *facts.get(&(&program[span.file].path, &span.range()))?;
        // An affine loop around them is restructured as a whole.
        let is_free = own.parent.is_none_or(|parent| loops[parent.0].nest.is_err())
            && ![Err(super::rivals::SHARES), Err(super::fusing::FUSES)].contains(&own.nest)
            && !has_unseen_copies(program, span, &[site])
            && obstacle_to_editing(whole, sites, site, true, false).is_none();
        is_free.then_some((span, (site, own)))
    };
    let by_span = sites.loops.iter().into_group_map_by(|site| site.source.span);
    let members: HashMap<Span, Member> = by_span.into_iter().filter_map(member).collect();
    let mut rows: Vec<Vec<Member>> = Vec::new();
    for function in program.function_ids() {
        Node::Stmt(&program[function].body).each_stmt(&mut |stmt| {
            let StmtKind::Block(stmts) = &stmt.kind else { return };
            let member = |stmt: &Stmt| match &stmt.kind {
                StmtKind::Loop(looped) => members.get(&looped.span).copied(),
                _ => None,
            };
            let adjoin = |a: &Stmt, b: &Stmt| {
                member(a).and(member(b)).is_some() && program.are_adjacent(a.span, b.span)
            };
            let runs = stmts.chunk_by(adjoin).filter(|run| run.len() > 1);
            rows.extend(runs.map(|run| run.iter().filter_map(member).collect()));
        });
    }
    rows.par_iter().flat_map(|row| longest_runs(whole, row)).collect()
}

fn longest_runs<'p>(whole: &'p Whole<'p>, row: &[Member<'_, 'p>]) -> Vec<Neighbours> {
    let regions =
        row.iter().map(|(site, _)| LoopRegion::new(whole, site.function, site.source)).collect_vec();
    let (mut found, mut start) = (Vec::new(), 0);
    while start < regions.len() {
        let ends = start + 2..=regions.len().min(start + MOST_MEMBERS);
        let described = ends.map_while(|end| Some((end, describe_together(&regions[start..end]).ok()?)));
        let Some((end, scop)) = described.last() else {
            start += 1;
            continue;
        };
        let span = Span { end: regions[end - 1].source.span.end, ..regions[start].source.span };
        let members = row[start..end].iter().map(|(_, facts)| facts.id).collect();
        found.push(Neighbours { members, location: locate(whole.program, span), scop });
        start = end;
    }
    found
}
