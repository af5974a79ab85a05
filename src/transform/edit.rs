//! Byte-range edits of a source file.

use crate::facts::Location;
use crate::store::Rewrite;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    /// Absolute.
    pub file: PathBuf,
    /// Empty for an insertion.
    pub bytes: Range<usize>,
    pub text: Vec<u8>,
}

impl Edit {
    /// It only adds definitions, which a macro keeps from standing twice.
    pub fn is_a_helper(&self) -> bool {
        self.bytes.is_empty() && self.text.trim_ascii_start().starts_with(b"#ifndef")
    }

    pub fn added_lines(&self, sources: &Sources) -> usize {
        let count = |text: &[u8]| text.iter().filter(|&&it| it == b'\n').count();
        count(&self.text)
            .saturating_sub(count(sources.bytes(&self.file).get(self.bytes.clone()).unwrap_or_default()))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("two edits of {0} overlap, or one lies outside it; this is a bug in pragmatist")]
pub struct Conflict(PathBuf);

/// The project's files, exactly as they were parsed.
#[derive(Debug, Default)]
pub struct Sources(BTreeMap<PathBuf, Vec<u8>>);

impl FromIterator<(PathBuf, Vec<u8>)> for Sources {
    fn from_iter<I: IntoIterator<Item = (PathBuf, Vec<u8>)>>(files: I) -> Self {
        Self(files.into_iter().collect())
    }
}

impl Sources {
    /// Empty for a file that was not kept, such as a system header.
    pub fn bytes(&self, file: &Path) -> &[u8] {
        self.0.get(file).map_or(&[], Vec::as_slice)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.0.values().map(Vec::as_slice)
    }

    /// Each edited file, in order of path. Insertions at one place keep their order.
    pub fn rewrite(&self, edits: &[Edit]) -> Result<Vec<Rewrite<'_>>, Conflict> {
        let sorted = edits.iter().sorted_by_key(|edit| (&edit.file, edit.bytes.start, edit.bytes.end));
        let files = sorted.chunk_by(|edit| &edit.file);
        let rewrites = files.into_iter().map(|(file, edits)| {
            let conflict = || Conflict(file.clone());
            let (path, before) = self.0.get_key_value(file).ok_or_else(conflict)?;
            let after = splice(before, &(0..before.len()), edits.map(|it| (&it.bytes, &it.text)));
            Ok(Rewrite { path, before, after: after.ok_or_else(conflict)? })
        });
        rewrites.collect()
    }
}

impl Edit {
    /// An edit of a loop may start with the indentation before it, so its end decides.
    pub fn lies_in(&self, place: &Location) -> bool {
        self.file == place.file && place.bytes.start < self.bytes.end && self.bytes.end <= place.bytes.end
    }

    /// The same change, without the whole lines at its end that it leaves as they are.
    pub fn narrowed(&self, source: &[u8]) -> Self {
        let backwards = |text| <[u8]>::split_inclusive(text, |&byte| byte == b'\n').rev();
        let pairs = backwards(source.get(self.bytes.clone()).unwrap_or_default()).zip(backwards(&self.text));
        let kept: usize = pairs.take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum();
        let text = self.text[..self.text.len() - kept].to_vec();
        Self { file: self.file.clone(), bytes: self.bytes.start..self.bytes.end - kept, text }
    }

    /// The same change as these edits, which lie in order within `bytes`, made as one.
    pub fn spanning(file: &Path, bytes: Range<usize>, source: &[u8], edits: &[Edit]) -> Option<Self> {
        let text = splice(source, &bytes, edits.iter().map(|it| (&it.bytes, &it.text)))?;
        Some(Self { file: file.to_owned(), bytes, text })
    }
}

/// These bytes of the source, with some ranges of them replaced. `None` unless those lie in order within them.
pub(super) fn splice<'a>(
    source: &[u8],
    bytes: &Range<usize>,
    changes: impl Iterator<Item = (&'a Range<usize>, &'a Vec<u8>)>,
) -> Option<Vec<u8>> {
    let (mut result, mut copied) = (Vec::new(), bytes.start);
    for (replaced, text) in changes {
        result.extend_from_slice(source.get(copied..replaced.start)?);
        result.extend_from_slice(text);
        copied = replaced.end;
    }
    result.extend_from_slice(source.get(copied..bytes.end)?);
    Some(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(edits: &[(Range<usize>, &str)]) -> Option<Vec<u8>> {
        let sources = Sources::from_iter([("/a.c".into(), b"0123456".to_vec())]);
        let edit = |(bytes, text): &(Range<usize>, &str)| Edit {
            file: "/a.c".into(),
            bytes: bytes.clone(),
            text: text.as_bytes().to_vec(),
        };
        Some(sources.rewrite(&edits.iter().map(edit).collect_vec()).ok()?.pop()?.after)
    }

    #[test]
    fn edits_apply_in_order_of_position() {
        assert_eq!(edited(&[(4..6, "x"), (1..1, "a"), (1..1, "b")]).unwrap(), b"0ab123x6");
    }

    #[test]
    fn overlapping_and_stray_edits_are_refused() {
        assert_eq!(edited(&[(1..4, "x"), (3..5, "y")]), None);
        assert_eq!(edited(&[(5..9, "x")]), None);
    }
}
