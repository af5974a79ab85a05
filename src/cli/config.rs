//! `pragmatist.toml`: a key for each long option. What it holds is added to the command line, which wins.

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Command};
use itertools::Itertools;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

pub const DEFAULT: &str = "pragmatist.toml";
const SCHEMA: i64 = 1;
/// The key for the words after `--`.
const FLAGS: &str = "flags";
/// The keys whose values may name files: each as one word, and as several words in a string.
const PATHS: [&str; 9] =
    ["compile-commands", "files", FLAGS, "root", "exclude", "out", "main", "loop", "policy"];
const WORD_LISTS: [&str; 2] = ["link-flags", "launcher"];

#[derive(Debug, thiserror::Error)]
#[error("{0}: {1}")]
pub struct Error(PathBuf, String);

fn reads_it(command: &&Command) -> bool {
    command.get_arguments().any(|option| option.get_id() == "config")
}

fn find<'c>(command: &'c Command, key: &str) -> Option<&'c Arg> {
    command.get_arguments().find(|option| option.get_long().unwrap_or(option.get_id().as_str()) == key)
}

/// The command line, with each setting that it does not give or contradict itself. Also the file, if `exclude`
/// comes from there.
pub fn completed(
    mut words: Vec<OsString>,
    whole: Command,
) -> Result<(Vec<OsString>, Option<PathBuf>), Error> {
    let Some(command) = words.get(1).and_then(|name| whole.find_subcommand(name)).filter(reads_it) else {
        return Ok((words, None));
    };
    let Ok(given) = command.clone().ignore_errors(true).try_get_matches_from(&words[1..]) else {
        return Ok((words, None));
    };
    let named = given.get_one::<PathBuf>("config").map(PathBuf::as_path);
    let Some(path) = named.or(Some(Path::new(DEFAULT)).filter(|path| path.exists())) else {
        return Ok((words, None));
    };
    let failed = |why: String| Error(path.to_owned(), why);
    let text = fs::read_to_string(path).map_err(|error| failed(error.to_string()))?;
    let mut table: Table = text.parse().map_err(|error: toml::de::Error| failed(error.to_string()))?;
    if let Some(schema) = table.remove("schema").filter(|schema| schema.as_integer() != Some(SCHEMA)) {
        return Err(failed(format!(
            "this release does not know schema {schema}; a newer one may have written it"
        )));
    }
    let is_given =
        |option: &&Arg| given.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
    let clash = |a: &Arg, b: &Arg| command.get_arg_conflicts_with(a).contains(&b);
    let (mut options, mut flags, mut exclude_origin) = (Vec::new(), Vec::new(), None);
    for (key, value) in &table {
        let key = key.replace('_', "-");
        if key == "apply" || key == "config" {
            return Err(failed(format!("--{key} can only be given on the command line")));
        }
        if whole.get_subcommands().filter(reads_it).all(|other| find(other, &key).is_none()) {
            return Err(failed(format!("`{key}` is no option; `pragmatist help tune` lists them")));
        }
        let is_overruled = |own: &&Arg| {
            command.get_arguments().filter(is_given).any(|it| it == *own || clash(it, own) || clash(own, it))
        };
        if let Some(option) = find(command, &key).filter(|own| !is_overruled(own)) {
            exclude_origin = exclude_origin.or((key == "exclude").then(|| path.to_owned()));
            let spelled = spell(option, &as_a_shell_would(&key, value))
                .map_err(|expected| failed(format!("`{key}` takes {expected}, not {value}")))?;
            check(command, &spelled, option).map_err(|why| failed(format!("`{key}`: {why}")))?;
            if key == FLAGS { &mut flags } else { &mut options }
                .extend(spelled.into_iter().map(OsString::from));
        }
    }
    words.splice(2..2, options);
    words.extend(
        (!flags.is_empty() && !words.contains(&"--".into())).then(|| "--".into()).into_iter().chain(flags),
    );
    Ok((words, exclude_origin))
}

/// No shell has seen these values, so `~` is expanded here, and a string of several flags or files is split.
fn as_a_shell_would(key: &str, value: &Value) -> Value {
    let words = |text: &str| {
        let split = shlex::split(text).filter(|words| match key {
            // One flag may hold spaces, as `-DTITLE=a b` does.
            FLAGS => {
                words.iter().skip(1).any(|it| it.starts_with('-')) || words.len() > 1 && words[0].len() == 2
            }
            "files" => !Path::new(&with_home(text)).exists() && words.len() > 1,
            _ => false,
        });
        split
            .unwrap_or_else(|| vec![text.to_owned()])
            .iter()
            .map(|word| Value::String(with_home(word)))
            .collect_vec()
    };
    let expanded = |value: &Value| match value.as_str() {
        Some(text) if PATHS.contains(&key) => words(text),
        Some(text) if WORD_LISTS.contains(&key) && text.contains('~') => {
            let words =
                shlex::split(text).map(|words| words.iter().map(|word| with_home(word)).collect_vec());
            let joined = words.and_then(|words| shlex::try_join(words.iter().map(String::as_str)).ok());
            vec![joined.map_or_else(|| value.clone(), Value::String)]
        }
        _ => vec![value.clone()],
    };
    match value {
        Value::Array(values) => Value::Array(values.iter().flat_map(expanded).collect()),
        single => expanded(single)
            .into_iter()
            .exactly_one()
            .unwrap_or_else(|several| Value::Array(several.collect())),
    }
}

/// Also after `-I` and `-L`.
fn with_home(word: &str) -> String {
    let expanded = ["", "-I", "-L"].iter().find_map(|flag| {
        let rest =
            word.strip_prefix(flag)?.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/'))?;
        Some(format!("{flag}{}{rest}", dirs::home_dir()?.to_str()?))
    });
    expanded.unwrap_or_else(|| word.to_owned())
}

fn spell(option: &Arg, value: &Value) -> Result<Vec<String>, &'static str> {
    let (action, name) = (option.get_action(), option.get_long());
    let word = |value: &Value| {
        let text = match value {
            Value::String(text) if name.is_none() && !option.is_last_set() && text.starts_with('-') => {
                return Err("paths");
            }
            Value::String(text) => text.clone(),
            Value::Integer(_) | Value::Float(_) => value.to_string(),
            _ => return Err("a string or a number"),
        };
        Ok(name.map_or_else(|| text.clone(), |name| format!("--{name}={text}")))
    };
    match (action, value) {
        (ArgAction::SetTrue, Value::Boolean(on)) => {
            Ok(name.filter(|_| *on).map(|name| format!("--{name}")).into_iter().collect())
        }
        (ArgAction::SetTrue, _) => Err("true or false"),
        (ArgAction::Append, Value::Array(values)) => values.iter().map(word).try_collect(),
        _ => Ok(vec![word(value)?]),
    }
}

/// A wrong value is blamed on the file, and not on a command line that does not hold it.
fn check(command: &Command, spelled: &[String], option: &Arg) -> Result<(), String> {
    use clap::error::ErrorKind::{InvalidValue, ValueValidation};
    match command.clone().no_binary_name(true).try_get_matches_from(spelled) {
        Err(error) if !option.is_positional() && matches!(error.kind(), InvalidValue | ValueValidation) => {
            Err(error.to_string().lines().next().unwrap_or_default().replace("error: ", ""))
        }
        _ => Ok(()),
    }
}
