//! An ordered part that ends the body can be a loop of its own. The rest then runs a block of iterations in parallel,
//! and keeps the numbers that the part needs.

use crate::analysis::control::Control;
use crate::analysis::region::LoopRegion;
use crate::analysis::syntax;
use crate::facts::{HandedOn, OrderedPart, Plan, Sharing, Split};
use crate::ir::{Class, Node, Span, Stmt, StmtKind, Type, VarId};
use itertools::Itertools;

/// What the numbers of a block may take from the stack.
const MOST_BYTES: u64 = 32 << 10;
const MOST_NUMBERS: usize = 6;
const MOST_RECORD_BYTES: u64 = 256;

/// The clauses of the first loop must hand nothing on from block to block, and hide nothing from the second.
pub(super) fn suits(plan: &Plan, split: &Split) -> bool {
    let is_private =
        |name: &String| plan.variables.iter().any(|it| it.name == *name && it.options == [Sharing::Private]);
    let is_handed_on = |name: &String| split.handed_on.iter().any(|it| it.name == *name);
    plan.buffers.is_empty()
        && plan.thread_private.is_empty()
        && split.handed_on.iter().all(|it| it.declared_const.is_some() || is_private(&it.name))
        && plan.variables.iter().all(|it| {
            it.name == split.header.index
                || it.options[0] == Sharing::Shared && !is_handed_on(&it.name)
                || is_private(&it.name)
        })
}

