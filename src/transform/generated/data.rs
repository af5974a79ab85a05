//! Loops over data: reductions of every kind on special values, calls, and arrays that overlap or are empty.

use super::Random;
use itertools::Itertools;

const LENGTH: i128 = 24;

/// What one statement of the body adds to the program. `#` stands for its number.
#[derive(Default)]
struct Piece {
    locals: String,
    body: String,
    printed: String,
    /// Memory that the caller declares, the parameter that leads to it, and the argument.
    passed: Option<[String; 3]>,
}

fn piece(locals: &str, body: &str, printed: &str) -> Piece {
    Piece { locals: locals.into(), body: body.into(), printed: printed.into(), passed: None }
}

/// An accumulator `$` in one of the places that they live in.
fn accumulated(random: &mut Random, ty: &str, first: &str, update: &str, printed: &str) -> Piece {
    let passed = |declared: String, parameter: String| Some([declared, parameter, "&own#".to_owned()]);
    let (locals, place, passed) = match random.between(0, 6) {
        0 => (String::new(), "*to#", passed(format!("{ty} own# = {first};"), format!("{ty} *to#"))),
        1 => (format!("struct {{ {ty} value; }} box# = {{{first}}};"), "box#.value", None),
        2 => (format!("{ty} bins#[2] = {{{first}, {first}}};"), "bins#[v[i] & 1]", None),
        3 => (format!("static {ty} kept#[3] = {{0, {first}}};"), "kept#[1]", None),
        _ => (format!("{ty} m# = {first};"), "m#", None),
    };
    let shown = if place.starts_with("bins") { vec!["bins#[0]", "bins#[1]"] } else { vec![place] };
    let update = if random.one_in(4) { format!("if (v[i] > 1) {{ {update} }}") } else { update.to_owned() };
    let printed = shown.iter().map(|it| printed.replace('$', it)).join(" ");
    Piece { locals, body: update.replace('$', place), printed, passed }
}

fn real_extreme(random: &mut Random) -> Piece {
    let first = random.pick(&["0.0", "-0.0", "-1", "1", "NAN", "INFINITY", "-INFINITY"]);
    let (ty, value) = (
        random.pick(&["double", "double", "float"]),
        random.pick(&["x[i]", "x[i]", "-x[i]", "fabs(x[i])", "x[i] * x[i]"]),
    );
    let op = random.pick(&["<", "<=", ">", ">="]);
    let forms = [
        format!("if ({value} {op} $) $ = {value};"),
        format!("if (!({value} {op} $)) $ = {value};"),
        format!("$ = $ {op} {value} ? $ : {value};"),
        format!("$ = {value} {op} $ ? {value} : $;"),
        format!("$ = {}($, {value});", random.pick(&["MIN", "MAX"])),
        format!("$ = {}({value}, $);", random.pick(&["MIN", "MAX"])),
        format!("$ = v[i] & 1 ? MAX($, {value}) : $;"),
        format!("$ = MIN(MIN($, {value}), x[0]);"),
        format!("if ({value} {op} $) $ = (float)({value} * 0.7);").replacen(
            value,
            &format!("{value} * 0.7"),
            1,
        ),
        format!("for (int j = 0; j < (v[i] & 3); j++) {{ double t = {value} * (1 - j); $ = MAX($, t); }}"),
    ];
    if random.one_in(5) {
        // C leaves open which zero `fmax` gives.
        let update = format!("$ = {}($, {value});", random.pick(&["fmin", "fmax"]));
        return accumulated(random, ty, first, &update, "real($ + 0.0);");
    }
    let update = random.pick(&forms);
    accumulated(random, ty, first, &update, "real($);")
}

fn integer_fold(random: &mut Random) -> Piece {
    let ty = random.pick(&["int", "long", "long long", "unsigned", "unsigned char", "short"]);
    let updates = [
        "$ += v[i];",
        "$ -= twice(v[i]);",
        "$ ^= v[i];",
        "$ |= v[i] & 9;",
        "$ &= ~(1 << (v[i] & 7));",
        "$ += steps(v[i]);",
        "$ = MAX($, v[i]);",
        "if (v[i] < $) $ = v[i];",
        "$ = $ && v[i] != 3;",
        "$ = v[i] == 3 || $;",
        "$ = v[i] > 5 ? $ && v[i] : $;",
        "if (v[i] == 3) $ = 0;",
        "if (v[i] < 0) $ = 1;",
        "$ *= v[i] == 3 ? -1 : 1;",
    ];
    let (first, update) = (random.pick(&["0", "1", "5", "127"]), random.pick(&updates));
    accumulated(random, ty, first, update, "whole($);")
}

fn winner(random: &mut Random) -> Piece {
    let op = random.pick(&["<", "<=", ">", ">="]);
    let (ty, key, first) =
        random.pick(&[("int", "v[i]", "2"), ("double", "x[i]", "0.0"), ("double", "x[i]", "-INFINITY")]);
    let forms = [
        (format!("if ({key} {op} key#) {{ key# = {key}; at# = i; }}"), "real(key#);"),
        (format!("if ({key} {op} key#) {{ at# = v[i] + 100 * i; key# = {key}; }}"), "real(key#);"),
        (format!("if ({key} {op} {}) at# = i;", key.replace("[i]", "[at#]")), ""),
        (
            format!(
                "for (int j = 0; j < 3; j++) if ({key} + j {op} key#) {{ key# = {key} + j; at# = v[j] + i; }}"
            ),
            "real(key#);",
        ),
    ];
    let (body, printed) = random.pick(&forms);
    piece(&format!("{ty} key# = {first}; int at# = 0;"), &body, &format!("{printed} whole(at#);"))
}

