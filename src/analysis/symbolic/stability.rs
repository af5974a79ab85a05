//! Which of the reads that were taken to see a value from before the code may be reached by one of its writes.

use super::alias::{Aliasing, Meeting};
use super::atom::AtomKind;
use super::poly::AtomId;
use super::trace::{MemoryLocation, Phase, Site, Trace};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// Past this many different places in one object, a write counts as reaching all of it.
const MOST_PLACES: usize = 64;

pub fn refuted(trace: &Trace, aliasing: &Aliasing) -> Vec<Site> {
    let atoms = &trace.atoms;
    let writes = || trace.accesses.iter().filter(|access| access.write);
    let repeated: FxHashSet<_> =
        writes().filter(|it| it.phase != Phase::Init).map(|it| &it.location).collect();
    // Where a loop's write and read have unrelated bases, the dependence test refuses the loop or keeps them apart.
    let is_tested_later = |write: &MemoryLocation, read: &MemoryLocation| {
        aliasing.code.as_loop().is_some()
            && repeated.contains(write)
            && !atoms.is_local(write.base)
            && atoms.get(read.base).kind != AtomKind::Opaque
    };
    let differs = |atom: AtomId| atoms.get(atom).born.is_some();
    let reaches = |write: &MemoryLocation, read: &MemoryLocation, is_vague: bool| {
        aliasing.meetings(write, read).iter().any(|meeting| match meeting {
            Meeting::When(pairs) => {
                is_vague || !pairs.iter().any(|(a, b)| Aliasing::never_overlap(a, b, differs))
            }
            _ => !is_tested_later(write, read),
        })
    };
    let by_owner =
        writes().map(|it| &it.location).unique().into_group_map_by(|it| aliasing.known_owner(it.base));
    let by_owner: FxHashMap<_, Vec<_>> =
        by_owner.into_iter().map(|(owner, places)| (owner, representatives(places))).collect();
    let older = by_owner.iter().filter(|(owner, _)| owner.is_none_or(|it| !atoms.is_local(it))).collect_vec();
    let is_reached = |read: &MemoryLocation| {
        let owner = aliasing.known_owner(read.base);
        let reach = |places: &Vec<(&MemoryLocation, bool)>| {
            places.iter().any(|&(write, is_vague)| reaches(write, read, is_vague))
        };
        match owner {
            Some(_) => [owner, None].iter().filter_map(|it| by_owner.get(it)).any(reach),
            None if aliasing.predates_iteration(atoms.owner(read.base)) => older.iter().any(|it| reach(it.1)),
            None => by_owner.values().any(reach),
        }
    };
    let mut answers = FxHashMap::default();
    let assumed = trace.accesses.iter().filter_map(|read| Some((read.assumed_stable?, &read.location)));
    assumed
        .filter(|(_, read)| *answers.entry(*read).or_insert_with(|| is_reached(read)))
        .map(|it| it.0)
        .collect()
}

/// The places, each with whether it stands for any offset from its base.
fn representatives(places: Vec<&MemoryLocation>) -> Vec<(&MemoryLocation, bool)> {
    let alike = places
        .into_iter()
        .into_group_map_by(|it| (it.base, it.ty, (it.deep, it.nesting, it.releases), it.targets.widened()));
    let kept = |places: Vec<_>| match places.len() {
        ..=MOST_PLACES => places.into_iter().map(|it| (it, false)).collect_vec(),
        _ => vec![(places[0], true)],
    };
    alike.into_values().flat_map(kept).collect()
}
