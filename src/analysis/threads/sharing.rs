//! The role of each variable that is older than the loop and written in it.

use crate::analysis::dependence::{Clause, Coverage, Expander, Scope};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{Access, AccessId, Aliasing, AtomKind, Guard, Phase};
use crate::analysis::whole::WORKER_STACK_BYTES;
use crate::facts::{Expression, Sharing};
use crate::ir::{Class, ExprKind, Node, Stride, Type, VarId};
use itertools::Itertools;

/// The most bytes that a private copy may take from a thread's stack.
pub const STACK_ALLOWANCE: u64 = 256 << 10;
/// From here on, they are first asked about together.
const MANY_READS: usize = 16;

/// How a loop uses a variable that iterations would otherwise fight over.
#[derive(Clone)]
pub struct Usage {
    pub variable: VarId,
    pub accesses: Vec<AccessId>,
    /// A read that may see another iteration's value.
    pub exposed: Option<(AccessId, Coverage)>,
    /// Some read sees the value from before the loop.
    pub reads_initial: bool,
    pub live: bool,
    pub is_emptied_first: bool,
}

impl Usage {
    pub fn is_temporary(&self) -> bool {
        self.exposed.is_none() && !self.live
    }
}

impl<'p> LoopRegion<'p> {
    pub fn usages(&self) -> Vec<Usage> {
        let in_loop = self.shared_accesses().filter(|&id| self.trace[id].phase != Phase::Init);
        let by_variable =
            in_loop.filter_map(|id| Some((self.variable_of(&self.trace[id])?, id))).into_group_map();
        by_variable
            .into_iter()
            .sorted_by_key(|(_, accesses)| accesses[0])
            .filter_map(|(variable, accesses)| self.usage(variable, accesses))
            .collect()
    }

    fn usage(&self, variable: VarId, accesses: Vec<AccessId>) -> Option<Usage> {
        let (writes, reads): (Vec<AccessId>, Vec<AccessId>) =
            accesses.iter().partition(|&&id| self.trace[id].write);
        let is_scalar = self.program[variable].ty.is_scalar();
        if writes.is_empty() || (!is_scalar && !self.carried(&accesses).any(|tie| tie.conflict().is_some())) {
            return None;
        }
        if self.is_emptied_first(variable, &accesses) {
            return Some(Usage {
                variable,
                accesses,
                exposed: None,
                reads_initial: false,
                live: false,
                is_emptied_first: true,
            });
        }
        let (mut exposed, mut reads_initial, mut feeds_next_run, mut inherits) = (None, false, false, false);
        let is_filled = !is_scalar && reads.len() > MANY_READS && self.covers_all(&reads, &writes);
        for &read in reads.iter().filter(|&&read| !is_filled && !self.trace[read].defined) {
            let apart =
                |&write: &AccessId| self.stay_apart(&self.trace[write], &self.trace[read], Scope::Any);
            if !is_scalar && writes.iter().all(apart) {
                reads_initial = true;
                // Apart in this run of the loop, perhaps; the next may read what this one writes.
                let always_apart = |&write: &AccessId| {
                    let [written, seen] = [write, read].map(|id| &self.trace[id].location);
                    written.base != seen.base || Aliasing::never_overlap(written, seen, |_| true)
                };
                feeds_next_run |= !writes.iter().all(always_apart);
                continue;
            }
            let coverage = self.coverage(read, &writes);
            // A run that writes it at all does so before each read, as under a flag that the loop does not change.
            let is_all_or_nothing = || {
                let covers_its_rivals = |&write: &AccessId| {
                    self.coverage_against(read, &writes, Some((write, Scope::Across))) == Coverage::Covered
                };
                is_scalar
                    && writes.iter().all(|&it| !self.trace[it].is_unconditional())
                    && writes.iter().all(covers_its_rivals)
            };
            if coverage != Coverage::Covered && is_all_or_nothing() {
                (reads_initial, inherits) = (true, true);
            } else if coverage != Coverage::Covered {
                exposed = Some((read, coverage));
                break;
            }
        }
        let is_live =
            self.whole.live_after(self.function, self.source, variable, inherits || exposed.is_some());
        // The flow of one function says little about a static array, which others may name or be handed.
        let is_dead_static = || {
            self.program[variable].owner().is_none()
                && self.program[variable].trivial
                && exposed.is_none()
                && !reads_initial
                && !reads.is_empty()
                && self.leaves_nothing_in(&self.whole.pointers.variable(variable))
        };
        Some(Usage {
            variable,
            accesses,
            exposed,
            reads_initial,
            live: feeds_next_run || is_live && !self.is_scratch_vector(variable) && !is_dead_static(),
            is_emptied_first: false,
        })
    }

