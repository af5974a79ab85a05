//! Loops that are safe only for some data, and what must be looked up before them: that no iteration takes a path
//! which fails, and that each has its own part of an array.

use crate::analysis::control::Counting;
use crate::analysis::dependence::{Extent, Index, Iteration};
use crate::analysis::region::LoopRegion;
use crate::analysis::symbolic::{self, Access, AccessId, AtomId, AtomKind, Guard, Phase, Poly, Untaken};
use crate::facts::{Block, Check, EffectKind, Expression, HeaderForm, Part, Separation, Sweep};
use crate::ir::{Barrier, Expr, ExprKind, LoopKind, Node, StmtKind, VarId};
use itertools::Itertools;
use std::collections::HashMap;

/// More would be no patch to merge.
const MOST_CHECKS: usize = 12;

pub struct Inspector<'a, 'p> {
    region: &'a LoopRegion<'p>,
    index: Option<Index>,
    pub sweep: Sweep,
}

impl<'a, 'p> Inspector<'a, 'p> {
    pub fn new(region: &'a LoopRegion<'p>, counting: &Counting, index: VarId) -> Option<Self> {
        let (source, program) = (region.source, region.program);
        let mut init = region.trace.accesses.iter().filter(|it| it.phase == Phase::Init && it.write);
        let only_sets_variables = init.all(|it| {
            region.is_local(it) || region.trace.variable(it.location.base).is_some() && it.call.is_none()
        });
        if source.kind == LoopKind::Do || source.is_an_expression() || !only_sets_variables {
            return None;
        }
        let by_header = || {
            let is_plain = source.kind == LoopKind::For && counting.header.form == HeaderForm::Canonical;
            let induction = region.run.inductions.iter().find(|it| it.base == region.base_of(index))?;
            let step = induction
                .step
                .as_constant()
                .filter(|it| it.abs() == 1 && is_plain && program[index].ty.is_integer())?;
            let sweep = Sweep::Header {
                init: program.quote_statement(source.init.as_ref()?)?,
                test: program.quote(source.condition.as_ref()?)?,
                step: program.quote(source.step.as_ref()?)?,
            };
            let index = Index { variable: index, first: induction.first.clone(), rises: step > 0 };
            Some(Self { region, index: Some(index), sweep })
        };
        by_header().or_else(|| {
            let counters = [region.run.counter];
            let goes_on = region.atoms.at_least_zero(region.run.last.as_ref()? - &region.run.counter.into());
            let test = Iteration { region, index: None, counters: &counters, path: &[] }
                .expander()
                .condition(&goes_on)?;
            Some(Self { region, index: None, sweep: Sweep::Counted(test) })
        })
    }

