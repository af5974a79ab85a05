//! A file in standard C or C++: without `approx` directives and SPar attributes, and with its own line numbers.

use super::{Edit, perforate, stream};
use crate::analysis::{Analysis, Reason, WarningKind};
use itertools::Itertools;
use std::path::Path;

/// Goes at the start of the file, in place of its byte-order mark.
pub fn preamble(file: &Path, name: &str, source: &[u8], with_runtime: bool) -> Edit {
    let escaped =
        |c: char| if "\"\\?".contains(c) || c < ' ' { format!("\\{:03o}", c as u32) } else { c.to_string() };
    let text = format!(
        "{}#line 1 \"{}\"\n",
        if with_runtime { stream::RUNTIME } else { "" },
        name.chars().map(escaped).join("")
    );
    Edit {
        file: file.to_owned(),
        bytes: 0..if source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 },
        text: text.into_bytes(),
    }
}

/// Fails with all that is wrong in the file's annotations. `name` is what the compiler is to call it.
pub fn lower(
    analysis: &Analysis,
    file: &Path,
    name: &str,
    source: &[u8],
    threads: Option<usize>,
) -> Result<Vec<u8>, Vec<Reason>> {
    let pipelines = analysis.pipelines.iter().filter(|pipeline| pipeline.location.file == file).collect_vec();
    let mut edits =
        vec![preamble(file, name, source, pipelines.iter().any(|pipeline| pipeline.carried.is_some()))];
    for pipeline in pipelines {
        edits.extend(stream::lower(
            pipeline,
            &pipeline.stages.iter().map(stream::replicas).collect_vec(),
            threads,
            source,
        ));
    }
    let directives = analysis.approx_directives.iter().filter(|it| it.location.file == file).collect_vec();
    let misuses =
        analysis.warnings.iter().filter(|it| it.kind == WarningKind::SparMisuse && it.location.file == file);
    let mut wrong = misuses.map(|warning| warning.reason.clone()).collect_vec();
    let text = perforate::lower(&directives, edits, source).map_err(|more| wrong.extend(more));
    text.ok().filter(|_| wrong.is_empty()).ok_or(wrong)
}
