//! Edits that let a trial see where its time goes. None of them reaches a patch.

use super::Edit;
use crate::facts::{Construct, Location};
use itertools::Itertools;
use std::cmp::Reverse;

pub const HEADER_NAME: &str = "pragmatist_timers.h";
pub const HEADER: &str = include_str!("timers.h");
pub const SEED_VARIABLE: &str = "PRAGMATIST_RESEED";
pub const RUNTIME: &str = concat!(include_str!("timers.c"), include_str!("watch.c"));

#[derive(Clone)]
pub enum Probe {
    /// Raises a flag while the loop runs, to be sampled from outside. Costs about a nanosecond.
    Mark,
    /// Reads the clock at both ends, and sets the schedule of a `schedule(runtime)` loop. It may be told
    /// of each entry's work, as an expression.
    Timer(Option<String>),
    /// Gives the library's random generators a new seed, which depends on [`SEED_VARIABLE`].
    Reseed,
}

/// What a probe stands around.
pub struct Probed<'a> {
    pub place: &'a Location,
    pub construct: Construct,
    pub probe: Probe,
}

/// Puts each loop, unchanged and on its own lines, in a block that reports to the slot of its position.
pub fn around_loops(loops: &[Probed]) -> Vec<Edit> {
    let (mut closings, mut openings) = (Vec::new(), Vec::new());
    // Of two that start together, the outer opens first and closes last.
    let outer_first = loops.iter().enumerate().sorted_by_key(|(_, it)| Reverse(it.place.bytes.len()));
    for (slot, Probed { place, construct, probe }) in outer_first {
        let insert = |at: usize, text: String| Edit {
            file: place.file.clone(),
            bytes: at..at,
            text: text.into_bytes(),
        };
        let [opening, closing] = block(probe, slot, *construct);
        openings.push(insert(place.bytes.start, opening));
        closings.push(insert(place.bytes.end, closing));
    }
    closings.reverse();
    // Where one loop ends at the first byte of the next, its brace must come first.
    [closings, openings].concat()
}

/// Marks the loops, and watches the calls that run inside them. After the loops' slots, each call has one that
/// counts it, and one that counts how often it changed static memory.
pub fn watching(loops: &[Probed], calls: &[&Location]) -> Vec<Edit> {
    let (mut closings, mut openings) = (Vec::new(), Vec::new());
    for (at, call) in calls.iter().enumerate().sorted_by_key(|(_, it)| Reverse(it.bytes.len())) {
        let (slot, marks) = (loops.len() + 2 * at, loops.len());
        let insert =
            |at: usize, text: String| Edit { file: call.file.clone(), bytes: at..at, text: text.into() };
        let before = format!("const __UINT64_TYPE__ pragmatist_before = pragmatist_watch({slot}, {marks});");
        let after = format!("pragmatist_watched({slot}, pragmatist_before, &pragmatist_result);");
        openings.push(insert(
            call.bytes.start,
            format!("(__extension__ ({{ {before} PRAGMATIST_AUTO pragmatist_result = "),
        ));
        closings.insert(0, insert(call.bytes.end, format!("; {after} pragmatist_result; }}))")));
    }
    [closings, around_loops(loops), openings].concat()
}

/// Times an edit whose text is one expression, or one statement, which may start with a directive.
pub fn around_edit(slot: usize, edit: Edit, construct: Construct) -> Edit {
    let [opening, closing] = block(&Probe::Timer(None), slot, construct);
    Edit { text: [opening.as_bytes(), b"\n", &edit.text, closing.as_bytes()].concat(), ..edit }
}

/// Several edits of one loop, each under a timer of its own from the `first` slot on. An entry runs one of them.
pub fn in_turns(first: usize, edits: &[&Edit]) -> Option<Edit> {
    let start = edits.iter().map(|it| it.bytes.start).min()?;
    let mut text =
        format!("{{ const int pragmatist_turn_{first} = pragmatist_turn({first}, {});", edits.len())
            .into_bytes();
    for (turn, &edit) in edits.iter().enumerate() {
        let test = if turn + 1 < edits.len() {
            format!("if (pragmatist_turn_{first} == {turn})")
        } else {
            String::new()
        };
        text.extend(format!(" {} {test} ", if turn > 0 { "else" } else { "" }).bytes());
        text.extend(around_edit(first + turn, edit.clone(), Construct::Loop).text);
    }
    text.extend(b" }");
    Some(Edit { file: edits[0].file.clone(), bytes: start..edits[0].bytes.end, text })
}

fn block(probe: &Probe, slot: usize, construct: Construct) -> [String; 2] {
    let start = match probe {
        Probe::Mark => format!("PRAGMATIST_MARK({slot})"),
        Probe::Reseed => "pragmatist_reseed()".to_owned(),
        Probe::Timer(work) => {
            format!("PRAGMATIST_TIME({slot}, (double)({}))", work.as_deref().unwrap_or("0"))
        }
    };
    match construct {
        Construct::Calls => {
            // A block would end the scope of what the statements declare. No jump leaves them.
            let (start, end) = match probe {
                Probe::Timer(_) => (format!("pragmatist_start({slot}, 0)"), "stop"),
                Probe::Mark | Probe::Reseed => (format!("pragmatist_enter({slot})"), "leave"),
            };
            [format!("{start}; "), format!(" PRAGMATIST_END({slot}, pragmatist_{end});")]
        }
        Construct::Algorithm | Construct::Recursion => {
            [format!("(__extension__ ({{ {start}; "), "; }))".to_owned()]
        }
        Construct::Loop => [format!("{{ {start}; "), " }".to_owned()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::Sources;

    #[test]
    fn loops_that_touch_get_blocks_side_by_side() {
        let sources = Sources::from_iter([("/a.c".into(), b"for(;;);do;while(0);".to_vec())]);
        let [first, second] =
            [0..8, 8..20].map(|bytes| Location { file: "/a.c".into(), bytes, line: 1, column: 1 });
        let probed =
            [&first, &second].map(|place| Probed { place, construct: Construct::Loop, probe: Probe::Mark });
        let marked = sources.rewrite(&around_loops(&probed)).unwrap();
        assert_eq!(marked[0].after, b"{ PRAGMATIST_MARK(0); for(;;); }{ PRAGMATIST_MARK(1); do;while(0); }");
    }
}
