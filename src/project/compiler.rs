//! Questions to the real compiler. What it answers holds for every spelling of a flag, and through any wrapper.

use super::unit::Unit;
use super::{Language, expanded};
use crate::store::PrivateFolder;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// An empty file. Included first, it also keeps a precompiled header from standing in for its text.
pub const NOTHING: &str = "/dev/null";
/// Flags that name a file to write. Other side products go beside the output, which is in a scratch folder.
const WRITING: &[&str] = &[
    "-M",
    "-o",
    "-save-temps",
    "--save-temps",
    "-dump",
    "--dump",
    "-aux-info",
    "--output",
    "--write-",
    "--serialize-diagnostics",
    "-fdump-",
    "-fopt-info",
    "-fprofile-note",
    "-ftime-trace",
    "-fproc-stat-report",
    "-foptimization-record-file",
    "-fdiagnostics-format",
    "-fdiagnostics-add-output",
    "-fmodules-cache-path",
    "-fcrash-diagnostics",
    "-fdeps-",
    "-gen-cdb-fragment-path",
    "-save-stats",
    "-stats-file",
    "-time",
    "-Wa,",
    "-Wp,-M",
];
const WRITING_THE_NEXT_WORD: &[&str] = &[
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-dumpbase",
    "-dumpbase-ext",
    "-dumpdir",
    "-aux-info",
    "--output",
    "--serialize-diagnostics",
    "-gen-cdb-fragment-path",
];

/// A compile without its input and output. Many units share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CompileLine {
    /// As bytes, since a folder's name may be in any encoding.
    directory: Vec<u8>,
    pub compiler: String,
    pub flags: Vec<String>,
    pub cpp: bool,
}

/// What the compiler makes of a line, with OpenMP on if it has that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    /// Each that is defined before any file is read, with the text after its name.
    pub macros: BTreeMap<String, String>,
    /// The flags that its front end gets, each in its one spelling.
    pub front_end: Vec<String>,
    /// Where `#include <...>` looks, in order.
    pub folders: Vec<String>,
    /// The macros that the line has otherwise without the added `-fopenmp`.
    pub openmp_macros: Vec<String>,
}

/// The lines of each file from which the preprocessor gave any text or took a definition.
pub type LiveLines = HashMap<PathBuf, BTreeSet<u32>>;

impl Answers {
    pub fn is_clang(&self) -> bool {
        self.macros.contains_key("__clang__")
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.macros.get(name)?.trim().trim_end_matches('L').parse().ok()
    }

    /// It computes a `float` or a `double` with more bits than it stores, as the x87 does.
    pub fn has_excess_precision(&self) -> bool {
        self.macros
            .get("__FLT_EVAL_METHOD__")
            .is_some_and(|method| !["0", "16", "32"].contains(&method.trim()))
    }

    pub fn has_fused_multiply_add(&self) -> bool {
        ["__FP_FAST_FMA", "__FMA__", "__FMA4__", "__ARM_FEATURE_FMA"]
            .iter()
            .any(|it| self.macros.contains_key(*it))
    }

    /// A constant such as `0.1` is a `float`.
    pub fn has_single_constants(&self) -> bool {
        let last = self.front_end.iter().rfind(|word| word.ends_with("single-precision-constant"));
        last.is_some_and(|word| !word.starts_with("-fno-"))
    }

    /// The values of a flag of the front end, such as `-I`.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.front_end
            .iter()
            .tuple_windows()
            .filter(move |(it, _)| *it == flag)
            .map(|(_, value)| value.as_str())
    }
}

impl Unit {
    pub fn compile_line(&self) -> CompileLine {
        let cpp = self.language == Some(Language::Cpp);
        CompileLine::new(&self.directory, &self.compiler, self.flags_for_analysis(), cpp)
    }
}

impl CompileLine {
    pub fn new(directory: &Path, compiler: &str, flags: Vec<String>, cpp: bool) -> Self {
        Self {
            directory: directory.as_os_str().as_bytes().to_vec(),
            compiler: compiler.to_owned(),
            flags,
            cpp,
        }
    }

