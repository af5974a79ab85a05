//! The `perfo(KIND, n)` clause of Oliveira, Gonçalves and Fabrício Filho: which iterations are skipped.

use crate::ir::split_list;
use num_integer::gcd;
use std::fmt;

/// A share is kept in millionths.
const WHOLE: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Skips n after each one that runs.
    Large,
    /// Skips the last n.
    Fini,
    /// Skips the first n.
    Init,
    /// Skips one in n.
    Small,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Amount {
    Share(u64),
    Literal(i64),
    Expression(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Perforation {
    pub(super) kind: Kind,
    pub(super) amount: Amount,
    /// The `k` of `small`.
    pub(super) phase: Amount,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Large, Self::Fini, Self::Init, Self::Small];

    pub fn name(self) -> &'static str {
        ["large", "fini", "init", "small"][self as usize]
    }
}

impl Amount {
    fn parse(text: &str) -> Result<Self, String> {
        if let Some(percent) = text.strip_suffix('%') {
            let percent =
                percent.trim().parse::<f64>().map_err(|_| format!("`{text}` is no share, such as `25%`"))?;
            return Self::share(percent)
                .ok_or(format!("a share must be at least 0% and below 100%, not `{text}`"));
        }
        let is_octal = text.len() > 1 && text.starts_with('0') && !text.contains('.');
        match (
            text.parse::<i64>(),
            text.starts_with(|c: char| !c.is_alphabetic()) && text.parse::<f64>().is_ok(),
        ) {
            _ if text.is_empty() => Err("an argument of `perfo` is empty".to_owned()),
            _ if is_octal => Ok(Self::Expression(text.to_owned())),
            (Ok(count @ 0..=0xffff_ffff), _) => Ok(Self::Literal(count)),
            (_, true) => Err(format!("`{text}` is no count of iterations; a share is written as `25%`")),
            _ => Ok(Self::Expression(text.to_owned())),
        }
    }

    fn share(percent: f64) -> Option<Self> {
        let millionths = (percent / 100.0 * WHOLE as f64).round();
        (0.0..WHOLE as f64).contains(&millionths).then_some(Self::Share(millionths as u64))
    }
}

impl Perforation {
    /// `None` where the kind cannot skip that much.
    pub fn of_share(kind: Kind, percent: f64) -> Option<Self> {
        Self { kind, amount: Amount::share(percent)?, phase: Amount::Literal(0) }.checked().ok()
    }

    /// Reads what stands in the clause's parentheses.
    pub fn parse(arguments: &str) -> Result<Self, String> {
        let parts = split_list(arguments);
        let kind = Kind::ALL.into_iter().find(|kind| kind.name() == parts[0]);
        let kind = kind.ok_or_else(|| {
            format!("`{}` is no kind of perforation: use `init`, `fini`, `large` or `small`", parts[0])
        })?;
        let (amount, phase) = match parts[1..] {
            [amount] => (amount, "0"),
            [amount, phase] if kind == Kind::Small => (amount, phase),
            _ => return Err("expected `perfo(KIND, n)`, or `perfo(small, n, k)`".to_owned()),
        };
        Self { kind, amount: Amount::parse(amount)?, phase: Amount::parse(phase)? }.checked()
    }

    fn checked(self) -> Result<Self, String> {
        let wrong = match (self.kind, &self.amount, self.period(), &self.phase) {
            (_, _, _, Amount::Share(_)) => "`k` is an iteration's number, not a share",
            (Kind::Small, Amount::Share(share), ..) if !(1..=WHOLE / 2).contains(share) => {
                "`small` skips a share above 0% and up to 50%; `large` skips more"
            }
            (Kind::Small, _, Some(..2), _) => "`small` needs n of at least 2",
            (Kind::Small, _, Some(period), Amount::Literal(phase)) if *phase >= period => {
                "`k` must be less than n"
            }
            _ => return Ok(self),
        };
        Err(wrong.to_owned())
    }

    /// The n of `small`, if it is known now.
    pub(super) fn period(&self) -> Option<i64> {
        match self.amount {
            Amount::Share(share) => Some((WHOLE as f64 / share as f64).round() as i64),
            Amount::Literal(count) => Some(count),
            Amount::Expression(_) => None,
        }
    }
}

/// A share in its lowest terms.
pub(super) fn fraction(millionths: u64) -> (u64, u64) {
    let common = gcd(millionths, WHOLE);
    (millionths / common, WHOLE / common)
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Share(millionths) => write!(out, "{}%", *millionths as f64 * 100.0 / WHOLE as f64),
            Self::Literal(count) => write!(out, "{count}"),
            Self::Expression(text) => write!(out, "{text}"),
        }
    }
}

impl fmt::Display for Perforation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let phase =
            if self.phase == Amount::Literal(0) { String::new() } else { format!(", {}", self.phase) };
        write!(out, "perfo({}, {}{phase})", self.kind.name(), self.amount)
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz::soup;

    proptest::proptest! {
        #[test]
        fn what_is_accepted_reads_back_the_same(kind in "(init|fini|large|small|default)?,", rest in soup("% % . n 2 é")) {
            if let Ok(found) = Perforation::parse(&format!("{kind}{rest}")) {
                let text = found.to_string();
                let again = Perforation::parse(&text["perfo(".len()..text.len() - 1]);
                assert_eq!(again.map(|it| it.to_string()), Ok(text));
            }
        }
    }
}
