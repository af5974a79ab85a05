//! How far an approximate run's numbers are from the original's.

use super::fields::{self, Field};
use super::{Difference, Output, Rules, is_binary, lines, shown, workload_of};
use itertools::Itertools;
use std::collections::BTreeMap;

/// A number that another clock moves this many times further than chance does is a time. One that it shrinks
/// by this factor, while chance moves it by less than half, is a rate.
const CLOCK_FACTOR: f64 = 10.0;

/// What a field of the original's output asks of an approximate run.
enum Expectation {
    Word(Vec<u8>),
    /// A time, a date or the like.
    Anything,
    Number {
        mean: f64,
        /// The furthest that a run of the original lay from the mean.
        spread: f64,
        /// Some candidate has changed it.
        moved: bool,
    },
}

enum Stream {
    Binary(Vec<u8>),
    /// Each line's number and fields.
    Text(Vec<(usize, Vec<Expectation>)>),
}

pub struct Reference {
    rules: Rules,
    streams: BTreeMap<String, Stream>,
}

/// Of the workload that fares worst, as shares.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Deviation {
    pub mean: f64,
    pub max: f64,
}

fn expectation(samples: &[Field], under_other_clock: Option<&Field>) -> Expectation {
    let Some(values) = samples.iter().map(|&field| fields::number(field)).collect::<Option<Vec<f64>>>()
    else {
        let same = samples.iter().chain(under_other_clock).all_equal();
        return if same { Expectation::Word(samples[0].text.to_vec()) } else { Expectation::Anything };
    };
    let mean =
        if values.iter().all_equal() { values[0] } else { values.iter().sum::<f64>() / values.len() as f64 };
    let spread = values.iter().map(|value| (value - mean).abs()).fold(0.0, f64::max);
    let is_clocks = |it: f64| {
        (it - mean).abs() > CLOCK_FACTOR * spread
            || it.abs() * CLOCK_FACTOR < mean.abs() && spread < mean.abs() / 2.0
    };
    if under_other_clock.and_then(|&it| fields::number(it)).is_some_and(is_clocks) {
        return Expectation::Anything;
    }
    Expectation::Number { mean, spread, moved: false }
}

impl Reference {
    /// From several runs of the original, and one under a much faster clock. Fails with the name of a
    /// stream whose text varies by itself.
    pub fn new(rules: Rules, runs: &[Output], under_other_clock: Option<&Output>) -> Result<Self, String> {
        let stream = |name: &String| {
            let samples: Vec<&Vec<u8>> = runs.iter().map(|run| run.get(name)).collect::<Option<_>>()?;
            if is_binary(samples[0]) {
                return samples.iter().all_equal().then(|| Stream::Binary(samples[0].clone()));
            }
            let texts = samples.iter().map(|bytes| lines(&rules, bytes).collect_vec()).collect_vec();
            let disturbed = under_other_clock
                .and_then(|run| run.get(name))
                .map(|bytes| lines(&rules, bytes).collect_vec());
            let line = |at: usize| {
                let number = texts[0][at].0;
                let split = texts.iter().map(|text| fields::split(text[at].1)).collect_vec();
                let disturbed =
                    disturbed.as_ref().and_then(|text| text.get(at)).map(|(_, line)| fields::split(line));
                let field = |position: usize| {
                    let samples = split.iter().map(|fields| fields[position]).collect_vec();
                    expectation(&samples, disturbed.as_ref().and_then(|fields| fields.get(position)))
                };
                Some((number, (0..split.iter().map(Vec::len).all_equal_value().ok()?).map(field).collect()))
            };
            (0..texts.iter().map(Vec::len).all_equal_value().ok()?)
                .map(line)
                .collect::<Option<_>>()
                .map(Stream::Text)
        };
        let names = runs.iter().flat_map(Output::keys).unique();
        let streams = names
            .map(|name| stream(name).map(|it| (name.clone(), it)).ok_or_else(|| name.clone()))
            .try_collect()?;
        Ok(Self { rules, streams })
    }

    /// The largest share by which the original's runs differ in a number; `None` with no number to judge.
    pub fn own_spread(&self) -> Option<f64> {
        let texts = self
            .streams
            .values()
            .filter_map(|it| if let Stream::Text(lines) = it { Some(lines) } else { None });
        let spreads = texts.flatten().flat_map(|(_, fields)| fields).filter_map(|field| match *field {
            Expectation::Number { mean, spread, .. } => Some(relative(spread, mean)),
            _ => None,
        });
        spreads.reduce(f64::max)
    }

    /// Fails when anything but a number differs.
    pub fn deviation(&mut self, output: &Output) -> Result<Deviation, Difference> {
        if let Some(name) = output.keys().find(|name| !self.streams.contains_key(*name)) {
            return Err(Difference::new(name, "is new"));
        }
        let mut errors: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
        for (name, stream) in &mut self.streams {
            let errors = errors.entry(workload_of(name).1).or_default();
            let compared = match (stream, output.get(name)) {
                (_, None) => Err("is missing".to_owned()),
                (Stream::Binary(exact), Some(got)) if exact == got => Ok(()),
                (Stream::Binary(_), _) => {
                    Err("differs, and only --error-command can judge binary data".to_owned())
                }
                (Stream::Text(exact), Some(got)) => compare(&self.rules, exact, got, errors),
            };
            compared.map_err(|detail| Difference::new(name, detail))?;
        }
        Ok(errors.values().fold(Deviation::default(), |worst, errors| Deviation {
            mean: worst.mean.max(errors.iter().sum::<f64>() / errors.len().max(1) as f64),
            max: errors.iter().copied().fold(worst.max, f64::max),
        }))
    }
}

