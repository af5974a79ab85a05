//! What is redirected into pragmatist reaches every run.

use super::{Error, process};
use crate::ir::raw_path;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, PipeReader, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

const MOST_BYTES: u64 = 1 << 30;
/// Scripts and CI often leave a pipe open that never carries anything.
const SILENCE: Duration = Duration::from_secs(10);
const LOOK_MILLISECONDS: u8 = 50;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Input {
    #[default]
    Nothing,
    /// A pipe. It may be meant for another command, so it is read only once the program asks for input.
    Unread,
    File {
        #[serde(with = "raw_path")]
        path: PathBuf,
        start: u64,
    },
}

/// One byte that stands in for unread input, and shows whether the program wants it.
pub struct Bait(PipeReader);

impl Bait {
    pub fn is_taken(&self) -> bool {
        !events(self.0.as_fd(), PollTimeout::ZERO).contains(PollFlags::POLLIN)
    }
}

fn events(file: BorrowedFd, wait: PollTimeout) -> PollFlags {
    let mut asked = [PollFd::new(file, PollFlags::POLLIN)];
    poll(&mut asked, wait).ok().and_then(|_| asked[0].revents()).unwrap_or(PollFlags::empty())
}

fn own_input() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

impl Input {
    pub fn of_this_process() -> Self {
        let Ok((mut file, found)) = own_input().and_then(|file| file.metadata().map(|it| (file, it))) else {
            return Self::Nothing;
        };
        let is_it = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (found.dev(), found.ino()))
        };
        match fs::read_link("/proc/self/fd/0").ok().filter(is_it) {
            Some(path) if found.is_file() => {
                Self::File { path, start: file.stream_position().unwrap_or_default() }
            }
            _ if found.file_type().is_char_device() || found.is_dir() => Self::Nothing,
            _ => Self::Unread,
        }
    }

    /// Reads the pipe to its end, into a file.
    pub fn kept_in(path: &Path, deadline: Instant) -> Result<Self, Error> {
        let failed = |error| Error::Io("keep the standard input for every run".into(), error);
        let (mut pipe, mut file) = (own_input().map_err(failed)?, File::create(path).map_err(failed)?);
        let (start, mut total, mut buffer) = (Instant::now(), 0, vec![0; 1 << 16]);
        loop {
            process::may_go_on(deadline)?;
            if events(pipe.as_fd(), LOOK_MILLISECONDS.into()).is_empty() {
                if total == 0 && start.elapsed() > SILENCE {
                    writeln!(
                        io::stderr(),
                        "warning: nothing came on standard input in {SILENCE:?}, so the runs get none"
                    )
                    .ok();
                    return Ok(Self::Nothing);
                }
                continue;
            }
            let length = pipe.read(&mut buffer).map_err(failed)?;
            total += length as u64;
            match length {
                0 => return Ok(Self::File { path: path.to_owned(), start: 0 }),
                _ if total > MOST_BYTES => {
                    return Err(failed(io::Error::other("it passes 1 GiB; redirect it from a file")));
                }
                _ => file.write_all(&buffer[..length]).map_err(failed)?,
            }
        }
    }

    pub fn open(&self) -> io::Result<(Stdio, Option<Bait>)> {
        Ok(match self {
            Self::Nothing => (Stdio::null(), None),
            Self::Unread => {
                let (reader, mut writer) = io::pipe()?;
                writer.write_all(b"\n")?;
                (reader.try_clone()?.into(), Some(Bait(reader)))
            }
            Self::File { path, start } => {
                let mut file = File::open(path)?;
                file.seek(SeekFrom::Start(*start))?;
                (file.into(), None)
            }
        })
    }
}
