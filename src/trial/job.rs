//! One workload, run, watched and timed by a process of ours on the machine where it runs. That process
//! may have come through a launcher such as `srun`, whose waiting is then in no measurement.

use super::Error;
use super::board::{Board, Slot};
use super::process::{self, Exit, Group, Stop};
use crate::transform::Schedule;
use itertools::Itertools;
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// The hidden first argument that makes the program run a job, or with no job count its cores.
pub const RUNNER_ARGUMENT: &str = "--internal-run";
/// A launcher may print lines of its own, and put a label before ours.
const REPLY: &str = "pragmatist-reply ";
/// For a runner to end its program, and for a launcher to take its job out of the queue.
const GRACE: Duration = Duration::from_secs(5);
const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// What is done to a run at each interval.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Watch {
    #[default]
    Nothing,
    /// Counts which marks are raised.
    Sample,
    Pause {
        each: Duration,
        times: u32,
    },
    /// Stops the run once every timer that has a limit is over it, or one is over by the patience.
    Limits {
        seconds: Vec<Option<f64>>,
        patience: f64,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Never empty.
    pub words: Vec<OsString>,
    pub directory: OsString,
    pub environment: Vec<(String, OsString)>,
    /// Standard output and standard error.
    pub streams: [OsString; 2],
    /// For each timer or mark, the schedule that it sets.
    pub slots: Option<Vec<Option<Schedule>>>,
    pub watch: Watch,
    pub interval: Duration,
    pub timeout: Duration,
    /// Of the budget.
    pub time_left: Duration,
    pub most_output_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub exit: Exit,
    pub elapsed: Duration,
    pub slots: Vec<Slot>,
    pub samples: u32,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    Ran(Outcome),
    OutOfTime,
    Failed(String),
}

impl Job {
    /// `file` passes the job on, so the launcher's machine must see it.
    pub fn submit(&self, launcher: &[String], file: &Path) -> Result<Outcome, Error> {
        let written =
            postcard::to_stdvec(self).map_err(io::Error::other).and_then(|bytes| fs::write(file, bytes));
        written.map_err(|error| Error::Io(format!("write {}", file.display()), error))?;
        match ask(launcher, Some(file.as_os_str()))? {
            Reply::Ran(outcome) => Ok(outcome),
            Reply::OutOfTime => Err(Error::OutOfTime),
            Reply::Failed(why) => Err(Error::Runner(why)),
        }
    }

    fn run(&self) -> Result<Outcome, Error> {
        let failed = |error| Error::Io("keep the program's output".into(), error);
        let folder = tempfile::tempdir().map_err(failed)?;
        let board =
            self.slots.as_ref().map(|slots| Board::create(folder.path().join("board"), slots)).transpose()?;
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .current_dir(&self.directory)
            .envs(self.environment.iter().cloned())
            .envs(board.iter().map(|board| ("PRAGMATIST_BOARD", &board.path)))
            .stdout(create_anew(&self.streams[0]).map_err(failed)?)
            .stderr(create_anew(&self.streams[1]).map_err(failed)?);
        let read = || board.iter().flat_map(Board::read).collect_vec();
        let (mut hits, mut samples, start) = (vec![0; read().len()], 0, Instant::now());
        let watch = |group: &Group| {
            samples += 1;
            match &self.watch {
                Watch::Sample => hits
                    .iter_mut()
                    .zip(board.iter().flat_map(Board::active))
                    .for_each(|(hits, on)| *hits += u32::from(on)),
                Watch::Pause { each, times } if samples <= *times => group.pause(*each),
                Watch::Limits { seconds, patience } if has_lost(&read(), seconds, *patience) => {
                    return Some(Stop::Lost);
                }
                _ => {}
            }
            let printed: u64 =
                self.streams.iter().map(|path| fs::metadata(path).map_or(0, |it| it.len())).sum();
            (start.elapsed() > self.timeout)
                .then_some(Stop::Timeout)
                .or((printed > self.most_output_bytes).then_some(Stop::Flood))
        };
        let (exit, elapsed) =
            process::run(&mut command, start + self.time_left, self.interval, Duration::ZERO, watch)?;
        let slots = read().into_iter().zip(hits).map(|(slot, hits)| Slot { hits, ..slot }).collect();
        Ok(Outcome { exit, elapsed, slots, samples })
    }
}

