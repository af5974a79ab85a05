//! The text for values that the winning iteration stores.
//!
//! Each thread runs the original comparison on its own copies and notes when it last won. The threads' winners
//! then meet by key, and on a tie by that time.

use super::c::name_of;
use super::parts::{Lines, Parts};
use crate::facts::{Order, Postponed, Reach, Winner};
use itertools::Itertools;

impl Parts<'_> {
    pub(super) fn winner(&mut self, winner: &Winner) {
        let mut kept: Vec<(String, String)> = Vec::new();
        let mut results = Lines::new();
        for target in &winner.stored {
            let unread = target.stand_in.as_ref().is_some_and(|it| it.reach == Reach::Nothing);
            let nothing = if self.c.cpp { "{}" } else { "0" };
            let place = target.place.to_string();
            let name = self.stand_in(target, if unread { nothing } else { &place }).unwrap_or(place);
            let best = self.fresh(&name, "best");
            results.push(format!("{} = {best};", target.place));
            kept.push((name, best));
        }
        winner.postponed.iter().for_each(|postponed| results.push(self.postpone(postponed, &mut kept)));
        let Some((lead, best_lead)) = kept.first() else { return };
        let [won, time, any, best_time] =
            ["won", "time", "any", "best_time"].map(|suffix| self.fresh(lead, suffix));
        let Order { index, held_in, rises } = &winner.order;
        let (time_type, [earlier, later]) = (name_of(*held_in), if *rises { ["<", ">"] } else { [">", "<"] });
        self.monotonic = true;
        self.before.extend(kept.iter().map(|(name, best)| format!("__typeof__({name}) {best} = {name};")));
        self.before.push(format!("{time_type} {any} = 0, {best_time} = 0;"));
        self.copied.extend(kept.iter().map(|(name, _)| name.clone()));
        self.thread_locals.push(format!("{time_type} {won} = 0, {time} = 0;"));
        self.edits.extend(
            winner
                .updates
                .iter()
                .map(|update| (update.end..update.end, format!(", {won} = 1, {time} = {index}").into())),
        );

        let mut taken = kept.iter().map(|(name, best)| format!("{best} = {name};")).collect_vec();
        let beats = match &winner.contest {
            None => format!("{time} {later} {best_time}"),
            Some(contest) => {
                let (key, best_key) = match &contest.lookup {
                    None => (lead.clone(), best_lead.clone()),
                    Some(lookup) => {
                        let (ty, best_key) = (name_of(contest.ty), self.fresh(lead, "best_key"));
                        self.before.push(format!("{ty} {best_key} = 0;"));
                        taken.push(format!("{best_key} = {lookup};"));
                        (format!("({lookup})"), best_key)
                    }
                };
                let (better, sooner) = (
                    if contest.greatest { ">" } else { "<" },
                    if contest.first_wins { earlier } else { later },
                );
                format!("{key} {better} {best_key} || ({key} == {best_key} && {time} {sooner} {best_time})")
            }
        };
        taken.push(format!("{any} = 1, {best_time} = {time};"));
        self.merge.extend(under(&format!("{won} && (!{any} || {beats})"), &taken));
        self.after.splice(0..0, under(&any, &results));
    }

    /// The loop only keeps what the assignment reads. Gives the statement to run after it.
    fn postpone(&mut self, postponed: &Postponed, kept: &mut Vec<(String, String)>) -> String {
        let (first, mut notes) = (kept.len(), Vec::new());
        for (name, ty) in &postponed.inputs {
            let [own, best] = ["won", "best"].map(|suffix| self.fresh(name, suffix));
            self.before.push(format!("{ty} {own} = 0;"));
            notes.push(format!("{own} = {name}"));
            kept.push((own, best));
        }
        let note = if notes.is_empty() { self.cast("void", "0") } else { notes.join(", ") };
        self.edits.push((postponed.place.clone(), note.into()));
        let pieces = postponed.pieces.iter().flat_map(|(text, input)| {
            [text.to_string(), input.map(|at| kept[first + at].1.clone()).unwrap_or_default()]
        });
        format!("{};", pieces.collect::<String>())
    }
}

fn under(condition: &str, statements: &[String]) -> Lines {
    let inside = statements.iter().map(|line| format!("\t{line}"));
    [format!("if ({condition}) {{")].into_iter().chain(inside).chain(["}".to_owned()]).collect()
}
