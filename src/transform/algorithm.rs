//! Spells out the call of a standard algorithm as a loop over an index.

use super::parts::{Parts, Spelled};
use crate::facts::{Fold, Plan};
use crate::ir::{Algorithm, AlgorithmName, Argument, Quote, TOTAL};
use itertools::Itertools;

impl Parts<'_> {
    pub fn spell_out(&mut self, algorithm: &Algorithm) -> Spelled {
        let source = self.source;
        let [first, count, second, output, operation, total, index] =
            ["first", "count", "second", "out", "op", TOTAL, "i"]
                .map(|it| self.fresh(algorithm.name.text(), it));
        let around = |before: String, [start, end]: Argument, after: &str| {
            [
                before.as_bytes(),
                source.get(start as usize..end as usize).unwrap_or_default(),
                after.as_bytes(),
            ]
            .concat()
        };
        let declared = |name: &str, argument: Option<Argument>| {
            argument.map(|it| around(format!("auto {name} = "), it, ";"))
        };
        let is_postfix = |[start, end]: Argument| {
            let text = source.get(start as usize..end as usize).unwrap_or_default();
            text.iter().all(|it| it.is_ascii_alphanumeric() || b"_.:()[]".contains(it))
        };
        let (open, close) = if is_postfix(algorithm.last) { ("", "") } else { ("(", ")") };
        let counted =
            around(format!("const long {count} = {open}"), algorithm.last, &format!("{close} - {first};"));
        let made = declared(&operation, algorithm.operation);
        let (inside, before) = if algorithm.is_made_each_time { (made, None) } else { (None, made) };
        let declarations = [
            declared(&first, Some(algorithm.first)),
            Some(counted),
            declared(&second, algorithm.second),
            declared(&output, algorithm.output),
            before,
            declared(&total, algorithm.initial),
        ];
        let mut elements = [Some(&first), algorithm.second.and(Some(&second))]
            .into_iter()
            .flatten()
            .map(|it| format!("{it}[{index}]"));
        let statement = match (algorithm.name, algorithm.operation) {
            (AlgorithmName::ForEach, _) => format!("{operation}({first}[{index}]);"),
            (AlgorithmName::Generate, _) => format!("{first}[{index}] = {operation}();"),
            (AlgorithmName::Transform, _) => {
                format!("{output}[{index}] = {operation}({});", elements.join(", "))
            }
            (_, Some(_)) => format!("{total} = {operation}({total}, {first}[{index}]);"),
            (_, None) => format!("{total} = {total} + {};", elements.join(" * ")),
        };
        Spelled {
            declarations: declarations.into_iter().flatten().collect(),
            header: format!("for (long {index} = 0; {index} < {count}; {index}++)"),
            body: inside.into_iter().chain([statement.into_bytes()]).collect(),
            total: algorithm.initial.map(|_| total),
        }
    }

    /// With the total of an algorithm under the name that it has got.
    pub fn named_folds(&self, plan: &Plan) -> Vec<Fold> {
        let mut folds = plan.folds.clone();
        for (fold, total) in folds.iter_mut().zip(self.spelled.iter().filter_map(|it| it.total.as_ref())) {
            if let Fold::Scalar(target, _) | Fold::Ordered(target, ..) | Fold::Flag(target, _) = fold {
                target.place = Quote::name(total);
            }
        }
        folds
    }
}
