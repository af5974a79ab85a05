//! The finished patch, built and run as the user will, checked, and timed against the original.

mod parts;
mod rounds;
mod small;
mod verdict;

use super::bench::Bench;
use super::bench::accuracy::Accuracy;
use super::bench::alternation;
use super::findings::Outcomes;
use super::pick::{self, Found, Pick};
use super::{Conclusion, LoopOutcome, Rejection, SmallPatch};
use crate::patch::edits;
use crate::transform::Edit;
use crate::trial::{Error, Expected, Mode, Recipe, Run};
use itertools::Itertools;
use rounds::Contender;
use verdict::LEAST_PAIRS;

/// They share the iterations out in other ways than the planned count. Two are used, or one in a hurry.
const OTHER_THREAD_COUNTS: [usize; 3] = [3, 7, 2];

/// The runs that a confirmation is expected to need, in units of the original's time.
const EXPECTED_RUNS: f64 = 2.0 + 1.8 * LEAST_PAIRS as f64;
/// The race check's runs, in the same units.
const RACE_CHECK_RUNS: f64 = 30.0;

/// What is built, and what its output is held to.
pub enum Check<'c> {
    /// The patch, which must give the original's output.
    Exact,
    /// The patch, which must keep within the error budget.
    Approximate(&'c mut Accuracy),
    /// These edits, in place of a patch that only annotates SPar regions. They must give the original's output.
    Lowered(Vec<Edit>),
}

/// What goes into the patch, and why.
pub struct Selection {
    /// Empty unless the conclusion is a gain.
    pub picks: Vec<Pick>,
    pub conclusion: Conclusion,
    /// The speedup on each count of threads that was timed.
    pub scaling: Vec<(usize, f64)>,
    pub needs_binding: bool,
    /// Of an approximate patch, the largest in any run.
    pub error: Option<f64>,
    pub small: Option<SmallPatch>,
}

impl Selection {
    pub fn empty(conclusion: Conclusion) -> Self {
        Self {
            picks: Vec::new(),
            conclusion,
            scaling: Vec::new(),
            needs_binding: false,
            error: None,
            small: None,
        }
    }
}

/// Picks that it drops get their outcome. After a first Ctrl-C it starts over, if that is quick.
pub fn confirm(
    bench: &mut Bench,
    found: &Found,
    check: Check,
    outcomes: &mut Outcomes,
) -> Result<Selection, Error> {
    bench.read_the_load();
    let mut confirmation = Confirmation { bench, check, largest_error: None };
    match confirmation.confirm(found, outcomes) {
        Err(Error::Interrupted) if confirmation.bench.go_on_in_a_hurry() => {
            confirmation.confirm(found, outcomes)
        }
        other => other,
    }
}

pub fn expected_seconds(bench: &Bench) -> f64 {
    let (builds, runs) = if bench.options.check_races { (3.0, RACE_CHECK_RUNS) } else { (1.5, 0.0) };
    bench.baseline.build_seconds * builds + bench.baseline.seconds * (EXPECTED_RUNS + runs)
}

struct Confirmation<'c, 'a> {
    bench: &'c mut Bench<'a>,
    check: Check<'c>,
    largest_error: Option<f64>,
}

/// A patch failed a check.
struct Failure {
    rejection: Rejection,
    /// Of the run that showed it.
    threads: Option<usize>,
}

type Checked<T> = Result<Result<T, Failure>, Error>;

impl Confirmation<'_, '_> {
    /// A failure costs only the picks that cause it.
    fn confirm(&mut self, found: &Found, outcomes: &mut Outcomes) -> Result<Selection, Error> {
        let failure = match self.confirm_together(found, outcomes)? {
            Ok(confirmed) => return Ok(confirmed),
            Err(failure) => failure,
        };
        let sound = self.sound_part(&found.greedy, &failure)?;
        for pick in found.greedy.iter().filter(|pick| !sound.iter().any(|it| it.change == pick.change)) {
            outcomes.insert(pick.change.at, LoopOutcome::Rejected(failure.rejection.clone()));
        }
        if sound.is_empty() {
            return Ok(Selection::empty(Conclusion::Rejected(failure.rejection)));
        }
        self.confirm(&Found::only(sound), outcomes)
    }

