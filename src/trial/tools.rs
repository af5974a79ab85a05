//! Runs compilers and the user's own commands, isolated as runs are.

use super::disturb::prepended;
use super::process::{self, Exit, Line};
use super::runner::{self, Printed};
use super::scratch::Scratch;
use super::{Error, Lab};
use itertools::Itertools;
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, fs};

const SHOWN_ERROR_LINES: usize = 12;
const NO_ROOM: [&str; 2] = ["No space left on device", "Disk quota exceeded"];
/// Fixes `__DATE__` and `__TIME__`, so that all builds print the same.
const BUILD_TIME: &str = "SOURCE_DATE_EPOCH";

impl Lab<'_> {
    /// Runs them side by side, on the files as they are. All must succeed.
    pub(super) fn run_tools(&mut self, commands: &[Command]) -> Result<(), Error> {
        let printed = self.printed_by(|_| Ok(commands.iter().map(Line::from).collect()))?;
        self.check_tools(printed)
    }

    /// `prepare` puts files in place and gives the commands. It is called again if they must start anew.
    pub(super) fn printed_by(
        &mut self,
        prepare: impl FnMut(&mut Scratch) -> Result<Vec<Line>, Error>,
    ) -> Result<Printed, Error> {
        self.printed_by_and_then(prepare, |_| {})
    }

    /// `collect` sees what they left, before that is undone.
    pub(super) fn printed_by_and_then(
        &mut self,
        mut prepare: impl FnMut(&mut Scratch) -> Result<Vec<Line>, Error>,
        mut collect: impl FnMut(&Scratch),
    ) -> Result<Printed, Error> {
        let temporary = self.scratch.beside("tmp");
        fs::create_dir_all(&temporary).map_err(|error| Error::Io("make a scratch folder".into(), error))?;
        let started = self.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        // Our header and object are found by name, since a build's flags may not survive a space or a comma.
        let environment = [
            prepended("CPATH", self.support()),
            prepended("LIBRARY_PATH", self.support()),
            ("TMPDIR".into(), temporary.into()),
            ("CCACHE_DISABLE".into(), "1".into()),
            (BUILD_TIME.into(), env::var_os(BUILD_TIME).unwrap_or(started.to_string().into())),
        ];
        loop {
            process::may_go_on(self.deadline())?;
            let time_left = Duration::from_secs_f64(self.seconds_left());
            let ran = prepare(&mut self.scratch).and_then(|lines| {
                let whole = lines.iter().map(|line| line.clone().with(&environment)).collect();
                Ok((runner::run_tools(whole, &self.scratch, &[], time_left)?, lines))
            });
            collect(&self.scratch);
            self.scratch.reset()?;
            match ran {
                Err(Error::Stopped(escape)) => self.scratch.adopt(escape)?,
                other => {
                    let (printed, lines) = other?;
                    lines
                        .iter()
                        .zip(&printed)
                        .for_each(|(line, (_, text))| self.journal.note(&format!("$ {line}\n{text}")));
                    return Ok(printed);
                }
            }
        }
    }

    pub(super) fn check_tools(&self, printed: Printed) -> Result<(), Error> {
        let failures = printed.into_iter().filter(|(exit, _)| *exit != Exit::Code(0)).collect_vec();
        if failures.iter().any(|(_, text)| NO_ROOM.iter().any(|words| text.contains(words))) {
            return Err(self.scratch.disk_full());
        }
        match failures.first() {
            None => Ok(()),
            Some((exit, text)) if text.trim().is_empty() => Err(Error::Build(format!("the build {exit}"))),
            Some((_, text)) => Err(Error::Build(first_errors(&self.scratch.shortened(text)))),
        }
    }
}

fn first_errors(printed: &str) -> String {
    let first =
        printed.lines().position(|line| line.contains("error:") || line.contains("undefined reference"));
    printed.lines().skip(first.unwrap_or_default().saturating_sub(1)).take(SHOWN_ERROR_LINES).join("\n")
}
