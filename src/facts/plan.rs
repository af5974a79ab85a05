//! What a loop needs in order to run in parallel, and the freedom that is left. Strings are names,
//! expressions mean the same just before the loop, and ranges are bytes of the loop's file.

use super::expression::Expression;
use super::inspection::Inspection;
use super::operator::Operator;
use super::retouch::Retouch;
use crate::ir::{Algorithm, BinaryOp, Quote, Type};
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The deepest legal `collapse`; 1 when there is none.
    pub max_collapse: u8,
    /// `simd` is legal, on the loop or on its deepest collapse.
    pub simd: bool,
    /// It changes the order of floating-point operations.
    pub reorders: bool,
    /// Conditions that must all hold, in this order; else the original loop runs.
    pub guard: Vec<Expression>,
    /// Where they do not, the parallel loop may run in its place, on one thread and with a static schedule.
    pub is_right_on_one_thread: bool,
    /// Further ones, under which no `assert` fails. A build with `NDEBUG` skips them.
    pub asserted: Vec<Expression>,
    /// It comes after the guard, and belongs to it.
    pub inspection: Option<Inspection>,
    /// Jumps out of the loop that the guard shows never to run. OpenMP allows none.
    pub dead_jumps: Vec<Range<usize>>,
    pub exits: Option<Exits>,
    /// That the loop runs at all, where its clauses would misbehave if it did not.
    pub entry: Option<Expression>,
    pub header: Header,
    pub variables: Vec<SharedVariable>,
    pub buffers: Vec<Buffer>,
    pub thread_private: Vec<ThreadPrivate>,
    pub copied_vectors: Vec<CopiedVector>,
    /// Private vectors that must have the room which the program's own has.
    pub reserved: Vec<String>,
    pub collections: Vec<Collection>,
    pub retouches: Vec<Retouch>,
    /// The index that seeds each iteration's own stream of random numbers. The numbers then change.
    pub streams: Option<String>,
    pub linear: Vec<Running>,
    pub folds: Vec<Fold>,
    pub winners: Vec<Winner>,
    /// Each thread takes one block of iterations, and their results are merged in the order of the blocks.
    pub in_order: bool,
    pub ordered: Option<OrderedPart>,
    /// The iterations depend on each other, and this keeps their order.
    pub wavefront: Option<Wavefront>,
    /// A rising header in place of its falling one, so that each thread has the rows that a wavefront gives it.
    pub upwards: Option<UnitHeader>,
    /// `None` where the input does not decide it, or it cannot be told before the loop.
    pub work: Option<Work>,
    /// The original may stand beside the parallel loop.
    pub can_be_copied: bool,
    /// Its stack use has no small bound, so workers need as much stack as the main thread has.
    pub needs_main_stack: bool,
}

impl Plan {
    /// The original stands beside the parallel loop, for when a test fails.
    pub fn has_a_fallback(&self) -> bool {
        !self.guard.is_empty() || !self.asserted.is_empty() || self.inspection.is_some()
    }

    /// What is left of it under `NDEBUG`.
    pub fn without_assertions(&self) -> Self {
        let inspection = self.inspection.clone().filter(|it| !it.is_for_assertions);
        Self { asserted: Vec::new(), inspection, ..self.clone() }
    }

    /// It needs more than reductions and clauses, in its body or around it.
    pub fn is_intricate(&self) -> bool {
        self.ordered.is_some()
            || self.wavefront.is_some()
            || self.upwards.is_some()
            || self.inspection.is_some()
            || !self.asserted.is_empty()
            || self.exits.is_some()
            || !self.dead_jumps.is_empty()
            || !self.buffers.is_empty()
            || !self.thread_private.is_empty()
            || !self.copied_vectors.is_empty()
            || !self.collections.is_empty()
            || !self.retouches.is_empty()
            || !self.reserved.is_empty()
    }

    /// It may read memory before or after a write of the same iteration, where the original does the opposite.
    pub fn moves_reads(&self) -> bool {
        !self.winners.is_empty()
            || self.exits.is_some()
            || self.ordered.as_ref().is_some_and(|it| it.early.is_some())
    }

