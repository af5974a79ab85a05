//! The functions of header libraries, and the members that the compiler writes. They are lowered only once they are
//! called, and only to be summarised.

use super::build::{stmt, system_function};
use super::expansion::Site;
use super::types::{object_type, result_type, value_type};
use super::{Frame, Lowering, classes, is_function, layout, members, names, parts, standard};
use crate::frontend::clang::{Cursor, Trait, Ty};
use crate::frontend::summary::{self, Bodies, Body, Constants, FIRST_LIBRARY_ID, Keeper, Outcome, Summaries};
use crate::frontend::syntax::{NOWHERE, Node};
use crate::ir::{Callee, Expr, FuncId, Function, Ownership, Span, Stmt, StmtKind, Storage, Type, Variable};
use clang_sys::*;
use itertools::Itertools;
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Default)]
pub struct Library<'u> {
    /// `None` for a function that does not go by its body.
    ids: HashMap<Cursor<'u>, Option<FuncId>>,
    definitions: Vec<Cursor<'u>>,
    bodies: HashMap<FuncId, Rc<Body>>,
    pub variables: Vec<Variable>,
    summaries: Summaries,
    pub constants: Constants,
    /// The expression that makes each of the library's closures.
    pub lambdas: HashMap<Cursor<'u>, Cursor<'u>>,
    owning_fields: HashMap<Cursor<'u>, bool>,
}

impl Bodies for Lowering<'_> {
    fn summary(&mut self, function: FuncId) -> Outcome {
        summary::summary(self, function)
    }

    fn outside(&self, symbol: FuncId) -> Option<&Callee> {
        let outside = &self.symbols[symbol.0 as usize].outside;
        matches!(outside, Callee::External { system: true, .. }).then_some(outside)
    }

    fn constants(&mut self) -> &mut Constants {
        &mut self.library.constants
    }
}

impl Keeper for Lowering<'_> {
    fn summaries(&mut self) -> &mut Summaries {
        &mut self.library.summaries
    }

    fn body(&mut self, function: FuncId) -> Rc<Body> {
        if let Some(known) = self.library.bodies.get(&function) {
            return Rc::clone(known);
        }
        let body =
            Rc::new(self.library_body(self.library.definitions[(function.0 - FIRST_LIBRARY_ID) as usize]));
        self.library.bodies.insert(function, Rc::clone(&body));
        body
    }
}

