//! A compile line, cut down to what libclang needs to read the source as the compiler does.
//!
//! The compiler tells what the line means, in one spelling. Of that, libclang gets the flags of the preprocessor
//! and the language: one that only GCC knows is an error to it, and one such as `-MD` would write into the user's
//! tree. What the others do to macros, [`super::dialect`] makes up for.

use super::clang::Error;
use crate::project::{Answers, CompileLine, NOTHING};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Kept, with a value that is joined to them or is the next word.
const WITH_VALUE: &[&str] = &[
    "-I",
    "-D",
    "-U",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "-iprefix",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-target",
    "--target",
    "--gcc-toolchain",
];
/// Kept with the next word, and given straight to Clang's front end. For `-include`, the driver would take a
/// precompiled header in place of the text.
const FRONT_END_WITH_VALUE: &[&str] = &["-target-cpu", "-target-feature", "-include"];
/// A flag that changes what the same text means, its other spellings, and the flags that undo it.
const MEANINGFUL: &[(&[&str], &[&str])] = &[
    (&["-funsigned-char", "-fno-signed-char"], &["-fsigned-char", "-fno-unsigned-char"]),
    (&["-fshort-enums"], &["-fno-short-enums"]),
    (&["-fshort-wchar"], &["-fno-short-wchar"]),
    (&["-fgnu89-inline"], &["-fno-gnu89-inline"]),
];
/// Dropped together with the next word, which might look like a flag to keep.
const DROPPED_WITH_VALUE: &[&str] =
    &["-MF", "-MT", "-MQ", "-o", "-x", "-include-pch", "-Xlinker", "-Xassembler", "-mllvm", "--param"];
const KEPT_PREFIXES: &[&str] = &["-std=", "--std=", "-stdlib=", "-nostdinc", "-fpack-struct", "-m"];
const KEPT: &[&str] = &["-ansi", "-pthread", "-undef", "-trigraphs", "-fPIC", "-fpic"];
/// Kept as `-fNAME` and `-fno-NAME`.
const FEATURES: &[&str] = &[
    "signed-char",
    "unsigned-char",
    "short-enums",
    "short-wchar",
    "ms-extensions",
    "exceptions",
    "rtti",
    "fast-math",
    "finite-math-only",
    "gnu89-inline",
    "char8_t",
    "operator-names",
    "freestanding",
    "asm",
    "gnu-keywords",
    "access-control",
];
/// Always added. The patched program is built with OpenMP, so its `_OPENMP` branches are the live
/// ones, but `-fopenmp` would hide the bodies of OpenMP loops. Without warnings Clang also accepts the
/// old-style C that GCC does.
const ADDED: &[&str] =
    &["-D_OPENMP=201511", "-Wno-everything", "-U_FORTIFY_SOURCE", "-fbracket-depth=1024", "-ferror-limit=0"];
/// A driver defines these by itself, and not every driver does.
const OF_THE_DRIVER: [&str; 3] = ["_GNU_SOURCE", "_REENTRANT", "__GCC_HAVE_DWARF2_CFI_ASM"];
/// They set macros, and GCC and Clang spell them alike.
const FOR_MACROS: &[&str] = &["-O", "-fpie", "-fPIE", "-fno-pi", "-fno-PI", "-fno-math-errno", "-fno-inline"];
/// The first value of `__cplusplus` or `__STDC_VERSION__` in each standard.
const CPP_STANDARDS: [(u32, &str); 6] =
    [(0, "98"), (201103, "11"), (201402, "14"), (201703, "17"), (201709, "20"), (202100, "23")];
const C_STANDARDS: [(u32, &str); 5] =
    [(0, "89"), (199901, "99"), (201112, "11"), (201710, "17"), (202000, "2x")];
