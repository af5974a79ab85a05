//! The text of each kind of reduction.

use super::Choice;
use super::parts::Parts;
use crate::analysis::{ArrayFold, Fold, Nan, Operator, Sharing, Target, Winner, type_name};
use crate::ir::Type;
use itertools::Itertools;

/// Clang's own `min` and `max` start from the largest finite value, which would replace an infinite result.
fn identity(operator: Operator, ty: Type) -> String {
    match (operator, ty.limits()) {
        (Operator::Sum | Operator::BitOr | Operator::BitXor | Operator::Any, _) => "0".to_owned(),
        (Operator::Product | Operator::All, _) => "1".to_owned(),
        (Operator::BitAnd, _) => format!("({})-1", type_name(ty).unwrap_or_default()),
        (Operator::Min(_), Some((_, most))) => {
            format!("{most}{}", if most > i128::from(i64::MAX) { "UL" } else { "" })
        }
        (Operator::Max(_), Some((0, _))) => "0".to_owned(),
        (Operator::Max(_), Some((least, _))) => format!("({} - 1)", least + 1),
        (Operator::Min(_), None) => "__builtin_inf()".to_owned(),
        (Operator::Max(_), None) => "-__builtin_inf()".to_owned(),
    }
}

/// An assignment that folds `from` into `into`, treating NaN as the loop does.
fn combine(operator: Operator, into: &str, from: &str) -> String {
    let (beats, nan) = match operator {
        Operator::Min(nan) => ("<", nan),
        Operator::Max(nan) => (">", nan),
        Operator::All | Operator::Any => return format!("{into} = {into} {} {from}", operator.symbol()),
        _ => return format!("{into} {}= {from}", operator.symbol()),
    };
    match nan {
        Nan::Skipped => format!("{into} = {from} {beats} {into} ? {from} : {into}"),
        Nan::Taken => format!("{into} = {into} {beats} {from} ? {into} : {from}"),
        Nan::Library => format!("{into} = {from} {beats} {into} || {into} != {into} ? {from} : {into}"),
    }
}

