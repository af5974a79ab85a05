//! Joins the units: one entry for each file and each global, and calls resolved across them.

use super::redirected::{self, Redirected};
use crate::ir::*;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// One lowered unit. Its ids index its own tables, and a [`FuncId`] indexes `symbols`.
#[derive(Serialize, Deserialize)]
pub struct Object {
    pub unit: Unit,
    pub mentions: Mentions,
    pub files: Vec<SourceFile>,
    /// Each with the name that it has in every unit, if units share it.
    pub variables: Vec<(Option<String>, Variable)>,
    pub symbols: Vec<Symbol>,
}

/// A function that a unit defines or refers to.
#[derive(Serialize, Deserialize)]
pub struct Symbol {
    /// The linker's name, if it has external linkage.
    pub key: Option<String>,
    pub definition: Option<Function>,
    /// Another unit's definition takes the place of this one.
    pub weak: bool,
    /// An `inline` definition in C, in whose place a call may run another unit's.
    pub is_optional: bool,
    /// What a call becomes when there is no single definition.
    pub outside: Callee,
    /// For a virtual method, its own USR and those of all that it overrides.
    pub overrides: Vec<String>,
    /// A virtual call adjusts `this` on its way here.
    pub displaced: bool,
    /// Code that the IR does not show may call it.
    pub is_called_unseen: bool,
    /// The linker's name, if another unit or a library beside the platform's must define it.
    pub needed: Option<String>,
}

impl Symbol {
    pub fn new(key: Option<String>, outside: Callee) -> Self {
        Self {
            key,
            definition: None,
            weak: false,
            is_optional: false,
            outside,
            overrides: Vec::new(),
            displaced: false,
            is_called_unseen: false,
            needed: None,
        }
    }
}

/// Where one unit's ids lead in the program.
struct Renaming {
    files: Vec<FileId>,
    variables: Vec<VarId>,
    definitions: Vec<Option<FuncId>>,
    callees: Vec<Callee>,
}

/// For each virtual method's USR, what a call may run; `None` if some of that was not seen.
type Overriders = HashMap<String, Option<Vec<FuncId>>>;

impl Object {
    /// Equal for two parses that give the same program.
    fn code(&self) -> Option<Vec<u8>> {
        let Unit { language, strict_aliasing, signed_wraps, signed_traps, .. } = self.unit;
        let names = (
            self.unit.visible_globals.iter().sorted().collect_vec(),
            self.unit.visible_records.iter().sorted().collect_vec(),
        );
        let rules = (language, strict_aliasing, signed_wraps, signed_traps, &self.unit.uninstantiated_loops);
        // Each compiler has its own system headers.
        let files =
            self.files.iter().map(|file| (!file.system).then(|| file.path.as_os_str().as_encoded_bytes()));
        postcard::to_stdvec(&(rules, names, files.collect_vec(), &self.variables, &self.symbols)).ok()
    }

    /// What a build leaves out, `-fopenmp` may wake; and its macros may rewrite an edit.
    pub fn code_and_text(&self) -> Option<Vec<u8>> {
        let macros = self.unit.macros.iter().filter(|it| !it.system).map(|it| &it.name).sorted();
        postcard::to_stdvec(&(self.code()?, &self.unit.reads, &self.unit.marks, macros.collect_vec())).ok()
    }

    /// A unit with `main` is a program, whatever its flags.
    fn settle_library(&mut self) {
        let mut functions = self.symbols.iter().filter_map(|symbol| symbol.definition.as_ref());
        self.unit.library &= !functions.any(|function| function.name == "main" && function.external_linkage);
    }
}

/// A library's sources are often built twice, for the static and the shared one. Where both give the same
/// code, the second keeps only its unit, so that calls have one definition to go to.
fn empty_twins(objects: &mut [Object]) {
    let by_source = objects.iter_mut().into_group_map_by(|object| object.unit.source.clone());
    for builds in by_source.into_values().filter(|builds| builds.len() > 1) {
        let mut seen = HashSet::new();
        let library = builds.iter().any(|object| object.unit.library);
        for object in builds {
            object.unit.library = library;
            if object.code().is_some_and(|code| !seen.insert(code)) {
                (object.variables, object.symbols, object.mentions, object.unit.visible_globals) =
                    Default::default();
            }
        }
    }
}

