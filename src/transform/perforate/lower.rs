//! Turns `approx` directives into standard OpenMP. Each loop is written twice, exact and perforated, and
//! `#line` ties both to the user's lines.

use super::{EXACT_MACRO, Perforation, Plan};
use crate::facts::{ApproxDirective, ApproxLoop, Progression, Reason};
use crate::ir::{split_list, words};
use crate::transform::Edit;
use crate::transform::layout::line_directive;
use crate::transform::parts::Parts;
use itertools::Itertools;
use std::ops::Range;
use std::path::Path;

/// Each level doubles the text.
const DEEPEST: usize = 8;

struct Lowered<'a> {
    directive: &'a ApproxDirective,
    target: &'a ApproxLoop,
    perforation: Perforation,
}

impl Lowered<'_> {
    fn bytes(&self) -> Range<usize> {
        self.directive.location.bytes.start..self.target.bytes.end
    }

    fn clause<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s str> {
        self.directive
            .parts
            .iter()
            .filter(move |(word, _)| word == name)
            .map(|(_, arguments)| arguments.as_str())
    }

    /// The directive without what is ours, and with `left_out` in no `lastprivate`.
    fn standard(&self, left_out: &str) -> String {
        let kept = self.directive.parts.iter().filter(|(word, _)| word != "approx" && word != "perfo");
        let mut parts = kept.filter_map(|(word, inside)| match word.as_str() {
            _ if inside.is_empty() => Some(word.clone()),
            "lastprivate" => {
                let others = split_list(inside).into_iter().filter(|name| *name != left_out).join(", ");
                (!others.is_empty()).then(|| format!("{word}({others})"))
            }
            _ => Some(format!("{word}({inside})")),
        });
        format!("#pragma omp {}", parts.join(" "))
    }
}

fn read<'a>(directive: &'a ApproxDirective, all: &[&ApproxDirective]) -> Result<Lowered<'a>, String> {
    let target = directive.target.as_ref().map_err(String::clone)?;
    let leading = directive.parts.iter().take(3).map(|(word, _)| word.as_str()).collect_vec();
    if !matches!(leading[..], ["approx", "for", ..] | ["for", "approx", ..] | ["parallel", "for", "approx"]) {
        return Err("expected `approx for`, `for approx` or `parallel for approx`".to_owned());
    }
    let is_around = |other: &&&ApproxDirective| {
        other.target.as_ref().is_ok_and(|it| it.bytes.contains(&target.bytes.start))
    };
    if all.iter().filter(is_around).count() > DEEPEST {
        return Err(format!("more than {DEEPEST} perforated loops are nested here"));
    }
    let clause = directive.parts.iter().filter(|(word, _)| word == "perfo").exactly_one();
    let (_, arguments) = clause.map_err(|_| "expected one `perfo(KIND, n)` clause")?;
    let Progression { index, declaration, .. } = &target.progression;
    if declaration.is_some() && words(arguments).skip(1).contains(&index.as_str()) {
        return Err(format!("`perfo` names `{index}`, which the loop declares anew; rename one of them"));
    }
    Ok(Lowered { directive, target, perforation: Perforation::parse(arguments)? })
}

/// The file with its directives lowered, and with some other edits, or else what is wrong with each directive.
pub fn lower<'a>(
    directives: &[&'a ApproxDirective],
    mut others: Vec<Edit>,
    source: &[u8],
) -> Result<Vec<u8>, Vec<Reason>> {
    let explained = |directive: &&'a ApproxDirective| {
        let labels = vec![(directive.location.clone(), String::new())];
        read(directive, directives).map_err(|message| Reason { code: "approx", message, labels, help: None })
    };
    let (loops, wrong): (Vec<Lowered>, Vec<Reason>) = directives.iter().map(explained).partition_result();
    if !wrong.is_empty() {
        return Err(wrong);
    }
    others.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
    let mut writer =
        Writer { loops: &loops, others: &others, source, names: Parts::new(source), text: Vec::new() };
    writer.copy(0..source.len());
    Ok(writer.text)
}

struct Writer<'a> {
    loops: &'a [Lowered<'a>],
    others: &'a [Edit],
    source: &'a [u8],
    names: Parts<'a>,
    text: Vec<u8>,
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        self.text.extend(format!("\n{text}").into_bytes());
    }

    /// What is written next counts as being on the line of this byte.
    fn move_to(&mut self, byte: usize) {
        self.line(&line_directive(self.source, byte));
    }

    fn write_at(&mut self, byte: usize, text: &str) {
        self.move_to(byte);
        self.text.extend(text.as_bytes());
    }

    fn copy(&mut self, bytes: Range<usize>) {
        let mut done = bytes.start;
        for lowered in self.loops {
            if done <= lowered.bytes().start && lowered.bytes().end <= bytes.end {
                self.copy_plainly(done..lowered.bytes().start);
                self.both(lowered);
                done = lowered.bytes().end;
            }
        }
        self.copy_plainly(done..bytes.end);
    }

    fn copy_plainly(&mut self, bytes: Range<usize>) {
        let within =
            self.others.iter().filter(|edit| bytes.start <= edit.bytes.start && edit.bytes.end <= bytes.end);
        let edited =
            Edit::spanning(Path::new(""), bytes.clone(), self.source, &within.cloned().collect_vec());
        self.text.extend(edited.map(|edit| edit.text).unwrap_or_default());
    }

    fn both(&mut self, lowered: &Lowered) {
        let pragma = lowered.directive.location.bytes.clone();
        self.line(&format!("#ifdef {EXACT_MACRO}"));
        self.write_at(pragma.start, &lowered.standard(""));
        self.move_to(pragma.end);
        self.copy(pragma.end..lowered.target.bytes.end);
        self.line("#else");
        self.perforated(lowered);
        self.line("#endif");
        self.move_to(lowered.target.bytes.end);
    }

    fn perforated(&mut self, lowered: &Lowered) {
        let ApproxLoop { bytes, progression, innermost_body } = lowered.target;
        let (plan, pragma) =
            (Plan::new(progression, &lowered.perforation, &mut self.names), lowered.bytes().start);
        let starts_threads = lowered.clause("parallel").next().is_some();
        // The loop binds an index of its own, and the outer one is set below.
        let mut directive = lowered.standard(&progression.index);
        if lowered.clause("default").next().is_some() {
            directive += &format!(" firstprivate({})", plan.constants.join(", "));
        }
        self.write_at(pragma, &format!("{{ {}", plan.before.join(" ")));
        self.write_at(pragma, &directive);
        self.write_at(bytes.start, &plan.header());
        self.move_to(progression.body.start);
        self.copy(progression.body.start..innermost_body.start);
        self.text.extend(format!("{{ {} ", plan.binding(&plan.number_of(&plan.counter))).into_bytes());
        self.move_to(innermost_body.start);
        self.copy(innermost_body.clone());
        self.text.extend(b" }");
        self.copy(innermost_body.end..progression.body.end);
        let is_kept = lowered.clause("lastprivate").flat_map(words).contains(&progression.index.as_str());
        match plan.final_index() {
            Some(assignment) if starts_threads && is_kept => self.line(&assignment),
            Some(assignment) if is_kept => self.line(&format!("#pragma omp single\n{assignment}")),
            // OpenMP leaves the index alone; a sequential build does not.
            Some(assignment) => self.line(&format!("#ifndef _OPENMP\n{assignment}\n#endif")),
            None => {}
        }
        self.line("}");
    }
}
