//! Tells a banner from a result, where `-fopenmp` alone changes what the unpatched program prints.

use super::fields::{self, Field};
use regex::bytes::Regex;
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub fn speaks_of_threads(text: &[u8]) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)open ?mp|thread|parallel|serial|sequential|worker|(^|[^a-z])(omp|cores?|cpus?|procs|processors?)([^a-z]|$)",
        )
    });
    WORDS.is_match(text)
}

/// Words that say whether something is on, and the date that `_OPENMP` stands for.
fn is_switch(field: &Field) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)^(not?|none|yes|o(n|ff)|true|false|(en|dis)abled|with(out)?|(un)?(available|supported)|[01]|20[0-9]{4}|\W)$",
        )
    });
    WORDS.is_match(field.text)
}

/// The digits of a field such as `4`, `.4` or `t4`.
fn count_in(field: Field) -> Option<usize> {
    str::from_utf8(field.text).ok()?.trim_matches(|it: char| !it.is_ascii_digit()).parse().ok()
}

/// It is the thread count; or, in a line about threads, the last thread's number or a share of the whole.
pub fn follows_threads(want: Field, got: Field, threads: usize, of_threads: bool) -> bool {
    let Some(count) = count_in(got) else { return false };
    let is_share =
        |whole: usize| count.abs_diff(whole / threads) <= 1 || whole.checked_mul(threads) == Some(count);
    count == threads || of_threads && (count + 1 == threads || count_in(want).is_some_and(is_share))
}

/// `is_near_threads` if a word about threads stands just before or after it. A 1 there may be a count.
pub fn is_other_wording(want: Field, got: Field, is_near_threads: bool) -> bool {
    let both = [want, got];
    is_near_threads && both.iter().all(is_switch) && want.text != b"1"
        || both.iter().all(|it| !it.numeric) && both.iter().any(|it| speaks_of_threads(it.text))
}

/// Whether some fields may stand for others of another number. No result of the original's may get lost in them.
pub fn explains(wanted: &[Field], found: &[Field], threads: usize, of_threads: bool) -> bool {
    let mut all = wanted.iter().chain(found);
    let tells = all.clone().any(|it| speaks_of_threads(it.text))
        || of_threads && all.all(|it| is_switch(it) || count_in(*it) == Some(threads));
    tells && wanted.iter().all(|it| !it.numeric || is_switch(it))
}

/// A line that only one of the two builds prints.
pub fn is_banner(line: &[u8], threads: usize, is_the_originals: bool) -> bool {
    let split = fields::split(line);
    let numbers = || split.iter().filter(|it| it.numeric);
    match (is_the_originals, speaks_of_threads(line)) {
        (true, speaks) => speaks && numbers().all(is_switch),
        (false, true) => true,
        (false, false) => {
            let has_words = split.iter().any(|it| it.text[0].is_ascii_alphabetic());
            has_words && numbers().next().is_some() && numbers().all(|it| count_in(*it) == Some(threads))
                || split.iter().all(|it| it.text.iter().all(u8::is_ascii_punctuation))
        }
    }
}
