//! Calls that stand next to each other, and whether they can run at once, before the rest of their statements.

use crate::analysis::dependence::{Conditions, Conflict, Scope, Tie};
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AccessId, AtomId, Event};
use crate::analysis::whole::Whole;
use crate::analysis::{refusal, syntax};
use crate::facts::{Branch, Ends, Obstacle, Refusal, Siblings};
use crate::ir::{
    Callee, Expr, ExprKind, FuncId, Language, Node, Quote, Span, Stmt, StmtKind, Type, short_name,
};
use itertools::Itertools;

/// Each is compared with each.
const MOST_CALLS: usize = 16;
const RELIES_ON_A_CHECK: &str = "a check may end the program, and later calls must not run before it has";

#[derive(Clone, Copy)]
pub struct Call<'p> {
    pub expr: &'p Expr,
    pub callee: FuncId,
    condition: Option<(&'p Expr, bool)>,
    is_used: bool,
    /// Its statement does nothing else, but to test the condition or to keep the result in a variable.
    is_whole: bool,
}

#[derive(Clone)]
pub struct Statement<'p> {
    pub stmt: &'p Stmt,
    pub calls: Vec<Call<'p>>,
}

/// Statements that follow each other, each with some call that is wanted.
#[derive(Clone)]
pub struct Row<'p> {
    /// The block that they are in, or the statement itself where it is all of a branch.
    pub block: &'p Stmt,
    pub statements: Vec<Statement<'p>>,
}

pub struct Finder<'a, 'p> {
    pub whole: &'p Whole<'p>,
    pub function: FuncId,
    pub is_wanted: &'a dyn Fn(&'p Expr, FuncId) -> bool,
}

