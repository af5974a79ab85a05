//! Writes a nest as a wavefront of tiles. Each thread keeps one band of rows, and goes through it strip by strip, one
//! step behind the thread with the band before.
//!
//! A barrier ends each step. `ordered depend` would need none, but ties the bands to the loop's direction, and GCC's
//! runtime waits for it without ever yielding.

use super::Choice;
use super::c::Binding;
use super::parts::{Lines, Parts};
use crate::facts::{Expression, UnitHeader, Wavefront};
use crate::ir::BinaryOp;

/// For each thread after the first. With `n` of them, the threads are idle for one step in `n + 1`.
const WIDE_STRIPS: u32 = 4;
const NARROW_STRIPS: u32 = 32;

impl Parts<'_> {
    pub fn sweep_in_tiles(&mut self, wavefront: &Wavefront, choice: &Choice) {
        let [bands, strips, step, band, strip] =
            ["bands", "strips", "step", "band", "strip"].map(|it| self.fresh("wave", it));
        self.before.push(
            "/* A wavefront: each thread has a band of rows, and starts one strip after the last. */".into(),
        );
        let rows = self.cut(&wavefront.rows, &band, &bands, true);
        let columns = self.cut(&wavefront.columns, &strip, &strips, false);
        self.before.push(format!("int {bands} = 0;"));
        self.thread_locals.push(format!("int {strips}, {step}, {band};"));
        let for_each_thread = if choice.narrow_strips { NARROW_STRIPS } else { WIDE_STRIPS };
        // The first thread gets the lowest rows, as in the loops around that rise.
        let each_band = match wavefront.rows.rises {
            true => format!("for ({band} = 0; {band} < {bands}; {band}++)"),
            false => format!("for ({band} = {bands} - 1; {band} >= 0; {band}--)"),
        };
        self.thread_start.extend([
            "#pragma omp atomic".to_owned(),
            format!("{bands}++;"),
            "#pragma omp barrier".to_owned(),
            format!("{strips} = {for_each_thread} * ({bands} - 1) + 1;"),
            format!("for ({step} = 0; {step} < {strips} + {bands} - 1; {step}++)"),
            "#pragma omp for schedule(static)".to_owned(),
            each_band,
            format!("if ({step} >= {band} && {step} - {band} < {strips}) {{"),
            format!("\tconst int {strip} = {step} - {band};"),
        ]);
        self.thread_start.extend([rows, columns].concat());
        if !wavefront.rows.declares_index {
            self.list("private(".to_owned(), &wavefront.rows.index);
        }
        self.thread_end.push("}".to_owned());
        let only_once =
            wavefront.row_starts.iter().map(|it| (it.start..it.start, format!("if ({strip} == 0) ").into()));
        self.edits.extend(only_once);
        self.sequential = true;
    }

    pub fn turn_upwards(&mut self, header: &UnitHeader) {
        let test = self.c.print(&Expression::name(&header.index).binary(header.test, header.bound.clone()));
        self.replace_header(header, &self.c.print(&header.start), &test);
    }

    fn replace_header(&mut self, header: &UnitHeader, start: &str, test: &str) {
        let UnitHeader { index, index_type: ty, .. } = header;
        let declared = if header.declares_index { format!("{ty} ") } else { String::new() };
        let step = if header.rises { "++" } else { "--" };
        let text = format!("for ({declared}{index} = {start}; {test}; {index}{step})");
        self.edits.push((header.bytes.clone(), text.into()));
    }

    /// Makes the loop run one of its equal parts, and gives the declarations of that part's ends.
    fn cut(&mut self, header: &UnitHeader, part: &str, parts: &str, surely_runs: bool) -> Lines {
        let UnitHeader { index, index_type: ty, test, bound, rises, .. } = header;
        let [first, count, from, to] = ["first", "count", "from", "to"].map(|it| self.fresh(index, it));
        let ends = [bound.clone(), Expression::name(&first)];
        let [high, low] = if *rises { ends } else { [ends[1].clone(), ends[0].clone()] };
        let distance = self.cast("long", &self.c.operand(&high.binary(BinaryOp::Sub, low), Binding::Prefix));
        let distance = if matches!(test, BinaryOp::Le | BinaryOp::Ge) { distance + " + 1" } else { distance };
        let runs = self.c.print(&Expression::name(&first).binary(*test, bound.clone()));
        self.before.extend([
            format!("const {ty} {first} = {};", self.c.print(&header.start)),
            format!(
                "const long {count} = {};",
                if surely_runs { distance } else { format!("{runs} ? {distance} : 0") }
            ),
        ]);
        let (sign, test) = if *rises { ('+', '<') } else { ('-', '>') };
        self.replace_header(header, &from, &format!("{index} {test} {to}"));
        let end = |name: &str, part: &str| {
            // The lowest part is among the longer ones, as under a static schedule.
            let share = if *rises {
                format!("({count} * {part} + {parts} - 1)")
            } else {
                format!("{count} * {part}")
            };
            let offset = self.cast(&ty.to_string(), &format!("({share} / {parts})"));
            format!("\tconst {ty} {name} = {first} {sign} {offset};")
        };
        vec![end(&from, part), end(&to, &format!("({part} + 1)"))]
    }
}
