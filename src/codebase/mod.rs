//! The first step of every command: parse the project and analyse it.

mod lowerable;

use crate::analysis::{self, OtherBuild};
use crate::facts::{Analysis, Dormant, Location, LoopFacts, LoopId, Reason, Refusal};
use crate::frontend::{Parse, ParseFailure, Parser, Request, Variant, rival_lines};
use crate::ir::{Macro, Program, Redirection};
use crate::project::{Answers, CompileLine, Link, NOTHING, Project, Unit};
use crate::transform::Sources;
use itertools::Itertools;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

/// The analysis recurses over expressions, which generated code nests deeply.
const STACK_BYTES: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start the analysis threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("--loop {0}: no loop starts on that line\nhelp: `pragmatist analyze` lists every loop")]
    NoSuchLoop(LoopName),
}

/// A project with its sources, and all that the analysis found in them.
pub struct Codebase {
    pub project: Project,
    pub sources: Sources,
    pub readings: Vec<Reading>,
    pub analysis: Analysis,
    pub failures: Vec<ParseFailure>,
    /// The names of the functions and variables whose every use the proofs take to be known.
    pub closed_names: Vec<String>,
    /// The names that the units use and do not define.
    pub outside_names: HashSet<String>,
    /// Loops whose edit was taken back at the last step.
    pub withheld: Vec<LoopId>,
    editable: HashSet<PathBuf>,
}

/// How one unit was parsed.
pub struct Reading {
    /// With links resolved.
    pub source: PathBuf,
    pub request: Request,
    /// `None` if its compiler could not be asked.
    pub answers: Option<Arc<Answers>>,
    /// The flags that give its text a meaning.
    pub settings: Vec<String>,
    /// The user's files in it, each with the bytes that conditional directives leave out.
    pub files: Vec<(PathBuf, Vec<Range<u32>>)>,
    /// With those of the other builds.
    pub macros: Vec<Macro>,
    /// An `#if` that the compiler may decide otherwise than the analysis did, as `path:line`.
    pub doubtful_condition: Option<String>,
    rival: OnceLock<Option<CompileLine>>,
}

impl Reading {
    /// Its line for the other of GCC and Clang, if that is installed.
    pub fn rival(&self) -> Option<&CompileLine> {
        let works = |line: &CompileLine| line.check(&["-w", "-E"], NOTHING.as_ref()) == Some(Ok(()));
        let find = || rival_lines(&self.request.line, self.answers.as_ref()?).into_iter().find(works);
        self.rival.get_or_init(find).as_ref()
    }
}

/// Which builds the facts must hold for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builds {
    /// No edit is handed over, or it is compiled at once and not kept.
    Own,
    /// Also with the other of GCC and Clang, and with and without `NDEBUG`, and without OpenMP.
    All,
}

impl Codebase {
    pub fn of(project: Project, builds: Builds, options: &analysis::Options) -> Result<Self, Error> {
        Self::by(project, builds, |program, own| analysis::analyze(program, &options.after(own)))
    }

    /// For another build, `analyze` is also given the result of the project's own.
    pub fn by(
        project: Project,
        builds: Builds,
        analyze: impl Fn(&mut Program, Option<&Analysis>) -> Analysis + Send + Sync,
    ) -> Result<Self, Error> {
        let links = project.links();
        let (requests, prebuilt) = (requests(&project, &links), project.prebuilt(&links));
        // Code in another language may call anything.
        let has_other_languages = project.units.iter().any(|unit| unit.language.is_none());
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?;
        Ok(pool.install(|| {
            let analyze = |program: &mut Program, own: Option<&Analysis>| {
                program.partial |= has_other_languages
                    || project.links_unread_code(&prebuilt, &program.undefined)
                    || prebuilt.may_override && program.has_virtual_calls();
                analyze(program, own)
            };
            let parser = Parser::beside(prebuilt.symbols.clone());
            let Parse { mut program, parsed, variants, mut failures } =
                parser.program(&requests, builds == Builds::All);
            let mut analysis = analyze(&mut program, None);
            for Variant { name, avoided_by, program: mut other } in variants {
                if analysis.has_editable_loops() {
                    let theirs = other.as_mut().map(|it| analyze(it, Some(&analysis)));
                    for (own, other) in
                        program.units.iter_mut().zip(other.into_iter().flat_map(|it| it.units))
                    {
                        own.macros.extend(other.macros.into_iter().filter(|it| !it.system));
                    }
                    analysis.cover(&OtherBuild {
                        name: &name,
                        avoided_by: avoided_by.as_deref(),
                        analysis: theirs.as_ref(),
                    });
                }
            }
            let readings = parsed.into_iter().zip(&program.units).map(|(request, unit)| Reading {
                source: unit.source.canonicalize().unwrap_or_else(|_| unit.source.clone()),
                request: request.clone(),
                answers: parser.ask(&request.line),
                settings: unit.settings.clone(),
                files: unit
                    .reads
                    .iter()
                    .map(|(file, skipped)| (program[*file].path.clone(), skipped.clone()))
                    .collect(),
                macros: unit.macros.clone(),
                doubtful_condition: unit.doubtful_condition.clone(),
                rival: OnceLock::new(),
            });
            let readings = readings.collect();
            failures.retain(|failure| {
                !project.excludes(&failure.source.canonicalize().unwrap_or_else(|_| failure.source.clone()))
            });
            analysis.loops.iter_mut().for_each(|facts| keep_to_the_project(&project, facts));
            let files = analysis.loops.iter().map(|facts| &facts.location.file).dedup();
            let editable = files.filter(|file| project.may_edit(file)).cloned().collect();
            let (closed_names, outside_names) = (program.closed_names(), program.outside_names());
            let sources = program.files.into_iter().map(|file| (file.path, file.bytes)).collect();
            Self {
                project,
                sources,
                readings,
                analysis,
                failures,
                closed_names,
                outside_names,
                withheld: Vec::new(),
                editable,
            }
        }))
    }

