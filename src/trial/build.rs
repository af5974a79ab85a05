//! Edits to an executable, compiling only what they change and nothing twice.

use super::process::{self, Exit};
use super::{Error, Lab, flags};
use crate::project::{Language, Unit};
use crate::store;
use crate::transform::{Edit, timers};
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

const SHOWN_ERROR_LINES: usize = 12;
const NO_ROOM: [&str; 2] = ["No space left on device", "Disk quota exceeded"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The user's own compile lines.
    Original,
    /// With the support that marks and timers need.
    Instrumented { openmp: bool },
    /// As the user will build the patch: every unit with `-fopenmp`, and nothing of ours.
    Patched,
    /// With this Clang and ThreadSanitizer.
    Sanitized(PathBuf),
    /// Patched, with AddressSanitizer and UBSan.
    MemoryChecked,
    /// With SPar regions lowered, which needs oneTBB.
    Lowered,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub edits: Vec<Edit>,
    pub mode: Mode,
}

#[derive(Clone, Debug)]
pub struct Executable(pub(super) PathBuf);

#[derive(Default)]
pub(super) struct Cache {
    executables: HashMap<Recipe, Result<Executable, String>>,
    /// By unit, and the part of a recipe that concerns it.
    objects: HashMap<(usize, Recipe), PathBuf>,
    /// The files that each unit reads, where its compiler told.
    reads: HashMap<usize, HashSet<PathBuf>>,
    /// The units do not link as one, so those of other targets are taken as a library.
    pub links_by_need: bool,
    names_used: usize,
}

