//! The command line. Every flag here is promised.

use crate::project::Input;
use crate::tune::LoopName;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

/// Turns a sequential C or C++ project into a small, safe, measured OpenMP patch.
#[derive(Parser)]
#[command(name = "pragmatist", version, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Give a verdict and reasons for every loop; never builds or runs the program
    Analyze(Analyze),
    /// Write a patch from the analysis and the cost model alone
    Annotate(Annotate),
}

#[derive(Args)]
pub struct Analyze {
    #[command(flatten)]
    pub common: Common,
    /// Show the terms of each reduction's and suspect's score
    #[arg(long)]
    pub explain: bool,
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
    /// The compilation database, or its folder
    #[arg(short = 'p', long, value_name = "PATH", conflicts_with_all = ["files", "flags"])]
    compile_commands: Option<PathBuf>,
    /// Source files, in place of a database
    #[arg(value_name = "FILE", required_unless_present = "compile_commands")]
    files: Vec<PathBuf>,
    /// Compiler flags for those files
    #[arg(last = true)]
    flags: Vec<String>,
    /// The folder that the patch applies from [default: the current one if it holds the sources, else
    /// their common parent]
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Keep the order of floating-point work, and allow no difference in the output
    #[arg(long)]
    pub exact: bool,
    /// Declare that an outside function has no effects (repeatable)
    #[arg(long, value_name = "NAME")]
    pub pure: Vec<String>,
    /// What standard output carries
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
}

impl Common {
    pub fn input(&self) -> Input {
        match &self.compile_commands {
            Some(path) => Input::Database(path.clone()),
            None => Input::Files { sources: self.files.clone(), flags: self.flags.clone() },
        }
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
}
