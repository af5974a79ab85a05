//! Code that runs when an object is made, and that is in no function: default member initialisers, and the
//! default arguments of constructors. A library runs it out of sight, so it gets a function of its own.

use super::build::stmt;
use super::types::{object_type, record_name};
use super::{Frame, Lowering, classes, functions, is_pattern, layout, members, names, parts};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::link::Symbol;
use crate::ir::{Expr, FuncId, Function, Hook, StmtKind, Storage, Type, UnitId};
use clang_sys::*;

fn default_arguments(class: Ty<'_>) -> Vec<Cursor<'_>> {
    let constructors = members::members(class).into_iter().filter(|it| it.kind() == CXCursor_Constructor);
    let parameters = constructors.filter(|&it| !is_pattern(it)).flat_map(Cursor::arguments);
    parameters.filter(|parameter| parameter.initializer().is_some()).collect()
}

fn is_constant(code: Cursor<'_>) -> bool {
    std::iter::once(code).chain(code.descendants()).all(|part| match part.kind() {
        CXCursor_DeclRefExpr => part.evaluate().is_some(),
        kind => !matches!(
            kind,
            CXCursor_CallExpr
                | CXCursor_MemberRefExpr
                | CXCursor_CXXThisExpr
                | CXCursor_CXXNewExpr
                | CXCursor_CXXThrowExpr
        ),
    })
}

fn has_unwritten_code(class: Ty<'_>) -> bool {
    let mut initialized = class.fields().into_iter().filter(|&field| classes::declares_initializer(field));
    initialized.any(|field| !classes::default_initializer(field).is_some_and(is_constant))
        || default_arguments(class).into_iter().any(|it| !it.initializer().is_some_and(is_constant))
}

fn name_of(class: Cursor<'_>) -> String {
    let name = names::qualified_name(class);
    format!("{name}::{}", name.rsplit("::").next().unwrap_or(&name))
}

impl<'u> Lowering<'u> {
    /// Has the class's code lowered, if it has any.
    pub(super) fn unwritten_code(&mut self, ty: Ty<'u>) -> Option<Hook> {
        let class = ty.declaration().filter(|_| self.cpp && has_unwritten_code(ty))?;
        if !class.is_in_system_header() && !self.symbol_ids.contains_key(&class) {
            let id = FuncId(self.symbols.len() as u32);
            self.symbol_ids.insert(class, id);
            self.pending.push_back((id, class));
            self.symbols.push(Symbol {
                key: None,
                definition: None,
                weak: false,
                is_optional: false,
                outside: functions::unknown_callee(name_of(class)),
                overrides: Vec::new(),
                displaced: false,
            });
        }
        Some(Hook::Function { key: class.usr(), name: name_of(class) })
    }

    /// Any template of a library may make objects of the classes in its signature.
    pub(super) fn expose_classes(&mut self, function: Cursor<'u>) {
        let ty = function.ty();
        let roots: Vec<_> =
            function.parent().map(Cursor::ty).into_iter().chain(ty.result()).chain(ty.parameters()).collect();
        let within =
            |ty: Ty<'u>| [parts::held(ty), ty.template_arguments(), Vec::from_iter(ty.pointee())].concat();
        for class in parts::closure(&roots, within).into_iter().flatten() {
            if class.is_record() && names::library_name(class).is_none() {
                self.unwritten_code(class);
            }
        }
    }

    pub(super) fn unwritten_function(&mut self, id: FuncId, class: Cursor<'u>) -> Function {
        let (ty, span) = (class.ty(), self.sources.name_span(class));
        self.frame = Frame { function: Some(id), ..Frame::default() };
        let (this, pointer) = self.hidden("this", Type::Pointer, span);
        self.described(this).storage = Storage::Parameter(id);
        let object = pointer.loaded().pointee(object_type(ty));
        let mut effects: Vec<_> =
            default_arguments(ty).into_iter().map(|it| self.default_of(it, span)).collect();
        for field in ty.fields().into_iter().filter(|&field| classes::declares_initializer(field)) {
            effects.extend(self.initialize_by_default(
                layout::field_place(object.clone(), field),
                field,
                (&object, ty),
            ));
        }
        self.frame = Frame::default();
        Function {
            name: name_of(class),
            key: class.usr(),
            unit: UnitId(0),
            span,
            position: self.position_of(span),
            parameters: vec![this],
            variadic: false,
            body: stmt(StmtKind::Block(effects.into_iter().map(Expr::statement).collect()), span),
            external_linkage: false,
            called_invisibly: true,
            instantiated: false,
            record: Some(record_name(ty)),
            enclosing: None,
            constexpr: false,
            noexcept: false,
            catches: Vec::new(),
            caught_by_library: false,
            replaces: None,
            chooses_fusing: false,
            is_exempt_from_checks: false,
            needs_target: Vec::new(),
        }
    }
}