impl Lab<'_> {
    pub fn build(&mut self, recipe: &Recipe) -> Result<Executable, Error> {
        if let Some(known) = self.cache.executables.get(recipe) {
            return known.clone().map_err(Error::Build);
        }
        let built = self.write_sources(recipe).and_then(|()| match (&self.setup.build, &recipe.mode) {
            (None, _) | (_, Mode::Sanitized(_)) => self.compile_and_link(recipe),
            (Some(script), mode) => self.run_own_build(script, mode),
        });
        self.scratch.reset()?;
        let known = match built {
            Ok(executable) => Ok(executable),
            Err(Error::Build(message)) => Err(message),
            Err(other) => return Err(other),
        };
        self.cache.executables.insert(recipe.clone(), known.clone());
        known.map_err(Error::Build)
    }

    /// How many different programs were built.
    pub fn builds(&self) -> usize {
        self.cache.executables.len()
    }

    fn write_sources(&self, recipe: &Recipe) -> Result<(), Error> {
        for file in self.sources.rewrite(&recipe.edits)? {
            let copy = self.scratch.root.join(self.project.relative(file.path));
            if !self.project.holds(file.path) || !copy.is_file() {
                return Err(Error::Build(format!("{} is not in the scratch copy", file.path.display())));
            }
            store::replace(&copy, &file.after)?;
        }
        Ok(())
    }

    fn compile_and_link(&mut self, recipe: &Recipe) -> Result<Executable, Error> {
        let parts = (0..self.units.len()).map(|unit| (unit, self.part_for(unit, recipe))).collect_vec();
        let (mut commands, mut fresh) = (Vec::new(), Vec::new());
        for part in &parts {
            if !self.cache.objects.contains_key(part) {
                let object = self.unused_name("o");
                commands.push(self.compile_command(self.units[part.0], &part.1.mode, &object));
                fresh.push((part.clone(), object));
            }
        }
        self.run_tools(commands)?;
        for ((unit, part), object) in fresh {
            if part.mode == Mode::Original {
                self.cache
                    .reads
                    .extend(prerequisites(&object.with_extension("d")).map(|files| (unit, files)));
            }
            self.cache.objects.insert((unit, part), object);
        }
        let objects = parts.iter().filter_map(|part| self.cache.objects.get(part)).cloned().collect_vec();
        self.link(&objects, &recipe.mode)
    }

    fn part_for(&self, unit: usize, recipe: &Recipe) -> Recipe {
        let reads = |edit: &&Edit| {
            let copy = self.scratch.counterpart(&edit.file);
            self.cache.reads.get(&unit).is_none_or(|files| files.contains(&copy))
        };
        let files = recipe.edits.iter().unique_by(|edit| &edit.file).filter(reads).map(|edit| &edit.file);
        let files: HashSet<_> = files.collect();
        let edits = recipe.edits.iter().filter(|edit| files.contains(&edit.file)).cloned().collect_vec();
        let untouched = edits.is_empty() && matches!(recipe.mode, Mode::Instrumented { .. } | Mode::Lowered);
        Recipe { edits, mode: if untouched { Mode::Original } else { recipe.mode.clone() } }
    }

    fn compile_command(&self, unit: &Unit, mode: &Mode, object: &Path) -> Command {
        let own = flags::relocated(&unit.flags, &unit.directory, &self.scratch);
        let mut command = self.driver(unit, mode);
        command.args(if let Mode::Sanitized(_) = mode { flags::for_any_compiler(&own) } else { own });
        command.args(self.added_flags(mode));
        if *mode == Mode::Original && unit.language.is_some() {
            command.arg("-MD").arg("-MF").arg(object.with_extension("d"));
        }
        command.arg("-c").arg(self.source_in_copy(unit)).arg("-o").arg(object);
        command
    }

    /// Keeps a link in the last part of the name, unless it would lead back to the original.
    fn source_in_copy(&self, unit: &Unit) -> PathBuf {
        let named = unit.named_source.parent().zip(unit.named_source.file_name());
        let named = named.map(|(folder, name)| self.scratch.counterpart(folder).join(name));
        named
            .filter(|path| path.starts_with(&self.scratch.root))
            .unwrap_or_else(|| self.scratch.counterpart(&unit.source))
    }

    pub(super) fn driver(&self, unit: &Unit, mode: &Mode) -> Command {
        let mut command = match mode {
            Mode::Sanitized(clang) => Command::new(clang),
            _ if unit.compiler.contains('/') => Command::new(unit.directory.join(&unit.compiler)),
            _ => Command::new(&unit.compiler),
        };
        if matches!(mode, Mode::Sanitized(_)) && unit.language == Some(Language::Cpp) {
            command.arg("--driver-mode=g++");
        }
        let directory = self.scratch.counterpart(&unit.directory);
        command.current_dir(if directory.starts_with(&self.scratch.root) {
            &directory
        } else {
            &self.scratch.root
        });
        command
    }

    pub(super) fn added_flags(&self, mode: &Mode) -> Vec<String> {
        let header = self.scratch.beside("timers.h").to_string_lossy().into_owned();
        let flags: &[&str] = match mode {
            Mode::Original => &[],
            Mode::Instrumented { openmp: false } => &["-w", "-include", &header],
            Mode::Instrumented { openmp: true } => &["-w", "-include", &header, "-fopenmp"],
            Mode::Patched => &["-fopenmp"],
            // These flags come before the objects, where a library would otherwise be dropped.
            Mode::Lowered => &["-w", "-Wl,--no-as-needed", "-ltbb"],
            Mode::MemoryChecked => {
                &["-w", "-g", "-fopenmp", "-fsanitize=address,undefined", "-fsanitize-recover=address"]
            }
            Mode::Sanitized(_) => &["-O1", "-g", "-Wno-everything", "-fopenmp", "-fsanitize=thread"],
        };
        flags.iter().map(|flag| flag.to_string()).collect()
    }

    /// The linker flag that brings in the timers. Unlike a bare object, a compile line ignores it.
    pub(super) fn timer_runtime(&mut self, mode: &Mode) -> Result<Option<String>, Error> {
        if !matches!(mode, Mode::Instrumented { .. }) {
            return Ok(None);
        }
        let (source, object) = (self.scratch.beside("timers.c"), self.scratch.beside("timers.o"));
        if !object.exists() {
            store::replace(&source, timers::RUNTIME.as_bytes())?;
            let mut command = self.driver(self.leading_unit(), mode);
            command.args(["-O2", "-fPIC", "-x", "c", "-c"]).arg(source).arg("-o").arg(&object);
            self.run_tools(vec![command])?;
        }
        Ok(Some(format!("-Wl,{}", object.display())))
    }

    fn run_own_build(&mut self, script: &str, mode: &Mode) -> Result<Executable, Error> {
        // Objects that came with the copy must look out of date, whatever flags made them.
        for source in self.units.iter().map(|unit| self.scratch.counterpart(&unit.source)) {
            if source.starts_with(&self.scratch.root) {
                File::open(source).and_then(|file| file.set_modified(SystemTime::now())).ok();
            }
        }
        let executable = self.unused_name("exe");
        let added = self.added_flags(mode).into_iter().chain(self.timer_runtime(mode)?).join(" ");
        let script = self.scratch.script(script, &executable).replace("{flags}", &added);
        let mut command = process::shell(&script);
        command.current_dir(self.scratch.working_directory());
        self.run_tools(vec![command])?;
        if !executable.is_file() {
            return Err(Error::Build("the --build command left no program at {exe}".into()));
        }
        Ok(Executable(executable))
    }

    pub(super) fn unused_name(&mut self, extension: &str) -> PathBuf {
        self.cache.names_used += 1;
        self.scratch.beside(format!("{}.{extension}", self.cache.names_used))
    }

    /// Runs compilers side by side.
    pub(super) fn run_tools(&mut self, commands: Vec<Command>) -> Result<(), Error> {
        let deadline = self.deadline();
        let run = |mut command: Command| (process::spelled(&command), run_tool(&mut command, deadline));
        let results: Vec<_> = commands.into_par_iter().map(run).collect();
        let mut failure = None;
        for (line, result) in results {
            let (exit, printed) = result?;
            self.journal.note(&format!("$ {line}\n{printed}"));
            if exit != Exit::Code(0) && NO_ROOM.iter().any(|words| printed.contains(words)) {
                return Err(self.scratch.disk_full());
            }
            if exit != Exit::Code(0) && failure.is_none() {
                let text = printed.replace(&format!("{}/", self.scratch.root.display()), "");
                failure = Some(if text.trim().is_empty() {
                    format!("the build {exit}")
                } else {
                    first_errors(&text)
                });
            }
        }
        failure.map_or(Ok(()), |message| Err(Error::Build(message)))
    }
}

/// A tool gets no grace: it has nothing to put in order.
pub(super) fn run_tool(command: &mut Command, deadline: Instant) -> Result<(Exit, String), Error> {
    process::printed_by(command, deadline, Duration::ZERO)
}

fn first_errors(printed: &str) -> String {
    let first =
        printed.lines().position(|line| line.contains("error:") || line.contains("undefined reference"));
    printed.lines().skip(first.unwrap_or_default().saturating_sub(1)).take(SHOWN_ERROR_LINES).join("\n")
}

/// The files in a compiler's dependency file. `None` unless every one of them is understood.
fn prerequisites(path: &Path) -> Option<HashSet<PathBuf>> {
    let words = shlex::split(&fs::read_to_string(path).ok()?.replace("\\\n", " "))?;
    words.iter().skip(1).map(|word| Path::new(word).canonicalize().ok()).collect()
}
