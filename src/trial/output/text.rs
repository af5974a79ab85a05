//! Which lines and fields of one stream of text are no results.

use super::line::{Cause, LineMask};
use super::{Difference, PATIENCE, Rules, banner, fields, lines, shown};
use itertools::{EitherOrBoth, Itertools};
use similar::Algorithm;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

const SHOWN_MASKS: usize = 3;
const MOST_ALIGNMENTS: usize = 8;
/// Of pairs of lines that are weighed in one stretch of loose ones.
const MOST_COMPARISONS: usize = 1_000_000;

/// With its number in the stream.
type Line<'a> = (usize, &'a [u8]);

#[derive(Default)]
pub struct TextMask {
    /// The shapes of lines that a run may have more of, such as those of a progress report.
    loose: BTreeSet<Vec<u8>>,
    /// The numbers of the original's lines that some other run of it lacked. The rest are compared, whatever their shape.
    optional: BTreeSet<usize>,
    /// By the number of the original's line.
    lines: BTreeMap<usize, LineMask>,
}

/// A line without its numbers and spaces.
fn shape(line: &[u8]) -> Vec<u8> {
    fields::split(line)
        .iter()
        .map(|field| if field.numeric { b"#" } else { field.text })
        .collect_vec()
        .join(&b' ')
}

/// Pairs lines of one shape, and those between them in order.
fn paired<'a>(wanted: &[Line<'a>], found: &[Line<'a>]) -> Vec<EitherOrBoth<Line<'a>>> {
    if wanted.len() == found.len() {
        return wanted.iter().copied().zip_longest(found.iter().copied()).collect();
    }
    let [old, new] = [wanted, found].map(|lines| lines.iter().map(|(_, line)| shape(line)).collect_vec());
    let parts =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + PATIENCE));
    parts
        .iter()
        .flat_map(|it| {
            wanted[it.old_range()].iter().copied().zip_longest(found[it.new_range()].iter().copied())
        })
        .collect()
}

fn common_fields(a: &[u8], b: &[u8]) -> usize {
    fields::split(a).into_iter().zip(fields::split(b)).filter(|(a, b)| a == b).count()
}

/// Gives each wanted line the most alike of its shape. It starts from the end, where a final result stands.
fn most_alike<'a>(wanted: &[Line<'a>], mut found: &[Line<'a>], pairs: &mut Vec<EitherOrBoth<Line<'a>>>) {
    let (start, reach) = (pairs.len(), (MOST_COMPARISONS / wanted.len().max(1)).max(2));
    for &want in wanted.iter().rev() {
        let (own, near) = (shape(want.1), found.iter().enumerate().rev().take(reach));
        let same = near.clone().find(|(_, line)| line.1 == want.1);
        let alike = || {
            near.filter(|(_, line)| shape(line.1) == own)
                .rev()
                .max_by_key(|(_, line)| common_fields(want.1, line.1))
        };
        match same.or_else(alike) {
            Some((at, &line)) => {
                pairs.push(EitherOrBoth::Both(want, line));
                found = &found[..at];
            }
            None => pairs.push(EitherOrBoth::Left(want)),
        }
    }
    pairs[start..].reverse();
}

impl TextMask {
    pub fn hides_any(&self) -> bool {
        !self.loose.is_empty() || self.lines.values().any(LineMask::hides_any)
    }

    fn is_loose(&self, line: &Line) -> bool {
        !self.loose.is_empty() && self.loose.contains(&shape(line.1))
    }

