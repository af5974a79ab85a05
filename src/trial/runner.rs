//! The process of ours that isolates and does one piece of work, on the machine where that runs. It may have
//! come through a launcher such as `srun`, whose waiting is then in no measurement.

use super::Error;
use super::isolation::{Confinement, Escape, Guard};
use super::job::{Job, Outcome};
use super::process::{self, Exit, Line};
use super::scratch::Scratch;
use crate::store::PrivateFolder;
use itertools::Itertools;
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io};

/// The hidden first argument that makes the program run a job, or with no job count its cores.
pub const RUNNER_ARGUMENT: &str = "--internal-run";
/// A launcher may print lines of its own, and put a label before ours.
const REPLY: &str = "pragmatist-reply ";
/// For a runner to end its program, and for a launcher to take its job out of the queue.
const GRACE: Duration = Duration::from_secs(5);
const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// Each tool's exit, and all that it printed.
pub type Printed = Vec<(Exit, String)>;

#[derive(Serialize, Deserialize)]
enum Work {
    Run(Box<Job>),
    /// Side by side.
    Tools(Vec<Line>),
}

#[derive(Serialize, Deserialize)]
struct Request {
    confinement: Confinement,
    work: Work,
    /// Of the budget.
    time_left: Duration,
}

#[derive(Serialize, Deserialize)]
enum Reply<T> {
    Done(T),
    Stopped(Escape),
    OutOfTime,
    Failed(String),
}

pub fn run_job(
    job: Job,
    scratch: &Scratch,
    launcher: &[String],
    time_left: Duration,
) -> Result<Outcome, Error> {
    submit(Work::Run(Box::new(job)), scratch, launcher, time_left)
}

pub fn run_tools(
    lines: Vec<Line>,
    scratch: &Scratch,
    launcher: &[String],
    time_left: Duration,
) -> Result<Printed, Error> {
    submit(Work::Tools(lines), scratch, launcher, time_left)
}

/// A file in the scratch folder passes the work on, so the launcher's machine must see that.
fn submit<T: DeserializeOwned>(
    work: Work,
    scratch: &Scratch,
    launcher: &[String],
    time_left: Duration,
) -> Result<T, Error> {
    let (request, file) =
        (Request { confinement: scratch.confinement(), work, time_left }, scratch.beside("job"));
    let written =
        postcard::to_stdvec(&request).map_err(io::Error::other).and_then(|bytes| fs::write(&file, bytes));
    written.map_err(|error| Error::Io(format!("write {}", file.display()), error))?;
    match ask(launcher, Some(file.as_os_str()))? {
        Reply::Done(result) => Ok(result),
        Reply::Stopped(escape) => Err(Error::Stopped(escape)),
        Reply::OutOfTime => Err(Error::OutOfTime),
        Reply::Failed(why) => Err(Error::Runner(why)),
    }
}

/// The cores that a job gets through this launcher.
pub fn cores_behind(launcher: &[String]) -> Result<usize, Error> {
    process::catch_interrupts().map_err(|error| Error::Io("catch interrupts".into(), error))?;
    ask(launcher, None)
}

fn ask<T: DeserializeOwned>(launcher: &[String], job: Option<&OsStr>) -> Result<T, Error> {
    let failed = |error| Error::Io("start a run".into(), error);
    let runner = [env::current_exe().map_err(failed)?.into(), RUNNER_ARGUMENT.into()];
    let words =
        launcher.iter().map(OsString::from).chain(runner).chain(job.map(OsString::from)).collect_vec();
    let (exit, printed) = process::printed_by(
        Command::new(&words[0]).args(&words[1..]),
        None,
        Instant::now() + FOR_EVER,
        GRACE,
    )?;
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
    let reply = match serve(&file) {
        Ok(result) => Reply::Done(result),
        Err(Error::Stopped(escape)) => Reply::Stopped(escape),
        Err(Error::OutOfTime) => Reply::OutOfTime,
        Err(Error::Interrupted) => {
            Reply::Failed("a run was ended from outside, as by a scheduler's time limit".into())
        }
        Err(other) => Reply::Failed(other.to_string()),
    };
    format!("\n{REPLY}{}\n", serde_json::json!(reply))
}

fn serve(file: &Path) -> Result<serde_json::Value, Error> {
    let failed = |error| Error::Io("watch a run".into(), error);
    let request =
        fs::read(file).and_then(|bytes| postcard::from_bytes::<Request>(&bytes).map_err(io::Error::other));
    let advice = "help: the nodes must see the output folder, and this binary, under the same paths";
    let request = request
        .map_err(|error| Error::Runner(format!("cannot read {}: {error}\n{advice}", file.display())))?;
    process::catch_interrupts().map_err(failed)?;
    let own = PrivateFolder::new(&env::temp_dir()).map_err(failed)?;
    let guard = request.confinement.enter(own.path()).map_err(Error::Stopped)?;
    // The kernel writes a core file past the guard.
    let tied = setrlimit(Resource::RLIMIT_CORE, 0, 0).and(prctl::set_child_subreaper(true));
    tied.and(prctl::set_pdeathsig(Signal::SIGTERM)).map_err(|error| failed(error.into()))?;
    let result = work(&request, &guard, own.path());
    end_orphans();
    request.confinement.leave();
    guard.collect_loose().map_err(|error| Error::Io("collect a run's temporary files".into(), error))?;
    guard.escape().map_or(result, |escape| Err(Error::Stopped(escape)))
}

fn work(request: &Request, guard: &Guard, own: &Path) -> Result<serde_json::Value, Error> {
    let deadline = Instant::now() + request.time_left;
    Ok(match &request.work {
        Work::Run(job) => serde_json::json!(job.run(guard, own, deadline)?),
        Work::Tools(lines) => {
            // A tool gets no grace: it has nothing to put in order.
            let run =
                |line: &Line| process::printed_by(&mut line.command(), Some(guard), deadline, Duration::ZERO);
            serde_json::json!(lines.par_iter().with_max_len(1).map(run).collect::<Result<Printed, _>>()?)
        }
    })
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
