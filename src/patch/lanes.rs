//! `simd` for the loops that run inside a change.

use super::Change;
use crate::codebase::Codebase;
use crate::facts::LoopFacts;
use crate::transform::{self, Choice, Edit};
use itertools::Itertools;

impl Change {
    /// Proven threads for the loop where there is a `choice`, and `simd` for the `lanes`, which run inside it. Without
    /// threads, the loop may be one of them. `renames` are edits in any of these loops, or in their callees.
    pub fn in_lanes(
        codebase: &Codebase,
        facts: &LoopFacts,
        choice: Option<&Choice>,
        lanes: &[&LoopFacts],
        renames: &[Edit],
    ) -> Option<Self> {
        let (place, source_of) =
            (&facts.location, |it: &LoopFacts| codebase.sources.bytes(&it.location.file));
        let lanes_only = Choice { lanes_only: true, ..Choice::default() };
        let vectorized = lanes.iter().map(|lane| {
            let own = renames.iter().filter(|it| it.lies_in(&lane.location)).cloned().collect_vec();
            transform::parallelize(lane, &lanes_only, &own, source_of(lane))
        });
        let loose = renames.iter().filter(|it| !lanes.iter().any(|lane| it.lies_in(&lane.location))).cloned();
        let all = vectorized.chain(loose).sorted_by_key(|it| it.bytes.start);
        let (inside, elsewhere): (Vec<Edit>, Vec<Edit>) = all.partition(|it| it.lies_in(place));
        let mut change = match choice {
            Some(choice) => Self {
                edit: transform::parallelize(facts, choice, &inside, source_of(facts)),
                ..transform::admits_inner_edits(facts, choice)
                    .then(|| Self::parallel(codebase, facts, choice, &[]))?
            },
            None => {
                let start = inside.iter().fold(place.bytes.start, |start, edit| start.min(edit.bytes.start));
                let edit = Edit::spanning(&place.file, start..place.bytes.end, source_of(facts), &inside)?;
                Self {
                    at: facts.id,
                    edit,
                    elsewhere: Vec::new(),
                    directive: String::new(),
                    proven: true,
                    approximate: false,
                }
            }
        };
        let described = lanes.iter().map(|it| {
            format!("{} at {}", transform::directive(it, &lanes_only), codebase.place(&it.location))
        });
        change.directive =
            [change.directive].into_iter().chain(described).filter(|it| !it.is_empty()).join("; ");
        change.elsewhere.extend(elsewhere);
        Some(change)
    }
}