pub fn link(mut objects: Vec<Object>, complete: bool, prebuilt: &HashSet<String>) -> Program {
    objects.iter_mut().for_each(Object::settle_library);
    empty_twins(&mut objects);
    let partial = objects.iter().any(|object| !object.unit.unread_functions.is_empty());
    let mut program = Program { complete, partial, undefined: undefined(&objects), ..Program::default() };
    let exported = objects.iter().filter(|object| object.unit.library).flat_map(|object| &object.variables);
    let exported: HashSet<_> = exported.filter_map(|(key, _)| key.clone()).collect();
    for (key, variable) in objects.iter_mut().flat_map(|object| &mut object.variables) {
        variable.exported = key.as_ref().is_some_and(|key| exported.contains(key));
        variable.named_out_of_sight |= key.as_ref().is_some_and(|key| prebuilt.contains(key));
    }
    for symbol in objects.iter_mut().flat_map(|object| &mut object.symbols) {
        symbol.is_called_unseen |= symbol.key.as_ref().is_some_and(|key| prebuilt.contains(key));
    }
    let redirected = find_redirected(&mut objects);
    mark_unseen_calls(&mut objects);
    let mut renamings = number(&mut objects, &mut program);
    resolve_calls(&objects, &mut renamings, &redirected);
    let variables = objects
        .iter()
        .zip(&renamings)
        .flat_map(|(it, renaming)| it.variables.iter().zip(&renaming.variables));
    let aliases: HashSet<_> = variables
        .filter(|((key, _), _)| key.as_ref().is_some_and(|it| redirected.is_alias(it)))
        .map(|(_, id)| *id)
        .collect();
    let mut overriders = find_overriders(&objects, &renamings);
    if objects.iter().flat_map(|object| &object.unit.marks).any(|(mark, _)| *mark == Mark::UnseenTarget) {
        overriders.retain(|method, _| !method.starts_with("std::function<"));
    }
    for (object, renaming) in objects.into_iter().zip(&renamings) {
        // A library's clients may derive classes of their own.
        let overriders = (!object.unit.library).then_some(&overriders);
        Renamer { renaming, overriders, aliases: &aliases }.append(object, &mut program);
    }
    program.mentions.sort();
    program
}

fn undefined(objects: &[Object]) -> Vec<String> {
    let symbols = || objects.iter().flat_map(|object| &object.symbols);
    let defined: HashSet<_> = symbols().filter(|it| it.definition.is_some()).flat_map(|it| &it.key).collect();
    symbols().flat_map(|it| &it.needed).filter(|it| !defined.contains(it)).unique().cloned().collect()
}

/// One unit may define what a library calls in another.
fn mark_unseen_calls(objects: &mut [Object]) {
    let symbols = objects.iter().flat_map(|object| &object.symbols);
    let keys: HashSet<_> = symbols.filter(|it| it.is_called_unseen).filter_map(|it| it.key.clone()).collect();
    for symbol in objects.iter_mut().flat_map(|object| &mut object.symbols) {
        let is_called = symbol.is_called_unseen || symbol.key.as_ref().is_some_and(|key| keys.contains(key));
        symbol.definition.iter_mut().for_each(|it| it.called_invisibly |= is_called);
    }
}

/// Also marks what is used under another name.
fn find_redirected(objects: &mut [Object]) -> Redirected {
    let symbols = objects.iter().flat_map(|object| &object.symbols);
    let defined = symbols.filter(|it| it.definition.is_some()).filter_map(|it| it.key.as_ref());
    let redirected = Redirected::new(objects.iter().flat_map(|object| &object.unit.redirections), defined);
    for object in objects {
        for Symbol { key, definition, .. } in &mut object.symbols {
            definition
                .iter_mut()
                .for_each(|it| it.called_invisibly |= redirected.is_called_unseen(key.as_deref(), it));
        }
        for (key, variable) in object.variables.iter_mut().filter(|(_, it)| it.owner().is_none()) {
            variable.named_out_of_sight |= redirected.involves(key.as_ref().unwrap_or(&variable.name));
        }
    }
    redirected
}

