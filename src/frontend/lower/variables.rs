//! Variables: the user's, and the hidden ones that lowering needs.

use super::build::{self, made, not_understood, stmt};
use super::{Frame, Lowering, classes, is_function, members, scopes, types};
use crate::frontend::clang::{Constant, Cursor, Trait, Ty};
use crate::frontend::summary::FIRST_LIBRARY_ID;
use crate::frontend::syntax::{NOWHERE, Node};
use crate::ir::{self, Class, Expr, ExprKind, Span, Stmt, StmtKind, Storage, Stride, Type, VarId, Variable};
use clang_sys::*;
use itertools::Itertools;

impl<'u> Lowering<'u> {
    pub(super) fn described(&mut self, variable: VarId) -> &mut Variable {
        match variable.0.checked_sub(FIRST_LIBRARY_ID) {
            Some(index) => &mut self.library.variables[index as usize],
            None => &mut self.variables[variable.0 as usize].1,
        }
    }

    pub(super) fn declared(&self, variable: VarId) -> &Variable {
        match variable.0.checked_sub(FIRST_LIBRARY_ID) {
            Some(index) => &self.library.variables[index as usize],
            None => &self.variables[variable.0 as usize].1,
        }
    }

    pub(super) fn place_of(&self, variable: VarId, span: Span) -> Expr {
        made(ExprKind::Variable(variable), self.declared(variable).ty, span)
    }

    pub(super) fn hidden(&mut self, name: &str, ty: Type, span: Span) -> (VarId, Expr) {
        let variable = Variable {
            name: name.to_owned(),
            ty,
            type_name: String::new(),
            class: Class::Other,
            makeup: Default::default(),
            storage: self.frame.function.map_or(Storage::Static, Storage::Local),
            span,
            scope: None,
            reference: false,
            rvalue_reference: false,
            constant: false,
            restrict: false,
            packed: false,
            over_aligned: false,
            weak: false,
            aligned: false,
            thread_local: false,
            hidden: true,
            decomposed: false,
            defined: true,
            trivial: true,
            plain_copies: true,
            breaks_when_copied: false,
            holdings: crate::ir::Holdings::UNKNOWN,
            named_out_of_sight: false,
            exported: false,
            element: None,
            variable_size: None,
            initializer: Vec::new(),
        };
        let id = if self.frame.is_of_a_library {
            self.library.variables.push(variable);
            VarId(FIRST_LIBRARY_ID + self.library.variables.len() as u32 - 1)
        } else {
            self.variables.push((None, variable));
            VarId(self.variables.len() as u32 - 1)
        };
        (id, self.place_of(id, span))
    }

    /// Stores a value in a new hidden variable, and gives the declaration and the place.
    pub(super) fn store_hidden(&mut self, name: &str, value: Expr) -> (Stmt, Expr) {
        let span = value.span;
        let (variable, place) = self.hidden(name, value.ty, span);
        (stmt(StmtKind::Declare(variable, vec![build::assign(place.clone(), value)]), span), place)
    }

