//! Groups accesses, so that many of them can be compared at once.

use super::footprint::{Dimension, Footprint};
use crate::analysis::region::Region;
use crate::analysis::symbolic::{AccessId, Phase, Poly};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::rc::Rc;

pub struct Member {
    pub id: AccessId,
    /// The same for accesses in the same loops, under the same conditions.
    path: usize,
    dimensions: Vec<Dimension>,
}

/// Reads, or writes, whose subscripts differ only by constants.
pub struct Family<K> {
    pub class: K,
    pub write: bool,
    /// By path and then by offset; no two are the same.
    pub members: Vec<Member>,
}

/// The items in groups with equal keys, all in the order in which they first come.
pub fn grouped<T, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    mut key: impl FnMut(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut groups, mut positions): (Vec<Vec<T>>, FxHashMap<K, usize>) = Default::default();
    for item in items {
        let at = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(item);
    }
    groups
}

impl<'p> Region<'p> {
    /// Of accesses from one base. If they are `vague`, from any bases of which nothing is known but their targets.
    pub(super) fn families<K: Copy + Eq + Hash>(
        &self,
        accesses: &[AccessId],
        are_vague: bool,
        class: &impl Fn(AccessId) -> K,
    ) -> Vec<Family<K>> {
        let (mut by_address, mut by_value) = (FxHashMap::default(), FxHashMap::default());
        let members = accesses.iter().map(|&id| {
            let access = &self.trace[id];
            let path =
                *by_address.entry((Rc::as_ptr(&access.guards), &access.counters)).or_insert_with(|| {
                    let (conditions, next) =
                        (access.guards.iter().map(|it| &it.poly).collect_vec(), by_value.len());
                    *by_value.entry((conditions, &access.counters)).or_insert(next)
                });
            Member { id, path, dimensions: self.dimensions(access) }
        });
        let likeness = |member: &Member| {
            let (access, at) = (&self.trace[member.id], &self.trace[member.id].location);
            let shape =
                |it: &Dimension| (it.bytes.offset.without_constant(), it.bytes.size.clone(), it.row.clone());
            let shape = (!are_vague).then(|| member.dimensions.iter().map(shape).collect_vec());
            let kind = (access.write, access.is_only_possible(), access.phase == Phase::Init);
            (class(member.id), kind, at.ty, (at.deep, at.nesting, at.releases), at.targets.widened(), shape)
        };
        let family = |mut members: Vec<Member>| {
            let (class, first) = (class(members[0].id), &self.trace[members[0].id]);
            members.truncate(if are_vague { 1 } else { members.len() });
            let constants =
                |it: &Member| it.dimensions.iter().map(|it| it.bytes.offset.constant_term()).collect_vec();
            members.sort_by_cached_key(|it| (it.path, constants(it)));
            members.dedup_by(|a, b| a.path == b.path && constants(a) == constants(b));
            Family { class, write: first.write, members }
        };
        grouped(members, likeness).into_iter().map(family).collect()
    }

    pub(super) fn hull<'a>(&'a self, members: &'a [Member]) -> Option<Footprint<'a, 'p>> {
        Footprint::hull(members.iter().map(|it| (&self.trace[it.id], it.dimensions.as_slice())))
    }

    /// Whether their hull holds nothing that they do not touch.
    pub(super) fn are_dense(&self, members: &[Member]) -> bool {
        members.iter().tuple_windows().all(|(a, b)| {
            let (first, next) = (&self.trace[a.id].location, &self.trace[b.id].location);
            a.path == b.path
                && next.offset.lead_over(&first.offset).map(Poly::from).as_ref() == Some(&first.size)
        })
    }
}
