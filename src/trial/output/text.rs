//! Which lines and fields of one stream of text are no results.

use super::line::{Cause, LineMask};
use super::{Difference, Rules, banner, fields, lines, shown};
use itertools::{EitherOrBoth, Itertools};
use similar::Algorithm;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

const SHOWN_MASKS: usize = 3;
const MOST_ALIGNMENTS: usize = 8;
/// After this, lines are paired in order.
const PATIENCE: Duration = Duration::from_secs(1);

/// With its number in the stream.
type Line<'a> = (usize, &'a [u8]);

#[derive(Default)]
pub struct TextMask {
    /// The shapes of lines that come and go, such as those of a progress report.
    loose: BTreeSet<Vec<u8>>,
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

impl TextMask {
    pub fn hides_any(&self) -> bool {
        !self.loose.is_empty() || self.lines.values().any(LineMask::hides_any)
    }

    fn steady<'a>(&self, rules: &Rules, bytes: &'a [u8]) -> impl Iterator<Item = Line<'a>> {
        lines(rules, bytes).filter(|(_, line)| self.loose.is_empty() || !self.loose.contains(&shape(line)))
    }

    pub fn learn(&mut self, rules: &Rules, want: &[u8], got: &[u8], cause: Cause) {
        let pairs = |mask: &Self| {
            paired(&mask.steady(rules, want).collect_vec(), &mask.steady(rules, got).collect_vec())
        };
        let is_loose = |line: &[u8], is_the_originals| match cause {
            Cause::Itself => true,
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
        for ((number, want), (_, got)) in
            pairs(self).into_iter().filter_map(EitherOrBoth::both).filter(|(a, b)| a.1 != b.1)
        {
            let mut mask = self.lines.remove(&number).unwrap_or_default();
            mask.learn(want, got, cause, rules.tolerance);
            self.lines.extend((!mask.is_empty()).then_some((number, mask)));
        }
    }

    pub fn first_difference(&self, rules: &Rules, name: &str, want: &[u8], got: &[u8]) -> Option<Difference> {
        let unmasked = LineMask::default();
        self.steady(rules, want).zip_longest(self.steady(rules, got)).find_map(|pair| match pair {
            EitherOrBoth::Left((number, _)) => {
                Some(Difference::new(name, format!("ends before line {number}")))
            }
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
        self.steady(rules, want).flat_map(|(number, line)| {
            let mask = self.lines.get(&number);
            let fields = fields::split(line).into_iter().enumerate();
            fields.filter(move |(at, _)| !mask.is_some_and(|mask| mask.hides(*at))).map(|(_, field)| field)
        })
    }

    pub fn without_incidentals(&self, rules: &Rules, want: &[u8], got: &[u8]) -> Vec<u8> {
        let mut wanted = self.steady(rules, want);
        let cleaned = self.steady(rules, got).flat_map(|(_, got)| {
            let masked = wanted
                .next()
                .and_then(|(number, want)| Some(self.lines.get(&number)?.without_incidentals(want, got)));
            masked.unwrap_or_else(|| got.to_vec()).into_iter().chain([b'\n'])
        });
        cleaned.collect()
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
            (loose.collect(), format!("lines of {name} come and go by themselves, and are left out")),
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
