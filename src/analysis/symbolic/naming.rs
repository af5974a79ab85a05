//! What the code around the loop tells about a value, and how source text there can name it.

use super::atom::{AtomKind, Notes};
use super::executor::Executor;
use super::poly::AtomId;
use super::trace::{MemoryLocation, Phase, TermId, TermKind};
use crate::analysis::syntax;
use crate::analysis::whole::{Library, Whole};
use crate::facts::{Expression, Operation};
use crate::ir::{
    Accessor, Callee, Class, ContainerPart, Expr, ExprKind, FIRST_USE, FuncId, Language, Node, Span, Type,
    VarId,
};

/// Whether the variable's name means that variable just before the loop.
pub fn is_nameable(whole: &Whole, function: FuncId, target: Span, variable: VarId) -> bool {
    let program = whole.program;
    let declared = &program[variable];
    let here = Span { end: target.start, ..target };
    let open = |id: VarId| {
        program[id].scope.is_none_or(|scope| scope.contains(here)) && !target.contains(program[id].span)
    };
    let rivals =
        whole.scopes(function).named(&declared.name).filter(|&rival| rival != variable && open(rival));
    let written_here = program[function].span.contains(declared.span) || declared.owner() == Some(function);
    if written_here {
        return !declared.hidden
            && open(variable)
            && rivals.into_iter().all(|rival| program[rival].span.start < declared.span.start);
    }
    // A lambda may name what it captures, and nothing else of the function around it.
    if declared.owner().is_some() {
        let is_captured = syntax::mentions(Node::Stmt(&program[function].body), variable);
        return is_captured && !declared.hidden && declared.name != "this" && rivals.count() == 0;
    }
    // In a method, a member could hide it.
    let visible = program[program[function].unit].visible_globals.get(&variable);
    visible.is_some_and(|&position| position <= program[function].position)
        && rivals.count() == 0
        && program[function].record.is_none()
}

/// Whether evaluating it once more changes nothing.
pub fn is_repeatable(whole: &Whole, expr: &Expr) -> bool {
    let mut repeatable = true;
    Node::Expr(expr).each_expr(&mut |part| {
        repeatable &= match &part.kind {
            ExprKind::Assign { target, .. } | ExprKind::Update { target, .. } => {
                target.as_variable().is_some_and(|variable| whole.program[variable].hidden)
            }
            ExprKind::Barrier(..) => false,
            ExprKind::Call { callee: callee @ Callee::External { .. }, arguments } => {
                match whole.library_call(callee, arguments) {
                    Library::Pure => true,
                    Library::Memory(uses) => uses.arguments.iter().all(|argument| !argument.write),
                    _ => false,
                }
            }
            ExprKind::Call { .. } => whole.calls.targets(part).is_some_and(|targets| {
                let mut effects = targets.iter().map(|&target| whole.effects(target));
                effects.all(|effects| {
                    effects.side_effects.is_empty() && effects.touches.iter().all(|touch| !touch.write)
                })
            }),
            _ => true,
        };
    });
    if repeatable {
        // A static that is set up earlier may get another value.
        whole.each_expr_reached([Node::Expr(expr)], &mut |part| {
            repeatable &= part.as_variable().is_none_or(|it| whole.program[it].name != FIRST_USE);
        });
    }
    repeatable
}

/// The object of a private member, with the method that gives that member.
fn accessed(place: &Expr) -> Option<(&Expr, Accessor)> {
    let ExprKind::Field(object, field) = &place.kind else { return None };
    Some((object, Accessor::of_field(&field.name)?))
}

