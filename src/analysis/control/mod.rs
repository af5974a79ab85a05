//! The shapes of loop that can be given to OpenMP:
//!
//! - `for (i = a; i < b; i += c)`, with any ordering test or `!=`, for integers, pointers and iterators;
//! - a range-for over a container that can be indexed;
//! - a standard algorithm over such a container;
//! - what rewriting makes of the first: `while` and `do` with the step last, a missing or compound
//!   init, further steps after a comma, and `i + k < b`;
//! - a walk along a list, `p = p->next`;
//! - any other header that can be run without its body, to count.

mod count;
mod counted;
mod known;
mod parts;
mod progression;
mod tally;

use super::dependence::Scope;
use super::region::LoopRegion;
use super::symbolic::{AtomKind, Phase, is_repeatable};
use super::whole::Whole;
use super::{refusal, syntax};
use crate::facts::{Expression, Header, HeaderForm, Obstacle, Order, Refusal, UnitHeader};
use crate::ir::{BinaryOp, Class, Expr, ExprKind, Loop, LoopKind, Node, Span, Stmt, StmtKind, Type, VarId};
use parts::{init_statement, quote};
pub use parts::{sole_start, step_amount};

pub struct Control<'p> {
    pub index: VarId,
    pub motion: Motion<'p>,
    /// The assignment that moves the index on.
    pub step: &'p Expr,
    other_steps: Vec<&'p Expr>,
    /// The body's last statement, when that is the step.
    absorbed: Option<&'p Stmt>,
}

pub enum Motion<'p> {
    /// The test is `index + lead op bound`.
    Counted {
        op: BinaryOp,
        lead: i128,
        bound: &'p Expr,
    },
    Range,
    List,
}

/// A form checked against what the loop does.
#[derive(Clone, Default)]
pub struct Counting {
    pub header: Header,
    /// That it runs at least once, in the loop's own words.
    pub entry: Option<Expression>,
    /// OpenMP would count differently from C if it did not run at all.
    pub needs_entry: bool,
    /// It runs its first iteration without a test.
    pub tests_last: bool,
    pub order: Option<Order>,
    /// What must hold for OpenMP to count as C does.
    pub tests: Vec<Expression>,
}

impl LoopRegion<'_> {
    pub fn unit_header(&self, counting: &Counting, index: VarId) -> Option<UnitHeader> {
        let (declared, source) = (&self.program[index], self.source);
        let numbering = counting.header.numbering.as_ref().filter(|it| it.step.is_none())?;
        let Expression::Binary(test, start, bound) = counting.entry.clone()? else { return None };
        let bytes = self.program.header_of(source)?;
        let is_plain = counting.header.form == HeaderForm::Canonical
            && declared.class == Class::Number
            && numbering.start.as_ref() == Some(&start)
            && test != BinaryOp::Ne;
        is_plain.then(|| UnitHeader {
            bytes: bytes.range(),
            index: declared.name.clone(),
            index_type: declared.quote_type(),
            declares_index: source.span.contains(declared.span),
            start: *start,
            test,
            bound: *bound,
            rises: numbering.rises,
        })
    }
}

impl<'p> Control<'p> {
    pub fn of(whole: &Whole<'p>, source: &'p Loop) -> Result<Self, Refusal> {
        let refuse = |why, span: Span| Obstacle::NotCounted(why).at(whole.program, span, "here");
        let header = source
            .condition
            .as_ref()
            .map_or(Span { end: source.span.start + 1, ..source.span }, |condition| condition.span);
        let last = syntax::flattened(&source.body)
            .pop()
            .filter(|_| source.step.is_none() && !syntax::has_continue(source));
        let steps = match (&source.step, last.map(|last| &last.kind)) {
            (Some(step), _) => syntax::comma_parts(step),
            (None, Some(StmtKind::Expr(step))) => vec![step],
            _ => Vec::new(),
        };
        let condition = source.condition.as_ref().ok_or_else(|| refuse("it has no test", header))?;
        let tested = |step: &&Expr| {
            syntax::target(step)
                .and_then(Expr::as_variable)
                .filter(|&index| syntax::mentions(Node::Expr(condition), index))
        };
        if source.kind == (LoopKind::Range { contiguous: false }) {
            return Err(refuse("its container cannot be indexed, or has checked iterators", header));
        }
        let (step, index) = steps.iter().find_map(|step| Some((*step, tested(step)?))).ok_or_else(|| {
            refuse("no variable of its test is stepped at the end of each iteration", header)
        })?;
        let later = steps.iter().skip_while(|other| !std::ptr::eq(**other, step)).skip(1);
        if let Some(late) = later.copied().find(|other| syntax::mentions(Node::Expr(other), index)) {
            return Err(refuse("a later step uses the index's next value", late.span));
        }
        let other_steps: Vec<&Expr> = steps.into_iter().filter(|other| !std::ptr::eq(*other, step)).collect();
        if !other_steps.is_empty() && syntax::has_continue(source) {
            return Err(refuse("it has several steps and a `continue`", step.span));
        }
        let motion = match &step.kind {
            _ if matches!(source.kind, LoopKind::Range { .. } | LoopKind::Algorithm(_)) => Motion::Range,
            ExprKind::Assign { value, .. }
                if step.ty == Type::Pointer
                    && matches!(&value.without_casts().kind, ExprKind::Load(link) if matches!(link.kind, ExprKind::Field(..))) =>
            {
                Motion::List
            }
            _ => counted(condition, index)
                .ok_or_else(|| refuse("its test does not compare the index with a bound", header))?,
        };
        Ok(Self { index, motion, step, other_steps, absorbed: last })
    }

