//! What an object of a type refers to, and whether it can be copied or moved.

use super::{classes, exactness, members, memo, names};
use crate::frontend::clang::{Cursor, Trait, Ty};
use crate::ir::{Exactness, Holdings, Makeup, is_listed};
use clang_sys::*;

/// Library classes that refer to nothing but what their template arguments do, beside the plain owners.
const HOLDERS: &str = "shared_ptr variant complex bitset atomic less greater hash equal_to char_traits
    basic_ifstream basic_ofstream basic_fstream basic_stringstream basic_istringstream basic_ostringstream
    filesystem::path mersenne_twister_engine linear_congruential_engine";
const ONLY_MOVED: &str = "unique_ptr unique_lock thread jthread future promise packaged_task basic_ifstream
    basic_ofstream basic_fstream basic_stringstream basic_istringstream basic_ostringstream";
const PINNED: &str = "mutex recursive_mutex shared_mutex timed_mutex condition_variable atomic atomic_flag
    once_flag lock_guard scoped_lock random_device basic_istream basic_ostream basic_iostream";
/// A recursive type would never end.
const DEPTH_LIMIT: usize = 12;

pub fn of(ty: Ty<'_>) -> Holdings {
    let object = ty.without_reference();
    let found = within(object, &mut Vec::new());
    let slices = ty.is_reference() && object.is_record() && may_be_derived(object);
    Holdings { borrows: found.borrows || ty.is_reference(), copies: found.copies && !slices, ..found }
}

pub fn makeup(ty: Ty<'_>) -> Makeup {
    let (object, mut named) = (ty.without_reference(), Vec::new());
    named_classes(object, &mut named);
    let name = |class: &Cursor<'_>| class.name().split('<').next().unwrap_or_default().to_owned();
    Makeup {
        library_class: names::library_name(object),
        classes: named.iter().map(name).collect(),
        is_const: object.is_const() || object.innermost().is_const(),
        is_array: object.is_array(),
        has_closure: named.iter().any(|class| class.name().starts_with("(lambda")),
        has_address_operator: has_address_operator(object),
    }
}

fn has_address_operator(ty: Ty<'_>) -> bool {
    let is_one = |it: Cursor<'_>| it.name() == "operator&" && it.ty().parameters().is_empty();
    ty.is_record()
        && memo::remembered(&memo::ADDRESS_OPERATORS, ty, || {
            members::all_members(ty).into_iter().any(is_one)
                || members::bases(ty).into_iter().any(has_address_operator)
        })
}

fn named_classes<'u>(ty: Ty<'u>, found: &mut Vec<Cursor<'u>>) {
    let ty = ty.innermost();
    let parts = match (ty.pointee(), ty.result(), ty.declaration()) {
        (Some(target), ..) => vec![target],
        (_, Some(result), _) => std::iter::once(result).chain(ty.parameters()).collect(),
        (.., Some(class)) if (ty.is_record() || ty.kind() == CXType_Enum) && !found.contains(&class) => {
            found.push(class);
            ty.template_arguments()
        }
        _ => Vec::new(),
    };
    parts.into_iter().for_each(|part| named_classes(part, found));
}

fn may_be_derived(ty: Ty<'_>) -> bool {
    classes::has(ty, Trait::Dynamic)
}

fn within<'u>(ty: Ty<'u>, open: &mut Vec<Ty<'u>>) -> Holdings {
    let ty = ty.innermost();
    if !ty.is_record() {
        return Holdings { borrows: ty.pointee().is_some(), ..Holdings::PLAIN };
    }
    if open.iter().any(|outer| outer.is_like(ty)) {
        return Holdings::PLAIN;
    }
    if open.len() > DEPTH_LIMIT {
        return Holdings::UNKNOWN;
    }
    open.push(ty);
    let found = match names::library_name(ty).as_deref().and_then(|name| name.strip_prefix("std::")) {
        Some(name) => standard_class(ty, name, open),
        None => written_class(ty, open),
    };
    open.pop();
    found
}

fn together<'u>(parts: impl IntoIterator<Item = Ty<'u>>, open: &mut Vec<Ty<'u>>) -> Holdings {
    parts.into_iter().map(|part| within(part, open)).fold(Holdings::PLAIN, |all, part| Holdings {
        borrows: all.borrows || part.borrows,
        copies: all.copies && part.copies,
        moves: all.moves && part.moves,
        exact: all.exact.and(part.exact),
    })
}

fn standard_class<'u>(ty: Ty<'u>, name: &str, open: &mut Vec<Ty<'u>>) -> Holdings {
    let is = |list: &str| is_listed(list, name);
    let is_owner = classes::is_plain_owner(ty);
    let parts =
        if is_owner || is(HOLDERS) { together(ty.template_arguments(), open) } else { Holdings::UNKNOWN };
    let holds_in_place = is("array optional pair tuple variant");
    Holdings {
        borrows: parts.borrows,
        copies: !is(PINNED) && !is(ONLY_MOVED) && (parts.copies || is("shared_ptr allocator")),
        moves: !is(PINNED) && (parts.moves || !holds_in_place),
        exact: match is("shared_ptr unique_ptr allocator default_delete") {
            true => Exactness::FULL,
            false => Exactness { moved: parts.exact.moved || !holds_in_place, ..parts.exact },
        },
    }
}

fn written_class<'u>(ty: Ty<'u>, open: &mut Vec<Ty<'u>>) -> Holdings {
    let bases = members::bases(ty);
    let is_opaque = ty.declaration().is_some_and(|it| it.name().starts_with("(lambda"));
    let parts = together(ty.fields().into_iter().map(Cursor::ty).chain(bases), open);
    let members = members::members(ty);
    let declared = |wanted: fn(Cursor<'u>) -> bool, by_parts: bool| {
        let member = members.iter().find(|&&member| wanted(member))?;
        Some(member.is_public() && !member.is_deleted() && (by_parts || !member.is_defaulted()))
    };
    let declares_a_move = members.iter().any(|it| it.is_move_constructor() || it.is_move_assignment());
    let copies =
        declared(Cursor::is_copy_constructor, parts.copies).unwrap_or(parts.copies && !declares_a_move);
    let is_special =
        |member: &Cursor<'u>| classes::is_copier(*member) || member.kind() == CXCursor_Destructor;
    let implicit_move = if members.iter().any(is_special) { copies } else { parts.moves };
    Holdings {
        borrows: parts.borrows || is_opaque,
        copies,
        moves: declared(Cursor::is_move_constructor, parts.moves).unwrap_or(implicit_move),
        exact: exactness::of_class(ty, &members, parts.exact),
    }
}
