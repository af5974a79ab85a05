//! From source files to the IR. This is the only module that knows Clang.
//!
//! A worker process parses each unit ([`clang`]), settles where its code is written ([`syntax`]) and
//! lowers it ([`lower`]). The parent then joins the units ([`link`]).
#![allow(non_upper_case_globals, reason = "libclang's constants are used as patterns")]

mod clang;
mod dialect;
mod flags;
mod link;
mod lower;
mod syntax;
#[cfg(test)]
mod tests;
mod worker;

pub use clang::{OLDEST_CLANG, major_version};
pub use worker::{WORKER_ARGUMENT, serve_worker};

use crate::ir::Program;
use clang::Parsed;
use dialect::Dialect;
use flags::Flags;
use itertools::Itertools;
use link::Object;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const ERRORS_SHOWN: usize = 3;
const MOST_SOURCE_BYTES: u64 = 64 << 20;
/// Room for the recursion over the deepest tree that [`syntax`] accepts. Untouched pages cost nothing.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    /// Absolute.
    #[serde(with = "crate::ir::raw_path")]
    pub source: PathBuf,
    #[serde(with = "crate::ir::raw_path")]
    pub directory: PathBuf,
    pub compiler: String,
    /// The compile line without the compiler, the source, `-c` and `-o`.
    pub flags: Vec<String>,
    pub cpp: bool,
}

#[derive(Clone, Debug)]
pub struct ParseFailure {
    pub source: PathBuf,
    /// The first errors, each with its file and line, or the signal that ended the parser.
    pub message: String,
}

/// Parses in other processes, so that a crash in libclang costs one file.
pub fn parse(requests: &[Request]) -> (Program, Vec<ParseFailure>) {
    let workers = worker::Workers::default();
    let run = |request: &Request| {
        workers.parse(request).map_err(|message| ParseFailure { source: request.source.clone(), message })
    };
    let results: Vec<_> = requests.par_iter().with_max_len(1).map(run).collect();
    drop(workers);
    let (mut objects, failures): (Vec<_>, Vec<_>) = results.into_iter().partition_result();
    link::empty_twins(&mut objects);
    (link::link(objects, failures.is_empty()), failures)
}

/// Parses one unit in this process. Relative paths in its flags start from the current folder.
fn translate(request: &Request) -> Result<Object, String> {
    let file = std::fs::File::open(&request.source).and_then(|file| file.metadata());
    let file = file.map_err(|error| {
        format!("cannot read it: {error}; if the build writes it, build the project once")
    })?;
    if file.len() > MOST_SOURCE_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", MOST_SOURCE_BYTES >> 20));
    }
    let mut flags = Flags::new(request)?;
    let parsed = loop {
        let parsed = Parsed::new(&request.source, &flags.words, &[]);
        let complaint = match &parsed {
            Ok(parsed) => {
                parsed.errors().iter().filter(|error| error.about_flags).map(|e| &e.text).join("\n")
            }
            Err(message) => message.clone(),
        };
        if complaint.is_empty() || !flags.drop_machine_flags(&complaint) {
            break parsed?;
        }
    };
    let mut dialect = Dialect::new(request);
    if dialect.cover(&parsed)
        && let Some(own) = parse_in_dialect(request, &flags, &mut dialect)
    {
        let mut object = lower::lower_unit(&own, request, &flags)?;
        for file in &mut object.files {
            dialect
                .originals
                .iter()
                .filter(|(path, _)| *path == file.path)
                .for_each(|(_, bytes)| file.bytes.clone_from(bytes));
        }
        return Ok(object);
    }
    let errors = parsed.errors();
    if !errors.is_empty() {
        return Err(errors.iter().take(ERRORS_SHOWN).map(|error| &error.text).join("\n"));
    }
    let mut object = lower::lower_unit(&parsed, request, &flags)?;
    object.unit.doubtful_condition = dialect.first_use;
    Ok(object)
}

/// `None` if the compiler cannot be asked, or its branches hold what only it understands.
fn parse_in_dialect(request: &Request, flags: &Flags, dialect: &mut Dialect) -> Option<Parsed> {
    let words = [flags.words.clone(), dialect.definitions(&flags.given)?].concat();
    loop {
        let parsed = Parsed::new(&request.source, &words, &dialect.overlays).ok()?;
        if !dialect.cover(&parsed) {
            return parsed.errors().is_empty().then_some(parsed);
        }
    }
}

fn on_big_stack<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
        thread.join().map_err(|_| "the front end failed on it; this is a bug in pragmatist".to_owned())?
    })
}

/// Parses named snippets in this process, C++ as C++20. A name that ends in `.h` or `.hpp` is a header.
#[cfg(test)]
pub fn parse_snippets(files: &[(&str, &str)]) -> Program {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    // Debian has the OpenMP headers of one Clang at a time, and tests run with several.
    let openmp =
        "int omp_get_thread_num(void);\nint omp_get_num_threads(void);\nvoid omp_set_num_threads(int);\n";
    std::fs::write(folder.path().join("omp.h"), openmp).unwrap();
    let sources = files.iter().filter(|(name, _)| !name.ends_with(".h") && !name.ends_with(".hpp"));
    let objects = sources.map(|(name, _)| {
        let request = Request {
            source: folder.path().join(name),
            directory: folder.path().into(),
            compiler: "gcc".into(),
            flags: vec!["-std=gnu++20".into(), "-idirafter".into(), folder.path().display().to_string()],
            cpp: !name.ends_with(".c"),
        };
        on_big_stack(|| translate(&request)).unwrap_or_else(|message| panic!("{name}: {message}"))
    });
    link::link(objects.collect(), true)
}
