//! Perforation by index arithmetic: a loop counts the iterations that run, and computes from its count
//! the number `t` of each in the original, and from that the index.

mod lower;
mod patch;
mod rate;
#[cfg(test)]
mod tests;

pub use lower::lower;
pub use patch::{Approximation, perforate};
pub use rate::{Kind, Perforation};

use super::parts::{Lines, Parts};
use crate::facts::Progression;
use rate::{Amount, fraction};

/// Defined at build time, it restores every exact loop.
pub const EXACT_MACRO: &str = "OMP_APPROX_EXACT";

/// The arithmetic of one perforated loop.
struct Plan<'a> {
    progression: &'a Progression,
    /// Declarations that go before the loop.
    before: Lines,
    /// The constants among them.
    constants: Vec<String>,
    index_type: String,
    first: String,
    step: String,
    /// How many iterations the original has, and how many of them run.
    trips: String,
    runs: String,
    counter: String,
    /// `t`, with `@` for the count of iterations that ran before it.
    number: String,
}

impl<'a> Plan<'a> {
    fn new(progression: &'a Progression, perforation: &Perforation, names: &mut Parts) -> Self {
        let index = &progression.index;
        let [index_type, first, counter] = ["type", "first", "run"].map(|suffix| names.fresh(index, suffix));
        let mut before = Vec::from_iter(progression.declaration.as_ref().map(|it| format!("{it};")));
        before.extend([
            format!("typedef __typeof__({index}) {index_type};"),
            format!("const {index_type} {first} = {};", progression.start),
            format!("long {counter};"),
        ]);
        let (constants, (step, trips, runs, number)) = (vec![first.clone()], Default::default());
        let mut plan =
            Self { progression, before, constants, index_type, first, step, trips, runs, counter, number };
        plan.count_trips(names);
        let runs = plan.select(perforation, names);
        plan.runs = plan.constant(names, "runs", &runs);
        plan
    }

    /// A literal stays in place, where the compiler sees it.
    fn constant(&mut self, names: &mut Parts, suffix: &str, value: &str) -> String {
        if value.parse::<i64>().is_ok() {
            return value.to_owned();
        }
        let name = names.fresh(&self.progression.index, suffix);
        self.before.push(format!("const long {name} = {value};"));
        self.constants.push(name.clone());
        name
    }

    fn count_trips(&mut self, names: &mut Parts) {
        let Progression { index, comparison, bound, step, rises, is_pointer, .. } = self.progression;
        let (first, end) = (self.first.clone(), names.fresh(index, "end"));
        self.step = self.constant(names, "step", &names.c.print(step));
        let comparison = &comparison.symbol();
        // The type in which the loop's own test compares them.
        let common = if *is_pointer { format!("({bound}) + 0") } else { format!("{first} + ({bound})") };
        self.before.push(format!("const __typeof__({common}) {end} = {bound};"));
        let first = if *is_pointer { first } else { format!("(__typeof__({end})){first}") };
        let (high, low, stride) = match rises {
            true => (&end, &first, self.step.clone()),
            false => (&first, &end, format!("-({})", self.step)),
        };
        let ty = &self.index_type;
        let distance = match *comparison {
            _ if *is_pointer => format!("({high} - {low})"),
            // An unsigned index may wrap around on its way.
            "!=" => format!("(({ty})-1 > 0 ? ({ty})({high} - {low}) : {high} - {low})"),
            _ => format!("((unsigned long){high} - (unsigned long){low})"),
        };
        let last = if matches!(*comparison, "<=" | ">=") { distance } else { format!("({distance} - 1)") };
        let whole = if stride == "1" { last } else { format!("{last} / {stride}") };
        self.trips =
            self.constant(names, "trips", &format!("{first} {comparison} {end} ? (long)({whole} + 1) : 0"));
    }

