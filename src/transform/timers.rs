//! Edits that let a trial see where its time goes. None of them reaches a patch.

use super::Edit;
use crate::facts::Location;

pub const HEADER_NAME: &str = "pragmatist_timers.h";
pub const HEADER: &str = include_str!("timers.h");
pub const RUNTIME: &str = include_str!("timers.c");

#[derive(Clone)]
pub enum Probe {
    /// Raises a flag while the loop runs, to be sampled from outside. Costs about a nanosecond.
    Mark,
    /// Reads the clock at both ends, and sets the schedule of a `schedule(runtime)` loop. It may be told
    /// of each entry's work, as an expression.
    Timer(Option<String>),
}

/// Puts each loop, unchanged and on its own lines, in a block that reports to the slot of its position.
pub fn around_loops(loops: &[(&Location, Probe)]) -> Vec<Edit> {
    let insert = |place: &Location, at: usize, text: String| Edit {
        file: place.file.clone(),
        bytes: at..at,
        text: text.into_bytes(),
    };
    // Where one loop ends at the first byte of the next, its brace must come first.
    let closings = loops.iter().map(|(place, _)| insert(place, place.bytes.end, " }".into()));
    let openings = loops.iter().enumerate();
    let openings =
        openings.map(|(slot, (place, probe))| insert(place, place.bytes.start, opening(probe, slot)));
    closings.chain(openings).collect()
}

/// Times an edit whose text is one statement, which may start with a directive.
pub fn around_edit(slot: usize, edit: Edit) -> Edit {
    Edit { text: [opening(&Probe::Timer(None), slot).as_bytes(), b"\n", &edit.text, b" }"].concat(), ..edit }
}

fn opening(probe: &Probe, slot: usize) -> String {
    match probe {
        Probe::Mark => format!("{{ PRAGMATIST_MARK({slot}); "),
        Probe::Timer(work) => {
            format!("{{ PRAGMATIST_TIME({slot}, (double)({})); ", work.as_deref().unwrap_or("0"))
        }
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
        let marked =
            sources.rewrite(&around_loops(&[(&first, Probe::Mark), (&second, Probe::Mark)])).unwrap();
        assert_eq!(marked[0].after, b"{ PRAGMATIST_MARK(0); for(;;); }{ PRAGMATIST_MARK(1); do;while(0); }");
    }
}
