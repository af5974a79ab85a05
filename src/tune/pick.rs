//! What the search hands to confirmation.

use super::Rejection;
use crate::codebase::Codebase;
use crate::facts::LoopId;
use crate::learn::SMALLER_EDIT_MARGIN;
use crate::patch::{self, Build, Change};
use crate::transform::Choice;
use crate::transform::nest::Recipe;
use itertools::Itertools;

/// Two patches: the smallest edits that come near the fastest, and the fastest.
#[derive(Default)]
pub struct Found {
    pub greedy: Vec<Pick>,
    pub fastest: Vec<Pick>,
    /// Candidates that by their own timers gained nothing, or too little for their size.
    pub spare: Vec<Pick>,
    /// The greedy picks without wider vectors, and a directive in place of a restructured nest where one gains.
    pub plain: Vec<Pick>,
}

impl Found {
    /// A patch without a rival.
    pub fn only(picks: Vec<Pick>) -> Self {
        Self { greedy: picks.clone(), fastest: picks, ..Self::default() }
    }
}

/// A candidate that goes to confirmation.
#[derive(Clone)]
pub struct Pick {
    pub change: Change,
    pub race_check_change: Change,
    /// Of a directive.
    pub choice: Option<Choice>,
    /// Of a restructured nest.
    pub recipe: Option<Recipe>,
    /// The loops that its edit replaces, in order.
    pub loops: Vec<LoopId>,
    pub reorders: bool,
    pub entries: u64,
    pub sequential_seconds: f64,
    /// `None` when it had no trial.
    pub saved_seconds: Option<f64>,
    /// The same loop with another schedule, where that is the safer bet.
    pub safer: Option<Box<Pick>>,
    /// Of a restructured nest, the best directive on one of its loops.
    pub plainer: Option<Box<Pick>>,
}

impl Pick {
    /// A change that is judged by whole runs alone.
    pub fn untimed(change: Change) -> Self {
        let (race_check_change, (choice, saved_seconds)) = (change.clone(), (None, None));
        Self {
            entries: 0,
            loops: vec![change.at],
            change,
            race_check_change,
            choice,
            recipe: None,
            reorders: false,
            sequential_seconds: 0.0,
            saved_seconds,
            safer: None,
            plainer: None,
        }
    }

    /// The mean seconds of an entry in the original.
    pub fn grain(&self) -> f64 {
        self.sequential_seconds / self.entries.max(1) as f64
    }

    pub fn speedup(&self) -> Option<f64> {
        Some(self.sequential_seconds / (self.sequential_seconds - self.saved_seconds?))
    }
}

/// Whether the `outer` picks are worth their larger edits, against those inside their regions.
pub fn beats(outer: &[&Pick], inner: &[&Pick]) -> bool {
    let saved = |picks: &[&Pick]| picks.iter().filter_map(|it| it.saved_seconds).sum::<f64>();
    let sequential: f64 = outer.iter().map(|it| it.sequential_seconds).sum();
    sequential - saved(inner) > (sequential - saved(outer)) * (1.0 + SMALLER_EDIT_MARGIN)
}

/// The picks as the patch holds them. Each trial builds with OpenMP and the project's compiler, and none otherwise.
pub fn finished(codebase: &Codebase, picks: &[Pick]) -> Result<Vec<Change>, Rejection> {
    let changes = picks.iter().map(|pick| pick.change.clone()).collect_vec();
    patch::finished(codebase, &changes, &[Build::WithoutOpenMp, Build::ByTheRival])
        .map_err(|faults| Rejection::Build(faults.iter().map(|(_, reason)| &reason.message).join("\n")))
}
