//! Gives finished changes wider vectors and vector math.

use super::Change;
use crate::codebase::Codebase;
use crate::facts::{Host, LoopFacts, MathCall, Plan};
use crate::ir::words;
use crate::transform::vectors::{self, Refinements, Version, WIDE_MAIN};
use crate::transform::{self, Choice, Edit};
use itertools::Itertools;
use std::path::Path;

/// The first versions that know `arch=x86-64-v3`, and that give a function with several versions its plain symbol.
const FIRST_GCC: u32 = 12;
const FIRST_CLANG: u32 = 19;

/// What the compiler of a file can do for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Toolchain {
    pub is_clang: bool,
    /// It can build second versions, and its flags do not ask for AVX already.
    pub has_versions: bool,
    pub has_vector_math: bool,
}

impl Toolchain {
    /// `None` if the file may not be edited, or its units differ.
    pub fn of(codebase: &Codebase, file: &Path) -> Option<Self> {
        let readings = codebase.readings.iter().filter(|it| it.files.iter().any(|(read, _)| read == file));
        let mut each = readings.map(|reading| {
            let answers = reading.answers.as_ref()?;
            let (is_clang, is_x86) = (answers.is_clang(), answers.macros.contains_key("__x86_64__"));
            let (name, first) =
                if is_clang { ("__clang_major__", FIRST_CLANG) } else { ("__GNUC__", FIRST_GCC) };
            let has_versions =
                is_x86 && answers.number(name) >= Some(first) && !answers.macros.contains_key("__AVX__");
            // Clang calls a vector version only under `-fveclib`.
            Some(Self { is_clang, has_versions, has_vector_math: is_x86 && !is_clang })
        });
        each.all_equal_value().ok()?.filter(|_| codebase.project.may_edit(file))
    }
}

fn is_free(codebase: &Codebase, name: &str) -> bool {
    !codebase.outside_names.contains(name)
        && codebase.sources.texts().all(|text| !words(&String::from_utf8_lossy(text)).contains(&name))
}

/// Empty where its compiler cannot build one. Clang 19 leaves out the inline functions that such a C++ function calls.
pub fn second_version(codebase: &Codebase, host: &Host, fused: bool) -> Vec<Edit> {
    let is_able = |it: &Toolchain| {
        it.has_versions
            && !(it.is_clang && host.is_cpp)
            && (host.main.is_none() || is_free(codebase, WIDE_MAIN))
    };
    let version = |it: Toolchain| Version { for_clang: it.is_clang, fused: fused && host.may_fuse };
    let source = codebase.sources.bytes(&host.file);
    let toolchain = Toolchain::of(codebase, &host.file).filter(is_able);
    toolchain.map(|it| vectors::second_version(host, version(it), source)).unwrap_or_default()
}

pub fn pure_roots(codebase: &Codebase, facts: &LoopFacts) -> Vec<Edit> {
    let file = &facts.location.file;
    let roots = facts.vectors.roots.iter().filter(|_| codebase.project.may_edit(file));
    roots.map(|&ty| vectors::pure_root(file, facts.cpp, ty, codebase.sources.bytes(file))).collect()
}

/// The calls of some loops that go to glibc's vector math.
#[derive(Default)]
pub struct VectorMath<'a> {
    loops: Vec<&'a LoopFacts>,
    declarations: Vec<Edit>,
}

impl<'a> VectorMath<'a> {
    /// For those of the loops whose calls can all be renamed.
    pub fn of(codebase: &Codebase, loops: &[&'a LoopFacts]) -> Self {
        let declare = |calls: &[&MathCall]| {
            let file = &calls.first()?.file;
            Toolchain::of(codebase, file).filter(|it| it.has_vector_math)?;
            vectors::declarations(file, calls, codebase.sources.bytes(file))
        };
        let can_rename =
            |call: &MathCall| declare(&[call]).is_some() && is_free(codebase, &call.function.vector_name());
        let loops = loops.iter().copied().filter(|it| it.vectors.math.iter().all(can_rename)).collect_vec();
        let by_file = loops.iter().flat_map(|it| &it.vectors.math).into_group_map_by(|it| &it.file);
        let declarations =
            by_file.into_iter().sorted_by_key(|(file, _)| *file).map(|(_, calls)| declare(&calls));
        declarations
            .collect::<Option<_>>()
            .map_or_else(Self::default, |declarations| Self { loops, declarations })
    }

    fn calls<'f>(&self, facts: &'f LoopFacts) -> &'f [MathCall] {
        if self.loops.iter().any(|it| it.id == facts.id) { &facts.vectors.math } else { &[] }
    }

    /// `simd` for the `lanes`, which are the loop or run inside it, and threads for the loop where there is a `choice`.
    pub fn change(
        &self,
        codebase: &Codebase,
        facts: &LoopFacts,
        choice: Option<&Choice>,
        lanes: &[&LoopFacts],
    ) -> Option<Change> {
        let mut refinements = Refinements::default();
        refinements.renames.extend(lanes.iter().flat_map(|it| self.calls(it)).map(vectors::renamed).unique());
        let by_gcc = lanes
            .iter()
            .filter(|it| Toolchain::of(codebase, &it.location.file).is_some_and(|it| !it.is_clang));
        by_gcc.for_each(|it| refinements.load_invariants_first(it, |name| is_free(codebase, name)));
        let is_own = |it: &&LoopFacts| it.id == facts.id;
        let mut change = match choice {
            Some(choice) => {
                let (own, inner): (Vec<_>, Vec<_>) = lanes.iter().copied().partition(is_own);
                let choice = Choice { simd: choice.simd || !own.is_empty(), ..choice.clone() };
                transform::admits_inner_edits(facts, &choice)
                    .then(|| Change::parallel_with(codebase, facts, &choice, &inner, &refinements))?
            }
            None => Change::lanes(codebase, facts, lanes, &refinements)?,
        };
        let names =
            lanes.iter().flat_map(|it| self.calls(it)).map(|it| it.function.name()).unique().join(", ");
        if !names.is_empty() {
            change.elsewhere.extend(self.declarations.iter().cloned());
            change.directive += &format!("; vector {names} from glibc");
        }
        Some(change)
    }
}

/// Lanes along a loop whose iterations each run a loop of their own.
pub fn across_inner_loops(
    codebase: &Codebase,
    facts: &LoopFacts,
    choice: Option<&Choice>,
    outer: &[&LoopFacts],
) -> Option<Change> {
    let with_lanes = |facts: &LoopFacts| {
        let plan = facts.plan.clone().map(|plan| Plan { simd: true, ..plan });
        LoopFacts { plan, ..facts.clone() }
    };
    let outer = outer.iter().map(|it| with_lanes(it)).collect_vec();
    let facts = outer.iter().find(|it| it.id == facts.id).unwrap_or(facts);
    VectorMath::default().change(codebase, facts, choice, &outer.iter().collect_vec())
}
