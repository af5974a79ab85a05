//! Writes the summary of a library's function into the IR, in place of a call.

mod ranges;
mod values;
mod views;

use super::build::{self, any_number_of_times, assign, made, perhaps, sequence, stmt, unspecified};
use super::{Lowering, names};
use crate::frontend::clang::Cursor;
use crate::frontend::summary::{Code, Op, Reach, Reg, Step, Target};
use crate::ir::{
    ARGUMENTS, ArgumentUse, Callee, Conduct, Expr, ExprKind, Extent, LogicalOp, Node, Span, Stmt, StmtKind,
    Summary, Type,
};
use std::collections::HashMap;

/// A smaller frame is no more than any call may take.
const NOTABLE_STACK_BYTES: u64 = 16 << 10;

pub struct Site<'u> {
    pub function: Cursor<'u>,
    pub arguments: Vec<Expr>,
    pub ty: Type,
    pub span: Span,
}

struct Expansion<'a, 'u> {
    lowering: &'a mut Lowering<'u>,
    code: &'a Code,
    function: Cursor<'u>,
    name: String,
    span: Span,
    /// For each argument, and for the address of a class that is returned, an expression without effects.
    arguments: Vec<Expr>,
    ranges: Vec<ranges::Range>,
    /// Likewise for the steps that have run.
    bound: HashMap<Reg, Expr>,
    stmts: Vec<Stmt>,
    /// The indices that the present statement chooses, each with its declaration and its test.
    choices: Vec<(Stmt, Expr)>,
    /// The operands and uses that are gathered for one call of a summary.
    operands: Vec<Expr>,
    uses: Vec<ArgumentUse>,
    /// The pointers of the views whose elements are accounted for, each with whether as written.
    viewed: Vec<(Reg, bool)>,
    /// What no such call has told yet.
    conduct: Conduct,
    fuel: usize,
}

/// It is a function of numbers, and nothing else.
fn only_computes(code: &Code, site: &Site) -> bool {
    let is_number = |ty: Type| ty.is_scalar() && ty != Type::Pointer;
    !code.is_exact
        && Conduct { stack: 0, work: 0, uses_reals: false, ..code.conduct } == Conduct::default()
        && !code.steps.iter().any(|step| step.op.is_an_effect())
        && is_number(site.ty)
        && site.arguments.iter().all(|it| is_number(it.ty))
}

/// Its result is one expression of its only argument.
fn is_an_accessor(code: &Code, site: &Site) -> bool {
    let is_simple = |step: &Step| match step.op {
        Op::Argument(_) | Op::Shift(..) | Op::Within(..) | Op::Owner(..) | Op::Cast(_) => true,
        Op::Load(_) | Op::Container(..) => step.is_sure,
        _ => false,
    };
    let chain = std::iter::successors(code.result, |&reg| code.op(reg).operands().first().copied());
    code.is_exact
        && Conduct { stack: 0, work: 0, ..code.conduct } == Conduct::default()
        && matches!(&site.arguments[..], [only] if only.ty.is_scalar())
        && code.result.is_some()
        && code.steps.iter().all(is_simple)
        && chain.count() == code.steps.len()
}

impl<'u> Lowering<'u> {
    pub(super) fn expanded(&mut self, code: &Code, site: Site<'u>) -> Expr {
        let (name, span) = (names::qualified_name(site.function), site.span);
        if only_computes(code, &site) {
            let mut callee = Callee::unknown(format!("{name}<{}>", site.function.usr()));
            if let Callee::External { system, stateless, never_throws, .. } = &mut callee {
                (*system, *stateless, *never_throws) = (true, true, true);
            }
            return build::call(callee, site.arguments, site.ty, span);
        }
        let mut expansion = Expansion {
            ranges: if code.is_exact { Vec::new() } else { ranges::of(site.function) },
            lowering: self,
            code,
            function: site.function,
            viewed: Vec::new(),
            name,
            span,
            arguments: Vec::new(),
            bound: HashMap::new(),
            stmts: Vec::new(),
            choices: Vec::new(),
            operands: Vec::new(),
            uses: Vec::new(),
            conduct: code.conduct,
            fuel: 0,
        };
        if let Some(result) = code.result.filter(|_| is_an_accessor(code, &site)) {
            expansion.arguments = site.arguments;
            return Expr { span, ..expansion.value(result).unwritten() };
        }
        expansion.take_arguments(site.arguments);
        let built = matches!(site.ty, Type::Aggregate { .. }).then(|| expansion.declare(site.ty));
        expansion.arguments.extend(built.clone().map(Expr::address));
        expansion.run();
        let result = match (built, code.result) {
            (Some(built), _) => built.loaded(),
            (_, Some(result)) if site.ty != Type::Void => expansion.result(result),
            _ => unspecified(Vec::new(), site.ty, span),
        };
        Expr { span, ..sequence(expansion.stmts, result) }
    }
}

