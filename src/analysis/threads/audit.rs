//! Checks the OpenMP that a program already has. It claims a race only where it has found one.

use super::Roles;
use super::reduction::{Kind, array_of};
use crate::analysis::dependence::{Conflict, Doubt, Scope};
use crate::analysis::region::LoopRegion;
use crate::analysis::sites::{Site, Sites};
use crate::analysis::symbolic::{Access, AccessId, Event, Phase};
use crate::analysis::{refusal, syntax};
use crate::facts::{Expression, Fix, Reason, Sharing, Warning, WarningKind, locate};
use crate::ir::{Callee, Directive, Expr, ExprKind, Node, Program, Span, StmtKind, VarId};
use itertools::Itertools;
use std::collections::HashMap;

const COPYING_CLAUSES: [&str; 6] =
    ["private", "firstprivate", "lastprivate", "reduction", "linear", "in_reduction"];

/// The directive that shares this loop's iterations among threads or lanes, if the audit understands it.
fn governing<'a, 'p>(site: &'a Site<'p>) -> Option<&'a Directive<'p>> {
    let (directive, statement) = site.constructs.last()?;
    let depth = directive.argument("collapse").and_then(|depth| depth.parse().ok()).unwrap_or(1);
    let governs = *statement == site.source.span || (depth == 2 && site.parent == Some(*statement));
    let one_thread = |(directive, _): &(Directive, Span)| {
        directive.argument("if") == Some("0") || directive.argument("num_threads") == Some("1")
    };
    let understood = !directive.has("taskloop")
        && !directive.has("safelen")
        && directive.argument("ordered").is_none_or(str::is_empty)
        && !site.constructs.iter().any(|(directive, _)| {
            directive.argument("default").is_some_and(|default| default.contains("private"))
        })
        && !site.constructs.iter().any(one_thread);
    (governs && understood && ["for", "simd", "distribute"].iter().any(|word| directive.has(word)))
        .then_some(directive)
}

struct Audit<'a, 'p> {
    region: &'a LoopRegion<'p>,
    site: &'a Site<'p>,
    sites: &'a Sites<'p>,
    directive: &'a Directive<'p>,
}

pub fn races<'p>(region: &LoopRegion<'p>, site: &Site<'p>, sites: &Sites<'p>, roles: &Roles) -> Vec<Warning> {
    let Some(directive) = governing(site) else { return Vec::new() };
    let audit = Audit { region, site, sites, directive };
    if region.trace.events.iter().any(|event| matches!(event, Event::Unsupported(..))) {
        return Vec::new();
    }
    let exposed: Vec<AccessId> =
        region.shared_accesses().filter(|&id| audit.is_exposed(&region.trace[id])).collect();
    let mut warnings = Vec::from_iter(audit.lost_swap(&exposed, roles));
    let is_protected = |id: AccessId| audit.is_protected(&region.trace[id]);
    let ties = region.ties(&exposed, is_protected, |a, b| (!(a && b)).then_some(Scope::Across));
    let related =
        ties.filter_map(|tie| tie.conflict()).take_while(|it| region.have_one_root(it.write, it.other));
    let owner = |conflict: &Conflict| region.atoms.owner(region.trace[conflict.write].location.base);
    for conflict in related.filter(Conflict::is_certain).unique_by(owner) {
        warnings.push(audit.warning(refusal::of_conflict(region, &conflict).reason(), conflict.write, roles));
    }
    warnings
}

impl Audit<'_, '_> {
    fn parallel_construct(&self) -> Option<Span> {
        let starts_threads = |directive: &Directive| directive.has("parallel") || directive.has("teams");
        self.site
            .constructs
            .iter()
            .rev()
            .find(|(directive, _)| starts_threads(directive))
            .map(|(_, statement)| *statement)
    }

    /// Whether each thread has its own, by one of these clauses or by where it is declared.
    fn is_private(&self, variable: VarId, clauses: &[&str]) -> bool {
        let (region, declared) = (self.region, &self.region.program[variable]);
        let inside =
            self.sites.constructs.iter().filter(|(_, statement)| region.source.span.contains(*statement));
        let listed = self
            .site
            .constructs
            .iter()
            .chain(inside)
            .any(|(directive, _)| directive.listed(clauses).contains(&declared.name.as_str()));
        let threaded = self.directive.has("for") || self.directive.has("distribute");
        let declared_inside = threaded
            && declared.owner().is_some()
            && self.parallel_construct().is_none_or(|it| it.contains(declared.span));
        listed || declared_inside || declared.thread_local
    }

