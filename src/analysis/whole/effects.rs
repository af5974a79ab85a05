//! What each function reads and writes, with everything that it calls.

use super::library::Library;
use super::origin::{Origin, Origins, Tracer};
use super::pointers::Reach;
use super::{Targets, Whole, sourceless};
use crate::facts::{Block, EffectKind, SideEffect};
use crate::ir::{
    Barrier, Callee, Expr, ExprKind, Extent, FuncId, Node, Ownership, Span, Stmt, StmtKind, Type, VarId,
};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// Bounds the size of all summaries together. A function that touches more is not understood.
const TOUCH_LIMIT: usize = 600;
/// Beyond this many touches, those of one type through pointers are merged.
const MERGE_LIMIT: usize = 48;

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The first of each kind.
    pub side_effects: Vec<SideEffect>,
    /// One of those is given memory that is older than the call, and what it does there is not among the touches.
    pub lends_memory: bool,
    /// Complete but for what the side effects do. Memory that the call itself makes, its locals and its
    /// allocations, is left out: others can reach that only through a write that is listed, or its result.
    pub touches: Vec<Touch>,
    /// It or a callee holds an OpenMP pragma.
    pub opens_parallel_region: bool,
    /// Its own body has one.
    pub has_loops: bool,
    /// IR nodes with all callees inlined, saturating; `u64::MAX` when recursive.
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    pub root: Root,
    /// What is meant is the storage of the containers there, and of those in that.
    pub in_storage: bool,
    pub write: bool,
    /// It may end the life of what smart pointers there own.
    pub releases: Option<Ownership>,
    /// As accessed; `Void` for any.
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// The object that this argument points into.
    Parameter(usize),
    /// A global, a static, or a variable that a lambda captures.
    Variable(VarId),
    Reached(Targets),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Mode {
    write: bool,
    ty: Type,
    releases: Option<Ownership>,
}

/// Like [`Root`], but able to say whose container storage is meant.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    /// Never [`Origin::Other`] or [`Origin::Storage`].
    Traced(Origin),
    Reached(Targets),
    ReachedStorage(Targets),
}

#[derive(Clone, Default)]
pub(super) struct Summary {
    effects: Effects,
    touches: Vec<(Subject, Mode, Span)>,
    seen: FxHashSet<(Subject, Mode)>,
    /// How often a touch has grown by a merge.
    merges: usize,
    /// It may run code of the program, or touch variables, beyond what the touches show.
    pub opaque: bool,
}

/// An address, as its function's callers can describe it.
struct Address {
    origins: Origins,
    targets: Targets,
    node: usize,
}

struct CallSite<'a> {
    targets: &'a [FuncId],
    arguments: Vec<Address>,
}

/// Builds one function's summary.
struct Collector<'a, 'p> {
    whole: &'a Whole<'p>,
    function: FuncId,
    reach: Reach,
    summary: Summary,
}

impl<'p> Whole<'p> {
    pub fn effects(&self, function: FuncId) -> &Effects {
        &self.summaries[function.0 as usize].effects
    }

    /// Visits this code, and every function that it can call.
    pub fn each_expr_reached<'a>(
        &'a self,
        code: impl IntoIterator<Item = Node<'a>>,
        visit: &mut impl FnMut(&'a Expr),
    ) {
        let mut callees = Vec::new();
        for part in code {
            part.each_expr(&mut |expr| {
                callees.extend(self.calls.targets(expr).unwrap_or_default());
                visit(expr);
            });
        }
        for function in self.calls.reachable(callees).into_iter().collect::<BTreeSet<_>>() {
            Node::Stmt(&self.program[function].body).each_expr(visit);
        }
    }

