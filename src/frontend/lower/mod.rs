//! Lowers one parsed unit to the IR. What is not understood becomes a [`Barrier`].
//!
//! libclang does not say whether an expression is a place or a value. `expr` gives whichever is
//! natural, and `value`, `address` and `initialize` adapt that to the use.

mod aggregates;
mod allocation;
mod assembly;
mod attributes;
mod build;
mod bytes;
mod call_parts;
mod calls;
mod classes;
mod compile_time;
mod copies;
mod directives;
mod exactness;
mod expr;
mod extremes;
mod functions;
mod generic;
mod handlers;
mod headers;
mod holdings;
mod hooks;
mod lambdas;
mod layout;
mod library;
mod loops;
mod members;
mod mentions;
mod names;
mod objects;
mod operators;
mod parts;
mod standard;
mod stmt;
mod types;
mod unseen;
mod unwritten;
mod variables;

use super::Request;
use super::clang::{Cursor, Parsed, Ty};
use super::flags::Flags;
use super::link::{Object, Symbol};
use super::syntax::{Node, Sources, thread_private_names};
use crate::ir::{Directive, Expr, FuncId, Language, Mark, Mentions, Pragma, Span, Unit, VarId, Variable};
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
    /// The comparisons and `swap`s at namespace scope, once they are asked for.
    overloads: Option<Vec<Cursor<'u>>>,
    unseen_overriders: HashSet<String>,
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
}

pub fn lower_unit(parsed: &Parsed, request: &Request, flags: &Flags) -> Result<Object, String> {
    let top_level = parsed.root().children();
    let mut lowering = Lowering {
        sources: Sources::new(parsed, &request.source, &top_level),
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
            is_half_finite: flags.is_half_finite,
            openmp_macros: flags.openmp_macros.clone(),
            redirections: request.redirections.clone(),
            may_evade_sanitizer: false,
            has_vendor_assertions: false,
            resolvers: Vec::new(),
            marks: Vec::new(),
            unseen_uses: Vec::new(),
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
        overloads: None,
        unseen_overriders: HashSet::new(),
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
    lowering.note_decltypes();
    let unseen_callees = lowering.review_patterns();
    if let Some(place) = lowering.sources.too_deep() {
        return Err(format!("{place}: statements are nested too deeply; split the function"));
    }
    let Lowering {
        mut unit, mentions, mut sources, variables, symbols, unseen_overriders, inner_names, ..
    } = lowering;
    unit.visible_globals.retain(|id, _| !inner_names.contains(&variables[id.0 as usize].1.name));
    unit.reads = sources.reads();
    unit.macros = sources.macros();
    Ok(Object {
        unit,
        mentions,
        files: sources.into_files(),
        variables,
        symbols,
        unseen_overriders,
        unseen_callees,
    })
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
            _ if is_function(declaration) && pattern => {
                let derives =
                    declaration.parent().is_some_and(|class| !members::base_specifiers(class).is_empty());
                if declaration.is_virtual() && !declaration.is_pure_virtual() || derives {
                    self.unseen_overriders.insert(declaration.name());
                }
                self.patterns.push(declaration);
            }
            _ if is_function(declaration) => {
                let written = declaration.is_definition() && !declaration.is_deleted();
                if written || declaration.is_virtual() {
                    self.symbol(declaration);
                }
            }
            kind if is_record(declaration) || is_template(declaration) || kind == CXCursor_FriendDecl => {
                if is_record(declaration) && declaration.is_definition() && !pattern {
                    self.unit.visible_records.entry(types::record_name(declaration.ty())).or_insert(position);
                    self.unwritten_code(declaration.ty());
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

    /// Notes the loops of templates that were not lowered, and gives the names that those templates use:
    /// a library may instantiate them out of sight.
    fn review_patterns(&mut self) -> HashSet<String> {
        let definitions = self.symbols.iter().filter_map(|symbol| symbol.definition.as_ref());
        let lowered: HashSet<_> =
            definitions.map(|function| (function.span.file, function.span.end)).collect();
        let mut unlowered = Vec::new();
        for pattern in std::mem::take(&mut self.patterns) {
            let span = self.sources.span(pattern);
            let is_lowered = lowered.contains(&(span.file, span.end));
            if is_lowered && !handlers::is_coroutine(pattern) {
                continue;
            }
            if !is_lowered {
                let pragmas = self.sources.text(span.file).statement_pragmas(span);
                let approximate =
                    pragmas.iter().filter(|it| Directive::parse(it).is_some_and(|it| it.has("approx")));
                self.unit.marks.extend(approximate.map(|it| (Mark::UninstantiatedApprox, it.span)));
            }
            let (tree, mut names, mut statics) = (self.sources.tree(pattern), HashSet::new(), Vec::new());
            tree.walk(&mut |node: &Node<'u>| match node.kind {
                CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt | CXCursor_CXXForRangeStmt
                    if !is_lowered =>
                {
                    self.unit.uninstantiated_loops.push((node.statement, names::display_name(pattern)));
                }
                CXCursor_MemberRefExpr => {
                    let word = self.sources.text(node.span.file).word_before(node.span.end);
                    names.extend([node.cursor.name(), String::from_utf8_lossy(word).into_owned()]);
                }
                CXCursor_DeclRefExpr | CXCursor_OverloadedDeclRef => {
                    names.insert(node.cursor.name());
                    statics.extend(node.cursor.referenced().filter(|&used| may_hold_state(used)));
                }
                _ => {}
            });
            for used in
                statics.into_iter().filter(|&used| used.kind() == CXCursor_VarDecl && !is_pattern(used))
            {
                let variable = self.variable(used);
                self.described(variable).named_out_of_sight = true;
            }
            if !is_lowered {
                self.note_template(&tree);
            }
            unlowered.push(unseen::Unlowered { tree, names });
        }
        let names = unlowered.iter().flat_map(|it| &it.names).cloned().collect();
        self.note_unseen_code(unlowered);
        self.unit.uninstantiated_loops.sort();
        self.unit.uninstantiated_loops.dedup_by_key(|(span, _)| *span);
        names
    }
}
