//! The clauses of a dormant loop directive that say how it runs. Without `-fopenmp` they are not even evaluated.

use super::sites::Site;
use super::syntax;
use crate::facts::Schedules;
use crate::ir::{Class, Directive, FuncId, PlainTest, Program, Schedule, ScheduleKind};

const MOST_THREADS: u32 = 1024;
const LARGEST_CHUNK: u32 = 1 << 16;

/// Whether they have no effect, and are valid for a loop that allows these schedules.
pub fn are_harmless(program: &Program, site: &Site, directive: &Directive, allowed: Schedules) -> bool {
    directive.parts.iter().all(|&(word, inside)| match word {
        // `simd` may have a test of its own.
        "if" => {
            directive.parts.iter().filter(|(other, _)| *other == word).count() == 1
                && is_harmless_test(program, site, directive)
        }
        "num_threads" => inside.trim().parse().is_ok_and(|count: u32| (1..=MOST_THREADS).contains(&count)),
        "schedule" => {
            directive.schedule().is_some_and(|it| suits(&it, allowed, directive.has("lastprivate")))
        }
        // Clang gets `conditional:` wrong.
        "lastprivate" => !directive.has_modifier(word),
        "default" => matches!(inside.trim(), "shared" | "none"),
        _ => true,
    })
}

fn suits(schedule: &Schedule, allowed: Schedules, keeps_last: bool) -> bool {
    let needed = match (schedule.kind, schedule.chunk) {
        (ScheduleKind::Static, None) => Schedules::Blocks,
        (ScheduleKind::Dynamic, _) => Schedules::BlocksOrDynamic,
        (ScheduleKind::Guided, _) => Schedules::NoRoundRobin,
        (ScheduleKind::Static | ScheduleKind::Open, _) => Schedules::Any,
    };
    // With work stealing, Clang's runtime loses the last iteration's values.
    allowed <= needed
        && (schedule.is_monotonic || !keeps_last)
        && schedule.chunk.is_none_or(|chunk| (1..=LARGEST_CHUNK).contains(&chunk))
}

/// It may also hold the loop's bound, which is evaluated anyway.
fn is_harmless_test(program: &Program, site: &Site, directive: &Directive) -> bool {
    let without_bound = || {
        let index = syntax::target(site.source.step.as_ref()?)?.as_variable()?;
        let (_, bound) = syntax::test_of(site.source.condition.as_ref()?, index)?;
        directive.plain_test(Some(&program.quote(bound)?))
    };
    let is_harmless = |test: PlainTest| is_on_numbers(program, site.function, &test);
    directive.plain_test(None).is_some_and(is_harmless) || without_bound().is_some_and(is_harmless)
}

fn is_on_numbers(program: &Program, function: FuncId, test: &PlainTest) -> bool {
    let unit = &program[program[function].unit];
    let is_number = |name: &String| {
        let named = program.variables.iter().filter(|it| it.name == *name);
        let mut visible = named.filter(|it| it.owner().is_none_or(|owner| owner == function)).peekable();
        visible.peek().is_some()
            && visible.all(|it| it.class == Class::Number)
            && unit.macros.iter().all(|it| it.name != *name)
    };
    !(unit.signed_traps && test.computes) && test.names.iter().all(is_number)
}
