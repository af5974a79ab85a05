//! What some code may do, as sets of paths, and the short code that does the same.

use super::bodies::Body;
use super::builder::{Builder, Condition};
use super::code::{Code, Op, Reach, Reg, Target};
use super::paths::{Base, Path, Paths};
use crate::ir::{ContainerPart, Ownership, Type};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

const MOST_FACTS: usize = 600;

pub struct Call {
    pub step: Reg,
    /// The callee, where its result goes, and each argument. A number has no path.
    pub paths: Vec<Option<Path>>,
}

/// What a call is, beside its paths: the type of its result and of each argument, and the constants among those.
type Signature = Vec<(Vec<u8>, Option<i128>)>;

/// All is sorted, so that a recursion can tell when nothing changes any more.
pub struct Facts {
    /// For each object of the code itself, the number of its kind. All of one kind become one.
    kinds: FxHashMap<Reg, Reg>,
    /// The type of each kind, unless it lies on the heap.
    types: BTreeMap<Reg, Option<Type>>,
    signatures: FxHashMap<Reg, Signature>,
    /// The type is `Void` where there are several.
    touches: BTreeMap<(Base, bool), BTreeMap<(Path, Reach), Type>>,
    stores: BTreeMap<Path, Paths>,
    calls: BTreeMap<(Vec<Option<Path>>, Signature), Reg>,
    /// The pointers in the object that the code builds.
    built: BTreeMap<Path, Paths>,
    result: Paths,
}

/// A number that equal types have in common.
fn kind_of(ty: Option<Type>) -> Reg {
    use std::hash::BuildHasher;
    rustc_hash::FxBuildHasher.hash_one(ty) as Reg
}

impl Facts {
    pub fn new(code: &Code) -> Self {
        let (mut kinds, mut types, mut signatures) =
            (FxHashMap::default(), BTreeMap::new(), FxHashMap::default());
        for (reg, step) in code.steps.iter().enumerate() {
            let ty = match &step.op {
                Op::Slot(ty) => Some(*ty),
                Op::Allocate(_) => None,
                Op::Call { arguments, .. } => {
                    let described = |(reg, ty): (Reg, Type)| {
                        (postcard::to_stdvec(&ty).unwrap_or_default(), code.int(reg))
                    };
                    signatures.insert(
                        reg,
                        [(reg, step.ty)].iter().chain(arguments).copied().map(described).collect(),
                    );
                    Some(Type::Pointer)
                }
                _ => continue,
            };
            kinds.insert(reg, kind_of(ty));
            types.insert(kind_of(ty), ty);
        }
        let (touches, stores, calls, built, result) = Default::default();
        Self { kinds, types, signatures, touches, stores, calls, built, result }
    }

    fn merged(&self, path: &Path) -> Path {
        let base = match &path.base {
            Base::Own(object) => Base::Own(self.kinds[object]),
            Base::Behind(holder, ownership) => Base::Behind(self.merged(holder).into(), *ownership),
            Base::Storage(holder, numbers) => Base::Storage(self.merged(holder).into(), *numbers),
            other => other.clone(),
        };
        Path { base, ..path.clone() }
    }

    pub fn touch(&mut self, path: &Path, reach: Reach, write: bool, ty: Type) {
        if path.is_own() || matches!(path.base, Base::Null | Base::Constant(_)) {
            return;
        }
        let (path, ty) = (self.merged(path), if ty.is_scalar() { ty } else { Type::Void });
        let start = Path::start(path.base.clone());
        let touched = match (reach, path.bounds) {
            (Reach::Bytes(_), _) if write && path.owner == Some(Ownership::Storage) => {
                (Path { owner: None, ..path }, Reach::Container)
            }
            (Reach::Bytes(_), Some((first, end))) if path.stride > 0 => {
                (start.shifted(first), Reach::Bytes(end.abs_diff(first)))
            }
            (Reach::Object | Reach::Freed, _) => (start, Reach::Object),
            _ => (Path { owner: None, bounds: None, ..path }, reach),
        };
        let known =
            self.touches.entry((touched.0.base.clone(), write)).or_default().entry(touched).or_insert(ty);
        if *known != ty {
            *known = Type::Void;
        }
    }

