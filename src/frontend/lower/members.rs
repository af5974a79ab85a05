//! The members and bases of a class of C++.

use crate::frontend::clang::{Cursor, Relation, Trait, Ty};

/// With those that the compiler has declared so far.
pub fn all_members(ty: Ty<'_>) -> Vec<Cursor<'_>> {
    ty.declaration().map(|class| class.related(Relation::Members)).unwrap_or_default()
}

/// Those that are written.
pub fn members(ty: Ty<'_>) -> Vec<Cursor<'_>> {
    all_members(ty).into_iter().filter(|member| !member.has(Trait::Implicit)).collect()
}

/// The direct bases. A virtual one has no offset.
pub fn placed_bases(ty: Ty<'_>) -> Vec<(Ty<'_>, Option<u64>)> {
    let bases = ty.declaration().map(|class| class.numbered(Relation::Bases)).unwrap_or_default();
    bases.into_iter().filter_map(|(base, offset)| Some((base?.ty(), offset.try_into().ok()))).collect()
}

pub fn bases(ty: Ty<'_>) -> Vec<Ty<'_>> {
    placed_bases(ty).into_iter().map(|(base, _)| base).collect()
}

/// Each place that a base has in a class, or that it has in itself. It is not known through a virtual base.
pub fn base_offsets<'u>(derived: Ty<'u>, base: Ty<'u>) -> Vec<Option<u64>> {
    if derived.is_like(base) {
        return vec![Some(0)];
    }
    let within = |(direct, start): (Ty<'u>, Option<u64>)| {
        base_offsets(direct, base).into_iter().map(move |offset| Some(start? + offset?))
    };
    placed_bases(derived).into_iter().flat_map(within).collect()
}

pub fn base_offset<'u>(derived: Ty<'u>, base: Ty<'u>) -> Option<u64> {
    if let [only] = base_offsets(derived, base)[..] { only } else { None }
}
