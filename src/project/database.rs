//! Reads `compile_commands.json`. libclang's own reader leaves paths relative and rejects extra keys.

use super::{Error, Unit};
use itertools::Itertools;
use serde::Deserialize;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
#[serde(expecting = "an entry with \"directory\", \"file\" and \"command\" or \"arguments\"")]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub fn read(path: &Path) -> Result<Vec<Unit>, Error> {
    let path = if path.is_dir() { path.join("compile_commands.json") } else { path.to_owned() };
    let bytes = fs::read(&path).map_err(|error| Error::NoDatabase(path.clone(), error))?;
    let absolute = std::path::absolute(&path).map_err(|error| Error::NoDatabase(path.clone(), error))?;
    let units = parse(&bytes, absolute.parent().unwrap_or(&absolute))
        .map_err(|cause| Error::BrokenDatabase(path.clone(), cause))?;
    if units.iter().all(|unit| unit.language.is_none()) {
        return Err(Error::EmptyDatabase(path));
    }
    Ok(units)
}

fn parse(bytes: &[u8], folder: &Path) -> Result<Vec<Unit>, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let entries: Vec<Entry> = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    let units = entries.into_iter().map(|entry| {
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
        words.and_then(|words| Unit::new(&folder.join(&entry.directory), &entry.file, &words)).ok_or_else(
            || format!("the entry for {} has no usable \"command\" or \"arguments\"", entry.file.display()),
        )
    });
    Ok(units.try_collect::<_, Vec<_>, _>()?.into_iter().unique().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_forms_with_relative_paths_and_extra_keys() {
        let json = br#"[
            {"directory": "/p/build", "file": "../a.c", "command": "cc '-DA=x y' -c ../a.c", "output": "a.o"},
            {"directory": ".", "file": "b.cpp", "arguments": ["c++", "-c", "b.cpp"], "extra": 1}]"#;
        let units = parse(json, Path::new("/q")).unwrap();
        assert_eq!(units[0].flags, ["-DA=x y"]);
        assert_eq!(units[1].source, Path::new("/q/b.cpp"));
    }

    #[test]
    fn names_the_entry_without_a_command() {
        let json = br#"[{"directory": "/p", "file": "a.c", "command": "cc 'unclosed"}]"#;
        assert!(parse(json, Path::new("/")).unwrap_err().contains("a.c"));
    }
}
