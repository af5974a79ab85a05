//! Whether the copies and moves that a class defines for itself do nothing but hand on each member.
//! This reads Clang's tree, since a template's are often not instantiated until a region is lowered.

use super::{classes, may_hold_state, members, names};
use crate::frontend::clang::{Cursor, Ty};
use crate::ir::{Exactness, is_listed};
use clang_sys::*;
use std::collections::HashSet;

/// Their result holds what their first argument does.
const PASSING_ON: &str = "move forward exchange strdup make_unique make_shared";
const HARMLESS: &str = "malloc calloc free strlen operator[] operator* get data begin end size";
/// How far one member may leave the work to another.
const MOST_CALLS: u32 = 2;

/// `parts` is said of its fields and bases.
pub fn of_class<'u>(ty: Ty<'u>, members: &[Cursor<'u>], parts: Exactness) -> Exactness {
    if names::library_name(ty).is_some() {
        return parts;
    }
    let provided = |wanted: fn(Cursor<'u>) -> bool| {
        members.iter().copied().filter(move |&it| wanted(it) && classes::is_provided(it))
    };
    let is_exact = |wanted| provided(wanted).all(|member| hands_on_everything(ty, member));
    let copied = parts.copied
        && is_exact(Cursor::is_copy_constructor)
        && provided(|it| it.kind() == CXCursor_Destructor).all(keeps_to_its_object)
        && !members.iter().any(|&it| takes_anything(it));
    let is_special = |it: &Cursor<'u>| classes::is_copier(*it) || it.kind() == CXCursor_Destructor;
    let moves = members.iter().any(|it| it.is_move_constructor()) || !members.iter().any(is_special);
    Exactness {
        copied,
        moved: if moves { parts.moved && is_exact(Cursor::is_move_constructor) } else { copied },
        assigned: parts.assigned
            && is_exact(Cursor::is_copy_assignment)
            && !members.iter().any(|&it| classes::is_assignment_template(it)),
    }
}

/// Such a constructor is a better match than the copy constructor for an original that is not constant.
fn takes_anything(member: Cursor<'_>) -> bool {
    let is_open = |it: Ty<'_>| {
        it.is_reference()
            && !it.without_reference().is_const()
            && it.without_reference().declaration().is_none()
    };
    classes::is_constructor_template(member)
        && matches!(member.ty().parameters()[..], [only] if is_open(only))
}

fn keeps_to_its_object(destructor: Cursor<'_>) -> bool {
    let is_own = |target: Cursor<'_>| {
        let is_direct = operands(target).iter().all(|it| it.kind() == CXCursor_CXXThisExpr);
        is_direct && target.referenced().is_some_and(|it| !it.ty().is_reference() && !may_hold_state(it))
    };
    let parts = definition_of(destructor).unwrap_or(destructor).descendants();
    parts
        .into_iter()
        .filter(|&it| it.is_a_write())
        .all(|write| operands(write).first().is_some_and(|&it| is_own(it)))
}

fn hands_on_everything<'u>(ty: Ty<'u>, member: Cursor<'u>) -> bool {
    let mut kept = HashSet::new();
    let is_needed =
        |field: &Cursor<'u>| !names::library_name(field.ty()).is_some_and(|it| it.ends_with("mutex"));
    let bases = members::bases(ty).len();
    Transfer::follow(member, &mut kept, MOST_CALLS) == Some(bases)
        && ty.fields().iter().filter(|it| is_needed(it)).all(|field| kept.contains(&field.name()))
}

