//! Where a definition can take an attribute.

use super::short_name;
use crate::ir::words::is_listed;
use crate::ir::words::words;
use crate::ir::{Function, Outline, Program, Span};

/// They may clash with a second version of the function, or mean that its heading is not all here.
const SPECIAL: &str =
    "__attribute__ __attribute __declspec constexpr consteval virtual requires try asm __asm__";

impl Program {
    /// The first byte after any template parameters. `None` for a heading that a macro writes, or that has attributes.
    pub fn place_for_an_attribute(&self, function: &Function) -> Option<usize> {
        let span = Span { end: function.body.span.start, ..function.span };
        let text = self.text(span).filter(|_| function.span.contains(function.body.span))?;
        let heading = without_template_parameters(text)?;
        let name = short_name(function).split('<').next()?;
        let before = self[span.file].bytes.get(..span.start as usize)?;
        let has_versions = before
            .rsplit(|&it| matches!(it, b';' | b'}'))
            .next()
            .is_some_and(|lead| words(&String::from_utf8_lossy(lead)).any(|it| it == "target_clones"));
        let is_plain = words(heading).any(|it| it == name)
            && !words(heading).any(|it| is_listed(SPECIAL, it))
            && !heading.contains(['#', '\\'])
            && !heading.contains("[[")
            && self.has_braces(&function.body);
        (is_plain && !has_versions).then(|| span.end as usize - heading.len())
    }

    /// Every build that reads its heading reads its end, and it does not ask for its own name.
    pub fn can_be_renamed(&self, function: &Function) -> bool {
        let Some(text) = self.text(function.span) else { return false };
        let outline = Outline::of(text.as_bytes());
        let is_conditional = |name: &str| name.starts_with("if") || name.starts_with("el") || name == "endif";
        let mut directives =
            outline.lines.iter().enumerate().filter_map(|(at, it)| Some((at, it.directive()?.0)));
        let in_macros = self.names_in_macros();
        directives.all(|(at, name)| {
            !is_conditional(name) || outline.conditionals.iter().any(|it| it.lines().contains(&at))
        }) && !super::OWN_NAME.iter().any(|name| self.may_name(function, function.span, name, &in_macros))
    }
}

fn without_template_parameters(heading: &str) -> Option<&str> {
    if words(heading).next() != Some("template") {
        return Some(heading);
    }
    let mut depth = 0;
    let end = heading.find(|it| {
        depth += i32::from(it == '<') - i32::from(it == '>');
        it == '>' && depth == 0
    })?;
    without_template_parameters(heading[end + 1..].trim_start())
}
