//! The libraries and objects on the link lines that the database does not build. Their code may use the program's
//! functions and variables by name, as LAPACK calls `xerbla_`.

use super::{Link, Project, tool_path};
use itertools::Itertools;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What these may call in a program is modelled elsewhere.
const PLATFORM: &str = "c m mvec pthread dl rt util stdc++ c++ c++abi gcc gcc_s gomp omp atomic quadmath";
const PLATFORM_FILES: [&str; 2] = ["libc.so.6", "libm.so.6"];
const EXPORTING_FLAGS: [&str; 4] = ["-rdynamic", "-E", "--export-dynamic", "-export-dynamic"];

#[derive(Default)]
pub struct Prebuilt {
    /// Each that they use or define. The program's definition takes the place of a library's.
    pub symbols: HashSet<String>,
    /// The program exports every name to them, and they may look any up while it runs.
    sees_every_name: bool,
}

struct Line<'a> {
    tool: &'a str,
    directory: &'a Path,
    words: &'a [String],
}

impl Project {
    pub fn prebuilt(&self, links: &[Link]) -> Prebuilt {
        let of_units = self.units.iter().map(|it| (&*it.compiler, &*it.directory, &it.link_flags[..]));
        let given = self.units.first().map(|it| (&*it.compiler, &*self.current, &self.link_flags[..]));
        let of_links = links.iter().map(|it| (&*it.tool, &*it.directory, &it.words[..]));
        let lines = of_units.chain(given).chain(of_links).unique();
        let lines = lines.map(|(tool, directory, words)| Line { tool, directory, words }).collect_vec();
        let objects = self.units.iter().filter_map(|it| it.object.as_ref());
        let built: HashSet<_> = objects.chain(links.iter().map(|it| &it.output)).collect();
        let named = lines.iter().flat_map(Line::files).filter(|it| !built.contains(it)).unique();
        let files = named.flat_map(with_what_it_loads).filter(|it| !is_of_the_platform(it)).unique();
        let files = files.collect_vec();
        let words = self.units.iter().flat_map(|it| &it.flags).chain(lines.iter().flat_map(|it| it.words));
        let mut flags = words.filter(|it| it.starts_with("-Wl,") || *it != "-E").flat_map(|it| it.split(','));
        Prebuilt {
            sees_every_name: !files.is_empty() && flags.any(|it| EXPORTING_FLAGS.contains(&it)),
            symbols: files.iter().flat_map(|file| symbols_of(file)).collect(),
        }
    }

    /// Whether code that was not read may use any name of a program which leaves these symbols `undefined`.
    pub fn links_unread_code(&self, prebuilt: &Prebuilt, undefined: &[String]) -> bool {
        let missing = undefined.iter().filter(|it| !prebuilt.symbols.contains(*it)).collect_vec();
        let is_all_libc = || {
            let Some(unit) = self.units.first() else { return false };
            let line = Line { tool: &unit.compiler, directory: &unit.directory, words: &[] };
            let files = PLATFORM_FILES.iter().filter_map(|name| line.find(name));
            let supplied: HashSet<_> = files.flat_map(|file| symbols_of(&file)).collect();
            missing.iter().all(|it| supplied.contains(*it))
        };
        prebuilt.sees_every_name || !missing.is_empty() && !is_all_libc()
    }
}

impl Line<'_> {
    fn files(&self) -> Vec<PathBuf> {
        let libraries =
            self.values("-l").filter(|name| !is_listed(name)).flat_map(|name| match name.strip_prefix(':') {
                Some(file) => vec![file.to_owned()],
                None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
            });
        let is_binary = |word: &&String| {
            !word.starts_with('-')
                && ([".a", ".so", ".o"].iter().any(|it| word.ends_with(it)) || word.contains(".so."))
        };
        let paths = self.words.iter().filter(is_binary).map(|it| self.directory.join(it));
        libraries
            .filter_map(|name| self.find(&name))
            .chain(paths.map(|it| super::unit::normalized(&it)))
            .collect()
    }

    /// Those of a flag that is joined to its value or stands before it.
    fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        let value = move |(at, word): (usize, &'a String)| match word.strip_prefix(flag)? {
            "" => self.words.get(at + 1).map(String::as_str),
            joined => Some(joined),
        };
        self.words.iter().enumerate().filter_map(value)
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        let by_the_compiler = || {
            let mut ask = Command::new(tool_path(self.tool, self.directory));
            Some(PathBuf::from(printed(ask.arg(format!("-print-file-name={name}"))).trim()))
                .filter(|it| it.is_absolute())
        };
        let mut given = self.values("-L").map(|folder| self.directory.join(folder).join(name));
        given.find(|it| it.exists()).map(|it| super::unit::normalized(&it)).or_else(by_the_compiler)
    }
}

fn is_listed(name: &str) -> bool {
    PLATFORM.split(' ').contains(&name)
}

fn is_of_the_platform(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.strip_prefix("lib").and_then(|it| it.split('.').next()).is_some_and(is_listed)
}

fn is_shared(file: &Path) -> bool {
    file.extension().is_none_or(|it| it != "a" && it != "o")
}

fn with_what_it_loads(file: PathBuf) -> Vec<PathBuf> {
    let listed = if is_shared(&file) { printed(Command::new("ldd").arg(&file)) } else { String::new() };
    let loaded = listed.lines().filter_map(|line| line.split_once(" => ")?.1.rsplit_once(" (0x"));
    loaded.map(|(path, _)| path.into()).chain([file]).collect()
}

fn symbols_of(file: &Path) -> Vec<String> {
    let listed =
        printed(Command::new("nm").args(["-P", if is_shared(file) { "-D" } else { "-g" }]).arg(file));
    listed.lines().filter_map(|line| line.split([' ', '@']).next()).map(String::from).collect()
}

/// A file that cannot be read supplies no symbol, so a program that needs one of it counts as open.
fn printed(command: &mut Command) -> String {
    command.output().map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
}
