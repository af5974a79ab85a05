//! One part of a patch.

use super::Survey;
use crate::analysis::{LoopFacts, LoopId};
use crate::transform::{self, Choice, Edit};

const UNPROVEN: &[u8] = b"/* Tested for races on one workload, not proven. */";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The loop that it is reported under.
    pub at: LoopId,
    pub edit: Edit,
    pub directive: String,
    /// False when only a race check speaks for it.
    pub proven: bool,
}

impl Change {
    pub fn parallel(survey: &Survey, facts: &LoopFacts, choice: &Choice) -> Self {
        let source = survey.sources.bytes(&facts.location.file);
        let mut edit = transform::parallelize(facts, choice, source);
        let proven = facts.plan.as_ref().is_some_and(|plan| plan.proven);
        if !proven {
            let indentation = source.get(edit.bytes.start..facts.location.bytes.start).unwrap_or_default();
            let crlf = source.windows(2).any(|pair| pair == b"\r\n");
            edit.text = [indentation, UNPROVEN, if crlf { b"\r\n" } else { b"\n" }, &edit.text].concat();
        }
        Self { at: facts.id, edit, directive: transform::directive(facts, choice), proven }
    }
}

pub fn edits(changes: &[Change]) -> Vec<Edit> {
    changes.iter().map(|change| change.edit.clone()).collect()
}
