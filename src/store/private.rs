//! A temporary folder that only the user can enter, and that does not outlast the next run.

use nix::fcntl::{Flock, FlockArg};
use nix::unistd::geteuid;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "pragmatist-";
/// Locked for as long as the folder is in use. It also tells our folders from others of a like name.
const IN_USE: &str = ".pragmatist-in-use";
const ONLY_THE_USER: u32 = 0o700;

pub struct PrivateFolder {
    path: PathBuf,
    lock: Option<Flock<File>>,
}

fn lock(file: File) -> io::Result<Flock<File>> {
    Flock::lock(file, FlockArg::LockExclusiveNonblock).map_err(|(_, error)| error.into())
}

impl PrivateFolder {
    pub fn temporary() -> io::Result<Self> {
        Self::new(&std::env::temp_dir())
    }

    pub fn new(parent: &Path) -> io::Result<Self> {
        let private = Permissions::from_mode(ONLY_THE_USER);
        let made = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(private)
            .tempdir_in(parent.canonicalize()?)?;
        let mut folder = Self { path: made.keep(), lock: None };
        // Under its final name the file must never be seen unlocked. Some cluster file systems have no locks.
        let unnamed = folder.path.join("lock");
        if let Ok(held) = lock(File::create(&unnamed)?) {
            fs::rename(unnamed, folder.path.join(IN_USE))?;
            folder.lock = Some(held);
        }
        Ok(folder)
    }

    /// Removes the folders of runs that were killed.
    pub fn sweep(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == geteuid().as_raw());
            if is_ours
                && let Ok(held) = File::options().write(true).open(entry.path().join(IN_USE)).and_then(lock)
            {
                drop(Self { path: entry.path(), lock: Some(held) });
            }
        }
    }

    /// Absolute, with links resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for PrivateFolder {
    /// The mark goes last, so that a removal that is cut short is finished by the next run.
    fn drop(&mut self) {
        let contents = fs::read_dir(&self.path).into_iter().flatten().flatten();
        contents
            .filter(|entry| entry.file_name() != IN_USE)
            .for_each(|entry| drop(remove_tree(&entry.path())));
        // NFS keeps a file that is open, and with it the folder.
        self.lock = None;
        remove_tree(&self.path).ok();
    }
}

/// Removes a file or a folder, whatever modes a program has left in it. It follows no link.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(metadata) if metadata.is_dir() => {
            fs::set_permissions(path, Permissions::from_mode(ONLY_THE_USER))?;
            fs::read_dir(path)?.try_for_each(|entry| remove_tree(&entry?.path()))?;
            fs::remove_dir(path)
        }
        Ok(_) => fs::remove_file(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_only_our_folders_that_nobody_holds() {
        let parent = tempfile::tempdir().unwrap();
        let live = PrivateFolder::new(parent.path()).unwrap();
        let [dead, foreign] = ["pragmatist-dead", "pragmatist-notes"].map(|name| parent.path().join(name));
        [&dead, &foreign].iter().for_each(|folder| fs::create_dir_all(folder.join("deep")).unwrap());
        fs::write(dead.join(IN_USE), "").unwrap();
        std::os::unix::fs::symlink(&foreign, dead.join("link")).unwrap();
        PrivateFolder::sweep(parent.path());
        assert!(live.path().exists() && foreign.join("deep").exists() && !dead.exists());
        assert_eq!(live.path().metadata().unwrap().mode() & 0o777, ONLY_THE_USER);
    }
}