    /// None of its clauses or copies changes the statements of the body.
    pub fn has_a_plain_body(&self) -> bool {
        let is_a_clause = |fold: &Fold| matches!(fold, Fold::Scalar(target, _) if target.stand_in.is_none());
        self.folds.iter().all(is_a_clause)
            && self.winners.is_empty()
            && self.linear.is_empty()
            && self.copied_vectors.is_empty()
            && self.buffers.iter().all(|it| it.member.is_none() && it.is_last.is_none())
    }

    /// Any thread may run any iterations in any order, with nothing but clauses.
    pub fn needs_only_clauses(&self) -> bool {
        self.has_a_plain_body()
            && !self.in_order
            && self.thread_private.is_empty()
            && self.reserved.is_empty()
            && !self.variables.iter().flat_map(|it| &it.options).any(|it| it.keeps_last())
    }

    /// `own` are the bytes of the loop.
    pub fn has_edits_in_callees(&self, own: &Range<usize>) -> bool {
        let is_elsewhere =
            |fold: &Fold| matches!(fold, Fold::Array(it) if !it.updates.iter().all(|at| own.contains(at)));
        !self.thread_private.is_empty() || !self.retouches.is_empty() || self.folds.iter().any(is_elsewhere)
    }

    pub fn schedules(&self) -> Schedules {
        if self.in_order || self.ordered.is_some() || self.wavefront.is_some() {
            Schedules::Blocks
        } else {
            self.header.schedules
        }
    }
}

/// The loop and the one that its body ends with, cut into tiles. Each tile runs after those above it and to its left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wavefront {
    pub rows: UnitHeader,
    pub columns: UnitHeader,
    /// Statements before the inner loop that only a row's first tile runs. Each tile repeats the others.
    pub row_starts: Vec<Range<usize>>,
}

/// Statements of the body that the iterations run in their order. It leaves no choice of a schedule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrderedPart {
    pub bytes: Range<usize>,
    pub needs_braces: bool,
    /// It stands between braces.
    pub in_block: bool,
    pub early: Option<EarlyCall>,
    pub head: Option<Head>,
    pub split: Option<Split>,
}

/// For an ordered part that ends the body. It can be a loop of its own, which follows the rest block by block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    pub header: UnitHeader,
    /// The numbers that the part needs from the rest.
    pub handed_on: Vec<HandedOn>,
    /// Of a block, so that those fit on the stack.
    pub iterations: u64,
    /// The iterations are too light to take turns instead.
    pub is_needed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HandedOn {
    pub name: String,
    pub ty: Quote,
    /// Where the body declares it, whether it is `const`.
    pub declared_const: Option<bool>,
    /// An array of them would run a constructor that the original does not.
    pub has_a_constructor: bool,
}

/// A plain `for` header that moves an integer by one, in the parts from which another can be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitHeader {
    pub bytes: Range<usize>,
    pub index: String,
    pub index_type: Quote,
    pub declares_index: bool,
    pub start: Expression,
    pub test: BinaryOp,
    pub bound: Expression,
    pub rises: bool,
}

impl UnitHeader {
    /// In the body, whether this iteration is the last.
    pub fn is_last(&self) -> Expression {
        let to_the_bound = match self.test {
            BinaryOp::Lt => 1,
            BinaryOp::Gt => -1,
            _ => 0,
        };
        Expression::name(&self.index).plus(to_the_bound).binary(BinaryOp::Eq, self.bound.clone())
    }
}

/// For an ordered part that the body starts with. A thread takes the next index and runs the part under one lock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub header: UnitHeader,
    /// The statements of the part that declare variables, which the rest of the body needs too.
    pub declarations: Vec<(Range<usize>, Vec<Declared>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    pub ty: Quote,
    pub is_array: bool,
    pub value: Option<Range<usize>>,
}

/// Static work space that callees name, so that only a directive at its declaration can give each thread its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadPrivate {
    pub name: String,
    /// From its name to the end of the line on which its declaration ends.
    pub declaration: Range<usize>,
}

/// Work space that no clause can name. A local stands in for it, and it gets what the last iteration leaves there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CopiedVector {
    pub vector: Quote,
    pub places: Vec<Range<usize>>,
}

