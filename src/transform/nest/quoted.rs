//! Prints the parts of a nest's description that stand on the user's text.

use crate::facts::scop::{Assumption, Parameter, Statement, Temporary};
use crate::ir::{Quote, words};
use itertools::Itertools;

pub fn statement(statement: &Statement) -> String {
    format!("{}{}", statement.code, if statement.is_initializer { ";" } else { "" })
}

/// So that it can be subscripted.
pub fn array(name: &Quote) -> String {
    if name.binds_tightly { name.to_string() } else { format!("({name})") }
}

pub fn value(parameter: &Parameter) -> String {
    match parameter {
        Parameter::Value(value) => value.to_string(),
        Parameter::Negation(value) => format!("-({value})"),
        Parameter::RowLength { array: name, depth } => {
            let row = array(name) + &"[0]".repeat(*depth);
            format!("sizeof {row} / sizeof {row}[0]")
        }
    }
}

/// What to name its variable after.
pub fn stem(parameter: &Parameter) -> String {
    let stem = match parameter {
        Parameter::Value(value) | Parameter::Negation(value) => words(&value.to_string()).take(3).join("_"),
        Parameter::RowLength { array, .. } => words(&array.to_string()).take(1).chain(["row"]).join("_"),
    };
    if stem.starts_with(|c: char| c.is_ascii_digit()) { "size".to_owned() } else { stem }
}

pub fn test(Assumption { whole, name, offset }: &Assumption) -> String {
    format!("({whole}) == (long)({name}) {} {}", if *offset < 0 { '-' } else { '+' }, offset.unsigned_abs())
}

pub fn type_of(temporary: &Temporary) -> String {
    temporary.quoted_type.as_ref().map_or_else(|| format!("__typeof__({})", temporary.name), Quote::to_string)
}