    /// Sets `number`, and gives how many iterations run. A count that is out of range at run time skips
    /// nothing if it is too small, and all that it can if it is too large.
    fn select(&mut self, perforation: &Perforation, names: &mut Parts) -> String {
        let trips = self.trips.clone();
        let count = |plan: &mut Self, names: &mut Parts| match &perforation.amount {
            Amount::Share(share) => {
                let (part, whole) = fraction(*share);
                plan.constant(names, "skipped", &format!("{trips} * {part} / {whole}"))
            }
            asked => {
                let asked = plan.constant(names, "asked", &asked.to_string());
                plan.constant(
                    names,
                    "skipped",
                    &format!("{asked} < 0 ? 0 : {asked} < {trips} ? {asked} : {trips}"),
                )
            }
        };
        let (number, runs) = match (perforation.kind, &perforation.amount) {
            (Kind::Init | Kind::Fini, _) => {
                let skipped = count(self, names);
                let number =
                    if perforation.kind == Kind::Init { format!("@ + {skipped}") } else { "@".to_owned() };
                (number, format!("{trips} - {skipped}"))
            }
            (Kind::Large, Amount::Share(share)) => {
                let (part, whole) = fraction(*share);
                let kept = whole - part;
                let number = if kept == 1 { format!("@ * {whole}") } else { format!("@ * {whole} / {kept}") };
                (number, format!("({trips} * {kept} + {}) / {whole}", whole - 1))
            }
            (Kind::Large, amount) => {
                let skipped =
                    if let Amount::Literal(count) = amount { count.to_string() } else { count(self, names) };
                (format!("@ * ({skipped} + 1L)"), format!("({trips} + {skipped}) / ({skipped} + 1L)"))
            }
            (Kind::Small, _) => self.one_in_n(perforation, names),
        };
        self.number = number;
        runs
    }

    /// The skipped iterations are k + 1, k + 1 + n and so on.
    fn one_in_n(&mut self, perforation: &Perforation, names: &mut Parts) -> (String, String) {
        let trips = self.trips.clone();
        let (n, k) = match (perforation.period(), &perforation.phase) {
            (Some(period), Amount::Literal(phase)) => (period.to_string(), phase.to_string()),
            (period, phase) => {
                let period =
                    period.map_or_else(|| perforation.amount.to_string(), |period| period.to_string());
                let (n, k) = (
                    self.constant(names, "asked", &period),
                    self.constant(names, "phase", &phase.to_string()),
                );
                let last_before = format!("{n} < 2 || {k} < 0 || {k} >= {n} ? {trips} : {k}");
                (
                    self.constant(names, "period", &format!("{n} < 2 ? 2 : {n}")),
                    self.constant(names, "lead", &last_before),
                )
            }
        };
        let number = match k.as_str() {
            "0" => format!("@ + (@ + {n} - 2) / ({n} - 1)"),
            _ => format!("@ + (@ > {k}) * ((@ - {k} - 1) / ({n} - 1) + 1)"),
        };
        (number, format!("{trips} - ({trips} - {k} < 2 ? 0 : ({trips} - {k} - 2) / {n} + 1)"))
    }

    fn header(&self) -> String {
        format!("for ({0} = 0; {0} < {1}; {0}++)", self.counter, self.runs)
    }

    fn number_of(&self, run: &str) -> String {
        self.number.replace('@', run)
    }

    fn index_at(&self, number: &str) -> String {
        let offset = if self.step == "1" { number.to_owned() } else { format!("{} * ({number})", self.step) };
        format!("({})({} + ({offset}))", self.index_type, self.first)
    }

    /// Declares the user's index for one iteration.
    fn binding(&self, number: &str) -> String {
        let index = &self.progression.index;
        format!("{} {index} = {}; (void){index};", self.index_type, self.index_at(number))
    }

    /// Leaves an index that outlives the loop where the exact loop does.
    fn final_index(&self) -> Option<String> {
        let Progression { index, declaration, .. } = self.progression;
        declaration.is_none().then(|| format!("{index} = {};", self.index_at(&self.trips)))
    }
}
