//! C's integer types, and its arithmetic on them.

use super::Random;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Integer {
    pub name: &'static str,
    bits: u32,
    signed: bool,
}

pub const INT: Integer = Integer { name: "int", bits: 32, signed: true };
pub const UNSIGNED: Integer = Integer { name: "unsigned", bits: 32, signed: false };
pub const LONG: Integer = Integer { name: "long", bits: 64, signed: true };
pub const SIZE: Integer = Integer { name: "unsigned long", bits: 64, signed: false };
const SHORT: Integer = Integer { name: "short", bits: 16, signed: true };
const BYTE: Integer = Integer { name: "unsigned char", bits: 8, signed: false };

impl Integer {
    pub fn any(random: &mut Random) -> Self {
        random.pick(&[INT, INT, INT, INT, UNSIGNED, UNSIGNED, LONG, LONG, SIZE, SIZE, SHORT, BYTE])
    }

    pub fn least(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn most(self) -> i128 {
        self.least() + (1 << self.bits) - 1
    }

    pub fn convert(self, value: i128) -> i128 {
        (value - self.least()).rem_euclid(1 << self.bits) + self.least()
    }

    /// The usual arithmetic conversions.
    pub fn with(self, other: Self) -> Self {
        let promoted = [self, other].map(|it| if it.bits < 32 { INT } else { it });
        promoted.into_iter().max_by_key(|it| (it.bits, !it.signed)).unwrap()
    }

    /// `None` where the sum is undefined.
    pub fn add(self, a: i128, b: i128, sign: i128) -> Option<i128> {
        let sum = self.convert(a) + sign * self.convert(b);
        (!self.signed || self.convert(sum) == sum).then(|| self.convert(sum))
    }

    pub fn literal(self, value: i128) -> String {
        match self {
            INT if value > self.least() => value.to_string(),
            UNSIGNED => format!("{value}u"),
            _ => format!("({}){}UL", self.name, SIZE.convert(value)),
        }
    }

    /// A value that the analysis cannot know.
    pub fn hidden(self, value: i128) -> String {
        format!("({})hide({}UL)", self.name, SIZE.convert(value))
    }

    /// Near zero, or near the end of some type.
    pub fn remarkable(self, random: &mut Random) -> i128 {
        let ends = [0, 0, 0, self.least(), self.most(), INT.least(), INT.most(), UNSIGNED.most()];
        let reach = random.pick(&[0, 0, 2, 20]);
        self.convert(random.pick(&ends) + random.between(-reach, reach))
    }
}
