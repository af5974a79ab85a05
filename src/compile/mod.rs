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

use crate::analysis::{self, Analysis, WarningKind};
use crate::ir::{Callee, ExprKind, Node, Program};
use crate::project::{Project, Unit};
use crate::transform::{Edit, Lowering, stream};
use crate::tune::Survey;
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
    let mut survey = Survey::by(Project::of_unit(unit), |program| {
        // A remark may rest on the whole program and say so. Code that is compiled unseen may not.
        program.partial = request.auto || refers_to_other_units(program);
        if analyses { analysis::analyze(program, &request.analysis) } else { Analysis::default() }
    })?;
    if let Some(failure) = survey.failures.first() {
        answer.say(
            Level::Warning,
            format!("left {name} as it is, since it cannot be analysed: {}", failure.message),
        );
        return Ok(());
    }
    let mut edits = match &tuned {
        Some(tuned) => edits::stored(&survey, tuned, name, answer),
        None if request.auto => edits::automatic(&survey, name, answer)?,
        None => Vec::new(),
    };
    edits.retain(|(edit, _)| {
        !survey.analysis.pipelines.iter_mut().any(|pipeline| stream::adopt(pipeline, edit))
    });
    let lowering =
        Lowering { file: &file, name, source: survey.sources.bytes(&file), threads: request.threads };
    let annotated = lowering.annotated(&survey.analysis);
    let (made, messages) = edits::swappable(&survey, edits, &file, &annotated);
    answer.messages.extend(messages.into_iter().filter(|it| it.level != Level::Remark || request.remarks));
    if !has_openmp && made.iter().any(uses_threads) {
        answer.say(Level::Warning, format!("{name} stays on one core: compile and link with -fopenmp"));
    }
    let suggests = request.remarks && !request.auto && request.apply.is_none();
    answer.messages.extend(remarks::about(&survey, request, suggests));
    if !annotated.is_empty() || !made.is_empty() {
        match lowering.text(&survey.analysis, &made) {
            Ok(text) => answer.text = Some(text),
            Err(reasons) => {
                answer.messages.extend(reasons.iter().map(|why| Message::because(Level::Error, why)))
            }
        }
    }
    answer.messages.extend(annotations_in_headers(&survey.analysis, &file));
    Ok(())
}

fn refers_to_other_units(program: &Program) -> bool {
    let mut found = false;
    let bodies = program.functions.iter().map(|function| Node::Stmt(&function.body));
    let initializers = program.variables.iter().flat_map(|variable| &variable.initializer).map(Node::Expr);
    for node in bodies.chain(initializers) {
        node.each_expr(&mut |expr| {
            found |= match &expr.kind {
                ExprKind::Call { callee, .. } | ExprKind::Function(callee) => {
                    matches!(callee, Callee::External { system: false, .. })
                }
                ExprKind::Variable(id) => !program[*id].defined && !program[program[*id].span.file].system,
                _ => false,
            }
        });
    }
    found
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
