//! Calls: inlined where possible, else by the callee's summary or the library table.

use super::atom::AtomKind;
use super::executor::{Executor, Frame, SideEffects};
use super::memory::Place;
use super::poly::Poly;
use super::state::Destination;
use super::trace::*;
use crate::analysis::whole::{Bound, Library, Root, Touch};
use crate::facts::{Block, EffectKind, SideEffect};
use crate::ir::{
    ArgumentUse, BY_REFERENCE, Barrier, BinaryOp, Callee, Expr, Extent, FuncId, Node, Ownership, Standard,
    Type, UnaryOp,
};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::rc::Rc;

/// Whether a function of integers has a result for any argument.
fn is_total(name: &str) -> bool {
    matches!(name.trim_start_matches("std::"), "abs" | "labs" | "llabs" | "min" | "max" | "expect")
}

impl<'p> Executor<'p, '_> {
    pub fn call(&mut self, expr: &'p Expr, callee: &'p Callee, arguments: &'p [Expr]) -> TermId {
        if let Callee::Pointer(pointer) = callee {
            let pointer = self.value(pointer);
            self.sink(pointer);
        }
        let values = self.operands(expr, arguments);
        self.calls += 1;
        if self.is_stateless && self.whole.side_effect_of(expr).is_some_and(|it| self.is_replaced(&it)) {
            return self.unknown(values, expr);
        }
        let is_avoiding = self.side_effects == SideEffects::Avoided;
        if let Callee::External { name, .. } = callee
            && self.checks_an_index(expr, name, &values)
        {
            return self.unknown(values, expr);
        }
        // To avoid an exception, the path to it must be followed to its end.
        if is_avoiding && matches!(callee, Callee::External { .. }) || !is_avoiding && !self.in_callee() {
            self.note_exception(expr);
        }
        if let Callee::External { name, .. } = callee {
            if let Some(result) = self.modelled(expr, name, &values) {
                return result;
            }
            if let Some(chosen) =
                name.strip_suffix(BY_REFERENCE).and_then(|it| self.extreme(expr, it, &values))
            {
                return chosen;
            }
            return self.library(
                expr,
                self.whole.library_call(callee, arguments),
                name,
                callee.standard(),
                values,
            );
        }
        let Some(targets) = self.whole.calls.targets(expr) else {
            let name = match callee {
                Callee::Virtual { name, .. } => name.clone(),
                _ => "a function pointer".to_owned(),
            };
            self.obstacle(SideEffect::new(EffectKind::Call(Block::Unknown), expr.span, name));
            return self.escape(&values, expr);
        };
        if targets.iter().any(|&target| self.whole.effects(target).opens_parallel_region) {
            self.event(Event::OpenMp(self.outermost_call().unwrap_or(expr).span));
        }
        if let (&[target], false) = (targets, matches!(callee, Callee::Virtual { .. }))
            && self.knows_the_closure(target, values.first().copied())
            && let Some(result) = self.inline(expr, target, &values)
        {
            return result;
        }
        if is_avoiding {
            self.note_exception(expr);
        }
        self.summarised(expr, targets, values)
    }

    fn note_exception(&mut self, call: &'p Expr) {
        let place = self.outermost_call().unwrap_or(call).span;
        if let Some(obstacle) = self.whole.caught_exception(self.aliasing.function, call, place) {
            let call = (obstacle.span != place).then_some(place);
            self.event(Event::Effect(obstacle, call));
        }
    }

    /// For a call that only prints, draws a random number or exits.
    fn modelled(&mut self, call: &'p Expr, name: &str, arguments: &[TermId]) -> Option<TermId> {
        (self.side_effects == SideEffects::Modelled).then_some(())?;
        let place = self.outermost_call().unwrap_or(call).span;
        let exits = self.whole.is_exit(call);
        let reads =
            if exits { Library::Memory(Default::default()) } else { self.whole.ordered_memory(call)? };
        self.event(if exits { Event::Exit(place) } else { Event::Output(place) });
        let result = self.library(call, reads, name, None, arguments.to_vec());
        self.sink(result);
        self.state.live &= !exits;
        Some(result)
    }

    /// What a lambda captures has one name for all its closures, so its body can be followed for only one of them.
    fn knows_the_closure(&mut self, function: FuncId, closure: Option<TermId>) -> bool {
        let lambda = &self.program[function];
        let Some((maker, closure)) = lambda.enclosing.zip(closure) else { return true };
        let (mut has_copies, mut has_references) = (false, false);
        Node::Stmt(&lambda.body).each_expr(&mut |expr| {
            let captured = expr
                .as_variable()
                .map(|it| &self.program[it])
                .filter(|it| it.owner().is_some_and(|it| it != function));
            has_copies |= captured.is_some_and(|it| it.hidden);
            has_references |= captured.is_some();
        });
        let made_in = self.frames.iter().rposition(|frame| frame.function == maker);
        let is_made_here = made_in
            .is_some_and(|at| at > 0 || !has_copies || self.aliasing.code.has_in_its_body(lambda.span));
        if !has_references {
            return true;
        }
        // One that is reached through memory may stem from another call of its maker.
        let base = self.pointer(closure).base;
        let is_at_hand = self.atoms.is_local(base)
            || self.trace.variable(base).is_some_and(|it| self.program[it].owner().is_some());
        if has_copies && lambda.changes_its_copies || made_in.is_some() && !is_at_hand {
            return false;
        }
        if is_made_here {
            return true;
        }
        let address = self.poly(closure);
        self.atoms.born(&address).is_none()
            && *self.closures.entry((function, self.counters.first().copied())).or_insert(address.clone())
                == address
    }

    /// A pointer to somewhere in the storage of the container at an address, or of any in the object there.
    fn in_storage(&mut self, container: TermId, of_any: bool) -> TermId {
        let location = self.location_at(container, if of_any { Type::Void } else { Type::Pointer });
        let kind = AtomKind::Container {
            part: crate::ir::ContainerPart::Data,
            base: location.base,
            offset: location.offset.clone(),
        };
        let (base, whole) = (self.atoms.make(kind, Type::Pointer), self.whole);
        self.note_load(base, &location, None);
        let start = self.atomic(TermKind::Mix(vec![container]), Type::Pointer, base, || {
            whole.pointers.container_storage()
        });
        let poly = &Poly::from(base) + &self.atoms.opaque(Type::INDEX);
        let pointer = Some(Pointer { members: None, ..self.pointer(start) });
        self.push(Term { poly, pointer, ..self.trace[start].clone() })
    }

    /// An iteration's own smart pointers got their targets in ways that are accounted for.
    fn note_release(&mut self, place: &mut Place<'p>, releases: Option<Ownership>) {
        place.location.releases = releases.is_some();
        let is_hidden = releases == Some(Ownership::Shared) && self.whole.owners_hide_effects();
        if is_hidden && !self.atoms.is_local(place.location.base) {
            let what = "the destructor that a `std::shared_ptr` or a `std::function` may run";
            let kind = EffectKind::Barrier(Barrier::NotUnderstood(what.into()));
            self.obstacle(SideEffect::new(kind, place.expr.span, String::new()));
        }
    }

    /// What a container's method returns leads into the container.
    fn method_result(&mut self, expr: &'p Expr, standard: &Standard, this: TermId, result: TermId) -> TermId {
        let pointer = |executor: &mut Self| {
            let pointer = if standard.returns_this { this } else { executor.in_storage(this, false) };
            executor.renamed(pointer, TermKind::Mix(vec![pointer, result]))
        };
        match expr.ty {
            _ if standard.result_pointers.is_empty() => result,
            Type::Pointer => pointer(self),
            ty => {
                let piece = |&offset: &u64| Piece { offset, size: 8, value: pointer(self), skip: 0 };
                let pieces = standard.result_pointers.iter().map(piece).collect();
                self.aggregate(Contents { pieces, source: None }, ty)
            }
        }
    }

    fn inline(&mut self, expr: &'p Expr, function: FuncId, arguments: &[TermId]) -> Option<TermId> {
        let (callee, effects) = (&self.program[function], self.whole.effects(function));
        if !effects.side_effects.iter().all(|it| self.is_replaced(it))
            && self.side_effects == SideEffects::Opaque
            || !self.inlining.allows(effects, self.spent_in_callees)
            || callee.variadic
            || callee.parameters.len() != arguments.len()
            || self.frames.iter().any(|frame| frame.function == function)
        {
            return None;
        }
        let before = self.checkpoint();
        let path = BuildHasherDefault::<DefaultHasher>::default()
            .hash_one((self.frame().path, std::ptr::from_ref(expr)));
        self.frames.push(Frame { function, variables: HashMap::new(), path, call: Some(expr) });
        for (&parameter, &argument) in callee.parameters.iter().zip(arguments) {
            self.declare(parameter);
            let (address, ty) = (self.address_of_variable(parameter), self.program[parameter].ty);
            let value = if ty.is_scalar() { self.convert(argument, ty, expr) } else { argument };
            self.store(&self.place_at(address, ty, expr), value, None);
        }
        self.state.result = None;
        self.statement(&callee.body);
        self.arrive(Destination::Return, before.jumps);
        let frame = self.frames.pop()?;
        // A backward `goto` has nowhere to arrive.
        if self.jumps.len() > before.jumps {
            self.roll_back(&before);
            return None;
        }
        self.state.guards = Rc::clone(&before.state.guards);
        self.note_survival(before.untaken);
        self.state.cells.retain(|cell| !frame.variables.values().any(|&base| base == cell.location.base));
        let result = std::mem::replace(&mut self.state.result, before.state.result);
        self.trace.has_unfollowed_calls |= result.is_none() && expr.ty != Type::Void && self.state.live;
        Some(result.filter(|&result| self.trace[result].ty == expr.ty).unwrap_or_else(|| {
            let operands = result.into_iter().chain(arguments.iter().copied()).collect();
            self.unknown(operands, expr)
        }))
    }

    pub fn summarised(&mut self, expr: &'p Expr, targets: &[FuncId], mut inputs: Vec<TermId>) -> TermId {
        let (arguments, whole) = (inputs.clone(), self.whole);
        self.trace.has_unfollowed_calls |= self.state.live;
        // What a recursion or an inner loop of the callee does with them is not seen.
        arguments.iter().for_each(|&argument| self.sink(argument));
        let mut written = Vec::new();
        for &target in targets {
            let (effects, call) = (whole.effects(target), self.outermost_call().unwrap_or(expr).span);
            effects.side_effects.iter().for_each(|it| self.event(Event::Effect(it.clone(), Some(call))));
            for touch in &effects.touches {
                let address = match &touch.root {
                    Root::Parameter(index) => arguments.get(*index).copied(),
                    Root::Variable(variable) => {
                        self.trace.bypassed.insert(*variable);
                        Some(self.address_of_variable(*variable))
                    }
                    Root::Reached(targets) => {
                        let atom = self.atoms.make(AtomKind::Opaque, Type::Pointer);
                        Some(self.atomic(TermKind::Mix(Vec::new()), Type::Pointer, atom, || targets.clone()))
                    }
                };
                let address = address.filter(|&it| self.trace[it].poly.as_constant() != Some(0));
                let address = address.map(|it| if touch.in_storage { self.in_storage(it, true) } else { it });
                let Some(mut anywhere) = address.and_then(|address| self.anywhere(address, expr)) else {
                    continue;
                };
                anywhere.location.deep = touch.in_storage;
                self.note_release(&mut anywhere, touch.releases);
                let places =
                    self.bounded(&anywhere, target, touch, &arguments).unwrap_or_else(|| vec![anywhere]);
                for mut place in places {
                    place.location.ty = touch.ty;
                    if touch.write {
                        // Only a library call writes with no type, and it may have swapped two containers.
                        if touch.ty == Type::Void {
                            self.aliasing.storage_moves.set(true);
                        }
                        written.push(place);
                    } else {
                        inputs.push(self.load(&place, Type::Void));
                    }
                }
            }
        }
        self.conclude(expr, inputs, &written)
    }

    /// The parts of an object that the callee keeps to, for these arguments.
    fn bounded(
        &mut self,
        object: &Place<'p>,
        callee: FuncId,
        touch: &Touch,
        arguments: &[TermId],
    ) -> Option<Vec<Place<'p>>> {
        let (ranges, parameters) =
            (self.whole.touched_ranges(callee, touch)?, &self.program[callee].parameters);
        let pointer = self.trace[object.address].pointer.as_ref()?;
        let origin = match touch.in_storage {
            true => Poly::default(),
            false => &self.trace[object.address].poly - &pointer.base.into(),
        };
        let value = |bound: &Bound| {
            let argument = |index: &usize| {
                let given = &self.trace[*arguments.get(*index)?];
                (given.ty == self.program[parameters[*index]].ty).then_some(&given.poly)
            };
            let sum = bound.0.iter().try_fold(origin.clone(), |sum, (factors, coefficient)| {
                let product =
                    factors.iter().try_fold(Poly::from(*coefficient), |it, at| it.times(argument(at)?))?;
                Some(&sum + &product)
            });
            sum.filter(Poly::is_tame)
        };
        let place = |range: &Range<Bound>| {
            let (start, end) = value(&range.start).zip(value(&range.end))?;
            let (size, deep) = (&end - &start, false);
            let location = MemoryLocation { size, offset: start, deep, ..object.location.clone() };
            Some(Place { location, ..object.clone() })
        };
        let mut places: Vec<Place> = ranges.iter().map(place).collect::<Option<_>>()?;
        places.retain(|it| it.location.size.as_constant().is_none_or(|size| size > 0));
        Some(places)
    }

    /// Anywhere in the object that a pointer points into; nowhere for null.
    fn anywhere(&self, address: TermId, expr: &'p Expr) -> Option<Place<'p>> {
        (self.trace[address].poly.as_constant() != Some(0)).then(|| self.place_at(address, Type::Void, expr))
    }

    /// Stores unknown values made from the inputs, and yields another.
    fn conclude(&mut self, expr: &'p Expr, inputs: Vec<TermId>, written: &[Place<'p>]) -> TermId {
        for place in written {
            let value = self.term(TermKind::Mix(inputs.clone()), Type::Void, self.atoms.opaque(Type::Void));
            self.store(place, value, None);
        }
        self.unknown(inputs, expr)
    }

    fn library(
        &mut self,
        expr: &'p Expr,
        library: Library,
        name: &str,
        standard: Option<&Standard>,
        mut arguments: Vec<TermId>,
    ) -> TermId {
        match library {
            Library::Pure => self.pure(expr, name, arguments),
            Library::Memory(uses) => {
                let mut written = Vec::new();
                let (given, is_a_summary) =
                    (arguments.clone(), standard.is_some_and(|it| it.summary.is_some()));
                for used in &uses.arguments {
                    let Some(mut place) = self.used_place(used, &given, expr) else { continue };
                    if is_a_summary {
                        (place.exact, place.location.ty) = (false, used.ty);
                    }
                    if let Some(standard) = standard.filter(|_| place.location.deep) {
                        // A container that is an argument is among what the call handles.
                        let is_its_own = used.extent == Extent::Container;
                        place.location.nesting =
                            if is_its_own { standard.nesting } else { standard.nesting_of_arguments };
                        self.note_release(&mut place, standard.releases.filter(|_| used.write));
                    }
                    if used.read {
                        arguments.push(self.load(&place, Type::Void));
                    }
                    written.extend(used.write.then_some(place));
                }
                if written.iter().filter(|place| place.location.deep).count() > 1 {
                    self.aliasing.storage_moves.set(true);
                }
                // What the library's code does with them is not seen.
                arguments.iter().filter(|_| is_a_summary).for_each(|&input| self.sink(input));
                let mut result = self.conclude(expr, arguments, &written);
                if let Some((standard, &this)) = standard.zip(given.first()) {
                    result = self.method_result(expr, standard, this, result);
                }
                let range = uses.arguments.last().filter(|used| used.extent == Extent::Range);
                match range.and_then(|used| self.trace[given[used.index]].pointer.clone()) {
                    // The iterator that an algorithm returns lies in the last range that it was given.
                    Some(pointer) if expr.ty == Type::Pointer => {
                        let poly = &self.atoms.opaque(Type::INDEX) + &pointer.base.into();
                        let pointer =
                            Some(Pointer { members: None, targets: self.pointer(result).targets, ..pointer });
                        self.push(Term { poly, pointer, ..self.trace[result].clone() })
                    }
                    _ => result,
                }
            }
            Library::Allocate => {
                arguments.iter().for_each(|&argument| self.sink(argument));
                let kind = if self.counters.is_empty() { AtomKind::Opaque } else { AtomKind::Local(None) };
                let (atom, whole) = (self.atoms.make(kind, expr.ty), self.whole);
                if whole.is_call_of(expr, "malloc calloc") && !self.counters.is_empty() {
                    self.allocations.insert(atom, arguments);
                }
                self.atomic(TermKind::Mix(Vec::new()), expr.ty, atom, || whole.pointers.of(expr))
            }
            Library::Aborts => {
                let value = self.unknown(arguments, expr);
                self.sink(value);
                self.fail(expr, name);
                value
            }
            Library::Blocked(_) => {
                self.whole.side_effect_of(expr).into_iter().for_each(|obstacle| self.obstacle(obstacle));
                self.escape(&arguments, expr)
            }
        }
    }

    fn used_place(&self, used: &ArgumentUse, arguments: &[TermId], expr: &'p Expr) -> Option<Place<'p>> {
        let address = *arguments.get(used.index)?;
        let anywhere = self.anywhere(address, expr)?;
        let mut place = self.place_at(address, Type::Pointer, expr);
        place.location.ty = Type::Void;
        match used.extent {
            Extent::Bytes(bytes) => place.location.size = i128::from(bytes).into(),
            Extent::Argument(index) => match arguments.get(index) {
                Some(&size) => place.location.size = self.atoms.congruent(&self.trace[size].poly, 64),
                None => return Some(anywhere),
            },
            Extent::Range => {
                let [first, last] =
                    [0, 1].map(|at| arguments.get(at).map(|&end| self.location_at(end, Type::Pointer)));
                match first.zip(last).filter(|(first, last)| first.base == last.base) {
                    Some((first, last)) => place.location.size = &last.offset - &first.offset,
                    None => return Some(anywhere),
                }
            }
            Extent::Object => return Some(anywhere),
            Extent::Container => (place.location.deep, place.exact) = (true, false),
            Extent::Containers(bytes) => {
                match bytes {
                    Some(bytes) => place.location.size = i128::from(bytes).into(),
                    None => place = anywhere,
                }
                (place.location.deep, place.exact) = (true, false);
            }
        }
        Some(place)
    }

    fn pure(&mut self, expr: &'p Expr, name: &str, arguments: Vec<TermId>) -> TermId {
        let of_integers = arguments.iter().all(|&argument| self.trace[argument].ty.is_integer());
        if of_integers && !expr.ty.is_floating() && (!is_total(name) || self.checks_arithmetic()) {
            let operands = arguments.iter().map(|&argument| self.poly(argument));
            self.note_trap(operands.chain([self.atoms.apply(name, &[], Type::Void)]).collect(), expr);
        }
        let same_types = arguments.iter().all(|&argument| self.trace[argument].ty == expr.ty);
        match (name, arguments.as_slice()) {
            ("std::min" | "std::max", &[a, b]) if same_types => {
                let (lesser, greater) = if name == "std::min" { (b, a) } else { (a, b) };
                let second_wins = self.binary(BinaryOp::Lt, lesser, greater, Type::Bool);
                self.select(second_wins, b, a)
            }
            ("abs" | "labs" | "llabs" | "std::abs", &[a]) if same_types && expr.ty.is_integer() => {
                let zero = self.constant(0, expr.ty);
                let (negative, negated) =
                    (self.binary(BinaryOp::Lt, a, zero, Type::Bool), self.unary(UnaryOp::Negate, a, expr.ty));
                self.select(negative, negated, a)
            }
            _ if expr.ty == Type::Pointer || !expr.ty.is_scalar() => self.unknown(arguments, expr),
            _ => {
                let operands: Vec<_> = arguments.iter().map(|&argument| &self.trace[argument].poly).collect();
                let poly = self.atoms.apply(name, &operands, expr.ty);
                self.term(TermKind::Call(name.to_owned(), arguments), expr.ty, poly)
            }
        }
    }

    pub fn obstacle(&mut self, obstacle: SideEffect) {
        self.event(Event::Effect(obstacle, self.outermost_call().map(|call| call.span)));
    }

    /// Hands values to code that the analysis cannot see, which may use what they point at.
    pub fn escape(&mut self, operands: &[TermId], expr: &'p Expr) -> TermId {
        let pointers = operands.iter().filter(|&&operand| self.trace[operand].pointer.is_some());
        let places: Vec<Place> = pointers.filter_map(|&operand| self.anywhere(operand, expr)).collect();
        let mut inputs = operands.to_vec();
        inputs.extend(places.iter().map(|place| self.load(place, Type::Void)).collect::<Vec<_>>());
        inputs.iter().for_each(|&input| self.sink(input));
        self.forget_reachable_memory();
        self.conclude(expr, inputs, &places)
    }
}
