//! Runs the program over sets of places, in no order, until nothing new is stored.

use super::handlers::{Caught, handler_parts};
use super::place::{Activation, Object, Part, Place, Places};
use super::{Annotation, Reach, library_table};
use crate::analysis::stream::layout::is_try;
use crate::analysis::whole::Whole;
use crate::ir::{Expr, FuncId, Loop, Node, Program, Span, Stmt, StmtKind, VarId};
use rustc_hash::FxHashMap;
use std::cell::Cell;

/// Beyond this many activations, calls from different places share one.
const MOST_ACTIVATIONS: usize = 4000;
/// How many stored places one run may look at.
const MOST_WORK: usize = 3_000_000;
const WORK_FOR_A_LONG_SHOT: usize = 100_000;
/// The activation of statics, and of the region's own function.
pub const HOME: Activation = 0;

/// The circumstances in which code runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mode {
    pub part: Part,
    /// The call in the loop's own text that leads here.
    pub origin: Option<Span>,
    /// A library has called it.
    pub is_callback: bool,
    /// Outside the loop, a `try` is around it.
    pub is_tried: bool,
    /// By the handlers around it that are inside the loop.
    pub caught: Caught,
    /// Outside the loop, it may run again.
    pub is_repeated: bool,
}

impl Mode {
    const START: Mode = Mode {
        part: Part::Outside,
        origin: None,
        is_callback: false,
        is_tried: false,
        caught: Caught::Nothing,
        is_repeated: false,
    };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: FuncId,
    /// The last two calls that lead here.
    calls: [usize; 2],
    /// For a lambda, the activation whose variables it names.
    pub maker: Activation,
    pub mode: Mode,
}

pub struct Walker<'a, 'p> {
    pub whole: &'p Whole<'p>,
    pub program: &'p Program,
    pub region: &'a Annotation<'a, 'p>,
    pub reach: Reach<'p>,
    pub frames: Vec<Frame>,
    numbers: FxHashMap<Frame, Activation>,
    results: Vec<Places>,
    /// Where each variable of the region's function is declared.
    pub births: FxHashMap<VarId, Part>,
    pub current: Activation,
    pub mode: Mode,
    /// The call whose result is about to fill a variable that borrows nothing.
    pub plain_result: Option<&'p Expr>,
    pub lambdas: Vec<FuncId>,
    pub tied_streams: Vec<Object>,
    pub is_cout_unlocked: bool,
    pub has_grown: bool,
    /// The functions that a library may call without being given them.
    pub implicit: Vec<FuncId>,
    /// The places that take the address of an outside function.
    pub addressed: Vec<&'p Expr>,
    most_activations: usize,
    pub work_left: Cell<usize>,
}

/// Where telling calls apart takes too long, they are merged. `None` if even that does.
pub fn run<'p>(whole: &'p Whole<'p>, region: &Annotation<'_, 'p>) -> Option<Reach<'p>> {
    [MOST_ACTIVATIONS, 0].into_iter().find_map(|most| run_with(whole, region, most))
}

fn run_with<'p>(
    whole: &'p Whole<'p>,
    region: &Annotation<'_, 'p>,
    most_activations: usize,
) -> Option<Reach<'p>> {
    let program = whole.program;
    let home = Frame { function: region.function, calls: [0; 2], maker: HOME, mode: Mode::START };
    let (tied_streams, is_cout_unlocked) = library_table::tied_streams(program);
    let mut walker = Walker {
        whole,
        program,
        region,
        reach: Reach::default(),
        frames: vec![home],
        numbers: FxHashMap::default(),
        results: vec![Places::new()],
        births: FxHashMap::default(),
        current: HOME,
        mode: Mode::START,
        plain_result: None,
        lambdas: program.function_ids().filter(|&id| is_lambda(program, id)).collect(),
        tied_streams,
        is_cout_unlocked,
        has_grown: true,
        implicit: program
            .function_ids()
            .filter(|&id| program[id].called_invisibly && !is_lambda(program, id))
            .collect(),
        addressed: Vec::new(),
        most_activations,
        work_left: Cell::new(if region.is_a_long_shot { WORK_FOR_A_LONG_SHOT } else { MOST_WORK }),
    };
    let is_entry = |&id: &FuncId| {
        let is_exported = !whole.closed && program[id].external_linkage;
        program[id].name == "main"
            || is_exported
            || id == region.function && whole.calls.callers(id).is_empty()
    };
    program.function_ids().filter(is_entry).for_each(|entry| walker.enter_from_outside(entry));
    while std::mem::take(&mut walker.has_grown) && walker.work_left.get() > 0 {
        walker.pass();
    }
    walker.write_outside_variables();
    (walker.work_left.get() > 0).then_some(walker.reach)
}

