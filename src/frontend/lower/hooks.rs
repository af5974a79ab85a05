//! The code that a library function may run where the IR does not show it.

use super::signature::{Signature, pointer_offsets};
use super::types::object_type;
use super::{Lowering, classes, is_function, names, standard};
use crate::frontend::clang::{Cursor, Relation, Trait, VIRTUAL_CALL};
use crate::frontend::syntax::NOWHERE;
use crate::ir::{Barrier, ExprKind, Hook, Mark, Node, Occasion, Standard, Stmt, Type};
use clang_sys::*;
use std::collections::HashSet;
use std::rc::Rc;

/// The functions and statics that one function names, each with whether it is a virtual call. `None` stands for a call
/// through a pointer, or for assembly.
pub type Uses<'u> = Rc<[(Option<Cursor<'u>>, bool)]>;

/// What a walk through a library's code comes to.
#[derive(Default)]
struct Reached<'u> {
    functions: Vec<Cursor<'u>>,
    unmodelled: Vec<String>,
}

/// Its result could lead the library to memory that no argument reaches.
fn hands_out_memory(function: Cursor<'_>) -> bool {
    let leads_somewhere = |ty| matches!(object_type(ty), Type::Pointer) || !pointer_offsets(ty).is_empty();
    function.ty().result().is_some_and(leads_somewhere) && function.name() != "operator="
}

fn has_barrier(code: Node, is_wanted: impl Fn(&Barrier) -> bool) -> bool {
    let mut found = false;
    code.each_expr(&mut |it| {
        found |= matches!(&it.kind, ExprKind::Barrier(barrier, _) if is_wanted(barrier))
    });
    found
}

pub fn hides_calls(code: Node) -> bool {
    has_barrier(code, |it| matches!(it, Barrier::NotUnderstood(_)))
}

impl<'u> Lowering<'u> {
    /// For a standard function that goes by its name.
    pub(super) fn survey(&mut self, function: Cursor<'u>) -> Standard {
        let signature = Signature::of(function);
        if !self.cpp {
            return Standard { references: signature.references(), ..Standard::default() };
        }
        let mut surveyed = signature.surveyed();
        if let (Some(class), Some(result)) = (signature.class, function.ty().result()) {
            surveyed.returns_this = result.is_reference() && result.without_reference().is_like(class);
            if !function.name().ends_with("_comp") {
                surveyed.result_pointers = pointer_offsets(result);
            }
        }
        self.add_hooks(function, &mut surveyed);
        surveyed
    }

