//! Results as JSON. Every field here is promised: add to them, and change none within a schema.

use super::pipeline::{prediction, with_measurements};
use super::projection::{CORES, Projection};
use super::{Report, tuning};
use crate::codebase::Codebase;
use crate::facts::{Construct, Location, LoopFacts, Pipeline, Reason, Warning};
use crate::patch::Receipt;
use crate::store;
use crate::transform::repaired;
use crate::tune::{
    Approximated, BINDING, Conclusion, HotLoop, Interval, LoopOutcome, Measured, Point, Trial, Tuning,
};
use itertools::Itertools;
use serde_json::{Value, json};
use std::path::Path;

pub const SCHEMA: u32 = 1;

pub fn json(report: &Report) -> String {
    let codebase = report.codebase;
    let failures = codebase.failures.iter();
    let (loops, calls): (Vec<_>, Vec<_>) = codebase.listed().partition(|it| it.construct.is_a_loop());
    let mut content = json!({
        "root": codebase.project.root.to_string_lossy(),
        "loops": loops.iter().map(|facts| one_loop(report, facts)).collect_vec(),
        "calls": calls.iter().map(|facts| one_loop(report, facts)).collect_vec(),
        "pipelines": pipelines(report),
        "warnings": codebase.analysis.warnings.iter().map(|it| warning(codebase, it)).collect_vec(),
        "errors": failures.map(|it| json!({"file": file(codebase, &it.source), "message": it.message})).collect_vec(),
    });
    if let Some(patch) = &report.patch {
        content["patch"] = json!({
            "file": patch.path.to_string_lossy(),
            "loops": patch.changes.len(),
            "applied": patch.applied,
            "build_patch": patch.build_patch().map(|path| path.to_string_lossy().into_owned()),
            "receipt": Receipt::new(codebase, patch.changes),
        });
    }
    if let Some(results) = report.tuning {
        content["tuning"] = tuning_results(report, results);
    }
    store::to_json(SCHEMA, content)
}

fn file(codebase: &Codebase, path: &Path) -> String {
    codebase.project.relative(path).to_string_lossy().into_owned()
}

/// An object with the place's fields first.
fn at(codebase: &Codebase, place: &Location, fields: Value) -> Value {
    let mut object = json!({"file": file(codebase, &place.file), "line": place.line, "column": place.column});
    if let (Value::Object(object), Value::Object(fields)) = (&mut object, fields) {
        object.extend(fields);
    }
    object
}

fn one_loop(report: &Report, facts: &LoopFacts) -> Value {
    let codebase = report.codebase;
    let mut fields = json!({
        "function": facts.function,
        "verdict": facts.verdict(),
        "reasons": facts.reasons().iter().map(|why| reason(codebase, why)).collect_vec(),
        "notes": facts.notes,
        "reductions": facts.reductions,
        "suspects": facts.suspects,
        "nest_obstacle": facts.nest.as_ref().err(),
    });
    if !facts.construct.is_a_loop() {
        fields["kind"] = json!(if facts.construct == Construct::Recursion { "recursion" } else { "row" });
    }
    if let Some(change) = report.change_at(facts.id) {
        fields["change"] = json!({"directive": change.directive, "proven": change.proven, "approximate": change.approximate, "assumes": change.assumptions(codebase)});
    }
    at(codebase, &facts.location, fields)
}

fn reason(codebase: &Codebase, reason: &Reason) -> Value {
    let labels = reason.labels.iter().map(|(place, label)| at(codebase, place, json!({"message": label})));
    json!({"code": reason.code, "message": reason.message, "labels": labels.collect_vec(), "help": reason.help})
}

fn warning(codebase: &Codebase, warning: &Warning) -> Value {
    let fix = warning.fix.as_ref().map(repaired);
    let fields = json!({"kind": warning.kind, "reason": reason(codebase, &warning.reason), "fix": fix});
    at(codebase, &warning.location, fields)
}

