//! From source files to the IR. This is the only module that knows Clang.
//!
//! A worker process parses each unit ([`clang`]), settles where its code is written ([`syntax`]) and
//! lowers it ([`lower`]). The parent then joins the units ([`link`]).
#![allow(non_upper_case_globals, reason = "libclang's constants are used as patterns")]

mod branches;
mod clang;
mod dialect;
mod flags;
mod link;
mod lower;
mod redirected;
mod summary;
mod syntax;
#[cfg(test)]
mod tests;
mod unread;
mod variants;
mod worker;

pub use clang::{OLDEST_CLANG, major_version};
pub use variants::{Variant, rival_lines};
pub use worker::{WORKER_ARGUMENT, serve_worker};

use crate::ir::{Program, Redirection};
use crate::project::{Answers, CompileLine};
use clang::Parsed;
use dialect::Dialect;
use flags::Flags;
use itertools::Itertools;
use link::Object;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

const ERRORS_SHOWN: usize = 3;
const MOST_SOURCE_BYTES: u64 = 64 << 20;
/// Room for the recursion over the deepest tree that [`syntax`] accepts. Untouched pages cost nothing.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    /// Absolute.
    #[serde(with = "crate::ir::raw_path")]
    pub source: PathBuf,
    pub line: CompileLine,
    /// It goes into a library.
    pub library: bool,
    /// By the flags of the linker.
    pub redirections: Vec<Redirection>,
    /// The folders of `-I`, as the line has them, that hold other people's headers.
    pub vendor_folders: Vec<String>,
}

impl Request {
    #[cfg(test)]
    pub fn new(source: PathBuf, line: CompileLine) -> Self {
        Self { source, line, library: false, redirections: Vec::new(), vendor_folders: Vec::new() }
    }

    fn check(&self) -> Option<Result<(), String>> {
        self.line.check(&["-w", "-fsyntax-only"], &self.source)
    }

    fn is_refused_by_its_compiler(&self) -> bool {
        matches!(self.check(), Some(Err(_)))
    }
}

#[derive(Clone, Debug)]
pub struct ParseFailure {
    pub source: PathBuf,
    /// The first errors, each with its file and line, or the signal that ended the parser.
    pub message: String,
}

pub struct Parse<'a> {
    pub program: Program,
    /// The request of each of its units.
    pub parsed: Vec<&'a Request>,
    pub variants: Vec<Variant>,
    pub failures: Vec<ParseFailure>,
}

/// Parses in other processes, so that a crash in libclang costs one file.
#[derive(Default)]
pub struct Parser {
    workers: worker::Workers,
    answers: Mutex<HashMap<CompileLine, Arc<Asked>>>,
    /// The symbols that code without a source has.
    prebuilt: HashSet<String>,
}

type Asked = OnceLock<Option<Arc<Answers>>>;

impl Parser {
    pub fn beside(prebuilt: HashSet<String>) -> Self {
        Self { prebuilt, ..Self::default() }
    }

    /// With `variants`, also as other builds read it, where that differs.
    pub fn program<'a>(&self, requests: &'a [Request], variants: bool) -> Parse<'a> {
        let run = |request| match self.parse(request) {
            Ok(object) => Ok((request, object)),
            Err(message) => Err(ParseFailure { source: request.source.clone(), message }),
        };
        let results: Vec<_> = requests.par_iter().with_max_len(1).map(run).collect();
        let (parsed, failures): (Vec<_>, Vec<_>) = results.into_iter().partition_result();
        let units = parsed.iter().map(|(request, object)| (*request, object)).collect_vec();
        let mut variants = if variants { variants::find(self, &units) } else { Vec::new() };
        variants.iter_mut().flat_map(|it| &mut it.program).for_each(|it| it.complete = failures.is_empty());
        self.workers.dismiss();
        let (parsed, objects) = parsed.into_iter().unzip();
        Parse {
            program: link::link(objects, failures.is_empty(), &self.prebuilt),
            parsed,
            variants,
            failures,
        }
    }

    /// The compiler is asked once about each line.
    pub fn ask(&self, line: &CompileLine) -> Option<Arc<Answers>> {
        let asked = Arc::clone(self.answers.lock().ok()?.entry(line.clone()).or_default());
        asked.get_or_init(|| line.ask().map(Arc::new)).clone()
    }

    fn parse(&self, request: &Request) -> Result<Object, String> {
        self.workers.parse(request, self.ask(&request.line).as_deref())
    }
}

/// Parses one unit in this process. Relative paths in its flags start from the current folder.
fn translate(request: &Request, answers: Option<&Answers>) -> Result<Object, String> {
    let file = std::fs::File::open(&request.source).and_then(|file| file.metadata());
    let file = file.map_err(|error| {
        format!("cannot read it: {error}; if the build writes it, build the project once")
    })?;
    if file.len() > MOST_SOURCE_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", MOST_SOURCE_BYTES >> 20));
    }
    let (mut flags, mut dialect) = (Flags::new(&request.line, answers)?, Dialect::new(request, answers));
    flags.treat_as_system(&request.vendor_folders);
    let (parsed, mut errors) = loop {
        let words = flags.words.iter().cloned().chain(dialect.definitions()).collect_vec();
        match Parsed::new(&request.source, &words, &dialect.overlays()) {
            Err(message) if !flags.drop_machine_flags(&message) => return Err(message),
            Err(_) => {}
            Ok(parsed) => {
                let errors = parsed.errors();
                if !flags.mend(&errors) && !dialect.adjust(&parsed) {
                    break (parsed, errors);
                }
            }
        }
    };
    // Clang drops such an attribute, as GCC's `malloc(free)`, and reads on.
    errors.retain(|error| !error.text.ends_with("attribute takes no arguments"));
    let failure = || errors.iter().take(ERRORS_SHOWN).map(|error| &error.text).join("\n");
    if !errors.is_empty() && (answers.is_none_or(Answers::is_clang) || request.check() != Some(Ok(()))) {
        return Err(failure());
    }
    if request.line.cpp {
        clang::load_companion()?;
    }
    let mut object = lower::lower_unit(&parsed, request, &flags)?;
    if !errors.is_empty() && !unread::set_aside(&mut object, &errors) {
        return Err(failure());
    }
    for file in &mut object.files {
        dialect.original(&file.path).into_iter().for_each(|bytes| file.bytes.clone_from(bytes));
    }
    object.unit.doubtful_condition = dialect.doubt.or(object.unit.doubtful_condition);
    Ok(object)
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
    parse_snippets_with(files, &[])
}

#[cfg(test)]
pub fn parse_snippets_with(files: &[(&str, &str)], more_flags: &[&str]) -> Program {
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
        let flags = vec!["-std=gnu++20".into(), "-idirafter".into(), folder.path().display().to_string()];
        let flags = [flags, more_flags.iter().map(|&it| it.to_owned()).collect()].concat();
        let line = CompileLine::new(folder.path(), "gcc", flags, !name.ends_with(".c"));
        let request = Request::new(folder.path().join(name), line);
        on_big_stack(|| translate(&request, None)).unwrap_or_else(|message| panic!("{name}: {message}"))
    });
    link::link(objects.collect(), true, &HashSet::new())
}
