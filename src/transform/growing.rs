//! Sums in an array of unknown length. Each thread adds to a copy of just the stretch that it has met so far.

use super::Choice;
use super::c::name_of;
use super::parts::Parts;
use crate::facts::{ArrayFold, Fold, Plan};
use itertools::Itertools;

/// `@` stands for the type of an element, and `$` for that as a word.
const HELPER: &str = include_str!("growing.h");

pub fn arrays(plan: &Plan) -> impl Iterator<Item = &ArrayFold> {
    plan.folds.iter().filter_map(|fold| match fold {
        Fold::Array(array) if !array.elements.is_empty() => Some(array),
        _ => None,
    })
}

fn word(array: &ArrayFold) -> String {
    name_of(array.element).replace(' ', "_")
}

pub fn helpers(plan: &Plan, choice: &Choice) -> impl Iterator<Item = String> {
    let helper = |array: &ArrayFold| HELPER.replace('@', name_of(array.element)).replace('$', &word(array));
    arrays(plan).filter(|_| choice.growing_copies).map(helper).unique()
}

impl Parts<'_> {
    pub(super) fn add_to_a_growing_copy(&mut self, array: &ArrayFold) {
        let (word, own) = (word(array), self.fresh(&array.name, "part"));
        self.thread_locals.push(format!("struct {word}_part {own} = {{0, 0, 0, 0, 0}};"));
        self.thread_end.push(format!("merge_{word}_part(&{own});"));
        for element in &array.elements {
            let rest = self.source.get(element.end..).unwrap_or_default().trim_ascii_start();
            // A `++` after it would bind before a `*`.
            let (star, end) =
                if rest.starts_with(b"+=") || rest.starts_with(b"-=") { ("*", ")") } else { ("", ")[0]") };
            self.edits.extend([
                (element.start..element.start, format!("{star}in_{word}_part(&{own}, &").into()),
                (element.end..element.end, end.into()),
            ]);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::transform::tests::outputs;

    /// Static data lies within a few megabytes of address zero in a program that is not position independent.
    #[test]
    fn a_copy_does_not_grow_past_address_zero() {
        let main = "#include <stdio.h>
            static double sums[4 << 20];
            int main(void) {
                struct double_part part = {0, 0, 0, 0, 0};
                double total = 0;
                for (int i = (4 << 20) - 1; i >= 0; i -= 512) {
                    *in_double_part(&part, &sums[i]) += 1;
                    if (part.start > (unsigned long)&sums[i]) return 1;
                }
                merge_double_part(&part);
                for (int i = 0; i < 4 << 20; i++) total += sums[i];
                printf(\"%g\", total);
                return 0;
            }";
        let text = super::HELPER.replace(['@', '$'], "double") + main;
        let folder = tempfile::tempdir().unwrap();
        let printed =
            outputs(folder.path(), "a.c", text.as_bytes(), "gcc", &["-fopenmp", "-fno-pie", "-no-pie"]);
        assert_eq!(printed[0], "8192");
    }
}
