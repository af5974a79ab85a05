//! Expressions other than operators and calls, and the ways in which an expression is used.

use super::build::{self, barrier, conditional, int, made, not_understood, sequence, unspecified};
use super::types::{object_type, value_type};
use super::{Lowering, is_function, layout, parts, scopes};
use crate::frontend::clang::{Constant, Cursor, Trait, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{Barrier, Class, Expr, ExprKind, METHOD_POINTER, Rewriter, Span, Type, VarId};
use clang_sys::*;

/// How far default arguments and default member initialisers are expanded within each other.
const EXPANSION_LIMIT: u32 = 8;

impl<'u> Lowering<'u> {
    /// The expression's value: a place is loaded, and an array decays.
    pub(super) fn value(&mut self, node: &Node<'u>) -> Expr {
        let expr = self.expr(node);
        self.read(expr, node)
    }

    /// The value, converted to `ty` where Clang's tree does not say so.
    pub(super) fn value_as(&mut self, node: &Node<'u>, ty: Ty<'u>) -> Expr {
        match node.kind {
            CXCursor_InitListExpr => self.braced_value(ty, node),
            _ => self.value(node).converted(value_type(ty)),
        }
    }

    pub(super) fn read(&mut self, expr: Expr, node: &Node<'u>) -> Expr {
        if !expr.is_place() {
            return expr;
        }
        let (ty, span, verbatim) = (expr.ty, expr.span, expr.verbatim);
        if !ty.is_scalar() && node.stripped().ty().is_array() {
            return Expr { span, verbatim, ..expr.address() };
        }
        if let Some(why) = ordered_access(node) {
            return Expr { verbatim, ..barrier(why, vec![expr.address()], ty, span) };
        }
        match expr.as_variable().and_then(|variable| self.constants.get(&variable)) {
            Some(&value) => Expr { verbatim, ..int(value, ty, span) },
            None => expr.loaded(),
        }
    }

    /// An expression that is evaluated only for its effects.
    pub(super) fn discarded(&mut self, node: &Node<'u>) -> Expr {
        let expr = self.expr(node);
        match expr.kind {
            // The object that a call refers to is not read.
            ExprKind::Deref(pointer) if node.stripped().kind == CXCursor_CallExpr => *pointer,
            _ => self.read(expr, node),
        }
    }

    /// What a reference to the expression holds.
    pub(super) fn address(&mut self, node: &Node<'u>) -> Expr {
        let expr = self.expr(node);
        if node.ty().is_function() && !expr.is_place() { expr } else { self.address_of(expr) }
    }

    pub(super) fn place(&mut self, node: &Node<'u>) -> Expr {
        let expr = self.expr(node);
        self.as_place(expr)
    }

    pub(super) fn as_place(&mut self, expr: Expr) -> Expr {
        let ty = expr.ty;
        if expr.is_place() { expr } else { self.address_of(expr).pointee(ty) }
    }

    /// The address of a place, of what an assignment changes, or of a temporary that holds a value.
    pub(super) fn address_of(&mut self, mut expr: Expr) -> Expr {
        if expr.is_place() {
            return expr.address();
        }
        let span = expr.span;
        let assigns = self.cpp && may_be_lvalue(&expr);
        match &mut expr.kind {
            ExprKind::Assign { target, .. } | ExprKind::Update { target, postfix: false, .. } if self.cpp => {
                if target.as_variable().is_some() {
                    let address = (**target).clone().address();
                    return sequence(vec![expr.statement()], address);
                }
                let (declaration, pointer) = self.store_hidden("target", (**target).clone().address());
                **target = pointer.clone().loaded().pointee(target.ty);
                sequence(vec![declaration, expr.statement()], pointer.loaded())
            }
            ExprKind::Sequence(..) | ExprKind::Conditional(..) if assigns => {
                not_understood("a reference to the result of an assignment", vec![expr], Type::Pointer, span)
            }
            // It stands for an object that may be anywhere.
            ExprKind::Barrier(..) => Expr { ty: Type::Pointer, ..expr },
            _ => {
                let (declaration, place) = self.store_hidden("temporary", expr);
                sequence(vec![declaration], place.address())
            }
        }
    }

    /// The expression as a place if it names one, else as a value.
    pub(super) fn expr(&mut self, node: &Node<'u>) -> Expr {
        if let Some(element) = self.range_element(node) {
            return element;
        }
        let ty = node.ty();
        // A library's templates choose their ways by constants.
        let may_fold = matches!(node.kind, CXCursor_DeclRefExpr | CXCursor_MemberRefExpr | CXCursor_CallExpr);
        if self.frame.is_of_a_library
            && may_fold
            && !ty.is_record()
            && node.cursor.has(Trait::Constant)
            && let Some(value) = constant(node)
        {
            return value;
        }
        let expr = match node.kind {
            CXCursor_ParenExpr | CXCursor_GenericSelectionExpr => return self.transparent(node),
            CXCursor_UnexposedExpr => match node.implicit_operand() {
                Some(operand) => return self.implicit_conversion(node, operand),
                None => self.unexposed(node),
            },
            CXCursor_IntegerLiteral
            | CXCursor_FloatingLiteral
            | CXCursor_CharacterLiteral
            | CXCursor_CXXBoolLiteralExpr
            | CXCursor_ImaginaryLiteral
            | CXCursor_SizeOfPackExpr
            | CXCursor_ConceptSpecializationExpr
            | CXCursor_RequiresExpr => {
                constant(node).unwrap_or(unspecified(Vec::new(), value_type(ty), node.span))
            }
            CXCursor_UnaryExpr => constant(node).unwrap_or_else(|| self.variable_size(node)),
            CXCursor_CXXNullPtrLiteralExpr | CXCursor_GNUNullExpr => int(0, value_type(ty), node.span),
            CXCursor_StringLiteral => {
                made(ExprKind::Literal(Some(node.cursor.name())), Type::Pointer, node.span)
                    .pointee(object_type(ty))
            }
            CXCursor_AddrLabelExpr => made(ExprKind::Literal(None), Type::Pointer, node.span),
            CXCursor_DeclRefExpr => self.reference_to(node),
            CXCursor_MemberRefExpr => self.member(node),
            CXCursor_CXXThisExpr => {
                self.this(node.span).map_or_else(|| self.unknown("`this`", node), |(this, _)| this)
            }
            CXCursor_ArraySubscriptExpr => self.subscript(node),
            CXCursor_UnaryOperator if node.cursor.unary_operator() == CXUnaryOperator_Extension => {
                return self.transparent(node);
            }
            CXCursor_UnaryOperator => self.unary(node),
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => self.binary(node),
            CXCursor_ConditionalOperator => self.conditional(node),
            CXCursor_CStyleCastExpr
            | CXCursor_CXXStaticCastExpr
            | CXCursor_CXXConstCastExpr
            | CXCursor_CXXReinterpretCastExpr
            | CXCursor_CXXDynamicCastExpr
            | CXCursor_CXXFunctionalCastExpr => self.explicit_cast(node),
            CXCursor_BuiltinBitCastExpr => {
                let operands = node.last_operand().map(|operand| self.value(operand));
                unspecified(operands.into_iter().collect(), object_type(ty), node.span)
            }
            CXCursor_CompoundLiteralExpr => match node.last_operand() {
                Some(list) if !ty.is_variably_modified() => self.temporary(ty, list),
                _ => self.unknown("a compound literal", node),
            },
            CXCursor_InitListExpr | CXCursor_CXXParenListInitExpr if object_type(ty).is_scalar() => {
                self.braced_value(ty, node)
            }
            CXCursor_InitListExpr | CXCursor_CXXParenListInitExpr => self.temporary(ty, node),
            CXCursor_StmtExpr => self.statement_expression(node),
            CXCursor_CallExpr => self.call(node),
            CXCursor_LambdaExpr => self.lambda(node),
            CXCursor_CXXNewExpr => self.new_object(node),
            CXCursor_CXXDeleteExpr => self.delete_object(node),
            CXCursor_CXXThrowExpr => {
                if let Some(thrown) = self.frame.is_of_a_library.then(|| self.library_throw(node)).flatten() {
                    return thrown;
                }
                let operands = node.last_operand().map(|operand| self.value(operand));
                barrier(Barrier::Exception, operands.into_iter().collect(), Type::Void, node.span)
            }
            Node::TOO_DEEP => self.unknown("an expression that is nested too deeply", node),
            _ => self.unknown(&node.cursor.kind_name(), node),
        };
        expr.written_as(node)
    }

    pub(super) fn unknown(&mut self, what: &str, node: &Node<'u>) -> Expr {
        not_understood(what, self.mentioned(node), value_type(node.ty()), node.span)
    }

    pub(super) fn this(&self, span: Span) -> Option<(Expr, Ty<'u>)> {
        self.frame.this.clone().map(|(this, class)| (moved_to(this, span), class))
    }

    pub(super) fn tree_at(&mut self, code: Cursor<'u>, span: Span) -> Node<'u> {
        if self.frame.is_of_a_library { Node::bare(code) } else { self.sources.tree_at(code, span) }
    }

    /// Lowers code that is written elsewhere, as if it stood at `span`.
    pub(super) fn expand<T>(
        &mut self,
        code: Cursor<'u>,
        span: Span,
        lower: impl FnOnce(&mut Self, &Node<'u>) -> T,
    ) -> Option<T> {
        if self.expansions >= EXPANSION_LIMIT {
            return None;
        }
        let node = self.tree_at(code, span);
        self.expansions += 1;
        let lowered = lower(self, &node);
        self.expansions -= 1;
        Some(lowered)
    }

    /// Parentheses, `__extension__`, and a `_Generic` whose choice its type gives away.
    fn transparent(&mut self, node: &Node<'u>) -> Expr {
        let skipped = usize::from(node.kind == CXCursor_GenericSelectionExpr);
        let fits = |operand: &&Node<'u>| skipped == 0 || operand.ty().is_like(node.ty());
        match node.operands().into_iter().skip(skipped).filter(fits).collect::<Vec<_>>().as_slice() {
            [operand] => match self.expr(operand) {
                inner if inner.verbatim && skipped == 0 => inner,
                inner => inner.written_as(node),
            },
            _ => self.unknown("a `_Generic` selection", node).written_as(node),
        }
    }

    fn implicit_conversion(&mut self, node: &Node<'u>, operand: &Node<'u>) -> Expr {
        let (from, to) = (operand.ty(), node.ty());
        if matches!(from.kind(), CXType_Vector | CXType_ExtVector) && !from.is_like(to) {
            if self.frame.is_of_a_library {
                return unspecified(vec![self.value(operand)], object_type(to), node.span);
            }
            return self.unknown("a conversion of a SIMD vector", node);
        }
        if node.cursor.has(Trait::MakesAList) {
            return self.list_of(operand, to).written_as(node);
        }
        let inner = self.expr(operand);
        let converted = if from.is_like(to) || from.is_array() && to.is_array() {
            inner
        } else if from.is_record() && to.is_record() {
            layout::place_as_class(self.as_place(inner), from, to)
        } else if from.is_function() {
            inner
        } else {
            let value = self.read(inner, operand);
            self.convert(value, from, to)
        };
        if converted.verbatim { converted } else { converted.written_as(node) }
    }

    fn convert(&mut self, value: Expr, from: Ty<'u>, to: Ty<'u>) -> Expr {
        match (value_type(to), from.pointee().zip(to.pointee())) {
            (Type::Pointer, Some((from, to))) if self.cpp && value.as_int().is_none() => {
                // A library's casts are mostly those of `this`, and the summary compares no pointers.
                match self.frame.is_of_a_library
                    || value.loaded_variable().is_some_and(|it| self.declared(it).name == "this")
                {
                    true if from.is_record() && to.is_record() && !from.is_like(to) => {
                        layout::place_as_class(value.pointee(object_type(from)), from, to).address()
                    }
                    _ => layout::pointer_as_class(value, from, to),
                }
            }
            // Another class's pointer to a method moves `this`.
            _ if from.method().and(to.method()).is_some() && !from.is_like(to) => {
                let span = value.span;
                not_understood(METHOD_POINTER, vec![value], value_type(to), span)
            }
            (ty @ Type::Aggregate { .. }, _) if ty != value.ty => {
                let span = value.span;
                unspecified(vec![value], ty, span)
            }
            (ty, _) => value.converted(ty),
        }
    }

    fn explicit_cast(&mut self, node: &Node<'u>) -> Expr {
        let operands = node.operands();
        let Some((operand, lengths)) = operands.split_last() else { return self.unknown("a cast", node) };
        let (from, to) = (operand.ty(), node.ty());
        let ty = value_type(to);
        if ty == Type::Void {
            return match self.expr(operand) {
                // `(void) unused` neither reads the variable nor takes its address.
                inner if inner.as_variable().is_some() && ordered_access(operand).is_none() => {
                    unspecified(Vec::new(), ty, node.span)
                }
                inner => made(ExprKind::Cast(self.read(inner, operand).into()), ty, node.span),
            };
        }
        if node.kind == CXCursor_CXXDynamicCastExpr {
            return self.dynamic_cast(node, operand);
        }
        let extents = self.declare_extents(node.cursor.written_type(), lengths, false);
        let inner = self.expr(operand);
        if self.cpp && node.cursor.has(Trait::RefersToAnObject) {
            let place = self.as_place(inner);
            return match node.kind {
                _ if from.is_like(to) => place,
                CXCursor_CXXReinterpretCastExpr => place.address().pointee(object_type(to)),
                _ if from.is_record() && to.is_record() => layout::place_as_class(place, from, to),
                _ => place.address().pointee(object_type(to)),
            };
        }
        // The operand is the new object itself.
        if self.cpp && to.is_record() && from.is_like(to) && inner.is_place() {
            return inner;
        }
        let value = self.read(inner, operand);
        let value = match node.kind {
            CXCursor_CXXReinterpretCastExpr if to.method().is_none() => value.converted(ty),
            _ => self.convert(value, from, to),
        };
        // Even a cast that changes nothing has text of its own, which must not be taken for its operand's.
        let wraps = match &value.kind {
            ExprKind::Int(_) => false,
            ExprKind::Cast(inner) => {
                inner.span != value.span || inner.ty != value_type(from) || inner.ty == ty
            }
            _ => ty.is_scalar(),
        };
        sequence(extents, if wraps { made(ExprKind::Cast(value.into()), ty, node.span) } else { value })
    }

    /// It leads into the same object, unless it gives null or throws.
    fn dynamic_cast(&mut self, node: &Node<'u>, operand: &Node<'u>) -> Expr {
        let (is_reference, span) = (node.cursor.has(Trait::RefersToAnObject), node.span);
        let pointer = if is_reference { self.address(operand) } else { self.value(operand) };
        let (declaration, pointer) = self.store_hidden("object", pointer);
        let table = pointer.clone().loaded().pointee(Type::Pointer).loaded().converted(Type::Bool);
        let [from, to] = [operand, node].map(|it| it.ty().pointee().unwrap_or(it.ty()));
        let found = match super::members::base_offset(to, from) {
            Some(0) => pointer.loaded(),
            _ => pointer.loaded().offset_by_unknown(build::bytes(1)),
        };
        if is_reference {
            return sequence(
                vec![declaration, build::may_throw("dynamic_cast", vec![table], span)],
                found.pointee(object_type(to)),
            );
        }
        let maybe = |then: Expr, ty| {
            conditional(unspecified(Vec::new(), Type::Bool, span), then, int(0, ty, span), ty)
        };
        sequence(vec![declaration, maybe(table, Type::Bool).statement()], maybe(found, Type::Pointer))
    }

    fn unexposed(&mut self, node: &Node<'u>) -> Expr {
        let operands = node.operands();
        let ty = value_type(node.ty());
        if let Some(&[Some(written)]) =
            node.cursor.has(Trait::Borrowed).then(|| node.cursor.parts()).as_deref()
        {
            let lowered = self.expand(written, node.span, |this, node| this.expr(node));
            return lowered.unwrap_or_else(|| self.unknown("a default argument", node));
        }
        if node.cursor.has(Trait::Zeroes) {
            return super::build::zero(object_type(node.ty()), node.span);
        }
        let keyword = self.sources.first_word(node.cursor).filter(|_| !node.placeless).unwrap_or_default();
        match operands.as_slice() {
            [condition, then, otherwise] if keyword == b"__builtin_choose_expr" => {
                let chosen =
                    if constant(condition).and_then(|c| c.as_int()) == Some(0) { otherwise } else { then };
                self.expr(chosen)
            }
            _ if [&b"__atomic_"[..], b"__c11_atomic_"].iter().any(|prefix| keyword.starts_with(prefix)) => {
                barrier(Barrier::Atomic, self.mentioned(node), ty, node.span)
            }
            // `a ?: b` lists `a` three times.
            [first, _, again, otherwise] if first.span == again.span => {
                let value = self.value(first);
                let (declaration, place) = self.store_hidden("tested", value);
                let (then, otherwise) = (place.clone().loaded().converted(ty), self.value(otherwise));
                sequence(vec![declaration], conditional(place.loaded(), then, otherwise, ty))
            }
            _ if self.frame.is_of_a_library
                && matches!(keyword, b"__builtin_shufflevector" | b"__builtin_convertvector") =>
            {
                unspecified(operands.into_iter().map(|it| self.value(it)).collect(), ty, node.span)
            }
            _ if keyword == b"__builtin_va_arg" => {
                self.next_argument(node).unwrap_or_else(|| self.unknown("va_arg", node))
            }
            _ => {
                let unevaluated =
                    operands.is_empty() || matches!(keyword, b"noexcept" | b"__builtin_offsetof");
                let null = (operands.is_empty()
                    && !node.placeless
                    && ty == Type::Pointer
                    && node.children.len() == 1)
                    .then(|| int(0, ty, node.span));
                let known = constant(node).or(null).filter(|_| unevaluated);
                known.unwrap_or_else(|| self.unknown("an expression that libclang does not show", node))
            }
        }
    }

    fn is_a_variable(&self, declaration: Cursor<'u>) -> bool {
        declaration.kind() == CXCursor_UnexposedDecl
            && (self.variable_ids.contains_key(&declaration.canonical())
                || declaration.has_static_storage()
                    && declaration.is_in_system_header()
                    && declaration.ty().is_const()
                    && declaration.ty().is_record())
    }

    fn reference_to(&mut self, node: &Node<'u>) -> Expr {
        match node.cursor.referenced() {
            Some(declaration) if self.frame.members.contains_key(&declaration) => {
                self.frame.members[&declaration].clone()
            }
            // An instantiated variable template has no kind of its own.
            Some(declaration)
                if matches!(declaration.kind(), CXCursor_VarDecl | CXCursor_ParmDecl)
                    || self.is_a_variable(declaration) =>
            {
                let is_qualified =
                    node.cursor.extent().0 != node.cursor.location() || !node.children.is_empty();
                self.use_of_variable(declaration, node.span, is_qualified)
            }
            Some(function) if is_function(function) => {
                made(ExprKind::Function(self.callee(function)), Type::Pointer, node.span)
            }
            declaration => match declaration.and_then(|declaration| self.bindings.get(&declaration)) {
                Some(place) => moved_to(place.clone(), node.span),
                None => constant(node).unwrap_or_else(|| self.unknown("a name of an unknown kind", node)),
            },
        }
    }

    /// The object of a member access, as a place, and its class.
    pub(super) fn object_of(&mut self, access: &Node<'u>, member: Cursor<'u>) -> Option<(Expr, Ty<'u>)> {
        // A qualifier's template arguments are children too.
        let is_object = |child: &&Node<'u>| child.ty().pointee().unwrap_or(child.ty()).is_record();
        let Some(object) = access.operands().into_iter().find(is_object) else {
            let (this, class) = self.this(access.span)?;
            let owner = scopes(member).skip(1).find(|scope| !scope.is_anonymous_record())?.ty();
            return Some((layout::place_as_class(this.pointee(object_type(class)), class, owner), owner));
        };
        Some(match object.ty().pointee() {
            Some(class) => (self.value(object).pointee(object_type(class)), class),
            None => (self.place(object), object.ty()),
        })
    }

    fn member(&mut self, node: &Node<'u>) -> Expr {
        let Some(field) = node.cursor.referenced().filter(|member| member.kind() == CXCursor_FieldDecl)
        else {
            // A static member or an enumerator, named through an object.
            let effects = node.operands().into_iter().map(|object| self.expr(object));
            let effects = effects.filter(has_effects).map(Expr::statement).collect();
            return sequence(effects, self.reference_to(node));
        };
        let class = field.parent().map(Cursor::ty).filter(|_| self.frame.is_of_a_library);
        if let Some(class) =
            class.filter(|&it| parts::is_opaque(it) || super::types::class(it) == Class::Cursor)
        {
            let name = super::names::library_name(class).unwrap_or_default();
            return not_understood(
                &format!("a look inside `{name}`"),
                Vec::new(),
                value_type(node.ty()),
                node.span,
            );
        }
        let place = self.object_of(node, field).and_then(|(object, class)| {
            let step = |outer, field: Cursor<'u>| layout::referred(self.field_of(outer, field), field.ty());
            Some(layout::path_to(class, field)?.into_iter().fold(object, step))
        });
        place.unwrap_or_else(|| self.unknown("a member access", node))
    }

    fn conditional(&mut self, node: &Node<'u>) -> Expr {
        let [condition, first, second] = node.children.as_slice() else { return self.unknown("`?:`", node) };
        let (condition, then, otherwise) = (self.value(condition), self.expr(first), self.expr(second));
        let ordered = ordered_access(first).or(ordered_access(second)).is_some();
        if self.cpp && then.is_place() && otherwise.is_place() && then.ty == otherwise.ty && !ordered {
            let ty = then.ty;
            let address = |place: Expr| made(ExprKind::AddressOf(place.into()), Type::Pointer, node.span);
            return conditional(condition, address(then), address(otherwise), Type::Pointer).pointee(ty);
        }
        let (then, otherwise) = (self.read(then, first), self.read(otherwise, second));
        let foldable = [&condition, &then, &otherwise].iter().all(|part| part.as_int().is_some());
        let folded = foldable.then(|| constant(node)).flatten();
        folded.unwrap_or_else(|| conditional(condition, then, otherwise, value_type(node.ty())))
    }

    fn statement_expression(&mut self, node: &Node<'u>) -> Expr {
        let Some(block) = node.children.last() else { return self.unknown("a statement expression", node) };
        let ty = value_type(node.ty());
        match block.children.split_last() {
            Some((last, rest)) if ty != Type::Void && last.cursor.is_expression() => {
                let stmts = self.block(block, rest);
                sequence(stmts, self.value(last))
            }
            _ => sequence(self.block(block, &block.children), unspecified(Vec::new(), ty, node.span)),
        }
    }
}

/// The value that Clang computes for it. The caller must know that it has no effects.
pub fn constant(node: &Node<'_>) -> Option<Expr> {
    let ty = value_type(node.ty());
    match (node.cursor.evaluate()?, ty) {
        (Constant::Int(value), _) if ty.is_integer() => Some(int(value, ty, node.span)),
        (Constant::Float(value), Type::Float { .. }) => Some(made(ExprKind::Float(value), ty, node.span)),
        _ => None,
    }
}

/// Why an access to this place must keep its order, if it must.
pub fn ordered_access(node: &Node<'_>) -> Option<Barrier> {
    let ty = node.stripped().ty();
    match ty.kind() {
        CXType_Atomic => Some(Barrier::Atomic),
        _ => (ty.is_volatile() && !ty.is_array()).then_some(Barrier::Volatile),
    }
}

/// Whether a value may stand for an object, as the result of an assignment does in C++.
fn may_be_lvalue(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Assign { .. } | ExprKind::Update { postfix: false, .. } => true,
        ExprKind::Sequence(_, last) => may_be_lvalue(last),
        ExprKind::Conditional(_, then, otherwise) => {
            [then, otherwise].iter().any(|arm| may_be_lvalue(arm) || arm.ty == Type::Void)
        }
        _ => false,
    }
}

pub fn has_effects(expr: &Expr) -> bool {
    use ExprKind::{Assign, Barrier, Call, Update};
    let mut found = false;
    crate::ir::Node::Expr(expr).each_expr(&mut |part| {
        found |= matches!(part.kind, Assign { .. } | Update { .. } | Call { .. } | Barrier(..));
    });
    found
}

/// A copy of an expression, to stand at `span`.
pub fn moved_to(mut expr: Expr, span: Span) -> Expr {
    struct Mover(Span);
    impl Rewriter for Mover {
        fn span(&mut self, span: &mut Span) {
            *span = self.0;
        }
        fn variable(&mut self, _: &mut VarId) {}
        fn expr(&mut self, expr: &mut Expr) {
            expr.verbatim = false;
        }
    }
    expr.rewrite(&mut Mover(span));
    expr
}
