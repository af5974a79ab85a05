//! Loops of every form whose start, bound and step lie at the ends of their types.

use super::Random;
use super::integers::*;
use itertools::Itertools;

const MOST_TRIPS: usize = 60;

#[derive(Clone, Copy)]
struct Value {
    ty: Integer,
    value: i128,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Keywords {
    For,
    OuterIndex,
    TwoInits,
    While,
    Do,
}

struct Header {
    start: Value,
    bound: Value,
    step: Value,
    /// Of the step.
    sign: i128,
    test: &'static str,
    /// As in `i + lead < bound - trim`.
    lead: i128,
    trim: i128,
    /// The type of the lead, or with none a type that the test casts the index to.
    viewed_as: Option<Integer>,
    /// The type that the start is written in, where the index converts it.
    start_written_as: Option<Integer>,
    keywords: Keywords,
}

impl Header {
    fn any(random: &mut Random) -> Self {
        let index = Integer::any(random);
        let mut like_index = |usual| if random.one_in(3) { Integer::any(random) } else { usual };
        let (bound, step) =
            (like_index(index), like_index(if index.most() < INT.most() { INT } else { index }));
        let size = [1, 1, 1, 1, 1, 1, 2, 3, 4, 7, 100_000_000, 1 << 30, 1 << 61, step.most(), 0, -1];
        let (size, rises) = (step.convert(random.pick(&size)), !random.one_in(3));
        let (direction, trips) = (if rises { 1 } else { -1 }, random.between(0, 30));
        let length = direction * (trips * size + if random.one_in(3) { random.between(-2, 2) } else { 0 });
        let (first, last) = (index.remarkable(random), bound.remarkable(random));
        let (first, last) = random.pick(&[(first, first + length), (last - length, last), (first, last)]);
        let sign = if random.one_in(8) { -direction } else { direction };
        let tests = if rises { ["<", "<", "<=", "!="] } else { [">", ">=", ">=", "!="] };
        Self {
            start: Value { ty: index, value: index.convert(first) },
            bound: Value { ty: bound, value: bound.convert(last) },
            step: Value { ty: step, value: step.convert(size * sign * direction) },
            sign,
            test: random.pick(&tests),
            lead: i128::from(random.one_in(8)),
            trim: i128::from(random.one_in(4)),
            viewed_as: random.one_in(5).then(|| random.pick(&[INT, UNSIGNED, LONG, SIZE])),
            start_written_as: random.one_in(4).then(|| Integer::any(random)),
            keywords: random.pick(&[
                Keywords::For,
                Keywords::For,
                Keywords::For,
                Keywords::OuterIndex,
                Keywords::TwoInits,
                Keywords::While,
                Keywords::Do,
            ]),
        }
    }

