//! The exceptions of the standard library, and who may catch them. One that leaves a parallel loop ends the
//! program, which differs from the original only where something would have caught it.

use super::Whole;
use super::calls::{each_call, is_main};
use super::library::{Library, Throws};
use crate::facts::{Block, Catcher, EffectKind, SideEffect};
use crate::ir::{
    Barrier, BinaryOp, Callee, ContainerPart, Expr, ExprKind, Failure, FuncId, Function, Node, SUMMARISED,
    Span, Type,
};

/// A length of up to this many elements is no error in itself.
const MODEST_LENGTH: i128 = u32::MAX as i128;
/// They catch for the program, or show it that something was thrown.
const CATCHING_FUNCTIONS: &[&str] =
    &["std::async", "std::packaged_task::", "std::set_terminate", "std::set_new_handler"];

#[derive(Clone)]
struct Thrown {
    failure: Failure,
    span: Span,
    name: String,
}

pub(super) struct Exceptions {
    /// Who may catch what leaves each function.
    catchers: Vec<Option<Catcher>>,
    /// The easiest failure that may leave each function.
    thrown: Vec<Option<Thrown>>,
}

fn catcher_at(function: &Function, above: Option<Catcher>, span: Span) -> Option<Catcher> {
    let covers = |it: &std::ops::Range<u32>| {
        span.file != function.span.file || it.start < span.end && span.start < it.end
    };
    if function.catches.iter().any(covers) {
        Some(Catcher::Handler)
    } else {
        above.filter(|_| !function.noexcept)
    }
}