    fn at<'b>(&'b self, counters: &'b [AtomId], path: &'b [Guard]) -> Iteration<'b, 'p> {
        Iteration { region: self.region, index: self.index.as_ref(), counters, path }
    }

    /// The guard at this position of a path, which may load what those before it allow.
    fn test(&self, counters: &[AtomId], path: &[Guard], at: usize) -> Option<Expression> {
        self.at(counters, &path[..at]).expander().truth(&path[at].poly)
    }

    /// Whether it can tell that an iteration fails a check which is in no inner loop.
    pub fn can_repeat(&self, check: &symbolic::Check) -> bool {
        let is_open =
            |&at: &usize| check.guards[at].continues.is_none() && !self.is_settled(&check.guards, at);
        check.counters.len() == 1
            && (0..check.guards.len())
                .filter(is_open)
                .all(|at| self.test(&check.counters, &check.guards, at).is_some())
    }

    /// That none of the paths which the trace leaves out is taken.
    pub fn untaken(&self) -> Option<Vec<Check>> {
        let all = &self.region.trace.untaken;
        let checks = self.checks(&all.iter().collect_vec(), 1)?;
        (count(&checks) <= MOST_CHECKS && all.iter().all(|it| self.is_rare(it))).then_some(checks)
    }

    /// For paths that are in the same `depth` loops.
    fn checks(&self, paths: &[&Untaken], depth: usize) -> Option<Vec<Check>> {
        let mut checks = Vec::new();
        for run in
            paths.chunk_by(|a, b| a.counters.get(depth).is_some_and(|it| b.counters.get(depth) == Some(it)))
        {
            let Untaken { guards, counters, .. } = run[0];
            let start_of = |counter: &AtomId| guards.iter().position(|it| it.continues == Some(*counter));
            let first = start_of(counters.get(depth - 1)?)? + 1;
            let open = |end: usize| (first..end).filter(|&at| !self.is_settled(guards, at));
            let tests =
                |end: usize| open(end).map(|at| self.test(counters, guards, at)).collect::<Option<Vec<_>>>();
            let fails = |at: usize| {
                self.at(counters, &guards[..at]).expander().truth(&self.region.atoms.not(&guards[at].poly))
            };
            checks.push(match counters.get(depth) {
                None => {
                    let ways_past = open(guards.len())
                        .map(fails)
                        .collect::<Option<Vec<_>>>()
                        .filter(|it| !it.is_empty())?;
                    Check::Holds(
                        ways_past
                            .into_iter()
                            .exactly_one()
                            .unwrap_or_else(|all| Expression::Any(all.collect())),
                    )
                }
                Some(inner) => {
                    self.region.trace.run(*inner).filter(|it| it.last.is_some() && !it.leaves_early)?;
                    Check::Each { tests: tests(start_of(inner)? + 1)?, inside: self.checks(run, depth + 1)? }
                }
            });
        }
        Some(checks.into_iter().dedup().collect())
    }

    /// It holds on this path if no untaken path was taken.
    fn is_settled(&self, path: &[Guard], at: usize) -> bool {
        let (region, guard) = (self.region, &path[at]);
        let is_its_opposite = |other: &Untaken| {
            other.guards.split_last().is_some_and(|(last, before)| {
                before == &path[..at]
                    && last.continues.is_none()
                    && region.atoms.not(&last.poly) == guard.poly
            })
        };
        let first = region.trace.untaken.iter().position(is_its_opposite);
        let own = region.trace.untaken.iter().position(|it| it.guards.starts_with(&path[..=at]));
        region.is_implied(guard)
            || guard.continues.is_none() && first.is_some() && (first < own || own.is_none())
    }

    /// It reports an error, or all iterations take it alike. Other output is a part of the work.
    fn is_rare(&self, path: &Untaken) -> bool {
        let (region, whole) = (self.region, self.region.whole);
        let ends = |kind: &EffectKind| {
            matches!(kind, EffectKind::Call(Block::Exit) | EffectKind::Barrier(Barrier::Exception))
        };
        let is_an_error = |expr: &Expr| match expr.kind {
            ExprKind::Variable(stream) => matches!(region.program[stream].name.as_str(), "stderr" | "cerr"),
            _ => {
                whole.side_effect_of(expr).is_some_and(|it| ends(&it.kind))
                    || whole
                        .may_run(expr)
                        .into_iter()
                        .any(|it| whole.effects(it).side_effects.iter().any(|it| ends(&it.kind)))
            }
        };
        let mut reports_an_error = path.ends;
        path.branch.iter().for_each(|branch| {
            Node::Stmt(branch).walk(&mut |node| {
                reports_an_error |= match node {
                    Node::Expr(expr) => is_an_error(expr),
                    Node::Stmt(stmt) => {
                        matches!(stmt.kind, StmtKind::Return(_) | StmtKind::Goto(_))
                            && region.source.span.contains(stmt.span)
                    }
                }
            })
        });
        let is_a_switch = |it: &Guard| !region.varies(&it.poly);
        reports_an_error || path.guards.iter().any(|it| it.continues.is_none() && is_a_switch(it))
    }

    /// What shows that iterations keep these accesses, which have one base, to parts of their own.
    pub fn separation(&self, accesses: &[AccessId]) -> Option<Separation> {
        let region = self.region;
        let accesses = accesses.iter().map(|&id| &region.trace[id]).collect_vec();
        let Extent { start, end, .. } = self.hull(&accesses)?;
        if !(region.is_by_data(&start) || region.is_by_data(&end)) || !region.varies(&start) {
            return None;
        }
        let (counters, path) = ([region.run.counter], self.common_path(&accesses));
        let open = (0..path.len()).filter(|&at| path[at].continues.is_none() && !self.is_settled(path, at));
        let when = open.map(|at| self.test(&counters, path, at)).collect::<Option<_>>()?;
        let expander = self.at(&counters, path).expander();
        let preconditions = self.preconditions(&[&start, &end], path)?;
        let provided = preconditions.iter().map(|it| expander.truth(it)).collect::<Option<_>>()?;
        let part = match self.key(&start, &end) {
            Some(key) => Part::Numbered(expander.value(&key.into())?),
            None => {
                let unit = [&start, &end]
                    .into_iter()
                    .flat_map(Poly::terms)
                    .fold(0, |unit, (_, by)| num_integer::gcd(unit, by));
                let [start, end] = [start, end].map(|it| expander.value(&it.divided_exactly(unit)?));
                Part::Between { start: start?, end: end? }
            }
        };
        Some(Separation { when, provided, part })
    }

    fn hull(&self, accesses: &[&Access]) -> Option<Extent> {
        let mut extents = accesses.iter().map(|access| {
            let (start, end) = self.region.range_in_an_iteration(access)?;
            let is_plain = access.phase == Phase::Body && !access.location.deep;
            is_plain.then_some(Extent { base: access.location.base, start, end })
        });
        let mut hull = extents.next()??;
        extents.all(|it| it.is_some_and(|it| hull.absorb(&it))).then_some(hull)
    }

    /// The conditions of all the accesses, as far as an inspection can test them.
    fn common_path<'b>(&self, accesses: &[&'b Access]) -> &'b [Guard] {
        let (path, counters) = (&accesses[0].guards[..], [self.region.run.counter]);
        let is_common = |&at: &usize| {
            accesses.iter().all(|it| it.guards.get(at) == Some(&path[at]))
                && match path[at].continues {
                    Some(counter) => counter == counters[0],
                    None => self.test(&counters, path, at).is_some(),
                }
        };
        &path[..(0..path.len()).take_while(is_common).count()]
    }

    /// The number that chooses among parts which cannot overlap, as in `a[row[i] * n + j]`.
    fn key(&self, start: &Poly, end: &Poly) -> Option<AtomId> {
        let region = self.region;
        let key = start.atoms().filter(|&it| region.varies(&it.into())).unique().exactly_one().ok()?;
        let (stride, rest) = start.factor(key);
        let fits = stride.lead_over(&(end - start)).is_some_and(|room| room >= 0);
        (fits && region.atoms.get(key).ty.is_integer() && !region.varies(&stride) && !region.varies(&rest))
            .then_some(key)
    }

    /// Under which an iteration on this path surely computes all that the values are made of.
    fn preconditions(&self, values: &[&Poly], path: &[Guard]) -> Option<Vec<Poly>> {
        let (region, atoms) = (self.region, &self.region.atoms);
        let may_fault = |&id: &AtomId| match &atoms.get(id).kind {
            AtomKind::Load { base, offset } | AtomKind::Container { base, offset, .. } => {
                offset.as_constant().is_none()
                    || region.trace.variable(*base).is_none_or(|it| !region.whole.always_has_a_value(it))
            }
            AtomKind::Apply(..) => true,
            _ => false,
        };
        let needed = |id: AtomId| {
            let computes_it = |it: &&Access| match atoms.get(id).kind {
                AtomKind::Apply(..) => it.location.offset.atoms().contains(&id),
                _ => !it.write && region.trace[it.value].poly.as_atom() == Some(id),
            };
            let ways =
                region.trace.accesses.iter().filter(computes_it).filter_map(|it| self.first_runs(it, path));
            // The definition of a fixed variable is read by no access.
            let is_fixed = matches!(atoms.get(id).kind, AtomKind::Load { base, .. }
                if region.trace.variable(base).is_some_and(|it| region.whole.is_fixed(it)));
            ways.min_by_key(Vec::len).or(is_fixed.then(Vec::new))
        };
        let parts = values.iter().flat_map(|it| atoms.closure(it)).sorted().dedup().filter(may_fault);
        Some(parts.map(needed).collect::<Option<Vec<_>>>()?.into_iter().flatten().unique().collect())
    }

    /// The tests of inner loops, for their first iterations, if nothing else stands between the path and the access.
    fn first_runs(&self, access: &Access, path: &[Guard]) -> Option<Vec<Poly>> {
        let inner = access.counters.get(1..).unwrap_or_default();
        let firsts: HashMap<_, _> = inner.iter().map(|&it| (it, Poly::default())).collect();
        let further = (0..access.guards.len()).filter(|&at| {
            let guard = &access.guards[at];
            !path.contains(guard)
                && guard.continues != Some(self.region.run.counter)
                && !self.is_settled(&access.guards, at)
        });
        let first_test = |at: usize| {
            let guard = Some(&access.guards[at]).filter(|it| it.continues.is_some())?;
            let AtomKind::AtLeastZero(slack) = self.region.atoms.kind_of(&guard.poly)? else { return None };
            Some(self.region.atoms.at_least_zero(self.region.atoms.substitute(&slack, &firsts)?))
        };
        let tests: Vec<Poly> = further.map(first_test).collect::<Option<_>>()?;
        Some(tests.into_iter().filter(|it| it.as_constant() != Some(1)).collect())
            .filter(|_| access.phase != Phase::Step)
    }
}

fn count(checks: &[Check]) -> usize {
    checks.iter().map(|it| if let Check::Each { inside, .. } = it { count(inside) } else { 1 }).sum()
}