    pub fn store(&mut self, cell: &Path, values: &[Path]) {
        let values = values.iter().filter(|it| it.base != Base::Null).map(|it| self.merged(it)).collect_vec();
        let is_lost = cell.owner == Some(Ownership::Storage)
            || matches!(cell.base, Base::Null | Base::Storage(_, true));
        if !is_lost && !values.is_empty() {
            self.stores.entry(self.merged(cell)).or_default().extend(values);
        }
    }

    pub fn build(&mut self, cell: &Path, values: &[Path]) {
        let values = values.iter().map(|it| self.merged(it)).collect_vec();
        self.built.entry(Path::start(cell.base.clone()).shifted(cell.offset)).or_default().extend(values);
    }

    pub fn call(&mut self, call: Call) {
        let paths = call.paths.iter().map(|path| path.as_ref().map(|it| self.merged(it))).collect();
        self.calls.insert((paths, self.signatures[&call.step].clone()), call.step);
    }

    pub fn give(&mut self, values: &[Path]) {
        self.result.extend(values.iter().map(|it| self.merged(it)).collect_vec());
    }

    pub fn into_code(self, original: &Code, body: &Body) -> Result<Code, String> {
        let mut writer = Writer { out: Builder::default(), types: &self.types, objects: BTreeMap::new() };
        (writer.out.is_scrambled, writer.out.condition) = (true, Condition::Any);
        for (index, &(_, ty)) in body.parameters.iter().enumerate().filter(|(_, it)| it.1.is_scalar()) {
            let given = writer.out.push(Op::Argument(index), ty);
            writer.out.push(Op::Test(given), Type::Void);
        }
        for (&(_, write), touches) in &self.touches {
            for (path, reach, ty) in joined(touches) {
                let address = writer.address(&path);
                writer.out.push(Op::Touch { address, reach, write }, ty);
            }
        }
        for (cell, value) in
            self.stores.iter().flat_map(|(cell, values)| values.0.iter().sorted().map(move |it| (cell, it)))
        {
            let (cell, value) = (writer.address(cell), writer.address(value));
            writer.out.push(Op::Store(cell, value), Type::Pointer);
        }
        self.calls.iter().for_each(|((paths, _), &step)| writer.call(original, step, paths));
        if writer.out.code.steps.iter().filter(|it| it.op.is_an_effect()).count() > MOST_FACTS {
            return Err("so many effects".into());
        }
        writer.out.condition = Condition::None;
        for (cell, values) in
            self.built.iter().filter(|(_, values)| values.0.iter().any(|it| it.base != Base::Null))
        {
            let (cell, value) = (writer.address(cell), writer.any_of(values));
            writer.out.push(Op::Store(cell, value), Type::Pointer);
        }
        let result = match body.result {
            Type::Pointer => Some(writer.any_of(&self.result)),
            ty => ty.is_scalar().then(|| writer.out.unknown(ty)),
        };
        Ok(Code { steps: writer.out.code.steps, result, is_exact: false, ..*original })
    }
}

/// The touches of one object, with neighbours made one, and without those that another covers.
fn joined(touches: &BTreeMap<(Path, Reach), Type>) -> Vec<(Path, Reach, Type)> {
    let is_everywhere = |path: &Path, reach: Reach| match reach {
        Reach::Bytes(size) => path.stride > 0 && size >= path.stride,
        _ => reach == Reach::Object,
    };
    let covering: BTreeSet<_> =
        touches.iter().filter(|((path, reach), _)| is_everywhere(path, *reach)).map(|(it, _)| it).collect();
    let widest = covering.first().map(|&it| (it, touches[it]));
    let mut found: Vec<(Path, Reach, Type)> = Vec::new();
    for (touch @ (path, reach), &ty) in touches {
        let is_covered =
            widest.is_some_and(|(widest, its)| widest != touch && (its == ty || its == Type::Void));
        match (found.last_mut(), *reach) {
            (_, Reach::Bytes(_)) if is_covered => {}
            (Some((last, Reach::Bytes(size), its)), Reach::Bytes(more))
                if last.stride == path.stride && *its == ty && last.offset.abs_diff(path.offset) <= *size =>
            {
                *size = (*size).max(last.offset.abs_diff(path.offset).saturating_add(more));
            }
            _ => found.push((path.clone(), *reach, ty)),
        }
    }
    found
}