    pub(super) fn variable(&mut self, declaration: Cursor<'u>) -> VarId {
        if let Some(&known) = self.variable_ids.get(&declaration.canonical()) {
            return known;
        }
        if self.frame.is_of_a_library && declaration.has_static_storage() {
            let outer = std::mem::take(&mut self.frame);
            let id = self.variable(declaration);
            self.frame = outer;
            return id;
        }
        if self.frame.is_of_a_library {
            let ty =
                if is_decayed(declaration) { Type::Pointer } else { types::object_type(declaration.ty()) };
            let (id, _) = self.hidden("", ty, NOWHERE);
            self.described(id).reference = declaration.ty().is_reference();
            self.variable_ids.insert(declaration.canonical(), id);
            return id;
        }
        let definition = declaration.definition().unwrap_or(declaration);
        let span = self.sources.name_span(definition);
        let ty = definition.ty();
        let decayed = is_decayed(definition);
        let (id, _) = self.hidden(&definition.name(), Type::Pointer, span);
        self.variable_ids.insert(declaration.canonical(), id);
        let scope = self.frame.scope.filter(|scope| scope.contains(span));
        let local = definition.parent().is_some_and(is_function);
        let cpp = self.cpp;

        let variable = self.described(id);
        variable.hidden = variable.name.is_empty()
            || definition.has(Trait::Implicit)
            || definition.kind() == CXCursor_UnexposedDecl;
        variable.type_name = type_name(ty, decayed);
        variable.class = if decayed { Class::Pointer } else { types::class(ty) };
        variable.scope = scope.filter(|_| local).map(|scope| Span { start: span.start, ..scope });
        variable.reference = ty.is_reference();
        variable.packed = types::has_loose_elements(definition.written_type());
        variable.over_aligned = types::is_over_aligned(definition.written_type());
        variable.aligned = definition.has_attributes()
            && definition.children().iter().any(|it| it.kind() == CXCursor_AlignedAttr);
        variable.rvalue_reference = ty.kind() == CXType_RValueReference;
        variable.thread_local = definition.is_thread_local();
        if decayed {
            variable.makeup.classes = super::holdings::makeup(ty).classes;
            // Qualifiers within the brackets show only in the printed declaration.
            let signature = definition.signature();
            let mut words = signature.split(|next: char| next != '_' && !next.is_alphanumeric());
            variable.restrict = ty.innermost().pointee().is_none()
                && words.any(|word| matches!(word, "restrict" | "__restrict"));
        } else {
            variable.makeup = super::holdings::makeup(ty);
            variable.holdings = super::holdings::of(ty);
            variable.ty = types::object_type(ty);
            variable.constant = ty.is_const() && !has_mutable_part(ty);
            variable.restrict = ty.is_restrict();
            variable.plain_copies = !cpp || super::copies::has_plain_copies(ty);
            variable.breaks_when_copied = cpp && classes::breaks_when_copied(ty);
            variable.trivial = super::copies::suits_every_clause(ty, cpp);
            variable.element =
                Some(types::object_type(ty.innermost())).filter(|e| ty.is_array() && e.is_scalar());
        }
        let foldable = variable.constant && variable.ty.is_integer() && !ty.is_volatile();
        if foldable
            && definition.kind() == CXCursor_VarDecl
            && !self.is_weak(definition)
            && let Some(Constant::Int(value)) = definition.evaluate()
        {
            self.constants.insert(id, value);
        }
        if definition.has_static_storage() {
            self.describe_static(id, definition, local);
        }
        id
    }

    fn describe_static(&mut self, id: VarId, definition: Cursor<'u>, local: bool) {
        let external = definition.has_external_linkage();
        // Every unit's copy of an inline function has the same static locals.
        let shared_local = self.cpp && local && scopes(definition).skip(1).any(Cursor::has_external_linkage);
        let gives_way = self.is_weak(definition);

        let (key, variable) = &mut self.variables[id.0 as usize];
        *key = if external { Some(definition.symbol()) } else { shared_local.then(|| definition.usr()) };
        variable.storage = if external { Storage::Global } else { Storage::Static };
        variable.weak = gives_way;
        // The linker makes a table of a section, which the program may walk from its start.
        variable.named_out_of_sight |= ["section", "used", "retain"]
            .iter()
            .any(|name| [definition, definition.canonical()].iter().any(|it| it.has_attribute(name)));
        variable.defined = !gives_way
            && (definition.is_definition() || local && !external || definition.initializer().is_some());
        if definition.initializer().is_none() || definition.is_in_system_header() {
            return;
        }
        let node = self.sources.tree(definition);
        self.note_classes(definition);
        let inner = Frame { this: self.frame.this.clone(), ..Frame::default() };
        let outer = std::mem::replace(&mut self.frame, inner);
        let initializer = self.initializers(id, &node);
        self.frame = outer;
        if self.cpp && initializer.iter().any(|it| super::hooks::hides_calls(ir::Node::Expr(it))) {
            let named = definition
                .descendants()
                .into_iter()
                .filter_map(Cursor::referenced)
                .filter(|&it| is_function(it));
            for function in named.unique() {
                let symbol = self.symbol(function);
                self.symbols[symbol.0 as usize].is_called_unseen = true;
            }
        }
        // The end of the program destroys it.
        if let Some(destructor) = classes::destructor(definition.ty().innermost()) {
            self.note_unseen_calls(destructor);
        }
        self.described(id).initializer = initializer;
    }

    /// Notes a declaration outside any function. Clang gives no definition for C's `int a[9];`, which may
    /// follow an `extern int a[];`.
    pub(super) fn global(&mut self, declaration: Cursor<'u>) -> VarId {
        let id = self.variable(declaration);
        if !self.cpp
            && !declaration.is_declared_extern()
            && declaration.definition().is_none()
            && !self.is_weak(declaration)
        {
            let (span, ty) = (self.sources.name_span(declaration), declaration.ty());
            let variable = self.described(id);
            (variable.defined, variable.span) = (true, span);
            (variable.ty, variable.type_name) = (types::object_type(ty), ty.spelling());
        }
        id
    }

