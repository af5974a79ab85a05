//! Loads and stores.

use super::alias::{Aliasing, Meeting};
use super::atom::AtomKind;
use super::executor::Executor;
use super::poly::{AtomId, Poly};
use super::state::Cell;
use super::trace::*;
use crate::facts::{EffectKind, SideEffect};
use crate::ir::{Barrier, Class, ContainerPart, Expr, ExprKind, Field, Type, VarId};
use std::ops::Range;
use std::rc::Rc;

const MOST_CELLS: usize = 256;

/// An evaluated place.
#[derive(Clone)]
pub struct Place<'p> {
    pub location: MemoryLocation,
    pub address: TermId,
    pub expr: &'p Expr,
    /// The location is exactly the place, not a bit-field's run or a part of unknown extent.
    pub exact: bool,
}

fn constant_bytes(location: &MemoryLocation) -> Option<Range<i128>> {
    let start = location.offset.as_constant()?;
    Some(start..start + location.size.as_constant()?)
}

/// Where `inner` starts within `outer`, if it lies wholly inside.
fn position_in(outer: &MemoryLocation, inner: &MemoryLocation) -> Option<u64> {
    let start = (outer.base == inner.base).then(|| inner.offset.lead_over(&outer.offset))??;
    let fits = start + inner.size.as_constant()? <= outer.size.as_constant()?;
    u64::try_from(start).ok().filter(|_| fits)
}

fn through_union(place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Field(base, field) => field.in_union || through_union(base),
        ExprKind::Deref(inner) | ExprKind::AddressOf(inner) | ExprKind::Offset { pointer: inner, .. } => {
            through_union(inner)
        }
        _ => false,
    }
}

