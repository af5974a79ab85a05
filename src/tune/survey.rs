//! The first step of every command: parse the project and analyse it.

use super::Error;
use crate::analysis::{self, Analysis, Location, LoopFacts, LoopId};
use crate::frontend::{self, ParseFailure, Request};
use crate::ir::{self, Program};
use crate::project::{Language, Project};
use crate::transform::Sources;
use itertools::Itertools;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// The analysis recurses over expressions, which generated code nests deeply.
const STACK_BYTES: usize = 256 << 20;

pub struct Survey {
    pub project: Project,
    pub sources: Sources,
    pub readings: Vec<Reading>,
    pub analysis: Analysis,
    pub failures: Vec<ParseFailure>,
    /// The first `#if` that the real compile may decide otherwise than the analysis did, as `path:line`.
    pub doubtful_condition: Option<String>,
    editable: HashSet<PathBuf>,
}

/// How one unit was parsed.
pub struct Reading {
    /// With links resolved.
    pub source: PathBuf,
    /// The flags that give its text a meaning.
    pub settings: Vec<String>,
    /// The user's files in it, each with the bytes that conditional directives leave out.
    pub files: Vec<(PathBuf, Vec<Range<u32>>)>,
}

impl Survey {
    pub fn of(project: Project, options: &analysis::Options) -> Result<Self, Error> {
        Self::by(project, |program| analysis::analyze(program, options))
    }

    pub fn by(
        project: Project,
        analyze: impl FnOnce(&mut Program) -> Analysis + Send,
    ) -> Result<Self, Error> {
        let parsed = project.units.iter().filter(|unit| unit.language.is_some());
        let requests: Vec<_> = parsed
            .map(|unit| Request {
                source: unit.named_source.clone(),
                directory: unit.directory.clone(),
                compiler: unit.compiler.clone(),
                flags: unit.flags_for_analysis(),
                cpp: unit.language == Some(Language::Cpp),
            })
            .unique()
            .collect();
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?;
        Ok(pool.install(|| {
            let (mut program, mut failures) = frontend::parse(&requests);
            // Code in another language may call anything.
            program.partial = project.units.iter().any(|unit| unit.language.is_none());
            let analysis = analyze(&mut program);
            let reading = |unit: &ir::Unit| Reading {
                source: unit.source.canonicalize().unwrap_or_else(|_| unit.source.clone()),
                settings: unit.settings.clone(),
                files: unit
                    .reads
                    .iter()
                    .map(|(file, skipped)| (program[*file].path.clone(), skipped.clone()))
                    .collect(),
            };
            let readings = program.units.iter().map(reading).collect();
            failures.retain(|failure| {
                !project.excludes(&failure.source.canonicalize().unwrap_or_else(|_| failure.source.clone()))
            });
            let files = analysis.loops.iter().map(|facts| &facts.location.file).dedup();
            let editable = files.filter(|file| project.may_edit(file)).cloned().collect();
            let doubtful_condition = program.units.iter().find_map(|unit| unit.doubtful_condition.clone());
            let sources = program.files.into_iter().map(|file| (file.path, file.bytes)).collect();
            Self { project, sources, readings, analysis, failures, doubtful_condition, editable }
        }))
    }

    pub fn facts(&self, id: LoopId) -> &LoopFacts {
        &self.analysis.loops[id.0]
    }

    /// The loops that a patch may touch.
    pub fn own_loops(&self) -> impl Iterator<Item = &LoopFacts> {
        self.analysis.loops.iter().filter(|facts| self.editable.contains(&facts.location.file))
    }

    /// The loops that reports show.
    pub fn listed_loops(&self) -> impl Iterator<Item = &LoopFacts> {
        self.analysis.loops.iter().filter(|facts| !self.project.excludes(&facts.location.file))
    }

    /// `src/a.c:12`.
    pub fn place(&self, location: &Location) -> String {
        format!("{}:{}", self.project.relative(&location.file).display(), location.line)
    }

    /// The loops named by `--loop` or marked in the source. With none, every loop is meant.
    pub fn requested(&self, names: &[LoopName]) -> Result<Vec<LoopId>, Error> {
        let unmatched = |name: &&LoopName| !self.own_loops().any(|facts| name.matches(facts));
        if let Some(name) = names.iter().find(unmatched) {
            return Err(Error::NoSuchLoop(name.clone()));
        }
        let wanted = |facts: &&LoopFacts| facts.marked || names.iter().any(|name| name.matches(facts));
        Ok(self.own_loops().filter(wanted).map(|facts| facts.id).collect())
    }
}

/// `FILE:LINE`, where the file is a path or the end of one.
#[derive(Clone, Debug)]
pub struct LoopName {
    file: PathBuf,
    line: u32,
}

impl LoopName {
    fn matches(&self, facts: &LoopFacts) -> bool {
        facts.location.line == self.line && is_named(&facts.location.file, &self.file)
    }
}

/// Whether the user's `name` for a file, a path or the end of one, means `file`.
pub fn is_named(file: &Path, name: &Path) -> bool {
    name.canonicalize().map_or_else(|_| file.ends_with(name), |path| path == file)
}

impl FromStr for LoopName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.rsplit_once(':').filter(|(file, _)| !file.is_empty());
        let name = parts.and_then(|(file, line)| Some(Self { file: file.into(), line: line.parse().ok()? }));
        name.ok_or("expected FILE:LINE, such as src/solver.c:42")
    }
}

impl fmt::Display for LoopName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file.display(), self.line)
    }
}

/// Whether one of the two loops can run inside the other.
pub fn related(a: &LoopFacts, b: &LoopFacts) -> bool {
    a.id == b.id || a.encloses.contains(&b.id) || b.encloses.contains(&a.id)
}