    /// The usage of an array that each iteration fills in the same way, under a test that it reads no more than that.
    pub(super) fn usage_if_filled(&self, usage: &Usage) -> Option<(Usage, Vec<Clause>)> {
        let declared = &self.program[usage.variable];
        let (writes, reads): (Vec<AccessId>, Vec<AccessId>) =
            usage.accesses.iter().partition(|&&id| self.trace[id].write);
        let may_be_scratch = usage.exposed.is_some()
            && declared.trivial
            && !declared.ty.is_scalar()
            && writes.iter().all(|&id| self.is_rewritten_each_time(&self.trace[id]));
        let needs = may_be_scratch.then(|| self.conditions_of_filling(&reads, &writes))??;
        Some((Usage { exposed: None, reads_initial: false, ..usage.clone() }, needs))
    }

    /// With a private copy of each of these variables.
    pub fn fits_a_worker_stack(&self, usages: &[Usage]) -> bool {
        let copies =
            usages.iter().map(|usage| self.whole.most_bytes(usage.variable).unwrap_or(STACK_ALLOWANCE));
        let copies: u64 = copies.filter(|&bytes| bytes <= STACK_ALLOWANCE).sum();
        let own = self.whole.stack_use(self.source.repeated());
        own.is_some_and(|own| own.saturating_add(copies) <= WORKER_STACK_BYTES)
    }

    /// Whether a clause can name the variable, and every access then goes to the thread's copy.
    pub fn can_copy(&self, variable: VarId, init_is_hoisted: bool) -> bool {
        let (declared, base) = (&self.program[variable], self.base_of(variable));
        let in_header = self.source.init.as_ref().is_some_and(|init| init.span.contains(declared.span));
        (if in_header { init_is_hoisted } else { self.is_nameable(variable) })
            && !declared.reference
            && declared.owner().is_none_or(|owner| owner == self.function)
            && !self.trace.bypassed.contains(&variable)
            && !self.has_an_identity(base)
    }

    /// The clause that gives each iteration the variable to itself.
    pub fn privatization(&self, usage: &Usage) -> Option<Sharing> {
        let declared = &self.program[usage.variable];
        let is_vector = matches!(declared.class, Class::Vector { .. });
        let resized = usage.accesses.iter().any(|&id| self.trace[id].write && self.trace[id].location.deep);
        if usage.is_emptied_first {
            return (!self.has_own_heap(usage.variable)).then_some(Sharing::Private);
        }
        let fits = declared.ty.size().map_or(declared.owner().is_some(), |size| size <= STACK_ALLOWANCE);
        let copyable = (declared.trivial
            || declared.ty.is_scalar()
            || (is_vector && !resized && !self.has_own_heap(usage.variable)))
            && fits;
        if usage.exposed.is_some() || !copyable {
            return None;
        }
        let base = self.base_of(usage.variable);
        let whole =
            declared.ty.size().is_some_and(|size| self.trace.always_written.covers(base, 0..size.into()));
        match (usage.live, usage.reads_initial || is_vector) {
            (false, false) => Some(Sharing::Private),
            (false, true) => Some(Sharing::Firstprivate),
            (true, false) if whole => Some(Sharing::Lastprivate),
            (true, _) => {
                let mut writes =
                    usage.accesses.iter().map(|&id| &self.trace[id]).filter(|access| access.write);
                (!is_vector && writes.all(|write| self.is_rewritten_each_time(write)))
                    .then_some(Sharing::FirstAndLastprivate)
            }
        }
    }

    /// A copy of the vector would run the program's own allocator, on every thread at once.
    fn has_own_heap(&self, vector: VarId) -> bool {
        self.whole.own_heap().serves_cpp()
            || matches!(self.program[vector].class, Class::Vector { own_allocator: true, .. })
    }

