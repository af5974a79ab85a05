//! Which variables travel with each item, so that every stage sees what it would in the sequential program.

use super::layout::Layout;
use super::{Carried, Passing};
use crate::analysis::plan::Sharing;
use crate::analysis::study::Study;
use crate::analysis::symbolic::{Access, AtomId, AtomKind, Phase};
use crate::analysis::text::words;
use crate::ir::{Callee, ExprKind, LoopKind, Node, Span, Type, VarId};
use itertools::Itertools;

/// An item is copied a few times on the stack before it reaches the heap.
const LARGEST_CARRIED_BYTES: u64 = 1 << 20;
const REPLACING: [&str; 6] = ["operator=", "::assign", "::clear", "memset", "memcpy", "strcpy"];

/// The source is segment 0, and each stage the next.
pub fn segment_of(layout: &Layout, place: Span) -> usize {
    layout.segments.iter().position(|segment| segment.stmt.span.contains(place)).map_or(0, |stage| stage + 1)
}

/// The variable, of the loop or older, that an address lies in.
pub fn variable_at(study: &Study, base: AtomId) -> Option<VarId> {
    match study.atoms.get(study.atoms.owner(base)).kind {
        AtomKind::Object(variable) | AtomKind::Local(Some(variable)) => Some(variable),
        _ => None,
    }
}

pub fn variable_of(study: &Study, access: &Access) -> Option<VarId> {
    variable_at(study, access.location.base)
}

pub struct Passes<'a, 'p> {
    pub layout: &'a Layout<'p>,
    /// Of the outermost and the innermost loop around the stages.
    pub outer: &'a Study<'p>,
    pub inner: &'a Study<'p>,
}

impl Passes<'_, '_> {
    /// Fails with the reason why the stages cannot overlap.
    pub fn carried(&self) -> Result<Vec<(VarId, Carried)>, String> {
        let mut used = Vec::new();
        for segment in &self.layout.segments {
            Node::Stmt(segment.stmt).each_expr(&mut |expr| used.extend(expr.as_variable()));
        }
        let program = self.outer.program;
        let older = used.into_iter().unique().filter(|&id| segment_of(self.layout, program[id].span) == 0);
        let carried: Vec<_> = older
            .filter_map(|id| self.carry(id).map(|it| it.map(|it| (id, it))).transpose())
            .try_collect()?;
        if let Some((pointer, target)) = self.dangling(&carried) {
            return Err(format!(
                "`{pointer}` points into `{}`, which does not stay where it is",
                program[target].name
            ));
        }
        carried.iter().try_for_each(|(id, it)| self.check_copies(*id, it))?;
        Ok(carried)
    }

    fn check_copies(&self, variable: VarId, Carried { name, passing, .. }: &Carried) -> Result<(), String> {
        let (program, declared) = (self.outer.program, &self.outer.program[variable]);
        // In a stage, the name is a reference to the item's copy.
        let asks_its_type = self.layout.segments.iter().any(|stage| {
            let text = program.text(stage.stmt.span).unwrap_or_default();
            words(text).tuple_windows().any(|(word, of)| word == "decltype" && of == name)
        });
        let why = match passing {
            _ if asks_its_type => "a stage takes its `decltype`",
            Passing::Referred => return Ok(()),
            _ if declared.breaks_when_copied => {
                "it has a destructor, and no constructor that copies or moves it"
            }
            _ if declared.ty.size() > Some(LARGEST_CARRIED_BYTES) => "it is too large for the stack",
            _ => return Ok(()),
        };
        Err(format!("`{name}` cannot travel with an item, since {why}"))
    }

