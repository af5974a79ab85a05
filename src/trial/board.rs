//! Our side of the file that an instrumented program maps: see `transform/timers.h`.

use super::Error;
use crate::transform::Schedule;
use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

const WORD_BYTES: usize = 8;
const SLOT_BYTES: usize = 8 * WORD_BYTES;

pub struct Board {
    pub(super) path: PathBuf,
    file: File,
    slots: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    pub entries: u64,
    /// How many samples found its loop running.
    pub hits: u32,
    /// Inside a timer so far, the present entry included.
    pub seconds: f64,
}

impl Board {
    /// One slot for each item, which gives the schedule that its timer sets.
    pub(super) fn create(path: PathBuf, schedules: &[Option<Schedule>]) -> Result<Self, Error> {
        let slot = |schedule: &Option<Schedule>| {
            // The values of `omp_sched_t`.
            let (kind, chunk) = match *schedule {
                None | Some(Schedule::Runtime) => (0, 0),
                Some(Schedule::Blocks) => (1, 0),
                Some(Schedule::Static(chunk)) => (1, chunk),
                Some(Schedule::Dynamic(chunk)) => (2, chunk),
                Some(Schedule::Guided) => (3, 0),
            };
            [0, 0, 0, 0, kind, u64::from(chunk), 0, 0].map(u64::to_ne_bytes)
        };
        // An empty file cannot be mapped.
        let bytes: Vec<u8> = schedules.iter().chain([&None]).flat_map(slot).flatten().collect();
        let file = File::options().read(true).write(true).create(true).truncate(true).open(&path);
        let file = file.and_then(|mut file| file.write_all(&bytes).map(|()| file));
        let file = file.map_err(|error| Error::Io(format!("write {}", path.display()), error))?;
        Ok(Self { path, file, slots: schedules.len() })
    }

    /// Whether each slot's loop is running now.
    pub fn active(&self) -> Vec<bool> {
        self.bytes().chunks_exact(SLOT_BYTES).map(|slot| word(slot, 0) != 0).collect()
    }

    pub fn read(&self) -> Vec<Slot> {
        let bytes = self.bytes();
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC).map(Duration::from).unwrap_or_default();
        let slot = |bytes: &[u8]| {
            let [entries, finished, started] = [1, 2, 3].map(|index| word(bytes, index));
            let running =
                if started == 0 { Duration::ZERO } else { now.saturating_sub(Duration::from_nanos(started)) };
            Slot { entries, hits: 0, seconds: (Duration::from_nanos(finished) + running).as_secs_f64() }
        };
        bytes.chunks_exact(SLOT_BYTES).map(slot).collect()
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.slots * SLOT_BYTES];
        // A program that cut the file short reads as one that ran no loop.
        self.file.read_exact_at(&mut bytes, 0).ok();
        bytes
    }
}

fn word(slot: &[u8], index: usize) -> u64 {
    slot[index * WORD_BYTES..].first_chunk().map_or(0, |bytes| u64::from_ne_bytes(*bytes))
}
