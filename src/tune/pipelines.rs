//! Tunes SPar regions: times the stages in the sequential program, shares the threads by those times, and
//! lets the learner adjust the counts on the lowered one. The patch writes them as `Replicate`.

use super::memory::{self, Gain};
use super::nest::Pick;
use super::search::Found;
use super::{Change, Conclusion, Measured, Rejection, Session, Survey, Trial};
use crate::facts::{Cost, LoopId, Pipeline};
use crate::learn::{self, Learner, Observation};
use crate::transform::timers::{self, Probe};
use crate::transform::{Edit, Lowering, stream};
use crate::trial::{Conditions, Error, Executable, Mode, Recipe, Setting};
use itertools::Itertools;
use std::ffi::OsString;
use std::time::Instant;

/// Regions that hold less of the run are not worth a pipeline, and the loops are tuned instead.
const LEAST_SHARE: f64 = 0.3;

fn feeder(survey: &Survey, pipeline: &Pipeline) -> Option<LoopId> {
    survey.own_loops().find(|facts| Some(&facts.location) == pipeline.feeder.as_ref()).map(|facts| facts.id)
}

/// The loops of regions that can be lowered, each with its place among the pipelines.
pub fn feeders(survey: &Survey) -> Vec<(usize, LoopId)> {
    let lowerable =
        survey.analysis.pipelines.iter().enumerate().filter(|(_, pipeline)| pipeline.carried.is_some());
    lowerable.filter_map(|(at, pipeline)| Some((at, feeder(survey, pipeline)?))).collect()
}

/// `None` when no stage needs a count.
pub fn replicate(survey: &Survey, pipeline: &Pipeline) -> Option<Change> {
    let mut edits = stream::replicate(pipeline, survey.sources.bytes(&pipeline.location.file)).into_iter();
    let (edit, at) = edits.next().zip(feeder(survey, pipeline))?;
    Some(Change {
        at,
        edit,
        elsewhere: edits.collect(),
        directive: describe(pipeline),
        proven: true,
        approximate: false,
    })
}

fn describe(pipeline: &Pipeline) -> String {
    format!("replicas {}", pipeline.stages.iter().map(|stage| stage.replicas).join(", "))
}

fn variable(region: usize, stage: usize) -> String {
    format!("PRAGMATIST_REPLICAS_{region}_{stage}")
}

