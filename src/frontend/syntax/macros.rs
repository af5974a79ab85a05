//! The preprocessor's record: what macros there are, and where the user's files invoke them.

use crate::frontend::clang::{Cursor, File, Parsed};
use crate::ir::{Macro, Outline, tells_the_compiler, words};
use clang_sys::*;
use itertools::Itertools;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

pub struct Macros<'u> {
    parsed: &'u Parsed,
    definitions: HashMap<Vec<u8>, Vec<Cursor<'u>>>,
    invocations: Vec<(File<'u>, Range<u32>)>,
    making_pragmas: RefCell<HashMap<&'u [u8], bool>>,
    vendors_directives: RefCell<HashMap<Vec<u8>, bool>>,
    quoting: RefCell<HashMap<&'u [u8], bool>>,
}

impl<'u> Macros<'u> {
    pub fn new(parsed: &'u Parsed, top_level: &[Cursor<'u>]) -> Self {
        let of_kind = |kind| top_level.iter().copied().filter(move |cursor| cursor.kind() == kind);
        let definitions =
            of_kind(CXCursor_MacroDefinition).into_group_map_by(|cursor| cursor.name().into_bytes());
        let invocations = of_kind(CXCursor_MacroExpansion).filter(|cursor| !cursor.is_in_system_header());
        let invocations = invocations.filter_map(bytes_of).collect();
        Self {
            parsed,
            definitions,
            invocations,
            making_pragmas: RefCell::default(),
            vendors_directives: RefCell::default(),
            quoting: RefCell::default(),
        }
    }

    pub fn invocations(top_level: &[Cursor<'u>]) -> impl Iterator<Item = Cursor<'u>> {
        top_level.iter().copied().filter(|cursor| cursor.kind() == CXCursor_MacroExpansion)
    }

    pub fn invoking_files(&self) -> Vec<File<'u>> {
        self.invocations.iter().map(|(file, _)| *file).unique().collect()
    }

    /// Invocations in the arguments of others are listed; those in a macro's body are not.
    pub fn invocations_in(&self, handles: &[File<'u>]) -> Vec<Range<u32>> {
        self.invocations.iter().filter(|(file, _)| handles.contains(file)).map(|(_, at)| at.clone()).collect()
    }

    fn definitions_of(&self, name: &[u8]) -> impl Iterator<Item = Cursor<'u>> {
        self.definitions.get(name).into_iter().flatten().copied()
    }

    /// The words of a definition, after the macro's name.
    fn words(&self, definition: Cursor<'u>) -> Vec<&'u [u8]> {
        let Some((file, bytes)) = bytes_of(definition) else { return Vec::new() };
        let contents = self.parsed.contents(file);
        let tokens = self
            .parsed
            .tokens_between(definition.extent(), bytes.end)
            .into_iter()
            .filter(|token| !token.comment)
            .skip(1);
        tokens
            .filter_map(|token| contents.get(token.bytes.start as usize..token.bytes.end as usize))
            .collect()
    }

    /// The words of a macro of the user's, and of theirs that it uses.
    pub fn expansion_words(&self, name: &'u [u8]) -> Vec<&'u [u8]> {
        let (mut found, mut seen, mut at) = (vec![name], HashSet::from([name]), 0);
        while let Some(&word) = found.get(at) {
            let own = self.definitions_of(word).filter(|it| !it.is_in_system_header());
            found.extend(own.flat_map(|it| self.words(it)).filter(|&it| seen.insert(it)));
            at += 1;
        }
        found
    }

    /// Whether the expansion may end in the name of a function-like macro, which then takes its
    /// arguments from the text after the invocation: `#define LARGER MAX`.
    pub fn may_take_more_arguments(&self, name: &'u [u8]) -> bool {
        let (mut pending, mut seen) = (vec![name], HashSet::from([name]));
        while let Some(name) = pending.pop() {
            for last in self.definitions_of(name).filter_map(|definition| self.words(definition).pop()) {
                if self.definitions_of(last).any(Cursor::is_function_like_macro) {
                    return true;
                }
                pending.extend(seen.insert(last).then_some(last));
            }
        }
        false
    }

    /// Whether a macro of the user's may turn the text of an argument into a string.
    pub fn may_quote(&self, name: &'u [u8]) -> bool {
        if let Some(&known) = self.quoting.borrow().get(name) {
            return known;
        }
        self.quoting.borrow_mut().insert(name, false);
        let mut own = self.definitions_of(name).filter(|cursor| !cursor.is_in_system_header());
        let found = own.any(|it| self.words(it).iter().any(|&word| word == b"#" || self.may_quote(word)));
        self.quoting.borrow_mut().insert(name, found);
        found
    }

    /// The `path:line` of a test of the compiler in a wanted header, which chooses a number that the user's code
    /// computes with. Such a header is always read as Clang reads it.
    pub fn number_by_compiler(&self, is_wanted: impl Fn(&Path, bool) -> bool) -> Option<String> {
        let in_code = self.invocations.iter().filter_map(|(file, bytes)| {
            let (before, rest) = self.parsed.contents(*file).split_at_checked(bytes.start as usize)?;
            let line = before.rsplit(|&byte| byte == b'\n').next()?;
            rest.get(..bytes.len()).filter(|_| !line.trim_ascii_start().starts_with(b"#"))
        });
        let mut outlines = HashMap::new();
        in_code.unique().flat_map(|name| self.definitions_of(name)).find_map(|definition| {
            let (file, bytes) = bytes_of(definition).filter(|_| definition.is_in_system_header())?;
            let is_number = matches!(self.words(definition)[..], [[b'0'..=b'9', ..]]);
            if !is_number || !is_wanted(&file.name(), true) {
                return None;
            }
            let contents = self.parsed.contents(file);
            let outline = &*outlines.entry(file).or_insert_with(|| Outline::of(contents));
            let line = outline.lines.partition_point(|line| line.bytes.end <= bytes.start as usize);
            let is_telling = |name: &str| name != "__GNUC__" && tells_the_compiler(name);
            let choice = outline
                .choices()
                .find(|it| it.lines().contains(&line) && outline.tested(it).any(is_telling))?;
            let before = &contents[..outline.lines[choice.lines().start].bytes.start];
            Some(format!("{}:{}", file.name().display(), before.split(|&byte| byte == b'\n').count()))
        })
    }

    /// In order of name. A name that is defined several times has the traits of each definition.
    pub fn described(&self) -> Vec<Macro> {
        let is_own = |it: &Cursor<'u>| !it.is_in_system_header() && !it.name().starts_with("__");
        let own = self.definitions.iter().filter(|(_, all)| all.iter().any(is_own));
        let bodies: HashMap<_, Vec<String>> = own
            .map(|(name, all)| {
                (
                    &name[..],
                    all.iter().flat_map(|&it| self.parsed.spellings(it).into_iter().skip(1)).collect(),
                )
            })
            .collect();
        let mut counting = HashSet::from([&b"__COUNTER__"[..]]);
        while let Some((name, _)) = bodies.iter().find(|(name, words)| {
            !counting.contains(*name) && words.iter().any(|word| counting.contains(word.as_bytes()))
        }) {
            counting.insert(name);
        }
        let listed = self.definitions.iter().filter(|(name, _)| {
            bodies.contains_key(&name[..]) || name.first().is_some_and(u8::is_ascii_lowercase)
        });
        let describe = |(name, all): (&Vec<u8>, &Vec<Cursor<'u>>)| Macro {
            name: String::from_utf8_lossy(name).into_owned(),
            system: !bodies.contains_key(&name[..]),
            takes_arguments: all.iter().all(|it| it.is_function_like_macro()),
            names_itself: bodies
                .get(&name[..])
                .is_some_and(|words| words.len() > 1 && words.iter().any(|word| word.as_bytes() == name)),
            counts: counting.contains(&name[..]),
        };
        listed.sorted_by_key(|(name, _)| *name).map(describe).collect()
    }

    /// Whether a macro of the user's may expand to a `_Pragma` of OpenMP, or one that must touch its loop.
    pub fn may_make_pragma(&self, name: &'u [u8]) -> bool {
        if let Some(&known) = self.making_pragmas.borrow().get(name) {
            return known;
        }
        // A macro is not expanded within itself.
        self.making_pragmas.borrow_mut().insert(name, false);
        let found =
            self.definitions_of(name).filter(|cursor| !cursor.is_in_system_header()).any(|definition| {
                let words = self.words(definition);
                words.iter().enumerate().any(|(at, &word)| match (word, words.get(at + 2)) {
                    (b"_Pragma", Some([b'"', text @ ..])) => {
                        let kinds = ["omp", "GCC unroll", "GCC ivdep", "clang loop", "unroll", "nounroll"];
                        kinds.iter().any(|kind| text.trim_ascii_start().starts_with(kind.as_bytes()))
                    }
                    (b"_Pragma", _) => true,
                    _ => self.may_make_pragma(word),
                })
            });
        self.making_pragmas.borrow_mut().insert(name, found);
        found
    }

    /// Whether the expansion may hold a directive of OpenMP that a system header has written.
    pub fn is_vendor_s_directive(&self, name: &[u8]) -> bool {
        if let Some(&known) = self.vendors_directives.borrow().get(name) {
            return known;
        }
        self.vendors_directives.borrow_mut().insert(name.to_vec(), false);
        let found = self.definitions_of(name).any(|definition| {
            let words = self.words(definition);
            let opens = |word: &&[u8]| *word == b"omp" || word.starts_with(b"\"omp ");
            definition.is_in_system_header() && words.iter().any(opens)
                || words.iter().any(|word| self.is_vendor_s_directive(word))
        });
        self.vendors_directives.borrow_mut().insert(name.to_vec(), found);
        found
    }

    /// Whether an invocation makes a pragma, and it or a macro within it has the word `variant` or `threadprivate`.
    pub fn may_change_meanings(&self, invocation: Cursor<'u>) -> bool {
        let Some((file, bytes)) = bytes_of(invocation) else { return false };
        let written = self.parsed.contents(file).get(bytes.start as usize..bytes.end as usize);
        let written = written.unwrap_or_default();
        let name = written.get(..invocation.name().len()).unwrap_or_default();
        if !self.may_make_pragma(name) && !self.is_vendor_s_directive(name) {
            return false;
        }
        let (mut pending, mut seen) = (vec![written], HashSet::new());
        while let Some(text) = pending.pop() {
            for word in words(str::from_utf8(text).unwrap_or_default()).filter(|word| seen.insert(*word)) {
                pending.extend(self.definitions_of(word.as_bytes()).flat_map(|it| self.words(it)));
            }
        }
        seen.contains("variant") || seen.contains("threadprivate")
    }
}

fn bytes_of(cursor: Cursor<'_>) -> Option<(File<'_>, Range<u32>)> {
    let (start, end) = cursor.extent();
    let ((file, start), (_, end)) = (start.in_file()?, end.in_file()?);
    Some((file, start..end))
}