fn pipelines(report: &Report) -> Vec<Value> {
    let codebase = report.codebase;
    let region = |(pipeline, measured): (&Pipeline, Option<&Measured>)| {
        let stages = pipeline.stages.iter().enumerate().map(|(number, stage)| {
            let fields = json!({
                "cost": stage.cost.units,
                "cost_is_guess": stage.cost.is_guess,
                "share": pipeline.share(stage.cost),
                "stateful": stage.state.is_some(),
                "reason": stage.state.as_ref().map(|why| reason(codebase, why)),
                "replicas": stage.replicas,
                "measured_seconds": measured.map(|it| it.stage_seconds[number]),
                "tuned_replicas": measured.and_then(|it| it.replicas.get(number)),
            });
            at(codebase, &stage.location, fields)
        });
        let (slowest, speedup) = prediction(codebase, pipeline);
        let fields = json!({
            "function": pipeline.function,
            "sequential": pipeline.carried.is_none(),
            "needs_spar_ordered": pipeline.needs_order(),
            "source_cost": pipeline.source_cost.units,
            "source_cost_is_guess": pipeline.source_cost.is_guess,
            "measured_source_seconds": measured.map(|it| it.source_seconds),
            "stages": stages.collect_vec(),
            "bottleneck": slowest.checked_sub(1),
            "predicted_speedup": speedup,
        });
        at(codebase, &pipeline.location, fields)
    };
    with_measurements(report).map(region).collect()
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
    let speedup = |it: &Interval| json!({"estimate": it.estimate, "low": it.low, "high": it.high, "confidence": it.confidence, "pairs": it.pairs});
    let small = results.small.as_ref().zip(report.patch.as_ref()).map(|(small, patch)| {
        let file = patch.path.with_file_name(store::SMALL_PATCH);
        json!({"file": file.to_string_lossy(), "loops": small.changes.len(), "speedup": speedup(&small.speedup)})
    });
    let effort = results.effort;
    json!({
        "conclusion": conclusion,
        "message": tuning::conclusion(report.codebase, results),
        "speedup": interval.map(speedup),
        "small_patch": small,
        "threads": results.threads,
        "environment": if results.needs_binding { json!({BINDING.0: BINDING.1}) } else { json!({}) },
        "openmp_alone": results.openmp_alone,
        "baseline_seconds": results.baseline_seconds,
        "hot_loops": results.hot_loops.iter().map(|hot| hot_loop(report, hot)).collect_vec(),
        "notes": results.notes.iter().chain(&results.masks).collect_vec(),
        "scaling": results.scaling.iter().map(|(threads, speedup)| json!({"threads": threads, "speedup": speedup})).collect_vec(),
        "projection": Projection::of(report, results).map(|it| {
            let bounds = CORES.map(|cores| json!({"cores": cores, "most_speedup": it.bound(cores)}));
            json!({"serial_share": it.serial_share, "bounds": bounds})
        }),
        "interrupted": results.interrupted,
        "trials": results.trials.iter().map(|it| trial(report.codebase, it)).collect_vec(),
        "surveys": results.is_exhaustive.then_some(&results.surveys),
        "approximation": results.approximated.as_ref().map(|it| approximation(report.codebase, it)),
        "candidates": effort.candidates,
        "builds": effort.builds,
        "runs": effort.runs,
        "converged": effort.converged,
        "search_seconds": effort.search_seconds,
        "total_seconds": effort.total_seconds,
    })
}

fn approximation(codebase: &Codebase, approximated: &Approximated) -> Value {
    let point = |point: &Point| {
        let fields = json!({
            "directive": point.directive,
            "speedup": point.speedup,
            "error": point.error,
            "optimal": approximated.is_optimal(point),
        });
        at(codebase, &codebase.facts(point.at).location, fields)
    };
    json!({
        "max_error": approximated.budget.most,
        "measure": tuning::measure_name(&approximated.budget.measure),
        "error": approximated.error,
        "front": approximated.front.iter().map(point).collect_vec(),
    })
}

fn trial(codebase: &Codebase, trial: &Trial) -> Value {
    let nest = at(codebase, &codebase.facts(trial.nest).location, Value::Null);
    let fields = json!({"nest": nest, "directive": trial.directive, "speedup": trial.speedup});
    at(codebase, &codebase.facts(trial.at).location, fields)
}

fn hot_loop(report: &Report, hot: &HotLoop) -> Value {
    let outcome = match hot.outcome {
        LoopOutcome::Chosen(_) => "chosen",
        LoopOutcome::Displaced(_) => "displaced",
        LoopOutcome::Blocked => "blocked",
        LoopOutcome::Unproven => "unproven",
        LoopOutcome::NotRequested => "not-requested",
        LoopOutcome::TooFine(_) => "too-fine",
        LoopOutcome::NoGain(_) | LoopOutcome::Outweighed(_) | LoopOutcome::TooBulky(_) => "no-gain",
        LoopOutcome::Rejected(_) => "rejected",
        LoopOutcome::NotTried => "not-tried",
    };
    let fields =
        json!({"share": hot.share, "outcome": outcome, "message": tuning::loop_outcome(report, hot)});
    at(report.codebase, &report.codebase.facts(hot.id).location, fields)
}
