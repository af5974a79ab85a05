//! One translation unit, and the rules that it is compiled by.

use super::{FileId, Span, VarId, raw_path};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    C,
    Cpp,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Unit {
    #[serde(with = "raw_path")]
    pub source: PathBuf,
    pub language: Language,
    /// False under `-fno-strict-aliasing`.
    pub strict_aliasing: bool,
    /// True under `-fwrapv` or `-fno-strict-overflow`.
    pub signed_wraps: bool,
    /// Each file-scope variable that this unit can name unqualified from any scope, with the position of its first
    /// declaration among the unit's top-level declarations.
    pub visible_globals: HashMap<VarId, u32>,
    /// Likewise for each complete struct or class, keyed by [`Field::record`].
    pub visible_records: HashMap<String, u32>,
    /// It has a template's method, which only the library instantiates, that may have outside effects.
    pub has_unseen_hooks: bool,
    /// Loops in templates that the unit never instantiates, with the template's name.
    pub uninstantiated_loops: Vec<(Span, String)>,
    /// The flags that give its text a meaning, in one spelling and order.
    pub settings: Vec<String>,
    /// Each of the user's files that it reads, with the bytes that conditional directives leave out.
    pub reads: Vec<(FileId, Vec<Range<u32>>)>,
    /// The `path:line` of a test of the compiler, if the unit could only be read with Clang's answers.
    pub doubtful_condition: Option<String>,
}
