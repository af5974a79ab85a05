//! Decides whether a program may make a change.

use super::calls::{self, Effect};
use super::{Escape, mirrored};
use crate::store::remove_tree;
use nix::unistd::{AccessFlags, access, getegid, geteuid};
use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, io};
use walkdir::WalkDir;

/// What they hold is no file of anybody's.
const KERNEL_FOLDERS: [&str; 2] = ["/proc", "/sys"];
/// Where any program may make a file of a new name, beside `TMPDIR`.
const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

pub struct Guard {
    writable: Vec<PathBuf>,
    covered: Vec<PathBuf>,
    /// An overlay then cannot copy up what belongs to another user or group.
    has_only_own_ids: bool,
    temporary: Vec<PathBuf>,
    changes: PathBuf,
    made: Mutex<Made>,
    escape: OnceLock<Escape>,
}

#[derive(Default)]
struct Made {
    in_overlays: HashSet<PathBuf>,
    /// These lie in the true temporary folders, and are taken away at the end.
    loose: HashSet<PathBuf>,
}

impl Guard {
    pub(super) fn new(
        writable: Vec<PathBuf>,
        covered: Vec<PathBuf>,
        has_only_own_ids: bool,
        changes: PathBuf,
    ) -> Self {
        let temporary = TEMPORARY_FOLDERS.map(PathBuf::from).into_iter().chain([env::temp_dir()]);
        Self {
            writable: writable.into_iter().chain(KERNEL_FOLDERS.map(PathBuf::from)).collect(),
            covered,
            has_only_own_ids,
            temporary: temporary.filter_map(|folder| folder.canonicalize().ok()).collect(),
            changes,
            made: Mutex::default(),
            escape: OnceLock::new(),
        }
    }

    /// Whether the thread may go on with the call that it is stopped at.
    pub(super) fn permits(&self, thread: i32) -> bool {
        let unread = || {
            // A thread that was killed meanwhile makes no call.
            let program = fs::read_link(format!("/proc/{thread}/exe"))
                .err()
                .filter(|it| it.kind() == io::ErrorKind::NotFound);
            program
                .is_none()
                .then(|| Escape { path: format!("/proc/{thread}").into(), beyond_overlays: true })
        };
        let objection = match calls::intended(thread) {
            Some(changes) => changes.iter().find_map(|(path, effect)| self.objection(path, *effect)),
            None => match unread() {
                None => return false,
                escape => escape,
            },
        };
        objection.map(|escape| self.escape.set(escape)).is_none()
    }

    /// The first change that was stopped.
    pub fn escape(&self) -> Option<Escape> {
        self.escape.get().cloned()
    }

    fn objection(&self, path: &Path, effect: Effect) -> Option<Escape> {
        let found = path.symlink_metadata().ok();
        if self.writable.iter().any(|folder| path.starts_with(folder))
            || changes_no_file(path, found.as_ref(), effect)
        {
            return None;
        }
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        let escape = |beyond_overlays| Escape { path: path.to_owned(), beyond_overlays };
        if let Some(cover) = self.covered.iter().find(|folder| path.starts_with(folder)) {
            let is_new = |it: &Path| made.in_overlays.contains(it);
            let moves_old_folder =
                effect == Effect::MoveAway && path.is_dir() && !path.ancestors().any(is_new);
            made.in_overlays.extend(found.is_none().then(|| path.to_owned()));
            let is_foreign = |it: Metadata| (it.uid(), it.gid()) != (geteuid().as_raw(), getegid().as_raw());
            let mut on_the_way =
                path.ancestors().take_while(|it| it != cover).flat_map(Path::symlink_metadata);
            return (moves_old_folder || self.has_only_own_ids && on_the_way.any(is_foreign))
                .then(|| escape(true));
        }
        if found.is_none() && self.temporary.iter().any(|folder| path.parent() == Some(folder)) {
            made.loose.insert(path.to_owned());
        }
        (!path.ancestors().any(|it| made.loose.contains(it))).then(|| escape(false))
    }

    /// Moves what was left in the temporary folders to the job's other changes. No program may still run.
    pub fn collect_loose(&self) -> io::Result<()> {
        let loose = std::mem::take(&mut self.made.lock().unwrap_or_else(PoisonError::into_inner).loose);
        let files = loose.iter().flat_map(|top| WalkDir::new(top).follow_root_links(false)).flatten();
        let copied = files.filter(|entry| entry.file_type().is_file()).try_for_each(|file| {
            let copy = mirrored(&self.changes, file.path());
            copy.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::copy(file.path(), copy).map(drop)
        });
        loose.iter().try_for_each(|top| remove_tree(top)).and(copied)
    }
}

/// The kernel will refuse the call, or it only opens a device, a pipe or a file without a name.
fn changes_no_file(path: &Path, found: Option<&Metadata>, effect: Effect) -> bool {
    let may_write = |path: &Path| access(path, AccessFlags::W_OK).is_ok();
    let may_add = path.parent().is_some_and(may_write);
    match (found, effect) {
        (None, Effect::Create | Effect::Replace | Effect::Write { creates: true }) => !may_add,
        (None, _) | (Some(_), Effect::Create) => true,
        (Some(found), Effect::Write { .. }) => {
            !(found.is_file() || found.file_type().is_block_device()) || !may_write(path)
        }
        (Some(found), _) => !may_add && !may_write(path) && found.uid() != geteuid().as_raw(),
    }
}
