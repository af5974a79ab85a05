//! The bytes that accesses touch, dimension by dimension.
//!
//! `a[k][j][i]` lies in the row `a[k][j]`, as C requires. So two such accesses meet only if each of their subscripts
//! does, which is a far easier question than one about their offsets.

use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AtomId, Bytes, Poly, Subscript, UNBOUNDED};
use std::borrow::Cow;
use std::rc::Rc;

/// A wider range of a variable tells only how it was computed, not what it holds.
const TELLING_BOUND: i128 = 1 << 20;

#[derive(Clone)]
pub struct Dimension {
    /// Counted from the start of its row.
    pub bytes: Bytes,
    /// `None` for the outermost.
    pub row: Option<Row>,
}

/// Two such rows of one array are the same or lie apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Row {
    size: i128,
    /// Its offset modulo its size.
    phase: Poly,
}

/// One access, or the hull of several.
pub struct Footprint<'a, 'p> {
    pub access: Cow<'a, Access<'p>>,
    /// Outermost first; never empty.
    pub dimensions: Cow<'a, [Dimension]>,
}

impl<'a, 'p> Footprint<'a, 'p> {
    /// Of accesses that differ only by constants in each dimension, and in the conditions on the way to them.
    pub fn hull(members: impl Iterator<Item = (&'a Access<'p>, &'a [Dimension])>) -> Option<Self> {
        let own = |(access, dimensions)| Self {
            access: Cow::Borrowed(access),
            dimensions: Cow::Borrowed(dimensions),
        };
        members.map(own).reduce(|mut hull, next| {
            let access = hull.access.to_mut();
            let Bytes { offset, size } = widened(&access.location.bytes(), &next.access.location.bytes());
            (access.location.offset, access.location.size) = (offset, size);
            let guards = common_length(&access.guards, &next.access.guards);
            if guards < access.guards.len() {
                Rc::make_mut(&mut access.guards).truncate(guards);
            }
            access.counters.truncate(common_length(&access.counters, &next.access.counters));
            for (own, its) in hull.dimensions.to_mut().iter_mut().zip(&*next.dimensions) {
                own.bytes = widened(&own.bytes, &its.bytes);
            }
            hull
        })
    }

    /// Pairs of ranges that all overlap if the two meet: one for each dimension that both have.
    pub fn levels(&self, other: &Footprint) -> impl Iterator<Item = (Bytes, Bytes)> + use<> {
        self.in_rows_of(other).into_iter().zip(other.in_rows_of(self))
    }

    fn in_rows_of(&self, other: &Footprint) -> Vec<Bytes> {
        let mut levels: Vec<Bytes> = Vec::new();
        for Dimension { bytes, row } in &*self.dimensions {
            let unshared = row.as_ref().filter(|_| !other.dimensions.iter().any(|it| it.row == *row));
            match (unshared, levels.last_mut()) {
                (Some(row), Some(outer)) => {
                    outer.offset = &outer.offset + &bytes.offset;
                    outer.size = (&outer.size + &bytes.size).plus(-row.size);
                }
                _ => levels.push(bytes.clone()),
            }
        }
        levels
    }
}

fn common_length<T: PartialEq>(a: &[T], b: &[T]) -> usize {
    if std::ptr::eq(a, b) { a.len() } else { a.iter().zip(b).take_while(|(a, b)| a == b).count() }
}

/// Their offsets differ by a constant, and so do their sizes.
pub(super) fn widened(a: &Bytes, b: &Bytes) -> Bytes {
    let start = b.offset.constant_term() - a.offset.constant_term();
    let end = start + b.size.constant_term() - a.size.constant_term();
    Bytes { offset: a.offset.plus(start.min(0)), size: a.size.plus(end.max(0) - start.min(0)) }
}

impl<'p> Region<'p> {
    pub(super) fn footprint<'a>(&self, access: &'a Access<'p>) -> Footprint<'a, 'p> {
        Footprint { access: Cow::Borrowed(access), dimensions: self.dimensions(access).into() }
    }

    pub(super) fn dimensions(&self, access: &Access) -> Vec<Dimension> {
        let pointer =
            self.trace[access.address].pointer.as_ref().filter(|it| it.base == access.location.base);
        let innermost = pointer.and_then(|it| it.subscript.as_deref());
        let (mut dimensions, mut enclosed, mut unplaced) =
            (Vec::new(), access.location.bytes(), access.location.bytes());
        for subscript in std::iter::successors(innermost, |it| it.outer.as_deref()) {
            if !self.lies_within(access, &enclosed, &subscript.element)
                || self.visibly_leaves(access, subscript)
            {
                continue;
            }
            enclosed = subscript.row.clone();
            if let Some(row) = self.row(&subscript.row).filter(|_| subscript.row.size != unplaced.size) {
                let bytes = Bytes { offset: &unplaced.offset - &subscript.row.offset, size: unplaced.size };
                dimensions.push(Dimension { bytes, row: Some(row) });
                unplaced = subscript.row.clone();
            }
        }
        dimensions.push(Dimension { bytes: unplaced, row: None });
        dimensions.reverse();
        dimensions
    }

    fn row(&self, bytes: &Bytes) -> Option<Row> {
        let size = bytes.size.as_constant().filter(|&size| size > 0)?;
        let phase: Poly =
            bytes.offset.terms().map(|(factors, it)| (factors.clone(), it.rem_euclid(size))).collect();
        (!self.varies(&phase)).then_some(Row { size, phase })
    }

    /// Bounds on where `inner` starts and ends, counted from the start and the end of `outer`.
    fn margins(&self, access: &Access, inner: &Bytes, outer: &Bytes) -> [Option<Poly>; 2] {
        let before = &inner.offset - &outer.offset;
        let after = &(&outer.size - &inner.size) - &before;
        [before, after].map(|margin| {
            let mut needs = Vec::new();
            self.extreme(access, &margin, false, &mut needs).filter(|_| needs.is_empty())
        })
    }

    fn lies_within(&self, access: &Access, inner: &Bytes, outer: &Bytes) -> bool {
        let is_never_negative =
            |margin: Option<Poly>| margin.is_some_and(|it| self.atoms.interval(&it).0 >= 0);
        inner == outer || self.margins(access, inner, outer).into_iter().all(is_never_negative)
    }

    /// Programs do run on into the next row. Where the bounds show that, their meaning is kept.
    fn visibly_leaves(&self, access: &Access, subscript: &Subscript) -> bool {
        let known = |atom: AtomId| match self.atoms.get(atom).notes.borrow().context {
            Some(((low, high), _)) if low.abs().max(high.abs()) < TELLING_BOUND => (low, high),
            _ => (-UNBOUNDED, UNBOUNDED),
        };
        let mut margins = self.margins(access, &subscript.element, &subscript.row).into_iter().flatten();
        margins.any(|margin| (1 - UNBOUNDED..0).contains(&self.atoms.interval_by(&margin, &known).0))
    }
}
