//! One compile of the user's own build: what to say about it, and which text to compile in its place.
//! The Clang plugin and the launcher both ask here.

mod answer;
mod cc1;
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
use crate::tune::{self, Receipt, Survey};
use crate::{report, store};
use answer::{Level, Message};
use itertools::Itertools;
use serde::Deserialize;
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

/// The part of `report.json` that a compile needs.
#[derive(Deserialize)]
struct StoredReport {
    root: PathBuf,
    patch: Option<StoredPatch>,
}

#[derive(Deserialize)]
struct StoredPatch {
    loops: usize,
    applied: bool,
    /// Schema 1 does not require it.
    receipt: Option<Receipt>,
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
    let has_openmp = unit.flags.iter().any(|flag| flag == "-fopenmp" || flag.starts_with("-fopenmp="));
    let tuned = request.apply.as_deref().map(|report| open(report, &file, answer)).transpose()?.flatten();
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
    let mut changes =
        if request.auto { tune::annotate(&survey, &survey.requested(&[])?, false) } else { Vec::new() };
    if let Some((file, line)) = changes.first().and_then(|_| survey.doubtful_condition()) {
        let place = format!("{}:{line}", file.display());
        changes.clear();
        answer.say(Level::Warning, format!("adds no directive to {name}, since the compiler may decide the `#if` at {place} otherwise than the analysis"));
    }
    let mut edits = changes
        .iter()
        .flat_map(|it| it.edits().map(|edit| (edit.clone(), it.directive.as_str())))
        .collect_vec();
    if let Some((receipt, root)) = &tuned {
        match receipt.edits_for(&survey, root) {
            Ok(stored) => edits = stored,
            Err(stale) => answer.say(
                Level::Warning,
                format!("compiles the original {name}, since {stale}; tune again, or the patch may not hold for the program"),
            ),
        }
        if !edits.is_empty() {
            answer.dependencies.extend(receipt.files(root).filter(|other| *other != file));
        }
    }
    edits.retain(|(edit, _)| {
        !survey.analysis.pipelines.iter_mut().any(|pipeline| stream::adopt(pipeline, edit))
    });
    let lowering =
        Lowering { file: &file, name, source: survey.sources.bytes(&file), threads: request.threads };
    let annotated = lowering.annotated(&survey.analysis);
    let mut made = Vec::new();
    for (edit, directive) in edits.into_iter().unique_by(|(edit, _)| edit.clone()) {
        let (level, text) = if edit.file != file {
            (
                Level::Warning,
                format!(
                    "cannot swap in the edit of {}, a header; apply the patch to get it",
                    edit.file.display()
                ),
            )
        } else if annotated.iter().any(|bytes| bytes.start <= edit.bytes.end && edit.bytes.start <= bytes.end)
        {
            (
                Level::Warning,
                "cannot swap in the edit here, beside an `approx` directive or a SPar region".to_owned(),
            )
        } else {
            made.push(edit.clone());
            (Level::Remark, format!("compiled with {directive}"))
        };
        if level != Level::Remark || request.remarks {
            answer.messages.push(Message::at_edit(&survey, level, &edit, text));
        }
    }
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

/// The report's patch, and where its root is now. `None` when it has nothing to do with this source.
fn open(path: &Path, source: &Path, answer: &mut Answer) -> Result<Option<(Receipt, PathBuf)>, store::Error> {
    let path = if path.is_dir() { path.join(store::REPORT_JSON) } else { path.to_owned() };
    let StoredReport { root, patch } = store::read(report::SCHEMA, &path)?;
    answer.dependencies.push(path.canonicalize().unwrap_or_else(|_| path.clone()));
    let why = match patch {
        Some(StoredPatch { applied: true, .. } | StoredPatch { loops: 0, .. }) => return Ok(None),
        Some(StoredPatch { receipt: Some(receipt), .. }) => match receipt.root_for(source, &root) {
            Some(root) => return Ok(Some((receipt, root))),
            None => {
                "does not know this file; if it calls into the tuned ones, their proofs may not hold, so tune again"
            }
        },
        Some(_) => "does not say what its proofs rest on; tune again, or apply its changes.patch",
        None => "is an analysis with no patch; name the report of `tune` or `annotate`",
    };
    answer.say(
        Level::Warning,
        format!("compiles the original {}, since {} {why}", source.display(), path.display()),
    );
    Ok(None)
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
