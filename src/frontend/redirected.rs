//! Names that do not mean what their declarations say: the linker wraps them, or they are another's alias.

use crate::ir::{Absence, Barrier, Callee, Expr, ExprKind, Function, Redirection, Type};
use std::collections::{HashMap, HashSet};

const WRAPPER: &str = "__wrap_";

pub struct Redirected {
    /// What each name stands for.
    targets: HashMap<String, String>,
    /// Both sides of each.
    involved: HashSet<String>,
}

impl Redirected {
    /// A wrapper counts without its flag, which the database need not show.
    pub fn new<'a>(
        stated: impl Iterator<Item = &'a Redirection>,
        defined: impl Iterator<Item = &'a String>,
    ) -> Self {
        let wrapped = defined.filter_map(|name| Some((name.strip_prefix(WRAPPER)?.to_owned(), name.clone())));
        let targets: HashMap<_, _> =
            stated.map(|it| (it.from.clone(), it.to.clone())).chain(wrapped).collect();
        let involved = targets.iter().flat_map(|(from, to)| [from.clone(), to.clone()]).collect();
        Self { targets, involved }
    }

    pub fn involves(&self, symbol: &str) -> bool {
        self.involved.contains(symbol)
    }

    pub fn is_alias(&self, symbol: &str) -> bool {
        self.targets.contains_key(symbol)
    }

    /// What a call of a function that the calling unit does not define becomes, if it is sent elsewhere.
    pub fn callee(&self, symbol: Option<&str>, declared: &Callee) -> Option<Callee> {
        let Callee::External { name, system, .. } = declared else { return None };
        let by_library = || self.behind_the_library(name).filter(|_| *system);
        if self.targets.is_empty() {
            return None;
        }
        let name = symbol.and_then(|it| self.targets.get(it)).or_else(by_library)?.clone();
        let (system, stateless, never_throws) = (false, false, false);
        Some(Callee::External {
            name,
            system,
            stateless,
            never_throws,
            standard: None,
            read_only: Vec::new(),
            unmodelled: None,
            absence: Absence::Other,
        })
    }

    /// An overload of C++ or a built-in ends in a function of C, and the compiler may join `sin` and `cos`.
    fn behind_the_library(&self, name: &str) -> Option<&String> {
        let name = name.strip_prefix("std::").unwrap_or(name);
        let joined = (name.starts_with("sin") || name.starts_with("cos")).then_some("sincos");
        let mut variants =
            [name].into_iter().chain(joined).flat_map(|it| ["", "f", "l"].map(|end| format!("{it}{end}")));
        variants.find_map(|it| self.targets.get(&it))
    }

    pub fn is_called_unseen(&self, symbol: Option<&str>, function: &Function) -> bool {
        symbol.is_some_and(|it| self.involves(it)) || self.involves(&function.name)
    }
}

/// Makes a variable's place one that may lie in any variable that outside code knows.
pub fn obscure(place: &mut Expr) {
    let made = |kind| Expr { kind, ty: Type::Pointer, span: place.span, verbatim: false, qualified: false };
    let address = made(ExprKind::AddressOf(place.clone().into()));
    let why = Barrier::NotUnderstood("a variable that is another's alias".into());
    place.kind = ExprKind::Deref(made(ExprKind::Barrier(why, vec![address])).into());
}
