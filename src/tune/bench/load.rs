//! How much of the machine other work takes while the program is timed.

use itertools::Itertools;
use nix::sched::sched_getaffinity;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;
use std::fs;
use std::time::Instant;

/// Over a shorter time, the kernel's ticks say little.
const LEAST_SECONDS: f64 = 2.0;
/// Of the threads, the share that must lack a core for it to be worth a note.
const NOTABLE_SHARE: f64 = 0.2;

#[derive(Clone, Copy)]
pub struct Reading {
    at: Instant,
    /// Of the cores that this process may use.
    ticks: Ticks,
    /// The processor time of this process and of all that it has run.
    own_seconds: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Ticks {
    cores: usize,
    idle: f64,
    all: f64,
}

impl Reading {
    pub fn now() -> Option<Self> {
        let allowed = sched_getaffinity(Pid::this()).ok()?;
        let ticks = ticks(&fs::read_to_string("/proc/stat").ok()?, |core| allowed.is_set(core) == Ok(true));
        let seconds = |who| {
            getrusage(who).ok().map(|it| (it.user_time() + it.system_time()).num_microseconds() as f64 * 1e-6)
        };
        let own_seconds = seconds(UsageWho::RUSAGE_SELF)? + seconds(UsageWho::RUSAGE_CHILDREN)?;
        Some(Self { at: Instant::now(), ticks, own_seconds })
    }

    /// The cores that were idle or ours, on average until the later reading.
    fn free_cores(&self, later: &Self) -> Option<f64> {
        let (seconds, all) = ((later.at - self.at).as_secs_f64(), later.ticks.all - self.ticks.all);
        let idle = self.ticks.cores as f64 * (later.ticks.idle - self.ticks.idle) / all;
        (seconds >= LEAST_SECONDS && all > 0.0)
            .then(|| idle + (later.own_seconds - self.own_seconds) / seconds)
    }
}

/// A core's line has its ticks as user, nice, system, idle, waiting for a disk, in two kinds of interrupt, and stolen.
fn ticks(stat: &str, is_allowed: impl Fn(usize) -> bool) -> Ticks {
    let of_core = |line: &str| {
        let (core, counts) = line.strip_prefix("cpu")?.split_once(' ')?;
        let counts: Vec<f64> = counts.split(' ').take(8).map(str::parse).try_collect().ok()?;
        is_allowed(core.parse().ok()?)
            .then_some((counts.get(3..5)?.iter().sum::<f64>(), counts.iter().sum::<f64>()))
    };
    stat.lines().filter_map(of_core).fold(Ticks::default(), |sum, (idle, all)| Ticks {
        cores: sum.cores + 1,
        idle: sum.idle + idle,
        all: sum.all + all,
    })
}

/// For the busiest stretch between two of the readings.
pub fn note(readings: &[Reading], threads: usize) -> Option<String> {
    let free =
        readings.iter().tuple_windows().filter_map(|(it, later)| it.free_cores(later)).reduce(f64::min)?;
    let cores = readings.first()?.ticks.cores;
    (free < (1.0 - NOTABLE_SHARE) * threads.min(cores) as f64).then(|| {
        format!("other work left only {free:.1} of the {cores} cores free, which hides gains; tune again when the machine is idle")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn only_the_allowed_cores_count() {
        let stat =
            "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 1 0 2 10 1 0 0 3 7 0\ncpu1 5 5 5 5 5 5 5 5 0 0\nintr 4 5\n";
        assert_eq!(ticks(stat, |core| core == 0), Ticks { cores: 1, idle: 11.0, all: 17.0 });
        assert!(Reading::now().is_some_and(|it| it.ticks.cores > 0));
    }

    #[test]
    fn a_machine_is_busy_only_with_the_work_of_others() {
        let start = Instant::now();
        let after = |seconds: u64, idle, own_seconds| Reading {
            at: start + Duration::from_secs(seconds),
            ticks: Ticks { cores: 4, idle, all: 400.0 * seconds as f64 },
            own_seconds,
        };
        let is_busy = |later, threads| note(&[after(0, 0.0, 0.0), later], threads).is_some();
        assert!(!is_busy(after(10, 0.0, 39.0), 4) && !is_busy(after(10, 3000.0, 9.0), 4));
        assert!(is_busy(after(10, 500.0, 15.0), 4) && !is_busy(after(10, 500.0, 15.0), 2));
        assert!(!is_busy(after(1, 0.0, 0.0), 4));
    }
}
