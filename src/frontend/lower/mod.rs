//! Lowers one parsed unit to the IR. What is not understood becomes a [`Barrier`].
//!
//! libclang does not say whether an expression is a place or a value. `expr` gives whichever is
//! natural, and `value`, `address` and `initialize` adapt that to the use.

mod aggregates;
mod algorithms;
mod allocation;
mod assembly;
mod attributes;
mod bodies;
mod build;
mod bytes;
mod call_parts;
mod calls;
mod classes;
mod compile_time;
mod copies;
mod directives;
mod eigen;
mod exactness;
mod expansion;
mod expr;
mod extremes;
mod functions;
mod functors;
mod handlers;
mod headers;
mod holdings;
mod hooks;
mod lambdas;
mod layout;
mod lengths;
mod libc;
mod library;
mod lists;
mod loops;
mod members;
mod memo;
mod mentions;
mod method_pointers;
mod names;
mod objects;
mod operators;
mod parts;
mod signature;
mod smart_pointers;
mod standard;
mod stmt;
mod taken;
mod types;
mod unseen;
mod variables;

use super::Request;
use super::clang::{Cursor, Parsed, Relation, Trait, Ty};
use super::flags::Flags;
use super::link::{Object, Symbol};
use super::syntax::{Sources, thread_private_names};
use crate::ir::{Expr, FuncId, Language, Mentions, Pragma, Span, Unit, VarId, Variable};
use clang_sys::*;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

