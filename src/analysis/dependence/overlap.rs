//! The exact test for offsets from one base: is there `t ≠ u` with `a(t) < b(u) + size_b` and
//! `b(u) < a(t) + size_a`, each under its own guards?

use super::conditions::{Clause, Conditions};
use super::encode::{Encoder, Mode, is_leaf, leaves, relevant};
use super::expand::Expander;
use super::scope::Scope;
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, AtomId, AtomKind, Bytes, Phase, Poly};
use crate::ir::Type;
use crate::isl::{self, Constraint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The write happens in an earlier iteration than the other access, or a later one.
    Certain { write_first: bool, distance: Option<u128> },
    /// They meet, but the read is known to see what its own iteration wrote, or may.
    Scratch { is_filled: bool },
    /// Unrelated pointers, whose ranges cannot be computed before the loop.
    Aliasing,
    /// A subscript that depends on data.
    Subscript,
    /// It depends on values that no test before the loop can read, or isl gave up.
    Undecided,
    /// The region has used up its share of work.
    OverLimit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Only look for a proof that the two never meet.
    Proof,
    /// Else for a test that keeps them apart, or a case in which they meet.
    Full,
}

/// Two accesses, which meet if their offsets overlap at every level.
#[derive(Clone, Copy)]
pub struct Pair<'a, 'p> {
    pub write: &'a Access<'p>,
    pub other: &'a Access<'p>,
    pub levels: &'a [(Bytes, Bytes)],
    pub scope: Scope,
}

/// A guard must hold for loops this long, or it only admits loops that are not worth threads.
const LONG_LOOP: i128 = 1 << 20;
const LONG_INNER_LOOP: i128 = 8;

/// The question, as formulas over one encoder's unknowns.
struct Question<'a> {
    encoder: Encoder<'a>,
    /// Both accesses happen.
    happen: String,
    overlap: String,
    /// The two sides' iteration numbers.
    iterations: [String; 2],
    /// The same in the inner loop that the scope names.
    columns: Option<[String; 2]>,
    inner_iterations: Vec<String>,
    scope: Scope,
}

impl Question<'_> {
    fn far_apart(&self) -> String {
        let [t, u] = &self.iterations;
        format!("{} and ({t} + {LONG_LOOP} <= {u} or {u} + {LONG_LOOP} <= {t})", self.happen)
    }

    fn running(&self) -> String {
        format!("{} and {}", self.happen, self.scope.formula(&self.iterations, self.columns.as_ref()))
    }

    fn conflict(&self) -> String {
        format!("{} and {}", self.overlap, self.running())
    }

    fn points(&self, formula: &str) -> String {
        self.encoder.set(&[], &[], formula)
    }

    /// The unknowns that are the same in every iteration and that isl cannot derive.
    fn parameters(&self, region: &Region) -> Vec<(usize, AtomId)> {
        let shared = self.encoder.unknowns.iter().enumerate().filter(|(_, unknown)| unknown.side.is_none());
        shared
            .filter_map(|(at, unknown)| Some((at, unknown.atom?)))
            .filter(|&(_, atom)| is_leaf(&region.atoms.get(atom).kind))
            .collect()
    }
}