/// Gives each file, variable and definition its id, in the order in which they will be appended.
fn number(objects: &mut [Object], program: &mut Program) -> Vec<Renaming> {
    let mut files: HashMap<PathBuf, FileId> = HashMap::new();
    let mut globals: HashMap<String, VarId> = HashMap::new();
    let (mut variable_ids, mut function_ids) = ((0..).map(VarId), (0..).map(FuncId));
    let mut number_file = |file: SourceFile| {
        let id = *files.entry(file.path.clone()).or_insert(FileId(program.files.len() as u32));
        match program.files.get_mut(id.0 as usize) {
            Some(known) if known.system && !file.system => *known = file,
            Some(_) => {}
            None => program.files.push(file),
        }
        id
    };
    let mut number_variable = |key: &Option<String>| {
        if let Some(&known) = key.as_ref().and_then(|key| globals.get(key)) {
            return Some(known);
        }
        let id = variable_ids.next()?;
        globals.extend(key.clone().map(|key| (key, id)));
        Some(id)
    };
    let number_object = |object: &mut Object| Renaming {
        files: object.files.drain(..).map(&mut number_file).collect(),
        variables: object.variables.iter().filter_map(|(key, _)| number_variable(key)).collect(),
        definitions: (object.symbols.iter())
            .map(|symbol| symbol.definition.as_ref().and_then(|_| function_ids.next()))
            .collect(),
        callees: Vec::new(),
    };
    objects.iter_mut().map(number_object).collect()
}

fn resolve_calls(objects: &[Object], renamings: &mut [Renaming], redirected: &Redirected) {
    struct Candidate {
        id: FuncId,
        weak: bool,
        is_optional: bool,
        library: bool,
        /// The same for every unit's copy of an inline function or an instantiation.
        origin: Option<(FileId, u32)>,
    }
    let mut exported: HashMap<&str, Vec<Candidate>> = HashMap::new();
    for (object, renaming) in objects.iter().zip(&*renamings) {
        for (symbol, id) in object.symbols.iter().zip(&renaming.definitions) {
            if let (Some(key), Some(function), &Some(id)) = (&symbol.key, &symbol.definition, id) {
                let file = renaming.files[function.span.file.0 as usize];
                // A source file that is built twice, with other defines, gives two different functions.
                let in_header = function.span.file != FileId(0);
                let origin = in_header.then_some((file, function.span.start));
                exported.entry(key).or_default().push(Candidate {
                    id,
                    weak: symbol.weak,
                    is_optional: symbol.is_optional,
                    library: object.unit.library,
                    origin,
                });
            }
        }
    }
    let resolve = |symbol: &Symbol, own: Option<FuncId>, library: bool| {
        if let Some(elsewhere) =
            redirected.callee(symbol.key.as_deref(), &symbol.outside).filter(|_| own.is_none())
        {
            return elsewhere;
        }
        let all = symbol.key.as_deref().and_then(|key| exported.get(key)).into_iter().flatten();
        let has_a_rival = symbol.is_optional && all.clone().any(|candidate| !candidate.is_optional);
        if let Some(own) = own.filter(|_| !(symbol.weak || has_a_rival) || symbol.key.is_none()) {
            return Callee::Defined(own);
        }
        let strongest = all.min_set_by_key(|candidate| candidate.weak);
        let mut outside = symbol.outside.clone();
        match (strongest.as_slice(), &mut outside) {
            // A weak one may be replaced by code that was not parsed, and so may a program's, seen from a library.
            ([first, rest @ ..], _)
                if !first.weak
                    && (first.library || !library)
                    && rest.iter().all(|o| o.origin.is_some() && o.origin == first.origin) =>
            {
                return Callee::Defined(first.id);
            }
            ([_, ..], Callee::External { system, absence, .. }) => {
                (*system, *absence) = (false, Absence::Rivals)
            }
            _ => {}
        }
        outside
    };
    for (object, renaming) in objects.iter().zip(renamings) {
        let symbols = object.symbols.iter().zip(&renaming.definitions);
        renaming.callees = symbols.map(|(symbol, &own)| resolve(symbol, own, object.unit.library)).collect();
        for callee in &mut renaming.callees {
            if let Callee::External { absence: Absence::Declared(name), .. } = callee {
                name.file = renaming.files[name.file.0 as usize];
            }
        }
    }
}

fn find_overriders(objects: &[Object], renamings: &[Renaming]) -> Overriders {
    let mut overriders = Overriders::new();
    for (object, renaming) in objects.iter().zip(renamings) {
        for (symbol, callee) in object.symbols.iter().zip(&renaming.callees) {
            for method in &symbol.overrides {
                let entry = overriders.entry(method.clone()).or_insert(Some(Vec::new()));
                match (entry.as_mut(), callee) {
                    (Some(known), Callee::Defined(id)) if !symbol.displaced => known.push(*id),
                    _ => *entry = None,
                }
            }
        }
    }
    overriders
}

