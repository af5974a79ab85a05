//! The ways in which a value may change its type without a cast: formats, copies of bytes, and `may_alias`.

use super::build::{self, INT, not_understood, system_function, unspecified};
use super::call_parts::Call;
use super::types::{class, object_type};
use super::{Lowering, standard};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::syntax::Node;
use crate::ir::{ArgumentUse, Callee, Class, Expr, Extent, Summary, Type};
use clang_sys::*;
use regex::Regex;
use std::sync::LazyLock;

/// The letters that end the conversions of a format, if it is a literal.
fn conversions(format: &Node<'_>) -> Option<String> {
    conversions_of(format.stripped().cursor)
}

fn conversions_of(literal: Cursor<'_>) -> Option<String> {
    static CONVERSION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"%[-+ #'I0-9.*$hlqLjzZtw]*(.)").ok());
    let text = (literal.kind() == CXCursor_StringLiteral).then(|| literal.name())?;
    Some(CONVERSION.as_ref()?.captures_iter(&text).filter_map(|it| Some(it.get(1)?.as_str())).collect())
}

/// The `strerror(errno)` that a `%m` in the call's format stands for.
pub fn errno_in_words(call: &Call<'_, '_>) -> Option<Expr> {
    let (name, span) = (call.function.name(), call.node.span);
    let formats = call.function.is_variadic() || name.ends_with("printf") || name == "vsyslog";
    if !formats || name.contains("scanf") {
        return None;
    }
    let with_parts = |whole| std::iter::once(whole).chain(Cursor::descendants(whole));
    let fixed = call.arguments.iter().take(call.function.ty().parameters().len());
    let written = fixed.flat_map(|argument| with_parts(argument.cursor));
    let stored = |part: Cursor<'_>| {
        let value = part.referenced().and_then(Cursor::definition).and_then(Cursor::initializer);
        let mut parts = value.into_iter().flat_map(|it| std::iter::once(it).chain(it.descendants()));
        parts.any(has_errno_conversion)
    };
    written.into_iter().any(|part| has_errno_conversion(part) || stored(part)).then(|| {
        let address = build::call(system_function("__errno_location", &[]), Vec::new(), Type::Pointer, span);
        build::call(
            system_function("strerror", &[]),
            vec![address.pointee(INT).loaded()],
            Type::Pointer,
            span,
        )
    })
}

fn has_errno_conversion(literal: Cursor<'_>) -> bool {
    conversions_of(literal).is_some_and(|letters| letters.contains('m'))
}

pub fn is_byte(ty: Ty<'_>) -> bool {
    is_character(ty) || ty.kind() == CXType_Enum && ty.size() == Some(1)
}

fn is_character(ty: Ty<'_>) -> bool {
    matches!(ty.kind(), CXType_Char_S | CXType_Char_U | CXType_SChar | CXType_UChar)
}

/// The type of the object at an address, unless the expression is a pointer to any bytes.
pub fn declared_pointee<'u>(mut address: &Node<'u>) -> Option<Ty<'u>> {
    loop {
        address = address.stripped();
        let is_cast = matches!(
            address.kind,
            CXCursor_CStyleCastExpr | CXCursor_CXXStaticCastExpr..=CXCursor_CXXConstCastExpr
        );
        let Some(operand) = address.last_operand().filter(|_| is_cast) else { break };
        address = operand;
    }
    let pointee = address.ty().pointee()?.innermost();
    let is_raw = pointee.kind() == CXType_Void || is_character(pointee) && !address.ty().is_array();
    (!is_raw).then_some(pointee)
}

/// Whether the user's code names a type that may alias every other. SIMD vectors are never told apart by type.
pub fn names_aliasing_type(top_level: &[Cursor<'_>]) -> bool {
    let may_alias = |named: Cursor<'_>| {
        named.has_attributes()
            && !matches!(named.ty().kind(), CXType_Vector | CXType_ExtVector)
            && named.signature().contains("may_alias")
    };
    let own = top_level.iter().filter(|declaration| !declaration.is_in_system_header());
    let uses =
        own.flat_map(|declaration| declaration.descendants()).filter(|it| it.kind() == CXCursor_TypeRef);
    uses.filter_map(Cursor::referenced).any(may_alias)
}

/// Lets those arguments escape through which a standard function may turn pointers into text, or back.
pub fn heed_disguised_pointers(call: &Call<'_, '_>, arguments: &mut [Expr]) {
    if arguments.iter().any(|it| it.ty == Type::Pointer) && standard::is_standard(call.function) {
        heed_format(call, arguments);
        heed_pointers_as_text(call, arguments);
        heed_streamed_pointer(call, arguments);
    }
}

fn let_escape(pointer: &mut Expr) {
    *pointer = unspecified(vec![pointer.clone()], Type::Pointer, pointer.span);
}

