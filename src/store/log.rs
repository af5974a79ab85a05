//! A file that grows by one line of JSON at a time, so that a kill costs at most its last line.

use super::{Error, Unreadable, Versioned, from_json, replace};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

pub struct Log {
    path: PathBuf,
    file: File,
}

impl Log {
    /// The first line and the others; `None` where there is no log. A line that was cut short is left out.
    pub fn read<Head: DeserializeOwned, Line: DeserializeOwned>(
        schema: u32,
        path: &Path,
    ) -> Result<Option<(Head, Vec<Line>)>, Error> {
        let read = || -> Result<_, Unreadable> {
            let bytes = fs::read(path)?;
            let mut lines = bytes.split(|&byte| byte == b'\n');
            let head = from_json(schema, lines.next().unwrap_or_default())?;
            Ok((head, lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()))
        };
        path.exists().then(read).transpose().map_err(|why| Error::Read(path.to_owned(), why))
    }

    pub fn create(
        schema: u32,
        path: &Path,
        head: impl Serialize,
        lines: &[impl Serialize],
    ) -> Result<Self, Error> {
        let text: String = std::iter::once(line(Versioned { schema, content: head }))
            .chain(lines.iter().map(line))
            .collect();
        replace(path, text.as_bytes())?;
        let file =
            File::options().append(true).open(path).map_err(|error| Error::Write(path.to_owned(), error))?;
        Ok(Self { path: path.to_owned(), file })
    }

    pub fn add(&mut self, item: impl Serialize) -> Result<(), Error> {
        self.file.write_all(line(item).as_bytes()).map_err(|error| Error::Write(self.path.clone(), error))
    }
}

fn line(item: impl Serialize) -> String {
    format!("{}\n", serde_json::json!(item))
}
