//! What only a program's text shows: pieces of it to copy, and how a construct is spelt. These bear on
//! whether an edit can be written, and never on what the program does.

mod attributes;
mod calls;
mod nests;

pub use calls::{Heading, Naming, short_name};
pub use nests::WrittenConstant;

use super::outline::Outline;
use super::words::{binds_tightly, words};
use super::{Callee, Expr, ExprKind, FileId, Loop, Pragma, Program, Span, Stmt, VarId};
use itertools::Itertools;
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

const LONGEST_SHOWN_LINE: usize = 200;

/// By these a function asks for its own name.
const OWN_NAME: [&str; 3] = ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];

/// A piece of the user's text, for an edit to copy or a message to show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quote {
    text: String,
    /// It needs no parentheses as an operand.
    pub binds_tightly: bool,
}

impl Quote {
    pub fn name(name: &str) -> Self {
        Self { text: name.to_owned(), binds_tightly: true }
    }

    pub fn width(&self) -> usize {
        self.text.len()
    }

    /// A copy of it needs this name to mean what it meant.
    pub fn mentions(&self, name: &str) -> bool {
        words(&self.text).contains(&name)
    }

    fn loose(text: &str) -> Self {
        Self { text: text.to_owned(), binds_tightly: false }
    }
}

impl fmt::Display for Quote {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Program {
    /// The expression on one line, if it has a text of its own.
    pub fn quote(&self, expr: &Expr) -> Option<Quote> {
        let text = self.text(expr.span).filter(|text| expr.verbatim && !text.is_empty())?;
        if text.contains('\n') && (text.contains(['#', '"', '\\']) || text.contains("//")) {
            return None;
        }
        // A name in lower case may be a macro too, so the tree has a say.
        let is_primary = text.parse::<u64>().is_ok()
            || expr.is_place()
            || matches!(
                expr.without_casts().kind,
                ExprKind::Load(_) | ExprKind::Container(..) | ExprKind::Call { .. }
            );
        let text = text.lines().map(str::trim).join(" ");
        Some(Quote { binds_tightly: is_primary && binds_tightly(&text), text })
    }

    /// Without its semicolon.
    pub fn quote_statement(&self, stmt: &Stmt) -> Option<Quote> {
        Some(Quote::loose(self.text(stmt.span)?.trim_end().trim_end_matches(';')))
    }

    /// Any part of a statement's text, as it stands.
    pub fn quote_fragment(&self, span: Span) -> Option<Quote> {
        self.text(span).map(Quote::loose)
    }

    /// A `#pragma` line with no comment, to which a clause can be added.
    pub fn quote_pragma(&self, pragma: &Pragma) -> Option<Quote> {
        self.text(pragma.span).filter(|text| text.starts_with('#') && !text.contains('/')).map(Quote::loose)
    }

    /// What to call the code in a message.
    pub fn excerpt(&self, span: Span) -> Option<String> {
        self.short_excerpt(span).map(str::to_owned)
    }

    /// The same, borrowed.
    pub fn short_excerpt(&self, span: Span) -> Option<&str> {
        self.text(span).filter(|text| !text.is_empty() && !text.contains('\n'))
    }

    /// For a message, the line of a declared name with a word before that name.
    pub fn line_with_before(&self, name: Span, word: &str) -> Option<String> {
        let (before, after) = self[name.file].bytes.split_at_checked(name.start as usize)?;
        let ends = |byte: &u8| b"\r\n".contains(byte);
        let parts = [before.rsplit(ends).next()?, word.as_bytes(), b" ", after.split(ends).next()?];
        let line = String::from_utf8_lossy(&parts.concat()).split_whitespace().collect::<Vec<_>>().join(" ");
        (line.len() <= LONGEST_SHOWN_LINE).then_some(line)
    }

    /// It is declared as `T *name`, and neither as an array nor through a `typedef`.
    pub fn follows_a_star(&self, name: Span) -> bool {
        let before = self[name.file].bytes.get(..name.start as usize).unwrap_or_default().trim_ascii_end();
        before.strip_suffix(b"const").unwrap_or(before).trim_ascii_end().ends_with(b"*")
    }

    /// The name stands there alone: in no parentheses, behind no macro, and unqualified.
    pub fn is_written_as(&self, span: Span, name: &str) -> bool {
        self.text(span) == Some(name)
    }

    /// OpenMP takes only `i = start` for an init.
    pub fn has_plain_init(&self, looped: &Loop, index: VarId, start: &Expr) -> bool {
        let Some(init) = &looped.init else { return false };
        let assigned = self.text(Span { end: start.span.start, ..init.span }).and_then(|text| {
            text.trim_end_matches(|c: char| c == '(' || c.is_whitespace()).strip_suffix('=')
        });
        let keyword = self.text(Span { end: init.span.start, ..looped.span });
        assigned
            .is_some_and(|target| target.trim_end().ends_with(&self[index].name) && !target.starts_with('('))
            && keyword.is_some_and(|text| text.matches('(').count() <= 1)
    }

