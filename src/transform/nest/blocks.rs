//! Statements like that of a matrix product, arranged as Goto and van de Geijn do. A block of the result stays in
//! registers while a whole tile of terms is added, and the operand that all its rows share is copied to a panel.

use super::arrange::{Arranger, Group};
use super::locality::follows;
use super::model::Direction;
use super::tree::{Role, Row, Tree};
use crate::facts::scop::{Access, Scop, Statement};
use crate::ir::words;
use crate::isl::Result;
use itertools::Itertools;

pub const VECTORS_IN_A_ROW: i64 = 2;
/// Each takes 16 KiB of a thread's stack, and room in the first cache.
const MOST_PANELS: usize = 2;

/// The parts that a statement's indices and accesses play.
pub struct Product<'a> {
    pub row: usize,
    pub term: usize,
    pub column: usize,
    pub lane_bytes: i64,
    /// The accesses of the one cell that it writes.
    pub result: Vec<&'a Access>,
    /// For each operand that follows the term and the column, its accesses.
    pub panels: Vec<Vec<&'a Access>>,
}

impl<'a> Product<'a> {
    /// With these three of its indices free.
    pub fn of(scop: &Scop, statement: &'a Statement, free: &[usize]) -> Option<Self> {
        let written =
            statement.accesses.iter().filter(|it| it.write).unique_by(|it| it.array).exactly_one().ok()?;
        let subscripts = written.subscripts.iter().filter_map(|it| it.sole_index());
        let (row, column) = subscripts.filter(|it| free.contains(it)).collect_tuple()?;
        let term = *free.iter().filter(|&&it| !follows(written, it)).exactly_one().ok()?;
        let code = statement.code.to_string();
        let text = |access: &Access| code.get(access.spelling.as_ref()?.bytes.clone());
        let is_temporary = |access: &Access| scop.temporaries.iter().any(|it| it.array == access.array);
        let (result, operands): (Vec<&Access>, Vec<&Access>) =
            statement.accesses.iter().partition(|it| it.array == written.array);
        let is_one_cell = |it: &&Access| match is_temporary(it) {
            true => it.subscripts == written.subscripts,
            false => text(it).is_some() && text(it) == text(written),
        };
        let shared =
            operands.iter().copied().filter(|it| follows(it, term) && follows(it, column)).collect_vec();
        let can_be_copied =
            |it: &&Access| it.certain && text(it).is_some() && !is_temporary(it) && !follows(it, row);
        // A copy is spelt outside the loops that it does not follow.
        let names = |access: &Access, index| {
            access.spelling.iter().flat_map(|it| &it.indices).any(|&(_, it)| it == index)
        };
        let panels = shared.iter().map(|it| text(it)).unique();
        let panels =
            panels.map(|own| shared.iter().copied().filter(|it| text(it) == own).collect_vec()).collect_vec();
        let lane_bytes = statement.lane_bytes?.try_into().ok()?;
        // A vector stands for several columns at once, so nothing else may tell them apart.
        let copied = result.iter().chain(&shared).filter_map(|it| it.spelling.as_ref()).collect_vec();
        let rest = code
            .char_indices()
            .map(|(at, it)| if copied.iter().any(|it| it.bytes.contains(&at)) { ' ' } else { it });
        let is_column_unused = !words(&rest.collect::<String>())
            .contains(&&*scop.loops[*statement.loops.get(column)?].name)
            && !statement.hidden_indices.contains(&column)
            && statement.bindings.is_empty()
            && operands.iter().all(|it| !follows(it, column) || follows(it, term));
        let suits = free.len() == 3
            && is_column_unused
            && row != column
            && result.iter().all(is_one_cell)
            && result.iter().any(|it| it.write && it.certain)
            && result.iter().any(|it| it.read && it.certain)
            && !names(written, term)
            && shared.iter().all(|it| can_be_copied(it) && !names(it, row))
            && (1..=MOST_PANELS).contains(&panels.len());
        suits.then_some(Self { row, term, column, lane_bytes, result, panels })
    }
}

impl<'a> Arranger<'_, 'a> {
    pub fn blocks(&self, group: &Group<'a>) -> Result<Option<Tree>> {
        let (&[at], Some([rows, vector_bytes])) = (&group.statements[..], self.recipe.block) else {
            return Ok(None);
        };
        let Some(product) = Product::of(self.model.scop, self.statement(at), &self.free(group, at)) else {
            return Ok(None);
        };
        let [row, term, column] = [product.row, product.term, product.column]
            .map(|it| Self::plane_of(at, self.model.forwards(at, it)));
        let columns = VECTORS_IN_A_ROW * vector_bytes / product.lane_bytes;
        for plane in [&row, &column] {
            if self.model.direction(&group.open, &Row::points(plane))? != Direction::Level {
                return Ok(None);
            }
        }
        let rows_of_a_tile =
            (!group.has(&group.tiled, &row)).then(|| (Row::tiles(&row, self.recipe.tile), Role::Plain));
        let loops = rows_of_a_tile.into_iter().chain([
            (Row::tiles(&term, self.recipe.panel_depth()), Role::Plain),
            (Row::tiles(&column, columns), Role::Plain),
            (Row::tiles(&row, rows), Role::Blocks { columns, depth: self.recipe.panel_depth() }),
            (Row::points(&row), Role::Plain),
            (Row::points(&term), Role::Plain),
            (Row::points(&column), Role::Plain),
        ]);
        Ok(Some(loops.rev().fold(Tree::Statement(at), |tree, (row, role)| tree.around(row, role))))
    }
}
