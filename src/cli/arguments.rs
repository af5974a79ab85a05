//! The command line. Every flag here is promised.

use super::values::*;
use super::{Outcome, Usage, config};
use crate::analysis::{self, Weights};
use crate::codebase::LoopName;
use crate::compile;
use crate::learn::{Policy, Search};
use crate::project::Input;
use crate::trial::{self, Rules, Setup};
use crate::tune::{self, ErrorBudget, Measure};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use regex::bytes::Regex;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const DATABASES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

/// Turns a sequential C or C++ project into a small, safe, measured OpenMP patch.
#[derive(Parser)]
#[command(name = "pragmatist", version, arg_required_else_help = true)]
#[command(
    after_help = "With no command, `tune` is meant:\n  pragmatist --compile-commands build/compile_commands.json"
)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

/// Exits with status 2 on wrong usage.
pub fn parse() -> Result<Command, config::Error> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let is_tunes = |word: &OsString| {
        let general = ["help", "-h", "--help", "-V", "--version"].iter().any(|it| word == it);
        !general && Arguments::command().find_subcommand(word).is_none()
    };
    if words.get(1).map_or_else(|| Path::new(config::DEFAULT).exists(), is_tunes) {
        words.insert(1, "tune".into());
    }
    let (words, exclude_origin) = config::completed(words, Arguments::command())?;
    let mut command = Arguments::parse_from(words).command;
    match &mut command {
        Command::Tune(tune) => tune.common.exclude_origin = exclude_origin,
        Command::Analyze(Analyze { common, .. }) | Command::Annotate(Annotate { common, .. }) => {
            common.exclude_origin = exclude_origin
        }
        _ => {}
    }
    Ok(command)
}

#[derive(Subcommand)]
pub enum Command {
    /// Analyse, build, run, learn, confirm, and write a patch (the default)
    Tune(Box<Tune>),
    /// Give a verdict and reasons for every loop; never builds or runs the program
    Analyze(Analyze),
    /// Write a patch from the analysis and the cost model alone
    Annotate(Annotate),
    /// Say what the code of a reason means, with an example; without one, list the codes
    Explain { code: Option<String> },
    /// Turn `approx` directives and SPar attributes into standard C or C++
    Lower(Lower),
    /// Print the path of the Clang plugin, which is built on first use
    Plugin {
        /// The Clang that will load it [default: clang]
        #[arg(long, value_name = "CMD", value_parser = words)]
        clang: Option<Words>,
    },
    /// Run a compiler on the lowered or tuned text, and leave the sources alone
    Cc(Cc),
    /// Try the compilers, libclang, OpenMP, Archer and oneTBB, and say how to mend each
    Doctor,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Args)]
pub struct Cc {
    #[command(flatten)]
    pub compiling: Compiling,
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
    pub line: Vec<OsString>,
}

/// What the plugin passes on. Each of its own arguments comes as a flag.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
pub struct FromPlugin {
    pub source: OsString,
    #[command(flatten)]
    pub compiling: Compiling,
    #[arg(long)]
    pub refusals: bool,
    #[arg(long)]
    pub quiet: bool,
    #[arg(last = true)]
    pub front_end: Vec<OsString>,
}

#[derive(Args)]
pub struct Compiling {
    /// Compile the patch of this report.json
    #[arg(long, value_name = "REPORT", conflicts_with = "auto")]
    apply: Option<PathBuf>,
    /// Compile what `annotate` would write
    #[arg(long)]
    auto: bool,
    /// Keep the order of floating-point work
    #[arg(long)]
    exact: bool,
    /// Declare that an outside function has no effects (repeatable)
    #[arg(long, value_name = "NAME")]
    pure: Vec<String>,
    #[command(flatten)]
    planning: Planning,
}

impl Compiling {
    pub fn request(&self) -> compile::Request {
        compile::Request {
            remarks: false,
            refusals: false,
            audit: false,
            apply: self.apply.clone(),
            auto: self.auto,
            analysis: analysis::Options {
                exact: self.exact,
                pure: self.pure.clone(),
                ..self.planning.options()
            },
            threads: self.planning.threads.map(usize::from),
        }
    }
}