const INSTRUMENTING: &[&str] = &["-finstrument-function", "-fsanitize-coverage", "-pg"];
/// Clang's name for GCC's `-fsingle-precision-constant`. It works outside OpenCL too.
const SINGLE_CONSTANTS: &str = "-cl-single-precision-constant";
const FINITE_MATH: [&str; 2] = ["-menable-no-nans", "-menable-no-infs"];
const RESPONSE_FILE_DEPTH: u32 = 8;

pub struct Flags {
    pub words: Vec<String>,
    /// What gives the text its meaning, for the driver of GCC or Clang.
    pub portable: Vec<String>,
    /// The line as it was given, with its response files read.
    given: Vec<String>,
    /// GCC's own headers, which libclang gets only once it misses one: its own would lead on to them.
    spare_folders: Vec<String>,
    pub strict_aliasing: bool,
    pub signed_wraps: bool,
    pub signed_traps: bool,
    pub unsigned_traps: bool,
    pub instrumented: bool,
    pub follows_rounding_mode: bool,
    pub has_excess_precision: bool,
    pub fuses_products: bool,
    pub is_half_finite: bool,
    /// Only one thread initialises a static local.
    pub has_safe_statics: bool,
    pub is_before_cpp11: bool,
    /// The macros that `-fopenmp` defines or changes.
    pub openmp_macros: Vec<String>,
}

/// A flag, with its value if that is the next word.
type Flag = Vec<String>;

/// With it GCC gives types another meaning, and Clang has no such flag.
fn is_unreadable(word: &str) -> bool {
    matches!(word, "-funsigned-bitfields" | "-fno-signed-bitfields" | "-fsso-struct=big-endian")
}

fn sanitizers(word: &str) -> impl Iterator<Item = &str> {
    word.strip_prefix("-fsanitize=").unwrap_or_default().split(',')
}

fn checks_overflow(check: &str) -> bool {
    ["undefined", "integer", "overflow", "shift", "divide"].iter().any(|it| check.contains(it))
}

fn checks_defined_arithmetic(check: &str) -> bool {
    check == "integer" || check.starts_with("unsigned") || check.starts_with("implicit")
}

