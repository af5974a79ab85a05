//! What holds at the head of a loop. Relations among its variables are guessed, and those that an iteration breaks are
//! dropped until none is: the Houdini method of Flanagan and Leino.

use super::path::{Cell, Path, Value};
use super::values::stride_of;
use super::walk::{Walk, Ways};
use crate::analysis::symbolic::{AtomId, Poly};
use crate::analysis::syntax;
use crate::ir::{Callee, ExprKind, Loop, LoopKind, Node, StmtKind, VarId};
use itertools::Itertools;
use std::collections::HashMap;

/// The guesses grow with the cube of this.
const MOST_MOVING: usize = 6;

/// A variable that the loop changes.
struct Moving {
    variable: VarId,
    start: Value,
    /// At the head of the loop, its number is so many units.
    symbol: AtomId,
    unit: i128,
}

impl Moving {
    fn head(&self) -> Value {
        self.start.with_number(Poly::term(&[self.symbol][..], self.unit))
    }

    /// `None` where it has become another kind of value.
    fn units(&self, path: &Path) -> Option<Poly> {
        let now = path.values.get(&self.variable).filter(|it| it.is_like(&self.start))?;
        now.number().map_or(Some(Poly::default()), |it| it.divided_exactly(self.unit))
    }
}

/// The claim that some element is at least the pivot, or at most that. Each iteration may find another.
struct Sentinel {
    /// At the head of the loop. Its place and its value are symbols.
    cell: Cell,
    /// Of the value less the pivot.
    sign: i128,
    pivot: Poly,
    /// About its place.
    guesses: Vec<Poly>,
}

impl Sentinel {
    fn margin(&self, cell: &Cell) -> Poly {
        if self.sign > 0 { &cell.value - &self.pivot } else { &self.pivot - &cell.value }
    }
}

