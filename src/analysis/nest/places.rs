//! Reads a place as an element of an array, and states the length of each row.

use super::{Reader, Result};
use crate::facts::affine::{Sum, Symbol};
use crate::facts::scop::{Array, Parameter};
use crate::ir::{ContainerPart, Expr, ExprKind, Quote, Stride, VarId};

/// What tells one array from another.
#[derive(Clone, PartialEq)]
pub(super) struct Root {
    pub origin: Origin,
    /// For each subscript as written.
    pub levels: Vec<Level>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    Scalar(VarId),
    /// A fingerprint of an address that the nest does not change.
    Address(String),
    Temporary,
}

#[derive(Clone, PartialEq)]
pub(super) struct Level {
    stride: Stride,
    /// It lies inside an element of the level before, which does not merely point to it.
    embedded: bool,
}

pub(super) struct Element {
    pub root: Root,
    pub name: Option<Quote>,
    pub subscripts: Vec<Sum>,
    /// The place is only a member of the element.
    pub partial: bool,
}

/// Equal only for expressions that compute the same address in the same way.
fn fingerprint(expr: &Expr) -> Option<String> {
    Some(match &expr.kind {
        ExprKind::Variable(variable) => format!("v{}", variable.0),
        ExprKind::Deref(pointer) => format!("*{}", fingerprint(pointer)?),
        ExprKind::AddressOf(place) => format!("&{}", fingerprint(place)?),
        ExprKind::Load(place) => format!("[{}]", fingerprint(place)?),
        ExprKind::Field(place, field) => format!("({}).{}", fingerprint(place)?, field.offset),
        ExprKind::Container(ContainerPart::Data, owner) => format!("data({})", fingerprint(owner)?),
        _ => return None,
    })
}

