//! A walk that writes the nodes of a tree. Where each node has one owner, the calls for two children cannot meet.

use super::siblings::Row;
use crate::analysis::syntax;
use crate::analysis::whole::{Library, Root, Targets, Whole};
use crate::ir::{
    BinaryOp, Callee, Expr, ExprKind, FuncId, LogicalOp, Node, Ownership, Stmt, StmtKind, Type, UnaryOp,
    VarId,
};
use itertools::Itertools;

pub struct Tree<'p> {
    whole: &'p Whole<'p>,
    function: FuncId,
    /// The parameter that points at a node, and its position.
    node: VarId,
    position: usize,
    /// The offsets of the members that the calls follow.
    links: Vec<u64>,
    nodes: Targets,
}

/// For a member of what a pointer points at, that pointer and the member's offset.
fn member(place: &Expr) -> Option<(&Expr, u64)> {
    match &place.kind {
        ExprKind::Deref(pointer) => match &pointer.kind {
            ExprKind::AddressOf(place) => member(place),
            _ => Some((pointer, 0)),
        },
        ExprKind::Field(outer, field) if !field.in_union => {
            member(outer).map(|(it, at)| (it, at + field.offset))
        }
        _ => None,
    }
}

/// The place that a pointer is loaded from.
fn source(pointer: &Expr) -> Option<&Expr> {
    match &pointer.kind {
        ExprKind::Load(place) if pointer.ty == Type::Pointer => Some(place),
        ExprKind::AddressOf(place) => match &place.kind {
            ExprKind::Deref(pointer) => source(pointer),
            _ => None,
        },
        _ => None,
    }
}

fn is_variable(pointer: &Expr, variable: VarId) -> bool {
    source(pointer).and_then(Expr::as_variable) == Some(variable)
}

/// The offset of the node's member that this pointer comes from.
fn link(pointer: &Expr, node: VarId) -> Option<u64> {
    member(source(pointer)?).filter(|it| is_variable(it.0, node)).map(|it| it.1)
}

impl<'p> Tree<'p> {
    pub fn of(whole: &'p Whole<'p>, function: FuncId) -> Option<Self> {
        let (own, pointers) = (&whole.program[function], &whole.pointers);
        let calls = syntax::calls_of(Node::Stmt(&own.body), function);
        let with_node = |(position, &node): (usize, &VarId)| {
            let passed: Vec<_> = calls.iter().map(|(_, all)| all.get(position)).collect::<Option<_>>()?;
            let links: Vec<_> = passed.iter().map(|it| link(it, node)).collect::<Option<_>>()?;
            let is_unique = |it: &&Expr| matches!(source(it).map(|it| &it.kind), Some(ExprKind::Field(_, it)) if it.ownership == Some(Ownership::Unique));
            let nodes = pointers.load(&pointers.variable(node));
            let cells =
                links.iter().map(|&it| pointers.field(&nodes, it)).reduce(|a, b| pointers.join(&a, &b))?;
            let has_one_owner = passed.iter().all(is_unique) || pointers.owning(&cells);
            (has_one_owner && whole.is_fixed(node)).then_some(Self {
                whole,
                function,
                node,
                position,
                links,
                nodes,
            })
        };
        let tree = own.parameters.iter().enumerate().find_map(with_node)?;
        let lends_nothing = calls.iter().all(|(_, all)| {
            let mut others = all.iter().zip(&own.parameters).filter(|it| *it.1 != tree.node);
            others.all(|(it, &own)| {
                it.ty.is_scalar() && it.ty != Type::Pointer || is_variable(it, own) && whole.is_fixed(own)
            })
        });
        // One owner still allows a ring through the first node. A walk that follows every link would never leave that.
        let has_no_ring = tree.links.iter().all(|&it| tree.descends(Node::Stmt(&own.body), it) == Some(true));
        let mut keeps_to_it = true;
        Node::Stmt(&own.body).each_expr(&mut |it| keeps_to_it &= tree.keeps_to_its_subtree(it));
        (lends_nothing && has_no_ring && keeps_to_it).then_some(tree)
    }

    /// Each call takes another child, and nothing else in the row reaches below the node.
    pub fn separates(&self, row: &Row) -> bool {
        let mut stays_above = true;
        for statement in &row.statements {
            Node::Stmt(statement.stmt).each_expr(&mut |it| {
                stays_above &= match &it.kind {
                    ExprKind::Call { callee: Callee::Defined(callee), .. } if *callee != self.function => {
                        self.whole.effects(*callee).touches.is_empty()
                    }
                    ExprKind::Call { callee: Callee::Defined(_), .. } => {
                        row.calls().any(|own| std::ptr::eq(own.expr, it))
                    }
                    ExprKind::Load(place) => self.depth_of(place).is_none_or(|it| it == 0),
                    _ => syntax::target(it).and_then(|it| self.depth_of(it)).is_none_or(|it| it == 0),
                }
            });
        }
        stays_above && row.calls().map(|it| self.followed_by(it.expr)).all_unique()
    }

    fn followed_by(&self, call: &Expr) -> Option<u64> {
        match &call.kind {
            ExprKind::Call { callee: Callee::Defined(callee), arguments } if *callee == self.function => {
                link(arguments.get(self.position)?, self.node)
            }
            _ => None,
        }
    }

    /// The links between the node and the one that this place lies in. `None` if it may lie outside the subtree.
    fn depth_of(&self, place: &Expr) -> Option<usize> {
        match &place.kind {
            ExprKind::Field(outer, field) if !field.in_union => self.depth_of(outer),
            ExprKind::Deref(pointer) => self.depth_behind(pointer),
            _ => None,
        }
    }

