//! The user's code that a library runs: closures, functions, operators, constructors and destructors.

use super::library::{Call, all};
use super::library_table::{Name, SMART_POINTERS};
use super::place::{Object, Place, Places, Use};
use super::walk::{HOME, Walker, code, is_lambda};
use crate::ir::{Barrier, Callee, Expr, FuncId, Hook, Occasion, Type, VarId};
use itertools::Itertools;

/// An algorithm passes no more than this many arguments to a function.
const MOST_PASSED: usize = 4;

impl<'p> Walker<'_, 'p> {
    /// Runs what the call may, and gives what that returns.
    pub fn call_back(&mut self, call: &Call<'_, 'p>) -> Places {
        let (name, given) = (call.name, all(call.values));
        let is_plain_c = !name.is_cpp && !call.is_unseen && !name.is("qsort bsearch");
        if is_plain_c
            || name.is("atexit at_quick_exit bind")
            || name.is_of("basic_string")
            || name.is_of_a_stream()
        {
            return Places::new();
        }
        let reached = &given | &self.held_deeply(&given);
        let is_function = name.is_of("function");
        let passed = match is_function {
            true => call.values.iter().skip(1).map(|it| it | &self.held(it)).collect_vec(),
            false => vec![&given | &self.held(&given); MOST_PASSED],
        };
        let before = self.mode;
        self.mode.is_callback = true;
        // These catch for the program.
        self.mode.is_tried |= name.is("async") || name.is_of("packaged_task");
        let runs_closures = !call.is_shallow() || name.is("qsort bsearch") || name.is_of(SMART_POINTERS);
        let mut targets = code(&reached).filter(|_| runs_closures).collect_vec();
        targets.extend(self.hooks(call.expr, &reached, runs_closures).into_iter().map(|hook| (hook, HOME)));
        for closure in reached.iter().filter(|_| runs_closures) {
            targets.extend(self.run_generic(closure, call.expr).into_iter().map(|callee| (callee, HOME)));
        }
        targets.extend(self.declared_hooks(call, runs_closures).into_iter().map(|hook| (hook, HOME)));
        let mut returned = Places::new();
        for (target, maker) in targets.into_iter().unique() {
            let function = &self.program[target];
            let is_call = is_lambda(self.program, target) || function.name.ends_with("operator()");
            let is_method = is_lambda(self.program, target) || function.record.is_some();
            let is_its_object =
                |it: &&Place| is_call && it.object.variable().is_some_and(|id| self.is_of_record(id, target));
            let this = if is_function && is_call {
                call.first()
            } else {
                reached.iter().filter(is_its_object).copied().collect()
            };
            let others = passed.iter().filter(|_| is_call || !is_method).cloned();
            let arguments = is_method.then_some(this).into_iter().chain(others).collect_vec();
            returned.extend(self.enter(call.expr, target, maker, &arguments));
        }
        self.mode = before;
        returned
    }

    fn is_of_record(&self, variable: VarId, method: FuncId) -> bool {
        let class = self.program[method].record.as_ref().and_then(|_| self.operand_class(method));
        class.is_some_and(|class| self.program[variable].makeup.classes.iter().any(|it| it == class))
    }

    /// The class that it is a member of, or else that of its first parameter.
    fn operand_class(&self, function: FuncId) -> Option<&'p str> {
        let function = &self.program[function];
        if function.record.is_some() {
            let (class, _) = function.name.split_once("::operator ").or(function.name.rsplit_once("::"))?;
            return class.rsplit("::").next();
        }
        let first = *function.parameters.first()?;
        self.program[first].makeup.classes.first().map(String::as_str)
    }

    /// The constructors, destructors and operators of the classes that a call has to do with.
    pub fn hooks(&self, call: &Expr, reached: &Places, with_operators: bool) -> Vec<FuncId> {
        let program = self.program;
        let variables = reached.iter().filter_map(|it| it.object.variable());
        let classes = variables.flat_map(|id| &program[id].makeup.classes).map(String::as_str);
        let named = classes.chain(program.mentions.classes_in(call.span)).unique().collect_vec();
        let is_hook = |&id: &FuncId| {
            let (function, class) = (&program[id], self.operand_class(id));
            let last = function.name.rsplit("::").next().unwrap_or_default();
            let manages_lifetime = last == "operator=" || Some(last.trim_start_matches('~')) == class;
            (manages_lifetime || with_operators && last.starts_with("operator"))
                && class.is_some_and(|class| named.contains(&class))
        };
        self.implicit.iter().copied().filter(is_hook).collect()
    }

    /// Those that the call's own types show, whatever they are called in its text.
    fn declared_hooks(&self, call: &Call<'_, 'p>, with_operators: bool) -> Vec<FuncId> {
        let Callee::External { standard: Some(standard), .. } = call.callee else { return Vec::new() };
        let makes = !matches!(call.callee, Callee::External { read_only, .. } if read_only.contains(&0) && !call.name.class.is_empty());
        let runs = |(occasion, _): &&(Occasion, Hook)| {
            if *occasion == Occasion::Comparing { with_operators } else { makes }
        };
        let keys = standard.hooks.iter().filter(runs).filter_map(|(_, hook)| match hook {
            Hook::Function { key, .. } => Some(key),
            Hook::Unmodelled(_) => None,
        });
        let defined =
            keys.filter_map(|key| self.program.function_ids().find(|&id| self.program[id].key == *key));
        defined.filter(|&id| self.program[id].enclosing.is_none()).collect()
    }

    /// Only the library instantiates a generic lambda, so what it names must tell what it does. Gives
    /// the functions among that.
    fn run_generic(&mut self, closure: &Place, call: &'p Expr) -> Vec<FuncId> {
        let (Object::Generic(span), program) = (closure.object, self.program) else { return Vec::new() };
        self.reach.generic_calls.push(call);
        let copies = program.mentions.generic_lambdas_at(span);
        let (variables, names) =
            (copies.clone().flat_map(|it| &it.variables), copies.flat_map(|it| &it.names));
        let only_reads =
            |id: VarId| variables.clone().contains(&(id, false)) && !variables.clone().contains(&(id, true));
        for named in self.held(&[*closure].into()) {
            let write = named.object.variable().is_none_or(|id| {
                let declared = &program[id];
                !declared.constant && (!declared.ty.is_scalar() || !only_reads(id))
            });
            let named = [named].into();
            self.touch(&named, write, call);
            self.touch(&self.held_deeply(&named), true, call);
        }
        for (state, write) in names.clone().flat_map(|name| Name::of_c(name).states()) {
            self.record(&[Place::lasting(state)].into(), Use { is_output: write, ..self.usage(write, call) });
        }
        let is_named = |&id: &FuncId| {
            program[id].name.rsplit("::").next().is_some_and(|name| names.clone().any(|it| it == name))
        };
        program.function_ids().filter(is_named).collect()
    }

    pub fn barrier(&mut self, expr: &'p Expr, barrier: &Barrier, operands: &[Places]) -> Places {
        self.step(expr);
        let given = all(operands);
        if *barrier == Barrier::Exception {
            // `at()`, whose object comes first, or a `throw`.
            let object = operands.first().filter(|_| expr.ty == Type::Pointer).cloned().unwrap_or_default();
            self.touch(&given, false, expr);
            return &object | &self.viewed_by(&object);
        }
        let is_presumed = matches!(barrier, Barrier::NotUnderstood(_));
        let is_traced = self.mode.origin.is_none() && !self.mode.is_callback;
        self.record(&given, Use { is_presumed, is_traced, ..self.usage(true, expr) });
        let (held, before) = (self.held(&given), self.mode);
        self.mode.is_callback = true;
        let hooks =
            self.hooks(expr, &given, true).into_iter().filter(|_| is_presumed).map(|hook| (hook, HOME));
        for (function, maker) in code(&given).chain(hooks).collect_vec() {
            self.enter(expr, function, maker, &[]);
        }
        self.mode = before;
        &given | &held
    }
}
