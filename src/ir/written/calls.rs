//! How calls and the headings of functions are spelt.

use super::Quote;
use crate::ir::words::{is_listed, words};
use crate::ir::{Expr, ExprKind, FileId, Function, Outline, Program, Span, VarId};
use itertools::Itertools;
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

/// A copy under another name would not mean the same, or would not compile.
const SPECIAL: &str = "template virtual friend constexpr consteval auto extern operator typename";
const STORAGE: &str = "static inline";
const NUMBERS: &str = "signed unsigned char short int long float double bool _Bool size_t";

/// Where a function's name is written before its arguments or parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Naming {
    pub name: Range<usize>,
    /// Just after the opening parenthesis.
    pub list: usize,
    /// Up to the closing one, where the list is empty or says `void`.
    pub empty: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    pub naming: Naming,
    /// For a function template, its `template <...>`.
    pub template: Option<Range<usize>>,
    pub is_static: bool,
    pub is_inline: bool,
    /// Where it is a number that is written in keywords.
    pub result: Option<Quote>,
}

/// Comments, literals, and parentheses with the word before an opening one.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\\n])+'|//[^\n]*|/\*.*?\*/|(\w*)\s*\(|\)"#)
        .expect("the pattern is valid")
});

/// The class before the name of a method.
static QUALIFIER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:\w+\s*::\s*)+\z").expect("the pattern is valid"));
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\A(template\s*<\s*\w[\w\s,:=]*>)\s*\z").expect("the pattern is valid")
});

impl Program {
    /// The parentheses that are open at the end of the text.
    fn open_parentheses(&self, span: Span) -> Vec<Naming> {
        let (mut open, start) = (Vec::new(), span.start as usize);
        for token in TOKENS.captures_iter(self[span.file].bytes.get(span.range()).unwrap_or_default()) {
            match token.get(1).zip(token.get(0)) {
                Some((word, all)) => {
                    let name = start + word.start()..start + word.end();
                    open.push(Naming { name, list: start + all.end(), empty: None })
                }
                None if &token[0] == b")" => _ = open.pop(),
                None => {}
            }
        }
        open
    }

    /// For text that ends with the list of this function.
    fn naming(&self, span: Span, function: &Function) -> Option<Naming> {
        let (bytes, end) = (&self[span.file].bytes, span.end.checked_sub(1)?);
        let last = self.open_parentheses(Span { end, ..span }).into_iter().exactly_one().ok()?;
        let is_empty = matches!(bytes.get(last.list..end as usize)?.trim_ascii(), b"" | b"void");
        (bytes.get(end as usize) == Some(&b')')
            && bytes[last.name.clone()] == *short_name(function).as_bytes())
        .then(|| Naming { empty: is_empty.then_some(end as usize), ..last })
    }

    pub fn naming_in_call(&self, call: &Expr, callee: &Function) -> Option<Naming> {
        self.naming(call.span, callee).filter(|_| call.verbatim)
    }

    /// The call leaves out an argument whose default stands on another declaration than the callee's definition.
    pub fn takes_a_declared_default(&self, call: &Expr, callee: &Function) -> bool {
        let ExprKind::Call { arguments, .. } = &call.kind else { return false };
        // A copy of a method gets a copy of its declaration too.
        let naming = self.naming_in_call(call, callee).filter(|_| callee.in_class.is_none());
        let Some(naming) = naming else { return false };
        let list = Span { start: naming.list as u32, end: call.span.end - 1, ..call.span };
        let has_a_default = |parameter: VarId| {
            let name = self[parameter].span;
            self[name.file]
                .bytes
                .get(name.end as usize..)
                .is_some_and(|it| it.trim_ascii_start().starts_with(b"="))
        };
        let is_left_out = |it: &Expr| !list.contains(it.span) || it.span.start == it.span.end;
        let passed = callee.parameters.iter().zip(arguments).filter(|(it, _)| self[**it].name != "this");
        { passed }.any(|(&it, argument)| is_left_out(argument) && !has_a_default(it))
    }

    /// A macro may turn its argument into a string, or evaluate it twice.
    pub fn is_in_a_macro_call(&self, function: &Function, place: Span) -> bool {
        let (macros, bytes) = (&self[function.unit].macros, &self[place.file].bytes);
        let is_a_macro =
            |it: &Naming| macros.iter().any(|own| *own.name.as_bytes() == bytes[it.name.clone()]);
        !function.body.span.contains(place)
            || self.open_parentheses(Span { end: place.start, ..function.body.span }).iter().any(is_a_macro)
    }