    pub fn cursor(&self) -> Option<VarId> {
        matches!(self.motion, Motion::List).then_some(self.index)
    }

    pub fn check(&self, region: &LoopRegion<'p>) -> Result<Counting, Refusal> {
        let base = region.base_of(self.index);
        let is_step = |assignment: Option<&Expr>| {
            assignment.is_some_and(|assignment| std::ptr::eq(assignment, self.step))
        };
        let writes =
            region.trace.accesses.iter().filter(|access| access.write && access.phase != Phase::Init);
        let strays = writes.filter(|write| write.location.base == base && !is_step(write.assignment));
        if let Some(stray) = strays.min_by_key(|write| write.is_only_possible()) {
            let (obstacle, label) = match stray.is_only_possible() {
                true => {
                    (Obstacle::NotCounted("a call gets the address of its index, and may change it"), "here")
                }
                false => (Obstacle::IndexChanged(region.describe(stray)), "changed here"),
            };
            return Err(refusal::showing(region, obstacle, &[(stray, label)]));
        }
        let declared = &region.program[self.index];
        let refuse = |why| Obstacle::NotCounted(why).at(region.program, self.step.span, "here");
        if region.run.last.as_ref().is_some_and(|last| region.atoms.interval(last).1 < 0) {
            return Err(refuse("its test fails at once"));
        }
        if region.trace.bypassed.contains(&self.index) {
            return Err(refuse("its index is also reached by a callee, or through a pointer"));
        }
        if region.whole.pointers.address_taken(self.index)
            && region.has_an_identity(region.base_of(self.index))
        {
            return Err(refuse("the address of its index is kept or compared"));
        }
        if declared.owner().is_some_and(|owner| owner != region.function) || declared.reference {
            return Err(refuse("its index belongs to another function"));
        }
        if !region.source.span.contains(declared.span) && !region.is_nameable(self.index) {
            return Err(refuse("its index has no plain name here"));
        }
        if self.is_steered_by_body(region) {
            return Err(refuse("its bound or step changes as it runs"));
        }
        if self.may_step_by_inner_name(region) {
            return Err(refuse("its step may use a name that its body declares"));
        }
        if region.source.condition.as_ref().is_some_and(|condition| !is_repeatable(region.whole, condition)) {
            return Err(refuse("its test has an effect"));
        }
        let header = Header {
            body: region.source.body.span.range(),
            absorbed: self.absorbed.map(|last| last.span.range()),
            in_block: region.whole.scopes(region.function).stands_in_a_block(region.source),
            ..Header::default()
        };
        if let Some(algorithm) = region.source.algorithm() {
            let in_block = header.in_block || region.source.is_an_expression();
            let header = Header { form: HeaderForm::Algorithm(algorithm), in_block, ..header };
            return match changes_the_program_first(region) {
                true => Err(refuse("its arguments have an effect; store them first")),
                false => Ok(Counting { header, ..Counting::default() }),
            };
        }
        match self.motion {
            Motion::Range if !is_range_repeatable(region) => Err(refuse(
                "each thread would evaluate its range, which has an effect; store the range first",
            )),
            Motion::Range => Ok(Counting { header, ..Counting::default() }),
            Motion::List => self.check_list(region, header).map_err(refuse),
            Motion::Counted { op, lead, bound } => {
                self.check_counted(region, header, op, lead, bound).map_err(refuse)
            }
        }
    }

