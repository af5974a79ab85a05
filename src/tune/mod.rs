//! The drivers: from a project to its analysis, and from there to a patch.

mod annotate;
mod change;
mod survey;

pub use annotate::annotate;
pub use change::{Change, edits};
pub use survey::{LoopName, Survey};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start the analysis threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("--loop {0}: no loop starts on that line\nhelp: `pragmatist analyze` lists every loop")]
    NoSuchLoop(LoopName),
}
