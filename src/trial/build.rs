//! Edits to an executable, compiling only what they change and nothing twice.

use super::link::Linking;
use super::process::{self, Line};
use super::scratch::Scratch;
use super::{Error, Executable, Lab, Mode, Recipe, flags};
use crate::project::{Language, Unit};
use crate::store::{self, Rewrite};
use crate::transform::{Edit, timers};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const TIMERS_OBJECT: &str = "pragmatist_timers.o";
/// A precompiled header would hide the edits of its source, and counts only if nothing is included before it.
const NO_PRECOMPILED_HEADER: &str = "/dev/null";

#[derive(Default)]
pub(super) struct Cache {
    executables: HashMap<Recipe, Result<Executable, String>>,
    /// By unit, and the part of a recipe that concerns it.
    objects: HashMap<(usize, Recipe), PathBuf>,
    /// The files that each unit reads, where its compiler told.
    reads: HashMap<usize, HashSet<PathBuf>>,
    pub linking: Linking,
    names_used: usize,
}

impl Cache {
    pub fn forget(&mut self) {
        *self = Self { names_used: self.names_used, ..Self::default() };
    }
}

fn place(rewrites: &[Rewrite], scratch: &mut Scratch) -> Result<(), Error> {
    rewrites.iter().try_for_each(|file| scratch.place_source(file.path, &file.after))
}

