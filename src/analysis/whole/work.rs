//! What a loop does that the state of a thread bears on.

use super::Threaded;
use super::mentions::outside_name;
use super::{Library, Whole};
use crate::facts::Block;
use crate::ir::{BinaryOp, Callee, Expr, ExprKind, FuncId, Node, ON_NUMBERS, Type, is_listed};
use rustc_hash::FxHashSet;

/// On real numbers they have no errors.
const EXACT_MATH: &str =
    "fabs abs floor ceil trunc round rint nearbyint copysign fmin fmax min max clamp isnan isinf
    isfinite signbit";
const CONVERSIONS: &[&str] = &[
    "strto",
    "ato",
    "sto",
    "sscanf",
    "to_string",
    "sprintf",
    "snprintf",
    "strdup",
    "strndup",
    "realloc",
    "posix_memalign",
];
const PARSERS: &[&str] = &["strto", "wcsto", "ato", "sscanf"];
const CHARACTERS: &[&str] = &["is", "tolower", "toupper", "tow", "__ctype", "strcase", "strncase"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Work {
    pub floating_point: bool,
    /// It may multiply real numbers, or have a library do so inline.
    pub products: bool,
    pub math_errors: bool,
    /// It calls the library for anything but mathematics.
    pub other_calls: bool,
    pub conversion_errors: bool,
    /// It turns text into numbers, whose errors nothing but `errno` may show.
    pub parses: bool,
    /// It may ask for the class or case of a character.
    pub characters: bool,
    pub aborts: bool,
    pub uses_streams: bool,
}

impl Work {
    pub fn of(whole: &Whole, code: Threaded) -> Self {
        let (mut work, callees) = Self::own(whole, code.parts());
        let works = whole.works.get_or_init(|| Self::of_functions(whole));
        callees.into_iter().for_each(|callee| work.add(works[callee.0 as usize]));
        work
    }

    /// What the code does itself, and the functions that it may run.
    fn own<'a>(whole: &Whole, code: impl IntoIterator<Item = Node<'a>>) -> (Self, FxHashSet<FuncId>) {
        let (mut work, mut callees) = (Self::default(), FxHashSet::default());
        for part in code {
            part.each_expr(&mut |expr| {
                work.note(whole, expr);
                callees.extend(whole.known_targets(expr));
                callees.extend(whole.hooks_of(expr));
            });
        }
        (work, callees)
    }

    fn of_functions(whole: &Whole) -> Vec<Self> {
        let bodies = whole.program.functions.iter().map(|it| Self::own(whole, [Node::Stmt(&it.body)]));
        let (mut works, callees): (Vec<Self>, Vec<_>) = bodies.unzip();
        loop {
            let before = works.clone();
            for at in whole.calls.components.iter().flatten().map(|id| id.0 as usize) {
                for callee in &callees[at] {
                    let inherited = works[callee.0 as usize];
                    works[at].add(inherited);
                }
            }
            if works == before {
                return works;
            }
        }
    }

    fn add(&mut self, other: Self) {
        let Self {
            floating_point,
            products,
            math_errors,
            other_calls,
            conversion_errors,
            parses,
            characters,
            aborts,
            uses_streams,
        } = other;
        self.uses_streams |= uses_streams;
        self.aborts |= aborts;
        self.floating_point |= floating_point;
        self.products |= products;
        self.math_errors |= math_errors;
        self.other_calls |= other_calls;
        self.conversion_errors |= conversion_errors;
        self.parses |= parses;
        self.characters |= characters;
    }

    fn note(&mut self, whole: &Whole, expr: &Expr) {
        self.floating_point |= expr.ty.uses_reals();
        self.products |= match expr.kind {
            ExprKind::Binary(BinaryOp::Mul | BinaryOp::Div, ..) | ExprKind::Unspecified(_) => {
                expr.ty.uses_reals()
            }
            ExprKind::Update { op: BinaryOp::Mul | BinaryOp::Div, computed, .. } => computed.uses_reals(),
            _ => false,
        };
        let (ExprKind::Call { callee, arguments }, Some(name)) = (&expr.kind, outside_name(expr)) else {
            return;
        };
        let library = whole.library_call(callee, arguments);
        // C++ has overloads for integers, and those for complex numbers take references.
        let computes =
            expr.ty.uses_reals() || name == "ilogb" || arguments.iter().any(|it| it.ty.uses_reals());
        let by_value = arguments.iter().all(|it| it.ty != Type::Pointer);
        let stems = [name, name.strip_suffix(['f', 'l']).unwrap_or(name)];
        let is_exact = by_value && stems.iter().any(|stem| is_listed(EXACT_MATH, stem));
        let converts = CONVERSIONS.iter().any(|stem| name.starts_with(stem));
        self.floating_point |= computes || library != Library::Pure && name.contains("::");
        self.products |= computes && !is_exact;
        self.math_errors |= computes && !is_exact && !converts && !name.ends_with(ON_NUMBERS);
        self.other_calls |= !(computes && (library == Library::Pure || by_value));
        self.parses |= PARSERS.iter().any(|stem| name.starts_with(stem));
        self.characters |= converts || !computes && CHARACTERS.iter().any(|stem| name.starts_with(stem));
        self.aborts |= aborts(&library, callee);
        self.uses_streams |= matches!(library, Library::Blocked(Block::Io | Block::Unknown));
        self.conversion_errors |= converts || matches!(library, Library::Allocate | Library::Blocked(_));
    }
}

pub(super) fn aborts(library: &Library, callee: &Callee) -> bool {
    *library == Library::Aborts || callee.summary().is_some_and(|it| it.conduct.aborts)
}