    pub fn withhold(&mut self, id: LoopId, reason: Reason) {
        self.analysis.loops[id.0].withhold(reason);
        self.withheld.push(id);
    }

    /// Why no proof may be relied on.
    pub fn doubt(&self) -> Option<Reason> {
        let doubted =
            self.readings.iter().find_map(|it| Some((it.doubtful_condition.as_ref()?, &it.request.line)));
        doubted.map(|(place, line)| Reason {
            code: "unknown-branch",
            message: format!("{} does not tell how it answers the test at {place}", line.compiler),
            labels: Vec::new(),
            help: Some("test it in an `#if`, with a GCC or Clang that runs here and takes its flags".into()),
        })
    }

    /// What `-fopenmp` would wake in these units.
    pub fn dormant<'a>(
        &'a self,
        units: impl IntoIterator<Item = &'a Unit>,
    ) -> impl Iterator<Item = &'a Dormant> {
        let asleep: HashSet<_> =
            units.into_iter().filter(|unit| !unit.has_openmp()).map(|it| &it.named_source).collect();
        self.analysis.dormant.iter().filter(move |dormant| asleep.contains(&dormant.unit))
    }

    pub fn facts(&self, id: LoopId) -> &LoopFacts {
        &self.analysis.loops[id.0]
    }

    /// Whether some loop of one list can run inside one of the other.
    pub fn meet(&self, some: &[LoopId], others: &[LoopId]) -> bool {
        some.iter().cartesian_product(others).any(|(&a, &b)| related(self.facts(a), self.facts(b)))
    }

    /// The loops that a patch may touch.
    pub fn own_loops(&self) -> impl Iterator<Item = &LoopFacts> {
        self.analysis.loops.iter().filter(|facts| self.editable.contains(&facts.location.file))
    }

    /// The loops and calls that reports show, in order of file and position.
    pub fn listed(&self) -> impl Iterator<Item = &LoopFacts> {
        let listed = self.analysis.loops.iter().filter(|facts| !self.project.excludes(&facts.location.file));
        listed.sorted_by_key(|it| (&it.location.file, it.location.bytes.start))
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

fn keep_to_the_project(project: &Project, facts: &mut LoopFacts) {
    let retouched = facts.plan.iter().flat_map(|plan| &plan.retouches).map(|it| &it.file);
    let copied = facts.tasks.iter().filter_map(|it| Some(&it.recursion()?.definition.file));
    if let Some(file) =
        retouched.chain(copied).find(|it| **it != facts.location.file && !project.may_edit(it))
    {
        let why =
            format!("it needs a change in {}, which may not be edited", project.relative(file).display());
        facts.withhold(Refusal::uneditable(why).reason());
    }
}

fn requests(project: &Project, links: &[Link]) -> Vec<Request> {
    let libraries = project.library_units(links);
    let redirections = project
        .redirected_symbols(links)
        .into_iter()
        .map(|(from, to)| Redirection { from, to })
        .collect_vec();
    let request = |unit: &Unit| Request {
        source: unit.named_source.clone(),
        line: unit.compile_line(),
        library: libraries.contains(unit),
        redirections: redirections.clone(),
        vendor_folders: project.vendor_folders(unit),
    };
    project.units.iter().filter(|unit| unit.language.is_some()).map(request).unique().collect()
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