    pub(super) fn add_hooks(&mut self, function: Cursor<'u>, surveyed: &mut Standard) {
        // What `delete` runs depends on the object, and so it is a hook of its own.
        let is_inside = |it: Cursor<'u>| {
            standard::is_in_standard_header(it)
                && it
                    .parent()
                    .is_none_or(|class| class.name() != "default_delete" || it.name() != "operator()")
        };
        let Reached { functions, mut unmodelled } = self.walk(function, is_inside);
        for hook in functions {
            let name = names::display_name(hook);
            unmodelled.extend(hands_out_memory(hook).then(|| format!("what `{name}` refers to")));
            surveyed.hooks.push(Hook { key: hook.usr(), name });
        }
        let occasions = [Occasion::Copying, Occasion::Comparing];
        surveyed.unmodelled.extend(unmodelled.iter().flat_map(|what| occasions.map(|it| (it, what.clone()))));
    }

    /// For code that is not understood: all of the program's code that it comes to may run out of sight.
    pub(super) fn note_unseen_calls(&mut self, function: Cursor<'u>) {
        self.walk(function, |it| it.is_in_system_header() || it.is_defaulted() || it.has(Trait::Implicit));
    }

    /// Whether it can come to nothing but the code of libraries, and their own statics.
    pub(super) fn keeps_to_libraries(&mut self, function: Cursor<'u>) -> bool {
        let (mut pending, mut seen) = (vec![function], HashSet::from([function]));
        while let Some(caller) = pending.pop() {
            let uses = self.uses_of(caller);
            pending.extend(uses.iter().filter_map(|(it, _)| it.filter(|&it| seen.insert(it))));
        }
        seen.into_iter()
            .map(|it| it.definition().unwrap_or(it))
            .all(|it| it.is_in_system_header() || it.has(Trait::Implicit))
    }

    /// For the calls that the barriers in a function's code hide.
    pub(super) fn note_hidden_calls(&mut self, function: Cursor<'u>, code: &[Stmt]) {
        let mut parts = code.iter().map(Node::Stmt).filter(|_| self.cpp);
        if parts.clone().any(hides_calls) {
            self.note_unseen_calls(function);
        } else if parts.any(|it| has_barrier(it, |barrier| *barrier == Barrier::Exception)) {
            self.note_copies_of_exceptions(function);
        }
    }

    /// No call in the IR stands for the copy that a handler takes.
    fn note_copies_of_exceptions(&mut self, function: Cursor<'u>) {
        let uses = self.uses_of(function);
        let constructors =
            uses.iter().filter_map(|(it, _)| it.filter(|it| it.kind() == CXCursor_Constructor));
        for copier in constructors.filter(|&it| it.is_copy_constructor()) {
            let is_written =
                !copier.is_in_system_header() && !copier.is_defaulted() && !copier.has(Trait::Implicit);
            if is_written {
                let symbol = self.symbol(copier);
                self.symbols[symbol.0 as usize].is_called_unseen = true;
            } else {
                self.note_unseen_calls(copier);
            }
        }
    }

    fn uses_of(&mut self, function: Cursor<'u>) -> Uses<'u> {
        let find = || {
            function.numbered(Relation::Uses).into_iter().map(|(it, how)| (it, how == VIRTUAL_CALL)).collect()
        };
        Rc::clone(self.uses.entry(function).or_insert_with(find))
    }

    /// The standard functions that it may come to, the nearest first.
    pub(super) fn standard_callees(&mut self, function: Cursor<'u>) -> Vec<Cursor<'u>> {
        let (mut found, mut seen, mut next) = (vec![function], HashSet::from([function]), 0);
        while let Some(&caller) = found.get(next) {
            let uses = self.uses_of(caller);
            let callees =
                uses.iter().filter_map(|(it, _)| it.filter(|&it| is_function(it) && seen.insert(it)));
            found.extend(callees.filter(|&it| standard::is_in_standard_header(it)));
            next += 1;
        }
        found.split_off(1)
    }

    fn walk(&mut self, start: Cursor<'u>, is_inside: impl Fn(Cursor<'u>) -> bool) -> Reached<'u> {
        let (mut reached, mut pending, mut seen) = (Reached::default(), vec![start], HashSet::from([start]));
        while let Some(function) = pending.pop() {
            for &(used, is_virtual) in self.uses_of(function).iter() {
                let Some(used) = used.filter(|&it| !it.has(Trait::Trivial) && seen.insert(it)) else {
                    continue;
                };
                if !is_function(used) {
                    if !used.is_in_system_header() && used.kind() == CXCursor_VarDecl {
                        let variable = self.variable(used);
                        self.described(variable).named_out_of_sight = true;
                        let changes = !self.described(variable).constant;
                        reached.unmodelled.extend(changes.then(|| format!("the use of `{}`", used.name())));
                    }
                } else if is_inside(used.definition().unwrap_or(used)) {
                    self.note_creation(used);
                    pending.push(used);
                } else if is_virtual {
                    reached.unmodelled.push(format!("the virtual call of `{}`", names::display_name(used)));
                } else if used.kind() != CXCursor_Destructor
                    || used.parent().is_some_and(|it| classes::destruction_matters(it.ty()))
                {
                    let symbol = self.symbol(used);
                    self.symbols[symbol.0 as usize].is_called_unseen = true;
                    reached.functions.push(used);
                }
            }
        }
        reached
    }

    /// Notes a `std::function` or a `std::shared_ptr` that the library makes out of sight.
    pub(super) fn note_creation(&mut self, function: Cursor<'u>) {
        let is_constructor = function.kind() == CXCursor_Constructor;
        let Some(class) = function.parent().filter(|_| is_constructor || function.name() == "reset") else {
            return;
        };
        match names::library_name(class.ty()).as_deref() {
            Some("std::function") => self.register_functor(function, None),
            Some("std::shared_ptr" | "std::__shared_ptr") => {
                let parameters = function.ty().parameters();
                let takes_a_pointer = parameters.iter().any(|it| it.kind() == CXType_Pointer);
                let has_a_deleter = parameters.iter().any(|it| {
                    let owner = it.without_reference();
                    names::library_name(owner).is_some_and(|it| it == "std::unique_ptr")
                        && super::smart_pointers::ownership(owner).is_none()
                });
                if takes_a_pointer && parameters.len() > 1 || has_a_deleter {
                    self.unit.marks.push((Mark::BorrowingPointer, NOWHERE));
                }
            }
            _ => {}
        }
    }
}
