//! Random loop nests, executed to find their real dependences. `PRAGMATIST_NESTS` sets how many.

use super::{Options, analysed};
use crate::facts::Verdict;
use itertools::Itertools;
use rand::{Rng, SeedableRng, rngs::StdRng};
use std::collections::HashMap;

const NAMES: [&str; 3] = ["i", "j", "n"];
/// Keeps every subscript inside the arrays, which are too large to be made private.
const MIDDLE: i64 = 5000;

#[derive(Clone)]
enum Value {
    Constant(i64),
    /// An index into `NAMES`.
    Variable(usize),
    /// The scalar `t`, which the loop may assign.
    Scalar,
    Binary(char, Box<Value>, Box<Value>),
    /// Converted to `unsigned char`.
    Byte(Box<Value>),
}

enum Statement {
    /// `a[to] = b[from] + 1`, by array.
    Copy([(usize, Value); 2]),
    SetScalar(Value),
    If(Value, Value, Vec<Statement>),
    Inner(Value, Value, Vec<Statement>),
    /// `if (a < b) continue;`
    Skip(Value, Value),
}

fn value(random: &mut StdRng, inner: bool, depth: u32) -> Value {
    let part = |random: &mut StdRng| Box::new(value(random, inner, depth - 1));
    match random.random_range(if depth == 0 { 0..10 } else { 0..24 }) {
        0..2 => Value::Constant(random.random_range(-3..6)),
        2..6 => Value::Variable(0),
        6..8 => Value::Variable(if inner { 1 } else { 0 }),
        8 => Value::Variable(2),
        9 => Value::Scalar,
        10..17 => Value::Binary(if random.random() { '+' } else { '-' }, part(random), part(random)),
        17..20 => Value::Binary(
            '*',
            part(random),
            Box::new(if random.random() {
                Value::Variable(2)
            } else {
                Value::Constant(random.random_range(2..5))
            }),
        ),
        20..23 => Value::Binary(
            if random.random() { '/' } else { '%' },
            part(random),
            Box::new(Value::Constant(random.random_range(2..5))),
        ),
        _ => Value::Byte(Box::new(Value::Binary('*', part(random), Box::new(Value::Constant(64))))),
    }
}

fn statements(random: &mut StdRng, inner: bool, depth: u32) -> Vec<Statement> {
    let one = |random: &mut StdRng| match random.random_range(if depth == 0 { 0..8 } else { 0..13 }) {
        0..6 => Statement::Copy([0, random.random_range(0..3)].map(|array| (array, value(random, inner, 2)))),
        6 => Statement::SetScalar(Value::Binary(
            '%',
            Box::new(value(random, inner, 1)),
            Box::new(Value::Constant(7)),
        )),
        7 => Statement::Skip(value(random, inner, 1), value(random, inner, 0)),
        8..11 if !inner => Statement::Inner(
            value(random, false, 0),
            value(random, false, 1),
            statements(random, true, depth - 1),
        ),
        _ => Statement::If(
            value(random, inner, 1),
            value(random, inner, 1),
            statements(random, inner, depth - 1),
        ),
    };
    (0..random.random_range(1..3)).map(|_| one(random)).collect()
}

impl Value {
    fn text(&self) -> String {
        match self {
            Self::Constant(value) => format!("({value})"),
            Self::Variable(at) => NAMES[*at].to_owned(),
            Self::Scalar => "t".to_owned(),
            Self::Binary(op, a, b) => format!("({} {op} {})", a.text(), b.text()),
            Self::Byte(a) => format!("(unsigned char){}", a.text()),
        }
    }
}

fn text(statements: &[Statement]) -> String {
    let one = |statement: &Statement| match statement {
        Statement::Copy([(a, to), (b, from)]) => {
            format!("a{a}[{MIDDLE} + {}] = a{b}[{MIDDLE} + {}] * 0.5 + 1; ", to.text(), from.text())
        }
        Statement::SetScalar(value) => format!("t = {}; ", value.text()),
        Statement::If(a, b, then) => format!("if ({} < {}) {{ {} }} ", a.text(), b.text(), text(then)),
        Statement::Inner(from, to, body) => {
            format!("for (int j = {}; j < {}; j++) {{ {} }} ", from.text(), to.text(), text(body))
        }
        Statement::Skip(a, b) => format!("if ({} < {}) continue; ", a.text(), b.text()),
    };
    statements.iter().map(one).collect()
}

/// Runs a nest and notices any value that passes, or any element written, between iterations.
#[derive(Default)]
struct Machine {
    variables: [i64; 3],
    scalar: i64,
    scalar_writer: Option<i64>,
    /// For each element, the iterations that touched it and whether they wrote.
    touches: HashMap<(usize, i64), Vec<(i64, bool)>>,
    dependent: bool,
    /// The first iteration that read the `t` from before the loop.
    first_reader: Option<i64>,
    /// Some iteration read the `t` of an earlier one, or overwrote the one that an earlier one read.
    passes_scalar: bool,
}

