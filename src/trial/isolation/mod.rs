//! Keeps a build or a run away from the user's files. This is the runner's side.
//!
//! An overlay lets a program write at its usual paths. A guard sees every call that would change a file, and
//! stops the program before one that neither an overlay nor the scratch folder takes.

mod calls;
mod guard;
mod overlay;
mod trace;

pub use guard::Guard;
pub use trace::{follow, traced};

use crate::ir::raw_path;
use nix::mount::{MntFlags, umount2};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Where a job may write.
#[derive(Serialize, Deserialize)]
pub struct Confinement {
    #[serde(with = "raw_path")]
    pub scratch: PathBuf,
    /// The folders that get an overlay. None lies in another.
    pub covered: Vec<OsString>,
}

/// Why a job was stopped, or could not start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Escape {
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    /// An overlay is there or was asked for, and cannot do what is needed.
    pub beyond_overlays: bool,
}

/// What a job left outside the scratch folder lies in here, under its absolute path.
pub fn changes_in(scratch: &Path) -> PathBuf {
    layer_in(scratch).join("changes")
}

/// It is removed after each job.
pub fn layer_in(scratch: &Path) -> PathBuf {
    scratch.join("layer")
}

/// The place of an absolute path in a tree that mirrors the file system.
pub fn mirrored(tree: &Path, path: &Path) -> PathBuf {
    tree.join(path.strip_prefix("/").unwrap_or(path))
}

impl Confinement {
    /// Must come before this process starts a thread. `own` is a further folder that jobs may write to.
    pub fn enter(&self, own: &Path) -> Result<Guard, Escape> {
        let covered: Vec<PathBuf> = self.covered.iter().map(PathBuf::from).collect();
        let writable = vec![self.scratch.clone(), own.to_owned()];
        let mut has_only_own_ids = false;
        if let Some(first) = covered.first() {
            let failed = |_| Escape { path: first.clone(), beyond_overlays: true };
            has_only_own_ids = overlay::enter_namespace().map_err(failed)?;
            overlay::cover(&covered, &self.scratch, &writable).map_err(failed)?;
        }
        Ok(Guard::new(writable, covered, has_only_own_ids, changes_in(&self.scratch)))
    }

    /// Lets this process see the true files again, to remove its own.
    pub fn leave(&self) {
        for folder in &self.covered {
            umount2(folder.as_os_str(), MntFlags::MNT_DETACH).ok();
        }
    }
}
