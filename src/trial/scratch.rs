//! The scratch copy of the project. All builds and runs happen here, and it is reset after each.

use super::{Error, process};
use crate::project::{Project, is_build_folder};
use crate::store::{self, OutputFolder};
use itertools::Itertools;
use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

pub struct Scratch {
    original: PathBuf,
    /// Where pragmatist was started.
    current: PathBuf,
    /// Holds the copy, and beside it whatever trials make.
    folder: PathBuf,
    pub root: PathBuf,
    /// What the copy held at first, by path from its root.
    pristine: HashMap<PathBuf, Stamp>,
    _removed_on_drop: TempDir,
}

/// With less room than this, output may have been cut short.
const LEAST_FREE_BYTES: u64 = 1 << 16;

/// The size and time of a file; nothing for a folder or a link.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(metadata: &Metadata) -> Stamp {
    metadata.is_file().then(|| (metadata.len(), metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH)))
}

impl Scratch {
    /// A configured build folder points at the original sources, so the project's `own_build` gets none.
    pub fn copy(project: &Project, parent: &Path, own_build: bool, deadline: Instant) -> Result<Self, Error> {
        let mut scratch = Self::empty(&project.root, &project.current, parent)?;
        let folder = scratch.folder.clone();
        let wanted = |entry: &DirEntry| {
            let is_configured =
                own_build && entry.depth() > 0 && entry.file_type().is_dir() && is_build_folder(entry.path());
            entry.path() != folder && !is_clutter(entry, project) && !is_configured
        };
        let entries = WalkDir::new(&project.root).into_iter().filter_entry(wanted).flatten();
        scratch.fill(entries.map(|entry| project.relative(entry.path()).to_owned()), deadline)?;
        Ok(scratch)
    }

    /// A second copy of the same files, beside this one.
    pub fn another(&self, deadline: Instant) -> Result<Self, Error> {
        let mut scratch =
            Self::empty(&self.original, &self.current, self.folder.parent().unwrap_or(&self.folder))?;
        scratch.fill(self.pristine.keys().sorted().cloned(), deadline)?;
        Ok(scratch)
    }

    fn empty(original: &Path, current: &Path, parent: &Path) -> Result<Self, Error> {
        let failed = |error| Error::Io("make a scratch folder (TMPDIR chooses where)".into(), error);
        let temporary = tempfile::Builder::new().prefix("pragmatist-").tempdir_in(parent).map_err(failed)?;
        let folder = temporary.path().canonicalize().map_err(failed)?;
        Ok(Self {
            original: original.to_owned(),
            current: current.to_owned(),
            root: folder.join("project"),
            folder,
            pristine: HashMap::new(),
            _removed_on_drop: temporary,
        })
    }

    fn fill(&mut self, paths: impl Iterator<Item = PathBuf>, deadline: Instant) -> Result<(), Error> {
        for path in paths {
            process::may_go_on(deadline).map_err(|error| match error {
                Error::OutOfTime => Error::TooLarge(self.original.clone()),
                other => other,
            })?;
            self.fetch(&path)?;
        }
        Ok(())
    }

    /// A full disk must not pass for a fault of the program or of a candidate.
    pub fn check_room(&self) -> Result<(), Error> {
        let disk = nix::sys::statvfs::statvfs(&self.folder).ok().filter(|disk| disk.blocks() > 0);
        let is_full = disk.is_some_and(|disk| {
            disk.blocks_available().saturating_mul(disk.fragment_size()) < LEAST_FREE_BYTES
        });
        if is_full { Err(self.disk_full()) } else { Ok(()) }
    }

    pub fn disk_full(&self) -> Error {
        Error::DiskFull(self.folder.parent().unwrap_or(&self.folder).to_owned())
    }

    /// The copy of the folder that pragmatist was started in, or else of the root.
    pub fn working_directory(&self) -> PathBuf {
        Some(self.counterpart(&self.current))
            .filter(|it| it.starts_with(&self.root))
            .unwrap_or_else(|| self.root.clone())
    }

    pub fn script(&self, template: &str, executable: &Path) -> String {
        self.redirect(template).replace("{exe}", &process::quoted(&executable.to_string_lossy()))
    }

