//! Calls of outside code: what they use, what they keep, what they return, and what they call back.

use super::library_table::*;
use super::place::{Object, Place, Places, Use};
use super::walk::{HOME, Walker};
use crate::analysis::whole::{Library, Whole};
use crate::ir::{Callee, Expr, ExprKind, Standard, Type, VarId, is_listed};

/// In places looked at.
const WORK_OF_A_CALL: usize = 10;

pub struct Call<'a, 'p> {
    pub expr: &'p Expr,
    pub callee: &'p Callee,
    pub name: Name<'p>,
    pub arguments: &'p [Expr],
    /// What each argument may refer to.
    pub values: &'a [Places],
    library: Library,
    pub is_unseen: bool,
}

pub fn all(sets: &[Places]) -> Places {
    sets.iter().flatten().copied().collect()
}

/// The object that an argument binds a reference to, or has the address of.
pub fn bound(argument: &Expr) -> Option<&Expr> {
    match &argument.kind {
        ExprKind::AddressOf(object) => Some(object),
        ExprKind::Sequence(_, value) | ExprKind::Cast(value) => bound(value),
        _ => None,
    }
}

impl Call<'_, '_> {
    pub fn first(&self) -> Places {
        self.values.first().cloned().unwrap_or_default()
    }

    pub fn standard(&self) -> Option<&Standard> {
        self.callee.standard()
    }

    pub fn changes(&self, whole: &Whole, at: usize) -> bool {
        changes_argument(whole, self.callee, self.arguments, at)
    }

    /// It may use a tuple of references, as from `tie`, in place of what they refer to.
    fn follows_references(&self) -> bool {
        self.standard().is_some_and(|it| it.holds_references)
            && !self.name.is_destructor()
            && !self.name.is("get")
    }

    /// It makes a reference or a view of an argument.
    fn binds_references(&self) -> bool {
        self.name.is_constructor() && self.follows_references()
            || self.name.last.starts_with("emplace") && self.standard().is_some_and(|it| it.keeps_addresses)
    }

    /// A change of its object may be one of what that refers to, as with a proxy or the result of `bind`.
    fn writes_through(&self) -> bool {
        let name = self.name;
        let keeps_to_itself = name.class.is_empty()
            || name.class.contains("iterator") && !name.is_of(OUTPUT_ITERATORS)
            || [SEQUENCES, TABLES, SMART_POINTERS, "basic_string basic_string_view span"]
                .iter()
                .any(|it| name.is_of(it));
        name.is_of("function")
            || name.is_of(OUTPUT_ITERATORS)
            || name.is_cpp && !name.is_constructor() && (!keeps_to_itself || self.follows_references())
    }

    /// The argument is an object of the same size as the one whose method is called.
    fn is_like_the_receiver(&self, at: usize) -> bool {
        let ty = |at: usize| self.arguments.get(at).and_then(bound).map(|object| object.ty);
        !self.name.class.is_empty() && ty(0).is_some() && ty(0) == ty(at)
    }

    /// It may write through an iterator that it takes by value.
    fn may_fill(&self) -> bool {
        let Name { is_cpp, class, last, .. } = self.name;
        is_cpp && class.is_empty() && !["operator", "sto", "regex"].iter().any(|stem| last.starts_with(stem))
    }

    /// It handles pointers, but not what they point at.
    pub fn is_shallow(&self) -> bool {
        let name = self.name;
        if self.follows_references() {
            return false;
        }
        name.is_of(SEQUENCES)
            || name.is_of(SMART_POINTERS)
            || name.is_destructor()
            || name.is(
                "make_pair make_tuple make_optional make_shared make_unique get swap ref cref back_inserter",
            )
            || (name.is_of("function") || name.is_of(VIEWS))
                && (name.is_constructor() || name.last == "operator=")
            || name.is_of(VIEWS) && is_listed("size length empty begin end data substr operator[]", name.last)
            || !name.is_cpp && !self.is_unseen
    }
}

