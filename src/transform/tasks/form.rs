//! The ways to write tasks that measurement chooses among.

use crate::facts::Tasks;

/// The tasks for each thread at which a recursion may be cut off. An uneven tree needs more of them.
const TASKS_FOR_A_THREAD: [u32; 3] = [256, 16, 8192];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form {
    pub tasks: u32,
    /// GCC's threads run nothing but their own tasks while they wait for one, so an uneven tree leaves cores idle.
    pub has_spare_threads: bool,
    /// A second caller may lead the compiler to split the original, and to make it slower.
    pub keeps_the_original_whole: bool,
    /// A finished item of a stream waits for its turn, and its thread does not.
    pub has_a_window: bool,
}

impl Form {
    /// The options of each, the default first. Policy files store their names.
    pub fn decisions(tasks: &Tasks) -> Vec<Vec<String>> {
        let named = |options: [&str; 2]| options.map(str::to_owned).into();
        match tasks {
            Tasks::Recursion { function, .. } => {
                let cut_offs = TASKS_FOR_A_THREAD.map(|it| format!("{it} tasks a thread")).into();
                let mut all = vec![cut_offs, named(["no spare threads", "spare threads"])];
                let runs_the_original = function.counters.is_empty() && !function.heading.is_inline;
                all.extend(runs_the_original.then(|| named(["original as it is", "original not inlined"])));
                all
            }
            Tasks::Stream(stream) => Vec::from_iter(
                stream.parked.as_ref().map(|_| named(["an item a thread", "a window of items"])),
            ),
            Tasks::Sections { .. } => Vec::new(),
        }
    }

    /// A decision without an option takes its default.
    pub fn chosen(tasks: &Tasks, options: &[usize]) -> Self {
        let (option, is_a_stream) =
            (|at: usize| options.get(at).copied().unwrap_or(0), tasks.recursion().is_none());
        Self {
            tasks: TASKS_FOR_A_THREAD[option(0)],
            has_spare_threads: option(1) > 0,
            keeps_the_original_whole: option(2) > 0,
            has_a_window: is_a_stream && option(0) > 0,
        }
    }

    /// Two calls of one recursion may take different forms, and then need two functions that open a region.
    pub fn suffix(self) -> String {
        let spare = if self.has_spare_threads { "spare_" } else { "" };
        let tasks =
            if self.tasks == TASKS_FOR_A_THREAD[0] { String::new() } else { format!("_{}", self.tasks) };
        format!("on_{spare}threads{tasks}")
    }
}
