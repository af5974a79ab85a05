//! What a definition means to the linker and the code generator, beyond its body.

use super::taken::{OPENMP_PREFIXES, takes_a_needed_name};
use super::{Lowering, is_function, is_pattern, is_record, names};
use crate::frontend::clang::{Cursor, Ty};
use crate::frontend::syntax::{Node, weak_names};
use crate::ir::{Mark, Redirection, Replaced};
use clang_sys::*;
use regex::bytes::Regex;
use std::ops::Range;
use std::sync::LazyLock;

const MALLOC: &[&str] =
    &["malloc", "calloc", "aligned_alloc", "memalign", "valloc", "free", "realloc", "posix_memalign"];
const BLOCK_OPERATIONS: &[&str] = &["memcpy", "memmove", "memset", "memcmp"];
/// No directive calls these.
const OPENMP_CLOCKS: &[&str] = &["omp_get_wtime", "omp_get_wtick", "omp_set_lock", "omp_set_nest_lock"];
const INSTRUMENTATION_PREFIXES: &[&str] = &["__cyg_profile_func_", "__sanitizer_cov_", "__fentry__"];
const EXEMPTIONS: &[&str] =
    &["no_sanitize", "no_address_safety_analysis", "disable_sanitizer_instrumentation"];
const INTRINSIC_PREFIXES: &[&str] =
    &["__builtin_ia32_", "__builtin_arm_", "__builtin_neon_", "__builtin_sve_"];

static WEAK: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?-u)\bweak\b").ok());
static ALIAS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\b(?:alias|weakref)\("([^"]+)""#).ok());
static IFUNC: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"\bifunc\("([^"]+)""#).ok());
static UNSANITIZED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)no_sanitize\w*\W*thread|disable_sanitizer_instrumentation").ok());
static ALIGNMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)assume_aligned|align_value|__builtin_assume\b|\bassume\s*\(|\bomp\b.*\baligned\s*\(|(::|,)\s*Aligned\d*\s*[,>]").ok()
});
/// A target that may have other fused instructions than the unit's.
static FUSING_TARGET: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"target(_clones|_version)?\("[^)]*(fma|fpmath|avx512|avx10|xop|arch=|no-)"#).ok()
});

pub fn replaced_by(definition: Cursor<'_>) -> Option<Replaced> {
    if definition.kind() != CXCursor_FunctionDecl {
        return None;
    }
    let (name, symbol) = (names::qualified_name(definition), definition.symbol());
    let (is_wrapper, symbol) = (symbol.starts_with("__wrap_"), symbol.trim_start_matches("__wrap_"));
    let begins = |prefixes: &[&str]| {
        prefixes.iter().any(|prefix| name.starts_with(prefix) || symbol.starts_with(prefix))
    };
    // Within its unit, even a static function takes the calls that the compiler writes.
    if begins(OPENMP_PREFIXES) && !OPENMP_CLOCKS.contains(&name.as_str()) {
        Some(Replaced::OpenMp)
    } else if begins(INSTRUMENTATION_PREFIXES) || symbol == "mcount" {
        Some(Replaced::Instrumentation)
    } else if !definition.has_external_linkage() {
        None
    } else if begins(&["operator new", "operator delete", "_Znw", "_Zna", "_Zdl", "_Zda"]) {
        Some(Replaced::New)
    } else if is_wrapper && BLOCK_OPERATIONS.contains(&symbol) {
        Some(Replaced::BlockOperation)
    } else {
        MALLOC.contains(&symbol).then_some(Replaced::Malloc)
    }
}

/// Clang does not print the attributes that a definition inherits.
pub fn chooses_fusing(definition: Cursor<'_>) -> bool {
    let declarations = [definition, definition.canonical()].into_iter().chain(definition.template());
    declarations
        .filter(|it| it.has_attributes())
        .any(|it| FUSING_TARGET.as_ref().is_some_and(|target| target.is_match(it.signature().as_bytes())))
}

pub fn is_exempt_from_checks(definition: Cursor<'_>) -> bool {
    let mut declarations = [definition, definition.canonical()].into_iter().chain(definition.template());
    declarations.any(|it| it.has_attributes() && EXEMPTIONS.iter().any(|name| it.signature().contains(name)))
}

/// The symbol that an attribute of this pattern names.
fn named_by(attribute: &Option<Regex>, declaration: Cursor<'_>) -> Option<String> {
    let signature = declaration.signature();
    Some(String::from_utf8_lossy(&attribute.as_ref()?.captures(signature.as_bytes())?[1]).into_owned())
}

