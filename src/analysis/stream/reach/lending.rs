//! Memory that outside code keeps with a handle, as `fmemopen` and `setvbuf` do. Whoever uses the handle
//! later uses that memory.

use super::library::{Call, all};
use super::library_table::changes_argument;
use super::place::{Object, Place, Places, Use};
use super::walk::{Walker, code};
use crate::ir::{Type, is_listed};
use itertools::Itertools;

/// They leave their argument in a state of the library.
const KEEPERS: &str = "putenv initstate setstate hsearch";
/// The streams that own their buffer. Any other is built on its arguments.
const BUFFERED: &str =
    "basic_ifstream basic_ofstream basic_fstream basic_stringstream basic_istringstream basic_ostringstream";

impl<'p> Walker<'_, 'p> {
    pub fn lend(&mut self, call: &Call<'_, 'p>, result: &Places) {
        let name = call.name;
        let attaches =
            is_listed("pubsetbuf tie", name.last) || name.is_constructor() && !name.is_of(BUFFERED);
        let handles: Places = if name.is(KEEPERS) {
            states(call).collect()
        } else if name.is_of_a_stream() && attaches {
            call.first()
        } else if call.is_unseen {
            let made = self.made(Object::Block, call.expr).object;
            let given = all(call.values).into_iter().filter(|it| self.is_handle(it));
            result.iter().copied().filter(|it| it.object == made).chain(given).collect()
        } else {
            return;
        };
        let mut lent = Vec::new();
        for (at, value) in
            call.values.iter().enumerate().filter(|&(at, _)| !call.arguments[at].ty.is_integer())
        {
            let write = call.arguments[at].ty != Type::Pointer
                || changes_argument(self.whole, call.callee, call.arguments, at);
            let is_memory = |it: &&Place| !handles.contains(it) && (name.is_cpp || !self.is_handle(it));
            lent.extend(value.iter().filter(is_memory).map(|&place| (place, write)));
        }
        for handle in handles {
            let known = self.reach.lent.entry(handle.object).or_default();
            lent.iter().for_each(|&it| self.has_grown |= known.insert(it));
        }
    }

    /// A stream, or what outside code has made.
    fn is_handle(&self, place: &Place) -> bool {
        place.is_descriptor()
            || self.reach.lent.contains_key(&place.object) && place.object.variable().is_none()
    }

    pub fn use_lent(&mut self, call: &Call<'_, 'p>) {
        let given = all(call.values);
        let wrapped = if call.is_shallow() { Places::new() } else { self.held_deeply(&given) };
        let mut lent = Vec::new();
        for handle in given.into_iter().chain(wrapped).chain(states(call)) {
            let kept = self.reach.lent.get(&handle.object).into_iter().flatten();
            lent.extend(kept.map(|&(it, write)| {
                (Place { is_kept: it.is_kept || handle.is_shared() && !it.is_shared(), ..it }, write)
            }));
        }
        self.spend(lent.len());
        let (before, places) = (self.mode, lent.iter().map(|&(place, _)| place).collect::<Places>());
        for (place, write) in lent.into_iter().unique() {
            let usage = Use { is_traced: false, is_presumed: call.is_unseen, ..self.usage(write, call.expr) };
            self.record(&[place].into(), usage);
        }
        // The functions that it was given, as with `fopencookie`, get what came with them.
        self.mode.is_callback = true;
        self.call_back_outside(call.expr, &places, &Places::new());
        for (function, maker) in code(&places) {
            self.enter(
                call.expr,
                function,
                maker,
                &vec![places.clone(); self.program[function].parameters.len()],
            );
        }
        self.mode = before;
    }
}

fn states(call: &Call) -> impl Iterator<Item = Place> {
    call.name.states().map(|(state, _)| Place::lasting(state))
}
