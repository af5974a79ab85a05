//! Whether a run's output is the original's. Only runs of the unpatched program decide what is left out.

use super::binary::BinaryMask;
use super::line::{Cause, LineMask};
use super::text::TextMask;
use super::{Difference, Output, Rules, fields, is_binary, workload_of};
use itertools::{EitherOrBoth, Itertools};
use std::collections::{BTreeMap, BTreeSet};

/// One large number says little of the others.
const LARGEST_SCALE: f64 = 1e3;
const MOST_SENTENCES: usize = 8;

pub struct Expected {
    rules: Rules,
    parts: BTreeMap<String, Part>,
    /// The stems of files that come and go by themselves.
    loose: BTreeSet<String>,
}

/// One stream or file of the original's, and what varies in it.
#[derive(Default)]
struct Part {
    bytes: Vec<u8>,
    name: LineMask,
    text: TextMask,
    binary: BinaryMask,
}

/// A name without its digits.
fn stem(name: &str) -> String {
    workload_of(name).0.replace(|it: char| it.is_ascii_digit(), "")
}

/// A name as a line, whose fields can be masked one by one.
fn as_line(name: &str) -> Vec<u8> {
    workload_of(name).0.replace('.', " ").into_bytes()
}

impl Part {
    fn learn(&mut self, rules: &Rules, got: &[u8], cause: Cause) {
        match is_binary(&self.bytes) {
            _ if self.bytes == got => {}
            true => self.binary.learn(&self.bytes, got, cause),
            false => self.text.learn(rules, &self.bytes, got, cause),
        }
    }

    fn is_uncompared(&self) -> bool {
        self.binary.hides_all()
    }

    fn difference(&self, rules: &Rules, name: &str, got: &[u8]) -> Option<Difference> {
        if self.is_uncompared() || self.bytes == got {
            return None;
        }
        if !is_binary(&self.bytes) {
            return self.text.first_difference(rules, name, &self.bytes, got);
        }
        let difference =
            Difference { may_be_rounding: true, ..Difference::new(name, "differs in its binary data") };
        (!self.binary.agrees(&self.bytes, got, rules.tolerance)).then_some(difference)
    }

    fn hides_any(&self) -> bool {
        self.text.hides_any() || self.binary.hides_any()
    }

    fn goes_by(&self, own: &str, name: &str) -> bool {
        own == name
            || self.name.hides_any() && self.name.mismatch(&as_line(own), &as_line(name), None).is_none()
    }
}

impl Expected {
    pub fn new(output: Output, rules: Rules) -> Self {
        let parts = output.into_iter().map(|(name, bytes)| (name, Part { bytes, ..Part::default() }));
        Self { rules, parts: parts.collect(), loose: BTreeSet::new() }
    }

    pub fn bytes(&self) -> usize {
        self.parts.values().map(|part| part.bytes.len()).sum()
    }

    /// The original's names with those of the output. Files under other names pair up in order, if they are as many.
    fn paired(&self, output: &Output) -> Vec<EitherOrBoth<String>> {
        let left_over = |names: Vec<&String>| {
            let others =
                names.into_iter().filter(|it| !(self.parts.contains_key(*it) && output.contains_key(*it)));
            let steady = others.filter(|name| !self.loose.contains(&stem(name)));
            steady.cloned().sorted_by_cached_key(|name| (workload_of(name).1, stem(name))).collect_vec()
        };
        let (missing, new) = (left_over(self.parts.keys().collect()), left_over(output.keys().collect()));
        let same = self.parts.keys().filter(|name| output.contains_key(*name));
        let same = same.map(|name| EitherOrBoth::Both(name.clone(), name.clone()));
        if missing.len() == new.len() {
            return same.chain(missing.into_iter().zip_longest(new)).collect();
        }
        same.chain(missing.into_iter().map(EitherOrBoth::Left))
            .chain(new.into_iter().map(EitherOrBoth::Right))
            .collect()
    }

    fn learn_from(&mut self, output: &Output, cause: Cause) {
        for pair in self.paired(output) {
            match pair {
                EitherOrBoth::Both(own, name) => {
                    let Some(part) = self.parts.get_mut(&own) else { continue };
                    part.name.learn(&as_line(&own), &as_line(&name), cause, None);
                    part.learn(&self.rules, &output[&name], cause);
                }
                EitherOrBoth::Left(name) | EitherOrBoth::Right(name) => {
                    self.loose.extend(matches!(cause, Cause::Chance | Cause::Clock).then(|| stem(&name)))
                }
            }
        }
    }

    /// Masks what differs in another run of the original.
    pub fn learn(&mut self, again: &Output) {
        self.learn_from(again, Cause::Chance);
    }

    /// Masks what another clock moves.
    pub fn learn_clock(&mut self, output: &Output) {
        self.learn_from(output, Cause::Clock);
    }