/// Any change of an exact zero counts as 100%.
fn relative(difference: f64, exact: f64) -> f64 {
    if exact == 0.0 { f64::from(u8::from(difference > 0.0)) } else { difference / exact.abs() }
}

fn compare(
    rules: &Rules,
    exact: &mut [(usize, Vec<Expectation>)],
    got: &[u8],
    errors: &mut Vec<f64>,
) -> Result<(), String> {
    let got = lines(rules, got).collect_vec();
    if got.len() != exact.len() {
        return Err(format!("has {} lines in place of {}", got.len(), exact.len()));
    }
    for ((number, expected), (_, line)) in exact.iter_mut().zip(got) {
        let (fields, changed) =
            (fields::split(line), || format!("has other text on line {number}: `{}`", shown(line)));
        if fields.len() != expected.len() {
            return Err(changed());
        }
        for (expected, field) in expected.iter_mut().zip(fields) {
            match (expected, fields::number(field)) {
                (Expectation::Anything, _) => {}
                (Expectation::Word(word), _) if word == field.text => {}
                (Expectation::Number { mean, spread, moved }, Some(value)) => {
                    let error = relative(((value - *mean).abs() - *spread).max(0.0), *mean);
                    *moved |= error > rules.tolerance.unwrap_or_default();
                    errors.extend(moved.then_some(error));
                }
                _ => return Err(changed()),
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(text: &str) -> Output {
        text.split('|')
            .zip(1..)
            .map(|(text, at)| (format!("out of workload {at}"), text.as_bytes().to_vec()))
            .collect()
    }

    fn reference(runs: &[&str], under_other_clock: Option<&str>) -> Reference {
        let runs = runs.iter().map(|run| output(run)).collect_vec();
        Reference::new(Rules::default(), &runs, under_other_clock.map(output).as_ref()).unwrap()
    }

    fn mean(reference: &mut Reference, text: &str) -> f64 {
        reference.deviation(&output(text)).unwrap().mean
    }

    #[test]
    fn only_numbers_that_some_candidate_changes_count() {
        let mut reference = reference(&["n 1000 x 8 y 4"], None);
        assert_eq!(mean(&mut reference, "n 1000 x 10 y 4"), 0.25);
        assert_eq!(reference.deviation(&output("n 1000 x 8 y 6")), Ok(Deviation { mean: 0.25, max: 0.5 }));
    }

    #[test]
    fn the_worst_workload_decides_and_a_changed_zero_is_wholly_wrong() {
        assert_eq!(mean(&mut reference(&["8 8 8|4"], None), "9 9 9|6"), 0.5);
        assert_eq!(mean(&mut reference(&["0"], None), "0.001"), 1.0);
    }

    #[test]
    fn text_and_nan_fail() {
        for wrong in ["z 8", "x nan", "x 8 9", "x 8\n1", "x 1e999"] {
            assert!(reference(&["x 8"], None).deviation(&output(wrong)).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_random_result_counts_beyond_its_spread_and_a_time_not_at_all() {
        let mut reference =
            reference(&["x 7 0.50\nrate 50", "x 9 0.51\nrate 70"], Some("x 8.5 52.1\nrate 0.6"));
        assert_eq!(reference.own_spread(), Some(0.125));
        assert_eq!(mean(&mut reference, "x 8.7 0.1\nrate 300"), 0.0);
        assert_eq!(mean(&mut reference, "x 11 0.1\nrate 300"), 0.25);
        assert_eq!(self::reference(&["took 0.5", "took 0.6"], Some("took 55.0")).own_spread(), None);
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz::soup;
    use crate::trial::Expected;

    const WORDS: &str = "\n \r\n . e E - + 0x 1.25 x = ms \0 é";

    proptest::proptest! {
        #[test]
        fn any_output_matches_itself_and_a_new_word_never_does(first in soup(WORDS), second in soup(WORDS)) {
            let output = |text: &str| Output::from([("standard output".to_owned(), text.as_bytes().to_vec())]);
            let rules = Rules { tolerance: Some(1e-6), ignored_lines: Vec::new() };
            let mut expected = Expected::new(output(&first), rules.clone());
            assert!(expected.check(&output(&format!("{first} extra"))).is_err());
            let matched = expected.check(&output(&second)).is_ok();
            expected.learn(&output(&second));
            assert!(expected.check(&output(&first)).is_ok() && expected.check(&output(&second)).is_ok());
            assert!(matched || !expected.describe_masks().is_empty());
            if let Ok(mut reference) = Reference::new(rules, &[output(&first)], None) {
                assert_eq!(reference.deviation(&output(&first)), Ok(Deviation::default()));
                assert!(reference.deviation(&output(&second)).map_or(true, |it| it.mean >= 0.0 && it.max >= 0.0));
            }
        }
    }
}
