//! The shapes of loop that can be given to OpenMP:
//!
//! - `for (i = a; i < b; i += c)`, with any ordering test or `!=`, for integers, pointers and iterators;
//! - a range-for over a container that can be indexed;
//! - what rewriting makes of the first: `while` and `do` with the step last, a missing or compound
//!   init, further steps after a comma, and `i + k < b`;
//! - a walk along a list, `p = p->next`.

use super::plan::{Header, HeaderForm};
use super::refusal::Refusal;
use super::study::Study;
use super::symbolic::{AtomKind, Phase, Poly, is_repeatable};
use super::syntax;
use super::text::{operand, type_name};
use super::whole::Whole;
use crate::ir::{BinaryOp, Expr, ExprKind, Loop, LoopKind, Node, Span, Stmt, StmtKind, Type, VarId};

pub struct Form<'p> {
    pub index: VarId,
    pub motion: Motion<'p>,
    /// The assignment that moves the index on.
    pub step: &'p Expr,
    other_steps: Vec<&'p Expr>,
    /// The body's last statement, when that is the step.
    absorbed: Option<&'p Stmt>,
}

pub enum Motion<'p> {
    /// The test is `index + lead op bound`.
    Counted {
        op: BinaryOp,
        lead: i128,
        bound: &'p Expr,
    },
    Range,
    List,
}

/// A form checked against what the loop does.
#[derive(Default)]
pub struct Counting {
    pub header: Header,
    /// That it runs at least once, in the loop's own words.
    pub entry: Option<String>,
    /// OpenMP would count differently from C if it did not run at all.
    pub needs_entry: bool,
    /// It runs its first iteration without a test.
    pub tests_last: bool,
    /// An integer that grows from one iteration to the next.
    pub order: Option<String>,
}

impl<'p> Form<'p> {
    pub fn of(whole: &Whole<'p>, source: &'p Loop) -> Result<Self, Refusal> {
        let refuse = |why: &str, span: Span| Refusal::not_counted(whole.program, why, span);
        let header = source
            .condition
            .as_ref()
            .map_or(Span { end: source.span.start + 1, ..source.span }, |condition| condition.span);
        let last = syntax::flattened(&source.body)
            .pop()
            .filter(|_| source.step.is_none() && !syntax::has_continue(source));
        let steps = match (&source.step, last.map(|last| &last.kind)) {
            (Some(step), _) => syntax::comma_parts(step),
            (None, Some(StmtKind::Expr(step))) => vec![step],
            _ => Vec::new(),
        };
        let condition = source.condition.as_ref().ok_or_else(|| refuse("it has no test", header))?;
        let tested = |step: &&Expr| {
            syntax::target(step)
                .and_then(Expr::as_variable)
                .filter(|&index| syntax::mentions(Node::Expr(condition), index))
        };
        if source.kind == (LoopKind::Range { contiguous: false }) {
            return Err(refuse("its container cannot be indexed", header));
        }
        let (step, index) = steps.iter().find_map(|step| Some((*step, tested(step)?))).ok_or_else(|| {
            refuse("no variable of its test is stepped at the end of each iteration", header)
        })?;
        let other_steps: Vec<&Expr> = steps.into_iter().filter(|other| !std::ptr::eq(*other, step)).collect();
        if !other_steps.is_empty() && syntax::has_continue(source) {
            return Err(refuse("it has several steps and a `continue`", step.span));
        }
        let motion = match &step.kind {
            _ if matches!(source.kind, LoopKind::Range { .. }) => Motion::Range,
            ExprKind::Assign { value, .. }
                if step.ty == Type::Pointer
                    && matches!(&value.without_casts().kind, ExprKind::Load(link) if matches!(link.kind, ExprKind::Field(..))) =>
            {
                Motion::List
            }
            _ => counted(condition, index)
                .ok_or_else(|| refuse("its test does not compare the index with a bound", header))?,
        };
        Ok(Self { index, motion, step, other_steps, absorbed: last })
    }

    pub fn cursor(&self) -> Option<VarId> {
        matches!(self.motion, Motion::List).then_some(self.index)
    }

