//! The libraries and objects on the link lines that the database does not build. Their code may use the program's
//! functions and variables by name, as LAPACK calls `xerbla_`.

use super::unit::{is_library, normalized};
use super::{Link, Project, Unit, tool_path};
use itertools::Itertools;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What these may call in a program is modelled elsewhere.
const PLATFORM: &str = "c m mvec pthread dl rt util stdc++ c++ c++abi gcc gcc_s gomp omp atomic quadmath";
const PLATFORM_FILES: [&str; 2] = ["libc.so.6", "libm.so.6"];
/// How the linker's options begin that export no name. Any other may let a library look one up as it runs.
const HARMLESS_OPTIONS: &str = "-l -L -R -rpath --rpath -z -O -s -B -( -) --start-group --end-group --as-needed
    --no- --whole-archive --gc-sections --enable-new-dtags --disable-new-dtags --allow-shlib-undefined --build-id
    --hash-style --sort-common --push-state --pop-state --wrap --defsym";

#[derive(Default)]
pub struct Prebuilt {
    /// Each that they use or define. The program's definition takes the place of a library's.
    pub symbols: HashSet<String>,
    /// One that the lines name is in C++, and may derive from the program's classes.
    pub may_override: bool,
    /// One cannot be found or read, or the program may export names that none of them lists.
    is_in_doubt: bool,
}

#[derive(PartialEq, Eq, Hash, Clone)]
struct Line<'a> {
    tool: &'a str,
    directory: &'a Path,
    /// With the options for the linker unwrapped.
    words: Vec<&'a str>,
    may_export: bool,
}

impl Project {
    pub fn prebuilt(&self, links: &[Link]) -> Prebuilt {
        let of_units =
            self.units.iter().map(|it| Line::of_unit(it, it.link_flags.iter().chain(&it.linked_objects)));
        let given = self.units.first().map(|it| Line::new(&it.compiler, &self.current, &self.link_flags));
        let of_links = links.iter().map(|it| Line::new(&it.tool, &it.directory, &it.words));
        let lines = of_units.chain(given).chain(of_links).unique().collect_vec();
        let objects = self.units.iter().flat_map(Unit::possible_objects);
        let built: HashSet<_> = objects.chain(links.iter().map(|it| it.output.clone())).collect();
        let named =
            lines.iter().flat_map(Line::files).filter(|it| it.as_ref().is_none_or(|it| !built.contains(it)));
        let named = named.unique().collect_vec();
        let is_of_the_platform = |file: &PathBuf| lines.first().is_some_and(|it| it.is_of_the_platform(file));
        let loaded = named.iter().flatten().flat_map(|it| loaded_by(it)).unique();
        let loaded = loaded.filter(|it| !named.contains(it) && !it.as_ref().is_some_and(is_of_the_platform));
        let read = |file: &Option<PathBuf>| symbols_of(file.as_ref()?);
        let [direct, indirect] =
            [named.clone(), loaded.collect()].map(|files| files.iter().map(read).collect_vec());
        Prebuilt {
            may_override: direct.iter().flatten().flatten().any(|it| it.starts_with("_Z")),
            is_in_doubt: direct.iter().chain(&indirect).any(Option::is_none)
                || !named.is_empty() && lines.iter().any(|it| it.may_export),
            symbols: direct
                .into_iter()
                .chain(indirect)
                .flatten()
                .flatten()
                .flat_map(with_complete_forms)
                .collect(),
        }
    }

    /// Whether code that was not read may use any name of a program which leaves these symbols `undefined`.
    pub fn links_unread_code(&self, prebuilt: &Prebuilt, undefined: &[String]) -> bool {
        let missing = undefined.iter().filter(|it| !prebuilt.symbols.contains(*it)).collect_vec();
        let is_all_libc = || {
            let line = self.units.first().map(|unit| Line::of_unit(unit, []));
            let files = PLATFORM_FILES.iter().filter_map(|name| line.as_ref()?.ask_the_compiler(name));
            let supplied: HashSet<_> = files.filter_map(|file| symbols_of(&file)).flatten().collect();
            missing.iter().all(|it| supplied.contains(*it))
        };
        prebuilt.is_in_doubt || !missing.is_empty() && !is_all_libc()
    }
}

impl Unit {
    /// Without `-o`, a compiler names the object after the source.
    fn possible_objects(&self) -> impl Iterator<Item = PathBuf> {
        let implied = self.named_source.file_name().map(|it| self.directory.join(it).with_extension("o"));
        self.object.clone().into_iter().chain(implied.map(|it| normalized(&it)))
    }
}

impl<'a> Line<'a> {
    fn of_unit(unit: &'a Unit, words: impl IntoIterator<Item = &'a String>) -> Self {
        Self::new(&unit.compiler, &unit.directory, words)
    }

