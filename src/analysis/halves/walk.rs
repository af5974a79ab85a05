//! Follows every path through a function and its helpers, and notes the bytes that each access may touch. Each method
//! gives `None` for code that it does not understand.

use super::path::{Base, Path, Prover, Value};
use crate::analysis::symbolic::{AtomId, Poly};
use crate::analysis::whole::{Library, Whole};
use crate::ir::{Callee, Expr, ExprKind, Extent, FuncId, Stmt, StmtKind, Type, VarId};
use std::collections::BTreeMap;
use std::ops::Range;

const MOST_PATHS: usize = 48;
const DEEPEST_CALLS: usize = 8;
const MOST_STEPS: usize = 200_000;

pub struct Use {
    pub base: Base,
    pub write: bool,
    pub facts: Vec<Poly>,
    /// `None` for anywhere in the object.
    pub bytes: Option<Range<Poly>>,
}

/// A call of a recursive function: the one that is walked, or a helper.
pub struct Recurrence<'p> {
    pub call: &'p Expr,
    pub callee: FuncId,
    pub facts: Vec<Poly>,
    pub arguments: Vec<Value>,
    /// The numbers of those that its path has made before it.
    pub earlier: Vec<usize>,
}

/// What a proof may rest on.
#[derive(Default)]
pub struct Terms {
    /// Static integers that stay as they are throughout.
    pub settings: BTreeMap<VarId, AtomId>,
    /// About those.
    pub facts: Vec<Poly>,
    /// Ranges are sought for recursive helpers too.
    pub follows_recursions: bool,
}

/// The paths that leave a statement, by where they go.
#[derive(Default)]
pub struct Ways {
    pub on: Vec<Path>,
    pub breaks: Vec<Path>,
    pub continues: Vec<Path>,
    pub returns: Vec<(Path, Value)>,
}

impl Ways {
    /// Takes the other's jumps, and gives the paths that go on.
    pub fn take_jumps(&mut self, other: Self) -> Vec<Path> {
        self.breaks.extend(other.breaks);
        self.continues.extend(other.continues);
        self.returns.extend(other.returns);
        other.on
    }
}

pub type Outcomes = Vec<(Path, Value)>;

pub struct Walk<'a, 'p> {
    pub whole: &'p Whole<'p>,
    pub prover: &'a Prover,
    pub terms: &'a Terms,
    /// Only the recurrences are wanted, so a helper that gives no result is passed over.
    pub skims: bool,
    /// The function first, and then the helpers that are being followed.
    pub calls: Vec<FuncId>,
    pub uses: Vec<Use>,
    pub recurrences: Vec<Recurrence<'p>>,
    /// Of the arrays that are indexed.
    pub strides: Vec<i128>,
    pub steps: usize,
}