    /// A place outside the copy.
    pub fn beside(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// The copy of an absolute path, or that path when it has none.
    pub fn counterpart(&self, path: &Path) -> PathBuf {
        let resolved = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        match resolved.strip_prefix(&self.original) {
            Ok(relative) if self.pristine.contains_key(relative) => self.root.join(relative),
            _ => resolved,
        }
    }

    /// Points the project's absolute paths in a flag or a command at the copy.
    pub fn redirect(&self, text: &str) -> String {
        let original = regex::escape(&self.original.to_string_lossy());
        let Ok(pattern) = regex::Regex::new(&format!(r#"(^|[\s"'=<>:,]){original}($|[/\s"';])"#)) else {
            return text.to_owned();
        };
        let copy = |found: &regex::Captures| format!("{}{}{}", &found[1], self.root.display(), &found[2]);
        pattern.replace_all(text, copy).into_owned()
    }

    /// The files made or changed since the last reset, by path from the root.
    pub fn written(&self) -> Vec<PathBuf> {
        let changed = |(path, now): &(PathBuf, Stamp)| now.is_some() && self.pristine.get(path) != Some(now);
        self.contents().filter(changed).map(|(path, _)| path).collect()
    }

    pub fn reset(&mut self) -> Result<(), Error> {
        let mut missing = self.pristine.clone();
        for (relative, now) in self.contents().collect::<Vec<_>>() {
            if self.pristine.get(&relative) == Some(&now) {
                missing.remove(&relative);
            } else {
                let path = self.root.join(&relative);
                fs::remove_file(&path)
                    .or_else(|_| fs::remove_dir_all(&path))
                    .map_err(|error| Error::Io(format!("remove {}", path.display()), error))?;
            }
        }
        let mut missing: Vec<_> = missing.into_keys().collect();
        missing.sort();
        missing.iter().try_for_each(|relative| self.fetch(relative))
    }

    /// Each folder comes after what it holds.
    fn contents(&self) -> impl Iterator<Item = (PathBuf, Stamp)> {
        WalkDir::new(&self.root).contents_first(true).into_iter().flatten().filter_map(|entry| {
            Some((entry.path().strip_prefix(&self.root).ok()?.to_owned(), stamp(&entry.metadata().ok()?)))
        })
    }

    fn fetch(&mut self, relative: &Path) -> Result<(), Error> {
        let (from, to) = (self.original.join(relative), self.root.join(relative));
        match self.copy_entry(&from, &to).and_then(|()| to.symlink_metadata()) {
            Ok(metadata) => {
                self.pristine.insert(relative.to_owned(), stamp(&metadata));
                Ok(())
            }
            // What we cannot read, the program could not read either.
            Err(error)
                if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound) =>
            {
                Ok(())
            }
            Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(self.disk_full()),
            Err(error) => Err(Error::Io(format!("copy {} to {}", from.display(), to.display()), error)),
        }
    }

    fn copy_entry(&self, from: &Path, to: &Path) -> io::Result<()> {
        let metadata = from.symlink_metadata()?;
        if metadata.is_dir() {
            fs::create_dir_all(to)
        } else if metadata.is_symlink() {
            let target = from.canonicalize()?;
            symlink(target.strip_prefix(&self.original).map_or(target.clone(), |to| self.root.join(to)), to)
        } else if metadata.is_file() {
            fs::copy(from, to)?;
            // With the old time, any later write shows, even within one tick of the clock.
            File::open(to)?.set_modified(metadata.modified()?)
        } else {
            Ok(())
        }
    }
}

/// Histories, caches and earlier results, unless the build uses them.
fn is_clutter(entry: &DirEntry, project: &Project) -> bool {
    let path = entry.path();
    entry.file_type().is_dir()
        && ([".git", ".hg", ".svn", store::SCRATCH].iter().any(|name| entry.file_name() == *name)
            || path.join("CACHEDIR.TAG").exists()
            || OutputFolder::is_one(path))
        && !project.units.iter().any(|unit| unit.source.starts_with(path) || unit.directory.starts_with(path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn copied() -> (TempDir, Scratch) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join(".git")).unwrap();
        fs::write(root.join("data"), "first").unwrap();
        symlink(root.join("data"), root.join("link")).unwrap();
        let project =
            Project { current: root.clone(), root, units: Vec::new(), excluded: Default::default() };
        (
            folder,
            Scratch::copy(&project, &std::env::temp_dir(), false, Instant::now() + Duration::from_secs(600))
                .unwrap(),
        )
    }

    #[test]
    fn writes_stay_in_the_copy_and_are_undone() {
        let (original, mut scratch) = copied();
        fs::write(scratch.root.join("link"), "other").unwrap();
        assert_eq!(scratch.written(), [Path::new("data")]);
        assert_eq!(fs::read(original.path().join("data")).unwrap(), b"first");
        fs::create_dir_all(scratch.root.join("new/folder")).unwrap();
        scratch.reset().unwrap();
        assert_eq!(fs::read(scratch.root.join("link")).unwrap(), b"first");
        assert!(!scratch.root.join("new").exists() && !scratch.root.join(".git").exists());
    }

    #[test]
    fn only_whole_paths_into_the_project_are_redirected() {
        let (_original, scratch) = copied();
        let (old, new) = (scratch.original.display(), scratch.root.display());
        let redirected = scratch.redirect(&format!("-DA=\"{old}/x\" {old}2 /up{old}"));
        assert_eq!(redirected, format!("-DA=\"{new}/x\" {old}2 /up{old}"));
    }
}
