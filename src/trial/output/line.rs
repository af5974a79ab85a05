//! Which fields of one line of the original's output are no results.

use super::fields::{self, Field};
use super::{PATIENCE, SHOWN_LETTERS, banner, shown};
use itertools::Itertools;
use similar::{Algorithm, DiffTag};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Instant;

/// A sum in another order may stray this many times further than directed rounding took it.
const ROUNDING_MARGIN: f64 = 100.0;
/// Rounding excuses no more than this share of a number. Past that it has changed the result, as in a chaotic system.
const MOST_ROUNDING: f64 = 1e-3;
/// A residual is all rounding: it moves by its own size, or is below the first of these shares of the output's
/// scale. It may move by up to the second.
const RESIDUAL_LEVEL: f64 = 1e-9;
const NOISE_LEVEL: f64 = 1e-5;

/// Why another run of the unpatched program may differ from the first.
#[derive(Clone, Copy)]
pub enum Cause {
    Chance,
    Clock,
    /// It was built with OpenMP and ran on this many threads.
    Threads(usize),
    /// With the scale of the reals that the original prints.
    Rounding(f64),
}

/// Positions count the fields of the original's line.
#[derive(Clone, Default)]
pub struct LineMask {
    /// Any number may stand for a number here, and any field for a word.
    varying: BTreeSet<usize>,
    /// Likewise, since they tell of the threads.
    banner: BTreeSet<usize>,
    /// Those that held the thread count in one run. Chance may have done that.
    suspected: BTreeMap<usize, usize>,
    /// Here `inf` may stand for a number too.
    unbounded: BTreeSet<usize>,
    /// Any fields may stand for each of these. They are in order, and do not touch.
    elastic: Vec<Range<usize>>,
    /// How far rounding may move a number.
    slack: BTreeMap<usize, f64>,
    spacing_varies: bool,
}

pub struct Mismatch {
    pub want: String,
    pub got: String,
    pub between_reals: bool,
}

impl LineMask {
    pub fn is_empty(&self) -> bool {
        !self.hides_any() && !self.rounds() && self.suspected.is_empty()
    }

    pub fn hides_any(&self) -> bool {
        self.spacing_varies || !self.elastic.is_empty() || !self.varying.is_empty() || !self.banner.is_empty()
    }

    pub fn rounds(&self) -> bool {
        !self.slack.is_empty()
    }

    pub fn hides(&self, position: usize) -> bool {
        self.varying.contains(&position) || self.is_incidental(position)
    }

    fn is_incidental(&self, position: usize) -> bool {
        self.banner.contains(&position) || self.elastic.iter().any(|it| it.contains(&position))
    }

    /// Each position outside the elastic parts with its field of the other line; `None` if they do not line up.
    /// A piece between two such parts goes to the first place where all its fields fit.
    fn aligned<'a>(
        &self,
        wanted: usize,
        found: &[Field<'a>],
        fits: impl Fn(usize, Field) -> bool,
    ) -> Option<Vec<(usize, Field<'a>)>> {
        let ends = self.elastic.iter().flat_map(|it| [it.start, it.end]);
        let pieces = [0].into_iter().chain(ends).chain([wanted]).tuples().map(|(start, end)| start..end);
        let (mut pairs, mut next) = (Vec::new(), 0);
        for (number, piece) in pieces.enumerate() {
            let last_start = found.len().checked_sub(piece.len()).filter(|&it| it >= next)?;
            let placed = |start: usize| piece.clone().zip(found[start..].iter().copied());
            let start = match (number == 0, number == self.elastic.len()) {
                (true, true) if last_start > 0 => return None,
                (true, _) => 0,
                (_, true) => last_start,
                _ => (next..=last_start).find(|&start| placed(start).all(|(at, field)| fits(at, field)))?,
            };
            pairs.extend(placed(start));
            next = start + piece.len();
        }
        Some(pairs)
    }

