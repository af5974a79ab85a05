//! Whether a file still builds with its SPar regions lowered. Only the project's compiler can tell: the
//! runtime's headers may clash with the user's names, and any warning may be an error.

use super::{Codebase, Reading};
use crate::facts::{Reason, Warning, WarningKind};
use crate::ir::words;
use crate::store::PrivateFolder;
use crate::transform::{Lowering, stream};
use itertools::Itertools;
use std::fs;
use std::slice::from_ref;

impl Codebase {
    /// Leaves the regions of each file that would not build sequential, with a warning.
    pub fn check_lowering(&mut self) {
        let faults =
            self.readings.iter().filter_map(|it| Some((it.source.clone(), self.lowering_fault(it)?)));
        for (file, fault) in faults.collect_vec() {
            let regions = self.analysis.pipelines.iter_mut();
            for region in regions.filter(|it| it.location.file == file && it.carried.is_some()) {
                region.keep_sequential();
                let (location, message) =
                    (region.location.clone(), format!("this region stays sequential: {fault}"));
                let reason = Reason {
                    code: "spar",
                    message,
                    labels: vec![(location.clone(), String::new())],
                    help: None,
                };
                self.analysis.warnings.push(Warning { kind: WarningKind::Spar, location, reason, fix: None });
            }
        }
    }

    fn lowering_fault(&self, reading: &Reading) -> Option<String> {
        let (file, line) = (&reading.source, &reading.request.line);
        let region =
            self.analysis.pipelines.iter().find(|it| it.location.file == *file && it.carried.is_some())?;
        let (name, source) = (self.project.relative(file).to_string_lossy(), self.sources.bytes(file));
        let mut texts =
            reading.files.iter().map(|(read, _)| String::from_utf8_lossy(self.sources.bytes(read)));
        let taken =
            texts.find_map(|text| words(&text).find(|it| stream::OWN_NAMES.contains(it)).map(String::from));
        if let Some(name) = taken {
            return Some(format!("the program has a name `{name}`, which the lowered code needs"));
        }
        let text = Lowering { file, name: &name, source, threads: None }.text(&self.analysis, &[]).ok()?;
        let scratch = PrivateFolder::temporary().ok()?;
        let copy = scratch.path().join(file.file_name()?);
        let home = reading.request.source.parent()?.to_str()?;
        let error = |text: &[u8], depth: &str| {
            fs::write(&copy, text).ok()?;
            line.check(&[depth, "-iquote", home], &copy)?.err()
        };
        // Some warnings come only from the optimiser.
        let depth =
            if line.flags.iter().any(|it| it.starts_with("-Werror")) { "-S" } else { "-fsyntax-only" };
        if let Some(error) = error(&text, depth) {
            return Some(format!("lowered, its file does not build with {}: {error}", line.compiler));
        }
        // Templates are instantiated at the end of the file, where they see the runtime's headers.
        let has_any = |text: &[u8], names: &[String]| {
            let clashes =
                names.iter().map(|name| format!("\n\nnamespace std {{ namespace {name} {{}} }}")).join("");
            !names.is_empty() && error(&[text, clashes.as_bytes()].concat(), "-fsyntax-only").is_some()
        };
        let is_new = |name: &&String| has_any(&text, from_ref(name)) && !has_any(source, from_ref(name));
        let name = has_any(&text, &region.open_names).then(|| region.open_names.iter().find(is_new))??;
        Some(format!(
            "a template calls `{name}`, and might get `std::{name}` from the runtime's headers instead"
        ))
    }
}
