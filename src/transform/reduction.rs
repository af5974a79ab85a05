//! The text of each kind of reduction.

use super::Choice;
use super::parts::Parts;
use crate::facts::{ArrayFold, Expression, Extreme, Fold, Holder, Nan, Operator, Reach, Sharing, Target};
use crate::ir::Type;
use itertools::Itertools;
use std::ops::Range;

/// What a thread's part starts from. Clang's own `min` and `max` start from the largest finite value, which
/// would replace an infinite result; under `-ffast-math` it is the only value that may be used.
fn identity(operator: Operator, ty: Type) -> String {
    let sign = if matches!(operator, Operator::Max(_)) { "-" } else { "" };
    match (operator, ty.limits()) {
        (Operator::Sum | Operator::BitOr | Operator::BitXor | Operator::Any, _) => "0".to_owned(),
        (Operator::Product | Operator::All, _) => "1".to_owned(),
        (Operator::BitAnd, Some((0, most))) | (Operator::Min(_), Some((_, most))) => {
            format!("{most}{}", if most > i128::from(i64::MAX) { "UL" } else { "" })
        }
        (Operator::BitAnd, _) => "-1".to_owned(),
        (Operator::Max(_), Some((0, _))) => "0".to_owned(),
        (Operator::Max(_), Some((least, _))) => format!("({} - 1)", least + 1),
        (Operator::Min(Extreme { nan, .. }) | Operator::Max(Extreme { nan, .. }), None) => {
            let (size, suffix) = match ty.size() {
                Some(..=4) => ("FLT", "f"),
                Some(8) => ("DBL", ""),
                _ => ("LDBL", "l"),
            };
            let loser = match nan {
                Nan::Skipped => format!("{sign}__builtin_inf{suffix}()"),
                Nan::Taken | Nan::Library => format!("__builtin_nan{suffix}(\"\")"),
            };
            format!("(__FINITE_MATH_ONLY__ ? {sign}__{size}_MAX__ : {loser})")
        }
    }
}

/// An assignment that folds `from` into `into`, treating NaN and ties as the loop does.
fn combine(operator: Operator, into: &str, from: &str) -> String {
    let Some(Extreme { nan, takes_ties }) = operator.extreme() else {
        return match operator {
            Operator::All | Operator::Any => format!("{into} = {into} {} {from}", operator.symbol()),
            _ => format!("{into} {}= {from}", operator.symbol()),
        };
    };
    let (better, worse) = if matches!(operator, Operator::Max(_)) { (">", "<") } else { ("<", ">") };
    let wins = match (nan, takes_ties) {
        (Nan::Skipped, false) => format!("{from} {better} {into}"),
        (Nan::Skipped, true) => format!("{from} {better}= {into}"),
        (_, false) => format!("{from} == {from} && !({from} {worse}= {into})"),
        (_, true) => format!("{from} == {from} && !({from} {worse} {into})"),
    };
    format!("{into} = {wins} ? {from} : {into}")
}

/// A test that takes a NaN for equal to itself, and the two zeros for different.
fn differ(a: &str, b: &str, ty: Type) -> String {
    match ty {
        // The other bytes are padding, which a copy need not keep.
        Type::Float { bits: 80 } => {
            format!("__builtin_memcmp(&{a}, &{b}, __LDBL_MANT_DIG__ == 64 ? 10 : sizeof {b})")
        }
        Type::Complex { bits: 80 } | Type::Bool | Type::Int { .. } => format!("{a} != {b}"),
        _ => format!("__builtin_memcmp(&{a}, &{b}, sizeof {b})"),
    }
}