    /// The index of a loop that a directive governs is private by rule.
    fn is_governed_index(&self, variable: VarId) -> bool {
        let governed =
            self.sites.loops.iter().filter(|site| site.function == self.site.function).filter(|site| {
                site.constructs.last().is_some_and(|(directive, statement)| {
                    *statement == site.source.span
                        || (directive.has("collapse") && statement.contains(site.source.span))
                })
            });
        governed.filter(|site| self.region.source.span.contains(site.source.span)).any(|site| {
            site.source
                .step
                .iter()
                .any(|step| syntax::target(step).and_then(Expr::as_variable) == Some(variable))
        })
    }

    /// Whether all threads make this access to the same memory, as far as can be seen.
    fn is_exposed(&self, access: &Access) -> bool {
        let region = self.region;
        let per_thread = |atom| {
            region
                .trace
                .loaded_variable(atom)
                .is_some_and(|variable| self.is_private(variable, &["private", "reduction"]))
        };
        let address = &access.location.offset + &access.location.base.into();
        let asks_runtime =
            region.trace.events.iter().any(
                |event| matches!(event, Event::Effect(obstacle, _) if obstacle.name.starts_with("omp_get")),
            );
        let conditions =
            access.guards.iter().filter(|guard| guard.continues.is_none()).map(|guard| &guard.poly);
        let is_own = |variable: VarId| {
            let left_to_the_compiler = !self.directive.has("for")
                && !self.directive.has("distribute")
                && region.program[variable].ty.is_scalar();
            self.is_private(variable, &COPYING_CLAUSES)
                || self.is_governed_index(variable)
                || left_to_the_compiler
        };
        access.phase != Phase::Init
            && !region.variable_of(access).is_some_and(is_own)
            && !conditions
                .chain([&address])
                .any(|poly| region.atoms.closure(poly).into_iter().any(per_thread))
            && (!asks_runtime || access.is_unconditional())
    }

    fn is_protected(&self, access: &Access) -> bool {
        let places = [access.expr.span, access.span_in_loop()];
        let excludes = |directive: &Directive| {
            ["critical", "atomic", "single", "master", "masked"].iter().any(|word| directive.has(word))
                || (directive.has("ordered") && !directive.has("for") && self.directive.has("ordered"))
        };
        let inner = self
            .sites
            .constructs
            .iter()
            .filter(|(_, statement)| !statement.contains(self.region.source.span));
        let locks = self.region.trace.events.iter().filter_map(|event| match event {
            Event::Effect(obstacle, call) if obstacle.name.contains("lock") => {
                Some(call.unwrap_or(obstacle.span))
            }
            _ => None,
        });
        let locked = locks.minmax().into_option().map(|(first, last)| Span { end: last.end, ..first });
        let protecting =
            inner.filter(|(directive, _)| excludes(directive)).map(|(_, statement)| *statement).chain(locked);
        // A callee that is not inlined shows only its call, and may synchronise inside.
        let may_synchronise =
            !access.sure && self.region.trace.events.iter().any(|event| matches!(event, Event::OpenMp(_)));
        may_synchronise
            || protecting.into_iter().any(|statement| places.iter().any(|&place| statement.contains(place)))
    }

    /// For each pointer that the enclosing loop copies after this one, the pointer whose value it ends with.
    fn copies_between_runs(&self) -> Option<HashMap<VarId, VarId>> {
        let outer = self.sites.loops.iter().find(|outer| {
            outer.function == self.site.function && Some(outer.source.span) == self.site.parent
        })?;
        let mut origins = HashMap::new();
        for stmt in syntax::flattened(&outer.source.body)
            .into_iter()
            .filter(|stmt| !stmt.span.contains(self.site.source.span))
        {
            let assignment = match &stmt.kind {
                StmtKind::Expr(assignment) => assignment,
                StmtKind::Declare(_, initializers) => initializers.first()?,
                _ => return None,
            };
            let ExprKind::Assign { target, value } = &assignment.kind else { return None };
            let (to, from) = target
                .as_variable()
                .zip(value.loaded_variable())
                .filter(|_| stmt.span.start > self.site.source.span.start)?;
            origins.insert(to, origins.get(&from).copied().unwrap_or(from));
        }
        Some(origins)
    }