    pub fn side_effect_of(&self, expr: &Expr) -> Option<SideEffect> {
        let (kind, name) = match &expr.kind {
            ExprKind::Barrier(barrier, _) => (EffectKind::Barrier(barrier.clone()), barrier_name(barrier)),
            &ExprKind::Variable(id) if self.program[id].thread_local => {
                (EffectKind::ThreadLocal, self.program[id].name.as_str())
            }
            ExprKind::Call { callee, arguments } if self.calls.targets(expr).is_none() => match callee {
                Callee::External { name, .. } => {
                    (self.outside.call(callee, arguments).obstacle()?, name.as_str())
                }
                Callee::Virtual { name, .. } => (EffectKind::Call(Block::Unknown), name.as_str()),
                Callee::Pointer(pointer) => (
                    EffectKind::Call(Block::Unknown),
                    self.program.short_excerpt(pointer.span).unwrap_or("a function pointer"),
                ),
                Callee::Defined(_) => return None,
            },
            _ => return None,
        };
        Some(SideEffect {
            kind,
            lacks_source: sourceless::signature(expr),
            span: expr.span,
            name: name.trim_end_matches(crate::ir::SUMMARISED).to_owned(),
        })
    }

    /// Such as `stderr`, or the stream that `<<` hands on.
    fn is_of_the_library(&self, pointer: &Expr) -> bool {
        match &pointer.kind {
            &ExprKind::Variable(id) => self.program[self.program[id].span.file].system,
            ExprKind::Load(inner)
            | ExprKind::AddressOf(inner)
            | ExprKind::Deref(inner)
            | ExprKind::Cast(inner) => self.is_of_the_library(inner),
            ExprKind::Call { callee: Callee::External { .. }, arguments } => {
                arguments.first().is_some_and(|it| self.is_of_the_library(it))
            }
            _ => false,
        }
    }

    /// Whether a call may write a variable with static storage whose address is never taken.
    pub(super) fn call_may_write(&self, call: &Expr, variable: VarId) -> bool {
        let Some(targets) = self.calls.targets(call) else {
            let releases = matches!(&call.kind, ExprKind::Call { callee, .. } if callee.standard().is_some_and(|it| it.releases.is_some()));
            return releases && self.outside.hides_effects
                || self.side_effect_of(call).is_some_and(|it| is_opaque(&it));
        };
        targets.iter().map(|target| &self.summaries[target.0 as usize]).any(|summary| {
            let writes = |touch: &Touch| touch.write && touch.root == Root::Variable(variable);
            let hides = |touch: &Touch| touch.releases.is_some() && self.outside.hides_effects;
            summary.opaque || summary.effects.touches.iter().any(|it| writes(it) || hides(it))
        })
    }

    pub(super) fn summarize(&mut self) {
        let is_cpp = self.program.units.iter().any(|unit| unit.language == crate::ir::Language::Cpp);
        self.outside.hides_effects = is_cpp && self.owners_have_faulty_hooks();
        self.summaries = summaries(self);
        // A faulty hook blocks calls, which may be in other hooks. Faults only grow, so this ends.
        loop {
            let (known, found) = (self.outside.faults.len(), self.faulty_hooks());
            self.outside.faults.extend(found);
            let hides_effects = is_cpp && self.owners_have_faulty_hooks();
            let is_news = hides_effects != std::mem::replace(&mut self.outside.hides_effects, hides_effects);
            if self.outside.faults.len() == known && !is_news {
                return;
            }
            self.summaries = summaries(self);
        }
    }

    /// Whether a function reads only what never changes, besides what `allows` of a parameter's index and
    /// whether it is written through.
    pub(super) fn touches_only_parameters(&self, id: FuncId, allows: impl Fn(usize, bool) -> bool) -> bool {
        let summary = &self.summaries[id.0 as usize];
        summary.effects.side_effects.is_empty()
            && !summary.effects.opens_parallel_region
            && summary.touches.iter().all(|(subject, mode, _)| match *subject {
                Subject::Traced(Origin::Parameter(index) | Origin::ParameterStorage(index)) => {
                    allows(index, mode.write)
                }
                Subject::Traced(Origin::Variable(variable)) if self.is_fixed(variable) => true,
                // A captured copy lies in the closure.
                Subject::Traced(Origin::Variable(variable) | Origin::VariableStorage(variable)) => {
                    let function = &self.program[id];
                    let is_a_copy = self.program[variable].hidden && self.program[variable].owner().is_some();
                    is_a_copy
                        && function.enclosing.is_some()
                        && !mode.write
                        && !self.program[variable].reference
                }
                _ => false,
            })
    }
}