/// `%n` stores through an argument, and `%p` lets a pointer out as text, or back in.
fn heed_format(call: &Call<'_, '_>, arguments: &mut [Expr]) {
    let (function, fixed) = (call.function, call.function.ty().parameters().len());
    let name = function.name();
    let (prints, scans) = (name.contains("printf"), name.contains("scanf"));
    if !(prints || scans) || !function.is_variadic() {
        return;
    }
    let letters = fixed.checked_sub(1).and_then(|last| conversions(call.arguments.get(last)?));
    for (node, argument) in call.arguments.iter().zip(arguments).skip(fixed) {
        let Some(target) = node.ty().pointee() else { continue };
        let is_text = is_character(target) && target.kind() != CXType_SChar;
        let may_convert = |letter| letters.as_ref().map_or(!is_text, |letters| letters.contains(letter));
        if prints && may_convert('n') && !target.is_const() && target.kind() != CXType_Void {
            *argument = not_understood(
                "a format that may store through `%n`",
                vec![argument.clone()],
                Type::Pointer,
                argument.span,
            );
        } else if may_convert('p') && (prints || target.kind() == CXType_Pointer) {
            let_escape(argument);
        }
    }
}

/// Text that the library reads into a pointer, or out of one, may be that pointer's bytes.
fn heed_pointers_as_text(call: &Call<'_, '_>, arguments: &mut [Expr]) {
    for (node, argument) in call.arguments.iter().rev().zip(arguments.iter_mut().rev()) {
        let holds_pointers =
            |ty| matches!(object_type(ty), Type::Pointer | Type::Aggregate { holds_pointers: true, .. });
        if node.ty().pointee().is_some_and(is_character) && declared_pointee(node).is_some_and(holds_pointers)
        {
            let_escape(argument);
        }
    }
}

/// A stream writes a `void *` as text, and reads one back.
fn heed_streamed_pointer(call: &Call<'_, '_>, arguments: &mut [Expr]) {
    let is_raw = |ty: &Ty<'_>| ty.without_reference().pointee().is_some_and(|it| it.kind() == CXType_Void);
    if let [_, argument] = arguments
        && call.function.ty().parameters().last().is_some_and(is_raw)
        && matches!(call.function.name().as_str(), "operator<<" | "operator>>")
    {
        let_escape(argument);
    }
}

impl<'u> Lowering<'u> {
    /// In a library's code, a `memmove` or its like on memory that is declared to hold no pointers.
    pub(super) fn block_operation(&mut self, call: &Call<'_, 'u>) -> Option<Expr> {
        let name = self.frame.is_of_a_library.then(|| call.function.name())?;
        let blocks: &[(usize, bool)] = match name.trim_start_matches("__builtin_") {
            "memcpy" | "memmove" => &[(0, true), (1, false)],
            "memcmp" => &[(0, false), (1, false)],
            "memset" => &[(0, true)],
            _ => return None,
        };
        let is_plain = |&(index, _): &(usize, bool)| {
            let holds_pointers =
                |ty| matches!(object_type(ty), Type::Pointer | Type::Aggregate { holds_pointers: true, .. });
            call.arguments
                .get(index)
                .and_then(|it| declared_pointee(it))
                .is_some_and(|ty| !holds_pointers(ty))
        };
        let moves_bytes = matches!(blocks, [(_, true), _]);
        if call.arguments.len() != 3
            || moves_bytes && !blocks.iter().all(is_plain)
            || !standard::is_standard(call.function)
        {
            return None;
        }
        let (span, mut arguments) =
            (call.node.span, call.arguments.iter().map(|it| self.value(it)).collect::<Vec<_>>());
        let (declaration, first) = self.store_hidden("block", arguments.remove(0));
        arguments.insert(0, first.clone().loaded());
        let used = |&(index, write): &(usize, bool)| ArgumentUse {
            index,
            read: !write,
            write,
            extent: Extent::Argument(2),
            ty: Type::Void,
        };
        let summary = Summary { uses: blocks.iter().map(used).collect(), ..Summary::default() };
        let result = if blocks[0].1 { first.loaded() } else { unspecified(Vec::new(), INT, span) };
        Some(build::sequence(
            vec![declaration, build::summarised(&name, summary, arguments, span).statement()],
            result,
        ))
    }

    /// The callee for an `sscanf` that stores just one number through each pointer to a number.
    pub(super) fn scanner_of_numbers(&mut self, call: &Call<'_, 'u>) -> Option<Callee> {
        static WIDE_TEXT: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"%[0-9$m]*(l[sc\[]|[SC])").ok());
        let format = call.arguments.get(1).filter(|_| call.function.name() == "sscanf")?.stripped().cursor;
        if format.kind() != CXCursor_StringLiteral
            || WIDE_TEXT.as_ref()?.is_match(&format.name())
            || !standard::is_standard(call.function)
        {
            return None;
        }
        let size = |(index, argument): (usize, &&Node<'u>)| {
            let target =
                argument.ty().pointee().filter(|&it| class(it) == Class::Number && !is_character(it))?;
            Some((index, target.size()?))
        };
        let numbers: Vec<_> = call.arguments.iter().enumerate().filter_map(size).collect();
        (!numbers.is_empty())
            .then(|| self.variant_callee(call.function, |described| described.scanned = numbers))
    }

    /// The callee for a `memcpy` or `memmove` between objects that may differ in type.
    pub(super) fn reinterpreting_copy(&mut self, call: &Call<'_, 'u>) -> Option<Callee> {
        let name = call.function.name();
        let ("memcpy" | "memmove", [to, from, _]) =
            (name.trim_start_matches("__builtin_"), &call.arguments[..])
        else {
            return None;
        };
        let alike =
            declared_pointee(to).zip(declared_pointee(from)).is_some_and(|(to, from)| to.is_like(from));
        if alike || !standard::is_standard(call.function) {
            return None;
        }
        Some(self.variant_callee(call.function, |described| described.reinterprets = true))
    }
}