    pub fn check(&self, study: &Study<'p>) -> Result<Counting, Refusal> {
        let base = study.base_of(self.index);
        let is_step = |assignment: Option<&Expr>| {
            assignment.is_some_and(|assignment| std::ptr::eq(assignment, self.step))
        };
        let mut writes =
            study.trace.accesses.iter().filter(|access| access.write && access.phase != Phase::Init);
        if let Some(stray) = writes.find(|write| write.location.base == base && !is_step(write.assignment)) {
            return Err(Refusal::index_changed(study, stray));
        }
        let declared = &study.program[self.index];
        let refuse = |why: &str| Refusal::not_counted(study.program, why, self.step.span);
        if study.trace.named_by_callees.contains(&self.index) {
            return Err(refuse("a function that it calls uses its index by name"));
        }
        if declared.owner().is_some_and(|owner| owner != study.function) || declared.reference {
            return Err(refuse("its index belongs to another function"));
        }
        if study.source.condition.as_ref().is_some_and(|condition| !is_repeatable(study.whole, condition)) {
            return Err(refuse("its test has an effect"));
        }
        let header = Header {
            body: study.source.body.span.range(),
            absorbed: self.absorbed.map(|last| last.span.range()),
            ..Header::default()
        };
        match self.motion {
            Motion::Range => Ok(Counting { header, ..Counting::default() }),
            Motion::List => self.check_list(study, header).map_err(refuse),
            Motion::Counted { op, lead, bound } => {
                self.check_counted(study, header, op, lead, bound).map_err(refuse)
            }
        }
    }

    fn check_list(&self, study: &Study<'p>, header: Header) -> Result<Counting, &'static str> {
        let next = study.trace.next_node.as_ref().and_then(|next| study.atoms.kind_of(next));
        if !matches!(next, Some(AtomKind::Load { base, .. }) if study.atoms.get(base).kind == AtomKind::Node)
        {
            return Err("the loop may change the links that it follows");
        }
        let mut tested = study
            .trace
            .accesses
            .iter()
            .filter(|access| access.phase == Phase::Condition && !study.is_local(access));
        if !tested
            .all(|read| read.location.base == study.base_of(self.index) || read.assumed_stable.is_some())
        {
            return Err("its test reads what the loop changes");
        }
        if study.source.kind == LoopKind::Do || !self.other_steps.is_empty() {
            return Err("it does more than walk a list");
        }
        let test = study.source.condition.as_ref().and_then(|condition| text(study, condition));
        let (test, step) = test.zip(text(study, self.step)).ok_or(FROM_A_MACRO)?;
        let form = HeaderForm::List { cursor: study.program[self.index].name.clone(), test, step };
        Ok(Counting {
            header: Header { form, hoisted: init_statement(study)?, ..header },
            ..Counting::default()
        })
    }

    fn check_counted(
        &self,
        study: &Study<'p>,
        mut header: Header,
        op: BinaryOp,
        lead: i128,
        bound: &Expr,
    ) -> Result<Counting, &'static str> {
        let (source, declared) = (study.source, &study.program[self.index]);
        let induction =
            study.run.inductions.iter().find(|induction| induction.base == study.base_of(self.index));
        let induction = induction.ok_or("its index does not grow by the same amount each time")?;
        let amount = step_amount(self.step, self.index).ok_or("its step is not `i += amount`")?;
        let changed = syntax::assigned_variables(source);
        let is_fixed =
            |expr: &Expr| !changed.iter().any(|&variable| syntax::mentions(Node::Expr(expr), variable));
        let is_stepped = |induction: &super::symbolic::Induction| {
            study.trace.variable(induction.base).is_some_and(|v| syntax::mentions(Node::Expr(bound), v))
        };
        if study.run.inductions.iter().any(is_stepped)
            || !is_fixed(amount)
            || !is_repeatable(study.whole, amount)
        {
            return Err("its bound or step changes as it runs");
        }
        let rises = self.direction(study, op, &induction.step, amount)?;
        self.check_types(study, bound, op, &induction.step)?;

        let condition = source.condition.as_ref().ok_or(FROM_A_MACRO)?;
        let (name, bound_text) = (&declared.name, text(study, bound).ok_or(FROM_A_MACRO)?);
        let start = source
            .init
            .as_ref()
            .and_then(|init| sole_start(init, self.index))
            .filter(|start| is_fixed(start) && is_repeatable(study.whole, start));
        let start_text = start.and_then(|start| {
            let written = operand(&text(study, start)?);
            let converted = matches!(&start.kind, ExprKind::Cast(inner) if !matches!(inner.kind, ExprKind::Int(_))) && declared.ty.is_integer();
            Some(if converted { format!("({}){written}", type_name(declared.ty)?) } else { written })
        });
        let init = init_statement(study)?;
        let first = start_text.clone().unwrap_or_else(|| name.clone());
        let ahead = if lead == 0 { first.clone() } else { format!("{first} + {lead}") };
        let limit = operand(&bound_text);

        let written_plainly = lead == 0
            && is_plain(study, condition, name)
            && source.step.as_ref().is_some_and(|step| step.verbatim && follows_semicolon(study, step.span));
        if !(source.kind == LoopKind::For
            && start_text.is_some()
            && written_plainly
            && self.other_steps.is_empty())
        {
            let test = format!(
                "{name} {} {}",
                op.symbol(),
                if lead == 0 { limit.clone() } else { format!("{limit} - {lead}") }
            );
            header.form = HeaderForm::Counted {
                index: name.clone(),
                init: init
                    .as_ref()
                    .filter(|_| start_text.is_some())
                    .map(|init| init.trim_end_matches(';').to_owned()),
                test,
                step: unparenthesised(&text(study, self.step).ok_or(FROM_A_MACRO)?),
                other_steps: self
                    .other_steps
                    .iter()
                    .map(|step| text(study, step))
                    .collect::<Option<_>>()
                    .ok_or(FROM_A_MACRO)?,
            };
        }
        let declares = matches!(
            source.init.as_ref().map(syntax::flattened).as_deref(),
            Some([Stmt { kind: StmtKind::Declare(..), .. }])
        );
        (header.hoisted, header.idle) =
            if start_text.is_some() { (None, init.filter(|_| !declares)) } else { (init, None) };
        let unit_step = matches!(amount.without_casts().kind, ExprKind::Int(1));
        header.trips = (unit_step && header.hoisted.is_none()).then(|| match (rises, first.as_str()) {
            (true, "0") => limit.clone(),
            (true, _) => format!("{limit} - {first}"),
            (false, _) => format!("{first} - {limit}"),
        });
        let mixed_signs = match (declared.ty, bound.ty) {
            (Type::Int { signed: true, .. }, Type::Int { signed: false, .. }) => {
                study.atoms.interval(&induction.first).0 < 0
            }
            (Type::Int { signed: false, .. }, Type::Int { signed: true, .. }) => {
                !matches!(bound.without_casts().kind, ExprKind::Int(0..))
            }
            _ => false,
        };
        Ok(Counting {
            header,
            entry: Some(format!("{ahead} {} {limit}", op.symbol())),
            needs_entry: mixed_signs || lead != 0 || source.kind == LoopKind::Do,
            tests_last: source.kind == LoopKind::Do,
            order: declared
                .ty
                .is_integer()
                .then(|| if rises { name.clone() } else { format!("-(long){name}") }),
        })
    }

