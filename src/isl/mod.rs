//! A small safe wrapper over isl. Each handle has one owner, and none outlives its context.
#![allow(unsafe_code)]

mod ast;
mod formula;
mod relation;
mod scheduler;
mod set;

pub use ast::{Ast, Operator, Term};
pub use relation::{Condition, Points, Relation};
pub use scheduler::{Hyperplane, outermost_band};
pub use set::{Constraint, Set};

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
mod ffi {
    include!(concat!(env!("OUT_DIR"), "/isl.rs"));
}

use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::mpsc;
use std::time::Duration;

/// isl ran out of its allowance of work, or rejected its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GaveUp;

pub type Result<T> = std::result::Result<T, GaveUp>;

/// An isl context. It stays on the thread that made it.
pub struct Context(NonNull<ffi::isl_ctx>);

impl Context {
    pub fn new() -> Result<Self> {
        // SAFETY: allocation has no preconditions, and null is checked.
        let raw = NonNull::new(unsafe { ffi::isl_ctx_alloc() }).ok_or(GaveUp)?;
        // SAFETY: the context is live. With this option an error returns null and prints nothing.
        unsafe { ffi::isl_options_set_on_error(raw.as_ptr(), ffi::ISL_ON_ERROR_CONTINUE as i32) };
        Ok(Self(raw))
    }

    /// Starts a new allowance: after this many steps every operation gives up.
    pub fn allow(&self, operations: u64) {
        // SAFETY: the context is live.
        unsafe {
            ffi::isl_ctx_reset_error(self.0.as_ptr());
            ffi::isl_ctx_reset_operations(self.0.as_ptr());
            ffi::isl_ctx_set_max_operations(self.0.as_ptr(), operations);
        }
    }

    /// Does some work, in which every operation gives up once the time is over. One step can take long
    /// when its numbers grow, so an allowance of steps alone does not bound the time.
    pub fn within<T>(&self, time: Duration, work: impl FnOnce() -> T) -> T {
        let context = &AtomicPtr::new(self.0.as_ptr());
        let (working, finished) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if finished.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout) {
                    // SAFETY: the context outlives this scope. The call only raises a flag that isl polls,
                    // and is made to interrupt a running operation.
                    unsafe { ffi::isl_ctx_abort(context.load(Ordering::Relaxed)) }
                }
            });
            let _working = working;
            work()
        })
    }

    /// Fails once anything has gone wrong within the allowance, since a result may then be partial.
    pub fn check(&self) -> Result<()> {
        // SAFETY: the context is live.
        let error = unsafe { ffi::isl_ctx_last_error(self.0.as_ptr()) };
        if error == ffi::isl_error_isl_error_none { Ok(()) } else { Err(GaveUp) }
    }

    fn truth(&self, answer: ffi::isl_bool) -> Result<bool> {
        self.check()?;
        if answer < 0 { Err(GaveUp) } else { Ok(answer > 0) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every handle borrows the context, so none is left.
        unsafe { ffi::isl_ctx_free(self.0.as_ptr()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_gives_up_when_its_time_is_over() {
        let context = Context::new().unwrap();
        let works = || Condition::parse(&context, "[n] -> { : n > 2 }").is_ok();
        assert!(context.within(Duration::MAX, works));
        context.within(Duration::ZERO, || while works() {});
        assert_eq!(context.check(), Err(GaveUp));
    }
}
