//! Evidence of races from ThreadSanitizer with Archer, which teaches it OpenMP's synchronisation.

use super::process::{self, Exit, Stop};
use super::{Conditions, Error, Lab, Mode, Recipe};
use crate::store;
use crate::transform::Edit;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const CLANGS: &[&str] = &["clang-19", "clang", "clang-22", "clang-21", "clang-20", "clang-18"];
/// Blocks miss a dependence between neighbours, and a cycle one whose distance its threads divide. A cycle
/// can be thirty times as slow, since the threads then share the lines of the sanitizer's own memory.
const SCHEDULES: &[(&str, usize)] = &[(BLOCKS, 2), ("static,1", 3), ("static,1", 7)];
const BLOCKS: &str = "static";
const RACE_STATUS: i32 = 66;

/// Races only when it is given an argument.
const SELF_TEST: &str = "
int cells[64];
int main(int count, char **words) {
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < 63; i++) cells[i] = cells[i + count - 1] + 1;
    return cells[0] == 0;
}
";

/// A checker that has passed its self-test.
pub struct RaceChecker {
    clang: PathBuf,
    archer: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Clean,
    /// ThreadSanitizer's summary.
    Race(String),
    /// The check could not be carried out.
    Failed(String),
}

impl Lab<'_> {
    /// A checker counts only if it finds a planted race and passes the same loop without it.
    pub fn race_checker(&mut self) -> Result<RaceChecker, Error> {
        let checker = CLANGS.iter().find_map(|name| self.find_checker(name));
        process::may_go_on(self.deadline())?;
        let checker =
            checker.ok_or_else(|| Error::NoChecker("no Clang with libarcher.so was found".into()))?;
        let (source, program) = (self.scratch.beside("self-test.c"), self.scratch.beside("self-test"));
        store::replace(&source, SELF_TEST.as_bytes())?;
        let mut compile = Command::new(&checker.clang);
        compile.args(["-O1", "-g", "-fopenmp", "-fsanitize=thread"]).arg(source).arg("-o").arg(&program);
        self.run_tools(&[compile]).map_err(|error| match error {
            Error::Build(message) => Error::NoChecker(message),
            other => other,
        })?;
        for (arguments, status, complaint) in
            [(&["race"][..], RACE_STATUS, "it missed a planted race"), (&[], 0, "it rejected a correct loop")]
        {
            let mut command = Command::new(&program);
            command
                .args(arguments)
                .envs(self.checker_environment(&checker, "static,1"))
                .env("OMP_NUM_THREADS", "3");
            let (exit, printed) = process::printed_by(&mut command, None, self.deadline(), Duration::ZERO)?;
            self.journal.note(&format!("self-test {arguments:?} {exit}\n{printed}"));
            self.take_race_report();
            if exit != Exit::Code(status) {
                return Err(Error::NoChecker(format!("{complaint}: its self-test {exit}")));
            }
        }
        Ok(checker)
    }

    /// The edits should use `schedule(runtime)`. `exits` is how the original's workloads end. A run with a cyclic
    /// schedule counts as clean once it has lasted `enough`.
    pub fn check_races(
        &mut self,
        checker: &RaceChecker,
        edits: Vec<Edit>,
        exits: &[Exit],
        enough: Duration,
    ) -> Result<Finding, Error> {
        let executable = match self.build(&Recipe { edits, mode: Mode::Sanitized(checker.clang.clone()) }) {
            Err(Error::Build(message)) => {
                return Ok(Finding::Failed(format!("Clang cannot build it: {message}")));
            }
            other => other?,
        };
        for &(schedule, threads) in SCHEDULES {
            let environment = self.checker_environment(checker, schedule);
            let timeout = if schedule == BLOCKS { Duration::MAX } else { enough };
            let run =
                self.run(&executable, &Conditions { environment, timeout, ..Conditions::on(threads) })?;
            if let Some(report) = self.take_race_report() {
                self.journal.note(&report);
                let summary = report.lines().find_map(|line| line.strip_prefix("SUMMARY: ThreadSanitizer: "));
                let summary = summary.unwrap_or("a fault").split(" in ").next().unwrap_or_default();
                return Ok(Finding::Race(format!(
                    "{summary}, with schedule({schedule}) on {threads} threads"
                )));
            }
            if let Some(exit) = run.unexpected_exit(exits).filter(|it| *it != Exit::Stopped(Stop::Timeout)) {
                return Ok(Finding::Failed(format!("under ThreadSanitizer the program {exit}")));
            }
        }
        Ok(Finding::Clean)
    }

    fn find_checker(&self, clang: &str) -> Option<RaceChecker> {
        let (_, resources) = process::printed_by(
            Command::new(clang).arg("-print-resource-dir"),
            None,
            self.deadline(),
            Duration::ZERO,
        )
        .ok()?;
        let archer = Path::new(resources.trim()).ancestors().nth(2)?.join("libarcher.so");
        archer.exists().then(|| RaceChecker { clang: clang.into(), archer })
    }

    fn checker_environment(&self, checker: &RaceChecker, schedule: &str) -> Vec<(String, OsString)> {
        let options = format!(
            "ignore_noninstrumented_modules=1 halt_on_error=1 report_thread_leaks=0 exitcode={RACE_STATUS} log_path='{}'",
            self.scratch.beside("race").display()
        );
        vec![
            ("OMP_TOOL_LIBRARIES".into(), checker.archer.clone().into()),
            ("TSAN_OPTIONS".into(), options.into()),
            ("OMP_SCHEDULE".into(), schedule.into()),
            ("OMP_WAIT_POLICY".into(), "passive".into()),
        ]
    }

    /// ThreadSanitizer writes `race.PID` for each process in which it finds something.
    fn take_race_report(&self) -> Option<String> {
        let files = fs::read_dir(self.scratch.beside("")).ok()?.flatten().map(|entry| entry.path());
        let mut reports = String::new();
        for path in files.filter(|path| path.file_stem().is_some_and(|stem| stem == "race")) {
            reports += &String::from_utf8_lossy(&fs::read(&path).unwrap_or_default());
            fs::remove_file(path).ok();
        }
        reports.contains("SUMMARY: ThreadSanitizer").then(|| self.scratch.shortened(&reports))
    }
}
