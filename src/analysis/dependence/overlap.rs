//! The exact test for offsets from one base: is there `t ≠ u` with `a(t) < b(u) + size_b` and
//! `b(u) < a(t) + size_a`, each under its own guards?

use super::encode::{Encoder, Mode, is_leaf, leaves, relevant};
use super::{Clause, Conditions, Doubt, Expander, Scope};
use crate::analysis::region::Region;
use crate::analysis::symbolic::{Access, Aliasing, AtomId, AtomKind, MemoryLocation, Poly};
use crate::ir::Type;
use crate::isl::{self, Constraint};

/// Two accesses, which meet if their offsets overlap at every level.
#[derive(Clone, Copy)]
pub struct Pair<'a, 'p> {
    pub write: &'a Access<'p>,
    pub other: &'a Access<'p>,
    pub levels: &'a [(MemoryLocation, MemoryLocation)],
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
    inner_iterations: Vec<String>,
    scope: Scope,
}

impl Question<'_> {
    fn separated(&self, by: i128) -> String {
        let [t, u] = &self.iterations;
        format!("{} and ({t} + {by} <= {u} or {u} + {by} <= {t})", self.happen)
    }

    fn running(&self) -> String {
        if self.scope == Scope::Across { self.separated(1) } else { self.happen.clone() }
    }

    fn conflict(&self) -> String {
        format!("{} and {}", self.overlap, self.running())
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
    pub(super) fn never_overlap(&self, pair: &Pair) -> Result<Conditions, Doubt> {
        let Pair { write, other, levels, scope } = *pair;
        let strides_past = |a, b| scope == Scope::Across && self.strides_past(a, b);
        if levels.iter().any(|(a, b)| {
            Aliasing::never_overlap(a, b, |atom| self.varies(&atom.into())) || strides_past(a, b)
        }) {
            return Ok(Conditions::default());
        }
        if self.solver.is_spent() {
            return Err(Doubt::Undecided);
        }
        // Without the wraps of unsigned arithmetic, if those can be shown or tested not to happen.
        let mut no_wraps = Vec::new();
        let unwrapped: Option<Vec<_>> = levels
            .iter()
            .map(|(a, b)| {
                Some((self.unwrapped(write, a, &mut no_wraps)?, self.unwrapped(other, b, &mut no_wraps)?))
            })
            .collect();
        if (unwrapped.is_none() || !no_wraps.is_empty()) && self.is_impossible(pair) {
            return Ok(Conditions::default());
        }
        let pair = &Pair { levels: unwrapped.as_deref().unwrap_or(levels), ..*pair };
        if unwrapped.is_none() {
            no_wraps.clear();
        } else if self.is_impossible(pair) {
            return Ok(Conditions { clauses: no_wraps, apart: Vec::new() });
        }
        let inevitable = self.is_inevitable(pair).map_err(|_| Doubt::Undecided)?;
        if !inevitable && let Ok(Some(clauses)) = self.avoiding_values(pair) {
            no_wraps.extend(clauses);
            return Ok(Conditions { clauses: no_wraps, apart: Vec::new() });
        }
        let mut subscripts = pair
            .levels
            .iter()
            .flat_map(|(a, b)| [&a.offset, &b.offset])
            .flat_map(|offset| leaves(&self.atoms, offset));
        if subscripts.any(|leaf| self.varies(&leaf.into()) && self.atoms.get(leaf).kind != AtomKind::Counter)
        {
            return Err(Doubt::Subscript);
        }
        let witness = self.witness(pair).filter(|_| inevitable);
        Err(witness.map_or(Doubt::Undecided, |write_first| Doubt::Certain { write_first }))
    }

    /// The strong SIV test: both are at `c·t + k`, and `|c|` is at least their size.
    fn strides_past(&self, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        let (rate, rest) = a.offset.factor(self.run.counter);
        let fits = |size: &Poly| {
            size.as_constant().zip(rate.as_constant()).is_some_and(|(size, rate)| size <= rate.abs())
        };
        a.offset == b.offset && !self.varies(&rest) && fits(&a.size) && fits(&b.size)
    }

    fn question(&self, pair: &Pair, mode: Mode) -> Question<'_> {
        let mut encoder = Encoder::new(&self.atoms, self.run.counter, mode);
        let counter = Poly::from(self.run.counter);
        let iterations = [0, 1].map(|side| encoder.value(&counter, side));
        let mut inner_iterations = Vec::new();
        for (side, access) in [pair.write, pair.other].into_iter().enumerate() {
            let own = pair.levels.iter().map(|(a, b)| [a, b][side]);
            let about: Vec<&Poly> =
                own.flat_map(|location| [&location.offset, &location.size]).chain([&counter]).collect();
            encoder.assume(&relevant(&self.atoms, &access.guards, &about), side);
            inner_iterations
                .extend(access.counters.iter().skip(1).map(|&inner| encoder.value(&inner.into(), side)));
        }
        let mut overlap = Vec::new();
        for (a, b) in pair.levels {
            let gap = &encoder.import(&b.offset, 1) - &encoder.import(&a.offset, 0);
            let (gap, first, second) =
                (encoder.linear(&gap), encoder.value(&a.size, 0), encoder.value(&b.size, 1));
            overlap
                .push(format!("{gap} < {first} and {gap} + {second} > 0 and {first} > 0 and {second} > 0"));
        }
        let happen = encoder.take_facts();
        Question {
            encoder,
            happen,
            overlap: overlap.join(" and "),
            iterations,
            inner_iterations,
            scope: pair.scope,
        }
    }

    /// Tries for any values first, so that a proof rests on the program's own only if it must.
    fn is_impossible(&self, pair: &Pair) -> bool {
        [false, true].into_iter().any(|context| {
            let question = self.question(pair, Mode { context, witness: false });
            if context && !question.encoder.used_context {
                return false;
            }
            let empty = question
                .encoder
                .set(&self.solver, &[], &[], &question.conflict())
                .and_then(|set| set.is_empty())
                == Ok(true);
            self.used_closed_world
                .set(self.used_closed_world.get() || (empty && question.encoder.used_closed_world));
            empty
        })
    }

    /// Whether every run of the loop that is long enough to matter has the conflict.
    fn is_inevitable(&self, pair: &Pair) -> isl::Result<bool> {
        let question = self.question(pair, Mode { context: true, witness: false });
        let parameters: Vec<usize> = question.parameters(self).into_iter().map(|(at, _)| at).collect();
        let values =
            |formula: &str| question.encoder.set(&self.solver, &parameters, &[], formula)?.parameters();
        let conflicting = values(&question.conflict())?;
        let long_inner: String = question
            .inner_iterations
            .iter()
            .map(|inner| format!("{inner} >= {LONG_INNER_LOOP} and "))
            .collect();
        for long in [
            format!("{long_inner}{}", question.separated(LONG_LOOP)),
            question.separated(LONG_LOOP),
            question.running(),
        ] {
            let long = values(&long)?;
            if !long.is_empty()? {
                return long.is_subset(&conflicting);
            }
        }
        Ok(false)
    }

    /// A test of the values that the loop starts with, which excludes every conflict.
    fn avoiding_values(&self, pair: &Pair) -> isl::Result<Option<Vec<Clause>>> {
        const MOST_CLAUSES: usize = 8;
        let question = self.question(pair, Mode::default());
        let readable = question
            .parameters(self)
            .into_iter()
            .filter(|&(_, atom)| Expander::new(self).can_read(&atom.into()));
        let (parameters, atoms): (Vec<usize>, Vec<AtomId>) = readable.unzip();
        let values =
            |formula: &str| question.encoder.set(&self.solver, &parameters, &[], formula)?.parameters();
        let (conflicting, running) = (values(&question.conflict())?, values(&question.running())?);
        let simplified = conflicting.given(&running)?;
        if running.is_subset(&conflicting)? || !conflicting.is_subset(&simplified)? {
            return Ok(None);
        }
        let negated = |constraint: &Constraint| {
            let terms = atoms
                .iter()
                .zip(&constraint.coefficients)
                .map(|(&atom, &coefficient)| Poly::term(vec![atom], coefficient));
            let value = terms.fold(Poly::from(constraint.constant), |sum, term| &sum + &term);
            [Some((-&value).plus(-1)), constraint.equality.then(|| value.plus(-1))].into_iter().flatten()
        };
        let mut clauses: Vec<Clause> =
            simplified.alternatives()?.iter().map(|all| all.iter().flat_map(negated).collect()).collect();
        if clauses.len() > MOST_CLAUSES || clauses.iter().any(Vec::is_empty) {
            return Ok(None);
        }
        // The test computes in `long`, where the largest unsigned values look negative.
        let tested: Vec<AtomId> = clauses.iter().flatten().flat_map(Poly::atoms).collect();
        let unsigned = tested.into_iter().filter(|&atom| {
            self.atoms.get(atom).interval.1 > i128::from(i64::MAX) && self.atoms.get(atom).ty == Type::SIZE
        });
        clauses.extend(unsigned.map(|atom| vec![atom.into()]));
        Ok(Some(clauses))
    }

    /// Finds a real conflict, and says whether the write comes first in it.
    fn witness(&self, pair: &Pair) -> Option<bool> {
        let question = self.question(pair, Mode { context: true, witness: true });
        if question.encoder.incomplete {
            return None;
        }
        let [t, u] = &question.iterations;
        [true, false].into_iter().find(|&write_first| {
            let formula = format!(
                "{t} {} {u} and {} and {}",
                if write_first { "<" } else { ">" },
                question.overlap,
                question.happen
            );
            question.encoder.set(&self.solver, &[], &[], &formula).and_then(|set| set.is_empty()) == Ok(false)
        })
    }

    /// Whether `value` lies in `low..=high` whenever the access happens.
    pub(super) fn stays_within(&self, access: &Access, value: &Poly, (low, high): (i128, i128)) -> bool {
        [false, true].into_iter().any(|context| {
            let mut encoder = Encoder::new(&self.atoms, self.run.counter, Mode { context, witness: false });
            encoder.assume(&relevant(&self.atoms, &access.guards, &[value]), 0);
            let value = encoder.value(value, 0);
            encoder.keep_wide_bounds();
            let formula = format!("{} and ({value} < {low} or {value} > {high})", encoder.take_facts());
            let within =
                encoder.set(&self.solver, &[], &[], &formula).and_then(|set| set.is_empty()) == Ok(true);
            self.used_closed_world.set(self.used_closed_world.get() || (within && encoder.used_closed_world));
            within
        })
    }
}