impl Machine {
    fn value(&mut self, value: &Value) -> i64 {
        match value {
            Value::Constant(value) => *value,
            Value::Variable(at) => self.variables[*at],
            Value::Scalar => {
                self.passes_scalar |= self.scalar_writer.is_some_and(|writer| writer != self.variables[0]);
                self.first_reader =
                    self.first_reader.or(self.scalar_writer.is_none().then_some(self.variables[0]));
                self.scalar
            }
            Value::Byte(a) => self.value(a).rem_euclid(256),
            Value::Binary(op, a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                match op {
                    '+' => a + b,
                    '-' => a - b,
                    '*' => a * b,
                    '/' => a / b,
                    _ => a % b,
                }
            }
        }
    }

    /// False after a `continue`.
    fn run(&mut self, statements: &[Statement]) -> bool {
        statements.iter().all(|statement| match statement {
            Statement::Copy(places) => {
                for ((array, subscript), write) in places.iter().zip([true, false]) {
                    let (element, now) = (self.value(subscript), self.variables[0]);
                    let earlier = self.touches.entry((*array, element)).or_default();
                    self.dependent |= earlier.iter().any(|&(then, wrote)| then != now && (wrote || write));
                    earlier.push((now, write));
                }
                true
            }
            Statement::SetScalar(value) => {
                (self.scalar, self.scalar_writer) = (self.value(value), Some(self.variables[0]));
                self.passes_scalar |= self.first_reader.is_some_and(|reader| reader != self.variables[0]);
                true
            }
            Statement::If(a, b, then) => self.value(a) >= self.value(b) || self.run(then),
            Statement::Skip(a, b) => self.value(a) >= self.value(b),
            Statement::Inner(from, to, body) => {
                self.variables[1] = self.value(from);
                while self.variables[1] < self.value(to) && self.variables[1] < 300 {
                    self.run(body);
                    self.variables[1] += 1;
                }
                true
            }
        })
    }
}

/// Whether elements clash, or the elements touched depend on what earlier iterations left in `t`.
fn has_dependence(body: &[Statement], (first, step): (i64, i64), n: i64) -> bool {
    let run = |keeps_scalar: bool| {
        let mut machine = Machine { variables: [0, 0, n], scalar: 1, ..Machine::default() };
        for i in (first..n + 4).step_by(step as usize) {
            machine.variables[0] = i;
            if !keeps_scalar && machine.scalar_writer.is_some() {
                machine.scalar = 3;
            }
            machine.run(body);
        }
        machine
    };
    let (real, forgetful) = (run(true), run(false));
    real.dependent || real.touches != forgetful.touches
}

/// Whether some input makes two iterations meet in an element, or hand `t` on.
fn can_depend(body: &[Statement], (first, step): (i64, i64)) -> bool {
    let sizes = (-3..24).chain([40, 70, 140, 260, 520]);
    sizes.cartesian_product((-9..10).chain([-300, -40, 40, 300])).any(|(n, scalar)| {
        let mut machine = Machine { variables: [0, 0, n], scalar, ..Machine::default() };
        (first..n + 4).step_by(step as usize).any(|i| {
            machine.variables[0] = i;
            machine.run(body);
            machine.dependent || machine.passes_scalar
        })
    })
}

#[test]
fn verdicts_agree_with_the_dependences_of_a_run() {
    const BATCH: u64 = 100;
    let count = std::env::var("PRAGMATIST_NESTS").map_or(400, |count| count.parse().unwrap());
    let (mut parallel, mut serial, mut dependent, mut wrong) = (0, 0, 0, Vec::new());
    for batch in 0..count / BATCH {
        let mut random = StdRng::seed_from_u64(batch);
        let nests: Vec<_> = (0..BATCH)
            .map(|_| {
                ((random.random_range(-2..3), random.random_range(1..3)), statements(&mut random, false, 2))
            })
            .collect();
        let function = |(at, ((first, step), body)): (usize, &((i64, i64), Vec<Statement>))| {
            format!(
                "void f{at}(int n, int t) {{ for (int i = {first}; i < n + 4; i += {step}) {{ {} }} }}\n",
                text(body)
            )
        };
        let lines: Vec<String> = nests.iter().enumerate().map(function).collect();
        let source = format!("double a0[90000], a1[90000], a2[90000];\n{}", lines.concat());
        for facts in analysed(&[("a.c", &source)], &Options::default())
            .loops
            .iter()
            .filter(|facts| facts.parent.is_none())
        {
            let at = facts.location.line as usize - 2;
            let clashes = (-2..9).any(|n| has_dependence(&nests[at].1, nests[at].0, n));
            let keeps_an_order = facts.plan.as_ref().is_some_and(|plan| plan.ordered.is_some());
            assert!(
                !(clashes && facts.verdict() == Verdict::Parallel) || keeps_an_order,
                "called parallel: {}",
                lines[at]
            );
            if facts.verdict() == Verdict::Serial {
                serial += 1;
                wrong.extend(
                    (!can_depend(&nests[at].1, nests[at].0))
                        .then(|| format!("{}: {}", facts.reasons()[0].message, lines[at])),
                );
            }
            parallel += u64::from(facts.verdict() == Verdict::Parallel);
            dependent += u64::from(clashes);
        }
    }
    println!(
        "{count} nests: {dependent} have a dependence, {parallel} are called parallel and {serial} serial"
    );
    assert!(wrong.is_empty(), "called serial:\n{}", wrong.concat());
    assert!(parallel > count / 10 && serial > count / 10, "the nests do not test both answers");
}