    /// OpenMP reads the test and the step once, before any iteration and outside the body's scope.
    fn is_steered_by_body(&self, region: &LoopRegion<'p>) -> bool {
        let declared = syntax::declared_variables(region.source);
        let inside = declared.into_iter().filter(|&variable| !region.program[variable].hidden);
        let accesses = || region.trace.accesses.iter().filter(|access| access.phase != Phase::Init);
        let mut steering = accesses().filter(|read| {
            let in_header = read.phase == Phase::Condition || self.step.span.contains(read.span_in_loop());
            in_header
                && !read.write
                && region.trace.variable(read.location.base).is_some_and(|it| it != self.index)
        });
        inside.into_iter().any(|variable| syntax::mentions(Node::Expr(self.step), variable))
            || steering.any(|read| {
                let mut writes =
                    accesses().filter(|write| write.write && write.location.base == read.location.base);
                writes.any(|write| region.independence(write, read, Scope::Any).is_err())
            })
    }

    /// A step that moves from the body to the header leaves the scope of the body's constants and types.
    fn may_step_by_inner_name(&self, region: &LoopRegion<'p>) -> bool {
        let program = region.program;
        let written = step_amount(self.step, self.index).unwrap_or(self.step);
        // The 1 of `++` has the place of its operand.
        let is_increment = syntax::target(self.step).is_some_and(|index| {
            index.verbatim && index.span == written.span && index.span != self.step.span
        });
        let shadows_for_a_macro = || {
            let (names, declared) = (program.names_in_macros(), syntax::declared_variables(region.source));
            declared.into_iter().any(|it| names.contains(&program[it].name))
        };
        self.absorbed.is_some()
            && !is_increment
            && syntax::has_lost_name(program, written)
            && (syntax::may_use_inner_name(program, region.source, written) || shadows_for_a_macro())
    }

    fn check_list(&self, region: &LoopRegion<'p>, header: Header) -> Result<Counting, &'static str> {
        let next = region.trace.next_node.as_ref().and_then(|next| region.atoms.kind_of(next));
        if !matches!(next, Some(AtomKind::Load { base, .. }) if region.atoms.get(base).kind == AtomKind::Node)
        {
            return Err("the loop may change the links that it follows");
        }
        let mut tested = region
            .trace
            .accesses
            .iter()
            .filter(|access| access.phase == Phase::Condition && !region.is_local(access));
        if !tested
            .all(|read| read.location.base == region.base_of(self.index) || read.assumed_stable.is_some())
        {
            return Err("its test reads what the loop changes");
        }
        if region.source.kind == LoopKind::Do || !self.other_steps.is_empty() {
            return Err("it does more than walk a list");
        }
        if region.whole.may_end_the_program(region.source) {
            return Err("a check in its body may be what keeps it from following a bad link");
        }
        let test = quote(region, region.source.condition.as_ref().ok_or(FROM_A_MACRO)?)?;
        let cursor = region.program[self.index].name.clone();
        let form = HeaderForm::List { cursor, test, step: quote(region, self.step)? };
        Ok(Counting {
            header: Header { form, hoisted: init_statement(region)?, ..header },
            ..Counting::default()
        })
    }
}

const FROM_A_MACRO: &str = "part of its header comes from a macro";

fn counted(condition: &Expr, index: VarId) -> Option<Motion<'_>> {
    let ExprKind::Binary(op, left, right) = &condition.without_casts().kind else { return None };
    let lead = |side: &Expr| match &side.kind {
        _ if syntax::is_value_of(side, index) => Some(0),
        ExprKind::Binary(BinaryOp::Add, value, lead)
            if syntax::is_value_of(value, index) && side.ty.holds(value.without_casts().ty) =>
        {
            match lead.without_casts().kind {
                ExprKind::Int(lead @ 1..=1024) => Some(lead),
                _ => None,
            }
        }
        _ => None,
    };
    let (op, lead, bound) =
        lead(left).map(|lead| (*op, lead, right)).or_else(|| Some((op.mirrored(), lead(right)?, left)))?;
    (op.is_comparison() && !syntax::mentions(Node::Expr(bound), index)).then_some(Motion::Counted {
        op,
        lead,
        bound,
    })
}

/// Its init does more than fill hidden variables.
fn changes_the_program_first(region: &LoopRegion) -> bool {
    let mut writes =
        region.trace.accesses.iter().filter(|it| it.write && it.phase == Phase::Init && !region.is_local(it));
    writes.any(|write| region.variable_of(write).is_none_or(|it| !region.program[it].hidden))
}

fn is_range_repeatable(region: &LoopRegion) -> bool {
    let mut repeatable = true;
    region.source.init.iter().for_each(|init| {
        Node::Stmt(init).each_expr(&mut |expr| {
            repeatable &= !matches!(expr.kind, ExprKind::Call { .. }) || is_repeatable(region.whole, expr)
        });
    });
    repeatable
}
