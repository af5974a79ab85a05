//! The edits that a compile asks for: a stored patch's, or those that `annotate` would make.

use super::answer::{Answer, Level, Message};
use crate::codebase::{self, Codebase};
use crate::facts::{Warning, WarningKind};
use crate::ir::words;
use crate::patch::{self, Receipt, Stale};
use crate::transform::Edit;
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

/// A stored patch, as one compile meets it.
pub struct Tuned {
    receipt: Receipt,
    /// Where the root is now.
    root: PathBuf,
    /// The source was a part of the tuning.
    is_known: bool,
}

/// `None` when the report has no patch to compile.
pub fn open(path: &Path, source: &Path, answer: &mut Answer) -> Result<Option<Tuned>, store::Error> {
    let path = if path.is_dir() { path.join(store::REPORT_JSON) } else { path.to_owned() };
    let StoredReport { root, patch } = store::read(report::SCHEMA, &path)?;
    answer.dependencies.push(path.canonicalize().unwrap_or_else(|_| path.clone()));
    let why = match patch {
        Some(StoredPatch { applied: true, .. } | StoredPatch { loops: 0, .. }) => return Ok(None),
        Some(StoredPatch { receipt: Some(receipt), .. }) => {
            let moved = receipt.root_for(source, &root);
            return Ok(Some(Tuned { is_known: moved.is_some(), root: moved.unwrap_or(root), receipt }));
        }
        Some(_) => "does not say what its proofs rest on; tune again, or apply its changes.patch",
        None => "is an analysis with no patch; name the report of `tune` or `annotate`",
    };
    answer.say(
        Level::Warning,
        format!("compiles the original {}, since {} {why}", source.display(), path.display()),
    );
    Ok(None)
}

impl Tuned {
    /// The edits of the codebase's one unit, if the whole patch holds.
    pub fn edits(&self, codebase: &Codebase, file: &Path, name: &str, answer: &mut Answer) -> Edits {
        let Self { receipt, root, is_known } = self;
        let stale_for_all = || receipt.stale_for_all(root);
        let own = match is_known {
            true => receipt.edits_for(codebase, root),
            false => receipt.new_use(codebase).map_or(Ok(Vec::new()), Err),
        };
        let is_concerned = own.is_err() || receipt.reaches(codebase, root);
        let stale = match (is_concerned.then(stale_for_all).flatten(), own) {
            (Some(stale), _) => stale,
            (None, Ok(edits)) => {
                let others = receipt.files(root).filter(|other| !edits.is_empty() && other != file);
                answer.dependencies.extend(others);
                if !is_known {
                    answer.say(
                        Level::Warning,
                        format!("compiles the original {name}, since the report does not know this file"),
                    );
                }
                return edits.into_iter().map(|(edit, directive)| (edit, directive.to_owned())).collect();
            }
            // No compile can take back the edits of another, whose proofs may rest on this unit.
            (None, Err(stale)) => match receipt.other_edited_file(file, root) {
                Some(other) => {
                    let advice = "tune again, or build without `apply`";
                    answer.say(Level::Error, format!("{other} is built with the patch, which does not hold for {name}, since {stale}; {advice}"));
                    return Vec::new();
                }
                None => stale,
            },
        };
        let advice =
            if matches!(stale, Stale::Header(_)) { "apply changes.patch instead" } else { "tune again" };
        answer.say(Level::Warning, format!("compiles the original {name}, since {stale}; {advice}"));
        Vec::new()
    }
}

pub fn automatic(codebase: &mut Codebase, answer: &mut Answer) -> Result<Edits, codebase::Error> {
    let requested = codebase.requested(&[])?;
    let changes = patch::annotate(codebase, &requested, false);
    for facts in codebase.withheld.iter().map(|&id| codebase.facts(id)) {
        let why = facts.reasons().first().map(|why| format!("no directive is added here: {}", why.message));
        answer.messages.extend(why.map(|text| Message::at(Level::Warning, &facts.location, text)));
    }
    // A compile can swap in one file's text, and a change must be made whole or not at all.
    let whole = changes.iter().filter(|change| change.edits().map(|it| &it.file).all_equal());
    let edits = whole.flat_map(|change| change.edits().map(|edit| (edit.clone(), change.directive.clone())));
    Ok(edits.chain(without_races(codebase)).unique_by(|(edit, _)| edit.clone()).collect())
}

/// `auto` needs `-fopenmp`, which also wakes the program's own directives. One that surely races is left out.
fn without_races(codebase: &Codebase) -> impl Iterator<Item = (Edit, String)> {
    let races = codebase.analysis.warnings.iter().filter(|warning| warning.kind == WarningKind::Race);
    races.filter_map(|Warning { location, .. }| {
        let text =
            str::from_utf8(codebase.sources.bytes(&location.file).get(location.bytes.clone())?).ok()?;
        let edit = Edit { file: location.file.clone(), bytes: location.bytes.clone(), text: Vec::new() };
        // Without its `for`, a region around it would run the whole loop on each thread.
        let is_whole = words(text).take(4).eq(["pragma", "omp", "parallel", "for"]);
        is_whole.then(|| (edit, "no directive, since this one races".to_owned()))
    })
}

fn touches(edit: &Edit, annotated: &[Range<usize>]) -> bool {
    annotated.iter().any(|bytes| bytes.start <= edit.bytes.end && edit.bytes.start <= bytes.end)
}

/// Those that can be made in `file` beside its `annotated` bytes. Each edit gets a message.
pub fn swappable(
    codebase: &Codebase,
    edits: Edits,
    file: &Path,
    annotated: &[Range<usize>],
) -> (Vec<Edit>, Vec<Message>) {
    let (mut made, mut messages) = (Vec::new(), Vec::new());
    for (edit, directive) in edits {
        let (level, text) = if edit.file != file {
            let header = edit.file.display();
            (
                Level::Warning,
                format!("cannot swap in the edit of {header}, a header; apply the patch to get it"),
            )
        } else if touches(&edit, annotated) {
            (Level::Warning, "cannot swap in this edit, which touches an annotation".to_owned())
        } else {
            made.push(edit.clone());
            (Level::Remark, format!("compiled with {directive}"))
        };
        messages.push(Message::at_edit(codebase, level, &edit, text));
    }
    (made, messages)
}
