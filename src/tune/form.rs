//! A form is one way to speed up a nest: an edit of a region, with the decisions that complete it.
//! The search knows edits only through this file, so a new kind of edit is added here.

use super::profile::Cost;
use super::{Change, Survey};
use crate::analysis::LoopFacts;
use crate::learn;
use crate::transform::{self, Choice, Decision, Edit, Schedule, Setting};

/// Entries that last this long on average are never small enough for a work threshold to pay.
const COARSE_GRAIN_SECONDS: f64 = 2e-3;

pub struct Form<'a> {
    survey: &'a Survey,
    /// The loop whose text the edit replaces.
    pub facts: &'a LoopFacts,
    /// Of that region in the original.
    pub cost: Cost,
    decisions: Vec<Decision>,
}

impl<'a> Form<'a> {
    /// A directive on the loop.
    pub fn parallel(survey: &'a Survey, facts: &'a LoopFacts, cost: Cost) -> Self {
        let mut form = Self { survey, facts, cost, decisions: Vec::new() };
        let worth_deciding = |decision: &Decision| match decision.options.first() {
            Some(Setting::Threshold(_)) => cost.grain() < COARSE_GRAIN_SECONDS,
            // The race check vouches only for the iterations that it saw on different threads.
            Some(Setting::Simd(_) | Setting::Collapse(_)) => form.is_proven(),
            _ => true,
        };
        form.decisions = transform::decisions(facts).into_iter().filter(worth_deciding).collect();
        form
    }

    pub fn is_proven(&self) -> bool {
        self.facts.plan.as_ref().is_some_and(|plan| plan.proven)
    }

    /// The search starts from the cost model's schedule, and the defaults for the rest.
    pub fn space(&self) -> learn::Form {
        let suggested = transform::suggested(self.facts).map(|choice| Setting::Schedule(choice.schedule));
        let start =
            |decision: &Decision| decision.options.iter().position(|it| Some(it) == suggested.as_ref());
        learn::Form {
            options: self.decisions.iter().map(|decision| decision.options.len()).collect(),
            start: self.decisions.iter().map(|decision| start(decision).unwrap_or(0)).collect(),
        }
    }

    pub fn change(&self, options: &[usize]) -> Change {
        Change::parallel(self.survey, self.facts, &self.choice(options))
    }

    /// The edit with its schedule left to run time, so that one build serves them all, and that schedule.
    pub fn trial_edit(&self, options: &[usize]) -> (Edit, Option<Schedule>) {
        let mut choice = self.choice(options);
        let free = self.settings(options).any(|setting| matches!(setting, Setting::Schedule(_)));
        let schedule = free.then(|| std::mem::replace(&mut choice.schedule, Schedule::Runtime));
        (Change::parallel(self.survey, self.facts, &choice).edit, schedule)
    }

    /// Like the trial's, and parallel however little work there is.
    pub fn race_check_edit(&self, options: &[usize]) -> Edit {
        let unconditional = self.decisions.iter().zip(options).map(|(decision, &option)| {
            decision.options.iter().position(|it| *it == Setting::Threshold(false)).unwrap_or(option)
        });
        self.trial_edit(&unconditional.collect::<Vec<_>>()).0
    }

    fn settings(&self, options: &[usize]) -> impl Iterator<Item = &Setting> {
        self.decisions.iter().zip(options).map(|(decision, &option)| &decision.options[option])
    }

    fn choice(&self, options: &[usize]) -> Choice {
        self.settings(options).fold(Choice::default(), Choice::with)
    }
}
