//! The edits that a compile asks for: a stored patch's, or those that `annotate` would make.

use super::answer::{Answer, Level, Message};
use crate::transform::Edit;
use crate::tune::{self, Receipt, Survey};
use crate::{report, store};
use itertools::Itertools;
use serde::Deserialize;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Each with its directive.
pub type Edits = Vec<(Edit, String)>;

/// The part of `report.json` that a compile needs.
#[derive(Deserialize)]
struct StoredReport {
    root: PathBuf,
    patch: Option<StoredPatch>,
}

#[derive(Deserialize)]
struct StoredPatch {
    loops: usize,
    applied: bool,
    /// Schema 1 does not require it.
    receipt: Option<Receipt>,
}

/// The report's patch, and where its root is now. `None` when it has nothing to do with this source.
pub fn open(
    path: &Path,
    source: &Path,
    answer: &mut Answer,
) -> Result<Option<(Receipt, PathBuf)>, store::Error> {
    let path = if path.is_dir() { path.join(store::REPORT_JSON) } else { path.to_owned() };
    let StoredReport { root, patch } = store::read(report::SCHEMA, &path)?;
    answer.dependencies.push(path.canonicalize().unwrap_or_else(|_| path.clone()));
    let why = match patch {
        Some(StoredPatch { applied: true, .. } | StoredPatch { loops: 0, .. }) => return Ok(None),
        Some(StoredPatch { receipt: Some(receipt), .. }) => match receipt.root_for(source, &root) {
            Some(root) => return Ok(Some((receipt, root))),
            None => {
                "does not know this file; if it calls into the tuned ones, their proofs may not hold, so tune again"
            }
        },
        Some(_) => "does not say what its proofs rest on; tune again, or apply its changes.patch",
        None => "is an analysis with no patch; name the report of `tune` or `annotate`",
    };
    answer.say(
        Level::Warning,
        format!("compiles the original {}, since {} {why}", source.display(), path.display()),
    );
    Ok(None)
}

/// None, with a warning, once the patch no longer holds.
pub fn stored(
    survey: &Survey,
    (receipt, root): &(Receipt, PathBuf),
    name: &str,
    answer: &mut Answer,
) -> Edits {
    let edits = receipt.edits_for(survey, root).unwrap_or_else(|stale| {
        let advice = "tune again, or the patch may not hold for the program";
        answer.say(Level::Warning, format!("compiles the original {name}, since {stale}; {advice}"));
        Vec::new()
    });
    let is_other = |file: &PathBuf| survey.project.units.iter().all(|unit| unit.source != *file);
    answer.dependencies.extend(receipt.files(root).filter(|file| !edits.is_empty() && is_other(file)));
    edits.into_iter().map(|(edit, directive)| (edit, directive.to_owned())).collect()
}

pub fn automatic(survey: &Survey, name: &str, answer: &mut Answer) -> Result<Edits, tune::Error> {
    let changes = tune::annotate(survey, &survey.requested(&[])?, false);
    if let Some(place) = changes.first().and(survey.doubtful_condition.as_ref()) {
        let doubt = format!("the `#if` at {place} otherwise than the analysis");
        answer.say(
            Level::Warning,
            format!("adds no directive to {name}, since the compiler may decide {doubt}"),
        );
        return Ok(Vec::new());
    }
    let edits =
        changes.iter().flat_map(|change| change.edits().map(|edit| (edit.clone(), change.directive.clone())));
    Ok(edits.unique_by(|(edit, _)| edit.clone()).collect())
}

/// Those that can be made in `file` beside its `annotated` bytes. Each edit gets a message.
pub fn swappable(
    survey: &Survey,
    edits: Edits,
    file: &Path,
    annotated: &[Range<usize>],
) -> (Vec<Edit>, Vec<Message>) {
    let (mut made, mut messages) = (Vec::new(), Vec::new());
    for (edit, directive) in edits {
        let touches = |bytes: &Range<usize>| bytes.start <= edit.bytes.end && edit.bytes.start <= bytes.end;
        let (level, text) = if edit.file != file {
            let header = edit.file.display();
            (
                Level::Warning,
                format!("cannot swap in the edit of {header}, a header; apply the patch to get it"),
            )
        } else if annotated.iter().any(touches) {
            (Level::Warning, "cannot swap in this edit, which touches an annotation".to_owned())
        } else {
            made.push(edit.clone());
            (Level::Remark, format!("compiled with {directive}"))
        };
        messages.push(Message::at_edit(survey, level, &edit, text));
    }
    (made, messages)
}
