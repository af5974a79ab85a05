//! Forms that compete for the same stretch of time, and the learner that picks among them.

use super::features::Standing;
use super::form::{Attempt, Form, Kind};
use super::survey::related;
use super::{Change, Fate, Options, Rejection};
use crate::facts::LoopId;
use crate::learn::{Candidate, Learner, Observation, SMALLER_EDIT_MARGIN};
use crate::transform::nest::Recipe;
use crate::transform::{Choice, Schedule};
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::HashMap;

/// Loops further in wait for a later round, which they get only if these all lose.
const MOST_FORMS_OF_A_KIND: usize = 4;
/// With no time for a trial, a loop with entries this long goes straight to confirmation.
const SURE_GRAIN_SECONDS: f64 = 2e-4;
/// A safer schedule that falls below this share of another's speed lost by more than luck.
const LEAST_SHARE_OF_SAFER: f64 = 0.7;

pub struct Nest<'a> {
    /// Its outermost loop.
    pub root: LoopId,
    /// By kind, then the outermost first.
    pub forms: Vec<&'a Form<'a>>,
    pub learner: Learner,
    /// The first for each form.
    rejections: HashMap<usize, Rejection>,
    /// The first candidate that gave each piece of code.
    attempts: Vec<(Attempt, Candidate)>,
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
    pub starts_threads: bool,
    pub entries: u64,
    pub sequential_seconds: f64,
    /// `None` when it had no trial.
    pub saved_seconds: Option<f64>,
    /// The same loop with another schedule, where that is the safer bet.
    pub safer: Option<Box<Pick>>,
}

impl Pick {
    /// A change that is judged by whole runs alone.
    pub fn untimed(change: Change) -> Self {
        let (race_check_change, (choice, saved_seconds)) = (change.clone(), (None, None));
        Self {
            starts_threads: starts_threads(&change),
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
        }
    }

    /// Whether it is worth its larger edit, against these picks inside its region together.
    pub fn beats(&self, inner: &[&Pick]) -> bool {
        let saved: f64 = inner.iter().filter_map(|it| it.saved_seconds).sum();
        let own = self.sequential_seconds - self.saved_seconds.unwrap_or_default();
        self.sequential_seconds - saved > own * (1.0 + SMALLER_EDIT_MARGIN)
    }

    /// The mean seconds of an entry in the original.
    pub fn grain(&self) -> f64 {
        self.sequential_seconds / self.entries.max(1) as f64
    }

    pub fn speedup(&self) -> Option<f64> {
        Some(self.sequential_seconds / (self.sequential_seconds - self.saved_seconds?))
    }
}

fn starts_threads(change: &Change) -> bool {
    change.edits().any(|edit| String::from_utf8_lossy(&edit.text).contains("#pragma omp parallel"))
}

/// Groups forms so that no loop of one nest runs inside a loop of another, and one run can try them
/// all. A loop that two nests reach is left for a later round.
pub fn group<'a>(forms: &[&'a Form<'a>], options: &Options) -> Vec<Nest<'a>> {
    let mut roots: Vec<&Form> = Vec::new();
    let outermost_first = forms.iter().copied().sorted_by_key(|form| Reverse(form.facts.encloses.len()));
    for form in outermost_first.clone() {
        if !roots.iter().any(|root| related(root.facts, form.facts)) {
            roots.push(form);
        }
    }
    let owner = |form: &Form| roots.iter().filter(|root| related(root.facts, form.facts)).exactly_one().ok();
    let nest = |root: &&Form| {
        let members =
            outermost_first.clone().filter(|form| owner(form).is_some_and(|it| it.facts.id == root.facts.id));
        let kinds = members.sorted_by_key(|form| form.kind).chunk_by(|form| form.kind);
        let forms = kinds.into_iter().flat_map(|(_, forms)| forms.take(MOST_FORMS_OF_A_KIND)).collect_vec();
        Nest::new(root.facts.id, forms, options)
    };
    roots.iter().map(nest).collect()
}

fn longest(forms: &[&Form]) -> f64 {
    forms.iter().map(|form| form.cost.seconds).fold(f64::MIN_POSITIVE, f64::max)
}

/// Of a nest, when the form's region takes this long.
fn speedup(nest_seconds: f64, form: &Form, seconds: f64) -> f64 {
    nest_seconds / (nest_seconds - form.cost.seconds + seconds.max(1e-9))
}

impl<'a> Nest<'a> {
    pub fn new(root: LoopId, forms: Vec<&'a Form<'a>>, options: &Options) -> Self {
        let space = |form: &&Form| {
            let is_around =
                |other: &&Form| other.kind == Kind::Threads && other.facts.encloses.contains(&form.facts.id);
            let for_nest = |own: f64| speedup(longest(&forms), form, form.cost.seconds / own);
            let standing = Standing {
                outermost: !forms.iter().any(is_around),
                restructuring: forms.iter().filter_map(|other| other.gist()).max(),
            };
            form.space(options.threads, standing, for_nest)
        };
        let seed = options.seed.wrapping_add(root.0 as u64);
        let learner = Learner::new(forms.iter().map(space).collect(), &options.policy, options.search, seed);
        Self { root, forms, learner, rejections: HashMap::new(), attempts: Vec::new() }
    }

