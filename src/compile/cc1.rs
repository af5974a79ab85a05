//! The plugin's question: the flags of Clang's front end, turned back into those of a compile line.

use super::answer::Level;
use super::{Answer, Request};
use crate::project::{Language, Unit};
use std::env;
use std::path::Path;

/// Spelled alike in both, with the next word or one that is joined.
const WITH_VALUE: &[&str] = &["-I", "-D", "-U", "-include", "-imacros", "-isystem", "-iquote", "-idirafter"];
const ALIKE: &[&str] = &["-O", "-std=", "-pthread", "-undef"];
/// The driver's own, and no part of the user's line.
const DRIVER_MACRO: &str = "__GCC_HAVE_DWARF2_CFI_ASM=1";

pub fn answer_plugin(name: &str, front_end: &[String], request: &Request) -> Answer {
    let language = front_end.iter().skip_while(|word| *word != "-x").nth(1).map_or("", String::as_str);
    let left = |why: &str| {
        let mut answer = Answer::default();
        answer.say(Level::Warning, format!("left {name} as it is: {why}"));
        answer
    };
    if matches!(language, "cpp-output" | "c-cpp-output" | "c++-cpp-output") {
        return left("it is preprocessed; compile the source itself, without -save-temps or distcc");
    }
    if !matches!(language, "c" | "c++") {
        return Answer::default();
    }
    let line = [vec![driver(front_end), "-x".into(), language.into()], compile_flags(front_end)].concat();
    let unit = env::current_dir().ok().and_then(|folder| Unit::new(&folder, Path::new(name), &line));
    match unit.filter(|unit| unit.source.is_file()) {
        Some(mut unit) => {
            if unit.language == Some(Language::Cpp)
                && !front_end.iter().any(|word| word == "-fcxx-exceptions")
            {
                unit.flags.push("-fno-exceptions".into());
            }
            super::answer(unit, name, request)
        }
        None => left("it is no file that can be read again"),
    }
}

/// The Clang that runs the plugin, which lies three folders above its own headers.
fn driver(front_end: &[String]) -> String {
    let resources = front_end.iter().skip_while(|word| *word != "-resource-dir").nth(1);
    let beside = resources.and_then(|folder| Some(Path::new(folder).ancestors().nth(3)?.join("bin/clang")));
    beside.filter(|path| path.is_file()).map_or("clang".into(), |path| path.to_string_lossy().into_owned())
}

/// What the driver takes for granted, and the front end only where its line says so.
fn defaults(front_end: &[String]) -> [String; 2] {
    let has = |flag: &str| front_end.iter().any(|word| word == flag);
    let is_large = front_end.windows(2).any(|pair| pair[0] == "-pic-level" && pair[1] == "2");
    let position = match (has("-pic-level"), has("-pic-is-pie"), is_large) {
        (false, ..) => "-fno-pic",
        (true, true, true) => "-fPIE",
        (true, true, false) => "-fpie",
        (true, false, true) => "-fPIC",
        (true, false, false) => "-fpic",
    };
    [position, if has("-fmath-errno") { "-fmath-errno" } else { "-fno-math-errno" }].map(String::from)
}

fn compile_flags(front_end: &[String]) -> Vec<String> {
    // The front end's line names every include folder, in order.
    let mut flags = vec!["-nostdinc".to_owned()];
    flags.extend(defaults(front_end));
    let mut words = front_end.iter().map(String::as_str).peekable();
    while let Some(word) = words.next() {
        let mut value = || words.next().unwrap_or_default().to_owned();
        match word {
            "-relaxed-aliasing" => flags.push("-fno-strict-aliasing".into()),
            "-fwchar-type=short" => flags.push("-fshort-wchar".into()),
            "-resource-dir" => flags.push(format!("-resource-dir={}", value())),
            "-internal-isystem" | "-internal-externc-isystem" => flags.extend(["-isystem".into(), value()]),
            "-target-cpu" | "-target-feature" => {
                flags.extend(["-Xclang".into(), word.into(), "-Xclang".into(), value()])
            }
            "-triple" => {
                let triple = value();
                flags.push(if triple.contains("64") { format!("--target={triple}") } else { "-m32".into() });
            }
            // The driver put it in place of `-include`, unless that is on the line too.
            "-include-pch" if !front_end.iter().any(|word| word == "-include") => {
                flags.extend([
                    "-include".into(),
                    Path::new(&value()).with_extension("").to_string_lossy().into(),
                ]);
            }
            _ if WITH_VALUE.contains(&word) => {
                let pair =
                    Some(value()).filter(|value| value != DRIVER_MACRO).map(|value| [word.to_owned(), value]);
                flags.extend(pair.into_iter().flatten());
            }
            _ if word.ends_with(DRIVER_MACRO) => {}
            // The driver does not know them all.
            _ if word.starts_with("-f") || word.starts_with("-W") => {
                let option = [word].into_iter().chain(words.next_if(|next| next.parse::<u64>().is_ok()));
                flags.extend(option.flat_map(|word| ["-Xclang".to_owned(), word.to_owned()]));
            }
            _ if ["-I", "-D", "-U"].iter().chain(ALIKE).any(|prefix| word.starts_with(prefix)) => {
                flags.push(word.into())
            }
            _ => {}
        }
    }
    flags
}
