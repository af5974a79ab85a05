//! What places hold, and the record of their uses.

use super::Step;
use super::place::{Object, Part, Place, Places, Use};
use super::walk::{Mode, Walker};
use crate::ir::Expr;
use itertools::Itertools;

impl<'p> Walker<'_, 'p> {
    /// What is stored at these places.
    pub fn held(&self, places: &Places) -> Places {
        let mut found = Places::new();
        for holder in places {
            let is_renewed = holder.object.variable().is_some_and(|id| self.region.renewed.contains(&id));
            let is_in_loop = self.mode.part.segment().is_some();
            // Each item takes along its own copy of a renewed variable, and with it what that item put there.
            let outlasts = is_in_loop && (holder.is_kept || holder.is_shared() && !is_renewed);
            let cells = self.reach.contents.get(&holder.object).into_iter().flatten();
            let held = cells.filter(|(cell, _)| cell.overlaps(holder)).flat_map(|(_, held)| held);
            found.extend(held.map(|&it| Place { is_kept: it.is_kept || outlasts && !it.is_shared(), ..it }));
            if matches!(holder.object, Object::Given(_) | Object::Library(_)) {
                found.insert(holder.plain());
            }
        }
        self.spend(places.len() + found.len());
        found
    }

    pub fn spend(&self, work: usize) {
        self.work_left.set(self.work_left.get().saturating_sub(work));
    }

    /// With all that they lead to in turn.
    pub fn held_deeply(&self, places: &Places) -> Places {
        let (mut found, mut newest) = (Places::new(), self.held(places));
        while !newest.is_empty() {
            found.extend(&newest);
            newest = &self.held(&newest) - &found;
        }
        found
    }

    pub fn store(&mut self, places: &Places, value: &Places) {
        for place in places
            .iter()
            .filter(|it| !matches!(it.object, Object::Text(_) | Object::Code(..) | Object::Function(_)))
        {
            let borrows = place.object.variable().is_none_or(|id| {
                let declared = &self.program[id];
                declared.holdings.borrows || declared.ty.is_integer() && declared.ty.size() == Some(8)
            });
            let is_owned = |it: &&Place| {
                it.is_descriptor()
                    || matches!(it.object, Object::File(_) | Object::Text(_))
                    || self.reach.managed.contains(&it.object)
            };
            let kept = value.iter().filter(|it| borrows || is_owned(it)).copied().collect_vec();
            if kept.is_empty() {
                continue;
            }
            for made in kept.iter().filter(|it| {
                place.is_shared() && it.born.runs_for_each_item() && self.mode.part.segment().is_some()
            }) {
                let first = self.reach.published.entry(made.object).or_insert(self.mode.part);
                *first = self.mode.part.min(*first);
            }
            let cells = self.reach.contents.entry(place.object).or_default();
            let at = cells.iter().position(|(cell, _)| *cell == place.plain()).unwrap_or_else(|| {
                cells.push((place.plain(), Places::new()));
                cells.len() - 1
            });
            kept.into_iter().for_each(|it| self.has_grown |= cells[at].1.insert(it));
        }
    }

    pub fn touch(&mut self, places: &Places, write: bool, expr: &'p Expr) {
        self.record(places, self.usage(write, expr));
    }

    /// A use here and now, of no place yet.
    pub fn usage(&self, write: bool, expr: &'p Expr) -> Use<'p> {
        Use {
            place: Place::lasting(Object::Text(0)),
            write,
            is_output: false,
            part: self.mode.part,
            expr,
            at: self.origin(expr),
            is_traced: !self.mode.is_callback,
            is_presumed: false,
        }
    }

    pub fn record(&mut self, places: &Places, usage: Use<'p>) {
        let is_data = |it: &&Place| !matches!(it.object, Object::Text(_)) && !it.object.is_code();
        for &place in places.iter().filter(is_data).filter(|_| usage.part != Part::Skipped) {
            let is_traced =
                usage.is_traced && !place.is_descriptor() && !matches!(place.object, Object::File(_));
            self.reach.uses.push(Use { place, is_traced, ..usage });
        }
    }

    pub fn step(&mut self, expr: &'p Expr) {
        self.step_within(expr, expr);
    }

    pub fn step_within(&mut self, expr: &'p Expr, call: &Expr) {
        let Mode { part, caught, .. } = self.mode;
        if part.segment().is_some() {
            let function = self.frames[self.current].function;
            self.reach.steps.push(Step { expr, part, at: self.origin(call), function, caught });
        }
    }
}
