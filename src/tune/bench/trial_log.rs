//! The trial log: what the searches have measured, so that the same command goes on after a kill.
//! The baseline, the race check and the confirmation are never taken from it. Its fields are promised.

use crate::codebase::Codebase;
use crate::patch::{digest, digests};
use crate::store::{self, Log, OutputFolder};
use crate::transform::Edit;
use crate::tune::{Options, Rejection};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;

const SCHEMA: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Head {
    /// The digest of the sources, the flags and the options that a measurement depends on.
    setup: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Gain {
    /// Of the changed region, or of the whole run where there is no timer.
    pub speedup: f64,
    /// Of a perforated program; else 0.
    pub error: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Measured { code: String, gain: Gain },
    Rejected { code: String, why: Rejection },
    Finished {},
}

pub struct TrialLog {
    log: Log,
    /// From the run that did not finish.
    earlier: Vec<Line>,
    pub recalled: usize,
}

/// Names a candidate by its edits and by what it is told at run time.
pub fn code<'e>(
    codebase: &Codebase,
    edits: impl IntoIterator<Item = &'e Edit>,
    setting: impl Serialize,
) -> String {
    let describe = |edit: &Edit| {
        json!([codebase.project.relative(&edit.file).to_string_lossy(), edit.bytes, digest(&edit.text)])
    };
    digest(json!([edits.into_iter().map(describe).collect_vec(), setting]).to_string())
}

fn setup(codebase: &Codebase, options: &Options) -> String {
    let Options { setup, rules, .. } = options;
    let described = json!([
        digests(codebase).values().collect_vec(),
        codebase
            .project
            .units
            .iter()
            .map(|unit| (&unit.compiler, &unit.flags, &unit.link_flags))
            .collect_vec(),
        (options.threads, options.main.as_ref().map(|main| main.to_string_lossy())),
        (
            &setup.workloads,
            &setup.link_flags,
            &setup.build,
            &setup.launcher,
            setup.metric.as_ref().map(|it| it.as_str())
        ),
        (rules.tolerance, rules.ignored_lines.iter().map(|it| it.as_str()).collect_vec()),
        options.error_budget.as_ref().map(|budget| &budget.measure),
    ]);
    digest(described.to_string())
}

impl TrialLog {
    pub fn open(out: &OutputFolder, codebase: &Codebase, options: &Options) -> Result<Self, store::Error> {
        let (path, setup) = (out.path().join(store::TRIAL_LOG), setup(codebase, options));
        let goes_on = |(head, lines): &(Head, Vec<Line>)| {
            head.setup == setup && !matches!(lines.last(), Some(Line::Finished {}))
        };
        let read = match Log::read(SCHEMA, &path) {
            // It only saves time, so a damaged one must not stand in the way.
            Err(store::Error::Read(_, store::Unreadable::Malformed(_))) => {
                out.move_aside(store::TRIAL_LOG).map_err(|error| store::Error::Write(path.clone(), error))?;
                None
            }
            other => other?,
        };
        let earlier = read.filter(goes_on).map(|(_, lines)| lines).unwrap_or_default();
        Ok(Self { log: Log::create(SCHEMA, &path, Head { setup }, &earlier)?, earlier, recalled: 0 })
    }

    /// Each measurement is given once. A candidate that was ever rejected stays so.
    pub fn recall(&mut self, wanted: &str) -> Option<Result<Gain, Rejection>> {
        let outcomes = self.earlier.iter().enumerate().filter_map(|(at, line)| match line {
            Line::Measured { code, gain } if code == wanted => Some((at, Ok(*gain))),
            Line::Rejected { code, why } if code == wanted => Some((at, Err(why.clone()))),
            _ => None,
        });
        let (at, outcome) = outcomes.min_by_key(|(_, outcome)| outcome.is_ok())?;
        self.earlier.remove(at);
        self.recalled += 1;
        Some(outcome)
    }

    pub fn keep(&mut self, code: String, outcome: &Result<Gain, Rejection>) -> Result<(), store::Error> {
        self.log.add(match outcome.clone() {
            Ok(gain) => Line::Measured { code, gain },
            Err(why) => Line::Rejected { code, why },
        })
    }

    /// The next run measures afresh.
    pub fn finish(&mut self) -> Result<(), store::Error> {
        self.log.add(Line::Finished {})
    }
}
