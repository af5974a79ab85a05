//! The program's templates whose instantiations the IR does not have. What they name tells what they may do.

use super::library_table::{Name, standard_stream};
use super::place::{Object, Place, Places, Use};
use super::walk::{HOME, Walker};
use crate::ir::{Expr, UnseenTemplate, VarId};
use itertools::Itertools;

const OWN_STATICS: Object = Object::Library("a static variable of a template");

pub fn unqualified(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or_default()
}

/// Whoever names a class may destroy an object of it.
fn is_named(function: &str, names: &[&str]) -> bool {
    names.contains(&function.trim_start_matches('~'))
}

impl<'p> Walker<'_, 'p> {
    /// Runs the chosen ones on these operands, with all that they name.
    pub fn run_templates(
        &mut self,
        call: &'p Expr,
        is_chosen: impl Fn(&UnseenTemplate) -> bool,
        operands: &Places,
    ) {
        let program = self.program;
        let (mut pending, mut idle): (Vec<_>, Vec<_>) =
            program.mentions.templates.iter().partition(|it| is_chosen(it));
        let (before, mut names) = (self.mode, Vec::new());
        self.mode.is_callback = true;
        while let Some(template) = pending.pop() {
            names.extend(template.names.iter().map(String::as_str));
            pending.extend(idle.extract_if(.., |it| is_named(&it.name, &names)));
            self.use_statics(call, template);
            if template.changes_operands {
                self.touch(operands, true, call);
            }
        }
        self.run_functions_named(call, &names.into_iter().unique().collect_vec(), operands);
        self.mode = before;
    }

    /// For code that shows only the names of what it calls.
    pub fn run_named(&mut self, call: &'p Expr, names: &[&str], operands: &Places) {
        self.run_templates(call, |template| is_named(&template.name, names), operands);
        self.run_functions_named(call, names, operands);
    }

    fn run_functions_named(&mut self, call: &'p Expr, names: &[&str], operands: &Places) {
        names.iter().for_each(|name| self.use_states_of(Name::of_c(name), call));
        let program = self.program;
        for id in program
            .function_ids()
            .filter(|&id| !names.is_empty() && is_named(unqualified(&program[id].name), names))
        {
            self.enter(call, id, HOME, &vec![operands.clone(); program[id].parameters.len()]);
        }
    }

    fn use_statics(&mut self, call: &'p Expr, template: &UnseenTemplate) {
        let program = self.program;
        let all = (0..).map(VarId).zip(&program.variables).filter(|_| !template.own_statics.is_empty());
        let instances = all.filter(|(_, it)| it.owner().is_none() && template.own_statics.contains(&it.name));
        for (id, write) in template.statics.iter().copied().chain(instances.map(|(id, _)| (id, true))) {
            let stream = standard_stream(&program[id].name).filter(|_| !program[id].defined);
            let place = [Place::lasting(stream.unwrap_or(Object::Variable(id, HOME)))].into();
            self.record(
                &place,
                Use { is_output: stream.is_some(), ..self.usage(write || stream.is_some(), call) },
            );
            self.touch(&self.held_deeply(&place), template.changes_operands, call);
        }
        if !template.own_statics.is_empty() {
            self.touch(&[Place::lasting(OWN_STATICS)].into(), true, call);
        }
    }
}
