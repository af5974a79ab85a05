//! The parts of the C++ library that stand for pointers and arithmetic: contiguous containers, their
//! iterators, smart pointers and complex numbers.

use super::build::{self, binary, int, made, may_throw, sequence, standard_function, unspecified, zero};
use super::call_parts::{Call, arguments_of, named_function};
use super::expr::constant;
use super::signature::Signature;
use super::types::{self, object_type, value_type};
use super::{Lowering, classes, layout, names, operators, standard};
use crate::frontend::clang::Ty;
use crate::frontend::syntax::Node;
use crate::ir::{BinaryOp, Class, ContainerPart, Expr, ExprKind, ON_NUMBERS, Span, Standard, Type, UnaryOp};
use clang_sys::*;
use itertools::Itertools;

const OPERATIONS: [BinaryOp; 10] = {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Lt, Le, Gt, Ge, Eq, Ne]
};

fn operation(symbol: &str) -> Option<BinaryOp> {
    OPERATIONS.into_iter().find(|op| op.symbol() == symbol)
}

/// Whether these are the operands of an algorithm's plainest overload, which runs none of the user's code.
fn is_on_numbers(algorithm: &str, arguments: &[&Node<'_>]) -> bool {
    let (iterators, numbers) = match algorithm {
        "max_element" | "min_element" | "sort" | "stable_sort" | "reverse" => (2, 0),
        "accumulate" | "count" | "find" | "lower_bound" | "upper_bound" | "binary_search" | "fill"
        | "iota" => (2, 1),
        "copy" | "equal" => (3, 0),
        "inner_product" => (3, 1),
        _ => return false,
    };
    let number = |ty: Ty<'_>| {
        let is_built_in = (CXType_Bool..=CXType_LongDouble).contains(&ty.kind()) && !ty.is_volatile();
        is_built_in.then(|| object_type(ty))
    };
    let element = |iterator: &&Node<'_>| {
        let ty = iterator.ty();
        let pointer = if ty.is_record() { *ty.template_arguments().first()? } else { ty };
        number(pointer.pointee().or(pointer.element())?)
            .filter(|_| !ty.is_record() || matches!(types::class(ty), Class::Iterator { .. }))
    };
    arguments.len() == iterators + numbers
        && matches!(arguments[..iterators].iter().map(element).all_equal_value(), Ok(Some(_)))
        && arguments[iterators..].iter().all(|value| number(value.ty()).is_some())
}

impl<'u> Lowering<'u> {
    /// It gives `None` only before it has lowered any operand.
    pub(super) fn library_call(&mut self, call: &Call<'_, 'u>) -> Option<Expr> {
        if !self.cpp || !standard::is_standard(call.function) {
            return None;
        }
        let name = call.function.name();
        if let Some(lowered) =
            name.strip_prefix("operator").and_then(|symbol| self.scalar_operator(call, symbol))
        {
            return Some(lowered);
        }
        match call.written_object() {
            Some(object) => self.library_method(call, object, &name),
            None => self.library_function(call),
        }
    }

    fn library_function(&mut self, call: &Call<'_, 'u>) -> Option<Expr> {
        let name = names::qualified_name(call.function);
        let (ty, span) = (value_type(call.node.ty()), call.node.span);
        match (name.strip_prefix("std::")?, call.arguments.as_slice()) {
            ("move" | "forward" | "forward_like" | "as_const" | "move_if_noexcept", [object]) => {
                Some(self.expr(object))
            }
            ("addressof" | "__addressof", [object]) => Some(self.address(object)),
            ("make_shared", _) => self.make_shared(call),
            ("min" | "max" | "clamp", _) if !self.frame.is_of_a_library => self.extreme(call, &name),
            (part @ ("size" | "ssize" | "data" | "empty" | "begin" | "end" | "cbegin" | "cend"), [range]) => {
                self.container_method(call, range, if part == "ssize" { "size" } else { part }, &[])
            }
            ("real" | "imag" | "conj" | "norm", [number]) if object_type(number.ty()).is_floating() => {
                Some(unspecified(vec![self.value(number)], ty, span))
            }
            ("swap", [a, b])
                if object_type(a.ty()).is_scalar() && !a.ty().is_record() && a.ty().is_like(b.ty()) =>
            {
                Some(self.swap(a, b, span))
            }
            (algorithm, arguments) if !self.frame.is_of_a_library && is_on_numbers(algorithm, arguments) => {
                let values = arguments.iter().map(|value| self.value(value)).collect();
                let standard = Standard {
                    reinterprets: Signature::of(call.function).copies_bytes(),
                    ..Standard::default()
                };
                Some(build::call(
                    standard_function(format!("{name}{ON_NUMBERS}"), Some(standard), &[]),
                    values,
                    ty,
                    span,
                ))
            }
            (other, []) if other.starts_with("numeric_limits::") => constant(call.node),
            _ => None,
        }
    }