/// A list that iterations append to. Each thread fills one of its own, and those are joined in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Collection {
    /// With the places where the calls of `push_back` name it.
    Vector { vector: Quote, places: Vec<Range<usize>> },
    /// It is filled by `array[count++] = value`, in one statement or two.
    Array { array: Quote, count: Quote, appends: Vec<Append> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Append {
    pub statements: Range<usize>,
    pub value: Range<usize>,
}

/// A call in an ordered part whose value is computed before the iteration's turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EarlyCall {
    pub bytes: Range<usize>,
    pub ty: Type,
    /// A reference binds to the value, so a variable in its place might choose another overload.
    pub is_bound: bool,
}

impl OrderedPart {
    pub fn holds(&self, code: &Range<usize>) -> bool {
        let is_within = |outer: &Range<usize>| outer.start <= code.start && code.end <= outer.end;
        is_within(&self.bytes) && !self.early.as_ref().is_some_and(|call| is_within(&call.bytes))
    }
}

/// Branches that end the loop. An iteration that comes to one leaves a note, and the first is run after the loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exits {
    pub header: UnitHeader,
    /// The loop runs in growing blocks, so that it stops soon after a note.
    pub in_blocks: bool,
    pub branches: Vec<Exit>,
    /// The index, and the other variables of an iteration that the branches read.
    pub inputs: Vec<ExitInput>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    pub bytes: Range<usize>,
    /// Its statements, without braces and without a last `break`.
    pub statements: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExitInput {
    pub name: String,
    pub ty: Quote,
    /// It has no name outside the loop.
    pub is_inner: bool,
    /// The positions of the branches that need it.
    pub branches: Vec<usize>,
}

impl Exits {
    pub fn hold(&self, byte: u32) -> bool {
        self.branches.iter().any(|it| it.bytes.contains(&(byte as usize)))
    }
}

/// How much an entry has to do, up to a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Work {
    /// That the loop runs at all, where a factor may only be read then.
    pub condition: Option<Expression>,
    /// Trip counts; never empty.
    pub factors: Vec<Expression>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub form: HeaderForm,
    /// An init that must run before the loop, as a statement; `entry` is tested after it.
    pub hoisted: Option<Quote>,
    /// What is left of the loop when it runs no iteration.
    pub idle: Option<Quote>,
    /// The body as written.
    pub body: Range<usize>,
    /// The body's last statement, when the new header does its work.
    pub absorbed: Option<Range<usize>>,
    /// About how often it runs.
    pub trips: Option<Expression>,
    /// That it runs at all, where GCC's count could otherwise overflow or be cut short.
    pub not_empty: Option<Expression>,
    pub numbering: Option<Numbering>,
    pub schedules: Schedules,
    /// It stands between braces, so that no `else` can belong to an `if` around it.
    pub in_block: bool,
}

impl Header {
    pub fn is_tallied(&self) -> bool {
        matches!(self.form, HeaderForm::Tallied { .. })
    }
}

/// The schedules that both compilers get right for a header. Each allows less than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Schedules {
    #[default]
    Any,
    /// GCC's next chunk may lie past the end of the index's type.
    NoRoundRobin,
    /// Clang's `guided` runs nothing from 2^31 iterations on.
    BlocksOrDynamic,
    /// GCC loses the sign of the step for a falling `unsigned`, and a chunk may not fit a narrow index.
    Blocks,
}

/// How the number of an iteration follows from the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbering {
    pub index: String,
    /// `None` where the index starts from its value.
    pub start: Option<Expression>,
    /// Towards the bound; `None` for one.
    pub step: Option<Expression>,
    pub rises: bool,
    /// A difference of two indices may overflow their type, but not `long`.
    pub is_narrow: bool,
}

