//! One compile line, taken apart.

use std::fs;
use std::path::{Component, Path, PathBuf};

const LAUNCHERS: &[&str] = &["ccache", "sccache", "distcc", "icecc", "buildcache"];
/// Of `pragmatist cc`.
const LAUNCHER_OPTIONS_WITH_VALUE: &[&str] = &["--apply", "--pure", "--threads", "--weight"];
/// Flags that choose what the compiler writes, and where.
const OUTPUT_FLAGS: &[&str] = &["-c", "-S", "-E", "-M", "-MM", "-MD", "-MMD", "-MP", "-MG", "--"];
const OUTPUT_PREFIXES: &[&str] = &["-save-temps", "-Wp,-MD", "-Wp,-MMD", "-MF", "-MT", "-MQ", "-MJ"];
const OUTPUT_FLAGS_WITH_VALUE: &[&str] = &["-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"];
const LINK_PREFIXES: &[&str] = &["-l", "-L", "-Wl,", "-static", "-rdynamic"];
const LINK_FLAGS_WITH_VALUE: &[&str] = &["-l", "-L", "-Xlinker"];
/// Flags whose next word is never an input file, whatever it looks like.
const FLAGS_WITH_VALUE: &[&str] = &[
    "-include",
    "--include",
    "--imacros",
    "--define-macro",
    "-imacros",
    "-D",
    "-U",
    "-I",
    "-isystem",
    "-iquote",
    "-Xclang",
    "-Xpreprocessor",
    "-mllvm",
];
/// Response files may name each other, even in a circle.
const RESPONSE_FILE_DEPTH: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cpp,
}

impl Language {
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "C" | "cc" | "cp" | "cpp" | "CPP" | "cxx" | "c++" => Some(Self::Cpp),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// Absolute, with links resolved.
    pub source: PathBuf,
    /// The source as the compiler is given it: quoted includes are found beside a link, not its target.
    pub named_source: PathBuf,
    pub directory: PathBuf,
    /// Without a launcher such as ccache.
    pub compiler: String,
    /// Without the compiler, inputs, outputs and link flags.
    pub flags: Vec<String>,
    /// What a line that also links gave to the linker.
    pub link_flags: Vec<String>,
    /// The objects on such a line. Trials leave them out, since most have entries of their own.
    pub linked_objects: Vec<String>,
    /// `None` for what is built but not analysed, such as assembly.
    pub language: Option<Language>,
    /// What `-o` names.
    pub object: Option<PathBuf>,
    /// The folder that CMake or Meson keeps for the program or library that its object goes into.
    pub target: Option<PathBuf>,
    /// False for an entry such as Meson's for `javac`.
    pub makes_an_object: bool,
}

impl Unit {
    /// `None` when the words name no compiler.
    pub fn new(directory: &Path, file: &Path, words: &[String]) -> Option<Self> {
        let resolve = |path: PathBuf| path.canonicalize().unwrap_or_else(|_| path.components().collect());
        let directory = resolve(directory.to_owned());
        let words = expanded(words, &directory);
        let output = words.iter().skip_while(|word| *word != "-o").nth(1).map(Path::new);
        let is_target = |folder: &&Path| folder.extension().is_some_and(|it| it == "dir" || it == "p");
        let target = output
            .and_then(|object| object.ancestors().filter(is_target).last())
            .map(|it| directory.join(it));
        let object = output.map(|object| normalized(&directory.join(object)));
        let only_compiles = words.iter().any(|word| word == "-c");
        let mut words = without_launchers(&words).iter().cloned();
        let compiler = words.next()?;
        let named_source = directory.join(file);
        let source = resolve(named_source.clone());
        let mut language = Language::of_file(file)
            .map(|language| if file_name(&compiler).contains("++") { Language::Cpp } else { language });
        let (mut flags, mut link_flags, mut linked_objects) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(word) = words.next() {
            let among = |names: &[&str]| names.contains(&word.as_str());
            let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
            if among(OUTPUT_FLAGS_WITH_VALUE) {
                words.next();
            } else if among(OUTPUT_FLAGS)
                || starts(OUTPUT_PREFIXES)
                || word.starts_with("-o")
                || is_our_plugin(&word)
            {
                continue;
            } else if among(FLAGS_WITH_VALUE) {
                flags.extend([word].into_iter().chain(words.next()));
            } else if among(LINK_FLAGS_WITH_VALUE) {
                link_flags.extend([word].into_iter().chain(words.next()));
            } else if starts(LINK_PREFIXES) || is_library(&word) {
                link_flags.push(word);
            } else if let Some(attached) = word.strip_prefix("-x").filter(|name| !names_a_processor(name)) {
                let name = if attached.is_empty() { words.next()? } else { attached.to_owned() };
                language = match name.as_str() {
                    "c" => Some(Language::C),
                    "c++" => Some(Language::Cpp),
                    "none" => continue,
                    _ => None,
                };
                flags.extend(["-x".to_owned(), name]);
            } else if word.starts_with('-') || !is_input(&word, &directory, &source) {
                flags.push(word);
            } else if word.ends_with(".o") {
                linked_objects.push(word);
            }
        }
        let makes_an_object = only_compiles
            || language.is_some()
            || file.extension().is_some_and(|it| it.eq_ignore_ascii_case("s"));
        Some(Self {
            source,
            named_source,
            directory,
            compiler,
            flags,
            link_flags,
            linked_objects,
            language,
            object,
            target,
            makes_an_object,
        })
    }

    pub fn compiler_path(&self) -> PathBuf {
        tool_path(&self.compiler, &self.directory)
    }

