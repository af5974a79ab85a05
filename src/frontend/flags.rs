//! A compile line, cut down to what libclang needs to read the source as the compiler does.
//!
//! Flags are kept by list rather than dropped by list: a flag that only GCC knows is an error to
//! libclang, and one such as `-MD` would write into the user's tree.

use super::Request;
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
const ADDED: &[&str] = &["-D_OPENMP=201511", "-Wno-everything", "-U_FORTIFY_SOURCE", "-fbracket-depth=1024"];
const RESPONSE_FILE_DEPTH: u32 = 8;

pub struct Flags {
    pub words: Vec<String>,
    /// The whole line, with its response files read.
    pub given: Vec<String>,
    pub strict_aliasing: bool,
    pub signed_wraps: bool,
}

impl Flags {
    pub fn new(request: &Request) -> Result<Self, String> {
        let given = expand(&request.flags, &request.directory, RESPONSE_FILE_DEPTH)?;
        if let Some(narrow) = given.iter().find(|word| matches!(word.as_str(), "-m16" | "-m32" | "-mx32")) {
            return Err(format!("{narrow} is not supported: the analysis assumes 64-bit pointers"));
        }
        let mut words = vec!["-x".to_owned(), if request.cpp { "c++" } else { "c" }.to_owned()];
        let mut rest = given.iter().filter(|word| !matches!(word.as_str(), "-Xclang" | "-Xpreprocessor"));
        while let Some(word) = rest.next() {
            if DROPPED_WITH_VALUE.contains(&word.as_str()) {
                rest.next();
            } else if FRONT_END_WITH_VALUE.contains(&word.as_str()) {
                words.extend(
                    rest.next()
                        .into_iter()
                        .flat_map(|value| ["-Xclang", word, "-Xclang", value])
                        .map(String::from),
                );
            } else if WITH_VALUE.contains(&word.as_str()) {
                if let Some(value) = rest.next().filter(|value| !is_gcc_header_folder(value)) {
                    words.extend([word.clone(), value.clone()]);
                }
            } else if is_kept(word, request.cpp) {
                words.push(word.clone());
            }
        }
        words.extend(ADDED.iter().map(|&word| word.to_owned()));
        let is_on = |on: &str, off: &str| {
            given.iter().rfind(|&word| word == on || word == off).is_some_and(|word| word == on)
        };
        Ok(Self {
            words,
            strict_aliasing: !is_on("-fno-strict-aliasing", "-fstrict-aliasing"),
            signed_wraps: is_on("-fwrapv", "-fno-wrapv")
                || is_on("-fno-strict-overflow", "-fstrict-overflow"),
            given,
        })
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
            } else if word.starts_with("-fpack-struct") {
                rules.insert(word);
            }
        }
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

fn is_kept(word: &str, cpp: bool) -> bool {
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
        Flags::new(&Request {
            source: "/a.c".into(),
            directory: directory.into(),
            compiler: "gcc".into(),
            flags,
            cpp: false,
        })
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
                let request = Request { source: "/none/a.c".into(), directory: "/none".into(), compiler: "gcc".into(), flags, cpp: false };
                let Ok(flags) = Flags::new(&request) else { continue };
                let is_a_value = |before: &str| WITH_VALUE.contains(&before) || before == "-Xclang";
                assert!(flags.words.windows(2).all(|pair| is_a_value(&pair[0]) || !["-M", "-o"].iter().any(|it| pair[1].starts_with(it))));
                assert_eq!(flags.settings()[0], "-xc");
            }
        }
    }
}
