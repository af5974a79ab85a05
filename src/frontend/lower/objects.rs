//! The life of an object: initialisation, construction, copying and destruction.

use super::build::{self, assign, call, not_understood, repeated, sequence, stmt, zero};
use super::call_parts::{arguments_of, named_function};
use super::types::object_type;
use super::{Lowering, classes, layout, lists, members, names, parts, smart_pointers};
use crate::frontend::clang::{Cursor, Relation, Trait, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{Barrier, Expr, ExprKind, Span, Stmt, StmtKind, Type};
use clang_sys::*;
use itertools::Itertools;

/// The expression that makes the object itself, under the nodes that only mark temporaries.
fn maker<'n, 'u>(node: &'n Node<'u>) -> &'n Node<'u> {
    let inner = match node.kind {
        CXCursor_ParenExpr | CXCursor_CXXFunctionalCastExpr | CXCursor_CompoundLiteralExpr => {
            node.last_operand()
        }
        _ => node.implicit_operand(),
    };
    inner.filter(|inner| inner.ty().is_like(node.ty())).map_or(node, maker)
}

impl<'u> Lowering<'u> {
    /// The effects that give `place`, of type `ty`, its first value from `source`.
    pub(super) fn initialize(&mut self, place: Expr, ty: Ty<'u>, source: &Node<'u>) -> Vec<Expr> {
        if let Some(&[Some(written)]) =
            maker(source).cursor.has(Trait::Borrowed).then(|| maker(source).cursor.parts()).as_deref()
        {
            let lowered = self.expand(written, source.span, |this, node| this.initialize(place, ty, node));
            return lowered.unwrap_or_else(|| vec![self.unknown("a default member initialiser", source)]);
        }
        if ty.is_reference() {
            let listed = source.last_operand().filter(|one| {
                source.kind == CXCursor_InitListExpr
                    && source.children.len() == 1
                    && one.ty().is_like(source.ty())
            });
            return vec![assign(place.unwritten(), self.address(listed.unwrap_or(source)))];
        }
        let made_by = maker(source);
        let value = match made_by.kind {
            _ if made_by.is_absent() => zero(place.ty, source.span),
            _ if place.ty.is_scalar() => self.value_as(source, ty),
            CXCursor_InitListExpr | CXCursor_CXXParenListInitExpr if lists::names_its_object(made_by) => {
                return self.initialize_in_order(place, ty, made_by);
            }
            CXCursor_InitListExpr | CXCursor_CXXParenListInitExpr => {
                self.braced_value(ty, made_by).written_as(made_by)
            }
            CXCursor_CallExpr if !self.is_range_element(made_by) => match named_function(made_by) {
                Some(function) if function.kind() == CXCursor_Constructor => {
                    return self.construct_each(place, ty, made_by, function);
                }
                _ => self.invoke(made_by).written_as(made_by).loaded(),
            },
            _ if made_by.cursor.has(Trait::CopiesAnArray) => return self.copy_array(place, ty, made_by),
            _ if ty.is_array() => self.array_value(ty, made_by),
            _ => self.value(source),
        };
        if ty.is_volatile() {
            return vec![build::barrier(
                Barrier::Volatile,
                vec![place.address(), value],
                Type::Void,
                source.span,
            )];
        }
        vec![assign(place, value)]
    }

    /// For a capture, a structured binding or a member that the compiler copies.
    fn copy_array(&mut self, place: Expr, ty: Ty<'u>, copy: &Node<'u>) -> Vec<Expr> {
        let original = copy.cursor.parts().pop().flatten().filter(|_| classes::copies_trivially(ty));
        let original = original.and_then(|it| self.expand(it, copy.span, |this, node| this.place(node)));
        vec![match original {
            Some(original) => assign(place, original.loaded()),
            None => self.unknown("a copy of an array", copy),
        }]
    }

    /// A place for a new object that lives until the end of its scope.
    pub(super) fn temporary(&mut self, ty: Ty<'u>, source: &Node<'u>) -> Expr {
        self.temporary_with(ty, source.span, |this, place| this.initialize(place, ty, source))
    }

    pub(super) fn temporary_with(
        &mut self,
        ty: Ty<'u>,
        span: Span,
        initialize: impl FnOnce(&mut Self, Expr) -> Vec<Expr>,
    ) -> Expr {
        let (declaration, place) = self.new_hidden_object(ty, span, initialize);
        let due =
            self.destroy(place.clone(), ty).into_iter().map(|call| stmt(StmtKind::Deferred(call), span));
        sequence(std::iter::once(declaration).chain(due).collect(), place)
    }

    pub(super) fn new_hidden_object(
        &mut self,
        ty: Ty<'u>,
        span: Span,
        initialize: impl FnOnce(&mut Self, Expr) -> Vec<Expr>,
    ) -> (Stmt, Expr) {
        let (variable, place) = self.hidden("temporary", object_type(ty), span);
        if !self.frame.is_of_a_library {
            let described = self.described(variable);
            (described.trivial, described.class) = (classes::is_trivial(ty), super::types::class(ty));
            (described.makeup, described.holdings) = (super::holdings::makeup(ty), super::holdings::of(ty));
        }
        let initializers = initialize(self, place.clone());
        (stmt(StmtKind::Declare(variable, initializers), span), place)
    }

    /// The value of a new object that becomes part of something else, which will destroy it.
    pub(super) fn object_value(&mut self, ty: Ty<'u>, source: &Node<'u>) -> Expr {
        let (declaration, place) =
            self.new_hidden_object(ty, source.span, |this, at| this.initialize(at, ty, source));
        if let StmtKind::Declare(_, initializers) = &declaration.kind
            && let [Expr { kind: ExprKind::Assign { target, value }, .. }] = initializers.as_slice()
            && target.as_variable() == place.as_variable()
        {
            return (**value).clone();
        }
        sequence(vec![declaration], place.loaded())
    }

    /// A compiler may make a local variable the result itself, and skip the copy.
    pub(super) fn returned_object(&mut self, ty: Ty<'u>, source: &Node<'u>) -> Expr {
        let (made_by, copy) = (maker(source), self.object_value(ty, source));
        let is_a_copy =
            made_by.kind == CXCursor_CallExpr && named_function(made_by).is_some_and(classes::is_copier);
        let is_local =
            |it: Cursor<'u>| it.kind() == CXCursor_VarDecl && !it.has_static_storage() && it.ty().is_like(ty);
        let original = arguments_of(made_by)
            .first()
            .filter(|_| is_a_copy)
            .map(|it| it.stripped())
            .filter(|it| it.kind == CXCursor_DeclRefExpr && it.cursor.referenced().is_some_and(is_local));
        match original.filter(|_| !self.frame.is_of_a_library && !super::holdings::of(ty).exact.moved) {
            Some(original) => {
                let is_skipped = build::unspecified(Vec::new(), Type::Bool, source.span);
                build::conditional(is_skipped, self.value(original), copy, object_type(ty))
            }
            None => copy,
        }
    }

    /// Applies `each` to the object, or to the elements if it is an array.
    fn for_each_element(
        &mut self,
        place: Expr,
        ty: Ty<'u>,
        each: impl FnOnce(&mut Self, Expr) -> Vec<Expr>,
    ) -> Vec<Expr> {
        if !ty.is_array() {
            return each(self, place);
        }
        let (element, span) = (ty.innermost(), place.span);
        let any =
            place.address().offset_by_unknown(self.size_as_stride(element)).pointee(object_type(element));
        repeated(each(self, any), span)
    }

    fn construct_each(
        &mut self,
        place: Expr,
        ty: Ty<'u>,
        node: &Node<'u>,
        constructor: Cursor<'u>,
    ) -> Vec<Expr> {
        self.for_each_element(place, ty, |this, place| {
            this.construct(place, ty.innermost(), node, constructor)
        })
    }

    fn construct(&mut self, place: Expr, ty: Ty<'u>, node: &Node<'u>, constructor: Cursor<'u>) -> Vec<Expr> {
        let (arguments, span) = (arguments_of(node), node.span);
        // An empty class shares its byte with whatever follows it. A closure's value tells which lambda it is.
        let has_bytes =
            !classes::has(ty, Trait::Empty) || self.is_lambda(constructor) && !self.frame.is_of_a_library;
        let zeroed = (node.cursor.has(Trait::Zeroes) && has_bytes)
            .then(|| assign(place.clone(), zero(place.ty, span)));
        match arguments[..] {
            [source, ..] if node.cursor.has(Trait::Elidable) => return self.initialize(place, ty, source),
            [source]
                if classes::is_copier(constructor)
                    && (constructor.has(Trait::Trivial) || classes::copies_trivially(ty)) =>
            {
                return vec![if has_bytes {
                    assign(place, self.value(source))
                } else {
                    self.address(source)
                }];
            }
            [] if constructor.has(Trait::Trivial) => return Vec::from_iter(zeroed),
            _ => {}
        }
        if let Some(constructed) = self.construct_smart_pointer(&place, ty, constructor, &arguments) {
            return vec![constructed];
        }
        match arguments[..] {
            [functor] if names::library_name(ty).is_some_and(|it| it == "std::function") => {
                let named = self.named_functor(functor);
                self.register_functor(constructor, named);
            }
            _ => self.note_creation(constructor),
        }
        let passed = self.arguments(constructor.ty(), Some(constructor), &arguments, span);
        let all = std::iter::once(place.address()).chain(passed).collect();
        let zeroed = zeroed.filter(|_| !parts::is_opaque(ty));
        zeroed.into_iter().chain([self.direct_call(constructor, all, Type::Void, span)]).collect()
    }

    /// Runs the initialisers of a constructor, written or not. Its tree has the written ones among `children`.
    fn construct_members(
        &mut self,
        constructor: Cursor<'u>,
        children: &[Node<'u>],
        object: Expr,
        ty: Ty<'u>,
    ) -> Vec<Expr> {
        let (mut effects, span) = (Vec::new(), object.span);
        for ((part, _), (value, _)) in constructor.numbered(Relation::Initializers).into_iter().tuples() {
            let Some((part, value)) = part.zip(value) else { continue };
            let place = match part.kind() {
                CXCursor_FieldDecl => {
                    let path = layout::path_to(ty, part).unwrap_or_default();
                    path.into_iter().fold(object.clone(), |outer, field| self.field_of(outer, field))
                }
                _ => layout::place_as_class(object.clone(), ty, part.ty()),
            };
            if let Some(&[Some(inherited)]) =
                value.has(Trait::InheritsAConstructor).then(|| value.parts()).as_deref()
            {
                let own = constructor.arguments().into_iter().map(|it| self.variable(it)).collect_vec();
                let passed = own.into_iter().map(|it| self.place_of(it, span).loaded());
                let arguments = std::iter::once(place.address()).chain(passed).collect();
                effects.push(self.direct_call(inherited, arguments, Type::Void, span));
            } else if let Some(written) =
                children.iter().find(|it| it.cursor.is_expression() && it.cursor.is_same_expression(value))
            {
                effects.extend(self.initialize(place, part.ty(), written));
            } else {
                let lowered =
                    self.expand(value, span, |this, source| this.initialize(place, part.ty(), source));
                effects.extend(lowered.unwrap_or_else(|| {
                    vec![not_understood(
                        "a default member initialiser",
                        vec![object.clone().address()],
                        Type::Void,
                        span,
                    )]
                }));
            }
        }
        effects
    }

    /// The calls that end the life of an object of exactly this type.
    pub(super) fn destroy(&mut self, place: Expr, whole: Ty<'u>) -> Vec<Expr> {
        let ty = whole.innermost();
        if !self.cpp || !classes::destruction_matters(ty) {
            return Vec::new();
        }
        self.for_each_element(place, whole, |this, place| {
            let (span, destructor) = (place.span, classes::destructor(ty));
            if parts::is_opaque(ty) {
                this.note_destruction(ty, span);
            }
            match destructor.filter(|&found| classes::is_provided(found) || found.is_in_system_header()) {
                _ if smart_pointers::ownership(ty).is_some() => vec![this.destroy_smart_pointer(place, ty)],
                Some(found) if this.only_frees(found) => Vec::new(),
                Some(found) if this.frame.is_of_a_library => {
                    vec![this.direct_call(found, vec![place.address()], Type::Void, span)]
                }
                // It runs later than it stands, so it must stay a call.
                Some(found) => vec![call(this.callee(found), vec![place.address()], Type::Void, span)],
                None => this.destroy_members(place, ty),
            }
        })
    }

    fn destroy_members(&mut self, object: Expr, ty: Ty<'u>) -> Vec<Expr> {
        let bases = members::bases(ty)
            .into_iter()
            .map(|base| (layout::place_as_class(object.clone(), ty, base), base));
        let fields =
            ty.fields().into_iter().filter(|it| !classes::is_union(ty) && !layout::is_anonymous_member(*it));
        let parts = bases.chain(fields.map(|field| (layout::field_place(object.clone(), field), field.ty())));
        parts.collect_vec().into_iter().rev().flat_map(|(place, part)| self.destroy(place, part)).collect()
    }

    /// What a constructor does before its body, and a destructor after it.
    pub(super) fn special_member_prologue(
        &mut self,
        function: Cursor<'u>,
        children: &[Node<'u>],
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        let Some((this, ty)) = self.this(span) else { return };
        let object = this.pointee(object_type(ty));
        match function.kind() {
            CXCursor_Destructor => out.extend(
                self.destroy_members(object, ty).into_iter().map(|call| stmt(StmtKind::Deferred(call), span)),
            ),
            CXCursor_Constructor => out.extend(
                self.construct_members(function, children, object, ty).into_iter().map(Expr::statement),
            ),
            _ => {}
        }
    }
}
