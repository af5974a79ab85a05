//! Objects to an executable: by the project's own link lines where they are known, and else by a guess.

use super::{Error, Executable, Lab, Mode, flags};
use crate::project::{Language, Link, Product, Unit, tool_path};
use itertools::Itertools;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// The ways to link, in the order that they are tried on the original.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Linking {
    #[default]
    AsRecorded,
    /// Every object, since one that nothing refers to may still register itself.
    Everything,
    /// The linker takes what the program needs from other targets, as from a library.
    ByNeed,
}

impl Lab<'_> {
    /// `objects` has one for each unit.
    pub(super) fn link(&mut self, objects: &[PathBuf], mode: &Mode) -> Result<Executable, Error> {
        // A sanitizer's runtime is in no shared library, and the race check has another compiler.
        let is_sanitized = matches!(mode, Mode::Sanitized(_) | Mode::MemoryChecked);
        let (settled, may_search) = (self.cache.linking, is_sanitized || *mode == Mode::Original);
        let mut failure = None;
        for way in [Linking::AsRecorded, Linking::Everything, Linking::ByNeed]
            .into_iter()
            .filter(|&it| it >= settled)
        {
            let linked = match way {
                Linking::AsRecorded if self.target.links.is_empty() || is_sanitized => continue,
                Linking::AsRecorded => self.link_as_recorded(objects, mode),
                Linking::Everything => self.link_inputs(objects, mode),
                Linking::ByNeed if objects.len() == 1 => continue,
                Linking::ByNeed => self.link_by_need(objects, mode),
            };
            match linked {
                Err(Error::Build(message)) if may_search => failure = Some(message),
                Ok(_) if *mode == Mode::Original => {
                    self.cache.linking = way;
                    return linked;
                }
                _ => return linked,
            }
        }
        Err(Error::Build(failure.unwrap_or_default()))
    }

    /// Each of the project's libraries is made anew from the trial's objects.
    fn link_as_recorded(&mut self, objects: &[PathBuf], mode: &Mode) -> Result<Executable, Error> {
        let own = self
            .target
            .units
            .iter()
            .zip(objects)
            .filter_map(|(unit, it)| Some((unit.object.clone()?, it.clone())));
        let (mut built, mut last): (HashMap<_, _>, _) = (own.collect(), PathBuf::new());
        for link in self.target.links.clone() {
            let replaced = link.words.iter().map(|word| built.get(&link.file(word)));
            let relocated = flags::relocated(&link.words, &link.directory, &self.scratch);
            let words = replaced
                .zip(relocated)
                .map(|(own, word)| own.map_or(word.into(), OsString::from))
                .collect_vec();
            let mut command = Command::new(tool_path(&link.tool, &link.directory));
            command.current_dir(self.scratch.counterpart(&link.directory));
            last = match link.product {
                Product::Archive => self.unused_name("a"),
                Product::SharedLibrary => self.unused_name("so"),
                Product::Program => self.unused_name("exe"),
            };
            if link.product == Product::Archive {
                command.arg("qcs").arg(&last).args(words);
            } else {
                command.args(self.added_link_flags(mode)?).args(words);
                command.args(if link.product == Product::Program { self.given_flags() } else { Vec::new() });
                command.arg("-o").arg(&last);
            }
            self.run_tools(&[command])?;
            built.insert(link.output, last.clone());
        }
        Ok(last.into())
    }

    fn link_by_need(&mut self, objects: &[PathBuf], mode: &Mode) -> Result<Executable, Error> {
        let (units, target) = (&self.target.units, &self.target.units[0].target);
        let own = units.iter().filter(|unit| target.is_some() && unit.target == *target).count().max(1);
        let (library, mut archiver) = (self.unused_name("a"), Command::new("ar"));
        archiver.arg("rcs").arg(&library).args(&objects[own..]);
        self.run_tools(&[archiver])?;
        self.link_inputs(&[&objects[..own], &[library]].concat(), mode)
    }

    fn link_inputs(&mut self, inputs: &[PathBuf], mode: &Mode) -> Result<Executable, Error> {
        let (executable, leader) = (self.unused_name("exe"), self.leading_unit());
        let mut link = self.driver(leader, mode);
        if !matches!(mode, Mode::Sanitized(_)) {
            link.args(flags::for_linker(&leader.flags));
        }
        link.args(self.added_link_flags(mode)?)
            .args(inputs)
            .args(self.libraries())
            .arg("-o")
            .arg(&executable);
        self.run_tools(&[link])?;
        Ok(executable.into())
    }

    /// The unit whose compiler links: one in C++ if there is any.
    pub(super) fn leading_unit(&self) -> &Unit {
        let rank = |unit: &&&Unit| (unit.language != Some(Language::Cpp), unit.language.is_none());
        self.target.units.iter().min_by_key(rank).expect("a program has its main unit")
    }

    fn given_flags(&self) -> Vec<String> {
        flags::relocated(&self.setup.link_flags, &self.project.current, &self.scratch)
    }

    fn libraries(&self) -> Vec<String> {
        let on_compile_lines = self.target.units.iter().unique_by(|unit| &unit.link_flags);
        let on_compile_lines = on_compile_lines.map(|unit| (unit.link_flags.clone(), &unit.directory));
        let trusted = self.target.links.iter().rev().filter(|_| self.cache.linking == Linking::AsRecorded);
        let on_link_lines = trusted.map(|link| (self.outside_libraries(link), &link.directory));
        let recorded = on_compile_lines.chain(on_link_lines);
        let recorded =
            recorded.flat_map(|(words, directory)| flags::relocated(&words, directory, &self.scratch));
        let leader = self.leading_unit();
        let plain_driver = leader.language == Some(Language::Cpp) && !leader.compiler.contains("++");
        let standard = plain_driver.then_some("-lstdc++").into_iter().chain(["-lm"]).map(String::from);
        recorded.chain(self.given_flags()).chain(standard).collect()
    }

    fn outside_libraries(&self, link: &Link) -> Vec<String> {
        let is_outside = |word: &&String| {
            let file = link.file(word);
            let is_built = self.target.links.iter().any(|it| it.output == file)
                || self.target.units.iter().any(|unit| unit.object.as_ref() == Some(&file));
            let is_library = [".a", ".so"].iter().any(|it| word.ends_with(it)) || word.contains(".so.");
            ["-l", "-L", "-Wl,-rpath,", "-pthread"].iter().any(|it| word.starts_with(it))
                || is_library && !word.starts_with('-') && !is_built
        };
        link.words.iter().filter(is_outside).cloned().collect()
    }
}