    /// GCC takes neither parentheses around a test nor a cast of the index.
    pub fn is_plain_test(&self, condition: &Expr, index: VarId) -> bool {
        let ExprKind::Binary(_, left, right) = &condition.without_casts().kind else { return false };
        let is_index = |side: &Expr| {
            self.is_written_as(side.span, &self[index].name)
                && (side.span.start == condition.span.start || side.span.end == condition.span.end)
        };
        self.is_bare_part(condition) && (is_index(left) || is_index(right))
    }

    /// It follows a semicolon of a `for` header, with no parentheses around it.
    pub fn is_bare_part(&self, part: &Expr) -> bool {
        let bytes = &self[part.span.file].bytes;
        let mut before = bytes.get(..part.span.start as usize).unwrap_or_default().trim_ascii_end();
        while let Some(continued) = before.strip_suffix(b"\\") {
            before = continued.trim_ascii_end();
        }
        part.verbatim && before.ends_with(b";") && bytes.get(part.span.start as usize) != Some(&b'(')
    }

    /// The step without parentheses around it. `None` if it has the index in some, which OpenMP does not take.
    pub fn quote_step(&self, step: &Expr, index: VarId) -> Option<Quote> {
        let text = self.quote(step)?.text;
        let inside = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        let text = inside.filter(|it| !it.contains(['(', ')'])).unwrap_or(&text);
        let is_enclosed =
            text.split('(').skip(1).any(|inside| words(inside).next() == Some(&self[index].name));
        (!is_enclosed).then(|| Quote::loose(text))
    }

    /// The update and its semicolon are the whole statement, with no macro around it, as `omp atomic` needs.
    pub fn is_bare_statement(&self, stmt: &Stmt, expr: &Expr) -> bool {
        let ExprKind::Update { target, .. } = &expr.kind else { return false };
        expr.verbatim
            && target.verbatim
            && (target.span.start == expr.span.start || target.span.end == expr.span.end)
            && expr.span.start == stmt.span.start
            && self.text(stmt.span).is_some_and(|text| text.ends_with(';') && !text.starts_with('('))
    }

    /// A block that is no list of declarations, and that no macro opens.
    pub fn has_braces(&self, block: &Stmt) -> bool {
        self[block.span.file].bytes.get(block.span.start as usize) == Some(&b'{')
    }

    /// Its `;` or `}` is its own, and not a macro's.
    pub fn is_terminated(&self, stmt: &Stmt) -> bool {
        matches!(self[stmt.span.file].bytes.get(stmt.span.range()), Some([.., b';' | b'}']))
    }

    /// Braces can go around a branch of this `if`: no macro writes its ends, and no attribute stands before it.
    pub fn can_be_braced(&self, choice: &Stmt, branch: &Stmt) -> bool {
        let head = self.text(Span { end: branch.span.start, ..choice.span });
        head.is_some_and(|text| text.starts_with("if") && !text.trim_end().ends_with("]]"))
            && self.is_terminated(branch)
    }

