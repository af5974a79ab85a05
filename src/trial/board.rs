//! Our side of the file that an instrumented program maps: see `transform/timers.h`.

use super::Error;
use crate::transform::Schedule;
use itertools::Itertools;
use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

/// How many blocks of entries a loop alternates over, and how many sizes of work are told apart.
pub const BLOCKS: usize = 64;
const WORD_BYTES: usize = 8;
const SLOT_WORDS: usize = 8;
/// The positions in `pragmatist_timer`.
const MOST_WORK: usize = 4;
const SIZES: usize = 10;
const BLOCK_STARTS: usize = SIZES + BLOCKS;
const BLOCK_TIMES: usize = BLOCK_STARTS + BLOCKS + 1;
const TIMER_WORDS: usize = BLOCK_TIMES + BLOCKS + 2;
/// With this share of a loop's samples in entries that outlast two of them, its mean entry misleads.
const LONG_SHARE: f64 = 0.25;
const LEAST_TELLING_HITS: u32 = 4;

/// What a timer is told.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Setting {
    pub schedule: Option<Schedule>,
    /// The entries in each block; zero where blocks are not told apart.
    pub block: u64,
    /// A bit for each block that has threads, or that is this version's turn.
    pub pattern: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    pub entries: u64,
    /// How many samples found its loop running.
    pub hits: u32,
    /// How long those entries last that hold much of its time, by the samples.
    pub grain: f64,
    /// Inside a timer so far, the present entry included.
    pub seconds: f64,
    /// The greatest work that a timer was told of, and the seconds of the fastest such entry.
    pub largest: (u64, f64),
    /// The entries whose work has each number of binary digits.
    pub sizes: Vec<u64>,
    /// From the start of each block to that of the next, whatever the program did meanwhile.
    pub block_seconds: Vec<f64>,
    /// Inside the timer, in each block.
    pub seconds_by_block: Vec<f64>,
}

impl Slot {
    /// Takes in the next workload.
    pub fn add(&mut self, next: Self) {
        self.entries += next.entries;
        self.hits += next.hits;
        self.grain = self.grain.max(next.grain);
        self.seconds += next.seconds;
        if next.largest.0 > self.largest.0 {
            self.largest = next.largest;
        }
        self.sizes = self
            .sizes
            .iter()
            .zip_longest(&next.sizes)
            .map(|it| it.map_any(|&a| a, |&b| b).reduce(|a, b| a + b))
            .collect();
        self.seconds_by_block.resize(next.seconds_by_block.len(), 0.0);
        self.seconds_by_block.iter_mut().zip(&next.seconds_by_block).for_each(|(sum, it)| *sum += it);
        if next.block_seconds.len() > self.block_seconds.len() {
            self.block_seconds = next.block_seconds;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Sampled {
    hits: u32,
    /// Those in the same entry as the sample before.
    long_hits: u32,
    last_entry: u64,
}

pub struct Board {
    pub(super) path: PathBuf,
    file: File,
    sampled: Vec<Sampled>,
    samples: u32,
    created: Duration,
}

fn now() -> Duration {
    clock_gettime(ClockId::CLOCK_MONOTONIC).map(Duration::from).unwrap_or_default()
}

impl Board {
    /// All slots come first, since samples read nothing else, and then their timers.
    pub(super) fn create(path: PathBuf, settings: &[Setting]) -> Result<Self, Error> {
        // An empty file cannot be mapped.
        let mut words = vec![0; settings.len() * (SLOT_WORDS + TIMER_WORDS) + 1];
        for (at, setting) in settings.iter().enumerate() {
            // The values of `omp_sched_t`.
            let (kind, chunk) = match setting.schedule {
                None | Some(Schedule::Runtime) => (0, 0),
                Some(Schedule::Blocks) => (1, 0),
                Some(Schedule::Static(chunk)) => (1, chunk),
                Some(Schedule::Dynamic(chunk)) => (2, chunk),
                Some(Schedule::Guided) => (3, 0),
            };
            let timer = settings.len() * SLOT_WORDS + at * TIMER_WORDS;
            words[at * SLOT_WORDS + 4] = timer as u64;
            words[timer..timer + 4].copy_from_slice(&[kind, chunk.into(), setting.block, setting.pattern]);
        }
        let bytes = words.into_iter().flat_map(u64::to_ne_bytes).collect_vec();
        let file = std::fs::write(&path, bytes).and_then(|()| File::open(&path));
        let file = file.map_err(|error| Error::Io(format!("write {}", path.display()), error))?;
        Ok(Self { path, file, sampled: vec![Sampled::default(); settings.len()], samples: 0, created: now() })
    }

    /// Notes which loops are running now.
    pub fn sample(&mut self) {
        self.samples += 1;
        let words = self.words(SLOT_WORDS);
        for (sampled, slot) in
            self.sampled.iter_mut().zip(words.chunks(SLOT_WORDS)).filter(|(_, slot)| slot[0] != 0)
        {
            sampled.hits += 1;
            sampled.long_hits += u32::from(sampled.last_entry == slot[1]);
            sampled.last_entry = slot[1];
        }
    }

    pub fn read(&self) -> Vec<Slot> {
        let (words, now) = (self.words(SLOT_WORDS + TIMER_WORDS), now());
        let (slots, timers) = words.split_at(self.sampled.len() * SLOT_WORDS);
        let seconds = |nanoseconds: u64| Duration::from_nanos(nanoseconds).as_secs_f64();
        let interval = now.saturating_sub(self.created).as_secs_f64() / f64::from(self.samples.max(1));
        let slot = |(slot, timer, &Sampled { hits, long_hits, .. }): (&[u64], &[u64], &Sampled)| {
            let [entries, finished, started] = [slot[1], slot[2], slot[3]];
            let running = if started == 0 { 0.0 } else { (now.as_secs_f64() - seconds(started)).max(0.0) };
            let is_long = f64::from(long_hits) >= LONG_SHARE * f64::from(hits);
            let samples_an_entry =
                (f64::from(hits) / entries.max(1) as f64).max(f64::from(u8::from(is_long)));
            let starts = timer[BLOCK_STARTS..BLOCK_TIMES].iter().take_while(|&&start| start != 0);
            Slot {
                entries,
                hits,
                grain: if hits < LEAST_TELLING_HITS { 0.0 } else { samples_an_entry * interval },
                seconds: seconds(finished) + running,
                largest: (timer[MOST_WORK], seconds(timer[MOST_WORK + 1])),
                sizes: timer[SIZES..BLOCK_STARTS].to_vec(),
                seconds_by_block: timer[BLOCK_TIMES..][..BLOCKS].iter().map(|&it| seconds(it)).collect(),
                block_seconds: starts
                    .tuple_windows()
                    .map(|(start, &end)| seconds(end.saturating_sub(*start)))
                    .collect(),
            }
        };
        itertools::izip!(slots.chunks(SLOT_WORDS), timers.chunks(TIMER_WORDS), &self.sampled)
            .map(slot)
            .collect()
    }

    /// The start of the file, this many words for each slot.
    fn words(&self, each: usize) -> Vec<u64> {
        let mut bytes = vec![0; self.sampled.len() * each * WORD_BYTES];
        // A program that cut the file short reads as one that ran no loop.
        self.file.read_exact_at(&mut bytes, 0).ok();
        bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect()
    }
}
