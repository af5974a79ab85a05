//! Which bytes of binary data are no results.

use super::line::Cause;
use std::borrow::Cow;
use std::ops::Range;

/// Of a stretch that changes its length under another clock, such as a time in a header.
const LONGEST_ELASTIC: usize = 256;
/// The width of each type of real, and the most that rounding moves one. Read as the wrong type or from the
/// wrong byte, a real moves far more.
const REALS: [(usize, f64); 2] = [(8, 1e-8), (4, 1e-3)];

/// Each list of bytes is empty, or has an item for each of the original's.
#[derive(Default)]
pub struct BinaryMask {
    varying: Vec<bool>,
    /// Any bytes may stand for these.
    elastic: Option<Range<usize>>,
    /// Even the original's own runs do not line up.
    is_unsteady: bool,
    rounded: Vec<bool>,
    /// Those that explain all that rounding moved.
    layouts: Vec<Layout>,
}

#[derive(Clone, Copy)]
struct Layout {
    width: usize,
    offset: usize,
    most_rounding: f64,
}

impl Layout {
    fn all() -> impl Iterator<Item = Self> {
        REALS.into_iter().flat_map(|(width, most_rounding)| {
            (0..width).map(move |offset| Self { width, offset, most_rounding })
        })
    }

    /// The real that holds this byte, if it is close in both. An integer reads as no normal real.
    fn close_real(self, at: usize, [want, got]: [&[u8]; 2], tolerance: f64) -> Option<Range<usize>> {
        let start = at - at.checked_sub(self.offset)? % self.width;
        let [a, b] = [want, got].map(|bytes| real(bytes.get(start..start + self.width)?));
        ((a? - b?).abs() <= tolerance * a?.abs()).then_some(start..start + self.width)
    }
}

fn real(bytes: &[u8]) -> Option<f64> {
    let single = || bytes.try_into().ok().map(f32::from_ne_bytes).filter(|it| it.is_normal()).map(f64::from);
    bytes.try_into().ok().map(f64::from_ne_bytes).filter(|it| it.is_normal()).or_else(single)
}

impl BinaryMask {
    pub fn hides_any(&self) -> bool {
        !self.varying.is_empty() || self.elastic.is_some() || self.is_unsteady
    }

    pub fn hides_all(&self) -> bool {
        self.is_unsteady || !self.varying.is_empty() && self.varying.iter().all(|&it| it)
    }

    /// The other run's bytes, with the original's in the elastic part; `None` unless they are then equally long.
    fn lined_up<'a>(&self, want: &[u8], got: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let Some(elastic) = self.elastic.clone() else {
            return (want.len() == got.len()).then_some(got.into());
        };
        let tail = got
            .len()
            .checked_sub(want.len() - elastic.end)
            .filter(|it| it.abs_diff(elastic.end) <= LONGEST_ELASTIC)?;
        (tail >= elastic.start).then(|| [&got[..elastic.start], &want[elastic], &got[tail..]].concat().into())
    }

    fn stretch(&mut self, want: &[u8], got: &[u8], cause: Cause) {
        let head = want.iter().zip(got).take_while(|(a, b)| a == b).count();
        let tail =
            want[head..].iter().rev().zip(got[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        let old = self.elastic.clone().unwrap_or(head..head);
        let new = old.start.min(head)..old.end.max(want.len() - tail);
        let is_short = new.len() + want.len().abs_diff(got.len()) <= LONGEST_ELASTIC;
        match cause {
            Cause::Chance | Cause::Clock if is_short => self.elastic = Some(new),
            Cause::Chance => self.is_unsteady = true,
            _ => {}
        }
    }

    pub fn learn(&mut self, want: &[u8], got: &[u8], cause: Cause) {
        if want.len() != got.len() {
            self.stretch(want, got, cause);
        }
        let Some(got) = &self.lined_up(want, got) else { return };
        match cause {
            Cause::Chance | Cause::Clock => {
                self.varying.resize(want.len(), false);
                self.varying
                    .iter_mut()
                    .zip(want.iter().zip(got.iter()))
                    .for_each(|(varies, (a, b))| *varies |= a != b);
            }
            Cause::Rounding(_) => {
                let open =
                    if self.rounded.is_empty() { Layout::all().collect() } else { self.layouts.clone() };
                let explains = |it: &Layout| {
                    self.differences(want, got)
                        .all(|at| it.close_real(at, [want, got], it.most_rounding).is_some())
                };
                self.layouts = open.into_iter().filter(explains).collect();
                self.rounded.resize(want.len(), false);
                self.rounded
                    .iter_mut()
                    .zip(want.iter().zip(got.iter()))
                    .for_each(|(moved, (a, b))| *moved |= a != b);
            }
            Cause::Threads(_) => {}
        }
    }

    fn differences(&self, want: &[u8], got: &[u8]) -> impl Iterator<Item = usize> {
        (0..want.len()).filter(move |&at| want[at] != got[at] && self.varying.get(at) != Some(&true))
    }

    /// Only reals that rounding was seen to move may differ.
    pub fn agrees(&self, want: &[u8], got: &[u8], tolerance: Option<f64>) -> bool {
        let Some(got) = &self.lined_up(want, got) else { return false };
        let explains = |layout: &Layout, tolerance| {
            let mut reals =
                self.differences(want, got).map(|at| layout.close_real(at, [want, got], tolerance));
            reals.all(|bytes| bytes.is_some_and(|bytes| self.rounded[bytes].contains(&true)))
        };
        let as_reals = |tolerance| self.layouts.iter().any(|layout| explains(layout, tolerance));
        self.differences(want, got).next().is_none() || tolerance.is_some_and(as_reals)
    }
}
