//! The elements that a standard algorithm keeps to. The standard names its parameters, and so does the library.

use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::lower::{names, parts, standard, types};
use crate::ir::Class;

pub struct Range {
    /// The arguments that point into it, the one for its start first.
    pub iterators: Vec<usize>,
    pub element_bytes: u64,
    pub length: Length,
}

#[derive(Clone, Copy)]
pub enum Length {
    /// The elements between two arguments, which have so many bytes.
    Between(usize, usize, u64),
    Argument(usize),
}

pub fn of(function: Cursor<'_>) -> Vec<Range> {
    if names::has_this(function) || !standard::is_in_standard_header(function) {
        return Vec::new();
    }
    let (parameters, name) = (function.definition().unwrap_or(function).arguments(), function.name());
    // A vendor's function object is part of the summary, and has not promised to keep to its element.
    let objects =
        parameters.iter().map(|it| it.ty()).filter(|&it| it.is_record() && types::class(it) == Class::Other);
    let is_a_vendor_s = |ty: &Ty<'_>| {
        let class = ty.without_reference().declaration().filter(|_| ty.without_reference().is_record());
        class.is_some_and(|it| it.is_in_system_header() && !standard::is_in_standard_header(it))
    };
    if parts::closure(&objects.collect::<Vec<_>>(), Ty::template_arguments)
        .is_none_or(|it| it.iter().any(is_a_vendor_s))
    {
        return Vec::new();
    }
    let find = |wanted: &str| parameters.iter().position(|it| it.name().trim_start_matches('_') == wanted);
    let element_bytes = |at: usize| {
        let ty = parameters[at].ty();
        let is_iterator = matches!(types::class(ty), Class::Iterator { .. });
        let pointer = if is_iterator { *ty.template_arguments().first()? } else { ty };
        pointer.pointee().filter(|_| !ty.is_reference())?.size().filter(|&size| size > 0)
    };
    let length_of = |suffix: &str| {
        let (first, last) = (find(&format!("first{suffix}"))?, find(&format!("last{suffix}"))?);
        Some(Length::Between(first, last, element_bytes(first)?))
    };
    let counted = find("n").filter(|_| name.ends_with("_n") && find("last").is_none()).map(Length::Argument);
    let main = length_of("").or(length_of("1")).or(counted);
    // A second range without an end is as long as the first, and the output of one range is no longer than it.
    let like_main = main
        .filter(|_| find("last2").is_none() && !name.ends_with("_backward") && find("result_last").is_none());
    let groups = [
        ("first first1 last last1 middle nth", main),
        ("first2 last2", length_of("2").or(like_main)),
        ("result", like_main),
    ];
    let range = |(names, length): (&str, Option<Length>)| {
        let iterators: Vec<_> = names.split(' ').filter_map(find).collect();
        Some(Range { element_bytes: element_bytes(*iterators.first()?)?, iterators, length: length? })
    };
    groups.into_iter().filter_map(range).collect()
}
