//! Results as JSON. Every field here is promised: add to them, and change none within a schema.

use super::Report;
use crate::analysis::{Location, LoopFacts, Reason, Warning};
use crate::store::Versioned;
use crate::tune::Survey;
use itertools::Itertools;
use serde_json::{Value, json};
use std::path::Path;

const SCHEMA: u32 = 1;

pub fn json(report: &Report) -> String {
    let survey = report.survey;
    let failures = survey.failures.iter();
    let mut content = json!({
        "root": survey.project.root.to_string_lossy(),
        "loops": survey.analysis.loops.iter().map(|facts| one_loop(report, facts)).collect_vec(),
        "warnings": survey.analysis.warnings.iter().map(|it| warning(survey, it)).collect_vec(),
        "errors": failures.map(|it| json!({"file": file(survey, &it.source), "message": it.message})).collect_vec(),
    });
    if let Some(patch) = &report.patch {
        content["patch"] = json!({
            "file": patch.path.to_string_lossy(),
            "loops": patch.changes.len(),
            "applied": patch.applied,
        });
    }
    format!("{:#}\n", json!(Versioned { schema: SCHEMA, content }))
}

fn file(survey: &Survey, path: &Path) -> String {
    survey.project.relative(path).to_string_lossy().into_owned()
}

/// An object with the place's fields first.
fn at(survey: &Survey, place: &Location, fields: Value) -> Value {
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
        "verdict": facts.verdict,
        "reasons": facts.reasons.iter().map(|why| reason(survey, why)).collect_vec(),
        "notes": facts.notes,
        "reductions": facts.reductions,
        "suspects": facts.suspects,
    });
    if let Some(change) = report.change_at(facts.id) {
        fields["change"] = json!({"directive": change.directive, "proven": change.proven});
    }
    at(survey, &facts.location, fields)
}

fn reason(survey: &Survey, reason: &Reason) -> Value {
    let labels = reason.labels.iter().map(|(place, label)| at(survey, place, json!({"message": label})));
    json!({"code": reason.code, "message": reason.message, "labels": labels.collect_vec(), "help": reason.help})
}

fn warning(survey: &Survey, warning: &Warning) -> Value {
    let fields = json!({"kind": warning.kind, "reason": reason(survey, &warning.reason), "fix": warning.fix});
    at(survey, &warning.location, fields)
}
