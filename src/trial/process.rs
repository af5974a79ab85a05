//! Runs one command in a process group of its own, and leaves nothing of the group behind.

use super::Error;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// Often enough to stop a process promptly, seldom enough to leave its timing alone.
pub const RELAXED: Duration = Duration::from_millis(25);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static TERMINATED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Children are outside the terminal's process group, so Ctrl-C reaches them only through us.
pub fn catch_interrupts() -> std::io::Result<()> {
    for (signal, flag) in
        [(Signal::SIGINT, &INTERRUPTED), (Signal::SIGTERM, &TERMINATED), (Signal::SIGHUP, &TERMINATED)]
    {
        signal_hook::flag::register(signal as i32, Arc::clone(flag))?;
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed) || TERMINATED.load(Ordering::Relaxed)
}

/// Lets work go on after Ctrl-C, until the next one. False after a signal that asks for the end.
pub fn go_on_after_interrupt() -> bool {
    !TERMINATED.load(Ordering::Relaxed) && INTERRUPTED.swap(false, Ordering::Relaxed)
}

/// Fails once the user has interrupted or the deadline has passed.
pub fn may_go_on(deadline: Instant) -> Result<(), Error> {
    if is_interrupted() {
        return Err(Error::Interrupted);
    }
    if Instant::now() < deadline { Ok(()) } else { Err(Error::OutOfTime) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    Stopped(Stop),
}

/// Why pragmatist ended a run early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    Timeout,
    Flood,
    Lost,
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Signal(status.signal().unwrap_or_default()), Self::Code)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(out, "exited with status {code}"),
            Self::Signal(number) => match Signal::try_from(number) {
                Ok(signal) => write!(out, "was killed by {signal}"),
                Err(_) => write!(out, "was killed by signal {number}"),
            },
            Self::Stopped(Stop::Timeout) => write!(out, "ran far longer than the original"),
            Self::Stopped(Stop::Flood) => write!(out, "wrote more than can be compared"),
            Self::Stopped(Stop::Lost) => write!(out, "was stopped once it had lost"),
        }
    }
}

/// A running process with all that it started. Dropping it kills them.
pub struct Group(Pid);

impl Group {
    pub fn pause(&self, duration: Duration) {
        killpg(self.0, Signal::SIGSTOP).ok();
        thread::sleep(duration);
        killpg(self.0, Signal::SIGCONT).ok();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        killpg(self.0, Signal::SIGKILL).ok();
    }
}

/// Calls `watch` at each `interval`. The time is taken by a thread that only waits, so it is exact.
/// An interrupted command has its `grace` to end by itself.
pub fn run(
    command: &mut Command,
    deadline: Instant,
    interval: Duration,
    grace: Duration,
    mut watch: impl FnMut(&Group) -> Option<Stop>,
) -> Result<(Exit, Duration), Error> {
    may_go_on(deadline)?;
    let name = command.get_program().to_string_lossy().into_owned();
    let failed = |error| Error::Io(format!("run {name}"), error);
    let start = Instant::now();
    let mut child = command.stdin(Stdio::null()).process_group(0).spawn().map_err(failed)?;
    let (sender, ended) = mpsc::channel();
    thread::scope(|scope| {
        let group = Group(Pid::from_raw(child.id() as i32));
        scope.spawn(move || sender.send((child.wait(), start.elapsed())));
        loop {
            if let Ok((status, elapsed)) = ended.recv_timeout(interval) {
                return Ok((status.map_err(failed)?.into(), elapsed));
            }
            may_go_on(deadline).inspect_err(|_| {
                killpg(group.0, Signal::SIGTERM).ok();
                ended.recv_timeout(grace).ok();
            })?;
            if let Some(stop) = watch(&group) {
                return Ok((Exit::Stopped(stop), start.elapsed()));
            }
        }
    })
}

/// Its exit, and all that it printed.
pub fn printed_by(
    command: &mut Command,
    deadline: Instant,
    grace: Duration,
) -> Result<(Exit, String), Error> {
    let failed = |error| Error::Io("keep a command's messages".into(), error);
    let mut log = tempfile::tempfile().map_err(failed)?;
    command.stdout(log.try_clone().map_err(failed)?).stderr(log.try_clone().map_err(failed)?);
    let (exit, _) = run(command, deadline, RELAXED, grace, |_| None)?;
    let mut printed = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut printed)).map_err(failed)?;
    Ok((exit, String::from_utf8_lossy(&printed).into_owned()))
}

/// The command as a shell would take it, for logs.
pub fn spelled(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| quoted(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
}

pub fn quoted(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(script);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    fn far() -> Instant {
        Instant::now() + Duration::from_secs(600)
    }

    #[test]
    fn names_the_signal() {
        let (exit, _) = run(&mut shell("kill -ABRT $$"), far(), RELAXED, Duration::ZERO, |_| None).unwrap();
        assert_eq!(exit.to_string(), "was killed by SIGABRT");
    }

    #[test]
    fn stopping_ends_the_children_too() {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut command = shell("(sleep 60; echo survived) & wait");
        let (exit, _) =
            run(command.stdout(writer), far(), RELAXED, Duration::ZERO, |_| Some(Stop::Lost)).unwrap();
        drop(command);
        let mut printed = String::new();
        reader.read_to_string(&mut printed).unwrap();
        assert_eq!((exit, printed.as_str()), (Exit::Stopped(Stop::Lost), ""));
    }
}