impl<'u> Lowering<'u> {
    /// Its id in the library, if it goes by its body.
    pub(super) fn library_id(&mut self, function: Cursor<'u>) -> Option<FuncId> {
        if !self.cpp {
            return None;
        }
        if let Some(&known) = self.library.ids.get(&function.canonical()) {
            return known;
        }
        let definition = function.definition().filter(|&it| is_function(it) && it.has(Trait::HasBody));
        let is_summarised = |&definition: &Cursor<'u>| match definition.is_in_system_header() {
            // A lambda's conversion gives a function whose body Clang leaves empty.
            _ if self.is_lambda(definition) && definition.kind() == CXCursor_ConversionFunction => false,
            true if standard::is_in_standard_header(definition) => {
                !standard::goes_by_name(definition, parts::is_opaque)
            }
            true => true,
            false => {
                (definition.is_defaulted() || definition.has(Trait::Implicit))
                    && definition.kind() != CXCursor_Destructor
                    && (!self.is_lambda(definition) || definition.kind() == CXCursor_Constructor)
            }
        };
        let id = definition.filter(is_summarised).map(|definition| {
            self.library.definitions.push(definition);
            FuncId(FIRST_LIBRARY_ID + self.library.definitions.len() as u32 - 1)
        });
        self.library.ids.insert(function.canonical(), id);
        id
    }

    fn library_body(&mut self, definition: Cursor<'u>) -> Body {
        let frame = Frame {
            function: Some(FuncId(FIRST_LIBRARY_ID)),
            result: definition.ty().result(),
            is_of_a_library: true,
            ..Frame::default()
        };
        let outer = (std::mem::replace(&mut self.frame, frame), std::mem::take(&mut self.expansions));
        let mut parameters = Vec::new();
        if let Some(class) = definition.parent().filter(|_| names::has_this(definition)) {
            let (this, place) = self.hidden("this", Type::Pointer, NOWHERE);
            parameters.push(this);
            self.frame.this = Some((place.loaded(), class.ty()));
            // Only unseen code could call its virtual methods.
            if definition.kind() == CXCursor_Constructor
                && class.has(Trait::Dynamic)
                && class.is_in_system_header()
            {
                self.note_unseen_calls(definition);
            }
        }
        let is_a_copy = |ty: &Ty<'u>| !value_type(*ty).is_scalar() && classes::is_trivial(*ty);
        let copies = definition
            .ty()
            .parameters()
            .iter()
            .positions(is_a_copy)
            .map(|at| at + parameters.len())
            .collect();
        parameters.extend(definition.arguments().into_iter().map(|it| self.variable(it)));
        let mut stmts = Vec::from_iter(self.enter_library_closure(definition));
        self.special_member_prologue(definition, &[], NOWHERE, &mut stmts);
        let body = definition.children().into_iter().rfind(|child| child.is_statement());
        stmts.extend(body.map(|body| self.statement(&Node::bare(body))));
        (self.frame, self.expansions) = outer;
        Body {
            parameters: parameters.into_iter().map(|it| (it, self.described(it).ty)).collect(),
            copies,
            result: result_type(definition),
            is_constructor: definition.kind() == CXCursor_Constructor,
            code: stmt(StmtKind::Block(stmts), NOWHERE),
        }
    }

    /// A call that is not virtual. One of a library's code is replaced by what that does.
    pub(super) fn direct_call(
        &mut self,
        function: Cursor<'u>,
        arguments: Vec<Expr>,
        ty: Type,
        span: Span,
    ) -> Expr {
        let callee = match self.library_id(function) {
            Some(id) if self.frame.is_of_a_library => Callee::Defined(id),
            Some(id) if !function.is_variadic() => match self.summary(id) {
                Ok(code) => return self.expanded(&code, Site { function, arguments, ty, span }),
                Err(_) => self.callee(function),
            },
            _ => self.callee(function),
        };
        super::build::call(callee, arguments, ty, span)
    }

    /// Whether a library's destructor only frees what its object owns.
    pub(super) fn only_frees(&mut self, destructor: Cursor<'u>) -> bool {
        let id = self.library_id(destructor).filter(|_| !self.frame.is_of_a_library);
        id.is_some_and(|id| self.summary(id).is_ok_and(|code| code.keeps_to_its_object()))
    }

    /// The library's function as one of the program's, for a call that cannot be replaced where it stands. `first`
    /// gives a value to use in place of the first parameter.
    pub(super) fn summarised_function(
        &mut self,
        id: FuncId,
        function: Cursor<'u>,
        first: impl FnOnce(&mut Self, Span) -> Option<Expr>,
    ) -> Option<Function> {
        let library_id = self.library_id(function)?;
        let code =
            self.summary(library_id).inspect_err(|_| self.note_unseen_calls(function)).inspect_err(|why| {
                if let Callee::External { unmodelled, .. } = &mut self.symbols[id.0 as usize].outside {
                    *unmodelled = Some(why.clone());
                }
            });
        let (code, span) = (code.ok()?, self.sources.name_span(function));
        let outer = std::mem::replace(&mut self.frame, Frame { function: Some(id), ..Frame::default() });
        let this = function.parent().filter(|_| names::has_this(function)).map(|class| (class.ty(), "this"));
        let mut parameters = Vec::new();
        for (ty, name) in
            this.into_iter().chain(function.ty().parameters().into_iter().map(|ty| (ty, "operand")))
        {
            let (parameter, _) =
                self.hidden(name, if name == "this" { Type::Pointer } else { value_type(ty) }, span);
            let described = self.described(parameter);
            (described.storage, described.reference) = (Storage::Parameter(id), ty.is_reference());
            described.rvalue_reference = ty.kind() == CXType_RValueReference;
            parameters.push(parameter);
        }
        let mut arguments: Vec<_> = parameters.iter().map(|&it| self.place_of(it, span).loaded()).collect();
        arguments.iter_mut().zip(first(self, span)).for_each(|(given, instead)| *given = instead);
        let result = self.expanded(&code, Site { function, arguments, ty: result_type(function), span });
        self.frame = outer;
        let body = stmt(
            if result.ty == Type::Void { StmtKind::Expr(result) } else { StmtKind::Return(Some(result)) },
            span,
        );
        Some(Function {
            called_invisibly: function.is_virtual(),
            noexcept: function.is_noexcept(),
            record: this.map(|(class, _)| super::types::record_name(class)),
            ..Function::new(names::display_name(function), function.usr(), span, parameters, body)
        })
    }

    /// The storage of a field. In a library's code, it may turn out to be that of a container.
    pub(super) fn field_of(&mut self, object: Expr, field: Cursor<'u>) -> Expr {
        let owns =
            self.frame.is_of_a_library && field.ty().kind() == CXType_Pointer && self.owns_numbers(field);
        layout::owning(layout::field_place(object, field), owns.then_some(Ownership::Storage))
    }

    /// Two objects cannot share what their destructor always frees, and nothing else can hand them a block.
    fn owns_numbers(&mut self, field: Cursor<'u>) -> bool {
        if let Some(&known) = self.library.owning_fields.get(&field) {
            return known;
        }
        self.library.owning_fields.insert(field, false);
        let class = field.parent().map(Cursor::ty).filter(|&class| is_sealed(class, field));
        let destructor = class.and_then(classes::destructor).and_then(Cursor::definition);
        let Some((destructor, bits)) = destructor.zip(field.field_offset_bits()) else { return false };
        let age = self.library.summaries.age();
        let body = self.library_body(destructor);
        let owns = summary::of_body(self, &body).is_ok_and(|code| code.always_frees(bits / 8));
        // What was learnt on the way took the field for a plain pointer.
        for function in self.library.summaries.forget_since(age) {
            self.library.bodies.remove(&function);
        }
        self.library.owning_fields.insert(field, owns);
        owns
    }

    /// What a library's `throw` comes to, for a class of the standard library. Only the program's handlers matter.
    pub(super) fn library_throw(&mut self, node: &Node<'u>) -> Option<Expr> {
        let thrown = node.last_operand().map(|it| names::library_name(it.ty()));
        let name = match thrown.as_ref().map(Option::as_deref) {
            None | Some(Some("std::bad_alloc")) => "std::__throw_bad_alloc",
            Some(Some(name)) if name.starts_with("std::") => "std::__throw",
            Some(_) => return None,
        };
        Some(super::build::call(system_function(name, &[]), Vec::new(), Type::Void, node.span))
    }

    /// A library's `try`, if each handler only cleans up and throws again.
    pub(super) fn library_try(&mut self, node: &Node<'u>) -> Option<Vec<Stmt>> {
        let (body, handlers) = node.children.split_first()?;
        let throws_again = |block: &&Node<'u>| {
            block
                .children
                .last()
                .map(Node::stripped)
                .is_some_and(|it| it.kind == CXCursor_CXXThrowExpr && it.children.is_empty())
        };
        let blocks: Vec<_> =
            handlers.iter().map(|it| it.children.last().filter(throws_again)).collect::<Option<_>>()?;
        let mut cleaning = Vec::new();
        for block in blocks {
            block.children[..block.children.len() - 1].iter().for_each(|it| self.append(it, &mut cleaning));
        }
        Some(vec![super::build::any_number_of_times(cleaning, node.span), self.statement(body)])
    }
}

