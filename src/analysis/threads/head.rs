//! A body that starts with something small that must keep its order, such as its random draws. A thread can take the
//! next index and run that part under one lock, which it gives back before the work.

use crate::analysis::control::Counting;
use crate::analysis::region::LoopRegion;
use crate::analysis::syntax;
use crate::facts::{Declared, Head, OrderedPart};
use crate::ir::{Class, ExprKind, Span, Stmt, StmtKind, VarId};
use itertools::Itertools;

impl<'p> LoopRegion<'p> {
    /// The statements of the body up to this byte, and the part that they make.
    pub(super) fn head(
        &self,
        counting: &Counting,
        index: VarId,
        end: u32,
    ) -> Option<(&'p [Stmt], OrderedPart)> {
        let (program, source) = (self.program, self.source);
        let StmtKind::Block(all) = &source.body.kind else { return None };
        let stmts = &all[..=all.iter().rposition(|it| it.span.start < end)?];
        let span = Span { end: stmts.last()?.span.end, ..stmts[0].span };
        let opening = Span { end: source.body.span.start + 1, ..source.body.span };
        let is_apart = program.has_braces(&source.body)
            && program.are_adjacent(opening, span)
            && all.iter().tuple_windows().all(|(a, b)| a.span.end <= b.span.start)
            && program.is_terminated(stmts.last()?)
            && !program.has_directives(Span { end: span.end, ..source.span })
            && !program.mentions.has_untraced_declaration(span)
            && stmts.iter().all(|it| syntax::jump_out_of(it).is_none() && syntax::labels_in(it).is_empty());
        let header = self.unit_header(counting, index).filter(|_| is_apart)?;
        let mut declarations = Vec::new();
        for stmt in stmts.iter().filter(|it| super::ordered::declares(program, it)) {
            let parts = syntax::flattened(stmt).into_iter().map(|it| self.declared(it, span));
            let declared = parts
                .collect::<Option<Vec<_>>>()
                .filter(|it| !it.is_empty() && program.is_terminated(stmt))?;
            declarations.push((stmt.span.range(), declared));
        }
        let head = Head { header, declarations };
        Some((
            stmts,
            OrderedPart {
                bytes: span.range(),
                needs_braces: true,
                in_block: true,
                early: None,
                head: Some(head),
                split: None,
            },
        ))
    }

    /// A declaration that can be parted from its initialiser, and move to the start of the part.
    fn declared(&self, stmt: &Stmt, part: Span) -> Option<Declared> {
        let StmtKind::Declare(variable, initializers) = &stmt.kind else { return None };
        let declared = &self.program[*variable];
        let earlier = self.program.quote_fragment(Span { end: declared.span.start, ..part })?;
        if earlier.mentions(&declared.name) || self.whole.names_in_macros().contains(&declared.name) {
            return None;
        }
        let is_array =
            declared.element.is_some() && declared.variable_size.is_none() && initializers.is_empty();
        let value = match initializers.as_slice() {
            [] => None,
            [only] => match &only.kind {
                ExprKind::Assign { value, .. } if value.verbatim && declared.span.end <= value.span.start => {
                    Some(value)
                }
                _ => return None,
            },
            _ => return None,
        };
        // Without its `const` it may choose another overload, or be no constant.
        let shows_types = || {
            let (body, functions) = (self.source.body.span, &self.program.functions);
            functions.iter().any(|it| body.contains(it.span))
                || self.program.quote_fragment(body).is_none_or(|text| {
                    ["decltype", "typeof", "__typeof__"].iter().any(|it| text.mentions(it))
                })
        };
        let needs_const = declared.constant
            && (self.is_cpp() && (self.whole.pointers.address_taken(*variable) || shows_types())
                || value.is_none_or(|it| {
                    matches!(it.without_casts().kind, ExprKind::Int(_) | ExprKind::Float(_))
                }));
        let is_plain =
            (declared.class == Class::Number || is_array) && !declared.reference && !declared.aligned;
        (is_plain && !declared.hidden && !declared.over_aligned && !needs_const).then(|| Declared {
            name: declared.name.clone(),
            ty: declared.quote_type(),
            is_array,
            value: value.map(|it| it.span.range()),
        })
    }
}
