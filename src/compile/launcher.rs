//! `pragmatist cc`: runs any compiler on the new text, from a temporary file that leaves no trace in the result.

use super::answer::Level;
use super::{Answer, Request};
use crate::project::{self, Unit};
use crate::store::PrivateFolder;
use itertools::Itertools;
use regex::bytes::{Captures, NoExpand, Regex};
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::LazyLock;
use std::{env, fs};

static QUOTED_INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m-u)((?:^|\*/)[ \t]*#[ \t]*include[ \t]*)"([^"\n]+)""#));
/// An include that the pattern above cannot see, or one that may be a part of a raw string.
static SUBTLE_INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?sm-u)(^|\*/)[ \t]*#[ \t]*(include[ \t]*[^"< \t]|embed)|__has_include[ \t]*\([ \t]*"|R"[^\s"(]*\(.*#[ \t]*include[ \t]*""#,
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a literal or escaped")
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run {0}: {1}")]
    Run(String, io::Error),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("cannot rewrite a compile line that is not UTF-8")]
    NotUtf8,
}

/// `line` starts with the compiler. The status is the compiler's.
pub fn launch(line: &[OsString], request: &Request) -> Result<ExitCode, Error> {
    let given = line.iter().map(|word| word.to_string_lossy().into_owned()).collect_vec();
    let cannot_run = |error| Error::Run(given[0].clone(), error);
    let current = env::current_dir().map_err(cannot_run)?;
    let mut words = project::expanded(&given, &current);
    let only_lists_headers = words.iter().any(|word| word == "-M" || word == "-MM");
    let answers = project::sources(&words).into_iter().filter(|_| !only_lists_headers).filter_map(|at| {
        let unit = Unit::new(&current, Path::new(&words[at]), &words)?;
        (unit.language.is_some() && unit.source.is_file())
            .then(|| (at, super::answer(unit, &words[at], request)))
    });
    let answers = answers.collect_vec();
    let messages = answers.iter().flat_map(|(_, answer)| &answer.messages);
    messages.clone().for_each(|message| drop(writeln!(io::stderr(), "{message}")));
    if messages.clone().any(|message| message.level == Level::Error) {
        return Ok(ExitCode::FAILURE);
    }
    if answers.iter().all(|(_, answer)| answer.text.is_none() && answer.dependencies.is_empty()) {
        return Err(cannot_run(Command::new(&line[0]).args(&line[1..]).exec()));
    }
    if line.iter().any(|word| word.to_str().is_none()) {
        return Err(Error::NotUtf8);
    }
    let scratch = PrivateFolder::temporary();
    let scratch = scratch.map_err(|error| Error::Write(env::temp_dir(), error))?;
    let (original, mut added) = (words.clone(), Vec::new());
    for (at, answer) in &answers {
        if let Some(text) = &answer.text {
            let (copy, flags) =
                stand_in(Path::new(&original[*at]), text, &scratch.path().join(at.to_string()))?;
            words[*at] = copy;
            added.extend(flags);
        }
    }
    // The source's own folder is searched before any other.
    let first_option = words.iter().position(|word| word.starts_with('-')).unwrap_or(words.len());
    let arguments = [&words[1..first_option], &added, &words[first_option..]].concat();
    let status = Command::new(&words[0]).args(arguments).status().map_err(cannot_run)?;
    for (at, answer) in &answers {
        dependency_files(&original, &original[*at])
            .iter()
            .try_for_each(|file| mend(file, &words[*at], &original[*at], answer))?;
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

/// Writes the text under the source's own name, and gives its path and the flags that hide where it is.
fn stand_in(source: &Path, text: &[u8], folder: &Path) -> Result<(String, Vec<String>), Error> {
    let (home, copy) =
        (source.parent().unwrap_or(Path::new("")), folder.join(source.file_name().unwrap_or_default()));
    let spelled = home.join("");
    let home =
        std::path::absolute(Path::new(".").join(home)).map_err(|error| Error::Write(copy.clone(), error))?;
    // The dot tells these paths from those that the user's own flags lead to.
    let home = home.join(".");
    let mut flags = vec![
        format!("-ffile-prefix-map={}/={}", folder.display(), spelled.display()),
        format!("-fmacro-prefix-map={}={}", home.join("").display(), spelled.display()),
    ];
    // `-iquote` would also lead the includes of other folders' headers there, so it is the second choice.
    let text = if SUBTLE_INCLUDE.is_match(text) || home.as_os_str().as_bytes().contains(&b'"') {
        flags.extend(["-iquote".to_owned(), home.to_string_lossy().into_owned()]);
        text.into()
    } else {
        QUOTED_INCLUDE.replace_all(text, |found: &Captures| match home.join(OsStr::from_bytes(&found[2])) {
            beside if beside.is_file() => [&found[1], b"\"", beside.as_os_str().as_bytes(), b"\""].concat(),
            _ => found[0].to_vec(),
        })
    };
    fs::create_dir(folder)
        .and_then(|()| fs::write(&copy, text))
        .map_err(|error| Error::Write(copy.clone(), error))?;
    Ok((copy.to_string_lossy().into_owned(), flags))
}

/// Where the compiler may have written the dependencies of this source.
fn dependency_files(words: &[String], source: &str) -> Vec<PathBuf> {
    let value = |flag: &str| {
        let at = words.iter().rposition(|word| word.starts_with(flag))?;
        Some(&words[at][flag.len()..])
            .filter(|joined| !joined.is_empty())
            .or(words.get(at + 1).map(String::as_str))
    };
    if let Some(named) = value("-Wp,-MD,").or(value("-Wp,-MMD,")).or(value("-MF")) {
        return vec![named.into()];
    }
    if !words.iter().any(|word| word == "-MD" || word == "-MMD") {
        return Vec::new();
    }
    let own = Path::new(Path::new(source).file_name().unwrap_or_default()).with_extension("d");
    match value("-o") {
        Some(output) => vec![Path::new(output).with_extension("d")],
        None => vec![format!("a-{}", own.display()).into(), own],
    }
}

/// Puts the user's file in place of its stand-in, and the answer's dependencies after it.
fn mend(file: &Path, compiled: &str, source: &str, answer: &Answer) -> Result<(), Error> {
    let Ok(rules) = fs::read(file) else { return Ok(()) };
    let for_make = |path: &str| path.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
    let further = answer.dependencies.iter().map(|path| for_make(&path.to_string_lossy())).collect_vec();
    let listed = format!(" {} ", std::iter::once(&for_make(source)).chain(&further).join(" "));
    let place =
        pattern(&format!(r" (\./)*{}\b", regex::escape(&for_make(compiled.trim_start_matches("./")))));
    // A rule of its own lets the build go on once such a file is removed.
    let own_rules = further.iter().map(|path| format!("{path}:\n")).join("");
    let mended =
        [&place.replace(&rules, NoExpand(listed.trim_end().as_bytes())), own_rules.as_bytes()].concat();
    fs::write(file, mended).map_err(|error| Error::Write(file.to_owned(), error))
}
