//! Writes a file whole or not at all, and keeps its mode, its owner and the links to it.

use super::Error;
use nix::unistd::{AccessFlags, access};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

/// As the kernel's own limit.
const MOST_LINKS: usize = 40;

/// A file's bytes when they were read, and what they should become.
pub struct Rewrite<'a> {
    pub path: &'a Path,
    pub before: &'a [u8],
    pub after: Vec<u8>,
}

/// Touches no file unless all of them are writable and still as they were read, and all new texts fit on the disk.
pub fn rewrite_all(rewrites: &[Rewrite]) -> Result<(), Error> {
    for file in rewrites {
        if !fs::read(file.path).is_ok_and(|now| now == file.before) {
            return Err(Error::Changed(file.path.to_owned()));
        }
        if is_read_only(file.path) {
            return Err(Error::ReadOnly(file.path.to_owned()));
        }
    }
    let staged = rewrites.iter().map(|file| Staged::new(file.path, &file.after));
    staged.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(Staged::commit)
}

pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    Staged::new(path, bytes)?.commit()
}

/// Fails now if [`replace`] would fail later.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    if is_read_only(path) {
        return Err(Error::Write(path.to_owned(), io::Error::other("it is read-only")));
    }
    Staged::new(path, b"").map(drop)
}

/// The mode counts for root too, whom the kernel would let write.
fn is_read_only(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.permissions().readonly() || access(path, AccessFlags::W_OK).is_err())
}

/// Unlike `canonicalize`, it also follows a link to a file that is not there yet.
fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last().unwrap_or_default()
}

struct Staged<'a> {
    path: PathBuf,
    bytes: &'a [u8],
    copy: TempPath,
    /// A new file could not have the old one's owner, or its other names.
    in_place: bool,
}

impl<'a> Staged<'a> {
    fn new(named: &Path, bytes: &'a [u8]) -> Result<Self, Error> {
        let path = behind_links(named);
        let write = || -> io::Result<(NamedTempFile, bool)> {
            let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
            if !folder.is_dir() {
                return Err(io::Error::other(format!("there is no folder {}", folder.display())));
            }
            let everyone = fs::Permissions::from_mode(0o666);
            let mut copy = tempfile::Builder::new().permissions(everyone).tempfile_in(folder)?;
            let mut in_place = false;
            if let Ok(old) = fs::metadata(&path) {
                in_place = old.nlink() > 1 || fchown(&copy, Some(old.uid()), Some(old.gid())).is_err();
                copy.as_file().set_permissions(old.permissions())?;
            }
            copy.as_file_mut().write_all(bytes)?;
            Ok((copy, in_place))
        };
        let (copy, in_place) = write().map_err(|error| Error::Write(named.to_owned(), error))?;
        Ok(Self { path, bytes, copy: copy.into_temp_path(), in_place })
    }

    fn commit(self) -> Result<(), Error> {
        let Self { path, bytes, copy, in_place } = self;
        if !in_place {
            return copy.persist(&path).map_err(|failure| Error::Write(path, failure.error));
        }
        let written = File::options().write(true).open(&path).and_then(|mut file| {
            file.write_all(bytes)?;
            file.set_len(bytes.len() as u64)
        });
        written.map_err(|error| {
            let kept = copy.keep().map(|copy| format!("; its new text is in {}", copy.display()));
            Error::Write(path, io::Error::other(format!("{error}{}", kept.unwrap_or_default())))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_changed_or_read_only_file_stops_every_rewrite() {
        let folder = tempfile::tempdir().unwrap();
        let (a, b) = (folder.path().join("a"), folder.path().join("b"));
        fs::write(&a, "old").unwrap();
        fs::write(&b, "edited meanwhile").unwrap();
        let rewrites = [&a, &b].map(|path| Rewrite { path, before: b"old", after: b"new".to_vec() });
        assert!(matches!(rewrite_all(&rewrites), Err(Error::Changed(path)) if path == b));
        fs::write(&b, "old").unwrap();
        fs::set_permissions(&b, fs::Permissions::from_mode(0o444)).unwrap();
        assert!(matches!(rewrite_all(&rewrites), Err(Error::ReadOnly(path)) if path == b));
        assert_eq!(fs::read(&a).unwrap(), b"old");
    }

    #[test]
    fn replacing_keeps_the_mode_and_the_owner() {
        let file = NamedTempFile::new().unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
        // Only root can give a file away.
        fchown(&file, Some(1234), Some(4321)).ok();
        let traits = || fs::metadata(&file).map(|it| (it.mode(), it.uid(), it.gid())).unwrap();
        let before = traits();
        replace(file.path(), b"new").unwrap();
        assert_eq!(traits(), before);
    }

    #[test]
    fn replacing_keeps_links_of_both_kinds() {
        let folder = tempfile::tempdir().unwrap();
        let [file, soft, hard] = ["file", "soft", "hard"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink("file", &soft).unwrap();
        replace(&soft, b"a long first text").unwrap();
        fs::hard_link(&file, &hard).unwrap();
        replace(&soft, b"new").unwrap();
        assert!(soft.is_symlink());
        assert_eq!([&file, &hard].map(|path| fs::read(path).unwrap()), [b"new"; 2]);
    }
}
