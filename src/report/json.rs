//! Results as JSON. Every field here is promised: add to them, and change none within a schema.

use super::{Report, tuning};
use crate::facts::{Location, LoopFacts, Reason, Warning};
use crate::store;
use crate::tune::{Approximated, BINDING, Conclusion, Fate, HotLoop, Point, Receipt, Survey, Trial, Tuning};
use itertools::Itertools;
use serde_json::{Value, json};
use std::path::Path;

pub const SCHEMA: u32 = 1;

pub fn json(report: &Report) -> String {
    let survey = report.survey;
    let failures = survey.failures.iter();
    let mut content = json!({
        "root": survey.project.root.to_string_lossy(),
        "loops": survey.listed_loops().map(|facts| one_loop(report, facts)).collect_vec(),
        "pipelines": super::pipeline::json(report),
        "warnings": survey.analysis.warnings.iter().map(|it| warning(survey, it)).collect_vec(),
        "errors": failures.map(|it| json!({"file": file(survey, &it.source), "message": it.message})).collect_vec(),
    });
    if let Some(patch) = &report.patch {
        content["patch"] = json!({
            "file": patch.path.to_string_lossy(),
            "loops": patch.changes.len(),
            "applied": patch.applied,
            "build_patch": patch.build_patch().map(|path| path.to_string_lossy().into_owned()),
            "receipt": Receipt::new(survey, patch.changes),
        });
    }
    if let Some(results) = report.tuning {
        content["tuning"] = tuning_results(report, results);
    }
    store::to_json(SCHEMA, content)
}

fn file(survey: &Survey, path: &Path) -> String {
    survey.project.relative(path).to_string_lossy().into_owned()
}

/// An object with the place's fields first.
pub(super) fn at(survey: &Survey, place: &Location, fields: Value) -> Value {
    let mut object = json!({"file": file(survey, &place.file), "line": place.line, "column": place.column});
    if let (Value::Object(object), Value::Object(fields)) = (&mut object, fields) {
        object.extend(fields);
    }
    object
}

fn one_loop(report: &Report, facts: &LoopFacts) -> Value {
    let survey = report.survey;
    let mut fields = json!({
        "function": facts.function,
        "verdict": facts.verdict(),
        "reasons": facts.reasons().iter().map(|why| reason(survey, why)).collect_vec(),
        "notes": facts.notes,
        "reductions": facts.reductions,
        "suspects": facts.suspects,
        "nest_obstacle": facts.nest.as_ref().err(),
    });
    if let Some(change) = report.change_at(facts.id) {
        fields["change"] = json!({"directive": change.directive, "proven": change.proven, "approximate": change.approximate});
    }
    at(survey, &facts.location, fields)
}

pub(super) fn reason(survey: &Survey, reason: &Reason) -> Value {
    let labels = reason.labels.iter().map(|(place, label)| at(survey, place, json!({"message": label})));
    json!({"code": reason.code, "message": reason.message, "labels": labels.collect_vec(), "help": reason.help})
}

fn warning(survey: &Survey, warning: &Warning) -> Value {
    let fields = json!({"kind": warning.kind, "reason": reason(survey, &warning.reason), "fix": warning.fix});
    at(survey, &warning.location, fields)
}

fn tuning_results(report: &Report, results: &Tuning) -> Value {
    let (conclusion, interval) = match &results.conclusion {
        Conclusion::Faster(whole) => ("faster", Some(whole)),
        Conclusion::LoopsFaster { whole, .. } => ("loops-faster", Some(whole)),
        Conclusion::WithinNoise(whole) => ("within-noise", Some(whole)),
        Conclusion::NothingHelps(_) => ("nothing-helps", None),
        Conclusion::TooShort => ("too-short", None),
        Conclusion::OutOfTime => ("out-of-time", None),
        Conclusion::Rejected(_)
        | Conclusion::CandidatesRejected(..)
        | Conclusion::OpenMpRejected(_)
        | Conclusion::Unfounded(_) => ("rejected", None),
    };
    let speedup = interval.map(|it| {
        json!({"estimate": it.estimate, "low": it.low, "high": it.high, "confidence": it.confidence, "pairs": it.pairs})
    });
    let effort = results.effort;
    json!({
        "conclusion": conclusion,
        "message": tuning::conclusion(report.survey, results),
        "speedup": speedup,
        "threads": results.threads,
        "environment": if results.needs_binding { json!({BINDING.0: BINDING.1}) } else { json!({}) },
        "openmp_alone": results.openmp_alone,
        "baseline_seconds": results.baseline_seconds,
        "hot_loops": results.hot_loops.iter().map(|hot| hot_loop(report, hot)).collect_vec(),
        "notes": results.notes,
        "scaling": results.scaling.iter().map(|(threads, speedup)| json!({"threads": threads, "speedup": speedup})).collect_vec(),
        "interrupted": results.interrupted,
        "trials": results.trials.iter().map(|it| trial(report.survey, it)).collect_vec(),
        "approximation": results.approximated.as_ref().map(|it| approximation(report.survey, it)),
        "candidates": effort.candidates,
        "builds": effort.builds,
        "runs": effort.runs,
        "converged": effort.converged,
        "search_seconds": effort.search_seconds,
        "total_seconds": effort.total_seconds,
    })
}

fn approximation(survey: &Survey, approximated: &Approximated) -> Value {
    let point = |point: &Point| {
        let fields = json!({
            "directive": point.directive,
            "speedup": point.speedup,
            "error": point.error,
            "optimal": approximated.is_optimal(point),
        });
        at(survey, &survey.facts(point.at).location, fields)
    };
    json!({
        "max_error": approximated.budget.most,
        "measure": tuning::measure_name(&approximated.budget.measure),
        "error": approximated.error,
        "front": approximated.front.iter().map(point).collect_vec(),
    })
}

fn trial(survey: &Survey, trial: &Trial) -> Value {
    let nest = at(survey, &survey.facts(trial.nest).location, Value::Null);
    let fields = json!({"nest": nest, "directive": trial.directive, "speedup": trial.speedup});
    at(survey, &survey.facts(trial.at).location, fields)
}

fn hot_loop(report: &Report, hot: &HotLoop) -> Value {
    let outcome = match hot.fate {
        Fate::Chosen(_) => "chosen",
        Fate::Displaced(_) => "displaced",
        Fate::Blocked => "blocked",
        Fate::Unproven => "unproven",
        Fate::NotRequested => "not-requested",
        Fate::TooFine(_) => "too-fine",
        Fate::NoGain(_) | Fate::Outweighed(_) => "no-gain",
        Fate::Rejected(_) => "rejected",
        Fate::NotTried => "not-tried",
    };
    let fields = json!({"share": hot.share, "outcome": outcome, "message": tuning::fate(report, hot)});
    at(report.survey, &report.survey.facts(hot.id).location, fields)
}
