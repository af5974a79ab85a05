//! Reads what one statement reads and writes.

use super::places::{Element, Origin, Root};
use super::{MOST_STATEMENTS, Reader, Result};
use crate::analysis::syntax;
use crate::facts::scop::{Access, Spelling, Statement};
use crate::ir::{Callee, Expr, ExprKind, LogicalOp, Node, Quote, Span, Stmt, StmtKind, Type, VarId};
use std::collections::HashSet;

/// What the later checks need to know of a statement.
pub(super) struct Notes {
    pub span: Span,
    /// Scalars that it surely writes before it reads them.
    pub overwritten: HashSet<VarId>,
    pub branch_depth: Option<usize>,
}

struct Walk<'r, 'a, 'p> {
    reader: &'r mut Reader<'a, 'p>,
    span: Span,
    accesses: Vec<Access>,
    /// Declared by the statement itself, or by a binding.
    locals: HashSet<VarId>,
    touched: HashSet<VarId>,
    overwritten: HashSet<VarId>,
    certain: bool,
}

impl<'p> Reader<'_, 'p> {
    /// `span` is the text to copy: of a declaration, only `name = value`.
    pub(super) fn statement(&mut self, stmt: &'p Stmt, span: Span) -> Result<()> {
        let (program, code, is_initializer) = (self.region.program, self.quote(span)?, span != stmt.span);
        if self.scop.statements.len() == MOST_STATEMENTS {
            return Err("it has too many statements");
        }
        if !is_initializer && !program.is_terminated(stmt) {
            return Err("a macro writes some of its statements");
        }
        // The IR has no trace of these, so their names would be taken for those outside the nest.
        if program.mentions.has_untraced_declaration(span) {
            return Err("it declares a static variable, a type, an enumerator or an alias");
        }
        let locals = self.bindings.iter().map(|&(variable, _)| variable).collect();
        let (touched, overwritten) = Default::default();
        let mut walk =
            Walk { reader: self, span, accesses: Vec::new(), locals, touched, overwritten, certain: true };
        walk.statement(stmt)?;
        let Walk { accesses, overwritten, .. } = walk;
        self.notes.push(Notes { span: stmt.span, overwritten, branch_depth: self.branch_depth });
        let loops = self.open.iter().map(|&(number, _)| number).collect();
        let (bindings, domain) = (self.bindings_of(stmt), self.condition());
        let mut hidden_indices = Vec::new();
        let defined = self.bindings.iter().filter_map(|(variable, _)| self.definitions.get(variable));
        for user in defined.map(|value| Node::Expr(value)).chain([Node::Stmt(stmt)]) {
            user.each_expr(&mut |part| {
                let depth = self.open.iter().position(|&(_, index)| part.as_variable() == Some(index));
                hidden_indices.extend(depth.filter(|_| !self.is_spelled_out(part)));
            });
        }
        self.scop.statements.push(Statement {
            code,
            is_initializer,
            lane_bytes: super::lanes::lane_bytes(stmt),
            bindings,
            hidden_indices,
            loops,
            domain,
            accesses,
        });
        Ok(())
    }

    /// The variable's own name stands there, not a macro.
    pub(super) fn is_spelled_out(&self, place: &Expr) -> bool {
        let program = self.region.program;
        place.verbatim
            && place.as_variable().is_some_and(|it| program.is_written_as(place.span, &program[it].name))
    }

    /// All those in scope whose value is a constant, which the front end may have put in place of
    /// their name, and the others as they are needed.
    fn bindings_of(&self, stmt: &Stmt) -> Vec<Quote> {
        let (mut users, mut needed) = (vec![Node::Stmt(stmt)], Vec::new());
        for (variable, declaration) in self.bindings.iter().rev() {
            let Some(&value) = self.definitions.get(variable) else { continue };
            let folded = matches!(value.without_casts().kind, ExprKind::Int(_));
            if folded || users.iter().any(|&user| syntax::mentions(user, *variable)) {
                users.push(Node::Expr(value));
                needed.insert(0, declaration.clone());
            }
        }
        needed
    }
}

impl<'p> Walk<'_, '_, 'p> {
    fn statement(&mut self, stmt: &'p Stmt) -> Result<()> {
        match &stmt.kind {
            StmtKind::Block(stmts) => stmts.iter().try_for_each(|stmt| self.statement(stmt)),
            StmtKind::Expr(expr) => self.value(expr),
            StmtKind::Declare(variable, initializers) => {
                if !self.reader.declared.contains_key(variable) {
                    self.locals.insert(*variable);
                    if self.reader.define(*variable, initializers) {
                        return Ok(());
                    }
                }
                initializers.iter().try_for_each(|init| self.value(init))
            }
            StmtKind::If(test, then, otherwise) => {
                self.branch(test, Some(Node::Stmt(then)), otherwise.as_deref().map(Node::Stmt))
            }
            _ => Err("it holds a jump, a label, a pragma or an object with a destructor"),
        }
    }

