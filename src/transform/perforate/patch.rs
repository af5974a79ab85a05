//! A perforated loop for a patch: marked, with its sums rescaled and its gaps filled, beside the exact one.

use super::{EXACT_MACRO, Kind, Perforation, Plan};
use crate::facts::{self, APPROXIMATE_MARK, Header, HeaderForm, LoopFacts, Rescaled, Skippable};
use crate::ir::Quote;
use crate::transform::c::name_of;
use crate::transform::layout::Layout;
use crate::transform::parallel::write;
use crate::transform::parts::{Lines, Parts};
use crate::transform::{Choice, Edit};
use itertools::Itertools;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Approximation {
    pub perforation: Perforation,
    pub rescale: bool,
    /// `None` leaves the loop on one thread.
    pub threads: Option<Choice>,
}

impl Approximation {
    /// Whether the loop's plan stays right under another header.
    pub fn admits_threads(facts: &LoopFacts) -> bool {
        facts.plan.as_ref().is_some_and(|plan| {
            facts.is_proven()
                && plan.linear.is_empty()
                && !plan.is_intricate()
                && !plan.has_edits_in_callees(&facts.location.bytes)
                && plan.header.form == HeaderForm::Canonical
                && !plan.variables.iter().flat_map(|variable| &variable.options).any(|it| it.keeps_last())
        })
    }

    pub fn describe(&self, skippable: &Skippable) -> String {
        let rescaled = (self.rescale && !skippable.sums.is_empty()).then_some("sums rescaled");
        let filled = (!skippable.filled.is_empty()).then_some("gaps filled");
        let parts = [rescaled, filled, self.threads.as_ref().map(|_| "parallel")];
        std::iter::once(self.perforation.to_string().as_str()).chain(parts.into_iter().flatten()).join(", ")
    }
}

/// `inner` are edits of loops inside this one. `None` when the approximation does not suit the loop.
pub fn perforate(
    facts: &LoopFacts,
    approximation: &Approximation,
    inner: &[Edit],
    source: &[u8],
) -> Option<Edit> {
    let skippable = facts.skippable.as_ref()?.as_ref().ok()?;
    // A gap is filled from the iteration before it.
    if !skippable.filled.is_empty() && approximation.perforation.kind == Kind::Init {
        return None;
    }
    let header = Header { body: skippable.progression.body.clone(), ..Header::default() };
    let sequential = facts::Plan { header, ..facts::Plan::default() };
    let (threading, choice) = match &approximation.threads {
        Some(choice) if Approximation::admits_threads(facts) => {
            (facts.plan.as_ref()?, Choice { collapse: 1, simd: false, ..choice.clone() })
        }
        Some(_) => return None,
        None => (&sequential, Choice::default()),
    };
    let mut parts = Parts::gather(facts, threading, &choice, source);
    parts.sequential = approximation.threads.is_none();
    parts.include(inner);
    let plan = Plan::new(&skippable.progression, &approximation.perforation, &mut parts);
    let mut before = plan.before.clone();
    for sum in skippable.sums.iter().filter(|_| approximation.rescale) {
        let (saving, scaling) = rescaled(&plan, sum, &mut parts);
        before.extend(saving);
        parts.after.extend(scaling);
    }
    parts.before.splice(0..0, before);
    parts.after.extend(plan.final_index());
    let filling = filled(&plan, &skippable.filled, &mut parts);
    parts.header = Some((plan.header(), vec![plan.binding(&plan.number_of(&plan.counter))], filling));
    let edit = write(facts, threading, &choice, &parts, source);

    let (place, layout) = (&facts.location, Layout::around(source, &facts.location.bytes));
    let mark = format!(
        "{APPROXIMATE_MARK} {}. Define {EXACT_MACRO} for the exact loop. */",
        approximation.describe(skippable)
    );
    let lines = |lines: &[&str]| lines.iter().map(|line| layout.line(0, line)).join("").into_bytes();
    let (newline, indent) = (layout.newline.as_bytes(), layout.indent.as_bytes());
    let text = [
        if layout.line_start.is_some() { &[] } else { newline },
        &lines(&["{", &mark, &format!("#ifndef {EXACT_MACRO}")]),
        &edit.text,
        newline,
        &lines(&["#else"]),
        indent,
        source.get(place.bytes.clone())?,
        newline,
        &lines(&["#endif"]),
        indent,
        b"}",
    ];
    Some(Edit { text: text.concat(), ..edit })
}

/// What the loop added is scaled up to all its iterations.
fn rescaled(plan: &Plan, sum: &Rescaled, names: &mut Parts) -> (Lines, Lines) {
    let (text, element, Plan { trips, runs, .. }) = (&sum.place.to_string(), name_of(sum.element), plan);
    let saved = names.fresh(text, "before");
    let scale = |now: &str, before: &str| {
        let added = format!("((double){now} - (double){before}) * {trips} / {runs}");
        match sum.element.is_integer() {
            true => {
                format!("{now} = ({element})({before} + (long)({added} + ({now} < {before} ? -0.5 : 0.5)));")
            }
            false => format!("{now} = ({element})({before} + {added});"),
        }
    };
    if !sum.is_array {
        let saving = format!("const {element} {saved} = {runs} > 0 ? {text} : 0;");
        return (vec![saving], vec![format!("if ({runs} > 0)"), format!("\t{}", scale(text, &saved))]);
    }
    let (at, length) = (names.fresh(text, "at"), format!("sizeof {text} / sizeof({element})"));
    let view = names.view_of(sum.element, text);
    let saving = [
        format!("{element} {saved}[{length}];"),
        format!("unsigned long {at};"),
        format!("__builtin_memcpy({saved}, {text}, sizeof {text});"),
    ];
    let each = format!("for ({at} = 0; {runs} > 0 && {at} < {length}; {at}++)");
    (
        saving.into(),
        vec![each, format!("\t{}", scale(&format!("(({view} *){text})[{at}]"), &format!("{saved}[{at}]")))],
    )
}

/// Each iteration that runs hands its values on to those skipped after it.
fn filled(plan: &Plan, places: &[Quote], names: &mut Parts) -> Lines {
    if places.is_empty() {
        return Vec::new();
    }
    let Plan { counter, runs, trips, .. } = plan;
    let [gap, next] = ["gap", "next"].map(|suffix| names.fresh(&plan.progression.index, suffix));
    let values = places.iter().map(|place| (place, names.fresh(&place.to_string(), "value"))).collect_vec();
    let mut lines = values
        .iter()
        .map(|(place, value)| format!("const __typeof__({place}) {value} = {place};"))
        .collect_vec();
    lines.extend([
        format!(
            "const long {next} = {counter} + 1 < {runs} ? {} : {trips};",
            plan.number_of(&format!("({counter} + 1)"))
        ),
        format!("long {gap} = {};", plan.number_of(counter)),
        format!("while (++{gap} < {next}) {{"),
        format!("\t{}", plan.binding(&gap)),
    ]);
    lines.extend(values.iter().map(|(place, value)| format!("\t{place} = {value};")).chain(["}".to_owned()]));
    lines
}
