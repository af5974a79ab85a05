//! Whether a run's output is the original's. Only runs of the original decide what is left out.

use super::fields::{self, Field};
use itertools::{EitherOrBoth, Itertools};
use regex::bytes::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

const SHOWN_LETTERS: usize = 100;
const SHOWN_MASKS: usize = 3;

/// Everything that a run printed or wrote, by a name such as `standard output`.
pub type Output = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// `None` allows no difference.
    pub tolerance: Option<f64>,
    pub ignored_lines: Vec<Regex>,
}

pub struct Expected {
    rules: Rules,
    output: Output,
    masks: BTreeMap<String, Mask>,
}

/// What varies between runs of the original, in one stream.
#[derive(Default)]
struct Mask {
    /// Its lines do not even match up.
    everything: bool,
    /// Lines whose fields do not match up.
    lines: BTreeSet<usize>,
    /// By line and position.
    fields: BTreeSet<(usize, usize)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub stream: String,
    pub(super) detail: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.stream, self.detail)
    }
}

impl Expected {
    pub fn new(output: Output, rules: Rules) -> Self {
        Self { rules, output, masks: BTreeMap::new() }
    }

    pub fn bytes(&self) -> usize {
        self.output.values().map(Vec::len).sum()
    }

    /// Masks what differs in another run of the original.
    pub fn learn(&mut self, again: &Output) {
        let names: BTreeSet<_> = self.output.keys().chain(again.keys()).collect();
        for name in names {
            let (first, second) = (self.output.get(name), again.get(name));
            if first == second {
                continue;
            }
            let mask = self.masks.entry(name.clone()).or_default();
            match first.zip(second).filter(|(first, _)| !is_binary(first)) {
                Some((first, second)) => mask.widen(&self.rules, first, second),
                None => mask.everything = true,
            }
        }
    }

    pub fn check(&self, output: &Output) -> Result<(), Difference> {
        let unmasked = Mask::default();
        for name in self.output.keys().chain(output.keys()).unique() {
            let mask = self.masks.get(name).unwrap_or(&unmasked);
            let detail = match (self.output.get(name), output.get(name)) {
                (want, got) if want == got || mask.everything => None,
                (Some(want), Some(_)) if is_binary(want) => {
                    Some("differs, and binary data must be exact".into())
                }
                (Some(want), Some(got)) => mask.first_difference(&self.rules, want, got),
                (Some(_), None) => Some("is missing".into()),
                (None, _) => Some("is new".into()),
            };
            if let Some(detail) = detail {
                return Err(Difference { stream: name.clone(), detail });
            }
        }
        Ok(())
    }

    /// False when a wrong result could not show: nothing is printed, or every number is masked.
    pub fn is_checkable(&self) -> bool {
        let unmasked = Mask::default();
        self.output.iter().any(|(name, bytes)| {
            let mask = self.masks.get(name).unwrap_or(&unmasked);
            let telling = |&(index, line): &(usize, &[u8])| {
                let counts = |(position, field): (usize, &Field)| {
                    (field.numeric || self.masks.is_empty()) && !mask.fields.contains(&(index, position))
                };
                !mask.lines.contains(&index) && fields::split(line).iter().enumerate().any(counts)
            };
            !mask.everything
                && lines(&self.rules, bytes).map(|(_, line)| line).enumerate().any(|it| telling(&it))
        })
    }

    /// One sentence for each stream that has a mask.
    pub fn describe_masks(&self) -> Vec<String> {
        let describe = |(name, mask): (&String, &Mask)| {
            if mask.everything {
                return Some(format!("{name} varies from run to run, and is not compared"));
            }
            let masked: BTreeSet<_> = mask.fields.iter().map(|(line, _)| line).chain(&mask.lines).collect();
            let all = lines(&self.rules, self.output.get(name)?).enumerate();
            let shown = all.filter(|(index, _)| masked.contains(index)).take(SHOWN_MASKS);
            let mut shown =
                shown.map(|(index, (number, line))| format!("line {number} `{}`", mask.hide(index, line)));
            let more = masked.len().saturating_sub(SHOWN_MASKS);
            let more = if more > 0 { format!(" and {more} more lines") } else { String::new() };
            (!masked.is_empty()).then(|| {
                format!("fields of {name} vary by themselves, and are masked: {}{more}", shown.join(", "))
            })
        };
        self.masks.iter().filter_map(describe).collect()
    }
}

impl Mask {
    fn widen(&mut self, rules: &Rules, first: &[u8], second: &[u8]) {
        for (index, pair) in lines(rules, first).zip_longest(lines(rules, second)).enumerate() {
            let EitherOrBoth::Both((_, first), (_, second)) = pair else {
                self.everything = true;
                return;
            };
            if first == second {
                continue;
            }
            let (first, second) = (fields::split(first), fields::split(second));
            // A number must stay a number, unless the original's own does not.
            if first.len() != second.len() || first.iter().zip(&second).any(|(a, b)| a.numeric && !b.numeric)
            {
                self.lines.insert(index);
                continue;
            }
            if first == second {
                // Only the spacing varies. A line with any masked position may differ in that.
                self.fields.insert((index, first.len()));
            }
            // A time that moved by one last digit must be masked, so that allowance does not count here.
            let same =
                |a, b| a == b || rules.tolerance.is_some_and(|limit| fields::close(a, b, limit, false));
            let varying = first.into_iter().zip(second).positions(|(a, b)| !same(a, b));
            self.fields.extend(varying.map(|position| (index, position)));
        }
    }