    fn confirm_together(&mut self, found: &Found, outcomes: &mut Outcomes) -> Checked<Selection> {
        let mut contenders = match self.admit(&found.greedy, None)? {
            Ok(contender) => vec![contender],
            Err(failure) => return Ok(Err(failure)),
        };
        let effects = self.alternate(&found.greedy)?;
        if self.has_time_for(2.0) {
            self.admit_rival(&mut contenders, found, &effects)?;
        }
        let mut winner = match self.time_rounds(contenders)? {
            Ok(winner) => winner,
            Err(failure) => return Ok(Err(failure)),
        };
        if let Err(failure) = self.recover_the_promise(&mut winner, &effects)? {
            return Ok(Err(failure));
        }
        let conclusion = self.conclusion_of(&winner)?;
        if matches!(conclusion, Conclusion::WithinNoise(_)) {
            let interrupted = crate::trial::is_interrupted();
            return if interrupted { Err(Error::Interrupted) } else { Ok(Ok(Selection::empty(conclusion))) };
        }
        let small = self.offer_a_small_patch(&mut winner, &found.plain)?;
        let (conclusion, mut scaling) = (self.conclusion_of(&winner)?, Vec::new());
        match self.time_fewer_threads(&winner, &mut scaling) {
            Ok(Ok(())) | Err(Error::OutOfTime | Error::Interrupted) => {}
            Ok(Err(failure)) => return Ok(Err(failure)),
            Err(other) => return Err(other),
        }
        for pick in
            found.greedy.iter().filter(|it| !winner.picks.iter().any(|kept| kept.change.at == it.change.at))
        {
            outcomes.insert(pick.change.at, LoopOutcome::Outweighed(pick.speedup()));
        }
        scaling.extend(winner.interval().map(|whole| (self.bench.options.threads, whole.estimate)));
        let (needs_binding, error) = (winner.is_bound, self.largest_error);
        Ok(Ok(Selection { picks: winner.picks, conclusion, scaling, needs_binding, error, small }))
    }

    /// `None` when the run is as the original's, or for an approximate patch near enough.
    fn judge(&mut self, run: &Run) -> Result<Option<Rejection>, Error> {
        let Check::Approximate(accuracy) = &mut self.check else { return self.bench.judge(run) };
        let error = match accuracy.error(&mut self.bench.lab, &self.bench.baseline, run)? {
            Ok(error) => error,
            Err(rejection) => return Ok(Some(rejection)),
        };
        self.largest_error = Some(self.largest_error.unwrap_or_default().max(error));
        Ok((!accuracy.allows(error)).then_some(Rejection::Error(error)))
    }

    /// Other random numbers are still the same on any count of threads.
    fn depends_on_threads(&self, run: &Run, first: &mut Option<Expected>) -> Option<Rejection> {
        let Bench { baseline, options, .. } = &*self.bench;
        let output = baseline.spread.as_ref().map(|_| baseline.expected.without_incidentals(&run.output))?;
        let expected = first.get_or_insert_with(|| Expected::new(output.clone(), options.rules.clone()));
        expected
            .check(&output)
            .err()
            .map(|it| Rejection::Output(format!("on another count of threads, {it}")))
    }

    fn has_time_for(&self, confirmations: f64) -> bool {
        self.bench.lab.seconds_left() > confirmations * expected_seconds(self.bench)
    }

