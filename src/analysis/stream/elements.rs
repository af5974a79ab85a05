//! Whether two accesses of the trace can meet in one element.

use super::naming::{segment_of, variable_of};
use super::parts::{Luggage, Parts, passing, without_help};
use super::reach::{Name, Use, bound, changes_argument, is_unseen, transferred_bytes};
use crate::analysis::dependence::{Conflict, Doubt, Scope};
use crate::analysis::refusal;
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, AtomId, AtomKind, Phase, Poly, TermKind};
use crate::analysis::whole::Library;
use crate::facts::{Passing, Reason};
use crate::ir::{Barrier, Callee, ExprKind, Type, VarId};
use itertools::Itertools;

/// An access to memory that items may have in common.
pub struct Touch<'p> {
    id: AccessId,
    pub access: Access<'p>,
    pub segment: usize,
    /// A call gets the address, and how far it goes from there is not known.
    is_vague: bool,
    /// The objects that it may be to.
    uses: Vec<Use<'p>>,
}

/// Whether the access is to the item's own copy, or comes before the first item.
pub fn is_carried(region: &LoopRegion, access: &Access, segment: usize, carried: &Luggage) -> bool {
    let how = variable_of(region, access).and_then(|id| passing(carried, id));
    access.phase == Phase::Init
        || how.is_some_and(|it| segment == 0 || it != Passing::CopiedAfter(segment - 1))
}

/// The trace has an outside call read and write anywhere in each object that it gets a pointer into. Its
/// declaration and its name say more. One access then stands for both, and `None` for the other.
fn narrowed<'p>(region: &LoopRegion<'p>, access: &Access<'p>) -> Option<(Access<'p>, bool)> {
    let (callee, arguments) = match &access.expr.kind {
        ExprKind::Call { callee: callee @ Callee::External { .. }, arguments }
            if matches!(region.whole.library_call(callee, arguments), Library::Blocked(_)) =>
        {
            (callee, arguments)
        }
        // A `try` begins by naming all that it does, and `at()` changes nothing.
        ExprKind::Barrier(Barrier::Exception, _) => {
            return (!access.write && access.expr.ty == Type::Pointer).then(|| (access.clone(), false));
        }
        _ => return Some((access.clone(), false)),
    };
    let TermKind::Mix(inputs) = &region.trace[access.value].kind else { return None };
    let given = inputs.get(..arguments.len()).filter(|_| access.write)?;
    let (name, mut narrow) = (Name::of(callee), access.clone());
    let positions = given.iter().positions(|&term| term == access.address).collect_vec();
    narrow.write = positions.iter().any(|&at| changes_argument(region.whole, callee, arguments, at));
    narrow.location.deep = name.is_cpp;
    let is_algorithm =
        name.is_cpp && name.class.is_empty() && !name.last.starts_with("operator") && !name.is("getline");
    let size = match (&positions[..], transferred_bytes(callee)) {
        (&[at], Some((block, factors))) if at == block => {
            factors.iter().try_fold(Poly::from(1), |size, &factor| {
                size.times(&region.atoms.congruent(&region.trace[*given.get(factor)?].poly, 64))
            })
        }
        (&[at], _) if !is_algorithm => {
            let object =
                bound(&arguments[at]).filter(|it| !it.ty.is_scalar() || name.last.starts_with("operator"));
            object.and_then(|it| it.ty.size()).map(|size| i128::from(size).into())
        }
        _ => None,
    };
    let is_vague = size.is_none();
    if let Some(size) = size {
        narrow.location.offset = &region.trace[access.address].poly - &access.location.base.into();
        narrow.location.size = size;
    }
    Some((narrow, is_vague))
}

/// Those that stand for the access, of the uses at its place in the loop.
fn uses_of<'p>(region: &LoopRegion, access: &Access, there: &[&Use<'p>]) -> Vec<Use<'p>> {
    let is_exact = there.iter().any(|it| std::ptr::eq(it.expr, access.expr));
    let variable = variable_of(region, access);
    let fits = |it: &Use| {
        (it.write || !access.write)
            && (!is_exact || std::ptr::eq(it.expr, access.expr))
            && (variable.is_none() || variable == it.place.object.variable())
    };
    there.iter().map(|&&it| it).filter(fits).unique_by(|it| (it.place, it.write, it.part)).collect()
}