impl<'p> Reader<'_, 'p> {
    pub(super) fn element(&mut self, place: &'p Expr) -> Option<Element> {
        match &place.kind {
            ExprKind::Deref(pointer) => self.address(pointer),
            ExprKind::Field(whole, _) if self.is_invariant(place) && fingerprint(whole).is_some() => {
                self.fixed(place, place)
            }
            ExprKind::Field(whole, _) => Some(Element { partial: true, ..self.element(whole)? }),
            _ => None,
        }
    }

    /// The element that a pointer points at.
    pub(super) fn address(&mut self, pointer: &'p Expr) -> Option<Element> {
        if let Some(value) = self.definition(pointer) {
            return self.address(value);
        }
        match &pointer.kind {
            ExprKind::Offset { pointer: base, index, stride: stride @ Stride::Known { .. } } => {
                let index = self.exact(index)?;
                self.stepped(base, index, stride)
            }
            ExprKind::AddressOf(place) if !self.is_invariant(place) => self.element(place),
            _ => self.fixed(pointer, pointer),
        }
    }

    fn definition(&self, pointer: &Expr) -> Option<&'p Expr> {
        let ExprKind::Load(place) = &pointer.kind else { return None };
        self.definitions.get(&place.as_variable()?).copied()
    }

    fn stepped(&mut self, base: &'p Expr, index: Sum, stride: &Stride) -> Option<Element> {
        let base = std::iter::successors(Some(base), |base| self.definition(base)).last()?;
        let (row, embedded) = match &base.kind {
            ExprKind::Offset { pointer, index: more, stride: inner } if inner == stride => {
                let more = self.exact(more)?;
                return self.stepped(pointer, index.plus(&more), stride);
            }
            ExprKind::AddressOf(place) => (&**place, true),
            ExprKind::Load(place) => (&**place, false),
            ExprKind::Container(ContainerPart::Data, owner) => match &owner.kind {
                ExprKind::AddressOf(place) => (&**place, false),
                _ => return None,
            },
            _ => return None,
        };
        let is_fixed = self.is_invariant(base) && fingerprint(base).is_some();
        let mut element = if is_fixed { self.fixed(base, row)? } else { self.element(row)? };
        let last = element.root.levels.last();
        if !is_fixed && embedded && last.is_some_and(|last| last.stride == *stride) {
            // `(&a[i])[j]` is `a[i + j]`.
            let total = element.subscripts.pop()?.plus(&index);
            element.subscripts.push(total);
        } else if is_fixed || last.is_some() && !(embedded && row.ty.is_scalar()) {
            element.root.levels.push(Level { stride: stride.clone(), embedded });
            element.subscripts.push(index);
        } else {
            return None;
        }
        Some(element).filter(|element| !element.partial)
    }

    /// An array or scalar at an address that does not change, with the place that names it.
    fn fixed(&self, address: &Expr, place: &Expr) -> Option<Element> {
        let origin = Origin::Address(fingerprint(address).filter(|_| self.is_invariant(address))?);
        let name =
            place.as_variable().and_then(|variable| self.name_of(variable, self.is_spelled_out(place)));
        let name = name.or_else(|| self.region.program.quote(place));
        Some(Element {
            root: Root { origin, levels: Vec::new() },
            name,
            subscripts: Vec::new(),
            partial: false,
        })
    }

    /// The variable's bare name, if it is written so or means the same before the nest.
    pub(super) fn name_of(&self, variable: VarId, is_spelled_out: bool) -> Option<Quote> {
        let declared = &self.region.program[variable];
        let is_safe = is_spelled_out || self.region.is_nameable(variable);
        (is_safe && !declared.hidden && !declared.reference).then(|| Quote::name(&declared.name))
    }

    pub(super) fn array(&mut self, root: Root, name: Option<Quote>) -> usize {
        let known = self.roots.iter().position(|known| *known == root && root.origin != Origin::Temporary);
        known.unwrap_or_else(|| {
            self.roots.push(root);
            self.scop.arrays.push(Array { name, extents: Vec::new(), row_factors: Vec::new() });
            self.roots.len() - 1
        })
    }

    /// Splits flat subscripts, and names the extents of each array that a proof rests on.
    pub(super) fn measure_rows(&mut self) -> Result<()> {
        for array in 0..self.roots.len() {
            let tested = self.scop.overlaps.iter().any(|&(a, b)| a == array || b == array);
            let matters = tested || self.scop.is_written(array);
            let embedded =
                self.roots[array].levels.iter().skip(1).map(|level| level.embedded).collect::<Vec<_>>();
            for (depth, embedded) in embedded.into_iter().enumerate() {
                let extent = (embedded && matters).then(|| self.extent(array, depth + 1)).transpose()?;
                self.scop.arrays[array].extents.push(extent);
            }
            let is_flat = self.roots[array].levels.len() == 1;
            while is_flat && self.split_first_subscript(array) {}
            if !self.scop.accesses(array).flat_map(|(_, access)| &access.subscripts).all(Sum::is_affine) {
                if matters {
                    return Err("a subscript is not affine");
                }
                self.scop.statements.iter_mut().for_each(|it| it.accesses.retain(|it| it.array != array));
            }
        }
        Ok(())
    }

    fn extent(&mut self, array: usize, depth: usize) -> Result<usize> {
        let array = self.scop.arrays[array].name.clone().ok_or("a macro hides the name of an array")?;
        Ok(self.number_of(Parameter::RowLength { array, depth }))
    }

    fn split_first_subscript(&mut self, array: usize) -> bool {
        let length =
            self.scop.accesses(array).find_map(|(_, access)| access.subscripts.first()?.row_length());
        let Some(length @ Symbol::Parameter(number)) = length else { return false };
        let accesses = self.scop.statements.iter_mut().flat_map(|statement| &mut statement.accesses);
        for access in accesses.filter(|access| access.array == array) {
            let (row, column) = access.subscripts.remove(0).split(length);
            access.subscripts.splice(0..0, [row, column]);
        }
        self.scop.arrays[array].extents.insert(0, Some(number));
        self.scop.arrays[array].row_factors.push(number);
        true
    }
}

impl Root {
    /// It is a run of elements with nothing between them.
    pub fn is_contiguous(&self) -> bool {
        !self.levels.is_empty() && self.levels.iter().skip(1).all(|level| level.embedded)
    }
}