pub fn key(expr: &Expr) -> usize {
    std::ptr::from_ref(expr).addr()
}

impl<'p> Walker<'_, 'p> {
    fn enter_from_outside(&mut self, function: FuncId) {
        let is_main = self.program[function].name == "main";
        let mode = Mode { is_tried: !is_main, is_repeated: !is_main, ..Mode::START };
        let activation = self.activation(Frame { function, calls: [0; 2], maker: HOME, mode });
        for &parameter in &self.program[function].parameters {
            let place = Place::lasting(Object::Variable(parameter, activation));
            self.store(&[place].into(), &[Place::lasting(Object::Given(parameter))].into());
        }
    }

    /// Only the last pass's uses are complete.
    fn pass(&mut self) {
        self.reach.uses.clear();
        self.reach.steps.clear();
        self.reach.compared.clear();
        self.reach.destructions.clear();
        self.reach.unwindings.clear();
        (self.current, self.mode) = (HOME, Mode::START);
        let program = self.program;
        program.variables.iter().flat_map(|it| &it.initializer).for_each(|it| _ = self.value(it));
        self.current = HOME;
        while let Some(frame) = self.frames.get(self.current).filter(|_| self.work_left.get() > 0) {
            let body = &program[frame.function].body;
            self.mode = frame.mode;
            if self.current == HOME && !self.holds_a_try_around_the_loop(body) {
                self.mode.part = Part::Skipped;
            }
            self.stmt(body);
            self.current += 1;
        }
    }

    fn is_around_the_loop(&self, stmt: &Stmt) -> bool {
        self.current == HOME && self.region.layout.loops.first().is_some_and(|it| stmt.span.contains(it.span))
    }

    fn holds_a_try_around_the_loop(&self, code: &'p Stmt) -> bool {
        let mut found = false;
        Node::Stmt(code).each_stmt(&mut |stmt| found |= is_try(stmt) && self.is_around_the_loop(stmt));
        found
    }

    fn activation(&mut self, mut frame: Frame) -> Activation {
        if frame.function == self.region.function && frame.mode.part.segment().is_none() {
            self.reach.is_tried |= frame.mode.is_tried;
            self.reach.is_retried |= frame.mode.is_repeated;
            return HOME;
        }
        if self.frames.len() > self.most_activations && !self.numbers.contains_key(&frame) {
            frame.calls = [0; 2];
            frame.maker = if self.frames[frame.maker].calls == [0; 2] { frame.maker } else { HOME };
        }
        *self.numbers.entry(frame).or_insert_with(|| {
            self.frames.push(frame);
            self.results.push(Places::new());
            self.has_grown = true;
            self.frames.len() - 1
        })
    }

    /// Runs one of the program's functions, and gives what it may return.
    pub fn enter(
        &mut self,
        call: &'p Expr,
        function: FuncId,
        maker: Activation,
        arguments: &[Places],
    ) -> Places {
        let origin = self.mode.part.segment().map(|_| self.origin(call));
        let calls = [key(call), self.frames[self.current].calls[0]];
        // A lambda that passes a new one to itself would make activations without end.
        let is_nested_in_itself =
            std::iter::successors(Some(maker), |&at| (at != HOME).then(|| self.frames[at].maker))
                .any(|at| at != HOME && self.frames[at].function == function);
        let maker = if is_nested_in_itself { HOME } else { maker };
        let activation =
            self.activation(Frame { function, calls, maker, mode: Mode { origin, ..self.mode } });
        for (&parameter, argument) in self.program[function].parameters.iter().zip(arguments) {
            let born = if activation == HOME { Part::Outside } else { self.mode.part };
            self.store(&[Place::new(Object::Variable(parameter, activation), born)].into(), argument);
        }
        self.results[activation].clone()
    }

    pub fn origin(&self, expr: &Expr) -> Span {
        self.mode.origin.unwrap_or(expr.span)
    }

    pub fn stmt(&mut self, stmt: &'p Stmt) {
        let (layout, before) = (self.region.layout, self.mode);
        let stage = layout.segments.iter().position(|it| self.current == HOME && it.has(stmt));
        self.mode.part = stage.map_or(before.part, Part::Stage);
        match &stmt.kind {
            StmtKind::Block(parts) if is_try(stmt) => self.tried(stmt, parts),
            StmtKind::Loop(looped) => self.looped(looped),
            StmtKind::Deferred(call) => self.deferred(call),
            StmtKind::Return(Some(value)) => {
                let returned = self.value(value);
                let known = self.results[self.current].len();
                self.results[self.current].extend(returned);
                self.has_grown |= self.results[self.current].len() > known;
            }
            kind => {
                if let (StmtKind::Declare(variable, _), HOME) = (kind, self.current) {
                    self.births.insert(*variable, self.mode.part);
                }
                Node::Stmt(stmt).each_child(&mut |child| self.node(child));
            }
        }
        if let Some(stage) = stage {
            self.mode.part = if stage + 1 == layout.segments.len() { Part::Late } else { before.part };
        }
    }

    fn node(&mut self, node: Node<'p>) {
        match node {
            Node::Stmt(stmt) => self.stmt(stmt),
            Node::Expr(expr) => _ = self.value(expr),
        }
    }

    /// The parts are a marker, the body and the handlers.
    fn tried(&mut self, stmt: &'p Stmt, parts: &'p [Stmt]) {
        let [_, body, handlers @ ..] = parts else { return };
        let before = self.mode;
        match before.part.segment() {
            None => self.mode.is_tried = true,
            Some(_) => self.mode.caught = before.caught.max(Caught::by(self.program, handlers)),
        }
        let is_innermost = self.is_around_the_loop(stmt) && !self.holds_a_try_around_the_loop(body);
        if is_innermost {
            self.mode.part = Part::Skipped;
        }
        self.stmt(body);
        self.mode = Mode { part: if is_innermost { before.part } else { self.mode.part }, ..before };
        handlers.iter().flat_map(handler_parts).for_each(|part| self.stmt(part));
    }

    fn looped(&mut self, looped: &'p Loop) {
        let (loops, before) = (&self.region.layout.loops, self.mode);
        looped.init.iter().for_each(|init| self.stmt(init));
        match loops.iter().position(|&it| self.current == HOME && std::ptr::eq(it, looped)) {
            Some(depth) => {
                if depth == 0 {
                    self.reach.is_tried |= before.is_tried;
                    self.reach.is_retried |= before.is_repeated;
                }
                let part = if depth + 1 == loops.len() { Part::Source } else { Part::Between };
                self.mode = Mode { part, ..Mode::START };
            }
            None => self.mode.is_repeated |= before.part.segment().is_none(),
        }
        looped.repeated().for_each(|part| self.node(part));
        self.mode = before;
    }

    fn deferred(&mut self, call: &'p Expr) {
        let (before, mut destroyed) = (self.mode, None);
        Node::Expr(call).each_expr(&mut |part| destroyed = destroyed.or(part.as_variable()));
        let stages = self.region.layout.segments.first().map(|first| first.span);
        let is_alive_in_stages =
            |&id: &VarId| self.program[id].scope.zip(stages).is_some_and(|(a, b)| a.contains(b));
        let is_the_loop_s =
            |id: VarId| self.region.layout.loops.iter().any(|it| it.span.contains(self.program[id].span));
        match (before.part, destroyed.filter(|id| self.current == HOME && is_alive_in_stages(id))) {
            (Part::Skipped | Part::Outside, Some(variable)) if !is_the_loop_s(variable) => {
                self.mode.part = Part::Outside;
                self.reach.unwindings.push(call.span);
            }
            (Part::Skipped | Part::Outside | Part::Source, Some(variable)) => {
                (self.mode.part, self.mode.origin) = (Part::Late, Some(call.span));
                self.reach.destructions.push((call.span, variable));
            }
            _ => {}
        }
        self.value(call);
        self.mode = before;
    }
}

/// One in the initialiser of a global has no function around it.
pub fn is_lambda(program: &Program, function: FuncId) -> bool {
    program[function]
        .parameters
        .first()
        .is_some_and(|&it| program[it].hidden && program[it].name == "closure")
}

/// The functions among these places, each with the activation that made it.
pub fn code(places: &Places) -> impl Iterator<Item = (FuncId, Activation)> {
    places
        .iter()
        .filter_map(|it| if let Object::Code(id, maker) = it.object { Some((id, maker)) } else { None })
}