    /// Whether it ends soon, and does nothing undefined.
    fn runs(&self) -> Option<()> {
        let (index, bound) = (self.start.ty, self.bound.ty.with(INT));
        let seen = match self.viewed_as {
            Some(cast) if self.lead == 0 => cast,
            lead => index.with(lead.unwrap_or(INT)),
        };
        let compared = seen.with(bound);
        let (mut i, limit) =
            (self.start.value, compared.convert(bound.add(self.bound.value, self.trim, -1)?));
        for trip in 0..MOST_TRIPS {
            let ahead = compared.convert(seen.add(i, self.lead, 1)?);
            let goes_on = match self.test {
                "<" => ahead < limit,
                "<=" => ahead <= limit,
                ">" => ahead > limit,
                ">=" => ahead >= limit,
                _ => ahead != limit,
            };
            if !goes_on && (trip > 0 || self.keywords != Keywords::Do) {
                return Some(());
            }
            i = index.convert(index.with(self.step.ty).add(i, self.step.value, self.sign)?);
        }
        None
    }
}

/// Statements that need no memory at the index, each with what it declares and prints.
fn statement(random: &mut Random, number: usize) -> [String; 3] {
    let ty = random.pick(&[INT, UNSIGNED, LONG, SIZE]);
    let steps: &[i128] = match ty {
        INT => &[1, -3, 1000],
        LONG => &[1, -3, 2_000_000_000, 1 << 40],
        _ => &[1, -3, 0x9e37_79b9, 0x9e37_79b9_7f4a_7c15],
    };
    let step = ty.convert(random.pick(steps));
    let stride = random.pick(&[(INT, -2), (INT, 3), (UNSIGNED, 2), (SIZE, 1)]);
    let (name, op) = (ty.name, random.pick(&["+", "-"]));
    let parts = match random.between(0, 7) {
        0 => [
            format!("{name} k# = 5, by# = {};", ty.hidden(step)),
            "k# += by#; mix += k# * 1UL * i;".into(),
            "whole(k#);".into(),
        ],
        1 => [
            format!("{name} k# = 5;"),
            format!("mix += k# * 1UL * i; k# {op}= {};", ty.literal(step)),
            String::new(),
        ],
        2 => [
            "int k# = 5;".into(),
            "k# += 0x9e3779b9u; mix += (k# < 0) * 1UL * i;".into(),
            "whole(k#);".into(),
        ],
        3 => [
            format!(
                "static int out#[400]; int *p# = out# + 200; {} by# = {};",
                stride.0.name,
                stride.0.hidden(stride.1)
            ),
            format!("*p# = (int)i; p# {op}= by#;"),
            "bytes(out#, sizeof out#); whole(p# - out#);".into(),
        ],
        4 => [
            "int best# = -1; long at# = -1;".into(),
            format!(
                "if ((int)(i & 3) {} best#) {{ best# = (int)(i & 3); at# = i; }}",
                random.pick(&[">", ">="])
            ),
            "whole(at#);".into(),
        ],
        5 => ["long last# = 7;".into(), "if (i % 3 == 0) last# = i;".into(), "whole(last#);".into()],
        6 => ["long last# = 7;".into(), "last# = i;".into(), "whole(last#);".into()],
        _ => {
            ["long bins#[4] = {0};".into(), "bins#[i & 3] += 1;".into(), "bytes(bins#, sizeof bins#);".into()]
        }
    };
    parts.map(|part| part.replace('#', &number.to_string()))
}

pub fn program(random: &mut Random) -> String {
    let header = std::iter::repeat_with(|| Header::any(random)).find(|it| it.runs().is_some()).unwrap();
    let mut parameters = Vec::new();
    let mut arguments = Vec::new();
    let in_its_own_type = |ty: Integer| Value { ty, value: ty.convert(header.start.value) };
    let written = header.start_written_as.map(in_its_own_type);
    let start = written.filter(|it| header.start.ty.convert(it.value) == header.start.value);
    let [start, bound, amount] =
        [("a", start.unwrap_or(header.start)), ("b", header.bound), ("s", header.step)].map(|(name, it)| {
            if random.one_in(if name == "s" { 2 } else { 4 }) {
                return it.ty.literal(it.value);
            }
            parameters.push(format!("{} {name}", it.ty.name));
            arguments.push(if random.one_in(5) { it.ty.literal(it.value) } else { it.ty.hidden(it.value) });
            name.to_owned()
        });
    let (index, op) = (header.start.ty.name, if header.sign > 0 { "+" } else { "-" });
    let step = match amount.as_str() {
        "1" => format!("i{op}{op}"),
        _ if random.one_in(5) => format!("i = i {op} {amount}"),
        _ => format!("i {op}= {amount}"),
    };
    let ahead = match (header.lead, header.viewed_as) {
        (0, None) => "i".to_owned(),
        (0, Some(cast)) => format!("({})i", cast.name),
        (lead, ty) => format!("i + {}", ty.unwrap_or(INT).literal(lead)),
    };
    let limit = if header.trim > 0 { format!("{bound} - 1") } else { bound.clone() };
    let mirrored: String = header
        .test
        .chars()
        .map(|c| {
            if c == '<' {
                '>'
            } else if c == '>' {
                '<'
            } else {
                c
            }
        })
        .collect();
    let test = if random.one_in(6) {
        format!("{limit} {mirrored} {ahead}")
    } else {
        format!("{ahead} {} {limit}", header.test)
    };
    let statements = (0..random.between(0, 2) as usize).map(|number| statement(random, number)).collect_vec();
    let [declared, body, printed] = [0, 1, 2].map(|part| statements.iter().map(|it| &it[part]).join(" "));
    let body = format!("{{\n        count++; mix += 3UL * i; {body}");
    let looped = match header.keywords {
        Keywords::For => format!("for ({index} i = {start}; {test}; {step}) {body}\n    }}"),
        Keywords::OuterIndex => {
            format!("{index} i;\n    for (i = {start}; {test}; {step}) {body}\n    }}\n    whole(i);")
        }
        Keywords::TwoInits => {
            format!("for ({index} i = {start}, one = 1; {test}; {step}) {body} count += one;\n    }}")
        }
        Keywords::While => {
            format!("{index} i = {start};\n    while ({test}) {body}\n        {step};\n    }}\n    whole(i);")
        }
        Keywords::Do => {
            format!("{index} i = {start};\n    do {body}\n        {step};\n    }} while ({test});")
        }
    };
    let condition = format!(
        "{} {} {}",
        random.pick(&[&start, &bound]),
        random.pick(&["<", ">="]),
        random.pick(&["0", "9", "0u", &bound])
    );
    let before = random.pick(&[String::new(), String::new(), format!("if ({condition}) return;")]);
    format!(
        "/* program */\nstatic void kernel@({}) {{\n    long count = 0; unsigned long mix = 0; {declared}\n    {before}\n    \
         {looped}\n    whole(count); whole(mix); {printed}\n}}\nstatic void run@(void) {{ kernel@({}); }}\n",
        parameters.join(", "),
        arguments.join(", "),
    )
}
