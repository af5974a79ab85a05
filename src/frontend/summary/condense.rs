//! Finds where each pointer of some code may lead, whatever the order of its steps.

use super::bodies::Body;
use super::code::{Code, Op, Reach, Reg, Target};
use super::facts::{Call, Facts};
use super::paths::{Base, Path, Paths};
use crate::ir::{ContainerPart, Ownership, Type};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer chain of pointers is taken for a walk through a list or a tree.
const DEEPEST_PATH: usize = 6;
const MOST_PATHS: usize = 48;
const MOST_CALLS_OF_A_STEP: usize = 256;
/// A larger class is copied as if any word went to any other.
const WORDWISE_BYTES: u64 = 256;

struct Solver<'a> {
    code: &'a Code,
    values: Vec<Paths>,
    /// The pointers that are stored in the code's own objects, and in the one that it builds.
    cells: FxHashMap<Base, Vec<(Path, Paths)>>,
    /// The argument that points at the object which it builds.
    built: Option<Base>,
    /// The arguments that are the code's own copies.
    copies: &'a [usize],
    /// Those of these objects that other code gets to see.
    exposed: FxHashSet<Base>,
    has_grown: bool,
}

pub fn condensed(code: &Code, body: &Body) -> Result<Code, String> {
    let built = match body.result {
        Type::Aggregate { .. } => Some(body.parameters.len()),
        _ => body.is_constructor.then_some(0),
    };
    let mut solver = Solver {
        code,
        values: vec![Paths::default(); code.steps.len()],
        cells: FxHashMap::default(),
        built: built.map(Base::Argument),
        copies: &body.copies,
        exposed: FxHashSet::default(),
        has_grown: true,
    };
    while std::mem::take(&mut solver.has_grown) {
        (0..code.steps.len()).try_for_each(|reg| solver.step(reg))?;
        code.result.iter().for_each(|&result| solver.expose_all(result));
    }
    solver.facts()?.into_code(code, body)
}

/// The pairs of cells that a copy moves pointers between.
fn words(ty: Type, to: &Path, from: &Path) -> Vec<(Path, Path)> {
    match ty {
        Type::Aggregate { holds_pointers: false, .. } => Vec::new(),
        Type::Aggregate { size: Some(size @ ..=WORDWISE_BYTES), .. } => {
            (0..size as i64 / 8).map(|word| (to.shifted(8 * word), from.shifted(8 * word))).collect()
        }
        _ => {
            let whole = |path: &Path| ty.size().map_or(path.clone(), |size| path.within(size)).scattered(8);
            vec![(whole(to), whole(from))]
        }
    }
}

