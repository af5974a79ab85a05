//! Whether two locations can be the same memory.

use super::atom::{AtomKind, Atoms};
use super::code::Code;
use super::poly::{AtomId, Monomial, Poly};
use super::trace::MemoryLocation;
use crate::analysis::whole::Whole;
use crate::ir::{ContainerPart, FuncId, Language, Nesting, Ownership, Storage, Type, VarId, Variable};
use num_integer::gcd;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

pub enum Meeting {
    Never,
    /// Exactly when the offsets overlap in every pair: each pair has one base, once those before
    /// it meet.
    When(Vec<(MemoryLocation, MemoryLocation)>),
    /// Unless these two, which have unrelated bases, lie apart.
    Unless(Box<(MemoryLocation, MemoryLocation)>),
}

pub struct Aliasing<'p> {
    pub whole: &'p Whole<'p>,
    pub function: FuncId,
    pub code: Code<'p>,
    pub atoms: Rc<Atoms>,
    /// Some answer came from where the program's pointers may point.
    pub used_points_to: Cell<bool>,
    /// A container may have handed its storage to another, so that an older pointer to it has the wrong base.
    pub storage_moves: Cell<bool>,
    /// The function and all that it calls access objects by their own types.
    strict: bool,
    distinct: RefCell<HashMap<(VarId, VarId), bool>>,
}

impl<'p> Aliasing<'p> {
    pub fn new(whole: &'p Whole<'p>, function: FuncId, code: Code<'p>, atoms: Rc<Atoms>) -> Self {
        let strict = whole.is_typed_strictly(function);
        Self {
            storage_moves: Cell::new(false),
            strict,
            whole,
            function,
            code,
            atoms,
            used_points_to: Cell::new(false),
            distinct: RefCell::default(),
        }
    }

    /// The ways in which the two may meet, in any two iterations.
    pub fn meetings(&self, a: &MemoryLocation, b: &MemoryLocation) -> Vec<Meeting> {
        if !a.deep && !b.deep {
            return Vec::from_iter(Some(self.meet(a, b)).filter(|it| !matches!(it, Meeting::Never)));
        }
        if self.types_differ(a, b) {
            return Vec::new();
        }
        // What a container owns is accounted for below, so here its own bytes stand for it.
        let head = |it: &MemoryLocation| match it.deep {
            true => MemoryLocation { deep: false, ty: Type::Void, ..it.clone() },
            false => it.clone(),
        };
        let (first, second) = (head(a), head(b));
        let mut found = vec![self.meet(&first, &second)];
        if a.deep {
            found.extend(self.owners(b).iter().map(|owner| self.meet(&first, owner)));
        }
        if b.deep {
            found.extend(self.owners(a).iter().map(|owner| self.meet(owner, &second)));
        }
        if (a.deep && self.may_reach_storage(b, a)) || (b.deep && self.may_reach_storage(a, b)) {
            found.push(Meeting::Unless(Box::new((a.clone(), b.clone()))));
        }
        found.retain(|meeting| !matches!(meeting, Meeting::Never));
        found
    }

    fn owners(&self, location: &MemoryLocation) -> Vec<MemoryLocation> {
        std::iter::successors(self.container_of(location), |owner| self.container_of(owner)).collect()
    }

    /// Whether a plain pointer may lead into what a container owns.
    fn may_reach_storage(&self, plain: &MemoryLocation, container: &MemoryLocation) -> bool {
        let pointers = &self.whole.pointers;
        let owners = self.owners(plain);
        let root = owners.last().unwrap_or(plain);
        if root.base == self.atoms.owner(container.base)
            || self.is_identified(root.base)
            || self.cannot_hold(root.base, self.atoms.owner(container.base))
        {
            return false;
        }
        // A smart pointer keeps its own target alive.
        let is_kept = self.atoms.get(root.base).notes.borrow().ownership.is_some();
        let is_text = |it: &MemoryLocation| {
            it.deep || !it.ty.is_scalar() || it.ty.size() == Some(1) || it.ty == Type::Pointer
        };
        let is_a_container = !owners.is_empty() || plain.deep && plain.size.as_constant() > Some(1);
        let may_hold_it = match container.nesting {
            _ if !is_a_container => true,
            Nesting::Nothing => false,
            Nesting::Text => is_text(plain) && owners.len() <= 1 && plain.nesting != Nesting::Text,
            Nesting::Anything => true,
        };
        container.releases && !is_kept && pointers.may_be_owned(&root.targets)
            || may_hold_it && pointers.may_share_object(&root.targets, &pointers.container_storage())
    }

    /// The container whose storage this is.
    pub fn container_of(&self, location: &MemoryLocation) -> Option<MemoryLocation> {
        let is_storage = matches!(
            self.atoms.get(location.base).kind,
            AtomKind::Container { part: ContainerPart::Data, .. }
        );
        self.cell_of(location.base).filter(|_| is_storage)
    }