impl LoopRegion<'_> {
    /// From the statement of the body in which the place starts, to the body's end.
    pub(super) fn rest_of_body(&self, place: Span) -> Option<Span> {
        let statements = self.statements_of_body();
        let first = statements.iter().find(|it| it.span.end > place.start)?;
        Some(Span { end: statements.last()?.span.end, ..first.span })
    }

    fn statements_of_body(&self) -> &[Stmt] {
        match &self.source.body.kind {
            StmtKind::Block(stmts) if self.program.has_braces(&self.source.body) => stmts,
            _ => std::slice::from_ref(&self.source.body),
        }
    }

    pub(super) fn split(&self, control: &Control, part: &OrderedPart, is_needed: bool) -> Option<Split> {
        let (program, source) = (self.program, self.source);
        let header = self.unit_header(&control.check(self).ok()?, control.index).filter(|it| it.rises)?;
        let span = Span { start: part.bytes.start as u32, end: part.bytes.end as u32, ..source.span };
        // A whole block would run before the first of its checks.
        let rest = self.statements_of_body().iter().filter(|it| it.span.end > span.start);
        self.whole.check_in(rest.map(Node::Stmt)).is_none().then_some(())?;
        let mut ends_a_life = false;
        Node::Stmt(&source.body).each_stmt(&mut |it| {
            ends_a_life |= matches!(it.kind, StmtKind::Deferred(_)) && !span.contains(it.span)
        });
        let is_plain = self.rest_of_body(span) == Some(span)
            && !ends_a_life
            // The block would lie in every frame.
            && !self.whole.calls.is_recursive(self.function)
            && !syntax::has_continue(source)
            && syntax::labels(source).is_empty()
            && !program.declares_untraced_names(source)
            && !program.has_directives(source.span)
            && !program.functions.iter().any(|it| source.body.span.contains(it.span));
        let inputs = self
            .inputs_of_part(part, span, control.index)
            .filter(|it| is_plain && it.len() <= MOST_NUMBERS)?;
        let sizes = inputs.iter().map(|&it| program[it].ty).chain(part.early.iter().map(|it| it.ty));
        let bytes: u64 = sizes.filter_map(|it| it.size()).sum();
        let handed_on = inputs.iter().map(|&it| &program[it]).map(|it| HandedOn {
            name: it.name.clone(),
            ty: it.quote_type(),
            declared_const: source.span.contains(it.span).then_some(it.makeup.is_const),
            has_a_constructor: !it.trivial,
        });
        let handed_on = handed_on.collect_vec();
        // Without a statement of its own, the first loop would have no body.
        let keeps_a_statement = program.has_braces(&source.body) || inputs.is_empty() && part.early.is_some();
        (keeps_a_statement && handed_on.iter().map(|it| &it.name).chain([&header.index]).all_unique()).then(
            || Split { header, handed_on, iterations: 1 << (MOST_BYTES / bytes.max(8)).ilog2(), is_needed },
        )
    }

    /// The variables that the part uses and the rest declares or writes. `None` unless all are plain numbers or records.
    fn inputs_of_part(&self, part: &OrderedPart, span: Span, index: VarId) -> Option<Vec<VarId>> {
        let (program, source) = (self.program, self.source);
        let in_the_rest =
            self.trace.accesses.iter().filter(|it| it.write && !part.holds(&it.span_in_loop().range()));
        let written = in_the_rest.filter_map(|it| self.variable_of(it)).collect_vec();
        let contended = self.usages().into_iter().map(|it| it.variable).collect_vec();
        let is_inner = |it: VarId| source.body.span.contains(program[it].span);
        let mut inputs = Vec::new();
        Node::Stmt(&source.body).each_expr(&mut |expr| {
            let variable = expr.as_variable().filter(|&it| it != index && !span.contains(program[it].span));
            // An array that iterations write in parts is shared, and needs no handing on.
            let is_own = |&it: &VarId| is_inner(it) || written.contains(&it) && contended.contains(&it);
            inputs.extend(variable.filter(|_| part.holds(&expr.span.range())).filter(is_own));
        });
        let inputs = inputs.into_iter().unique().collect_vec();
        let is_a_number = |&it: &VarId| {
            program[it].class == Class::Number
                && !program[it].reference
                && !program[it].hidden
                && self.whole.is_out_of_reach(it)
        };
        // A constant's name, and one under `sizeof`, leave no trace in the tree.
        let call =
            part.early.as_ref().map_or(span.end..span.end, |it| it.bytes.start as u32..it.bytes.end as u32);
        let texts = [Span { end: call.start, ..span }, Span { start: call.end, ..span }]
            .map(|it| program.quote_fragment(it));
        let mut left_behind = syntax::declared_variables(source).into_iter().filter(|it| {
            let declared = &program[*it];
            !inputs.contains(it)
                && !declared.hidden
                && !span.contains(declared.span)
                && declared.scope.is_none_or(|it| it.contains(span))
        });
        let may_be_named = |it: VarId| {
            texts.iter().any(|text| text.as_ref().is_none_or(|text| text.mentions(&program[it].name)))
                || program[it].constant && self.whole.names_in_macros().contains(&program[it].name)
        };
        let can_be_kept = |it: &VarId| is_a_number(it) || is_inner(*it) && self.is_a_plain_record(*it);
        (inputs.iter().all(can_be_kept) && !left_behind.any(may_be_named)).then_some(inputs)
    }

    /// A small struct of numbers, such as a colour, whose copy is as good as itself.
    fn is_a_plain_record(&self, variable: VarId) -> bool {
        let declared = &self.program[variable];
        let mut accesses =
            self.trace.accesses.iter().filter(|it| self.atoms.variable(it.location.base) == Some(variable));
        declared.class == Class::Other
            && matches!(
                declared.ty,
                Type::Aggregate {
                    size: Some(1..=MOST_RECORD_BYTES),
                    holds_pointers: false,
                    has_real_lanes: false
                }
            )
            && declared.owner().is_some()
            && declared.plain_copies
            && declared.holdings.exact.assigned
            && !(declared.reference || declared.hidden || declared.decomposed)
            && !(declared.aligned || declared.over_aligned)
            && declared.has_a_named_type()
            && accesses.next().is_some_and(|it| !self.has_an_identity(it.location.base))
    }
}
