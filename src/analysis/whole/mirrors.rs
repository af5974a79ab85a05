//! Memory that is mapped at two addresses, so that different addresses prove nothing.

use super::Whole;
use super::mentions::Mention;
use crate::ir::{Loop, Span, Type};

const MAP_SHARED: i128 = 0x1;
const MAP_FIXED: i128 = 0x10 | 0x10_0000;
const MAP_ANONYMOUS: i128 = 0x20;

/// A call that puts shared pages at an address of the program's choice.
pub(super) fn find(whole: &Whole, mentions: &[Mention]) -> Option<Span> {
    let may_mirror = |it: &&Mention| {
        let chooses = |index| it.step.is_some() && it.argument(index).is_some() && !it.passes_null(index);
        match it.name {
            "mmap" | "mmap64" => match it.range_of(whole, 3) {
                Some((flags, same)) if flags == same => {
                    flags & MAP_SHARED != 0 && flags & MAP_FIXED != 0 && flags & MAP_ANONYMOUS == 0
                }
                _ => chooses(0),
            },
            "shmat" => chooses(1),
            "mremap" => it.passes_null(1),
            name => name == "remap_file_pages",
        }
    };
    mentions.iter().find(may_mirror).map(|it| it.expr.span)
}

impl Whole<'_> {
    /// Such a call, if the loop may use memory that outside code knows.
    pub fn mirrored_memory(&self, looped: &Loop) -> Option<Span> {
        let (mapping, outside, mut found) = (self.mirror?, self.pointers.unknown(), false);
        self.each_expr_reached(looped.repeated(), &mut |expr| {
            found |= expr.ty == Type::Pointer
                && !expr.is_place()
                && self.pointers.may_share_object(&self.pointers.of(expr), &outside);
        });
        found.then_some(mapping)
    }
}
