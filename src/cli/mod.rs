//! Arguments to library calls, and their results to standard output and an exit status.

mod arguments;
mod config;
mod tools;
mod values;

use crate::codebase::{Builds, Codebase};
use crate::facts::{Reason, WarningKind};
use crate::learn::Policy;
use crate::patch::{self, Change};
use crate::project::{Input, OpenMpSwitch, Project};
use crate::report::{self, Patch, Report, Style};
use crate::store::{self, OutputFolder, Rewrite};
use crate::tune::{self, Tuning};
use crate::{analysis, compile, frontend, transform, trial};
use arguments::{Analyze, Annotate, Command, Common, Format, Lower, Patching, Tune};
use std::env;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Instant;

type Outcome<T = ExitCode> = Result<T, Box<dyn std::error::Error>>;

/// The command line must say something else, which could only be told from the input.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// Runs the command line of this process, and gives its exit status: 0 done, 1 failed, 2 wrong usage.
///
/// Call it from `main` and do nothing before it: the executable is started again for each parser process.
pub fn main() -> ExitCode {
    let outcome = match env::args_os().nth(1) {
        Some(word) if word == frontend::WORKER_ARGUMENT => return frontend::serve_worker(),
        Some(word) if word == compile::PLUGIN_ARGUMENT => tools::serve_plugin(),
        Some(word) if word == trial::RUNNER_ARGUMENT => {
            print(trial::serve_job(env::args_os().nth(2).map(Into::into))).map(|()| ExitCode::SUCCESS)
        }
        _ => arguments::parse().map_err(Into::into).and_then(run),
    };
    outcome.unwrap_or_else(|error| {
        complain(&error.to_string());
        if error.is::<Usage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
    })
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Tune(mut arguments) => {
            arguments.count_cores()?;
            tune(&arguments)
        }
        Command::Analyze(arguments) => analyze(&arguments),
        Command::Annotate(arguments) => annotate(&arguments),
        Command::Explain { code } => tools::explain(code.as_deref()),
        Command::Lower(arguments) => lower(&arguments),
        Command::Plugin { clang } => tools::plugin(clang.as_deref()),
        Command::Cc(arguments) => Ok(compile::launch(&arguments.line, &arguments.compiling.request())?),
        Command::Doctor => tools::doctor(),
        Command::Completions { shell } => tools::completions(shell),
        Command::Man => tools::man(),
    }
}

fn tune(arguments: &Tune) -> Outcome {
    let policy = store::load(Policy::SCHEMA, arguments.policy.as_deref(), Policy::SHIPPED)?;
    arguments.policy.as_deref().map_or(Ok(()), store::check_writable)?;
    let (mut options, format) = (arguments.options(Instant::now(), policy), arguments.common.format);
    let approximate = arguments.max_error.is_some();
    let wanted = analysis::Options {
        approximate,
        neighbours: !approximate && !arguments.pragmas_only,
        vectors: !approximate && !arguments.pragmas_only,
        ..arguments.common.analysis()
    };
    let is_built_plainly =
        options.setup.build.is_none() && matches!(arguments.common.input(), Some(Input::Files { .. }));
    let link_flags = options.setup.link_flags.clone();
    let mut codebase = examine(
        Project { link_flags, is_built_plainly, ..project_of(&arguments.common)? },
        Builds::All,
        &wanted,
    )?;
    codebase.check_lowering();
    let target = match tune::program(&codebase, &options) {
        Err(error @ tune::Error::SeveralPrograms(_)) => return Err(Usage(error.to_string()).into()),
        Err(error @ tune::Error::NoMain) => {
            OutputFolder::claim(&arguments.patching.out)?;
            print_analysis(&codebase, format, style())?;
            writeln!(io::stderr(), "warning: nothing was tuned: {error}").ok();
            return Ok(status(&codebase));
        }
        other => other?,
    };
    let out = OutputFolder::claim(&arguments.patching.out)?;
    let tuning = tune::tune(&codebase, target, &options, &out)?;
    let status = deliver(&codebase, &tuning.changes, Some(&tuning), &out, &arguments.patching, format);
    if let Some(path) = &arguments.policy {
        options.policy.learn(&tuning.surveys.concat());
        store::replace(path, store::to_json(Policy::SCHEMA, &options.policy).as_bytes())?;
    }
    status
}

fn analyze(arguments: &Analyze) -> Outcome {
    // Other builds change no verdict, only the edits, which SARIF alone carries.
    let builds = if matches!(arguments.common.format, Format::Sarif) { Builds::All } else { Builds::Own };
    let codebase = load(&arguments.common, builds, &arguments.common.analysis())?;
    print_analysis(
        &codebase,
        arguments.common.format,
        Style { explain: arguments.explain, lists_all: arguments.all || arguments.explain, ..style() },
    )?;
    Ok(status(&codebase))
}

fn annotate(arguments: &Annotate) -> Outcome {
    let mut codebase = load(&arguments.common, Builds::All, &arguments.common.analysis())?;
    let requested = codebase.requested(&arguments.patching.loops)?;
    let out = OutputFolder::claim(&arguments.patching.out)?;
    let changes = patch::annotate(&mut codebase, &requested, arguments.all);
    deliver(&codebase, &changes, None, &out, &arguments.patching, arguments.common.format)
}