impl Lab<'_> {
    pub fn build(&mut self, recipe: &Recipe) -> Result<Executable, Error> {
        if let Some(known) = self.cache.executables.get(recipe) {
            return known.clone().map_err(Error::Build);
        }
        let rewrites = self.sources.rewrite(&recipe.edits)?;
        let built = match (&self.setup.build, &recipe.mode) {
            (None, _) | (_, Mode::Sanitized(_)) => self.compile_and_link(recipe, &rewrites),
            (Some(script), mode) => self.run_own_build(script, mode, &rewrites),
        };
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

    fn compile_and_link(&mut self, recipe: &Recipe, rewrites: &[Rewrite]) -> Result<Executable, Error> {
        let parts =
            (0..self.target.units.len()).map(|unit| (unit, self.part_for(unit, recipe))).collect_vec();
        let (mut lines, mut fresh) = (Vec::new(), Vec::new());
        for part in &parts {
            if !self.cache.objects.contains_key(part) {
                let object = self.unused_name("o");
                lines.push(Line::from(&self.compile_command(
                    self.target.units[part.0],
                    &part.1.mode,
                    &object,
                )));
                fresh.push((part.clone(), object));
            }
        }
        self.check_that_edits_arrive(rewrites)?;
        let printed = self.printed_by(|scratch| place(rewrites, scratch).map(|()| lines.clone()))?;
        self.check_tools(printed)?;
        for ((unit, part), object) in fresh {
            if part.mode == Mode::Original {
                let directory = self.scratch.counterpart(&self.target.units[unit].directory);
                self.cache.reads.extend(
                    prerequisites(&object.with_extension("d"), &directory).map(|files| (unit, files)),
                );
            }
            self.cache.objects.insert((unit, part), object);
        }
        let objects = parts.iter().filter_map(|part| self.cache.objects.get(part)).cloned().collect_vec();
        self.link(&objects, &recipe.mode)
    }

    /// In a copy, a file that is included by its absolute path would be built without its edits.
    fn check_that_edits_arrive(&self, rewrites: &[Rewrite]) -> Result<(), Error> {
        let is_missed = |file: &&Rewrite| {
            !self.scratch.has_overlays() && self.cache.reads.values().any(|files| files.contains(file.path))
        };
        rewrites.iter().find(is_missed).map_or(Ok(()), |file| {
            let file = file.path.display();
            Err(Error::Build(format!(
                "{file} is included by its absolute path, which needs overlays to be edited in a trial"
            )))
        })
    }

    fn part_for(&self, unit: usize, recipe: &Recipe) -> Recipe {
        let reads = |edit: &&Edit| {
            let copy = self.scratch.counterpart(&edit.file);
            self.cache.reads.get(&unit).is_none_or(|files| files.contains(&copy))
        };
        let files = recipe.edits.iter().unique_by(|edit| &edit.file).filter(reads).map(|edit| &edit.file);
        let files: HashSet<_> = files.collect();
        let edits = recipe.edits.iter().filter(|edit| files.contains(&edit.file)).cloned().collect_vec();
        let mode = match &recipe.mode {
            // Units that test `_OPENMP` must agree.
            Mode::Instrumented { openmp: true } if edits.is_empty() => Mode::Patched,
            Mode::Instrumented { .. } | Mode::Lowered if edits.is_empty() => Mode::Original,
            other => other.clone(),
        };
        Recipe { edits, mode }
    }

    fn compile_command(&self, unit: &Unit, mode: &Mode, object: &Path) -> Command {
        let own = flags::relocated(&unit.flags, &unit.directory, &self.scratch);
        let mut command = self.driver(unit, mode);
        // Our header must come before any that the user's flags include.
        let first = if matches!(mode, Mode::Instrumented { .. }) {
            timers::HEADER_NAME
        } else {
            NO_PRECOMPILED_HEADER
        };
        command.args(unit.language.iter().flat_map(|_| ["-include", first]));
        command.args(if let Mode::Sanitized(_) = mode { flags::for_any_compiler(&own) } else { own });
        command.args(added_flags(mode));
        if *mode == Mode::Original && unit.language.is_some() {
            command.arg("-MD").arg("-MF").arg(object.with_extension("d"));
        }
        command.arg("-c").arg(self.source_for_trials(unit)).arg("-o").arg(object);
        command
    }

    /// Keeps a link in the last part of the name, unless it would lead past the edits.
    fn source_for_trials(&self, unit: &Unit) -> PathBuf {
        let (named, real) = (
            unit.named_source.parent().zip(unit.named_source.file_name()),
            self.scratch.counterpart(&unit.source),
        );
        let named = named.map(|(folder, name)| self.scratch.counterpart(folder).join(name));
        named.filter(|path| path.canonicalize().is_ok_and(|it| it == real)).unwrap_or(real)
    }

    pub(super) fn driver(&self, unit: &Unit, mode: &Mode) -> Command {
        let mut command = match mode {
            Mode::Sanitized(clang) => Command::new(clang),
            _ => Command::new(unit.compiler_path()),
        };
        if matches!(mode, Mode::Sanitized(_)) && unit.language == Some(Language::Cpp) {
            command.arg("--driver-mode=g++");
        }
        command.current_dir(self.scratch.counterpart(&unit.directory));
        command
    }

    /// They suit a compile line too, which ignores the timers' object in this form.
    pub(super) fn added_link_flags(&mut self, mode: &Mode) -> Result<Vec<String>, Error> {
        let mut flags = added_flags(mode).iter().map(|flag| flag.to_string()).collect_vec();
        if matches!(mode, Mode::Instrumented { .. }) {
            let (source, object) = (self.support().join("timers.c"), self.support().join(TIMERS_OBJECT));
            if !object.exists() {
                store::replace(&source, timers::RUNTIME.as_bytes())?;
                let mut command = self.driver(self.leading_unit(), mode);
                command.args(["-O2", "-fPIC", "-x", "c", "-c"]).arg(source).arg("-o").arg(&object);
                self.run_tools(&[command])?;
            }
            flags.push(format!("-l:{TIMERS_OBJECT}"));
        }
        Ok(flags)
    }

    fn run_own_build(
        &mut self,
        script: &str,
        mode: &Mode,
        rewrites: &[Rewrite],
    ) -> Result<Executable, Error> {
        let (executable, added) = (self.unused_name("exe"), self.added_link_flags(mode)?.join(" "));
        let script = self.scratch.script(&script.replace("{flags}", &added), &executable);
        let own = self.target.units.iter().filter(|unit| self.project.holds(&unit.source));
        let own =
            own.filter_map(|unit| Some((unit.source.clone(), fs::read(&unit.source).ok()?))).collect_vec();
        let prepare = |scratch: &mut Scratch| {
            // Objects that are there already must look out of date, whatever flags made them.
            own.iter().try_for_each(|(source, text)| scratch.place_source(source, text))?;
            place(rewrites, scratch)?;
            Ok(vec![Line::from(&*process::shell(&script).current_dir(scratch.hide_build_folders()?))])
        };
        let mut libraries = Vec::new();
        let printed =
            self.printed_by_and_then(prepare, |scratch| libraries = scratch.keep_libraries(&executable))?;
        self.check_tools(printed)?;
        if !executable.is_file() {
            return Err(Error::Build("the --build command left no program at {exe}".into()));
        }
        Ok(Executable { path: executable, libraries })
    }

    pub(super) fn unused_name(&mut self, extension: &str) -> PathBuf {
        self.cache.names_used += 1;
        self.scratch.beside(format!("{}.{extension}", self.cache.names_used))
    }
}

fn added_flags(mode: &Mode) -> &'static [&'static str] {
    match mode {
        Mode::Original => &[],
        Mode::Instrumented { openmp: false } => &["-w", "-include", timers::HEADER_NAME],
        Mode::Instrumented { openmp: true } => &["-w", "-include", timers::HEADER_NAME, "-fopenmp"],
        Mode::Patched => &["-fopenmp"],
        // These flags come before the objects, where a library would otherwise be dropped.
        Mode::Lowered => &["-w", "-Wl,--no-as-needed", "-ltbb"],
        Mode::MemoryChecked => {
            &["-w", "-g", "-fopenmp", "-fsanitize=address,undefined", "-fsanitize-recover=address"]
        }
        Mode::Sanitized(_) => &["-O1", "-g", "-Wno-everything", "-fopenmp", "-fsanitize=thread"],
    }
}

/// The files in a compiler's dependency file. `None` unless every one of them is understood.
fn prerequisites(path: &Path, directory: &Path) -> Option<HashSet<PathBuf>> {
    let words = shlex::split(&fs::read_to_string(path).ok()?.replace("\\\n", " "))?;
    words.iter().skip(1).map(|word| directory.join(word).canonicalize().ok()).collect()
}
