//! The output folder. Its lock file lists what pragmatist wrote there, and nothing else is ever replaced or removed.

use super::{Error, replace};
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use nix::fcntl::{Flock, FlockArg};
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub const PATCH: &str = "changes.patch";
pub const SMALL_PATCH: &str = "small.patch";
pub const BUILD_PATCH: &str = "build.patch";
pub const REPORT_JSON: &str = "report.json";
pub const REPORT_HTML: &str = "report.html";
pub const TRIAL_LOG: &str = "trials.jsonl";
pub const SCRATCH: &str = ".pragmatist-scratch";
const RESULTS: [&str; 5] = [PATCH, SMALL_PATCH, BUILD_PATCH, REPORT_JSON, REPORT_HTML];
const PREVIOUS: &str = "previous";
const LOGS: &str = "trials";
const LOCK: &str = ".pragmatist-lock";

/// Held by one run at a time.
pub struct OutputFolder {
    path: PathBuf,
    /// A line for each file that we wrote: its digest and its name.
    lock: Flock<File>,
}

fn entry(name: &str, bytes: &[u8]) -> String {
    format!("{} {name}", BASE64_STANDARD.encode(Sha256::digest(bytes)))
}

fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn earlier(name: &str) -> String {
    format!("{PREVIOUS}/{name}")
}

impl OutputFolder {
    /// Sets an earlier run's results aside, so that a failure neither leaves a stale patch nor loses one.
    pub fn claim(path: &Path) -> Result<Self, Error> {
        let failed = |error| Error::Write(path.to_owned(), error);
        let used_before = path.join(LOCK).exists();
        let mut needed = RESULTS.iter().chain([&TRIAL_LOG]).map(|name| path.join(name));
        if let Some(taken) = needed.find(|file| !used_before && is_there(file)) {
            return Err(Error::Occupied(taken));
        }
        fs::create_dir_all(path).map_err(failed)?;
        let lock =
            File::options().read(true).append(true).create(true).open(path.join(LOCK)).map_err(failed)?;
        let lock =
            Flock::lock(lock, FlockArg::LockExclusiveNonblock).map_err(|_| Error::InUse(path.to_owned()))?;
        let folder = Self { path: path.to_owned(), lock };
        folder.clear(used_before).map_err(failed)?;
        folder.write(PATCH, b"")?;
        Ok(folder)
    }

    fn clear(&self, used_before: bool) -> io::Result<()> {
        let mut listed = Vec::new();
        (&*self.lock).read_to_end(&mut listed)?;
        let listed: HashSet<_> = String::from_utf8_lossy(&listed).lines().map(str::to_owned).collect();
        // Format 1 kept no list, and had to itself all these names but two.
        let unlisted = |name: &str| {
            used_before && listed.is_empty() && !name.ends_with(SMALL_PATCH) && !name.ends_with(BUILD_PATCH)
        };
        let entry_now = |name: &str| {
            let file = Some(self.path.join(name)).filter(|file| !file.is_symlink())?;
            fs::read(file).ok().map(|bytes| entry(name, &bytes))
        };
        let is_ours = |name: &str| entry_now(name).is_some_and(|it| unlisted(name) || listed.contains(&it));
        let remove_ours =
            |name: &str| if is_ours(name) { fs::remove_file(self.path.join(name)) } else { Ok(()) };

        let mut kept = RESULTS
            .map(earlier)
            .iter()
            .filter(|name| is_ours(name))
            .filter_map(|it| entry_now(it))
            .collect_vec();
        if is_ours(PATCH) && fs::metadata(self.path.join(PATCH))?.len() > 0 {
            kept.clear();
            fs::create_dir_all(self.path.join(PREVIOUS))?;
            for name in RESULTS {
                remove_ours(&earlier(name))?;
                if is_ours(name) {
                    self.move_aside(&earlier(name))?;
                    fs::rename(self.path.join(name), self.path.join(earlier(name)))?;
                    kept.extend(entry_now(&earlier(name)));
                }
            }
        }
        RESULTS.iter().try_for_each(|name| remove_ours(name).and_then(|()| self.move_aside(name)))?;
        let logs = fs::read_dir(self.path.join(LOGS)).into_iter().flatten().flatten();
        let logs = logs.filter_map(|log| log.file_name().into_string().ok()).filter(|name| is_log(name));
        logs.collect_vec().iter().try_for_each(|name| remove_ours(&format!("{LOGS}/{name}")))?;
        self.lock.set_len(0)?;
        kept.iter().try_for_each(|line| writeln!(&*self.lock, "{line}"))
    }

    /// Frees a name that holds what the user put there or changed, and says so.
    pub fn move_aside(&self, name: &str) -> io::Result<()> {
        let file = self.path.join(name);
        let mut others = (1..).map(|number| self.path.join(format!("{name}.kept-{number}")));
        if is_there(&file)
            && let Some(free) = others.find(|other| !is_there(other))
        {
            fs::rename(&file, &free)?;
            let (file, free) = (file.display(), free.display());
            writeln!(io::stderr(), "warning: {file} is not as pragmatist wrote it, and is kept as {free}")
                .ok();
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder for temporary files that other machines must see.
    pub fn scratch(&self) -> Result<PathBuf, Error> {
        let path = self.path.join(SCRATCH);
        fs::create_dir_all(&path).map_err(|error| Error::Write(path.clone(), error)).map(|()| path)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let listed = writeln!(&*self.lock, "{}", entry(name, bytes));
        listed.map_err(|error| Error::Write(self.path.join(LOCK), error))?;
        replace(&self.path.join(name), bytes)
    }

    pub fn write_log(&self, number: usize, title: &str, bytes: &[u8]) -> Result<(), Error> {
        let name = format!("{LOGS}/{number:03}-{title}.log");
        let freed = fs::create_dir_all(self.path.join(LOGS)).and_then(|()| self.move_aside(&name));
        freed.map_err(|error| Error::Write(self.path.join(&name), error))?;
        self.write(&name, bytes)
    }
}

fn is_log(name: &str) -> bool {
    let parts = name.strip_suffix(".log").and_then(|stem| stem.split_once('-'));
    parts.is_some_and(|(number, _)| number.len() >= 3 && number.parse::<u32>().is_ok())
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
    fn a_new_folder_with_a_file_in_the_way_is_left_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(REPORT_HTML), "mine").unwrap();
        assert!(matches!(OutputFolder::claim(folder.path()), Err(Error::Occupied(_))));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn what_the_user_changed_or_added_outlasts_any_number_of_runs() {
        let folder = tempfile::tempdir().unwrap();
        let run = |text: &str| {
            let out = OutputFolder::claim(folder.path()).unwrap();
            out.write(PATCH, text.as_bytes()).unwrap();
            out.write_log(1, "baseline", text.as_bytes()).unwrap();
        };
        run("first");
        run("second");
        let own = [PATCH, "previous/changes.patch", "trials/001-baseline.log", "trials/2024-notes.log"];
        own.iter().for_each(|name| fs::write(folder.path().join(name), name).unwrap());
        ["third", "fourth", "fifth"].into_iter().for_each(run);
        let texts =
            walkdir::WalkDir::new(folder.path()).into_iter().flatten().filter(|it| it.file_name() != LOCK);
        let texts = texts.filter_map(|file| fs::read_to_string(file.path()).ok()).sorted().collect_vec();
        assert_eq!(texts, own.into_iter().chain(["fourth", "fifth", "fifth"]).sorted().collect_vec());
    }
}
