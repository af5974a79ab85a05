//! Reads `compile_commands.json`. libclang's own reader leaves paths relative and rejects extra keys.

use super::{Error, Unit};
use itertools::Itertools;
use serde::Deserialize;
use serde_bytes::ByteBuf;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// As bytes, since build systems copy a file's name into the JSON whatever its encoding.
#[derive(Deserialize)]
#[serde(expecting = "an entry with \"directory\", \"file\" and \"command\" or \"arguments\"")]
struct Entry {
    directory: ByteBuf,
    file: ByteBuf,
    command: Option<ByteBuf>,
    arguments: Option<Vec<ByteBuf>>,
}

pub fn read(path: &Path) -> Result<Vec<Unit>, Error> {
    let path: PathBuf = if path.is_dir() { path.join("compile_commands.json") } else { path.to_owned() };
    let bytes = fs::read(&path).map_err(|error| Error::NoDatabase(path.clone(), error))?;
    let absolute = std::path::absolute(&path).map_err(|error| Error::NoDatabase(path.clone(), error))?;
    let units = parse(&bytes, absolute.parent().unwrap_or(&absolute))
        .map_err(|cause| Error::BrokenDatabase(path.clone(), cause))?;
    if units.iter().all(|unit| unit.language.is_none()) {
        return Err(Error::EmptyDatabase(path));
    }
    match units.iter().flat_map(|unit| &unit.flags).find(|flag| flag.contains(char::REPLACEMENT_CHARACTER)) {
        Some(flag) => Err(Error::FlagEncoding(flag.clone())),
        None => Ok(units),
    }
}

fn parse(bytes: &[u8], folder: &Path) -> Result<Vec<Unit>, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let entries: Vec<Entry> = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    let text = |bytes: &ByteBuf| String::from_utf8_lossy(bytes).into_owned();
    let units = entries.into_iter().map(|entry| {
        let [directory, file] = [&entry.directory, &entry.file].map(|it| Path::new(OsStr::from_bytes(it)));
        let words = entry.arguments.as_ref().map(|words| words.iter().map(text).collect());
        let words = words.or_else(|| shlex::split(&text(entry.command.as_ref()?)));
        words.and_then(|words| Unit::new(&folder.join(directory), file, &words)).ok_or_else(|| {
            format!("the entry for {} has no usable \"command\" or \"arguments\"", file.display())
        })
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
