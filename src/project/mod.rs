//! The user's project: which files it compiles, with which flags, and where its root is.

mod compiler;
mod configured;
mod database;
mod exclude;
mod library;
mod link;
mod openmp;
mod prebuilt;
mod precompiled;
mod redirections;
mod root;
mod unit;
mod vendors;
mod wrapper;

pub use compiler::{Answers, CompileLine, LiveLines, NOTHING};
pub use configured::{BuildSystem, Configured, is_build_folder};
pub use exclude::glob;
pub use link::{Link, Product};
pub use openmp::OpenMpSwitch;
pub use root::is_wide;
pub use unit::{Language, Unit, expanded, sources, tool_path};

use globset::GlobSet;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::{env, io};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot read {0}: {1}\nhelp: CMake writes a compilation database with \
         -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and `bear -- make` records one from any build"
    )]
    NoDatabase(PathBuf, io::Error),
    #[error("{0} is not a compilation database: {1}\nhelp: have the build system write it again")]
    BrokenDatabase(PathBuf, String),
    #[error(
        "{0} is empty: it lists no C or C++ file\nhelp: with bear, clean the build first so that \
         every file is compiled"
    )]
    EmptyDatabase(PathBuf),
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} is not a C or C++ source file\nhelp: a compilation database goes after -p")]
    NotSource(PathBuf),
    #[error("--root {0} holds none of the sources")]
    RootWithoutSources(PathBuf),
    #[error("the sources have only {0} in common\nhelp: name the folder that may be edited with --root")]
    WideRoot(PathBuf),
    #[error("the flag {0} in the database is not UTF-8\nhelp: reach that folder by a plain name")]
    FlagEncoding(String),
}

pub enum Input {
    /// The file, or its folder.
    Database(PathBuf),
    Files {
        sources: Vec<PathBuf>,
        flags: Vec<String>,
    },
}

#[derive(Debug)]
pub struct Project {
    /// Absolute, with links resolved. The patch applies from here, and edits nothing outside.
    pub root: PathBuf,
    /// Where pragmatist was started.
    pub current: PathBuf,
    pub units: Vec<Unit>,
    /// Paths from the root whose loops are neither edited nor listed. Their code is still parsed and built.
    pub excluded: GlobSet,
    /// Present where CMake or Meson wrote the database.
    pub configured: Option<Configured>,
    /// What the user adds to the link.
    pub link_flags: Vec<String>,
    /// Its units and these flags are all there is to its build.
    pub is_built_plainly: bool,
}

impl Project {
    pub fn load(input: &Input, root: Option<&Path>) -> Result<Self, Error> {
        let current = resolved(Path::new("."))?;
        let mut units = match input {
            Input::Database(path) => database::read(path)?,
            Input::Files { sources, flags } => {
                sources.iter().map(|source| named_unit(source, flags, &current)).try_collect()?
            }
        };
        let configured =
            matches!(input, Input::Database(_)).then(|| Configured::around(&mut units)).flatten();
        precompiled::read_as_text(&mut units);
        wrapper::see_through(&mut units);
        let root = match root {
            Some(root) => resolved(root)?,
            None => root::default_root(&units, &current, configured.as_ref())?,
        };
        let holds_the_top = configured.as_ref().is_some_and(|it| it.sources.starts_with(&root));
        if !holds_the_top && !units.iter().any(|unit| unit.source.starts_with(&root)) {
            return Err(Error::RootWithoutSources(root));
        }
        Ok(Self {
            root,
            current,
            units,
            excluded: GlobSet::empty(),
            configured,
            link_flags: Vec::new(),
            is_built_plainly: false,
        })
    }

    /// One compile, seen alone. Any of its files may be edited.
    pub fn of_unit(unit: Unit) -> Self {
        let (current, mut units) = (unit.directory.clone(), vec![unit]);
        wrapper::see_through(&mut units);
        Self {
            root: "/".into(),
            current,
            units,
            excluded: GlobSet::empty(),
            configured: None,
            link_flags: Vec::new(),
            is_built_plainly: false,
        }
    }

    /// Empty unless CMake or Meson tells them.
    pub fn links(&self) -> Vec<Link> {
        self.configured.as_ref().map(|it| it.links(&self.units)).unwrap_or_default()
    }

    pub fn holds(&self, file: &Path) -> bool {
        file.starts_with(&self.root)
    }

    pub fn excludes(&self, file: &Path) -> bool {
        self.relative(file).ancestors().any(|path| self.excluded.is_match(path))
    }

    /// An edit of a file that the build writes would not last.
    pub fn may_edit(&self, file: &Path) -> bool {
        self.holds(file) && !self.excludes(file) && !is_generated(file, &self.root)
    }

    /// From the root; a file outside it keeps its whole path.
    pub fn relative<'a>(&self, file: &'a Path) -> &'a Path {
        file.strip_prefix(&self.root).unwrap_or(file)
    }
}

pub fn is_generated(file: &Path, root: &Path) -> bool {
    file.ancestors().skip(1).take_while(|folder| *folder != root).any(is_build_folder)
}

fn resolved(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize().map_err(|error| Error::Unreadable(path.to_owned(), error))
}

/// A file named on the command line is built with `CC` or `CXX`, at `-O2` unless the flags differ.
fn named_unit(source: &Path, flags: &[String], current: &Path) -> Result<Unit, Error> {
    resolved(source)?;
    let (variable, default) = match Language::of_file(source) {
        Some(Language::Cpp) => ("CXX", "c++"),
        _ => ("CC", "cc"),
    };
    let compiler = env::var(variable).ok().and_then(|words| shlex::split(&words));
    let mut words = compiler.filter(|words| !words.is_empty()).unwrap_or_else(|| vec![default.into()]);
    words.push("-O2".into());
    words.extend_from_slice(flags);
    Unit::new(current, source, &words)
        .filter(|unit| unit.language.is_some())
        .ok_or_else(|| Error::NotSource(source.to_owned()))
}
