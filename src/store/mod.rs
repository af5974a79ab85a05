//! The files that pragmatist leaves behind: written whole or not at all, and versioned.

mod files;
mod folder;
mod log;
mod private;

pub use files::{Rewrite, check_writable, replace, rewrite_all};
pub use folder::{
    BUILD_PATCH, OutputFolder, PATCH, REPORT_HTML, REPORT_JSON, SCRATCH, SMALL_PATCH, TRIAL_LOG,
};
pub use log::Log;
pub use private::{PrivateFolder, remove_tree};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("another pragmatist is using {0}; wait for it, or choose another folder with --out")]
    InUse(PathBuf),
    #[error("{0} changed since it was read, so nothing was applied; run pragmatist again")]
    Changed(PathBuf),
    #[error("{0} is read-only, so nothing was applied\nhelp: make it writable, and apply the patch")]
    ReadOnly(PathBuf),
    #[error("{0} is in the way, and pragmatist did not write it\nhelp: choose another folder with --out")]
    Occupied(PathBuf),
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, Unreadable),
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error("it has schema {0}, which this release does not know; a newer pragmatist may have written it")]
    Schema(u32),
}

/// A JSON document. Fields may be added within a schema; any other change takes a new number.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    schema: u32,
    #[serde(flatten)]
    content: T,
}

pub fn to_json(schema: u32, content: impl Serialize) -> String {
    format!("{:#}\n", serde_json::json!(Versioned { schema, content }))
}

fn from_json<T: DeserializeOwned>(schema: u32, bytes: &[u8]) -> Result<T, Unreadable> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let document: Versioned<serde_json::Value> = serde_json::from_slice(bytes)?;
    if document.schema != schema {
        return Err(Unreadable::Schema(document.schema));
    }
    Ok(serde_json::from_value(document.content)?)
}

/// A document that the user keeps, or `initial` where there is none yet.
pub fn load<T: DeserializeOwned>(schema: u32, path: Option<&Path>, initial: &[u8]) -> Result<T, Error> {
    match path.filter(|path| path.exists()) {
        Some(path) => read(schema, path),
        None => from_json(schema, initial).map_err(|why| Error::Read("the built-in default".into(), why)),
    }
}

/// A document that must be there.
pub fn read<T: DeserializeOwned>(schema: u32, path: &Path) -> Result<T, Error> {
    let document = fs::read(path).map_err(Unreadable::from).and_then(|bytes| from_json(schema, &bytes));
    document.map_err(|why| Error::Read(path.to_owned(), why))
}