impl<'p> Finder<'_, 'p> {
    /// Those with two calls or more.
    pub fn rows(&self) -> Vec<Row<'p>> {
        let (program, mut rows) = (self.whole.program, Vec::new());
        let mut visit = |block: &'p Stmt| match &block.kind {
            StmtKind::Block(stmts) if program.has_braces(block) => {
                let (mut open, mut is_labelled) = (Vec::<Statement>::new(), false);
                for stmt in stmts {
                    let found = self.statement(stmt).filter(|_| !is_labelled);
                    let goes_on = |last: &Statement| {
                        !matches!(last.stmt.kind, StmtKind::Return(_))
                            && program.are_adjacent(last.stmt.span, stmt.span)
                    };
                    if found.is_none() || !open.last().is_some_and(goes_on) {
                        rows.push(Row { block, statements: std::mem::take(&mut open) });
                    }
                    open.extend(found);
                    is_labelled = matches!(stmt.kind, StmtKind::Label(_) | StmtKind::Case(_));
                }
                rows.push(Row { block, statements: open });
            }
            StmtKind::If(_, then, otherwise) => {
                let arms = [Some(&**then), otherwise.as_deref()].into_iter().flatten();
                for arm in arms.filter(|it| !program.has_braces(it) && program.can_be_braced(block, it)) {
                    rows.extend(self.statement(arm).map(|it| Row { block: arm, statements: vec![it] }));
                }
            }
            _ => {}
        };
        Node::Stmt(&program[self.function].body).each_stmt(&mut visit);
        rows.retain(|it| it.calls().count() >= 2);
        // The statement under an `if` may be part of a longer row.
        let outer = rows.iter().map(Row::span).collect_vec();
        rows.retain(|it| !outer.iter().any(|other| *other != it.span() && other.contains(it.span())));
        rows
    }

    fn statement(&self, stmt: &'p Stmt) -> Option<Statement<'p>> {
        let (program, mut calls) = (self.whole.program, Vec::new());
        let (inner, condition) = match &stmt.kind {
            StmtKind::If(test, then, None) if self.is_repeatable(test) => {
                (syntax::flattened(then).into_iter().exactly_one().ok()?, Some((test, true)))
            }
            _ => (stmt, None),
        };
        match &inner.kind {
            StmtKind::Expr(expr) => {
                self.collect(expr, condition, &mut calls);
                if let [only] = &mut calls[..] {
                    let is_bare = std::ptr::eq(expr.without_casts(), only.expr);
                    let is_kept = matches!(&expr.kind, ExprKind::Assign { target, value }
                        if target.as_variable().is_some() && std::ptr::eq(value.without_casts(), only.expr));
                    (only.is_used, only.is_whole) = (!is_bare, is_bare || is_kept);
                }
            }
            StmtKind::Return(Some(value)) if condition.is_none() => self.collect(value, None, &mut calls),
            _ if condition.is_none() && !program.has_braces(inner) => {
                for part in syntax::flattened(inner) {
                    let StmtKind::Declare(variable, initializers) = &part.kind else { return None };
                    program[*variable].trivial.then_some(())?;
                    initializers.iter().for_each(|it| self.collect(it, None, &mut calls));
                }
            }
            _ => {}
        }
        let is_declaration = !matches!(inner.kind, StmtKind::Expr(_) | StmtKind::Return(_));
        let is_c = program[program[self.function].unit].language != Language::Cpp;
        let can_be_kept = |it: &Call| {
            !it.is_used || it.expr.ty.is_scalar() || it.expr.ty != Type::Void && (is_c || is_declaration)
        };
        let is_plain =
            !calls.is_empty() && calls.iter().all(can_be_kept) && self.has_its_own_text(stmt, &calls);
        calls.sort_by_key(|it| it.expr.span.start);
        is_plain.then_some(Statement { stmt, calls })
    }

    /// All that it evaluates stands in its text, each call once, and no destructor runs at its end.
    fn has_its_own_text(&self, stmt: &Stmt, calls: &[Call]) -> bool {
        let program = self.whole.program;
        let (mut is_plain, mut evaluations) =
            (program.is_terminated(stmt) && !program.has_directives(stmt.span), 0);
        Node::Stmt(stmt).walk(&mut |node| match node {
            Node::Stmt(inner) => is_plain &= !matches!(inner.kind, StmtKind::Deferred(_) | StmtKind::Loop(_)),
            Node::Expr(expr) => {
                is_plain &= stmt.span.contains(expr.span)
                    || matches!(expr.kind, ExprKind::Int(_) | ExprKind::Float(_));
                let is_a_call = matches!(expr.kind, ExprKind::Call { .. });
                evaluations += usize::from(is_a_call && calls.iter().any(|it| it.expr.span == expr.span));
            }
        });
        is_plain
            && evaluations == calls.len()
            && calls.iter().all(|it| !program.is_in_a_macro_call(&program[self.function], it.expr.span))
    }

    /// The calls that the expression surely makes, or makes under one test.
    fn collect(&self, expr: &'p Expr, condition: Option<(&'p Expr, bool)>, found: &mut Vec<Call<'p>>) {
        let program = self.whole.program;
        match &expr.kind {
            &ExprKind::Call { callee: Callee::Defined(callee), .. } if (self.is_wanted)(expr, callee) => {
                let mut makes_objects = false;
                Node::Expr(expr).each_stmt(&mut |_| makes_objects = true);
                // A pointer or a view could lead into a temporary.
                let keeps_pointers = matches!(expr.ty, Type::Pointer | Type::Aggregate { .. });
                // A compound literal of C would end with the task, and not with its block.
                let may_dangle = makes_objects
                    && (keeps_pointers || program[program[self.function].unit].language != Language::Cpp);
                if !may_dangle && program.naming_in_call(expr, &program[callee]).is_some() {
                    found.push(Call { expr, callee, condition, is_used: true, is_whole: false });
                }
            }
            ExprKind::Call { arguments, .. } => {
                // The address that a call gives may be a reference, which a variable of its type would copy.
                let values = arguments.iter().filter(|it| it.ty.is_scalar() && it.ty != Type::Pointer);
                values.for_each(|it| self.collect(it, condition, found))
            }
            ExprKind::Binary(_, left, right) => {
                [left, right].iter().for_each(|it| self.collect(it, condition, found))
            }
            ExprKind::Cast(value)
            | ExprKind::Unary(_, value)
            | ExprKind::Assign { value, .. }
            | ExprKind::Update { value, .. } => self.collect(value, condition, found),
            ExprKind::Conditional(test, then, otherwise)
                if condition.is_none() && self.is_repeatable(test) =>
            {
                self.collect(then, Some((test, true)), found);
                self.collect(otherwise, Some((test, false)), found);
            }
            _ => {}
        }
    }

    fn is_repeatable(&self, test: &Expr) -> bool {
        let mut only_reads = test.verbatim && test.ty.is_scalar();
        Node::Expr(test).each_expr(&mut |it| {
            only_reads &= syntax::target(it).is_none()
                && !matches!(it.kind, ExprKind::Call { .. } | ExprKind::Barrier(..) | ExprKind::Sequence(..))
        });
        only_reads
    }
}

