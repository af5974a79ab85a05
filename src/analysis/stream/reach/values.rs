//! What each expression may refer to.

use super::library_table;
use super::place::{Activation, Object, Part, Place, Places, Use, digest};
use super::walk::{HOME, Mode, Walker, code, is_lambda, key};
use crate::ir::{
    ARGUMENTS, CALL_OF_A_FUNCTION, Callee, Expr, ExprKind, FuncId, Node, Ownership, Type, VarId,
};
use itertools::Itertools;

impl<'p> Walker<'_, 'p> {
    fn variable(&mut self, id: VarId, mention: &'p Expr) -> Place {
        let declared = &self.program[id];
        if declared.thread_local {
            self.step(mention);
        }
        let mut activation = if declared.owner().is_some() { self.current } else { HOME };
        while activation != HOME && Some(self.frames[activation].function) != declared.owner() {
            activation = self.frames[activation].maker;
        }
        let born = match activation {
            HOME => self.births.get(&id).copied().unwrap_or(Part::Outside),
            _ => self.frames[activation].mode.part,
        };
        let stream = library_table::standard_stream(&declared.name).filter(|_| !declared.defined);
        let place = Place::new(Object::Variable(id, activation), born);
        match stream {
            Some(stream) if declared.ty != Type::Pointer => return Place::lasting(stream),
            Some(stream) => self.store(&[place].into(), &[Place::lasting(stream)].into()),
            None if !declared.defined => {
                self.store(&[place].into(), &[Place::lasting(Object::Given(id))].into())
            }
            None => {}
        }
        // A qualified name passes by the item's copy.
        let is_in_a_stage = self.region.layout.segments.iter().any(|it| it.span.contains(mention.span));
        Place { is_named: activation == HOME && is_in_a_stage && !mention.qualified, ..place }
    }

    fn place(&mut self, place: &'p Expr) -> Places {
        match &place.kind {
            ExprKind::Variable(id) => [self.variable(*id, place)].into(),
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::Field(whole, field) => {
                self.place(whole).into_iter().map(|it| it.member(field)).collect()
            }
            _ => {
                let (value, temporary) = (self.value(place), [self.made(Object::Block, place)].into());
                self.store(&temporary, &value);
                temporary
            }
        }
    }

    pub fn made(&self, kind: fn(usize, Activation) -> Object, maker: &Expr) -> Place {
        Place::new(kind(key(maker), self.current), self.mode.part)
    }

    /// What the value may refer to.
    pub fn value(&mut self, expr: &'p Expr) -> Places {
        let mut found = self.evaluate(expr);
        match expr.ty {
            Type::Pointer | Type::Aggregate { holds_pointers: true, .. } | Type::Int { bits: 64, .. } => {}
            Type::Int { .. } => found.retain(Place::is_descriptor),
            Type::Aggregate { .. } => found.retain(|it| it.is_descriptor() || it.object.is_code()),
            _ => found.clear(),
        }
        found
    }

    fn evaluate(&mut self, expr: &'p Expr) -> Places {
        match &expr.kind {
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Field(..) => self.load(expr),
            ExprKind::Load(place) => self.load(place),
            ExprKind::AddressOf(place) => self.place(place),
            ExprKind::Literal(value) => [Place::lasting(Object::Text(digest(value)))].into(),
            ExprKind::Function(Callee::Defined(id)) => [Place::lasting(Object::Code(*id, HOME))].into(),
            ExprKind::Function(Callee::External { .. }) => [self.address_of_outside(expr)].into(),
            ExprKind::Assign { target, value } => {
                let is_a_list = target
                    .as_variable()
                    .is_some_and(|id| self.program[id].hidden && self.program[id].name == ARGUMENTS);
                if let (ExprKind::Compound(arguments), true) = (&value.kind, is_a_list) {
                    return self.keep_apart(target, arguments);
                }
                let is_plain = target.as_variable().is_some_and(|id| !self.program[id].holdings.borrows);
                self.plain_result = is_plain.then_some(value);
                let (value, places) = (self.value(value), self.place(target));
                if matches!(&target.kind, ExprKind::Field(_, field) if field.ownership.is_some()) {
                    let adopted = value.iter().filter(|it| matches!(it.object, Object::Block(..)));
                    adopted.for_each(|it| self.has_grown |= self.reach.managed.insert(it.object));
                }
                self.touch(&places, true, target);
                self.store(&places, &value);
                value
            }
            ExprKind::Update { target, value, .. } => {
                self.value(value);
                let places = self.place(target);
                [false, true].into_iter().for_each(|write| self.touch(&places, write, target));
                self.held(&places)
            }
            ExprKind::Offset { pointer, index, .. } => {
                self.value(index);
                self.value(pointer)
            }
            ExprKind::Container(_, container) => {
                let places = self.value(container);
                self.touch(&places, false, expr);
                if expr.ty == Type::Pointer { places } else { Places::new() }
            }
            ExprKind::Call { callee, arguments } => self.call(expr, callee, arguments),
            ExprKind::Barrier(barrier, operands) => {
                let values = operands.iter().map(|operand| self.value(operand)).collect_vec();
                self.barrier(expr, barrier, &values)
            }
            _ => self.combined(expr),
        }
    }

    fn keep_apart(&mut self, list: &'p Expr, arguments: &'p [(u64, Expr)]) -> Places {
        for (offset, argument) in arguments {
            let (value, places) = (self.value(argument), self.place(list));
            self.store(&places.into_iter().map(|it| it.part(ARGUMENTS, *offset)).collect(), &value);
        }
        Places::new()
    }

    /// A value that is made of its operands, or a closure.
    fn combined(&mut self, expr: &'p Expr) -> Places {
        let mut found = Places::new();
        Node::Expr(expr).each_child(&mut |child| match child {
            Node::Stmt(stmt) => self.stmt(stmt),
            Node::Expr(operand) => found.extend(self.value(operand)),
        });
        let is_constant = |side: &Expr| matches!(side.without_casts().kind, ExprKind::Int(_));
        match &expr.kind {
            ExprKind::Distance { .. } => self.compare(std::mem::take(&mut found), expr),
            ExprKind::Binary(op, left, right)
                if op.is_comparison() && !is_constant(left) && !is_constant(right) =>
            {
                self.compare(found.clone(), expr)
            }
            ExprKind::Unspecified(_) if !expr.ty.is_scalar() => {
                let maker = Some(self.frames[self.current].function);
                let is_made_here = |&&id: &&FuncId| {
                    let lambda = &self.program[id];
                    expr.span.contains(lambda.span) && (lambda.enclosing == maker || self.current == HOME)
                };
                let made = self.lambdas.iter().filter(is_made_here);
                found.extend(made.map(|&id| Place::lasting(Object::Code(id, self.current))));
            }
            _ => {}
        }
        found
    }

    fn compare(&mut self, objects: Places, expr: &'p Expr) {
        let usage = self.usage(false, expr);
        let in_a_stage = objects.into_iter().filter(|_| usage.part.is_stage());
        self.reach.compared.extend(in_a_stage.map(|place| Use { place, ..usage }));
    }

    fn call(&mut self, call: &'p Expr, callee: &'p Callee, arguments: &'p [Expr]) -> Places {
        let is_plain = self.plain_result.take().is_some_and(|it| std::ptr::eq(it, call));
        let pointed = if let Callee::Pointer(pointer) = callee { self.value(pointer) } else { Places::new() };
        let values = arguments.iter().map(|argument| self.value(argument)).collect_vec();
        let closures = values.first().map(|this| self.held(this)).unwrap_or_default();
        let name = match callee {
            Callee::External { name, .. } => name.as_str(),
            Callee::Defined(function) => &self.program[*function].name,
            _ => "",
        };
        let targets = match callee {
            // It turns a lambda into a pointer to a function.
            _ if name.contains("lambda::operator ") => return closures,
            Callee::External { .. } => return self.outside(call, callee, arguments, &values, is_plain),
            Callee::Defined(function) => vec![*function],
            Callee::Virtual { name, overriders } if name == CALL_OF_A_FUNCTION => {
                overriders.iter().copied().filter(|&it| self.may_hold(&closures, it)).collect()
            }
            Callee::Virtual { overriders, .. } => overriders.clone(),
            Callee::Pointer(_) => {
                let known = self.whole.calls.targets(call).unwrap_or_default().iter().copied();
                known.chain(code(&pointed).map(|(function, _)| function)).unique().collect()
            }
        };
        let (mut result, before) = (Places::new(), self.mode);
        if self.whole.calls.targets(call).is_none() {
            self.step(call);
            self.mode.is_callback = true;
        }
        result.extend(self.call_by_address(call, &pointed, arguments, &values));
        let is_given = |places: &Places| places.iter().any(|it| matches!(it.object, Object::Given(_)));
        let has_no_target = targets.is_empty() && !pointed.iter().any(|it| it.object.is_code());
        if self.whole.calls.targets(call).is_none() && (has_no_target || is_given(&pointed)) {
            // Like any function that cannot be seen, it may change what it is handed.
            let handed =
                arguments.iter().zip(&values).skip(usize::from(matches!(callee, Callee::Virtual { .. })));
            for (_, places) in handed.filter(|(argument, _)| argument.ty == Type::Pointer) {
                self.record(places, Use { is_presumed: true, ..self.usage(true, call) });
            }
        }
        for target in targets {
            let makers =
                code(&closures).filter(|(id, _)| *id == target).map(|(_, maker)| maker).collect_vec();
            for maker in if makers.is_empty() { self.possible_makers(target) } else { makers } {
                let lacks_a_closure = matches!(callee, Callee::Pointer(_)) && is_lambda(self.program, target);
                let arguments = lacks_a_closure.then(Places::new).into_iter().chain(values.iter().cloned());
                result.extend(self.enter(call, target, maker, &arguments.collect_vec()));
            }
        }
        self.mode = before;
        result
    }

    /// Whether a `std::function` with these contents may be one that this code of the library calls.
    fn may_hold(&self, contents: &Places, invoker: FuncId) -> bool {
        let &[lambda] = self.whole.calls.callees(invoker) else { return true };
        let is_known = code(contents).next().is_some()
            && !contents.iter().any(|it| matches!(it.object, Object::Given(_)));
        !is_known || !is_lambda(self.program, lambda) || code(contents).any(|(id, _)| id == lambda)
    }

    /// For a function whose closure was lost on its way through a library.
    fn possible_makers(&self, function: FuncId) -> Vec<Activation> {
        let enclosing = self.program[function].enclosing;
        let all = self.frames.iter().positions(|frame| Some(frame.function) == enclosing).collect_vec();
        if all.is_empty() { vec![HOME] } else { all }
    }

    fn load(&mut self, place: &'p Expr) -> Places {
        if let Some(id) = place.as_variable().filter(|id| self.region.viewed.contains(id)) {
            return self.viewed(id, place);
        }
        let places = self.place(place);
        self.touch(&places, false, place);
        let mut found = self.held(&places);
        // A reference to a function decays to its address.
        found.extend(places.iter().filter(|it| it.object.is_code()));
        if matches!(&place.kind, ExprKind::Field(_, field) if field.ownership == Some(Ownership::Unique)) {
            found.extend(places);
        }
        found
    }

    /// In a stage, such a reference leads to the item's copy of its object.
    fn viewed(&mut self, id: VarId, mention: &'p Expr) -> Places {
        let reference = self.variable(id, mention);
        let objects = self.held(&[reference].into());
        if !reference.is_named {
            return objects;
        }
        let (before, copy) = (self.mode, Place::new(Object::Block(id.0 as usize, HOME), Part::Source));
        self.mode =
            Mode { part: Part::Source, origin: Some(self.program[id].span), is_callback: true, ..before };
        self.touch(&objects, false, mention);
        self.mode = before;
        self.store(&[copy].into(), &self.held(&objects));
        [copy].into()
    }
}