fn lower(arguments: &Lower) -> Outcome {
    let Lower { file, output, planning, flags } = arguments;
    let project = Project::load(&Input::Files { sources: vec![file.clone()], flags: flags.clone() }, None)?;
    let mut codebase = examine(project, Builds::Own, &planning.options())?;
    let path = file.canonicalize()?;
    if output.canonicalize().is_ok_and(|output| output == path) {
        return Err(format!("-o {} would overwrite the source; name another file", output.display()).into());
    }
    if !codebase.failures.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    codebase.check_lowering();
    let show = |reason: &Reason, is_error| {
        drop(writeln!(io::stderr(), "{}", report::complaint(&codebase, reason, is_error)))
    };
    let warnings = codebase.analysis.warnings.iter().filter(|warning| warning.kind == WarningKind::Spar);
    warnings.for_each(|warning| show(&warning.reason, false));
    let (name, threads) = (file.to_string_lossy(), planning.threads.map(usize::from));
    let lowering =
        transform::Lowering { file: &path, name: &name, source: codebase.sources.bytes(&path), threads };
    match &lowering.text(&codebase.analysis, &[]) {
        Ok(text) => store::replace(output, text)?,
        Err(reasons) => {
            reasons.iter().for_each(|reason| show(reason, true));
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn load(common: &Common, builds: Builds, options: &analysis::Options) -> Outcome<Codebase> {
    examine(project_of(common)?, builds, options)
}

fn project_of(common: &Common) -> Outcome<Project> {
    let no_input = "there is no compile_commands.json here or in build\nhelp: name it with --compile-commands, or name each source FILE";
    let input = common.input().ok_or_else(|| Usage(no_input.into()))?;
    let mut project = Project::load(&input, common.root.as_deref())?;
    for path in project.exclude(&common.exclude)? {
        let fault = format!("exclude {path} matches nothing in {}", project.root.display());
        // A file may name a folder that only some checkouts have.
        match &common.exclude_origin {
            Some(file) => drop(writeln!(io::stderr(), "warning: {}: {fault}", file.display())),
            None => return Err(Usage(format!("--{fault}")).into()),
        }
    }
    Ok(project)
}

fn examine(project: Project, builds: Builds, options: &analysis::Options) -> Outcome<Codebase> {
    let codebase = Codebase::of(project, builds, options)?;
    for failure in &codebase.failures {
        let file = codebase.project.relative(&failure.source).display();
        complain(&format!("{file} was not analysed: {}", failure.message));
    }
    Ok(codebase)
}

/// Writes the patch and the reports, applies the patch if asked to, and prints the summary.
fn deliver(
    codebase: &Codebase,
    changes: &[Change],
    tuning: Option<&Tuning>,
    out: &OutputFolder,
    patching: &Patching,
    format: Format,
) -> Outcome {
    let rewrites = codebase.sources.rewrite(&patch::edits(changes))?;
    let diff = transform::diff(&rewrites, &codebase.project.root);
    out.write(store::PATCH, &diff)?;
    if let Some(small) = tuning.and_then(|it| it.small.as_ref()) {
        let rewrites = codebase.sources.rewrite(&patch::edits(&small.changes))?;
        out.write(store::SMALL_PATCH, &transform::diff(&rewrites, &codebase.project.root))?;
    }
    let openmp =
        changes.iter().any(|change| !change.is_pipeline(codebase)).then(|| codebase.project.openmp_switch());
    if let Some(OpenMpSwitch::Edit { file, before, after }) = &openmp {
        let rewrite = Rewrite { path: file, before, after: after.clone() };
        out.write(store::BUILD_PATCH, &transform::diff(&[rewrite], &codebase.project.root))?;
    }
    let applies = patching.apply && !tuning.is_some_and(|tuning| tuning.interrupted);
    // A refusal must not cost the reports.
    let applying = applies.then(|| store::rewrite_all(&rewrites)).transpose();
    let (path, applied) = (out.path().join(store::PATCH), matches!(applying, Ok(Some(()))));
    let patch = Patch { changes, diff: &diff, path: &path, applied, openmp: openmp.as_ref() };
    let report = Report { codebase, patch: Some(patch), tuning };
    let json = report::json(&report);
    out.write(store::REPORT_JSON, json.as_bytes())?;
    out.write(store::REPORT_HTML, report::html(&report).as_bytes())?;
    print(match format {
        Format::Text => report::summary(&report, style()),
        Format::Json => json,
        Format::Sarif => report::sarif(&report),
    })?;
    applying?;
    Ok(status(codebase))
}

fn print_analysis(codebase: &Codebase, format: Format, style: Style) -> Outcome<()> {
    print(match format {
        Format::Text => report::analysis(codebase, style),
        Format::Json => report::json(&Report { codebase, patch: None, tuning: None }),
        Format::Sarif => report::sarif(&Report { codebase, patch: None, tuning: None }),
    })
}

fn status(codebase: &Codebase) -> ExitCode {
    if codebase.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn style() -> Style {
    Style { color: io::stdout().is_terminal() && env::var_os("NO_COLOR").is_none(), ..Style::default() }
}

/// A reader that leaves early, as `head` does, is no failure.
fn print(text: impl AsRef<[u8]>) -> Outcome<()> {
    match io::stdout().write_all(text.as_ref()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}").into())
        }
        _ => Ok(()),
    }
}

fn complain(message: &str) {
    writeln!(io::stderr(), "error: {message}").ok();
}