    fn agrees(&self, position: usize, want: Field, got: Field, tolerance: Option<f64>) -> bool {
        let within =
            |slack: &f64| fields::distance(want, got).is_some_and(|(apart, unit)| apart <= slack + unit);
        want == got
            || self.hides(position) && (got.numeric || !want.numeric || self.unbounded.contains(&position))
            || tolerance.is_some_and(|it| {
                fields::close(want, got, it, true) || self.slack.get(&position).is_some_and(within)
            })
    }

    /// Short lines are shown whole, and long ones by the fields that differ.
    pub fn mismatch(&self, want: &[u8], got: &[u8], tolerance: Option<f64>) -> Option<Mismatch> {
        if want == got {
            return None;
        }
        let (wanted, found) = (fields::split(want), fields::split(got));
        let whole = |between_reals| Some(Mismatch { want: shown(want), got: shown(got), between_reals });
        let pairs =
            self.aligned(wanted.len(), &found, |at, field| self.agrees(at, wanted[at], field, tolerance));
        let Some(pairs) = pairs.filter(|_| wanted != found || self.hides_any()) else {
            return whole(false);
        };
        let (at, field) =
            pairs.into_iter().find(|&(at, field)| !self.agrees(at, wanted[at], field, tolerance))?;
        let between_reals = fields::distance(wanted[at], field).is_some();
        match want.len() {
            ..=SHOWN_LETTERS => whole(between_reals),
            _ => Some(Mismatch { want: shown(wanted[at].text), got: shown(field.text), between_reals }),
        }
    }

    pub fn learn(&mut self, want: &[u8], got: &[u8], cause: Cause, tolerance: Option<f64>) {
        let (wanted, found) = (fields::split(want), fields::split(got));
        let of_threads = banner::speaks_of_threads(want) || banner::speaks_of_threads(got);
        let is_own = matches!(cause, Cause::Chance | Cause::Clock);
        self.spacing_varies |= wanted == found && want != got && is_own;
        let (even, uneven): (Vec<_>, Vec<_>) =
            self.changes(&wanted, &found).into_iter().partition(|(old, new)| old.len() == new.len());
        let stretches = match cause {
            Cause::Threads(threads) => {
                let changes = || uneven.iter().chain(&even).cloned();
                let old =
                    changes().flat_map(|(old, _)| old).filter(|&at| !self.hides(at)).map(|at| wanted[at]);
                let new = changes().flat_map(|(_, new)| &found[new]).copied();
                banner::explains(&old.collect_vec(), &new.collect_vec(), threads, of_threads)
            }
            _ => is_own,
        };
        if stretches && !uneven.is_empty() {
            let worded = even.iter().filter(|_| !is_own);
            uneven.iter().chain(worded).for_each(|(old, _)| self.stretch(old.clone()));
        }
        let pairs = even.into_iter().flat_map(|(old, new)| old.zip(found[new].iter().copied()));
        for (at, field) in pairs.filter(|&(at, field)| wanted[at] != field) {
            match cause {
                // A time that moved by one last digit must be masked, so that allowance does not count here.
                Cause::Chance | Cause::Clock
                    if tolerance.is_some_and(|it| fields::close(wanted[at], field, it, false)) => {}
                Cause::Chance | Cause::Clock => {
                    self.varying.insert(at);
                    // A number must stay a number, unless the original's own does not.
                    self.unbounded.extend((!field.numeric).then_some(at));
                }
                Cause::Threads(threads) => self.learn_banner(at, &wanted, field, threads, of_threads),
                Cause::Rounding(scale) => self.learn_rounding(at, wanted[at], field, scale, tolerance),
            }
        }
    }

    /// Masks the fields in which two other lines of its form differ.
    pub fn learn_between(&mut self, want: &[u8], others: [&[u8]; 2]) {
        let [wanted, first, second] = [want, others[0], others[1]].map(fields::split);
        if wanted.len() == first.len() && first.len() == second.len() {
            self.varying.extend(first.iter().zip(&second).positions(|(a, b)| a != b));
        }
    }

