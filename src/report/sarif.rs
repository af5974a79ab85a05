//! Results as SARIF 2.1.0, for editors and code review.

use super::{Report, reasons, verdict_name};
use crate::codebase::Codebase;
use crate::facts::{Location, LoopFacts, Reason, Verdict, Warning};
use crate::patch;
use crate::transform::{Edit, repaired};
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const ROOT: &str = "ROOT";
/// The only one that GitHub reads.
const FINGERPRINT: &str = "primaryLocationLineHash";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn sarif(report: &Report) -> String {
    let codebase = report.codebase;
    let warnings = codebase.analysis.warnings.iter().map(|it| warning(codebase, it));
    let mut results = codebase.listed().map(|facts| one_loop(report, facts)).chain(warnings).collect_vec();
    number_the_alike(&mut results);
    let rules = results.iter().filter_map(|result| result["ruleId"].as_str()).unique().map(rule);
    let failures = codebase.failures.iter().map(|failure| {
        let place = json!({"physicalLocation": {"artifactLocation": artifact(codebase, &failure.source)}});
        json!({"level": "error", "message": message(&failure.message), "locations": [place]})
    });
    let run = json!({
        "tool": {"driver": {"name": "pragmatist", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec()}},
        "invocations": [{"executionSuccessful": codebase.failures.is_empty(), "toolExecutionNotifications": failures.collect_vec()}],
        "originalUriBaseIds": {ROOT: {"uri": format!("file://{}", uri(&top(codebase).join("")))}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    });
    format!(
        "{:#}\n",
        json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
    )
}

fn rule(code: &str) -> Value {
    let meaning = reasons::meaning(code).unwrap_or_else(|| code.to_owned());
    let (text, markdown) = (reasons::explanation(code), reasons::section(code));
    json!({
        "id": code,
        "shortDescription": message(meaning.split_inclusive(". ").next().unwrap_or_default().trim_end()),
        "fullDescription": message(&meaning),
        "help": {"text": text.as_ref().unwrap_or(&meaning), "markdown": markdown.unwrap_or(&meaning)},
    })
}

/// It follows the first line's words, so that it outlasts edits elsewhere in the file.
fn fingerprint(codebase: &Codebase, place: &Location) -> String {
    let text = codebase.sources.bytes(&place.file).get(place.bytes.clone()).unwrap_or_default();
    let line = text.iter().take_while(|&&it| it != b'\n').filter(|it| !it.is_ascii_whitespace());
    BASE64_STANDARD.encode(&Sha256::digest(line.copied().collect_vec())[..12])
}

fn number_the_alike(results: &mut [Value]) {
    let mut seen: HashMap<String, usize> = HashMap::new();
    for result in results {
        let file = result["locations"][0]["physicalLocation"]["artifactLocation"].to_string();
        let own = &mut result["partialFingerprints"][FINGERPRINT];
        let count = seen.entry(format!("{file}{own}")).or_default();
        *count += 1;
        *own = format!("{}:{count}", own.as_str().unwrap_or_default()).into();
    }
}

/// GitHub takes paths from the top of the repository, which may lie above the project.
fn top(codebase: &Codebase) -> &Path {
    let root = &codebase.project.root;
    root.ancestors().find(|it| it.join(".git").exists()).unwrap_or(root)
}

/// With a patch, the fixes are its changes. With none, each safe loop offers the cost model's directive.
fn one_loop(report: &Report, facts: &LoopFacts) -> Value {
    let (codebase, verdict) = (report.codebase, verdict_name(facts.verdict()));
    let change = match report.patch {
        Some(_) => report.change_at(facts.id).cloned(),
        None => patch::suggested(codebase, facts).filter(|_| codebase.project.may_edit(&facts.location.file)),
    };
    let reasons = facts.reasons();
    let sentences = reasons.iter().map(explained).chain(facts.notes.iter().cloned());
    let text =
        std::iter::once(format!("This {} is {verdict}", facts.construct.noun())).chain(sentences).join("; ")
            + ".";
    let refusal = reasons.first().filter(|_| facts.verdict() > Verdict::Guarded);
    let rule = refusal.map_or(verdict, |reason| reason.code);
    let fix = change.map(|change| fix(codebase, &change.directive, change.edits()));
    result(codebase, (rule, "note"), &text, &facts.location, &reasons, fix)
}

fn warning(codebase: &Codebase, Warning { location, reason, fix: text, .. }: &Warning) -> Value {
    let edit =
        |text: &str| Edit { file: location.file.clone(), bytes: location.bytes.clone(), text: text.into() };
    let fix = text.as_ref().map(repaired).map(|text| fix(codebase, &text, [&edit(&text)].into_iter()));
    result(
        codebase,
        (reason.code, "warning"),
        &explained(reason),
        location,
        std::slice::from_ref(reason),
        fix,
    )
}

fn explained(reason: &Reason) -> String {
    format!("{}{}", reason.message, reason.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default())
}

fn result(
    codebase: &Codebase,
    (rule, level): (&str, &str),
    text: &str,
    place: &Location,
    reasons: &[Reason],
    fix: Option<Value>,
) -> Value {
    let physical = |place: &Location| {
        let source = codebase.sources.bytes(&place.file);
        let region = lines(source, &place.bytes).unwrap_or_else(|| json!({"startLine": place.line.max(1)}));
        json!({"artifactLocation": artifact(codebase, &place.file), "region": region})
    };
    let labels =
        reasons.iter().flat_map(|reason| &reason.labels).filter(|(_, label)| !label.is_empty()).enumerate();
    let related = labels.map(|(id, (place, label))| json!({"id": id, "physicalLocation": physical(place), "message": message(label)}));
    json!({
        "ruleId": rule,
        "level": level,
        "message": message(text),
        "locations": [{"physicalLocation": physical(place)}],
        "relatedLocations": related.collect_vec(),
        "partialFingerprints": {FINGERPRINT: fingerprint(codebase, place)},
        "fixes": Vec::from_iter(fix),
    })
}

fn fix<'e>(codebase: &Codebase, description: &str, edits: impl Iterator<Item = &'e Edit>) -> Value {
    let replacement = |edit: &Edit| {
        let source = codebase.sources.bytes(&edit.file);
        let edit = edit.narrowed(source);
        match (str::from_utf8(source).ok().and(lines(source, &edit.bytes)), str::from_utf8(&edit.text)) {
            (Some(region), Ok(text)) => json!({"deletedRegion": region, "insertedContent": {"text": text}}),
            _ => json!({
                "deletedRegion": {"byteOffset": edit.bytes.start, "byteLength": edit.bytes.len()},
                "insertedContent": {"binary": BASE64_STANDARD.encode(&edit.text)},
            }),
        }
    };
    let files = edits.sorted_by_key(|edit| (&edit.file, edit.bytes.start)).chunk_by(|edit| &edit.file);
    let changes = files.into_iter().map(|(file, edits)| {
        json!({"artifactLocation": artifact(codebase, file), "replacements": edits.map(replacement).collect_vec()})
    });
    json!({"description": message(description), "artifactChanges": changes.collect_vec()})
}

/// `None` when the file's text is not at hand.
fn lines(source: &[u8], bytes: &Range<usize>) -> Option<Value> {
    let position = |offset: usize| {
        let before = source.get(..offset)?;
        let last = String::from_utf8_lossy(before.rsplit(|&byte| byte == b'\n').next()?);
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        Some((line, 1 + last.trim_start_matches('\u{feff}').chars().count()))
    };
    let (start, end) = (position(bytes.start)?, position(bytes.end)?);
    Some(json!({"startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1}))
}

/// A single brace would start a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn artifact(codebase: &Codebase, file: &Path) -> Value {
    match file.strip_prefix(top(codebase)) {
        Err(_) => json!({"uri": format!("file://{}", uri(file))}),
        Ok(inside) => json!({"uri": uri(inside), "uriBaseId": ROOT}),
    }
}

fn uri(path: &Path) -> String {
    percent_encode(path.as_os_str().as_bytes(), ESCAPED).to_string()
}
