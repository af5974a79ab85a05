//! What the branches of a recursion seem to share, though each can have its own: a counter, the variable that takes a
//! result, and the board of a search.

use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AtomKind, Poly};
use crate::analysis::syntax::{self, calls_of};
use crate::analysis::whole::{Library, Whole};
use crate::facts::{Board, Counter, Expression};
use crate::ir::{
    BinaryOp, Callee, Expr, ExprKind, FuncId, Loop, Node, Stmt, StmtKind, Storage, Stride, Type, UnaryOp,
    VarId,
};
use itertools::Itertools;

/// A board lies on the stack of each task.
const MOST_BOARD_BYTES: i128 = 16 << 10;

fn count(code: Node, mut weight: impl FnMut(&Expr) -> bool) -> usize {
    let mut found = 0;
    code.each_expr(&mut |it| found += usize::from(weight(it)));
    found
}

fn mentions(code: Node, variable: VarId) -> usize {
    count(code, |it| it.as_variable() == Some(variable))
}

pub fn counters(whole: &Whole, function: FuncId) -> Vec<(VarId, Counter)> {
    let (program, mut updates) = (whole.program, Vec::new());
    let (own, body) = (&program[function], Node::Stmt(&program[function].body));
    body.each_stmt(&mut |stmt| {
        if let StmtKind::Expr(Expr { kind: ExprKind::Update { op, target, computed, .. }, .. }) = &stmt.kind
            && matches!(op, BinaryOp::Add | BinaryOp::Sub)
            && computed.is_integer()
            && !target.qualified
        {
            let variable =
                target.as_variable().filter(|&it| program.is_written_as(target.span, &program[it].name));
            updates.extend(variable.map(|it| (it, target.span.range())));
        }
    });
    let callees = whole.calls.reachable([function]);
    let counter = |(variable, uses): (VarId, Vec<_>)| {
        let declared = &program[variable];
        let is_only_counted = declared.owner().is_none()
            && matches!(declared.ty, Type::Int { bits: 32 | 64, .. })
            && whole.has_only_named_uses(variable)
            && own.record.is_none()
            && uses.iter().all_unique()
            && callees.iter().map(|&it| mentions(Node::Stmt(&program[it].body), variable)).sum::<usize>()
                == uses.len();
        is_only_counted.then(|| (variable, Counter { name: declared.name.clone(), uses }))
    };
    updates.into_iter().into_group_map().into_iter().sorted_by_key(|it| it.0).filter_map(counter).collect()
}

/// Whenever the second happens, the first has happened in the same iteration of its loops.
fn comes_before(first: (usize, &Access), second: (usize, &Access)) -> bool {
    first.0 < second.0
        && second.1.counters.starts_with(&first.1.counters)
        && first.1.guards.iter().all(|it| second.1.guards.contains(it))
}

/// Local numbers that the loop uses only to take a result from each call. `body` has executed the whole function.
pub fn results(body: &Region, looped: &Loop) -> Vec<VarId> {
    let (program, function) = (body.program, &body.program[body.function]);
    let calls = calls_of(Node::Stmt(&looped.body), body.function);
    let passed = calls.iter().flat_map(|(_, arguments)| arguments.iter().zip(&function.parameters));
    let taken = passed.filter_map(|(argument, &parameter)| {
        let ExprKind::AddressOf(place) = &argument.kind else { return None };
        place.as_variable().filter(|_| only_sets(&function.body, parameter, place.ty))
    });
    let is_a_result = |&(variable, passings): &(VarId, usize)| {
        let is_its_address =
            |it: &Expr| matches!(&it.kind, ExprKind::AddressOf(it) if it.as_variable() == Some(variable));
        let own = body.trace.accesses.iter().enumerate();
        let (by_calls, others): (Vec<_>, Vec<_>) = own
            .filter(|(_, it)| body.atoms.variable(it.location.base) == Some(variable))
            .partition(|(_, it)| calls.iter().any(|(call, _)| std::ptr::eq(*call, it.expr)));
        program[variable].storage == Storage::Local(body.function)
            && !looped.span.contains(program[variable].span)
            && count(Node::Stmt(&function.body), is_its_address) == passings
            && mentions(Node::Stmt(&function.body), variable) == mentions(Node::Stmt(&looped.body), variable)
            && others.iter().all(|&read| by_calls.iter().any(|&call| comes_before(call, read)))
    };
    taken.counts().into_iter().filter(is_a_result).map(|(variable, _)| variable).sorted().collect()
}

