//! Whether the copies that a patch makes of a variable compile, and run no code.

use super::{classes, members, names, types};
use crate::frontend::clang::{Cursor, Ty};
use clang_sys::*;

/// Whether the test holds for a class and each class in it. `std::complex` and iterators count as scalars.
fn holds_throughout<'u>(ty: Ty<'u>, test: &impl Fn(Ty<'u>) -> bool) -> bool {
    let ty = ty.innermost();
    !ty.is_record()
        || types::object_type(ty).is_scalar()
        || test(ty)
            && ty.fields().into_iter().all(|field| holds_throughout(field.ty(), test))
            && members::bases(ty).into_iter().all(|base| holds_throughout(base, test))
}

fn is_usable(member: Cursor<'_>) -> bool {
    !member.is_deleted() && member.is_public()
}

/// Declaring a move takes away the copies that are not declared too.
fn has_usable_copy(ty: Ty<'_>, is_copy: impl Fn(Cursor<'_>) -> bool) -> bool {
    let members = members::members(ty);
    let moves = members.iter().any(|it| it.is_move_constructor() || it.is_move_assignment());
    let copies: Vec<_> = members.into_iter().filter(|&it| is_copy(it)).collect();
    copies.iter().all(|it| !it.is_explicit()) && !(moves && copies.is_empty())
}

/// `T copy = *&original;` compiles and copies the bytes, and destroying the copy runs no code.
pub fn has_plain_copies(ty: Ty<'_>) -> bool {
    let permits = |class: Ty<'_>| {
        // A template may be a better match than the copy constructor. Those of the library step aside.
        let competes = |member: Cursor<'_>| {
            classes::is_constructor_template(member) && names::library_name(class).is_none()
        };
        let forbids = |member: Cursor<'_>| {
            competes(member)
                || (classes::is_copier(member) || member.kind() == CXCursor_Destructor) && !is_usable(member)
                || member.name() == "operator&" && member.ty().parameters().is_empty()
        };
        has_usable_copy(class, |it| it.is_copy_constructor())
            && !members::members(class).into_iter().any(forbids)
            && class.fields().iter().all(|field| field.ty().kind() != CXType_RValueReference)
    };
    let is_volatile_class = ty.is_volatile() && ty.innermost().is_record();
    classes::copies_trivially(ty) && !is_volatile_class && holds_throughout(ty, &permits)
}

/// `private`, `firstprivate` and `lastprivate` can make, copy and assign it, and run no code in doing so.
pub fn suits_every_clause(ty: Ty<'_>, cpp: bool) -> bool {
    let can_be_assigned =
        |class: Ty<'_>| class.fields().iter().all(|it| !it.ty().is_const() && !it.ty().is_reference());
    if !cpp {
        return holds_throughout(ty, &can_be_assigned);
    }
    let permits = |class: Ty<'_>| {
        let members = members::members(class);
        let constructors: Vec<_> = members.iter().filter(|it| it.kind() == CXCursor_Constructor).collect();
        let defaults: Vec<_> = constructors.iter().filter(|it| it.is_default_constructor()).collect();
        let can_be_made = constructors.is_empty() || matches!(defaults[..], [only] if is_usable(**only));
        can_be_made
            && has_usable_copy(class, |it| it.is_copy_assignment())
            && !members.iter().copied().any(classes::is_assignment_template)
            && can_be_assigned(class)
    };
    classes::is_trivial(ty) && has_plain_copies(ty) && holds_throughout(ty, &permits)
}
