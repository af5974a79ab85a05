//! The contents of arrays, as far as a partition needs them. A scan such as `while (v[i] < pivot) i++` has no bound of its
//! own, and stops at the latest at an element that is known to fail its test: a sentinel.

use super::path::{Base, Cell, Path, Prover, Value};
use crate::analysis::symbolic::Poly;
use crate::ir::Type;
use std::ops::Range;

/// Beside the sentinels, a path keeps the latest few.
const MOST_CELLS: usize = 6;

impl Path {
    /// Notes that this value is at the address now.
    pub fn remember(&mut self, address: &Value, ty: Type, value: &Value) {
        let (Some((base, bytes)), Value::Number(value)) = (integer_at(address, ty), value) else { return };
        let mut plain = self.cells.iter().enumerate().filter(|(_, it)| !it.is_a_sentinel);
        if let Some((oldest, _)) = plain.nth_back(MOST_CELLS - 1) {
            self.cells.remove(oldest);
        }
        let (value, later_stores) = (value.clone(), Vec::new());
        self.cells.push(Cell { base, bytes, ty, value, later_stores, is_a_sentinel: false });
    }

    pub fn recall(&self, address: &Value, ty: Type) -> Option<Value> {
        let (base, bytes) = integer_at(address, ty)?;
        let is_it =
            |it: &&Cell| it.base == base && it.bytes == bytes && it.ty == ty && it.later_stores.is_empty();
        Some(Value::Number(self.cells.iter().find(is_it)?.value.clone()))
    }

    /// Another object may be the same memory, so its cells are lost.
    pub fn overwrite(&mut self, address: &Value, ty: Type) {
        let Some((base, bytes)) = integer_at(address, ty) else { return self.cells.clear() };
        self.cells.retain(|it| it.base == base && it.bytes != bytes);
        self.cells.iter_mut().for_each(|it| it.later_stores.push(bytes.clone()));
    }
}

fn integer_at(address: &Value, ty: Type) -> Option<(Base, Range<Poly>)> {
    let (Value::Address(base, start), Some(_)) = (address, ty.limits()) else { return None };
    Some((base.clone(), start.clone()..start.plus(ty.size()?.into())))
}

impl Prover {
    pub fn is_intact(&self, path: &Path, cell: &Cell) -> bool {
        let precedes = |a: &Range<Poly>, b: &Range<Poly>| self.shows(&path.facts, &(&b.start - &a.end));
        cell.later_stores.iter().all(|it| precedes(it, &cell.bytes) || precedes(&cell.bytes, it))
    }

    /// After a comparison of this value. An element that differs from a sentinel lies elsewhere.
    pub fn tell_from_sentinels(&self, path: &mut Path, compared: &Poly) {
        let is_compared =
            |it: &&Cell| !it.is_a_sentinel && it.later_stores.is_empty() && it.value == *compared;
        let Some(own) = path.cells.iter().rfind(is_compared) else { return };
        let is_alike = |it: &&Cell| it.is_a_sentinel && it.base == own.base && it.ty == own.ty;
        let shown = |lead: Poly, least: i128| {
            [-&lead, lead].into_iter().find(|it| self.shows(&path.facts, &it.plus(-least)))
        };
        let distance = |sentinel: &Cell| {
            shown(&sentinel.value - &own.value, 1).filter(|_| self.is_intact(path, sentinel))?;
            shown(&sentinel.bytes.start - &own.bytes.start, 0)
        };
        let distances: Vec<_> = path.cells.iter().filter(is_alike).filter_map(distance).collect();
        distances.into_iter().for_each(|it| path.learn(it.plus(-1)));
    }
}
