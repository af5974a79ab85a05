//! Where a pointer may lead, in terms that mean something to a caller.

use super::code::Reg;
use crate::ir::{Ownership, VarId};
use num_integer::gcd;
use std::rc::Rc;

/// With more offsets than this into one object, a pointer counts as stepping through it.
const MOST_OFFSETS: usize = 4;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Base {
    Null,
    Unknown,
    Constant(usize),
    Argument(usize),
    Global(VarId),
    /// A variable or an allocation of the code itself.
    Own(Reg),
    /// What a pointer there points at, at any time during the call.
    Behind(Rc<Path>, Option<Ownership>),
    /// The storage of the container there, and whether it is known to hold numbers.
    Storage(Rc<Path>, bool),
}

/// `base + offset + k * stride`, for any `k`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path {
    pub base: Base,
    pub offset: i64,
    /// Zero if there is no `k`.
    pub stride: u64,
    /// The start and the end of the array that it does not leave.
    pub bounds: Option<(i64, i64)>,
    /// It is the address of a pointer that owns its target.
    pub owner: Option<Ownership>,
}

impl Path {
    pub fn start(base: Base) -> Self {
        Self { base, offset: 0, stride: 0, bounds: None, owner: None }
    }

    fn is_an_address(&self) -> bool {
        !matches!(self.base, Base::Null | Base::Unknown)
    }

    pub fn shifted(&self, bytes: i64) -> Self {
        let offset = if self.is_an_address() { self.offset.saturating_add(bytes) } else { 0 };
        Self { offset, owner: None, ..self.clone() }.scattered(0)
    }

    pub fn scattered(&self, stride: u64) -> Self {
        let stride = if self.is_an_address() { gcd(self.stride, stride) } else { 0 };
        let offset = self.offset.checked_rem_euclid(stride.try_into().unwrap_or(1)).unwrap_or(self.offset);
        Self { offset, stride, ..self.clone() }
    }

    pub fn within(&self, bytes: u64) -> Self {
        let own = (self.offset, self.offset.saturating_add_unsigned(bytes));
        Self { bounds: if self.stride == 0 { Some(own) } else { self.bounds }, ..self.clone() }
    }

    /// The pointers and containers on the way here, innermost first.
    pub fn holders(&self) -> impl Iterator<Item = &Path> {
        std::iter::successors(Some(self), |path| match &path.base {
            Base::Behind(holder, _) | Base::Storage(holder, _) => Some(holder),
            _ => None,
        })
    }

    /// The variable or allocation of the code itself that the way here starts at.
    pub fn own_start(&self) -> Option<Reg> {
        self.holders().find_map(|it| if let Base::Own(object) = it.base { Some(object) } else { None })
    }

    /// It lies in the code's own object, or in the storage of one.
    pub fn is_own(&self) -> bool {
        self.own_start().is_some() && !self.holders().any(|it| matches!(it.base, Base::Behind(..)))
    }

    /// Whether pointers at the two may share a byte.
    pub fn may_meet(&self, other: &Path) -> bool {
        let distance = i128::from(other.offset) - i128::from(self.offset);
        let are_near = match i128::from(gcd(self.stride, other.stride)) {
            0 => distance.abs() < 8,
            period => distance.rem_euclid(period) < 8 || (-distance).rem_euclid(period) < 8,
        };
        let range = |path: &Path| match path.stride {
            0 => (path.offset, path.offset.saturating_add(8)),
            _ => path.bounds.unwrap_or((i64::MIN, i64::MAX)),
        };
        let (own, its) = (range(self), range(other));
        self.base == other.base && are_near && own.0 < its.1 && its.0 < own.1
    }

    fn joined(&self, other: &Path) -> Self {
        let bounds = self.bounds.zip(other.bounds).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        let owner = self.owner.filter(|_| self.owner == other.owner);
        Self { bounds, owner, ..self.scattered(gcd(other.stride, self.offset.abs_diff(other.offset))) }
    }
}

#[derive(Clone, Default)]
pub struct Paths(pub Vec<Path>);

impl Paths {
    /// True if that adds something.
    pub fn insert(&mut self, mut path: Path) -> bool {
        let is_alike = |it: &&Path| it.base == path.base;
        if self.0.iter().filter(is_alike).any(|it| it.joined(&path) == *it) {
            return false;
        }
        let alike: Vec<_> = self.0.iter().filter(is_alike).cloned().collect();
        if alike.len() >= MOST_OFFSETS {
            path = alike.iter().fold(path, |all, it| all.joined(it));
        }
        self.0.retain(|it| it.base != path.base || path.joined(it) != path);
        self.0.push(path);
        true
    }

    /// Nothing is accessed through null, and a pointer with an unknown offset may be null for all that is known of it.
    pub fn telling(&self) -> impl Iterator<Item = &Path> {
        let covers_null = self.0.iter().any(|it| it.stride > 0);
        self.0.iter().filter(move |it| it.base != Base::Null || !covers_null)
    }

    pub fn extend(&mut self, paths: impl IntoIterator<Item = Path>) -> bool {
        paths.into_iter().fold(false, |has_grown, path| self.insert(path) | has_grown)
    }
}
