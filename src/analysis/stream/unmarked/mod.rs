//! Streams without attributes. A refused loop whose heavy statements hold no state is cut into a source, that work, and a
//! sink, and is judged as a SPar region would be.

mod items;
mod judge;
mod text;

use super::layout::Layout;
use super::parts::Parts;
use super::reach::{Name, is_unseen};
use crate::analysis::cost::Model;
use crate::analysis::merge::obstacle_to_editing;
use crate::analysis::region::LoopRegion;
use crate::analysis::sites::{Site, Sites};
use crate::analysis::symbolic::AccessId;
use crate::analysis::whole::{Threaded, Whole};
use crate::analysis::{surroundings, syntax};
use crate::facts::{Cost, LoopFacts, NO_STREAM, Reason, Tasks, Verdict, locate};
use crate::ir::{Loop, Node, Program, Span, Stmt, StmtKind};
use itertools::Itertools;
use judge::{Judged, NOT_PLAIN};
use rayon::prelude::*;
use std::cell::LazyCell;
use std::ops::RangeInclusive;
use std::slice;

/// Passing two turns between threads costs about a tenth of this.
const LEAST_UNITS: u64 = 4000;
/// Where the input decides the cost.
const LEAST_GUESSED_UNITS: u64 = 400;
/// A statement with this part of the heaviest one's cost belongs to the work.
const SHARE_OF_WORK: u64 = 8;
const READERS: &str =
    "scanf fscanf fgets fgetc getc getchar fread getline getdelim read pread recv readdir operator>>
    basic_istream::operator>> basic_istream::read basic_istream::get basic_istream::getline";

/// Each loop that is one gets its plan in place of its refusals. One that reads and is none gets a note that says why.
pub fn find<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>, model: &Model<'p>, loops: &mut [LoopFacts]) {
    let copies = sites.loops.iter().map(|it| it.source.span).counts();
    let mut refused = sites.with_ids(whole.program, loops);
    refused.retain(|(site, id)| {
        copies[&site.source.span] == 1
            && loops[id.0].plan.is_none()
            && loops[id.0].verdict() > Verdict::Guarded
    });
    let found = refused
        .into_par_iter()
        .filter_map(|(site, id)| Some((site, id, of_loop(whole, sites, model, site)?)));
    for (site, id, outcome) in found.collect::<Vec<_>>() {
        let facts = &mut loops[id.0];
        match outcome {
            Ok(judged) => {
                facts.shortcut =
                    facts.refusals.iter().map(|it| it.reason().help).all_equal_value().ok().flatten();
                facts.run_time_tests = vec![stages(whole.program, site.source.span, &judged, facts.cpp)];
                (facts.refusals, facts.tasks) = (Vec::new(), Some(Tasks::Stream(judged.stream)));
                facts.notes.clear();
            }
            Err(why) => facts.notes.push(format!("{NO_STREAM}{why}")),
        }
    }
}

/// SPar's attributes are those of C++.
fn stages(program: &Program, looped: Span, Judged { stream, inputs }: &Judged, is_cpp: bool) -> Reason {
    let work = Span { start: stream.work.start as u32, end: stream.work.end as u32, ..looped };
    let listed = |attribute: &str, names: &[String]| match names {
        [] => String::new(),
        _ => format!(", spar::{attribute}({})", names.join(", ")),
    };
    let [of_work, of_sink] = inputs;
    let help = format!(
        "for SPar, put `[[spar::ToStream]]` before the loop, `[[spar::Stage{}{}, spar::Replicate()]]` before a block \
         around the work, and `[[spar::Stage{}]]` before one around the rest; declare outside them what both use",
        listed("Input", of_work),
        listed("Output", of_sink),
        listed("Input", of_sink),
    );
    let message = "it is a stream: iterations begin and end in turn, and do the work between at once";
    Reason {
        labels: vec![(locate(program, work), "the work, which holds no state".to_owned())],
        help: is_cpp.then_some(help),
        ..Reason::rewrite(message.into())
    }
}

/// `None` where nobody would take it for a stream: it does little, or it is none and reads no input.
fn of_loop<'p>(
    whole: &'p Whole<'p>,
    sites: &Sites<'p>,
    model: &Model<'p>,
    site: &Site<'p>,
) -> Option<Result<Judged, String>> {
    let looped = site.source;
    let StmtKind::Block(stmts) = &looped.body.kind else { return None };
    let costs = stmts
        .iter()
        .map(|it| model.within(site.function, &[looped], [Node::Stmt(it)].into_iter(), &[]))
        .collect_vec();
    let mut works = heavy_stretches(&costs, model.iteration(site.function, looped).units);
    let reads = LazyCell::new(|| reads_input(whole, looped));
    // Work whose cost the input decides may well outweigh the reading and printing around it.
    let of_computing = |(cost, stmt): (&Cost, &Stmt)| match check_work(whole, slice::from_ref(stmt)) {
        Ok(()) if cost.is_guess => *cost,
        _ => Cost::default(),
    };
    if costs.iter().any(|it| it.is_guess && it.units >= LEAST_GUESSED_UNITS) && *reads {
        works.extend(heavy_stretches(&costs.iter().zip(stmts).map(of_computing).collect_vec(), 0));
    }
    let works = works.into_iter().unique().collect_vec();
    (!works.is_empty()).then(|| cut(whole, sites, site, stmts, works)).filter(|it| it.is_ok() || *reads)
}

