//! The other builds that a patch will meet: by the other of GCC and Clang, with and without `NDEBUG`, and without
//! OpenMP.
//! A unit is parsed again only where one of them may read it otherwise.

use super::branches::{Finding, Reading};
use super::dialect::{differ, feature_test_in_code, reserved_names};
use super::flags::Flags;
use super::link::{self, Object};
use super::{Parser, Request};
use crate::ir::{Conditional, Outline, Program, SourceFile, tells_the_compiler, words};
use crate::project::{Answers, CompileLine};
use itertools::Itertools;
use rayon::prelude::*;
use regex::bytes::Regex;
use std::sync::LazyLock;

const CLANGS: [&str; 2] = ["clang-19", "clang"];
const GCCS: [&str; 1] = ["gcc"];

/// The program as another build reads it.
pub struct Variant {
    /// Such as `with Clang`.
    pub name: String,
    /// A test for `#if` that fails in that build and holds in the project's own, if there is one.
    pub avoided_by: Option<String>,
    /// `None` where it may differ, and cannot be read.
    pub program: Option<Program>,
}

#[derive(Clone, Copy)]
struct Variation {
    /// By the compiler that is not the project's.
    rival: bool,
    switch: Option<Switch>,
}

/// A macro that a build defines or leaves out.
#[derive(Clone, Copy)]
struct Switch {
    name: &'static str,
    is_defined: bool,
    /// Matches a file that may follow it.
    followers: &'static LazyLock<Regex>,
}

static SWITCHES: [Switch; 4] = [
    Switch { name: "NDEBUG", is_defined: false, followers: &ASSERTING },
    Switch { name: "NDEBUG", is_defined: true, followers: &ASSERTING },
    Switch { name: "_OPENMP", is_defined: false, followers: &TESTING_OPENMP },
    // GCC defines it with `-fopenmp` or `-pthread`.
    Switch { name: "_REENTRANT", is_defined: false, followers: &TESTING_THREADS },
];
/// Libraries wrap `assert` in macros of their own.
static ASSERTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\bNDEBUG\b|(?i:\w*assert\w*)\s*\("));
static TESTING_OPENMP: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\b_OPENMP\b"));
static TESTING_THREADS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\b_REENTRANT\b"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl Switch {
    fn flag(self) -> String {
        format!("-{}{}", if self.is_defined { 'D' } else { 'U' }, self.name)
    }

    fn may_change(self, parser: &Parser, (request, object): &Parsed) -> bool {
        let is_defined = match parser.ask(&request.line) {
            Some(answers) => answers.macros.contains_key(self.name),
            None => object.unit.settings.iter().any(|it| it.starts_with(&format!("-D{}=", self.name))),
        };
        let follows = |file: &SourceFile| {
            self.followers.find_iter(&file.bytes).any(|found| !found.as_bytes().starts_with(b"static_"))
        };
        let by_vendor = self.name == "NDEBUG" && object.unit.has_vendor_assertions;
        is_defined != self.is_defined && (by_vendor || object.files.iter().any(follows))
    }

    /// A test of the macro would then tell about one file, and not about the build.
    fn is_set_by(self, file: &SourceFile) -> bool {
        self.followers.is_match(&file.bytes)
            && Outline::of(&file.bytes).lines.iter().any(|line| line.changed_macro() == Some(self.name))
    }
}

enum Outcome {
    Same,
    Differs(Box<Object>),
    Unreadable,
}

type Parsed<'a> = (&'a Request, &'a Object);

pub fn find(parser: &Parser, units: &[Parsed]) -> Vec<Variant> {
    let switches = [None].into_iter().chain(SWITCHES.map(Some));
    let variations = [false, true].into_iter().cartesian_product(switches).skip(1);
    variations.filter_map(|(rival, switch)| Variation { rival, switch }.variant(parser, units)).collect()
}

/// What the line may be for the other of GCC and Clang, the closest first.
pub fn rival_lines(line: &CompileLine, own: &Answers) -> Vec<CompileLine> {
    let Ok(Flags { portable, .. }) = Flags::new(line, Some(own)) else { return Vec::new() };
    let for_any_machine = portable.iter().filter(|flag| !flag.starts_with("-m")).cloned().collect_vec();
    let compilers = if own.is_clang() { &GCCS[..] } else { &CLANGS };
    let lines = compilers.iter().cartesian_product([portable, for_any_machine]);
    lines.map(|(compiler, flags)| line.changed(compiler, flags)).unique().collect()
}

impl Variation {
    fn variant(self, parser: &Parser, units: &[Parsed]) -> Option<Variant> {
        let by_switch =
            units.iter().map(|unit| self.switch.is_some_and(|it| it.may_change(parser, unit))).collect_vec();
        if self.switch.is_some() && !by_switch.contains(&true) {
            return None;
        }
        let by_rival: Vec<_> =
            units.par_iter().map(|unit| self.rival && self.follows_compiler(parser, unit)).collect();
        if self.rival && !by_rival.contains(&true) {
            return None;
        }
        let read =
            |(at, unit)| if by_switch[at] || by_rival[at] { self.read(parser, unit) } else { Outcome::Same };
        let outcomes: Vec<Outcome> = units.par_iter().enumerate().with_max_len(1).map(read).collect();
        if outcomes.iter().all(|outcome| matches!(outcome, Outcome::Same)) {
            return None;
        }
        let objects = outcomes.into_iter().zip(units).map(|(outcome, (_, own))| match outcome {
            Outcome::Same => postcard::from_bytes(&postcard::to_stdvec(own).ok()?).ok(),
            Outcome::Differs(object) => Some(*object),
            Outcome::Unreadable => None,
        });
        let program =
            objects.collect::<Option<Vec<_>>>().map(|objects| link::link(objects, true, &parser.prebuilt));
        Some(self.described(parser, units, program))
    }