impl Solver<'_> {
    fn paths(&self, reg: Reg) -> Vec<Path> {
        self.values[reg].0.clone()
    }

    fn is_tracked(&self, base: &Base) -> bool {
        matches!(base, Base::Own(_)) || self.built.as_ref() == Some(base) || self.is_a_copy(base)
    }

    fn is_a_copy(&self, base: &Base) -> bool {
        matches!(base, Base::Argument(index) if self.copies.contains(index))
    }

    /// What is written there does not outlast the call.
    fn is_private(&self, base: &Base) -> bool {
        (matches!(base, Base::Own(_)) || self.is_a_copy(base)) && !self.exposed.contains(base)
    }

    fn expose(&mut self, path: &Path) {
        // What the caller has put in a copy lies elsewhere.
        let leads_there = |it: &&Path| !self.is_a_copy(&it.base) || it.base == path.base;
        if let Some(start) = path.holders().last().filter(|it| self.is_tracked(&it.base)).filter(leads_there)
            && self.exposed.insert(start.base.clone())
        {
            self.has_grown = true;
            let held = self.cells.get(&start.base).into_iter().flatten().flat_map(|(_, held)| held.0.clone());
            held.collect_vec().iter().for_each(|it| self.expose(it));
        }
    }

    fn expose_all(&mut self, reg: Reg) {
        if self.code.steps[reg].ty == Type::Pointer {
            self.paths(reg).iter().for_each(|it| self.expose(it));
        }
    }

    /// An integer may be made from a pointer, but only within the code's own objects is that followed.
    fn load(&self, cell: &Path, is_pointer: bool) -> Vec<Path> {
        let stored = self.cells.get(&cell.base).into_iter().flatten().filter(|(at, _)| at.may_meet(cell));
        let mut found = stored.flat_map(|(_, held)| held.0.clone()).collect_vec();
        let holder = || Path { owner: None, ..cell.clone() }.into();
        let outer = match (&cell.base, cell.owner) {
            (Base::Null, _) => None,
            _ if !is_pointer => None,
            (_, Some(Ownership::Storage)) => Some(Base::Storage(holder(), true)),
            (Base::Storage(_, true) | Base::Unknown, _) => Some(cell.base.clone()),
            (base, _) if self.is_tracked(base) && !self.exposed.contains(base) && !self.is_a_copy(base) => {
                None
            }
            (_, ownership) => Some(Base::Behind(holder(), ownership)),
        };
        found.extend(outer.map(Path::start));
        found
    }

    fn store(&mut self, cell: &Path, values: Vec<Path>) {
        if cell.owner == Some(Ownership::Storage) || cell.base == Base::Null || values.is_empty() {
            return;
        }
        if !self.is_private(&cell.base) {
            let is_own = |it: &&Path| it.own_start().is_some() || self.is_a_copy(&it.base);
            values.iter().filter(is_own).collect_vec().into_iter().for_each(|it| self.expose(it));
        }
        if !self.is_tracked(&cell.base) {
            return cell.own_start().into_iter().for_each(|_| self.expose(cell));
        }
        let cells = self.cells.entry(cell.base.clone()).or_default();
        let at = cells.iter().position(|(known, _)| known == cell).unwrap_or_else(|| {
            cells.push((cell.clone(), Paths::default()));
            cells.len() - 1
        });
        self.has_grown |= cells[at].1.extend(values);
    }

    /// Each cell that the step stores pointers in, with those pointers.
    fn stores(&self, reg: Reg) -> Vec<(Path, Vec<Path>)> {
        let ty = self.code.steps[reg].ty;
        match *self.code.op(reg) {
            Op::Store(address, value) => {
                let cells = self.paths(address).into_iter().filter(|it| ty == Type::Pointer || it.is_own());
                cells.map(|cell| (cell, self.paths(value))).collect()
            }
            Op::Copy { to, from } => {
                let pairs = self.values[to].0.iter().cartesian_product(&self.values[from].0);
                pairs
                    .flat_map(|(to, from)| words(ty, to, from))
                    .map(|(to, from)| (to, self.load(&from, true)))
                    .collect()
            }
            Op::Clear(address) => {
                let cells = self.values[address].0.iter().flat_map(|it| words(ty, it, it));
                cells.map(|(cell, _)| (cell, vec![Path::start(Base::Null)])).collect()
            }
            _ => Vec::new(),
        }
    }

    fn step(&mut self, reg: Reg) -> Result<(), String> {
        let (code, is_pointer) = (self.code, self.code.steps[reg].ty == Type::Pointer);
        let each =
            |reg: Reg, change: &dyn Fn(&Path) -> Path| self.values[reg].0.iter().map(change).collect_vec();
        let one = |base: Base| vec![Path::start(base)];
        let found = match *code.op(reg) {
            Op::Argument(index) if is_pointer => one(Base::Argument(index)),
            Op::Int(0) if is_pointer => one(Base::Null),
            Op::Int(_) | Op::Unknown(_) if is_pointer => one(Base::Unknown),
            Op::Constant(number) => one(Base::Constant(number)),
            Op::Global(variable) => one(Base::Global(variable)),
            Op::Slot(_) | Op::Allocate(_) => one(Base::Own(reg)),
            Op::Shift(pointer, bytes) => each(pointer, &|it| it.shifted(bytes)),
            Op::Index { pointer, stride, .. } | Op::Scatter(pointer, stride) => {
                each(pointer, &|it| it.scattered(stride.max(1)))
            }
            Op::Within(pointer, bytes) => each(pointer, &|it| it.within(bytes)),
            Op::Owner(pointer, ownership) => {
                each(pointer, &|it| Path { owner: Some(ownership), ..it.clone() })
            }
            Op::Container(ContainerPart::Data, at, numbers) => {
                each(at, &|it| Path::start(Base::Storage(Path { owner: None, ..it.clone() }.into(), numbers)))
            }
            Op::Select(_, a, b) => [self.paths(a), self.paths(b)].concat(),
            Op::Cast(operand) if code.steps[reg].ty.size() == Some(8) => self.paths(operand),
            Op::Binary(op, a, b) if !op.is_comparison() => {
                [a, b].map(|it| each(it, &|it| it.scattered(1))).concat()
            }
            Op::Load(address) => {
                self.values[address].0.iter().flat_map(|it| self.load(it, is_pointer)).collect()
            }
            Op::Call { .. } => {
                code.op(reg).operands().into_iter().for_each(|it| self.expose_all(it));
                // What it returns is held to be kept in a variable.
                let kept = Path::start(Base::Own(reg));
                Vec::from_iter(is_pointer.then(|| Path::start(Base::Behind(kept.into(), None))))
            }
            _ => {
                self.stores(reg).into_iter().for_each(|(cell, values)| self.store(&cell, values));
                Vec::new()
            }
        };
        for path in found {
            if path.holders().count() > DEEPEST_PATH || self.values[reg].0.len() > MOST_PATHS {
                return Err("a walk through linked memory".into());
            }
            if !path.is_own() && path.own_start().is_some() {
                self.expose(&path);
            }
            self.has_grown |= self.values[reg].insert(path);
        }
        Ok(())
    }

    fn facts(&self) -> Result<Facts, String> {
        let mut facts = Facts::new(self.code);
        for (reg, step) in self.code.steps.iter().enumerate() {
            let bytes = step.ty.size().map_or(Reach::Object, Reach::Bytes);
            let mut touch = |address: Reg, reach: Reach, write: bool, ty: Type| {
                let noticed = self.values[address].0.iter().filter(|it| !write || !self.is_private(&it.base));
                noticed.for_each(|path| facts.touch(path, reach, write, ty));
            };
            match step.op {
                Op::Load(address) => touch(address, bytes, false, step.ty),
                Op::Container(_, address, _) => touch(address, Reach::Bytes(8), false, Type::Pointer),
                Op::Store(address, _) | Op::Clear(address) => touch(address, bytes, true, step.ty),
                Op::Copy { to, from } => [(to, true), (from, false)]
                    .into_iter()
                    .for_each(|(at, write)| touch(at, bytes, write, step.ty)),
                Op::Touch { address, reach, write } => touch(address, reach, write, step.ty),
                Op::Cast(_) if step.ty == Type::Pointer && self.values[reg].0.is_empty() => {
                    return Err("a pointer that is made from a number".into());
                }
                Op::Call { .. } => self.calls(reg)?.into_iter().for_each(|call| facts.call(call)),
                _ => {}
            }
            for (cell, values) in
                self.stores(reg).into_iter().filter(|(cell, _)| !self.is_tracked(&cell.base))
            {
                facts.store(&cell, &values);
            }
        }
        for (base, cells) in self.cells.iter().sorted_by_key(|(base, _)| *base) {
            let is_settled = !self.exposed.contains(base) && cells.iter().all(|(cell, _)| cell.stride == 0);
            for (cell, values) in cells {
                match (self.built.as_ref() == Some(base), is_settled) {
                    (true, true) => facts.build(cell, &values.0),
                    (false, _) if !self.exposed.contains(base) => {}
                    _ => facts.store(cell, &values.0),
                }
            }
        }
        self.code.result.into_iter().for_each(|result| facts.give(&self.values[result].0));
        Ok(facts)
    }

    /// One for each choice of its pointers.
    fn calls(&self, reg: Reg) -> Result<Vec<Call>, String> {
        let Op::Call { target, arguments, into } = self.code.op(reg) else { return Ok(Vec::new()) };
        let choices = |(operand, is_pointer): (Reg, bool)| match self.values[operand].0.as_slice() {
            _ if !is_pointer => vec![None],
            [] => vec![Some(Path::start(Base::Null))],
            _ => self.values[operand].telling().cloned().map(Some).collect(),
        };
        let callee = match *target {
            Target::Named(number) => vec![Some(Path::start(Base::Constant(number)))],
            Target::Pointer(pointer) => choices((pointer, true)),
        };
        let kept = (self.code.steps[reg].ty == Type::Pointer).then(|| Path::start(Base::Own(reg)));
        let result = into.map_or(vec![kept], |address| choices((address, true)));
        let passed = arguments.iter().map(|&(it, ty)| choices((it, ty == Type::Pointer || !ty.is_scalar())));
        let all = [callee, result].into_iter().chain(passed).multi_cartesian_product();
        let call = |paths: Vec<Option<Path>>| Call { step: reg, paths };
        let calls = all.take(MOST_CALLS_OF_A_STEP + 1).map(call).collect_vec();
        if calls.len() > MOST_CALLS_OF_A_STEP {
            Err("a call with so many pointers".into())
        } else {
            Ok(calls)
        }
    }
}