/// The function only follows the pointer, and on each path it sets the number there before it reads it.
fn only_sets(body: &Stmt, pointer: VarId, ty: Type) -> bool {
    let is_the_place = |it: &Expr| {
        it.ty == ty && matches!(&it.kind, ExprKind::Deref(it) if syntax::is_value_of(it, pointer))
    };
    let is_an_access = |it: &Expr| match &it.kind {
        ExprKind::Load(place) => is_the_place(place),
        _ => syntax::target(it).is_some_and(is_the_place),
    };
    ty.is_scalar()
        && count(Node::Stmt(body), is_an_access) == mentions(Node::Stmt(body), pointer)
        && sets(body, pointer, &is_the_place) == Some(true)
}

/// Whether it is set after the statement. `None` if it may be read, or the function left, before that.
fn sets(stmt: &Stmt, pointer: VarId, is_the_place: &impl Fn(&Expr) -> bool) -> Option<bool> {
    match &stmt.kind {
        StmtKind::Block(stmts) => stmts
            .iter()
            .map(|it| sets(it, pointer, is_the_place))
            .find(|it| *it != Some(false))
            .unwrap_or(Some(false)),
        StmtKind::Expr(Expr { kind: ExprKind::Assign { target, value }, .. }) if is_the_place(target) => {
            (!syntax::mentions(Node::Expr(value), pointer)).then_some(true)
        }
        StmtKind::If(test, then, otherwise) if !syntax::mentions(Node::Expr(test), pointer) => {
            let otherwise = otherwise.as_ref().map_or(Some(false), |it| sets(it, pointer, is_the_place))?;
            Some(sets(then, pointer, is_the_place)? && otherwise)
        }
        _ => (!syntax::mentions(Node::Stmt(stmt), pointer) && syntax::jump_out_of(stmt).is_none())
            .then_some(false),
    }
}

pub struct FoundBoard {
    pub board: Board,
    pub variable: VarId,
    /// The positions of the two among the parameters.
    pub parameters: [usize; 2],
    pub guard: Vec<Expression>,
}

