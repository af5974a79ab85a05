//! The symbols that the linker is told to replace, by `--wrap` and `--defsym`.

use super::{Link, Project};
use itertools::Itertools;

impl Project {
    /// Each with the symbol that its uses get.
    pub fn redirected_symbols(&self, links: &[Link]) -> Vec<(String, String)> {
        let lines =
            self.units.iter().map(|unit| &unit.link_flags).chain(links.iter().map(|link| &link.words));
        lines.unique().flat_map(|words| redirected_by(words)).unique().collect()
    }
}

fn redirected_by(words: &[String]) -> Vec<(String, String)> {
    let pieces =
        words.iter().flat_map(|word| word.split([',', '='])).filter(|it| !matches!(*it, "-Wl" | "-Xlinker"));
    let redirection = |(flag, name, value): (&str, &str, &str)| match flag {
        "--wrap" | "-wrap" => Some((name.to_owned(), format!("__wrap_{name}"))),
        "--defsym" | "-defsym" => Some((name.to_owned(), value.to_owned())),
        _ => None,
    };
    pieces.chain([""]).tuple_windows().filter_map(redirection).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_read() {
        let words =
            shlex::split("-lm -Wl,-z,now,--defsym=a=b -Xlinker --wrap -Xlinker c -Wl,-wrap,d").unwrap();
        let found = redirected_by(&words).into_iter().map(|(from, to)| format!("{from}>{to}")).join(" ");
        assert_eq!(found, "a>b c>__wrap_c d>__wrap_d");
    }
}
