//! Where code is written: files, tokens, macro invocations and pragmas, and Clang's tree with spans.

mod macros;
mod pragmas;
mod text;
mod tree;

pub use pragmas::{Waking, is_stand_alone, thread_private_names, waking, weak_names};
pub use text::Text;
pub use tree::Node;

use super::clang::{Cursor, File, Parsed, SourceLocation};
use crate::ir::{FileId, Macro, SourceFile, Span};
use itertools::Itertools;
use macros::Macros;
use regex::bytes::Regex;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The span of code that has no place in any file.
pub const NOWHERE: Span = Span { file: FileId(0), start: 0, end: 0 };

/// The files of one unit. The first is its main file.
pub struct Sources<'u> {
    parsed: &'u Parsed,
    cpp: bool,
    macros: Macros<'u>,
    entries: Vec<Entry<'u>>,
    ids: HashMap<File<'u>, FileId>,
    too_deep: Option<Span>,
}

struct Entry<'u> {
    path: PathBuf,
    /// Empty until some location in the file is met.
    handles: Vec<File<'u>>,
    system: bool,
    text: OnceCell<Text<'u>>,
}

impl<'u> Sources<'u> {
    pub fn new(parsed: &'u Parsed, main: &Path, top_level: &[Cursor<'u>], cpp: bool) -> Self {
        let path = main.canonicalize().unwrap_or_else(|_| main.into());
        let main = Entry { path, handles: Vec::new(), system: false, text: OnceCell::new() };
        let macros = Macros::new(parsed, top_level);
        let mut sources =
            Self { parsed, cpp, macros, entries: vec![main], ids: HashMap::new(), too_deep: None };
        for file in sources.macros.invoking_files() {
            sources.file_id(file);
        }
        sources
    }

    fn file_id(&mut self, file: File<'u>) -> FileId {
        *self.ids.entry(file).or_insert_with(|| {
            let path = file.path();
            let index = self.entries.iter().position(|entry| entry.path == path).unwrap_or_else(|| {
                let system = self.parsed.is_system(file);
                self.entries.push(Entry { path, handles: Vec::new(), system, text: OnceCell::new() });
                self.entries.len() - 1
            });
            self.entries[index].handles.push(file);
            FileId(index as u32)
        })
    }

    pub fn text(&self, file: FileId) -> &Text<'u> {
        let entry = &self.entries[file.0 as usize];
        entry.text.get_or_init(|| Text::new(self.parsed, file, &entry.handles, &self.macros))
    }

    /// The file and offset of a location; for a token of a macro's body, those of the invocation.
    pub fn position(&mut self, location: SourceLocation<'u>) -> Option<(FileId, u32)> {
        location.in_file().map(|(file, offset)| (self.file_id(file), offset))
    }

    pub fn span(&mut self, cursor: Cursor<'u>) -> Span {
        let (start, end) = cursor.extent();
        self.span_between(start, end).unwrap_or(NOWHERE)
    }

    /// The least range that holds both ends and cuts no macro invocation in two.
    fn span_between(&mut self, start: SourceLocation<'u>, end: SourceLocation<'u>) -> Option<Span> {
        let (file, first) = self.position(start)?;
        let Some((_, mut last)) = self.position(end).filter(|&(other, _)| other == file) else {
            return Some(Span { file, start: first, end: first });
        };
        if self.entries[file.0 as usize].system {
            return Some(Span { file, start: first, end: last.max(first) });
        }
        let text = self.text(file);
        // For a last token from the body of a macro within a macro, libclang gives the invocation's start.
        if let Some(invocation) = text.invocation_at(last)
            && (last <= first || end.spelled() != end.in_file())
        {
            last = invocation.end;
        }
        Some(text.balanced(first, last))
    }

    /// The span of a declaration's name.
    pub fn name_span(&mut self, declaration: Cursor<'u>) -> Span {
        let Some((file, start)) = self.position(declaration.location()) else { return NOWHERE };
        let system = self.entries[file.0 as usize].system;
        let invocation = if system { None } else { self.text(file).invocation_at(start) };
        Span {
            file,
            start,
            end: invocation.map_or(start + declaration.name().len() as u32, |whole| whole.end),
        }
    }

    /// The words from a cursor's first token to the bracket that closes the first `open`, read where
    /// that token is spelled: in the code, or in the definition of a macro.
    pub fn leading_words(&mut self, cursor: Cursor<'u>, open: &str) -> Option<Vec<&'u [u8]>> {
        let (file, offset) = cursor.extent().0.spelled()?;
        let file = self.file_id(file);
        self.text(file).words_through_group(offset, open.as_bytes())
    }

    /// A cursor's first token, read where it is spelled.
    pub fn first_word(&self, cursor: Cursor<'u>) -> Option<&'u [u8]> {
        let (file, offset) = cursor.extent().0.spelled()?;
        let rest = self.parsed.contents(file).get(offset as usize..)?;
        rest.split(|&byte| byte != b'_' && !byte.is_ascii_alphanumeric()).next()
    }

    /// The first statement that was nested too deeply to be read, as `path:line`.
    pub fn too_deep(&self) -> Option<String> {
        let span = self.too_deep?;
        let entry = &self.entries[span.file.0 as usize];
        Some(format!("{}:{}", entry.path.display(), self.text(span.file).line(span.start)))
    }

    pub fn decltype_operands(&self, file: FileId) -> Vec<(Span, String)> {
        self.text(file).decltype_operands(&self.macros)
    }

    pub fn macros(&self) -> Vec<Macro> {
        self.macros.described()
    }

    pub fn user_files(&self) -> impl Iterator<Item = FileId> {
        (0..).map(FileId).zip(&self.entries).filter(|(_, entry)| !entry.system).map(|(id, _)| id)
    }

    /// The files with such text, of those that are wanted by their path and by whether they are the system's.
    pub fn files_matching(&mut self, text: &Regex, is_wanted: impl Fn(&Path, bool) -> bool) -> Vec<FileId> {
        let parsed = self.parsed;
        let files = parsed.files().into_iter().unique().filter(|&file| {
            is_wanted(&file.name(), parsed.is_system(file)) && text.is_match(parsed.contents(file))
        });
        files.map(|file| self.file_id(file)).collect()
    }

    pub fn number_by_compiler(&self, is_wanted: impl Fn(&Path, bool) -> bool) -> Option<String> {
        self.macros.number_by_compiler(is_wanted)
    }

    /// Where the user's files invoke a macro that may make an `omp declare variant` or `omp threadprivate`.
    pub fn declarations_by_macros(&mut self, top_level: &[Cursor<'u>]) -> Vec<Span> {
        let mut found = Vec::new();
        for invocation in Macros::invocations(top_level).filter(|it| !it.is_in_system_header()) {
            if self.macros.may_change_meanings(invocation) {
                found.push(self.span(invocation));
            }
        }
        found
    }

    pub fn directives_by_macros_in_system_headers(&mut self, top_level: &[Cursor<'u>]) -> Vec<Span> {
        let mut found = Vec::new();
        for invocation in Macros::invocations(top_level).filter(|it| it.is_in_system_header()) {
            if self.macros.is_vendor_s_directive(invocation.name().as_bytes()) {
                found.push(self.span(invocation));
            }
        }
        found
    }

    /// Each of the user's files, a header of macros alone too, with the bytes that are skipped in it.
    pub fn reads(&mut self) -> Vec<(FileId, Vec<Range<u32>>)> {
        let parsed = self.parsed;
        let files = parsed.files().into_iter().unique().filter(|&file| !parsed.is_system(file));
        files.map(|file| (self.file_id(file), parsed.skipped(file))).collect()
    }

    pub fn into_files(self) -> Vec<SourceFile> {
        let describe = |entry: Entry<'u>| {
            let bytes = match entry.handles.first() {
                _ if entry.system => Vec::new(),
                Some(&file) => self.parsed.contents(file).to_vec(),
                None => std::fs::read(&entry.path).unwrap_or_default(),
            };
            SourceFile::new(entry.path, bytes, entry.system)
        };
        self.entries.into_iter().map(describe).collect()
    }
}
