//! The runs that could come next, each with the tiles that its state and action fall into.
//!
//! A subspace is started at the policy's favourite. After that, its fastest candidate is its anchor, which may run
//! again, or with one decision changed. Policy files store the names of the tiles.

use super::records::{HOPELESS, Records, SMALLER_EDIT_MARGIN};
use super::shares::Prior;
use super::space::{self, Candidate, Subspace};
use super::table::Table;
use itertools::Itertools;

/// What a move that nothing is known of is taken to be worth, so that it gets its run.
const UNTRIED: f64 = 0.05;
const MOST_COUNTED: usize = 6;

pub struct Move {
    pub candidate: Candidate,
    pub tiles: Vec<String>,
    /// It tries an action that neither the policy nor this nest has met, where that could win.
    is_novel: bool,
}

impl Move {
    pub fn value(&self, table: &Table) -> f64 {
        let known = table.value(&self.tiles).unwrap_or(UNTRIED);
        if self.is_novel { known.max(UNTRIED) } else { known }
    }
}

fn class(value: f64, bounds: &[f64]) -> String {
    match bounds.iter().find(|&&bound| value < bound) {
        Some(bound) => format!("<{bound}"),
        None => "high".to_owned(),
    }
}

/// One subspace, as its nest's runs show it.
pub struct State<'a> {
    pub at: usize,
    pub subspace: &'a Subspace,
    pub prior: &'a Prior,
    pub records: &'a Records,
}

impl State<'_> {
    /// A smaller edit than the winner need only come near the lead; a larger one must pass it.
    pub fn may_beat(&self, winner: &Candidate) -> bool {
        let margin = if self.at < winner.subspace { -SMALLER_EDIT_MARGIN } else { SMALLER_EDIT_MARGIN };
        self.at == winner.subspace || self.subspace.ceiling >= self.records.lead() * (1.0 + margin)
    }

    /// A candidate whose run is `under_way` stands in for an anchor, so that one run can try its neighbours too.
    pub fn moves(&self, under_way: &[Candidate]) -> Vec<Move> {
        let pending = || under_way.iter().find(|it| it.subspace == self.at).cloned();
        match self.records.fastest_of(self.at).or_else(pending) {
            Some(anchor) => self.again(&anchor).into_iter().chain(self.changes(&anchor)).collect(),
            None => Vec::from_iter(self.start()),
        }
    }

    fn tried(&self) -> usize {
        self.records.measured().filter(|it| it.subspace == self.at).count()
    }

    /// How near the lead has come to what threads are likely to give.
    fn progress(&self) -> String {
        class(self.records.lead() / self.subspace.likely_best, &[0.6, 0.8, 0.95, 1.3])
    }

    fn room(&self) -> String {
        class(self.subspace.ceiling / self.records.lead(), &[1.1, 1.4])
    }

    /// The anchor's speed as a share of the fastest candidate's.
    fn standing(&self, anchor: &Candidate) -> f64 {
        self.records.speedup(anchor).zip(self.records.most(|_| true)).map_or(1.0, |(own, most)| own / most)
    }

    /// After a failure the policy's choices may be to blame, so the subspace gets a second run without them. Actions that
    /// the policy has never met get one each.
    fn start(&self) -> Option<Move> {
        let favourite = Candidate { subspace: self.at, options: self.prior.favourite() };
        let plainest = Candidate::plainest(self.at, self.subspace);
        let has_failed = self.tried() > 0;
        let is_open = |decision: usize, option: usize| {
            !has_failed || self.tried() == 1 && favourite == plainest || !self.prior.knows(decision, option)
        };
        let others =
            space::around(self.subspace, &favourite).filter(|(at, it)| is_open(*at, it.options[*at]));
        let mut candidates = [favourite.clone(), plainest.clone()].into_iter().chain(others.map(|it| it.1));
        let candidate = candidates.find(|it| !self.records.knows(it))?;
        let (kind, room) = (&self.subspace.kind, self.room());
        let expected = class(self.prior.speedup / self.records.lead(), &[0.7, 0.9, 1.1, 1.4]);
        let tiles = vec![
            format!("start {kind}, progress {}, room {room}", self.progress()),
            format!("start {kind}, expected {expected}"),
            format!("start, expected {expected}, room {room}"),
        ];
        Some(Move { candidate, tiles, is_novel: !self.prior.is_known })
    }

    fn again(&self, anchor: &Candidate) -> Option<Move> {
        let [speedup] = self.records.record(anchor)?.samples[..] else { return None };
        let standing = class(self.standing(anchor), &STANDINGS);
        let expected = class(speedup / self.prior.speedup, &[0.4, 0.6, 0.8]);
        let tiles = vec![
            format!("again, standing {standing}, progress {}", self.progress()),
            format!("again, standing {standing}, of the expected {expected}"),
        ];
        Some(Move { candidate: anchor.clone(), tiles, is_novel: false })
    }

    fn changes(&self, anchor: &Candidate) -> Vec<Move> {
        let is_hopeful = self.standing(anchor) >= HOPELESS || self.records.lead() <= 1.0;
        let (kind, standing) = (&self.subspace.kind, class(self.standing(anchor), &STANDINGS));
        let (progress, room, tried) = (self.progress(), self.room(), self.tried().min(MOST_COUNTED));
        let change = |(decision, candidate): (usize, Candidate)| {
            let option = candidate.options[decision];
            let elsewhere = self.records.most(|it| it.subspace == self.at && it.options[decision] == option);
            let history = elsewhere.zip(self.records.speedup(anchor));
            let history = history.map_or("none".to_owned(), |(its, own)| class(its / own, &[0.7, 0.9]));
            let ratio =
                self.prior.share(decision, option) / self.prior.share(decision, anchor.options[decision]);
            let prior = class(ratio, &[0.85, 0.95, 0.99, 1.02]);
            let (name, new) =
                (&self.subspace.decisions[decision][option], if elsewhere.is_none() { "new" } else { "met" });
            let tiles = vec![
                format!("change {kind}, standing {standing}, to {name}, {new}"),
                format!("change {kind}, standing {standing}, progress {progress}, room {room}"),
                format!("change {kind}, standing {standing}, tried {tried}"),
                format!("change, standing {standing}, prior {prior}, history {history}"),
            ];
            let is_novel = is_hopeful && elsewhere.is_none() && !self.prior.knows(decision, option);
            Move { candidate, tiles, is_novel }
        };
        space::around(self.subspace, anchor).filter(|it| !self.records.knows(&it.1)).map(change).collect_vec()
    }
}

const STANDINGS: [f64; 3] = [0.6, 0.85, 0.999];
