//! Compiles a patched unit as the project or the other compiler does, from copies of its files in a scratch folder.

use crate::codebase::{Codebase, Reading};
use crate::ir::{Outline, words};
use crate::store::PrivateFolder;
use crate::transform::Edit;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    WithOpenMp,
    WithoutOpenMp,
    /// With OpenMP, by the one of GCC and Clang that is not the project's.
    ByTheRival,
}

impl Reading {
    pub fn reads(&self, edit: &Edit) -> bool {
        self.files.iter().any(|(file, _)| *file == edit.file)
    }

    /// Its files may hold a directive that the project's flags leave asleep.
    pub fn may_wake(&self, codebase: &Codebase) -> bool {
        let has_directive = |file: &PathBuf| {
            let lines = Outline::of(codebase.sources.bytes(file)).lines;
            lines.iter().any(|line| !line.includes() && words(&line.text).contains(&"omp"))
        };
        self.answers.as_ref().is_some_and(|it| !it.openmp_macros.is_empty())
            && self.files.iter().any(|(file, _)| has_directive(file))
    }

    /// The compiler's first error. `None` also if it cannot be tried.
    pub fn error(&self, codebase: &Codebase, edits: &[Edit], build: Build) -> Option<String> {
        let scratch = PrivateFolder::temporary().ok()?;
        let copy = |path: &Path| scratch.path().join(path.strip_prefix("/").unwrap_or(path));
        let rewrites = codebase.sources.rewrite(edits).ok()?;
        let write = |file: &PathBuf| -> io::Result<()> {
            let edited =
                rewrites.iter().find(|rewrite| rewrite.path == file).map(|rewrite| &rewrite.after[..]);
            copy(file).parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(copy(file), edited.unwrap_or(codebase.sources.bytes(file)))
        };
        self.files.iter().try_for_each(|(file, _)| write(file)).ok()?;

        let line = if build == Build::ByTheRival { self.rival()? } else { &self.request.line };
        let answers = self.answers.as_ref()?;
        let copied = |path: &str| {
            Some(copy(&line.directory().join(path).canonicalize().ok()?)).filter(|it| it.exists())
        };
        let copied = |path: &str| copied(path)?.into_os_string().into_string().ok();
        let searched = ["-iquote", "-I"].into_iter().flat_map(|flag| {
            let joined = answers
                .front_end
                .iter()
                .filter_map(move |word| word.strip_prefix(flag))
                .filter(|it| !it.is_empty());
            answers
                .values(flag)
                .chain(joined)
                .filter_map(copied)
                .flat_map(move |folder| [flag.to_owned(), folder])
        });
        let own = line.flags.chunk_by(|flag, _| flag == "-include" || flag == "-Xclang").flat_map(|option| {
            match option {
                [flag, file] if flag == "-include" => {
                    vec![flag.clone(), copied(file).unwrap_or(file.clone())]
                }
                [.., flag] if build == Build::WithoutOpenMp && flag.starts_with("-fopenmp") => Vec::new(),
                _ => option.to_vec(),
            }
        });
        // A header that only the compiler reads has no copy.
        let beside = self.request.source.parent().map(|folder| folder.to_string_lossy().into_owned());
        let beside = beside.into_iter().flat_map(|folder| ["-idirafter".to_owned(), folder]);
        let line = line.changed(&line.compiler, searched.chain(own).chain(beside).collect_vec());
        // GCC checks some rules of OpenMP, and gives many warnings, only as it makes code.
        let is_strict = answers.front_end.iter().any(|flag| flag.starts_with("-Werror"));
        let flags: &[&str] = match build {
            Build::WithOpenMp => &["-fopenmp", "-S"],
            Build::ByTheRival => &["-fopenmp", "-S", "-O0", "-w"],
            Build::WithoutOpenMp if is_strict => &["-S"],
            Build::WithoutOpenMp => &["-fsyntax-only"],
        };
        let error = line.check(flags, &copy(&self.source))?.err()?;
        Some(error.replace(&*scratch.path().to_string_lossy(), ""))
    }
}
