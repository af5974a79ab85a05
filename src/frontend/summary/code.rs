//! Flat code: a list of steps, each of which names earlier ones for its operands.

use crate::ir::{BinaryOp, Conduct, ContainerPart, Ownership, Type, UnaryOp, VarId};

/// Exact code with more accesses and calls than this is condensed.
const MOST_EXACT_EFFECTS: usize = 64;
const MOST_EXACT_STEPS: usize = 320;

/// The position of a step, which stands for its value.
pub type Reg = usize;

#[derive(Clone, Default)]
pub struct Code {
    pub steps: Vec<Step>,
    /// A class is not returned, but built at an address that follows the arguments.
    pub result: Option<Reg>,
    pub conduct: Conduct,
    pub never_returns: bool,
    /// The steps run in order and at most once. Otherwise those that are not sure run in any order, and any
    /// number of times.
    pub is_exact: bool,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub op: Op,
    /// Of the value, or of the memory that is used.
    pub ty: Type,
    /// It runs exactly once if the function returns.
    pub is_sure: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Op {
    /// For a class that is passed by value, its address.
    Argument(usize),
    Int(i128),
    /// A number in [`super::Constants`].
    Constant(usize),
    /// The address of a variable of the library's frames.
    Slot(Type),
    /// The address of a static variable.
    Global(VarId),
    Shift(Reg, i64),
    Index {
        pointer: Reg,
        index: Reg,
        stride: u64,
    },
    /// Moved by any multiple of the stride, which may be another at each use.
    Scatter(Reg, u64),
    /// The start of an array of so many bytes, which arithmetic does not leave.
    Within(Reg, u64),
    /// The address of a pointer that owns its target.
    Owner(Reg, Ownership),
    /// What a container has, and whether the library's own code showed that it holds numbers.
    Container(ContainerPart, Reg, bool),
    Unary(UnaryOp, Reg),
    Binary(BinaryOp, Reg, Reg),
    Cast(Reg),
    Select(Reg, Reg, Reg),
    /// Some value that is computed from these.
    Unknown(Vec<Reg>),
    Allocate(Reg),
    Load(Reg),
    Store(Reg, Reg),
    Copy {
        to: Reg,
        from: Reg,
    },
    Clear(Reg),
    /// It may use this memory, and moves no pointer.
    Touch {
        address: Reg,
        reach: Reach,
        write: bool,
    },
    /// A value that decides what else happens.
    Test(Reg),
    /// Of code that is not inlined. A class goes by its address, and comes back `into` one.
    Call {
        target: Target,
        arguments: Vec<(Reg, Type)>,
        into: Option<Reg>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reach {
    Bytes(u64),
    Object,
    /// A container with its storage.
    Container,
    /// The whole object, which is given back to the heap.
    Freed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// The number of the function's address among the constants.
    Named(usize),
    Pointer(Reg),
}

/// An address as `root + offset + k * stride`, for any `k`.
#[derive(Clone, Copy)]
pub struct Address {
    pub root: Reg,
    pub offset: i64,
    /// Zero if there is no `k`.
    pub stride: u64,
}

impl Op {
    pub fn each_operand(&mut self, mut visit: impl FnMut(&mut Reg)) {
        use Op::*;
        match self {
            Argument(_) | Int(_) | Constant(_) | Slot(_) | Global(_) => {}
            Shift(a, _) | Scatter(a, _) | Within(a, _) | Owner(a, _) | Container(_, a, _) | Unary(_, a) => {
                visit(a)
            }
            Cast(a) | Allocate(a) | Load(a) | Clear(a) | Test(a) | Touch { address: a, .. } => visit(a),
            Index { pointer: a, index: b, .. } | Binary(_, a, b) | Store(a, b) | Copy { to: a, from: b } => {
                [a, b].into_iter().for_each(visit)
            }
            Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Unknown(operands) => operands.iter_mut().for_each(visit),
            Call { target, arguments, into } => {
                let pointer = if let Target::Pointer(pointer) = target { Some(pointer) } else { None };
                pointer.into_iter().chain(arguments.iter_mut().map(|(it, _)| it)).chain(into).for_each(visit)
            }
        }
    }

    pub fn operands(&self) -> Vec<Reg> {
        let mut found = Vec::new();
        self.clone().each_operand(|operand| found.push(*operand));
        found
    }

    /// The address that it writes at.
    pub fn written(&self) -> Option<Reg> {
        match *self {
            Op::Store(to, _)
            | Op::Copy { to, .. }
            | Op::Clear(to)
            | Op::Touch { address: to, write: true, .. } => Some(to),
            _ => None,
        }
    }

    pub fn is_an_effect(&self) -> bool {
        self.written().is_some() || matches!(self, Op::Call { .. } | Op::Load(_) | Op::Touch { .. })
    }
}

impl Code {
    pub fn op(&self, reg: Reg) -> &Op {
        &self.steps[reg].op
    }

    pub fn int(&self, reg: Reg) -> Option<i128> {
        if let Op::Int(value) = *self.op(reg) { Some(value) } else { None }
    }

    /// It follows constant steps and scattering, but no index.
    pub fn address(&self, reg: Reg) -> Address {
        match *self.op(reg) {
            Op::Shift(inner, bytes) => {
                let inner = self.address(inner);
                Address { offset: inner.offset.saturating_add(bytes), ..inner }
            }
            Op::Scatter(inner, stride) => {
                let inner = self.address(inner);
                Address { stride: num_integer::gcd(inner.stride, stride), ..inner }
            }
            Op::Within(inner, _) | Op::Owner(inner, _) => self.address(inner),
            _ => Address { root: reg, offset: 0, stride: 0 },
        }
    }

    /// The step that gives the object which an address lies in.
    pub fn origin(&self, reg: Reg) -> Reg {
        let root = self.address(reg).root;
        if let Op::Index { pointer, .. } = *self.op(root) { self.origin(pointer) } else { root }
    }

    /// The variable that an address lies in, or in whose storage.
    pub fn slot(&self, address: Reg) -> Option<Reg> {
        let origin = self.origin(address);
        match *self.op(origin) {
            Op::Slot(_) => Some(origin),
            Op::Container(_, container, _) => self.slot(container),
            _ => None,
        }
    }

    pub(super) fn can_stay_exact(&self) -> bool {
        let is_doubtful = |step: &Step| {
            let changes =
                matches!(step.op, Op::Call { .. } | Op::Allocate(_) | Op::Store(..) | Op::Copy { .. });
            !step.is_sure && (changes || matches!(step.op, Op::Clear(_)))
        };
        self.is_exact
            && self.steps.len() <= MOST_EXACT_STEPS
            && self.steps.iter().filter(|step| step.op.is_an_effect()).count() <= MOST_EXACT_EFFECTS
            && !self.steps.iter().any(is_doubtful)
    }

    pub(super) fn does_the_same_as(&self, other: &Code) -> bool {
        let kind = |code: &Code| Conduct { stack: 0, work: 0, ..code.conduct };
        self.steps == other.steps && self.result == other.result && kind(self) == kind(other)
    }

    /// It uses nothing but the object at its first argument, and that object's storage.
    pub fn keeps_to_its_object(&self) -> bool {
        let is_own = |address: Reg| {
            let mut origins = std::iter::successors(Some(self.origin(address)), |&it| match *self.op(it) {
                Op::Container(_, container, _) => Some(self.origin(container)),
                _ => None,
            });
            origins.any(|it| matches!(self.op(it), Op::Argument(0) | Op::Slot(_)))
        };
        self.steps.iter().all(|step| match step.op {
            Op::Call { .. } | Op::Copy { .. } => false,
            Op::Load(at) | Op::Store(at, _) | Op::Clear(at) | Op::Touch { address: at, .. } => is_own(at),
            _ => true,
        })
    }

    /// It frees what the pointer at this offset of its object points at, unless that is null. An aligned block may
    /// keep its true start before itself.
    pub fn always_frees(&self, offset: u64) -> bool {
        let cell = |pointer: &Reg| match *self.op(self.origin(*pointer)) {
            Op::Load(cell) => Some(cell),
            _ => None,
        };
        let is_the_field = |cell: Reg| {
            let at = self.address(cell);
            *self.op(at.root) == Op::Argument(0) && at.stride == 0 && u64::try_from(at.offset) == Ok(offset)
        };
        self.steps.iter().any(|step| match step.op {
            Op::Touch { address, reach: Reach::Freed, .. } if step.is_sure => {
                std::iter::successors(cell(&address), cell).take(2).any(is_the_field)
            }
            _ => false,
        })
    }
}
