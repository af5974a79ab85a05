//! Which pairs of iterations a question is about.

use crate::analysis::symbolic::AtomId;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Two different ones.
    Across,
    /// One iteration with itself too, which matters when one of the accesses goes to a private copy.
    Any,
    /// One and the same.
    Within,
    /// The same, for code in which the atoms older than this one have one value.
    Once(AtomId),
    /// The write's iteration is the earlier one.
    WriteFirst,
    WriteLast,
    /// Two different ones, of which the later is less far in the inner loop with this counter. What is not in that
    /// loop comes before it.
    Leftwards(AtomId),
}

impl Scope {
    /// Whether the other access may come any of these numbers of iterations after the write.
    pub fn admits(self, distances: &RangeInclusive<i128>) -> bool {
        let (least, most) = (*distances.start(), *distances.end());
        least <= most
            && match self {
                Self::Across | Self::Leftwards(_) => least < 0 || most > 0,
                Self::Any => true,
                Self::Within | Self::Once(_) => distances.contains(&0),
                Self::WriteFirst => most > 0,
                Self::WriteLast => least < 0,
            }
    }

    pub fn inner_loop(self) -> Option<AtomId> {
        if let Self::Leftwards(counter) = self { Some(counter) } else { None }
    }

    /// In isl's notation, for the write's iteration `t` and the other's `u`. `columns` are their places in the inner loop.
    pub fn formula(self, [t, u]: &[String; 2], columns: Option<&[String; 2]>) -> String {
        match self {
            Self::Across | Self::Leftwards(_) => match columns {
                Some([c, d]) => format!("(({t} < {u} and {d} < {c}) or ({u} < {t} and {c} < {d}))"),
                None => format!("({t} < {u} or {u} < {t})"),
            },
            Self::Any | Self::Within | Self::Once(_) => "0 = 0".to_owned(),
            Self::WriteFirst => format!("{t} < {u}"),
            Self::WriteLast => format!("{u} < {t}"),
        }
    }
}