impl<'p> Walk<'_, 'p> {
    /// From after the loop's init.
    pub fn repeat(&mut self, entry: Path, looped: &'p Loop) -> Option<Ways> {
        let tests_first = looped.kind != LoopKind::Do;
        // A partition has its sentinels only while its test holds, so its head is taken to follow that.
        let partitions =
            tests_first && looped.kind != LoopKind::Implied && !self.pivots(&entry, looped).is_empty();
        let Some(condition) = looped.condition.as_ref().filter(|_| partitions) else {
            return self.settle(entry, looped, tests_first);
        };
        let [inside, early] = self.branches(vec![entry], condition)?;
        let mut ways = Ways { on: early, ..Ways::default() };
        for path in inside {
            let after = ways.take_jumps(self.settle(path, looped, false)?);
            ways.on.extend(after);
        }
        Some(ways)
    }

    fn settle(&mut self, entry: Path, looped: &'p Loop, tests_first: bool) -> Option<Ways> {
        let (assigned, declared) = (syntax::assigned_variables(looped), syntax::declared_variables(looped));
        let moving = assigned.iter().filter_map(|&variable| {
            let start = entry.values.get(&variable).filter(|it| **it != Value::Unknown)?.clone();
            let stride = looped.repeated().find_map(|it| stride_of(it, variable));
            let unit =
                stride.filter(|&it| start.number().is_some_and(|start| start.divided_exactly(it).is_some()));
            Some(Moving { variable, start, symbol: self.prover.symbol(), unit: unit.unwrap_or(1) })
        });
        let mut moving = moving.take(MOST_MOVING).collect_vec();
        let steady = steady(&entry, looped).cloned().collect_vec();
        let heads = moving.iter().map(Moving::head).collect_vec();
        let (mut guesses, mut kept) = (guesses(&steady, &moving), entry.cells.clone());
        kept.retain(|_| !self.may_write_memory(looped));
        guesses.extend(kept.iter().filter(|it| it.is_a_sentinel).flat_map(|it| places(it, &heads, &steady)));
        guesses = self.holding(&entry, &moving, &guesses, None);
        let mut sentinels = self.sentinels(&entry, looped, &moving, &steady);
        sentinels.retain_mut(|it| self.finds(&entry, &moving, it));
        let (uses, recurrences) = (self.uses.len(), self.recurrences.len());
        loop {
            let mut head = Path { cells: kept.clone(), ..entry.clone() };
            head.values.retain(|it, _| !assigned.contains(it) && !declared.contains(it));
            head.values.extend(moving.iter().map(|it| (it.variable, it.head())));
            guesses.iter().for_each(|it| head.learn(it.clone()));
            for sentinel in &sentinels {
                head.cells.push(sentinel.cell.clone());
                head.learn(sentinel.margin(&sentinel.cell));
                sentinel.guesses.iter().for_each(|it| head.learn(it.clone()));
            }
            let (ways, again) = self.iterate(head, looped, tests_first)?;
            let size = |moving: &[Moving], guesses: &[Poly], sentinels: &[Sentinel]| {
                moving.len() + guesses.len() + sentinels.iter().map(|it| 1 + it.guesses.len()).sum::<usize>()
            };
            let before = size(&moving, &guesses, &sentinels);
            for lost in moving.extract_if(.., |it| again.iter().any(|path| it.units(path).is_none())) {
                for guesses in sentinels.iter_mut().map(|it| &mut it.guesses).chain([&mut guesses]) {
                    guesses.retain(|it| !it.atoms().contains(&lost.symbol));
                }
            }
            guesses = again.iter().fold(guesses, |left, path| self.holding(path, &moving, &left, None));
            sentinels.retain_mut(|it| again.iter().all(|path| self.finds(path, &moving, it)));
            if size(&moving, &guesses, &sentinels) == before {
                return Some(ways);
            }
            self.uses.truncate(uses);
            self.recurrences.truncate(recurrences);
        }
    }

    /// Gives the ways out of the loop, and the paths back to its head.
    fn iterate(&mut self, head: Path, looped: &'p Loop, tests_first: bool) -> Option<(Ways, Vec<Path>)> {
        let test = |walk: &mut Self, paths: Vec<Path>, is_due: bool| match &looped.condition {
            Some(condition) if is_due => walk.branches(paths, condition),
            _ => Some([paths, Vec::new()]),
        };
        let [inside, early] = test(self, vec![head.clone()], tests_first)?;
        let Ways { on, breaks, continues, returns } = self.statement(inside, &looped.body)?;
        let stepped = self.effects([on, continues].concat(), &looped.step)?;
        let [again, late] = test(self, stepped, !tests_first)?;
        let at_any_time = Vec::from_iter((looped.kind == LoopKind::Implied).then_some(head));
        Some((Ways { on: [early, breaks, late, at_any_time].concat(), returns, ..Ways::default() }, again))
    }

    /// Those that hold with the values that the variables have on the path, and with this value of another symbol.
    fn holding(
        &self,
        path: &Path,
        moving: &[Moving],
        guesses: &[Poly],
        also: Option<(AtomId, Poly)>,
    ) -> Vec<Poly> {
        let units = moving.iter().map(|it| (it.symbol, it.units(path)));
        let values: HashMap<_, _> = units.chain(also.map(|(symbol, value)| (symbol, Some(value)))).collect();
        let holds = |guess: &&Poly| {
            let now = guess.map(&mut |symbol| values.get(&symbol).cloned().unwrap_or(Some(symbol.into())));
            now.is_some_and(|it| self.prover.shows(&path.facts, &it))
        };
        // Of those that differ by a constant, none holds unless the weaker ones do.
        let families = guesses.iter().chunk_by(|it| it.without_constant());
        let weakest_first = families.into_iter().map(|(_, all)| all.sorted_by_key(|it| -it.constant_term()));
        weakest_first.flat_map(|all| all.take_while(holds)).cloned().collect()
    }

    fn may_write_memory(&self, looped: &Loop) -> bool {
        let mut writes = false;
        for part in looped.repeated() {
            part.each_expr(&mut |expr| {
                writes |= match &expr.kind {
                    ExprKind::Call { callee: Callee::Defined(callee), .. } => {
                        self.whole.effects(*callee).touches.iter().any(|it| it.write)
                    }
                    ExprKind::Call { .. } => true,
                    _ => syntax::target(expr).is_some_and(|it| self.tracked(it).is_none()),
                }
            });
        }
        writes
    }

    /// Where the loop moves elements and holds another loop, the cells whose values it keeps in variables.
    fn pivots<'a>(&self, entry: &'a Path, looped: &Loop) -> Vec<&'a Cell> {
        let mut scans = false;
        Node::Stmt(&looped.body).each_stmt(&mut |it| scans |= matches!(it.kind, StmtKind::Loop(_)));
        let is_kept = |cell: &&Cell| steady(entry, looped).contains(&Value::Number(cell.value.clone()));
        let cells = entry.cells.iter().filter(|_| scans && self.may_write_memory(looped));
        cells.filter(is_kept).unique_by(|it| &it.value).collect()
    }

    fn sentinels(&self, entry: &Path, looped: &Loop, moving: &[Moving], steady: &[Value]) -> Vec<Sentinel> {
        let sentinel = |(pivot, sign): (&Cell, i128)| {
            let size = i128::from(pivot.ty.size()?);
            let start = Poly::term(&[self.prover.symbol()][..], size);
            let (bytes, value) = (start.clone()..start.plus(size), self.prover.symbol().into());
            let cell = Cell { bytes, value, later_stores: Vec::new(), is_a_sentinel: true, ..pivot.clone() };
            let first = Value::Address(pivot.base.clone(), pivot.bytes.start.clone());
            let ends = moving.iter().flat_map(|it| [it.head(), it.start.clone()]);
            let marks = ends.chain(steady.iter().cloned()).chain([first]).collect_vec();
            let guesses = places(&cell, &marks, steady);
            Some(Sentinel { cell, sign, pivot: pivot.value.clone(), guesses })
        };
        self.pivots(entry, looped).into_iter().cartesian_product([1, -1]).filter_map(sentinel).collect()
    }

    /// Whether the path has such an element. The one that bears out the most guesses is taken, and the rest are dropped.
    fn finds(&self, path: &Path, moving: &[Moving], sentinel: &mut Sentinel) -> bool {
        let own = &sentinel.cell;
        let borne_out = |cell: &Cell| {
            (cell.base == own.base && cell.ty == own.ty).then_some(())?;
            (self.prover.shows(&path.facts, &sentinel.margin(cell)) && self.prover.is_intact(path, cell))
                .then_some(())?;
            let (symbol, index) =
                (own.bytes.start.atoms().next()?, cell.bytes.start.divided_exactly(own.ty.size()?.into())?);
            Some(self.holding(path, moving, &sentinel.guesses, Some((symbol, index))))
        };
        let best = path.cells.iter().filter_map(borne_out).max_by_key(Vec::len);
        best.map(|it| sentinel.guesses = it).is_some()
    }
}