/// The function writes only `board[depth]`, in this loop, reads nothing beyond that, and passes `depth + 1` on.
pub fn board(body: &Region, looped: &Loop) -> Option<FoundBoard> {
    let (program, function) = (body.program, &body.program[body.function]);
    let calls = calls_of(Node::Stmt(&function.body), body.function);
    let is_passed_on = |at: usize, step: i128| {
        let parameter = function.parameters[at];
        let is_next = |it: &Expr| match &it.kind {
            ExprKind::Binary(BinaryOp::Add, a, b) if step == 1 => {
                syntax::is_value_of(a, parameter) && matches!(b.without_casts().kind, ExprKind::Int(1))
            }
            _ => step == 0 && syntax::is_value_of(it, parameter),
        };
        body.whole.is_fixed(parameter)
            && calls.iter().all(|(_, arguments)| arguments.get(at).is_some_and(is_next))
    };
    let position = |variable: VarId| function.parameters.iter().position(|&it| it == variable);
    let (variable, depth, size) =
        body.trace.accesses.iter().filter(|it| it.write && it.call.is_none()).find_map(|write| {
            let ExprKind::Deref(address) = &write.expr.kind else { return None };
            let ExprKind::Offset { pointer, index, stride: Stride::Known { bytes, .. } } = &address.kind
            else {
                return None;
            };
            let (variable, depth) = (pointer.loaded_variable()?, index.loaded_variable()?);
            let is_plain =
                matches!(pointer.kind, ExprKind::Load(_)) && write.expr.ty.is_scalar() && *bytes > 0;
            (is_plain && is_passed_on(position(variable)?, 0) && is_passed_on(position(depth)?, 1))
                .then_some((variable, depth, i128::from(*bytes)))
        })?;
    let stays = |it: VarId| match position(it) {
        Some(at) => is_passed_on(at, 0),
        None => {
            program[it].owner().is_none() && body.whole.has_only_named_uses(it) && {
                let reached = body.whole.calls.reachable([body.function]);
                !reached.iter().any(|&callee| syntax::assigns(Node::Stmt(&program[callee].body), it))
            }
        }
    };
    let length = last_depth(body, looped, depth, stays)?;
    let is_recursive = |it: &Access| calls.iter().any(|(call, _)| std::ptr::eq(*call, it.expr));
    let is_sound = calls.iter().all(|(call, _)| looped.body.span.contains(call.span))
        && calls
            .iter()
            .all(|(call, _)| call.ty != Type::Pointer && !matches!(call.ty, Type::Aggregate { .. }))
        && calls.iter().all(|(_, all)| {
            all.iter()
                .filter(|it| it.ty == Type::Pointer && syntax::mentions(Node::Expr(it), variable))
                .count()
                == 1
        })
        && !program[variable].reference
        && program[depth].ty.holds(Type::INT)
        && grows_by_one(body, looped, [variable, depth], size, is_recursive);
    let (level, most) = (Expression::name(&program[depth].name), Expression::Int(MOST_BOARD_BYTES / size));
    let guard = vec![
        level.clone().binary(BinaryOp::Ge, Expression::Int(0)),
        level.binary(BinaryOp::Le, length.clone()),
        length.clone().binary(BinaryOp::Le, most),
    ];
    let board = Board { name: program[variable].name.clone(), depth: program[depth].name.clone(), length };
    is_sound.then_some(FoundBoard {
        board,
        variable,
        parameters: [position(variable)?, position(depth)?],
        guard,
    })
}

/// The value of a test before the loop, at which the function returns.
fn last_depth(
    body: &Region,
    looped: &Loop,
    depth: VarId,
    stays: impl Fn(VarId) -> bool,
) -> Option<Expression> {
    let program = body.program;
    let stmts = syntax::flattened(&program[body.function].body);
    let at =
        stmts.iter().position(|it| matches!(&it.kind, StmtKind::Loop(it) if std::ptr::eq(&**it, looped)))?;
    stmts[..at].iter().find_map(|stmt| {
        let StmtKind::If(test, then, _) = &stmt.kind else { return None };
        let ExprKind::Binary(op, left, right) = &test.as_written().kind else { return None };
        let (op, bound) = match () {
            _ if syntax::is_value_of(left, depth) => (*op, right),
            _ if syntax::is_value_of(right, depth) => (op.mirrored(), left),
            _ => return None,
        };
        let returns = matches!(syntax::flattened(then).last()?.kind, StmtKind::Return(_));
        let own = &program[body.function];
        let mut is_hidden = program.mentions.has_untraced_declaration(own.body.span);
        // Its text is repeated at the start of the function, and in the loop.
        Node::Stmt(&own.body).each_stmt(&mut |it| {
            is_hidden |= matches!(it.kind, StmtKind::Declare(it, _) if program.may_name(own, bound.span, &program[it].name, body.whole.names_in_macros()))
        });
        let value = match (&bound.kind, bound.loaded_variable()) {
            (ExprKind::Int(_), _) => program.quote(bound)?.into(),
            (ExprKind::Load(_), Some(it)) if stays(it) => program.quote(bound)?.into(),
            _ => return None,
        };
        (returns && !is_hidden && matches!(op, BinaryOp::Eq | BinaryOp::Ge) && bound.ty == program[depth].ty)
            .then_some(value)
    })
}

