//! Removes the steps that nothing outside the code can notice.

use super::code::{Code, Op, Reach, Step};

pub fn pruned(mut code: Code) -> Code {
    let mut is_kept = vec![false; code.steps.len()];
    // A slot that is kept keeps the writes to it, which may keep further slots.
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for reg in (0..code.steps.len()).rev() {
            let op = code.op(reg);
            let is_noticed = |address| code.slot(address).is_none_or(|slot| is_kept[slot]);
            let is_outer = |address| code.slot(address).is_none();
            let mut needed = match *op {
                _ if is_kept[reg] || code.result == Some(reg) => op.operands(),
                Op::Call { .. } | Op::Test(_) => op.operands(),
                Op::Load(at) | Op::Container(_, at, _) | Op::Touch { address: at, write: false, .. }
                    if is_outer(at) =>
                {
                    op.operands()
                }
                _ if op.written().is_some_and(is_noticed) => op.operands(),
                // The read is left of a copy that goes nowhere.
                Op::Copy { from, .. } if is_outer(from) => {
                    has_grown |= !std::mem::replace(&mut is_kept[from], true);
                    continue;
                }
                _ => continue,
            };
            needed.push(reg);
            needed.into_iter().for_each(|it| has_grown |= !std::mem::replace(&mut is_kept[it], true));
        }
    }
    for (reg, is_kept) in is_kept.iter_mut().enumerate() {
        if let (Op::Copy { from, .. }, false) = (code.op(reg), *is_kept)
            && code.slot(*from).is_none()
        {
            let reach = code.steps[reg].ty.size().map_or(Reach::Object, Reach::Bytes);
            (code.steps[reg].op, *is_kept) = (Op::Touch { address: *from, reach, write: false }, true);
        }
    }
    let (mut positions, mut steps) = (Vec::new(), Vec::<Step>::new());
    for (mut step, is_kept) in code.steps.into_iter().zip(is_kept) {
        positions.push(steps.len());
        if is_kept {
            step.op.each_operand(|operand| *operand = positions[*operand]);
            steps.push(step);
        }
    }
    Code { steps, result: code.result.map(|result| positions[result]), ..code }
}
