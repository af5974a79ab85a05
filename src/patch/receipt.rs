//! A patch as `report.json` keeps it, with all that its proofs rest on, so that a compile can apply it
//! later or tell that it no longer holds. Paths are from the root. The fields are promised.

use super::Change;
use crate::codebase::{Codebase, Reading};
use crate::transform::Edit;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Default, Serialize, Deserialize)]
pub struct Receipt {
    edits: Vec<StoredEdit>,
    /// The digest of each of the user's files. Facts cross units, so a proof may rest on any of them.
    files: BTreeMap<String, String>,
    units: Vec<StoredUnit>,
    /// The functions and globals whose every use the proofs take to be known.
    #[serde(default)]
    closed: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredEdit {
    file: String,
    start: usize,
    end: usize,
    /// Base64, since a source may be in any encoding.
    text: String,
    directive: String,
}

#[derive(Serialize, Deserialize)]
struct StoredUnit {
    file: String,
    settings: Vec<String>,
    /// The digest of the text that it reads, wherever that lies.
    reads: String,
}

/// Why a patch does not hold for a compile.
#[derive(Debug, thiserror::Error)]
pub enum Stale {
    #[error("{0} has changed since tuning")]
    File(String),
    #[error("its flags differ from those at tuning in {0}")]
    Settings(String),
    #[error("it reads other headers, or takes other `#if` branches, than at tuning")]
    Reads,
    #[error("the report's edits are damaged")]
    Damaged,
    #[error("the patch edits {0}, a header, which a compile cannot swap in")]
    Header(String),
    #[error("it was no part of the tuning, and uses `{0}`, whose uses the proofs take to be known")]
    NewUse(String),
    #[error("it cannot be analysed: {0}")]
    Unparsed(String),
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(Sha256::digest(bytes))
}

pub fn digests(codebase: &Codebase) -> BTreeMap<&Path, String> {
    let files = codebase.readings.iter().flat_map(|reading| &reading.files).map(|(file, _)| file.as_path());
    files.unique().map(|file| (file, digest(codebase.sources.bytes(file)))).collect()
}

fn reads(reading: &Reading, digests: &BTreeMap<&Path, String>) -> String {
    let parts = reading.files.iter().map(|(file, skipped)| {
        let skipped = skipped.iter().map(|bytes| format!(" {}-{}", bytes.start, bytes.end));
        format!("{}{}", digests[file.as_path()], skipped.format(""))
    });
    digest(parts.sorted().dedup().join("\n"))
}

impl Receipt {
    pub fn new(codebase: &Codebase, changes: &[Change]) -> Self {
        if changes.is_empty() {
            return Self::default();
        }
        let name = |file: &Path| codebase.project.relative(file).to_string_lossy().into_owned();
        let edits = changes.iter().flat_map(|change| change.edits().map(move |edit| (edit, change)));
        let edits = edits.unique_by(|(edit, _)| *edit).map(|(edit, change)| StoredEdit {
            file: name(&edit.file),
            start: edit.bytes.start,
            end: edit.bytes.end,
            text: BASE64_STANDARD.encode(&edit.text),
            directive: change.directive.clone(),
        });
        let digests = digests(codebase);
        let units = codebase.readings.iter().map(|reading| StoredUnit {
            file: name(&reading.source),
            settings: reading.settings.clone(),
            reads: reads(reading, &digests),
        });
        Self {
            edits: edits.collect(),
            units: units.collect(),
            closed: codebase.closed_names.clone(),
            files: digests.iter().map(|(file, digest)| (name(file), digest.clone())).collect(),
        }
    }

    /// Where the root is now, if the source is one of the units. The project may have been moved or copied.
    pub fn root_for(&self, source: &Path, tuned_in: &Path) -> Option<PathBuf> {
        let holds = |root: &&Path| self.units.iter().any(|unit| root.join(&unit.file) == source);
        if source.starts_with(tuned_in) {
            return Some(tuned_in).filter(holds).map(Path::to_owned);
        }
        source.ancestors().filter(holds).last().map(Path::to_owned)
    }

    pub fn files(&self, root: &Path) -> impl Iterator<Item = PathBuf> {
        self.files.keys().map(move |file| root.join(file))
    }

    /// What keeps every unit from taking its edits. Each compile comes to the same answer.
    pub fn stale_for_all(&self, root: &Path) -> Option<Stale> {
        let is_changed = |(file, known): &(&String, &String)| {
            !fs::read(root.join(file)).is_ok_and(|bytes| digest(bytes) == **known)
        };
        let header = self.edits.iter().find(|edit| self.units.iter().all(|unit| unit.file != edit.file));
        let changed = || self.files.iter().find(is_changed).map(|(file, _)| Stale::File(file.clone()));
        header.map(|edit| Stale::Header(edit.file.clone())).or_else(changed)
    }

    /// Whether the codebase's units read a file that has edits.
    pub fn reaches(&self, codebase: &Codebase, root: &Path) -> bool {
        let mut read = codebase.readings.iter().flat_map(|reading| &reading.files);
        read.any(|(file, _)| self.edits.iter().any(|edit| root.join(&edit.file) == *file))
    }

    /// A file with edits that is not this source.
    pub fn other_edited_file(&self, source: &Path, root: &Path) -> Option<&str> {
        self.edits.iter().map(|edit| edit.file.as_str()).find(|file| root.join(file) != source)
    }

    /// For a unit that was no part of the tuning. One with a `main` of its own may link the tuned ones too.
    pub fn new_use(&self, codebase: &Codebase) -> Option<Stale> {
        self.closed.iter().find(|&name| codebase.outside_names.contains(name)).cloned().map(Stale::NewUse)
    }

    /// The edits of the files that the codebase's one unit reads, each with its directive.
    pub fn edits_for(&self, codebase: &Codebase, root: &Path) -> Result<Vec<(Edit, &str)>, Stale> {
        let Some(reading) = codebase.readings.first() else {
            return Err(Stale::Unparsed(codebase.failures.iter().map(|failure| &failure.message).join("\n")));
        };
        let units = self.units.iter().filter(|unit| root.join(&unit.file) == reading.source).collect_vec();
        let alike = units.iter().filter(|unit| unit.settings == reading.settings).collect_vec();
        // This holds for a unit with no edits too: proofs in the others may rest on it.
        if let ([], [tuned, ..]) = (&alike[..], &units[..]) {
            let both = tuned.settings.iter().chain(&reading.settings);
            let differing = both.filter(|it| !tuned.settings.contains(it) || !reading.settings.contains(it));
            return Err(Stale::Settings({ differing }.join(" ")));
        }
        let is_read =
            |edit: &&StoredEdit| reading.files.iter().any(|(file, _)| *file == root.join(&edit.file));
        let own = self.edits.iter().filter(is_read).collect_vec();
        let now = reads(reading, &digests(codebase));
        if alike.iter().all(|unit| unit.reads != now) {
            return Err(Stale::Reads);
        }
        let decoded = own.iter().map(|edit| {
            let text = BASE64_STANDARD.decode(&edit.text).ok().filter(|_| edit.start <= edit.end)?;
            Some((
                Edit { file: root.join(&edit.file), bytes: edit.start..edit.end, text },
                edit.directive.as_str(),
            ))
        });
        let edits: Vec<_> = decoded.collect::<Option<_>>().ok_or(Stale::Damaged)?;
        let plain = edits.iter().map(|(edit, _)| edit.clone()).collect_vec();
        codebase.sources.rewrite(&plain).map_err(|_| Stale::Damaged)?;
        Ok(edits)
    }
}