    fn depth_behind(&self, pointer: &Expr) -> Option<usize> {
        match &pointer.kind {
            _ if is_variable(pointer, self.node) => Some(0),
            ExprKind::AddressOf(place) => self.depth_of(place),
            ExprKind::Offset { pointer: array, .. } => match &array.kind {
                ExprKind::AddressOf(place) if matches!(place.kind, ExprKind::Field(..)) => {
                    self.depth_of(place)
                }
                _ => None,
            },
            _ => {
                let (above, offset) = member(source(pointer)?)?;
                let is_a_node = source(above).is_some() && self.links.contains(&offset);
                Some(self.depth_behind(above).filter(|_| is_a_node)? + 1)
            }
        }
    }

    /// It writes only numbers in the subtree and its own variables, and reads no other node.
    fn keeps_to_its_subtree(&self, expr: &Expr) -> bool {
        let (whole, pointers) = (self.whole, &self.whole.pointers);
        let is_a_number = |ty: Type| ty.is_scalar() && ty != Type::Pointer;
        let is_no_node = |targets: &Targets| !pointers.may_share_object(targets, &self.nodes);
        let is_own = |place: &Expr| place.as_variable().is_some_and(|it| whole.is_out_of_reach(it));
        match &expr.kind {
            ExprKind::Load(place) if is_own(place) || self.depth_of(place).is_some() => true,
            ExprKind::Load(place) => {
                let fields = std::iter::successors(Some(&**place), |it| match &it.kind {
                    ExprKind::Field(outer, _) => Some(outer),
                    _ => None,
                });
                match fields.last().map(|it| &it.kind) {
                    Some(ExprKind::Deref(pointer)) => is_no_node(&pointers.of(pointer)),
                    Some(ExprKind::Variable(variable)) => is_no_node(&pointers.variable(*variable)),
                    _ => false,
                }
            }
            ExprKind::Call { callee: Callee::Defined(callee), .. } if *callee == self.function => true,
            ExprKind::Call { callee: Callee::Defined(callee), arguments } => {
                whole.effects(*callee).touches.iter().all(|touch| match &touch.root {
                    _ if touch.in_storage => false,
                    Root::Parameter(at) => {
                        arguments.get(*at).is_some_and(|given| match self.depth_behind(given) {
                            Some(_) => !touch.write || is_a_number(touch.ty),
                            None => !touch.write && is_no_node(&pointers.of(given)),
                        })
                    }
                    Root::Variable(variable) => !touch.write && is_no_node(&pointers.variable(*variable)),
                    Root::Reached(targets) => !touch.write && is_no_node(targets),
                })
            }
            ExprKind::Call { callee: callee @ Callee::External { .. }, arguments } => {
                whole.library_call(callee, arguments) == Library::Pure
            }
            ExprKind::Call { .. } | ExprKind::Barrier(..) | ExprKind::Container(..) => false,
            _ => syntax::target(expr)
                .is_none_or(|it| is_own(it) || is_a_number(it.ty) && self.depth_of(it).is_some()),
        }
    }

    /// Whether the code surely follows this link, if there is a node and the link is not null. `None` if it may leave first.
    fn descends(&self, code: Node, wanted: u64) -> Option<bool> {
        let in_turn = |parts: &[Node]| {
            parts
                .iter()
                .map(|&it| self.descends(it, wanted))
                .find(|it| *it != Some(false))
                .unwrap_or(Some(false))
        };
        let mut parts = Vec::new();
        code.each_child(&mut |it| parts.push(it));
        let by_test = |test: &Expr| match self.truth(test, wanted) {
            Some(answer) => in_turn(parts.get(if answer { 1..2 } else { 2..3 }).unwrap_or_default()),
            None => parts.iter().all(|&it| self.descends(it, wanted).is_some()).then_some(false),
        };
        match code {
            Node::Expr(expr) => match &expr.kind {
                _ if self.followed_by(expr) == Some(wanted) => Some(true),
                ExprKind::Conditional(test, ..) => by_test(test),
                ExprKind::Logical(..) => {
                    parts.iter().all(|&it| self.descends(it, wanted).is_some()).then_some(false)
                }
                _ => in_turn(&parts),
            },
            Node::Stmt(stmt @ Stmt { kind, .. }) => match kind {
                StmtKind::If(test, ..) => by_test(test),
                StmtKind::Return(_) => in_turn(&parts).filter(|&it| it),
                StmtKind::Block(_) | StmtKind::Expr(_) | StmtKind::Declare(..) => in_turn(&parts),
                _ => syntax::jump_out_of(stmt).is_none().then_some(false),
            },
        }
    }

    /// Of a test, if there is a node and this link is not null.
    fn truth(&self, test: &Expr, known: u64) -> Option<bool> {
        match &test.kind {
            _ if is_variable(test, self.node) || link(test, self.node) == Some(known) => Some(true),
            ExprKind::Cast(inner) if test.ty == Type::Bool || test.ty.holds(inner.ty) => {
                self.truth(inner, known)
            }
            ExprKind::Unary(UnaryOp::Not, inner) => self.truth(inner, known).map(|it| !it),
            ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), left, right)
                if matches!(right.without_casts().kind, ExprKind::Int(0)) =>
            {
                self.truth(left, known).map(|it| it == (*op == BinaryOp::Ne))
            }
            ExprKind::Logical(op, a, b) => {
                let (settling, both) = (*op == LogicalOp::Or, [a, b].map(|it| self.truth(it, known)));
                if both.contains(&Some(settling)) { Some(settling) } else { both[0].and(both[1]) }
            }
            _ => None,
        }
    }
}
