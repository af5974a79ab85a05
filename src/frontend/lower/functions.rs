//! Functions: their names, their symbols and their definitions.

use super::build::{not_understood, stmt};
use super::names::{display_name, has_this, qualified_name};
use super::signature::Signature;
use super::{
    Frame, Lowering, attributes, handlers, is_function, is_record, members, parts, scopes, standard, types,
};
use crate::frontend::clang::{Cursor, Trait, Ty};
use crate::frontend::link::Symbol;
use crate::frontend::syntax::Node;
use crate::ir::{
    Absence, Callee, FuncId, Function, Mark, Span, Standard, Stmt, StmtKind, Storage, Type, UnitId, VarId,
};
use clang_sys::*;
use itertools::Itertools;

/// Its symbol is not mangled.
pub fn is_of_c(function: Cursor<'_>) -> bool {
    function.kind() == CXCursor_FunctionDecl
        && function.template().is_none()
        && !function.symbol().starts_with("_Z")
}

/// The method and all that it overrides, directly or not.
fn override_closure(method: Cursor<'_>) -> Vec<Cursor<'_>> {
    std::iter::once(method).chain(method.overridden().into_iter().flat_map(override_closure)).collect()
}

impl<'u> Lowering<'u> {
    /// Until the units are linked, every function that another unit might define is `Defined`.
    pub(super) fn callee(&mut self, function: Cursor<'u>) -> Callee {
        Callee::Defined(self.symbol(function))
    }

    /// A standard function, with something said of this one call. A unit may still define it.
    pub(super) fn variant_callee(
        &mut self,
        function: Cursor<'u>,
        change: impl FnOnce(&mut Standard),
    ) -> Callee {
        let mut outside = self.outside_callee(function);
        if let Callee::External { standard: Some(standard), .. } = &mut outside {
            change(standard);
        }
        self.symbols.push(Symbol::new(Some(function.symbol()), outside));
        Callee::Defined(FuncId(self.symbols.len() as u32 - 1))
    }

    fn outside_callee(&mut self, function: Cursor<'u>) -> Callee {
        let name = qualified_name(function);
        let this = has_this(function).then(|| function.is_const_method());
        let (is_standard, has_summary) =
            (standard::is_standard(function), self.library_id(function).is_some());
        let signature = Signature::of(function);
        // A container takes what it stores by forwarding, and only reads through iterators.
        let only_takes = is_standard && signature.class.is_some_and(parts::is_opaque);
        let is_read_only = |parameter: &Ty<'_>| {
            let is_iterator = parameter.is_record() && types::object_type(*parameter) == Type::Pointer;
            let is_taken = signature.generic && parameter.kind() != CXType_RValueReference || is_iterator;
            parameter.is_array() && parameter.is_const()
                || parameter.pointee().is_some_and(|pointee| pointee.is_const())
                || only_takes
                    && (is_taken && function.name() != "merge" || super::lists::is_a_view(*parameter))
        };
        let constant = this.into_iter().chain(signature.parameters.iter().map(is_read_only));
        let read_only = constant.positions(|constant| constant).map(|index| index as u32).collect();
        Callee::External {
            name: name.strip_prefix("__builtin_").unwrap_or(&name).to_owned(),
            system: standard::is_system(function),
            stateless: function.has(Trait::Stateless)
                || function.has_attributes()
                    && function.children().iter().any(|child| child.kind() == CXCursor_ConstAttr),
            never_throws: function.is_noexcept() || standard::is_system(function) && is_of_c(function),
            standard: is_standard
                .then(|| if has_summary { Standard::default() } else { self.survey(function) }.into()),
            read_only,
            unmodelled: None,
            absence: match standard::is_system(function) || function.definition().is_some() {
                true => Absence::Other,
                false => Absence::Declared(self.sources.name_span(function)),
            },
        }
    }

    pub(super) fn symbol(&mut self, function: Cursor<'u>) -> FuncId {
        if let Some(&known) = self.symbol_ids.get(&function.canonical()) {
            return known;
        }
        if standard::is_of_a_vendor(function) && self.unit.marks.iter().all(|(it, _)| *it != Mark::VendorCall)
        {
            self.unit.marks.push((Mark::VendorCall, self.sources.name_span(function)));
        }
        if self.cpp && standard::is_of_a_vendor(function) {
            self.note_foreign_owners(function);
        }
        // Finding its hooks may make further symbols, and come back to this one.
        let id = FuncId(self.symbols.len() as u32);
        self.symbol_ids.insert(function.canonical(), id);
        self.symbols.push(Symbol::new(None, Callee::unknown(String::new())));
        let outside = self.outside_callee(function);
        let has_summary = self.library_id(function).is_some();
        let definition =
            function.definition().filter(|&it| is_function(it) && (has_summary || !it.is_in_system_header()));
        self.pending.extend(definition.map(|definition| (id, definition)));
        // The user's units cannot define a library's templates or methods.
        let library = function.is_in_system_header() && (function.template().is_some() || has_this(function));
        let is_linked_in = has_summary && (function.is_in_system_header() || function.has(Trait::Implicit));
        let linked = function.has_external_linkage() && (definition.is_some() || !library) && !is_linked_in;
        let implements = function.is_virtual() && !function.is_pure_virtual();
        let overrides = if implements { override_closure(function) } else { Vec::new() };
        let displaced = implements && Self::frees_in_its_own_way(function)
            || overrides.iter().any(|method| {
                let classes = function.parent().zip(method.parent());
                classes.is_none_or(|(derived, base)| members::base_offset(derived.ty(), base.ty()) != Some(0))
            });
        let is_needed = function.definition().is_none()
            && !function.is_pure_virtual()
            && function.template().is_none()
            && !function.has(Trait::Implicit)
            && !function.has(Trait::Stateless)
            && !function.is_defaulted()
            && (standard::is_of_a_vendor(function) || !standard::is_system(function));
        self.symbols[id.0 as usize] = Symbol {
            needed: is_needed.then(|| function.symbol()),
            is_called_unseen: self.symbols[id.0 as usize].is_called_unseen,
            key: linked.then(|| function.symbol()),
            definition: None,
            weak: definition.is_some_and(|definition| self.is_weak(definition)),
            is_optional: !self.cpp && definition.is_some_and(Cursor::is_inline_function),
            outside,
            overrides: overrides.into_iter().map(Cursor::usr).collect(),
            displaced,
        };
        id
    }

    pub(super) fn lower_pending_functions(&mut self) {
        // A lambda waits for the function that makes it, which says what it captures.
        while let Some(next) = self.pending.iter().position(|&(_, next)| !self.awaits_closure(next)) {
            if let Some((id, definition)) = self.pending.remove(next) {
                self.symbols[id.0 as usize].definition = self.function(id, definition);
            }
            self.lower_named_functors();
        }
    }

    fn function(&mut self, id: FuncId, definition: Cursor<'u>) -> Option<Function> {
        if self.library_id(definition).is_some() {
            return self.summarised_function(id, definition, |_, _| None);
        }
        let span = self.sources.span(definition);
        let node = match definition.is_defaulted() {
            true => self.sources.tree_at(definition, span),
            false => self.sources.tree(definition),
        };
        let body = node.children.iter().rfind(|child| child.cursor.is_statement());
        if body.is_none() && !definition.is_defaulted() {
            return None;
        }
        self.note_classes(definition);
        self.patterns.extend(handlers::is_coroutine(definition).then_some(definition));
        self.frame = Frame {
            function: Some(id),
            result: definition.ty().result(),
            pragmas: self
                .sources
                .text(span.file)
                .statement_pragmas(body.map_or(span, |body| body.span))
                .into(),
            scope: Some(span),
            addressed_labels: addressed_labels(&node),
            ..Frame::default()
        };
        let mut stmts = Vec::new();
        let parameters = self.parameters(id, &node, &mut stmts);
        let enclosing = self.enter_closure(definition, span, &mut stmts);
        self.special_member_prologue(definition, &node.children, span, &mut stmts);
        match body.map(|body| self.statement(body)) {
            Some(Stmt { kind: StmtKind::Block(inner), .. }) => stmts.extend(inner),
            Some(other) => stmts.push(other),
            None if definition.kind() == CXCursor_CXXMethod => {
                let operands =
                    parameters.iter().map(|&parameter| self.place_of(parameter, span).loaded()).collect();
                stmts.push(not_understood("a defaulted operator", operands, Type::Void, span).statement());
            }
            None => {}
        }
        let class = self.frame.this.as_ref().map(|&(_, class)| class);
        let class = class
            .or(definition.parent().filter(|&scope| is_record(scope) && enclosing.is_none()).map(Cursor::ty));
        self.frame = Frame::default();
        self.note_hidden_calls(definition, &stmts);
        let instantiated = scopes(definition).any(|scope| scope.template().is_some());
        Some(Function {
            name: display_name(definition),
            key: definition.usr(),
            unit: UnitId(0),
            span,
            in_class: (definition.kind() == CXCursor_CXXMethod && definition.canonical() != definition)
                .then(|| self.sources.span(definition.canonical())),
            position: self.position_of(span),
            parameters,
            variadic: definition.is_variadic() && definition.ty().kind() == CXType_FunctionProto,
            body: stmt(StmtKind::Block(stmts), body.map_or(span, |body| body.statement)),
            external_linkage: definition.has_external_linkage(),
            called_invisibly: is_called_invisibly(definition),
            instantiated,
            record: class.map(types::record_name),
            enclosing,
            changes_its_copies: enclosing.is_some()
                && (!definition.is_const_method()
                    || definition.parent().is_some_and(|it| super::variables::has_mutable_part(it.ty()))),
            constexpr: self.cpp && self.is_declared_constexpr(definition),
            noexcept: definition.is_noexcept(),
            catches: handlers::catching_ranges(&node),
            caught_by_library: override_closure(definition).into_iter().any(handlers::is_called_in_a_try),
            replaces: attributes::replaced_by(definition),
            chooses_fusing: attributes::chooses_fusing(definition),
            is_exempt_from_checks: attributes::is_exempt_from_checks(definition),
            needs_target: attributes::ranges_that_need_target(&node),
        })
    }

    fn parameters(&mut self, id: FuncId, function: &Node<'u>, prologue: &mut Vec<Stmt>) -> Vec<VarId> {
        let mut parameters = Vec::new();
        if let Some(class) = function.cursor.parent().filter(|_| has_this(function.cursor)) {
            parameters.push(self.this_parameter(function.cursor, class, function.span));
        }
        for parameter in function.cursor.arguments() {
            parameters.push(self.variable(parameter));
            if !self.cpp || parameter.initializer().is_none() {
                let node = self.sources.tree(parameter);
                prologue.extend(self.declare_extents(parameter.written_type(), &node.operands(), true));
            }
        }
        for &parameter in &parameters {
            self.described(parameter).storage = Storage::Parameter(id);
        }
        parameters
    }

    fn this_parameter(&mut self, method: Cursor<'u>, class: Cursor<'u>, span: Span) -> VarId {
        let (id, place) = self.hidden("this", Type::Pointer, span);
        if self.is_lambda(method) {
            self.described(id).name = "closure".to_owned();
            return id;
        }
        let qualifier = if method.is_const_method() { "const " } else { "" };
        let this = self.described(id);
        (this.hidden, this.constant, this.scope) = (false, true, Some(span));
        this.type_name = format!("{qualifier}{} *", class.ty().spelling());
        this.class = crate::ir::Class::Pointer;
        this.makeup.classes = super::holdings::makeup(class.ty()).classes;
        self.frame.this = Some((place.loaded(), class.ty()));
        id
    }
}

fn is_called_invisibly(definition: Cursor<'_>) -> bool {
    let has_attribute =
        |name: &&str| [definition, definition.canonical()].iter().any(|it| it.has_attribute(name));
    definition.is_virtual()
        || definition.kind() == CXCursor_Destructor
        || ["constructor", "destructor", "used"].iter().any(has_attribute)
}

fn addressed_labels(function: &Node<'_>) -> Vec<String> {
    let mut labels = Vec::new();
    function.walk(&mut |node| {
        if node.kind == CXCursor_AddrLabelExpr {
            labels.extend(node.children.iter().map(|label| label.cursor.name()));
        }
    });
    labels.into_iter().unique().collect()
}
