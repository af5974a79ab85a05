//! Constructors for the IR. What they make is not verbatim until [`Expr::written_as`] says so.

mod extremes;

use crate::frontend::syntax::Node;
use crate::ir::{
    Absence, Barrier, BinaryOp, Callee, Conduct, Expr, ExprKind, Failure, Loop, LoopKind, SUMMARISED, Span,
    Standard, Stmt, StmtKind, Stride, Summary, Type,
};

pub const INT: Type = Type::Int { bits: 32, signed: true };

pub fn made(kind: ExprKind, ty: Type, span: Span) -> Expr {
    Expr { kind, ty, span, verbatim: false, qualified: false }
}

pub fn int(value: i128, ty: Type, span: Span) -> Expr {
    made(ExprKind::Int(value), ty, span)
}

pub fn unspecified(operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
    made(ExprKind::Unspecified(operands), ty, span)
}

pub fn barrier(why: Barrier, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
    made(ExprKind::Barrier(why, operands), ty, span)
}

pub fn not_understood(what: &str, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
    barrier(Barrier::NotUnderstood(what.to_owned()), operands, ty, span)
}

pub fn call(callee: Callee, arguments: Vec<Expr>, ty: Type, span: Span) -> Expr {
    made(ExprKind::Call { callee, arguments }, ty, span)
}

/// A standard function that runs no other code.
pub fn system_function(name: impl Into<String>, read_only: &[u32]) -> Callee {
    standard_function(name.into(), Some(Standard::default()), read_only)
}

pub fn standard_function(name: String, standard: Option<Standard>, read_only: &[u32]) -> Callee {
    let (standard, read_only) = (standard.map(Box::new), read_only.to_vec());
    Callee::External {
        name,
        system: true,
        stateless: false,
        never_throws: false,
        standard,
        read_only,
        unmodelled: None,
        absence: Absence::Other,
    }
}

pub fn binary(op: BinaryOp, left: Expr, right: Expr, ty: Type) -> Expr {
    let span = left.span;
    made(ExprKind::Binary(op, left.into(), right.into()), ty, span)
}

pub fn conditional(condition: Expr, then: Expr, otherwise: Expr, ty: Type) -> Expr {
    let span = condition.span;
    made(ExprKind::Conditional(condition.into(), then.into(), otherwise.into()), ty, span)
}

pub fn assign(target: Expr, value: Expr) -> Expr {
    let (ty, span) = (target.ty, target.span);
    made(ExprKind::Assign { target: target.into(), value: value.into() }, ty, span)
}

/// Like a comma, it keeps a place a place.
pub fn sequence(stmts: Vec<Stmt>, last: Expr) -> Expr {
    let (ty, span) = (last.ty, last.span);
    match (stmts.is_empty(), last.is_place()) {
        (true, _) => last,
        (false, true) => sequence(stmts, last.address()).pointee(ty),
        (false, false) => made(ExprKind::Sequence(stmts, last.into()), ty, span),
    }
}

/// Effects that happen an unknown number of times, such as once for each element of an array.
pub fn repeated(effects: Vec<Expr>, span: Span) -> Vec<Expr> {
    if effects.is_empty() {
        return effects;
    }
    let looped = any_number_of_times(effects.into_iter().map(Expr::statement).collect(), span);
    vec![sequence(vec![looped], nothing(span))]
}

pub fn any_number_of_times(body: Vec<Stmt>, span: Span) -> Stmt {
    let (condition, body) =
        (Some(unspecified(Vec::new(), Type::Bool, span)), stmt(StmtKind::Block(body), span));
    let looped =
        Loop { kind: LoopKind::Implied, span, verbatim: false, init: None, condition, step: None, body };
    stmt(StmtKind::Loop(looped.into()), span)
}

pub fn perhaps(then: Stmt, span: Span) -> Stmt {
    stmt(StmtKind::If(unspecified(Vec::new(), Type::Bool, span), then.into(), None), span)
}

pub fn nothing(span: Span) -> Expr {
    unspecified(Vec::new(), Type::Void, span)
}

/// A call that does what the summary says.
pub fn summarised(name: &str, summary: Summary, arguments: Vec<Expr>, span: Span) -> Expr {
    let standard = Standard { summary: Some(summary), ..Standard::default() };
    call(standard_function(format!("{name}{SUMMARISED}"), Some(standard), &[]), arguments, Type::Void, span)
}

/// The call of a function that only looks at these values, and may throw.
pub fn may_throw(name: &str, values: Vec<Expr>, span: Span) -> Stmt {
    let conduct = Conduct { throws: Some(Failure::BadArgument), ..Conduct::default() };
    summarised(name, Summary { uses: Vec::new(), conduct }, values, span).statement()
}

pub fn stmt(kind: StmtKind, span: Span) -> Stmt {
    Stmt { kind, span }
}

/// One statement for the list: its only member, or a block.
pub fn single(stmts: Vec<Stmt>, span: Span) -> Stmt {
    match <[Stmt; 1]>::try_from(stmts) {
        Ok([only]) => only,
        Err(stmts) => stmt(StmtKind::Block(stmts), span),
    }
}

pub fn bytes(count: u64) -> Stride {
    Stride::Known { bytes: count, extents: Vec::new() }
}

fn wrapped(value: i128, ty: Type) -> Option<i128> {
    let (least, greatest) = ty.limits()?;
    let within = value.checked_sub(least)?.rem_euclid(greatest - least + 1) + least;
    Some(if ty == Type::Bool { (value != 0).into() } else { within })
}

impl Expr {
    pub(super) fn written_as(mut self, node: &Node<'_>) -> Expr {
        (self.span, self.verbatim) = (node.span, node.verbatim);
        self
    }