impl Flags {
    pub fn new(line: &CompileLine, answers: Option<&Answers>) -> Result<Self, String> {
        let given = expand(&line.flags, line.directory(), RESPONSE_FILE_DEPTH)?;
        let all = || given.iter().chain(answers.into_iter().flat_map(|it| &it.front_end));
        let narrow =
            all().find(|word| matches!(word.as_str(), "-m16" | "-m32" | "-mx32")).map(String::as_str);
        let is_narrow =
            answers.and_then(|it| it.number("__SIZEOF_POINTER__")).is_some_and(|bytes| bytes != 8);
        if let Some(narrow) = narrow.or(is_narrow.then_some("its target")) {
            return Err(format!("{narrow} is not supported: the analysis assumes 64-bit pointers"));
        }
        if let Some(flag) = answers.and_then(|it| it.front_end.iter().find(|word| is_unreadable(word))) {
            return Err(format!("{flag} is not supported: Clang would read the code otherwise"));
        }
        let mut flags = kept(&given, line.cpp);
        if let Some(answers) = answers {
            flags = as_answered(flags, answers, line.cpp);
        }
        let mut words = vec!["-x".to_owned(), if line.cpp { "c++" } else { "c" }.to_owned()];
        for flag in &flags {
            let is_direct = FRONT_END_WITH_VALUE.contains(&flag[0].as_str());
            words.extend(
                flag.iter()
                    .flat_map(|word| is_direct.then(|| "-Xclang".into()).into_iter().chain([word.clone()])),
            );
        }
        words.extend(answers.map(|answers| system_folders(answers, &flags)).unwrap_or_default());
        if answers.is_some_and(Answers::has_single_constants) {
            words.extend(["-Xclang", SINGLE_CONSTANTS].map(String::from));
        }
        words.extend(ADDED.iter().map(|&word| word.to_owned()));
        let is_portable = |flag: &Flag| !flag[0].contains("target") && !flag[0].starts_with("-stdlib");
        let for_macros = given.iter().filter(|word| FOR_MACROS.iter().any(|prefix| word.starts_with(prefix)));
        let is_on = |on: &[&str], off: &str| {
            all().rfind(|&word| on.contains(&word.as_str()) || word == off).is_some_and(|word| word != off)
        };
        let folders = answers.into_iter().flat_map(|it| &it.folders);
        Ok(Self {
            words,
            portable: flags.into_iter().filter(is_portable).flatten().chain(for_macros.cloned()).collect(),
            spare_folders: folders.filter(|it| is_compiler_s_own(it)).cloned().collect(),
            strict_aliasing: !is_on(&["-fno-strict-aliasing", "-relaxed-aliasing"], "-fstrict-aliasing"),
            signed_wraps: is_on(&["-fwrapv"], "-fno-wrapv")
                || is_on(&["-fno-strict-overflow"], "-fstrict-overflow"),
            signed_traps: is_on(&["-ftrapv"], "-fno-trapv")
                || all().any(|it| sanitizers(it).any(checks_overflow)),
            unsigned_traps: all().any(|it| sanitizers(it).any(checks_defined_arithmetic)),
            follows_rounding_mode: is_on(&["-frounding-math", "-ffp-model=strict"], "-fno-rounding-math"),
            has_safe_statics: !is_on(&["-fno-threadsafe-statics"], "-fthreadsafe-statics"),
            is_before_cpp11: all()
                .rfind(|word| word.trim_start_matches('-').starts_with("std=") || *word == "-ansi")
                .is_some_and(|word| ["++98", "++03", "-ansi"].iter().any(|end| word.ends_with(end))),
            instrumented: all().any(|word| INSTRUMENTING.iter().any(|flag| word.starts_with(flag))),
            is_half_finite: answers.is_some_and(|it| {
                it.front_end.iter().filter(|word| FINITE_MATH.contains(&word.as_str())).unique().count() == 1
            }),
            has_excess_precision: answers.is_some_and(Answers::has_excess_precision),
            fuses_products: answers.is_some_and(Answers::has_fused_multiply_add)
                && given
                    .iter()
                    .rfind(|word| word.starts_with("-ffp-contract="))
                    .is_none_or(|it| !it.ends_with("=off")),
            openmp_macros: answers
                .iter()
                .flat_map(|it| &it.openmp_macros)
                .cloned()
                .chain(["_OPENMP".into()])
                .unique()
                .collect(),
            given,
        })
    }

