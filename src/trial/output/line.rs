//! Which fields of one line of the original's output are no results.

use super::fields::{self, Field};
use super::{SHOWN_LETTERS, banner, shown};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A sum in another order may stray this many times further than directed rounding took it.
const ROUNDING_MARGIN: f64 = 100.0;
/// Rounding excuses no more than this share of a number, unless that is below this share of the largest one.
/// Past that it has changed the result, as in a chaotic system.
const MOST_ROUNDING: f64 = 1e-3;
const NOISE_LEVEL: f64 = 1e-5;

/// Why another run of the unpatched program may differ from the first.
#[derive(Clone, Copy)]
pub enum Cause {
    /// Chance, or the clock.
    Itself,
    /// It was built with OpenMP and ran on this many threads.
    Threads(usize),
    /// With the magnitude of the largest real that the original prints.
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
    /// Any fields may stand for these.
    elastic: Option<Range<usize>>,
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
        self.spacing_varies || self.elastic.is_some() || !self.varying.is_empty() || !self.banner.is_empty()
    }

    pub fn rounds(&self) -> bool {
        !self.slack.is_empty()
    }

    pub fn hides(&self, position: usize) -> bool {
        self.varying.contains(&position) || self.is_incidental(position)
    }

    fn is_incidental(&self, position: usize) -> bool {
        self.banner.contains(&position) || self.elastic.as_ref().is_some_and(|it| it.contains(&position))
    }

    /// Each position outside the elastic part with its field of the other line; `None` if they do not line up.
    fn aligned<'a>(&self, wanted: usize, found: &[Field<'a>]) -> Option<Vec<(usize, Field<'a>)>> {
        let Some(elastic) = &self.elastic else {
            return (wanted == found.len()).then(|| found.iter().copied().enumerate().collect());
        };
        let tail = found.len().checked_sub(wanted - elastic.end).filter(|&tail| tail >= elastic.start)?;
        Some(
            (0..elastic.start)
                .chain(elastic.end..)
                .zip(found[..elastic.start].iter().chain(&found[tail..]).copied())
                .collect(),
        )
    }

    fn agrees(&self, position: usize, want: Field, got: Field, tolerance: Option<f64>) -> bool {
        let within =
            |slack: &f64| fields::distance(want, got).is_some_and(|(apart, unit)| apart <= slack + unit);
        want == got
            || self.hides(position) && (got.numeric || !want.numeric)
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
        let Some(pairs) = self.aligned(wanted.len(), &found).filter(|_| wanted != found || self.hides_any())
        else {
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
        let Some(pairs) = self.aligned(wanted.len(), &found) else {
            let (own, other) = self.differing_middle(&wanted, &found, tolerance);
            let stretches = match cause {
                Cause::Itself => true,
                Cause::Threads(threads) => {
                    banner::explains(&wanted[own.clone()], &found[other], threads, of_threads)
                }
                Cause::Rounding(_) => false,
            };
            return if stretches {
                self.stretch(own)
            };
        };
        self.spacing_varies |= wanted == found && want != got && matches!(cause, Cause::Itself);
        for (at, field) in pairs.into_iter().filter(|&(at, field)| wanted[at] != field) {
            match cause {
                // A number must stay a number, unless the original's own does not.
                Cause::Itself if wanted[at].numeric && !field.numeric => self.stretch(at..at + 1),
                // A time that moved by one last digit must be masked, so that allowance does not count here.
                Cause::Itself if tolerance.is_some_and(|it| fields::close(wanted[at], field, it, false)) => {}
                Cause::Itself => drop(self.varying.insert(at)),
                Cause::Threads(threads) => self.learn_banner(at, &wanted, field, threads, of_threads),
                Cause::Rounding(largest) => self.learn_rounding(at, wanted[at], field, largest, tolerance),
            }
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

    fn learn_rounding(&mut self, at: usize, want: Field, got: Field, largest: f64, tolerance: Option<f64>) {
        let Some(((apart, unit), value)) = fields::distance(want, got).zip(fields::number(want)) else {
            return;
        };
        // Printing is rounded in that direction too.
        let most = (MOST_ROUNDING * value.abs()).max(NOISE_LEVEL * largest);
        let slack = (ROUNDING_MARGIN * (apart - unit)).min(most);
        if slack > tolerance.unwrap_or_default() * value.abs() && !self.hides(at) {
            let known = self.slack.entry(at).or_default();
            *known = known.max(slack);
        }
    }

    /// What is left of each line between their common start and their common end.
    fn differing_middle(
        &self,
        wanted: &[Field],
        found: &[Field],
        tolerance: Option<f64>,
    ) -> (Range<usize>, Range<usize>) {
        let agrees = |&((at, want), got): &((usize, &Field), &Field)| self.agrees(at, *want, *got, tolerance);
        let head = wanted.iter().enumerate().zip(found).take_while(agrees).count();
        let tail = wanted
            .iter()
            .enumerate()
            .skip(head)
            .rev()
            .zip(found[head..].iter().rev())
            .take_while(agrees)
            .count();
        (head..wanted.len() - tail, head..found.len() - tail)
    }

    fn stretch(&mut self, over: Range<usize>) {
        let old = self.elastic.take().unwrap_or(over.clone());
        self.elastic = Some(old.start.min(over.start)..old.end.max(over.end));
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
        let pairs = self.aligned(fields::split(want).len(), &fields::split(got));
        let pairs = pairs.filter(|_| self.elastic.is_some() || !self.banner.is_empty());
        let kept = pairs
            .map(|pairs| pairs.into_iter().filter(|(at, _)| !self.is_incidental(*at)).map(|(_, it)| it.text));
        kept.map_or_else(|| got.to_vec(), |kept| kept.collect_vec().join(&b' '))
    }
}
