//! `std::unique_ptr` and `std::shared_ptr`. Each is its pointer, which comes first in libstdc++ and libc++. The count
//! of owners is atomic, so a copy is a plain copy; what matters is where an owner lets go.

use super::build::{self, assign, int, nothing, sequence, standard_function, system_function};
use super::call_parts::Call;
use super::types::{object_type, value_type};
use super::{Lowering, classes, layout, names};
use crate::frontend::clang::{Cursor, Trait, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{
    ArgumentUse, Conduct, Expr, Extent, Nesting, Ownership, Span, Standard, Stmt, Summary, Type,
};
use clang_sys::*;

/// `None` also for one with a deleter of its own.
pub fn ownership(ty: Ty<'_>) -> Option<Ownership> {
    let deleter = || names::library_name(*ty.template_arguments().last()?);
    match names::library_name(ty)?.as_str() {
        "std::shared_ptr" => Some(Ownership::Shared),
        "std::unique_ptr" if deleter()? == "std::default_delete" => Some(Ownership::Unique),
        _ => None,
    }
}

fn cell(holder: Expr, class: Ty<'_>) -> Expr {
    layout::owning(layout::step(holder, "", class, 0, Type::Pointer), ownership(class))
}

fn target_type(ty: Ty<'_>) -> Option<Ty<'_>> {
    ty.pointee().or_else(|| ty.template_arguments().first().copied()).map(Ty::innermost)
}

/// What an operation does to the memory at an address.
enum Change {
    /// The smart pointer there lets go of its target.
    LetsGo(Expr),
    /// The object there gets an owner, who will free it.
    Adopts(Expr),
}

impl<'u> Lowering<'u> {
    /// The call that accounts for a change. `runs` is the library's function that may destroy a target.
    fn changed(
        &mut self,
        class: Ty<'u>,
        name: &str,
        change: Change,
        runs: Option<Cursor<'u>>,
        span: Span,
    ) -> Expr {
        let (address, extent) = match change {
            Change::LetsGo(address) => (address, Extent::Container),
            Change::Adopts(address) => (address, Extent::Object),
        };
        let uses = vec![ArgumentUse { index: 0, read: true, write: true, extent, ty: Type::Void }];
        let summary = Some(Summary { uses, conduct: Conduct { uses_heap: true, ..Conduct::default() } });
        let mut standard = Standard {
            summary,
            nesting: Nesting::Anything,
            releases: ownership(class),
            ..Standard::default()
        };
        runs.into_iter().for_each(|function| self.add_hooks(function, &mut standard));
        let name = format!("{}::{name}", names::library_name(class).unwrap_or_default());
        build::call(standard_function(name, Some(standard), &[]), vec![address], Type::Void, span)
    }

    /// The destructor of a `shared_ptr`'s target is accounted for where that is made.
    fn letting_go(&mut self, class: Ty<'u>, name: &str, address: Expr, runs: Option<Cursor<'u>>) -> Expr {
        let (runs, span) = (runs.filter(|_| ownership(class) == Some(Ownership::Unique)), address.span);
        self.changed(class, name, Change::LetsGo(address), runs, span)
    }

    pub(super) fn destroy_smart_pointer(&mut self, place: Expr, class: Ty<'u>) -> Expr {
        let name = format!("~{}", class.declaration().map(Cursor::name).unwrap_or_default());
        self.letting_go(class, &name, place.address(), classes::destructor(class))
    }

    fn kept(&mut self, value: Expr, out: &mut Vec<Stmt>) -> Expr {
        let (declaration, place) = self.store_hidden("owner", value);
        out.push(declaration);
        place.loaded()
    }

    /// Whether the pointer that a constructor or an assignment takes from these arguments is modelled.
    fn is_a_source(class: Ty<'u>, arguments: &[&Node<'u>]) -> bool {
        match arguments {
            [] => true,
            [only] => {
                ownership(only.ty()) == ownership(class)
                    || matches!(only.ty().kind(), CXType_Pointer | CXType_NullPtr)
            }
            _ => false,
        }
    }

    fn taken(
        &mut self,
        class: Ty<'u>,
        function: Cursor<'u>,
        source: Option<&Node<'u>>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) -> Expr {
        let null = int(0, Type::Pointer, span);
        let Some(source) = source.filter(|it| !it.is_absent()) else { return null };
        let is_moved =
            function.ty().parameters().first().is_some_and(|it| it.kind() == CXType_RValueReference);
        let made = Some(source.stripped()).filter(|it| {
            it.kind == CXCursor_CallExpr
                && it.ty().is_like(source.ty())
                && !it.cursor.has(Trait::RefersToAnObject)
        });
        let pointer = if let Some(made) = made.filter(|it| is_moved && it.ty().is_record()) {
            // The move leaves the temporary's destructor nothing to do.
            let (declaration, place) =
                self.new_hidden_object(made.ty(), span, |this, at| this.initialize(at, made.ty(), made));
            out.push(declaration);
            self.kept(cell(place, made.ty()).loaded(), out)
        } else if source.ty().is_record() {
            let address = self.address(source);
            let address = self.kept(address, out);
            let held = cell(address.clone().pointee(object_type(source.ty())), source.ty());
            let pointer = self.kept(held.clone().loaded(), out);
            if is_moved {
                out.push(self.letting_go(class, "release", address, None).statement());
                out.push(assign(held, null).statement());
            }
            pointer
        } else {
            let pointer = self.value(source);
            let pointer = self.kept(pointer, out);
            let runs = Some(function).filter(|_| ownership(class) == Some(Ownership::Shared));
            out.push(self.changed(class, "adopt", Change::Adopts(pointer.clone()), runs, span).statement());
            pointer
        };
        match target_type(source.ty()).zip(target_type(class)) {
            Some((from, to)) => layout::pointer_as_class(pointer, from, to),
            None => pointer,
        }
    }

    pub(super) fn construct_smart_pointer(
        &mut self,
        place: &Expr,
        class: Ty<'u>,
        constructor: Cursor<'u>,
        arguments: &[&Node<'u>],
    ) -> Option<Expr> {
        ownership(class).filter(|_| Self::is_a_source(class, arguments))?;
        let mut stmts = Vec::new();
        let pointer = self.taken(class, constructor, arguments.first().copied(), place.span, &mut stmts);
        Some(sequence(stmts, assign(cell(place.clone().unwritten(), class), pointer)))
    }

    /// It gives `None` only before it has lowered any operand.
    pub(super) fn smart_pointer(
        &mut self,
        call: &Call<'_, 'u>,
        object: &Node<'u>,
        name: &str,
    ) -> Option<Expr> {
        let class = object.ty().pointee().unwrap_or(object.ty());
        let (result, span, arguments) = (call.node.ty(), call.node.span, call.arguments.as_slice());
        if matches!(name, "get" | "operator->" | "operator*" | "operator[]" | "operator bool") {
            (ownership(class).is_some() || class.size() == Some(8)).then_some(())?;
            let pointer = cell(self.object_address(object).pointee(object_type(class)), class).loaded();
            return Some(match (name, arguments) {
                ("operator[]", [index]) => pointer
                    .offset(self.value(index), self.size_as_stride(result))
                    .pointee(object_type(result)),
                ("operator*", _) => pointer.pointee(object_type(result)),
                _ => pointer.converted(value_type(result)),
            });
        }
        let is_modelled =
            matches!(name, "operator=" | "reset" | "release" | "swap") && Self::is_a_source(class, arguments);
        ownership(class).filter(|_| is_modelled)?;
        let mut stmts = Vec::new();
        let this = self.object_address(object);
        let this = self.kept(this, &mut stmts);
        let own = cell(this.clone().pointee(object_type(class)), class);
        let (new, given) = match (name, arguments) {
            ("swap", [other]) => {
                let other = self.address(other);
                let other = self.kept(other, &mut stmts);
                let its = cell(other.clone().pointee(object_type(class)), class);
                let [old, new] = [&own, &its].map(|it| self.kept(it.clone().loaded(), &mut stmts));
                stmts.extend(
                    [self.letting_go(class, name, other, None), assign(its, old)].map(Expr::statement),
                );
                (new, nothing(span))
            }
            ("release", _) => (int(0, Type::Pointer, span), self.kept(own.clone().loaded(), &mut stmts)),
            _ => {
                let new = self.taken(class, call.function, arguments.first().copied(), span, &mut stmts);
                (new, if name == "reset" { nothing(span) } else { this.clone().pointee(object_type(class)) })
            }
        };
        stmts.extend(
            [self.letting_go(class, name, this, Some(call.function)), assign(own, new)].map(Expr::statement),
        );
        Some(sequence(stmts, given))
    }

    /// `std::make_shared`, through the library's function that constructs its object from the same arguments.
    pub(super) fn make_shared(&mut self, call: &Call<'_, 'u>) -> Option<Expr> {
        let (class, span, parameters) = (call.node.ty(), call.node.span, call.function.ty().parameters());
        let target = *class.template_arguments().first()?;
        let constructs = |function: &Cursor<'u>| match function.ty().parameters().split_first() {
            Some((place, rest)) if ["_Construct", "construct_at"].contains(&function.name().as_str()) => {
                place.pointee().is_some_and(|it| it.is_like(target)) && rest.len() == parameters.len()
            }
            _ => false,
        };
        // A base class of the target may get a weak pointer to it.
        let shares_itself = |base: Ty<'u>| names::library_name(base).is_some();
        let own_bases = |ty: Ty<'u>| if shares_itself(ty) { Vec::new() } else { super::members::bases(ty) };
        let ancestors = super::parts::closure(&[target], own_bases)?;
        let construct = self.standard_callees(call.function).into_iter().find(constructs);
        let construct = construct.filter(|_| {
            !target.is_array()
                && !ancestors.into_iter().skip(1).any(|it| {
                    shares_itself(it) && !classes::has(it, Trait::Empty) && super::parts::family(it).is_some()
                })
        })?;
        let (mut stmts, size) = (Vec::new(), int(target.size()?.into(), Type::SIZE, span));
        let block = self.kept(
            build::call(system_function("operator new", &[]), vec![size], Type::Pointer, span),
            &mut stmts,
        );
        let arguments = self.arguments(call.function.ty(), Some(call.function), &call.arguments, span);
        let arguments = std::iter::once(block.clone()).chain(arguments).collect();
        stmts.push(
            self.direct_call(construct, arguments, super::types::result_type(construct), span).statement(),
        );
        let disposes = self
            .standard_callees(call.function)
            .into_iter()
            .find(|it| it.name() == "_M_dispose" && it.has(Trait::HasBody));
        let runs = disposes.or(Some(call.function));
        stmts.push(self.changed(class, "adopt", Change::Adopts(block.clone()), runs, span).statement());
        let (declaration, place) =
            self.new_hidden_object(class, span, |_, place| vec![assign(cell(place, class), block)]);
        stmts.push(declaration);
        Some(sequence(stmts, place.loaded()))
    }
}
