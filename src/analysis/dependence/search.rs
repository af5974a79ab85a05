//! Finds every tie among some accesses, without comparing each with every other: first objects are paired, then the
//! hulls of their families, and a hull is halved only where it may meet the other.

use super::conditions::Conditions;
use super::family::{Family, Member, grouped};
use super::footprint::Footprint;
use super::overlap::{Doubt, Effort};
use super::scope::Scope;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{AccessId, AtomId, AtomKind};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::hash::Hash;

/// Once two objects have shown this many doubts, they are not searched further for a certain dependence.
const MOST_DOUBTS: usize = 12;

#[derive(Clone, Copy)]
pub struct Conflict {
    pub write: AccessId,
    pub other: AccessId,
    pub doubt: Doubt,
}

pub enum Tie {
    /// The surest between one object's writes and the accesses to another, or to itself.
    Conflict(Conflict),
    /// A test keeps a write and another access apart, with the rest of their families.
    Guarded(AccessId, AccessId, Conditions),
}

impl Tie {
    pub fn conflict(&self) -> Option<Conflict> {
        match *self {
            Self::Conflict(conflict) => Some(conflict),
            Self::Guarded(..) => None,
        }
    }
}

impl Conflict {
    pub fn is_certain(&self) -> bool {
        matches!(self.doubt, Doubt::Certain { .. })
    }

    fn strength(&self) -> u8 {
        match self.doubt {
            Doubt::Certain { .. } | Doubt::Scratch { .. } => 3,
            Doubt::Aliasing | Doubt::Subscript => 2,
            Doubt::Undecided => 1,
            Doubt::OverLimit => 0,
        }
    }
}

/// The accesses from one base.
struct Object<K> {
    accesses: Vec<AccessId>,
    /// It stands for all pointers of which only the targets are known, since those compare alike.
    is_vague: bool,
    is_written: bool,
    /// The address from which its base was loaded, through any number of pointers.
    root: AtomId,
    known_owner: Option<AtomId>,
    families: OnceCell<Vec<Family<K>>>,
}

impl<'p> Region<'p> {
    /// The ties between any two iterations.
    pub fn carried(&self, accesses: &[AccessId]) -> impl Iterator<Item = Tie> {
        self.ties(accesses, |_| (), |(), ()| Some(Scope::Across))
    }

    /// The ties between each write and each other access, where the classes of the two have a scope. Those between
    /// objects with one root come first; only they can be certain. Each is found when it is asked for.
    pub fn ties<K: Copy + Eq + Hash>(
        &self,
        accesses: &[AccessId],
        class: impl Fn(AccessId) -> K,
        scope: impl Fn(K, K) -> Option<Scope>,
    ) -> impl Iterator<Item = Tie> {
        let base_of = |id: AccessId| self.trace[id].location.base;
        let owners: FxHashSet<AtomId> = accesses
            .iter()
            .map(|&id| base_of(id))
            .filter_map(|it| Some(self.atoms.owner(it)).filter(|&owner| owner != it))
            .collect();
        let is_vague =
            |base: AtomId| self.atoms.get(base).kind == AtomKind::Opaque && !owners.contains(&base);
        let object = |accesses: Vec<AccessId>| {
            let base = base_of(accesses[0]);
            Object {
                is_vague: is_vague(base),
                is_written: accesses.iter().any(|&id| self.trace[id].write),
                root: self.root_of(base),
                known_owner: self.aliasing.known_owner(base),
                families: OnceCell::new(),
                accesses,
            }
        };
        let by_base =
            grouped(accesses.iter().copied(), |&id| Some(base_of(id)).filter(|&base| !is_vague(base)));
        let objects = by_base.into_iter().map(object).collect_vec();
        let mut is_over_limit = false;
        let until_over_limit = move |tie: &Tie| {
            let is_last =
                tie.conflict().is_some_and(|it| it.doubt == Doubt::OverLimit) && !self.solver.may_compare();
            !std::mem::replace(&mut is_over_limit, is_last)
        };
        pairs(&objects)
            .flat_map(move |(first, second)| {
                let [written, touched] = [&objects[first], &objects[second]]
                    .map(|it| it.families.get_or_init(|| self.families(&it.accesses, it.is_vague, &class)));
                Search { region: self, ties: Vec::new(), strongest: None, doubts: 0 }
                    .objects(written, touched, &scope)
            })
            .take_while(until_over_limit)
    }

    pub(super) fn root_of(&self, base: AtomId) -> AtomId {
        match self.atoms.get(base).kind {
            AtomKind::Load { base, .. } | AtomKind::Container { base, .. } => self.root_of(base),
            _ => base,
        }
    }

    pub fn have_one_root(&self, a: AccessId, b: AccessId) -> bool {
        self.root_of(self.trace[a].location.base) == self.root_of(self.trace[b].location.base)
    }
}

