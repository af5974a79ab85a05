//! The flags that a wrapper such as `mpicc` or `h5cc` adds to its compiler's line.

use super::Unit;
use crate::store::PrivateFolder;
use regex::Regex;
use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// The wrapper adds them again when it builds, which does no harm. libclang and the race check need them.
pub fn see_through(units: &mut [Unit]) {
    let mut known = HashMap::new();
    for unit in units.iter_mut().filter(|unit| unit.language.is_some()) {
        if let Some(added) = known.entry(unit.compiler_path()).or_insert_with_key(|wrapper| ask(wrapper)) {
            let options = added.flags.chunk_by(|flag, _| flag == "-I" || flag == "-D");
            unit.flags.extend(
                options.filter(|it| it[0].starts_with("-I") || it[0].starts_with("-D")).flatten().cloned(),
            );
            unit.link_flags.extend(added.link_flags.iter().cloned());
        }
    }
}

/// Open MPI, MPICH and HDF5 all answer `-show` with the one line that they would run.
fn ask(wrapper: &Path) -> Option<Unit> {
    static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(^|[/-])(g?cc|[cg]\+\+|clang(\+\+)?)(-[0-9.]+)?$").expect("the pattern is valid")
    });
    if COMPILER.is_match(&wrapper.to_string_lossy()) {
        return None;
    }
    // One that does not know the flag may try to link, and must leave nothing among the user's files.
    let folder = PrivateFolder::temporary().ok()?;
    let told =
        Command::new(wrapper).arg("-show").current_dir(folder.path()).stdin(Stdio::null()).output().ok()?;
    let line =
        str::from_utf8(&told.stdout).ok().filter(|it| told.status.success() && it.lines().count() == 1)?;
    Unit::new(folder.path(), Path::new(""), &shlex::split(line)?)
}
