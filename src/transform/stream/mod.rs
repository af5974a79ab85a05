//! SPar regions as standard C++. The source code stays where it is, so its jumps keep their meaning; each
//! stage becomes a lambda over the item.

#[cfg(test)]
mod tests;

use super::Edit;
use super::layout::{Layout, line_directive};
use crate::facts::{Carried, Passing, Pipeline, Stage};
use itertools::Itertools;
use std::ops::Range;

/// Stands before the user's text.
pub const INTERFACE: &str = include_str!("interface.hpp");
/// What a lowered region declares where the user's code would see it.
pub const OWN_NAMES: [&str; 5] =
    ["spar_lowered", "spar_pipeline", "spar_item", "spar_item_type", "spar_next"];

/// Stands after the user's text, out of reach of these macros of theirs.
pub fn runtime(macros: &[&str]) -> String {
    let configures_a_library = |name: &str| {
        name == "NDEBUG"
            || name.starts_with("TBB_")
            || name.strip_prefix('_').is_some_and(|rest| !rest.starts_with(char::is_lowercase))
    };
    let hidden = macros.iter().filter(|name| !configures_a_library(name));
    let hide = hidden.clone().map(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n")).join("");
    let restore = hidden.map(|name| format!("#pragma pop_macro(\"{name}\")\n")).join("");
    [&hide, include_str!("runtime.hpp"), &restore].concat()
}

/// The stage's count as C++: the user's, or else the model's.
pub fn replicas(stage: &Stage) -> String {
    match stage.requested.as_deref() {
        Some("") => count_from("SPAR_NUM_WORKERS", stage.replicas),
        Some(count) => format!("long({count})"),
        None => stage.replicas.to_string(),
    }
}

pub fn count_from(variable: &str, otherwise: usize) -> String {
    format!("spar_lowered::count_from(\"{variable}\", {otherwise})")
}

/// For those who use SPar's own compiler: the model's count, for each stage that has none and needs one.
pub fn replicate(pipeline: &Pipeline, source: &[u8]) -> Vec<Edit> {
    let wanted = pipeline.stages.iter().filter(|stage| stage.is_free && stage.replicas > 1);
    let insertion = |(stage, attributes): (&Stage, &Range<usize>)| {
        let written = source.get(attributes.clone()).unwrap_or_default();
        // No qualified name may follow `using spar:`, so such a list gets a second one.
        let plain = written.ends_with(b"]]") && !written.windows(5).any(|word| word == b"using");
        let (at, text) = match plain {
            true => (attributes.end - 2, format!(", spar::Replicate({})", stage.replicas)),
            false => (attributes.end, format!(" [[spar::Replicate({})]]", stage.replicas)),
        };
        Edit { file: pipeline.location.file.clone(), bytes: at..at, text: text.into_bytes() }
    };
    wanted.flat_map(|stage| std::iter::repeat(stage).zip(&stage.attributes)).map(insertion).collect()
}

/// Takes the count from an edit that [`replicate`] made for this region. False for any other edit.
pub fn adopt(pipeline: &mut Pipeline, edit: &Edit) -> bool {
    let text = String::from_utf8_lossy(&edit.text);
    let count = text
        .split_once("spar::Replicate(")
        .and_then(|(_, rest)| rest.split(')').next()?.parse::<usize>().ok());
    let holds = |stage: &&mut Stage| edit.bytes.is_empty() && edit.lies_in(&stage.location);
    let Some((stage, count)) = pipeline.stages.iter_mut().find(holds).zip(count) else { return false };
    (stage.replicas, stage.requested) = (count, Some(count.to_string()));
    true
}

/// `counts` gives each stage's replicas as C++. With no `threads`, the program uses every core.
pub fn lower(pipeline: &Pipeline, counts: &[String], threads: Option<usize>, source: &[u8]) -> Vec<Edit> {
    let edit = |bytes: Range<usize>, lines: &[String]| {
        let indent = Layout::around(source, &bytes).indent;
        let text =
            format!("{}\n{}{indent}", lines.join(&format!("\n{indent}")), line_directive(source, bytes.end));
        Edit { file: pipeline.location.file.clone(), bytes, text: text.into_bytes() }
    };
    let attributes =
        pipeline.stages.iter().flat_map(|stage| &stage.attributes).chain([&pipeline.location.bytes]);
    let mut edits = attributes.map(|bytes| edit(bytes.clone(), &[])).collect_vec();
    let (Some(carried), Some(feeder)) = (&pipeline.carried, &pipeline.feeder) else { return edits };
    let opening = format!(
        "{{ spar_lowered::pipeline spar_pipeline({{{}}}, {}); SPAR_LOWERED_TRY {{",
        counts.join(", "),
        threads.unwrap_or(0)
    );
    let alias = |name: &str| format!("spar_{}", name.trim_matches('_'));
    let names = pipeline.function_names.iter();
    let aliases =
        names.clone().map(|name| format!("[[maybe_unused]] static const auto &{} = {name};", alias(name)));
    edits.push(edit(
        feeder.bytes.start..feeder.bytes.start,
        &[opening].into_iter().chain(aliases).collect_vec(),
    ));
    for branch in &pipeline.waits {
        edits.push(edit(branch.start..branch.start, &["{ spar_pipeline.finish();".to_owned()]));
        edits.push(edit(branch.end..branch.end, &["}".to_owned()]));
    }
    for (at, stage) in pipeline.stages.iter().enumerate() {
        let Range { start, end } = stage.location.bytes;
        let mut before = if at == 0 { item(carried) } else { Vec::new() };
        before.extend([LAMBDA, "    SPAR_LOWERED_QUIET"].map(str::to_owned));
        let bound = slots(carried).filter(|(it, _)| it.used_by[at] && it.passing != Passing::CopiedAfter(at));
        before.extend(bound.map(|(it, slot)| {
            format!(
                "    [[maybe_unused]] {}auto &{} = {slot};",
                if it.read_only { "const " } else { "" },
                it.name
            )
        }));
        before.push("    SPAR_LOWERED_LOUD".to_owned());
        before.extend(names.clone().map(|name| format!("#define {name} {}", alias(name))));
        let handed_on = slots(carried).filter(|(it, _)| it.passing == Passing::CopiedAfter(at));
        let mut after = [String::new()]
            .into_iter()
            .chain(handed_on.map(|(it, slot)| format!("    spar_lowered::assign({slot}, {});", it.name)))
            .collect_vec();
        after.extend(names.clone().map(|name| format!("#undef {name}")));
        after.push("},".to_owned());
        if at + 1 == pipeline.stages.len() {
            let kept = slots(carried).filter(|(it, _)| it.passing == Passing::Fresh { kept: true });
            after.push(LAMBDA.to_owned());
            after.extend(
                kept.map(|(it, slot)| format!("    spar_lowered::assign({}, {slot});", it.name))
                    .chain(pipeline.flushes.then(|| "    spar_lowered::flush();".to_owned()))
                    .chain(["}); }".to_owned()]),
            );
        }
        edits.extend([edit(start..start, &before), edit(end..end, &after)]);
        // An empty statement between two stages would stand among the arguments.
        let gap = end..pipeline.stages.get(at + 1).map_or(end, |next| next.location.bytes.start);
        if source.get(gap.clone()).is_some_and(|text| text.trim_ascii_start().starts_with(b";")) {
            edits.push(edit(gap, &[]));
        }
    }
    let closing = "} SPAR_LOWERED_CATCH }";
    edits.push(edit(feeder.bytes.end..feeder.bytes.end, &[closing.to_owned()]));
    edits
}

const LAMBDA: &str = "[&]([[maybe_unused]] spar_item_type &spar_item) {";

fn slots(carried: &[Carried]) -> impl Iterator<Item = (&Carried, String)> {
    carried
        .iter()
        .enumerate()
        .map(|(at, variable)| (variable, format!("spar_lowered::slot<{at}>(spar_item)")))
}

fn item(carried: &[Carried]) -> Vec<String> {
    let part = |Carried { name, passing, .. }: &Carried| match passing {
        Passing::Moved => format!("spar_lowered::take({name})"),
        Passing::Copied | Passing::Viewed => format!("spar_lowered::copy({name})"),
        Passing::Referred => format!("spar_lowered::refer({name})"),
        Passing::Fresh { .. } | Passing::CopiedAfter(_) => format!("spar_lowered::fresh({name})"),
    };
    vec![
        format!("{{ auto spar_next = spar_lowered::pack({});", carried.iter().map(part).join(", ")),
        "using spar_item_type = decltype(spar_next);".to_owned(),
        "spar_pipeline.send(spar_next,".to_owned(),
    ]
}
