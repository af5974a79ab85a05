//! The last step before changes are handed over: they get their conditions, and must build.

use super::rehearsal::Build;
use super::{Change, edits, vocabulary};
use crate::codebase::{Codebase, Reading};
use crate::facts::{LoopId, Reason, Tasks};
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::HashSet;

/// GCC's and Clang's warnings about a directive in a build without OpenMP.
const UNKNOWN_PRAGMA: [&str; 2] = ["unknown-pragmas", "source-uses-openmp"];
/// The `_OPENMP` of version 5.0.
const OPENMP_5: u32 = 201811;

/// A change that cannot be delivered.
pub type Fault = (LoopId, Reason);

/// The changes as the patch holds them, or those that fail in one of these builds.
pub fn finished(
    codebase: &Codebase,
    changes: &[Change],
    builds: &[Build],
) -> Result<Vec<Change>, Vec<Fault>> {
    // The replicas of a pipeline are numbers in attributes that the file has already.
    let own = changes.iter().filter(|change| !change.is_pipeline(codebase)).collect_vec();
    let clashes = own.iter().filter_map(|change| Some((change.at, clash(codebase, change)?))).collect_vec();
    if !clashes.is_empty() {
        return Err(clashes);
    }
    let readers = codebase.readings.iter().map(|reading| {
        let reads = |change: &&Change| change.edits().any(|edit| reading.reads(edit));
        Rehearsal { codebase, reading, changes: own.iter().copied().filter(reads).collect() }
    });
    let (readers, others): (Vec<_>, Vec<_>) = readers.partition(|it| !it.changes.is_empty());
    if !own.is_empty()
        && builds.contains(&Build::WithOpenMp)
        && let Some(reason) = others.par_iter().find_map_first(Rehearsal::fault_of_the_flag)
    {
        return Err(own.iter().map(|change| (change.at, reason.clone())).collect());
    }
    let plain: Vec<_> =
        readers.par_iter().map(|it| it.error(&it.changes, &HashSet::new(), Build::WithoutOpenMp)).collect();
    let minds_pragmas = |error: &String| UNKNOWN_PRAGMA.iter().any(|warning| error.contains(warning));
    let strict = readers.iter().zip(&plain).filter(|(_, error)| error.as_ref().is_some_and(minds_pragmas));
    let hidden: HashSet<LoopId> =
        strict.flat_map(|(reader, _)| &reader.changes).map(|change| change.at).collect();
    let due = readers.iter().zip(&plain).cartesian_product(builds);
    let due =
        due.filter(|((_, error), build)| error.is_some() || **build != Build::WithoutOpenMp).collect_vec();
    let faults: Vec<_> =
        due.par_iter().flat_map(|((reader, _), build)| reader.faults(&hidden, **build)).collect();
    if !faults.is_empty() {
        return Err(faults.into_iter().unique_by(|(id, _)| *id).collect());
    }
    let finish = |change: &Change| match change.is_pipeline(codebase) {
        true => change.clone(),
        false => change.conditional(codebase, hidden.contains(&change.at)),
    };
    Ok(changes.iter().map(finish).collect())
}

/// A macro of some unit would rewrite a word that the change adds.
pub fn clash(codebase: &Codebase, change: &Change) -> Option<Reason> {
    let recursion = codebase.facts(change.at).tasks.as_ref().and_then(Tasks::recursion);
    let message = change.edits().find_map(|edit| {
        let macros = codebase.readings.iter().filter(|reading| reading.reads(edit)).flat_map(|it| &it.macros);
        // What follows a recursive function is a copy of it.
        let copied = recursion
            .map(|it| &it.definition)
            .filter(|it| it.file == edit.file && it.bytes.end == edit.bytes.start);
        let old = copied.map_or(&edit.bytes, |it| &it.bytes).clone();
        vocabulary::clash(codebase.sources.bytes(&edit.file).get(old)?, &edit.text, copied.is_some(), macros)
    })?;
    Some(Reason { code: "macro", message, labels: Vec::new(), help: None })
}

/// One unit, with the changes that it reads.
struct Rehearsal<'a> {
    codebase: &'a Codebase,
    reading: &'a Reading,
    changes: Vec<&'a Change>,
}

impl Rehearsal<'_> {
    fn error(&self, changes: &[&Change], hidden: &HashSet<LoopId>, build: Build) -> Option<String> {
        let finished =
            changes.iter().map(|it| it.conditional(self.codebase, hidden.contains(&it.at))).collect_vec();
        self.reading.error(self.codebase, &edits(&finished), build)
    }

    fn faults(&self, hidden: &HashSet<LoopId>, build: Build) -> Vec<Fault> {
        let Some(error) = self.error(&self.changes, hidden, build) else { return Vec::new() };
        if self.error(&[], hidden, build).is_none() {
            return self.culprits(&self.changes, error, hidden, build);
        }
        // A unit that fails as it is tells nothing of the changes, unless the flag that they need is the cause.
        if build != Build::WithOpenMp || self.error(&[], hidden, Build::WithoutOpenMp).is_some() {
            return Vec::new();
        }
        self.changes.iter().map(|change| (change.at, self.reason(&error, build))).collect()
    }

    /// For a unit without changes: a directive that the flag wakes need not compile.
    fn fault_of_the_flag(&self) -> Option<Reason> {
        let error = |build| self.reading.error(self.codebase, &[], build);
        let woken = self.reading.may_wake(self.codebase).then(|| error(Build::WithOpenMp))??;
        let (compiler, file) =
            (&self.reading.request.line.compiler, self.codebase.project.relative(&self.reading.source));
        error(Build::WithoutOpenMp).is_none().then(|| Reason {
            code: "does-not-build",
            message: format!("{compiler} does not build {} with -fopenmp: {woken}", file.display()),
            labels: Vec::new(),
            help: Some("mend or remove that file's own directive".into()),
        })
    }

    /// By halves. Changes that fail only together all count.
    fn culprits(
        &self,
        changes: &[&Change],
        error: String,
        hidden: &HashSet<LoopId>,
        build: Build,
    ) -> Vec<Fault> {
        let (first, second) = changes.split_at(changes.len() / 2);
        let halves = [first, second].into_iter().filter(|_| changes.len() > 1);
        let failing = halves
            .filter_map(|half| Some(self.culprits(half, self.error(half, hidden, build)?, hidden, build)));
        match failing.concat() {
            none if none.is_empty() => {
                changes.iter().map(|change| (change.at, self.reason(&error, build))).collect()
            }
            found => found,
        }
    }

    fn reason(&self, error: &str, build: Build) -> Reason {
        let rival = (build == Build::ByTheRival).then(|| self.reading.rival()).flatten();
        let compiler = &rival.unwrap_or(&self.reading.request.line).compiler;
        let flag = if build == Build::WithoutOpenMp { "without" } else { "with" };
        let version =
            self.reading.answers.as_ref().filter(|it| it.is_clang()).and_then(|it| it.number("_OPENMP"));
        let is_old = build == Build::WithOpenMp && version.is_some_and(|version| version < OPENMP_5);
        Reason {
            code: "does-not-build",
            message: format!("{compiler} does not build its edit {flag} -fopenmp: {error}"),
            labels: Vec::new(),
            help: is_old
                .then(|| "its OpenMP is older than 5.0, which a range-for and a test with `!=` need".into()),
        }
    }
}