impl Whole<'_> {
    /// The obstacle, if the library may throw from this call to something that catches. `place` leads to it in `function`.
    pub fn caught_exception(&self, function: FuncId, call: &Expr, place: Span) -> Option<SideEffect> {
        let exceptions = self.exceptions();
        let catcher = catcher_at(&self.program[function], exceptions.catchers[function.0 as usize], place)?;
        let Thrown { failure, span, name } = self.thrown_by(call, &exceptions.thrown)?;
        (catcher != Catcher::UnseenCaller || failure == Failure::BadArgument).then_some(SideEffect::new(
            EffectKind::Throws(catcher),
            span,
            name,
        ))
    }

    /// Whether an exception of any type may leave the function, and be caught.
    pub fn may_throw_to_a_handler(&self, function: FuncId) -> bool {
        let (mut throws, mut tries) = (false, false);
        self.each_expr_reached([Node::Stmt(&self.program[function].body)], &mut |expr| {
            throws |= match &expr.kind {
                ExprKind::Barrier(barrier, _) => {
                    matches!(barrier, Barrier::Exception | Barrier::NotUnderstood(_))
                }
                ExprKind::Call { callee: callee @ Callee::External { never_throws, .. }, arguments } => {
                    !never_throws && self.library_call(callee, arguments) != Library::Pure
                }
                ExprKind::Call { .. } => self.calls.targets(expr).is_none(),
                _ => false,
            }
        });
        for caller in self.calls.reaching(self.calls.callers(function).iter().copied()) {
            Node::Stmt(&self.program[caller].body)
                .each_expr(&mut |it| tries |= matches!(it.kind, ExprKind::Barrier(Barrier::Exception, _)));
        }
        throws && (tries || self.exceptions().catchers[function.0 as usize].is_some())
    }

    fn exceptions(&self) -> &Exceptions {
        self.exceptions.get_or_init(|| Exceptions { catchers: self.catchers(), thrown: self.thrown() })
    }

    fn catchers(&self) -> Vec<Option<Catcher>> {
        let program = self.program;
        let mut always_caught = false;
        each_call(program, &mut |_, _, callee| {
            always_caught |= matches!(callee, Callee::External { name, .. }
                if CATCHING_FUNCTIONS.iter().any(|it| name.starts_with(it)));
        });
        let mut catchers = vec![always_caught.then_some(Catcher::Handler); program.functions.len()];
        // Who may catch what leaves a function that is called out of sight.
        let mut unseen = (!self.closed).then_some(Catcher::UnseenCaller);
        loop {
            let before = (catchers.clone(), unseen);
            for &id in self.calls.components.iter().rev().flatten() {
                let is_called_unseen = self.pointers.has_unknown_callers(id) && !is_main(&program[id]);
                let above = catchers[id.0 as usize]
                    .max(unseen.filter(|_| is_called_unseen))
                    .max(program[id].caught_by_library.then_some(Catcher::Library));
                catchers[id.0 as usize] = above;
                Node::Stmt(&program[id].body).each_expr(&mut |expr| {
                    let catcher = catcher_at(&program[id], above, expr.span);
                    for target in self.known_targets(expr).into_iter().map(|it| it.0 as usize) {
                        catchers[target] = catchers[target].max(catcher);
                    }
                    if self.calls.targets(expr).is_none() && self.may_call_back(expr) {
                        unseen = unseen.max(catcher).max(may_catch(expr).then_some(Catcher::UnseenCaller));
                    }
                });
            }
            if (&before.0, before.1) == (&catchers, unseen) {
                return catchers;
            }
        }
    }

    /// The program's functions that a call may run, even if it may also reach outside code.
    pub(super) fn known_targets(&self, call: &Expr) -> Vec<FuncId> {
        let ExprKind::Call { callee, .. } = &call.kind else { return Vec::new() };
        match callee {
            &Callee::Defined(function) => vec![function],
            Callee::Virtual { overriders, .. } => overriders.clone(),
            Callee::Pointer(pointer) => self.pointers.functions(&self.pointers.of(pointer)).0,
            Callee::External { .. } => Vec::new(),
        }
    }

    fn may_call_back(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Call { callee: Callee::External { standard: Some(standard), .. }, .. }
                if !standard.hooks.is_empty() =>
            {
                true
            }
            ExprKind::Call { callee, arguments } => {
                self.library_call(callee, arguments) == Library::Blocked(Block::Unknown)
            }
            ExprKind::Barrier(Barrier::NotUnderstood(_), _) => true,
            _ => false,
        }
    }

    fn thrown(&self) -> Vec<Option<Thrown>> {
        let mut thrown: Vec<Option<Thrown>> = vec![None; self.program.functions.len()];
        let failure = |thrown: &Option<Thrown>| thrown.as_ref().map(|it| it.failure);
        for component in &self.calls.components {
            let mut changed = true;
            while std::mem::take(&mut changed) {
                for &id in component.iter().filter(|&&id| !self.program[id].noexcept) {
                    Node::Stmt(&self.program[id].body).each_expr(&mut |expr| {
                        let found = self.thrown_by(expr, &thrown);
                        if failure(&found) > failure(&thrown[id.0 as usize]) {
                            (thrown[id.0 as usize], changed) = (found, self.calls.is_recursive(id));
                        }
                    });
                }
            }
        }
        thrown
    }

    fn thrown_by(&self, call: &Expr, by_function: &[Option<Thrown>]) -> Option<Thrown> {
        if let Some(targets) = self.calls.targets(call) {
            let thrown = targets.iter().filter_map(|target| by_function[target.0 as usize].as_ref());
            return thrown.max_by_key(|it| it.failure).cloned();
        }
        let ExprKind::Call { callee: Callee::External { name, .. }, .. } = &call.kind else { return None };
        let name = name.trim_end_matches(SUMMARISED).to_owned();
        Some(Thrown { failure: self.failure_of(call)?, span: call.span, name })
    }

    /// The easiest way in which this call of the library may throw.
    pub fn failure_of(&self, call: &Expr) -> Option<Failure> {
        let ExprKind::Call { callee: callee @ Callee::External { .. }, arguments } = &call.kind else {
            return None;
        };
        let entry = self.outside.call(callee, arguments);
        let are_modest = || arguments.iter().filter(|it| it.ty == Type::SIZE).all(|it| self.is_modest(it));
        match entry.throws {
            _ if matches!(entry.library, Library::Blocked(_)) => None,
            Throws::Never => None,
            Throws::ByExhaustion => Some(Failure::Exhaustion),
            Throws::ByLength if are_modest() => Some(Failure::Exhaustion),
            Throws::ByLength | Throws::ByAnyArgument => Some(Failure::BadArgument),
        }
    }

    /// Whether a length is surely not negative, and either small or that of a container which exists.
    fn is_modest(&self, length: &Expr) -> bool {
        let is_small = |(low, high): (i128, i128)| low >= 0 && high <= MODEST_LENGTH;
        length.ty.limits().is_some_and(is_small)
            || match &length.kind {
                &ExprKind::Int(value) => is_small((value, value)),
                ExprKind::Container(ContainerPart::Size, _) => true,
                ExprKind::Cast(inner) => inner.ty.is_integer() && self.is_modest(inner),
                ExprKind::Binary(BinaryOp::Add | BinaryOp::Mul | BinaryOp::Div, left, right) => {
                    matches!(right.kind, ExprKind::Int(0..=0xffff)) && self.is_modest(left)
                }
                ExprKind::Load(place) => {
                    place.as_variable().and_then(|it| self.range(it)).is_some_and(is_small)
                }
                _ => false,
            }
    }
}

/// Whether it hands something to code that is neither the program's nor the standard library's.
fn may_catch(call: &Expr) -> bool {
    let leads_somewhere = |it: &Expr| matches!(it.ty, Type::Pointer | Type::Aggregate { .. });
    matches!(&call.kind, ExprKind::Call { callee: Callee::External { standard: None, .. }, arguments }
        if arguments.iter().any(leads_somewhere))
}
