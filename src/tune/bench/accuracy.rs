//! The error budget, and whether a run keeps within it.

use super::baseline::{Baseline, Cause, FAST_CLOCK};
use crate::trial::{self, Conditions, Lab, Output, Reference, Run};
use crate::tune::{Error, ErrorBudget, Measure, Options, Rejection};
use itertools::Itertools;
use std::time::{Duration, Instant};

/// Of a program that is random by itself.
const SPREAD_SAMPLES: usize = 5;
/// So that a program that seeds from the clock gets a new seed each time.
const BETWEEN_SAMPLES: Duration = Duration::from_secs(1);
/// Of the time left, the most that one further sample may take.
const SAMPLE_SHARE: f64 = 0.08;

enum Judge {
    Numbers(Reference),
    /// With the original's output.
    Command(String, Output),
}

pub struct Accuracy {
    budget: ErrorBudget,
    judge: Judge,
}

impl Accuracy {
    /// Also gives a note for the user, if the program's results vary by themselves.
    pub fn learn(
        lab: &mut Lab,
        baseline: &mut Baseline,
        options: &Options,
        budget: ErrorBudget,
    ) -> Result<(Self, Option<String>), Error> {
        lab.journal.begin("spread");
        let mut runs: Vec<Output> = Vec::new();
        let affordable = |lab: &Lab| {
            baseline.seconds.max(BETWEEN_SAMPLES.as_secs_f64()) < lab.seconds_left() * SAMPLE_SHARE
        };
        while runs.is_empty()
            || affordable(lab) && runs.len() < if runs.iter().all_equal() { 2 } else { SPREAD_SAMPLES }
        {
            let start = Instant::now();
            runs.push(lab.run(&baseline.executable, &Conditions::on(options.threads))?.output);
            std::thread::sleep(
                BETWEEN_SAMPLES
                    .saturating_sub(start.elapsed())
                    .min(Duration::from_secs_f64(lab.seconds_left() * SAMPLE_SHARE)),
            );
        }
        if let Measure::Command(command) = &budget.measure {
            let exact = runs.swap_remove(0);
            lab.score(command, &exact, &exact)?.map_err(Error::NothingToJudge)?;
            return Ok((Self { judge: Judge::Command(command.clone(), exact), budget }, None));
        }
        let varies =
            |stream: String| Error::NothingToJudge(format!("the text of {stream} varies from run to run"));
        // Lines that come and go by chance could be the results, whose error would then not be seen.
        if !runs.iter().map(|run| run.values().flatten().filter(|&&byte| byte == b'\n').count()).all_equal() {
            return Err(varies("the output".into()));
        }
        runs.iter().for_each(|run| baseline.expected.learn(run));
        let disturbed = match baseline.try_cause(lab, FAST_CLOCK)? {
            None => baseline.try_cause(lab, Cause::Pauses)?,
            output => output,
        };
        baseline.try_cause(lab, Cause::Threads)?;
        let results = |output: &Output| baseline.expected.without_incidentals(output);
        let (runs, disturbed) = (runs.iter().map(results).collect_vec(), disturbed.as_ref().map(results));
        let reference = Reference::new(options.rules.clone(), &runs, disturbed.as_ref()).map_err(varies)?;
        let nothing =
            || Error::NothingToJudge("the program prints and writes no number that is not a time".into());
        let spread = reference.own_spread().ok_or_else(nothing)?;
        let note = format!(
            "the original's numbers vary by up to {:.1}% by themselves, and error is counted beyond that; leave out any that are times with --ignore-output",
            spread * 100.0
        );
        Ok((Self { budget, judge: Judge::Numbers(reference) }, (spread > 0.0).then_some(note)))
    }

    pub fn allows(&self, error: f64) -> bool {
        error <= self.budget.most
    }

    /// The run's error, whether or not it is within the budget.
    pub fn error(
        &mut self,
        lab: &mut Lab,
        baseline: &Baseline,
        run: &Run,
    ) -> Result<Result<f64, Rejection>, trial::Error> {
        if let Some(exit) = run.unexpected_exit(&baseline.exits) {
            return Ok(Err(Rejection::Exit(exit.to_string())));
        }
        Ok(match &mut self.judge {
            Judge::Command(command, exact) => {
                lab.score(command, exact, &run.output)?.map_err(Rejection::Unchecked)
            }
            Judge::Numbers(reference) => {
                match reference.deviation(&baseline.expected.without_incidentals(&run.output)) {
                    Ok(deviation) => {
                        Ok(if self.budget.measure == Measure::Max { deviation.max } else { deviation.mean })
                    }
                    Err(difference) => Err(Rejection::Output(difference.to_string())),
                }
            }
        })
    }
}
