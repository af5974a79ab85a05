//! Symbolic execution of one iteration of a loop, or of a block, with its callees inlined.
//!
//! Every value is a polynomial over atoms, and every access is a base address plus a polynomial.
//! Reads of memory that the iteration has not written are first assumed to see a value that the loop
//! never changes; a run is repeated without that assumption for each read that a write may reach.

mod alias;
mod arithmetic;
mod atom;
mod calls;
mod changing;
mod checks;
mod choice;
mod code;
mod executor;
mod exhaustion;
mod expressions;
mod guard;
mod loops;
mod memory;
mod naming;
mod paths;
mod poly;
mod sources;
mod stability;
mod state;
mod statements;
mod trace;
mod unsequenced;
mod untaken;
mod written;

pub use alias::{Aliasing, Meeting, fail_gcd_test};
pub use atom::{AtomKind, Atoms, GREATEST_POWER, Interval, Notes, UNBOUNDED};
pub use code::Code;
pub use executor::{Inlining, Setup, SideEffects, execute};
pub use naming::{is_nameable, is_repeatable};
pub use poly::{AtomId, Monomial, Poly};
pub use trace::*;