/// Code that faults wherever the original does not run it.
fn skipping(random: &mut Random) -> Piece {
    let null = |ty: &str| Some([String::new(), format!("{ty} *none#"), format!("({ty} *)hide(0)")]);
    match random.between(0, 3) {
        0 => Piece {
            passed: null("int"),
            ..piece("int ok# = none# != 0;", "ok# = ok# && none#[i] > 0;", "whole(ok#);")
        },
        1 => Piece { passed: null("long"), ..piece("", "if (v[i] > 99) *none# += 1;", "") },
        2 => piece("int found# = 0;", "found# = found# || 7 / (i == lo) > 0;", "whole(found#);"),
        _ => piece(
            "int top# = -99, by# = 0;",
            "if (lo - i > top#) { top# = lo - i; by# = 7 / (i == lo); }",
            "whole(by#);",
        ),
    }
}

fn copy(random: &mut Random) -> Piece {
    let (from, op) =
        (random.pick(&["i", "i + 1", "2 * i", "n - i", "0", "(i + 3) % 5"]), random.pick(&["=", "^="]));
    let to = random.pick(&["i", "i", "2 * i", "n - i", "i / 2"]);
    let forms = [
        piece("", &format!("to[{to}] {op} from[{from}] + 1;"), ""),
        piece("int t#;", &format!("t# = from[{from}]; if (t# & 1) to[{to}] {op} t#;"), ""),
        piece(
            "int row#[3];",
            &format!("for (int j = 0; j < 3; j++) row#[j] = from[{from}] + j; to[{to}] {op} row#[v[i] & 1];"),
            "",
        ),
        piece("int k# = 0;", &format!("to[k#++] {op} from[{from}];"), "whole(k#);"),
        piece("int k# = 0;", &format!("to[k#] {op} from[{from}]; k# += 2;"), ""),
        piece("", &format!("for (int j = 0; j < n % 3; j++) to[i * (n % 3) + j] {op} from[{from}];"), ""),
        piece("", &format!("*to += from[{from}] & 1;"), ""),
    ];
    forms.into_iter().nth(random.between(0, 6) as usize).unwrap()
}

fn any_piece(random: &mut Random) -> Piece {
    match random.between(0, 14) {
        0..=3 => real_extreme(random),
        4..=6 => integer_fold(random),
        7 | 8 => winner(random),
        9 => skipping(random),
        10 | 11 => copy(random),
        // The values are few and small, so that no sum rounds.
        12 => accumulated(random, "double", "1", "$ += x[i] * v[i];", "real($ + 0.0);"),
        13 if random.one_in(2) => {
            accumulated(random, "double", "0x1p-1000", "$ *= v[i] & 1 ? 0x1p+200 : 0x1p+100;", "real($);")
        }
        13 => piece(
            "long sum# = 1; double top# = -1;",
            "add_to(&sum#, v[i]); raise_to(&top#, x[i]);",
            "whole(sum#); real(top#);",
        ),
        _ => piece(
            "struct totals all# = {0, NAN, -1};",
            "all#.count += v[i]; all#.low = fmin(all#.low, x[i]); if (x[i] >= all#.high) all#.high = x[i];",
            "whole(all#.count); real(all#.low + 0.0); real(all#.high);",
        ),
    }
}

pub fn program(random: &mut Random) -> String {
    let reals: &[&str] = random.pick(&[
        &["0.0", "-0.0", "-1"][..],
        &["0.0", "-0.0", "1"],
        &["NAN", "-INFINITY"],
        &["NAN", "1", "2", "-3", "4", "0.5", "-0.0", "6"],
        &["INFINITY", "-INFINITY", "1", "-2", "0.0"],
    ]);
    let x = (0..LENGTH).map(|_| random.pick(reals)).join(", ");
    let v = (0..LENGTH).map(|_| random.between(-2, 6)).join(", ");
    let pieces = (0..random.pick(&[1, 1, 2, 3])).map(|_| any_piece(random)).collect_vec();
    let joined = |part: &dyn Fn(&Piece) -> String, between: &str| {
        pieces.iter().enumerate().map(|(at, it)| part(it).replace('#', &at.to_string())).join(between)
    };
    let passed = |at: usize, before: &str| {
        joined(&|it| it.passed.as_ref().map_or(String::new(), |passed| format!("{before}{}", passed[at])), "")
    };
    let (lo, n) = (random.pick(&[0, 0, 0, 3]), random.pick(&[-1, 0, 1, 2, 9, 16, LENGTH, LENGTH]));
    let header =
        random.pick(&["int i = lo; i < n; i++", "int i = lo; i <= n - 1; ++i", "long i = lo; i < n; i += 2"]);
    // What a loop leaves behind may matter only to its own next run.
    let again = random.pick(&["", "", "for (int run = 0; run < hide(2); run++)\n    "]);
    let (to, from) = (random.pick(&[0, 1, 5, 100]), random.pick(&[0, 0, 1, 24, 100]));
    format!(
        "/* program */\n{}void kernel@(int lo, int n, const int *v, const double *x, int *to, const int *from{}) {{\n    {}\n    \
         {again}for ({header}) {{\n        {}\n    }}\n    {}\n}}\nstatic void run@(void) {{\n    static const int v[] = {{{v}}};\n    \
         static const double x[] = {{{x}}};\n    static int cells[200] = {{{v}}}; {}\n    \
         kernel@((int)hide({lo}), (int)hide({n}), v, x, cells + hide({to}), cells + hide({from}){});\n    \
         bytes(cells, sizeof cells);\n}}\n",
        random.pick(&["", "static "]),
        passed(1, ", "),
        joined(&|it| it.locals.clone(), " "),
        joined(&|it| it.body.clone(), "\n        "),
        joined(&|it| it.printed.clone(), " "),
        passed(0, ""),
        passed(2, ", "),
    )
}
