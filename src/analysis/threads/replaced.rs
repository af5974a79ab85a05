//! Calls with hidden state that others can replace: `lgamma` where nothing reads its sign, and random draws.

use crate::analysis::control::Counting;
use crate::analysis::region::LoopRegion;
use crate::analysis::syntax;
use crate::facts::{Block, EffectKind, Plan, Retouch, RetouchKind};
use crate::ir::{Expr, Function, Node, Span, Type};
use itertools::Itertools;

const DRAWS: &str = "rand random drand48 lrand48";
const LOG_GAMMAS: &str = "lgamma lgammaf lgammal";

impl LoopRegion<'_> {
    /// `None` unless each call with hidden state that the loop reaches can be replaced.
    pub(super) fn replaced_calls(&self) -> Option<Vec<Retouch>> {
        let (whole, source) = (self.whole, self.source);
        let stateful = |code: Vec<Node<'_>>| {
            let mut found = Vec::new();
            whole.each_expr_reached(code, &mut |call| {
                if whole
                    .side_effect_of(call)
                    .is_some_and(|it| it.kind == EffectKind::Call(Block::HiddenState))
                {
                    found.push(self.replacement(call));
                }
            });
            found
        };
        let header = source
            .init
            .iter()
            .map(Node::Stmt)
            .chain(source.condition.iter().chain(&source.step).map(Node::Expr));
        let found =
            stateful(header.collect()).is_empty().then(|| stateful(vec![Node::Stmt(&source.body)]))?;
        let found: Vec<Retouch> = found.into_iter().collect::<Option<_>>()?;
        Some(found.into_iter().sorted_by_key(|it| (it.file.clone(), it.bytes.start)).dedup().collect())
    }

    fn replacement(&self, call: &Expr) -> Option<Retouch> {
        let (program, whole) = (self.program, self.whole);
        let name = program.name_in_call(call).filter(|_| !program[call.span.file].system)?;
        if whole.is_call_of(call, DRAWS) {
            return whole.has_plain_streams().then(|| self.retouch_at(call.span, RetouchKind::Draw(call.ty)));
        }
        let is_around = |it: &&Function| it.span.contains(call.span);
        let mut around = program.functions.iter().filter(is_around);
        // Another instantiation may call another overload.
        let has_one_type = !around.any(|it| it.instantiated || it.constexpr);
        let is_sign_unread = whole.closed && !program.variables.iter().any(|it| it.name.ends_with("signgam"));
        (whole.is_call_of(call, LOG_GAMMAS)
            && has_one_type
            && is_sign_unread
            && matches!(call.ty, Type::Float { bits: 32 | 64 | 80 }))
        .then(|| self.retouch_at(name, RetouchKind::LogGamma(call.ty)))
    }

    pub(super) fn retouch_at(&self, span: Span, kind: RetouchKind) -> Retouch {
        Retouch { file: self.program[span.file].path.clone(), bytes: span.range(), kind }
    }

    /// `None` if the plan moves or repeats text that is to be retouched.
    pub(super) fn retouch(
        &self,
        plan: &mut Plan,
        retouches: Vec<Retouch>,
        counting: &Counting,
    ) -> Option<()> {
        let (program, source) = (self.program, self.source);
        let is_own = |it: &&Retouch| {
            it.file == program[source.span.file].path && source.span.range().contains(&it.bytes.start)
        };
        let moves_text = !plan.collections.is_empty()
            || plan.exits.is_some()
            || !plan.dead_jumps.is_empty()
            || plan.winners.iter().any(|it| !it.postponed.is_empty())
            || source.algorithm().is_some();
        let is_in_turn =
            |it: &Retouch| plan.ordered.as_ref().is_some_and(|part| part.bytes.contains(&it.bytes.start));
        if retouches.iter().filter(is_own).any(|it| moves_text || is_in_turn(it)) {
            return None;
        }
        if retouches.iter().any(|it| matches!(it.kind, RetouchKind::Draw(_))) {
            let index = counting.order.as_ref().map(|it| it.index.clone())?;
            let is_hidden = syntax::declared_variables(source).iter().any(|&it| program[it].name == index);
            let can_begin = plan
                .ordered
                .as_ref()
                .is_none_or(|part| program.has_braces(&source.body) && part.head.is_none());
            (can_begin && !is_hidden && plan.exits.is_none() && source.algorithm().is_none()).then_some(())?;
            plan.streams = Some(index);
        }
        plan.retouches.extend(retouches);
        plan.simd = false;
        Some(())
    }
}