    fn steady<'a>(&self, rules: &Rules, bytes: &'a [u8]) -> Vec<Line<'a>> {
        lines(rules, bytes).filter(|line| !self.is_loose(line)).collect()
    }

    fn required<'a>(&self, rules: &Rules, want: &'a [u8]) -> impl Iterator<Item = Line<'a>> {
        lines(rules, want).filter(|(number, _)| !self.optional.contains(number))
    }

    /// Each required line with its partner, and each steady line that has none. `steady` pairs those in order.
    fn aligned<'a>(
        &self,
        rules: &Rules,
        [want, got]: [&'a [u8]; 2],
        steady: Vec<EitherOrBoth<Line<'a>>>,
    ) -> Vec<EitherOrBoth<Line<'a>>> {
        if self.loose.is_empty() {
            return steady;
        }
        let mut wanted = self.required(rules, want).filter(|line| self.is_loose(line)).peekable();
        let (mut found, mut pairs) =
            (lines(rules, got).filter(|line| self.is_loose(line)).peekable(), Vec::new());
        for pair in steady.into_iter().map(Some).chain([None]) {
            let ends =
                pair.clone().map_or(Some((usize::MAX, usize::MAX)), |it| it.both().map(|(a, b)| (a.0, b.0)));
            if let Some((own, other)) = ends {
                let before = wanted.peeking_take_while(|line| line.0 < own).collect_vec();
                most_alike(
                    &before,
                    &found.peeking_take_while(|line| line.0 < other).collect_vec(),
                    &mut pairs,
                );
            }
            pairs.extend(pair);
        }
        pairs
    }

    fn in_order<'a>(&self, rules: &Rules, want: &'a [u8], got: &'a [u8]) -> Vec<EitherOrBoth<Line<'a>>> {
        let steady = self.steady(rules, want).into_iter().zip_longest(self.steady(rules, got));
        self.aligned(rules, [want, got], steady.collect())
    }

    pub fn learn(&mut self, rules: &Rules, want: &[u8], got: &[u8], cause: Cause) {
        let pairs = |mask: &Self| paired(&mask.steady(rules, want), &mask.steady(rules, got));
        let is_loose = |line: &[u8], is_the_originals| match cause {
            Cause::Chance | Cause::Clock => true,
            Cause::Threads(threads) => banner::is_banner(line, threads, is_the_originals),
            Cause::Rounding(_) => false,
        };
        // Leaving some lines out may leave others without a partner.
        for _ in 0..MOST_ALIGNMENTS {
            let unpaired = pairs(self).into_iter().filter_map(|pair| match pair {
                EitherOrBoth::Left((_, line)) => is_loose(line, true).then(|| shape(line)),
                EitherOrBoth::Right((_, line)) => is_loose(line, false).then(|| shape(line)),
                EitherOrBoth::Both(..) => None,
            });
            let known = self.loose.len();
            self.loose.extend(unpaired);
            if self.loose.len() == known {
                break;
            }
        }
        let is_unrelated = |want: &[u8], got: &[u8]| {
            let numbers = fields::split(want).into_iter().zip(fields::split(got)).filter(|(a, _)| a.numeric);
            want != got && { numbers }.all(|(a, b)| a != b)
        };
        for pair in self.aligned(rules, [want, got], pairs(self)) {
            let Some(&own @ (number, want)) = pair.as_ref().left() else { continue };
            let got = pair.right().map(|(_, got)| got);
            if self.is_loose(&own) && got.is_none_or(|got| is_unrelated(want, got)) && is_loose(want, true) {
                self.optional.insert(number);
            } else if let Some(got) = got.filter(|got| *got != want) {
                self.update(number, |mask| mask.learn(want, got, cause, rules.tolerance));
            }
        }
    }

    fn update(&mut self, number: usize, change: impl FnOnce(&mut LineMask)) {
        let mut mask = self.lines.remove(&number).unwrap_or_default();
        change(&mut mask);
        self.lines.extend((!mask.is_empty()).then_some((number, mask)));
    }

    /// Masks the times that only another build prints, from its output under two clocks.
    pub fn learn_timers(&mut self, rules: &Rules, want: &[u8], [got, under_other_clock]: [&[u8]; 2]) {
        let moved = paired(&self.steady(rules, got), &self.steady(rules, under_other_clock));
        let moved = moved.into_iter().filter_map(EitherOrBoth::both).filter(|(a, b)| a.1 != b.1);
        let moved: BTreeMap<_, _> = moved.map(|((number, _), (_, line))| (number, line)).collect();
        for pair in paired(&self.steady(rules, want), &self.steady(rules, got)) {
            match pair {
                EitherOrBoth::Both((number, want), (at, got)) if moved.contains_key(&at) => {
                    self.update(number, |mask| mask.learn_between(want, [got, moved[&at]]))
                }
                EitherOrBoth::Right((at, got)) if moved.contains_key(&at) => self.loose.extend([shape(got)]),
                _ => {}
            }
        }
    }

    pub fn first_difference(&self, rules: &Rules, name: &str, want: &[u8], got: &[u8]) -> Option<Difference> {
        let unmasked = LineMask::default();
        self.in_order(rules, want, got).into_iter().find_map(|pair| match pair {
            EitherOrBoth::Left((number, _)) => Some(Difference::new(name, format!("lacks line {number}"))),
            EitherOrBoth::Right((number, line)) => {
                Some(Difference::new(name, format!("has an extra line {number}: `{}`", shown(line))))
            }
            EitherOrBoth::Both((number, want), (_, got)) => {
                let found =
                    self.lines.get(&number).unwrap_or(&unmasked).mismatch(want, got, rules.tolerance)?;
                let detail =
                    format!("differs on line {number}: `{}` in place of `{}`", found.got, found.want);
                Some(Difference { may_be_rounding: found.between_reals, ..Difference::new(name, detail) })
            }
        })
    }

    /// The fields of the original that are still compared.
    pub fn compared<'a>(&self, rules: &Rules, want: &'a [u8]) -> impl Iterator<Item = fields::Field<'a>> {
        self.required(rules, want).flat_map(|(number, line)| {
            let mask = self.lines.get(&number);
            let fields = fields::split(line).into_iter().enumerate();
            fields.filter(move |(at, _)| !mask.is_some_and(|mask| mask.hides(*at))).map(|(_, field)| field)
        })
    }

    pub fn without_incidentals(&self, rules: &Rules, want: &[u8], got: &[u8]) -> Vec<u8> {
        let cleaned = self.in_order(rules, want, got).into_iter().filter_map(|pair| {
            let (own, (_, got)) = (pair.clone().left(), pair.right()?);
            let masked =
                own.and_then(|(number, want)| Some(self.lines.get(&number)?.without_incidentals(want, got)));
            Some(masked.unwrap_or_else(|| got.to_vec()).into_iter().chain([b'\n']))
        });
        cleaned.flatten().collect()
    }

    pub fn describe(&self, rules: &Rules, name: &str, want: &[u8]) -> Vec<String> {
        let with_mask =
            || lines(rules, want).filter_map(|(number, line)| Some((number, line, self.lines.get(&number)?)));
        let masked = with_mask()
            .filter(|it| it.2.hides_any())
            .map(|(at, line, mask)| format!("line {at} `{}`", mask.starred(line)));
        let rounded = with_mask()
            .filter(|it| it.2.rounds())
            .map(|(at, line, _)| format!("line {at} `{}`", shown(line)));
        let loose = self.loose.iter().map(|shape| format!("`{}`", shown(shape)));
        let lists = [
            (masked.collect_vec(), format!("fields of {name} vary by themselves, and are masked")),
            (
                loose.collect(),
                format!(
                    "lines of {name} come and go by themselves, and are compared only where every run has them"
                ),
            ),
            (
                rounded.collect(),
                format!("numbers of {name} may differ by as much as rounding alone moves them"),
            ),
        ];
        let sentence = |(items, start): &(Vec<String>, String)| {
            let more = items.len().saturating_sub(SHOWN_MASKS);
            let more = if more > 0 { format!(" and {more} more lines") } else { String::new() };
            format!("{start}: {}{more}", items.iter().take(SHOWN_MASKS).join(", "))
        };
        lists.iter().filter(|(items, _)| !items.is_empty()).map(sentence).collect()
    }
}