    /// `None` unless it is a result type, a name and parameters, so that a copy can follow it under another name.
    pub fn heading_of(&self, function: &Function) -> Option<Heading> {
        let body = &function.body;
        (function.span.contains(body.span) && self.has_braces(body) && self.is_terminated(body))
            .then_some(())?;
        self.heading(Span { end: body.span.start, ..function.span }, function)
    }

    /// The same for a method's declaration in its class, which must be all of a statement.
    pub fn heading_in_class(&self, function: &Function) -> Option<Heading> {
        let span = function.in_class.filter(|it| !self[it.file].system && !function.instantiated)?;
        (self[span.file].bytes.get(span.end as usize) == Some(&b';')).then(|| self.heading(span, function))?
    }

    /// That which stands just before the text. Its parameters must be plain ones.
    fn template_before(&self, span: Span) -> Option<Range<usize>> {
        let before = self[span.file].bytes.get(..span.start as usize)?;
        let start = before.windows(8).rposition(|it| it == b"template")?;
        let is_in_a_comment = before[..start].rsplit(|&it| it == b'\n').next()?.contains(&b'/');
        let length = TEMPLATE.captures(&before[start..]).filter(|_| !is_in_a_comment)?[1].len();
        Some(start..start + length)
    }

    fn heading(&self, span: Span, function: &Function) -> Option<Heading> {
        let text = self.text(span)?;
        let length = text.rfind(')')? + 1;
        let naming = self.naming(Span { end: span.start + length as u32, ..span }, function)?;
        let (before, after) = (&text[..naming.name.start - span.start as usize], &text[length..]);
        let qualifier = QUALIFIER.find(before.as_bytes()).filter(|_| function.in_class.is_some());
        let before = &before[..qualifier.map_or(before.len(), |it| it.start())];
        let is_plain = before.ends_with(|it: char| it.is_whitespace() || it == '*')
            && !before.trim_end().ends_with("::")
            && before
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it.is_whitespace() || "_*:<>,".contains(it))
            && !words(before).any(|it| is_listed(SPECIAL, it))
            && after.split_whitespace().all(|it| is_listed("const noexcept", it));
        let result = before.split_whitespace().filter(|it| !is_listed(STORAGE, it)).collect_vec();
        let is_a_number = !result.is_empty() && result.iter().all(|it| is_listed(NUMBERS, it));
        is_plain.then(|| Heading {
            naming,
            template: self.template_before(span).filter(|_| function.instantiated),
            is_static: words(before).contains(&"static"),
            is_inline: before.to_lowercase().contains("inline"),
            result: is_a_number.then(|| Quote::name(&result.join(" "))),
        })
    }

    /// The text may use this name by itself, and not as a member. So may a macro in it.
    pub fn may_name(
        &self,
        function: &Function,
        span: Span,
        name: &str,
        in_macros: &BTreeSet<String>,
    ) -> bool {
        let Some(text) = self.text(span) else { return true };
        let is_a_macro = |word: &str| self[function.unit].macros.iter().any(|it| it.name == word);
        let without_members = text.replace("-->", " ").replace("->", " _").replace('.', " _");
        words(&without_members).contains(&name) || in_macros.contains(name) && words(text).any(is_a_macro)
    }

    /// A copy after it would read the same. Its only preprocessor lines define macros, before any use of their names.
    pub fn reads_the_same_again(&self, function: &Function) -> bool {
        let lines =
            Outline::of(self[function.span.file].bytes.get(function.span.range()).unwrap_or_default()).lines;
        lines.iter().enumerate().filter(|(_, line)| line.directive().is_some()).all(|(at, line)| {
            let is_new = |name: &str| !lines[..at].iter().any(|it| words(&it.text).contains(&name));
            words(&line.text).next() == Some("define")
                && words(&line.text)
                    .nth(1)
                    .is_some_and(|it| is_new(it) && !self.is_in_an_earlier_macro(function, it))
        })
    }

    fn is_in_an_earlier_macro(&self, function: &Function, name: &str) -> bool {
        self.files.iter().zip(0..).any(|(file, id)| {
            let end = if FileId(id) == function.span.file {
                function.span.start as usize
            } else {
                file.bytes.len()
            };
            let lines = Outline::of(file.bytes.get(..end).unwrap_or_default()).lines;
            lines
                .iter()
                .filter(|it| it.changed_macro().is_some())
                .any(|it| words(&it.text).skip(2).contains(&name))
        })
    }

    /// Its file gives some names the linkage of C, which a declaration in another file would have to repeat.
    pub fn has_c_linkages(&self, function: &Function) -> bool {
        self[function.span.file].bytes.windows(10).any(|it| it == b"extern \"C\"")
    }
}

pub fn short_name(function: &Function) -> &str {
    function.name.rsplit("::").next().unwrap_or_default()
}