    /// What a use of the variable stands for: for a reference, the object that it refers to.
    pub(super) fn named_variable(&mut self, declaration: Cursor<'u>, span: Span) -> Expr {
        self.use_of_variable(declaration, span, false)
    }

    pub(super) fn use_of_variable(&mut self, declaration: Cursor<'u>, span: Span, qualified: bool) -> Expr {
        let declared = self.variable(declaration);
        let variable = self.frame.captures.get(&declared).copied().unwrap_or(declared);
        let place = Expr { qualified, ..self.place_of(variable, span) };
        self.described(variable).named_out_of_sight |=
            self.expansions > 0 && declaration.has_static_storage() && !declaration.is_in_system_header();
        if declaration.has_static_storage() && declaration.has_attribute("alias") {
            let ty = place.ty;
            not_understood("a variable that is another's alias", vec![place.address()], Type::Pointer, span)
                .pointee(ty)
        } else if self.described(variable).reference {
            place.loaded().pointee(types::object_type(declaration.ty().without_reference()))
        } else {
            place
        }
    }

    pub(super) fn initializers(&mut self, variable: VarId, node: &Node<'u>) -> Vec<Expr> {
        let Some(source) = initializer_of(node) else { return Vec::new() };
        let span = self.described(variable).span;
        let mut place = self.place_of(variable, span);
        place.verbatim =
            !self.described(variable).hidden && !self.sources.text(span.file).is_in_invocation(span.start);
        if is_decayed(node.cursor) {
            return vec![build::assign(place, self.value(source))];
        }
        let mut effects = self.initialize(place, node.ty(), source);
        for effect in effects.iter_mut().filter(|effect| !effect.verbatim) {
            effect.span = node.span;
        }
        effects
    }

    /// Lowers the declaration of a variable in a function.
    pub(super) fn declare(&mut self, node: &Node<'u>, span: Span, out: &mut Vec<Stmt>) {
        let mut lengths = node.operands();
        lengths.truncate(lengths.len() - usize::from(initializer_of(node).is_some()));
        out.extend(self.declare_extents(node.cursor.written_type(), &lengths, false));
        let variable = self.variable(node.cursor);
        if node.cursor.has_static_storage() {
            out.extend(self.first_time_initialization(variable, node));
            return;
        }
        if let Stride::Known { bytes, extents } = self.size_as_stride(node.ty())
            && !extents.is_empty()
        {
            self.described(variable).variable_size = Some((bytes, extents));
        }
        let initializers = self.initializers(variable, node);
        out.push(stmt(StmtKind::Declare(variable, initializers), span));
        let place = self.place_of(variable, node.span);
        let mut due =
            if is_decayed(node.cursor) { Vec::new() } else { self.destroy(place.clone(), node.ty()) };
        if node.cursor.has_attribute("cleanup") {
            due.push(not_understood("a cleanup attribute", vec![place.address()], Type::Void, node.span));
        }
        out.extend(due.into_iter().map(|call| stmt(StmtKind::Deferred(call), span)));
        if node.kind == CXCursor_UnexposedDecl {
            self.bind_names(node, out);
        }
    }

    fn first_time_initialization(&mut self, variable: VarId, node: &Node<'u>) -> Option<Stmt> {
        let source = initializer_of(node).filter(|_| self.cpp && !node.cursor.is_declared_extern())?;
        if source.cursor.has(Trait::Constant) {
            return None;
        }
        // Whichever thread comes first then computes the same, as the copy that stands for that shows.
        if self.has_safe_statics && self.declared(variable).constant && names_nothing_that_changes(node) {
            let (declaration, copy) = self
                .new_hidden_object(node.ty(), node.span, |this, at| this.initialize(at, node.ty(), source));
            self.described(copy.as_variable()?).name = crate::ir::FIRST_USE.to_owned();
            return Some(build::perhaps(declaration, node.span));
        }
        let mut operands = self.mentioned(node);
        operands.push(self.place_of(variable, node.span).address());
        let what = "a static variable that is initialised on first use";
        Some(not_understood(what, operands, Type::Void, node.span).statement())
    }

    /// Gives each name of a structured binding its place within the declared object.
    fn bind_names(&mut self, node: &Node<'u>, out: &mut Vec<Stmt>) {
        let declared = self.variable(node.cursor);
        self.described(declared).decomposed = true;
        for name in node.children.iter().filter(|child| child.kind == CXCursor_UnexposedDecl) {
            let [holder, Some(binding)] = name.cursor.parts()[..] else { continue };
            if let Some(holder) = holder {
                let declaration = self.tree_at(holder, node.span);
                self.declare(&declaration, node.span, out);
                let holder = self.variable(holder);
                (self.described(holder).hidden, self.described(holder).decomposed) = (true, true);
            }
            let binding = self.tree_at(binding, node.span);
            let place = self.place(&binding);
            self.bindings.insert(name.cursor, place);
        }
    }

