//! Makes the user's files take the `#if` branches that their own compiler takes.
//!
//! System headers need libclang's own `__GNUC__` and `__clang__`. So in the user's directives alone, each
//! such macro is renamed to a stand-in of the same length that has the real compile's value.

use super::Request;
use super::clang::{Overlay, Parsed};
use regex::bytes::{Captures, Regex};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// In place of the first two underscores.
const STAND_IN: &str = "_P";
const OF_OPTIMIZING: &str = "OPTIMIZE__|OPTIMIZE_SIZE__|NO_INLINE__|FAST_MATH__";
const OF_THE_COMPILER: &str = r"clang\w*|llvm__|GNU[CG]__|GNUC_(?:MINOR__|PATCHLEVEL__|PREREQ)";
/// The C library's, which is written in terms of the compiler's.
const AT_LEAST_VERSION: &str = "GNUC_PREREQ(a,b)=((_PGNUC__ << 16) + _PGNUC_MINOR__ >= ((a) << 16) + (b))";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m-u)^[ \t]*#[ \t]*(?:if|elif|define|undef)(?:.*\\\r?\n)*.*"));
/// Both compilers agree that it is defined.
static ONLY_GNU_TEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)(?:ifn?def|defined)[ \t(]*__GNUC__\b"));

pub struct Dialect<'a> {
    request: &'a Request,
    names: Regex,
    pub overlays: Vec<Overlay>,
    /// The true bytes of each overlaid file, by its resolved path.
    pub originals: Vec<(PathBuf, Vec<u8>)>,
    /// The first line that needed a stand-in, as `path:line`.
    pub first_use: Option<String>,
}

impl<'a> Dialect<'a> {
    pub fn new(request: &'a Request) -> Self {
        let others = if is_clang(request) { String::new() } else { format!("|{OF_THE_COMPILER}") };
        let names = pattern(&format!(r"(?-u)\b__({OF_OPTIMIZING}{others})\b"));
        Self { request, names, overlays: Vec::new(), originals: Vec::new(), first_use: None }
    }

    /// Overlays the files that the parse has read. False if that changes nothing: a new branch may include
    /// further files.
    pub fn cover(&mut self, parsed: &Parsed) -> bool {
        let covered = self.overlays.len();
        for file in parsed.files().into_iter().filter(|&file| !parsed.is_system(file)) {
            let text = parsed.contents(file);
            let needs_stand_ins = |line: &[u8]| self.names.is_match(&ONLY_GNU_TEST.replace_all(line, b""));
            let Some(line) = DIRECTIVE.find_iter(text).find(|line| needs_stand_ins(line.as_bytes())) else {
                continue;
            };
            if self.originals.iter().any(|(path, _)| *path == file.path()) {
                continue;
            }
            let number = text[..line.start()].split(|&byte| byte == b'\n').count();
            self.first_use.get_or_insert_with(|| format!("{}:{number}", file.path().display()));
            let stand_in = format!("{STAND_IN}$1");
            let rename = |line: &Captures| self.names.replace_all(&line[0], stand_in.as_bytes()).into_owned();
            self.overlays
                .push(Overlay { name: file.name(), bytes: DIRECTIVE.replace_all(text, rename).into_owned() });
            self.originals.push((file.path(), text.to_vec()));
        }
        self.overlays.len() > covered
    }

    /// The flags that define the stand-ins; `None` if the compiler does not tell its macros.
    pub fn definitions(&self, flags: &[String]) -> Option<Vec<String>> {
        let level = flags.iter().rfind(|flag| flag.starts_with("-O")).map_or("-O0", String::as_str);
        let fast_math = flags.iter().rfind(|flag| flag.ends_with("fast-math"));
        let switches = [
            ("OPTIMIZE__", level != "-O0"),
            ("OPTIMIZE_SIZE__", matches!(level, "-Os" | "-Oz")),
            ("NO_INLINE__", level == "-O0" || flags.iter().any(|flag| flag == "-fno-inline")),
            ("FAST_MATH__", fast_math.map_or(level == "-Ofast", |flag| flag == "-ffast-math")),
        ];
        let mut macros: Vec<String> =
            switches.iter().filter(|(_, on)| *on).map(|(name, _)| (*name).into()).collect();
        if !is_clang(self.request) {
            let language = if self.request.cpp { "-xc++" } else { "-xc" };
            let mut ask = Command::new(&self.request.compiler);
            let told = ask.args(["-dM", "-E", language, "-"]).stdin(Stdio::null()).output().ok()?;
            let own = pattern(&format!(r"(?m)^#define __({OF_THE_COMPILER}) (.*)"));
            let definition =
                |line: Captures| String::from_utf8_lossy(&[&line[1], b"=", &line[2]].concat()).into_owned();
            macros.extend(own.captures_iter(&told.stdout).map(definition));
            macros.push(told.status.success().then_some(AT_LEAST_VERSION)?.into());
        }
        Some(macros.iter().map(|definition| format!("-D{STAND_IN}{definition}")).collect())
    }
}

fn is_clang(request: &Request) -> bool {
    request.compiler.rsplit('/').next().is_some_and(|name| name.contains("clang"))
}