#[derive(Args)]
pub struct Lower {
    /// A C or C++ source file
    pub file: PathBuf,
    /// Where the lowered source goes
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    #[command(flatten)]
    pub planning: Planning,
    /// Compiler flags for the file
    #[arg(last = true)]
    pub flags: Vec<String>,
}

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub patching: Patching,

    /// A workload: a shell command in which {exe} is the program (repeatable) [default: no arguments]
    #[arg(long, value_name = "CMD", value_parser = workload, help_heading = "Program")]
    run: Vec<String>,
    /// The program to tune, or the file with its `main`, when there are several
    #[arg(long, value_name = "FILE", help_heading = "Program")]
    main: Option<PathBuf>,
    /// Libraries and flags for the linker, beside -lm
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = words, help_heading = "Program")]
    link_flags: Vec<Words>,
    /// The project's own build: a shell command that compiles and links with {flags} and leaves the
    /// program at {exe}
    #[arg(long, value_name = "CMD", value_parser = build_command, help_heading = "Program")]
    build: Option<String>,

    /// The most time that the whole command takes [default: what the workload needs]
    #[arg(long, value_name = "TIME", value_parser = budget, help_heading = "Search")]
    budget: Option<Duration>,
    /// Stop searching at this speedup
    #[arg(long, value_name = "X", value_parser = at_least(1.0), help_heading = "Search")]
    target_speedup: Option<f64>,
    /// The seed of --search random
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    seed: u64,
    /// How candidates are chosen
    #[arg(long, value_enum, default_value = "q", help_heading = "Search")]
    search: Strategy,
    /// Start from what this file has learned, or from the built-in policy if it is new, and add to it
    #[arg(long, value_name = "FILE", help_heading = "Search")]
    pub policy: Option<PathBuf>,
    /// Take the time from the program's output: the first group of each match, added up
    #[arg(long, value_name = "REGEX", value_parser = by_line, help_heading = "Search")]
    metric: Option<Regex>,
    /// Never restructure a nest, or add wider vectors and vector math
    #[arg(long, help_heading = "Search")]
    pub pragmas_only: bool,
    /// Also try hot loops that are not proven, under a race check
    #[arg(long, help_heading = "Search")]
    speculate: bool,

    /// The relative tolerance for printed reals; one unit in their last digit passes too
    #[arg(long, value_name = "X", default_value = "1e-6", value_parser = at_least(0.0))]
    #[arg(conflicts_with = "exact", help_heading = "Checks")]
    tolerance: f64,
    /// Lines to leave out of the comparison (repeatable)
    #[arg(long, value_name = "REGEX", help_heading = "Checks")]
    ignore_output: Vec<Regex>,
    /// Send each run through this command, such as 'srun -N1 -n1 --exclusive -c 64'; waiting for it does not count
    #[arg(long, value_name = "CMD", value_parser = words, help_heading = "Cluster")]
    launcher: Option<Words>,
    /// How many trials run at once; the launcher must give each a node of its own
    #[arg(long, value_name = "N", default_value_t = 1, requires = "launcher", help_heading = "Cluster")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Allow loop perforation up to this error, such as 5%
    #[arg(long, value_name = "SHARE", value_parser = share, conflicts_with_all = ["exact", "random_streams"], help_heading = "Approximation")]
    pub max_error: Option<f64>,
    /// The relative error of the printed numbers that --max-error bounds
    #[arg(long, value_enum, default_value = "mean", requires = "max_error", help_heading = "Approximation")]
    error_metric: ErrorMetric,
    /// A shell command that prints the error, given the folders {exact} and {approx} of two runs' output
    #[arg(long, value_name = "CMD", value_parser = error_command, requires = "max_error")]
    #[arg(conflicts_with = "error_metric", help_heading = "Approximation")]
    error_command: Option<String>,

    /// Run the finished patch under ThreadSanitizer, even where it is proven
    #[arg(long, help_heading = "Checks")]
    check_races: bool,
}

impl Tune {
    /// The cores to plan for are those that a run gets. One core is more likely a slip than a wish.
    pub fn count_cores(&mut self) -> Outcome<()> {
        let (planning, launcher) = (&mut self.common.planning, &self.launcher);
        if planning.threads.is_some() {
            return Ok(());
        }
        let cores = launcher.as_deref().map_or_else(|| Ok(planning.threads()), trial::cores_behind)?;
        planning.threads = Some(cores.try_into().unwrap_or(u16::MAX));
        let (who, help) = match launcher {
            _ if cores > 1 => return Ok(()),
            Some(_) => (
                "--launcher gives a run",
                "ask for the node's cores, as with 'srun -N1 -n1 --exclusive -c 64'",
            ),
            None => ("this process has", "run it where it has more, or through --launcher"),
        };
        Err(Usage(format!(
            "{who} only one core, where threads cannot gain\nhelp: {help}; --threads 1 tunes for one core"
        ))
        .into())
    }

