//! Writes the parallel form of a recursion, of calls in a row, or of a stream.

mod recursion;
mod siblings;
mod stream;

use super::layout::Layout;
use super::parts::Parts;
use super::{Edit, retouch};
use crate::facts::{Location, LoopFacts, Tasks};
use siblings::{Frame, at_once, spliced};
use std::path::Path;

/// The tasks for each thread at which a recursion may be cut off, the default first. An uneven tree needs more of them.
pub const TASKS_FOR_A_THREAD: [u32; 3] = [256, 16, 8192];

pub struct Written {
    /// In place of the calls.
    pub edit: Edit,
    pub elsewhere: Vec<Edit>,
    pub directive: String,
}

/// `None` where the facts have no tasks.
pub fn write<'a>(facts: &LoopFacts, tasks: u32, source_of: &dyn Fn(&Path) -> &'a [u8]) -> Option<Written> {
    let (Location { file, bytes, .. }, source) = (&facts.location, source_of(&facts.location.file));
    let edit = |text| Edit { file: file.clone(), bytes: bytes.clone(), text };
    Some(match facts.tasks.as_ref()? {
        Tasks::Sections { siblings, needs_main_stack } => {
            let (mut names, directive) =
                (Parts::naming(facts, source), "#pragma omp parallel sections".to_owned());
            let (opening, closing) = (vec![directive.clone(), "{".into()], vec!["}".into()]);
            // Another row may stand in the same block.
            let result = format!("{}_result", facts.location.line);
            let mut frame = Frame { opening, each: "#pragma omp section", closing, result, depth: 1 };
            if *needs_main_stack {
                let mut lines = Vec::new();
                frame.opening[0] += &format!(" if({})", names.stack_test(&mut lines));
                let inside = lines.iter().chain(&frame.opening).map(|it| format!("\t{it}"));
                frame.opening = ["{".to_owned()].into_iter().chain(inside).collect();
                (frame.closing, frame.depth) = (vec!["\t}".into(), "}".into()], 2);
            }
            Written {
                edit: edit(at_once(siblings, &frame, &[], &mut names, source)),
                elsewhere: Vec::new(),
                directive,
            }
        }
        Tasks::Stream(stream) => Written {
            edit: edit(stream::in_turns(facts, stream, source)),
            elsewhere: vec![retouch::helper_for(file, stream::TURNS, source)],
            directive: "#pragma omp parallel, with the source and the sink of its items in turn".into(),
        },
        Tasks::Recursion { function, name, declaration } => {
            let mut writer = recursion::Writer::new(facts, function, source_of(&function.definition.file));
            // Two calls may take different cut-offs.
            let suffix = if tasks == TASKS_FOR_A_THREAD[0] { String::new() } else { format!("_{tasks}") };
            let entry = writer.fresh(&format!("on_threads{suffix}"));
            let declared = declaration.map(|at| {
                let layout = Layout::around(source, &(at..at));
                let text =
                    format!("{}{}", layout.newline, layout.line(1, &writer.declaration(&entry)).trim_end());
                Edit { file: file.clone(), bytes: at..at, text: text.into() }
            });
            Written {
                elsewhere: [writer.copies(), writer.region(&entry, tasks)]
                    .into_iter()
                    .chain(declared)
                    .collect(),
                edit: edit(spliced(source, bytes, &[(name.clone(), entry.into())])),
                directive: format!(
                    "#pragma omp task in a copy of {}, about {tasks} for each thread",
                    function.name
                ),
            }
        }
    })
}
