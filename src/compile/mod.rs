//! One compile of the user's own build: what to say about it, and which text to compile in its place.
//! The Clang plugin and the launcher both ask here.

mod answer;
mod cc1;
mod edits;
mod launcher;
mod plugin;
mod remarks;

pub use answer::Answer;
pub use cc1::answer_plugin;
pub use launcher::launch;
pub use plugin::{Clang, PLUGIN_ARGUMENT};

use crate::analysis;
use crate::codebase::{Builds, Codebase};
use crate::facts::{Analysis, WarningKind};
use crate::project::{Project, Unit};
use crate::transform::{Edit, Lowering, stream};
use answer::{Level, Message};
use std::fs;
use std::path::{Path, PathBuf};

pub struct Request {
    pub remarks: bool,
    /// Also say why each other loop is refused.
    pub refusals: bool,
    /// The report whose patch to compile.
    pub apply: Option<PathBuf>,
    /// Compile what `annotate` would write.
    pub auto: bool,
    /// Audit the file's own OpenMP even where nothing else needs its analysis.
    pub audit: bool,
    pub analysis: analysis::Options,
    /// For pipelines; with `None` they use every core.
    pub threads: Option<usize>,
}

/// `name` is the source as the compiler is given it.
fn answer(unit: Unit, name: &str, request: &Request) -> Answer {
    let mut answer = Answer::default();
    if let Err(error) = fill(&mut answer, unit, name, request) {
        answer.say(Level::Error, error.to_string());
    }
    answer
}

fn fill(
    answer: &mut Answer,
    unit: Unit,
    name: &str,
    request: &Request,
) -> Result<(), Box<dyn std::error::Error>> {
    let file = unit.source.clone();
    let has_openmp = unit.has_openmp();
    let tuned =
        request.apply.as_deref().map(|report| edits::open(report, &file, answer)).transpose()?.flatten();
    let text = fs::read(&file).unwrap_or_default();
    let mentions = |word: &str| text.windows(word.len()).any(|window| window == word.as_bytes());
    let may_be_annotated = mentions("perfo") || mentions("ToStream");
    let analyses = request.auto
        || request.remarks
        || request.refusals
        || may_be_annotated
        || request.audit && mentions("omp");
    if !analyses && tuned.is_none() {
        return Ok(());
    }
    let suggests = request.remarks && !request.auto && request.apply.is_none();
    let builds = if suggests { Builds::All } else { Builds::Own };
    let mut codebase = Codebase::by(Project::of_unit(unit), builds, |program, own| {
        // A remark may rest on the whole program and say so. Code that is compiled unseen may not.
        program.partial |= request.auto || !program.outside_names().is_empty();
        if analyses { analysis::analyze(program, &request.analysis.after(own)) } else { Analysis::default() }
    })?;
    if let (Some(failure), None) = (codebase.failures.first(), &tuned) {
        answer.say(
            Level::Warning,
            format!("left {name} as it is, since it cannot be analysed: {}", failure.message),
        );
        return Ok(());
    }
    codebase.check_lowering();
    let automatic = (request.auto && tuned.is_none()).then(|| edits::automatic(&mut codebase, answer));
    let mut edits = match &tuned {
        Some(tuned) => tuned.edits(&codebase, &file, name, answer),
        None => automatic.transpose()?.unwrap_or_default(),
    };
    edits.retain(|(edit, _)| {
        !codebase.analysis.pipelines.iter_mut().any(|pipeline| stream::adopt(pipeline, edit))
    });
    let lowering =
        Lowering { file: &file, name, source: codebase.sources.bytes(&file), threads: request.threads };
    let annotated = lowering.annotated(&codebase.analysis);
    let wanted = edits.len();
    let (made, mut messages) = edits::swappable(&codebase, edits, &file, &annotated);
    if tuned.is_some() && made.len() < wanted {
        // A stored patch is built whole or not at all.
        messages.iter_mut().filter(|it| it.level == Level::Warning).for_each(|it| it.level = Level::Error);
    }
    answer.messages.extend(messages.into_iter().filter(|it| it.level != Level::Remark || request.remarks));
    if !has_openmp && made.iter().any(uses_threads) {
        answer.say(Level::Warning, format!("{name} stays on one core: compile and link with -fopenmp"));
    }
    answer.messages.extend(remarks::about(&codebase, request, suggests));
    if !annotated.is_empty() || !made.is_empty() {
        match lowering.text(&codebase.analysis, &made) {
            Ok(text) => answer.text = Some(text),
            Err(reasons) => {
                answer.messages.extend(reasons.iter().map(|why| Message::because(Level::Error, why)))
            }
        }
    }
    answer.messages.extend(annotations_in_headers(&codebase.analysis, &file));
    Ok(())
}

fn uses_threads(edit: &Edit) -> bool {
    String::from_utf8_lossy(&edit.text).contains("#pragma omp parallel")
}

fn annotations_in_headers(analysis: &Analysis, main: &Path) -> Vec<Message> {
    let misuses =
        analysis.warnings.iter().filter(|it| it.kind == WarningKind::SparMisuse).map(|it| &it.location);
    let places = analysis.pipelines.iter().map(|it| &it.location).chain(misuses);
    let places = places.chain(analysis.approx_directives.iter().map(|it| &it.location));
    let text = "cannot lower an annotation in a header; move its function into a source file";
    places.filter(|place| place.file != main).map(|place| Message::at(Level::Warning, place, text)).collect()
}