    /// Turns `-I` into `-isystem` for these folders. That has them searched after the others, so one that shares a name
    /// with a later folder stays as it is.
    pub fn treat_as_system(&mut self, folders: &[String]) {
        let entries = |folder: &str| -> BTreeSet<_> {
            std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.file_name()).collect()
        };
        let joined = self.words.drain(..).coalesce(|a, b| if a == "-I" { Ok(a + &b) } else { Err((a, b)) });
        let (mut words, mut moved, mut later) = (joined.collect_vec(), Vec::new(), Vec::new());
        for at in (0..words.len()).rev() {
            let Some(folder) = words[at].strip_prefix("-I").map(str::to_owned) else { continue };
            let is_hiding =
                || later.iter().any(|other: &String| !entries(other).is_disjoint(&entries(&folder)));
            if folders.contains(&folder) && !is_hiding() {
                words.remove(at);
                moved.splice(0..0, ["-isystem".to_owned(), folder]);
            } else {
                later.push(folder);
            }
        }
        words.splice(2..2, moved);
        self.words = words;
    }

    /// Changes the flags that these errors of libclang may come from. False if there are none.
    pub fn mend(&mut self, errors: &[Error]) -> bool {
        if errors.iter().any(|error| error.text.ends_with("file not found")) && !self.spare_folders.is_empty()
        {
            self.words
                .extend(self.spare_folders.drain(..).flat_map(|folder| ["-idirafter".to_owned(), folder]));
            return true;
        }
        let complaint =
            errors.iter().filter(|error| error.place.is_none()).map(|error| &error.text).join("\n");
        !complaint.is_empty() && self.drop_machine_flags(&complaint)
    }

    /// The macros and the language rules. Two compile lines that differ in none, and read the same text,
    /// give the same program.
    pub fn settings(&self) -> Vec<String> {
        let (mut macros, mut rules) = (BTreeMap::new(), BTreeSet::new());
        let mut words = self.words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if let Some(joined) = word.strip_prefix("-D").or(word.strip_prefix("-U")) {
                let text = if joined.is_empty() { words.next().unwrap_or_default() } else { joined };
                let (name, value) = text.split_once('=').unwrap_or((text, "1"));
                macros.insert(name, word.starts_with("-D").then_some(value));
            } else if word.starts_with("-fpack-struct") || word == SINGLE_CONSTANTS {
                rules.insert(word);
            }
        }
        macros.retain(|name, _| {
            !OF_THE_DRIVER.contains(name) || self.given.iter().any(|word| word.contains(name))
        });
        for (on, off) in MEANINGFUL {
            let last =
                self.words.iter().map(String::as_str).rfind(|word| on.contains(word) || off.contains(word));
            rules.extend(last.filter(|word| on.contains(word)).map(|_| on[0]));
        }
        rules.extend((!self.strict_aliasing).then_some("-fno-strict-aliasing"));
        rules.extend(self.signed_wraps.then_some("-fwrapv"));
        let macros = macros.into_iter().filter_map(|(name, value)| Some(format!("-D{name}={}", value?)));
        [format!("-x{}", self.words[1])]
            .into_iter()
            .chain(macros)
            .chain(rules.into_iter().map(String::from))
            .collect()
    }

    /// Drops the `-m` flags that libclang's complaint names. It may fail without a word over a
    /// processor that it does not know, so next go those with a value, and then all. False if none is left.
    pub fn drop_machine_flags(&mut self, complaint: &str) -> bool {
        let tiers: [&dyn Fn(&str) -> bool; 3] =
            [&|word| complaint.contains(&format!("'{word}'")), &|word| word.contains('='), &|_| true];
        tiers.iter().any(|is_refused| {
            let count = self.words.len();
            self.words.retain(|word| !word.starts_with("-m") || !is_refused(word));
            self.words.len() < count
        })
    }
}

fn kept(words: &[String], cpp: bool) -> Vec<Flag> {
    let mut flags = Vec::new();
    let mut rest = words.iter().filter(|word| !matches!(word.as_str(), "-Xclang" | "-Xpreprocessor"));
    while let Some(word) = rest.next() {
        if DROPPED_WITH_VALUE.contains(&word.as_str()) {
            rest.next();
        } else if FRONT_END_WITH_VALUE.iter().chain(WITH_VALUE).contains(&word.as_str()) {
            let value = rest.next().filter(|value| !is_gcc_header_folder(value) && *value != NOTHING);
            flags.extend(value.map(|value| vec![word.clone(), value.clone()]));
        } else if is_kept(word, cpp) {
            flags.push(vec![word.clone()]);
        }
    }
    flags
}

/// The front end's line has the preprocessor's flags in full, and those of the machine in a form of its own.
fn as_answered(mut flags: Vec<Flag>, answers: &Answers, cpp: bool) -> Vec<Flag> {
    flags.retain(|flag| !["-D", "-U", "-I", "-i"].iter().any(|prefix| flag[0].starts_with(prefix)));
    let answered = kept(&answers.front_end, cpp).into_iter();
    flags.extend(answered.filter(|flag| !flag[0].starts_with("-m") && !flag[0].starts_with("-target-")));
    if !flags.iter().any(|flag| flag[0].contains("std=") || flag[0] == "-ansi") {
        let (name, family, standards) = match cpp {
            true => ("__cplusplus", "gnu++", &CPP_STANDARDS[..]),
            false => ("__STDC_VERSION__", "gnu", &C_STANDARDS[..]),
        };
        let standard = standards.iter().rfind(|(first, _)| answers.number(name).unwrap_or(0) >= *first);
        flags.extend(standard.map(|(_, year)| vec![format!("-std={family}{year}")]));
    }
    flags
}

