//! The user's own measure of error.

use super::isolation::mirrored;
use super::output::workload_of;
use super::process::{self, Exit, Line, quoted};
use super::{Error, Lab, Output, shown};
use itertools::Itertools;
use std::fs;
use std::io;
use std::path::Path;

/// `5%` or `0.05`.
pub fn parse_share(text: &str) -> Option<f64> {
    let (number, unit) = text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 0.01));
    number.trim().parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0).map(|it| it * unit)
}

fn lay_out(output: &Output, workload: usize, folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).ok();
    for (name, bytes) in output.iter().filter(|(name, _)| workload_of(name).1 == workload) {
        let path = mirrored(folder, Path::new(workload_of(name).0));
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, bytes)?;
    }
    Ok(())
}

impl Lab<'_> {
    /// The worst error that the command prints for any workload, or else what went wrong.
    pub fn score(
        &mut self,
        command: &str,
        exact: &Output,
        got: &Output,
    ) -> Result<Result<f64, String>, Error> {
        let mut worst = 0.0f64;
        for workload in exact.keys().map(|name| workload_of(name).1).unique() {
            let mut script = self.scratch.redirect(command);
            for (name, output) in [("exact", exact), ("approx", got)] {
                let folder = self.scratch.beside(name);
                lay_out(output, workload, &folder)
                    .map_err(|error| Error::Io("keep a run's output".into(), error))?;
                script = script.replace(&format!("{{{name}}}"), &quoted(&folder.to_string_lossy()));
            }
            let line = Line::from(&*process::shell(&script).current_dir(self.scratch.working_directory()));
            let Some((exit, printed)) = self.printed_by(|_| Ok(vec![line.clone()]))?.pop() else { continue };
            let last = printed.trim_end().lines().next_back().unwrap_or_default();
            match parse_share(last).filter(|_| exit == Exit::Code(0)) {
                Some(error) => worst = worst.max(error),
                None => {
                    return Ok(Err(format!(
                        "--error-command {exit} and printed `{}`",
                        shown(last.as_bytes())
                    )));
                }
            }
        }
        Ok(Ok(worst))
    }
}
