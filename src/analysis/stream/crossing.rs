//! Memory, files and states of the library that two parts of a region use, and that one of them changes.

use super::parts::{Luggage, Parts};
use super::reach::{TIED_BUFFER, Use};
use super::waits::Waits;
use crate::facts::Reason;
use itertools::Itertools;

impl<'p> Parts<'_, 'p> {
    pub fn check_crossings(&self, carried: &Luggage, waits: &mut Waits) -> Result<(), Reason> {
        for (write, other) in self.untraced_collisions(carried, |a, b| a != b) {
            waits.settle(&[write.at, other.at], || self.collision("two of its parts use", write, other))?;
        }
        for region in self.regions {
            let touches = self.touches(region, carried);
            let pairs = touches.iter().filter(|it| it.access.write).cartesian_product(&touches);
            for (write, other) in pairs.filter(|(a, b)| a.segment != b.segment) {
                let places = [write, other].map(|it| it.access.span_in_loop());
                if !places.iter().any(|&place| waits.covers(place))
                    && let Some(why) = self.conflict(region, write, other)
                {
                    let message = format!("between its parts, {}", why.message);
                    waits.settle(&places, || Reason { message, ..why })?;
                }
            }
        }
        Ok(())
    }

    /// The writes and other uses that may collide, in these segments, and that the trace cannot tell apart.
    pub fn untraced_collisions(
        &self,
        carried: &Luggage,
        are_rivals: impl Fn(Option<usize>, Option<usize>) -> bool,
    ) -> Vec<(&Use<'p>, &Use<'p>)> {
        let common = self.reach.in_loop().filter(|used| !self.is_private(used, carried));
        let distinct =
            common.unique_by(|it| (it.place, it.write, it.part, it.at, it.is_traced, it.is_presumed));
        let by_object = distinct.into_group_map_by(|it| it.place.object).into_values();
        let collide = |(a, b): &(&Use, &Use)| {
            are_rivals(a.part.segment(), b.part.segment())
                && !(a.is_traced && b.is_traced)
                && self.reach.may_collide(a, b)
        };
        let pairs = by_object.flat_map(|uses| {
            let writes = uses.iter().copied().filter(|it| it.write);
            writes.cartesian_product(uses.iter().copied()).filter(collide).collect_vec()
        });
        pairs.sorted_by_key(|(a, b)| (a.place.object == TIED_BUFFER, a.at, b.at, self.describe(a))).collect()
    }

    pub fn collision(&self, who: &str, write: &Use, other: &Use) -> Reason {
        let message = format!("{who} {}, and one changes it", self.describe(write));
        let reason = self.objection(message, &[(write.at, "changed here"), (other.at, "used here")]);
        let help = match write.place.object {
            TIED_BUFFER => Some("untie them first, as with `std::cin.tie(nullptr)`"),
            _ if write.is_output => Some("write all the output in one stage"),
            _ => None,
        };
        Reason { help: help.map(str::to_owned), ..reason }
    }
}
