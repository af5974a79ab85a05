//! The life of an object: initialisation, construction, copying and destruction.

use super::build::{
    self, assign, call, int, made, not_understood, repeated, sequence, standard_function, stmt,
};
use super::call_parts::{arguments_of, named_function};
use super::hooks::Signature;
use super::types::{object_type, value_type};
use super::{Lowering, classes, is_pattern, layout, members, names, parts};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{Barrier, Expr, ExprKind, Span, Standard, Stmt, StmtKind, Type};
use clang_sys::*;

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

fn unreachable_code(what: &str, ty: Ty<'_>, place: Expr) -> Expr {
    let span = place.span;
    not_understood(
        &format!("{what} of `{}`", ty.unqualified().spelling()),
        vec![place.address()],
        Type::Void,
        span,
    )
}

impl<'u> Lowering<'u> {
    /// Calls a library class's constructor, or with `~` for a prefix its destructor.
    pub(super) fn library_special(
        &mut self,
        ty: Ty<'u>,
        prefix: &str,
        arguments: Vec<Expr>,
        read_only: &[u32],
        span: Span,
    ) -> Expr {
        let class = names::library_name(ty).unwrap_or_default();
        let simple = class.rsplit("::").next().unwrap_or(&class).trim_end_matches("<bool>");
        let signature = Signature { class: Some(ty), has_this: true, parameters: Vec::new(), generic: false };
        // A second argument that is an address is the object to copy.
        let references = Vec::from_iter(ty.size().map(|size| (1, size)));
        let standard = parts::family(ty).map(|_| Standard { references, ..self.survey(&signature) });
        call(
            standard_function(format!("{class}::{prefix}{simple}"), standard, read_only),
            arguments,
            Type::Void,
            span,
        )
    }

    /// The effects that give `place`, of type `ty`, its first value from `source`.
    pub(super) fn initialize(&mut self, place: Expr, ty: Ty<'u>, source: &Node<'u>) -> Vec<Expr> {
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
            CXCursor_InitListExpr | CXCursor_CXXParenListInitExpr => {
                self.braced_value(ty, made_by).written_as(made_by)
            }
            CXCursor_CallExpr if !self.is_range_element(made_by) => match named_function(made_by) {
                Some(function) if function.kind() == CXCursor_Constructor => {
                    return self.construct_each(place, ty, made_by, function);
                }
                _ => self.invoke(made_by).written_as(made_by).loaded(),
            },
            _ if ty.is_array() => self.array_value(ty, source),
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
        self.described(variable).trivial = classes::is_trivial(ty);
        self.described(variable).type_name = ty.spelling();
        self.described(variable).makeup = super::holdings::makeup(ty);
        self.described(variable).class = super::types::class(ty);
        self.described(variable).holdings = super::holdings::of(ty);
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
        let arguments = arguments_of(node);
        let library = names::library_name(ty).is_some();
        match arguments.as_slice() {
            [source] if classes::is_copier(constructor) && classes::copies_trivially(ty) => {
                return vec![assign(place, self.value(source))];
            }
            [source] if classes::is_copier(constructor) && constructor.is_defaulted() && !library => {
                let address = self.address(source);
                let (declaration, pointer) = self.store_hidden("source", address);
                let source = pointer.loaded().pointee(place.ty);
                let copies = self.copy_members(place, source, ty, constructor.is_move_constructor());
                let stmts = std::iter::once(declaration).chain(copies.into_iter().map(Expr::statement));
                return vec![sequence(
                    stmts.collect(),
                    build::unspecified(Vec::new(), Type::Void, node.span),
                )];
            }
            [] if constructor.is_defaulted() && (!library || classes::is_trivial(ty)) => {
                // `T()` and `T{}` zero the object first; `T t;` does not.
                let zeroes =
                    matches!(self.sources.text(node.span.file).word_before(node.span.end), b")" | b"}");
                let zeroed = zeroes.then(|| assign(place.clone(), zero(place.ty, node.span)));
                let constructed = if library { Vec::new() } else { self.construct_members(place, ty, &[]) };
                return zeroed.into_iter().chain(constructed).collect();
            }
            _ => {}
        }
        let passed = self.arguments(constructor.ty(), Some(constructor), &arguments, node.span);
        let all = std::iter::once(place.address()).chain(passed).collect();
        if !library && self.is_inherited(constructor) {
            return vec![not_understood("an inherited constructor", all, Type::Void, node.span)];
        }
        vec![call(self.callee(constructor), all, Type::Void, node.span)]
    }