    pub fn seconds(&self) -> f64 {
        longest(&self.forms)
    }

    /// The speedup of the nest when the candidate's region takes this long.
    pub fn speedup(&self, candidate: &Candidate, seconds: f64) -> f64 {
        speedup(self.seconds(), self.forms[candidate.form], seconds)
    }

    /// The learner's next candidate that can be written, and is no other's code.
    pub fn propose(&mut self) -> Option<Candidate> {
        loop {
            let candidate = self.learner.propose()?;
            if self.learner.knows(&candidate) {
                return Some(candidate);
            }
            let Some(attempt) = self.forms[candidate.form].attempt(&candidate.options) else {
                self.learner.equate(&candidate, None);
                continue;
            };
            match self.attempts.iter().find(|(known, first)| *known == attempt && self.learner.knows(first)) {
                Some((_, first)) => self.learner.equate(&candidate, Some(first)),
                None => {
                    self.attempts.push((attempt, candidate.clone()));
                    return Some(candidate);
                }
            }
        }
    }

    pub fn reject(&mut self, candidate: &Candidate, rejection: Rejection) {
        self.learner.observe(candidate, Observation::Failed);
        self.rejections.entry(candidate.form).or_insert(rejection);
    }

    /// The greedy walk, and the fastest candidate measured.
    pub fn picks(&self) -> Option<(Pick, Pick)> {
        if self.learner.measured() == 0 {
            let is_sure = |start: &Candidate| {
                let form = self.forms[start.form];
                form.is_proven() && form.cost.grain() >= SURE_GRAIN_SECONDS && form.facts.id == self.root
            };
            let untried = self.learner.starts().filter(is_sure).find_map(|start| self.pick(&start))?;
            return Some((untried.clone(), untried));
        }
        let greedy = self.learner.greedy()?;
        // On another loop, it could clash with what a later round adds beside the greedy one.
        let fastest = self.learner.fastest_of(greedy.form)?;
        let safer = self.safer(&greedy).map(Box::new);
        Some((Pick { safer, ..self.pick(&greedy)? }, self.pick(&fastest)?))
    }

    /// An even loop that runs again and again finds its data in each core's cache only under fixed blocks.
    /// Another schedule may tie while the cores share a cache, and lose badly once they do not.
    /// On an uneven loop, round robin is balanced only by the luck of this input.
    fn safer(&self, greedy: &Candidate) -> Option<Pick> {
        let form = self.forms[greedy.form];
        let schedule = |it: &Candidate| form.choice(&it.options).schedule;
        let is_safer: fn(Schedule) -> bool = match (form.facts.shape.imbalanced, schedule(greedy)) {
            (true, Schedule::Static(_)) => |it| matches!(it, Schedule::Dynamic(_)),
            (false, own) if own != Schedule::Blocks && form.cost.entries >= 2 => |it| it == Schedule::Blocks,
            _ => return None,
        };
        let least = (self.learner.speedup(greedy)? * LEAST_SHARE_OF_SAFER).max(1.0);
        let safer = self.learner.best_among(|it| it.form == greedy.form && is_safer(schedule(it)))?;
        self.pick(&safer).filter(|_| self.learner.speedup(&safer) > Some(least))
    }

    /// What the trials of each form came to, chosen or not.
    pub fn fates(&self) -> impl Iterator<Item = (&'a Form<'a>, Fate)> {
        self.forms.iter().enumerate().map(|(index, &form)| {
            let speedup = self.learner.fastest_of(index).and_then(|fastest| self.pick(&fastest)?.speedup());
            let fate = match (speedup, self.rejections.get(&index)) {
                (Some(speedup), Some(_)) if speedup > 1.0 => Fate::NoGain(speedup),
                (_, Some(rejection)) => Fate::Rejected(rejection.clone()),
                (Some(speedup), None) => Fate::NoGain(speedup),
                (None, None) => Fate::NotTried,
            };
            (form, fate)
        })
    }

    fn pick(&self, candidate: &Candidate) -> Option<Pick> {
        let (form, speedup) = (self.forms[candidate.form], self.learner.speedup(candidate));
        let change = form.change(&candidate.options)?;
        Some(Pick {
            starts_threads: starts_threads(&change),
            entries: form.cost.entries,
            change,
            race_check_change: form.race_check_change(&candidate.options)?,
            choice: (form.kind == Kind::Threads).then(|| form.choice(&candidate.options)),
            recipe: form.recipe(&candidate.options),
            loops: form.joins.as_ref().map_or_else(|| vec![form.facts.id], |(all, _)| all.members.clone()),
            reorders: form.reorders(&candidate.options),
            sequential_seconds: form.cost.seconds,
            saved_seconds: speedup.map(|speedup| self.seconds() * (1.0 - 1.0 / speedup)),
            safer: None,
        })
    }
}