    pub fn has_openmp(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-fopenmp" || flag.starts_with("-fopenmp="))
    }

    pub fn is_optimized(&self) -> bool {
        self.flags.iter().rfind(|flag| flag.starts_with("-O")).is_some_and(|level| level != "-O0")
    }
}

/// A bare name is left to `PATH`.
pub fn tool_path(tool: &str, directory: &Path) -> PathBuf {
    if tool.contains('/') { directory.join(tool) } else { tool.into() }
}

/// Without `..`, for a file that may not have been built yet.
pub(super) fn normalized(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut result, part| {
        if part != Component::ParentDir || !result.pop() {
            result.push(part);
        }
        result
    })
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

pub(super) fn without_launchers(mut words: &[String]) -> &[String] {
    loop {
        words = match words {
            [launcher, rest @ ..] if LAUNCHERS.contains(&file_name(launcher)) => rest,
            [ours, cc, rest @ ..] if file_name(ours) == "pragmatist" && cc == "cc" => rest,
            [option, _, rest @ ..] if LAUNCHER_OPTIONS_WITH_VALUE.contains(&option.as_str()) => rest,
            [option, rest @ ..] if option.starts_with("--") => rest,
            _ => return words,
        }
    }
}

/// With it, the original of a new tuning would be built with the patch of the last.
fn is_our_plugin(word: &str) -> bool {
    word.starts_with("-fplugin-arg-pragmatist-")
        || word.starts_with("-fplugin=") && word.ends_with("/pragmatist.so")
}

/// The positions of the C and C++ sources on a compile line.
pub fn sources(words: &[String]) -> Vec<usize> {
    let takes_value = |word: &str| {
        [OUTPUT_FLAGS_WITH_VALUE, FLAGS_WITH_VALUE, LINK_FLAGS_WITH_VALUE]
            .iter()
            .any(|flags| flags.contains(&word))
    };
    let is_source = |word: &str| !word.starts_with('-') && Language::of_file(Path::new(word)).is_some();
    (1..words.len()).filter(|&at| is_source(&words[at]) && !takes_value(&words[at - 1])).collect()
}

/// Intel's compilers take `-xHost` and `-xCORE-AVX2`.
fn names_a_processor(name: &str) -> bool {
    name == "host" || name.contains(|c: char| c.is_ascii_uppercase())
}

pub(super) fn is_library(word: &str) -> bool {
    !word.starts_with('-') && (word.ends_with(".a") || word.ends_with(".so") || word.contains(".so."))
}

/// Other sources and objects on the line have entries of their own.
fn is_input(word: &str, directory: &Path, source: &Path) -> bool {
    Language::of_file(Path::new(word)).is_some()
        || [".o", ".s", ".S"].iter().any(|extension| word.ends_with(extension))
        || directory.join(word).canonicalize().is_ok_and(|path| path == source)
}

/// Replaces each `@file` by the words in it. Like a compiler, it keeps one that it cannot read.
pub fn expanded(words: &[String], directory: &Path) -> Vec<String> {
    expand(words, directory, RESPONSE_FILE_DEPTH)
}

fn expand(words: &[String], directory: &Path, depth: u8) -> Vec<String> {
    let contents = |word: &str| {
        let name = word.strip_prefix('@').filter(|_| depth > 0)?;
        let words = shlex::split(&fs::read_to_string(directory.join(name)).ok()?)?;
        Some(expand(&words, directory, depth - 1))
    };
    words.iter().flat_map(|word| contents(word).unwrap_or_else(|| vec![word.clone()])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit_in(directory: &Path, line: &str) -> Unit {
        Unit::new(directory, Path::new("a.c"), &shlex::split(line).unwrap()).unwrap()
    }

    fn unit(line: &str) -> Unit {
        unit_in(Path::new("/p"), line)
    }

    #[test]
    fn drops_the_launcher_and_everything_that_writes() {
        let unit = unit("/usr/bin/ccache gcc -O2 -MD -MT a.o -MF a.d -save-temps=obj -o a.o -c a.c");
        assert_eq!((unit.compiler.as_str(), unit.flags), ("gcc", vec!["-O2".to_owned()]));
    }

    #[test]
    fn an_earlier_tuning_is_no_part_of_the_original() {
        let plugin = "gcc -fplugin=/cache/pragmatist.so -fplugin-arg-pragmatist-auto -O2 a.c";
        for line in ["/bin/pragmatist cc --apply report.json --exact ccache gcc -O2 a.c", plugin] {
            assert_eq!(unit(line), unit("gcc -O2 a.c"));
        }
    }

    #[test]
    fn splits_a_line_that_also_links() {
        let unit = unit("gcc -I util -include x.c util/b.c a.c -L lib -lm libz.a -o prog");
        assert_eq!(unit.flags, ["-I", "util", "-include", "x.c"]);
        assert_eq!(unit.link_flags, ["-L", "lib", "-lm", "libz.a"]);
    }

    #[test]
    fn the_driver_and_x_decide_the_language() {
        assert_eq!(unit("gcc a.c").language, Some(Language::C));
        assert_eq!(unit("g++-12 a.c").language, Some(Language::Cpp));
        assert_eq!(unit("g++ -x c a.c").language, Some(Language::C));
        assert_eq!(unit("icx -xHost a.c").language, Some(Language::C));
        assert_eq!(unit("gcc -xassembler a.c").language, None);
    }

    #[test]
    fn expands_response_files_even_in_a_circle() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("flags"), "-DA\n@flags").unwrap();
        assert_eq!(unit_in(folder.path(), "cc @flags a.c").flags[..2], ["-DA", "-DA"]);
    }
}
