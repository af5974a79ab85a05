//! What can be told of a function that has no single source, from its declaration alone.

use crate::facts::Signature;
use crate::ir::{Absence, Callee, Expr, ExprKind, Type};

pub(super) fn signature(call: &Expr) -> Option<Signature> {
    let ExprKind::Call { callee: Callee::External { system: false, read_only, absence, .. }, arguments } =
        &call.kind
    else {
        return None;
    };
    let declared = match *absence {
        Absence::Declared(name) => name,
        Absence::Rivals => return Some(Signature::OfRivals),
        Absence::Other => return None,
    };
    let is_plain = |ty: Type| !matches!(ty, Type::Void | Type::Aggregate { holds_pointers: true, .. });
    let pointers =
        (0..).zip(arguments).filter(|(_, it)| it.ty == Type::Pointer).map(|it| it.0).collect::<Vec<u32>>();
    Some(match pointers.as_slice() {
        _ if call.ty == Type::Pointer
            || !is_plain(call.ty)
            || !arguments.iter().all(|it| is_plain(it.ty)) =>
        {
            Signature::Other
        }
        [] => Signature::Computes(declared),
        all if all.iter().all(|it| read_only.contains(it)) => Signature::Reads,
        _ => Signature::Other,
    })
}
