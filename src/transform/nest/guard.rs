//! The run-time tests under which the model is the truth about the nest.

use super::model::{Model, indices};
use super::quoted;
use super::term::{self, Names};
use crate::facts::scop::Hazard;
use crate::isl::{Condition, GaveUp, Result, Term};
use itertools::Itertools;

/// No parameter may reach 2 to this power.
pub const SIZE_BITS: u32 = 30;

pub struct Guard {
    /// Every statement runs, no integer wraps around, and subscripts stay in their rows.
    sizes: Term,
    /// For each array that is tested for overlap, its least and greatest first subscript.
    rows: Vec<(usize, [Term; 2])>,
    /// The length of each loop around the deepest statement, and the least product that is worth it.
    work: (Vec<Term>, u64),
}

impl Guard {
    /// Fails if the tests can never pass.
    pub fn of(model: &Model, least_work: u64) -> Result<Self> {
        let scop = model.scop;
        let bounded =
            model.each_parameter(">= 0")?.and(&model.each_parameter(&format!("< {}", 1u32 << SIZE_BITS))?)?;
        let mut safe = model.assumed.clone();
        for Hazard { depth, condition } in
            scop.hazards.iter().cloned().chain(stray_subscripts(model)).unique_by(|it| it.condition.clone())
        {
            let harmful = model.points(&format!("H[{}] : {condition}", indices(depth, 'i')))?.inhabited()?;
            if !harmful.and(&safe)?.and(&bounded)?.is_impossible()? {
                safe = safe.unless(&harmful)?.coalesced()?;
            }
        }
        if safe.and(&bounded)?.is_impossible()? {
            return Err(GaveUp);
        }
        let anything = Condition::parse(model.context, &model.enclosed(":"))?;
        let sizes = anything.test(&safe.and(&bounded)?.coalesced()?.given(&bounded)?)?;
        let tested = scop.overlaps.iter().flat_map(|&(a, b)| [a, b]).unique();
        let rows = tested.map(|array| Ok((array, first_subscripts(model, array)?))).try_collect()?;
        Ok(Self { sizes, rows, work: (lengths(model)?, least_work) })
    }

    /// The loops around the threads start them again and again, so they add nothing to the work of one start.
    pub fn for_each_start(mut self, loops_around: usize) -> Self {
        self.work.0.drain(..loops_around.min(self.work.0.len().saturating_sub(1)));
        self
    }

    /// All must hold, and each may rely on those before it.
    pub fn tests(&self, model: &Model, names: &Names, size_bits: u32) -> Vec<String> {
        let scop = model.scop;
        let parameter = |number: usize| term::written(&Term::Name(format!("p{number}")), names);
        let parameters = (0..scop.parameters.len()).map(parameter).join(" | ");
        let mut tests =
            Vec::from_iter((!parameters.is_empty()).then(|| format!("({parameters}) >> {size_bits} == 0")));
        match &self.sizes {
            Term::Number(1) => {}
            sizes @ Term::Apply(crate::isl::Operator::Infix("&&" | "<=" | ">=" | "=="), _) => {
                tests.push(term::written(sizes, names))
            }
            sizes => tests.push(term::operand(sizes, names)),
        }
        let lengths = self.work.0.iter().map(|length| term::operand(length, names)).join(" * ");
        tests.push(format!("(double){lengths} >= {}", self.work.1));
        tests.extend(scop.assumptions.iter().map(quoted::test));
        let address = |array: usize, end: usize| {
            let row = self
                .rows
                .iter()
                .find(|(tested, _)| *tested == array)
                .map(|(_, rows)| term::plus(rows[end].clone(), end as i64));
            let array = &scop.arrays[array];
            let text = array.name.as_ref().map(quoted::array).unwrap_or_default();
            let factors =
                array.row_factors.iter().map(|&number| format!(" * {}", parameter(number))).join("");
            let offset = row.filter(|row| *row != Term::Number(0));
            let offset =
                offset.map(|row| format!(" + sizeof {text}[0] * {}{factors}", term::operand(&row, names)));
            format!("(__UINTPTR_TYPE__)&{text}[0]{}", offset.unwrap_or_default())
        };
        let apart = |&(a, b): &(usize, usize)| {
            format!("({} <= {} || {} <= {})", address(a, 1), address(b, 0), address(b, 1), address(a, 0))
        };
        tests.extend(scop.overlaps.iter().map(apart));
        tests
    }
}

/// A subscript that leaves its row reaches a cell that other subscripts name too.
fn stray_subscripts(model: &Model) -> Vec<Hazard> {
    let (scop, mut found) = (model.scop, Vec::new());
    for (number, array) in scop.arrays.iter().enumerate() {
        let matters =
            scop.is_written(number) || scop.overlaps.iter().any(|&(a, b)| a == number || b == number);
        for (statement, access) in scop.accesses(number).filter(|_| matters) {
            for (subscript, extent) in access.subscripts.iter().skip(1).zip(&array.extents) {
                let condition = extent.map(|extent| {
                    format!("{} and ({subscript} < 0 or {subscript} >= p{extent})", access.condition)
                });
                found.extend(condition.map(|condition| Hazard { depth: model.depth(statement), condition }));
            }
        }
    }
    found
}

/// Roughly: an index is taken to start near zero.
fn lengths(model: &Model) -> Result<Vec<Term>> {
    let deepest = (0..model.instances.len()).max_by_key(|&at| model.depth(at)).ok_or(GaveUp)?;
    let length = |depth| {
        let index = model.relation(&format!("{} -> [i{depth}]", model.tuple(deepest, 'i')))?;
        Ok(term::plus(
            match model.assumed.extremes(&model.instances[deepest].image(&index)?)? {
                [Term::Number(0..), greatest] => greatest,
                [least, greatest] => term::infix(greatest, "-", least),
            },
            1,
        ))
    };
    (0..model.depth(deepest)).map(length).collect()
}

fn first_subscripts(model: &Model, array: usize) -> Result<[Term; 2]> {
    let mut rows = model.points("")?;
    for (statement, access) in model.scop.accesses(array) {
        let first = access.subscripts.first().ok_or(GaveUp)?;
        let row = model.relation(&format!("{} -> [{first}]", model.tuple(statement, 'i')))?;
        rows = rows.union(&model.instances[statement].image(&row)?)?;
    }
    model.assumed.extremes(&rows)
}
