//! The files that pragmatist leaves behind: written whole or not at all, and versioned.

mod log;

pub use log::Log;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempPath;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("another pragmatist is using {0}; wait for it, or choose another folder with --out")]
    InUse(PathBuf),
    #[error("{0} changed since it was read, so nothing was applied; run pragmatist again")]
    Changed(PathBuf),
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

pub const PATCH: &str = "changes.patch";
pub const REPORT_JSON: &str = "report.json";
pub const REPORT_HTML: &str = "report.html";
pub const TRIAL_LOG: &str = "trials.jsonl";
pub const SCRATCH: &str = ".pragmatist-scratch";
const PREVIOUS: &str = "previous";
const LOGS: &str = "trials";
const LOCK: &str = ".pragmatist-lock";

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

/// The output folder, held by one run at a time.
pub struct OutputFolder {
    path: PathBuf,
    _lock: nix::fcntl::Flock<File>,
}

impl OutputFolder {
    /// Sets an earlier run's results aside, so that a failure neither leaves a stale patch nor loses one.
    pub fn claim(path: &Path) -> Result<Self, Error> {
        let failed = |error| Error::Write(path.to_owned(), error);
        fs::create_dir_all(path).map_err(failed)?;
        let used_before = path.join(LOCK).exists();
        let lock = File::create(path.join(LOCK)).map_err(failed)?;
        let lock = nix::fcntl::Flock::lock(lock, nix::fcntl::FlockArg::LockExclusiveNonblock)
            .map_err(|_| Error::InUse(path.to_owned()))?;
        if used_before {
            fs::remove_dir_all(path.join(SCRATCH)).ok();
            if fs::metadata(path.join(PATCH)).is_ok_and(|patch| patch.len() > 0) {
                fs::create_dir_all(path.join(PREVIOUS)).map_err(failed)?;
                for name in [PATCH, REPORT_JSON, REPORT_HTML] {
                    fs::rename(path.join(name), path.join(PREVIOUS).join(name)).ok();
                }
            }
            let logs = fs::read_dir(path.join(LOGS)).into_iter().flatten().flatten().map(|log| log.path());
            let reports = [REPORT_JSON, REPORT_HTML].map(|name| path.join(name));
            for stale in logs.filter(|log| is_log(log)).chain(reports) {
                fs::remove_file(stale).ok();
            }
        }
        let folder = Self { path: path.to_owned(), _lock: lock };
        folder.write(PATCH, b"")?;
        Ok(folder)
    }

    /// Whether some run has used `path` for its output.
    pub fn is_one(path: &Path) -> bool {
        path.join(LOCK).exists()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder for temporary files. The next run removes whatever a killed one left in it.
    pub fn scratch(&self) -> Result<PathBuf, Error> {
        let path = self.path.join(SCRATCH);
        fs::create_dir_all(&path).map_err(|error| Error::Write(path.clone(), error)).map(|()| path)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        replace(&self.path.join(name), bytes)
    }

    pub fn write_log(&self, number: usize, title: &str, bytes: &[u8]) -> Result<(), Error> {
        let logs = self.path.join(LOGS);
        fs::create_dir_all(&logs).map_err(|error| Error::Write(logs.clone(), error))?;
        replace(&logs.join(format!("{number:03}-{title}.log")), bytes)
    }
}

fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(|first: char| first.is_ascii_digit()) && name.ends_with(".log")
}

/// A file's bytes when they were read, and what they should become.
pub struct Rewrite<'a> {
    pub path: &'a Path,
    pub before: &'a [u8],
    pub after: Vec<u8>,
}

/// Touches no file unless all of them are still as they were read, and all new texts fit on the disk.
pub fn rewrite_all(rewrites: &[Rewrite]) -> Result<(), Error> {
    let changed = |file: &&Rewrite| !fs::read(file.path).is_ok_and(|now| now == file.before);
    if let Some(file) = rewrites.iter().find(changed) {
        return Err(Error::Changed(file.path.to_owned()));
    }
    let staged = rewrites.iter().map(|file| stage(file.path, &file.after)).collect::<Result<Vec<_>, _>>()?;
    staged.into_iter().zip(rewrites).try_for_each(|(staged, file)| commit(staged, file.path))
}

/// Writes a file atomically, keeping its permissions.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    commit(stage(path, bytes)?, path)
}

fn stage(path: &Path, bytes: &[u8]) -> Result<TempPath, Error> {
    let write = || -> io::Result<TempPath> {
        let mut file = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        file.as_file_mut().write_all(bytes)?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        Ok(file.into_temp_path())
    };
    write().map_err(|error| Error::Write(path.to_owned(), error))
}

fn commit(staged: TempPath, path: &Path) -> Result<(), Error> {
    staged.persist(path).map_err(|failure| Error::Write(path.to_owned(), failure.error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_runs_cannot_share_a_folder() {
        let folder = tempfile::tempdir().unwrap();
        let _first = OutputFolder::claim(folder.path()).unwrap();
        assert!(matches!(OutputFolder::claim(folder.path()), Err(Error::InUse(_))));
    }

    #[test]
    fn one_changed_file_stops_every_rewrite() {
        let folder = tempfile::tempdir().unwrap();
        let (a, b) = (folder.path().join("a"), folder.path().join("b"));
        fs::write(&a, "old").unwrap();
        fs::write(&b, "edited meanwhile").unwrap();
        let rewrites = [&a, &b].map(|path| Rewrite { path, before: b"old", after: b"new".to_vec() });
        assert!(matches!(rewrite_all(&rewrites), Err(Error::Changed(path)) if path == b));
        assert_eq!(fs::read(&a).unwrap(), b"old");
    }

    #[test]
    fn replacing_keeps_permissions() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
        replace(file.path(), b"new").unwrap();
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
    }
}