impl Session<'_> {
    /// `None` when no region matters on this workload.
    pub fn tune_pipelines(&mut self) -> Result<Option<(Vec<Pick>, Conclusion)>, Error> {
        let (survey, feeders) = (self.survey, feeders(self.survey));
        let mut regions = self.time_stages(&feeders)?;
        let seconds: f64 =
            self.measured.iter().map(|it| it.source_seconds + it.stage_seconds.iter().sum::<f64>()).sum();
        if regions.is_empty() || seconds < LEAST_SHARE * self.baseline.seconds {
            return Ok(None);
        }
        // The threads of oneTBB would inherit the one core that OpenMP binds the first thread to.
        self.baseline.may_bind = false;
        let (start, reserved) =
            (Instant::now(), self.confirmation_seconds().min(self.lab.seconds_left() / 2.0));
        let searched = self.keeping(reserved, |session| session.search_replicas(&mut regions));
        self.effort.search_seconds = start.elapsed().as_secs_f64();
        match searched {
            Ok(None) => self.effort.converged = true,
            Ok(Some(rejection)) => return Ok(Some((Vec::new(), Conclusion::Rejected(rejection)))),
            Err(Error::OutOfTime | Error::Interrupted) => {}
            Err(other) => return Err(other),
        }
        for (measured, region) in self.measured.iter_mut().zip(&regions) {
            measured.replicas = region.stages.iter().map(|stage| stage.replicas).collect();
        }
        self.lowered = Some(self.lowered_edits(&regions, false));
        let picks =
            regions.iter().filter_map(|region| replicate(survey, region)).map(Pick::untimed).collect_vec();
        self.confirm_even_in_a_hurry(&Found { greedy: picks.clone(), fastest: picks }).map(Some)
    }

    /// The regions that ran, with their replicas shared by measured time.
    fn time_stages(&mut self, feeders: &[(usize, LoopId)]) -> Result<Vec<Pipeline>, Error> {
        let pipelines = feeders.iter().map(|&(at, _)| &self.survey.analysis.pipelines[at]).collect_vec();
        if pipelines.is_empty() {
            return Ok(Vec::new());
        }
        self.begin("stages");
        let places = pipelines
            .iter()
            .flat_map(|it| it.feeder.iter().chain(it.stages.iter().map(|stage| &stage.location)));
        let places = places.map(|place| (place, Probe::Timer(None))).collect_vec();
        let recipe =
            Recipe { edits: timers::around_loops(&places), mode: Mode::Instrumented { openmp: false } };
        let executable = self.lab.build(&recipe)?;
        let slots =
            self.lab.run(&executable, &self.with_slots(vec![Setting::default(); places.len()]))?.slots;
        let (mut slots, mut regions) = (slots.into_iter(), Vec::new());
        for (&(at, _), pipeline) in feeders.iter().zip(pipelines) {
            let whole = slots.next().unwrap_or_default();
            let stage_seconds =
                slots.by_ref().take(pipeline.stages.len()).map(|slot| slot.seconds).collect_vec();
            let source_seconds = (whole.seconds - stage_seconds.iter().sum::<f64>()).max(0.0);
            if whole.entries > 0 {
                let (mut region, cost) = (pipeline.clone(), |seconds: &f64| Cost {
                    units: (seconds * 1e9) as u64,
                    is_guess: false,
                });
                region.allot(
                    &stage_seconds.iter().map(cost).collect_vec(),
                    cost(&source_seconds),
                    self.options.threads,
                );
                regions.push(region);
                self.measured.push(Measured {
                    pipeline: at,
                    source_seconds,
                    stage_seconds,
                    replicas: Vec::new(),
                });
            }
        }
        Ok(regions)
    }

    /// For trials, the counts that are ours to choose come from the environment, so one build serves all.
    fn lowered_edits(&self, regions: &[Pipeline], for_trials: bool) -> Vec<Edit> {
        let counted = regions.iter().enumerate().map(|(at, region)| {
            let counts =
                region.stages.iter().enumerate().map(|(number, stage)| match for_trials && stage.is_free {
                    true => stream::count_from(&variable(at, number), stage.replicas),
                    false => stream::replicas(stage),
                });
            (region, counts.collect_vec())
        });
        let files = counted.chunk_by(|(region, _)| &region.location.file);
        let lowered = files.into_iter().flat_map(|(file, regions)| {
            let (name, source) =
                (self.survey.project.relative(file).to_string_lossy(), self.survey.sources.bytes(file));
            Lowering { file, name: &name, source, threads: Some(self.options.threads) }
                .regions(&regions.collect_vec())
        });
        lowered.collect()
    }

    fn time_replicas(
        &mut self,
        executable: &Executable,
        environment: Vec<(String, OsString)>,
        directive: &str,
    ) -> Result<Result<Gain, Rejection>, Error> {
        let conditions = Conditions { environment, ..self.baseline.conditions(self.options.threads) };
        self.remembering(memory::code(self.survey, [], directive), |session| {
            let run = session.lab.run(executable, &conditions)?;
            let speedup = session.baseline.speedup_of(&run);
            Ok(session.judge(&run)?.map_or(Ok(Gain { speedup, error: 0.0 }), Err))
        })
    }

    /// Leaves the best counts in the regions.
    fn search_replicas(&mut self, regions: &mut [Pipeline]) -> Result<Option<Rejection>, Error> {
        let threads = self.options.threads;
        let free = regions.iter().enumerate().flat_map(|(at, it)| {
            it.stages.iter().positions(|stage| stage.is_free).map(move |stage| (at, stage))
        });
        let choices = free.map(|(at, stage)| {
            let (measured, modelled) =
                (&regions[at], &self.survey.analysis.pipelines[self.measured[at].pipeline]);
            let [measured, modelled] = [measured, modelled].map(|region| region.stages[stage].replicas);
            (
                at,
                stage,
                [measured, modelled, 1, measured / 2, (2 * measured).min(threads), threads]
                    .into_iter()
                    .filter(|&count| count > 0)
                    .unique()
                    .collect_vec(),
            )
        });
        let choices = choices.collect_vec();
        if choices.iter().all(|(.., counts)| counts.len() == 1) {
            return Ok(None);
        }
        self.begin("search");
        let executable =
            match self.lab.build(&Recipe { edits: self.lowered_edits(regions, true), mode: Mode::Lowered }) {
                Err(Error::Build(message)) => return Ok(Some(Rejection::Build(message))),
                other => other?,
            };
        let decision = |(.., counts): &(usize, usize, Vec<usize>)| {
            counts.iter().map(|count| format!("replicas {count}")).collect()
        };
        let form = learn::Form {
            kind: "pipeline",
            features: Vec::new(),
            decisions: choices.iter().map(decision).collect(),
            likely_best: threads as f64,
            ceiling: f64::INFINITY,
        };
        let mut learner =
            Learner::new(vec![form], &self.options.policy, self.options.search, self.options.seed);
        let set = |regions: &mut [Pipeline], options: &[usize]| {
            choices.iter().zip(options).for_each(|((at, stage, counts), &option)| {
                regions[*at].stages[*stage].replicas = counts[option]
            });
        };
        while let Some(candidate) = learner.propose() {
            let mut tried = regions.to_vec();
            set(&mut tried, &candidate.options);
            let counts = choices.iter().map(|&(at, stage, _)| {
                (variable(at, stage), tried[at].stages[stage].replicas.to_string().into())
            });
            let directive = tried.iter().map(describe).join("; ");
            let speedup = match self.time_replicas(&executable, counts.collect(), &directive)? {
                Ok(gain) => gain.speedup,
                Err(rejection) => return Ok(Some(rejection)),
            };
            learner.observe(&candidate, Observation::Speedup(speedup));
            self.trials.extend(feeder(self.survey, &tried[0]).map(|at| Trial {
                at,
                nest: at,
                directive,
                speedup: Some(speedup),
            }));
            self.effort.candidates = learner.measured();
            learner.greedy().iter().for_each(|best| set(regions, &best.options));
        }
        Ok(None)
    }
}