impl<'p> Executor<'p, '_> {
    /// A variable's value in terms of older ones, where that says more than its name does.
    pub fn by_definition(&mut self, variable: VarId) -> Option<TermId> {
        let declared = &self.program[variable];
        if declared.restrict || declared.owner() != Some(self.frames[0].function) {
            return None;
        }
        let definition = self.whole.definition(variable)?;
        let callees = self.frames.split_off(1);
        let (was_silent, state) =
            (std::mem::replace(&mut self.silent, true), std::mem::take(&mut self.state));
        let value = self.value(definition);
        (self.silent, self.state) = (was_silent, state);
        self.frames.extend(callees);
        let plain = self.atoms.closure(&self.trace[value].poly).into_iter().all(|id| {
            let atom = self.atoms.get(id);
            match atom.kind {
                AtomKind::Load { .. } => atom.notes.borrow().written.is_some(),
                AtomKind::Object(_) | AtomKind::Floor(..) | AtomKind::Quotient(..) => true,
                AtomKind::Select(..) | AtomKind::AtLeastZero(_) => false,
                _ => declared.hidden && atom.born.is_none(),
            }
        });
        (plain && self.trace[value].ty == declared.ty).then(|| {
            self.note_older_pointer(value);
            self.renamed(value, TermKind::Mix(Vec::new()))
        })
    }

    /// A pointer made before the loop leads to the variable itself, never to a thread's copy.
    pub fn note_older_pointer(&mut self, value: TermId) {
        let base = self.trace[value].pointer.as_ref().map(|pointer| self.atoms.owner(pointer.base));
        self.trace.copied_pointers.extend(base);
        self.trace.bypassed.extend(base.and_then(|base| self.trace.variable(base)));
    }

    pub fn note_load(&self, id: AtomId, location: &MemoryLocation, variable: Option<VarId>) {
        let atom = self.atoms.get(id);
        let mut notes = atom.notes.borrow_mut();
        let pointers = &self.whole.pointers;
        let first_time = notes.home.is_none();
        notes.home = Some(
            notes
                .home
                .as_ref()
                .map_or(location.targets.clone(), |home| pointers.join(home, &location.targets)),
        );
        self.note_evaluation(&mut notes);
        let Some(variable) = variable.filter(|_| first_time) else { return };
        let declared = &self.program[variable];
        let is_an_address = if declared.reference {
            !declared.makeup.has_address_operator
        } else {
            declared.class != Class::Cursor
        };
        if is_an_address
            && is_nameable(self.whole, self.frames[0].function, self.aliasing.code.span(), variable)
        {
            let name = Expression::name(&declared.name);
            notes.written = Some(match declared.class {
                _ if declared.reference => name.apply(Operation::AddressOf),
                Class::Iterator { has_base: true } => name.apply(Operation::Base),
                _ => name,
            });
        }
        notes.context =
            self.whole.range(variable).map(|range| (range, self.whole.range_needs_closed_world(variable)));
    }

    fn note_evaluation(&self, notes: &mut Notes) {
        if self.state.live && !self.silent {
            let guards = &self.state.guards;
            let outermost = self.counters.first().copied();
            notes.certain |= self.counters.len() <= 1
                && guards.iter().all(|guard| guard.continues.is_some() && guard.continues == outermost);
            if guards.iter().all(|guard| guard.continues.is_some()) {
                notes.only_under.get_or_insert_with(|| guards.clone());
            }
        }
    }

    /// Lets an expression's own text stand for its value, if it means the same before the loop.
    pub fn note_text(&self, value: TermId, expr: &'p Expr) {
        let term = &self.trace[value];
        let Some(atom) = term.poly.as_atom().map(|id| self.atoms.get(id)) else { return };
        let useful =
            atom.ty == expr.ty && (expr.ty.is_integer() || expr.ty == Type::Pointer) && atom.born.is_none();
        let names_it = matches!(
            (&atom.kind, &expr.kind),
            (AtomKind::Load { .. }, ExprKind::Load(_))
                | (AtomKind::Container { .. }, ExprKind::Container(..))
                | (
                    AtomKind::Load { .. } | AtomKind::Container { .. } | AtomKind::Apply(..),
                    ExprKind::Call { .. }
                )
                | (AtomKind::Apply(..), ExprKind::Binary(..))
        );
        if !useful || !names_it || self.in_callee() || self.silent || self.phase == Phase::Step {
            return;
        }
        let mut notes = atom.notes.borrow_mut();
        if matches!(atom.kind, AtomKind::Apply(..)) {
            self.note_evaluation(&mut notes);
        }
        if notes.written.is_some() {
            return;
        }
        notes.written = match &expr.kind {
            ExprKind::Container(part, address) => match &address.kind {
                ExprKind::AddressOf(place) => self.part_of_container(*part, place),
                _ => None,
            },
            ExprKind::Load(place) if accessed(place).is_some() => {
                accessed(place).and_then(|(object, accessor)| {
                    Some(self.quote_outside(object)?.apply(Operation::Call(accessor)))
                })
            }
            // The text of a reference names what it refers to, and an iterator is no address.
            _ if expr.ty == Type::Pointer
                && self.program[self.program[self.frames[0].function].unit].language == Language::Cpp =>
            {
                None
            }
            _ => self.quote_outside(expr),
        };
    }

    fn part_of_container(&self, part: ContainerPart, place: &Expr) -> Option<Expression> {
        let container = self.quote_outside(place)?;
        let class = match &place.kind {
            ExprKind::Variable(variable) => self.program[*variable].class,
            ExprKind::Field(_, field) => field.class,
            ExprKind::Deref(pointer) => {
                pointer.loaded_variable().map_or(Class::Other, |it| self.program[it].class)
            }
            _ => Class::Other,
        };
        let length = container.clone().apply(Operation::Length);
        Some(match (part, class) {
            (ContainerPart::Size, _) => length,
            (ContainerPart::Data, Class::Vector { .. }) => container.apply(Operation::Call(Accessor::Data)),
            // A library with assertions stops at the first element of an empty container.
            (ContainerPart::Data, _) => {
                let front = container.apply(Operation::Front).cast(Type::INDEX);
                Expression::Select([length, front, Expression::Int(0)].into())
            }
        })
    }

    /// The expression's text, if the loop changes none of its variables.
    fn quote_outside(&self, expr: &Expr) -> Option<Expression> {
        let mut unchanged = expr.verbatim
            && is_repeatable(self.whole, expr)
            && self
                .aliasing
                .code
                .as_loop()
                .is_some_and(|it| !syntax::may_use_inner_name(self.program, it, expr));
        Node::Expr(expr).each_expr(&mut |part| {
            if let Some(variable) = part.as_variable() {
                let base = self.atoms.make(AtomKind::Object(variable), Type::Pointer);
                unchanged &= !self.frames[0].variables.contains_key(&variable)
                    && !self.state.cells.iter().any(|cell| cell.location.base == base);
            }
        });
        self.program.quote(expr).filter(|_| unchanged).map(Expression::Quote)
    }
}
