//! Which steps of a region may throw to a handler outside its loop: all that are not known not to.
//! An exception that nothing catches is a crash, like a failed assertion.

use super::layout::is_try;
use super::reach::{Caught, Name, Object, Reach, Step};
use crate::analysis::whole::{Library, Whole};
use crate::ir::{Barrier, Callee, Expr, ExprKind, Node, Type};

/// They are not understood, and throw nothing.
const QUIET_FUNCTIONS: &str = "setw setprecision setfill";
/// They throw an object of any class.
const RETHROWERS: &str = "rethrow_exception rethrow_if_nested throw_with_nested
    nested_exception::rethrow_nested future::get shared_future::get";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Thrower {
    /// The standard library, with one of its own classes.
    Library,
    Program,
    /// Code that the IR does not have.
    Unseen,
}

pub struct Throwing<'a, 'p> {
    whole: &'p Whole<'p>,
    reach: &'a Reach<'p>,
    /// The program itself has a `try`.
    pub has_handlers: bool,
    /// It calls `exceptions` on some stream.
    has_throwing_streams: bool,
}

impl<'a, 'p> Throwing<'a, 'p> {
    pub fn new(whole: &'p Whole<'p>, reach: &'a Reach<'p>) -> Self {
        let (mut has_handlers, mut has_throwing_streams) = (false, false);
        for function in &whole.program.functions {
            Node::Stmt(&function.body).walk(&mut |node| match node {
                Node::Stmt(stmt) => has_handlers |= is_try(stmt),
                Node::Expr(Expr { kind: ExprKind::Call { callee, .. }, .. }) => {
                    has_throwing_streams |= Name::of(callee).is("basic_ios::exceptions");
                }
                Node::Expr(_) => {}
            });
        }
        Self { whole, reach, has_handlers, has_throwing_streams }
    }

    pub fn caught_outside(&self, step: &Step) -> Option<Thrower> {
        if !self.reach.is_tried {
            return None;
        }
        self.thrower(step).filter(|&thrower| {
            step.caught < if thrower == Thrower::Library { Caught::Standard } else { Caught::Everything }
        })
    }

    pub fn thrower(&self, step: &Step) -> Option<Thrower> {
        match &step.expr.kind {
            ExprKind::Call { callee, arguments } => self.of_call(step, callee, arguments),
            ExprKind::Barrier(Barrier::Exception, _) if step.expr.ty == Type::Void => Some(Thrower::Program),
            ExprKind::Barrier(Barrier::NotUnderstood(_), _) => Some(Thrower::Unseen),
            _ => None,
        }
    }

    fn of_call(&self, step: &Step, callee: &Callee, arguments: &[Expr]) -> Option<Thrower> {
        let name = Name::of(callee);
        if matches!(callee, Callee::External { never_throws: true, .. }) || name.is_destructor() {
            return None;
        }
        let throws = match self.whole.library_call(callee, arguments) {
            Library::Blocked(_) if !name.is_cpp => return Some(Thrower::Unseen),
            // It stands for the call of an empty one.
            _ if name.whole.starts_with("function::operator()") => return Some(Thrower::Unseen),
            Library::Blocked(_) if name.is(RETHROWERS) => return Some(Thrower::Program),
            Library::Blocked(_) if is_on_a_stream(name) => {
                self.has_throwing_streams || self.uses_a_given_object(step)
            }
            Library::Blocked(_) => !name.is(QUIET_FUNCTIONS),
            _ => self.whole.caught_exception(step.function, step.expr, step.expr.span).is_some(),
        };
        throws.then_some(Thrower::Library)
    }

    /// Code out of sight may have told such a stream to throw.
    fn uses_a_given_object(&self, step: &Step) -> bool {
        let mut own = self.reach.in_loop().filter(|used| std::ptr::eq(used.expr, step.expr));
        own.any(|used| used.write && matches!(used.place.object, Object::Given(_)))
    }
}

/// A stream turns its failures into flags. Its buffer does not.
pub fn is_on_a_stream(name: Name) -> bool {
    name.is_of_a_stream() && !name.is_of("basic_streambuf")
        || name.is("operator<< operator>> __ostream_insert getline endl flush")
}