    /// The cell that a base pointer was loaded from.
    fn cell_of(&self, base: AtomId) -> Option<MemoryLocation> {
        let atom = self.atoms.get(base);
        let (AtomKind::Load { base, offset } | AtomKind::Container { base, offset, .. }) = &atom.kind else {
            return None;
        };
        let targets = atom.notes.borrow().home.clone()?;
        Some(MemoryLocation::new(*base, offset.clone(), 8.into(), Type::Pointer, targets))
    }

    fn meet(&self, a: &MemoryLocation, b: &MemoryLocation) -> Meeting {
        let pair = || (a.clone(), b.clone());
        let base = self.atoms.get(a.base);
        if a.base == b.base
            && (base.born.is_none() || matches!(base.kind, AtomKind::Local(_) | AtomKind::Node))
        {
            return Meeting::When(vec![pair()]);
        }
        let through = |first: &MemoryLocation, second: &MemoryLocation| match self.meet(first, second) {
            Meeting::When(mut pairs) => {
                pairs.push(pair());
                Meeting::When(pairs)
            }
            other => other,
        };
        if let (Some(first), Some(second)) = (self.container_of(a), self.container_of(b)) {
            return match through(&first, &second) {
                Meeting::Unless(_) if self.types_differ(a, b) => Meeting::Never,
                other => other,
            };
        }
        if self.are_apart(a, b) {
            return Meeting::Never;
        }
        if let (Some(first), Some(second)) = (self.owning_cell(a), self.owning_cell(b)) {
            let pointers = &self.whole.pointers;
            let is_unique = |it: &MemoryLocation| {
                self.atoms.get(it.base).notes.borrow().ownership == Some(Ownership::Unique)
            };
            if is_unique(a) && is_unique(b) {
                return through(&first, &second);
            }
            if pointers.owning(&pointers.join(&first.targets, &second.targets)) {
                self.used_points_to.set(true);
                return through(&first, &second);
            }
        }
        Meeting::Unless(Box::new(pair()))
    }

    /// A variable is no owning cell: another activation's variable has the same points-to facts.
    fn owning_cell(&self, location: &MemoryLocation) -> Option<MemoryLocation> {
        let loaded = matches!(self.atoms.get(location.base).kind, AtomKind::Load { .. });
        self.cell_of(location.base).filter(|_| loaded && self.pointer_variable(location.base).is_none())
    }

    /// The address of a known object, which no other base can equal by accident.
    fn is_identified(&self, base: AtomId) -> bool {
        matches!(
            self.atoms.get(base).kind,
            AtomKind::Object(_) | AtomKind::Local(_) | AtomKind::Container { part: ContainerPart::Data, .. }
        )
    }

    /// Memory that belongs to a known object, which it shares with no other such memory.
    pub fn known_owner(&self, base: AtomId) -> Option<AtomId> {
        Some(self.atoms.owner(base)).filter(|&owner| self.is_identified(owner))
    }

    fn are_apart(&self, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        let is_owned_by =
            |storage: AtomId, object: AtomId| storage != object && self.atoms.owner(storage) == object;
        if (self.is_identified(a.base) && self.is_identified(b.base))
            || is_owned_by(a.base, b.base)
            || is_owned_by(b.base, a.base)
            || self.cannot_hold(a.base, b.base)
            || self.cannot_hold(b.base, a.base)
            || self.types_differ(a, b)
        {
            return true;
        }
        let may_share = || self.whole.pointers.may_share_object(&a.targets, &b.targets);
        if let Some(pointer) = self.restrictable(a, b, |it| it.restrict) {
            if may_share() {
                self.whole.note_a_use_of_restrict(self.code.span(), pointer);
            }
            return true;
        }
        let rotate_apart = || match (self.pointer_variable(a.base), self.pointer_variable(b.base)) {
            (Some(first), Some(second)) => {
                *self.distinct.borrow_mut().entry((first.min(second), first.max(second))).or_insert_with(
                    || {
                        self.code
                            .as_loop()
                            .is_some_and(|at| self.whole.distinct_at(self.function, at, first, second))
                    },
                )
            }
            _ => false,
        };
        let apart = !may_share() || rotate_apart();
        self.used_points_to.set(self.used_points_to.get() || apart);
        apart
    }

    /// Whether `pointer` cannot have been made from the address `object`.
    fn cannot_hold(&self, pointer: AtomId, object: AtomId) -> bool {
        let program = self.whole.program;
        match self.atoms.get(self.atoms.owner(object)).kind {
            AtomKind::Local(Some(variable))
                if self.atoms.owner(object) == object && !self.whole.pointers.address_taken(variable) =>
            {
                true
            }
            AtomKind::Local(_) => self.predates_iteration(pointer),
            AtomKind::Object(variable) if self.atoms.owner(object) == object => {
                // An argument is older than the variables of the call that receives it.
                let is_argument = |held: VarId| {
                    program[held].storage == Storage::Parameter(self.function) && self.whole.is_fixed(held)
                };
                let automatic = program[variable].owner();
                (automatic.is_some() && !self.whole.pointers.address_taken(variable))
                    || (automatic == Some(self.function)
                        && self.pointer_variable(pointer).is_some_and(is_argument))
            }
            _ => false,
        }
    }