struct Writer<'a> {
    out: Builder,
    types: &'a BTreeMap<Reg, Option<Type>>,
    objects: BTreeMap<Base, Reg>,
}

impl Writer<'_> {
    fn base(&mut self, base: &Base) -> Reg {
        if let Some(&known) = self.objects.get(base) {
            return known;
        }
        let op = match *base {
            Base::Null => Op::Int(0),
            Base::Unknown => Op::Unknown(Vec::new()),
            Base::Constant(number) => Op::Constant(number),
            Base::Argument(index) => Op::Argument(index),
            Base::Global(variable) => Op::Global(variable),
            Base::Own(kind) => match self.types[&kind] {
                Some(ty) => Op::Slot(ty),
                None => Op::Allocate(self.out.unknown(Type::SIZE)),
            },
            Base::Behind(ref holder, owner) => Op::Load(self.address(&Path { owner, ..Path::clone(holder) })),
            Base::Storage(ref holder, numbers) => {
                Op::Container(ContainerPart::Data, self.address(holder), numbers)
            }
        };
        let reg = self.out.pointer(op);
        self.objects.insert(base.clone(), reg);
        reg
    }

    fn address(&mut self, path: &Path) -> Reg {
        let (mut reg, mut offset) = (self.base(&path.base), path.offset);
        if let Some((first, end)) = path.bounds {
            reg = self.out.pointer(Op::Shift(reg, first));
            (reg, offset) =
                (self.out.pointer(Op::Within(reg, end.abs_diff(first))), offset.saturating_sub(first));
        }
        if path.stride > 0 {
            reg = self.out.pointer(Op::Scatter(reg, path.stride));
        }
        reg = self.out.pointer(Op::Shift(reg, offset));
        path.owner.map_or(reg, |ownership| self.out.pointer(Op::Owner(reg, ownership)))
    }

    fn any_of(&mut self, paths: &Paths) -> Reg {
        let all = paths.telling().sorted().map(|path| self.address(path)).collect_vec();
        let either = |a: Reg, b: Reg| {
            let test = self.out.unknown(Type::Bool);
            self.out.pointer(Op::Select(test, a, b))
        };
        all.into_iter().reduce(either).unwrap_or_else(|| self.out.int(0, Type::Pointer))
    }

    fn call(&mut self, original: &Code, step: Reg, paths: &[Option<Path>]) {
        let (Op::Call { arguments, .. }, [Some(callee), result, passed @ ..]) = (original.op(step), paths)
        else {
            return;
        };
        let (callee, result, ty) =
            (self.address(callee), result.as_ref().map(|it| self.address(it)), original.steps[step].ty);
        let pass = |(&(reg, ty), path): (&(Reg, Type), &Option<Path>)| match (path, original.int(reg)) {
            (Some(path), _) => (self.address(path), ty),
            (_, Some(value)) => (self.out.int(value, ty), ty),
            _ => (self.out.unknown(ty), ty),
        };
        let arguments = arguments.iter().zip(passed).map(pass).collect();
        let (target, into) =
            (self.out.resolved(Target::Pointer(callee)), result.filter(|_| ty != Type::Pointer));
        let value = self.out.push(Op::Call { target, arguments, into }, ty);
        if let Some(kept) = result.filter(|_| ty == Type::Pointer) {
            self.out.push(Op::Store(kept, value), ty);
        }
    }
}
