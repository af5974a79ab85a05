//! Which variables travel with each item, so that every stage sees what it would in the sequential program.

use super::naming::{captures_in, named_in_stages, segment_of};
use super::parts::Parts;
use super::reach::{Part, Use, is_for_streaming};
use super::renewal;
use crate::facts::{Carried, Passing, Sharing};
use crate::ir::{LoopKind, Node, Span, Type, VarId};
use itertools::Itertools;

impl Parts<'_, '_> {
    /// Fails with the reason why the stages cannot overlap.
    pub fn carried(&self) -> Result<Vec<(VarId, Carried)>, String> {
        let carried: Vec<_> = named_in_stages(self.outer, self.layout)
            .into_iter()
            .filter_map(|id| self.carry(id).map(|it| it.map(|it| (id, it))).transpose())
            .try_collect()?;
        carried.iter().try_for_each(|(id, it)| self.check_copies(*id, it))?;
        Ok(carried)
    }

    pub fn uses(&self, variable: VarId) -> impl Iterator<Item = &Use<'_>> {
        self.reach
            .in_loop()
            .filter(move |it| it.place.object.variable() == Some(variable) && !self.is_destruction(it))
    }

    /// The source starts each item by having a library call replace it, and nothing names it afterwards.
    fn is_refilled(&self, variable: VarId) -> bool {
        let (region, mut named_after) = (self.outer, false);
        Node::Stmt(&region.program[region.function].body).each_expr(&mut |expr| {
            named_after |= expr.as_variable() == Some(variable) && expr.span.start >= region.source.span.end
        });
        !named_after
            && region.program[variable].owner().is_some()
            && renewal::is_replaced(self.inner, variable)
    }

    /// Whatever member one part changes, no other uses.
    fn parts_keep_apart(&self, variable: VarId) -> bool {
        let uses = self.uses(variable).unique_by(|it| (it.place.plain(), it.write, it.part)).collect_vec();
        let meet = |(a, b): (&&Use, &&Use)| {
            a.write && a.part.segment() != b.part.segment() && a.place.overlaps(&b.place)
        };
        !self.outer.program[variable].ty.is_scalar() && !uses.iter().cartesian_product(&uses).any(meet)
    }

    /// The segments that write it, in order.
    fn writers(&self, variable: VarId) -> Vec<usize> {
        self.uses(variable)
            .filter(|it| it.write)
            .filter_map(|it| it.part.segment())
            .sorted()
            .dedup()
            .collect()
    }

    /// Where the loop's text names it, its init aside.
    fn mentions(&self, variable: VarId) -> Vec<Span> {
        let mut found = Vec::new();
        for part in self.outer.source.repeated() {
            part.each_expr(&mut |expr| {
                found.extend((expr.as_variable() == Some(variable)).then_some(expr.span))
            });
        }
        let captures = captures_in(self.outer, self.outer.source.body.span);
        found.extend(captures.filter(|it| it.as_variable() == Some(variable)).map(|it| it.span));
        found
    }

    /// A lambda that names it is written in one part and run in another.
    fn is_captured_across_parts(&self, variable: VarId) -> bool {
        let is_elsewhere = |used: &Use| {
            self.outer.source.span.contains(used.expr.span)
                && used.part.segment() != Some(segment_of(self.layout, used.expr.span))
        };
        self.outer.trace.captured.contains(&variable) && self.uses(variable).any(is_elsewhere)
    }

    fn carry(&self, variable: VarId) -> Result<Option<Carried>, String> {
        let (declared, writers, mentions) =
            (&self.outer.program[variable], self.writers(variable), self.mentions(variable));
        let namers = mentions.iter().map(|&place| segment_of(self.layout, place)).collect_vec();
        let users = self.uses(variable).filter_map(|it| it.part.segment());
        let users = users.chain(namers.iter().copied()).sorted().dedup().collect_vec();
        let (name, stages) = (&declared.name, &self.layout.segments);
        let carried = |passing| {
            let used_by = (1..=stages.len()).map(|stage| namers.contains(&stage)).collect();
            Ok(Some(Carried { name: name.clone(), passing, read_only: declared.makeup.is_const, used_by }))
        };
        let feedback =
            || Err(format!("a stage writes `{name}`, which earlier code needs before the item is done"));
        let stage_writes = writers.last().is_some_and(|&last| last > 0);
        let end = stages.last().map_or(0, |last| last.span.end);
        let used_later = mentions.iter().any(|place| place.start >= end)
            || self.uses(variable).any(|it| it.part == Part::Late);

        if self.outer.source.span.contains(declared.span) && declared.owner().is_some() {
            if declared.hidden
                || declared.decomposed
                || declared.ty.size().is_none()
                || declared.makeup.has_closure
            {
                return Err(format!(
                    "`{name}` cannot be moved into an item; declare it in the stage, or before the region"
                ));
            }
            let is_item_s_own = self.inner.source.body.span.contains(declared.span)
                || matches!(self.inner.source.kind, LoopKind::Range { .. })
                    && self.inner.source.span.contains(declared.span);
            return match () {
                _ if stage_writes && (used_later || !is_item_s_own) => feedback(),
                _ if self.viewed.contains(&variable) => carried(Passing::Viewed),
                _ if declared.reference => carried(Passing::Referred),
                _ if is_item_s_own && !used_later => carried(Passing::Moved),
                _ => carried(Passing::Copied),
            };
        }
        let Some(&owner) = writers.first() else { return Ok(None) };
        if is_for_streaming(&declared.makeup)
            || declared.reference
            || declared.name == "this"
            || self.outer.trace.bypassed.contains(&variable)
            || self.is_captured_across_parts(variable)
        {
            return Ok(None);
        }
        let is_from_outside = |write: &Use| self.outer.whole.side_effect_of(write.expr).is_some();
        if declared.ty == Type::Pointer && self.uses(variable).filter(|it| it.write).all(is_from_outside) {
            return Err(format!(
                "an outside function gets `&{name}`, and may fill the same buffer for each item"
            ));
        }
        let usage = self.inner.usages().into_iter().find(|usage| usage.variable == variable);
        let is_listed =
            stages.iter().flat_map(|it| &it.marks).any(|mark| mark.attributes.inputs.contains(name));
        let is_traced = self.uses(variable).all(|it| it.is_traced);
        let is_fresh = is_traced && usage.as_ref().is_some_and(|usage| usage.is_temporary());
        match usage.as_ref().filter(|_| is_traced).and_then(|usage| self.inner.privatization(usage)) {
            // An array whose items touch different elements needs no copy.
            _ if is_traced
                && !declared.ty.is_scalar()
                && self.layout.loops.len() == 1
                && (usage.is_none() || self.items_keep_apart(variable)) =>
            {
                Ok(None)
            }
            _ if users.len() > 1 && self.parts_keep_apart(variable) => Ok(None),
            // What a library call fills cannot be seen to be overwritten; listing it says that it is.
            _ if owner == 0
                && stage_writes
                && !is_fresh
                && (declared.ty.is_scalar() || !is_listed || !self.is_refilled(variable)) =>
            {
                feedback()
            }
            _ if owner == 0 && stage_writes && used_later => feedback(),
            _ if owner == 0 => carried(Passing::Copied),
            _ if users.first().is_some_and(|&first| first < owner) => feedback(),
            Some(Sharing::Private) if declared.trivial => carried(Passing::Fresh { kept: false }),
            Some(Sharing::Lastprivate) if declared.trivial => carried(Passing::Fresh { kept: true }),
            _ if writers.len() > 1 => feedback(),
            _ if users.len() > 1 && declared.ty.size().is_some() && declared.holdings.copies => {
                carried(Passing::CopiedAfter(owner - 1))
            }
            _ => Ok(None),
        }
    }
}