struct Lowering<'u> {
    sources: Sources<'u>,
    cpp: bool,
    unit: Unit,
    mentions: Mentions,
    variables: Vec<(Option<String>, Variable)>,
    variable_ids: HashMap<Cursor<'u>, VarId>,
    /// The values of constant integer variables.
    constants: HashMap<VarId, i128>,
    /// The place that each name of a structured binding stands for.
    bindings: HashMap<Cursor<'u>, Expr>,
    /// The hidden variable that holds the length of each variable-length array type.
    extents: Vec<(Ty<'u>, VarId)>,
    symbols: Vec<Symbol>,
    symbol_ids: HashMap<Cursor<'u>, FuncId>,
    /// Definitions that are still to be lowered.
    pending: VecDeque<(FuncId, Cursor<'u>)>,
    closures: HashMap<Cursor<'u>, lambdas::Closure<'u>>,
    /// Function templates, methods of class templates, generic lambdas and coroutines.
    patterns: Vec<Cursor<'u>>,
    scanned_classes: HashSet<Cursor<'u>>,
    library: bodies::Library<'u>,
    /// What each of the library's functions may run or name.
    uses: HashMap<Cursor<'u>, hooks::Uses<'u>>,
    /// The functions that are put in a `std::function` by name, each with its symbol and the library's code that calls it.
    named_functors: Vec<(FuncId, Cursor<'u>, Expr)>,
    has_safe_statics: bool,
    /// It is C++11 or later.
    has_lambdas: bool,
    /// Names, other than those of local variables, that hide a global in some scope.
    inner_names: HashSet<String>,
    /// The linker's names of what is declared weak.
    weak_names: HashSet<String>,
    /// The position of each top-level declaration.
    positions: BTreeMap<Span, u32>,
    /// How many default arguments and initialisers are being expanded within each other.
    expansions: u32,
    frame: Frame<'u>,
}

/// What is known about the function that is being lowered.
#[derive(Default)]
struct Frame<'u> {
    /// None in the initialiser of a variable with static storage.
    function: Option<FuncId>,
    /// The value of `this`, and its class.
    this: Option<(Expr, Ty<'u>)>,
    result: Option<Ty<'u>>,
    /// The copies that stand for variables captured by value.
    captures: HashMap<VarId, VarId>,
    /// The pragmas not yet reached, in order.
    pragmas: VecDeque<Pragma>,
    scope: Option<Span>,
    /// The labels whose address is taken.
    addressed_labels: Vec<String>,
    /// What `*__begin` means in the declaration of a range-for.
    range_element: Option<Expr>,
    /// The code is a library's, and is lowered only to be summarised.
    is_of_a_library: bool,
    /// The code is part of an expression statement, a declaration or a `return`, and of no loop's header.
    is_in_a_plain_statement: bool,
    /// The place that each variable stands for which a library's lambda captures, or an algorithm takes.
    members: HashMap<Cursor<'u>, Expr>,
}

pub fn lower_unit(parsed: &Parsed, request: &Request, flags: &Flags) -> Result<Object, String> {
    let top_level = parsed.root().children();
    memo::clear();
    let mut lowering = Lowering {
        sources: Sources::new(parsed, &request.source, &top_level, request.line.cpp),
        cpp: request.line.cpp,
        unit: Unit {
            source: request.source.clone(),
            language: if request.line.cpp { Language::Cpp } else { Language::C },
            strict_aliasing: flags.strict_aliasing,
            signed_wraps: flags.signed_wraps,
            signed_traps: flags.signed_traps,
            unsigned_traps: flags.unsigned_traps,
            visible_globals: HashMap::new(),
            visible_records: HashMap::new(),
            uninstantiated_loops: Vec::new(),
            settings: flags.settings(),
            reads: Vec::new(),
            doubtful_condition: None,
            library: request.library,
            unread_functions: Vec::new(),
            macros: Vec::new(),
            instrumented: flags.instrumented,
            follows_rounding_mode: flags.follows_rounding_mode,
            has_excess_precision: flags.has_excess_precision,
            fuses_products: flags.fuses_products,
            is_half_finite: flags.is_half_finite,
            openmp_macros: flags.openmp_macros.clone(),
            redirections: request.redirections.clone(),
            may_evade_sanitizer: false,
            promises_alignment: false,
            has_vendor_assertions: false,
            resolvers: Vec::new(),
            marks: Vec::new(),
        },
        mentions: Mentions::default(),
        variables: Vec::new(),
        variable_ids: HashMap::new(),
        constants: HashMap::new(),
        bindings: HashMap::new(),
        extents: Vec::new(),
        symbols: Vec::new(),
        symbol_ids: HashMap::new(),
        pending: VecDeque::new(),
        closures: HashMap::new(),
        patterns: Vec::new(),
        scanned_classes: HashSet::new(),
        library: bodies::Library::default(),
        uses: HashMap::new(),
        named_functors: Vec::new(),
        has_safe_statics: flags.has_safe_statics,
        has_lambdas: request.line.cpp && !flags.is_before_cpp11,
        inner_names: HashSet::new(),
        weak_names: HashSet::new(),
        positions: BTreeMap::new(),
        expansions: 0,
        frame: Frame::default(),
    };
    lowering.unit.strict_aliasing &= !bytes::names_aliasing_type(&top_level);
    lowering.find_weak_names(&top_level);
    lowering.scan_namespace(top_level.clone(), true);
    lowering.lower_pending_functions();
    lowering.mark_lambdas_run_early(&top_level);
    lowering.mark_thread_private();
    lowering.mark_directives(&top_level);
    lowering.heed_fenv_access();
    lowering.heed_vendor_switches();
    lowering.heed_sanitizer_exemptions();
    lowering.heed_promises_of_alignment();
    lowering.note_decltypes();
    lowering.review_patterns();
    if let Some(place) = lowering.sources.too_deep() {
        return Err(format!("{place}: statements are nested too deeply; split the function"));
    }
    let Lowering { mut unit, mentions, mut sources, variables, symbols, inner_names, .. } = lowering;
    unit.visible_globals.retain(|id, _| !inner_names.contains(&variables[id.0 as usize].1.name));
    unit.reads = sources.reads();
    unit.macros = sources.macros();
    Ok(Object { unit, mentions, files: sources.into_files(), variables, symbols })
}

fn is_function(cursor: Cursor<'_>) -> bool {
    matches!(
        cursor.kind(),
        CXCursor_FunctionDecl
            | CXCursor_CXXMethod
            | CXCursor_Constructor
            | CXCursor_Destructor
            | CXCursor_ConversionFunction
    )
}

/// A static that can change, or a function that is not the library's.
fn may_hold_state(declaration: Cursor<'_>) -> bool {
    match declaration.kind() {
        CXCursor_VarDecl => declaration.has_static_storage() && !declaration.ty().is_const(),
        _ => is_function(declaration) && !declaration.is_in_system_header(),
    }
}

fn is_record(cursor: Cursor<'_>) -> bool {
    matches!(cursor.kind(), CXCursor_StructDecl | CXCursor_ClassDecl | CXCursor_UnionDecl)
}

fn is_template(cursor: Cursor<'_>) -> bool {
    matches!(
        cursor.kind(),
        CXCursor_FunctionTemplate | CXCursor_ClassTemplate | CXCursor_ClassTemplatePartialSpecialization
    )
}

/// The cursor, then the scopes around it.
fn scopes(cursor: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    std::iter::successors(Some(cursor), |inner| inner.parent())
}

/// Whether it is a template or is written in one, as opposed to being an instantiation.
fn is_pattern(cursor: Cursor<'_>) -> bool {
    scopes(cursor).any(is_template)
}

impl<'u> Lowering<'u> {
    /// `unqualified` says whether the whole unit can name these declarations without a qualifier.
    fn scan_namespace(&mut self, declarations: Vec<Cursor<'u>>, unqualified: bool) {
        for declaration in declarations {
            let kind = declaration.kind();
            let preprocessing =
                (CXCursor_PreprocessingDirective..=CXCursor_InclusionDirective).contains(&kind);
            if preprocessing || declaration.is_in_system_header() {
                continue;
            }
            match kind {
                CXCursor_LinkageSpec => self.scan_namespace(declaration.children(), unqualified),
                CXCursor_Namespace => {
                    let open = names::is_transparent_namespace(declaration);
                    self.scan_namespace(declaration.children(), unqualified && open);
                }
                _ => {
                    let position = self.positions.len() as u32;
                    let span = self.sources.span(declaration);
                    self.positions.entry(span).or_insert(position);
                    self.scan_declaration(declaration, position);
                    if !unqualified {
                        self.note_inner_names(declaration);
                    }
                    let member = declaration.parent().is_some_and(is_record);
                    if kind == CXCursor_VarDecl && unqualified && !member && !is_pattern(declaration) {
                        let variable = self.variable(declaration);
                        self.unit.visible_globals.entry(variable).or_insert(position);
                    }
                }
            }
        }
    }

    fn note_inner_names(&mut self, declaration: Cursor<'u>) {
        let constants =
            if declaration.kind() == CXCursor_EnumDecl { declaration.children() } else { Vec::new() };
        self.inner_names.extend(constants.into_iter().chain([declaration]).map(Cursor::name));
    }

    fn scan_declaration(&mut self, declaration: Cursor<'u>, position: u32) {
        let pattern = is_pattern(declaration);
        match declaration.kind() {
            CXCursor_VarDecl if !pattern => drop(self.global(declaration)),
            CXCursor_FunctionTemplate => self.patterns.push(declaration),
            _ if is_function(declaration) && pattern => self.patterns.push(declaration),
            _ if is_function(declaration) => {
                let is_implicit = declaration.has(Trait::Implicit);
                // What the compiler makes on demand has a body only once something uses it.
                let is_on_demand =
                    is_implicit || declaration.is_defaulted() || declaration.template().is_some();
                let exists = match is_on_demand {
                    true if declaration.has(Trait::HasBody) => !is_implicit || declaration.is_virtual(),
                    true => {
                        let is_defined_elsewhere =
                            declaration.template().is_some_and(|it| it.definition().is_none());
                        declaration.is_virtual() && is_defined_elsewhere
                    }
                    false => {
                        declaration.is_definition() && !declaration.is_deleted() || declaration.is_virtual()
                    }
                };
                if exists {
                    self.symbol(declaration);
                }
            }
            _ if is_record(declaration) && self.cpp && !pattern => self.scan_class(declaration, position),
            kind if is_record(declaration) || is_template(declaration) || kind == CXCursor_FriendDecl => {
                if is_record(declaration) && declaration.is_definition() && !pattern {
                    self.unit.visible_records.entry(types::record_name(declaration.ty())).or_insert(position);
                }
                self.note_parts(declaration);
                for member in declaration.children() {
                    if pattern && member.kind() == CXCursor_FriendDecl {
                        self.patterns.push(member);
                    } else {
                        self.scan_declaration(member, position);
                    }
                }
            }
            _ => {}
        }
        if is_template(declaration) {
            for instance in declaration.related(Relation::Specializations) {
                self.scan_declaration(instance, position);
            }
        }
    }

    fn scan_class(&mut self, class: Cursor<'u>, position: u32) {
        if class.has(Trait::Implicit) || !class.is_definition() || !self.scanned_classes.insert(class) {
            return;
        }
        self.unit.visible_records.entry(types::record_name(class.ty())).or_insert(position);
        self.note_parts(class);
        class
            .related(Relation::Members)
            .into_iter()
            .for_each(|member| self.scan_declaration(member, position));
    }

    /// The position of the top-level declaration that holds `span`.
    fn position_of(&self, span: Span) -> u32 {
        let last = self.positions.range(..=Span { end: u32::MAX, ..span }).next_back();
        last.filter(|(outer, _)| outer.file == span.file).map_or(0, |(_, &position)| position)
    }

    fn mark_thread_private(&mut self) {
        let pragmas = self.sources.user_files().flat_map(|file| &self.sources.text(file).pragmas);
        let names: HashSet<_> = pragmas.flat_map(|pragma| thread_private_names(&pragma.text)).collect();
        for (_, variable) in &mut self.variables {
            variable.thread_local |= variable.owner().is_none() && names.contains(variable.name.as_str());
        }
    }
}