impl<'p> Walk<'_, 'p> {
    pub fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= MOST_STEPS && !self.prover.is_spent()).then_some(())
    }

    pub fn statement(&mut self, paths: Vec<Path>, stmt: &'p Stmt) -> Option<Ways> {
        let mut distinct: Vec<Path> = Vec::new();
        for path in paths {
            if !distinct.contains(&path) {
                distinct.push(path);
            }
        }
        (distinct.len() <= MOST_PATHS).then(|| self.step())??;
        let (mut paths, mut ways) = (distinct, Ways::default());
        match &stmt.kind {
            StmtKind::Block(stmts) => {
                for stmt in stmts {
                    paths = ways.take_jumps(self.statement(paths, stmt)?);
                }
                ways.on = paths;
            }
            StmtKind::Expr(expr) | StmtKind::Deferred(expr) => ways.on = self.effects(paths, [expr])?,
            StmtKind::Declare(variable, initializers) => {
                paths.iter_mut().for_each(|path| _ = path.values.remove(variable));
                ways.on = self.effects(paths, initializers)?;
            }
            StmtKind::If(condition, then, otherwise) => {
                let [holds, mut fails] = self.branches(paths, condition)?;
                let taken = ways.take_jumps(self.statement(holds, then)?);
                if let Some(otherwise) = otherwise {
                    fails = ways.take_jumps(self.statement(fails, otherwise)?);
                }
                ways.on = [taken, fails].concat();
            }
            StmtKind::Loop(looped) => {
                if let Some(init) = &looped.init {
                    paths = ways.take_jumps(self.statement(paths, init)?);
                }
                for path in paths {
                    let after = ways.take_jumps(self.repeat(path, looped)?);
                    ways.on.extend(after);
                }
            }
            StmtKind::Break => ways.breaks = paths,
            StmtKind::Continue => ways.continues = paths,
            StmtKind::Return(None) => ways.returns.extend(paths.into_iter().map(|it| (it, Value::Unknown))),
            StmtKind::Return(Some(value)) => {
                for path in paths {
                    ways.returns.extend(self.value(path, value)?);
                }
            }
            _ => return None,
        }
        Some(ways)
    }

    pub fn effects(
        &mut self,
        mut paths: Vec<Path>,
        exprs: impl IntoIterator<Item = &'p Expr>,
    ) -> Option<Vec<Path>> {
        for expr in exprs {
            for path in std::mem::take(&mut paths) {
                paths.extend(self.value(path, expr)?.into_iter().map(|(path, _)| path));
            }
        }
        Some(paths)
    }

    /// Each way to evaluate them all.
    pub fn values(
        &mut self,
        path: Path,
        exprs: impl IntoIterator<Item = &'p Expr>,
    ) -> Option<Vec<(Path, Vec<Value>)>> {
        let mut found = vec![(path, Vec::new())];
        for expr in exprs {
            for (path, earlier) in std::mem::take(&mut found) {
                let outcomes = self.value(path, expr)?.into_iter();
                found.extend(outcomes.map(|(path, value)| (path, [&earlier[..], &[value]].concat())));
            }
        }
        (found.len() <= MOST_PATHS).then_some(found)
    }

    pub fn touch(&mut self, path: &Path, address: &Value, size: Option<Poly>, write: bool) -> Option<()> {
        match address {
            Value::Address(base, start) => {
                let bytes = size.map(|size| start.clone()..start + &size);
                self.uses.push(Use { base: base.clone(), write, facts: path.facts.clone(), bytes });
            }
            Value::Elsewhere => {}
            Value::Number(_) | Value::Unknown => return None,
        }
        Some(())
    }

    /// Anywhere in the object, and in the storage of its containers.
    fn touch_all(&mut self, path: &Path, address: &Value, write: bool) -> Option<()> {
        if let Value::Address(base, start) = address {
            let storage = Value::Address(Base { in_storage: true, ..base.clone() }, start.clone());
            self.touch(path, &storage, None, write)?;
        }
        self.touch(path, address, None, write)
    }

    pub fn call(&mut self, mut path: Path, call: &'p Expr, arguments: Vec<Value>) -> Option<Outcomes> {
        let ExprKind::Call { callee, arguments: written } = &call.kind else { return None };
        match callee {
            &Callee::Defined(callee) => {
                let helper = &self.whole.program[callee];
                (helper.enclosing.is_none() && helper.parameters.len() == arguments.len()).then_some(())?;
                let is_followed = !self.whole.calls.is_recursive(callee) && self.calls.len() < DEEPEST_CALLS;
                if is_followed
                    && !(self.skims && call.ty == Type::Void && self.whole.effects(callee).has_loops)
                {
                    return self.follow(path, callee, arguments);
                }
                let (facts, earlier) = (path.facts.clone(), path.recurrences.clone());
                path.recurrences.push(self.recurrences.len());
                path.cells.clear();
                self.recurrences.push(Recurrence { call, callee, facts, arguments, earlier });
            }
            Callee::External { .. } => match self.whole.library_call(callee, written) {
                Library::Pure => {}
                Library::Allocate => return Some(vec![(path, Value::Elsewhere)]),
                Library::Aborts => return Some(Vec::new()),
                Library::Blocked(_) => return None,
                Library::Memory(memory) => {
                    path.cells.clear();
                    for used in &memory.arguments {
                        let address = arguments.get(used.index)?;
                        // A container's method takes one element by its address.
                        let is_an_element =
                            used.index == 1 && self.whole.is_call_of(call, "vector::push_back");
                        let element = element_size(written.get(used.index)?).filter(|_| is_an_element);
                        let size = element.or_else(|| size_of(used.extent, &arguments));
                        for write in
                            [false, true].into_iter().filter(|&it| if it { used.write } else { used.read })
                        {
                            match &size {
                                Some(_) => self.touch(&path, address, size.clone(), write)?,
                                None => self.touch_all(&path, address, write)?,
                            }
                        }
                    }
                }
            },
            Callee::Pointer(_) | Callee::Virtual { .. } => return None,
        }
        let result = self.prover.any(&mut path, call.ty);
        Some(vec![(path, result)])
    }

    fn follow(&mut self, mut path: Path, function: FuncId, arguments: Vec<Value>) -> Option<Outcomes> {
        let program = self.whole.program;
        path.values.extend(program[function].parameters.iter().copied().zip(arguments));
        self.calls.push(function);
        let Ways { on, mut returns, .. } = self.statement(vec![path], &program[function].body)?;
        self.calls.pop();
        returns.extend(on.into_iter().map(|it| (it, Value::Unknown)));
        returns
            .iter_mut()
            .for_each(|(path, _)| path.values.retain(|&it, _| program[it].owner() != Some(function)));
        Some(returns)
    }
}

fn size_of(extent: Extent, arguments: &[Value]) -> Option<Poly> {
    match (extent, arguments) {
        (Extent::Bytes(bytes), _) => Some(i128::from(bytes).into()),
        (Extent::Argument(at), _) => arguments.get(at)?.number().cloned(),
        (Extent::Range, [first, last, ..]) if first.is_like(last) => Some(last.number()? - first.number()?),
        _ => None,
    }
}

/// Of the number whose address this is.
fn element_size(address: &Expr) -> Option<Poly> {
    match &address.kind {
        ExprKind::AddressOf(place) if place.ty.is_scalar() => Some(i128::from(place.ty.size()?).into()),
        ExprKind::Conditional(_, then, otherwise) => {
            element_size(then).filter(|it| Some(it) == element_size(otherwise).as_ref())
        }
        _ => None,
    }
}