    /// For an operand that had a node's text only until it became a part of something larger.
    pub(super) fn unwritten(mut self) -> Expr {
        self.verbatim = false;
        self
    }

    pub(super) fn statement(self) -> Stmt {
        let span = self.span;
        stmt(StmtKind::Expr(self.loaded_unless_aggregate()), span)
    }

    /// A discarded place is not read, but the IR has no bare places.
    fn loaded_unless_aggregate(self) -> Expr {
        if self.is_place() && !self.ty.is_scalar() { self.address() } else { self.loaded() }
    }

    pub(super) fn as_int(&self) -> Option<i128> {
        if let ExprKind::Int(value) = self.kind { Some(value) } else { None }
    }

    /// The value of a place; a value stays as it is.
    pub(super) fn loaded(self) -> Expr {
        if !self.is_place() {
            return self;
        }
        let (ty, span, verbatim) = (self.ty, self.span, self.verbatim);
        // A conditional or a temporary that is only read need not take any address.
        let kind = match self.kind {
            ExprKind::Deref(pointer) if pointer.is_choice_of_places(ty) => pointer.into_loads(ty).kind,
            _ => ExprKind::Load(self.into()),
        };
        Expr { verbatim, ..made(kind, ty, span) }
    }

    fn is_choice_of_places(&self, ty: Type) -> bool {
        let is_place = |part: &Expr| match &part.kind {
            ExprKind::AddressOf(place) => place.ty == ty,
            _ => part.is_choice_of_places(ty),
        };
        match &self.kind {
            ExprKind::Conditional(_, then, otherwise) => is_place(then) && is_place(otherwise),
            ExprKind::Sequence(_, last) => is_place(last),
            _ => extremes::is_extreme(self, ty),
        }
    }

    fn into_loads(self, ty: Type) -> Expr {
        let kind = match self.kind {
            ExprKind::AddressOf(place) => return place.loaded(),
            ExprKind::Conditional(condition, then, otherwise) => {
                ExprKind::Conditional(condition, then.into_loads(ty).into(), otherwise.into_loads(ty).into())
            }
            ExprKind::Sequence(stmts, last) => ExprKind::Sequence(stmts, last.into_loads(ty).into()),
            other => extremes::by_value(other, ty),
        };
        made(kind, ty, self.span)
    }

    /// The address of a place.
    pub(super) fn address(self) -> Expr {
        let span = self.span;
        match self.kind {
            // The front end's own dereference is undone; one that the source shows is kept for its text.
            ExprKind::Deref(pointer) if !self.verbatim => *pointer,
            ExprKind::Deref(pointer)
                if matches!(pointer.kind, ExprKind::Literal(_) | ExprKind::Sequence(..)) =>
            {
                *pointer
            }
            _ => made(ExprKind::AddressOf(self.into()), Type::Pointer, span),
        }
    }

    /// The place that a pointer value points at.
    pub(super) fn pointee(self, ty: Type) -> Expr {
        let span = self.span;
        made(ExprKind::Deref(self.into()), ty, span)
    }

    pub(super) fn offset(self, index: Expr, stride: Stride) -> Expr {
        let span = self.span;
        made(ExprKind::Offset { pointer: self.into(), index: index.into(), stride }, Type::Pointer, span)
    }

    /// A pointer into the same object, at a distance that is not known.
    pub(super) fn offset_by_unknown(self, stride: Stride) -> Expr {
        let index = unspecified(Vec::new(), Type::INDEX, self.span);
        self.offset(index, stride)
    }

    /// A scalar value converted implicitly.
    pub(super) fn converted(self, ty: Type) -> Expr {
        if self.ty == ty || !ty.is_scalar() {
            return self;
        }
        let (span, verbatim) = (self.span, self.verbatim);
        let kind = match self.as_int() {
            Some(0) if ty == Type::Pointer => ExprKind::Int(0),
            value => match value.and_then(|value| wrapped(value, ty)) {
                Some(value) => ExprKind::Int(value),
                None => ExprKind::Cast(self.into()),
            },
        };
        Expr { verbatim, ..made(kind, ty, span) }
    }

    pub(super) fn negated_index(self) -> Expr {
        let index = self.converted(Type::INDEX);
        let span = index.span;
        match index.as_int() {
            Some(value) => int(-value, Type::INDEX, span),
            None => made(ExprKind::Unary(crate::ir::UnaryOp::Negate, index.into()), Type::INDEX, span),
        }
    }
}

pub fn zero(ty: Type, span: Span) -> Expr {
    match ty {
        Type::Aggregate { .. } => made(ExprKind::Compound(Vec::new()), ty, span),
        Type::Float { .. } => made(ExprKind::Float(0.0), ty, span),
        _ => int(0, INT, span).converted(ty),
    }
}

pub fn increment(index: Expr) -> Expr {
    let span = index.span;
    let (target, value) = (index.into(), int(1, Type::INDEX, span).into());
    let update = ExprKind::Update {
        op: BinaryOp::Add,
        target,
        value,
        computed: Type::INDEX,
        stride: None,
        postfix: true,
    };
    made(update, Type::INDEX, span)
}

/// Runs the body for each value of an index, which `init` declares as zero, below a count.
pub fn counting(init: Stmt, index: Expr, count: Expr, body: Stmt) -> Stmt {
    let (span, condition) = (body.span, binary(BinaryOp::Lt, index.clone().loaded(), count, Type::Bool));
    let (init, condition, step) = (Some(init), Some(condition), Some(increment(index)));
    let looped = Loop { kind: LoopKind::Implied, span, verbatim: false, init, condition, step, body };
    stmt(StmtKind::Loop(looped.into()), span)
}
