//! Runs one command in a process group of its own, and leaves nothing of the group behind.

use super::Error;
use super::isolation::{self, Guard};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fmt;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// Often enough to stop a process promptly, seldom enough to leave its timing alone.
pub const RELAXED: Duration = Duration::from_millis(25);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static TERMINATED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// While it is held, no guarded program is resumed.
static PAUSE: Mutex<()> = Mutex::new(());

/// Children are outside the terminal's process group, so Ctrl-C reaches them only through us.
pub fn catch_interrupts() -> io::Result<()> {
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
    /// Only for a guarded program.
    pub fn pause(&self, duration: Duration) {
        let _held = PAUSE.lock();
        killpg(self.0, Signal::SIGSTOP).ok();
        thread::sleep(duration);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        killpg(self.0, Signal::SIGKILL).ok();
    }
}

#[derive(Clone, Copy)]
pub struct Pace {
    pub deadline: Instant,
    /// Between two calls of the watch.
    pub interval: Duration,
    /// For an interrupted command to end by itself.
    pub grace: Duration,
}

/// The time is taken by a thread that only waits, so it is exact.
pub fn run(
    command: &mut Command,
    guard: Option<&Guard>,
    pace: Pace,
    mut watch: impl FnMut(&Group) -> Option<Stop>,
) -> Result<(Exit, Duration), Error> {
    may_go_on(pace.deadline)?;
    let name = command.get_program().to_string_lossy().into_owned();
    let failed = |error: io::Error| match error.raw_os_error() {
        Some(libc::EPERM | libc::EINVAL | libc::ENOSYS) if guard.is_some() => Error::Unguarded(error),
        _ => Error::Io(format!("run {name}"), error),
    };
    if guard.is_some() {
        isolation::traced(command).map_err(Error::Unguarded)?;
    }
    let ((tell_start, started), (tell_end, ended)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || {
            let start = Instant::now();
            let status = command.process_group(0).spawn().and_then(|mut child| {
                tell_start.send(Group(Pid::from_raw(child.id() as i32))).ok();
                match guard {
                    Some(guard) => isolation::follow(child.id() as i32, guard, || drop(PAUSE.lock())),
                    None => child.wait().map(|status| (status, Instant::now())),
                }
            });
            tell_end.send(status.map(|(status, end)| (status.into(), end - start))).ok();
        });
        let (group, start) = (started.recv().ok(), Instant::now());
        loop {
            if let Ok(end) = ended.recv_timeout(pace.interval) {
                return end.map_err(failed);
            }
            let Some(group) = &group else { continue };
            may_go_on(pace.deadline).inspect_err(|_| {
                killpg(group.0, Signal::SIGTERM).ok();
                ended.recv_timeout(pace.grace).ok();
            })?;
            if let Some(stop) = watch(group) {
                return Ok((Exit::Stopped(stop), start.elapsed()));
            }
        }
    })
}

/// Its exit, and all that it printed.
pub fn printed_by(
    command: &mut Command,
    guard: Option<&Guard>,
    deadline: Instant,
    grace: Duration,
) -> Result<(Exit, String), Error> {
    let failed = |error| Error::Io("keep a command's messages".into(), error);
    let mut log = tempfile::tempfile().map_err(failed)?;
    command
        .stdin(Stdio::null())
        .stdout(log.try_clone().map_err(failed)?)
        .stderr(log.try_clone().map_err(failed)?);
    let (exit, _) = run(command, guard, Pace { deadline, interval: RELAXED, grace }, |_| None)?;
    let mut printed = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut printed)).map_err(failed)?;
    Ok((exit, String::from_utf8_lossy(&printed).into_owned()))
}

/// A command as it is passed to a runner.
#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    program: OsString,
    arguments: Vec<OsString>,
    directory: OsString,
    environment: Vec<(OsString, OsString)>,
}

impl From<&Command> for Line {
    fn from(command: &Command) -> Self {
        Self {
            program: command.get_program().into(),
            arguments: command.get_args().map(Into::into).collect(),
            directory: command.get_current_dir().map_or("/".into(), Into::into),
            environment: command
                .get_envs()
                .filter_map(|(name, value)| Some((name.into(), value?.into())))
                .collect(),
        }
    }
}

impl Line {
    pub fn with(mut self, environment: &[(String, OsString)]) -> Self {
        self.environment.extend(environment.iter().map(|(name, value)| (name.into(), value.clone())));
        self
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.directory).envs(self.environment.iter().cloned());
        // LeakSanitizer fails in a program that is traced.
        command.env("PWD", &self.directory).env("LSAN_OPTIONS", "detect_leaks=0");
        command
    }
}

/// As a shell would take it, for logs.
impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words = std::iter::once(&self.program).chain(&self.arguments);
        out.write_str(&words.map(|word| quoted(&word.to_string_lossy())).collect::<Vec<_>>().join(" "))
    }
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

    fn relaxed() -> Pace {
        Pace { deadline: Instant::now() + Duration::from_secs(600), interval: RELAXED, grace: Duration::ZERO }
    }

    #[test]
    fn names_the_signal() {
        let (exit, _) = run(&mut shell("kill -ABRT $$"), None, relaxed(), |_| None).unwrap();
        assert_eq!(exit.to_string(), "was killed by SIGABRT");
    }

    #[test]
    fn stopping_ends_the_children_too() {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut command = shell("(sleep 60; echo survived) & wait");
        let (exit, _) = run(command.stdout(writer), None, relaxed(), |_| Some(Stop::Lost)).unwrap();
        drop(command);
        let mut printed = String::new();
        reader.read_to_string(&mut printed).unwrap();
        assert_eq!((exit, printed.as_str()), (Exit::Stopped(Stop::Lost), ""));
    }
}