impl Parts<'_> {
    /// The variable that a clause can name.
    fn name(&mut self, target: &Target) -> String {
        let Some(local) = self.stand_in(target, &target.text) else { return target.text.clone() };
        self.after.push(format!("{} = {local};", target.text));
        local
    }

    fn stand_in(&mut self, target: &Target, initial: &str) -> Option<String> {
        let (places, local) = (target.stand_in.as_ref()?, self.fresh(&target.text, "local"));
        self.before.push(format!("__typeof__({}) {local} = {initial};", target.text));
        self.edits.extend(places.iter().map(|place| (place.clone(), local.clone().into())));
        Some(local)
    }

    /// A flag in memory is touched only if some iteration sets it, since otherwise it need not exist.
    fn flag(&mut self, target: &Target, value: i128, cpp: bool) {
        let is_class = cpp && !target.built_in;
        let unset = |of: &str| match is_class {
            true => format!("(__typeof__({of})){}", i32::from(value == 0)),
            false => i32::from(value == 0).to_string(),
        };
        let name = self.stand_in(target, &unset(&target.text)).unwrap_or_else(|| target.text.clone());
        if target.stand_in.is_some() {
            self.after
                .extend([format!("if ({name} != {})", unset(&name)), format!("\t{} = {name};", target.text)]);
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

    pub(super) fn fold(&mut self, fold: &Fold, choice: &Choice, cpp: bool) {
        match fold {
            Fold::Scalar(target, operator) => self.scalar(target, *operator),
            Fold::Flag(target, value) => self.flag(target, *value, cpp),
            Fold::Array(array) => match choice.sharing_among(&array.name, &array.options) {
                Sharing::Reduction => {
                    self.list(format!("reduction({}:", array.operator.symbol()), &array.name)
                }
                Sharing::HeapCopies => self.heap_copies(array),
                _ => self.atomics.extend(&array.updates),
            },
            Fold::Record { name, trivial, members } => self.record(name, *trivial, members),
        }
    }

    fn scalar(&mut self, target: &Target, operator: Operator) {
        let name = self.name(target);
        let is_extreme = matches!(operator, Operator::Min(_) | Operator::Max(_));
        // Clang combines a complex or `long double` by an atomic that needs a further library.
        let native =
            target.ty.is_integer() || (matches!(target.ty, Type::Float { bits: ..=64 }) && !is_extreme);
        if native {
            return self.list(format!("reduction({}:", operator.symbol()), &name);
        }
        let initial = match operator {
            Operator::Min(Nan::Library) | Operator::Max(Nan::Library) => "__builtin_nan(\"\")".to_owned(),
            _ => identity(operator, target.ty),
        };
        let about = if is_extreme { operator.symbol() } else { "merge" };
        self.declare(&name, about, &combine(operator, "omp_out", "omp_in"), Some(&initial));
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
        let all = self.fresh(name, "all");
        self.before.push(format!("__typeof__({name}) *{all} = &{name};"));
        self.thread_start.push(format!("__typeof__(*{all}) {name} = *{all};"));
        self.thread_start.extend(
            members
                .iter()
                .map(|(path, ty, operator)| format!("{name}{path} = {};", identity(*operator, *ty))),
        );
        self.merge.extend(merges(&format!("(*{all})"), name).into_iter().map(|merge| format!("{merge};")));
    }

    /// Each thread's copy takes the array's name. Only elements that it changed are merged, so a
    /// length that is too generous touches nothing beyond the array.
    fn heap_copies(&mut self, array: &ArrayFold) {
        let ArrayFold { name, operator, .. } = array;
        let (element, initial) =
            (type_name(array.element).unwrap_or_default(), identity(*operator, array.element));
        let [all, own, count, at] = ["all", "own", "count", "at"].map(|suffix| self.fresh(name, suffix));
        self.before.push(format!("const long {count} = {};", array.length.as_deref().unwrap_or("0")));
        self.thread_start.push(format!("long {at};"));
        let own = if array.container {
            self.before.push(format!("auto &{all} = {name};"));
            self.thread_start.push(format!("auto {name} = {all};"));
            name
        } else {
            let view = self.fresh(name, "view");
            self.before.push(format!("typedef __typeof__(&{name}[0]) {view};"));
            self.before.push(format!("{element} *{all} = ({element} *){name};"));
            self.thread_start.extend([
                format!("{element} *{own} = ({element} *)__builtin_malloc(({count} > 0 ? {count} : 1) * sizeof *{own});"),
                format!("{view} {name} = ({view}){own};"),
                format!("if (!{own})"),
                "\t__builtin_abort();".to_owned(),
            ]);
            self.thread_end.push(format!("__builtin_free({own});"));
            &own
        };
        let each = format!("for ({at} = 0; {at} < {count}; {at}++)");
        self.thread_start.extend([each.clone(), format!("\t{own}[{at}] = {initial};")]);
        let merge = combine(*operator, &format!("{all}[{at}]"), &format!("{own}[{at}]"));
        self.merge.extend([each, format!("\tif ({own}[{at}] != {initial})"), format!("\t\t{merge};")]);
    }

    /// Each thread runs the original comparison on its own copies and notes when it last won. The
    /// threads' winners then meet by key, and on a tie by that time.
    pub(super) fn winner(&mut self, winner: &Winner) {
        let names: Vec<String> = winner.stored.iter().map(|target| self.name(target)).collect();
        let Some(lead) = names.first() else { return };
        let bests: Vec<String> = names.iter().map(|name| self.fresh(name, "best")).collect();
        let [won, time, any, best_time] =
            ["won", "time", "any", "best_time"].map(|suffix| self.fresh(lead, suffix));
        self.monotonic = true;
        self.before.extend(
            names.iter().zip(&bests).map(|(name, best)| format!("__typeof__({name}) {best} = {name};")),
        );
        self.before.push(format!("long {any} = 0, {best_time} = 0;"));
        self.thread_start.extend(
            names.iter().zip(&bests).map(|(name, best)| format!("__typeof__({best}) {name} = {best};")),
        );
        self.thread_start.push(format!("long {won} = 0, {time} = 0;"));
        self.edits.extend(winner.updates.iter().map(|update| {
            (update.end..update.end, format!(", {won} = 1, {time} = {}", winner.order).into())
        }));

        let mut taken: Vec<String> =
            names.iter().zip(&bests).map(|(name, best)| format!("{best} = {name};")).collect();
        let beats = match &winner.contest {
            None => format!("{time} > {best_time}"),
            Some(contest) => {
                let (key, best_key) = match &contest.lookup {
                    None => (lead.clone(), bests[0].clone()),
                    Some(lookup) => {
                        let (ty, best_key) =
                            (type_name(contest.ty).unwrap_or_default(), self.fresh(lead, "best_key"));
                        self.before.push(format!("{ty} {best_key} = 0;"));
                        taken.push(format!("{best_key} = {lookup};"));
                        (format!("({lookup})"), best_key)
                    }
                };
                let (better, sooner) =
                    (if contest.greatest { ">" } else { "<" }, if contest.first_wins { "<" } else { ">" });
                format!("{key} {better} {best_key} || ({key} == {best_key} && {time} {sooner} {best_time})")
            }
        };
        taken.push(format!("{any} = 1, {best_time} = {time};"));
        self.merge.push(format!("if ({won} && (!{any} || {beats})) {{"));
        self.merge.extend(taken.iter().map(|line| format!("\t{line}")).chain(["}".to_owned()]));
        self.after.splice(
            0..0,
            names.iter().zip(&bests).map(|(name, best)| format!("{name} = {best};")).collect_vec(),
        );
    }
}