    /// Masks the times that only the build with OpenMP prints, from its runs on one thread under two clocks.
    pub fn learn_timers(&mut self, outputs: [&Output; 2]) {
        for (name, part) in self.parts.iter_mut().filter(|(_, part)| !is_binary(&part.bytes)) {
            if let [Some(first), Some(second)] = outputs.map(|output| output.get(name)) {
                part.text.learn_timers(&self.rules, &part.bytes, [first, second]);
            }
        }
    }

    /// Masks what tells of the threads in the unpatched program built with OpenMP. A count takes two such runs.
    pub fn learn_banners(&mut self, output: &Output, threads: usize) {
        self.learn_from(output, Cause::Threads(threads));
    }

    /// Allows each real to move as a run of the original under another rounding moved it.
    pub fn learn_rounding(&mut self, output: &Output) {
        let texts = self.parts.values().filter(|part| !is_binary(&part.bytes));
        let reals =
            texts.flat_map(|part| part.text.compared(&self.rules, &part.bytes)).filter_map(fields::real);
        self.learn_from(
            output,
            Cause::Rounding(reals.fold(1.0, |largest, it| it.abs().max(largest)).min(LARGEST_SCALE)),
        );
    }

    pub fn check(&self, output: &Output) -> Result<(), Difference> {
        let difference = |pair: EitherOrBoth<String>| match pair {
            EitherOrBoth::Both(own, name) if self.parts[&own].goes_by(&own, &name) => {
                self.parts[&own].difference(&self.rules, &own, &output[&name])
            }
            EitherOrBoth::Both(own, _) | EitherOrBoth::Left(own) => Some(Difference::new(&own, "is missing")),
            EitherOrBoth::Right(name) => Some(Difference::new(&name, "is new")),
        };
        self.paired(output).into_iter().find_map(difference).map_or(Ok(()), Err)
    }

    /// The output under the original's names, without banners and without what comes and goes.
    pub fn without_incidentals(&self, output: &Output) -> Output {
        let cleaned = |pair: EitherOrBoth<String>| match pair {
            EitherOrBoth::Both(own, name) if self.parts[&own].goes_by(&own, &name) => {
                let (Part { bytes, text, .. }, got) = (&self.parts[&own], &output[&name]);
                let is_whole = is_binary(bytes) || !text.hides_any();
                Some((
                    own,
                    if is_whole { got.clone() } else { text.without_incidentals(&self.rules, bytes, got) },
                ))
            }
            EitherOrBoth::Both(_, name) | EitherOrBoth::Right(name) => {
                Some((name.clone(), output[&name].clone()))
            }
            EitherOrBoth::Left(_) => None,
        };
        self.paired(output).into_iter().filter_map(cleaned).collect()
    }

    /// False when a wrong result could not show: nothing is printed, or every number is masked.
    pub fn is_checkable(&self) -> bool {
        self.parts.values().filter(|part| !part.is_uncompared()).any(|part| {
            let (mut compared, words_tell) =
                (part.text.compared(&self.rules, &part.bytes), !part.hides_any());
            is_binary(&part.bytes) || compared.any(|field| field.numeric || words_tell)
        })
    }