/// The values of the variables that the loop names and does not change.
fn steady<'a>(entry: &'a Path, looped: &Loop) -> impl Iterator<Item = &'a Value> {
    let is_steady = |it: &VarId| {
        looped.repeated().any(|part| syntax::mentions(part, *it))
            && !looped.repeated().any(|part| syntax::assigns(part, *it))
    };
    entry.values.iter().filter(move |(it, _)| is_steady(it)).map(|(_, value)| value)
}

/// That a difference is at most, or at least, a unit to either side of zero.
fn either_way(lead: Poly, unit: i128) -> impl Iterator<Item = Poly> {
    [-&lead, lead].into_iter().flat_map(move |it| [-unit, 0, unit].map(|slack| it.plus(slack)))
}

/// Guesses of where the cell lies, against these pointers and indices. An index counts from a steady pointer.
fn places(cell: &Cell, marks: &[Value], steady: &[Value]) -> Vec<Poly> {
    let (size, own) = (cell.ty.size().map_or(1, i128::from), Value::Address(cell.base.clone(), 0.into()));
    let origins =
        steady.iter().chain([&own]).filter(|it| it.is_like(&own)).filter_map(Value::number).unique();
    let addresses = |mark: &Value| match mark {
        Value::Number(index) => {
            origins.clone().filter_map(|it| Some(it + &index.times(&size.into())?)).collect()
        }
        _ => Vec::from_iter(mark.number().filter(|_| mark.is_like(&own)).cloned()),
    };
    marks
        .iter()
        .flat_map(addresses)
        .flat_map(|it| either_way(&cell.bytes.start - &it, size))
        .unique()
        .collect()
}

/// Values that may never be negative.
fn guesses(steady: &[Value], moving: &[Moving]) -> Vec<Poly> {
    let heads = moving.iter().map(Moving::head).collect_vec();
    let others = [steady, &heads, &[Value::Number(0.into())]].concat();
    let mut found = Vec::new();
    for (own, head) in moving.iter().zip(&heads) {
        let bounds = others.iter().chain([&own.start]).filter(|it| it.is_like(head) && *it != head);
        let leads = bounds.filter_map(|bound| Some(head.number()? - bound.number()?));
        found.extend(leads.flat_map(|it| either_way(it, own.unit)));
    }
    // As in a merge, one index may move as far as one or two others.
    let moved = |it: &Moving| Some(&Poly::from(it.symbol) - &it.start.number()?.divided_exactly(it.unit)?);
    let moved = moving.iter().filter_map(moved).collect_vec();
    let pairs = moved.iter().tuple_combinations().flat_map(|(a, b)| [a - b, a + b]);
    let triples = moved.iter().tuple_combinations().flat_map(|(a, b, c)| {
        [(a, b, c), (b, a, c), (c, a, b)].map(|(all, one, other)| all - &(one + other))
    });
    found.into_iter().chain(pairs.chain(triples).flat_map(|it| [-&it, it])).unique().collect()
}
