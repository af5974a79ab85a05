//! Reads the values of options. Each error says what was expected.

use crate::analysis::Weights;
use crate::trial::parse_share;
use regex::bytes::{Regex, RegexBuilder};
use std::time::Duration;

/// Clap would take a spelled-out `Vec<Vec<_>>` for several values after one flag.
pub type Words = Vec<String>;

const LONGEST_BUDGET: Duration = Duration::from_secs(365 * 24 * 3600);

/// A bare `5` is more likely a slip than 500%.
pub fn share(text: &str) -> Result<f64, &'static str> {
    parse_share(text)
        .filter(|&share| share > 0.0 && share < 1.0)
        .ok_or("expected a share above 0% and below 100%, such as 5%")
}

pub fn error_command(command: &str) -> Result<String, &'static str> {
    let example = "it must hold {approx}, as in './compare {exact}/image.pgm {approx}/image.pgm'";
    command.contains("{approx}").then(|| command.to_owned()).ok_or(example)
}

pub fn weight(text: &str) -> Result<(String, u64), String> {
    let names = Weights::default().by_name().map(|(name, _)| name);
    let parts = text.split_once('=').filter(|(name, _)| names.contains(name));
    let weight = parts.and_then(|(name, value)| Some((name.to_owned(), value.parse().ok()?)));
    weight.ok_or_else(|| format!("expected a whole number for one of {}, as in divide=20", names.join(", ")))
}

pub fn by_line(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

pub fn workload(command: &str) -> Result<String, &'static str> {
    command.contains("{exe}").then(|| command.to_owned()).ok_or("it must hold {exe}, as in '{exe} input.dat'")
}

pub fn build_command(command: &str) -> Result<String, &'static str> {
    let complete = command.contains("{exe}") && command.contains("{flags}");
    let example = r#"it must hold {flags} and {exe}, as in 'make CFLAGS="-O2 {flags}" && cp solver {exe}'"#;
    complete.then(|| command.to_owned()).ok_or(example)
}

pub fn words(text: &str) -> Result<Words, &'static str> {
    shlex::split(text).ok_or("a quote is not closed")
}

/// A bare number counts seconds.
pub fn budget(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).or_else(|_| humantime::parse_duration(&format!("{text}s")));
    let time =
        time.ok().filter(|time| !time.is_zero()).ok_or("expected a time above zero, such as 90s or 5m")?;
    Ok(time.min(LONGEST_BUDGET))
}

pub fn at_least(least: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= least);
        number.ok_or_else(|| format!("expected a number of at least {least}"))
    }
}

pub fn pattern(text: &str) -> Result<String, globset::Error> {
    crate::project::glob(text).map(|_| text.to_owned())
}
