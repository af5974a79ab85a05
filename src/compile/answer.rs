//! What a compile is told. The plugin is built from the same release, so this form is no promise.

use crate::codebase::Codebase;
use crate::facts::{Location, Reason};
use crate::transform::Edit;
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;
use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Answer {
    pub(super) messages: Vec<Message>,
    /// What to compile in place of the source.
    pub(super) text: Option<Vec<u8>>,
    /// Further files whose change must bring a new compile.
    pub(super) dependencies: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Remark,
    Note,
}

pub struct Message {
    pub level: Level,
    pub text: String,
    pub place: Option<Location>,
    /// An edit of the place's file.
    pub fix: Option<Edit>,
}

impl Message {
    pub fn at(level: Level, place: &Location, text: impl Into<String>) -> Self {
        Self { level, text: text.into(), place: Some(place.clone()), fix: None }
    }

    pub fn because(level: Level, reason: &Reason) -> Self {
        let place = reason.labels.first().map(|(place, _)| place.clone());
        Self { level, text: reason.message.clone(), place, fix: None }
    }

    pub fn at_edit(codebase: &Codebase, level: Level, edit: &Edit, text: String) -> Self {
        let source = codebase.sources.bytes(&edit.file);
        let start = source.len() - source[edit.bytes.start..].trim_ascii_start().len();
        let lines = source[..start].split(|&byte| byte == b'\n').collect_vec();
        let (line, column) = (lines.len() as u32, lines.last().map_or(0, |line| line.len()) as u32 + 1);
        Self::at(level, &Location { file: edit.file.clone(), bytes: start..start, line, column }, text)
    }
}

/// As GCC would print it.
impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let level = match self.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Remark | Level::Note => "note",
        };
        match &self.place {
            Some(at) => {
                write!(out, "{}:{}:{}: {level}: {}", at.file.display(), at.line, at.column, self.text)
            }
            None => write!(out, "{level}: {}", self.text),
        }
    }
}

impl Answer {
    /// A message about the whole compile.
    pub(super) fn say(&mut self, level: Level, text: String) {
        let text =
            if level == Level::Error { format!("pragmatist: {text}") } else { format!("pragmatist {text}") };
        self.messages.push(Message { level, text, place: None, fix: None });
    }

    pub fn error(text: String) -> Self {
        let mut answer = Self::default();
        answer.say(Level::Error, text);
        answer
    }

    /// One line of JSON, and then the text.
    pub fn for_plugin(&self, source: &Path) -> Vec<u8> {
        let main = source.canonicalize().unwrap_or_default();
        let messages = self.messages.iter().map(|message| {
            let fix = message.fix.as_ref().and_then(|edit| {
                Some(json!({"start": edit.bytes.start, "end": edit.bytes.end, "text": str::from_utf8(&edit.text).ok()?}))
            });
            let place = message.place.as_ref();
            json!({
                "level": message.level,
                "text": message.text,
                "file": place.filter(|place| place.file != main).map(|place| place.file.to_string_lossy()),
                "offset": place.map(|place| place.bytes.start),
                "fix": fix,
            })
        });
        let fields = json!({
            "messages": messages.collect_vec(),
            "dependencies": self.dependencies.iter().map(|path| path.to_string_lossy()).collect_vec(),
            "swaps": self.text.is_some(),
        });
        [format!("{fields}\n").as_bytes(), self.text.as_deref().unwrap_or_default()].concat()
    }
}