    /// A sentence for each kind of mask of each stream.
    pub fn describe_masks(&self) -> Vec<String> {
        let describe = |(name, part): (&String, &Part)| {
            let own = [
                (part.is_uncompared(), "varies from run to run, and is not compared"),
                (part.name.hides_any(), "has another name from run to run, and is compared all the same"),
                (
                    part.binary.hides_any() && !part.is_uncompared(),
                    "has bytes that vary by themselves, and are masked",
                ),
                (self.loose.contains(&stem(name)), "is not there in every run, and is compared where it is"),
            ];
            let own = own.into_iter().filter(|(holds, _)| *holds).map(|(_, what)| format!("{name} {what}"));
            own.chain(part.text.describe(&self.rules, name, &part.bytes)).collect_vec()
        };
        let mut sentences =
            self.parts.iter().sorted_by_key(|it| !it.1.is_uncompared()).flat_map(describe).collect_vec();
        let more = sentences.split_off(sentences.len().min(MOST_SENTENCES)).len();
        sentences
            .extend((more > 0).then(|| format!("there are {more} more such masks in the program's output")));
        sentences
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use regex::bytes::Regex;

    fn output(text: &str) -> Output {
        Output::from([("out".to_owned(), text.as_bytes().to_vec())])
    }

    fn expected(runs: &[&str]) -> Expected {
        let ignored_lines = vec![Regex::new("^debug").unwrap()];
        let mut expected = Expected::new(output(runs[0]), Rules { tolerance: Some(1e-6), ignored_lines });
        runs.iter().for_each(|run| expected.learn(&output(run)));
        expected
    }

    #[test]
    fn a_mask_covers_the_varying_field_and_no_other() {
        let expected = expected(&["sum 42 in 0.51 s\n", "sum 42 in 0.52 s\n"]);
        assert_eq!(expected.check(&output("sum 42 in  0.2 s\n")), Ok(()));
        assert!(expected.check(&output("sum 43 in 0.51 s\n")).is_err());
        assert!(expected.check(&output("sum 42 in nan s\n")).is_err());
        assert!(expected.describe_masks()[0].ends_with("line 1 `sum 42 in * s`"));
        assert!(expected.is_checkable());
    }

    #[test]
    fn rounding_in_the_original_masks_nothing() {
        let expected = expected(&["1.00000001\n", "1.00000002\n"]);
        assert!(expected.check(&output("1.5\n")).is_err());
    }

    #[test]
    fn missing_extra_and_ignored_lines() {
        let expected = expected(&["1\n2\n"]);
        assert_eq!(expected.check(&output("1\n")).unwrap_err().to_string(), "out lacks line 2");
        assert!(expected.check(&output("1\n2\n3\n")).is_err());
        assert!(expected.check(&Output::new()).is_err());
        assert_eq!(expected.check(&output("1\ndebug 7\n2\n")), Ok(()));
    }

    #[test]
    fn exact_and_binary_output_allow_nothing() {
        assert!(Expected::new(output("0.12"), Rules::default()).check(&output("0.13")).is_err());
        assert!(expected(&["\0 0.12"]).check(&output("\0 0.13")).is_err());
    }

    #[test]
    fn a_lone_timing_leaves_nothing_to_check() {
        assert!(!expected(&["took 0.5 s\n", "took 0.7 s\n"]).is_checkable());
        assert!(!expected(&[""]).is_checkable());
        assert!(expected(&["passed\n"]).is_checkable());
    }

    #[test]
    fn a_time_that_changes_its_form_hides_no_result_beside_it() {
        let expected = expected(&["sum 42 in 0.5 s, norm 7\n", "sum 42 in 1 min 3.5 s, norm 7\n"]);
        assert_eq!(expected.check(&output("sum 42 in 2 h 1 min 0.1 s, norm 7\n")), Ok(()));
        assert!(expected.check(&output("sum 43 in 0.5 s, norm 7\n")).is_err());
        assert!(expected.check(&output("sum 42 in 0.5 s, norm 8\n")).is_err());
    }

    #[test]
    fn lines_that_come_and_go_hide_no_other() {
        let expected = expected(&["at 10%\nsum 42\n", "at 5%\nat 50%\nat 90%\nsum 42\n"]);
        assert_eq!(expected.check(&output("sum 42\n")), Ok(()));
        assert!(expected.check(&output("at 10%\nsum 43\n")).is_err());
    }

    #[test]
    fn a_result_stays_compared_among_progress_lines_of_its_shape() {
        let expected = expected(&["at 4 e 1.5\nat 9 e 7.5\n", "at 1 e 0.5\nat 2 e 0.7\nat 9 e 7.5\n"]);
        for progress in ["", "at 6 e 3.5\nat 8 e 4.5\n"] {
            let approximate = expected.without_incidentals(&output(&format!("{progress}at 9 e 7.9\n")));
            assert_eq!(approximate, output("at 9 e 7.9\n"));
            assert_eq!(expected.check(&output(&format!("{progress}at 9 e 7.5\n"))), Ok(()));
            assert!(expected.check(&output(&format!("{progress}at 9 e 7.9\n"))).is_err());
        }
        assert!(expected.check(&output("")).is_err());
    }

    #[test]
    fn a_result_between_two_times_stays_compared() {
        for runs in [
            ["5.1 Mflops sum 42 8.2 MB/s", "inf Mflops sum 42 -nan MB/s"],
            ["3.0s: sum 42, eta 2.0s", "1m 4.1s: sum 42, eta 7m 2.5s"],
            ["run_1200_sum_42_1200", "run_0930_sum_42_0930"],
        ] {
            assert_eq!(expected(&runs).check(&output(runs[1])), Ok(()));
            assert!(
                runs.iter().all(|run| expected(&runs).check(&output(&run.replace("42", "43"))).is_err()),
                "{runs:?}"
            );
        }
    }

    #[test]
    fn a_time_in_a_header_hides_no_pixel() {
        let mut expected = expected(&["P5 # 0.16 s\n\0abc"]);
        expected.learn_clock(&output("P5 # 17.23 s\n\0abc"));
        assert_eq!(expected.check(&output("P5 # 0.04 s\n\0abc")), Ok(()));
        assert!(expected.check(&output("P5 # 0.04 s\n\0abd")).is_err());
    }

    #[test]
    fn a_large_number_elsewhere_excuses_nothing() {
        let mut expected = expected(&["volume 2.0e+09 mean 23.99988"]);
        expected.learn_rounding(&output("volume 2.0e+09 mean 30.12345"));
        assert!(expected.check(&output("volume 2.0e+09 mean 27.19676")).is_err());
    }

    #[test]
    fn a_file_named_by_the_time_is_compared_and_a_result_in_its_name_too() {
        let file =
            |name: &str, text: &str| Output::from([(format!("the file {name}"), text.as_bytes().to_vec())]);
        let mut expected = Expected::new(file("best_7_1200.txt", "42"), Rules::default());
        assert!(expected.check(&file("best_7_1201.txt", "42")).is_err());
        expected.learn(&file("best_7_0930.txt", "42"));
        assert_eq!(expected.check(&file("best_7_1201.txt", "42")), Ok(()));
        assert!(expected.check(&file("best_7_1201.txt", "43")).is_err());
        assert!(expected.check(&file("best_8_1201.txt", "42")).is_err());
    }

    /// `%` stands for the thread count.
    fn accepts(original: &str, with_openmp: &str, candidate: &str) -> bool {
        let mut expected = expected(&[original]);
        for threads in [2, 3] {
            expected.learn_banners(&output(&with_openmp.replace('%', &threads.to_string())), threads);
        }
        expected.check(&output(&candidate.replace('%', "7"))).is_ok()
    }

    #[test]
    fn banners_pass_and_the_results_around_them_stay_compared() {
        for (original, with_openmp) in [
            ("sum 42 on 1\n", "sum 42 on %\n"),
            ("sum 42\n", "Num threads: %\n\nsum 42\n"),
            ("OpenMP not enabled\nsum 42\n", "Number of OpenMP threads: %\nsum 42\n"),
            ("serial sum 42\n", "parallel sum 42\n"),
            ("OpenMP: off, sum 42\n", "OpenMP: on, sum 42\n"),
        ] {
            assert!(accepts(original, with_openmp, with_openmp), "{with_openmp}");
            assert!(!accepts(original, with_openmp, &with_openmp.replace("42", "43")), "{with_openmp}");
        }
    }

    #[test]
    fn a_result_that_openmp_alone_changes_is_no_banner() {
        for (original, with_openmp) in [
            ("count 1\n", "count 2\n"),
            ("sum 42 on 1 threads\n", "sum 41 on % threads\n"),
            ("passed on 1 threads\n", "failed on % threads\n"),
            ("sum 42\n", "sum 42\nmismatch\n"),
            ("serial sum 42\n", "parallel sum is 41\n"),
            ("1\n5\n", "1\n%\n5\n"),
        ] {
            assert!(!accepts(original, with_openmp, with_openmp), "{with_openmp}");
        }
    }

    #[test]
    fn a_number_may_move_about_as_far_as_rounding_moves_it() {
        let mut expected = expected(&["mass 300.123456 residual 1.2345e-13 x 0.5000\n"]);
        let line = |residual: &str, x: &str| output(&format!("mass 300.123456 residual {residual} x {x}\n"));
        assert!(expected.check(&line("0.0000e+00", "0.5000")).unwrap_err().may_be_rounding);
        expected.learn_rounding(&line("4.0000e-12", "0.9000"));
        assert_eq!(expected.check(&line("0.0000e+00", "0.5000")), Ok(()));
        assert!(expected.check(&line("1.0000e-08", "0.5000")).is_err());
        assert!(expected.check(&line("1.2345e-13", "0.6000")).is_err(), "a chaotic result was excused");
    }

    #[test]
    fn binary_data_may_hold_a_time_and_rounded_reals() {
        let data = |time: u64, count: u64, real: f64| {
            let bytes = [
                &time.to_ne_bytes()[..],
                b"\0 a header of odd length",
                &count.to_ne_bytes(),
                &real.to_ne_bytes(),
            ];
            Output::from([("out".to_owned(), bytes.concat())])
        };
        let mut expected =
            Expected::new(data(1, 9_000_000, 0.3), Rules { tolerance: Some(1e-6), ..Rules::default() });
        expected.learn(&data(0x02_0202, 9_000_000, 0.3));
        assert_eq!(expected.check(&data(70_000, 9_000_000, 0.3)), Ok(()));
        assert!(expected.check(&data(1, 9_000_000, 0.1 + 0.2)).is_err());
        expected.learn_rounding(&data(3, 9_000_000, 0.3 + 1e-15));
        assert_eq!(expected.check(&data(1, 9_000_000, 0.1 + 0.2)), Ok(()));
        assert!(expected.check(&data(1, 9_000_000, 0.31)).is_err());
        assert!(expected.check(&data(1, 9_000_001, 0.3)).is_err());
    }
}