/// Separates the name from the USR in a [`Callee::Virtual`] that is not yet linked.
pub const VIRTUAL_SEPARATOR: char = '\n';

struct Renamer<'a> {
    renaming: &'a Renaming,
    overriders: Option<&'a Overriders>,
    aliases: &'a HashSet<VarId>,
}

impl Renamer<'_> {
    fn append(&mut self, object: Object, program: &mut Program) {
        let unit_id = UnitId(program.units.len() as u32);
        for ((_, mut variable), id) in object.variables.into_iter().zip(&self.renaming.variables) {
            self.rename_variable(&mut variable);
            match program.variables.get_mut(id.0 as usize) {
                Some(known) => merge(known, variable),
                None => program.variables.push(variable),
            }
        }
        for mut function in object.symbols.into_iter().filter_map(|symbol| symbol.definition) {
            function.unit = unit_id;
            self.span(&mut function.span);
            function.in_class.iter_mut().for_each(|it| self.span(it));
            function.parameters.iter_mut().for_each(|parameter| self.variable(parameter));
            function.enclosing = function.enclosing.and_then(|id| self.definition(id));
            function.body.rewrite(self);
            program.functions.push(function);
        }
        program.mentions.join(object.mentions, self);
        let mut unit = object.unit;
        let renamed = |(id, position): (VarId, u32)| (self.renaming.variables[id.0 as usize], position);
        unit.visible_globals = unit.visible_globals.drain().map(renamed).collect();
        unit.uninstantiated_loops.iter_mut().for_each(|(span, _)| self.span(span));
        unit.unread_functions.iter_mut().flat_map(|it| &mut it.loops).for_each(|span| self.span(span));
        unit.marks.iter_mut().for_each(|(_, span)| self.span(span));
        unit.reads.iter_mut().for_each(|(file, _)| *file = self.renaming.files[file.0 as usize]);
        program.units.push(unit);
    }

    fn definition(&self, id: FuncId) -> Option<FuncId> {
        self.renaming.definitions[id.0 as usize]
    }

    fn rename_variable(&mut self, variable: &mut Variable) {
        self.span(&mut variable.span);
        variable.scope.iter_mut().for_each(|scope| self.span(scope));
        variable.initializer.iter_mut().for_each(|initializer| initializer.rewrite(self));
        variable.variable_size.iter_mut().flat_map(|(_, extents)| extents).for_each(|it| self.variable(it));
        if let Storage::Parameter(owner) | Storage::Local(owner) = &mut variable.storage {
            match self.definition(*owner) {
                Some(renamed) => *owner = renamed,
                None => variable.storage = Storage::Static,
            }
        }
    }

    fn overriders_of(&self, usr: &str) -> Option<Vec<FuncId>> {
        Some(self.overriders?.get(usr)?.as_ref()?.iter().copied().unique().collect())
    }
}

/// Keeps the definition's description of a global, and the initialisers of every definition.
fn merge(known: &mut Variable, mut other: Variable) {
    if other.defined && !known.defined {
        std::mem::swap(known, &mut other);
    }
    known.thread_local |= other.thread_local;
    known.named_out_of_sight |= other.named_out_of_sight;
    if other.span != known.span {
        // Two programs of one database may each define the name, in different ways.
        known.constant &= other.constant;
        known.initializer.append(&mut other.initializer);
    }
}

impl Rewriter for Renamer<'_> {
    fn span(&mut self, span: &mut Span) {
        span.file = self.renaming.files[span.file.0 as usize];
    }

    fn variable(&mut self, variable: &mut VarId) {
        *variable = self.renaming.variables[variable.0 as usize];
    }

    fn expr(&mut self, expr: &mut Expr) {
        if expr.as_variable().is_some_and(|id| self.aliases.contains(&id)) {
            redirected::obscure(expr);
        }
        let (ExprKind::Function(callee) | ExprKind::Call { callee, .. }) = &mut expr.kind else { return };
        match callee {
            Callee::Defined(id) => *callee = self.renaming.callees[id.0 as usize].clone(),
            Callee::Virtual { name, .. } => {
                let (name, usr) = name.split_once(VIRTUAL_SEPARATOR).unwrap_or((name, ""));
                let name = name.to_owned();
                *callee = match self.overriders_of(usr) {
                    Some(overriders) => Callee::Virtual { name, overriders },
                    None => Callee::unknown(name),
                };
            }
            Callee::External { .. } | Callee::Pointer(_) => {}
        }
    }
}