impl<'p> Executor<'p, '_> {
    /// Begins a variable's life in the current frame.
    pub fn declare(&mut self, variable: VarId) -> AtomId {
        let kind = if self.counters.is_empty() && !self.in_callee() {
            AtomKind::Object(variable)
        } else {
            AtomKind::Local(Some(variable))
        };
        let base = self.atoms.make(kind, Type::Pointer);
        let top = self.frames.len() - 1;
        self.frames[top].variables.insert(variable, base);
        base
    }

    pub fn address_of_variable(&mut self, variable: VarId) -> TermId {
        let declared = &self.program[variable];
        let frame = self.frames.iter().rposition(|frame| Some(frame.function) == declared.owner());
        let base = match frame.and_then(|frame| self.frames[frame].variables.get(&variable)) {
            Some(&base) => base,
            // A jump can pass a declaration.
            None if frame == Some(self.frames.len() - 1)
                && (self.in_callee() || self.aliasing.code.has_in_its_body(declared.span)) =>
            {
                self.declare(variable)
            }
            None => self.atoms.make(AtomKind::Object(variable), Type::Pointer),
        };
        if (self.in_callee() || declared.named_out_of_sight) && self.trace.variable(base).is_some() {
            let code = &self.program[self.frame().function];
            // A lambda names a static itself, and never a thread's copy of it.
            match code.enclosing.is_some()
                && declared.owner().is_some()
                && self.aliasing.code.has_in_its_body(code.span)
                && !declared.named_out_of_sight
            {
                true => self.trace.captured.insert(variable),
                false => self.trace.bypassed.insert(variable),
            };
        }
        let whole = self.whole;
        self.atomic(TermKind::Mix(Vec::new()), Type::Pointer, base, || whole.pointers.variable(variable))
    }

    pub fn address(&mut self, place: &'p Expr) -> TermId {
        match &place.kind {
            ExprKind::Variable(variable) => {
                if self.program[*variable].thread_local {
                    let name = self.program[*variable].name.clone();
                    self.obstacle(SideEffect::new(EffectKind::ThreadLocal, place.span, name));
                }
                // A copy that takes the variable's name does not take its qualified name.
                if place.qualified {
                    self.trace.bypassed.insert(*variable);
                }
                self.address_of_variable(*variable)
            }
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::Field(base, field) => {
                let outer = self.address(base);
                self.member(outer, field)
            }
            // A value where a place should be is an unnamed temporary.
            _ => {
                let (value, whole) = (self.value(place), self.whole);
                let base = self.atoms.make(AtomKind::Local(None), Type::Pointer);
                let address =
                    self.atomic(TermKind::Mix(Vec::new()), Type::Pointer, base, || whole.pointers.anything());
                let temporary = self.place_at(address, place.ty, place);
                self.store(&temporary, value, None);
                address
            }
        }
    }

    fn member(&mut self, outer: TermId, field: &Field) -> TermId {
        let pointer = self.pointer(outer);
        let nameable = field.public && !field.name.is_empty();
        let members =
            pointer.members.as_ref().filter(|_| nameable).map(|path| format!("{path}.{}", field.name).into());
        let pointer = Pointer {
            targets: self.whole.pointers.field(&pointer.targets, field.offset),
            members,
            ..pointer
        };
        let poly = self.absolute(outer, &pointer).plus(field.offset.into());
        self.push(Term {
            kind: TermKind::Mix(vec![outer]),
            ty: Type::Pointer,
            poly,
            pointer: Some(pointer),
            contents: None,
        })
    }

    /// A value used as a pointer.
    pub fn pointer(&self, term: TermId) -> Pointer {
        self.trace[term].pointer.clone().unwrap_or_else(|| Pointer {
            base: self.atoms.make(AtomKind::Opaque, Type::Pointer),
            targets: self.whole.pointers.anything(),
            members: None,
            subscript: None,
        })
    }

    /// The term's polynomial, in terms of what [`Self::pointer`] gave.
    pub fn absolute(&self, term: TermId, pointer: &Pointer) -> Poly {
        if self.trace[term].pointer.is_some() { self.poly(term) } else { pointer.base.into() }
    }

    pub fn place(&mut self, expr: &'p Expr) -> Place<'p> {
        let address = self.address(expr);
        self.place_of(expr, address)
    }

    pub fn place_of(&self, expr: &'p Expr, address: TermId) -> Place<'p> {
        let mut place = self.place_at(address, expr.ty, expr);
        if let ExprKind::Field(_, Field { bit_field_run: Some(run), .. }) = expr.kind {
            (place.location.size, place.location.ty, place.exact) =
                (i128::from(run).into(), Type::Void, false);
        } else if through_union(expr) {
            place.location.ty = Type::Void;
        }
        place
    }

    /// An object of this type at an address; with no size, anywhere in the object pointed into.
    pub fn location_at(&self, address: TermId, ty: Type) -> MemoryLocation {
        let pointer = self.pointer(address);
        let mut offset = &self.absolute(address, &pointer) - &pointer.base.into();
        if ty.size().is_none() {
            offset = self.atoms.opaque(Type::INDEX);
        }
        let size = i128::from(ty.size().unwrap_or(1)).into();
        MemoryLocation::new(pointer.base, offset, size, ty, pointer.targets)
    }

    pub fn place_at(&self, address: TermId, ty: Type, expr: &'p Expr) -> Place<'p> {
        Place { location: self.location_at(address, ty), address, expr, exact: ty.size().is_some() }
    }

    fn record(&mut self, place: &Place<'p>, write: bool, value: TermId) -> Option<&mut Access<'p>> {
        if !self.state.live || self.silent {
            return None;
        }
        if self.whole.pointers.may_be_displaced(&place.location.targets) {
            let what = "an object that keeps its own address, and is passed, returned or listed by value";
            let kind = EffectKind::Barrier(Barrier::NotUnderstood(what.into()));
            self.obstacle(SideEffect::new(kind, place.expr.span, String::new()));
        }
        let bytes = constant_bytes(&place.location);
        let access = Access {
            write,
            location: place.location.clone(),
            address: place.address,
            value,
            sure: place.exact,
            defined: bytes.is_some_and(|bytes| self.state.written.covers(place.location.base, bytes)),
            may_come_late: false,
            assumed_stable: None,
            guards: Rc::clone(&self.state.guards),
            counters: self.counters.clone(),
            phase: self.phase,
            expr: place.expr,
            assignment: None,
            call: self.outermost_call(),
        };
        self.trace.accesses.push(access);
        self.trace.accesses.last_mut()
    }

    /// Records a read and gives its value a term of its own.
    fn read_as(&mut self, place: &Place<'p>, value: TermId, forwarded: bool, site: Option<Site>) -> TermId {
        let (access, term) = (AccessId(self.trace.accesses.len()), TermId(self.trace.terms.len()));
        let Some(recorded) = self.record(place, false, term) else { return value };
        recorded.assumed_stable = site;
        self.renamed(value, TermKind::Read { access, forwarded: forwarded.then_some(value) })
    }

    /// The read's site, if it may be taken to see a value that the loop never changes.
    fn stable_site(&self, place: &Place<'p>) -> Option<Site> {
        let site = (self.frame().path, std::ptr::from_ref(place.expr) as usize);
        let stable = match self.counters.is_empty() {
            true => self.is_kept_by_init(&place.location),
            false => self.unstable.is_some_and(|unstable| !unstable.contains(&site)),
        };
        (stable && place.exact && !self.atoms.is_local(place.location.base)).then_some(site)
    }

    /// While the loop's init runs: none of its writes so far may have reached the location.
    pub fn is_kept_by_init(&self, location: &MemoryLocation) -> bool {
        !self.trace.accesses.iter().any(|it| it.write && self.may_change(&it.location, location))
    }

    pub fn load(&mut self, place: &Place<'p>, ty: Type) -> TermId {
        if let Some(chosen) = self.load_choice(place, ty) {
            return chosen;
        }
        let location = &place.location;
        let known = self
            .state
            .cells
            .iter()
            .find_map(|cell| Some((cell.value, cell.skip + position_in(&cell.location, location)?)));
        // A class with one member is no scalar, though one fills it.
        let fits = |&(value, _): &(TermId, u64)| {
            place.exact && (ty.is_scalar() || !self.trace[value].ty.is_scalar() || ty == Type::Void)
        };
        if let Some((value, skip)) = known.filter(fits) {
            let mut value = self.extract(value, skip, ty, location);
            if ty == Type::Pointer && self.whole.owners.of(place.expr).is_some() {
                value = self.renamed(value, TermKind::Mix(vec![value]));
                self.narrow_to_owned(value);
            }
            self.record_member_read(value, place);
            return self.read_as(place, value, true, None);
        }
        let site = self.stable_site(place);
        let value = match site {
            _ if !ty.is_scalar() => self.snapshot(location, ty, site.is_some()),
            Some(_) => self.initial(location, ty),
            None => self.opaque_contents(location, ty),
        };
        if let (ExprKind::Field(_, field), Some(atom)) = (&place.expr.kind, self.trace[value].poly.as_atom())
        {
            let atom = self.atoms.get(atom);
            let mut notes = atom.notes.borrow_mut();
            notes.has_plain_type |= field.class == Class::Number && !field.is_long_long;
            notes.is_member = true;
        }
        if let Some(ownership) = self.whole.owners.of(place.expr).filter(|_| ty == Type::Pointer) {
            let base = self.narrow_to_owned(value).map(|base| self.atoms.get(base));
            base.into_iter().for_each(|it| it.notes.borrow_mut().ownership = Some(ownership));
        }
        // What the loop's init reads, it reads before any iteration has run.
        let read = self.read_as(place, value, false, site.filter(|_| !self.counters.is_empty()));
        if site.is_none() && place.exact && ty.is_scalar() {
            self.remember(location, read);
        }
        read
    }

    /// For the pointer of a smart pointer. Gives its base.
    fn narrow_to_owned(&mut self, value: TermId) -> Option<AtomId> {
        let pointer = self.trace.terms[value.0].pointer.as_mut()?;
        pointer.targets = self.whole.pointers.owned(&pointer.targets);
        Some(pointer.base)
    }

    /// A member taken from a copy of a shared struct counts as a read of that member too, which lets a
    /// reduction be found in a struct that is only ever copied whole.
    fn record_member_read(&mut self, member: TermId, place: &Place<'p>) {
        let TermKind::Part { mut whole, offset } = self.trace[member].kind else { return };
        while let TermKind::Read { access, forwarded } = self.trace[whole].kind {
            let copied = &self.trace[access];
            if self.trace.variable(copied.location.base).is_some()
                && place.location.offset.as_constant() == Some(offset.into())
            {
                let location = MemoryLocation {
                    offset: copied.location.offset.plus(offset.into()),
                    size: place.location.size.clone(),
                    ty: place.location.ty,
                    ..copied.location.clone()
                };
                let whole_variable = copied.location.offset.as_constant() == Some(0);
                let read = Access {
                    location,
                    address: place.address,
                    value: member,
                    assumed_stable: None,
                    expr: place.expr,
                    call: self.outermost_call(),
                    ..copied.clone()
                };
                return self.trace.accesses.extend((whole_variable && self.state.live).then_some(read));
            }
            let Some(earlier) = forwarded else { return };
            whole = earlier;
        }
    }

    pub fn opaque_contents(&mut self, location: &MemoryLocation, ty: Type) -> TermId {
        let (atom, whole) = (self.atoms.make(AtomKind::Opaque, ty), self.whole);
        self.atomic(TermKind::Mix(Vec::new()), ty, atom, || whole.pointers.load(&location.targets))
    }

    /// What the location held when the loop began.
    pub fn initial(&mut self, location: &MemoryLocation, ty: Type) -> TermId {
        let variable = self.trace.variable(location.base).filter(|&variable| self.program[variable].ty == ty);
        if let Some(defined) = variable.and_then(|variable| self.by_definition(variable)) {
            return defined;
        }
        let atom =
            self.atoms.make(AtomKind::Load { base: location.base, offset: location.offset.clone() }, ty);
        self.note_load(atom, location, variable);
        let whole = self.whole;
        self.atomic(TermKind::Mix(Vec::new()), ty, atom, || whole.pointers.load(&location.targets))
    }

    /// The data pointer or size of the container at an address.
    pub fn container(&mut self, part: ContainerPart, address: TermId, expr: &'p Expr) -> TermId {
        let place = self.place_at(address, Type::Pointer, expr);
        let MemoryLocation { base, offset, .. } = place.location.clone();
        // Whichever block holds the elements, it is this container's alone.
        let site = self.stable_site(&place).filter(|_| part == ContainerPart::Size);
        let atom = if part == ContainerPart::Data || site.is_some() {
            self.atoms.make(AtomKind::Container { part, base, offset }, expr.ty)
        } else {
            self.atoms.make(AtomKind::Opaque, expr.ty)
        };
        self.note_load(atom, &place.location, None);
        let whole = self.whole;
        let value =
            self.atomic(TermKind::Mix(Vec::new()), expr.ty, atom, || whole.pointers.container_storage());
        self.read_as(&place, value, false, site.filter(|_| !self.counters.is_empty()))
    }

    fn snapshot(&mut self, location: &MemoryLocation, ty: Type, stable: bool) -> TermId {
        let piece = |cell: &Rc<Cell>| {
            let size = u64::try_from(cell.location.size.as_constant()?).ok()?;
            Some(Piece {
                offset: position_in(location, &cell.location)?,
                size,
                value: cell.value,
                skip: cell.skip,
            })
        };
        let contents = Contents {
            pieces: self.state.cells.iter().filter_map(piece).collect(),
            source: stable.then(|| location.clone()),
        };
        self.aggregate(contents, ty)
    }

    pub fn aggregate(&mut self, contents: Contents, ty: Type) -> TermId {
        let kind = TermKind::Mix(contents.pieces.iter().map(|piece| piece.value).collect());
        let poly = self.atoms.opaque(ty);
        self.push(Term { kind, ty, poly, pointer: None, contents: Some(Rc::new(contents)) })
    }

    /// The value of type `ty` at a byte of another value, which lies at `home`.
    fn extract(&mut self, whole: TermId, offset: u64, ty: Type, home: &MemoryLocation) -> TermId {
        if offset == 0 && self.trace[whole].ty == ty {
            return whole;
        }
        let end = offset + ty.size().unwrap_or(0);
        let contents = self.trace[whole].contents.clone().filter(|_| ty.is_scalar());
        let overlapping = contents
            .iter()
            .flat_map(|contents| &contents.pieces)
            .find(|piece| piece.offset < end && offset < piece.offset + piece.size);
        let value = match (overlapping, contents.as_ref().and_then(|contents| contents.source.as_ref())) {
            (Some(piece), _) if piece.offset <= offset && end <= piece.offset + piece.size => {
                return self.extract(piece.value, offset - piece.offset + piece.skip, ty, home);
            }
            (None, Some(source)) => {
                let targets = self.whole.pointers.field(&source.targets, offset);
                self.initial(
                    &MemoryLocation { offset: source.offset.plus(offset.into()), targets, ..source.clone() },
                    ty,
                )
            }
            _ if matches!(ty, Type::Aggregate { holds_pointers: true, .. })
                && self.trace[whole].contents.is_some() =>
            {
                let pieces = vec![Piece { offset: 0, size: end - offset, value: whole, skip: offset }];
                self.aggregate(Contents { pieces, source: None }, ty)
            }
            _ => self.opaque_contents(home, ty),
        };
        self.renamed(value, TermKind::Part { whole, offset })
    }

    pub fn store(&mut self, place: &Place<'p>, value: TermId, assignment: Option<&'p Expr>) {
        if let Some(access) = self.record(place, true, value) {
            access.assignment = assignment;
        }
        if self.counters.is_empty() && !self.in_callee() {
            self.note_older_pointer(value);
        }
        let location = &place.location;
        let cells = std::mem::take(&mut self.state.cells);
        for cell in cells {
            if !self.may_change(location, &cell.location) {
                self.state.cells.push(cell);
            } else if let Some(start) = position_in(&cell.location, location)
                .filter(|_| !self.trace[cell.value].ty.is_scalar() && !location.deep)
            {
                self.keep_around(&cell, start, location);
            }
        }
        if place.exact && location.size.as_constant().is_some() {
            self.remember(location, value);
        }
        let is_variable =
            self.trace.variable(location.base).is_some() && place.exact && !self.counters.is_empty();
        if let Some(bytes) = constant_bytes(location).filter(|_| is_variable) {
            self.state.written.add(location.base, bytes);
        }
    }

    /// Each access looks at every cell, so a long body forgets its oldest elements and real numbers.
    fn remember(&mut self, location: &MemoryLocation, value: TermId) {
        self.state.cells.push(Rc::new(Cell { location: location.clone(), value, skip: 0 }));
        if self.state.cells.len() > MOST_CELLS {
            let may_steer = |cell: &Rc<Cell>| match self.atoms.get(cell.location.base).kind {
                AtomKind::Object(variable) => self.program[variable].ty.is_scalar(),
                AtomKind::Local(Some(variable)) => {
                    self.program[variable].ty.is_scalar() && !self.program[variable].ty.is_floating()
                }
                _ => false,
            };
            let older = &self.state.cells[..self.state.cells.len() - MOST_CELLS / 2];
            if let Some(oldest) = older.iter().position(|cell| !may_steer(cell)) {
                self.state.cells.remove(oldest);
            }
        }
    }

    pub fn may_change(&self, written: &MemoryLocation, held: &MemoryLocation) -> bool {
        if written.base == held.base {
            return !Aliasing::never_overlap(written, held, |_| false);
        }
        let is_whole_variable = |it: &MemoryLocation| self.atoms.variable(it.base).is_some();
        if is_whole_variable(written) && is_whole_variable(held) {
            return false;
        }
        let is_storage = |location| self.aliasing.container_of(location).is_some();
        if self.aliasing.storage_moves.get() && is_storage(written) && is_storage(held) {
            return true;
        }
        self.aliasing.meetings(written, held).iter().any(|meeting| match meeting {
            Meeting::When(pairs) => !pairs.iter().any(|(a, b)| Aliasing::never_overlap(a, b, |_| false)),
            _ => true,
        })
    }

    /// Keeps the bytes of an aggregate on either side of a store into it.
    fn keep_around(&mut self, cell: &Cell, start: u64, written: &MemoryLocation) {
        let end = written.size.plus(start.into());
        let after = MemoryLocation {
            offset: &cell.location.offset + &end,
            size: &cell.location.size - &end,
            ..cell.location.clone()
        };
        let before = MemoryLocation { size: i128::from(start).into(), ..cell.location.clone() };
        for (location, skip) in [(before, Some(0)), (after, end.as_constant())] {
            if let (Some(1..), Some(skip @ 0..)) = (location.size.as_constant(), skip) {
                self.state.cells.push(Rc::new(Cell {
                    location,
                    value: cell.value,
                    skip: cell.skip + skip as u64,
                }));
            }
        }
    }

    /// Forgets whatever code that the analysis cannot see may have changed.
    pub fn forget_reachable_memory(&mut self) {
        let (atoms, whole) = (&self.atoms, self.whole);
        self.state.cells.retain(|cell| match atoms.get(cell.location.base).kind {
            AtomKind::Object(variable) | AtomKind::Local(Some(variable)) => {
                whole.program[variable].owner().is_some() && !whole.pointers.address_taken(variable)
            }
            _ => false,
        });
    }
}
