//! Writes the parallel form of a recursion, of calls in a row, or of a stream.

mod form;
mod recursion;
mod siblings;
mod stream;
#[cfg(test)]
mod tests;

pub use form::Form;

use super::layout::Layout;
use super::parts::Parts;
use super::{Edit, retouch};
use crate::facts::{Location, LoopFacts, Tasks};
use siblings::{Frame, at_once, spliced};
use std::path::Path;

pub struct Written {
    /// In place of the calls.
    pub edit: Edit,
    pub elsewhere: Vec<Edit>,
    pub directive: String,
}

/// With these options for the decisions of [`Form`]. `None` where the facts have no tasks.
pub fn write<'a>(
    facts: &LoopFacts,
    options: &[usize],
    source_of: &dyn Fn(&Path) -> &'a [u8],
) -> Option<Written> {
    let (Location { file, bytes, .. }, source) = (&facts.location, source_of(&facts.location.file));
    let edit = |text| Edit { file: file.clone(), bytes: bytes.clone(), text };
    let tasks = facts.tasks.as_ref()?;
    let form = Form::chosen(tasks, options);
    Some(match tasks {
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
        Tasks::Stream(stream) => {
            let parked = stream.parked.as_deref().filter(|_| form.has_a_window);
            let helpers = [Some(stream::TURNS), parked.map(|_| stream::WINDOW)].into_iter().flatten();
            let window = parked.map_or("", |_| ", and a window of finished items");
            Written {
                edit: edit(stream::in_turns(facts, stream, parked, source)),
                elsewhere: helpers.map(|it| retouch::helper_for(file, it, source)).collect(),
                directive: format!(
                    "#pragma omp parallel, with the source and the sink of its items in turn{window}"
                ),
            }
        }
        Tasks::Recursion { function, name, declaration } => {
            let mut writer = recursion::Writer::new(facts, function, source_of(&function.definition.file));
            let entry = writer.fresh(&form.suffix());
            let declared = declaration.map(|at| {
                let layout = Layout::around(source, &(at..at));
                let text =
                    format!("{}{}", layout.newline, layout.line(1, &writer.declaration(&entry)).trim_end());
                Edit { file: file.clone(), bytes: at..at, text: text.into() }
            });
            Written {
                elsewhere: std::iter::once(writer.copies())
                    .chain(writer.region(&entry, form))
                    .chain(declared)
                    .chain(writer.members(&entry, source_of))
                    .chain(form.keeps_the_original_whole.then(|| writer.without_inlining()))
                    .collect(),
                edit: edit(spliced(source, bytes, &[(name.clone(), entry.into())])),
                directive: format!(
                    "#pragma omp task in a copy of {}, about {} for each thread{}{}",
                    function.name,
                    form.tasks,
                    if form.has_spare_threads { ", with spare threads" } else { "" },
                    if form.keeps_the_original_whole { ", and the original not inlined" } else { "" },
                ),
            }
        }
    })
}