    /// Half a swap between time steps leaves two pointers equal from the second step on.
    fn lost_swap(&self, exposed: &[AccessId], roles: &Roles) -> Option<Warning> {
        let (region, origins) = (self.region, self.copies_between_runs()?);
        let origin = |id: AccessId| {
            let pointer = array_of(region.trace[id].expr)?.as_variable()?;
            Some(origins.get(&pointer).copied().unwrap_or(pointer))
        };
        let writes =
            exposed.iter().filter(|&&id| region.trace[id].write && !self.is_protected(&region.trace[id]));
        writes.cartesian_product(exposed).find_map(|(&write, &other)| {
            let (written, mut moved) = (&region.trace[write], region.trace[other].clone());
            (origin(write)? == origin(other)? && written.location.base != moved.location.base)
                .then_some(())?;
            moved.location.base = written.location.base;
            let doubt = region
                .independence(written, &moved, Scope::Across)
                .err()
                .filter(|doubt| matches!(doubt, Doubt::Certain { .. }))?;
            let mut warning = self.warning(
                refusal::of_conflict(region, &Conflict { write, other, doubt }).reason(),
                write,
                roles,
            );
            warning.reason.help =
                Some("the enclosing loop makes the two pointers equal; was a swap meant?".to_owned());
            Some(warning)
        })
    }

    fn missing_clause(&self, write: AccessId, roles: &Roles) -> Option<String> {
        let region = self.region;
        let variable = region
            .trace
            .variable(region.trace[write].location.base)
            .filter(|&variable| region.can_copy(variable, false))?;
        let name = &region.program[variable].name;
        let proven =
            roles.reductions.proven.iter().find(|proven| proven.accumulator.accesses.contains(&write));
        if let Some(Kind::Folded(operator)) = proven
            .map(|proven| &proven.kind)
            .filter(|_| region.program[variable].ty.is_scalar() || region.program[variable].element.is_some())
        {
            return Some(format!("reduction({}:{name})", operator.symbol()));
        }
        let usage = roles.usages.iter().find(|usage| usage.variable == variable)?;
        match region.privatization(usage) {
            Some(Sharing::Private) => Some(format!("private({name})")),
            Some(Sharing::Firstprivate) => Some(format!("firstprivate({name})")),
            Some(Sharing::Lastprivate) => Some(format!("lastprivate({name})")),
            Some(_) => Some(format!("firstprivate({name}) lastprivate({name})")),
            None => match region.linear_step(usage)? {
                Expression::Int(step @ 0..=255) => Some(format!("linear({name}:{step})")),
                _ => None,
            },
        }
    }

    fn warning(&self, mut reason: Reason, write: AccessId, roles: &Roles) -> Warning {
        let (program, pragma) = (self.region.program, self.directive.pragma);
        let clause = self.missing_clause(write, roles);
        reason.message = format!("this parallel loop races: {}", reason.message);
        let name = self
            .region
            .variable_of(&self.region.trace[write])
            .map(|variable| program[variable].name.as_str());
        let listed_shared = name.is_some_and(|name| self.directive.listed(&["shared"]).contains(&name));
        reason.help = Some(match &clause {
            Some(clause) if listed_shared => format!("take it out of `shared` and add `{clause}`"),
            Some(clause) => format!("add `{clause}`"),
            None => "no clause removes this dependence: run the loop sequentially, or protect the update"
                .to_owned(),
        });
        let parts = program.quote_pragma(pragma).zip(name).zip(clause);
        let fix =
            parts.map(|((directive, name), clause)| Fix { directive, variable: name.to_owned(), clause });
        Warning { kind: WarningKind::Race, location: locate(program, pragma.span), reason, fix }
    }
}

pub fn pinned_threads(program: &Program, sites: &Sites) -> Vec<Warning> {
    let mut places: Vec<Span> = sites
        .constructs
        .iter()
        .filter(|(directive, _)| directive.has("num_threads"))
        .map(|(directive, _)| directive.pragma.span)
        .collect();
    for function in &program.functions {
        Node::Stmt(&function.body).each_expr(&mut |expr| {
            if matches!(&expr.kind, ExprKind::Call { callee: Callee::External { name, .. }, .. } if name == "omp_set_num_threads") {
                places.push(expr.span);
            }
        });
    }
    let warning = |span| {
        let (message, help) = (
            "the program sets its own thread count",
            "remove it, and set OMP_NUM_THREADS to use fewer than all cores",
        );
        let labels = vec![(locate(program, span), "set here".to_owned())];
        let reason = Reason {
            code: "pinned-threads",
            message: message.to_owned(),
            labels,
            help: Some(help.to_owned()),
        };
        Warning { kind: WarningKind::PinnedThreads, location: locate(program, span), reason, fix: None }
    };
    places.into_iter().sorted().dedup().map(warning).collect()
}
