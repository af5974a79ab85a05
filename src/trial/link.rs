//! Objects to an executable. A database has no link line, and may hold several programs and libraries.

use super::{Error, Executable, Lab, Mode, flags};
use crate::project::{Language, Unit};
use itertools::Itertools;
use std::path::PathBuf;
use std::process::Command;

impl Lab<'_> {
    /// `objects` has one for each unit. All are linked if they can be: an object that nothing refers to may
    /// still register itself. If not, the linker takes what the program needs, as from a library.
    pub(super) fn link(&mut self, objects: &[PathBuf], mode: &Mode) -> Result<Executable, Error> {
        if !self.cache.links_by_need {
            match self.link_inputs(objects, mode) {
                Err(Error::Build(_)) if *mode == Mode::Original && objects.len() > 1 => {
                    self.cache.links_by_need = true
                }
                linked => return linked,
            }
        }
        let target = &self.units[0].target;
        let own = self.units.iter().filter(|unit| target.is_some() && unit.target == *target).count().max(1);
        let (library, mut archiver) = (self.unused_name("a"), Command::new("ar"));
        archiver.arg("rcs").arg(&library).args(&objects[own..]);
        self.run_tools(vec![archiver])?;
        self.link_inputs(&[&objects[..own], &[library]].concat(), mode)
    }

    fn link_inputs(&mut self, inputs: &[PathBuf], mode: &Mode) -> Result<Executable, Error> {
        let (executable, mut link) = (self.unused_name("exe"), self.link_command(mode)?);
        link.args(inputs).args(self.libraries()).arg("-o").arg(&executable);
        self.run_tools(vec![link])?;
        Ok(Executable(executable))
    }

    fn link_command(&mut self, mode: &Mode) -> Result<Command, Error> {
        let leader = self.leading_unit();
        let mut command = self.driver(leader, mode);
        if !matches!(mode, Mode::Sanitized(_)) {
            command.args(flags::for_linker(&leader.flags));
        }
        command.args(self.added_flags(mode)).args(self.timer_runtime(mode)?);
        Ok(command)
    }

    /// The unit whose compiler links: one in C++ if there is any.
    pub(super) fn leading_unit(&self) -> &Unit {
        let rank = |unit: &&&Unit| (unit.language != Some(Language::Cpp), unit.language.is_none());
        self.units.iter().min_by_key(rank).expect("a program has its main unit")
    }

    fn libraries(&self) -> Vec<String> {
        let recorded = self.units.iter().unique_by(|unit| &unit.link_flags);
        let recorded =
            recorded.map(|unit| flags::relocated(&unit.link_flags, &unit.directory, &self.scratch));
        let given = flags::relocated(&self.setup.link_flags, &self.project.current, &self.scratch);
        let leader = self.leading_unit();
        let plain_driver = leader.language == Some(Language::Cpp) && !leader.compiler.contains("++");
        let standard = plain_driver.then_some("-lstdc++").into_iter().chain(["-lm"]).map(String::from);
        recorded.flatten().chain(given).chain(standard).collect()
    }
}
