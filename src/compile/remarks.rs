//! The analysis of one unit, as a compiler's remarks and warnings.

use super::Request;
use super::answer::{Level, Message};
use crate::codebase::Codebase;
use crate::facts::{Location, LoopFacts, Pipeline, Reason, Verdict, Warning, WarningKind, why_no_stream};
use crate::patch;
use crate::report::verdict_name;
use crate::transform::Edit;

/// With `suggests`, each safe loop gets its directive as a fix.
pub fn about(codebase: &Codebase, request: &Request, suggests: bool) -> Vec<Message> {
    let mut messages = Vec::new();
    for facts in &codebase.analysis.loops {
        match facts.verdict() {
            Verdict::Parallel | Verdict::Guarded if suggests => messages.extend(safe(codebase, facts)),
            Verdict::Unknown | Verdict::Serial if request.refusals => messages.extend(refused(facts)),
            _ => {}
        }
        messages.extend(facts.reductions.iter().filter(|_| suggests).map(|found| {
            Message::at(
                Level::Remark,
                &facts.location,
                format!("reduction of {} by {}", found.variable, found.operator),
            )
        }));
    }
    messages.extend(codebase.analysis.pipelines.iter().filter(|_| request.remarks).flat_map(stages));
    let warnings = codebase.analysis.warnings.iter();
    messages.extend(
        warnings.filter(|it| matches!(it.kind, WarningKind::Race | WarningKind::Spar)).flat_map(warning),
    );
    messages
}

fn safe(codebase: &Codebase, facts: &LoopFacts) -> Vec<Message> {
    let (place, verdict, noun) = (&facts.location, verdict_name(facts.verdict()), facts.construct.noun());
    let remark = match patch::suggested(codebase, facts) {
        Some(change) => Message {
            // A fix is one edit.
            fix: change
                .elsewhere
                .is_empty()
                .then(|| change.edit.narrowed(codebase.sources.bytes(&place.file))),
            ..Message::at(Level::Remark, place, format!("this {noun} is {verdict}: {}", change.directive))
        },
        None => Message::at(Level::Remark, place, format!("this {noun} is {verdict}, but cannot be edited")),
    };
    let in_header = codebase.project.units.iter().all(|unit| unit.source != place.file);
    let scope =
        in_header.then(|| "this holds for this unit; others that include the header may differ".to_owned());
    let notes =
        facts.reasons().into_iter().map(|why| why.message).chain(facts.notes.iter().cloned()).chain(scope);
    std::iter::once(remark).chain(notes.map(|note| Message::at(Level::Note, place, note))).collect()
}

fn refused(facts: &LoopFacts) -> impl Iterator<Item = Message> {
    let remarks = facts.reasons().into_iter().flat_map(|why| {
        let text =
            format!("this {} is {}: {}", facts.construct.noun(), verdict_name(facts.verdict()), why.message);
        let remark = Message::at(Level::Remark, &facts.location, text);
        std::iter::once(remark).chain(notes(&why, &facts.location)).collect::<Vec<_>>()
    });
    remarks.chain(why_no_stream(&facts.notes).map(|note| Message::at(Level::Note, &facts.location, note)))
}

fn warning(warning: &Warning) -> impl Iterator<Item = Message> {
    let Warning { location, reason, fix, .. } = warning;
    let edit = |fix| Edit {
        file: location.file.clone(),
        bytes: location.bytes.clone(),
        text: crate::transform::repaired(fix).into(),
    };
    let first =
        Message { fix: fix.as_ref().map(edit), ..Message::at(Level::Warning, location, &reason.message) };
    std::iter::once(first).chain(notes(reason, location))
}

fn notes(reason: &Reason, subject: &Location) -> impl Iterator<Item = Message> {
    let labels = reason.labels.iter().filter(|(_, label)| !label.is_empty());
    let help = reason.help.iter().map(|help| Message::at(Level::Note, subject, help));
    labels.map(|(place, label)| Message::at(Level::Note, place, label)).chain(help)
}

fn stages(pipeline: &Pipeline) -> impl Iterator<Item = Message> {
    pipeline.stages.iter().map(|stage| {
        let text = format!(
            "this stage costs {}{}, {:.0}% of an item; replicas: {}{}",
            if stage.cost.is_guess { "about " } else { "" },
            stage.cost.units,
            100.0 * pipeline.share(stage.cost),
            stage.replicas,
            stage.state.as_ref().map(|why| format!("; {}", why.message)).unwrap_or_default(),
        );
        Message::at(Level::Remark, &stage.location, text)
    })
}