/// The positions of each written object with each that it may meet.
fn pairs<K>(objects: &[Object<K>]) -> impl Iterator<Item = (usize, usize)> + use<K> {
    let written = objects.iter().positions(|it| it.is_written).collect_vec();
    let roots = objects.iter().map(|it| it.root).collect_vec();
    let by_root = (0..objects.len()).into_group_map_by(|&at| roots[at]);
    let of_unknown_owner = objects.iter().positions(|it| it.known_owner.is_none()).collect_vec();
    let is_known = objects.iter().map(|it| it.known_owner.is_some()).collect_vec();
    let related = written.clone().into_iter().flat_map({
        let roots = roots.clone();
        move |first| by_root[&roots[first]].iter().map(|&second| (first, second)).collect_vec()
    });
    let unrelated = written.into_iter().flat_map(move |first| {
        let others = if is_known[first] { of_unknown_owner.clone() } else { (0..roots.len()).collect() };
        others
            .into_iter()
            .filter(|&second| roots[first] != roots[second])
            .map(|second| (first, second))
            .collect_vec()
    });
    related.chain(unrelated)
}

/// Of one pair of objects.
struct Search<'a, 'p> {
    region: &'a Region<'p>,
    ties: Vec<Tie>,
    strongest: Option<Conflict>,
    doubts: usize,
}

/// Some members of a family, with their hull.
#[derive(Clone, Copy)]
struct Part<'a, 'p> {
    members: &'a [Member],
    hull: &'a Footprint<'a, 'p>,
}

impl<'p> Search<'_, 'p> {
    fn objects<K: Copy>(
        mut self,
        written: &[Family<K>],
        touched: &[Family<K>],
        scope: &impl Fn(K, K) -> Option<Scope>,
    ) -> Vec<Tie> {
        let region = self.region;
        // Then two writes need only be compared one way round.
        let is_mutual = |a, b| {
            scope(a, b) == scope(b, a)
                && matches!(scope(a, b), Some(Scope::Across | Scope::Any | Scope::Leftwards(_)))
        };
        let writes = written
            .iter()
            .filter(|it| it.write)
            .filter_map(|it| Some((it, region.hull(&it.members)?)))
            .collect_vec();
        // Reads first: they make the clearer message.
        let others = touched
            .iter()
            .sorted_by_key(|it| it.write)
            .filter_map(|it| Some((it, region.hull(&it.members)?)));
        'search: for (other, other_hull) in others {
            for (write, write_hull) in &writes {
                let Some(scope) = scope(write.class, other.class) else { continue };
                if other.members[0].id < write.members[0].id
                    && other.write
                    && is_mutual(write.class, other.class)
                {
                    continue;
                }
                let first = Part { members: &write.members, hull: write_hull };
                let second = Part { members: &other.members, hull: &other_hull };
                let is_exact = region.are_dense(first.members) && region.are_dense(second.members);
                let Some(found) = self.families(first, second, scope, is_exact) else { continue };
                self.doubts += 1;
                self.strongest =
                    self.strongest.filter(|it| it.strength() >= found.strength()).or(Some(found));
                let is_final =
                    found.is_certain() || matches!(found.doubt, Doubt::Aliasing | Doubt::OverLimit);
                if is_final || self.doubts >= MOST_DOUBTS {
                    break 'search;
                }
            }
        }
        self.strongest.map_or(self.ties, |conflict| vec![Tie::Conflict(conflict)])
    }

    /// The first conflict between the members. `is_exact` says that the hulls hold nothing else.
    fn families(
        &mut self,
        first: Part<'_, 'p>,
        second: Part<'_, 'p>,
        scope: Scope,
        is_exact: bool,
    ) -> Option<Conflict> {
        let (region, write, other) = (self.region, first.members[0].id, second.members[0].id);
        if !region.solver.may_compare() {
            return Some(Conflict { write, other, doubt: Doubt::OverLimit });
        }
        let are_single = first.members.len() == 1 && second.members.len() == 1;
        let effort = if are_single || is_exact { Effort::Full } else { Effort::Proof };
        match region.compare(first.hull, second.hull, scope, effort) {
            Ok(conditions) => {
                self.ties.extend((!conditions.is_empty()).then_some(Tie::Guarded(write, other, conditions)));
                None
            }
            Err(doubt) if are_single => Some(Conflict { write, other, doubt }),
            Err(_) => {
                let halves_first = first.members.len() >= second.members.len();
                let larger = if halves_first { first.members } else { second.members };
                larger.chunks(larger.len().div_ceil(2)).find_map(|members| {
                    let half = Part { members, hull: &region.hull(members)? };
                    let (first, second) = if halves_first { (half, second) } else { (first, half) };
                    self.families(first, second, scope, false)
                })
            }
        }
    }
}
