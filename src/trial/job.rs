//! One workload, run, watched and timed. This is the runner's side.

use super::Error;
use super::board::{Board, Setting, Slot};
use super::input::Input;
use super::isolation::Guard;
use super::process::{self, Exit, Group, Line, Pace, Stop};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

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
    pub line: Line,
    pub input: Input,
    /// Standard output and standard error.
    pub streams: [OsString; 2],
    /// One for each timer or mark.
    pub slots: Option<Vec<Setting>>,
    pub watch: Watch,
    pub interval: Duration,
    pub timeout: Duration,
    pub most_output_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub exit: Exit,
    pub elapsed: Duration,
    pub slots: Vec<Slot>,
    pub samples: u32,
    /// It asked for input that was not read yet, so the run does not count.
    pub wants_input: bool,
}

impl Job {
    /// `own` is a folder on this machine.
    pub fn run(&self, guard: &Guard, own: &Path, deadline: Instant) -> Result<Outcome, Error> {
        let failed = |error| Error::Io("keep the program's output".into(), error);
        let mut board =
            self.slots.as_ref().map(|slots| Board::create(own.join("board"), slots)).transpose()?;
        let (input, bait) =
            self.input.open().map_err(|error| Error::Io("pass on the standard input".into(), error))?;
        let mut command = self.line.command();
        command
            .envs(board.iter().map(|board| ("PRAGMATIST_BOARD", &board.path)))
            .stdin(input)
            .stdout(create_anew(&self.streams[0]).map_err(failed)?)
            .stderr(create_anew(&self.streams[1]).map_err(failed)?);
        let wants_input = || bait.as_ref().is_some_and(|bait| bait.is_taken());
        let (mut samples, start) = (0, Instant::now());
        let watch = |group: &Group| {
            samples += 1;
            match (&self.watch, &mut board) {
                (Watch::Sample, Some(board)) => board.sample(),
                (Watch::Pause { each, times }, _) if samples <= *times => group.pause(*each),
                (Watch::Limits { seconds, patience }, Some(board))
                    if has_lost(&board.read(), seconds, *patience) =>
                {
                    return Some(Stop::Lost);
                }
                _ => {}
            }
            let printed: u64 =
                self.streams.iter().map(|path| fs::metadata(path).map_or(0, |it| it.len())).sum();
            (start.elapsed() > self.timeout || wants_input())
                .then_some(Stop::Timeout)
                .or((printed > self.most_output_bytes).then_some(Stop::Flood))
        };
        let pace = Pace { deadline, interval: self.interval, grace: Duration::ZERO };
        let (exit, elapsed) = process::run(&mut command, Some(guard), pace, watch)?;
        let slots = board.iter().flat_map(Board::read).collect();
        Ok(Outcome { exit, elapsed, slots, samples, wants_input: wants_input() })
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
