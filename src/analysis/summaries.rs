//! Narrows the summaries of the functions that loops call to ranges, by executing each body once.

use super::dependence::Extent;
use super::region::Region;
use super::sites::Sites;
use super::symbolic::{Access, AtomKind, Event, Inlining, Poly};
use super::whole::{Bound, Root, TouchedRanges, Whole};
use crate::ir::{FuncId, Type};
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::HashMap;

/// Each costs a test at every call.
const MOST_RANGES: usize = 4;

pub fn narrow<'p>(whole: &'p Whole<'p>, sites: &Sites<'p>) {
    let mut called = Vec::new();
    for part in
        sites.loops.iter().filter(|site| site.parent.is_none()).flat_map(|site| site.source.repeated())
    {
        part.each_expr(&mut |expr| called.extend(whole.calls.targets(expr).unwrap_or_default()));
    }
    let called = whole.calls.reachable(called);
    // A function's ranges rest on those of its callees, so all of one height are ready together.
    let mut heights: HashMap<FuncId, usize> = HashMap::new();
    for &function in whole.calls.components.iter().flatten().filter(|it| called.contains(it)) {
        let below = whole.calls.callees(function).iter().filter_map(|callee| heights.get(callee)).max();
        heights.insert(function, below.map_or(0, |height| height + 1));
    }
    let by_height = heights.into_iter().map(|(function, height)| (height, function)).into_group_map();
    for (_, functions) in by_height.into_iter().sorted() {
        let found: Vec<_> = functions.into_par_iter().map(|it| (it, ranges_of(whole, it))).collect();
        found.into_iter().for_each(|(function, ranges)| whole.set_touched_ranges(function, ranges));
    }
}

fn ranges_of<'p>(whole: &'p Whole<'p>, function: FuncId) -> Vec<TouchedRanges> {
    let effects = whole.effects(function);
    let touches = effects.touches.iter().filter(|it| !it.in_storage && !matches!(it.root, Root::Reached(_)));
    let wanted = touches.map(|it| (it.root.clone(), it.write)).unique().collect_vec();
    if wanted.is_empty() || effects.side_effects.iter().any(|it| it.kind.is_unseen()) {
        return Vec::new();
    }
    let region = Region::of_block(whole, function, &whole.program[function].body, Inlining::Shallow);
    if !region.trace.assumed.is_empty()
        || region.trace.events.iter().any(|it| matches!(it, Event::Unsupported(..)))
    {
        return Vec::new();
    }
    let by_root = region.trace.accesses.iter().into_group_map_by(|it| (root_of(&region, it), it.write));
    let narrowed = |(root, write): (Root, bool)| {
        let object = match root {
            Root::Parameter(at) => {
                whole.pointers.load(&whole.pointers.variable(whole.program[function].parameters[at]))
            }
            Root::Variable(variable) => whole.pointers.variable(variable),
            Root::Reached(_) => return None,
        };
        // A pointer that was loaded from memory has a touch of its own. One that was lost may come from the root.
        let may_come_from_it = |it: &&Access| {
            region.atoms.get(it.location.base).kind == AtomKind::Opaque
                && whole.pointers.may_share_object(&it.location.targets, &object)
        };
        if by_root.get(&(None, write)).is_some_and(|others| others.iter().any(may_come_from_it)) {
            return None;
        }
        let ranges = extents(&region, by_root.get(&(Some(root.clone()), write))?)?;
        let ranges = ranges.iter().map(|it| Some(bound(&region, &it.start)?..bound(&region, &it.end)?));
        Some(TouchedRanges { ranges: ranges.collect::<Option<_>>()?, root, in_storage: false, write })
    };
    let found = wanted.into_iter().filter_map(narrowed).collect();
    if region.used_closed_world.get() { Vec::new() } else { found }
}

fn root_of(region: &Region, access: &Access) -> Option<Root> {
    let base = access.location.base;
    let parameter = || {
        let pointer =
            region.trace.loaded_variable(base).filter(|&it| region.program[it].ty == Type::Pointer)?;
        region.program[region.function].parameters.iter().position(|&it| it == pointer).map(Root::Parameter)
    };
    region.trace.variable(base).map(Root::Variable).or_else(parameter)
}

fn extents(region: &Region, accesses: &[&Access]) -> Option<Vec<Extent>> {
    let mut hulls: Vec<Extent> = Vec::new();
    for access in accesses.iter().unique_by(|it| (&it.location, &it.guards)) {
        let mut needs = Vec::new();
        let (start, end) = region.byte_range(access, &access.location, &mut needs)?;
        let extent = Extent { base: access.location.base, start, end };
        if !hulls.iter_mut().any(|hull| hull.absorb(&extent)) {
            hulls.push(extent);
        }
        if !needs.is_empty() || access.location.deep || hulls.len() > MOST_RANGES {
            return None;
        }
    }
    Some(hulls)
}

fn bound(region: &Region, offset: &Poly) -> Option<Bound> {
    let position = |&atom| {
        let variable = region.trace.loaded_variable(atom)?;
        let ty = region.program[variable].ty;
        let position = region.program[region.function].parameters.iter().position(|&it| it == variable);
        position.filter(|_| ty.is_integer() && region.atoms.get(atom).ty == ty)
    };
    let terms =
        offset.terms().map(|(factors, by)| Some((factors.iter().map(position).collect::<Option<_>>()?, by)));
    terms.collect::<Option<_>>().map(Bound)
}
