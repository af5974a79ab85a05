//! What a run printed and wrote, and how that is compared with the original's.

mod banner;
mod binary;
mod deviation;
mod expected;
mod fields;
mod line;
mod spread;
mod text;

pub use deviation::Reference;
pub use expected::Expected;
pub use spread::Spread;

use regex::bytes::Regex;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

pub const STANDARD_ERROR: &str = "standard error";
pub const STANDARD_OUTPUT: &str = "standard output";
const THE_FILE: &str = "the file ";
const OF_WORKLOAD: &str = " of workload ";
const SHOWN_LETTERS: usize = 100;
/// After this, a search for what two texts have in common settles for less.
const PATIENCE: Duration = Duration::from_secs(1);

/// Everything that a run printed or wrote, by a name such as `standard output`.
pub type Output = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// `None` allows no difference.
    pub tolerance: Option<f64>,
    pub ignored_lines: Vec<Regex>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub stream: String,
    detail: String,
    /// It lies between two real numbers, or in binary data.
    pub may_be_rounding: bool,
}

impl Difference {
    fn new(stream: &str, detail: impl Into<String>) -> Self {
        Self { stream: stream.to_owned(), detail: detail.into(), may_be_rounding: false }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.stream, self.detail)
    }
}

pub(super) fn file_part(path: &Path) -> String {
    let escaped = || path.as_os_str().as_encoded_bytes().escape_ascii().to_string();
    format!("{THE_FILE}{}", path.to_str().map_or_else(escaped, str::to_owned))
}

pub(super) fn of_workload(name: &str, workload: usize) -> String {
    format!("{name}{OF_WORKLOAD}{workload}")
}

/// From the name of a part of a run's output: a path for it, and its workload.
pub(super) fn workload_of(name: &str) -> (&str, usize) {
    let split = name.rsplit_once(OF_WORKLOAD).and_then(|(name, number)| Some((name, number.parse().ok()?)));
    match split.unwrap_or((name, 1)) {
        (STANDARD_OUTPUT, workload) => ("stdout", workload),
        (STANDARD_ERROR, workload) => ("stderr", workload),
        (name, workload) => (name.strip_prefix(THE_FILE).unwrap_or(name), workload),
    }
}

/// The lines that count, each with its number in the stream.
fn lines<'a>(rules: &Rules, bytes: &'a [u8]) -> impl Iterator<Item = (usize, &'a [u8])> {
    let all =
        bytes.split_inclusive(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line));
    (1..).zip(all).filter(|(_, line)| !rules.ignored_lines.iter().any(|pattern| pattern.is_match(line)))
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0)
}

/// The program's text, cut short and made safe for a terminal.
pub fn shown(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    text.trim().chars().take(SHOWN_LETTERS).map(|it| if it.is_control() { ' ' } else { it }).collect()
}
