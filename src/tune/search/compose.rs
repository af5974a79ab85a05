//! Puts perforated loops together with the exact changes in and around them.

use crate::codebase::{Codebase, related};
use crate::facts::LoopFacts;
use crate::patch::Change;
use crate::transform::perforate::perforate;
use crate::transform::{self, Edit};
use crate::tune::pick::Pick;
use crate::tune::techniques::perforation::Perforated;
use itertools::Itertools;

/// No two of the perforated loops may be related. `None` if one of them cannot be written.
pub fn compose(codebase: &Codebase, exact: &[Pick], perforated: &[Perforated]) -> Option<Vec<Change>> {
    let (mut changes, mut around) = (Vec::new(), Vec::new());
    for pick in exact {
        let facts = codebase.facts(pick.change.at);
        let near = perforated.iter().filter(|it| related(it.facts, facts)).collect_vec();
        let holds_one = near.iter().any(|it| facts.encloses.contains(&it.facts.id));
        let clashes = |it: &&Perforated| {
            it.approximation.threads.is_some()
                || it.facts.id == facts.id
                || holds_one && it.rescales_an_array()
        };
        match &pick.choice {
            _ if near.iter().any(clashes) => {}
            _ if !holds_one => changes.push(pick.change.clone()),
            Some(choice) if transform::admits_inner_edits(facts, choice) => around.push((facts, choice)),
            _ => {}
        }
    }
    for Perforated { facts, approximation } in perforated {
        let directive =
            format!("approximate: {}", approximation.describe(facts.skippable.as_ref()?.as_ref().ok()?));
        let write = |inner: &[Edit]| {
            perforate(facts, approximation, inner, codebase.sources.bytes(&facts.location.file))
        };
        let change = enclose(codebase, facts, &mut changes, directive, write)?;
        changes.push(Change { approximate: true, ..change });
    }
    for (facts, choice) in around {
        let write = |inner: &[Edit]| {
            Some(transform::parallelize(facts, choice, inner, codebase.sources.bytes(&facts.location.file)))
        };
        let change = enclose(codebase, facts, &mut changes, transform::directive(facts, choice), write)?;
        changes.push(change);
    }
    Some(changes)
}

/// A change of the loop that takes over those of the others that lie in its text.
fn enclose(
    codebase: &Codebase,
    facts: &LoopFacts,
    others: &mut Vec<Change>,
    directive: String,
    write: impl Fn(&[Edit]) -> Option<Edit>,
) -> Option<Change> {
    let inside = others.extract_if(.., |other| other.edit.lies_in(&facts.location)).collect_vec();
    let edits = inside.iter().map(|change| change.edit.clone()).collect_vec();
    let edit = write(&edits)?;
    // An inner edit that touches what the outer one does is left out, and the patch would not be as described.
    let is_included = |at: usize| write(&[&edits[..at], &edits[at + 1..]].concat()).as_ref() != Some(&edit);
    let described = inside
        .iter()
        .map(|it| format!("{} at {}", it.directive, codebase.place(&codebase.facts(it.at).location)));
    (0..edits.len()).all(is_included).then(|| Change {
        at: facts.id,
        edit: edit.clone(),
        elsewhere: inside.iter().flat_map(|change| change.elsewhere.clone()).collect(),
        directive: std::iter::once(directive).chain(described).join("; "),
        proven: inside.iter().all(|change| change.proven),
        approximate: inside.iter().any(|change| change.approximate),
    })
}
