//! Holds one build's facts against another's. An edit that the other does not prove is kept out of that build.

use super::dormant;
use crate::facts::{Analysis, Dormant, LoopFacts, Plan, Reason};
use std::collections::HashMap;

pub struct OtherBuild<'a> {
    /// Such as `with Clang`.
    pub name: &'a str,
    /// A test for `#if` that fails in it.
    pub avoided_by: Option<&'a str>,
    /// `None` if it could not be read.
    pub analysis: Option<&'a Analysis>,
}

impl Analysis {
    pub fn has_editable_loops(&self) -> bool {
        self.loops.iter().any(|it| {
            it.plan.is_some()
                || it.tasks.is_some()
                || it.nest.is_ok()
                || matches!(it.skippable, Some(Ok(_)))
                || it.vectors.computes
        })
    }

    pub fn cover(&mut self, other: &OtherBuild) {
        let twins = other.analysis.iter().flat_map(|analysis| &analysis.loops);
        let twins: HashMap<_, _> =
            twins.map(|it| ((&it.location.file, it.location.bytes.start, it.construct.noun()), it)).collect();
        for facts in &mut self.loops {
            let twin = twins
                .get(&(&facts.location.file, facts.location.bytes.start, facts.construct.noun()))
                .copied();
            other.restrict_tasks(facts, twin);
            // These edits lie outside the loop, where a build may read them and not the loop.
            facts.vectors.restrict(&twin.map(|it| it.vectors.clone()).unwrap_or_default());
            // A build that does not read the loop does not read its edit.
            if twin.is_some() || other.analysis.is_none() {
                other.restrict(facts, twin);
            }
        }
        for theirs in other.analysis.iter().flat_map(|analysis| &analysis.dormant) {
            if !self
                .dormant
                .iter()
                .any(|own| own.unit == theirs.unit && own.reason.labels == theirs.reason.labels)
            {
                let message = format!("{}, {}", other.name, theirs.reason.message);
                let reason = Reason { message, help: Some(dormant::ADVICE.into()), ..theirs.reason.clone() };
                // No trial runs that build.
                self.dormant.push(Dormant { unit: theirs.unit.clone(), shows_in_a_run: false, reason });
            }
        }
        self.neighbours.retain(|own| {
            let mut theirs = other.analysis.iter().flat_map(|analysis| &analysis.neighbours);
            if theirs.any(|it| it.location == own.location && it.scop == own.scop) {
                return true;
            }
            let first = own.members.first().and_then(|id| self.loops.get_mut(id.0));
            first
                .zip(other.avoided_by)
                .map(|(facts, test)| require(&mut facts.provisos.of_rewrites, test))
                .is_some()
        });
    }
}

impl OtherBuild<'_> {
    fn restrict_tasks(&self, facts: &mut LoopFacts, twin: Option<&LoopFacts>) {
        if facts.tasks.is_some()
            && !twin.is_some_and(|it| it.tasks == facts.tasks && it.refusals == facts.refusals)
        {
            let message = format!("{}, it is not proven in the same way", self.name);
            facts.withhold(Reason { code: "other-build", message, labels: Vec::new(), help: None });
        }
    }

    fn restrict(&self, facts: &mut LoopFacts, twin: Option<&LoopFacts>) {
        let alike = twin.filter(|twin| {
            twin.location == facts.location
                && twin.provisos.of_any_edit.iter().all(|test| facts.provisos.of_any_edit.contains(test))
        });
        if !alike.is_some_and(|twin| twin.nest == facts.nest && twin.skippable == facts.skippable) {
            const DIFFERS: &str = "another build of it may differ";
            match self.avoided_by {
                Some(test) => require(&mut facts.provisos.of_rewrites, test),
                None => {
                    facts.nest = facts.nest.clone().and(Err(DIFFERS));
                    facts.skippable = facts.skippable.take().map(|own| own.and(Err(DIFFERS)));
                }
            }
        }
        let is_proven = facts.is_proven();
        let Some(plan) = &mut facts.plan else { return };
        let alike = alike.filter(|twin| twin.refusals == facts.refusals);
        if let Some(theirs) = alike.and_then(|twin| twin.plan.as_ref()).filter(|theirs| serves(plan, theirs))
        {
            plan.simd &= theirs.simd;
            plan.is_right_on_one_thread &= theirs.is_right_on_one_thread;
            plan.max_collapse = plan.max_collapse.min(theirs.max_collapse);
            return;
        }
        let why = match twin.map(|twin| twin.reasons().into_iter().next().filter(|_| !twin.is_proven())) {
            Some(Some(reason)) => format!("{}, {}", self.name, reason.message),
            Some(None) => format!("{}, it needs another directive", self.name),
            None => format!("the program cannot be analysed as it is built {}", self.name),
        };
        match self.avoided_by.filter(|_| is_proven) {
            Some(test) if facts.provisos.of_any_edit.iter().any(|known| test.contains(known)) => {}
            Some(test) => {
                require(&mut facts.provisos.of_any_edit, test);
                facts.notes.push(format!("an edit goes under `#if {test}`: {why}"));
            }
            // A race check sees one build, and not always the project's own.
            None => {
                facts.withhold(Reason { code: "other-build", message: why, labels: Vec::new(), help: None })
            }
        }
    }
}

fn require(tests: &mut Vec<String>, test: &str) {
    if !tests.iter().any(|known| known == test) {
        tests.push(test.to_owned());
    }
}

/// The first plan's edit does all that the second's must.
fn serves(own: &Plan, other: &Plan) -> bool {
    let own = if other.without_assertions() == *other { &own.without_assertions() } else { own };
    let essence = |plan: &Plan| Plan {
        guard: Vec::new(),
        is_right_on_one_thread: false,
        simd: false,
        max_collapse: 1,
        work: None,
        ..plan.clone()
    };
    essence(own) == essence(other) && other.guard.iter().all(|test| own.guard.contains(test))
}
