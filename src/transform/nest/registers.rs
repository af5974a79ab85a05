//! Finds array elements that stay the same through an innermost loop. A compiler that cannot rule
//! out aliasing loads and stores them in every iteration; a variable spares it that.

use super::locality;
use super::model::{Model, Pairs};
use super::tree::{Loop, Role, Row};
use crate::facts::scop::{Access, Spelling};
use crate::isl::Result;
use itertools::Itertools;

/// The accesses of one statement that spell an element in the same way.
pub struct Register<'a> {
    pub spellings: Vec<&'a Spelling>,
    pub written: bool,
}

/// `path` holds every loop around the statement, outermost first, and `pairs` its pairs of instances.
pub fn find<'a>(
    model: &Model<'a>,
    at: usize,
    path: &[&Loop],
    pairs: &Pairs<'a>,
) -> Result<Vec<Register<'a>>> {
    let statement = &model.scop.statements[at];
    let innermost = path.last().and_then(|looped| looped.row.single(at)).filter(|&(_, size)| size == 1);
    let Some(inner) = innermost.and_then(|(place, _)| place.sole_index()) else { return Ok(Vec::new()) };
    // On a diagonal, two indices move together.
    let fixes = |row: &Row, index| {
        row.single(at).is_some_and(|(place, size)| size == 1 && place.sole_index() == Some(index))
    };
    if !(0..model.depth(at)).all(|index| path.iter().any(|looped| fixes(&looped.row, index))) {
        return Ok(Vec::new());
    }
    let outside = path.iter().take(path.len() - 1).take_while(|looped| !matches!(looped.role, Role::Jam(_)));
    let together =
        outside.into_iter().try_fold(pairs.clone(), |pairs, looped| model.within(&pairs, &looped.row))?;

    let code = statement.code.to_string();
    let text = |access: &Access| code.get(access.spelling.as_ref()?.bytes.clone());
    let mut found = Vec::new();
    for spelled in statement.accesses.iter().filter_map(text).unique() {
        let (same, others): (Vec<&Access>, Vec<&Access>) =
            statement.accesses.iter().partition(|access| text(access) == Some(spelled));
        let (first, written) = (same[0], same.iter().any(|access| access.write));
        let spellings = same.iter().filter_map(|access| access.spelling.as_ref()).collect_vec();
        // Jammed copies get a variable each when their text differs, so their cells must differ too.
        let mut named = spellings[0].indices.iter().map(|&(_, index)| index);
        let owns_a_subscript =
            |index| first.subscripts.iter().any(|subscript| subscript.sole_index() == Some(index));
        let mut suits = !first.subscripts.is_empty() || !written;
        // The store after the loop must be one that the original makes too.
        suits &= same.iter().any(|access| access.certain && access.write == written)
            && !locality::follows(first, inner);
        suits &= named.all(|index| index != inner && (!written || owns_a_subscript(index)));
        suits &= model.scop.temporaries.iter().all(|temporary| temporary.array != first.array);
        for other in others.iter().filter(|other| other.array == first.array && (written || other.write)) {
            let certain = Access { condition: "true".to_owned(), ..first.clone() };
            let meeting = model.cells(at, &certain)?.then(&model.cells(at, other)?.reversed()?)?;
            suits = suits && together.refined(|_, _, pairs| pairs.intersect(&meeting))?.is_empty();
        }
        if suits {
            found.push(Register { spellings, written });
        }
    }
    Ok(found)
}