impl<'p> Walker<'_, 'p> {
    /// With `is_plain`, the result refers to nothing but what it owns.
    pub fn outside(
        &mut self,
        expr: &'p Expr,
        callee: &'p Callee,
        arguments: &'p [Expr],
        values: &[Places],
        is_plain: bool,
    ) -> Places {
        self.step(expr);
        self.spend(WORK_OF_A_CALL);
        let (library, is_unseen) =
            (self.whole.library_call(callee, arguments), is_unknown(self.whole, callee, arguments));
        let call = Call { expr, callee, name: Name::of(callee), arguments, values, library, is_unseen };
        if call.library == Library::Pure {
            return Places::new();
        }
        // Its stores and its calls stand beside it.
        if let (Some(summary), Library::Memory(_)) = (callee.summary(), &call.library)
            && !call.name.is_of(SMART_POINTERS)
        {
            for used in &summary.uses {
                self.touch(&values[used.index], used.write, expr);
            }
            return Places::new();
        }
        self.reach.has_weak_pointers |= call.name.is_of("weak_ptr");
        if call.name.is("set_terminate") {
            (self.reach.has_terminate_handler, self.reach.is_tried) = (true, true);
        }
        self.use_arguments(&call);
        self.use_states(&call);
        let files = self.use_files(&call);
        let returned = self.call_back(&call);
        self.keep(&call, &(&files | &returned));
        let result = self.result(&call, is_plain);
        self.use_lent(&call);
        self.lend(&call, &result);
        if call.name.is(OPENERS) {
            self.store(&result, &files);
        }
        &(&result | &returned) | &self.use_resources(&call)
    }

    fn use_arguments(&mut self, call: &Call<'_, 'p>) {
        // Nothing looks at an object as it is closed or destroyed.
        if self.mode.part.segment().is_none()
            && (call.name.is_destructor() || call.name.is("fclose close free"))
        {
            return;
        }
        // A function's summary leaves out what such a call does.
        let is_summarised = matches!(call.library, Library::Blocked(_)) && self.mode.origin.is_some();
        for (at, (argument, value)) in call.arguments.iter().zip(call.values).enumerate() {
            let is_descriptor = at == 0 && call.name.takes_a_descriptor();
            let places = if is_descriptor { descriptor(argument, value) } else { value.clone() };
            if argument.ty.is_integer() && !is_descriptor {
                continue;
            }
            let is_output = call.name.output() == Some(at);
            let write = changes_argument(self.whole, call.callee, call.arguments, at)
                && (argument.ty == Type::Pointer || is_descriptor || call.may_fill());
            let mut usage = Use { is_presumed: call.is_unseen, ..self.usage(write, call.expr) };
            usage.is_traced &= !is_summarised && argument.ty == Type::Pointer;
            if argument.ty == Type::Pointer || is_descriptor || !call.is_shallow() {
                self.record(&places, Use { is_output, ..usage });
            }
            let is_own_text = call.name.is_of("basic_string") && (at == 0 || call.is_like_the_receiver(at));
            let is_stream =
                at == 0 && (call.name.is_of_a_stream() || is_output || call.name.is("getline operator>>"));
            let (files, others): (Places, Places) = self.held_deeply(&places).into_iter().partition(|it| {
                matches!(it.object, Object::File(_))
                    || [STANDARD_OUTPUT, STANDARD_ERROR].contains(&it.object) && !call.name.is_cpp
            });
            let usage = Use { is_traced: false, is_output, ..usage };
            if !call.is_shallow() && !is_own_text {
                self.record(&others, Use { write: write && (is_stream || call.writes_through()), ..usage });
            }
            self.record(&files, Use { write: is_output, ..usage });
        }
    }

    fn use_states(&mut self, call: &Call<'_, 'p>) {
        for stream in call.first().into_iter().filter(|_| call.name.is_cpp) {
            let fills = stream.object == STANDARD_OUTPUT;
            let flushes = self.tied_streams.contains(&stream.object);
            self.reach.input_flushes |=
                flushes && stream.object == STANDARD_INPUT && self.mode.part.segment().is_some();
            if self.is_cout_unlocked && (fills || flushes) {
                self.record(&[Place::lasting(TIED_BUFFER)].into(), self.usage(fills, call.expr));
            }
        }
        let flushes_all = call.name.is("fflush") && call.first().is_empty();
        for (state, write) in call.name.states().chain(flushes_all.then_some((STANDARD_OUTPUT, true))) {
            let is_output = write && [STANDARD_OUTPUT, STANDARD_ERROR, FILES].contains(&state);
            self.record(&[Place::lasting(state)].into(), Use { is_output, ..self.usage(write, call.expr) });
            if call.name.is("strtok") {
                let state = [Place::lasting(state)].into();
                self.store(&state, &call.first());
                self.record(&self.held(&state), Use { is_traced: false, ..self.usage(true, call.expr) });
            }
        }
    }

    /// Stores what it may take from its arguments, and what it has `found`, where it may write.
    fn keep(&mut self, call: &Call<'_, 'p>, found: &Places) {
        let (name, first) = (call.name, call.first());
        if name.is_of("basic_string") || name.is_of("filesystem::path") {
            let given =
                call.values.iter().skip(1).flatten().filter(|it| matches!(it.object, Object::Text(_)));
            return self.store(&first, &given.filter(|_| name.is_constructor()).copied().collect());
        }
        if name.is_of_a_stream() {
            let is_attached = name.is_of("basic_ostream basic_istream basic_iostream")
                && name.is_constructor()
                || is_listed("rdbuf", name.last);
            let buffers =
                if is_attached { all(call.values.get(1..).unwrap_or_default()) } else { Places::new() };
            return self.store(&first, &(found | &buffers));
        }
        if call.callee.summary().is_some() {
            return;
        }
        if name.is_of(SMART_POINTERS) && call.arguments.get(1).is_some_and(|it| bound(it).is_none()) {
            let adopted = call.values[1].iter().filter(|it| matches!(it.object, Object::Block(..)));
            adopted.for_each(|it| self.has_grown |= self.reach.managed.insert(it.object));
        }
        if name.is_of("function") && call.is_shallow() {
            let operators = self.hooks(call.expr, &all(call.values), true).into_iter();
            let calls = operators.filter(|&id| self.program[id].name.ends_with("operator()"));
            self.store(&first, &calls.map(|id| Place::lasting(Object::Code(id, HOME))).collect());
        }
        for at in
            (0..call.values.len()).filter(|&at| changes_argument(self.whole, call.callee, call.arguments, at))
        {
            let others = (0..call.values.len()).filter(|&other| other != at);
            let mut taken: Places = match name.whole {
                "memcpy" | "memmove" => others.flat_map(|other| self.held(&call.values[other])).collect(),
                "strtok_r" | "strsep" => first.clone(),
                _ if name.last.starts_with("strto") => first.clone(),
                "posix_memalign" | "asprintf" => [self.made(Object::Block, call.expr)].into(),
                _ if call.is_unseen => {
                    // Like `strtol`, a function of the system may give back a position in another argument.
                    let gives_a_pointer = bound(&call.arguments[at]).is_some_and(|it| it.ty == Type::Pointer);
                    let texts = others.filter(|_| gives_a_pointer && !name.whole.is_empty());
                    let texts = texts.flat_map(|other| &call.values[other]).filter(|it| !it.is_descriptor());
                    texts.copied().chain([self.made(Object::Block, call.expr)]).collect()
                }
                _ if !name.is_cpp || name.output().is_some() || name.is("getline operator>>") => continue,
                _ => others.flat_map(|other| self.taken(call, other)).collect(),
            };
            taken.extend(found);
            if call.follows_references() && !name.is_constructor() {
                self.store(&self.held(&call.values[at]), &taken);
            } else {
                self.store(&call.values[at], &taken);
            }
        }
    }

    /// What a template may keep of an argument: what that refers to, and its address unless it is copied.
    fn taken(&self, call: &Call<'_, 'p>, at: usize) -> Places {
        let (name, argument, value) = (call.name, &call.arguments[at], &call.values[at]);
        let is_container = name.is_of(SEQUENCES) || name.is_of(TABLES);
        let is_copied = match bound(argument) {
            _ if argument.ty != Type::Pointer => return self.without_lists(value.clone()),
            Some(_) if call.binds_references() => false,
            _ if is_container && is_listed(COPYING_METHODS, name.last) => true,
            _ if name.is("copy copy_n copy_if transform swap fill sort stable_sort") => true,
            Some(object) if name.is("make_pair make_tuple make_optional bind") => object.ty.size().is_some(),
            Some(object) if name.is_of(SMART_POINTERS) || name.is_of("function") => !object.ty.is_scalar(),
            Some(_) if name.is_of(VIEWS) => call.is_like_the_receiver(at) && name.last == "operator=",
            // A number or a pointer is taken by its value, and so is another object of the same class.
            Some(object) => object.ty.is_scalar() && is_container || call.is_like_the_receiver(at),
            None => false,
        };
        let is_hidden = |it: &&Place| it.object.variable().is_some_and(|id| self.program[id].hidden);
        let addresses = value.iter().filter(|it| !is_copied && (!is_hidden(it) || name.is_of(VIEWS)));
        let held = if name.is_of("basic_string_view") { Places::new() } else { self.held(value) };
        self.without_lists(addresses.copied().chain(held).collect())
    }

    /// The elements of an initialiser list are copied out of their unnamed array.
    fn without_lists(&self, places: Places) -> Places {
        let is_list = |id: VarId| self.program[id].hidden && self.program[id].makeup.is_array;
        let (lists, others): (Places, Places) =
            places.into_iter().partition(|it| it.object.variable().is_some_and(is_list));
        &others | &self.held(&lists)
    }

    fn result(&mut self, call: &Call<'_, 'p>, is_plain: bool) -> Places {
        let (name, first) = (call.name, call.first());
        let block = self.made(Object::Block, call.expr);
        let taken =
            |this: &Self| (0..call.values.len()).flat_map(|at| this.taken(call, at)).collect::<Places>();
        let state = name.states().map(|(state, _)| Place::lasting(state)).collect::<Places>();
        match name.whole {
            "fdopen" | "fileno" | "dup" => {
                call.arguments.first().map(|it| descriptor(it, &first)).unwrap_or_default()
            }
            _ if name.is(OPENERS) => [self.made(Object::Handle, call.expr)].into(),
            _ if call.expr.ty.is_scalar() && call.expr.ty != Type::Pointer => Places::new(),
            "strtok" => self.held(&state),
            "strtok_r" | "strsep" => &first | &self.held(&all(call.values)),
            "getcwd" | "realpath" | "ctime_r" | "localtime_r" => {
                all(call.values).into_iter().chain([block]).collect()
            }
            // What is written to the file shows in its mapping.
            "mmap" | "mmap64" => {
                all(call.values.get(4..5).unwrap_or_default()).into_iter().chain([block]).collect()
            }
            _ if !state.is_empty() => state,
            "make_shared" | "make_unique" | "allocate_shared" => {
                self.has_grown |= self.reach.managed.insert(block.object);
                self.store(&[block].into(), &if is_plain { Places::new() } else { taken(self) });
                [block].into()
            }
            "strdup" | "strndup" => [block].into(),
            "realloc" | "reallocarray" => first.into_iter().chain([block]).collect(),
            _ if call.library == Library::Allocate => [block].into(),
            // A library of the system may well return a pointer into its argument, unless it makes something.
            _ if call.is_unseen => {
                let makes = ["open", "alloc", "new", "create", "dup", "map", "load"]
                    .iter()
                    .any(|it| name.last.contains(it));
                let lends = !name.whole.is_empty() && !makes && call.expr.ty == Type::Pointer;
                first.into_iter().filter(|_| lends).chain([block]).collect()
            }
            _ if name.is("gmtime_r asctime_r bsearch") => all(call.values.get(1..2).unwrap_or_default()),
            _ if !name.is_cpp
                || name.is_of_a_stream()
                || name.is("getline operator<< operator>> __ostream_insert") =>
            {
                first
            }
            _ if name.is("to_string operator+") && call.expr.ty != Type::Pointer && is_plain => Places::new(),
            _ if name.is_of("basic_string") && name.last == "substr" => Places::new(),
            _ if name.class.is_empty() && call.expr.ty == Type::Pointer => &all(call.values) | &taken(self),
            _ if name.class.is_empty() => taken(self),
            _ if name.is_of(OUTPUT_ITERATORS) && call.expr.ty != Type::Pointer => self.held(&first),
            _ if name.last == "operator=" || name.is_of("basic_string") || name.is_of(OUTPUT_ITERATORS) => {
                first
            }
            _ if name.is_of("function") => Places::new(),
            _ if name.is_of(VIEWS) || name.is_of(SMART_POINTERS) || name.class.contains("iterator") => {
                self.held(&first)
            }
            _ if call.expr.ty == Type::Pointer && (name.is_of(SEQUENCES) || name.is_of(TABLES)) => first,
            _ => &first | &self.held(&first),
        }
    }
}

/// The stream behind a descriptor.
fn descriptor(argument: &Expr, value: &Places) -> Places {
    match argument.without_casts().kind {
        ExprKind::Int(0) => [Place::lasting(STANDARD_INPUT)].into(),
        ExprKind::Int(1) => [Place::lasting(STANDARD_OUTPUT)].into(),
        ExprKind::Int(2) => [Place::lasting(STANDARD_ERROR)].into(),
        _ if value.is_empty() => [Place::lasting(DESCRIPTOR)].into(),
        _ => value.clone(),
    }
}
