//! The types that a function of the C++ library handles: its elements and arguments, and their parts.

use super::{is_pattern, members, names, standard, types};
use crate::frontend::clang::{Cursor, Ty};
use crate::ir::Occasion;
use clang_sys::*;

/// A type with more parts than this is not modelled.
const PART_LIMIT: usize = 200;

const CONTAINERS: &str = "vector deque list forward_list set multiset unordered_set unordered_multiset";
const MAPS: &str = "map multimap unordered_map unordered_multimap";
const ADAPTORS: &str = "queue stack priority_queue";
const WRAPPERS: &str =
    "array pair tuple optional variant less greater less_equal greater_equal equal_to hash";
const NUMERIC_CONTAINERS: &str = "basic_string vector<bool> valarray";
const NUMERIC: &str = "complex char_traits ratio chrono::duration numeric_limits mersenne_twister_engine
    linear_congruential_engine subtract_with_carry_engine uniform_int_distribution uniform_real_distribution
    normal_distribution bernoulli_distribution exponential_distribution lognormal_distribution";
const EMPTY: &str = "allocator nullopt_t monostate chrono::time_point";
const ITERATORS: &str = "_Rb_tree_iterator _Rb_tree_const_iterator _List_iterator _List_const_iterator
    _Fwd_list_iterator _Fwd_list_const_iterator _Deque_iterator __detail::_Node_iterator
    __detail::_Node_const_iterator __detail::_Node_iterator_base reverse_iterator";
const VIEWS: &str = "basic_string_view span reference_wrapper initializer_list";
const SMART_POINTERS: &str = "unique_ptr shared_ptr";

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
    /// Would run any operator of an argument that is no number.
    Numeric {
        owns_storage: bool,
    },
    /// Runs no code of its arguments.
    Empty,
    /// Copied and compared as a pointer is.
    Iterator,
    /// Copied as a pointer is. Anything else reads what it points at.
    View,
    /// Compared as a pointer is. Anything else may run a deleter.
    SmartPointer,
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
        (NUMERIC_CONTAINERS, Family::Numeric { owns_storage: true }),
        (NUMERIC, Family::Numeric { owns_storage: false }),
        (EMPTY, Family::Empty),
        (ITERATORS, Family::Iterator),
        (VIEWS, Family::View),
        (SMART_POINTERS, Family::SmartPointer),
    ];
    let Some(simple) = name.strip_prefix("std::") else {
        // A struct of libc, such as `div_t`, is a class like the program's own.
        let is_iterator = types::object_type(ty).is_scalar();
        return name.contains("::").then_some(if is_iterator { Family::Iterator } else { Family::Unknown });
    };
    let listed = families.iter().find(|(names, _)| names.split_whitespace().any(|it| it == simple));
    Some(listed.map_or(Family::Unknown, |&(_, family)| family))
}

pub fn owns_storage(ty: Ty<'_>) -> bool {
    use Family::*;
    matches!(family(ty), Some(Container | Map | Adaptor | Numeric { owns_storage: true }))
}

pub fn is_number(ty: Ty<'_>) -> bool {
    matches!(ty.kind(), CXType_Bool..=CXType_LongDouble | CXType_Float128 | CXType_Complex)
}

/// The object that a parameter stands for: what a reference refers to, or an iterator runs over.
pub fn operand(parameter: Ty<'_>) -> Ty<'_> {
    let is_iterator = parameter.is_record() && types::object_type(parameter) == crate::ir::Type::Pointer;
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
        Some(Container | Map | Adaptor | Wrapper | Numeric { .. }) => ty.template_arguments(),
        Some(_) => Vec::new(),
        None if ty.is_record() => {
            let fields = ty.fields().into_iter().map(Cursor::ty).filter(|field| !field.is_reference());
            fields.chain(members::bases(ty).unwrap_or_default()).collect()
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
