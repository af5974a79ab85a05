//! Which units of a database make up the program to tune.

use super::{Error, Options};
use crate::codebase::{Codebase, is_named};
use crate::project::{Link, Product, Unit};
use crate::trial::Target;
use itertools::Itertools;
use regex::Regex;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const SHOWN_PROGRAMS: usize = 12;

struct Program<'a> {
    main: &'a Path,
    /// Where the build system tells how it is linked.
    recorded: Option<Target<'a>>,
}

impl Program<'_> {
    fn link(&self) -> Option<&Link> {
        self.recorded.as_ref()?.links.last()
    }

    fn is_called(&self, name: &Path) -> bool {
        is_named(self.main, name)
            || self.link().is_some_and(|link| link.output.ends_with(name) || is_named(&link.output, name))
    }
}

pub fn program<'a>(codebase: &'a Codebase, options: &Options) -> Result<Target<'a>, Error> {
    let mains =
        codebase.analysis.mains.iter().map(|main| main.canonicalize().unwrap_or_else(|_| main.clone()));
    let mains = mains.unique().collect_vec();
    let is_meant = |program: &Program| match &options.main {
        Some(name) => program.is_called(name),
        None => !codebase.project.excludes(program.main),
    };
    let mut programs = programs(codebase, &mains).into_iter().filter(is_meant).collect_vec();
    if options.main.is_none() && options.setup.build.is_none() {
        leave_out_tests(codebase, &mut programs);
    }
    if options.main.as_ref().is_some_and(|name| programs.iter().all(|program| is_named(program.main, name))) {
        // Programs that are built from one named source are variants of each other.
        if programs.len() > 1 && programs.iter().map(|program| program.main).all_equal() {
            writeln!(io::stderr(), "Tuning the first of: {}.", choices(codebase, &programs)).ok();
            programs.truncate(1);
        }
    }
    let whole =
        || Target { units: compiled(codebase).unique_by(|unit| &unit.source).collect(), links: Vec::new() };
    match (programs.len(), &options.main) {
        (1, _) => {
            let Program { main, recorded } = programs.remove(0);
            Ok(recorded.or_else(|| guessed(codebase, main, &mains)).unwrap_or_else(whole))
        }
        (_, None) if options.setup.build.is_some() => Ok(whole()),
        // It may be in a file that Clang cannot parse and the user's compiler can.
        (0, None) if !codebase.failures.is_empty() => Ok(whole()),
        (0, None) => Err(Error::NoMain),
        (0, Some(name)) => Err(Error::NotAMain(name.clone())),
        _ => Err(Error::SeveralPrograms(choices(codebase, &programs))),
    }
}

fn compiled(codebase: &Codebase) -> impl Iterator<Item = &Unit> + Clone {
    codebase.project.units.iter().filter(|unit| unit.makes_an_object)
}

/// Those that the build system links, and each `main` that is in none of them.
fn programs<'a>(codebase: &'a Codebase, mains: &[PathBuf]) -> Vec<Program<'a>> {
    let links =
        codebase.project.configured.iter().flat_map(|it| it.links(&codebase.project.units)).collect_vec();
    let by_object: HashMap<_, _> =
        compiled(codebase).filter_map(|unit| Some((unit.object.as_deref()?, unit))).collect();
    let recorded = links.iter().filter(|link| link.product == Product::Program).filter_map(|program| {
        let needed = program.with_its_libraries(&links);
        let files = needed.iter().rev().flat_map(|link| link.words.iter().map(|word| link.file(word)));
        let mut units = files.filter_map(|file| by_object.get(&*file).copied()).unique().collect_vec();
        let first = units.iter().position(|unit| mains.contains(&unit.source))?;
        units[..=first].rotate_right(1);
        let (main, links) = (&*units[0].source, needed.into_iter().cloned().collect());
        Some(Program { main, recorded: Some(Target { units, links }) })
    });
    let mut programs = recorded.collect_vec();
    for unit in compiled(codebase).filter(|unit| mains.contains(&unit.source)) {
        if programs.iter().all(|program| program.main != unit.source) {
            programs.push(Program { main: &unit.source, recorded: None });
        }
    }
    programs
}

/// By their names first, since a project's tests often run the application too.
fn leave_out_tests(codebase: &Codebase, programs: &mut Vec<Program>) {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"((^|[^a-zA-Z])(unit|g)?test|Test|TEST)(s|ing|suite)?([^a-z]|$)")
            .expect("the pattern is valid")
    });
    let is_named_so = |program: &Program| {
        let own_name = program.link().and_then(|link| link.output.file_name()).map(Path::new);
        let main = program.main.strip_prefix(&codebase.project.root).ok();
        main.into_iter().chain(own_name).any(|path| TEST.is_match(&path.to_string_lossy()))
    };
    let is_run_as_one = |program: &Program| {
        codebase
            .project
            .configured
            .as_ref()
            .zip(program.link())
            .is_some_and(|(build, link)| build.tests(link))
    };
    let count = programs.len();
    for is_test in [&is_named_so as &dyn Fn(&Program) -> bool, &is_run_as_one] {
        if !programs.iter().all(is_test) {
            programs.retain(|program| !is_test(program));
        }
    }
    if let ([only], 2..) = (&programs[..], count) {
        let main = codebase.project.relative(only.main).display();
        writeln!(io::stderr(), "Tuning {main}, the only program that is not a test.").ok();
    }
}

/// What to type for each: its source, or its own name where several share one.
fn choices(codebase: &Codebase, programs: &[Program]) -> String {
    let flag = |program: &Program| {
        let is_shared = programs.iter().filter(|other| other.main == program.main).count() > 1;
        let name = program.link().filter(|_| is_shared).map_or(program.main, |link| &link.output);
        let name = name.strip_prefix(&codebase.project.current).unwrap_or(name).to_string_lossy();
        format!("--main {}", shlex::try_quote(&name).unwrap_or_default())
    };
    let more =
        programs.len().checked_sub(SHOWN_PROGRAMS).filter(|&it| it > 0).map(|it| format!("and {it} more"));
    programs.iter().take(SHOWN_PROGRAMS).map(flag).chain(more).join(", ")
}

/// The unit with `main`, the rest of its target, and all that belongs to no other program.
fn guessed<'a>(codebase: &'a Codebase, main: &Path, mains: &[PathBuf]) -> Option<Target<'a>> {
    let units = compiled(codebase);
    let first = units.clone().find(|unit| unit.source == main)?;
    let is_own = |unit: &Unit| first.target.is_some() && unit.target == first.target;
    let programs = units
        .clone()
        .filter(|unit| mains.contains(&unit.source))
        .filter_map(|unit| unit.target.as_ref())
        .collect_vec();
    let belongs = |unit: &&Unit| {
        !mains.contains(&unit.source)
            && (is_own(unit) || unit.target.as_ref().is_none_or(|it| !programs.contains(&it)))
    };
    let others = units.filter(belongs).sorted_by_key(|unit| !is_own(unit));
    Some(Target {
        units: std::iter::once(first).chain(others).unique_by(|unit| &unit.source).collect(),
        links: Vec::new(),
    })
}