    /// A value that was in memory before the loop began.
    pub fn predates_iteration(&self, pointer: AtomId) -> bool {
        let atom = self.atoms.get(pointer);
        atom.born.is_none() || matches!(atom.kind, AtomKind::Load { .. } | AtomKind::Node)
    }

    /// The pointer variable whose value on entry to the loop this is.
    fn pointer_variable(&self, base: AtomId) -> Option<VarId> {
        let AtomKind::Load { base: cell, .. } = self.atoms.get(base).kind else { return None };
        match self.atoms.get(cell).kind {
            AtomKind::Object(variable) if self.whole.program[variable].ty == Type::Pointer => Some(variable),
            _ => None,
        }
    }

    /// A `wanted` pointer of the function's own that keeps the two apart if it is `restrict`.
    pub fn restrictable(
        &self,
        a: &MemoryLocation,
        b: &MemoryLocation,
        wanted: impl Fn(&Variable) -> bool,
    ) -> Option<VarId> {
        let program = self.whole.program;
        [(a.base, b.base), (b.base, a.base)].into_iter().find_map(|(base, other)| {
            let own = self.pointer_variable(base).filter(|&it| wanted(&program[it]))?;
            let is_unrelated = |it: VarId| !self.whole.may_derive_from(self.function, it, own);
            (program[own].owner() == Some(self.function)
                && (self.is_identified(other) || self.pointer_variable(other).is_some_and(is_unrelated)))
            .then_some(own)
        })
    }

    /// C's rule that an object is accessed by its own type. It is not trusted where the program
    /// visibly points both at one object.
    fn types_differ(&self, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        let is_no_view =
            |location: &MemoryLocation| location.ty == Type::Pointer || self.container_of(location).is_some();
        let class = |location: &MemoryLocation| match location.ty {
            // Bytes in a container are no view of another container, nor of a pointer.
            Type::Int { bits: 8, .. } | Type::Bool
                if self.container_of(location).is_some() && [a, b].into_iter().all(is_no_view) =>
            {
                Some(Type::Bool)
            }
            // Nor is a class of numbers in a container a view of a pointer.
            Type::Aggregate { holds_pointers: false, .. }
                if self.container_of(location).is_some()
                    && [a, b].iter().any(|it| it.ty == Type::Pointer) =>
            {
                Some(Type::Bool)
            }
            Type::Int { bits: 8, .. } | Type::Bool | Type::Void | Type::Aggregate { .. } => None,
            Type::Int { bits, .. } => Some(Type::Int { bits, signed: true }),
            Type::Complex { bits } => Some(Type::Float { bits }),
            other => Some(other),
        };
        self.strict
            && matches!((class(a), class(b)), (Some(first), Some(second)) if first != second)
            && !self.whole.pointers.share_known_object(&a.targets, &b.targets)
            && !self.may_convert_in_place(a, b)
    }

    /// In C, a store gives allocated memory a new type, so one array may be overwritten by another as it is
    /// read. A cell that every iteration reads cannot be.
    fn may_convert_in_place(&self, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        let program = self.whole.program;
        let is_data = |id: AtomId| {
            let atom = self.atoms.get(id);
            atom.born.is_some() && matches!(atom.kind, AtomKind::Load { .. } | AtomKind::Opaque)
        };
        let sweeps_an_array = |location: &MemoryLocation| {
            self.atoms.get(location.base).born.is_none()
                && !self.is_identified(location.base)
                && self.atoms.born(&location.offset).is_some()
                && !self.atoms.closure(&location.offset).into_iter().any(is_data)
        };
        program[program[self.function].unit].language == Language::C
            && sweeps_an_array(a)
            && sweeps_an_array(b)
    }

    pub fn never_overlap(a: &MemoryLocation, b: &MemoryLocation, differs: impl Fn(AtomId) -> bool) -> bool {
        fail_gcd_test((&a.offset, &a.size), (&b.offset, &b.size), differs)
    }
}

/// The GCD test on two offsets with their sizes: `g·x + a` and `g·y + b` cannot overlap if `a` and `b` do not,
/// modulo `g`. The parts for which `differs` is false are the same on both sides, and cancel.
pub fn fail_gcd_test(a: (&Poly, &Poly), b: (&Poly, &Poly), differs: impl Fn(AtomId) -> bool) -> bool {
    let (Some(first_size), Some(second_size)) = (a.1.as_constant(), b.1.as_constant()) else {
        return false;
    };
    let varies = |monomial: &Monomial| monomial.iter().any(|&atom| differs(atom));
    let varying = a.0.terms().chain(b.0.terms()).filter(|(monomial, _)| varies(monomial));
    let mut divisor = varying.fold(0, |divisor, (_, coefficient)| gcd(divisor, coefficient));
    let gap = b.0.lead_over(a.0).unwrap_or_else(|| {
        let gap = b.0 - a.0;
        divisor = gcd(divisor, gap.variable_divisor());
        gap.constant_term()
    });
    match divisor {
        0 => gap >= first_size || -gap >= second_size,
        _ => gap.rem_euclid(divisor) >= first_size && (-gap).rem_euclid(divisor) >= second_size,
    }
}