fn barrier_name(barrier: &Barrier) -> &str {
    match barrier {
        Barrier::Volatile => "volatile",
        Barrier::Atomic => "atomic",
        Barrier::Assembly => "asm",
        Barrier::Exception => "exception",
        Barrier::NotUnderstood(construct) => construct,
    }
}

fn is_opaque(obstacle: &SideEffect) -> bool {
    use EffectKind::{Barrier as Is, Call};
    matches!(obstacle.kind, Call(Block::Unknown) | Is(Barrier::Assembly | Barrier::NotUnderstood(_)))
}

fn summaries(whole: &Whole) -> Vec<Summary> {
    let mut summaries = vec![Summary::default(); whole.program.functions.len()];
    for component in &whole.calls.components {
        let mut members = std::collections::BTreeMap::new();
        for &function in component {
            let reach = whole.pointers.reach(&whole.program[function].parameters);
            let mut collector = Collector { whole, function, reach, summary: Summary::default() };
            let sites = collector.body();
            members.insert(function, (collector, sites));
        }
        // Summaries only grow, and are bounded, so this ends.
        let mut pending: BTreeSet<_> = component.iter().copied().collect();
        while let Some(function) = pending.pop_first() {
            let Some((collector, sites)) = members.get_mut(&function) else { continue };
            for site in sites.iter() {
                site.targets.iter().for_each(|callee| collector.inherit(&summaries[callee.0 as usize], site));
            }
            let opens = |callee: &FuncId| summaries[callee.0 as usize].effects.opens_parallel_region;
            collector.summary.effects.opens_parallel_region |=
                whole.calls.callees(function).iter().any(opens);
            let published = &mut summaries[function.0 as usize];
            if published.progress() != collector.summary.progress() {
                *published = collector.summary.clone();
                pending.extend(
                    whole.calls.callers(function).iter().filter(|caller| members.contains_key(caller)),
                );
            }
        }
        for (function, (collector, sites)) in members {
            let largest =
                |site: &CallSite| site.targets.iter().map(|id| summaries[id.0 as usize].effects.size).max();
            let inlined = sites.iter().filter_map(largest).fold(0, u64::saturating_add);
            summaries[function.0 as usize] = collector.finish(inlined);
        }
    }
    summaries
}

impl Effects {
    fn add(&mut self, effect: &SideEffect) {
        let is_not_understood =
            |it: &SideEffect| matches!(it.kind, EffectKind::Barrier(Barrier::NotUnderstood(_)));
        let is_alike =
            |it: &SideEffect| it.kind == effect.kind || is_not_understood(it) && is_not_understood(effect);
        if !self.side_effects.iter().any(is_alike) {
            self.side_effects.push(effect.clone());
        }
    }
}

impl Summary {
    fn progress(&self) -> (usize, bool, bool, bool) {
        let effects = &self.effects;
        (
            self.touches.len() + self.merges + effects.side_effects.len(),
            self.opaque,
            effects.lends_memory,
            effects.opens_parallel_region,
        )
    }
}