    /// Variables are assigned by name, which keeps their addresses from counting as taken.
    fn swap(&mut self, a: &Node<'u>, b: &Node<'u>, span: Span) -> Expr {
        let mut stmts = Vec::new();
        let [a, b] = [a, b].map(|operand| match self.place(operand) {
            variable if variable.as_variable().is_some() => variable,
            place => {
                let ty = place.ty;
                let (declaration, pointer) = self.store_hidden("swapped", place.address());
                stmts.push(declaration);
                Expr { span: operand.span, ..pointer.loaded().pointee(ty) }
            }
        });
        let (declaration, held) = self.store_hidden("held", a.clone().loaded());
        stmts.extend([declaration, build::assign(a, b.clone().loaded()).statement()]);
        stmts.push(build::assign(b, held.loaded()).statement());
        sequence(stmts, unspecified(Vec::new(), Type::Void, span))
    }

    fn library_method(&mut self, call: &Call<'_, 'u>, object: &Node<'u>, name: &str) -> Option<Expr> {
        let class = object.ty().pointee().unwrap_or(object.ty());
        let (ty, span) = (value_type(call.node.ty()), call.node.span);
        match (names::library_name(class)?.as_str(), name, call.arguments.as_slice()) {
            ("std::function", "operator()", _) => Some(self.call_functor(call, object)),
            ("std::deque", "operator[]" | "size", arguments) => {
                Some(self.deque_method(call, object, arguments))
            }
            ("std::complex", "real" | "imag", []) => {
                Some(unspecified(vec![self.object_value_of(object)], ty, span))
            }
            (_, "base" | "operator->", []) if object_type(class) == Type::Pointer => {
                Some(self.object_value_of(object))
            }
            ("std::unique_ptr" | "std::shared_ptr", ..) => self.smart_pointer(call, object, name),
            (_, _, arguments) => self.container_method(call, object, name, arguments),
        }
    }

    /// The address of a method's object, which is written before `.` or `->`.
    pub(super) fn object_address(&mut self, object: &Node<'u>) -> Expr {
        if object.ty().kind() == CXType_Pointer { self.value(object) } else { self.address(object) }
    }

    fn object_value_of(&mut self, object: &Node<'u>) -> Expr {
        match object.ty().pointee() {
            Some(class) => self.value(object).pointee(object_type(class)).loaded(),
            None => self.value(object),
        }
    }

