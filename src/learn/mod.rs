//! Q-learning of which candidate to run next, after NeurOMP (Saffran, Rocha and Góes). It sees states, moves and
//! rewards, never C or a process.
//!
//! A state is what a nest's runs have shown so far, and a move is one more run. Its reward is how much better
//! the patch is for it. The table learns that from the searches of earlier programs, so a new search ends as soon as
//! its moves are no longer worth a run.

mod learner;
mod moves;
mod policy;
mod records;
mod replay;
mod shares;
mod space;
mod table;
#[cfg(test)]
mod tests;
mod training;

pub use learner::{Learner, PRICE_OF_A_RUN, Proposal, Search, set_stakes};
pub use policy::Policy;
pub use records::{Observation, Records, SMALLER_EDIT_MARGIN, Survey};
pub use replay::Replay;
pub use space::{Candidate, Subspace};
