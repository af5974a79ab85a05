//! Reads a nest's loops, branches and declarations.

use super::{MOST_LEVELS, Reader, Result};
use crate::analysis::syntax;
use crate::facts::affine::{Sum, Symbol};
use crate::facts::scop::Counter;
use crate::ir::{BinaryOp, Expr, ExprKind, Loop, LoopKind, Node, Span, Stmt, StmtKind, Type, VarId};
use itertools::Itertools;

const NOT_COUNTED: &str = "a loop is not a `for` with one integer index, a constant step and an affine bound";

pub(super) fn holds_loop(stmt: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(stmt).each_stmt(&mut |inner| found |= matches!(inner.kind, StmtKind::Loop(_)));
    found
}

/// The variable and value of `variable = value`.
pub(super) fn assignment(expr: &Expr) -> Option<(VarId, &Expr)> {
    match &expr.kind {
        ExprKind::Assign { target, value } => Some((target.as_variable()?, value)),
        _ => None,
    }
}

fn start(looped: &Loop) -> Option<(VarId, &Expr)> {
    match &looped.init.as_ref()?.kind {
        StmtKind::Expr(init) => assignment(init),
        StmtKind::Declare(_, initializers) => assignment(initializers.iter().exactly_one().ok()?),
        _ => None,
    }
}

