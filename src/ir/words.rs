//! Splits pragmas and other short pieces of C into their parts.

/// The names and numbers in a piece of C text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The items of a list, split at the commas outside any brackets.
pub fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        depth == 0 && c == ','
    };
    list.split(is_separator).map(str::trim).collect()
}

pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Whether the text looks tighter than any operator. A name in capitals may be a macro that lacks its parentheses.
pub fn binds_tightly(text: &str) -> bool {
    let plain = text.replace("->", ".").replace("()", "");
    plain.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_.[]".contains(c))
}

/// Whether the name is in a list of names with white space between them.
pub fn is_listed(list: &str, name: &str) -> bool {
    // Most names are in no list, and a search of the text tells that sooner.
    list.contains(name) && list.split_ascii_whitespace().any(|it| it == name)
}
