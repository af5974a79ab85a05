//! Recursions, calls in a row and streams. Some of their parts meet, by one element or through a variable.

use super::Random;

const LEAVES: &[&str] = &[
    "return v[lo];",
    "return v[lo] = churn(v[lo]);",
    "return v[lo] += v[lo + 1] % 7;",
    "{ visits@++; return lo; }",
    "return visits@++;",
    "{ spare@[lo] = v[lo] + 1; return 0; }",
    "return spare@[0] = churn(spare@[0] + lo);",
];

/// `#` and `$` stand for the two calls.
const FORKS: &[&str] = &[
    "a = #; b = $;",
    "#; $;",
    "a = # % 5 + 2 * $;",
    "a += #; a -= 3 * $;",
    "if (mid % 3) a = #; if (v[mid] % 2) b = $;",
    "a = depth % 3 == 1 ? 5 : # + $;",
    "a = #; depth += (int)(a & 1) + 0 * $;",
    "v[mid] += # % 3; b = $;",
    "{ long c = #, d = $ + c; a = d; }",
    "for (int k = 0; k < 2; k++) a += k ? $ : #;",
];

const JOINS: &[&str] = &[
    "",
    "for (int k = lo; k < hi; k++) v[k] = churn(v[k] + k);",
    "for (int k = lo; k <= hi; k++) v[k] = churn(v[k] + k);",
    "for (int k = hi - 1; k > lo; k--) v[k] += v[k - 1] % 9;",
    "for (int k = hi - 1; k >= lo; k--) v[k] += v[k - 1] % 9;",
    "{ int i = lo, j = mid, k = lo; while (i < mid && j < hi) spare@[k++] = v[i] < v[j] ? v[i++] : v[j++]; }",
    "{ int i = lo, j = mid, k = mid; while (i < mid && j < hi) spare@[k++] = v[i] < v[j] ? v[i++] : v[j++]; }",
    "v[lo + (v[lo] & 3)]++;",
];

const BRANCHES: &[&str] = &[
    "board[row] = c; sum += search@(board, row + 1);",
    "if (row == 0 || board[row - 1] != c) { board[row] = c; sum += search@(board, row + 1); }",
    "if (board[row] != c) { board[row] = c; sum += search@(board, row + 1); }",
    "if (c != 1) board[row] = c + row; sum += search@(board, row + 1);",
    "board[row] = c; sum += search@(board, row + 1); sum += board[row];",
    "board[row] = c; sum += search@(board, row + 1); sum += board[row + 1];",
    "board[row] = c; sum = sum % 97 * 2 + search@(board, row + 1);",
    "board[row] = c; visits@ += c; sum ^= search@(board, row + 1);",
];

const SOURCES: &[&str] =
    &["", "if (state % 5 == 0) continue;", "if (i == 17) break;", "state += total;", "if (i == 9) whole(i);"];
const WORKS: &[&str] =
    &["state", "state + i", "state + total", "spare@[i]", "++visits@", "spare@[i] = state"];
const SINKS: &[&str] = &[
    "total = churn(total) + value;",
    "whole(value + i);",
    "if (value % 3) continue; whole(state);",
    "spare@[i + 1] = value;",
    "state = value;",
    "if (value % 11 == 0) break; total += value;",
];

fn halves(random: &mut Random) -> String {
    let first = format!(
        "halve@(v, lo, {}, depth + 1)",
        random.pick(&["mid", "mid", "mid", "mid - 1", "mid + (hi - lo > 3)"])
    );
    let second = format!(
        "halve@({}, mid, hi, depth + 1)",
        random.pick(&["v", "v", "v", "v + (depth == 1)", "spare@"])
    );
    let fork = random.pick(FORKS).replace('#', &first).replace('$', &second);
    format!(
        "static long halve@(long *v, int lo, int hi, int depth) {{
    long a = 0, b = 0;
    if (hi <= lo) return 1;
    if (hi - lo == 1) {}
    int mid = {};
    {fork}
    {}
    return (a + 3 * b + depth) % 1009;
}}",
        random.pick(LEAVES),
        random.pick(&[
            "(lo + hi) / 2",
            "lo + (hi - lo) / 2",
            "lo + ((hi - lo) >> 1)",
            "lo + 1 + (hi - lo - 1) / 3"
        ]),
        random.pick(JOINS),
    )
}