/// The field is a private pointer to numbers, and no member or friend of its class takes or lends a pointer.
fn is_sealed<'u>(class: Ty<'u>, field: Cursor<'u>) -> bool {
    let is_number = field
        .ty()
        .pointee()
        .is_some_and(|it| object_type(it).is_scalar() && object_type(it) != Type::Pointer);
    let is_a_pointer = |ty: Ty<'u>| {
        let ty = ty.without_reference();
        matches!(ty.kind(), CXType_Pointer | CXType_Unexposed) || ty.is_array()
    };
    let brings_a_pointer = |member: Cursor<'u>, ty: Ty<'u>| match ty.without_reference() {
        own if own.is_like(class) => {
            !classes::is_copier(member) && member.name() != "swap" && !own.is_const()
        }
        other => {
            is_a_pointer(other) || matches!(object_type(other), Type::Aggregate { holds_pointers: true, .. })
        }
    };
    let opens = |member: Cursor<'u>| {
        let lends = member.ty().result().is_some_and(|it| it.is_reference() && is_a_pointer(it));
        matches!(member.kind(), CXCursor_FriendDecl | CXCursor_FunctionTemplate)
            || is_function(member)
                && !member.name().starts_with("operator delete")
                && !member.name().starts_with("operator new")
                && (lends || member.ty().parameters().into_iter().any(|it| brings_a_pointer(member, it)))
    };
    is_number && field.is_private() && !members::members(class).into_iter().any(opens)
}