    fn first_difference(&self, rules: &Rules, want: &[u8], got: &[u8]) -> Option<String> {
        lines(rules, want).zip_longest(lines(rules, got)).enumerate().find_map(|(index, pair)| match pair {
            EitherOrBoth::Left((number, _)) => Some(format!("ends before line {number}")),
            EitherOrBoth::Right((number, line)) => {
                Some(format!("has an extra line {number}: `{}`", shown(line)))
            }
            EitherOrBoth::Both((number, want), (_, got)) => {
                let (want, got) = self.mismatch(rules, index, want, got)?;
                Some(format!("differs on line {number}: `{got}` in place of `{want}`"))
            }
        })
    }

    /// Short lines are shown whole, and long ones by the fields that differ.
    fn mismatch(&self, rules: &Rules, index: usize, want: &[u8], got: &[u8]) -> Option<(String, String)> {
        if want == got || self.lines.contains(&index) {
            return None;
        }
        let (wanted, found) = (fields::split(want), fields::split(got));
        let whole = || Some((shown(want), shown(got)));
        if wanted.len() != found.len()
            || wanted == found && self.fields.range((index, 0)..(index + 1, 0)).next().is_none()
        {
            return whole();
        }
        let agree = |position: usize, a: Field, b: Field| {
            a == b
                || self.fields.contains(&(index, position)) && (b.numeric || !a.numeric)
                || rules.tolerance.is_some_and(|limit| fields::close(a, b, limit, true))
        };
        let (_, (a, b)) = wanted.iter().zip(&found).enumerate().find(|&(at, (a, b))| !agree(at, *a, *b))?;
        if want.len() <= SHOWN_LETTERS { whole() } else { Some((shown(a.text), shown(b.text))) }
    }

    fn hide(&self, index: usize, line: &[u8]) -> String {
        let hidden = |position| self.lines.contains(&index) || self.fields.contains(&(index, position));
        let fields = fields::split(line).into_iter().enumerate();
        let words = fields.map(|(position, field)| if hidden(position) { b"*" } else { field.text });
        shown(&words.collect_vec().join(&b' '))
    }
}

/// The lines that count, each with its number in the stream.
pub(super) fn lines<'a>(rules: &'a Rules, bytes: &'a [u8]) -> impl Iterator<Item = (usize, &'a [u8])> {
    let all =
        bytes.split_inclusive(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line));
    (1..).zip(all).filter(|(_, line)| !rules.ignored_lines.iter().any(|pattern| pattern.is_match(line)))
}

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0)
}

/// The program's text, cut short and made safe for a terminal.
pub fn shown(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    text.trim().chars().take(SHOWN_LETTERS).map(|it| if it.is_control() { ' ' } else { it }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(text: &str) -> Output {
        Output::from([("out".to_owned(), text.as_bytes().to_vec())])
    }

    fn expected(runs: &[&str]) -> Expected {
        let ignored_lines = vec![Regex::new("^debug").unwrap()];
        let mut expected = Expected::new(output(runs[0]), Rules { tolerance: Some(1e-6), ignored_lines });
        runs.iter().for_each(|run| expected.learn(&output(run)));
        expected
    }

    #[test]
    fn a_mask_covers_the_varying_field_and_no_other() {
        let expected = expected(&["sum 42 in 0.51 s\n", "sum 42 in 0.52 s\n"]);
        assert_eq!(expected.check(&output("sum 42 in  0.2 s\n")), Ok(()));
        assert!(expected.check(&output("sum 43 in 0.51 s\n")).is_err());
        assert!(expected.check(&output("sum 42 in nan s\n")).is_err());
        assert!(expected.describe_masks()[0].ends_with("line 1 `sum 42 in * s`"));
        assert!(expected.is_checkable());
    }

    #[test]
    fn rounding_in_the_original_masks_nothing() {
        let expected = expected(&["1.00000001\n", "1.00000002\n"]);
        assert!(expected.check(&output("1.5\n")).is_err());
    }

    #[test]
    fn missing_extra_and_ignored_lines() {
        let expected = expected(&["1\n2\n"]);
        assert_eq!(expected.check(&output("1\n")).unwrap_err().to_string(), "out ends before line 2");
        assert!(expected.check(&output("1\n2\n3\n")).is_err());
        assert!(expected.check(&Output::new()).is_err());
        assert_eq!(expected.check(&output("1\ndebug 7\n2\n")), Ok(()));
    }

    #[test]
    fn exact_and_binary_output_allow_nothing() {
        assert!(Expected::new(output("0.12"), Rules::default()).check(&output("0.13")).is_err());
        assert!(expected(&["\0 0.12"]).check(&output("\0 0.13")).is_err());
    }

    #[test]
    fn a_lone_timing_leaves_nothing_to_check() {
        assert!(!expected(&["took 0.5 s\n", "took 0.7 s\n"]).is_checkable());
        assert!(!expected(&[""]).is_checkable());
        assert!(expected(&["passed\n"]).is_checkable());
    }
}
