//! Makes the user's files read as their own compiler reads them.
//!
//! System headers need libclang's own `__GNUC__` and `__clang__`. So in the user's files alone, each macro on which
//! the two differ is renamed to a stand-in of the same length that has the compiler's value. That leaves tests such
//! as `__has_builtin`, so the compiler's preprocessor has the last word on each conditional.

use super::Request;
use super::branches::{Finding, Reading, force};
use super::clang::{Overlay, Parsed};
use crate::ir::{Conditional, Line, Outline, words};
use crate::project::{Answers, LiveLines};
use itertools::Itertools;
use regex::bytes::{Captures, Regex};
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// In place of the first two characters.
const STAND_IN: &str = "_P";
const FEATURE_TESTS: [&str; 6] = [
    "__has_builtin",
    "__has_attribute",
    "__has_c_attribute",
    "__has_cpp_attribute",
    "__has_feature",
    "__has_extension",
];
/// Every compiler says the same of these, given the same language.
const SETTLED: [&str; 2] = ["__cplusplus", "_OPENMP"];

/// The names that are the implementation's in a text. `__GNUC__` counts only for its value: all compilers define it.
pub fn reserved_names(text: &[u8]) -> impl Iterator<Item = &str> {
    let names =
        RESERVED.captures_iter(text).filter(|found| found.get(1).is_none() || &found[2] != b"__GNUC__");
    names.filter_map(|found| str::from_utf8(found.get(2)?.as_bytes()).ok())
}

/// The first group is a test of whether the macro is defined, and the second its name.
static RESERVED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)((?:ifn?def|defined)[ \t(]*)?\b(_[_A-Z]\w+)").expect("the pattern is valid")
});

/// Whether two definitions, either of which may be missing, say different things.
pub fn differ(first: Option<&String>, second: Option<&String>) -> bool {
    let [first, second] = [first, second].map(|text| text.map(|it| it.split_whitespace().join("")));
    first != second
}

struct UserFile {
    /// As the parse found it.
    name: PathBuf,
    original: Vec<u8>,
    outline: Outline,
    read: Vec<u8>,
    /// The first lines of the conditionals that were overwritten.
    forced: HashSet<usize>,
}

pub struct Dialect<'a> {
    request: &'a Request,
    answers: Option<&'a Answers>,
    live: OnceCell<Option<LiveLines>>,
    /// By resolved path.
    files: BTreeMap<PathBuf, UserFile>,
    renamed: BTreeSet<String>,
    /// A conditional that the compiler may decide otherwise than the last parse, as `path:line`.
    pub doubt: Option<String>,
}

impl<'a> Dialect<'a> {
    pub fn new(request: &'a Request, answers: Option<&'a Answers>) -> Self {
        let (files, renamed) = Default::default();
        Self { request, answers, live: OnceCell::new(), files, renamed, doubt: None }
    }

    /// False once the parse needs no further change. A new branch may bring further files and conditionals.
    pub fn adjust(&mut self, parsed: &Parsed) -> bool {
        let entered = parsed.files().into_iter().filter(|&file| !parsed.is_system(file)).collect_vec();
        for &file in &entered {
            self.files.entry(file.path()).or_insert_with(|| {
                let original = parsed.contents(file).to_vec();
                let (outline, read) = (Outline::of(&original), original.clone());
                UserFile { name: file.name(), original, outline, read, forced: HashSet::new() }
            });
        }
        let mut changed = self.rename(parsed);
        let outlines = self.files.values().map(|file| &file.outline).collect_vec();
        let tests = feature_tests(&outlines);
        let in_code =
            feature_test_in_code(&outlines).filter(|_| !self.answers.is_some_and(Answers::is_clang));
        self.doubt = in_code.and_then(|(file, line)| {
            self.files.iter().nth(file).map(|(path, file)| place(path, &file.original, line))
        });
        let times = entered.iter().counts_by(|file| file.path());
        for &file in entered.iter().unique_by(|file| file.path()) {
            changed |= self.follow(file.path(), &parsed.skipped(file), times[&file.path()] > 1, &tests);
        }
        changed
    }

    fn rename(&mut self, parsed: &Parsed) -> bool {
        let Some(answers) = self.answers else { return false };
        let files = || self.files.values();
        let named: HashSet<_> = files().flat_map(|file| reserved_names(&file.original)).collect();
        // System headers may read what the user defines.
        let own: HashSet<_> =
            files().flat_map(|it| &it.outline.lines).filter_map(|it| it.changed_macro()).collect();
        let native = parsed.predefined_macros(|name| named.contains(name));
        let differing =
            named.difference(&own).filter(|&&name| differ(answers.macros.get(name), native.get(name)));
        let differing = differing.map(|&name| name.to_owned()).collect_vec();
        self.renamed.extend(differing);
        let mut changed = false;
        for file in self.files.values_mut().filter(|_| !self.renamed.is_empty()) {
            let rename = |found: &Captures| match str::from_utf8(&found[2]) {
                Ok(name) if self.renamed.contains(name) => {
                    [found.get(1).map_or(&[][..], |test| test.as_bytes()), stand_in(name).as_bytes()].concat()
                }
                _ => found[0].to_vec(),
            };
            let read = RESERVED.replace_all(&file.read, rename).into_owned();
            changed |= std::mem::replace(&mut file.read, read) != file.read;
        }
        changed
    }

