//! Makes the user's files take the `#if` branches that their own compiler takes.
//!
//! System headers need libclang's own `__GNUC__` and `__clang__`. So in the user's files alone, each such
//! macro is renamed to a stand-in of the same length that has the real compile's value.

use super::Request;
use super::clang::{Overlay, Parsed};
use regex::bytes::{Captures, Regex};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// In place of the first two underscores.
const STAND_IN: &str = "_P";
/// libclang gets no `-O`, and these follow from it.
const OF_OPTIMIZING: &str = "OPTIMIZE__|OPTIMIZE_SIZE__|NO_INLINE__";
const OF_THE_COMPILER: &str = "clang__|clang_(?:major|minor|patchlevel)__|llvm__|GNU[CG]__\
    |GNUC_(?:MINOR__|PATCHLEVEL__|PREREQ)|FAST_MATH__|FINITE_MATH_ONLY__|SANITIZE_(?:ADDRESS|THREAD)__\
    |has_feature|has_extension";
/// From `features.h`, where it is written in terms of the compiler's macros.
const AT_LEAST_VERSION: &str = "GNUC_PREREQ(a,b)=((_PGNUC__ << 16) + _PGNUC_MINOR__ >= ((a) << 16) + (b))";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub struct Dialect<'a> {
    request: &'a Request,
    reads_c_library: bool,
    pub overlays: Vec<Overlay>,
    /// The true bytes of each overlaid file, by its resolved path.
    pub originals: Vec<(PathBuf, Vec<u8>)>,
    /// The first line that needed a stand-in, as `path:line`.
    pub first_use: Option<String>,
}

impl<'a> Dialect<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, reads_c_library: false, overlays: Vec::new(), originals: Vec::new(), first_use: None }
    }

    fn is_clang(&self) -> bool {
        self.request.compiler.rsplit('/').next().is_some_and(|name| name.contains("clang"))
    }

    /// The first group is a test of whether the macro is defined, and the second its name.
    fn names(&self) -> &'static Regex {
        fn among(names: &str) -> Regex {
            pattern(&format!(r"(?-u)((?:ifn?def|defined)[ \t(]*)?\b__({names})\b"))
        }
        static FOR_CLANG: LazyLock<Regex> = LazyLock::new(|| among(OF_OPTIMIZING));
        static FOR_OTHERS: LazyLock<Regex> =
            LazyLock::new(|| among(&format!("{OF_OPTIMIZING}|{OF_THE_COMPILER}")));
        if self.is_clang() { &FOR_CLANG } else { &FOR_OTHERS }
    }

    /// Overlays the files that the parse has read. False if that changes nothing: a new branch may include
    /// further files.
    pub fn cover(&mut self, parsed: &Parsed) -> bool {
        let (covered, names) = (self.overlays.len(), self.names());
        // All compilers agree that `__GNUC__` is defined.
        let matters = |found: &Captures| found.get(1).is_none() || &found[2] != b"GNUC__";
        for file in parsed.files() {
            if parsed.is_system(file) {
                self.reads_c_library |= file.name().ends_with("features.h");
                continue;
            }
            let text = parsed.contents(file);
            let Some(first) = names.captures_iter(text).find(matters).and_then(|found| found.get(0)) else {
                continue;
            };
            if self.originals.iter().any(|(path, _)| *path == file.path()) {
                continue;
            }
            let line = text[..first.start()].split(|&byte| byte == b'\n').count();
            self.first_use.get_or_insert_with(|| format!("{}:{line}", file.path().display()));
            let bytes = names.replace_all(text, format!("${{1}}{STAND_IN}${{2}}").as_bytes()).into_owned();
            self.overlays.push(Overlay { name: file.name(), bytes });
            self.originals.push((file.path(), text.to_vec()));
        }
        self.overlays.len() > covered
    }

    /// The flags that define the stand-ins; `None` if the compiler does not tell its macros.
    pub fn definitions(&self, flags: &[String]) -> Option<Vec<String>> {
        let macros = if self.is_clang() { of_optimizing(flags) } else { self.ask_compiler(flags)? };
        Some(macros.iter().map(|definition| format!("-D{STAND_IN}{definition}")).collect())
    }

    fn ask_compiler(&self, flags: &[String]) -> Option<Vec<String>> {
        // No flag that reads or writes a file, or loads code.
        let harmless = pattern(r"^-(O|[DU]__|f(no-)?(sanitize=|inline$|[a-z-]*math[a-z-]*$))");
        let mut ask = Command::new(&self.request.compiler);
        ask.args(flags.iter().filter(|flag| harmless.is_match(flag.as_bytes())));
        ask.args(["-dM", "-E", if self.request.cpp { "-xc++" } else { "-xc" }, "-"]).stdin(Stdio::null());
        let told = ask.output().ok().filter(|told| told.status.success())?;
        let own = pattern(&format!("(?m)^#define __({OF_OPTIMIZING}|{OF_THE_COMPILER}) (.*)"));
        let definition =
            |line: Captures| String::from_utf8_lossy(&[&line[1], b"=", &line[2]].concat()).into_owned();
        let from_library = self.reads_c_library.then(|| AT_LEAST_VERSION.to_owned());
        Some(own.captures_iter(&told.stdout).map(definition).chain(from_library).collect())
    }
}

/// The plugin does not know its Clang's command, so Clang is not asked.
fn of_optimizing(flags: &[String]) -> Vec<String> {
    let level = flags.iter().rfind(|flag| flag.starts_with("-O")).map_or("-O0", String::as_str);
    let switches = [
        ("OPTIMIZE__", level != "-O0"),
        ("OPTIMIZE_SIZE__", matches!(level, "-Os" | "-Oz")),
        ("NO_INLINE__", level == "-O0" || flags.iter().any(|flag| flag == "-fno-inline")),
    ];
    switches.iter().filter(|(_, on)| *on).map(|(name, _)| (*name).into()).collect()
}
