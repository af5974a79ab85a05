//! The memory resources of `std::pmr`. A container that may grow or shrink changes its resource.

use super::library::{Call, all};
use super::place::{Object, Place, Places, Use};
use super::walk::{HOME, Walker};
use itertools::Itertools;

const WITHOUT_A_LOCK: &str = "pmr::monotonic_buffer_resource pmr::unsynchronized_pool_resource";
const TAKING_ANY: &str = "pmr::polymorphic_allocator::polymorphic_allocator pmr::set_default_resource";
const DEFAULT: Object = Object::Library("the default memory resource");

impl<'p> Walker<'_, 'p> {
    /// Gives those that its result may keep.
    pub fn use_resources(&mut self, call: &Call<'_, 'p>) -> Places {
        let (name, default) = (call.name, [Place::lasting(DEFAULT)].into());
        self.note_resources(call);
        if name.is("pmr::set_default_resource") {
            self.store(&default, &call.first());
        }
        if self.reach.resources.is_empty() || !name.is_cpp {
            return Places::new();
        }
        let handles_one =
            call.standard().is_some_and(|it| it.uses_a_resource) || name.whole.starts_with("pmr::");
        let changed = (0..call.values.len()).filter(|&at| call.changes(self.whole, at));
        let changed = all(&changed.map(|at| call.values[at].clone()).collect_vec());
        let makes = name.is_constructor() || !call.expr.ty.is_scalar() && call.expr.ty.size().is_some();
        let mut sources = if makes { all(call.values) } else { changed.clone() };
        if handles_one {
            sources.extend(default.into_iter().filter(|_| makes || name.is("pmr::get_default_resource")));
            sources = &sources | &self.held_deeply(&sources);
        }
        sources.retain(|it| self.reach.resources.iter().any(|resource| resource.plain() == it.plain()));
        self.store(&(&changed - &sources), &sources);
        let before = self.mode;
        self.mode.is_callback = true;
        self.record(&sources, Use { is_traced: false, ..self.usage(true, call.expr) });
        let is_an_overrider =
            |name: &str| name.ends_with("::do_allocate") || name.ends_with("::do_deallocate");
        let overriders = self.implicit.iter().copied().filter(|&id| is_an_overrider(&self.program[id].name));
        for overrider in overriders.filter(|_| !sources.is_empty()).collect_vec() {
            self.enter(call.expr, overrider, HOME, std::slice::from_ref(&sources));
        }
        self.mode = before;
        if makes || handles_one && name.class == "pmr" { sources } else { Places::new() }
    }

    /// One of the program's own classes is taken to have no lock.
    fn note_resources(&mut self, call: &Call<'_, 'p>) {
        let is_of_the_library = |it: &Place| {
            it.object.variable().is_some_and(|id| self.program[id].makeup.library_class.is_some())
        };
        let found = match call.values.last() {
            _ if call.name.is_of(WITHOUT_A_LOCK) && call.name.is_constructor() => call.first(),
            Some(given)
                if call.name.is(TAKING_ANY)
                    && call.values.len() > usize::from(call.name.is_constructor()) =>
            {
                given.iter().filter(|it| !is_of_the_library(it)).copied().collect()
            }
            _ => return,
        };
        found.into_iter().for_each(|it| self.has_grown |= self.reach.resources.insert(it.plain()));
    }
}