impl<'p> Parts<'_, 'p> {
    pub fn touches(&self, region: &LoopRegion<'p>, carried: &Luggage) -> Vec<Touch<'p>> {
        let common = self.reach.in_loop().filter(|it| it.is_traced);
        let by_place = common.into_group_map_by(|it| it.at);
        let accesses =
            region.trace.access_ids().filter_map(|id| Some((id, narrowed(region, &region.trace[id])?)));
        let same = |(_, (it, _)): &(AccessId, (Access, bool))| {
            (
                it.span_in_loop(),
                it.expr.span,
                it.write,
                it.location.clone(),
                it.counters.clone(),
                it.guards.clone(),
            )
        };
        let touch = |(id, (access, is_vague)): (AccessId, (Access<'p>, bool))| {
            let segment = segment_of(self.layout, access.span_in_loop());
            (!is_carried(region, &access, segment, carried)).then(|| {
                let there = by_place.get(&access.span_in_loop()).map_or(&[][..], Vec::as_slice);
                let mut uses = uses_of(region, &access, there);
                uses.retain(|it| !self.is_private(it, carried));
                Touch { id, access, segment, is_vague, uses }
            })
        };
        accesses.unique_by(same).filter_map(touch).collect()
    }

    /// No two items use one element of the variable, where one of them changes it.
    pub fn items_keep_apart(&self, variable: VarId) -> bool {
        let region = self.inner;
        let touches = self.touches(region, &[]);
        let own = touches.iter().filter(|it| variable_of(region, &it.access) == Some(variable));
        let mut pairs = own.clone().filter(|it| it.access.write).cartesian_product(own);
        pairs.all(|(write, other)| self.conflict(region, write, other).is_none())
    }

    /// Why two items, or the source and the item that it has just sent, must not make these accesses at once.
    pub fn conflict(&self, region: &LoopRegion<'p>, write: &Touch<'p>, other: &Touch<'p>) -> Option<Reason> {
        let (a, b) = (&write.access, &other.access);
        let is_late = self.layout.is_late(a) || self.layout.is_late(b);
        let is_one_base = region.atoms.owner(a.location.base) == region.atoms.owner(b.location.base);
        let doubt = match (region.is_local(a), region.is_local(b)) {
            (true, true) if !is_late => return None,
            // What one item has made for itself may be handed on to the next.
            (true, _) | (_, true) if !is_late => Doubt::Aliasing,
            _ if keeps_to_its_element(region, write, other) => return None,
            _ => match region.independence(a, b, if is_late { Scope::Any } else { Scope::Across }) {
                Ok(conditions) if conditions.is_empty() => return None,
                Ok(_) if is_one_base => Doubt::Undecided,
                Ok(_) => Doubt::Aliasing,
                Err(doubt) => doubt,
            },
        };
        let stays = is_one_base && (is_late || !region.varies(&a.location.base.into()));
        let (some, others) = (&write.uses, &other.uses);
        let lead_to_one_object =
            some.iter().cartesian_product(others).any(|(a, b)| self.reach.may_collide(a, b));
        // A call that gets a member is taken to keep to it.
        let is_vague = |it: &Access| it.location.offset.as_constant().is_none() || it.location.deep;
        let are_other_members =
            is_one_base && (is_vague(a) || is_vague(b)) && !some.is_empty() && !others.is_empty() && !is_late;
        if !lead_to_one_object && (are_other_members || doubt == Doubt::Aliasing && !stays) {
            return None;
        }
        let mut reason = without_help(&refusal::of_conflict(
            region,
            &Conflict { write: write.id, other: other.id, doubt },
        ));
        if !matches!(doubt, Doubt::Certain { .. }) {
            let (written, touched) = (region.describe(a), region.describe(b));
            reason.message = match written == touched {
                true => format!("`{written}` may be the same memory for two items"),
                false => format!("`{written}` of one item may be `{touched}` of another"),
            };
        }
        Some(reason)
    }
}

/// A call that gets the address of the item's own element is taken to keep to it, if the call cannot be
/// seen, reads a text from there, or is an algorithm: the end of its range is an argument of its own.
fn keeps_to_its_element(region: &LoopRegion, a: &Touch, b: &Touch) -> bool {
    let is_trusted = |it: &Touch| match &it.access.expr.kind {
        ExprKind::Call { callee, .. } => {
            let step = region.trace[it.access.address].poly.factor(region.run.counter).0;
            let reads_a_row = !it.access.write && step.as_constant().is_none_or(|bytes| bytes.abs() > 1);
            is_unseen(region.whole, it.access.expr) || Name::of(callee).is_cpp || reads_a_row
        }
        _ => false,
    };
    let (a, b, vague) = (&a.access, &b.access, [a, b].into_iter().filter(|it| it.is_vague).collect_vec());
    let (first, second) = (&region.trace[a.address].poly, &region.trace[b.address].poly);
    let is_inner =
        |&atom: &AtomId| atom != region.run.counter && region.atoms.get(atom).kind == AtomKind::Counter;
    !vague.is_empty()
        && vague.into_iter().all(is_trusted)
        && a.location.base == b.location.base
        && first.factor(region.run.counter).0.as_constant() != Some(0)
        && (second - first).terms().all(|(monomial, _)| monomial.iter().any(is_inner))
}