    pub fn directory(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.directory))
    }

    pub fn with(&self, flags: &[&str]) -> Self {
        let flags = self.flags.iter().cloned().chain(flags.iter().map(|&flag| flag.to_owned())).collect();
        Self { flags, ..self.clone() }
    }

    /// The same flags for another compiler, or other flags for the same.
    pub fn changed(&self, compiler: &str, flags: Vec<String>) -> Self {
        Self::new(self.directory(), compiler, flags, self.cpp)
    }

    /// `None` if the compiler cannot be run, refuses the flags, or answers neither as GCC nor as Clang does.
    pub fn ask(&self) -> Option<Answers> {
        let quiet = self.with(&["-w"]);
        let Some(mut answers) = quiet.with(&["-fopenmp"]).ask_as_it_is() else { return quiet.ask_as_it_is() };
        let plain = predefined(&quiet.run(&["-dD", "-E"], NOTHING.as_ref())?.1);
        let names = answers.macros.keys().chain(plain.keys()).unique();
        answers.openmp_macros =
            names.filter(|&it| answers.macros.get(it) != plain.get(it)).cloned().collect();
        Some(answers)
    }

    fn ask_as_it_is(&self) -> Option<Answers> {
        let succeeded =
            |(told, text): (Output, Vec<u8>)| told.status.success().then_some((told.stderr, text));
        let (plan, _) = self.run(&["-###", "-E"], NOTHING.as_ref()).and_then(succeeded)?;
        let (search, text) = self.run(&["-v", "-dD", "-E"], NOTHING.as_ref()).and_then(succeeded)?;
        let is_front_end = |words: &Vec<String>| words.iter().take(2).any(|word| word.contains("cc1"));
        let (plan, search) = (String::from_utf8_lossy(&plan), String::from_utf8_lossy(&search));
        let commands = plan.lines().filter(|line| line.starts_with(' ')).filter_map(shlex::split);
        let listed = search.lines().skip_while(|line| !line.starts_with("#include <")).skip(1);
        Some(Answers {
            macros: predefined(&text),
            front_end: { commands }.find(is_front_end)?.split_off(1),
            folders: listed.map_while(|line| line.strip_prefix(' ')).map(String::from).collect(),
            openmp_macros: Vec::new(),
        })
    }

    /// Under `-fopenmp`, where `answers` came with it.
    pub fn live_lines(&self, source: &Path, answers: &Answers) -> Option<LiveLines> {
        let openmp = answers.macros.contains_key("_OPENMP").then_some("-fopenmp");
        let (told, text) =
            self.run(&["-w", "-E", "-dD", "-dI"].into_iter().chain(openmp).collect_vec(), source)?;
        let mut by_name: HashMap<&[u8], BTreeSet<u32>> = HashMap::new();
        let (mut file, mut number) = (&[][..], 0u32);
        for line in text.split(|&byte| byte == b'\n') {
            if let Some(next) = line_marker(line) {
                (file, number) = next;
                by_name.entry(file).or_default();
                continue;
            }
            if !line.trim_ascii().is_empty() {
                by_name.entry(file).or_default().insert(number);
            }
            number = number.saturating_add(1);
        }
        let mut live = LiveLines::new();
        for (name, lines) in by_name {
            if let Ok(path) = self.directory().join(unescaped(name)).canonicalize() {
                live.entry(path).or_default().extend(lines);
            }
        }
        told.status.success().then_some(live)
    }

    /// The first error of a compile with these further flags. `None` if the compiler cannot be run.
    pub fn check(&self, flags: &[&str], source: &Path) -> Option<Result<(), String>> {
        let (told, _) = self.run(&[flags, &["-fdiagnostics-color=never"]].concat(), source)?;
        let printed = String::from_utf8_lossy(&told.stderr);
        let error =
            printed.lines().find_map(|line| Some(line.split_once("error: ")?.1)).or(printed.lines().next());
        Some(if told.status.success() {
            Ok(())
        } else {
            Err(error.unwrap_or("it fails silently").to_owned())
        })
    }

    /// Also gives the output file, if that is the preprocessor's.
    fn run(&self, flags: &[&str], source: &Path) -> Option<(Output, Vec<u8>)> {
        let scratch = PrivateFolder::temporary().ok()?;
        let output = scratch.path().join("output");
        let mut command = Command::new(super::tool_path(&self.compiler, self.directory()));
        command.args(["-include", NOTHING]).args(without_writing(&expanded(&self.flags, self.directory())));
        command
            .args(flags)
            .arg("-o")
            .arg(&output)
            .args(["-x", if self.cpp { "c++" } else { "c" }])
            .arg(source);
        for variable in ["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"] {
            command.env_remove(variable);
        }
        command.env("LC_ALL", "C").env("CCACHE_DISABLE", "1");
        let told = command.current_dir(self.directory()).stdin(Stdio::null()).output().ok()?;
        let text = flags.contains(&"-E").then(|| std::fs::read(output).ok()).flatten();
        Some((told, text.unwrap_or_default()))
    }
}