    /// libclang shows such a constructor as the name in its `using`, with an empty body.
    fn is_inherited(&mut self, constructor: Cursor<'u>) -> bool {
        let span = self.sources.name_span(constructor);
        let text = self.sources.text(span.file);
        let after_name = text.token_from(span.start).map_or(&[][..], |name| text.word_from(name.end));
        !constructor.is_defaulted() && text.word_before(span.start) == b"::" && after_name != b"("
    }

    /// Default-constructs an object whose constructor no expression names.
    pub(super) fn construct_by_default(&mut self, place: Expr, whole: Ty<'u>) -> Vec<Expr> {
        let ty = whole.innermost();
        if classes::is_trivial(ty) {
            return Vec::new();
        }
        self.for_each_element(place, whole, |this, place| {
            let span = place.span;
            let constructor = members::members(ty).into_iter().find(|member| member.is_default_constructor());
            match (names::library_name(ty), constructor.filter(|&found| classes::is_provided(found))) {
                (Some(name), _) if name == "std::array" => {
                    let elements = ty.fields().into_iter();
                    elements
                        .flat_map(|all| {
                            this.construct_by_default(layout::field_place(place.clone(), all), all.ty())
                        })
                        .collect()
                }
                (Some(_), _) => vec![this.library_special(ty, "", vec![place.address()], &[], span)],
                (None, Some(found)) if is_pattern(found) => {
                    vec![unreachable_code("the constructor", ty, place)]
                }
                (None, Some(found)) => {
                    let defaults =
                        found.arguments().into_iter().map(|parameter| this.default_of(parameter, span));
                    let arguments = std::iter::once(place.address()).chain(defaults).collect();
                    vec![call(this.callee(found), arguments, Type::Void, span)]
                }
                (None, None) => this.construct_members(place, ty, &[]),
            }
        })
    }

    /// Constructs the bases and fields in order. `written` pairs some of them with their initialisers.
    fn construct_members(
        &mut self,
        object: Expr,
        ty: Ty<'u>,
        written: &[(Cursor<'u>, &Node<'u>)],
    ) -> Vec<Expr> {
        let mut effects = Vec::new();
        let written_bases: Vec<_> =
            written.iter().filter(|(member, _)| member.kind() != CXCursor_FieldDecl).collect();
        for (_, source) in &written_bases {
            effects.extend(self.initialize(
                layout::place_as_class(object.clone(), ty, source.ty()),
                source.ty(),
                source,
            ));
        }
        if written_bases.iter().any(|(_, delegate)| delegate.ty().is_like(ty)) {
            return effects;
        }
        let specifiers = ty.declaration().map(members::base_specifiers).unwrap_or_default();
        match members::bases(ty) {
            Some(bases) => {
                for base in
                    bases.into_iter().filter(|&base| !written_bases.iter().any(|(_, w)| w.ty().is_like(base)))
                {
                    effects.extend(
                        self.construct_by_default(layout::place_as_class(object.clone(), ty, base), base),
                    );
                }
            }
            None if written_bases.len() == specifiers.len() => {}
            None => effects.push(unreachable_code("a base's constructor", ty, object.clone())),
        }
        self.construct_fields(&object, ty, (&object, ty), written, &mut effects);
        effects
    }