impl Region<'_> {
    pub(super) fn never_overlap(&self, pair: &Pair, effort: Effort) -> Result<Conditions, Doubt> {
        let Pair { write, other, levels, scope } = *pair;
        if !scope.admits(&self.distances(levels, scope)) {
            return Ok(Conditions::default());
        }
        let is_fixed =
            |(a, b): &(Bytes, Bytes)| a.offset.lead_over(&b.offset).is_some() && !self.varies(&a.offset);
        if effort == Effort::Proof && levels.iter().all(is_fixed) {
            return Err(Doubt::Undecided);
        }
        // Without the wraps of unsigned arithmetic, if those can be shown or tested not to happen.
        let mut no_wraps = Vec::new();
        let mut plain = |access, bytes: &Bytes| {
            Some(Bytes {
                offset: self.unwrapped(access, &bytes.offset, &mut no_wraps)?,
                size: bytes.size.clone(),
            })
        };
        let unwrapped: Option<Vec<_>> =
            levels.iter().map(|(a, b)| Some((plain(write, a)?, plain(other, b)?))).collect();
        if (unwrapped.is_none() || !no_wraps.is_empty()) && self.is_impossible(pair) {
            return Ok(Conditions::default());
        }
        let pair = &Pair { levels: unwrapped.as_deref().unwrap_or(levels), ..*pair };
        if unwrapped.is_none() {
            no_wraps.clear();
        } else if !scope.admits(&self.distances(pair.levels, scope)) || self.is_impossible(pair) {
            return Ok(no_wraps.into());
        }
        let undecided = || if self.solver.is_spent() { Doubt::OverLimit } else { Doubt::Undecided };
        if effort == Effort::Proof {
            return Err(undecided());
        }
        let is_by_data = pair.levels.iter().any(|(a, b)| [a, b].iter().any(|it| self.is_by_data(&it.offset)));
        // No value from before the loop keeps an access that data steers away from itself.
        if is_by_data && pair.levels.iter().all(|(a, b)| a == b) {
            return Err(Doubt::Subscript);
        }
        let inevitable = self.is_inevitable(pair);
        if inevitable == Ok(false)
            && let Ok(Some(clauses)) = self.avoiding_values(pair)
        {
            no_wraps.extend(clauses);
            return Ok(no_wraps.into());
        }
        if is_by_data {
            return Err(Doubt::Subscript);
        }
        if self.exclude_each_other(pair) {
            return Ok(no_wraps.into());
        }
        // The loop's init runs before all iterations. It counts only because each thread may repeat its reads.
        let is_real = |it: &Access| !it.is_only_possible() && it.phase != Phase::Init;
        let is_sure = inevitable == Ok(true) && is_real(write) && is_real(other);
        Err(is_sure.then(|| self.witness(pair)).flatten().unwrap_or_else(undecided))
    }

    /// Whether it changes between iterations with more than the counters.
    pub fn is_by_data(&self, offset: &Poly) -> bool {
        let mut leaves = leaves(&self.atoms, offset).into_iter().map(|leaf| self.atoms.get(leaf));
        leaves.any(|leaf| leaf.born >= Some(self.run.counter) && leaf.kind != AtomKind::Counter)
    }

    fn question(&self, pair: &Pair, mode: Mode) -> Question<'_> {
        let mut encoder = Encoder::new(&self.atoms, self.first_unshared(pair.scope), mode);
        let counter = Poly::from(self.run.counter);
        let iterations = [0, 1].map(|side| encoder.value(&counter, side));
        let mut inner_iterations = Vec::new();
        for (side, access) in [pair.write, pair.other].into_iter().enumerate() {
            encoder.assume(&self.bearing_guards(pair, side), side);
            inner_iterations
                .extend(access.counters.iter().skip(1).map(|&inner| encoder.value(&inner.into(), side)));
        }
        let columns = pair.scope.inner_loop().map(|inner| {
            [(0, pair.write), (1, pair.other)].map(|(side, access)| match access.counters.contains(&inner) {
                true => encoder.value(&inner.into(), side),
                false => "-1".to_owned(),
            })
        });
        let (mut overlap, mut not_empty) = (Vec::new(), String::new());
        for (a, b) in pair.levels {
            let gap = &encoder.import(&b.offset, 1) - &encoder.import(&a.offset, 0);
            let (gap, first, second) =
                (encoder.linear(&gap), encoder.value(&a.size, 0), encoder.value(&b.size, 1));
            overlap.push(format!("{gap} < {first} and {gap} + {second} > 0"));
            not_empty += &format!(" and {first} > 0 and {second} > 0");
        }
        let happen = encoder.take_facts() + &not_empty;
        Question {
            encoder,
            happen,
            overlap: overlap.join(" and "),
            iterations,
            columns,
            inner_iterations,
            scope: pair.scope,
        }
    }

    /// The conditions on the way to one side that bear on its subscripts.
    fn bearing_guards(&self, pair: &Pair, side: usize) -> Vec<Poly> {
        let counter = Poly::from(self.run.counter);
        let own = pair.levels.iter().map(|(a, b)| [a, b][side]);
        let about: Vec<&Poly> =
            own.flat_map(|bytes| [&bytes.offset, &bytes.size]).chain([&counter]).collect();
        relevant(&self.atoms, &[pair.write, pair.other][side].guards, &about)
    }

    /// Tries for any values first, so that a proof rests on the program's own only if it must.
    fn is_impossible(&self, pair: &Pair) -> bool {
        [false, true].into_iter().any(|context| {
            let question = self.question(pair, Mode { context, witness: false });
            (!context || question.encoder.used_context)
                && self.proves_empty(&question.encoder, &question.conflict())
        })
    }

    /// Whether no run has both accesses, as under `if (flag)` and its `else`, whatever their subscripts.
    fn exclude_each_other(&self, pair: &Pair) -> bool {
        if pair.write.is_unconditional() && pair.other.is_unconditional() {
            return false;
        }
        let mut question = self.question(pair, Mode::default());
        for (side, access) in [pair.write, pair.other].into_iter().enumerate() {
            let branches = access.guards.iter().filter(|guard| guard.continues.is_none());
            question.encoder.assume(&branches.map(|guard| guard.poly.clone()).collect::<Vec<_>>(), side);
        }
        let formula = format!("{} and {}", question.conflict(), question.encoder.take_facts());
        self.proves_empty(&question.encoder, &formula)
    }

    fn proves_empty(&self, encoder: &Encoder, formula: &str) -> bool {
        let is_empty = self.solver.is_empty(encoder.set(&[], &[], formula)) == Ok(true);
        self.used_closed_world.set(self.used_closed_world.get() || (is_empty && encoder.used_closed_world));
        is_empty
    }

    /// Whether every run of the loop that is long enough to matter has the conflict.
    fn is_inevitable(&self, pair: &Pair) -> isl::Result<bool> {
        let question = self.question(pair, Mode { context: true, witness: false });
        let parameters: Vec<usize> = question.parameters(self).into_iter().map(|(at, _)| at).collect();
        let set = |formula: &str| question.encoder.set(&parameters, &[], formula);
        let long_inner: String = question
            .inner_iterations
            .iter()
            .map(|inner| format!("{inner} >= {LONG_INNER_LOOP} and "))
            .collect();
        let far_apart = question.far_apart();
        for long in [format!("{long_inner}{far_apart}"), far_apart, question.running()] {
            if !self.solver.is_empty(question.points(&long))? {
                return self.solver.implies(set(&long), set(&question.conflict()));
            }
        }
        Ok(false)
    }

    /// A test of the values that the loop starts with, which excludes every conflict.
    fn avoiding_values(&self, pair: &Pair) -> isl::Result<Option<Vec<Clause>>> {
        let question = self.question(pair, Mode::default());
        let readable = question
            .parameters(self)
            .into_iter()
            .filter(|&(_, atom)| Expander::new(self).can_read(&atom.into()));
        let (parameters, atoms): (Vec<usize>, Vec<AtomId>) = readable.unzip();
        let set = |formula: &str| question.encoder.set(&parameters, &[], formula);
        let conflicting = self.solver.when(set(&question.conflict()), set(&question.running()))?;
        Ok(conflicting.and_then(|it| self.clauses_against(&it, &atoms)))
    }

    /// A test that the atoms meet none of the alternatives.
    pub(super) fn clauses_against(
        &self,
        alternatives: &[Vec<Constraint>],
        atoms: &[AtomId],
    ) -> Option<Vec<Clause>> {
        const MOST_CLAUSES: usize = 8;
        let negated = |constraint: &Constraint| {
            let terms = atoms
                .iter()
                .zip(&constraint.coefficients)
                .map(|(&atom, &coefficient)| Poly::term(vec![atom], coefficient));
            let value = terms.fold(Poly::from(constraint.constant), |sum, term| &sum + &term);
            [Some((-&value).plus(-1)), constraint.equality.then(|| value.plus(-1))].into_iter().flatten()
        };
        let mut clauses: Vec<Clause> =
            alternatives.iter().map(|all| all.iter().flat_map(negated).collect()).collect();
        if clauses.len() > MOST_CLAUSES || clauses.iter().any(Vec::is_empty) {
            return None;
        }
        // The test computes in `long`, where the largest unsigned values look negative.
        let tested: Vec<AtomId> = clauses.iter().flatten().flat_map(Poly::atoms).collect();
        let unsigned = tested.into_iter().filter(|&atom| {
            self.atoms.get(atom).interval.1 > i128::from(i64::MAX) && self.atoms.get(atom).ty == Type::SIZE
        });
        clauses.extend(unsigned.map(|atom| vec![atom.into()]));
        Some(clauses)
    }

    /// Finds a real conflict.
    fn witness(&self, pair: &Pair) -> Option<Doubt> {
        let mut question = self.question(pair, Mode { context: true, witness: true });
        let orders: &[Scope] = match pair.scope {
            _ if question.encoder.incomplete => &[],
            Scope::Across | Scope::Any => &[Scope::WriteFirst, Scope::WriteLast],
            _ => &[pair.scope],
        };
        let &order = orders.iter().find(|&&order| {
            question.scope = order;
            self.solver.is_empty(question.points(&question.conflict())) == Ok(false)
        })?;
        let (least, most) = self.distances(pair.levels, pair.scope).into_inner();
        let distance = (least == most).then_some(least.unsigned_abs());
        Some(Doubt::Certain { write_first: order != Scope::WriteLast, distance })
    }

    /// Whether `value` lies in `low..=high` whenever the access happens.
    pub fn stays_within(&self, access: &Access, value: &Poly, (low, high): (i128, i128)) -> bool {
        [false, true].into_iter().any(|context| {
            let mut encoder = Encoder::new(&self.atoms, self.run.counter, Mode { context, witness: false });
            encoder.assume(&relevant(&self.atoms, &access.guards, &[value]), 0);
            let value = encoder.value(value, 0);
            encoder.keep_wide_bounds();
            let formula = format!("{} and ({value} < {low} or {value} > {high})", encoder.take_facts());
            self.proves_empty(&encoder, &formula)
        })
    }
}
