//! A loop's traits, coarse enough that loops of other programs share them.

use crate::facts::LoopFacts;
use crate::transform::nest::Benefits;
use crate::tune::bench::cost::Cost;

fn class(value: f64, [low, high]: [f64; 2], names: [&'static str; 3]) -> &'static str {
    names[usize::from(value >= low) + usize::from(value >= high)]
}

/// A transformation's place among those that it competes with.
#[derive(Clone, Copy)]
pub struct Standing {
    /// No loop around it can have threads.
    pub outermost: bool,
    /// The most that any transformation does in restructuring the nest. A directive is worth a smaller
    /// share of the best then.
    pub restructuring: Option<Benefits>,
}

fn benefits(benefits: Benefits) -> &'static str {
    match (benefits.threads, benefits.reuse) {
        (true, true) => "threads and reuse",
        (true, false) => "threads",
        (false, true) => "reuse",
        (false, false) => "neither",
    }
}

/// These names are stored in policy files: add new ones, and rename none.
pub fn features(facts: &LoopFacts, cost: Cost, standing: Standing, own: Option<Benefits>) -> Vec<String> {
    let shape = facts.shape;
    let trips = shape.trips.map_or("unknown", |it| class(it as f64, [64.0, 8192.0], ["few", "some", "many"]));
    let level = if standing.outermost { "outermost" } else { "inner" };
    let traits = [
        ("trips", trips),
        ("cost", class(shape.iteration_cost as f64, [100.0, 20_000.0], ["light", "medium", "heavy"])),
        ("grain", class(cost.grain(), [1e-4, 5e-3], ["fine", "medium", "coarse"])),
        ("balance", if shape.imbalanced { "uneven" } else { "even" }),
        ("stride", if shape.strided { "long" } else { "short" }),
        ("depth", class(shape.depth.into(), [2.0, 3.0], ["1", "2", "3 or more"])),
        ("iterations", if facts.is_proven() { "independent" } else { "dependent" }),
    ];
    let together = traits[3..].iter().map(|(_, value)| *value).collect::<Vec<_>>().join(" / ");
    let further = [
        ("shape", together.as_str()),
        ("calls", if shape.calls { "some" } else { "none" }),
        ("rivals", if standing.restructuring.is_some() { "restructured" } else { "directives" }),
        ("new order", own.or(standing.restructuring).map_or("none", benefits)),
    ];
    let all = traits.into_iter().chain(further);
    all.map(|(name, value)| format!("{level}, {name}: {value}")).collect()
}
