//! How a statement walks through memory along each of its indices.

use crate::facts::scop::{Access, Statement};
use itertools::Itertools;

/// A step to another row costs this many steps to the next element.
const STRIDED: u32 = 4;

fn distinct(statement: &Statement) -> impl Iterator<Item = &Access> {
    statement.accesses.iter().unique_by(|access| (access.array, &access.subscripts))
}

pub fn follows(access: &Access, index: usize) -> bool {
    access.subscripts.iter().any(|subscript| subscript.coefficient(index) != 0)
}

fn strides(access: &Access, index: usize) -> bool {
    let Some((last, rows)) = access.subscripts.split_last() else { return false };
    last.coefficient(index).abs() > 1 || rows.iter().any(|row| row.coefficient(index) != 0)
}

/// The memory traffic of one step along the index. A temporary is laid out to suit.
pub fn cost(statement: &Statement, index: usize, is_temporary: impl Fn(usize) -> bool) -> u32 {
    let step = |access: &Access| match strides(access, index) && !is_temporary(access.array) {
        true => STRIDED,
        false => u32::from(follows(access, index)),
    };
    distinct(statement).map(step).sum()
}

pub fn is_strided(statement: &Statement, index: usize) -> bool {
    distinct(statement).any(|access| strides(access, index))
}

/// Iterations of `outer` sweep over the same cells along `inner`.
pub fn reuses(statement: &Statement, outer: usize, inner: usize) -> bool {
    distinct(statement).any(|access| follows(access, inner) && !follows(access, outer))
}
