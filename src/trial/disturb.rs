//! Runs under another clock or another rounding, through `disturb.c`.

use super::{Error, Lab, Mode};
use crate::store;
use std::env;
use std::ffi::OsString;
use std::time::Duration;

const LIBRARY: &str = "libpragmatist_disturb.so";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disturbance {
    Clock {
        /// Backwards, so that a wait until some time of day ends early and not late.
        earlier: Duration,
        rate: u32,
        /// What each reading adds, so that a time that is nearly always zero is not.
        step: Duration,
    },
    RoundingUp,
    RoundingDown,
}

/// A list in an environment variable, with one more item before those that it has.
pub(super) fn prepended(name: &str, item: impl Into<OsString>) -> (String, OsString) {
    let mut list = item.into();
    if let Some(own) = env::var_os(name).filter(|own| !own.is_empty()) {
        list.extend([":".into(), own]);
    }
    (name.to_owned(), list)
}

impl Lab<'_> {
    /// The environment for it; `None` if the program's compiler cannot build the library.
    pub fn disturbed(&mut self, disturbance: Disturbance) -> Result<Option<Vec<(String, OsString)>>, Error> {
        let (source, library) = (self.support().join("disturb.c"), self.support().join(LIBRARY));
        if !library.exists() {
            store::replace(&source, include_bytes!("disturb.c"))?;
            let mut command = self.driver(self.leading_unit(), &Mode::Original);
            command
                .args(["-w", "-std=gnu99", "-shared", "-fPIC", "-x", "c"])
                .arg(source)
                .arg("-lm")
                .arg("-o")
                .arg(library);
            match self.run_tools(&[command]) {
                Err(Error::Build(_)) => return Ok(None),
                other => other?,
            }
        }
        let (name, value) = match disturbance {
            Disturbance::Clock { earlier, rate, step } => {
                ("PRAGMATIST_CLOCK", format!("-{} {rate} {}", earlier.as_secs(), step.as_nanos()))
            }
            Disturbance::RoundingUp => ("PRAGMATIST_ROUNDING", "up".into()),
            Disturbance::RoundingDown => ("PRAGMATIST_ROUNDING", "down".into()),
        };
        // A path in `LD_PRELOAD` could hold no space.
        let loading = [prepended("LD_PRELOAD", LIBRARY), prepended("LD_LIBRARY_PATH", self.support())];
        Ok(Some(loading.into_iter().chain([(name.into(), value.into())]).collect()))
    }
}