/// The part that an access plays in a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Call(usize),
    /// It is evaluated before the calls, and again after them.
    Test,
    /// Of what is left of the statements. It surely came after so many of the calls, and now follows all.
    Rest(usize),
}

impl<'p> Row<'p> {
    pub fn calls(&self) -> impl Iterator<Item = &Call<'p>> {
        self.statements.iter().flat_map(|it| &it.calls)
    }

    pub fn span(&self) -> Span {
        let spans = self.statements.iter().map(|it| it.stmt.span);
        spans.reduce(|first, last| Span { end: last.end, ..first }).unwrap_or(self.block.span)
    }

    /// Then the statements can stay where they are.
    fn is_whole(&self) -> bool {
        self.calls().all(|it| it.is_whole)
    }

    /// Beside its calls, it only reads variables that those cannot reach.
    pub fn only_calls(&self, whole: &Whole) -> bool {
        let mut is_plain = self.calls().all(|it| it.is_whole && !it.is_used);
        for Statement { stmt, calls } in &self.statements {
            Node::Stmt(stmt).each_expr(&mut |expr| {
                is_plain &= match &expr.kind {
                    ExprKind::Load(place) => place.as_variable().is_some_and(|it| whole.is_out_of_reach(it)),
                    ExprKind::Call { .. } => calls.iter().any(|it| std::ptr::eq(it.expr, expr)),
                    ExprKind::Container(..) => false,
                    _ => syntax::target(expr).is_none(),
                }
            });
        }
        is_plain
    }

    /// Its longest stretches, from the start on, that the judge accepts.
    pub fn parts<T>(&self, mut judge: impl FnMut(&Self) -> Option<T>) -> Vec<(Self, T)> {
        let (mut found, mut start) = (Vec::new(), 0);
        while start < self.statements.len() {
            let mut longest = None;
            for end in start + 1..=self.statements.len() {
                let part = Self { block: self.block, statements: self.statements[start..end].to_vec() };
                if part.calls().count() >= 2 {
                    let Some(verdict) = (part.calls().count() <= MOST_CALLS).then(|| judge(&part)).flatten()
                    else {
                        break;
                    };
                    longest = Some((part, verdict));
                }
            }
            start += longest.as_ref().map_or(1, |(part, _)| part.statements.len());
            found.extend(longest);
        }
        found
    }

    /// What stands against running the calls at once, and what must hold for it. The region has executed the row.
    pub fn judge(
        &self,
        region: &Region<'p>,
        is_exempt: impl Fn(&Access) -> bool,
    ) -> (Vec<Refusal>, Conditions) {
        let (trace, span, mut conditions) = (&region.trace, self.span(), Conditions::default());
        let mut refusals = trace
            .events
            .iter()
            .filter(|it| self.minds(it))
            .map(|it| refusal::of_event(region.program, it))
            .collect_vec();
        refusals.extend(self.lost_name(region));
        refusals.extend(check_in(region.whole, self.statements.iter().map(|it| Node::Stmt(it.stmt))));
        let is_inside = |id: &AccessId| span.contains(trace[*id].span_in_loop()) && !is_exempt(&trace[*id]);
        let accesses = trace.access_ids().filter(is_inside).collect_vec();
        let first_counter = accesses.iter().filter_map(|&id| trace[id].counters.get(1).copied()).min();
        let first_counter = first_counter.unwrap_or(AtomId(u32::MAX));
        let scope = |first: Part, second: Part| {
            let may_meet = match (first, second) {
                (Part::Call(call), Part::Rest(after)) | (Part::Rest(after), Part::Call(call)) => {
                    call >= after
                }
                (Part::Rest(_), Part::Rest(_)) => false,
                _ => first != second,
            };
            may_meet.then_some(Scope::Once(first_counter))
        };
        for tie in region.ties(&accesses, |id| self.part_of(&trace[id]), scope) {
            match tie {
                Tie::Conflict(conflict) => refusals.push(meeting(region, &conflict)),
                Tie::Guarded(.., needs) => conditions.extend(needs),
            }
        }
        (refusals, conditions)
    }

    /// A side effect is harmless outside the row, and in a call that takes the last results.
    fn minds(&self, event: &Event) -> bool {
        match event {
            Event::Leaves(..) => false,
            Event::Effect(effect, call) => {
                let place = call.unwrap_or(effect.span);
                let last = self.statements.last().into_iter().flat_map(|it| &it.calls);
                let follows = { last }.all(|it| place.contains(it.expr.span) && place != it.expr.span);
                self.span().contains(place) && !follows
            }
            Event::OpenMp(place) => self.span().contains(*place),
            Event::Unsupported(..) | Event::Output(_) | Event::Exit(_) => true,
        }
    }

    /// A call moves before the declarations of the row, so it may name none of them, not even for its size.
    fn lost_name(&self, region: &Region) -> Option<Refusal> {
        let (program, macros) = (region.program, region.whole.names_in_macros());
        let tests = self.calls().filter_map(|it| Some(it.condition?.0.span));
        let moved = self.calls().map(|it| it.expr.span).chain(tests).collect_vec();
        let is_needed = |stmt: &Stmt| {
            let StmtKind::Declare(variable, _) = stmt.kind else { return false };
            moved
                .iter()
                .any(|&it| program.may_name(&program[region.function], it, &program[variable].name, macros))
        };
        let mut declared = self.statements.iter().flat_map(|it| syntax::flattened(it.stmt));
        declared
            .any(is_needed)
            .then(|| Refusal::uneditable("a call names what is declared with an earlier call"))
    }

    fn part_of(&self, access: &Access) -> Part {
        let (place, is_whole) = (access.span_in_loop(), self.is_whole());
        let mut calls = self.statements.iter().flat_map(|own| own.calls.iter().map(|it| (own.stmt.span, it)));
        let moves = |(statement, call): (Span, &Call)| {
            if is_whole || !call.is_used { statement } else { call.expr.span }.contains(place)
        };
        if let Some(at) = calls.clone().position(moves) {
            return Part::Call(at);
        }
        if self.calls().any(|it| it.condition.is_some_and(|(test, _)| test.span.contains(place))) {
            return Part::Test;
        }
        let user = access.assignment.filter(|_| access.call.is_none()).map_or(place, |it| it.span);
        let follows =
            |(statement, call): (Span, &Call)| statement.end <= place.start || user.contains(call.expr.span);
        Part::Rest(calls.position(|it| !follows(it)).unwrap_or(usize::MAX))
    }

    pub fn written(&self, whole: &Whole) -> Siblings {
        let program = whole.program;
        let branch = |stmt: &Stmt, call: &Call| {
            let callee = &program[call.callee];
            let real = call.expr.ty.name().filter(|_| call.expr.ty.is_floating()).map(Quote::name);
            Branch {
                callee: short_name(callee).to_owned(),
                call: call.expr.span.range(),
                whole: call.is_whole.then(|| stmt.span.range()),
                is_used: call.is_used,
                result: real.or_else(|| program.heading_of(callee)?.result),
                condition: call.condition.map(|(test, answer)| (test.span.range(), answer)),
            }
        };
        let branches = self.statements.iter().flat_map(|own| own.calls.iter().map(|it| branch(own.stmt, it)));
        Siblings {
            bytes: self.span().range(),
            needs_braces: !program.has_braces(self.block),
            branches: branches.collect(),
        }
    }
}

