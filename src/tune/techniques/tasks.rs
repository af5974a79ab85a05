//! Tasks for a recursion, sections for calls in a row, and turns for a stream.

use super::threads::{self, MOST_PER_THREAD};
use super::{EditSize, Technique, Timed, Transformation};
use crate::codebase::Codebase;
use crate::facts::{LoopFacts, Tasks};
use crate::patch::Change;
use crate::transform::tasks::Form;
use crate::tune::LoopOutcome;
use crate::tune::bench::Bench;
use crate::tune::bench::cost::CostedLoop;

struct Calls<'a> {
    codebase: &'a Codebase,
    facts: &'a LoopFacts,
    tasks: &'a Tasks,
}

/// The error says why the calls are left.
pub fn offer<'a>(
    bench: &Bench<'a>,
    (facts, cost): CostedLoop<'a>,
) -> Result<Transformation<'a>, LoopOutcome> {
    let calls =
        Calls { codebase: bench.codebase, facts, tasks: facts.tasks.as_ref().ok_or(LoopOutcome::Blocked)? };
    let plainest = calls.edit(&[]).ok_or(LoopOutcome::Blocked)?;
    threads::obstacle(bench, (facts, cost), &plainest)
        .map_or_else(|| Ok(Transformation::new((facts, cost), calls)), Err)
}

impl Technique for Calls<'_> {
    type Edit = Change;

    fn name(&self) -> &'static str {
        match self.tasks {
            Tasks::Recursion { .. } => "tasks",
            Tasks::Sections { .. } => "sections",
            Tasks::Stream(_) => "stream",
        }
    }

    fn decisions(&self) -> Vec<Vec<String>> {
        Form::decisions(self.tasks)
    }

    fn edit(&self, options: &[usize]) -> Option<Change> {
        Change::tasks(self.codebase, self.facts, options)
    }
}

impl Timed for Calls<'_> {
    fn size(&self) -> EditSize {
        if matches!(self.tasks, Tasks::Sections { .. }) {
            EditSize::InnerDirectives
        } else {
            EditSize::NewLoops
        }
    }

    fn ceiling(&self, threads: usize) -> f64 {
        let most = match self.tasks {
            Tasks::Recursion { .. } | Tasks::Stream(_) => threads,
            Tasks::Sections { siblings, .. } => threads.min(siblings.branches.len()),
        };
        MOST_PER_THREAD * most as f64
    }

    fn is_proven(&self) -> bool {
        self.facts.has_proven_tasks()
    }

    fn reorders(&self, _options: &[usize]) -> bool {
        self.tasks.recursion().is_some_and(|it| it.loops.iter().any(|it| it.plan.reorders))
    }
}