fn has_lost(slots: &[Slot], limits: &[Option<f64>], patience: f64) -> bool {
    let overruns =
        slots.iter().zip(limits).filter_map(|(slot, limit)| Some(slot.seconds - (*limit)?)).collect_vec();
    overruns.iter().all(|&it| it > 0.0) || overruns.iter().any(|&it| it > patience)
}

/// Truncating instead would make some file systems flush the new data during the timing.
fn create_anew(path: &OsStr) -> io::Result<File> {
    fs::remove_file(path).ok();
    File::create(path)
}

/// The cores that a job gets through this launcher.
pub fn cores_behind(launcher: &[String]) -> Result<usize, Error> {
    process::catch_interrupts().map_err(|error| Error::Io("catch interrupts".into(), error))?;
    ask(launcher, None)
}

fn ask<T: DeserializeOwned>(launcher: &[String], job: Option<&OsStr>) -> Result<T, Error> {
    let failed = |error| Error::Io("start a run".into(), error);
    let runner = [std::env::current_exe().map_err(failed)?.into(), RUNNER_ARGUMENT.into()];
    let words =
        launcher.iter().map(OsString::from).chain(runner).chain(job.map(OsString::from)).collect_vec();
    let (exit, printed) =
        process::printed_by(Command::new(&words[0]).args(&words[1..]), Instant::now() + FOR_EVER, GRACE)?;
    let replies = printed.lines().filter_map(|line| serde_json::from_str(line.split_once(REPLY)?.1).ok());
    replies.exactly_one().map_err(|replies| {
        let name = if launcher.is_empty() {
            "the process that runs trials".into()
        } else {
            format!("--launcher {}", launcher[0])
        };
        Error::Runner(match replies.count() {
            0 => format!("{name} {exit} without a result:\n{}", printed.lines().tail(5).join("\n")),
            count => format!("{name} started {count} tasks\nhelp: ask for one, as with `srun -N1 -n1`"),
        })
    })
}

/// The runner's side. Nothing that the program starts outlives it, and it does not outlive its parent.
pub fn serve_job(file: Option<PathBuf>) -> String {
    let Some(file) = file else {
        return format!("{REPLY}{}\n", std::thread::available_parallelism().map_or(1, usize::from));
    };
    let run = || {
        let tied = prctl::set_child_subreaper(true).and(prctl::set_pdeathsig(Signal::SIGTERM));
        tied.map_err(io::Error::from)
            .and(process::catch_interrupts())
            .map_err(|error| Error::Io("watch a run".into(), error))?;
        let job =
            fs::read(&file).and_then(|bytes| postcard::from_bytes::<Job>(&bytes).map_err(io::Error::other));
        let advice = "help: the nodes must see the output folder, and this binary, under the same paths";
        job.map_err(|error| Error::Runner(format!("cannot read {}: {error}\n{advice}", file.display())))?
            .run()
    };
    let reply = match run() {
        Ok(outcome) => Reply::Ran(outcome),
        Err(Error::OutOfTime) => Reply::OutOfTime,
        Err(Error::Interrupted) => {
            Reply::Failed("a run was ended from outside, as by a scheduler's time limit".into())
        }
        Err(other) => Reply::Failed(other.to_string()),
    };
    end_orphans();
    format!("\n{REPLY}{}\n", serde_json::json!(reply))
}

/// A process that left the program's group has become our child by now, and its own children follow it.
fn end_orphans() {
    let own = std::process::id().to_string();
    while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok() {
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        let children = processes.filter_map(|entry| {
            let status = fs::read(entry.path().join("stat")).ok()?;
            let parent = String::from_utf8_lossy(&status).rsplit_once(") ")?.1.split(' ').nth(1)?.to_owned();
            entry.file_name().to_str()?.parse().ok().filter(|_| parent == own).map(Pid::from_raw)
        });
        if children
            .filter(|&child| kill(child, Signal::SIGKILL).and_then(|()| waitpid(child, None)).is_ok())
            .count()
            == 0
        {
            break;
        }
    }
}
