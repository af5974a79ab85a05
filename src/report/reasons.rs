//! What each code means. The text is the manual's page.

const PAGE: &str = include_str!("../../docs/reasons.md");

/// Each code with its section.
pub fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    PAGE.split("\n## ")
        .skip(1)
        .filter_map(|it| it.split_once("\n\n"))
        .map(|(code, text)| (code, text.trim_end()))
}

pub fn section(code: &str) -> Option<&'static str> {
    sections().find(|it| it.0 == code).map(|it| it.1)
}

/// The first paragraph, on one line.
pub fn meaning(code: &str) -> Option<String> {
    Some(section(code)?.split("\n\n").next()?.replace('\n', " "))
}

/// For a terminal.
pub fn explanation(code: &str) -> Option<String> {
    let (mut text, mut is_code) = (String::new(), false);
    for line in section(code)?.lines() {
        is_code ^= line.starts_with("```");
        text += &match line.strip_prefix("> ") {
            _ if line.starts_with("```") => continue,
            Some(advice) => format!("To free such a loop, {advice}:\n"),
            None => format!("{}{line}\n", if is_code { "    " } else { "" }),
        };
    }
    Some(text)
}

#[cfg(test)]
mod tests;