impl Parts<'_> {
    /// The variable that a clause can name, which starts with the target's value.
    fn name(&mut self, target: &Target) -> String {
        let Some(local) = self.stand_in(target, &target.place.to_string()) else {
            return target.place.to_string();
        };
        let (text, store) = (&target.place.to_string(), format!("{} = {local};", target.place));
        // What the loop did not change may be read-only.
        self.after.extend(match target.stand_in.as_ref().map(|it| it.reach) {
            Some(Reach::Write) => vec![store],
            _ => vec![format!("if ({})", differ(text, &local, target.ty)), format!("\t{store}")],
        });
        local
    }

    pub(super) fn stand_in(&mut self, target: &Target, initial: &str) -> Option<String> {
        let (stand_in, local) = (target.stand_in.as_ref()?, self.fresh(&target.place.to_string(), "local"));
        self.before.push(format!("__typeof__({}) {local} = {initial};", target.place));
        self.edits.extend(stand_in.places.iter().map(|place| (place.clone(), local.clone().into())));
        Some(local)
    }

    /// A flag in memory is touched only if some iteration sets it, since otherwise it need not exist.
    fn flag(&mut self, target: &Target, value: i128) {
        let is_class = self.c.cpp && !target.built_in;
        let unset = |of: &str| match is_class {
            true => format!("static_cast<__typeof__({of})>({})", i32::from(value == 0)),
            false => i32::from(value == 0).to_string(),
        };
        let name = self
            .stand_in(target, &unset(&target.place.to_string()))
            .unwrap_or_else(|| target.place.to_string());
        if target.stand_in.is_some() {
            self.after.extend([
                format!("if ({name} != {})", unset(&name)),
                format!("\t{} = {name};", target.place),
            ]);
        }
        match (target.ty, value) {
            (Type::Bool, 0) => self.list("reduction(&&:".to_owned(), &name),
            (Type::Bool, _) => self.list("reduction(||:".to_owned(), &name),
            (_, 0) if !is_class => self.list("reduction(&:".to_owned(), &name),
            _ => {
                let combiner = format!("omp_out = omp_in != {} ? omp_in : omp_out", unset("omp_in"));
                self.declare(&name, "set", &combiner, Some(&unset("omp_priv")));
            }
        }
    }

    fn declare(&mut self, name: &str, about: &str, combiner: &str, initial: Option<&str>) {
        let operator = self.fresh(name, about);
        let initializer =
            initial.map(|value| format!(" initializer(omp_priv = {value})")).unwrap_or_default();
        self.before.push(format!(
            "#pragma omp declare reduction({operator} : __typeof__({name}) : {combiner}){initializer}"
        ));
        self.list(format!("reduction({operator}:"), name);
    }

    pub(super) fn fold(&mut self, fold: &Fold, choice: &Choice) {
        match fold {
            Fold::Scalar(target, operator) => self.scalar(target, *operator),
            Fold::Ordered(target, operator, updates) => self.ordered(target, *operator, updates),
            Fold::Flag(target, value) => self.flag(target, *value),
            Fold::Array(array) => match choice.sharing_among(&array.name, &array.options) {
                Sharing::Reduction => {
                    self.list(format!("reduction({}:", array.operator.symbol()), &array.name)
                }
                Sharing::HeapCopies => self.heap_copies(array),
                _ if choice.growing_copies && !array.elements.is_empty() => self.add_to_a_growing_copy(array),
                _ => self.atomics.extend(&array.updates),
            },
            Fold::Record { name, trivial, members } => self.record(name, *trivial, members),
        }
    }

    fn scalar(&mut self, target: &Target, operator: Operator) {
        let mut initial = identity(operator, target.ty);
        let name = match target.stand_in.as_ref().map(|it| it.reach) {
            Some(Reach::Nothing) => {
                let local = self.stand_in(target, &initial).unwrap_or_default();
                let merge = combine(operator, &target.place.to_string(), &local);
                self.after.extend([format!("if ({local} != {initial})"), format!("\t{merge};")]);
                local
            }
            _ => self.name(target),
        };
        let is_extreme = operator.extreme().is_some();
        let may_be_enumeration = is_extreme && self.c.cpp && !target.built_in && target.ty.is_integer();
        // Clang combines a complex or `long double` by an atomic that needs a further library.
        if may_be_enumeration {
            initial = self.cast("__typeof__(omp_priv)", &initial);
        } else if target.ty.is_integer() || (matches!(target.ty, Type::Float { bits: ..=64 }) && !is_extreme)
        {
            return self.list(format!("reduction({}:", operator.symbol()), &name);
        }
        let about = if is_extreme { operator.symbol() } else { "merge" };
        self.declare(&name, about, &combine(operator, "omp_out", "omp_in"), Some(&initial));
    }

    /// A block that takes a NaN forgets all the blocks before it, as the loop forgets their values.
    fn ordered(&mut self, target: &Target, operator: Operator, updates: &[Range<usize>]) {
        let name = self.name(target);
        let all = self.share(&name);
        self.thread_start.push(format!("{name} = {};", identity(operator, target.ty)));
        if !updates.is_empty() {
            let restarted = self.fresh(&name, "met_nan");
            self.thread_locals.push(format!("int {restarted} = 0;"));
            let note = format!(", {restarted} |= {name} != {name}");
            self.edits.extend(updates.iter().map(|update| (update.end..update.end, note.clone().into())));
            self.merge.extend([format!("if ({restarted})"), format!("\t{all} = {name};")]);
        }
        self.merge.push(format!("{};", combine(operator, &all, &name)));
        self.after.insert(0, format!("{name} = {all};"));
    }

    /// Gives each thread a copy of the variable, and names the one that they merge into.
    fn share(&mut self, name: &str) -> String {
        let all = self.fresh(name, "all");
        self.before.push(format!("__typeof__({name}) {all} = {name};"));
        self.copied.push(name.to_owned());
        all
    }

    fn record(&mut self, name: &str, trivial: bool, members: &[(String, Type, Operator)]) {
        let merges = |into: &str, from: &str| -> Vec<String> {
            members
                .iter()
                .map(|(path, _, operator)| {
                    combine(*operator, &format!("{into}{path}"), &format!("{from}{path}"))
                })
                .collect()
        };
        // With no initializer, each copy starts as zeros.
        if trivial && members.iter().all(|(_, ty, operator)| identity(*operator, *ty) == "0") {
            return self.declare(name, "merge", &merges("omp_out", "omp_in").join(", "), None);
        }
        let all = self.share(name);
        // It does an extreme no harm to meet its first value again, unless that would win a tie.
        let restarted =
            members.iter().filter(|(.., operator)| operator.extreme().is_none_or(|it| it.takes_ties));
        self.thread_start.extend(
            restarted.map(|(path, ty, operator)| format!("{name}{path} = {};", identity(*operator, *ty))),
        );
        self.merge.extend(merges(&all, name).into_iter().map(|merge| format!("{merge};")));
        self.after
            .extend(members.iter().map(|(path, ..)| format!("{name}{path} = {all}{path};")).collect_vec());
    }

    /// The updates go to the thread's copy, which has the array's type. Only elements that it changed are merged,
    /// so a length that is too generous touches nothing beyond the array.
    fn heap_copies(&mut self, array: &ArrayFold) {
        let ArrayFold { name, operator, .. } = array;
        let initial = identity(*operator, array.element);
        let [own, count, at] = ["own", "count", "at"].map(|suffix| self.fresh(name, suffix));
        let length = self.c.print(array.length.as_ref().unwrap_or(&Expression::Int(0)));
        self.before.push(format!("const long {count} = {};", length));
        self.thread_locals.push(format!("long {at};"));
        let (all, copy) = if array.holder == Holder::Container {
            self.thread_locals.push(format!("auto {own} = {name};"));
            (name.clone(), own.clone())
        } else {
            let element = self.view_of(array.element, name);
            let [all, view] = ["all", "view"].map(|suffix| self.fresh(name, suffix));
            let (whole, copy) = match array.holder {
                Holder::Array => (format!("__typeof__(&{name})"), format!("(*{view})")),
                _ => (format!("__typeof__(&{name}[0])"), view.clone()),
            };
            let pointer_to = |ty: &str, address: &str| match self.c.cpp {
                true => format!("reinterpret_cast<{ty}>({address})"),
                false => format!("({ty}){address}"),
            };
            let (elements, memory) = (
                format!("{element} *"),
                format!("__builtin_malloc(({count} > 0 ? {count} : 1) * sizeof *{own})"),
            );
            let locals = [
                format!("{elements}{own} = {};", pointer_to(&elements, &memory)),
                format!("{elements}{all} = {};", pointer_to(&elements, name)),
                format!("{whole} {view} = {};", pointer_to(&whole, &own)),
            ];
            self.thread_locals.extend(locals);
            self.thread_start.extend([format!("if (!{own})"), "\t__builtin_abort();".to_owned()]);
            self.thread_end.push(format!("__builtin_free({own});"));
            (all, copy)
        };
        self.edits.extend(array.places.iter().map(|place| (place.clone(), copy.clone().into())));
        let (each, own) = (format!("for ({at} = 0; {at} < {count}; {at}++)"), format!("{own}[{at}]"));
        self.thread_start.extend([each.clone(), format!("\t{own} = {initial};")]);
        let starts_as_nan = operator.extreme().is_some_and(|it| it.nan == Nan::Library);
        let is_number = if starts_as_nan { format!(" && {own} == {own}") } else { String::new() };
        let merge = combine(*operator, &format!("{all}[{at}]"), &own);
        self.merge.extend([each, format!("\tif ({own} != {initial}{is_number})"), format!("\t\t{merge};")]);
    }
}