fn chooses_target(function: Cursor<'_>) -> bool {
    [function, function.canonical()]
        .into_iter()
        .chain(function.template())
        .any(|it| it.has_attribute("target"))
}

fn holds_vectors(ty: Ty<'_>) -> bool {
    let ty = ty.innermost();
    matches!(ty.kind(), CXType_Vector | CXType_ExtVector)
        || ty.fields().iter().any(|it| holds_vectors(it.ty()))
}

/// As bytes of the function's file. The target decides in which registers a vector is passed.
pub fn ranges_that_need_target(function: &Node<'_>) -> Vec<Range<u32>> {
    let is_intrinsic = |callee: Cursor<'_>| {
        INTRINSIC_PREFIXES.iter().any(|prefix| callee.name().starts_with(prefix))
            || callee.has_attribute("always_inline") && chooses_target(callee)
    };
    let mut found = Vec::new();
    if chooses_target(function.cursor) {
        function.walk(&mut |node| {
            if node.cursor.is_expression() && holds_vectors(node.ty())
                || node.kind == CXCursor_CallExpr && node.cursor.referenced().is_some_and(is_intrinsic)
            {
                let is_here = node.span.file == function.span.file;
                found.push(if is_here { node.span.start..node.span.end } else { 0..u32::MAX });
            }
        });
    }
    found
}

impl<'u> Lowering<'u> {
    /// The tree would not do: such an attribute often stands in a branch that only a sanitized build takes.
    pub(super) fn heed_sanitizer_exemptions(&mut self) {
        self.unit.may_evade_sanitizer = self.own_text_may_match(&UNSANITIZED);
    }

    /// The tree shows neither an attribute of a type nor a dormant directive.
    pub(super) fn heed_promises_of_alignment(&mut self) {
        self.unit.promises_alignment = self.own_text_may_match(&ALIGNMENT);
    }

    fn own_text_may_match(&mut self, pattern: &Option<Regex>) -> bool {
        pattern.as_ref().is_none_or(|it| !self.sources.files_matching(it, |_, system| !system).is_empty())
    }

    /// Any declaration may make a name weak or an alias, and so may a pragma, before or after the definition.
    pub(super) fn find_weak_names(&mut self, top_level: &[Cursor<'u>]) {
        let files = WEAK.as_ref().map(|weak| self.sources.files_matching(weak, |_, system| !system));
        for file in files.unwrap_or_default() {
            for (name, target) in self.sources.text(file).pragmas.iter().filter_map(|it| weak_names(&it.text))
            {
                self.weak_names.insert(name.to_owned());
                self.unit
                    .redirections
                    .extend(target.map(|to| Redirection { from: name.into(), to: to.into() }));
            }
        }
        let mut pending = top_level.to_vec();
        while let Some(declaration) = pending.pop() {
            let kind = declaration.kind();
            let is_scope =
                matches!(kind, CXCursor_Namespace | CXCursor_LinkageSpec) || is_record(declaration);
            let is_linked = is_function(declaration) || kind == CXCursor_VarDecl;
            if !(is_scope || is_linked) || declaration.is_in_system_header() {
                continue;
            }
            if is_scope {
                pending.extend(declaration.children());
            } else if declaration.has_attributes() && !is_pattern(declaration) {
                self.weak_names.extend(declaration.has_attribute("weak").then(|| declaration.symbol()));
                self.unit.redirections.extend(
                    named_by(&ALIAS, declaration).map(|to| Redirection { from: declaration.symbol(), to }),
                );
                self.unit.resolvers.extend(named_by(&IFUNC, declaration));
            }
            if is_linked && takes_a_needed_name(declaration) && replaced_by(declaration).is_none() {
                self.unit.marks.push((Mark::TakenName, self.sources.span(declaration)));
            }
            let is_of_the_runtime = |name: &String| OPENMP_PREFIXES.iter().any(|it| name.starts_with(it));
            if !self.weak_names.is_empty()
                && kind == CXCursor_FunctionDecl
                && self.weak_names.get(&declaration.name()).is_some_and(is_of_the_runtime)
            {
                self.unit.marks.push((Mark::WeakRuntimeName, self.sources.span(declaration)));
            }
        }
    }

    pub(super) fn is_weak(&self, definition: Cursor<'u>) -> bool {
        definition.has_attribute("weak")
            || !self.weak_names.is_empty()
                && definition.has_external_linkage()
                && !is_pattern(definition)
                && [definition.name(), definition.symbol()].iter().any(|it| self.weak_names.contains(it))
    }
}