fn definition_of(member: Cursor<'_>) -> Option<Cursor<'_>> {
    member.definition().or_else(|| member.template()?.definition())
}

fn operands(code: Cursor<'_>) -> Vec<Cursor<'_>> {
    code.children().into_iter().filter(|it| it.is_expression()).collect()
}

/// In a template, only the callee's own node has it.
fn called_name(call: Cursor<'_>) -> String {
    let callee = call.children().into_iter().take(1).flat_map(|it| [vec![it], it.descendants()].concat());
    let named = callee.filter(|it| it.kind() != CXCursor_NamespaceRef);
    std::iter::once(call).chain(named).map(Cursor::name).find(|name| !name.is_empty()).unwrap_or_default()
}

/// What an expression is a part of, with the names of the members on the way.
#[derive(PartialEq)]
enum Root {
    Own(Vec<String>),
    Original(Vec<String>),
    Local,
    Other,
}

struct Transfer<'a, 'u> {
    original: Cursor<'u>,
    /// The members that get the original's value.
    kept: &'a mut HashSet<String>,
    calls_left: u32,
}

impl<'a, 'u> Transfer<'a, 'u> {
    /// Gives the number of bases that are made from the original. `None` if it may do anything else.
    fn follow(member: Cursor<'u>, kept: &'a mut HashSet<String>, calls_left: u32) -> Option<usize> {
        let definition = definition_of(member)?;
        let mut transfer = Self { original: *definition.arguments().first()?, kept, calls_left };
        let (mut field, mut bases) = (None, 0);
        for child in definition.children() {
            match (child.kind(), child.is_expression().then(|| transfer.root(child))) {
                (CXCursor_MemberRef, _) => field = Some(child.name()),
                (_, Some(Root::Original(path))) if path.as_slice() == field.as_slice() => {
                    bases += usize::from(field.is_none());
                    transfer.kept.extend(field.take());
                }
                (_, Some(_)) => field = None,
                _ => {}
            }
        }
        definition.descendants().into_iter().all(|part| transfer.allows(part)).then_some(bases)
    }

    fn root(&self, expr: Cursor<'u>) -> Root {
        let inner = operands(expr);
        let of = |part: Option<&Cursor<'u>>| part.map_or(Root::Other, |&it| self.root(it));
        match expr.kind() {
            CXCursor_CXXThisExpr => Root::Own(Vec::new()),
            CXCursor_DeclRefExpr => match expr.referenced() {
                Some(named) if named == self.original => Root::Original(Vec::new()),
                Some(named) if !named.has_static_storage() && named.ty().pointee().is_none() => Root::Local,
                _ => Root::Other,
            },
            CXCursor_MemberRefExpr => {
                let longer = |path: Vec<String>| [path, vec![expr.name()]].concat();
                match inner.first().map_or(Root::Own(Vec::new()), |&it| self.root(it)) {
                    Root::Own(path) => Root::Own(longer(path)),
                    Root::Original(path) => Root::Original(longer(path)),
                    other => other,
                }
            }
            CXCursor_UnaryOperator
                if matches!(expr.unary_operator(), CXUnaryOperator_Deref | CXUnaryOperator_AddrOf) =>
            {
                of(inner.first())
            }
            CXCursor_ArraySubscriptExpr => of(inner.first()),
            CXCursor_ConditionalOperator if expr.ty().pointee().is_some() => of(inner.get(1)),
            CXCursor_CallExpr => {
                let (name, arguments) = (called_name(expr), expr.arguments());
                let constructs = expr.referenced().is_some_and(|it| it.kind() == CXCursor_Constructor);
                match name.as_str() {
                    "get" | "data" | "begin" => {
                        of(inner.first().map(|&it| operands(it)).unwrap_or_default().first())
                    }
                    "operator*" | "operator[]" => of(arguments.first()),
                    _ if constructs && arguments.len() == 1 || is_listed(PASSING_ON, &name) => {
                        of(arguments.first())
                    }
                    _ => Root::Other,
                }
            }
            CXCursor_ParenExpr
            | CXCursor_UnexposedExpr
            | CXCursor_InitListExpr
            | CXCursor_CXXNewExpr
            | CXCursor_CXXStaticCastExpr
            | CXCursor_CStyleCastExpr
                if inner.len() == 1 =>
            {
                of(inner.first())
            }
            _ => Root::Other,
        }
    }

    /// Notes a member that goes from one side to the other.
    fn keeps(&mut self, to: Cursor<'u>, from: Cursor<'u>) -> bool {
        match (self.root(to), self.root(from)) {
            (Root::Own(own), Root::Original(other)) if own == other && own.len() == 1 => {
                self.kept.extend(own);
                true
            }
            _ => false,
        }
    }

    fn allows_assignment(&mut self, target: Cursor<'u>, value: Cursor<'u>) -> bool {
        self.keeps(target, value)
            || match self.root(target) {
                // New storage, which is still to be filled.
                Root::Own(_) => {
                    target.kind() == CXCursor_MemberRefExpr
                        && target.ty().kind() == CXType_Pointer
                        && !self.kept.contains(&target.name())
                }
                Root::Original(_) => {
                    target.kind() == CXCursor_MemberRefExpr
                        && !self.original.ty().without_reference().is_const()
                }
                root => root == Root::Local,
            }
    }

    fn allows(&mut self, part: Cursor<'u>) -> bool {
        match (part.kind(), &operands(part)[..]) {
            (CXCursor_BinaryOperator, &[target, value]) if part.is_a_write() => {
                self.allows_assignment(target, value)
            }
            (_, &[target, ..]) if part.is_a_write() => self.root(target) == Root::Local,
            (CXCursor_CallExpr, _) => self.allows_call(part),
            (kind, _) => !matches!(kind, CXCursor_AsmStmt | CXCursor_CXXThrowExpr),
        }
    }

    fn allows_call(&mut self, call: Cursor<'u>) -> bool {
        let (name, arguments, callee) = (called_name(call), call.arguments(), call.referenced());
        let receiver = operands(call).first().and_then(|&method| operands(method).first().copied());
        if let Some(own) = callee.filter(|it| it.kind() == CXCursor_CXXMethod && !it.is_in_system_header())
            && arguments.last().is_some_and(|&it| self.root(it) == Root::Original(Vec::new()))
        {
            return self.calls_left > 0 && Transfer::follow(own, self.kept, self.calls_left - 1).is_some();
        }
        match (name.as_str(), &arguments[..]) {
            ("operator=", &[target, value]) => self.allows_assignment(target, value),
            ("swap", &[a, b]) => self.keeps(a, b) || self.keeps(b, a),
            ("swap", &[other]) => receiver.is_some_and(|own| self.keeps(own, other)),
            ("memcpy" | "memmove" | "strcpy" | "strncpy", &[to, from, ..]) => self.keeps(to, from),
            ("copy" | "copy_n" | "uninitialized_copy", &[from, _, to]) => self.keeps(to, from),
            _ => {
                let is_quiet = |it: Cursor<'u>| {
                    classes::is_copier(it) && it.kind() == CXCursor_Constructor
                        || it.is_in_system_header() && it.kind() == CXCursor_Constructor
                };
                callee.is_some_and(is_quiet) || [PASSING_ON, HARMLESS].iter().any(|it| is_listed(it, &name))
            }
        }
    }
}
