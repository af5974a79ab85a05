//! Variables that the program only declares, such as `signgam`, and the outside calls that may set them.

use super::library_table::{Name, is_unseen, standard_stream};
use super::place::{Object, Place, Use};
use super::walk::{HOME, Walker};
use crate::analysis::whole::Library;
use crate::facts::Block;
use crate::ir::{Expr, ExprKind, VarId, is_listed};

/// Variables of the C library, and the functions that set them.
const SETTERS: [(&str, &str); 4] = [
    ("signgam __signgam", "lgamma lgammaf lgammal gamma gammaf gammal"),
    ("optarg optind optopt", "getopt getopt_long getopt_long_only"),
    (
        "tzname timezone daylight __tzname __timezone __daylight",
        "tzset localtime localtime_r mktime ctime ctime_r strftime",
    ),
    ("environ __environ", "setenv putenv unsetenv clearenv"),
];

impl Walker<'_, '_> {
    /// Adds to the uses of the last pass.
    pub fn write_outside_variables(&mut self) {
        let outside = (0..).map(VarId).zip(&self.program.variables);
        let outside =
            outside.filter(|(_, it)| !it.defined && !it.constant && standard_stream(&it.name).is_none());
        for (id, declared) in outside {
            let place = Place::lasting(Object::Variable(id, HOME));
            let is_used = self.reach.in_loop().any(|used| used.place.object == place.object);
            let setters = SETTERS.iter().find(|(names, _)| is_listed(names, &declared.name));
            for step in &self.reach.steps {
                let ExprKind::Call { callee, .. } = &step.expr.kind else { continue };
                let is_known = setters.is_some_and(|(_, names)| Name::of(callee).is(names));
                if is_known || is_used && self.may_set(step.expr, id) {
                    let usage =
                        Use { is_traced: false, is_presumed: !is_known, ..self.usage(true, step.expr) };
                    self.reach.uses.push(Use { place, part: step.part, at: step.at, ..usage });
                }
            }
        }
    }

    /// The standard library sets no variable of another library's.
    fn may_set(&self, call: &Expr, variable: VarId) -> bool {
        let ExprKind::Call { callee, arguments } = &call.kind else { return false };
        let is_of_the_system = self.program[self.program[variable].span.file].system;
        let has_state = matches!(
            self.whole.library_call(callee, arguments),
            Library::Blocked(Block::Unknown | Block::HiddenState)
        );
        is_unseen(self.whole, call) || is_of_the_system && has_state
    }
}
