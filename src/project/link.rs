//! One link line of the project's build, taken apart.

use super::unit::{normalized, without_launchers};
use std::path::{Path, PathBuf};

/// With its own name in it, a trial's library would be looked up where the user's lies.
const DROPPED_PREFIXES: &[&str] = &["-Wl,-soname", "-Wl,--dependency-file", "-Wl,-Map"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Program,
    SharedLibrary,
    Archive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub product: Product,
    pub output: PathBuf,
    pub directory: PathBuf,
    /// The compiler or the archiver.
    pub tool: String,
    /// The inputs and flags, in order.
    pub words: Vec<String>,
}

impl Link {
    /// `None` for a command that links nothing.
    pub fn new(directory: &Path, line: &[String]) -> Option<Self> {
        let (tool, rest) = without_launchers(line).split_first()?;
        let is_archiver = tool.rsplit('/').next()?.split('-').any(|part| part == "ar");
        let (product, output, words) = match rest {
            [_mode, output, members @ ..] if is_archiver => (Product::Archive, output, members.to_vec()),
            _ if rest.iter().any(|word| word == "-c") => return None,
            _ => {
                let at = rest.iter().position(|word| word == "-o")?;
                let shared = rest.iter().any(|word| word == "-shared");
                let product = if shared { Product::SharedLibrary } else { Product::Program };
                (product, rest.get(at + 1)?, [&rest[..at], &rest[at + 2..]].concat())
            }
        };
        let kept = words.into_iter().filter(|word| !DROPPED_PREFIXES.iter().any(|it| word.starts_with(it)));
        Some(Self {
            product,
            output: normalized(&directory.join(output)),
            directory: directory.to_owned(),
            tool: tool.clone(),
            words: kept.flat_map(with_archives_apart).collect(),
        })
    }

    /// The file that one of its words would name.
    pub fn file(&self, word: &str) -> PathBuf {
        normalized(&self.directory.join(word))
    }

    /// Those of `all` that it needs, each after its own, and last itself.
    pub fn with_its_libraries<'a>(&'a self, all: &'a [Self]) -> Vec<&'a Self> {
        fn visit<'a>(link: &'a Link, all: &'a [Link], seen: &mut Vec<&'a Path>, order: &mut Vec<&'a Link>) {
            seen.push(&link.output);
            for input in link.words.iter().map(|word| link.file(word)) {
                if let Some(library) =
                    all.iter().find(|it| it.output == input && !seen.contains(&&*it.output))
                {
                    visit(library, all, seen, order);
                }
            }
            order.push(link);
        }
        let mut order = Vec::new();
        visit(self, all, &mut Vec::new(), &mut order);
        order
    }
}

/// An archive inside `-Wl,--whole-archive,liba.a` becomes a word of its own, so that a trial can replace it.
fn with_archives_apart(word: String) -> Vec<String> {
    let is_archive = |piece: &str| piece.ends_with(".a") && !piece.starts_with('-');
    match word
        .strip_prefix("-Wl,")
        .filter(|list| list.starts_with("--whole") && list.split(',').any(is_archive))
    {
        Some(list) => {
            list.split(',').map(|it| if is_archive(it) { it.into() } else { format!("-Wl,{it}") }).collect()
        }
        None => vec![word],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(line: &str) -> Option<Link> {
        Link::new(Path::new("/b/sub"), &shlex::split(line).unwrap())
    }

    #[test]
    fn libraries_come_before_what_needs_them() {
        let all = [
            "ccache cc m.o -o app -Wl,--whole-archive,liba.a,--no-whole-archive ../libs.so.1 -lz",
            "cc -shared -Wl,-soname,libs.so s.o sub/liba.a -o ../libs.so.1",
            "/usr/bin/llvm-ar-19 qc liba.a a.o",
            "ar qc libunused.a u.o",
        ];
        let all = all.map(|line| link(line).unwrap());
        let products: Vec<_> = all[0].with_its_libraries(&all).iter().map(|link| link.product).collect();
        assert_eq!(products, [Product::Archive, Product::SharedLibrary, Product::Program]);
        assert_eq!(all[1].words, ["-shared", "s.o", "sub/liba.a"]);
    }

    #[test]
    fn other_commands_are_no_links() {
        for line in ["cc -c a.c -o a.o", "ranlib liba.a", ":", "cc a.o -o", ""] {
            assert_eq!(link(line), None);
        }
    }
}
