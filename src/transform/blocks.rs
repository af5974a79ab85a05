//! Runs a loop block by block, with something between the blocks.

use super::c::{Binding, name_of};
use super::layout::Layout;
use super::parts::Parts;
use crate::facts::{HandedOn, OrderedPart, Split, UnitHeader};
use crate::ir::BinaryOp;
use itertools::Itertools;
use std::ops::Range;

/// What the loop in a block goes by.
pub struct Block {
    pub header: String,
    /// The variable with the block's first index.
    pub from: String,
}

pub enum Lengths<'a> {
    Fixed(u64),
    /// Each is a quarter longer than the last, and none follows once this flag is set.
    GrowingUntil(&'a str),
}

impl Parts<'_> {
    /// The first line of `after` ends the block.
    pub fn run_in_blocks(&mut self, header: &UnitHeader, lengths: Lengths) -> Block {
        let UnitHeader { index, index_type: ty, .. } = header;
        let [from, to, end] = ["from", "to", "end"].map(|it| self.fresh(index, it));
        let bound = header.bound.clone().plus((header.test == BinaryOp::Le).into());
        let [start, bound] = [&header.start, &bound].map(|it| self.c.operand(it, Binding::Prefix));
        self.before
            .push(format!("{ty} {from}, {to} = {start}, {end} = {};", self.c.cast(&ty.to_string(), &bound)));
        let (length, outer) = match lengths {
            Lengths::Fixed(length) => (length.to_string(), format!("while ({to} < {end}) {{")),
            Lengths::GrowingUntil(flag) => {
                let block = self.fresh(index, "block");
                self.before.push(format!("unsigned long {block};"));
                let outer = format!("for ({block} = 32; !{flag} && {to} < {end}; {block} += {block} / 4) {{");
                (block, outer)
            }
        };
        let wide = |it: &str| self.c.cast("unsigned long", it);
        let (left, next) =
            (format!("{} - {}", wide(&end), wide(&from)), format!("({} + {length})", wide(&from)));
        self.prepare.extend([
            outer,
            format!("{from} = {to};"),
            format!("{to} = {left} > {length} ? {} : {end};", self.c.cast(&ty.to_string(), &next)),
        ]);
        self.after.insert(0, "}".to_owned());
        let declared = if header.declares_index { format!("{ty} ") } else { String::new() };
        let in_a_block = format!("for ({declared}{index} = {from}; {index} < {to}; {index}++)");
        self.edits.push((header.bytes.clone(), in_a_block.clone().into()));
        Block { header: in_a_block, from }
    }

    /// The part leaves the parallel loop, which stores its inputs in arrays instead.
    pub fn split_off(&mut self, part: &OrderedPart, split: &Split) {
        let Block { header, from } = self.run_in_blocks(&split.header, Lengths::Fixed(split.iterations));
        let source = self.source;
        let text = |start: usize, end: usize| source.get(start..end).unwrap_or_default();
        let mut element = |about: &str, ty: &str, has_a_constructor: bool| {
            let [array, slot] = ["block", "slot"].map(|it| self.fresh(about, it));
            let (ty, member) = match has_a_constructor {
                true => (format!("union {slot} {{ {ty} value; {slot}() {{}} }}"), ".value"),
                false => (ty.to_owned(), ""),
            };
            self.before.push(format!("{ty} {array}[{}];", split.iterations));
            format!("{array}[{} - {from}]{member}", split.header.index)
        };
        let (mut stores, mut second) = (Vec::new(), vec![format!("{header} {{")]);
        for HandedOn { name, ty, declared_const, has_a_constructor } in &split.handed_on {
            let kept = element(name, &ty.to_string(), *has_a_constructor);
            stores.push(format!("{kept} = {name};").into_bytes());
            let declared = declared_const.map(|it| format!("{}{ty} ", if it { "const " } else { "" }));
            second.push(format!("\t{}{name} = {kept};", declared.unwrap_or_default()));
        }
        let mut statements = text(part.bytes.start, part.bytes.end).to_vec();
        if let Some(call) = &part.early {
            let kept = element(&call_name(source, &call.bytes), name_of(call.ty), false);
            stores.push(
                [format!("{kept} = ").as_bytes(), text(call.bytes.start, call.bytes.end), b";"].concat(),
            );
            let value = if call.is_bound && self.c.cpp { self.cast(name_of(call.ty), &kept) } else { kept };
            statements = [
                text(part.bytes.start, call.bytes.start),
                value.as_bytes(),
                text(call.bytes.end, part.bytes.end),
            ]
            .concat();
        }
        let Layout { newline, indent, .. } = Layout::around(source, &part.bytes);
        self.edits.push((part.bytes.clone(), stores.join(format!("{newline}{indent}").as_bytes())));
        self.quoted_after.push((second.len(), statements));
        self.after.splice(..0, second.into_iter().chain(["}".to_owned()]).collect_vec());
    }
}

/// What stands before a call's parenthesis.
pub fn call_name(source: &[u8], call: &Range<usize>) -> String {
    let text = source.get(call.clone()).unwrap_or_default();
    String::from_utf8_lossy(text.split(|&it| it == b'(').next().unwrap_or_default()).into_owned()
}
