//! Outside functions that are called through their address, by the program or by a library.

use super::library_table::Name;
use super::place::{Object, Place, Places, Use};
use super::walk::Walker;
use crate::analysis::whole::Library;
use crate::ir::{Callee, Expr, ExprKind};

impl<'p> Walker<'_, 'p> {
    pub fn address_of_outside(&mut self, function: &'p Expr) -> Place {
        let number = self.addressed.iter().position(|&it| std::ptr::eq(it, function)).unwrap_or_else(|| {
            self.addressed.push(function);
            self.addressed.len() - 1
        });
        Place::lasting(Object::Function(number))
    }

    fn outside_functions(&self, places: &Places) -> Vec<(&'p Expr, &'p Callee)> {
        let function = |place: &Place| {
            let Object::Function(number) = place.object else { return None };
            let address = self.addressed[number];
            if let ExprKind::Function(callee) = &address.kind { Some((address, callee)) } else { None }
        };
        places.iter().filter_map(function).collect()
    }

    pub fn call_by_address(
        &mut self,
        call: &'p Expr,
        pointed: &Places,
        arguments: &'p [Expr],
        values: &[Places],
    ) -> Places {
        let mut result = Places::new();
        for (address, callee) in self.outside_functions(pointed) {
            self.step_within(address, call);
            result.extend(self.outside(call, callee, arguments, values, false));
        }
        result
    }

    /// A library may call those among `given`, and pass them any of the `operands`.
    pub fn call_back_outside(&mut self, call: &'p Expr, given: &Places, operands: &Places) {
        for (address, callee) in self.outside_functions(given) {
            let Callee::External { read_only, system, .. } = callee else { continue };
            if self.whole.library_call(callee, &[]) != Library::Pure {
                let name = Name::of(callee);
                self.step_within(address, call);
                self.use_states_of(name, call);
                let usage = self.usage(!read_only.contains(&0), call);
                self.record(
                    operands,
                    Use { is_presumed: !system, is_output: name.output().is_some(), ..usage },
                );
            }
        }
    }

    /// Where only the function's name is known.
    pub fn use_states_of(&mut self, function: Name, call: &'p Expr) {
        for (state, write) in function.states() {
            self.record(&[Place::lasting(state)].into(), Use { is_output: write, ..self.usage(write, call) });
        }
    }
}
