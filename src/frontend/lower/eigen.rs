//! What Eigen's code does not tell: a view keeps to its own elements, a patch can ask a matrix for its size, and its
//! own threads are safe.

use super::{Lowering, layout, members, names, types};
use crate::frontend::clang::{Constant, Cursor, Ty};
use crate::frontend::summary::{self, Code, Op};
use crate::ir::{Accessor, Expr, ExprKind, Stmt, Type};
use clang_sys::*;
use std::rc::Rc;

/// A `Block`, a `Map` or a `Ref`.
pub struct View<'u> {
    /// Where it starts in the object that holds it.
    pub start: u64,
    pub element: Ty<'u>,
    /// The methods for the count and the stride of each dimension, the outer one first.
    pub dimensions: [[Method<'u>; 2]; 2],
}

/// With the offset of its class.
pub type Method<'u> = (Cursor<'u>, u64);

fn is_of_eigen(ty: Ty<'_>) -> bool {
    names::library_name(ty).is_some_and(|name| name.starts_with("Eigen::"))
}

/// Eigen passes an expression as one of its bases, whose first argument is the expression's own class.
pub fn most_derived(ty: Ty<'_>) -> Ty<'_> {
    let derived = ty.template_arguments().first().copied().map(Ty::unqualified);
    derived.filter(|&it| is_of_eigen(ty) && members::base_offset(it, ty) == Some(0)).unwrap_or(ty)
}

fn inherited<'u, T>(class: Ty<'u>, find: &impl Fn(Cursor<'u>) -> Option<T>) -> Option<(T, u64)> {
    let in_a_base = |(base, start): (Ty<'u>, Option<u64>)| {
        inherited(base, find).and_then(|(found, offset)| Some((found, start? + offset)))
    };
    let own = members::members(class).into_iter().find_map(find);
    own.map(|found| (found, 0)).or_else(|| members::placed_bases(class).into_iter().find_map(in_a_base))
}

fn method<'u>(class: Ty<'u>, accessor: Accessor) -> Option<Method<'u>> {
    let is_it = |it: &Cursor<'u>| {
        it.kind() == CXCursor_CXXMethod && it.is_const_method() && it.name() == accessor.name()
    };
    inherited(class, &|member| Some(member).filter(is_it))
}

fn is_row_major(class: Ty<'_>) -> Option<bool> {
    let value = |member: Cursor<'_>| {
        let constants = (member.kind() == CXCursor_EnumDecl).then(|| member.children())?;
        constants.into_iter().find(|it| it.name() == "IsRowMajor")?.children().pop()?.evaluate()
    };
    if let (Constant::Int(value), _) = inherited(class, &value)? { Some(value != 0) } else { None }
}

/// The view whose pointer to its elements lies at this offset of an object.
pub fn view_at(ty: Ty<'_>, offset: u64) -> Option<View<'_>> {
    view_within(ty, 0, offset)
}

fn view_within(ty: Ty<'_>, start: u64, cell: u64) -> Option<View<'_>> {
    if !is_of_eigen(ty) || !(start..start + ty.size()?).contains(&cell) {
        return None;
    }
    let fields = ty.fields().into_iter().map(|it| (it.ty(), it.field_offset_bits().map(|bits| bits / 8)));
    let mut parts = fields.chain(members::placed_bases(ty));
    let pointer = ty.fields().first().filter(|it| it.name() == "m_data").and_then(|it| it.ty().pointee());
    let (Some(element), true) = (pointer, start == cell && names::library_name(ty)? == "Eigen::MapBase")
    else {
        return parts.find_map(|(part, offset)| view_within(part, start + offset?, cell));
    };
    use Accessor::*;
    let class = ty.template_arguments().first()?.unqualified();
    let [outer, inner] = if is_row_major(class)? { [Rows, Columns] } else { [Columns, Rows] };
    let dimension = |count, stride| Some([method(class, count)?, method(class, stride)?]);
    Some(View {
        start: start.checked_sub(members::base_offset(class, ty)?)?,
        element,
        dimensions: [dimension(outer, OuterStride)?, dimension(inner, InnerStride)?],
    })
}

impl<'u> Lowering<'u> {
    /// `None` unless the unit has instantiated it.
    pub(super) fn code_of(&mut self, function: Cursor<'u>) -> Option<Rc<Code>> {
        let id = self.library_id(function)?;
        summary::summary(self, id).ok()
    }

    pub(super) fn is_eigen_s_alone(&mut self, function: Cursor<'u>) -> bool {
        names::qualified_name(function).starts_with("Eigen::") && self.keeps_to_libraries(function)
    }

    /// Reads the private members of the object of a call under the names of their accessors.
    pub(super) fn named_members(&mut self, object: &Expr, ty: Ty<'u>) -> Vec<Stmt> {
        let mut written = object;
        // A base class has no name.
        while let ExprKind::Field(outer, field) = &written.kind
            && field.name.is_empty()
        {
            written = outer;
        }
        let is_named =
            written.verbatim && written.ty == types::object_type(ty) && !super::expr::has_effects(written);
        if self.frame.is_of_a_library || !is_named || !is_of_eigen(ty) {
            return Vec::new();
        }
        let mut read = |accessor: Accessor| {
            let (function, start) = method(ty, accessor)?;
            let code = self.code_of(function).filter(|it| it.is_exact)?;
            let result = &code.steps[code.result?];
            let Op::Load(cell) = result.op else { return None };
            let at = code.address(cell);
            let offset =
                start.checked_add_signed(at.offset).filter(|_| *code.op(at.root) == Op::Argument(0))?;
            let name = format!("{}()", accessor.name());
            (at.stride == 0 && matches!(result.ty, Type::INDEX | Type::Pointer))
                .then(|| layout::step(written.clone(), &name, ty, offset, result.ty).loaded().statement())
        };
        Accessor::ALL.into_iter().filter_map(&mut read).collect()
    }
}