/// A quicksort over two pointers. Wherever its scans run to, they stop at the fences that stand around the array.
fn partition(random: &mut Random) -> String {
    format!(
        "static void order@(long *lo, long *hi) {{
    if ({}) return;
    long *i = lo, *j = hi, pivot = {};
    while (i <= j) {{
        while (*i {} pivot) i++;
        while (*j > pivot) j--;
        if (i <= j) {{ long kept = *i; *i++ = *j; *j-- = kept; }}
    }}
    {}
    if (j < hi) order@(lo, j{});
    if (i > lo) order@(i, hi);
}}",
        random.pick(&["lo >= hi", "hi - lo < 1", "hi - lo < 3"]),
        random.pick(&["*lo", "*hi", "lo[(hi - lo) / 2]", "lo[(hi - lo) / 2]", "*lo / 2"]),
        random.pick(&["<", "<", "<="]),
        random.pick(&["", "", "spare@[0]++;", "if (lo[-1] > 0) lo[-1]--;", "if (*lo > 0) --*lo;"]),
        random.pick(&["", "", " + (i - j == 1 && i < hi && i > lo)"]),
    )
}

/// A walk that writes a tree, which `plant` may give a shared child.
fn tree(random: &mut Random) -> String {
    format!(
        "struct node@ {{ long value; struct node@ *left, *right, *up; }};
static struct node@ *plant@(int depth, struct node@ *up) {{
    struct node@ *node = (struct node@ *)calloc(1, sizeof *node);
    node->up = up;
    if (depth > 0) {{ node->left = plant@(depth - 1, node); node->right = {}; }}
    return node;
}}
static long walk@(struct node@ *node, long gift) {{
    if (!node) return 1;
    node->value = churn(node->value + gift) % 1009;
    long below = walk@(node->left, gift + 1) + 3 * walk@({});
    {}
    return (node->value + below) % 1009;
}}",
        random.pick(&["plant@(depth / 2, node)", "plant@(depth / 2, node)", "node->left"]),
        random.pick(&["node->right, 2", "node->right, node->value", "node->left, 2"]),
        random.pick(&[
            "",
            "node->value += below;",
            "if (node->left) node->left->value++;",
            "if (node->up) node->up->value++;"
        ]),
    )
}

pub fn program(random: &mut Random) -> String {
    let (definition, statements) = match random.between(0, 6) {
        0..=2 => (halves(random), format!("whole(halve@(data@, 1, {}, 0));", random.between(2, 40))),
        5 => (partition(random), "data@[0] = -1; data@[81] = 99; order@(data@ + 1, data@ + 80);".to_owned()),
        6 => (tree(random), "whole(walk@(plant@(6, 0), 0));".to_owned()),
        3 => (
            format!(
                "static long search@(int *board, int row) {{
    long sum = 0;
    if (row == 5) return board[1] + 3 * board[4];
    for (int c = 0; c < 3; c++) {{ {} }}
    return sum % 1009;
}}",
                random.pick(BRANCHES)
            ),
            format!(
                "int board[6] = {{0}}; whole(search@(board, 0)); {}",
                random.pick(&["", "", "whole(board[4]);"])
            ),
        ),
        _ => (
            "static long heavy@(long v) { for (int k = 0; k < 9; k++) v = grind(v); return v; }".to_owned(),
            format!(
                "long state = 3, total = 0;
    for (int i = 0; i < 30; i++) {{ state = churn(state + i); {} long value = heavy@({}); {} }}
    whole(state + total);",
                random.pick(SOURCES),
                random.pick(WORKS),
                random.pick(SINKS)
            ),
        ),
    };
    format!(
        "/* program */ // expect: tasks
static long data@[90], spare@[90], visits@;
{definition}
static void run@(void) {{
    for (int k = 0; k < 90; k++) data@[k] = k * 37 % 41;
    {statements}
    whole(visits@); bytes(data@, sizeof data@); bytes(spare@, sizeof spare@);
}}
"
    )
}
