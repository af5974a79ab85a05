//! The user's code that a library runs: closures, functions, operators, constructors and destructors.

use super::library::{Call, all};
use super::library_table::{DROPPING_METHODS, SMART_POINTERS};
use super::place::{Place, Places, Use};
use super::walk::{HOME, Walker, code, is_lambda};
use crate::ir::{Barrier, Expr, FuncId, VarId, is_listed};
use itertools::Itertools;

/// An algorithm passes no more than this many arguments to a function.
const MOST_PASSED: usize = 4;

impl<'p> Walker<'_, 'p> {
    /// Runs what the call may, and gives what that returns.
    pub fn call_back(&mut self, call: &Call<'_, 'p>) -> Places {
        let (name, given) = (call.name, all(call.values));
        let is_plain_c = !name.is_cpp && !call.is_unseen && !name.is("qsort bsearch");
        let has_a_manipulator = name.is_of_a_stream() && code(&given).next().is_some();
        if is_plain_c
            || name.is("atexit at_quick_exit bind")
            || name.is_of("basic_string")
            || name.is_of_a_stream() && !has_a_manipulator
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
        let runs_closures =
            !call.is_shallow() || has_a_manipulator || name.is("qsort bsearch") || name.is_of(SMART_POINTERS);
        let mut targets = code(&reached).filter(|_| runs_closures).collect_vec();
        targets.extend(self.hooks(call.expr, &reached, runs_closures).into_iter().map(|hook| (hook, HOME)));
        let declared =
            self.whole.hooks_of(call.expr).into_iter().filter(|&id| self.program[id].enclosing.is_none());
        targets.extend(declared.map(|hook| (hook, HOME)));
        self.run_unseen(call, &reached, runs_closures);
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

    /// The destructors and the outside functions that it may run.
    fn run_unseen(&mut self, call: &Call<'_, 'p>, reached: &Places, runs_closures: bool) {
        let (name, held) = (call.name, self.held_deeply(&all(call.values)));
        let only_points =
            name.is_of(SMART_POINTERS) && !name.is_destructor() && !is_listed(DROPPING_METHODS, name.last);
        if runs_closures && !only_points {
            self.call_back_outside(call.expr, reached, &held);
        }
        self.drop_elements(call);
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

    fn classes_of(&self, call: &Expr, reached: &Places) -> Vec<&'p str> {
        let program = self.program;
        let variables = reached.iter().filter_map(|it| it.object.variable());
        let classes = variables.flat_map(|id| &program[id].makeup.classes).map(String::as_str);
        program.mentions.with_parts(classes.chain(program.mentions.classes_in(call.span)))
    }

    /// The constructors, destructors and operators of the classes that a call has to do with.
    pub fn hooks(&self, call: &Expr, reached: &Places, with_operators: bool) -> Vec<FuncId> {
        let classes = self.classes_of(call, reached);
        let is_hook = |&id: &FuncId| {
            let name = unqualified(&self.program[id].name);
            self.operand_class(id).is_some_and(|class| {
                classes.contains(&class)
                    && (manages_lifetime(name, class) || with_operators && is_operator(name))
            })
        };
        self.implicit.iter().copied().filter(is_hook).collect()
    }

    /// Runs the destructors of these classes and their parts. Any of the objects may be of any of them.
    fn destroy(&mut self, call: &'p Expr, classes: &[&'p str], objects: &Places) {
        let (program, classes) = (self.program, self.program.mentions.with_parts(classes.iter().copied()));
        let is_due = |name: &str| name.strip_prefix('~').is_some_and(|class| classes.contains(&class));
        for id in
            self.implicit.iter().copied().filter(|&id| is_due(unqualified(&program[id].name))).collect_vec()
        {
            self.enter(call, id, HOME, std::slice::from_ref(objects));
        }
    }

    /// What a method of the library may destroy. An object with older owners outlasts one more `shared_ptr`.
    fn drop_elements(&mut self, call: &Call<'_, 'p>) {
        if call.name.is_destructor() || call.name.is_cpp && is_listed(DROPPING_METHODS, call.name.last) {
            let mut objects = &call.first() | &self.held_deeply(&call.first());
            let mut classes = self.classes_of(call.expr, &objects);
            classes.extend(self.program.mentions.destroyed_at(call.expr.span));
            objects.retain(|it| !it.is_shared() || !call.name.class.contains("shared_ptr"));
            self.destroy(call.expr, &classes, &objects);
        }
    }

    pub fn barrier(&mut self, expr: &'p Expr, barrier: &Barrier, operands: &[Places]) -> Places {
        self.step(expr);
        let given = all(operands);
        if *barrier == Barrier::Exception {
            self.touch(&given, false, expr);
            return Places::new();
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
        self.call_back_outside(expr, &given, &held);
        self.mode = before;
        &given | &held
    }
}

fn unqualified(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or_default()
}

/// A container runs it as it makes, copies or drops elements.
fn manages_lifetime(name: &str, class: &str) -> bool {
    name.trim_start_matches('~') == class || is_listed("operator= allocate deallocate", name)
}

fn is_operator(name: &str) -> bool {
    name.starts_with("operator")
}
