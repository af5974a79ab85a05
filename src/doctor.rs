//! Checks each tool that pragmatist needs by using it as a tuning would.

use crate::codebase::{Builds, Codebase};
use crate::compile::Clang;
use crate::project::{Input, Project};
use crate::store::{OutputFolder, PrivateFolder};
use crate::transform::stream;
use crate::trial::{Conditions, Exit, Lab, Mode, Recipe, Setup, Target};
use std::error::Error;
use std::fs;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(300);
const IN_C: &str = "#include <stdio.h>\nint main(void) { return puts(\"\") < 0; }\n";
const IN_CPP: &str = "#include <vector>\nint main() { return std::vector<int>(1)[0]; }\n";
const OPENMP: &str = "#include <omp.h>
int main(void) {
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads += omp_get_num_threads() == 2;
    return threads != 2;
}
";
const ONE_TBB: &str =
    "int main() { int ran = 0; tbb::task_arena(2).execute([&] { ran = 1; }); return !ran; }\n";

type Outcome = Result<(), Box<dyn Error>>;

pub struct Check {
    pub name: &'static str,
    pub needed_for: &'static str,
    /// The Debian packages that mend it.
    pub packages: &'static str,
    pub run: fn() -> Outcome,
}

pub const CHECKS: &[Check] = &[
    Check {
        name: "libclang",
        needed_for: "every command",
        packages: "libclang-19-dev libomp-19-dev",
        run: parses,
    },
    Check {
        name: "C compiler",
        needed_for: "tuning C",
        packages: "build-essential",
        run: || runs("a.c", IN_C, Mode::Original),
    },
    Check {
        name: "C++ compiler",
        needed_for: "tuning C++",
        packages: "build-essential",
        run: || runs("a.cpp", IN_CPP, Mode::Original),
    },
    Check {
        name: "OpenMP",
        needed_for: "tuning",
        packages: "build-essential libomp-19-dev",
        run: || runs("a.c", OPENMP, Mode::Patched),
    },
    Check {
        name: "Archer",
        needed_for: "race checks",
        packages: "clang-19 libomp-19-dev libclang-rt-19-dev",
        run: || in_a_lab("a.c", IN_C, |lab| Ok(lab.race_checker().map(drop)?)),
    },
    Check {
        name: "oneTBB",
        needed_for: "SPar pipelines",
        packages: "libtbb-dev",
        run: || runs("a.cpp", &[stream::INTERFACE, &stream::runtime(&[]), ONE_TBB].concat(), Mode::Lowered),
    },
    Check {
        name: "Clang's headers",
        needed_for: "the plugin",
        packages: "clang-19 libclang-19-dev llvm-19-dev",
        run: || Ok(Clang::find(None).map(drop)?),
    },
];

fn in_a_project(name: &str, text: &str, work: impl FnOnce(Project) -> Outcome) -> Outcome {
    let folder = PrivateFolder::temporary()?;
    fs::write(folder.path().join(name), text)?;
    work(Project::load(
        &Input::Files { sources: vec![folder.path().join(name)], flags: Vec::new() },
        Some(folder.path()),
    )?)
}

fn parses() -> Outcome {
    in_a_project("a.c", &format!("#include <stdio.h>\n{OPENMP}"), |project| {
        let codebase = Codebase::of(project, Builds::Own, &Default::default())?;
        codebase.failures.first().map_or(Ok(()), |failure| Err(failure.message.as_str().into()))
    })
}

fn in_a_lab(name: &str, text: &str, work: impl FnOnce(&mut Lab) -> Outcome) -> Outcome {
    in_a_project(name, text, |project| {
        let (sources, setup) = (Default::default(), Setup::default());
        let out = OutputFolder::claim(&project.root.join("out"))?;
        work(&mut Lab::new(
            &project,
            &sources,
            Target { units: project.units.iter().collect(), links: Vec::new() },
            &setup,
            &out,
            Instant::now() + PATIENCE,
        )?)
    })
}

fn runs(name: &str, text: &str, mode: Mode) -> Outcome {
    in_a_lab(name, text, |lab| {
        let executable = lab.build(&Recipe { edits: Vec::new(), mode })?;
        let run = lab.run(&executable, &Conditions::on(2))?;
        run.unexpected_exit(&[Exit::Code(0)])
            .map_or(Ok(()), |exit| Err(format!("a test program {exit}").into()))
    })
}
