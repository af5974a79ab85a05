//! The objects whose address matters to a loop, so that no thread's copy can stand in for them.

use super::region::LoopRegion;
use super::symbolic::{Access, AtomId, AtomKind, TermId, TermKind};
use super::whole::Targets;
use crate::ir::{Callee, ExprKind, Type};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// An object that a pointer of the loop leads into.
struct Object {
    owner: AtomId,
    targets: Targets,
    is_a_variable: bool,
}

impl LoopRegion<'_> {
    /// A pointer into it is stored where it lasts, may be compared with one from elsewhere, or is turned into a number.
    pub fn has_an_identity(&self, object: AtomId) -> bool {
        self.with_an_identity.get_or_init(|| self.shown_addresses()).contains(&object)
    }

    fn shown_addresses(&self) -> FxHashSet<AtomId> {
        let objects = self.objects();
        let mut shown = FxHashSet::default();
        for pointer in self.stored_pointers().chain(self.pointers_as_numbers()) {
            shown.extend(self.objects_of(pointer, &objects));
        }
        shown.extend(self.converted_in_callees(&objects));
        shown.extend(self.stored_in_bulk(&objects));
        shown.extend(self.given_to_containers(&objects));
        shown.extend(self.met_by_another_route(&objects));
        shown
    }

    fn objects(&self) -> Vec<Object> {
        let accessed = self.trace.accesses.iter().map(|it| (it.location.base, &it.location.targets));
        let addressed =
            self.trace.terms.iter().filter_map(|it| it.pointer.as_ref()).map(|it| (it.base, &it.targets));
        let variables = addressed.filter(|&(base, _)| self.is_a_variable(base));
        let all = accessed.chain(variables).map(|(base, targets)| (self.atoms.owner(base), targets)).unique();
        all.map(|(owner, targets)| Object {
            owner,
            targets: targets.clone(),
            is_a_variable: self.is_a_variable(owner),
        })
        .collect()
    }

    fn is_a_variable(&self, base: AtomId) -> bool {
        matches!(self.atoms.get(self.atoms.owner(base)).kind, AtomKind::Object(_))
    }

    fn owner_of(&self, pointer: TermId) -> Option<AtomId> {
        let term = &self.trace[pointer];
        Some(self.atoms.owner(term.pointer.as_ref()?.base)).filter(|_| term.poly.as_constant().is_none())
    }

    /// A pointer that comes of a choice, or of a call that is not followed, is known only by its targets.
    fn objects_of(&self, pointer: TermId, objects: &[Object]) -> Vec<AtomId> {
        let Some((own, owner)) = self.trace[pointer].pointer.as_ref().zip(self.owner_of(pointer)) else {
            return Vec::new();
        };
        let is_vague = !matches!(
            self.atoms.get(owner).kind,
            AtomKind::Object(_) | AtomKind::Local(_) | AtomKind::Load { .. } | AtomKind::Node
        );
        let is_among = |it: &&Object| match it.is_a_variable {
            true => self.whole.pointers.may_share_object(&own.targets, &it.targets),
            false => self.whole.pointers.share_known_object(&own.targets, &it.targets),
        };
        objects.iter().filter(|it| is_vague && is_among(it)).map(|it| it.owner).chain([owner]).collect()
    }

    fn lasting_writes(&self) -> impl Iterator<Item = &Access<'_>> {
        let lasts = |write: &Access| {
            !self.is_local(write) && self.variable_of(write).is_none_or(|it| self.is_live_after(it))
        };
        self.trace.accesses.iter().filter(move |it| it.write && lasts(it))
    }

    fn stored_pointers(&self) -> impl Iterator<Item = TermId> {
        // Another member of a union may read it as a number.
        let is_punned =
            |it: &&Access| it.write && matches!(&it.expr.kind, ExprKind::Field(_, field) if field.in_union);
        self.lasting_writes().chain(self.trace.accesses.iter().filter(is_punned)).map(|it| it.value)
    }

    /// The trace has no terms of a call that is not followed.
    fn converted_in_callees(&self, objects: &[Object]) -> Vec<AtomId> {
        let (pointers, mut converted) = (&self.whole.pointers, FxHashSet::default());
        let mut has_callees = false;
        for part in self.source.repeated() {
            part.each_expr(&mut |it| has_callees |= self.whole.calls.targets(it).is_some());
        }
        if has_callees {
            self.whole.each_expr_reached(self.source.repeated(), &mut |expr| match &expr.kind {
                ExprKind::Cast(pointer)
                    if pointer.ty == Type::Pointer && matches!(expr.ty, Type::Int { .. }) =>
                {
                    converted.insert(pointers.of(pointer));
                }
                _ => {}
            });
        }
        let is_converted =
            |it: &&Object| converted.iter().any(|targets| pointers.share_known_object(targets, &it.targets));
        objects.iter().filter(is_converted).map(|it| it.owner).collect()
    }

    /// Those that are converted, or compared with one into another object.
    fn pointers_as_numbers(&self) -> Vec<TermId> {
        let unrelated = |a: TermId, b: TermId| {
            self.owner_of(a)
                .zip(self.owner_of(b))
                .filter(|(a, b)| a != b)
                .map(|_| [a, b])
                .into_iter()
                .flatten()
        };
        let mut found = Vec::new();
        for term in self.trace.terms.iter().filter(|term| term.ty.is_integer()) {
            match &term.kind {
                &TermKind::Cast(pointer) if term.ty != Type::Bool => found.push(pointer),
                &TermKind::Binary(_, a, b) => found.extend(unrelated(a, b)),
                // The distance of two pointers, unlike a call's result, has them in its value.
                TermKind::Mix(operands) if operands.len() == 2 => {
                    let is_in_it = |it: &TermId| {
                        self.owner_of(*it).is_some_and(|it| self.atoms.closure(&term.poly).contains(&it))
                    };
                    found.extend(unrelated(operands[0], operands[1]).filter(is_in_it));
                }
                _ => {}
            }
        }
        found
    }

    /// What the pointers there may lead to. All containers have one storage.
    fn held_at(&self, access: &Access) -> Targets {
        let pointers = &self.whole.pointers;
        let own = pointers.load(&access.location.targets.widened());
        if access.location.deep {
            pointers.join(&own, &pointers.load(&pointers.container_storage()))
        } else {
            own
        }
    }

    /// The pointers in a struct, in a container, or in what a callee stores, are known only by their targets.
    fn stored_in_bulk(&self, objects: &[Object]) -> Vec<AtomId> {
        let (pointers, mut shown) = (&self.whole.pointers, Vec::new());
        let stores = self.lasting_writes().filter(|it| self.is_bulk(it));
        for store in stores.unique_by(|it| (it.location.targets.widened(), it.location.ty, it.location.deep))
        {
            let (held, is_typed) =
                (self.held_at(store), store.location.ty != Type::Void && !store.location.deep);
            let is_held = |it: &&Object| {
                pointers.share_known_object(&held, &it.targets)
                    || is_typed && pointers.may_share_object(&held, &it.targets)
            };
            shown.extend(objects.iter().filter(is_held).map(|it| it.owner));
            if is_typed && pointers.may_share_object(&held, &pointers.container_storage()) {
                let containers = self.trace.accesses.iter().filter(|it| it.location.deep);
                shown.extend(containers.map(|it| self.atoms.owner(it.location.base)));
            }
        }
        shown
    }

    /// The library takes a pointer by reference, to keep or to compare. An object whose address lies in some container
    /// has escaped.
    fn given_to_containers(&self, objects: &[Object]) -> Vec<AtomId> {
        let (pointers, accesses) = (&self.whole.pointers, &self.trace.accesses);
        let is_by_the_library = |it: &&Access| {
            matches!(&it.expr.kind, ExprKind::Call { callee: Callee::External { standard: Some(_), .. }, .. })
        };
        let given: FxHashSet<AtomId> = accesses
            .iter()
            .filter(|it| !it.write)
            .filter(is_by_the_library)
            .map(|it| it.location.base)
            .collect();
        let values =
            accesses.iter().filter(|it| it.write && given.contains(&it.location.base)).map(|it| it.value);
        let pieces = |value: TermId| {
            self.trace[value].contents.iter().flat_map(|it| &it.pieces).map(|it| it.value).chain([value])
        };
        let has_escaped = |it: &TermId| {
            self.trace[*it]
                .pointer
                .as_ref()
                .is_some_and(|it| pointers.may_share_object(&it.targets, &pointers.unknown()))
        };
        values.flat_map(pieces).filter(has_escaped).flat_map(|it| self.objects_of(it, objects)).collect()
    }

    fn is_bulk(&self, access: &Access) -> bool {
        match access.location.ty {
            Type::Pointer => self.trace[access.value].pointer.is_none(),
            ty => matches!(ty, Type::Void | Type::Aggregate { holds_pointers: true, .. }),
        }
    }

    /// Code that is not followed may compare an address with an older pointer to the same object, and never use either.
    /// A pointer that the loop does use is held against the object as any other access is.
    fn met_by_another_route(&self, objects: &[Object]) -> Vec<AtomId> {
        let used: FxHashSet<AtomId> =
            self.trace.accesses.iter().map(|it| self.atoms.owner(it.location.base)).collect();
        let older = || self.trace.accesses.iter().filter(|it| !it.write && !it.defined && !self.is_local(it));
        let unused = older()
            .filter_map(|it| self.trace[it.value].pointer.as_ref())
            .filter(|it| !used.contains(&self.atoms.owner(it.base)));
        let in_bulk =
            older().filter(|it| self.is_bulk(it)).unique_by(|it| (&it.location.targets, it.location.deep));
        let routes =
            unused.map(|it| (it.base, it.targets.clone(), true)).chain(in_bulk.map(|it| {
                (it.location.base, self.held_at(it), matches!(it.expr.kind, ExprKind::Call { .. }))
            }));
        let mut met = Vec::new();
        for (start, route, may_meet_buffers) in routes.unique() {
            // A short string points into itself.
            let is_other =
                |it: &&Object| it.owner != self.atoms.owner(start) && (it.is_a_variable || may_meet_buffers);
            let others = objects.iter().filter(is_other);
            met.extend(
                others
                    .filter(|it| self.whole.pointers.share_known_object(&route, &it.targets))
                    .map(|it| it.owner),
            );
        }
        met
    }
}