    /// The address of each variable, and each function, that a construct names.
    pub(super) fn mentioned(&mut self, node: &Node<'u>) -> Vec<Expr> {
        if self.frame.is_of_a_library {
            return Vec::new();
        }
        let parts = std::iter::once(node.cursor).chain(node.cursor.descendants());
        let uses = parts.filter(|part| part.kind() == CXCursor_DeclRefExpr).filter_map(Cursor::referenced);
        let mut operands = Vec::new();
        for declaration in uses.unique().filter(|&used| !super::is_pattern(used)) {
            match declaration.kind() {
                CXCursor_VarDecl | CXCursor_ParmDecl => {
                    let known = self.variable_ids.contains_key(&declaration.canonical());
                    if known || declaration.has_static_storage() {
                        operands.push(self.named_variable(declaration, node.span).address());
                    }
                }
                _ if is_function(declaration) => {
                    operands.push(made(
                        ExprKind::Function(self.callee(declaration)),
                        Type::Pointer,
                        node.span,
                    ));
                }
                _ => operands.extend(self.bindings.get(&declaration).cloned().map(Expr::address)),
            }
        }
        operands.extend(self.frame.this.clone().map(|(this, _)| this));
        operands
    }
}

/// It names only its own variables and constant statics, and has no `this`.
fn names_nothing_that_changes(declaration: &Node<'_>) -> bool {
    let parts = declaration.cursor.descendants();
    let is_fixed = |used: Cursor<'_>| match used.kind() {
        CXCursor_VarDecl if used.has_static_storage() => used.ty().is_const() && !has_mutable_part(used.ty()),
        CXCursor_VarDecl | CXCursor_ParmDecl | CXCursor_UnexposedDecl => {
            parts.contains(&used) || used.ty().is_const() && used.evaluate().is_some()
        }
        _ => true,
    };
    parts.iter().all(|part| match part.kind() {
        CXCursor_DeclRefExpr | CXCursor_VariableRef => part.referenced().is_some_and(is_fixed),
        // Without an operand, it is a member of `this`.
        CXCursor_MemberRefExpr => part.children().iter().any(|it| it.is_expression()),
        kind => kind != CXCursor_CXXThisExpr,
    })
}

fn initializer_of<'n, 'u>(node: &'n Node<'u>) -> Option<&'n Node<'u>> {
    node.cursor.initializer().and(node.last_operand())
}

/// Whether it is a pointer that libclang shows with an array's or a function's type: a parameter, or a
/// variable whose type is deduced from one.
fn is_decayed<'u>(declaration: Cursor<'u>) -> bool {
    let ty = declaration.ty();
    let is_pointer = |source: Cursor<'u>| {
        let is_wrapper =
            |outer: &Cursor<'_>| matches!(outer.kind(), CXCursor_UnexposedExpr | CXCursor_ParenExpr);
        let only_child = |outer: &Cursor<'u>| outer.children().into_iter().exactly_one().ok();
        let inner =
            std::iter::successors(Some(source), |outer| only_child(outer).filter(|_| is_wrapper(outer)));
        inner.last().is_some_and(|inner| match inner.kind() {
            CXCursor_CallExpr => {
                inner.referenced().is_none_or(|callee| callee.kind() != CXCursor_Constructor)
            }
            CXCursor_InitListExpr
            | CXCursor_CXXParenListInitExpr
            | CXCursor_StringLiteral
            | CXCursor_CompoundLiteralExpr => false,
            _ => declaration.kind() == CXCursor_VarDecl,
        })
    };
    ty.is_function()
        || ty.is_array()
            && (declaration.kind() == CXCursor_ParmDecl || declaration.initializer().is_some_and(is_pointer))
}

fn type_name(ty: Ty<'_>, decayed: bool) -> String {
    let Some(element) = ty.element().filter(|_| decayed) else { return ty.spelling() };
    let qualifier = if ty.is_const() && !element.is_const() { "const " } else { "" };
    match element.spelling().split_once('[') {
        Some((scalar, rest)) => format!("{qualifier}{scalar} (*)[{rest}"),
        None => format!("{qualifier}{} *", element.spelling()),
    }
}

pub fn has_mutable_part(ty: Ty<'_>) -> bool {
    let ty = ty.innermost();
    ty.fields().into_iter().any(|field| field.is_mutable_field() || has_mutable_part(field.ty()))
        || members::bases(ty).into_iter().any(has_mutable_part)
}
