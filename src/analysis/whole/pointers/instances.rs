//! Drives the analysis: decides which copies of each function to analyse, and who may call them.
//!
//! A small function that allocates and hands out pointers gets a copy for each direct call, so that
//! what it allocates for different callers stays distinct. Every other function has one copy.

use super::Inputs;
use super::location::{AbstractLocation, Cell, ObjectId};
use super::solver::{Discovery, ObjectKind, Rule, SetId, Solver};
use crate::analysis::whole::calls::{each_call, is_main, simple_name};
use crate::analysis::whole::library::allocation;
use crate::ir::{Callee, ExprKind, FuncId, Node, Program, Stmt, StmtKind, Type, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

const CLONE_DEPTH: u32 = 5;
/// In IR nodes.
const CLONE_SIZE: usize = 1200;
const CLONE_BUDGET: usize = 600_000;

pub struct Instance {
    /// `None` for the initialisers of statics.
    pub function: Option<FuncId>,
    /// Zero for the copy that all remaining callers share.
    depth: u32,
    locals: FxHashMap<VarId, ObjectId>,
    pub result: SetId,
}

/// A value that may hold pointers. The set of an aggregate holds the addresses where it lives.
#[derive(Clone, Copy)]
pub struct Value {
    pub set: Option<SetId>,
    pub ty: Type,
}

#[derive(Clone)]
pub struct Site {
    pub arguments: Vec<Value>,
    pub result: SetId,
}

/// A class value that C++ may build in place, so that its pointers to itself lead to `to`.
pub struct Elision {
    pub from: SetId,
    pub to: SetId,
    /// The source is what a call returns.
    pub is_result: bool,
}

pub struct Builder<'a, 'p> {
    pub inputs: &'a Inputs<'a, 'p>,
    pub solver: Solver,
    pub instances: Vec<Instance>,
    pub current: usize,
    pub sites: Vec<Site>,
    pub elisions: Vec<Elision>,
    /// The sets of each pointer-valued node, one per copy of its function.
    pub nodes: Vec<(usize, SetId)>,
    /// What callers pass for each pointer parameter.
    pub arguments: Vec<(VarId, SetId)>,
    /// Functions that code outside the IR may call.
    pub open: Vec<bool>,
    addresses: FxHashMap<ObjectId, SetId>,
    shared: Vec<Option<usize>>,
    analysed: Vec<bool>,
    /// The size of each function that is worth copying.
    clonable: Vec<Option<usize>>,
    budget: usize,
    generated: usize,
    resolved: FxHashSet<(usize, ObjectId)>,
}

pub fn variable_object(variable: VarId) -> ObjectId {
    ObjectId(ObjectId::RESERVED + variable.0)
}

impl<'a, 'p> Builder<'a, 'p> {
    pub fn solve(inputs: &'a Inputs<'a, 'p>) -> Self {
        let program = inputs.program;
        let mut solver = Solver::new();
        program.variable_ids().for_each(|variable| _ = solver.object(ObjectKind::Variable(variable)));
        program.function_ids().for_each(|function| _ = solver.object(ObjectKind::Function(function)));
        let statics =
            Instance { function: None, depth: 0, locals: FxHashMap::default(), result: solver.set() };
        let count = program.functions.len();
        let entries = entry_points(program, inputs.closed);
        let mut builder = Self {
            inputs,
            solver,
            instances: vec![statics],
            current: 0,
            sites: Vec::new(),
            elisions: Vec::new(),
            nodes: Vec::new(),
            arguments: Vec::new(),
            open: vec![false; count],
            addresses: FxHashMap::default(),
            shared: vec![None; count],
            analysed: vec![false; count],
            clonable: clonable(program, inputs.order),
            budget: CLONE_BUDGET,
            generated: 0,
            resolved: FxHashSet::default(),
        };

        for id in program.variable_ids() {
            if !crate::analysis::whole::is_in_sight(&program[id], inputs.closed) {
                builder.solver.insert(SetId::ESCAPE, AbstractLocation::start(variable_object(id)));
            }
        }
        entries.into_iter().for_each(|entry| builder.open_up(entry));
        builder.run();
        // What nothing visible calls is analysed as if anything did, callers first.
        for &function in inputs.order.iter().rev() {
            if !builder.analysed[function.0 as usize] {
                builder.open_up(function);
                builder.run();
            }
        }
        while builder.relocate_elided() {
            builder.run();
        }
        builder
    }

    fn run(&mut self) {
        loop {
            while self.generated < self.instances.len() {
                self.current = self.generated;
                self.generated += 1;
                self.generate();
            }
            self.solver.propagate();
            if self.solver.discoveries.is_empty() {
                return;
            }
            for discovery in std::mem::take(&mut self.solver.discoveries) {
                match discovery {
                    Discovery::EscapedFunction(function) => self.open_up(function),
                    Discovery::Call(site, object) => self.resolve(site, object),
                }
            }
        }
    }

    fn resolve(&mut self, site: usize, object: ObjectId) {
        if !self.resolved.insert((site, object)) {
            return;
        }
        let site = self.sites[site].clone();
        if let ObjectKind::Function(function) = self.solver.objects[object.index()].kind {
            let instance = self.shared_instance(function);
            self.bind(instance, &site);
        } else if object == ObjectId::UNKNOWN {
            self.call_outside(&site);
        }
    }

    /// Lets the pointers of an elided copy to its source also lead to its destination. True if any did.
    fn relocate_elided(&mut self) -> bool {
        let mut changed = false;
        for elision in std::mem::take(&mut self.elisions) {
            let (mut selves, mut is_lost) = (Vec::new(), self.solver.has_overflowed(elision.from));
            for source in self.solver.locations(elision.from) {
                is_lost |= elision.is_result && self.solver.objects[source.object.index()].escaped;
                for stored in &self.solver.objects[source.object.index()].stores {
                    is_lost |= self.solver.has_overflowed(stored.values);
                    if self.solver.locations(stored.values).iter().any(|held| held.object == source.object) {
                        selves.push(stored.values);
                    }
                }
            }
            changed |= is_lost || !selves.is_empty();
            // The pointer to the source is among the unknown ones now, so the destination must be too.
            if is_lost {
                self.solver.flow(elision.to, SetId::ESCAPE);
            }
            for &to in &selves {
                self.solver.rule(elision.to, Rule::Step { to, period: 1 });
            }
            if selves.is_empty() && !is_lost {
                self.elisions.push(elision);
            }
        }
        changed
    }

    fn open_up(&mut self, function: FuncId) {
        if std::mem::replace(&mut self.open[function.0 as usize], true) {
            return;
        }
        let program = self.inputs.program;
        let unknown = |&parameter: &VarId| Value { set: Some(SetId::UNKNOWN), ty: program[parameter].ty };
        let arguments = program[function].parameters.iter().map(unknown).collect();
        let instance = self.shared_instance(function);
        self.bind(instance, &Site { arguments, result: SetId::ESCAPE });
    }

    fn instantiate(&mut self, function: FuncId, depth: u32) -> usize {
        self.analysed[function.0 as usize] = true;
        let result = self.solver.set();
        self.instances.push(Instance {
            function: Some(function),
            depth,
            locals: FxHashMap::default(),
            result,
        });
        self.instances.len() - 1
    }

    pub fn shared_instance(&mut self, function: FuncId) -> usize {
        let instance = self.shared[function.0 as usize].unwrap_or_else(|| self.instantiate(function, 0));
        self.shared[function.0 as usize] = Some(instance);
        instance
    }

    /// The copy that a direct call from the current one runs.
    pub fn called_instance(&mut self, function: FuncId) -> usize {
        let depth = self.instances[self.current].depth;
        match self.clonable[function.0 as usize] {
            Some(size) if depth < CLONE_DEPTH && size <= self.budget => {
                self.budget -= size;
                self.instantiate(function, depth + 1)
            }
            _ => self.shared_instance(function),
        }
    }

    pub fn bind(&mut self, instance: usize, site: &Site) {
        let program = self.inputs.program;
        let Some(function) = self.instances[instance].function else { return };
        let parameters = &program[function].parameters;
        for (&parameter, &argument) in parameters.iter().zip(&site.arguments) {
            let value = self.convert(argument, program[parameter].ty);
            let Some(set) = value.set else { continue };
            if value.ty == Type::Pointer {
                self.arguments.push((parameter, set));
            }
            let object = self.variable_in(instance, parameter);
            let address = self.address(object);
            self.store(address, value, false);
        }
        site.arguments.iter().skip(parameters.len()).for_each(|&extra| self.escape(extra));
        self.solver.flow(self.instances[instance].result, site.result);
    }

    pub fn call_outside(&mut self, site: &Site) {
        site.arguments.iter().for_each(|&argument| self.escape(argument));
        self.solver.flow(SetId::UNKNOWN, site.result);
    }

    pub fn variable_in(&mut self, instance: usize, variable: VarId) -> ObjectId {
        let instance = &mut self.instances[instance];
        let own = self.inputs.program[variable].owner() == instance.function;
        if instance.depth == 0 || !own || self.inputs.usage[variable].captured {
            return variable_object(variable);
        }
        *instance.locals.entry(variable).or_insert_with(|| self.solver.object(ObjectKind::Variable(variable)))
    }

    pub fn function_address(&mut self, function: FuncId) -> SetId {
        self.address(ObjectId(ObjectId::RESERVED + self.inputs.program.variables.len() as u32 + function.0))
    }

    /// The set of just the object's start. Nothing may flow into it.
    pub fn address(&mut self, object: ObjectId) -> SetId {
        *self.addresses.entry(object).or_insert_with(|| {
            let set = self.solver.set();
            self.solver.insert(set, AbstractLocation::start(object));
            set
        })
    }

    /// The pointers that a variable of the current copy holds.
    pub fn held_by(&mut self, variable: VarId) -> SetId {
        let object = self.variable_in(self.current, variable);
        self.solver.loaded(Cell { at: AbstractLocation::start(object), size: Cell::POINTER })
    }
}

/// The functions that may be called from code that the IR does not show.
fn entry_points(program: &Program, closed: bool) -> Vec<FuncId> {
    let mut unresolved = FxHashSet::default();
    each_call(program, &mut |_, _, callee| {
        if let Callee::External { name, system: false, .. } = callee {
            unresolved.insert(simple_name(name));
        }
    });
    let is_entry = |id: &FuncId| {
        let function = &program[*id];
        // A call stays unresolved when several units define the function.
        let named_outside = !closed || unresolved.contains(simple_name(&function.name));
        function.called_invisibly
            || is_main(function)
            || program.is_open_to_clients(function)
            || (function.external_linkage && named_outside)
    };
    program.function_ids().filter(is_entry).collect()
}

fn clonable(program: &Program, callees_first: &[FuncId]) -> Vec<Option<usize>> {
    let mut sizes = vec![None; program.functions.len()];
    let holds_pointers = |ty| matches!(ty, Type::Pointer | Type::Aggregate { holds_pointers: true, .. });
    for &function in callees_first {
        let (mut size, mut allocates, mut hands_out, mut recurses) = (0, false, false, false);
        Node::Stmt(&program[function].body).walk(&mut |node| {
            size += 1;
            match node {
                Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), .. }) => {
                    hands_out |= holds_pointers(value.ty)
                }
                Node::Stmt(_) => {}
                Node::Expr(expr) => match &expr.kind {
                    ExprKind::Assign { target, .. } => {
                        hands_out |= holds_pointers(target.ty) && target.as_variable().is_none();
                    }
                    ExprKind::Call { callee, arguments } => {
                        let wrapper =
                            matches!(callee, Callee::Defined(callee) if sizes[callee.0 as usize].is_some());
                        if wrapper || allocation(expr).is_some() {
                            allocates = true;
                            hands_out |= arguments.iter().any(|argument| argument.ty == Type::Pointer);
                        }
                        recurses |= matches!(callee, Callee::Defined(callee) if *callee == function);
                    }
                    _ => {}
                },
            }
        });
        sizes[function.0 as usize] =
            (allocates && hands_out && !recurses && size <= CLONE_SIZE).then_some(size);
    }
    sizes
}
