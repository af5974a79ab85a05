//! The OpenMP of a unit that stands in none of the IR's functions: declarations, and other people's headers.

use super::{Lowering, is_function, standard};
use crate::frontend::clang::{Cursor, Relation};
use crate::frontend::syntax::{Waking, waking};
use crate::ir::{FileId, Mark, Span};
use clang_sys::*;
use regex::bytes::Regex;
use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

static FENV_ACCESS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"FENV_ACCESS\s+ON").ok());
static NDEBUG: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?-u)\bNDEBUG\b").ok());

fn is_of_a_vendor(path: &Path, system: bool) -> bool {
    system && !standard::is_toolchain_header(path)
}

impl<'u> Lowering<'u> {
    /// What a vendor's headers may say differently in another build.
    pub(super) fn heed_vendor_switches(&mut self) {
        let Some(ndebug) = NDEBUG.as_ref() else { return };
        self.unit.has_vendor_assertions = !self.sources.files_matching(ndebug, is_of_a_vendor).is_empty();
        self.unit.doubtful_condition = self.sources.number_by_compiler(is_of_a_vendor);
    }

    pub(super) fn heed_fenv_access(&mut self) {
        let Some(pragma) = FENV_ACCESS.as_ref() else { return };
        self.unit.follows_rounding_mode |=
            !self.sources.files_matching(pragma, |_, system| !system).is_empty();
    }

    pub(super) fn mark_directives(&mut self, top_level: &[Cursor<'u>]) {
        let macros = self.unit.openmp_macros.clone();
        let Ok(openmp) = &Regex::new(&format!(r"(?-u)\b(omp|{})\b", macros.join("|"))) else { return };
        let own = self.sources.files_matching(openmp, |_, system| !system);
        let vendors = self.sources.files_matching(openmp, is_of_a_vendor);
        let mut in_functions = Vec::new();
        for &file in own.iter().chain(&vendors) {
            for pragma in &self.sources.text(file).pragmas {
                match waking(&pragma.text) {
                    Some(Waking::Declaration) => {
                        self.unit.marks.push((Mark::DeclarativeDirective, pragma.span))
                    }
                    Some(Waking::Statement) if vendors.contains(&file) => {
                        in_functions.push((Mark::VendorDirective, pragma.span))
                    }
                    _ => {}
                }
            }
        }
        let by_macros = self.sources.declarations_by_macros(top_level).into_iter();
        self.unit.marks.extend(by_macros.map(|span| (Mark::DeclarativeDirective, span)));
        if vendors.is_empty() {
            return;
        }
        let by_macros = self.sources.directives_by_macros_in_system_headers(top_level).into_iter();
        in_functions.extend(by_macros.map(|span| (Mark::VendorDirective, span)));
        let tests = |&file: &FileId| {
            let text = self.sources.text(file);
            macros.iter().flat_map(|name| text.mentions_in_directives(name.as_bytes()))
        };
        in_functions.extend(vendors.iter().flat_map(tests).map(|span| (Mark::VendorBranch, span)));
        if !in_functions.is_empty() {
            let used = self.used_vendor_code(top_level);
            for (mark, span) in in_functions {
                let around: Vec<_> =
                    used.iter().filter(|(place, _)| place.contains(span)).map(|it| it.1).collect();
                let only_rounds =
                    mark == Mark::VendorDirective && around.iter().all(|&it| self.is_eigen_s_alone(it));
                let mark = if only_rounds { Mark::EigenDirective } else { mark };
                self.unit.marks.extend((!around.is_empty()).then_some((mark, span)));
            }
        }
    }

    /// The definitions in system headers that the user's code leads to.
    fn used_vendor_code(&mut self, top_level: &[Cursor<'u>]) -> Vec<(Span, Cursor<'u>)> {
        let own = top_level.iter().chain(self.symbol_ids.keys());
        let mut pending: Vec<_> = own.copied().filter(|it| !it.is_in_system_header()).collect();
        let (mut seen, mut used) = (HashSet::new(), Vec::new());
        while let Some(code) = pending.pop() {
            if code.is_in_system_header() {
                used.push((self.sources.span(code), code));
            }
            let is_code = |it: &Cursor<'u>| is_function(*it) || it.kind() == CXCursor_VarDecl;
            let named = match self.cpp && is_function(code) {
                true => code.related(Relation::Uses),
                false => {
                    code.descendants().into_iter().filter_map(Cursor::referenced).filter(is_code).collect()
                }
            };
            pending.extend(named.into_iter().filter(|&it| seen.insert(it)).filter_map(Cursor::definition));
        }
        used
    }
}
