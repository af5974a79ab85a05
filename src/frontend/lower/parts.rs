//! The types that a function of the C++ library handles: its elements and arguments, and their parts.

use super::{is_pattern, members, names, standard, types};
use crate::frontend::clang::{Cursor, Ty};
use crate::ir::{Occasion, Type, is_listed};
use clang_sys::*;

/// A type with more parts than this is not modelled.
const PART_LIMIT: usize = 200;

const CONTAINERS: &str = "vector deque list forward_list set multiset unordered_set unordered_multiset";
const MAPS: &str = "map multimap unordered_map unordered_multimap";
const ADAPTORS: &str = "queue stack priority_queue";
const WRAPPERS: &str =
    "array pair tuple optional variant less greater less_equal greater_equal equal_to hash";
const NUMERIC_CONTAINERS: &str = "basic_string vector<bool> valarray";
const VIEWS: &str = "basic_string_view span reference_wrapper initializer_list";
const OWNERS: &str = "unique_ptr shared_ptr function";

/// How a class of the C++ library treats its template arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// Owns its elements. Its last argument is an allocator.
    Container,
    Map,
    /// Its second argument is a container.
    Adaptor,
    /// Holds its arguments, or applies an operator to them.
    Wrapper,
    /// A container of numbers.
    Numeric,
    /// It holds no pointer.
    Plain,
    /// Copied and compared as a pointer is.
    Iterator,
    /// Copied as a pointer is. Anything else reads what it points at.
    View,
    /// It owns one object.
    Owner,
    Unknown,
}

/// `None` unless it is a class of the C++ library.
pub fn family(ty: Ty<'_>) -> Option<Family> {
    let class = ty.declaration().filter(|&class| ty.is_record() && standard::is_in_standard_header(class))?;
    let name = names::qualified_name(class);
    let families = [
        (CONTAINERS, Family::Container),
        (MAPS, Family::Map),
        (ADAPTORS, Family::Adaptor),
        (WRAPPERS, Family::Wrapper),
        (NUMERIC_CONTAINERS, Family::Numeric),
        (VIEWS, Family::View),
        (OWNERS, Family::Owner),
    ];
    // A struct of libc, such as `div_t`, is a class like the program's own.
    let simple = name.split_once("::")?.1;
    let listed = families.iter().find(|(names, _)| is_listed(names, simple));
    Some(match types::object_type(ty) {
        Type::Pointer => Family::Iterator,
        _ if simple == "reverse_iterator" => Family::Iterator,
        Type::Aggregate { holds_pointers: true, .. } => listed.map_or(Family::Unknown, |&(_, family)| family),
        _ if standard::is_stateful(class) => Family::Unknown,
        _ => listed.map_or(Family::Plain, |&(_, family)| family),
    })
}

pub fn owns_storage(ty: Ty<'_>) -> bool {
    use Family::*;
    matches!(family(ty), Some(Container | Map | Adaptor | Numeric))
}

/// Its members are known by rule, and its fields are not looked at.
pub fn is_opaque(ty: Ty<'_>) -> bool {
    let is_unmodelled =
        |name: String| ["std::weak_ptr", "std::random_device", "std::copy_on_write_string"].contains(&&*name);
    owns_storage(ty)
        || family(ty) == Some(Family::Owner)
        || names::library_name(ty).is_some_and(is_unmodelled)
}

pub fn is_number(ty: Ty<'_>) -> bool {
    matches!(ty.kind(), CXType_Bool..=CXType_LongDouble | CXType_Float128 | CXType_Complex)
}

/// The object that a parameter stands for: what a reference refers to, or an iterator runs over.
pub fn operand(parameter: Ty<'_>) -> Ty<'_> {
    let is_iterator = matches!(types::class(parameter), crate::ir::Class::Iterator { .. });
    if types::class(parameter) == crate::ir::Class::Cursor {
        return parameter.template_arguments().first().copied().unwrap_or(parameter);
    }
    let pointer =
        parameter.template_arguments().first().copied().filter(|_| is_iterator).unwrap_or(parameter);
    pointer.pointee().unwrap_or(parameter)
}

/// These types and all that lie in them; `None` if there are too many.
pub fn closure<'u>(roots: &[Ty<'u>], parts_of: impl Fn(Ty<'u>) -> Vec<Ty<'u>>) -> Option<Vec<Ty<'u>>> {
    let (mut found, mut pending) = (Vec::<Ty<'u>>::new(), roots.to_vec());
    while let Some(ty) = pending.pop().map(Ty::innermost) {
        if !found.iter().any(|known| known.is_like(ty)) {
            found.push(ty);
            pending.extend(parts_of(ty));
        }
        if found.len() > PART_LIMIT {
            return None;
        }
    }
    Some(found)
}

/// The objects that lie in one of this type, or in the storage that it owns.
pub fn held(ty: Ty<'_>) -> Vec<Ty<'_>> {
    use Family::*;
    match family(ty) {
        Some(Container | Map | Adaptor | Wrapper | Numeric) => ty.template_arguments(),
        Some(_) => Vec::new(),
        None if ty.is_record() => {
            let fields = ty.fields().into_iter().map(Cursor::ty).filter(|field| !field.is_reference());
            fields.chain(members::bases(ty)).collect()
        }
        None => Vec::new(),
    }
}

/// What the library handles in handling this type. A conversion may pass through further types.
pub fn handled(ty: Ty<'_>, occasion: Occasion) -> Vec<Ty<'_>> {
    let mut parts = held(ty);
    if occasion == Occasion::Converting && family(ty).is_none() {
        let constructors = members::members(ty).into_iter().filter(|it| it.kind() == CXCursor_Constructor);
        let parameters = constructors.filter(|&it| !is_pattern(it)).flat_map(|it| it.ty().parameters());
        // A reference that is not const binds its argument, with no conversion.
        let converts = |parameter: &Ty<'_>| {
            parameter.kind() != CXType_LValueReference || parameter.without_reference().is_const()
        };
        parts.extend(parameters.filter(converts).map(Ty::without_reference).filter(|it| it.is_record()));
    }
    parts
}
