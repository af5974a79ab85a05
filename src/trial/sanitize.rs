//! Evidence that skipped iterations harm no memory: AddressSanitizer and UBSan.

use super::{Conditions, Error, Exit, Lab, Mode, Recipe, STANDARD_ERROR, shown};
use crate::transform::Edit;
use itertools::Itertools;

impl Lab<'_> {
    /// A fault that the edited program has and the original does not. `exits` is how the original ends.
    pub fn new_fault(
        &mut self,
        edits: Vec<Edit>,
        exits: &[Exit],
        threads: usize,
    ) -> Result<Option<String>, Error> {
        let found = self.faults(edits, exits, threads)?;
        if found.is_empty() {
            return Ok(None);
        }
        // Lines move and values change, so faults are matched by their words.
        let kind = |fault: &String| {
            fault.split_whitespace().filter(|word| !word.contains(char::is_numeric)).join(" ")
        };
        let (own, counts) = (
            self.faults(Vec::new(), exits, threads)?.iter().map(kind).counts(),
            found.iter().map(kind).counts(),
        );
        let is_new = |fault: &&String| {
            fault.starts_with(UNCHECKED) || counts.get(&kind(fault)) > own.get(&kind(fault))
        };
        Ok(found.iter().find(is_new).cloned())
    }

    fn faults(&mut self, edits: Vec<Edit>, exits: &[Exit], threads: usize) -> Result<Vec<String>, Error> {
        let executable = match self.build(&Recipe { edits, mode: Mode::MemoryChecked }) {
            Err(Error::Build(message)) => {
                return Ok(vec![format!("{UNCHECKED} it does not build: {message}")]);
            }
            other => other?,
        };
        let environment =
            vec![("ASAN_OPTIONS".into(), "detect_leaks=0:halt_on_error=0:verify_asan_link_order=0".into())];
        let run = self.run(&executable, &Conditions { environment, ..Conditions::on(threads) })?;
        let errors = run.output.iter().filter(|(name, _)| name.starts_with(STANDARD_ERROR));
        let lines =
            errors.flat_map(|(_, bytes)| bytes.split(|&byte| byte == b'\n')).map(String::from_utf8_lossy);
        let faults = lines.filter_map(|line| {
            let (_, fault) =
                line.split_once("runtime error: ").or(line.split_once("SUMMARY: AddressSanitizer: "))?;
            Some(shown(self.scratch.shortened(fault).as_bytes()))
        });
        let ended = run.unexpected_exit(exits).map(|exit| format!("{UNCHECKED} the program {exit}"));
        Ok(faults.chain(ended).collect())
    }
}

const UNCHECKED: &str = "under the sanitizers";