    /// The timers cannot tell which loops the program's own clock covers.
    fn timed<'p>(&self, picks: &'p [Pick]) -> &'p [Pick] {
        if self.bench.options.setup.metric.is_some() { &[] } else { picks }
    }

    fn conclusion_of(&self, contender: &Contender) -> Result<Conclusion, Error> {
        let whole = contender.interval().ok_or(Error::OutOfTime)?;
        Ok(verdict::conclude(whole, self.timed(&contender.picks), self.bench.baseline.seconds))
    }

    /// One run on 1, 2, 4 and so on, for the report. A lowered pipeline has its threads written in.
    fn time_fewer_threads(&mut self, winner: &Contender, scaling: &mut Vec<(usize, f64)>) -> Checked<()> {
        let planned = if matches!(self.check, Check::Lowered(_)) || self.bench.is_frugal() {
            0
        } else {
            self.bench.options.threads
        };
        self.bench.begin("scaling");
        for threads in std::iter::successors(Some(1), |it| Some(2 * it)).take_while(|&it| it < planned) {
            if self.bench.lab.seconds_left() < 2.0 * self.bench.baseline.seconds {
                break;
            }
            let run =
                self.bench.lab.run(&winner.executable, &winner.conditions(&self.bench.baseline, threads))?;
            if let Some(rejection) = self.judge(&run)? {
                return Ok(Err(Failure { rejection, threads: Some(threads) }));
            }
            scaling.push((threads, self.bench.baseline.speedup_of(&run)));
        }
        Ok(Ok(()))
    }

    /// Empty unless some pick starts threads often, and the budget has room.
    fn alternate(&mut self, picks: &[Pick]) -> Result<alternation::Effects, Error> {
        let (doubted, others): (Vec<_>, Vec<_>) =
            picks.iter().partition(|it| alternation::suits(self.bench, it));
        if doubted.is_empty() || picks.len() == 1 || !self.has_time_for(1.5) {
            return Ok(alternation::Effects::new());
        }
        alternation::alternate(self.bench, &doubted, &others)
    }

    /// The safer or smaller of the two patches goes first.
    fn admit_rival(
        &mut self,
        contenders: &mut Vec<Contender>,
        found: &Found,
        effects: &alternation::Effects,
    ) -> Result<(), Error> {
        let changes = |picks: &[Pick]| picks.iter().map(|pick| pick.change.clone()).collect_vec();
        let harmless =
            found.greedy.iter().filter(|pick| effects.get(&pick.change.at).is_none_or(|it| it.high >= 1.0));
        let safer = harmless.map(|pick| pick.safer.as_deref().unwrap_or(pick).clone()).collect_vec();
        if !safer.is_empty() && changes(&safer) != changes(&found.greedy) {
            contenders.splice(..0, self.admit(&safer, None)?.ok());
        } else if !self.bench.is_frugal() && changes(&found.fastest) != changes(&found.greedy) {
            contenders.extend(self.admit(&found.fastest, None)?.ok());
        }
        Ok(())
    }

    /// Never empty.
    fn other_thread_counts(&self) -> Vec<usize> {
        let is_short_of_time = self.bench.lab.seconds_left() < self.bench.baseline.seconds * EXPECTED_RUNS;
        let others = OTHER_THREAD_COUNTS.into_iter().filter(|&it| it != self.bench.options.threads);
        others.take(if is_short_of_time { 1 } else { 2 }).collect()
    }

    /// Builds the patch and checks its output: on `threads`, or else on other counts than the planned one.
    fn admit(&mut self, picks: &[Pick], threads: Option<usize>) -> Checked<Contender> {
        self.bench.begin("check");
        let patch = match pick::finished(self.bench.codebase, picks) {
            Ok(changes) => edits(&changes),
            Err(rejection) => return Ok(Err(Failure { rejection, threads: None })),
        };
        let recipe = match &self.check {
            Check::Lowered(edits) => Recipe { edits: edits.clone(), mode: Mode::Lowered },
            Check::Exact | Check::Approximate(_) => Recipe { edits: patch, mode: Mode::Patched },
        };
        let executable = match self.bench.lab.build(&recipe) {
            Err(Error::Build(message)) => {
                return Ok(Err(Failure { rejection: Rejection::Build(message), threads: None }));
            }
            other => other?,
        };
        // Before the output is compared, so that a false promise is named as the cause.
        let for_races = picks.iter().map(|pick| &pick.race_check_change).collect_vec();
        if let Some(rejection) = self.bench.check_restrict(&for_races, expected_seconds(self.bench))? {
            return Ok(Err(Failure { rejection, threads: None }));
        }
        let mut first = None;
        for threads in threads.map_or_else(|| self.other_thread_counts(), |given| vec![given]) {
            let run = self.bench.lab.run(&executable, &self.bench.baseline.crowded_conditions(threads))?;
            if let Some(rejection) = self.judge(&run)?.or_else(|| self.depends_on_threads(&run, &mut first)) {
                return Ok(Err(Failure { rejection, threads: Some(threads) }));
            }
            // More threads than cores have made it slow, and still more would cost many runs' time.
            if self.bench.is_frugal() && first.is_none() && run.seconds > self.bench.baseline.seconds {
                break;
            }
        }
        if self.bench.options.check_races
            && let Some(rejection) = self.bench.check_races(edits(for_races))?
        {
            return Ok(Err(Failure { rejection, threads: None }));
        }
        Ok(Ok(Contender { picks: picks.to_vec(), executable, is_bound: false, ratios: Vec::new() }))
    }
}
