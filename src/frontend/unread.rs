//! Functions that the project's compiler takes and Clang does not, as under `-fpermissive`. They count as code
//! outside the program, so that the rest of their unit is still analysed.

use super::clang::Error;
use super::link::Object;
use crate::ir::{Function, Node, Span, StmtKind, UnreadFunction};

/// False, with nothing changed, if some error lies outside the body of a plain function.
pub fn set_aside(object: &mut Object, errors: &[Error]) -> bool {
    let mut broken: Vec<(Span, &str)> = Vec::new();
    for error in errors {
        let Some((path, offset)) = &error.place else { return false };
        let holds = |function: &&Function| {
            let body = function.body.span;
            object.files[body.file.0 as usize].path == *path && (body.start..body.end).contains(offset)
        };
        let around = object.symbols.iter().filter_map(|symbol| symbol.definition.as_ref()).filter(holds);
        match around.min_by_key(|function| function.span.start) {
            Some(function) if !function.instantiated => broken.push((function.span, &error.text)),
            _ => return false,
        }
    }
    for symbol in &mut object.symbols {
        let Some(function) = &mut symbol.definition else { continue };
        // What Clang could not read may name anything in the unit.
        function.called_invisibly = true;
        if let Some((_, error)) = broken.iter().find(|(span, _)| span.contains(function.span)) {
            let mut loops = Vec::new();
            Node::Stmt(&function.body).each_stmt(&mut |stmt| {
                if let StmtKind::Loop(looped) = &stmt.kind {
                    loops.push(looped.span);
                }
            });
            let (name, error) = (function.name.clone(), (*error).to_owned());
            object.unit.unread_functions.push(UnreadFunction { name, error, loops });
            symbol.definition = None;
        }
    }
    for (_, variable) in object.variables.iter_mut().filter(|(_, variable)| variable.owner().is_none()) {
        variable.named_out_of_sight = true;
    }
    true
}