/// A variable that grows by the same amount in every iteration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Running {
    pub name: String,
    /// In elements, for a pointer.
    pub step: Expression,
    pub ty: Type,
    pub live: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum HeaderForm {
    /// OpenMP takes it as it is.
    #[default]
    Canonical,
    /// To be written as `for (init; test; step)`. With no `init` the index starts from its value.
    Counted { index: String, init: Option<Quote>, test: Expression, step: Quote, other_steps: Vec<Quote> },
    /// To be walked once to gather the nodes.
    List { cursor: String, test: Quote, step: Quote },
    /// To be run once without its body, which counts its iterations. All that it steps is among the `linear` variables.
    Tallied {
        test: Quote,
        /// The variable that the test itself steps, and how.
        effect: Option<(String, Quote)>,
    },
    /// To be spelled out as a loop over an index.
    Algorithm(Algorithm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sharing {
    Shared,
    Private,
    Firstprivate,
    Lastprivate,
    /// Both `firstprivate` and `lastprivate`.
    FirstAndLastprivate,
    /// A `reduction` clause, with copies on the threads' stacks.
    Reduction,
    /// A reduction with copies on the heap.
    HeapCopies,
    Atomic,
}

impl Sharing {
    pub fn keeps_last(self) -> bool {
        matches!(self, Self::Lastprivate | Self::FirstAndLastprivate)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedVariable {
    pub name: String,
    /// The default first.
    pub options: Vec<Sharing>,
}

/// A pointer to work space, which each thread allocates for itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub name: String,
    pub allocation: Allocation,
    /// It is among the plan's `thread_private` variables.
    pub is_thread_private: bool,
    /// Where the loop names it, if it is a member. A local then stands in for it.
    pub member: Option<Vec<Range<usize>>>,
    /// A test for the last iteration, which works in the program's own memory where later code may read that.
    pub is_last: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allocation {
    /// What the function assigns to the pointer.
    Written(Quote),
    /// The greatest of these is enough.
    Bytes(Vec<Expression>),
}

/// A scalar that a clause must name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub place: Quote,
    pub ty: Type,
    /// Its type is a built-in one, not an enumeration or a class.
    pub built_in: bool,
    /// If it is no plain variable, a local must stand in for it.
    pub stand_in: Option<StandIn>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StandIn {
    /// Where the loop names the target.
    pub places: Vec<Range<usize>>,
    pub reach: Reach,
}

/// What may be done to a target in memory without knowing what the iterations did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It need not exist unless an iteration updates it.
    Nothing,
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fold {
    Scalar(Target, Operator),
    /// A real minimum or maximum that depends on the order, with the assignments that may take a NaN.
    Ordered(Target, Operator, Vec<Range<usize>>),
    /// Some iterations store this constant.
    Flag(Target, i128),
    Array(ArrayFold),
    /// A struct variable whose members, such as `.x`, are accumulators.
    Record {
        name: String,
        trivial: bool,
        members: Vec<(String, Type, Operator)>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayFold {
    pub name: String,
    pub element: Type,
    pub operator: Operator,
    /// The default first.
    pub options: Vec<Sharing>,
    /// Enough elements for a private copy.
    pub length: Option<Expression>,
    pub holder: Holder,
    /// Where the updates name it.
    pub places: Vec<Range<usize>>,
    /// Where each update's statement starts, in the loop or in a function of its file.
    pub updates: Vec<usize>,
    /// The element in each update, where a copy that grows can stand in for an array of unknown length. Else empty.
    pub elements: Vec<Range<usize>>,
}

/// What the name of an array of accumulators stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Array,
    Pointer,
    /// A thread copies it as a whole.
    Container,
}

/// Values stored together by the iteration that wins: the best by a key, or else the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Winner {
    pub stored: Vec<Target>,
    pub contest: Option<WinnerKey>,
    /// The assignments that mark a win.
    pub updates: Vec<Range<usize>>,
    pub order: Order,
    pub postponed: Vec<Postponed>,
}

/// An integer index, which tells the later of two iterations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    pub index: String,
    /// A type of 64 bits that holds its values.
    pub held_in: Type,
    pub rises: bool,
}

/// An assignment beside a win that might fault for a thread's own winners, and so runs once, for the last winner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Postponed {
    pub place: Range<usize>,
    /// The variables that it reads and the loop changes, with their types.
    pub inputs: Vec<(String, Quote)>,
    /// Its text, each piece with the input that follows it.
    pub pieces: Vec<(Quote, Option<usize>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WinnerKey {
    /// How the key is looked up from the stored indices; `None` when it is the first stored value.
    pub lookup: Option<Quote>,
    pub ty: Type,
    pub greatest: bool,
    /// The first of equal keys wins; else the last.
    pub first_wins: bool,
}