impl<'a, 'p: 'a> Collector<'a, 'p> {
    /// Notes what the body does itself, and returns its calls to the program's functions.
    fn body(&mut self) -> Vec<CallSite<'a>> {
        let whole = self.whole;
        let tracer = Tracer::new(whole, self.function);
        let mut sites = Vec::new();
        Node::Stmt(&whole.program[self.function].body).walk(&mut |node| {
            self.summary.effects.size += 1;
            match node {
                Node::Stmt(Stmt { kind: StmtKind::Pragma(pragma, _), .. }) => {
                    self.summary.effects.opens_parallel_region |= pragma.is_openmp();
                }
                Node::Stmt(stmt) => self.summary.effects.has_loops |= matches!(stmt.kind, StmtKind::Loop(_)),
                Node::Expr(expr) => sites.extend(self.expr(&tracer, expr)),
            }
        });
        sites
    }

    fn expr(&mut self, tracer: &Tracer, expr: &'p Expr) -> Option<CallSite<'a>> {
        let whole = self.whole;
        let address = |pointer: &Expr| Address {
            origins: tracer.pointer(pointer),
            targets: whole.pointers.of(pointer),
            node: super::key(pointer),
        };
        if let Some(obstacle) = whole.side_effect_of(expr) {
            self.summary.opaque |= is_opaque(&obstacle);
            self.summary.effects.add(&obstacle);
            if let ExprKind::Call { arguments, .. } = &expr.kind {
                let mut lent =
                    arguments.iter().filter(|it| it.ty == Type::Pointer && !whole.is_of_the_library(it));
                self.summary.effects.lends_memory |= lent.any(|it| !tracer.pointer(it).is_empty());
            }
        }
        match &expr.kind {
            ExprKind::Load(place) => self.access(tracer, place, false),
            ExprKind::Assign { target, .. } => self.access(tracer, target, true),
            ExprKind::Update { target, .. } => {
                [false, true].into_iter().for_each(|write| self.access(tracer, target, write))
            }
            ExprKind::Container(_, container) => {
                self.touch(
                    &address(container),
                    Mode { write: false, ty: Type::Pointer, releases: None },
                    expr.span,
                );
            }
            ExprKind::Call { callee, arguments } => {
                if let Some(targets) = whole.calls.targets(expr) {
                    return Some(CallSite { targets, arguments: arguments.iter().map(address).collect() });
                }
                let Library::Memory(memory) = whole.library_call(callee, arguments) else { return None };
                for used in memory.arguments {
                    let address = address(arguments.get(used.index)?);
                    for write in [(used.read, false), (used.write, true)]
                        .into_iter()
                        .filter_map(|(is, write)| is.then_some(write))
                    {
                        let mode = Mode { write, ty: used.ty, releases: None };
                        self.touch(&address, mode, expr.span);
                        if matches!(used.extent, Extent::Container | Extent::Containers(_)) {
                            let releases = callee.standard().and_then(|it| it.releases).filter(|_| write);
                            self.touch_storage(&address, Mode { releases, ..mode }, expr.span);
                        }
                    }
                }
            }
            _ => {}
        }
        None
    }

    fn access(&mut self, tracer: &Tracer, place: &Expr, write: bool) {
        let origins = tracer.place(place);
        if origins.is_empty() {
            return;
        }
        let (mut outer, mut ty) = (place, place.ty);
        while let Some(next) = match &outer.kind {
            ExprKind::Field(next, field) => {
                if field.in_union || field.bit_field_run.is_some() {
                    ty = Type::Void;
                }
                Some(&**next)
            }
            _ => super::usage::indexed_array(outer),
        } {
            outer = next;
        }
        let targets = match &outer.kind {
            ExprKind::Deref(pointer) => self.whole.pointers.of(pointer),
            _ => self.whole.pointers.anything(),
        };
        self.touch(&Address { origins, targets, node: 0 }, Mode { write, ty, releases: None }, place.span);
    }

    fn touch(&mut self, address: &Address, mode: Mode, span: Span) {
        for &origin in &address.origins {
            let subject = match origin {
                Origin::Other => Subject::Reached(address.targets.widened()),
                Origin::Storage(node) => Subject::ReachedStorage(self.whole.pointers.of_key(node).widened()),
                _ => Subject::Traced(origin),
            };
            self.add(subject, mode, span);
        }
    }

    fn touch_storage(&mut self, container: &Address, mode: Mode, span: Span) {
        let origins = container.origins.iter().map(|origin| origin.storage(container.node)).collect();
        self.touch(
            &Address { origins, targets: container.targets.clone(), node: container.node },
            mode,
            span,
        );
    }

    fn inherit(&mut self, callee: &Summary, site: &CallSite) {
        self.summary.opaque |= callee.opaque;
        self.summary.effects.lends_memory |= callee.effects.lends_memory;
        callee.effects.side_effects.iter().for_each(|it| self.summary.effects.add(it));
        for &(ref subject, mode, span) in &callee.touches {
            match *subject {
                Subject::Traced(Origin::Parameter(index)) => {
                    site.arguments
                        .get(index)
                        .into_iter()
                        .for_each(|argument| self.touch(argument, mode, span));
                }
                Subject::Traced(Origin::ParameterStorage(index)) => {
                    site.arguments
                        .get(index)
                        .into_iter()
                        .for_each(|argument| self.touch_storage(argument, mode, span));
                }
                Subject::Traced(Origin::Variable(captured) | Origin::VariableStorage(captured))
                    if self.is_own_capture(captured, mode) => {}
                _ => self.add(subject.clone(), mode, span),
            }
        }
    }

    /// A lambda's access to this very call's local. Under recursion the lambda may be an outer call's,
    /// and a captured copy lives in the closure, which may be older than the call.
    fn is_own_capture(&self, captured: VarId, mode: Mode) -> bool {
        let variable = &self.whole.program[captured];
        variable.owner() == Some(self.function)
            && !self.whole.calls.is_recursive(self.function)
            && !(variable.hidden && mode.write)
    }

    fn add(&mut self, mut subject: Subject, mode: Mode, span: Span) {
        let pointers = &self.whole.pointers;
        if let Subject::Reached(targets) | Subject::ReachedStorage(targets) = &mut subject {
            let Some(older) = pointers.within(targets, &self.reach) else { return };
            *targets = older;
        }
        let summary = &mut self.summary;
        if summary.touches.len() >= TOUCH_LIMIT {
            let name = self.whole.program[self.function].name.clone();
            let kind = EffectKind::Barrier(Barrier::NotUnderstood("a function with too many effects".into()));
            summary.effects.add(&SideEffect::new(kind, span, name));
            summary.opaque = true;
            return;
        }
        if summary.touches.len() >= MERGE_LIMIT
            && let Subject::Reached(added) = &subject
            && let Some((Subject::Reached(targets), ..)) = summary
                .touches
                .iter_mut()
                .rfind(|known| known.1 == mode && matches!(known.0, Subject::Reached(_)))
        {
            let joined = pointers.join(targets, added);
            if joined != *targets && !summary.seen.contains(&(subject, mode)) {
                *targets = joined;
                summary.merges += 1;
            }
        } else if summary.seen.insert((subject.clone(), mode)) {
            summary.touches.push((subject, mode, span));
        }
    }

    fn finish(self, inlined: u64) -> Summary {
        let mut summary = self.summary;
        let recursive = self.whole.calls.is_recursive(self.function);
        summary.effects.size =
            if recursive { u64::MAX } else { summary.effects.size.saturating_add(inlined) };
        summary.seen = FxHashSet::default();
        let mut listed = FxHashSet::default();
        for &(ref subject, mode, span) in &summary.touches {
            let root = match subject {
                Subject::Traced(Origin::Parameter(index) | Origin::ParameterStorage(index)) => {
                    Root::Parameter(*index)
                }
                Subject::Traced(Origin::Variable(variable) | Origin::VariableStorage(variable)) => {
                    Root::Variable(*variable)
                }
                Subject::Traced(_) => Root::Reached(self.whole.pointers.anything()),
                Subject::Reached(targets) | Subject::ReachedStorage(targets) => {
                    Root::Reached(targets.clone())
                }
            };
            let in_storage = matches!(
                subject,
                Subject::Traced(Origin::ParameterStorage(_) | Origin::VariableStorage(_))
                    | Subject::ReachedStorage(_)
            );
            if listed.insert((root.clone(), in_storage, mode)) {
                let Mode { write, ty, releases } = mode;
                summary.effects.touches.push(Touch { root, in_storage, write, releases, ty, span });
            }
        }
        summary
    }
}