    /// Whether the index rises. It must move towards the bound.
    fn direction(
        &self,
        study: &Study,
        op: BinaryOp,
        step: &Poly,
        amount: &Expr,
    ) -> Result<bool, &'static str> {
        let by_one = matches!(amount.without_casts().kind, ExprKind::Int(1 | -1));
        match (op, study.atoms.interval(step)) {
            (BinaryOp::Lt | BinaryOp::Le, (_, 1..)) => Ok(true),
            (BinaryOp::Gt | BinaryOp::Ge, (..0, _)) => Ok(false),
            (BinaryOp::Ne, (low, _)) if by_one => Ok(low > 0),
            _ => Err("its index does not move towards its bound"),
        }
    }

    fn check_types(
        &self,
        study: &Study,
        bound: &Expr,
        op: BinaryOp,
        step: &Poly,
    ) -> Result<(), &'static str> {
        let declared = &study.program[self.index];
        if bound.without_casts().ty.is_floating() && bound.ty.is_floating() {
            return Err("its bound is not an integer");
        }
        match declared.ty {
            Type::Pointer => Ok(()),
            Type::Int { .. } if declared.type_name.starts_with("enum") => Err("its index is an enumeration"),
            Type::Int { bits: 32..=64, signed: false }
                if matches!(op, BinaryOp::Gt | BinaryOp::Ge) && step.as_constant() != Some(-1) =>
            {
                Err("its unsigned index may wrap past zero")
            }
            Type::Int { bits: 32..=64, .. } => Ok(()),
            Type::Int { bits: ..32, .. } => {
                let limit = match bound.without_casts() {
                    Expr { kind: ExprKind::Int(limit), .. } => Some((*limit, *limit)),
                    narrow => narrow.ty.limits(),
                };
                let reach = step
                    .as_constant()
                    .map(|step| step - i128::from(matches!(op, BinaryOp::Lt | BinaryOp::Gt)) * step.signum());
                let fits = limit.zip(reach).zip(declared.ty.limits()).is_some_and(
                    |(((low, high), reach), (least, most))| least <= low + reach && high + reach <= most,
                );
                if fits && op != BinaryOp::Ne { Ok(()) } else { Err("its narrow index may wrap") }
            }
            _ => Err("its index is not an integer or a pointer"),
        }
    }
}

