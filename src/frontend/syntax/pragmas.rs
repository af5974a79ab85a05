//! What the text of a pragma means to the front end.

/// The text of a pragma that a macro makes, or that is written as an attribute.
pub const UNKNOWN: &str = "omp ?";
/// The text of one that a system header's macro makes, and that is surely OpenMP's.
pub const OF_A_VENDOR: &str = "omp unknown";

const KEPT: &[&str] = &[
    "omp",
    "neuromp",
    "spar",
    "GCC ivdep",
    "GCC unroll",
    "GCC novector",
    "clang loop",
    "unroll",
    "nounroll",
    "unroll_and_jam",
    "nounroll_and_jam",
];
/// They are about declarations, not about the statement after them.
const DECLARATIVE: &[&str] =
    &["omp declare", "omp begin declare", "omp end", "omp threadprivate", "omp requires", "omp allocate"];
const STAND_ALONE: &[&str] = &[
    "omp barrier",
    "omp taskwait",
    "omp taskyield",
    "omp flush",
    "omp cancel",
    "omp cancellation",
    "omp scan",
    "omp depobj",
    "omp ordered depend",
    "omp ordered doacross",
    "omp target update",
    "omp target enter",
    "omp target exit",
    "omp nothing",
    "omp error",
];

/// They change what calls or variables mean, or promise something about all later code.
const MEANINGFUL_DECLARATIONS: &[&str] = &[
    "omp declare variant",
    "omp begin declare variant",
    "omp assumes",
    "omp begin assumes",
    "omp threadprivate",
];
/// On one thread they do nothing, whatever stands around them.
const IDLE: &[&str] = &["omp atomic", "omp barrier", "omp flush", "omp taskwait"];

/// A directive that may change the results once `-fopenmp` is on.
pub enum Waking {
    Declaration,
    Statement,
}

pub fn waking(text: &str) -> Option<Waking> {
    if starts_with_any(text, MEANINGFUL_DECLARATIONS) {
        return Some(Waking::Declaration);
    }
    let is_statement = starts_with_any(text, &["omp"]) && is_kept(text) && text != UNKNOWN;
    (is_statement && !starts_with_any(text, IDLE)).then_some(Waking::Statement)
}

/// The names in `weak a` or `weak a = b`.
pub fn weak_names(text: &str) -> Option<(&str, Option<&str>)> {
    let mut names = crate::ir::words(text.strip_prefix("weak ")?);
    Some((names.next()?, names.next()))
}

fn starts_with_any(text: &str, phrases: &[&str]) -> bool {
    let ends_word = |rest: &str| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
    phrases.iter().any(|phrase| text.strip_prefix(phrase).is_some_and(ends_word))
}

pub fn is_kept(text: &str) -> bool {
    starts_with_any(text, KEPT) && !starts_with_any(text, DECLARATIVE)
}

pub fn is_stand_alone(text: &str) -> bool {
    starts_with_any(text, STAND_ALONE)
}

/// The unqualified names in `omp threadprivate(a, b)`.
pub fn thread_private_names(text: &str) -> impl Iterator<Item = &str> {
    let list = text.strip_prefix("omp threadprivate").unwrap_or_default();
    let names = list.split(['(', ',', ')']).filter_map(|name| name.rsplit("::").next());
    names.map(str::trim).filter(|name| !name.is_empty())
}
