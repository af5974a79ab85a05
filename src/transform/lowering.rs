//! A file in standard C or C++: without `approx` directives and SPar attributes, and with its own line numbers.

use super::layout::line_directive;
use super::lines::keep_lines;
use super::{Edit, perforate, stream};
use crate::facts::{Analysis, Location, LoopFacts, Pipeline, Reason, Warning, WarningKind};
use itertools::Itertools;
use std::ops::Range;
use std::path::Path;

pub struct Lowering<'a> {
    pub file: &'a Path,
    /// What the compiler is to call the file.
    pub name: &'a str,
    pub source: &'a [u8],
    /// For its pipelines; with `None` they use every core.
    pub threads: Option<usize>,
}

/// A C string literal.
pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    format!("\"{}\"", bytes.iter().map(escaped).join(""))
}

impl Lowering<'_> {
    /// The file's name and these regions, each with its stages' replicas as C++.
    pub fn regions(&self, analysis: &Analysis, regions: &[(&Pipeline, Vec<String>)]) -> Vec<Edit> {
        let needs_runtime = regions.iter().any(|(pipeline, _)| pipeline.carried.is_some());
        let interface =
            if needs_runtime { ["#line 1 \"<SPar interface>\"\n", stream::INTERFACE] } else { [""; 2] };
        let preamble = Edit {
            file: self.file.to_owned(),
            bytes: 0..if self.source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 },
            text: format!("{}#line 1 {}\n", interface.concat(), string_literal(self.name.as_bytes()))
                .into_bytes(),
        };
        let lowered =
            regions.iter().flat_map(|(it, counts)| stream::lower(it, counts, self.threads, self.source));
        let macros = regions.iter().flat_map(|(it, _)| &it.macros).map(String::as_str).unique().collect_vec();
        // The last line may lack its end, or be continued.
        let runtime = needs_runtime.then(|| Edit {
            file: self.file.to_owned(),
            bytes: self.source.len()..self.source.len(),
            text: format!("\n\n#line 1 \"<SPar runtime>\"\n{}", stream::runtime(&macros)).into_bytes(),
        });
        let stages = regions.iter().filter(|(it, _)| it.carried.is_some()).flat_map(|(it, _)| &it.stages);
        let hints = stages.flat_map(|stage| self.independent_loops(analysis, &stage.location));
        std::iter::once(preamble).chain(lowered).chain(hints).chain(runtime).collect()
    }

    /// In a stage, GCC no longer sees which vectors were allocated apart, and so would not vectorize as it did before.
    fn independent_loops(&self, analysis: &Analysis, stage: &Location) -> Vec<Edit> {
        // Perforation writes a loop anew.
        let is_edited = analysis.approx_directives.iter().any(|it| it.location.file == stage.file);
        let inside = analysis.loops.iter().filter(|it| {
            it.location.file == stage.file
                && stage.bytes.start < it.location.bytes.start
                && it.location.bytes.end <= stage.bytes.end
        });
        let hint = |facts: &LoopFacts| {
            let at = facts.location.bytes.start;
            let text = format!(
                "\n#ifndef __clang__\n#pragma GCC ivdep\n#endif\n{}",
                line_directive(self.source, at)
            );
            Edit { file: stage.file.clone(), bytes: at..at, text: text.into() }
        };
        inside.filter(|it| it.vectors.is_independent && !is_edited).map(hint).collect()
    }

    /// The bytes that lowering rewrites, which no other edit may touch.
    pub fn annotated(&self, analysis: &Analysis) -> Vec<Range<usize>> {
        let regions = analysis.pipelines.iter().flat_map(|it| it.feeder.iter().chain([&it.location]));
        let regions = regions.filter(|place| place.file == self.file).map(|place| place.bytes.clone());
        let directives =
            analysis.approx_directives.iter().filter(|it| it.location.file == self.file).map(|it| {
                it.location.bytes.start
                    ..it.target.as_ref().map_or(it.location.bytes.end, |target| target.bytes.end)
            });
        let misuses = self.misuses(analysis).map(|warning| warning.location.bytes.clone());
        regions.chain(directives).chain(misuses).collect()
    }

    /// With the `others` made too. Fails with all that is wrong in the file's annotations.
    pub fn text(&self, analysis: &Analysis, others: &[Edit]) -> Result<Vec<u8>, Vec<Reason>> {
        let pipelines = analysis.pipelines.iter().filter(|pipeline| pipeline.location.file == self.file);
        let counted =
            pipelines.map(|it| (it, it.stages.iter().map(stream::replicas).collect())).collect_vec();
        let mut edits = self.regions(analysis, &counted);
        edits.extend(others.iter().map(|edit| keep_lines(edit, self.source)));
        let directives =
            analysis.approx_directives.iter().filter(|it| it.location.file == self.file).collect_vec();
        let mut wrong = self.misuses(analysis).map(|warning| warning.reason.clone()).collect_vec();
        let text = perforate::lower(&directives, edits, self.source).map_err(|more| wrong.extend(more));
        text.ok().filter(|_| wrong.is_empty()).ok_or(wrong)
    }

    fn misuses<'w>(&self, analysis: &'w Analysis) -> impl Iterator<Item = &'w Warning> {
        analysis
            .warnings
            .iter()
            .filter(|it| it.kind == WarningKind::SparMisuse && it.location.file == self.file)
    }
}