fn without_writing(flags: &[String]) -> Vec<String> {
    let names_a_file = |flag: &str| WRITING_THE_NEXT_WORD.contains(&flag);
    let writes = |flag: &str| WRITING.iter().any(|prefix| flag.starts_with(prefix));
    let (words, mut kept) = (flags.iter().map(String::as_str).collect_vec(), Vec::new());
    let mut rest = &words[..];
    loop {
        rest = match rest {
            [] => return kept,
            ["-Xpreprocessor" | "-Xclang", flag, _, _, after @ ..]
                if names_a_file(flag) || matches!(*flag, "-MD" | "-MMD" | "-dependency-file") =>
            {
                after
            }
            ["-Xpreprocessor" | "-Xclang", flag, after @ ..] if writes(flag) => after,
            [flag, _, after @ ..] if names_a_file(flag) || matches!(*flag, "-Xassembler" | "-Xlinker") => {
                after
            }
            [flag, after @ ..] => {
                let own = if flag.starts_with("-Wp,") { flag.split(",-M").next() } else { Some(*flag) };
                kept.extend(own.filter(|_| !writes(flag)).map(String::from));
                after
            }
        };
    }
}

/// The file and the number of the next line, from `# 12 "a.c" 2`.
fn line_marker(line: &[u8]) -> Option<(&[u8], u32)> {
    let rest = line.strip_prefix(b"# ")?;
    let (open, close) = (rest.iter().position(|&it| it == b'"')?, rest.iter().rposition(|&it| it == b'"')?);
    Some((rest.get(open + 1..close)?, str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?))
}

fn unescaped(mut name: &[u8]) -> OsString {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match name {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return OsString::from_vec(bytes),
        };
        bytes.push(byte);
        name = rest;
    }
}

/// The definitions that come from no file.
fn predefined(preprocessed: &[u8]) -> BTreeMap<String, String> {
    let (mut macros, mut is_in_file) = (BTreeMap::new(), false);
    for line in String::from_utf8_lossy(preprocessed).lines() {
        if let Some((file, _)) = line_marker(line.as_bytes()) {
            is_in_file = !file.starts_with(b"<");
        } else if let Some(text) = line.strip_prefix("#define ").filter(|_| !is_in_file) {
            let (name, rest) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
            macros.insert(name.to_owned(), rest.to_owned());
        } else if let Some(name) = line.strip_prefix("#undef ").filter(|_| !is_in_file) {
            macros.remove(name.trim());
        }
    }
    macros
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_in_one_spelling_and_writes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.c"), "#if A\nint a;\n#else\nint b;\n#endif\n").unwrap();
        let flags = "--define-macro A --std c99 -Ofast -Wp,-DB,-MD,a.d -MMD -MF b.d -fopt-info-all=c --coverage \
                     -save-temps -Xpreprocessor -MD -Xpreprocessor e.d -aux-info d -fstack-usage";
        let line = CompileLine::new(folder.path(), "gcc", shlex::split(flags).unwrap(), false);
        let answers = line.ask().unwrap();
        assert!(answers.values("-D").contains(&"A") && answers.front_end.contains(&"-std=c99".into()));
        assert!(["B", "__FAST_MATH__", "_OPENMP"].iter().all(|name| answers.macros.contains_key(*name)));
        let source = folder.path().join("a.c").canonicalize().unwrap();
        assert_eq!(line.live_lines(&source, &answers).unwrap()[&source], [2].into());
        assert_eq!(line.check(&["-S"], &source), Some(Ok(())));
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
