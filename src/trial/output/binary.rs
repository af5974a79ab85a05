//! Which bytes of binary data are no results.

use super::line::Cause;

/// A time or a date that differs in one byte may differ in its neighbours the next time.
const REACH: usize = 7;
const WIDTHS: [usize; 2] = [8, 4];

#[derive(Default)]
pub struct BinaryMask {
    /// Empty, or one for each of the original's bytes.
    varying: Vec<bool>,
    /// Rounding changes it, so it holds reals.
    rounds: bool,
}

fn real(bytes: &[u8]) -> Option<f64> {
    let single = || bytes.try_into().ok().map(f32::from_ne_bytes).filter(|it| it.is_normal()).map(f64::from);
    bytes.try_into().ok().map(f64::from_ne_bytes).filter(|it| it.is_normal()).or_else(single)
}

impl BinaryMask {
    pub fn hides_any(&self) -> bool {
        !self.varying.is_empty()
    }

    pub fn hides_all(&self) -> bool {
        self.hides_any() && self.varying.iter().all(|&it| it)
    }

    /// The two are equally long, and differ.
    pub fn learn(&mut self, want: &[u8], got: &[u8], cause: Cause) {
        match cause {
            Cause::Itself => {
                self.varying.resize(want.len(), false);
                for at in (0..want.len()).filter(|&at| want[at] != got[at]) {
                    self.varying[at.saturating_sub(REACH)..want.len().min(at + REACH + 1)].fill(true);
                }
            }
            Cause::Rounding(_) => self.rounds = self.rounds || self.differences(want, got).count() > 0,
            Cause::Threads(_) => {}
        }
    }

    fn differences(&self, want: &[u8], got: &[u8]) -> impl Iterator<Item = usize> {
        (0..want.len()).filter(move |&at| want[at] != got[at] && self.varying.get(at) != Some(&true))
    }

    /// Reals of one width and alignment must explain every difference. An integer reads as no normal real.
    pub fn agrees(&self, want: &[u8], got: &[u8], tolerance: Option<f64>) -> bool {
        let explains = |width: usize, offset: usize, tolerance: f64| {
            self.differences(want, got).all(|at| {
                let start = at.checked_sub(offset).map(|past| at - past % width);
                let [a, b] = [want, got].map(|bytes| real(bytes.get(start?..start? + width)?));
                a.zip(b).is_some_and(|(a, b)| (a - b).abs() <= tolerance * a.abs())
            })
        };
        let as_reals =
            |tolerance| WIDTHS.iter().any(|&width| (0..width).any(|it| explains(width, it, tolerance)));
        want.len() == got.len()
            && (self.differences(want, got).next().is_none()
                || self.rounds && tolerance.is_some_and(as_reals))
    }
}