fn grows_by_one(
    body: &Region,
    looped: &Loop,
    [board, depth]: [VarId; 2],
    size: i128,
    is_recursive: impl Fn(&Access) -> bool,
) -> bool {
    let (trace, pointers) = (&body.trace, &body.whole.pointers);
    let memory = pointers.load(&pointers.variable(board));
    let (own, others): (Vec<_>, Vec<_>) = trace
        .accesses
        .iter()
        .enumerate()
        .partition(|(_, it)| trace.loaded_variable(it.location.base) == Some(board));
    let may_be_derived = |it: &Access| {
        body.atoms.get(it.location.base).kind == AtomKind::Opaque
            && pointers.may_share_object(&it.location.targets, &memory)
    };
    let kind = AtomKind::Load { base: body.base_of(depth), offset: 0.into() };
    let next = Poly::term(&[body.atoms.make(kind, body.program[depth].ty)][..], size);
    let writes = own.iter().copied().filter(|(_, it)| it.write && !is_recursive(it)).collect_vec();
    let is_the_next = |it: &Access| {
        it.sure
            && it.location.offset == next
            && it.location.size == size.into()
            && looped.body.span.contains(it.span_in_loop())
    };
    let reads_so_far = |&(at, access): &(usize, &Access)| {
        let is_set = writes.iter().any(|&write| !write.1.may_come_late && comes_before(write, (at, access)));
        let mut needs = Vec::new();
        let is_within = |(start, end): (Poly, Poly)| {
            body.atoms.interval(&start).0 >= 0
                && next.lead_over(&end).is_some_and(|it| it >= if is_set { -size } else { 0 })
        };
        match is_recursive(access) {
            true => is_set,
            false => {
                access.write
                    || body.byte_range(access, &access.location, &mut needs).is_some_and(is_within)
                        && needs.is_empty()
            }
        }
    };
    !pointers.may_be_retained(&memory)
        && !others.iter().any(|(_, it)| may_be_derived(it))
        && writes.iter().all(|(_, it)| is_the_next(it))
        && own.iter().all(reads_so_far)
}

/// The outermost call passes memory that nothing else reads, so that what the search leaves there does not matter.
pub fn is_left_unread(whole: &Whole, caller: FuncId, arguments: &[Expr], [board, depth]: [usize; 2]) -> bool {
    let named = |it: &Expr| match &it.without_casts().kind {
        ExprKind::AddressOf(place) => place.as_variable().filter(|_| place.ty != Type::Pointer),
        ExprKind::Load(place) => place.as_variable().filter(|_| place.ty == Type::Pointer),
        _ => None,
    };
    let Some(variable) = arguments.get(board).and_then(named) else { return false };
    let is_it = |it: &Expr| named(it) == Some(variable);
    let is_new = |it: &Expr| match &it.without_casts().kind {
        ExprKind::Call { callee: callee @ Callee::External { name, .. }, arguments } => {
            name == "alloca" || whole.library_call(callee, arguments) == Library::Allocate
        }
        kind => matches!(kind, ExprKind::Compound(_)),
    };
    let mut discarded = Vec::new();
    let body = Node::Stmt(&whole.program[caller].body);
    body.each_stmt(&mut |stmt| match &stmt.kind {
        StmtKind::Expr(expr) => discarded.push(expr),
        StmtKind::Declare(_, initializers) => discarded.extend(initializers),
        _ => {}
    });
    let sets_or_frees = |it: &&&Expr| match &it.kind {
        ExprKind::Assign { target, value } => match &target.kind {
            ExprKind::Deref(at) => matches!(&at.kind, ExprKind::Offset { pointer, .. } if is_it(pointer)),
            _ => target.as_variable() == Some(variable) && is_new(value),
        },
        ExprKind::Call { arguments, .. } => {
            whole.is_call_of(it, "free memset") && arguments.first().is_some_and(is_it)
        }
        _ => false,
    };
    let tests = count(body, |it| match &it.kind {
        ExprKind::Unary(UnaryOp::Not, tested) => is_it(tested),
        ExprKind::Binary(op, a, b) => {
            op.is_comparison() && is_it(a) && matches!(b.without_casts().kind, ExprKind::Int(0))
        }
        _ => false,
    });
    let is_captured = whole.program.functions.iter().any(|it| it.enclosing == Some(caller));
    whole.program[variable].storage == Storage::Local(caller)
        && !whole.program[variable].reference
        && !is_captured
        && arguments.get(depth).is_some_and(|it| matches!(it.without_casts().kind, ExprKind::Int(_)))
        && mentions(body, variable) == discarded.iter().filter(sets_or_frees).count() + tests + 1
}