/// The flags for the folders that the compiler searches by itself, and libclang might not.
fn system_folders(answers: &Answers, flags: &[Flag]) -> Vec<String> {
    let resolved = |folder: &str| Path::new(folder).canonicalize().ok();
    let named = flags.iter().filter(|flag| flag[0].starts_with("-I") || flag[0].starts_with("-i"));
    let named = named.flat_map(|flag| [flag[0].trim_start_matches("-I"), &flag[flag.len() - 1]]);
    let from_environment = std::env::var("CPATH").unwrap_or_default();
    let named = named.chain(from_environment.split(':')).filter_map(resolved).collect_vec();
    let is_of_cpp = |folder: &&String| folder.contains("/c++");
    let is_usual = |folder: &Path| {
        ["/usr/include", "/usr/local/include"].iter().any(|usual| folder == Path::new(usual))
            || folder.parent() == Some(Path::new("/usr/include"))
                && folder.to_string_lossy().contains("-linux-")
    };
    let is_new = |folder: &&String| {
        !is_compiler_s_own(folder)
            && resolved(folder).is_some_and(|it| !named.contains(&it) && !is_usual(&it))
    };
    let (of_cpp, others): (Vec<_>, Vec<_>) = answers.folders.iter().filter(is_new).partition(is_of_cpp);
    let own_library = (!of_cpp.is_empty()).then(|| "-nostdinc++".to_owned());
    let folders = of_cpp.into_iter().chain(others).flat_map(|folder| ["-isystem".to_owned(), folder.clone()]);
    own_library.into_iter().chain(folders).collect()
}

/// The folder of a compiler's `stddef.h` and intrinsics, or of the system headers that GCC has rewritten.
fn is_compiler_s_own(folder: &str) -> bool {
    let has = |name| Path::new(folder).join(name).exists();
    has("stddef.h") && has("stdarg.h") && !has("stdio.h") || folder.ends_with("/include-fixed")
}

fn is_kept(word: &str, cpp: bool) -> bool {
    if word.starts_with("-mtune") {
        return false;
    }
    if word.starts_with("-std=") {
        // GCC only warns about the other language's standard.
        return word.contains("++") == cpp;
    }
    let feature = word.strip_prefix("-fno-").or(word.strip_prefix("-f"));
    KEPT.contains(&word)
        || feature.is_some_and(|feature| FEATURES.contains(&feature))
        || WITH_VALUE.iter().chain(KEPT_PREFIXES).any(|prefix| word.starts_with(prefix))
            && !is_gcc_header_folder(word)
}

/// GCC's own `omp.h` and intrinsics do not parse with Clang, which brings its own.
fn is_gcc_header_folder(word: &str) -> bool {
    word.contains("/lib/gcc/") && !word.contains("..") && word.trim_end_matches('/').ends_with("/include")
}