impl Expansion<'_, '_> {
    fn declare(&mut self, ty: Type) -> Expr {
        let (variable, place) = self.lowering.hidden("temporary", ty, self.span);
        self.stmts.push(stmt(StmtKind::Declare(variable, Vec::new()), self.span));
        place
    }

    fn stored(&mut self, value: Expr) -> Expr {
        let (variable, place) = self.lowering.hidden("temporary", value.ty, self.span);
        self.stmts.push(stmt(StmtKind::Declare(variable, vec![assign(place.clone(), value)]), self.span));
        place
    }

    /// Arguments have no order. Where that may matter, they are evaluated as the operands of one expression.
    fn take_arguments(&mut self, arguments: Vec<Expr>) {
        let is_constant =
            |it: &Expr| matches!(it.kind, ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Function(_));
        let varying = arguments.iter().filter(|it| !is_constant(it)).count();
        let places: Vec<_> = if varying > 1 && arguments.iter().any(|it| self.may_change_something(it)) {
            let sizes = arguments.iter().map(|it| it.ty.size().unwrap_or(0).next_multiple_of(8));
            let offsets: Vec<_> =
                sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size))).collect();
            let size =
                arguments.last().and_then(|it| it.ty.size()).map(|last| last + offsets[offsets.len() - 1]);
            let types: Vec<_> = arguments.iter().map(|it| it.ty).collect();
            let all = ExprKind::Compound(offsets.iter().copied().zip(arguments).collect());
            let ty = Type::Aggregate { size, holds_pointers: true, has_real_lanes: false };
            let (declaration, all) = self.lowering.store_hidden(ARGUMENTS, made(all, ty, self.span));
            self.stmts.push(declaration);
            offsets
                .into_iter()
                .zip(types)
                .map(|(offset, ty)| values::member(all.clone(), ARGUMENTS, offset, ty))
                .collect()
        } else {
            arguments
                .into_iter()
                .map(|it| if is_constant(&it) { it.unwritten() } else { self.stored(it) })
                .collect()
        };
        self.arguments =
            places.into_iter().map(|it| if it.ty.is_scalar() { it.loaded() } else { it.address() }).collect();
    }

    fn may_change_something(&self, argument: &Expr) -> bool {
        let mut found = false;
        Node::Expr(argument).each_expr(&mut |part| {
            found |= match &part.kind {
                ExprKind::Assign { target, .. } | ExprKind::Update { target, .. } => {
                    let is_made_here =
                        |it: &Expr| it.as_variable().is_some_and(|id| self.lowering.declared(id).hidden);
                    (target.verbatim || matches!(part.kind, ExprKind::Update { .. })) && !is_made_here(target)
                }
                ExprKind::Call { callee: callee @ Callee::External { .. }, .. } => {
                    callee.summary().is_some_and(|it| it.uses.iter().any(|used| used.write))
                }
                kind => matches!(kind, ExprKind::Call { .. }),
            }
        });
        found
    }

    fn run(&mut self) {
        let code = self.code;
        if code.conduct.stack > NOTABLE_STACK_BYTES {
            self.declare(Type::Aggregate {
                size: Some(code.conduct.stack),
                holds_pointers: false,
                has_real_lanes: false,
            });
        }
        let is_loose = |step: &Step| !code.is_exact && !step.is_sure;
        let mut in_any_order = Vec::new();
        for (reg, step) in code.steps.iter().enumerate() {
            match step.op {
                Op::Slot(ty) => {
                    let address = self.declare(ty).address();
                    self.bound.insert(reg, address.clone());
                    // Its other bytes hold what the library has left there.
                    if !code.is_exact {
                        self.use_memory(
                            address,
                            Extent::Bytes(ty.size().unwrap_or(1)),
                            Type::Void,
                            [true; 2],
                        );
                    }
                }
                Op::Allocate(_) if is_loose(step) => {
                    self.bind(reg, self.allocation(build::int(1, Type::SIZE, self.span)))
                }
                Op::Call { .. } if is_loose(step) && step.ty == Type::Pointer => {
                    self.bind(reg, build::int(0, Type::Pointer, self.span));
                    in_any_order.push(reg);
                }
                _ if is_loose(step) => in_any_order.push(reg),
                _ => {}
            }
        }
        self.run_in_any_order(&in_any_order);
        code.steps
            .iter()
            .enumerate()
            .filter(|(_, step)| !is_loose(step))
            .for_each(|(reg, _)| self.run_once(reg));
        self.flush(true);
    }

    fn bind(&mut self, reg: Reg, value: Expr) {
        let place = self.stored(value);
        self.bound.insert(reg, place.loaded());
    }

    fn allocation(&self, size: Expr) -> Expr {
        build::call(build::system_function("operator new", &[]), vec![size], Type::Pointer, self.span)
    }

    fn run_in_any_order(&mut self, regs: &[Reg]) {
        let before = std::mem::take(&mut self.stmts);
        regs.iter().for_each(|&reg| self.gather(reg));
        self.flush(!self.code.is_exact);
        let touching = self.stmts.len();
        for &reg in regs {
            let Some(mut effect) = self.effect(reg) else { continue };
            if let Some(kept) = self.bound.get(&reg).and_then(|it| it.loaded_variable()) {
                effect = assign(self.lowering.place_of(kept, self.span), effect);
            } else if matches!(effect.kind, ExprKind::Call { .. }) && effect.ty.is_scalar() {
                effect = build::summarised(&self.name, Summary::default(), vec![effect], self.span);
            }
            self.add_perhaps(effect);
        }
        let mut body = std::mem::replace(&mut self.stmts, before);
        if body.len() > touching {
            body = vec![any_number_of_times(body, self.span)];
        }
        self.stmts.extend(body);
    }

    fn run_once(&mut self, reg: Reg) {
        let step = &self.code.steps[reg];
        let is_shared =
            || self.code.steps[reg..].iter().filter(|it| it.op.operands().contains(&reg)).nth(1).is_some();
        match step.op {
            Op::Touch { write, .. } => {
                self.gather(reg);
                if write {
                    self.flush(false);
                }
            }
            Op::Test(_) => self.gather(reg),
            _ if !step.is_sure => {}
            Op::Allocate(size) => {
                let size = self.value(size);
                self.bind(reg, self.allocation(size));
            }
            Op::Load(_) | Op::Select(..) | Op::Container(..) => self.bind_now(reg),
            Op::Binary(..) | Op::Unknown(_) | Op::Index { .. } if is_shared() => self.bind_now(reg),
            Op::Store(..) | Op::Copy { .. } | Op::Clear(_) | Op::Call { .. } => {
                self.flush(false);
                match self.effect(reg) {
                    Some(call) if matches!(call.kind, ExprKind::Call { .. }) && call.ty.is_scalar() => {
                        self.bind(reg, call)
                    }
                    effect => self.stmts.extend(effect.map(Expr::statement)),
                }
            }
            _ => {}
        }
    }

    fn bind_now(&mut self, reg: Reg) {
        if self.code.is_exact && self.code.steps[reg].ty.is_scalar() {
            let value = self.value(reg);
            self.bind(reg, value);
        }
    }

    /// A store or a call.
    fn effect(&mut self, reg: Reg) -> Option<Expr> {
        let (code, span) = (self.code, self.span);
        let ty = code.steps[reg].ty;
        Some(match *code.op(reg) {
            Op::Store(address, value) => assign(self.place(address, ty), self.result(value)),
            Op::Copy { to, from } => assign(self.place(to, ty), self.place(from, ty).loaded()),
            Op::Clear(address) => assign(self.place(address, ty), build::zero(ty, span)),
            Op::Call { target, ref arguments, into } => {
                let callee = match target {
                    Target::Pointer(pointer) => Callee::Pointer(self.value(pointer).into()),
                    Target::Named(number) => match &self.lowering.library.constants.values[number].kind {
                        ExprKind::Function(callee) => callee.clone(),
                        _ => Callee::unknown(self.name.clone()),
                    },
                };
                let mut passed = Vec::new();
                for (at, &(argument, ty)) in arguments.iter().enumerate() {
                    let mut value =
                        if ty.is_scalar() { self.value(argument) } else { self.place(argument, ty).loaded() };
                    // One variable stands for all of its type, so the two may be different ones.
                    let is_repeated = ty == Type::Pointer && arguments[..at].contains(&(argument, ty));
                    if is_repeated && !code.is_exact && code.slot(argument).is_some() {
                        value = value.offset_by_unknown(build::bytes(8));
                    }
                    passed.push(value);
                }
                let call = build::call(callee, passed, ty, span);
                match into {
                    Some(address) => assign(self.place(address, ty), call),
                    None => call,
                }
            }
            _ => return None,
        })
    }

    fn gather(&mut self, reg: Reg) {
        let ty = self.code.steps[reg].ty;
        match *self.code.op(reg) {
            Op::Test(value) => {
                let value = self.value(value);
                self.operands.push(value);
            }
            Op::Touch { address, reach: Reach::Bytes(_), write } if self.touch_view(address, write) => {}
            Op::Touch { address, reach, write } => {
                let (address, extent) = match (reach, self.whole_range(address)) {
                    (Reach::Bytes(_), Some((start, bytes))) => {
                        self.operands.push(bytes);
                        (start, Extent::Argument(self.operands.len() - 1))
                    }
                    (Reach::Bytes(bytes), None) => (self.value(address), Extent::Bytes(bytes)),
                    (Reach::Container, _) => (self.value(address), Extent::Container),
                    (Reach::Object | Reach::Freed, _) => (self.value(address), Extent::Object),
                };
                self.use_memory(
                    address,
                    extent,
                    if ty.is_scalar() { ty } else { Type::Void },
                    [!write, write],
                );
            }
            _ => {}
        }
    }

    fn use_memory(&mut self, address: Expr, extent: Extent, ty: Type, [read, write]: [bool; 2]) {
        self.uses.push(ArgumentUse { index: self.operands.len(), read, write, extent, ty });
        self.operands.push(address);
    }

    /// Makes one call of what has been gathered. The last one tells the conduct in any case.
    fn flush(&mut self, is_last: bool) {
        let is_told = Conduct { stack: 0, work: 0, ..self.conduct } == Conduct::default();
        if self.operands.is_empty() && (is_told || !is_last) {
            return;
        }
        let (conduct, mut operands) = (std::mem::take(&mut self.conduct), std::mem::take(&mut self.operands));
        operands.extend(conduct.uses_reals.then(|| unspecified(Vec::new(), Type::DOUBLE, self.span)));
        let summary = Summary { uses: std::mem::take(&mut self.uses), conduct };
        self.add_perhaps(build::summarised(&self.name, summary, operands, self.span));
    }

    fn add_perhaps(&mut self, effect: Expr) {
        let (declarations, tests): (Vec<_>, Vec<_>) = std::mem::take(&mut self.choices).into_iter().unzip();
        let both = |a: Expr, b: Expr| {
            made(ExprKind::Logical(LogicalOp::And, a.into(), b.into()), Type::Bool, self.span)
        };
        let mut guarded = effect.statement();
        if let Some(test) = tests.into_iter().reduce(both) {
            guarded = stmt(StmtKind::If(test, guarded.into(), None), self.span);
        }
        let block = stmt(StmtKind::Block(declarations.into_iter().chain([guarded]).collect()), self.span);
        self.stmts.push(perhaps(block, self.span));
    }
}