    /// Overwrites the file's conditionals that the compiler decides otherwise. False if there is none.
    fn follow(
        &mut self,
        path: PathBuf,
        skipped: &[Range<u32>],
        is_repeated: bool,
        tests: &HashSet<String>,
    ) -> bool {
        let Some(UserFile { original, outline, read, forced, .. }) = self.files.get_mut(&path) else {
            return false;
        };
        if outline.choices().next().is_none() {
            return false;
        }
        let renumbers =
            |(name, _): (&str, &str)| name == "line" || name.starts_with(|c: char| c.is_ascii_digit());
        let is_comparable = (!is_repeated || outline.include_guard().is_some())
            && !outline.lines.iter().filter_map(|line| line.directive()).any(renumbers);
        let ask = || self.request.line.live_lines(&self.request.source, self.answers?);
        let findings = match self.live.get_or_init(ask).as_ref().and_then(|live| live.get(&path)) {
            Some(live) if is_comparable => Reading { bytes: original, outline, skipped }.compare(live),
            _ => outline.choices().map(|conditional| (conditional, Finding::Unseen)).collect(),
        };
        let asks_the_compiler = |conditional: &Conditional| {
            outline.tested(conditional).any(|name| match self.answers {
                Some(_) => tests.contains(name) || name.starts_with("__has_") || name.ends_with("_PREREQ"),
                None => reserved_names(name.as_bytes()).next().is_some() && !SETTLED.contains(&name),
            })
        };
        let mut changed = false;
        for (conditional, finding) in findings {
            match finding {
                Finding::Other(branch) if forced.insert(conditional.lines().start) => {
                    force(read, outline, conditional, branch);
                    changed = true;
                }
                Finding::Unseen if !asks_the_compiler(conditional) => {}
                _ => {
                    let line = &outline.lines[conditional.lines().start];
                    self.doubt.get_or_insert_with(|| place(&path, original, line));
                }
            }
        }
        changed
    }

    pub fn overlays(&self) -> Vec<Overlay> {
        let changed = self.files.values().filter(|file| file.read != file.original);
        changed.map(|file| Overlay { name: file.name.clone(), bytes: file.read.clone() }).collect()
    }

    /// The flags that define the stand-ins.
    pub fn definitions(&self) -> impl Iterator<Item = String> {
        self.renamed.iter().filter_map(|name| {
            let (parameters, value) = self.answers?.macros.get(name)?.split_once(' ')?;
            Some(format!("-D{}{parameters}={value}", stand_in(name)))
        })
    }

    /// The true bytes of a file that the parse has read.
    pub fn original(&self, path: &Path) -> Option<&Vec<u8>> {
        self.files.get(path).map(|file| &file.original)
    }
}

/// The first line of code that holds a test such as `__has_builtin`, or a macro that does, with its file's index.
/// No branch shows what the compiler answers there.
pub fn feature_test_in_code<'a>(files: &[&'a Outline]) -> Option<(usize, &'a Line)> {
    let tests = feature_tests(files);
    let mut lines =
        files.iter().enumerate().flat_map(|(at, file)| file.lines.iter().map(move |line| (at, line)));
    lines.find(|(_, line)| {
        line.directive().is_none() && !tests.is_empty() && words(&line.text).any(|it| tests.contains(it))
    })
}

/// The tests that the files use, and the macros that are written in terms of them.
fn feature_tests(files: &[&Outline]) -> HashSet<String> {
    let lines = || files.iter().flat_map(|file| &file.lines);
    let used = lines().filter(|line| line.text.contains("__has_")).flat_map(|line| words(&line.text));
    let mut more = used.filter(|name| FEATURE_TESTS.contains(name)).collect_vec();
    let mut tests = HashSet::new();
    while !more.is_empty() {
        tests.extend(more.into_iter().map(String::from));
        let definitions = lines().filter_map(|line| Some((line.changed_macro()?, &line.text)));
        let written = definitions
            .filter(|(name, text)| !tests.contains(*name) && words(text).any(|it| tests.contains(it)));
        more = written.map(|(name, _)| name).collect();
    }
    tests
}

fn place(path: &Path, bytes: &[u8], line: &Line) -> String {
    format!("{}:{}", path.display(), bytes[..line.bytes.start].split(|&byte| byte == b'\n').count())
}

fn stand_in(name: &str) -> String {
    format!("{STAND_IN}{}", name.get(STAND_IN.len()..).unwrap_or_default())
}