    /// `this` is the named class around `object`, which may be an anonymous member.
    fn construct_fields(
        &mut self,
        object: &Expr,
        ty: Ty<'u>,
        this: (&Expr, Ty<'u>),
        written: &[(Cursor<'u>, &Node<'u>)],
        effects: &mut Vec<Expr>,
    ) {
        let is_written = |field: Cursor<'u>| written.iter().find(|(member, _)| *member == field);
        let chosen_otherwise =
            classes::is_union(ty) && ty.fields().into_iter().any(|f| is_written(f).is_some());
        for field in ty.fields() {
            let place = layout::field_place(object.clone(), field);
            if let Some((_, source)) = is_written(field) {
                effects.extend(self.initialize(place, field.ty(), source));
            } else if layout::is_anonymous_member(field) {
                self.construct_fields(&place, field.ty(), this, written, effects);
            } else if classes::declares_initializer(field) && !chosen_otherwise {
                effects.extend(self.initialize_by_default(place, field, this));
            } else if !classes::is_union(ty) {
                effects.extend(self.construct_by_default(place, field.ty()));
            }
        }
    }

    pub(super) fn initialize_by_default(
        &mut self,
        place: Expr,
        field: Cursor<'u>,
        this: (&Expr, Ty<'u>),
    ) -> Vec<Expr> {
        let outer = self.frame.this.replace((this.0.clone().address(), this.1));
        let effects = classes::default_initializer(field).and_then(|written| {
            self.expand(written, place.span, |lowering, source| {
                lowering.initialize(place.clone(), field.ty(), source)
            })
        });
        self.frame.this = outer;
        effects
            .unwrap_or_else(|| vec![unreachable_code("a default member initialiser", this.1, this.0.clone())])
    }

    /// What a defaulted copy or move constructor does. Both places are free of effects.
    fn copy_members(&mut self, target: Expr, source: Expr, ty: Ty<'u>, moves: bool) -> Vec<Expr> {
        let Some(bases) = members::bases(ty) else { return vec![unknown_copy(target, source, ty)] };
        let mut effects = Vec::new();
        for base in bases {
            let [to, from] =
                [&target, &source].map(|object| layout::place_as_class(object.clone(), ty, base));
            effects.extend(self.copy(to, from, base, moves));
        }
        for field in ty.fields() {
            let [to, from] = [&target, &source].map(|object| layout::field_place(object.clone(), field));
            effects.extend(self.copy(to, from, field.ty(), moves));
        }
        effects
    }

    pub(super) fn copy(&mut self, target: Expr, source: Expr, ty: Ty<'u>, moves: bool) -> Vec<Expr> {
        let span = target.span;
        let constructs = |member: Cursor<'u>| member.is_copy_constructor() || member.is_move_constructor();
        let provided =
            members::members(ty).into_iter().any(|member| constructs(member) && classes::is_provided(member));
        match names::library_name(ty) {
            _ if classes::copies_trivially(ty) => vec![assign(target, source.loaded())],
            Some(_) => {
                let read_only: &[u32] = if moves { &[] } else { &[1] };
                vec![self.library_special(ty, "", vec![target.address(), source.address()], read_only, span)]
            }
            None if provided || ty.is_array() => vec![unknown_copy(target, source, ty)],
            None => self.copy_members(target, source, ty, moves),
        }
    }

    /// The calls that end the life of an object of exactly this type.
    pub(super) fn destroy(&mut self, place: Expr, whole: Ty<'u>) -> Vec<Expr> {
        let ty = whole.innermost();
        if !self.cpp || !classes::destruction_matters(ty) {
            return Vec::new();
        }
        self.for_each_element(place, whole, |this, place| {
            let span = place.span;
            match (
                names::library_name(ty),
                classes::destructor(ty).filter(|&found| classes::is_provided(found)),
            ) {
                _ if classes::is_plain_owner(ty) => {
                    vec![this.unseen_destructor("the elements' destructor", ty, place)]
                }
                (Some(_), _) => {
                    this.note_destruction(ty, span);
                    vec![this.library_special(ty, "~", vec![place.address()], &[], span)]
                }
                (None, Some(found)) if is_pattern(found) => {
                    vec![this.unseen_destructor("the destructor", ty, place)]
                }
                (None, Some(found)) => {
                    vec![call(this.callee(found), vec![place.address()], Type::Void, span)]
                }
                (None, None) => this.destroy_members(place, ty),
            }
        })
    }

    fn unseen_destructor(&mut self, what: &str, ty: Ty<'u>, place: Expr) -> Expr {
        self.note_destruction(ty, place.span);
        unreachable_code(what, ty, place)
    }

    fn destroy_members(&mut self, object: Expr, ty: Ty<'u>) -> Vec<Expr> {
        let Some(bases) = members::bases(ty) else {
            return vec![self.unseen_destructor("a base's destructor", ty, object)];
        };
        let fields = ty.fields().into_iter().filter(|_| !classes::is_union(ty));
        let parts: Vec<_> =
            (bases.into_iter().map(|base| (layout::place_as_class(object.clone(), ty, base), base)))
                .chain(fields.map(|field| (layout::field_place(object.clone(), field), field.ty())))
                .collect();
        parts.into_iter().rev().flat_map(|(place, part)| self.destroy(place, part)).collect()
    }

    /// What a constructor does before its body, and a destructor after it.
    pub(super) fn special_member_prologue(&mut self, function: &Node<'u>, out: &mut Vec<Stmt>) {
        let Some((this, ty)) = self.this(function.span) else { return };
        let object = this.pointee(object_type(ty));
        let cursor = function.cursor;
        let effects = match (function.kind, cursor.arguments().as_slice()) {
            (CXCursor_Destructor, _) => {
                let due = self.destroy_members(object, ty);
                return out.extend(due.into_iter().map(|call| stmt(StmtKind::Deferred(call), function.span)));
            }
            (CXCursor_Constructor, &[source]) if cursor.is_defaulted() => {
                let source = self.named_variable(source, function.span);
                self.copy_members(object, source, ty, cursor.is_move_constructor())
            }
            (CXCursor_Constructor, _) => self.construct_members(object, ty, &member_initializers(function)),
            _ => return,
        };
        out.extend(effects.into_iter().map(Expr::statement));
    }

    pub(super) fn default_of(&mut self, parameter: Cursor<'u>, span: Span) -> Expr {
        let ty = parameter.ty();
        let lower = |this: &mut Self, node: &Node<'u>| {
            if ty.is_reference() { this.address(node) } else { this.value(node) }
        };
        let lowered = parameter.initializer().and_then(|written| self.expand(written, span, lower));
        lowered.unwrap_or_else(|| not_understood("a default argument", Vec::new(), value_type(ty), span))
    }
}

pub fn zero(ty: Type, span: Span) -> Expr {
    match ty {
        Type::Aggregate { .. } => made(ExprKind::Compound(Vec::new()), ty, span),
        Type::Float { .. } => made(ExprKind::Float(0.0), ty, span),
        _ => int(0, build::INT, span).converted(ty),
    }
}

fn unknown_copy(target: Expr, source: Expr, ty: Ty<'_>) -> Expr {
    let (what, span) = (format!("a copy of `{}`", ty.unqualified().spelling()), target.span);
    not_understood(&what, vec![target.address(), source.address()], Type::Void, span)
}

/// The written initialisers of a constructor, each with its field, or with the constructor for a base.
fn member_initializers<'n, 'u>(constructor: &'n Node<'u>) -> Vec<(Cursor<'u>, &'n Node<'u>)> {
    let mut field = None;
    let mut found = Vec::new();
    for child in &constructor.children {
        if child.kind == CXCursor_MemberRef {
            field = child.cursor.referenced();
        } else if child.cursor.is_expression() && (field.is_some() || child.ty().is_record()) {
            found.push((field.take().unwrap_or(constructor.cursor), child));
        }
    }
    found
}
