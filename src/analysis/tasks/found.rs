//! A place with calls that could run at once, and what stands against any region there.

use crate::analysis::sites::Sites;
use crate::analysis::surroundings;
use crate::analysis::whole::{Threaded, Whole};
use crate::facts::{Construct, Reason, Refusal, Tasks};
use crate::ir::{FuncId, Node, Span};

pub struct Found<'p> {
    pub construct: Construct,
    pub function: FuncId,
    pub span: Span,
    pub code: Vec<Node<'p>>,
    pub tasks: Option<Tasks>,
    pub refusals: Vec<Refusal>,
    pub rewrite: Reason,
    pub wrappable: bool,
}

/// What keeps a parallel region from opening around this code.
pub fn obstacles(whole: &Whole, sites: &Sites, function: FuncId, code: Node) -> Vec<Refusal> {
    let (program, code) = (whole.program, Threaded::Once(code));
    let own = &program[function];
    let is_under_openmp = sites.under_openmp.contains(&function)
        || sites.constructs.iter().any(|(_, it)| it.contains(code.span()));
    let reasons = [
        (is_under_openmp, "existing OpenMP code runs it, and regions are not nested"),
        (own.constexpr, "a constexpr function may hold no OpenMP"),
        (own.instantiated, "it is in a template, whose other instantiations may differ"),
        (
            program.functions.iter().filter(|it| it.span == own.span).count() > 1,
            "several units define its function",
        ),
    ];
    let uneditable =
        reasons.into_iter().find(|(applies, _)| *applies).map(|(_, why)| Refusal::uneditable(why));
    let state = surroundings::thread_state(whole, function, code);
    uneditable.into_iter().chain(state).chain(surroundings::refusal(whole, function, code, 0)).collect()
}
