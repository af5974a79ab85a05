//! The clauses of a dormant loop directive that say how it runs. Without `-fopenmp` they are not even evaluated.

use super::directive::Directive;
use super::sites::Site;
use super::syntax;
use crate::facts::Schedules;
use crate::ir::{Class, FuncId, Program, words};
use regex::Regex;
use std::sync::LazyLock;

const MOST_THREADS: u32 = 1024;
const LARGEST_CHUNK: u32 = 1 << 16;

/// Names and numbers, added, multiplied and compared.
static PLAIN_TEST: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let operand = r"[\s(]*[\w.]+[\s)]*";
    Regex::new(&format!(r"^{operand}(([<>]=?|[=!]=|&&|\|\||[-+*]){operand})*$")).ok()
});

/// Whether they have no effect, and are valid for a loop that allows these schedules.
pub fn are_harmless(program: &Program, site: &Site, directive: &Directive, allowed: Schedules) -> bool {
    directive.parts.iter().all(|&(word, inside)| match word {
        "if" => is_harmless_test(program, site, inside),
        "num_threads" => is_count(inside, MOST_THREADS),
        "schedule" => is_right_schedule(inside, allowed, directive.has("lastprivate")),
        // Clang gets `conditional:` wrong.
        "lastprivate" => !inside.contains(':'),
        "default" => matches!(inside.trim(), "shared" | "none"),
        _ => true,
    })
}

fn is_count(text: &str, most: u32) -> bool {
    text.trim().parse().is_ok_and(|count: u32| (1..=most).contains(&count))
}

fn is_right_schedule(text: &str, allowed: Schedules, keeps_last: bool) -> bool {
    let (order, rest) = text.split_once(':').unwrap_or(("", text));
    let (kind, chunk) = rest.split_once(',').map_or((rest, None), |(kind, chunk)| (kind, Some(chunk)));
    let needed = match (kind.trim(), chunk) {
        ("static", None) => Schedules::Blocks,
        ("dynamic", _) => Schedules::BlocksOrDynamic,
        ("guided", _) => Schedules::NoRoundRobin,
        ("static" | "runtime" | "auto", _) => Schedules::Any,
        _ => return false,
    };
    // With work stealing, Clang's runtime loses the last iteration's values.
    let is_monotonic = order.trim() == "monotonic" || order.is_empty() && kind.trim() == "static";
    allowed <= needed && (is_monotonic || !keeps_last) && chunk.is_none_or(|it| is_count(it, LARGEST_CHUNK))
}

/// It may also hold the loop's bound, which is evaluated anyway.
fn is_harmless_test(program: &Program, site: &Site, clause: &str) -> bool {
    let test = clause.trim_start().strip_prefix("parallel:").unwrap_or(clause).replace("(long)", " ");
    let without_bound = || {
        let index = syntax::target(site.source.step.as_ref()?)?.as_variable()?;
        let (_, bound) = syntax::test_of(site.source.condition.as_ref()?, index)?;
        Some(test.replace(program.text(bound.span).filter(|_| bound.verbatim)?, " 1 "))
    };
    let is_plain = |text: &str| is_plain_test(program, site.function, text);
    is_plain(&test) || without_bound().is_some_and(|rest| is_plain(&rest))
}

fn is_plain_test(program: &Program, function: FuncId, text: &str) -> bool {
    let unit = &program[program[function].unit];
    let is_number = |word: &str| {
        let named = program.variables.iter().filter(|it| it.name == word);
        let mut visible = named.filter(|it| it.owner().is_none_or(|owner| owner == function)).peekable();
        word.starts_with(|first: char| first.is_ascii_digit())
            || visible.peek().is_some()
                && visible.all(|it| it.class == Class::Number)
                && unit.macros.iter().all(|it| it.name != word)
    };
    PLAIN_TEST.as_ref().is_some_and(|plain| plain.is_match(text))
        && !(unit.signed_traps && text.contains(['+', '-', '*']))
        && words(text).all(is_number)
}