    /// The block's first line, `#define`s aside, starts with this comment.
    pub fn opens_with_comment(&self, block: &Stmt, start: &str) -> bool {
        let bytes = self[block.span.file].bytes.get(block.span.range());
        let inside = bytes.and_then(|it| it.strip_prefix(b"{")).unwrap_or_default();
        let mut lines = inside.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"#define"));
        first.is_some_and(|line| line.starts_with(start.as_bytes()))
    }

    /// The last line before the code, `#if`s aside, is this comment.
    pub fn follows_comment(&self, code: Span, comment: &str) -> bool {
        let before = self[code.file].bytes.get(..code.start as usize).unwrap_or_default();
        let mut lines = before.rsplit(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        lines.find(|line| !line.is_empty() && !line.starts_with(b"#if")) == Some(comment.as_bytes())
    }

    /// Only white space and comments lie between them. A preprocessor line leaves no statement there.
    pub fn are_adjacent(&self, first: Span, second: Span) -> bool {
        let between = self[first.file].bytes.get(first.end as usize..second.start as usize);
        first.file == second.file && between.is_some_and(|bytes| Outline::of(bytes).lines.is_empty())
    }

    /// From a declared name to the end of the line on which its declaration ends, if a directive can follow there.
    pub fn rest_of_declaration(&self, name: Span) -> Option<Range<usize>> {
        static REST: LazyLock<Regex> = LazyLock::new(|| {
            let comment = r"/\*[^*\r\n]*\*/|//[^\\\r\n]*";
            let declarators = format!(r"(?:[\w\s\[\]()*+\-,=.]|/[\w (]|\{{[\w\s.]*\}}|{comment})*?");
            Regex::new(&format!(r"(?-u)\A(\w{declarators};[ \t]*(?:{comment})?[ \t]*)\r?\n"))
                .expect("the pattern is valid")
        });
        let (start, bytes) = (name.start as usize, &self[name.file].bytes);
        let line = bytes.get(..start)?.rsplit(|&byte| byte == b'\n').next()?;
        let length = REST.captures(bytes.get(start..)?)?.get(1)?.len();
        let is_whole = bytes.get(name.range())?.iter().all(|&it| it.is_ascii_alphanumeric() || it == b'_');
        (is_whole && !line.contains(&b'#')).then_some(start..start + length)
    }

    /// From `for` to the parenthesis after the step, unless the preprocessor has a part in that.
    pub fn header_of(&self, looped: &Loop) -> Option<Span> {
        let step = looped.step.as_ref().filter(|it| it.verbatim)?.span;
        let after = self[step.file].bytes.get(step.end as usize..)?;
        let rest = after.trim_ascii_start().strip_prefix(b")")?;
        let header = Span { end: step.end + (after.len() - rest.len()) as u32, ..looped.span };
        (!self.has_directives(header)).then_some(header)
    }

    /// What a call's text starts with, if that is a name, perhaps qualified, and no macro's.
    pub fn name_in_call(&self, call: &Expr) -> Option<Span> {
        let ExprKind::Call { callee: Callee::External { name, .. }, .. } = &call.kind else { return None };
        let (written, _) =
            self.text(call.span).filter(|it| call.verbatim && it.ends_with(')'))?.split_once('(')?;
        let bare = |it: &str| it.trim_start_matches("::").trim_start_matches("std::").trim_end().to_owned();
        (bare(written) == bare(name))
            .then(|| Span { end: call.span.start + written.len() as u32, ..call.span })
    }

    /// A `.` follows it.
    pub fn is_called_on(&self, object: Span) -> bool {
        self[object.file]
            .bytes
            .get(object.end as usize..)
            .is_some_and(|it| it.trim_ascii_start().starts_with(b"."))
    }

    /// A `break`, `return` or `goto` that no macro writes.
    pub fn is_plain_jump(&self, jump: Span) -> bool {
        self.text(jump).is_some_and(|text| {
            matches!(words(text).next(), Some("break" | "return" | "goto")) && text.ends_with(';')
        }) && !self.has_directives(jump)
    }

    /// Those of `__func__` and its like that the user's files have.
    pub fn written_function_names(&self) -> Vec<&'static str> {
        let is_written = |name: &&str| {
            self.files.iter().any(|file| file.bytes.windows(name.len()).any(|word| word == name.as_bytes()))
        };
        OWN_NAME.into_iter().filter(is_written).collect()
    }

    /// Where the user's files use what no macro can redirect, since a default argument evaluates it.
    pub fn query_of_a_caller_s_name(&self) -> Option<Span> {
        self.files.iter().zip(0..).filter(|(file, _)| !file.system).find_map(|(file, id)| {
            let find = |name: &str| file.bytes.windows(name.len()).position(|word| word == name.as_bytes());
            let start = ["__builtin_FUNCTION", ".function_name()"].into_iter().find_map(find)? as u32;
            Some(Span { file: FileId(id), start, end: start + 1 })
        })
    }

    /// A constant that is written as a number, and not by a name whose value the tree has in its place.
    pub fn is_literal(&self, constant: &Expr) -> bool {
        self.text(constant.span).is_some_and(|text| text.parse::<f64>().is_ok())
    }

    /// The body declares a macro, a type or an enumerator, of which the tree has no trace.
    pub fn declares_untraced_names(&self, looped: &Loop) -> bool {
        self.directives_in(looped.span).any(|it| it.starts_with(b"define"))
            || self.mentions.has_untraced_declaration(looped.body.span)
    }

    pub fn has_directives(&self, span: Span) -> bool {
        self.directives_in(span).next().is_some()
    }

    /// No `#if` starts or ends inside it alone.
    pub fn has_whole_conditionals(&self, span: Span) -> bool {
        let depth = self.directives_in(span).try_fold(0usize, |depth, directive| match directive {
            [b'i', b'f', ..] => Some(depth + 1),
            [b'e', b'n', b'd', ..] => depth.checked_sub(1),
            [b'e', b'l', ..] => (depth > 0).then_some(depth),
            _ => Some(depth),
        });
        depth == Some(0)
    }

    /// Each line of the preprocessor, after its `#`.
    fn directives_in(&self, span: Span) -> impl Iterator<Item = &[u8]> {
        let lines = self[span.file].bytes.get(span.range()).unwrap_or_default().split(|&byte| byte == b'\n');
        lines.filter_map(|line| Some(line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start()))
    }

    /// The names that a macro of the program can bring into a file which does not show them.
    pub fn names_in_macros(&self) -> BTreeSet<String> {
        let lines = self.files.iter().flat_map(|file| Outline::of(&file.bytes).lines);
        let definitions = lines.filter(|line| line.changed_macro().is_some());
        definitions.flat_map(|line| words(&line.text).map(str::to_owned).collect_vec()).collect()
    }
}