/// Opens response files and `-Wp,` lists.
fn expand(words: &[String], directory: &Path, depth: u32) -> Result<Vec<String>, String> {
    let mut expanded = Vec::new();
    for word in words {
        if let Some(name) = word.strip_prefix('@') {
            let problem = |what: &str| format!("cannot use the response file {name}: {what}");
            let depth = depth.checked_sub(1).ok_or_else(|| problem("it includes itself"))?;
            let text = std::fs::read_to_string(directory.join(name)).map_err(|e| problem(&e.to_string()))?;
            let inner = shlex::split(&text).ok_or_else(|| problem("a quote is not closed"))?;
            expanded.extend(expand(&inner, directory, depth)?);
        } else if let Some(list) = word.strip_prefix("-Wp,") {
            expanded.extend(list.split(',').map(str::to_owned));
        } else {
            expanded.push(word.clone());
        }
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(line: &str, directory: &Path) -> Result<Flags, String> {
        let flags = line.split(' ').map(str::to_owned).collect();
        Flags::new(&CompileLine::new(directory, "gcc", flags, false), None)
    }

    fn kept(flags: &Flags) -> String {
        flags.words[2..flags.words.len() - ADDED.len()].join(" ")
    }

    #[test]
    fn keeps_only_what_changes_the_meaning() {
        let line = "-O2 -MD -MF -Ideps.d -I inc -Werror -fopenmp -fipa-pta -Wp,-DA=1,-MMD,x.d -std=c99 -std=c++17 \
                    -fno-signed-char -I/usr/lib/gcc/x86_64-linux-gnu/12/include";
        assert_eq!(kept(&flags(line, Path::new("/")).unwrap()), "-I inc -DA=1 -std=c99 -fno-signed-char");
    }

    #[test]
    fn the_last_of_two_opposite_flags_wins() {
        let flags =
            flags("-fwrapv -fno-wrapv -fstrict-aliasing -fno-strict-aliasing", Path::new("/")).unwrap();
        assert!(!flags.signed_wraps && !flags.strict_aliasing);
    }

    #[test]
    fn overflow_may_be_checked_in_several_ways() {
        let traps = |line| flags(line, Path::new("/")).unwrap().signed_traps;
        assert!(traps("-ftrapv") && traps("-fsanitize=address,undefined") && !traps("-fsanitize=address"));
    }

    #[test]
    fn settings_follow_the_meaning_and_not_the_spelling() {
        let settings = |line| flags(line, Path::new("/")).unwrap().settings();
        assert_eq!(
            settings("-O3 -DA -DB=2 -DC -UC -funsigned-char"),
            settings("-fno-signed-char -D B=2 -D A=1 -g")
        );
        assert_ne!(settings("-funsigned-char"), settings("-funsigned-char -fsigned-char"));
        for other in ["-DA=2", "-DA -DB", "-DA -fwrapv", "-DA -fno-strict-aliasing", "-DA -fpack-struct=2"] {
            assert_ne!(settings("-DA"), settings(other));
        }
    }

    #[test]
    fn reads_response_files_but_not_for_ever() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("good"), "'-DA=b c'\n-Iinc").unwrap();
        std::fs::write(folder.path().join("loop"), "@loop").unwrap();
        assert_eq!(kept(&flags("@good", folder.path()).unwrap()), "-DA=b c -Iinc");
        assert!(flags("@loop", folder.path()).is_err_and(|message| message.contains("includes itself")));
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz::line;
    use crate::project::Unit;

    proptest::proptest! {
        #[test]
        fn no_line_makes_the_parser_write(words in line("cc ccache -o -c -MD -MF -MMD -Wp, -Wp,-MD,x -I -D -U -x c -Xclang -include a.c @ = -- -std= -m -target-cpu")) {
            let from_database = Unit::new(Path::new("/none"), Path::new("a.c"), &words).map(|unit| unit.flags);
            for flags in from_database.into_iter().chain([words]) {
                let Ok(flags) = Flags::new(&CompileLine::new(Path::new("/none"), "gcc", flags, false), None) else { continue };
                let is_a_value = |before: &str| WITH_VALUE.contains(&before) || before == "-Xclang";
                assert!(flags.words.windows(2).all(|pair| is_a_value(&pair[0]) || !["-M", "-o"].iter().any(|it| pair[1].starts_with(it))));
                assert_eq!(flags.settings()[0], "-xc");
            }
        }
    }
}