    fn branch(&mut self, test: &'p Expr, then: Option<Node<'p>>, otherwise: Option<Node<'p>>) -> Result<()> {
        self.value(test)?;
        // A test of parameters alone says nothing about subscripts, and would only burden the guard.
        let mut on_index = false;
        Node::Expr(test).each_expr(&mut |it| {
            on_index |= it.as_variable().is_some_and(|it| self.reader.counters.contains(&it))
        });
        let known = on_index.then(|| self.reader.test(test)).flatten();
        let certain = std::mem::replace(&mut self.certain, false);
        for (negation, side) in [("", then), ("not ", otherwise)] {
            let depth = self.reader.conditions.len();
            self.reader.conditions.extend(known.iter().map(|known| format!("({negation}({known}))")));
            match side {
                Some(Node::Stmt(stmt)) => self.statement(stmt)?,
                Some(Node::Expr(expr)) => self.value(expr)?,
                None => {}
            }
            self.reader.conditions.truncate(depth);
        }
        self.certain = certain;
        Ok(())
    }

    fn value(&mut self, expr: &'p Expr) -> Result<()> {
        match &expr.kind {
            ExprKind::Load(place) => self.access(place, true, false),
            ExprKind::Assign { target, value } => {
                self.value(value).and_then(|()| self.access(target, false, true))
            }
            ExprKind::Update { target, value, .. } => {
                self.value(value).and_then(|()| self.access(target, true, true))
            }
            ExprKind::Conditional(test, a, b) => self.branch(test, Some(Node::Expr(a)), Some(Node::Expr(b))),
            ExprKind::Logical(LogicalOp::And, test, rest) => self.branch(test, Some(Node::Expr(rest)), None),
            ExprKind::Logical(LogicalOp::Or, test, rest) => self.branch(test, None, Some(Node::Expr(rest))),
            ExprKind::Sequence(stmts, last) => {
                stmts.iter().try_for_each(|stmt| self.statement(stmt)).and_then(|()| self.value(last))
            }
            ExprKind::Barrier(..)
            | ExprKind::Call { callee: Callee::Pointer(_) | Callee::Virtual { .. }, .. } => {
                Err("it does something that must keep its order")
            }
            _ => self.operands(expr),
        }
    }

    fn operands(&mut self, expr: &'p Expr) -> Result<()> {
        let mut result = Ok(());
        Node::Expr(expr).each_child(&mut |child| {
            if let Node::Expr(child) = child {
                result = result.and_then(|()| self.value(child));
            }
        });
        result
    }

    /// What is not described here is checked against every write by [`Reader::separate_arrays`].
    fn access(&mut self, place: &'p Expr, read: bool, write: bool) -> Result<()> {
        let element = match place.as_variable() {
            Some(variable) => self.scalar(variable, read, write)?,
            None => self.reader.element(place),
        };
        let Some(Element { root, name, subscripts, partial }) = element else { return self.operands(place) };
        let array = self.reader.array(root, name);
        self.reader.described.insert(place, array);
        let spelling = self.spelling(place).filter(|_| !partial);
        let (condition, certain) = (self.reader.condition(), self.certain);
        // A write that may not happen, or that leaves other members alone, passes the old value on.
        let read = read || !certain || partial;
        self.accesses.push(Access { array, subscripts, read, write, condition, certain, spelling });
        Ok(())
    }

    fn spelling(&self, place: &Expr) -> Option<Spelling> {
        let is_number = matches!(place.ty, Type::Int { .. } | Type::Float { .. });
        // A variable of a bit-field's type would be promoted otherwise.
        let is_bit_field = matches!(&place.kind, ExprKind::Field(_, field) if field.bit_field_run.is_some());
        let mut plain = is_number && !is_bit_field && place.verbatim && self.span.contains(place.span);
        let within =
            |span: Span, outer: Span| (span.start - outer.start) as usize..(span.end - outer.start) as usize;
        let mut indices = Vec::new();
        Node::Expr(place).each_expr(&mut |part| {
            let Some(variable) = part.as_variable() else { return };
            plain &= !self.locals.contains(&variable);
            if let Some(depth) = self.reader.open.iter().position(|&(_, index)| index == variable) {
                plain &= self.reader.is_spelled_out(part) && place.span.contains(part.span);
                indices.extend(plain.then(|| (within(part.span, place.span), depth)));
            }
        });
        // A constant that the statement declares has left no trace but its name.
        let (program, quote) = (self.reader.region.program, self.reader.quote(place.span).ok()?);
        plain &= !self.locals.iter().any(|&local| quote.mentions(&program[local].name));
        plain.then(|| Spelling { bytes: within(place.span, self.span), indices })
    }

    fn scalar(&mut self, variable: VarId, read: bool, write: bool) -> Result<Option<Element>> {
        let reader = &self.reader;
        if reader.counters.contains(&variable) {
            let in_its_loop = reader.open.iter().any(|&(_, index)| index == variable);
            return if in_its_loop && !write {
                Ok(None)
            } else {
                Err("an index is assigned, or used outside its loop")
            };
        }
        if self.locals.contains(&variable) || !reader.changing.contains(&variable) {
            return Ok(None);
        }
        if self.touched.insert(variable) && self.certain && !read {
            self.overwritten.insert(variable);
        }
        let root = Root { origin: Origin::Scalar(variable), levels: Vec::new() };
        Ok(Some(Element { root, name: None, subscripts: Vec::new(), partial: false }))
    }
}
