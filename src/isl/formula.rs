//! Reads the plain part of isl's notation: affine comparisons under `and` and `or`. isl's own reader makes a
//! piecewise function of every term, which takes several times as long as the question that follows.

use std::iter::Peekable;

/// The constant, and then a coefficient for each parameter and each dimension.
pub type Row = Vec<i128>;

pub enum Formula {
    IsZero(Row),
    AtLeastZero(Row),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    /// Its equalities and inequalities, and the choices that must hold beside them.
    pub fn conjuncts(&self) -> ([Vec<&Row>; 2], Vec<&[Formula]>) {
        let (mut pending, mut rows, mut choices) = (vec![self], [Vec::new(), Vec::new()], Vec::new());
        while let Some(part) = pending.pop() {
            match part {
                Self::IsZero(row) => rows[0].push(row),
                Self::AtLeastZero(row) => rows[1].push(row),
                Self::All(parts) => pending.extend(parts.iter().rev()),
                Self::Any(parts) => choices.push(parts.as_slice()),
            }
        }
        (rows, choices)
    }
}

pub struct Description<'t> {
    pub parameters: Vec<&'t str>,
    pub dimensions: usize,
    pub formula: Formula,
}

/// `None` for any other text, such as one with `exists`.
pub fn read(text: &str) -> Option<Description<'_>> {
    let (parameters, rest) = text.strip_prefix('[')?.split_once("] -> { [")?;
    let (dimensions, formula) = rest.strip_suffix('}')?.split_once("] :")?;
    let [parameters, dimensions] =
        [parameters, dimensions].map(|list| list.split(", ").filter(|it| !it.is_empty()).collect::<Vec<_>>());
    let mut reader =
        Reader { names: [&parameters[..], &dimensions].concat(), tokens: tokens(formula).peekable() };
    let formula = reader.any()?.formula().filter(|_| reader.tokens.next().is_none())?;
    Some(Description { parameters, dimensions: dimensions.len(), formula })
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let word = text.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(text.len());
        let sign = if text.starts_with("<=") || text.starts_with(">=") {
            2
        } else {
            text.chars().next()?.len_utf8()
        };
        let token;
        (token, text) = text.split_at(if word > 0 { word } else { sign });
        Some(token)
    })
}

/// What stands in parentheses may be either.
enum Part {
    Value(Row),
    Truth(Formula),
}

impl Part {
    fn formula(self) -> Option<Formula> {
        if let Self::Truth(formula) = self { Some(formula) } else { None }
    }

    fn value(self) -> Option<Row> {
        if let Self::Value(row) = self { Some(row) } else { None }
    }
}

/// `a + factor·b`
fn added(a: &Row, factor: i128, b: &Row) -> Option<Row> {
    a.iter().zip(b).map(|(a, b)| a.checked_add(factor.checked_mul(*b)?)).collect()
}

struct Reader<'t, I: Iterator<Item = &'t str>> {
    names: Vec<&'t str>,
    tokens: Peekable<I>,
}

impl<'t, I: Iterator<Item = &'t str>> Reader<'t, I> {
    fn unit(&self, column: usize, value: i128) -> Row {
        (0..=self.names.len()).map(|at| if at == column { value } else { 0 }).collect()
    }

    fn any(&mut self) -> Option<Part> {
        self.joined("or", Formula::Any, |reader| reader.joined("and", Formula::All, Self::comparisons))
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Formula>) -> Formula,
        part: fn(&mut Self) -> Option<Part>,
    ) -> Option<Part> {
        let first = part(self)?;
        if self.tokens.peek() != Some(&word) {
            return Some(first);
        }
        let mut parts = vec![first.formula()?];
        while self.tokens.next_if_eq(&word).is_some() {
            parts.push(part(self)?.formula()?);
        }
        Some(Part::Truth(join(parts)))
    }

    /// A chain such as `0 <= i < n`.
    fn comparisons(&mut self) -> Option<Part> {
        let (mut left, mut links) = (self.sum()?, Vec::new());
        while let Some(relation) = self.tokens.next_if(|it| matches!(*it, "<" | "<=" | "=" | ">=" | ">")) {
            let (a, b) = (left.value()?, self.sum()?.value()?);
            let mut gap = if relation.starts_with('<') { added(&b, -1, &a)? } else { added(&a, -1, &b)? };
            gap[0] = gap[0].checked_sub(i128::from(matches!(relation, "<" | ">")))?;
            links.push(if relation == "=" { Formula::IsZero(gap) } else { Formula::AtLeastZero(gap) });
            left = Part::Value(b);
        }
        Some(if links.is_empty() { left } else { Part::Truth(Formula::All(links)) })
    }

    fn sum(&mut self) -> Option<Part> {
        let mut sum = self.term()?;
        while let Some(sign) = self.tokens.next_if(|it| matches!(*it, "+" | "-")) {
            sum =
                Part::Value(added(&sum.value()?, if sign == "+" { 1 } else { -1 }, &self.term()?.value()?)?);
        }
        Some(sum)
    }

    fn term(&mut self) -> Option<Part> {
        let scaled = |reader: &mut Self, factor| {
            Some(Part::Value(added(&reader.unit(0, 0), factor, &reader.term()?.value()?)?))
        };
        match self.tokens.next()? {
            "(" => self.any().filter(|_| self.tokens.next() == Some(")")),
            "-" => scaled(self, -1),
            word => match word.parse() {
                Ok(number) if self.tokens.next_if_eq(&"*").is_some() => scaled(self, number),
                Ok(number) => Some(Part::Value(self.unit(0, number))),
                Err(_) => {
                    Some(Part::Value(self.unit(1 + self.names.iter().position(|name| *name == word)?, 1)))
                }
            },
        }
    }
}