    fn learn_banner(&mut self, at: usize, wanted: &[Field], got: Field, threads: usize, of_threads: bool) {
        let (want, mut near) = (wanted[at], wanted.iter().take(at + 2).skip(at.saturating_sub(3)));
        let is_confirmed = banner::follows_threads(want, got, threads, of_threads)
            && self.suspected.insert(at, threads).is_some_and(|first| first != threads);
        if is_confirmed
            || banner::is_other_wording(want, got, near.any(|it| banner::speaks_of_threads(it.text)))
        {
            self.banner.insert(at);
        }
    }

    fn learn_rounding(&mut self, at: usize, want: Field, got: Field, scale: f64, tolerance: Option<f64>) {
        let Some(((apart, unit), value)) = fields::distance(want, got).zip(fields::number(want)) else {
            return;
        };
        let is_residual = apart >= value.abs() || value.abs() <= RESIDUAL_LEVEL * scale;
        let most = (MOST_ROUNDING * value.abs()).max(if is_residual { NOISE_LEVEL * scale } else { 0.0 });
        // Printing is rounded in that direction too.
        let slack = (ROUNDING_MARGIN * (apart - unit)).min(most);
        if slack > tolerance.unwrap_or_default() * value.abs() && !self.hides(at) {
            let known = self.slack.entry(at).or_default();
            *known = known.max(slack);
        }
    }

    /// The stretches of the two lines that stand for each other. No field that both have lies in an uneven one.
    fn changes(&self, wanted: &[Field], found: &[Field]) -> Vec<(Range<usize>, Range<usize>)> {
        if wanted.len() == found.len() && self.elastic.is_empty() {
            return vec![(0..wanted.len(), 0..found.len())];
        }
        let [old, new] = [wanted, found].map(|fields| fields.iter().map(|it| it.text).collect_vec());
        let parts = similar::capture_diff_slices_deadline(
            Algorithm::Myers,
            &old,
            &new,
            Some(Instant::now() + PATIENCE),
        );
        // The place that `similar` gives for an empty side is not always where the change is.
        let equal =
            parts.iter().filter(|it| it.tag() == DiffTag::Equal).map(|it| (it.old_range(), it.new_range()));
        let bounds =
            [(0..0, 0..0)].into_iter().chain(equal).chain([(old.len()..old.len(), new.len()..new.len())]);
        let between = bounds
            .tuple_windows()
            .map(|(before, after)| (before.0.end..after.0.start, before.1.end..after.1.start));
        between.filter(|(old, new)| !old.is_empty() || !new.is_empty()).collect()
    }

    fn stretch(&mut self, over: Range<usize>) {
        let all = std::mem::take(&mut self.elastic).into_iter().chain([over]).sorted_by_key(|it| it.start);
        self.elastic = all
            .coalesce(|a, b| if b.start <= a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) })
            .collect();
    }

    /// The original's line with a star for each masked field.
    pub fn starred(&self, want: &[u8]) -> String {
        let fields = fields::split(want).into_iter().enumerate();
        shown(
            &fields
                .map(|(at, field)| if self.hides(at) { b"*" } else { field.text })
                .collect_vec()
                .join(&b' '),
        )
    }

    /// A line without the parts that tell of the threads, or that change their form.
    pub fn without_incidentals(&self, want: &[u8], got: &[u8]) -> Vec<u8> {
        let wanted = fields::split(want);
        let fits = |at: usize, field: Field| {
            wanted[at].numeric && field.numeric || self.agrees(at, wanted[at], field, None)
        };
        let pairs = self.aligned(wanted.len(), &fields::split(got), fits);
        let pairs = pairs.filter(|_| !self.elastic.is_empty() || !self.banner.is_empty());
        let kept = pairs
            .map(|pairs| pairs.into_iter().filter(|(at, _)| !self.is_incidental(*at)).map(|(_, it)| it.text));
        kept.map_or_else(|| got.to_vec(), |kept| kept.collect_vec().join(&b' '))
    }
}