    /// The first element's address, the length and the element type of the range at `address`.
    pub(super) fn contiguous_parts(&self, address: Expr, ty: Ty<'u>) -> Option<(Expr, Expr, Ty<'u>)> {
        let span = address.span;
        let length = |length: u64| int(length.into(), Type::SIZE, span);
        if ty.is_array() {
            return Some((address, length(ty.length()?), ty.element()?));
        }
        let element = *ty.template_arguments().first()?;
        let ask = |part, answer| made(ExprKind::Container(part, address.clone().into()), answer, span);
        let (data, size) = match names::library_name(ty)?.as_str() {
            "std::vector" | "std::basic_string" | "std::valarray" => {
                (ask(ContainerPart::Data, Type::Pointer), ask(ContainerPart::Size, Type::SIZE))
            }
            "std::array" => (address, length(ty.declaration()?.template_value(1))),
            view @ ("std::span" | "std::basic_string_view") => {
                let (pointers, others): (Vec<_>, Vec<_>) =
                    ty.fields().into_iter().partition(|field| field.ty().kind() == CXType_Pointer);
                let load = |name, field: Option<&crate::frontend::clang::Cursor<'u>>, part| {
                    let object = address.clone().pointee(object_type(ty));
                    Some(layout::step(object, name, ty, field?.field_offset_bits()? / 8, part).loaded())
                };
                let size = match (view, ty.declaration()?.template_value(1)) {
                    ("std::span", fixed) if fixed != u64::MAX => length(fixed),
                    _ => load("size()", others.first(), Type::SIZE)?,
                };
                (load("data()", pointers.first(), Type::Pointer)?, size)
            }
            _ => return None,
        };
        Some((data, size, element))
    }

    fn container_method(
        &mut self,
        call: &Call<'_, 'u>,
        object: &Node<'u>,
        name: &str,
        arguments: &[&Node<'u>],
    ) -> Option<Expr> {
        let class = object.ty().pointee().filter(|_| !object.ty().is_array()).unwrap_or(object.ty());
        let (result, span) = (call.node.ty(), call.node.span);
        let (uses_data, uses_size) = match (name, arguments) {
            ("operator[]", [index]) if object_type(index.ty()).is_integer() => (true, false),
            ("at", [_]) => (true, true),
            ("data" | "c_str" | "begin" | "cbegin" | "front", []) => (true, false),
            ("size" | "length" | "empty", []) => (false, true),
            ("end" | "cend" | "back", []) => (true, true),
            _ => return None,
        };
        self.contiguous_parts(int(0, Type::Pointer, span), class)?;
        if name.ends_with("begin") || name.ends_with("end") {
            // A debug build's checked iterator is not a pointer.
            (object_type(result) == Type::Pointer).then_some(())?;
        }
        let mut address = self.object_address(object);
        let mut stmts = Vec::new();
        let constant_size = matches!(self.contiguous_parts(address.clone(), class)?.1.kind, ExprKind::Int(_));
        if (uses_data && uses_size || constant_size && !uses_data) && super::expr::has_effects(&address) {
            let (declaration, pointer) = self.store_hidden("container", address);
            stmts.push(declaration);
            address = pointer.loaded();
        }
        let (data, size, element) = self.contiguous_parts(address, class)?;
        let (stride, element) = (self.size_as_stride(element), object_type(element));
        let lowered = match (name, arguments) {
            ("at", [index]) => {
                let index = self.value(index);
                let (declaration, index) = self.store_hidden("index", index);
                let checked = may_throw(
                    &names::qualified_name(call.function),
                    vec![index.clone().loaded(), size],
                    span,
                );
                stmts.extend([declaration, checked]);
                Expr { span, ..data.offset(index.loaded(), stride) }.pointee(element)
            }
            (_, [index]) => Expr { span, ..data.offset(self.value(index), stride) }.pointee(element),
            ("front", _) => data.offset(int(0, Type::SIZE, span), stride).pointee(element),
            ("back", _) => {
                let last = binary(BinaryOp::Sub, size, int(1, Type::SIZE, span), Type::SIZE);
                data.offset(last, stride).pointee(element)
            }
            ("empty", _) => binary(BinaryOp::Eq, size, int(0, Type::SIZE, span), Type::Bool),
            ("end" | "cend", _) => data.offset(size, stride),
            _ if uses_size => size.converted(value_type(result)),
            _ => data.unwritten(),
        };
        Some(sequence(stmts, lowered))
    }

    /// Distinct indices give distinct elements. They are counted from a place that any change of the deque may move.
    fn deque_method(&mut self, call: &Call<'_, 'u>, object: &Node<'u>, arguments: &[&Node<'u>]) -> Expr {
        let (result, span, address) = (call.node.ty(), call.node.span, self.object_address(object));
        let ask = |part, address: Expr, ty| {
            made(
                ExprKind::Container(part, made(ExprKind::Cast(address.into()), Type::Pointer, span).into()),
                ty,
                span,
            )
        };
        let [index] = arguments else { return ask(ContainerPart::Size, address, Type::SIZE) };
        let (declaration, deque) = self.store_hidden("container", address);
        let [data, size] = [(ContainerPart::Data, Type::Pointer), (ContainerPart::Size, Type::SIZE)]
            .map(|(part, ty)| ask(part, deque.clone().loaded(), ty));
        let stride = self.size_as_stride(result);
        let element = data.offset(size, stride.clone()).offset(self.value(index), stride);
        sequence(vec![declaration], element.pointee(object_type(result)))
    }

    /// An overloaded operator on iterators or complex numbers.
    fn scalar_operator(&mut self, call: &Call<'_, 'u>, symbol: &str) -> Option<Expr> {
        let operands = arguments_of(call.node);
        let (ty, span) = (value_type(call.node.ty()), call.node.span);
        if !call.node.operator_call {
            return None;
        }
        // C++20 writes `a < b` as `(a <=> b) < 0`.
        let compared = operands
            .first()
            .map(|first| first.stripped())
            .filter(|first| first.cursor.name() == "operator<=>");
        let operands = compared.filter(|inner| inner.operator_call).map_or(operands, arguments_of);
        let class = operands.iter().map(|operand| operand.ty()).find(|ty| ty.is_record())?;
        if !operands.iter().all(|operand| object_type(operand.ty()).is_scalar()) {
            return None;
        }
        let stride = self.stride_of(class);
        let referred = object_type(call.node.ty());
        Some(match (symbol, operands.as_slice()) {
            ("*", [pointer]) => self.value(pointer).pointee(referred),
            ("->", [pointer]) => made(ExprKind::Cast(self.value(pointer).into()), Type::Pointer, span),
            ("[]", [pointer, index]) => {
                self.value(pointer).offset(self.value(index), stride).pointee(referred)
            }
            ("++" | "--", [target, postfix @ ..]) => {
                operators::step(operation(symbol.get(..1)?)?, self.place(target), stride, !postfix.is_empty())
            }
            ("-", [number]) => made(ExprKind::Unary(UnaryOp::Negate, self.value(number).into()), ty, span),
            ("+", [number]) => made(ExprKind::Cast(self.value(number).into()), ty, span),
            ("=", [target, value]) => build::assign(self.place(target), self.value(value).converted(ty)),
            ("+=" | "-=" | "*=" | "/=", [target, value]) => {
                let (op, target, value) =
                    (operation(symbol.get(..1)?)?, self.place(target), self.value(value));
                operators::update(op, target, value, stride, false)
            }
            (_, [left, right]) => {
                let op = operation(symbol)?;
                let (left, right) = (self.value(left), self.value(right));
                self.arithmetic(op, left, right, class, ty)
            }
            _ => return None,
        })
    }

    /// A constructor of an iterator or a complex number.
    pub(super) fn constructed_scalar(&mut self, node: &Node<'u>) -> Expr {
        let ty = object_type(node.ty());
        let written = arguments_of(node).into_iter().filter(|argument| !argument.placeless);
        let values: Vec<_> = written.map(|argument| self.value(argument)).collect();
        let copies = named_function(node).is_some_and(classes::is_copier);
        match <[Expr; 1]>::try_from(values) {
            // The text may be the operand's alone, or a longer one such as `std::complex<double>(z)`.
            Ok([only]) if copies && only.span == node.span => only,
            Ok([only]) => made(ExprKind::Cast(only.into()), ty, node.span),
            Err(none) if none.is_empty() => zero(ty, node.span),
            Err(parts) => unspecified(parts, ty, node.span),
        }
    }
}
