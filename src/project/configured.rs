//! What a folder that CMake or Meson has configured knows beyond the compile lines. Reading it writes nothing.

use super::unit::{expanded, normalized};
use super::{Link, Unit};
use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

const CMAKE_CACHE: &str = "CMakeCache.txt";
const MESON_INFO: &str = "meson-info";
/// Of a folder with several, the one that is tuned: the first here, or else its own first.
const CONFIGURATIONS: [&str; 3] = ["Release", "RelWithDebInfo", "MinSizeRel"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildSystem {
    CMake,
    Meson,
}

impl BuildSystem {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::CMake => "CMakeLists.txt",
            Self::Meson => "meson.build",
        }
    }
}

#[derive(Debug)]
pub struct Configured {
    pub system: BuildSystem,
    /// The top of the sources, with links resolved.
    pub sources: PathBuf,
    folder: PathBuf,
    configuration: Option<String>,
}

/// CMake or Meson has configured the folder, and it is not that of the sources too.
pub fn is_build_folder(folder: &Path) -> bool {
    let has = |names: [&str; 2]| names.iter().any(|name| folder.join(name).exists());
    has([CMAKE_CACHE, MESON_INFO])
        && !has([BuildSystem::CMake, BuildSystem::Meson].map(BuildSystem::file_name))
}

fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

fn cached(folder: &Path, name: &str) -> Option<String> {
    let value = |line: &str| Some(line.strip_prefix(name)?.strip_prefix(':')?.split_once('=')?.1.to_owned());
    text(&folder.join(CMAKE_CACHE)).lines().find_map(value)
}

fn meson_info(folder: &Path, name: &str) -> Value {
    serde_json::from_str(&text(&folder.join(MESON_INFO).join(name))).unwrap_or_default()
}

fn configuration_of(unit: &Unit) -> Option<&str> {
    unit.flags.iter().find_map(|flag| Some(flag.strip_prefix("-DCMAKE_INTDIR=")?.trim_matches('"')))
}

impl Configured {
    /// The folder that the units are built in. Of several configurations, only one's units are kept.
    pub fn around(units: &mut Vec<Unit>) -> Option<Self> {
        let all = units.iter().filter_map(configuration_of).unique().collect_vec();
        let configuration =
            CONFIGURATIONS.iter().find(|it| all.contains(it)).or(all.first()).map(|it| it.to_string());
        units.retain(|unit| configuration_of(unit).is_none_or(|own| Some(own) == configuration.as_deref()));
        let (folder, system, sources) = units.first()?.directory.ancestors().find_map(|folder| {
            let by_meson =
                || Some(meson_info(folder, "meson-info.json")["directories"]["source"].as_str()?.to_owned());
            let by_cmake = cached(folder, "CMAKE_HOME_DIRECTORY").map(|it| (folder, BuildSystem::CMake, it));
            by_cmake.or_else(|| Some((folder, BuildSystem::Meson, by_meson()?)))
        })?;
        let sources = Path::new(&sources).canonicalize().ok()?;
        let is_theirs =
            units.iter().any(|unit| unit.source.starts_with(&sources) || unit.source.starts_with(folder));
        is_theirs.then(|| Self { system, sources, folder: folder.to_owned(), configuration })
    }

    /// How each program and library is linked; empty where the folder does not tell.
    pub fn links(&self, units: &[Unit]) -> Vec<Link> {
        let scripts =
            if self.folder.join("build.ninja").exists() { self.ninja_scripts() } else { make_scripts(units) };
        let of_script = |(directory, script): &(PathBuf, String)| {
            let commands = script.lines().filter_map(shlex::split).collect_vec();
            let commands = commands.iter().flat_map(|words| words.split(|word| word == "&&"));
            let links = commands.filter_map(|words| Link::new(directory, &expanded(words, directory)));
            // A long list of objects goes into one archive by several commands.
            let parts = links.chunk_by(|link| link.output.clone());
            let joined =
                |first: Link, next: Link| Link { words: [first.words, next.words].concat(), ..first };
            parts.into_iter().filter_map(|(_, parts)| parts.reduce(joined)).collect_vec()
        };
        scripts.iter().flat_map(of_script).collect()
    }

    fn ninja_scripts(&self) -> Vec<(PathBuf, String)> {
        let file =
            self.configuration.as_ref().map_or("build.ninja".into(), |name| format!("build-{name}.ninja"));
        let mut ninja =
            Command::new(cached(&self.folder, "CMAKE_MAKE_PROGRAM").unwrap_or_else(|| "ninja".into()));
        ninja.args(["-f", &file, "-t", "compdb", "-x"]).current_dir(&self.folder).stdin(Stdio::null());
        let told = ninja.output().map(|told| told.stdout).unwrap_or_default();
        let edges: Vec<Value> = serde_json::from_str(&String::from_utf8_lossy(&told)).unwrap_or_default();
        let commands = edges.iter().filter_map(|edge| edge["command"].as_str()).unique();
        commands.map(|command| (self.folder.clone(), command.to_owned())).collect()
    }

    /// Whether the build system runs the program as a test.
    pub fn tests(&self, program: &Link) -> bool {
        static ADDED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"add_test\([^"]*"([^"]+)""#).expect("the pattern is valid"));
        let is_it = |folder: &Path, command: &str| {
            let path = folder.join(command);
            path.parent()
                .and_then(|it| it.canonicalize().ok())
                .zip(path.file_name())
                .map(|(it, name)| it.join(name))
                == Some(normalized(&program.output))
        };
        match self.system {
            BuildSystem::Meson => {
                let tests = meson_info(&self.folder, "intro-tests.json");
                let mut commands =
                    tests.as_array().into_iter().flatten().filter_map(|it| it["cmd"][0].as_str());
                commands.any(|command| is_it(&self.folder, command))
            }
            BuildSystem::CMake => {
                program.output.ancestors().filter(|it| it.starts_with(&self.folder)).any(|folder| {
                    ADDED
                        .captures_iter(&text(&folder.join("CTestTestfile.cmake")))
                        .any(|test| is_it(folder, &test[1]))
                })
            }
        }
    }
}

/// CMake's makefiles keep a target's link commands in its folder, and run them two folders up.
fn make_scripts(units: &[Unit]) -> Vec<(PathBuf, String)> {
    let targets = units.iter().filter_map(|unit| unit.target.as_deref()).unique();
    targets.filter_map(|it| Some((it.ancestors().nth(2)?.to_owned(), text(&it.join("link.txt"))))).collect()
}
