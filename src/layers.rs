//! Keeps the layers of `docs/code.md`, by reading the imports of every source file but the tests.

use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;
use regex::Regex;
use std::collections::BTreeMap;
use std::path::Path;

/// A module knows only those before it.
const LAYERS: &str = "store project ir frontend isl facts analysis transform codebase patch trial learn tune report compile doctor cli";
/// What a module must not know, though it comes earlier.
const HIDDEN: [(&str, &str); 6] = [
    ("facts", "frontend isl project"),
    ("analysis", "frontend project"),
    ("transform", "analysis frontend"),
    ("trial", "analysis facts patch"),
    ("learn", "analysis facts transform patch trial"),
    ("report", "analysis"),
];

type Name = Vec<String>;

struct Module {
    code: String,
    imports: Vec<Name>,
}

fn read(folder: &Path, name: &[String], found: &mut BTreeMap<Name, Module>) {
    let tests = Regex::new(r"#\[cfg\(test\)\]\nmod \w+ \{").unwrap();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = if matches!(&*stem, "mod" | "lib") {
            name.to_vec()
        } else {
            [name, std::slice::from_ref(&stem)].concat()
        };
        if matches!(&*stem, "tests" | "generated" | "fuzz" | "layers" | "main") {
            continue;
        } else if path.is_dir() {
            read(&path, &own, found);
        } else if path.extension().is_some_and(|it| it == "rs") {
            let text = std::fs::read_to_string(path).unwrap();
            let text = tests.split(&text).next().unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).join("\n");
            found.insert(own, Module { imports: imports(&code), code });
        }
    }
}

/// The paths of its `use` lines, and those that its code spells out.
fn imports(code: &str) -> Vec<Name> {
    let lines = Regex::new(r"(?m)^\s*(?:pub(?:\(\w+\))? )?use ([\w:]+)(?:\{([^;]*)\}|(\*))?;").unwrap();
    let spelt = Regex::new(r"\b(?:crate|super)(?:::\w+)+").unwrap();
    let mut paths =
        spelt.find_iter(&lines.replace_all(code, "")).map(|it| it.as_str().to_owned()).collect_vec();
    for line in lines.captures_iter(code) {
        let items = line.get(2).or(line.get(3)).map_or("", |it| it.as_str());
        paths.extend(items.split(',').map(|item| format!("{}{}", &line[1], item.trim())));
    }
    let parts = |path: &String| path.split("::").filter(|it| *it != "self").map(str::to_owned).collect();
    paths.iter().filter(|path| !path.ends_with(':')).map(parts).collect()
}

/// The module that defines what a path names, through any `pub use`.
fn resolve(modules: &BTreeMap<Name, Module>, from: &[String], path: &[String]) -> Option<Name> {
    let mut at = from.to_vec();
    for (position, part) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(part)].concat();
        match part.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            _ if modules.contains_key(&child) => at = child,
            _ if position == 0 => return None,
            "*" => {}
            _ => {
                let defines = |module: &Name| {
                    let kinds = ["struct", "enum", "fn", "type", "const", "trait"];
                    let words = modules[module].code.split(|c: char| !c.is_alphanumeric() && c != '_');
                    words.tuple_windows().any(|(kind, name)| kinds.contains(&kind) && name == part)
                };
                let passed_on =
                    modules[&at].imports.iter().find_map(|import| match import.last()?.as_str() {
                        "*" => resolve(modules, &at, import).filter(defines),
                        name if name == part => resolve(modules, &at, import),
                        _ => None,
                    });
                return passed_on.or(Some(at));
            }
        }
    }
    Some(at)
}

fn modules() -> BTreeMap<Name, Module> {
    let mut found = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut found);
    found
}

/// Who imports from whom. A module and its own children are free to know each other.
fn edges() -> Vec<(String, String)> {
    let modules = modules();
    let all = modules.iter().flat_map(|(from, module)| {
        module.imports.iter().filter_map(|path| resolve(&modules, from, path)).map(move |to| (from, to))
    });
    let apart = all.filter(|(from, to)| !to.starts_with(from));
    apart.map(|(from, to)| (from.join("/"), to.join("/"))).unique().collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let edges = edges();
    assert!(edges.contains(&("transform/c".into(), "facts/expression".into())), "imports are not resolved");
    let graph = DiGraphMap::<&str, ()>::from_edges(edges.iter().map(|(from, to)| (&**from, &**to)));
    let circles =
        petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|files| files.len() > 1).collect_vec();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_module_knows_only_those_above_it() {
    let top = |file: &str| file.split('/').next().unwrap().to_owned();
    let rank = |module: &str| {
        LAYERS.split(' ').position(|it| it == module).unwrap_or_else(|| panic!("{module} has no layer"))
    };
    let is_forbidden = |(from, to): &(String, String)| {
        let (from, to) = (top(from), top(to));
        rank(&to) > rank(&from)
            || HIDDEN.iter().any(|(it, hidden)| *it == from && hidden.split(' ').contains(&&*to))
    };
    let forbidden = edges().into_iter().filter(is_forbidden).collect_vec();
    assert!(forbidden.is_empty(), "{forbidden:#?}");
}

/// Others may read a plain temporary folder, and nothing removes it after a kill.
#[test]
fn only_the_store_makes_temporary_folders() {
    let makes_one =
        |module: &Module| module.code.lines().any(|it| it.contains("tempdir") && !it.contains("unwrap()"));
    let makers =
        modules().into_iter().filter(|(_, module)| makes_one(module)).map(|(name, _)| name.join("/"));
    assert_eq!(makers.collect_vec(), ["store/private"]);
}

/// The front end says what code means, and `ir/written` how it is laid out.
#[test]
fn the_analysis_reads_no_source_text_and_no_spelling_of_a_type() {
    let reading = Regex::new(
        r"(?x) \.text\b | (\]|\bfile)\s*\.bytes\b | \b(Outline|SourceFile|Regex|regex::|type_name|words\(|split_list)
        | \.record\s*\.(starts_with|ends_with|contains|strip_|r?split|r?find)",
    )
    .unwrap();
    let (modules, mut found) = (modules(), Vec::new());
    for (name, module) in modules.iter().filter(|(name, _)| name.first().is_some_and(|it| it == "analysis")) {
        found
            .extend(reading.find_iter(&module.code).map(|it| format!("{}: {}", name.join("/"), it.as_str())));
    }
    assert!(reading.is_match(&modules[&vec!["ir".to_owned(), "written".to_owned()]].code));
    assert!(found.is_empty(), "{found:#?}");
}