const FROM_A_MACRO: &str = "part of its header comes from a macro";

fn counted(condition: &Expr, index: VarId) -> Option<Motion<'_>> {
    let ExprKind::Binary(op, left, right) = &condition.without_casts().kind else { return None };
    let lead = |side: &Expr| match &side.kind {
        _ if syntax::is_value_of(side, index) => Some(0),
        ExprKind::Binary(BinaryOp::Add, value, lead) if syntax::is_value_of(value, index) => {
            match lead.without_casts().kind {
                ExprKind::Int(lead @ 1..=1024) => Some(lead),
                _ => None,
            }
        }
        _ => None,
    };
    let (op, lead, bound) =
        lead(left).map(|lead| (*op, lead, right)).or_else(|| Some((op.mirrored(), lead(right)?, left)))?;
    (op.is_comparison() && !syntax::mentions(Node::Expr(bound), index)).then_some(Motion::Counted {
        op,
        lead,
        bound,
    })
}

/// The `c` of `i += c`, `i -= c`, `i++` or `i = i + c`.
fn step_amount(step: &Expr, index: VarId) -> Option<&Expr> {
    let amount = match &step.kind {
        ExprKind::Update { op: BinaryOp::Add | BinaryOp::Sub, value, .. } => value,
        ExprKind::Assign { value, .. } => match &value.kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, own, amount)
            | ExprKind::Offset { pointer: own, index: amount, .. }
                if syntax::is_value_of(own, index) =>
            {
                amount
            }
            ExprKind::Binary(BinaryOp::Add, amount, own) if syntax::is_value_of(own, index) => amount,
            _ => return None,
        },
        _ => return None,
    };
    amount.ty.is_integer().then_some(amount)
}

/// The `a` of an init that is just `i = a` or `T i = a`.
fn sole_start(init: &Stmt, index: VarId) -> Option<&Expr> {
    let assignment = match &syntax::flattened(init).as_slice() {
        [Stmt { kind: StmtKind::Expr(assignment), .. }] => assignment,
        [Stmt { kind: StmtKind::Declare(_, initializers), .. }] if initializers.len() == 1 => {
            &initializers[0]
        }
        _ => return None,
    };
    match &assignment.kind {
        ExprKind::Assign { target, value } if target.as_variable() == Some(index) => Some(value),
        _ => None,
    }
}

fn text(study: &Study, expr: &Expr) -> Option<String> {
    study
        .program
        .text(expr.span)
        .filter(|text| expr.verbatim && !text.contains('#') && !text.contains("//"))
        .map(str::to_owned)
}

fn unparenthesised(text: &str) -> String {
    let inner = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'))
        .filter(|inner| !inner.contains(['(', ')']));
    inner.unwrap_or(text).to_owned()
}

fn init_statement(study: &Study) -> Result<Option<String>, &'static str> {
    let written = |init: &Stmt| {
        Ok(format!(
            "{};",
            study.program.text(init.span).ok_or(FROM_A_MACRO)?.trim_end().trim_end_matches(';')
        ))
    };
    study.source.init.as_ref().map(written).transpose()
}

/// GCC takes neither parentheses around a test nor a cast of the index.
fn is_plain(study: &Study, condition: &Expr, index: &str) -> bool {
    let ExprKind::Binary(_, left, right) = &condition.without_casts().kind else { return false };
    let is_index = |side: &Expr| {
        study.program.text(side.span) == Some(index)
            && (side.span.start == condition.span.start || side.span.end == condition.span.end)
    };
    condition.verbatim && follows_semicolon(study, condition.span) && (is_index(left) || is_index(right))
}

fn follows_semicolon(study: &Study, span: Span) -> bool {
    let bytes = &study.program[span.file].bytes;
    let before = bytes.get(..span.start as usize).unwrap_or_default().trim_ascii_end();
    before.ends_with(b";") && bytes.get(span.start as usize) != Some(&b'(')
}
