//! One part of a patch.

use crate::codebase::Codebase;
use crate::facts::{LoopFacts, LoopId};
use crate::transform::tasks::{self, Written};
use crate::transform::vectors::Refinements;
use crate::transform::{self, Choice, Edit, timers};
use itertools::Itertools;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The loop that it is reported under.
    pub at: LoopId,
    /// One statement or expression in place of that loop.
    pub edit: Edit,
    /// Edits in the functions that the loop calls.
    pub elsewhere: Vec<Edit>,
    pub directive: String,
    /// False when only a race check speaks for it.
    pub proven: bool,
    /// It skips iterations.
    pub approximate: bool,
}

impl Change {
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        std::iter::once(&self.edit).chain(&self.elsewhere)
    }

    pub fn starts_threads(&self) -> bool {
        self.edits().any(|edit| String::from_utf8_lossy(&edit.text).contains("#pragma omp parallel"))
    }

    /// For a trial, under the timer of this slot.
    pub fn timed(&self, codebase: &Codebase, slot: usize) -> Self {
        let edit = timers::around_edit(slot, self.edit.clone(), codebase.facts(self.at).construct);
        Self { edit, ..self.clone() }
    }

    /// It sets the replicas of a SPar region.
    pub fn is_pipeline(&self, codebase: &Codebase) -> bool {
        codebase
            .analysis
            .pipelines
            .iter()
            .any(|it| it.feeder.as_ref() == Some(&codebase.facts(self.at).location))
    }

    /// Threads for the loop, and `simd` for the `lanes` that run inside it.
    pub fn parallel(codebase: &Codebase, facts: &LoopFacts, choice: &Choice, lanes: &[&LoopFacts]) -> Self {
        Self::parallel_with(codebase, facts, choice, lanes, &Refinements::default())
    }

    pub fn parallel_with(
        codebase: &Codebase,
        facts: &LoopFacts,
        choice: &Choice,
        lanes: &[&LoopFacts],
        refinements: &Refinements,
    ) -> Self {
        let source = codebase.sources.bytes(&facts.location.file);
        let none = Refinements::default();
        let (lanes, refinements) = if transform::admits_inner_edits(facts, choice) {
            (lanes, refinements)
        } else {
            (&[][..], &none)
        };
        let (inside, mut elsewhere) = vectorized(codebase, facts, lanes, refinements);
        elsewhere.extend(transform::edits_in_callees(facts, choice, &|it| codebase.sources.bytes(it)));
        let edit = refinements.around(facts, transform::parallelize(facts, choice, &inside, source), source);
        let streams = facts
            .draws_anew()
            .then(|| "a random stream for each iteration, so the numbers change".to_owned());
        let directive = [transform::directive(facts, choice)]
            .into_iter()
            .chain(streams)
            .chain(described(codebase, lanes));
        Self {
            at: facts.id,
            edit,
            elsewhere,
            directive: { directive }.join("; "),
            proven: facts.is_proven(),
            approximate: false,
        }
    }

    /// For a recursion, with this many tasks for each thread, or for calls in a row.
    pub fn tasks(codebase: &Codebase, facts: &LoopFacts, options: &[usize]) -> Option<Self> {
        let Written { edit, elsewhere, directive } =
            tasks::write(facts, options, &|it| codebase.sources.bytes(it))?;
        let proven = facts.has_proven_tasks();
        Some(Self { at: facts.id, edit, elsewhere, directive, proven, approximate: false })
    }

    /// `simd` for the `lanes`, which are this loop or run inside it.
    pub fn lanes(
        codebase: &Codebase,
        facts: &LoopFacts,
        lanes: &[&LoopFacts],
        refinements: &Refinements,
    ) -> Option<Self> {
        let (place, (inside, elsewhere)) = (&facts.location, vectorized(codebase, facts, lanes, refinements));
        let start = inside.iter().fold(place.bytes.start, |start, edit| start.min(edit.bytes.start));
        let edit = Edit::spanning(
            &place.file,
            start..place.bytes.end,
            codebase.sources.bytes(&place.file),
            &inside,
        )?;
        Some(Self {
            at: facts.id,
            edit,
            elsewhere,
            directive: described(codebase, lanes).join("; "),
            proven: true,
            approximate: false,
        })
    }
}

fn lanes_only() -> Choice {
    Choice { lanes_only: true, ..Choice::default() }
}

/// The edits within the loop's own text, and the others.
fn vectorized(
    codebase: &Codebase,
    around: &LoopFacts,
    lanes: &[&LoopFacts],
    refinements: &Refinements,
) -> (Vec<Edit>, Vec<Edit>) {
    let renames = &refinements.renames;
    let edit = |facts: &&LoopFacts| {
        let own = renames.iter().filter(|it| it.lies_in(&facts.location)).cloned().collect_vec();
        let source = codebase.sources.bytes(&facts.location.file);
        refinements.around(facts, transform::parallelize(facts, &lanes_only(), &own, source), source)
    };
    let others = renames.iter().filter(|it| !lanes.iter().any(|lane| it.lies_in(&lane.location))).cloned();
    lanes
        .iter()
        .map(edit)
        .chain(others)
        .sorted_by_key(|it| it.bytes.start)
        .partition(|it| it.lies_in(&around.location))
}

fn described(codebase: &Codebase, lanes: &[&LoopFacts]) -> impl Iterator<Item = String> {
    let directive = |facts| transform::directive(facts, &lanes_only());
    lanes.iter().map(move |facts| format!("{} at {}", directive(facts), codebase.place(&facts.location)))
}

/// Two changes may reach the same loop of a function that both call.
pub fn edits<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Edit> {
    changes.into_iter().flat_map(Change::edits).unique().cloned().collect()
}

pub fn added_lines<'c>(codebase: &Codebase, changes: impl IntoIterator<Item = &'c Change>) -> usize {
    edits(changes).iter().map(|it| it.added_lines(&codebase.sources)).sum()
}
