//! Follows a program and all that it starts with `ptrace`. A seccomp filter stops them only at the calls that
//! change files, so the rest runs at full speed. Unlike namespaces, both are open to users on clusters.
#![allow(unsafe_code)]

use super::{Guard, calls};
use libc::{c_int, c_long, c_uint};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::null_mut;
use std::thread;
use std::time::{Duration, Instant};

/// For a helper to finish its output, or to clear away its files as MPI's does.
const LINGERING: Duration = Duration::from_secs(1);
const OPTIONS: c_int = libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_EXITKILL;

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Only for requests that take a number.
fn ptrace(request: c_uint, thread: i32, number: c_int) -> io::Result<c_long> {
    // SAFETY: no argument is a pointer that the kernel follows.
    checked(unsafe { libc::ptrace(request, thread, null_mut::<u8>(), c_long::from(number)) })
}

/// The thread that starts the command must then [`follow`] it.
pub fn traced(command: &mut Command) -> io::Result<()> {
    let filters = calls::filters().map_err(io::Error::other)?;
    let submit = move || {
        ptrace(libc::PTRACE_TRACEME, 0, 0)?;
        nix::sys::prctl::set_no_new_privs()?;
        for filter in &filters {
            let program =
                libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
            // Without the flag, kernels before 5.16 slow a filtered program down.
            let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
            // SAFETY: `program` points at `len` instructions in the kernel's layout, which it only reads.
            checked(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) })?;
        }
        Ok(())
    };
    // SAFETY: between `fork` and `exec` the closure only makes system calls, and allocates nothing.
    unsafe { command.pre_exec(submit) };
    Ok(())
}

/// Until `leader` has ended, and with it what it started; whatever lingers dies with this thread. Gives the
/// leader's status and the time of its end. `before_resuming` may hold the program for a while.
pub fn follow(leader: i32, guard: &Guard, before_resuming: impl Fn()) -> io::Result<(ExitStatus, Instant)> {
    let (mut has_options, mut ended) = (false, None);
    loop {
        let mut status = 0;
        let flags = libc::__WALL | libc::__WNOTHREAD | if ended.is_some() { libc::WNOHANG } else { 0 };
        // SAFETY: `status` outlives the call.
        let waited = unsafe { libc::waitpid(-1, &raw mut status, flags) };
        let thread = match (checked(waited.into()), ended) {
            (Err(error), _) if error.kind() == io::ErrorKind::Interrupted => continue,
            (Err(_), Some(end)) => return Ok(end),
            (Err(error), None) => return Err(error),
            (_, Some(end @ (_, time))) if Instant::elapsed(&time) > LINGERING => return Ok(end),
            (Ok(0), _) => {
                thread::sleep(Duration::from_millis(1));
                continue;
            }
            _ => waited,
        };
        if !libc::WIFSTOPPED(status) {
            if thread == leader && libc::WIFSIGNALED(status) {
                return Ok((ExitStatus::from_raw(status), Instant::now()));
            }
            ended = ended.or((thread == leader).then(|| (ExitStatus::from_raw(status), Instant::now())));
            continue;
        }
        let signal = match (status >> 16, libc::WSTOPSIG(status)) {
            (0, libc::SIGTRAP) if !has_options => {
                has_options = true;
                ptrace(libc::PTRACE_SETOPTIONS, thread, OPTIONS).ok();
                0
            }
            // It is not resumed, so its call is never made.
            (libc::PTRACE_EVENT_SECCOMP, _) if !guard.permits(thread) => match guard.escape() {
                Some(_) => return Ok((ExitStatus::from_raw(libc::SIGKILL), Instant::now())),
                None => continue,
            },
            // Each new thread and process begins with this signal.
            (1.., _) | (_, libc::SIGSTOP) => 0,
            (_, signal) => signal,
        };
        before_resuming();
        // It fails only for a thread that was killed meanwhile.
        ptrace(libc::PTRACE_CONT, thread, signal).ok();
    }
}
