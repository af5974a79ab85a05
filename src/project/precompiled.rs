//! Precompiled headers are read as text: the compiled form suits neither libclang nor a trial that edits them.

use super::Unit;
use super::unit::normalized;
use itertools::Itertools;
use std::fs;
use std::path::{Path, PathBuf};

const DROPPED: &[&str] = &["-Winvalid-pch", "-fpch-preprocess", "-fpch-instantiate-templates"];

/// Takes out the entries that precompile a header, and has the others include that header itself.
pub fn read_as_text(units: &mut Vec<Unit>) {
    let precompiles = |unit: &mut Unit| {
        unit.object.as_deref().and_then(Path::extension).is_some_and(|it| it == "gch" || it == "pch")
    };
    let headers: Vec<_> =
        units.extract_if(.., precompiles).filter_map(|it| Some((it.object?, it.source))).collect();
    for unit in units {
        unit.flags = textual_flags(unit, &headers);
    }
}

impl Unit {
    /// The files that `-include` names.
    pub fn forced_includes(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.flags.iter().tuple_windows().filter(|(flag, _)| *flag == "-include");
        named.filter_map(|(_, name)| self.directory.join(name).canonicalize().ok())
    }

    /// CMake's header declares all that it includes to be the system's, which would hide the user's own loops.
    /// So the analysis includes those files directly.
    pub fn flags_for_analysis(&self) -> Vec<String> {
        let listed = |name: &str| {
            let file = Some(self.directory.join(name))
                .filter(|it| it.file_stem().is_some_and(|it| it == "cmake_pch"))?;
            let included =
                |line: &str| Some(line.strip_prefix("#include ")?.trim_matches(['"', '<', '>']).to_owned());
            let headers = fs::read_to_string(file).ok()?.lines().filter_map(included).collect_vec();
            Some(headers.into_iter().flat_map(|header| ["-include".to_owned(), header]).collect_vec())
        };
        let options = self.flags.chunk_by(|flag, _| flag == "-include");
        options
            .flat_map(|option| option.get(1).and_then(|name| listed(name)).unwrap_or(option.to_vec()))
            .collect()
    }
}

/// `headers` holds each compiled form with its source.
fn textual_flags(unit: &Unit, headers: &[(PathBuf, PathBuf)]) -> Vec<String> {
    let source_of = |compiled: &Path| {
        let (_, source) = headers.iter().find(|(it, _)| *it == normalized(&unit.directory.join(compiled)))?;
        Some(source.to_string_lossy().into_owned())
    };
    // Meson names the header as if it lay in the target's folder, where only its compiled form does.
    let only_compiled = |name: &str| {
        let assumed = unit.target.as_ref()?.join(name);
        source_of(Path::new(&format!("{}.gch", assumed.display()))).filter(|_| !assumed.exists())
    };
    let words: Vec<_> = unit.flags.iter().map(String::as_str).collect();
    let (mut rest, mut flags) = (&words[..], Vec::new());
    loop {
        let (included, after) = match rest {
            [] => return flags,
            // CMake includes the header itself as well.
            ["-Xclang", "-include-pch", "-Xclang", _, after @ ..] => (None, after),
            ["-Xclang", "-include", "-Xclang", name, after @ ..] => (Some((*name).to_owned()), after),
            ["-include-pch", compiled, after @ ..] if source_of(Path::new(compiled)).is_some() => {
                (source_of(Path::new(compiled)), after)
            }
            ["-include", name, after @ ..] => (only_compiled(name).or(Some((*name).to_owned())), after),
            [word, after @ ..] => {
                flags.extend((!DROPPED.contains(word)).then(|| (*word).to_owned()));
                (None, after)
            }
        };
        flags.extend(included.into_iter().flat_map(|name| ["-include".to_owned(), name]));
        rest = after;
    }
}
