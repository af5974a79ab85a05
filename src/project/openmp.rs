//! What turns OpenMP on in the project's own build.

use super::{BuildSystem, Language, Project, Unit};
use itertools::Itertools;
use regex::bytes::Regex;
use std::borrow::Cow;
use std::fs;
use std::path::PathBuf;

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

pub enum OpenMpSwitch {
    AlreadyOn,
    Edit {
        file: PathBuf,
        before: Vec<u8>,
        after: Vec<u8>,
    },
    /// Lines that need `-fopenmp` added, each with its place where it has one.
    Lines(Vec<String>),
    /// The whole build of sources that were named on the command line.
    Command(String),
}

/// For a shell. Most flags hold `=`, which needs no quotes there.
fn command_line<'w>(words: impl Iterator<Item = &'w str>) -> Option<String> {
    let quoted = |word: &'w str| match shlex::try_quote(&word.replace('=', "-")).ok()? {
        Cow::Borrowed(_) if word.starts_with('-') => Some(word.into()),
        _ => shlex::try_quote(word).ok(),
    };
    Some(words.map(quoted).collect::<Option<Vec<Cow<str>>>>()?.join(" "))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl Project {
    pub fn openmp_switch(&self) -> OpenMpSwitch {
        if self.units.iter().all(|unit| unit.language.is_none() || unit.has_openmp()) {
            return OpenMpSwitch::AlreadyOn;
        }
        (self.edit_of_the_build())
            .or_else(|| self.lines_of_a_makefile().map(OpenMpSwitch::Lines))
            .or_else(|| self.whole_build().map(OpenMpSwitch::Command))
            .unwrap_or_else(|| OpenMpSwitch::Lines(Vec::from_iter(self.compile_line())))
    }

    /// `None` unless one line compiles them all.
    fn whole_build(&self) -> Option<String> {
        let lines = self.units.iter().map(|unit| (&unit.compiler, &unit.flags));
        let (compiler, flags) = { lines }.all_equal_value().ok().filter(|_| self.is_built_plainly)?;
        let level = flags.iter().rposition(|it| it.starts_with("-O"));
        let flags = flags.iter().enumerate().filter(|(at, it)| !it.starts_with("-O") || Some(*at) == level);
        let sources = self
            .units
            .iter()
            .map(|it| it.named_source.strip_prefix(&self.current).unwrap_or(&it.named_source).to_str());
        let sources: Vec<&str> = sources.collect::<Option<_>>()?;
        let compiling =
            [compiler].into_iter().chain(flags.map(|it| it.1)).map(String::as_str).chain(["-fopenmp"]);
        let libraries = self
            .link_flags
            .iter()
            .chain(&self.units[0].link_flags)
            .map(String::as_str)
            .filter(|&it| it != "-lm");
        command_line(compiling.chain(sources).chain(libraries).chain(["-lm"]))
    }

    /// `names` are those of C and C++.
    fn languages(&self, names: [&'static str; 2]) -> impl Iterator<Item = &'static str> {
        let is_used = |language: &Language| {
            self.units.iter().any(|unit| Language::of_file(&unit.named_source) == Some(*language))
        };
        [Language::C, Language::Cpp]
            .into_iter()
            .zip(names)
            .filter(move |(it, _)| is_used(it))
            .map(|(_, name)| name)
    }

    fn edit_of_the_build(&self) -> Option<OpenMpSwitch> {
        let configured = self.configured.as_ref()?;
        let file = configured.sources.join(configured.system.file_name()).canonicalize().ok()?;
        let before = fs::read(&file).ok().filter(|_| self.holds(&file))?;
        let lines = match configured.system {
            BuildSystem::CMake => {
                let targets = self.languages(["OpenMP::OpenMP_C", "OpenMP::OpenMP_CXX"]).join(" ");
                format!("find_package(OpenMP REQUIRED)\nlink_libraries({targets})\n")
            }
            BuildSystem::Meson => {
                let languages = self.languages(["'c'", "'cpp'"]).join(", ");
                let in_a_subproject =
                    |unit: &Unit| unit.source.starts_with(configured.sources.join("subprojects"));
                let global = |kind| format!("add_global_{kind}('-fopenmp', language: [{languages}])\n");
                match self.units.iter().any(in_a_subproject) {
                    true => ["arguments", "link_arguments"].map(global).concat(),
                    false => {
                        format!("add_project_dependencies(dependency('openmp'), language: [{languages}])\n")
                    }
                }
            }
        };
        let (head, tail) = before.split_at(after_the_languages(&before, configured.system)?);
        let lines = if head.ends_with(b"\n") { lines } else { format!("\n{lines}") };
        let lines = if head.ends_with(b"\r\n") { lines.replace('\n', "\r\n") } else { lines };
        let after = [head, lines.as_bytes(), tail].concat();
        Some(OpenMpSwitch::Edit { file, before, after })
    }

    /// Those that set its variables for flags.
    fn lines_of_a_makefile(&self) -> Option<Vec<String>> {
        let unit = self.units.iter().find(|unit| unit.language.is_some())?;
        let makefiles = [&unit.directory, &self.root].into_iter().cartesian_product(MAKEFILES);
        makefiles.map(|(folder, name)| folder.join(name)).find_map(|file| {
            let text = String::from_utf8_lossy(&fs::read(&file).ok()?).into_owned();
            let assignment = |name: &str| {
                let assigns = pattern(&format!(r"^(export\s+|override\s+)?{name}\s*[:+?]*="));
                let (at, line) = text.lines().find_position(|line| assigns.is_match(line.as_bytes()))?;
                Some(format!("{}:{}: {}", self.relative(&file).display(), at + 1, line.trim_end()))
            };
            let compiling = self.languages(["CFLAGS", "CXXFLAGS"]).filter_map(assignment).collect_vec();
            // Make's own rule for a link does not use the flags of a compile.
            let new_line =
                || format!("{}, as a new line: LDFLAGS += -fopenmp", self.relative(&file).display());
            let linking = assignment("LDFLAGS").unwrap_or_else(new_line);
            (!compiling.is_empty()).then(|| compiling.into_iter().chain([linking]).collect())
        })
    }

    fn compile_line(&self) -> Option<String> {
        let unit = self.units.iter().find(|unit| unit.language.is_some())?;
        let source = self.relative(&unit.source).to_string_lossy();
        let words = [&unit.compiler].into_iter().chain(&unit.flags).map(String::as_str).chain([&*source]);
        command_line(words)
    }
}

/// The end of the line where the last statement that names languages ends, before any that makes a target.
fn after_the_languages(text: &[u8], system: BuildSystem) -> Option<usize> {
    let hidden = match system {
        BuildSystem::CMake => r##"#?\[=*\[.*?\]=*\]|#[^\n]*|"(?:\\.|[^"\\])*""##,
        BuildSystem::Meson => r"#[^\n]*|'''.*?'''|'(?:\\.|[^'\\])*'",
    };
    let (mut parentheses, mut blocks, mut is_due, mut found) = (0, 0, false, None);
    for token in pattern(&format!(r"(?s-u){hidden}|\w+|[()\n]")).find_iter(&[text, b"\n"].concat()) {
        match (&token.as_bytes().to_ascii_lowercase()[..], parentheses) {
            (b"(", _) => parentheses += 1,
            (b")", _) => parentheses -= 1,
            (b"project" | b"enable_language" | b"add_languages", 0) => is_due = true,
            (b"add_executable" | b"add_library" | b"add_subdirectory" | b"executable" | b"subdir", 0) => {
                break;
            }
            (word, 0)
                if system == BuildSystem::Meson && word.ends_with(b"library") && word != b"find_library" =>
            {
                break;
            }
            (b"if" | b"foreach" | b"while" | b"function" | b"macro", 0) => blocks += 1,
            (b"endif" | b"endforeach" | b"endwhile" | b"endfunction" | b"endmacro", 0) => blocks -= 1,
            (b"\n", 0) if is_due && blocks == 0 => {
                (is_due, found) = (false, Some(token.end().min(text.len())))
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_go_after_the_languages_and_outside_any_block() {
        for (system, head, tail) in [
            (
                BuildSystem::CMake,
                "# project(x)\nPROJECT(a\n DESCRIPTION \"b)\" C) # c\r\n",
                "add_executable(a a.c)\n",
            ),
            (
                BuildSystem::CMake,
                "if(X)\n  project(a NONE)\nendif()\nenable_language(C)\n",
                "add_library(a)\nproject(b)\n",
            ),
            (BuildSystem::CMake, "#[[\nproject(b)\n]]\nproject(a)", ""),
            (
                BuildSystem::Meson,
                "project('a)', 'c',\n  version: '1')\n",
                "m = cc.find_library('m')\nexecutable('a')\n",
            ),
        ] {
            assert_eq!(
                after_the_languages(format!("{head}{tail}").as_bytes(), system),
                Some(head.len()),
                "{head}"
            );
        }
        assert_eq!(after_the_languages(b"add_executable(a a.c)\n", BuildSystem::CMake), None);
    }
}