/// A later call may rely on a check that an earlier one makes, and crash before that has failed.
pub fn check_in<'p>(whole: &'p Whole, code: impl IntoIterator<Item = Node<'p>>) -> Option<Refusal> {
    Some(Obstacle::Unsupported(RELIES_ON_A_CHECK).at(whole.program, whole.check_in(code)?, "this may fail"))
}

fn meeting(region: &Region, conflict: &Conflict) -> Refusal {
    let [write, other] = [conflict.write, conflict.other].map(|it| &region.trace[it]);
    let name = |it: &Access| region.program.excerpt(it.span_in_loop()).unwrap_or_else(|| region.describe(it));
    let is_a_scalar = |it: &Access| {
        region.atoms.variable(it.location.base).is_some_and(|it| region.program[it].ty.is_scalar())
    };
    let is_certain =
        conflict.is_certain() || write.location.base == other.location.base && is_a_scalar(write);
    let label = |it: &Access, verb: &str| match region.named_variable(it) {
        Some(variable) => format!("{verb} `{}`", region.program[variable].name),
        None => format!("{verb} it"),
    };
    let ends = Ends { written: name(write), touched: name(other) };
    let obstacle = Obstacle::CallsMeet(ends, is_certain);
    let uses = label(other, if other.write { "writes" } else { "reads" });
    refusal::showing(region, obstacle, &[(write, &label(write, "writes")), (other, &uses)])
}