impl<'p> Reader<'_, 'p> {
    pub(super) fn nests(&mut self) -> Result<()> {
        self.survey_variables()?;
        for member in self.members {
            self.region = member;
            if member.program.has_directives(member.source.span) {
                return Err("it holds a preprocessor line");
            }
            self.counted_loop(member.source)?;
        }
        Ok(())
    }

    fn survey_variables(&mut self) -> Result<()> {
        let (program, mut used) = (self.region.program, Vec::new());
        for source in self.members.iter().map(|member| member.source) {
            self.counters.extend(start(source).map(|(index, _)| index));
            self.changing
                .extend([syntax::assigned_variables(source), syntax::declared_variables(source)].concat());
            for part in source.init.iter().map(Node::Stmt).chain(source.repeated()) {
                part.walk(&mut |node| match node {
                    Node::Expr(expr) => used.extend(expr.as_variable()),
                    Node::Stmt(Stmt { kind: StmtKind::Loop(inner), .. }) => {
                        self.counters.extend(start(inner).map(|(index, _)| index));
                    }
                    Node::Stmt(_) => {}
                });
            }
        }
        if used
            .iter()
            .any(|&it| program[it].thread_local || program[it].owner().is_none() && self.is_inside(it))
        {
            return Err("it declares a static variable or uses a thread-local one");
        }
        let used = used.into_iter().unique().map(|variable| &program[variable]).collect_vec();
        let disjoint = |a: Span, b: Span| a.end <= b.start || b.end <= a.start;
        let shadows = used
            .iter()
            .filter(|it| !it.hidden)
            .tuple_combinations()
            .any(|(a, b)| a.name == b.name && !a.scope.zip(b.scope).is_some_and(|(a, b)| disjoint(a, b)));
        self.scop.names = used.iter().map(|variable| variable.name.clone()).collect();
        if shadows { Err("one of its variables hides another") } else { Ok(()) }
    }

    fn counted_loop(&mut self, looped: &'p Loop) -> Result<()> {
        let (index, first) =
            start(looped).filter(|_| looped.verbatim && looped.kind == LoopKind::For).ok_or(NOT_COUNTED)?;
        let variable = &self.region.program[index];
        let depth = self.open.len();
        if depth == MOST_LEVELS {
            return Err("it is too deep");
        }
        if !self.is_replaceable(index) {
            return Err("the value that an index is left with may be read");
        }
        let reused = self.open.iter().any(|&(_, outer)| outer == index);
        let wide = matches!(variable.ty, Type::Int { bits: 32 | 64, .. });
        if reused || !wide || variable.ty.name().is_none() {
            return Err(NOT_COUNTED);
        }
        let step = self.step(looped, index).ok_or(NOT_COUNTED)?;
        let test = looped.condition.as_ref().and_then(|test| syntax::test_of(test, index));
        let (comparison, bound) = test.ok_or(NOT_COUNTED)?;
        let mut compared_as = vec![variable.ty, bound.ty];
        looped.condition.iter().for_each(|test| {
            Node::Expr(test)
                .each_expr(&mut |it| compared_as.extend(syntax::is_value_of(it, index).then_some(it.ty)))
        });
        let (first, bound) = self.affine(first).zip(self.affine(bound)).ok_or(NOT_COUNTED)?;
        let here = Sum::symbol(Symbol::Index(depth));
        let range = match (comparison, step > 0) {
            (BinaryOp::Lt | BinaryOp::Le, true) => {
                format!("{first} <= {here} {} {bound}", comparison.symbol())
            }
            (BinaryOp::Gt | BinaryOp::Ge, false) => {
                format!("{first} >= {here} {} {bound}", comparison.symbol())
            }
            _ => return Err(NOT_COUNTED),
        };
        let stride = if step.abs() > 1 {
            format!(" and {} mod {} = 0", here.minus(&first), step.abs())
        } else {
            String::new()
        };
        let wrapping =
            compared_as.into_iter().filter(|&ty| self.wraps(ty) || self.wraps(variable.ty)).collect_vec();
        wrapping.iter().for_each(|&ty| self.must_fit(&first, ty));

        self.open.push((self.scop.loops.len(), index));
        self.conditions.push(range + &stride);
        let (name, quoted_type) = (variable.name.clone(), variable.quote_type());
        self.scop.loops.push(Counter { name, ty: variable.ty, quoted_type, descending: step < 0 });
        wrapping.iter().for_each(|&ty| self.must_fit(&here.plus(&Sum::constant(step)), ty));
        self.part(&looped.body)?;
        self.conditions.pop();
        self.open.pop();
        Ok(())
    }

    fn step(&self, looped: &Loop, index: VarId) -> Option<i64> {
        let ExprKind::Update { op, target, value, .. } = &looped.step.as_ref()?.kind else { return None };
        // A named step may be given another value.
        let program = self.region.program;
        let is_literal = program.steps_by_a_literal(looped.step.as_ref()?, &program[index]);
        let ExprKind::Int(amount @ 1..=1024) = value.without_casts().kind else { return None };
        let sign = match op {
            BinaryOp::Add => 1,
            BinaryOp::Sub => -1,
            _ => return None,
        };
        (target.as_variable() == Some(index) && is_literal).then_some(sign * amount as i64)
    }

    /// A loop's body, a branch, or one statement of a block.
    fn part(&mut self, stmt: &'p Stmt) -> Result<()> {
        match &stmt.kind {
            _ if !holds_loop(stmt) => self.statement(stmt, stmt.span),
            StmtKind::Loop(inner) => self.counted_loop(inner),
            StmtKind::Block(stmts) => self.block(stmt, stmts),
            StmtKind::If(test, then, otherwise) => {
                let test = self.test(test).ok_or("an inner loop is under a condition that is not affine")?;
                let outer = self.branch_depth.replace(self.open.len());
                for (test, branch) in
                    [(format!("({test})"), Some(then)), (format!("(not ({test}))"), otherwise.as_ref())]
                {
                    self.conditions.push(test);
                    branch.map_or(Ok(()), |branch| self.part(branch))?;
                    self.conditions.pop();
                }
                self.branch_depth = outer;
                Ok(())
            }
            _ => Err("an inner loop is under a `switch` or a pragma"),
        }
    }

    fn block(&mut self, block: &Stmt, stmts: &'p [Stmt]) -> Result<()> {
        let in_order = stmts.iter().tuple_windows().all(|(a, b)| a.span.end <= b.span.start);
        if !in_order || !self.region.program.has_braces(block) {
            return Err("a macro writes some of its statements");
        }
        let outer_bindings = self.bindings.len();
        for stmt in stmts {
            let is_list = self.region.program.is_unbraced_list(stmt);
            match &stmt.kind {
                StmtKind::Declare(..) => self.declaration(stmt, true)?,
                StmtKind::Block(list) if is_list && !list.is_empty() => {
                    list.iter().try_for_each(|one| self.declaration(one, false))?;
                }
                StmtKind::Block(_) if is_list => {
                    return Err("it declares something other than a scalar between loops");
                }
                _ => self.part(stmt)?,
            }
        }
        self.bindings.truncate(outer_bindings);
        Ok(())
    }

    /// A declaration between loops. Its statements may be moved apart, so each gets the variable anew.
    fn declaration(&mut self, stmt: &'p Stmt, alone: bool) -> Result<()> {
        const UNSUPPORTED: &str = "it declares something other than a scalar between loops";
        let StmtKind::Declare(id, initializers) = &stmt.kind else { return Err(UNSUPPORTED) };
        let variable = &self.region.program[*id];
        if self.counters.contains(id) && initializers.is_empty() {
            return Ok(());
        }
        if alone && !variable.hidden && self.define(*id, initializers) {
            self.bindings.push((*id, self.quote(stmt.span)?));
            return Ok(());
        }
        let is_number = matches!(variable.ty, Type::Bool | Type::Int { .. } | Type::Float { .. });
        let mut loads = false;
        Node::Stmt(stmt).each_expr(&mut |it| loads |= matches!(it.kind, ExprKind::Load(_)));
        // The front end has put such a constant's value in place of its uses, so its users are not known.
        let is_folded = variable.constant && !variable.ty.is_floating() && !loads;
        if !is_number || is_folded || variable.hidden || self.region.whole.pointers.address_taken(*id) {
            return Err(UNSUPPORTED);
        }
        let program = self.region.program;
        let written = program.quote_written_type(stmt, variable).filter(|_| alone);
        self.declared.insert(*id, (self.open.len(), written.unwrap_or_else(|| variable.quote_type())));
        match &initializers[..] {
            [] => Ok(()),
            [init] => {
                let span = assignment(init)
                    .and_then(|(_, value)| program.initializer_as_assignment(variable, value));
                self.statement(stmt, span.ok_or(UNSUPPORTED)?)
            }
            _ => Err(UNSUPPORTED),
        }
    }

    /// Takes a local for its initial value, if it keeps it and that is a subscript or an address.
    pub(super) fn define(&mut self, variable: VarId, initializers: &'p [Expr]) -> bool {
        let Some((_, value)) = initializers.iter().exactly_one().ok().and_then(assignment) else {
            return false;
        };
        let understood = self.region.whole.is_fixed(variable)
            && match self.region.program[variable].ty {
                Type::Int { .. } => self.exact(value).is_some(),
                Type::Pointer => self.address(value).is_some(),
                _ => false,
            };
        if understood {
            self.definitions.insert(variable, value);
        }
        understood
    }
}
