//! How far a random program's outputs lie apart under different seeds.

use super::fields::{self, Field};
use super::{Difference, Output, Rules, is_binary, lines};
use itertools::{EitherOrBoth, Itertools};

/// A further sample of one normal number lies beyond this many times the range of six about once in a thousand.
const MARGIN: f64 = 3.0;

pub struct Spread {
    rules: Rules,
    samples: Vec<Output>,
}

impl Spread {
    pub fn new(rules: Rules, samples: Vec<Output>) -> Self {
        Self { rules, samples }
    }

    /// Each stream must lie as near the samples as they lie to each other, within the margin.
    pub fn check(&self, output: &Output) -> Result<(), Difference> {
        let names = self.samples.iter().chain([output]).flat_map(Output::keys).unique();
        for name in names {
            let apart = |a: &Output, b: &Output| {
                let [a, b] = [a, b].map(|it| it.get(name).map_or(&[][..], Vec::as_slice));
                self.distance(a, b)
            };
            let widest =
                self.samples.iter().tuple_combinations().map(|(a, b)| apart(a, b)).fold(0.0, f64::max);
            let mean =
                self.samples.iter().map(|it| apart(it, output)).sum::<f64>() / self.samples.len() as f64;
            if mean > MARGIN * widest {
                return Err(Difference::new(
                    name,
                    "differs from the original's by more than another seed explains",
                ));
            }
        }
        Ok(())
    }

    /// The sum over all fields, or over all bytes of binary data, each from 0 to 1.
    fn distance(&self, a: &[u8], b: &[u8]) -> f64 {
        if is_binary(a) || is_binary(b) {
            let of_pair =
                |pair: EitherOrBoth<&u8>| pair.both().map_or(1.0, |(a, b)| f64::from(a.abs_diff(*b)) / 255.0);
            return a.iter().zip_longest(b).map(of_pair).sum();
        }
        let [a, b] = [a, b].map(|text| lines(&self.rules, text).flat_map(|(_, line)| fields::split(line)));
        a.zip_longest(b).map(|pair| pair.both().map_or(1.0, |(a, b)| self.between(a, b))).sum()
    }

    fn between(&self, a: Field, b: Field) -> f64 {
        match fields::number(a).zip(fields::number(b)) {
            _ if a == b || self.rules.tolerance.is_some_and(|it| fields::close(a, b, it, true)) => 0.0,
            Some((a, b)) => (a - b).abs() / (a.abs() + b.abs()).max(f64::MIN_POSITIVE),
            None => 1.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(text: &str) -> bool {
        let output =
            |text: &str| Output::from([("out".to_owned(), text.into()), ("log".to_owned(), "done".into())]);
        let samples = ["pi 3.139", "pi 3.144", "pi 3.141", "pi 3.138", "pi 3.143", "pi 3.142"];
        Spread::new(Rules::default(), samples.map(output).into()).check(&output(text)).is_ok()
    }

    #[test]
    fn another_draw_passes_and_a_bias_does_not() {
        assert!(accepts("pi 3.146"));
        assert!(!accepts("pi 3.25") && !accepts("pi nan") && !accepts("pi") && !accepts("tau 3.141"));
    }
}