    fn described(self, parser: &Parser, units: &[Parsed], program: Option<Program>) -> Variant {
        let is_clang =
            units.iter().any(|(request, _)| parser.ask(&request.line).is_some_and(|it| it.is_clang()));
        let compiler = self.rival.then(|| match is_clang {
            true => ("with GCC".to_owned(), "defined(__clang__)".to_owned()),
            false => ("with Clang".to_owned(), "!defined(__clang__)".to_owned()),
        });
        let switch = self.switch.map(|Switch { name, is_defined, .. }| match is_defined {
            true => (format!("with {name}"), format!("!defined({name})")),
            false => (format!("without {name}"), format!("defined({name})")),
        });
        let (names, tests): (Vec<_>, Vec<_>) = compiler.into_iter().chain(switch).unzip();
        let mut files = units.iter().flat_map(|(_, object)| &object.files);
        let is_misleading = self.switch.is_some_and(|switch| files.any(|file| switch.is_set_by(file)));
        let test = if tests.len() > 1 { format!("({})", tests.join(" || ")) } else { tests.concat() };
        Variant { name: names.join(" and "), avoided_by: (!is_misleading).then_some(test), program }
    }

    fn follows_compiler(self, parser: &Parser, (request, object): &Parsed) -> bool {
        let Some(own) = parser.ask(&request.line) else { return false };
        if own.has_single_constants() {
            return true;
        }
        let is_telling = |name: &&str| tells_the_compiler(name);
        let named = object.files.iter().flat_map(|file| reserved_names(&file.bytes)).unique().collect_vec();
        let outlines = object.files.iter().map(|file| Outline::of(&file.bytes)).collect_vec();
        let tested =
            outlines.iter().flat_map(|it| it.choices().flat_map(|conditional| it.tested(conditional)));
        let tested = tested.filter(|&name| name != "__GNUC__").unique().collect_vec();
        let is_asked = named.iter().chain(&tested).any(is_telling);
        // Even a plain name may come from a system header that tests the compiler.
        if !is_asked && tested.is_empty() && !named.iter().any(|&name| own.macros.contains_key(name)) {
            return false;
        }
        let Some((line, rival)) =
            self.line(parser, request).and_then(|it| Some((it.clone(), parser.ask(&it)?)))
        else {
            return is_asked;
        };
        let differs = |name: &str| differ(own.macros.get(name), rival.macros.get(name));
        let mut code = outlines.iter().flat_map(|it| &it.lines).filter(|line| line.condition().is_none());
        if code.any(|line| words(&line.text).any(|name| name.starts_with('_') && differs(name)))
            || feature_test_in_code(&outlines.iter().collect_vec()).is_some()
        {
            return true;
        }
        if outlines.iter().all(|outline| outline.choices().next().is_none()) {
            return false;
        }
        let Some(live) = line.live_lines(&request.source, &rival) else { return true };
        object.unit.reads.iter().any(|(file, skipped)| {
            let (SourceFile { path, bytes, .. }, outline) =
                (&object.files[file.0 as usize], &outlines[file.0 as usize]);
            let is_other = |(conditional, finding): &(&Conditional, Finding)| {
                matches!(finding, Finding::Other(_))
                    || outline.tested(conditional).any(|it| is_telling(&it) || differs(it))
            };
            live.get(path)
                .is_none_or(|live| Reading { bytes, outline, skipped }.compare(live).iter().any(is_other))
        })
    }

    /// `None` if the other compiler is not installed.
    fn line(self, parser: &Parser, request: &Request) -> Option<CompileLine> {
        let mut line = request.line.clone();
        if self.rival {
            line =
                rival_lines(&line, &*parser.ask(&line)?).into_iter().find(|it| parser.ask(it).is_some())?;
        }
        line.flags.extend(self.switch.map(Switch::flag));
        Some(line)
    }

    fn read(self, parser: &Parser, &(request, own): &Parsed) -> Outcome {
        let Some(line) = self.line(parser, request) else { return Outcome::Unreadable };
        let request = Request { line, ..request.clone() };
        match parser.parse(&request) {
            Ok(object)
                if object.unit.doubtful_condition.is_some() && own.unit.doubtful_condition.is_none() =>
            {
                Outcome::Unreadable
            }
            Ok(object) if object.code_and_text().is_some_and(|it| Some(it) == own.code_and_text()) => {
                Outcome::Same
            }
            Ok(object) => Outcome::Differs(object.into()),
            // Where the compiler fails too, there is no such build.
            Err(_) if request.is_refused_by_its_compiler() => Outcome::Same,
            Err(_) => Outcome::Unreadable,
        }
    }
}
