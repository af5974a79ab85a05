//! Small pieces of C text.

use crate::ir::Type;

/// The text, in parentheses unless it is sure to bind tighter than any operator. A name in capitals
/// may be a macro that lacks its own.
pub fn operand(text: &str) -> String {
    let plain = text.replace("->", ".").replace("()", "");
    let binds_tightly =
        plain.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_.[]".contains(c));
    if binds_tightly { text.to_owned() } else { format!("({text})") }
}

/// A conversion of an operand. C++ projects often forbid C's casts.
pub fn cast(type_name: &str, operand: &str, cpp: bool) -> String {
    let inside = operand.strip_prefix('(').and_then(|it| it.strip_suffix(')')).filter(|it| {
        it.chars()
            .try_fold(0usize, |depth, c| (depth + usize::from(c == '(')).checked_sub(usize::from(c == ')')))
            .is_some()
            && !it.contains(',')
    });
    match (cpp, is_identifier(type_name)) {
        (false, _) => format!("({type_name}){operand}"),
        (true, true) => format!("{type_name}({})", inside.unwrap_or(operand)),
        (true, false) => format!("static_cast<{type_name}>({})", inside.unwrap_or(operand)),
    }
}

pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Whether a type's name is that of a built-in number.
pub fn is_built_in(type_name: &str) -> bool {
    const WORDS: [&str; 10] =
        ["bool", "_Bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"];
    type_name.split_whitespace().all(|word| WORDS.contains(&word))
}

/// A name of a scalar type that needs no header.
pub fn type_name(ty: Type) -> Option<String> {
    let real = |bits| match bits {
        32 => Some("float"),
        64 => Some("double"),
        // `long double` and `__float128` have one size.
        _ => None,
    };
    Some(match ty {
        Type::Int { bits, signed } => {
            let name = match bits {
                8 if signed => "signed char",
                8 => "char",
                16 => "short",
                32 => "int",
                64 => "long",
                _ => return None,
            };
            if signed { name.to_owned() } else { format!("unsigned {name}") }
        }
        Type::Float { bits } => real(bits)?.to_owned(),
        Type::Pointer => "void *".to_owned(),
        _ => return None,
    })
}