    pub fn options(&self, started: Instant, policy: Policy) -> tune::Options {
        tune::Options {
            started,
            budget: self.budget,
            target_speedup: self.target_speedup,
            seed: self.seed,
            threads: self.common.planning.threads(),
            jobs: self.jobs.into(),
            main: self.main.clone(),
            loops: self.patching.loops.clone(),
            search: match self.search {
                Strategy::Q => Search::Q,
                Strategy::Random => Search::Random,
                Strategy::Exhaustive => Search::Exhaustive,
            },
            policy,
            pragmas_only: self.pragmas_only,
            error_budget: self.max_error.map(|most| {
                let built_in =
                    if self.error_metric == ErrorMetric::Max { Measure::Max } else { Measure::Mean };
                ErrorBudget { most, measure: self.error_command.clone().map_or(built_in, Measure::Command) }
            }),
            speculate: self.speculate,
            check_races: self.check_races,
            setup: Setup {
                workloads: self.run.clone(),
                link_flags: self.link_flags.concat(),
                build: self.build.clone(),
                metric: self.metric.clone(),
                launcher: self.launcher.clone().unwrap_or_default(),
                input: trial::Input::of_this_process(),
            },
            rules: Rules {
                tolerance: (!self.common.exact).then_some(self.tolerance),
                ignored_lines: self.ignore_output.clone(),
            },
        }
    }
}

#[derive(Args)]
pub struct Analyze {
    #[command(flatten)]
    pub common: Common,
    /// Show the terms of each reduction's and suspect's score
    #[arg(long)]
    pub explain: bool,
    /// List every loop, also in a large project
    #[arg(long)]
    pub all: bool,
}

#[derive(Args)]
pub struct Annotate {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub patching: Patching,
    /// Take the outermost safe loop of every nest, however little work it does
    #[arg(long)]
    pub all: bool,
}

#[derive(Args)]
pub struct Common {
    /// The compilation database, or its folder [default: the current folder, or else build]
    #[arg(short = 'p', long, value_name = "PATH", conflicts_with_all = ["files", "flags"])]
    compile_commands: Option<PathBuf>,
    /// Source files, in place of a database
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Compiler flags for those files
    #[arg(last = true, requires = "files")]
    flags: Vec<String>,
    /// The folder that the patch applies from [default: the current one if it holds the sources, else
    /// the top of the project]
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Neither edit nor list the loops under this path, absolute or from the root, which may hold * and ** (repeatable)
    #[arg(long, value_name = "PATH", value_parser = pattern)]
    pub exclude: Vec<String>,
    /// The file that `exclude` comes from, if it is not on the command line.
    #[arg(skip)]
    pub exclude_origin: Option<PathBuf>,
    /// Take further options from this file [default: pragmatist.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep the order of floating-point work, and allow no difference in the output
    #[arg(long)]
    pub exact: bool,
    /// Declare that an outside function has no effects (repeatable)
    #[arg(long, value_name = "NAME")]
    pub pure: Vec<String>,
    /// Let each iteration draw from a random stream of its own, which changes the numbers
    #[arg(long, conflicts_with = "exact")]
    pub random_streams: bool,
    /// What standard output carries
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub struct Planning {
    /// Cores to plan for [default: those available]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub threads: Option<u16>,
    /// Set a weight of the cost model, as in divide=20 (repeatable)
    #[arg(long, value_name = "NAME=N", value_parser = weight)]
    weight: Vec<(String, u64)>,
}

impl Planning {
    fn threads(&self) -> usize {
        self.threads.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
    }

    pub fn options(&self) -> analysis::Options {
        let mut weights = Weights::default();
        for (name, weight) in weights.by_name() {
            *weight =
                self.weight.iter().rfind(|(given, _)| given == name).map_or(*weight, |&(_, value)| value);
        }
        analysis::Options { weights, threads: self.threads(), ..analysis::Options::default() }
    }
}

impl Common {
    pub fn analysis(&self) -> analysis::Options {
        let (exact, random_streams) = (self.exact, self.random_streams);
        analysis::Options { exact, random_streams, pure: self.pure.clone(), ..self.planning.options() }
    }

    /// `None` where none is named, and no database is at hand.
    pub fn input(&self) -> Option<Input> {
        if !self.files.is_empty() {
            return Some(Input::Files { sources: self.files.clone(), flags: self.flags.clone() });
        }
        let at_hand = || DATABASES.into_iter().map(PathBuf::from).find(|it| it.is_file());
        self.compile_commands.clone().or_else(at_hand).map(Input::Database)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Patch")]
pub struct Patching {
    /// Consider only this loop, as `#pragma neuromp` above it does (repeatable)
    #[arg(long = "loop", value_name = "FILE:LINE")]
    pub loops: Vec<LoopName>,
    /// Where the patch, the reports and the logs go
    #[arg(long, value_name = "DIR", default_value = "pragmatist.out")]
    pub out: PathBuf,
    /// Also write the patch into the sources
    #[arg(long)]
    pub apply: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
enum Strategy {
    /// Q-learning, from the policy
    Q,
    Random,
    /// Every candidate, twice
    Exhaustive,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ErrorMetric {
    Mean,
    Max,
}