    fn new(tool: &'a str, directory: &'a Path, given: impl IntoIterator<Item = &'a String>) -> Self {
        let (mut given, mut words, mut may_export) = (given.into_iter(), Vec::new(), false);
        while let Some(word) = given.next() {
            let for_the_linker = match word.strip_prefix("-Wl,") {
                Some(list) => list.split(',').collect(),
                None if word == "-Xlinker" => Vec::from_iter(given.next().map(String::as_str)),
                None if word == "-rdynamic" || word == "-export-dynamic" => vec!["--export-dynamic"],
                None => {
                    words.push(word.as_str());
                    continue;
                }
            };
            let is_harmless =
                |it: &str| HARMLESS_OPTIONS.split_whitespace().any(|start| it.starts_with(start));
            may_export |= for_the_linker.iter().any(|it| it.starts_with(['-', '@']) && !is_harmless(it));
            words.extend(for_the_linker);
        }
        Self { tool, directory, words, may_export }
    }

    /// Those beside the platform's, with `None` for one that is not found.
    fn files(&self) -> Vec<Option<PathBuf>> {
        let library = |name: &str| {
            let names = match name.strip_prefix(':') {
                Some(file) => vec![file.to_owned()],
                None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
            };
            let folders = self.values("-L").map(|folder| self.directory.join(folder));
            let given =
                folders.cartesian_product(&names).map(|(folder, name)| normalized(&folder.join(name)));
            let given = given.filter(|it| it.exists()).map(Some).collect_vec();
            if !given.is_empty() || is_listed(name) {
                return given;
            }
            vec![names.iter().find_map(|name| self.ask_the_compiler(name))]
        };
        let paths =
            self.words.iter().filter(|it| is_library(it) || !it.starts_with('-') && it.ends_with(".o"));
        let paths = paths.map(|it| Some(normalized(&self.directory.join(it))));
        let files = self.values("-l").flat_map(library).chain(paths);
        files.filter(|it| it.as_ref().is_none_or(|it| !self.is_of_the_platform(it))).collect()
    }

    /// Those of a flag that is joined to its value or stands before it.
    fn values(&self, flag: &'static str) -> impl Iterator<Item = &'a str> + Clone {
        let value = move |(at, word): (usize, &&'a str)| match word.strip_prefix(flag)? {
            "" => self.words.get(at + 1).copied(),
            joined => Some(joined),
        };
        self.words.iter().enumerate().filter_map(value)
    }

    fn ask_the_compiler(&self, name: &str) -> Option<PathBuf> {
        let mut ask = Command::new(tool_path(self.tool, self.directory));
        Some(PathBuf::from(printed(ask.arg(format!("-print-file-name={name}")))?.trim()))
            .filter(|it| it.is_absolute())
    }

    /// A project may have a `libutil.a` of its own.
    fn is_of_the_platform(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let real = |path: &Path| path.canonicalize().ok();
        has_a_listed_name(&name) && self.ask_the_compiler(&name).is_some_and(|own| real(&own) == real(file))
    }
}

fn is_listed(name: &str) -> bool {
    PLATFORM.split(' ').contains(&name)
}

fn has_a_listed_name(file: &str) -> bool {
    file.strip_prefix("lib").and_then(|it| it.split('.').next()).is_some_and(is_listed)
}

fn is_shared(file: &Path) -> bool {
    file.extension().is_none_or(|it| it != "a" && it != "o")
}

/// With `None` for one that only the program's own search path would find.
fn loaded_by(file: &Path) -> Vec<Option<PathBuf>> {
    let listed =
        is_shared(file).then(|| printed(Command::new("ldd").arg(file))).flatten().unwrap_or_default();
    // One that is needed by its path has no arrow, and the kernel's has no path.
    let places = listed.lines().filter_map(|line| match line.split_once(" => ") {
        Some((_, place)) => Some(place),
        None => Some(line.trim()).filter(|it| it.contains('/')),
    });
    places.map(|place| Some(place.rsplit_once(" (0x")?.0.into())).collect()
}

/// A constructor or destructor has several symbols in the Itanium ABI, of which Clang tells only `C1` or `D1`.
fn with_complete_forms(symbol: String) -> Vec<String> {
    let forms = [("C2", "C1"), ("CI2", "CI1"), ("D0", "D1"), ("D2", "D1")];
    let replaced = |(form, complete): (&'static str, &'static str)| {
        let symbol = symbol.as_str();
        symbol
            .match_indices(form)
            .map(move |(at, _)| [&symbol[..at], complete, &symbol[at + form.len()..]].concat())
    };
    forms
        .into_iter()
        .filter(|_| symbol.starts_with("_Z"))
        .flat_map(replaced)
        .chain([symbol.clone()])
        .collect()
}

fn symbols_of(file: &Path) -> Option<Vec<String>> {
    let listed =
        printed(Command::new("nm").args(["-P", if is_shared(file) { "-D" } else { "-g" }]).arg(file))?;
    Some(listed.lines().filter_map(|line| line.split([' ', '@']).next()).map(String::from).collect())
}

fn printed(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
