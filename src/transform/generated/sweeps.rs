//! Nests that update a grid in place from its neighbours, in any direction. Only some can run as a wavefront.

use super::Random;

const ROW_STARTS: &[&str] = &[
    "",
    "",
    "",
    "carried = r;",
    "const long bias = table@[r];",
    "const long bias = AT(r, 3);",
    "AT(r, 0) = AT(r - 1, 0) + 1;",
    "AT(r, 0) = AT(r - 1, 5);",
    "table@[r] += r;",
    "sum += r;",
];

const ENDINGS: &[&str] = &[
    "",
    "",
    "sum += AT(r, c);",
    "if (AT(r, c) > top) top = AT(r, c);",
    "if (AT(r, c) % 3) continue; AT(r, c) += 1;",
    "carried = AT(r, c) % 5; AT(r, c) += carried;",
    "AT(r, c) += carried; carried = c;",
    "table@[c] = churn(table@[c] + AT(r, c));",
    "table@[r] = churn(table@[r] + AT(r, c));",
];

/// With the way back to the iteration before. The index stays between 1 and `end`.
fn header(random: &mut Random, index: &str, end: &str) -> (String, i128) {
    let ty = random.pick(&["", "int ", "long ", "unsigned ", "unsigned long "]);
    let (text, back) = random.pick(&[
        ("for (T# = 1; # < $; #++)", -1),
        ("for (T# = 1; # <= $; ++#)", -1),
        ("for (T# = $; # > 0; #--)", 1),
        ("for (T# = $; # >= 1; --#)", 1),
    ]);
    (text.replace('T', ty).replace('#', index).replace('$', end), back)
}

pub fn program(random: &mut Random) -> String {
    let ((rows, up), (columns, left)) = (header(random, "r", "n"), header(random, "c", "m"));
    let [down, across] = [(); 2].map(|()| random.between(-1, 1));
    let (start, ending) = (random.pick(ROW_STARTS), random.pick(ENDINGS));
    let bias = if start.contains("bias") { "bias" } else { "1" };
    let at = random.pick(&["grid@[r][c]", "grid@[r][c]", "cells[(r) * width + (c)]"]);
    let [n, m] = [(); 2].map(|()| random.pick(&[0, 1, 5, 22, 22]));
    let width = random.pick(&[24, 24, 7]);
    format!(
        "/* program */
#undef AT
#define AT(r, c) {at}
static long grid@[24][24], flat@[24 * 24], table@[24];
static void kernel@(long *cells, int n, int m, int width) {{
    long sum = 0, top = 0, carried = 0;
    int r, c;
    {rows} {{
        {start}
        {columns} {{
            AT(r, c) = churn(AT(r + {up}, c) + 3 * AT(r, c + {left}) + 5 * AT(r + {down}, c + {across}) + {bias});
            {ending}
        }}
    }}
    whole(sum); whole(top);
}}
static void run@(void) {{
    kernel@(flat@, hide({n}), hide({m}), hide({width}));
    bytes(grid@, sizeof grid@); bytes(flat@, sizeof flat@); bytes(table@, sizeof table@);
}}
"
    )
}