    /// Whether the last iteration writes every byte that this write ever does.
    pub fn is_rewritten_each_time(&self, write: &Access) -> bool {
        let location = &write.location;
        let bytes = location.offset.as_constant().zip(location.size.as_constant());
        let same_each_time = |poly| {
            let unknowns =
                self.atoms.closure(poly).into_iter().filter(|&atom| self.atoms.get(atom).born == Some(atom));
            unknowns.into_iter().all(|atom| write.counters.iter().skip(1).contains(&atom))
        };
        let is_open = |guard: &&Guard| guard.continues != Some(self.run.counter) && !self.is_implied(guard);
        let guards = write.guards.iter().filter(is_open);
        let runs_through = |counter| {
            self.trace.run(counter).is_some_and(|run| {
                let exits = run.exits.iter().flat_map(|it| it.iter()).filter(is_open).map(|it| &it.poly);
                run.last.is_some() && exits.chain(&run.last).all(same_each_time)
            })
        };
        bytes
            .is_some_and(|(start, size)| self.trace.always_written.covers(location.base, start..start + size))
            || (write.sure
                && guards
                    .map(|guard| &guard.poly)
                    .chain([&location.offset, &location.size])
                    .all(same_each_time)
                && write.counters.iter().skip(1).copied().all(runs_through))
    }

    /// Its step, if the variable grows by the same amount in every iteration.
    pub fn linear_step(&self, usage: &Usage) -> Option<Expression> {
        let declared = &self.program[usage.variable];
        let induction =
            self.run.inductions.iter().find(|induction| induction.base == self.base_of(usage.variable))?;
        let element = match declared.ty {
            Type::Int { bits: 32..=64, .. } if declared.class != Class::Enumeration => 1,
            Type::Pointer if matches!(declared.class, Class::Pointer | Class::Iterator { .. }) => {
                usage.accesses.iter().find_map(|&id| element_size(&self.trace[id], usage.variable))?
            }
            _ => return None,
        };
        Expander::plain_value(self, &induction.step.divided_exactly(element)?)
            .filter(|step| *step != Expression::Int(0))
    }

    /// Scalars that the loop only reads, and that the compiler must otherwise load again after each store.
    pub fn copyable_constants(&self) -> Vec<VarId> {
        const MOST: usize = 2;
        let by_variable = self
            .shared_accesses()
            .filter_map(|id| Some((self.trace.variable(self.trace[id].location.base)?, &self.trace[id])))
            .into_group_map();
        let worth_it = |variable: VarId, accesses: &[&Access]| {
            let declared = &self.program[variable];
            let by_name = |read: &&Access| {
                !read.write
                    && read.call.is_none()
                    && read.expr.as_variable().is_some()
                    && read.phase == Phase::Body
            };
            let in_memory = declared.owner().is_none() || self.whole.pointers.address_taken(variable);
            let inner = accesses.iter().any(|read| read.counters.len() > 1);
            in_memory
                && inner
                && declared.ty.is_scalar()
                && !declared.constant
                && accesses.iter().all(by_name)
                && self.can_copy(variable, false)
        };
        let unchanged = |variable: VarId| {
            let is_load = |atom| matches!(self.atoms.get(atom).kind, AtomKind::Load { .. });
            by_variable[&variable]
                .iter()
                .all(|read| self.trace[read.value].poly.as_atom().is_some_and(is_load))
        };
        by_variable
            .iter()
            .filter(|(variable, accesses)| worth_it(**variable, accesses) && unchanged(**variable))
            .map(|(&variable, _)| variable)
            .sorted()
            .take(MOST)
            .collect()
    }
}

/// The size of what a pointer variable points at, from an assignment that steps it.
fn element_size(access: &Access, variable: VarId) -> Option<i128> {
    let mut found = None;
    Node::Expr(access.assignment.filter(|_| access.call.is_none())?).each_expr(
        &mut |expr| match &expr.kind {
            ExprKind::Update { target, stride: Some(Stride::Known { bytes, extents }), .. }
                if extents.is_empty() && target.as_variable() == Some(variable) =>
            {
                found = Some(i128::from(*bytes));
            }
            _ => {}
        },
    );
    found
}