/// The statements around the heaviest, and then that alone, if they are worth a thread and cost half of `all`.
fn heavy_stretches(costs: &[Cost], all: u64) -> Vec<RangeInclusive<usize>> {
    let is_heavy =
        |&at: &usize| costs[at].units >= if costs[at].is_guess { LEAST_GUESSED_UNITS } else { LEAST_UNITS };
    let Some(heaviest) = costs.iter().position_max_by_key(|it| it.units).filter(is_heavy) else {
        return Vec::new();
    };
    let sizable = costs.iter().positions(|it| it.units >= costs[heaviest].units / SHARE_OF_WORK);
    let is_most = |work: &RangeInclusive<usize>| {
        costs[work.clone()].iter().fold(0, |sum: u64, it| sum.saturating_add(it.units)) >= all / 2
    };
    let around = sizable.minmax().into_option().map(|(first, last)| first..=last);
    around.into_iter().chain([heaviest..=heaviest]).filter(is_most).collect()
}

/// At the first of these works that will do. The error is that of the last.
fn cut<'p>(
    whole: &'p Whole<'p>,
    sites: &Sites<'p>,
    site: &Site<'p>,
    stmts: &'p [Stmt],
    works: Vec<RangeInclusive<usize>>,
) -> Result<Judged, String> {
    let (program, looped) = (whole.program, site.source);
    let obstacle = LazyCell::new(|| obstacle(whole, sites, site, stmts));
    let regions = LazyCell::new(|| [LoopRegion::new(whole, site.function, looped)]);
    let judged = |work: RangeInclusive<usize>| {
        let (own, sink) = (&stmts[work.clone()], &stmts[work.end() + 1..]);
        check_work(whole, own)?;
        obstacle.clone().map_or(Ok(()), Err)?;
        let parts = [own].into_iter().chain(text::written(sink).next().map(|_| sink));
        let segments: Vec<_> = parts.map(|it| text::segment(program, it).ok_or(NOT_PLAIN)).try_collect()?;
        changes_only_variables(&regions[0], segments[0].span)
            .then_some(())
            .ok_or("the work of one item may write memory that the work of another uses")?;
        let layout = Layout { loops: vec![looped], segments, catches: false };
        let parts = Parts::new(site.function, &layout, &*regions, !reads_input(whole, looped));
        judge::judge(&parts.ok_or("following its pointers takes too much work")?)
    };
    let mut why = String::new();
    works.into_iter().find_map(|work| judged(work).map_err(|it| why = it).ok()).ok_or(why)
}

/// What stands against any cut.
fn obstacle(whole: &Whole, sites: &Sites, site: &Site, stmts: &[Stmt]) -> Option<String> {
    let program = whole.program;
    if !whole.has_plain_streams() {
        return Some("the whole program is not known, or it ties a stream to its own memory or code".into());
    }
    if let Some(variable) = text::noisy_variable(program, stmts) {
        return Some(format!("the destructor of `{}` may do more than free memory", program[variable].name));
    }
    let state = || surroundings::thread_state(whole, site.function, Threaded::Loop(site.source));
    (!text::is_plain(whole, site, stmts))
        .then_some(NOT_PLAIN)
        .or_else(|| obstacle_to_editing(whole, sites, site, false, true))
        .map(str::to_owned)
        .or_else(|| Some(state()?.reason().message))
}

fn reads_input<'p>(whole: &'p Whole<'p>, looped: &'p Loop) -> bool {
    let mut reads = false;
    whole.each_expr_reached(looped.repeated(), &mut |expr| {
        reads |= Name::used_by(expr).is_some_and(|it| it.is(READERS))
    });
    reads
}

/// A cheap test that it only computes, before pointers are followed.
fn check_work(whole: &Whole, work: &[Stmt]) -> Result<(), String> {
    if work.iter().any(|it| syntax::jump_out_of(it).is_some()) {
        return Err("a jump leaves its work".into());
    }
    let mut found = None;
    whole.each_expr_reached(work.iter().map(Node::Stmt), &mut |expr| {
        let effect = whole.side_effect_of(expr).filter(|it| it.kind.is_ordered() || is_unseen(whole, expr));
        found = found.take().or(effect)
    });
    found.map_or(Ok(()), |it| {
        Err(format!("its heaviest statements also use `{}`; keep their result in a variable first", it.name))
    })
}

/// Another: beside variables that an item could have for itself, no two items' work meets.
fn changes_only_variables(region: &LoopRegion, work: Span) -> bool {
    let is_other_memory = |&id: &AccessId| {
        let access = &region.trace[id];
        work.contains(access.span_in_loop()) && region.variable_of(access).is_none()
    };
    region.carried(&region.shared_accesses().filter(is_other_memory).collect_vec()).next().is_none()
}