    fn accesses(&self, variable: VarId) -> impl Iterator<Item = &Access<'_>> {
        let in_loop = self.outer.trace.accesses.iter().filter(|it| it.phase != Phase::Init);
        in_loop.filter(move |it| variable_of(self.outer, it) == Some(variable))
    }

    /// The source starts each item by having a library call replace it, and nothing names it afterwards.
    fn is_refilled(&self, variable: VarId) -> bool {
        let (study, mut named_after) = (self.outer, false);
        Node::Stmt(&study.program[study.function].body).each_expr(&mut |expr| {
            named_after |= expr.as_variable() == Some(variable) && expr.span.start >= study.source.span.end
        });
        let replaces = |write: &Access| match &write.expr.kind {
            ExprKind::Call { callee: Callee::External { name, .. }, .. } => {
                study.whole.own_obstacle(write.expr).is_some()
                    || REPLACING.iter().any(|it| name.ends_with(it))
            }
            _ => false,
        };
        !named_after && self.accesses(variable).find(|it| it.write).is_some_and(replaces)
    }

    /// The segments that write it, in order.
    fn writers(&self, variable: VarId) -> Vec<usize> {
        let own = self.accesses(variable).filter(|it| it.write);
        own.map(|write| segment_of(self.layout, write.span_in_loop())).sorted().dedup().collect()
    }

    /// Where the loop's text names it, its init aside.
    fn mentions(&self, variable: VarId) -> Vec<Span> {
        let mut found = Vec::new();
        for part in self.outer.source.repeated() {
            part.each_expr(&mut |expr| {
                found.extend((expr.as_variable() == Some(variable)).then_some(expr.span))
            });
        }
        found
    }

    fn carry(&self, variable: VarId) -> Result<Option<Carried>, String> {
        let (declared, writers, mentions) =
            (&self.outer.program[variable], self.writers(variable), self.mentions(variable));
        let users =
            mentions.iter().map(|&place| segment_of(self.layout, place)).sorted().dedup().collect_vec();
        let (name, stages) = (&declared.name, &self.layout.segments);
        let carried = |passing| {
            let read_only = declared.type_name.starts_with("const ") && !declared.type_name.ends_with('*');
            let used_by = (1..=stages.len()).map(|stage| users.contains(&stage)).collect();
            Ok(Some(Carried { name: name.clone(), passing, read_only, used_by }))
        };
        let feedback =
            || Err(format!("a stage writes `{name}`, which earlier code needs before the item is done"));
        let stage_writes = writers.last().is_some_and(|&last| last > 0);
        let end = stages.last().map_or(0, |last| last.stmt.span.end);
        let used_later = mentions.iter().any(|place| place.start >= end)
            || self.accesses(variable).any(|it| it.span_in_loop().start >= end);

        if self.outer.source.span.contains(declared.span) && declared.owner().is_some() {
            if declared.hidden
                || declared.decomposed
                || declared.ty.size().is_none()
                || declared.type_name.contains("(lambda")
            {
                return Err(format!(
                    "`{name}` cannot be moved into an item; declare it in the stage, or before the region"
                ));
            }
            let is_item_s_own = self.inner.source.body.span.contains(declared.span)
                || matches!(self.inner.source.kind, LoopKind::Range { .. })
                    && self.inner.source.span.contains(declared.span);
            let is_from_outside = self.accesses(variable).filter(|it| it.write).any(|binding| {
                let to = self.outer.trace[binding.value].pointer.as_ref();
                to.is_none_or(|to| {
                    matches!(self.outer.atoms.get(to.base).kind, AtomKind::Opaque | AtomKind::Local(_))
                })
            });
            return match declared.type_name.as_str() {
                _ if stage_writes && (used_later || !is_item_s_own) => feedback(),
                // An outside function may hand out the same buffer each time.
                text if declared.reference && text.starts_with("const ") && is_from_outside => {
                    carried(Passing::Viewed)
                }
                _ if declared.reference => carried(Passing::Referred),
                _ if is_item_s_own && !used_later => carried(Passing::Moved),
                _ => carried(Passing::Copied),
            };
        }
        let Some(&owner) = writers.first() else { return Ok(None) };
        let is_stream = declared.type_name.contains("stream");
        if is_stream
            || declared.reference
            || declared.name == "this"
            || self.outer.trace.bypassed.contains(&variable)
        {
            return Ok(None);
        }
        let is_from_outside = |write: &Access| self.outer.whole.own_obstacle(write.expr).is_some();
        if declared.ty == Type::Pointer && self.accesses(variable).filter(|it| it.write).all(is_from_outside)
        {
            return Err(format!(
                "an outside function gets `&{name}`, and may fill the same buffer for each item"
            ));
        }
        let usage = self.inner.usages().into_iter().find(|usage| usage.variable == variable);
        let is_listed =
            stages.iter().flat_map(|it| &it.marks).any(|mark| mark.attributes.inputs.contains(name));
        let is_fresh = usage.as_ref().is_some_and(|usage| usage.is_temporary());
        match usage.as_ref().and_then(|usage| self.inner.privatization(usage)) {
            // An array whose items touch different elements needs no copy.
            _ if usage.is_none() && !declared.ty.is_scalar() && self.layout.loops.len() == 1 => Ok(None),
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
            _ if users.len() > 1 && declared.ty.size().is_some() => carried(Passing::CopiedAfter(owner - 1)),
            _ => Ok(None),
        }
    }
}
