//! Loops that need more than a directive: an inspection, a search, a list, a lock, or work space of their own. The data
//! decides whether they are safe, and some are not for any.

use super::Random;
use itertools::Itertools;

const LENGTH: i128 = 40;

const HEADERS: &[&str] = &[
    "for (int i = 0; i < n; i++)",
    "for (int i = 0; i < n; i++)",
    "for (i = 0; i < n; i++)",
    "for (long i = 1; i <= n - 1; ++i)",
    "for (int i = n - 1; i >= 0; i--)",
    "for (unsigned i = 0; i < (unsigned)n; i += 2)",
    "for (unsigned long i = n; i-- > 0;)",
    "for (i = 0; i * i < 9 * n && i < n; i++)",
];

const STATEMENTS: &[&str] = &[
    "out@[i] = churn(out@[i] + i);",
    "out@[list[i]] = churn(out@[list[i]] + i);",
    "if (list[i] % 3) out@[list[i]] = churn(i);",
    "out@[list[i]] = churn(out@[list[i] + 1]);",
    "out@[list[i]] += churn(i);",
    "{ int row = list[i]; for (int j = 0; j < flag + 2; j++) out@[row * (flag + 2) + j] = churn(out@[row * (flag + 2) + j] + i); }",
    "for (int j = list[i]; j < list[i + 1]; j++) out@[j] = churn(out@[j] + i);",
    "for (int j = 0; j < (list[i] & 3) + flag; j++) out@[3 * i + j] = churn(out@[3 * i + j] + i);",
    "out@[(i + flag) % (n / 2 + 1)] = churn(i);",
    "if (list[i] == wanted) return i;",
    "for (int j = 0; j < 2; j++) if (list[i + j] > wanted + 30) goto failed;",
    "if (churn(list[i]) % 19 == wanted) return i;",
    "if (churn(table@[i]) % 19 == wanted) return i;",
    "{ long value = churn(table@[i]); if (value % 19 == wanted) { last = value + i; break; } }",
    "if (churn(i) % 3 == 0) found@[count++] = i;",
    "if (list[i] & 1) { found@[count] = churn(i); count++; }",
    "if (flag) last = list[i]; out@[i] += churn(last);",
    "if (flag > 1) whole(i);",
    "state = state * 5 + 1; drawn = state % 9; out@[i] = grind(drawn);",
    "drawn = rand() % 9; out@[i] += grind(drawn + i);",
    "{ long value = grind(i); whole(value); }",
    "out@[i] += through_scratch@(i, 4);",
    "out@[i] += through_scratch@(i, list[i] & 3);",
    "for (int j = 0; j < 3 + flag; j++) heap[j] = i + j; out@[i] += churn(heap[2 + flag] - heap[0]);",
    "for (int j = 0; j < 3 + flag; j++) heap[j] = i + j; out@[i] += churn(heap[3]);",
    "sum += churn(i);",
    "assert(list[i] >= 0); out@[i] += churn(table@[list[i] % 41]);",
    "out@[i] += churn(i); assert(i + flag < n + 2);",
    "if (i % 3 == flag) assert(i < n + wanted); out@[i] = churn(i); assert(out@[i] < 1009);",
    "for (int j = 0; j < flag + 2; j++) heap[j] = i * j; for (int j = 0; j < wanted % 5; j++) out@[i] += churn(heap[j]);",
    "for (int r = 0; r < flag + 1; r++) for (int c = 0; c < wanted % 4; c++) heap[r * (wanted % 4) + c] = i + r - c; out@[i] += churn(heap[flag + 1]);",
    "for (int j = 0; j < 1 << flag; j++) heap[j] = i - j; out@[i] += churn(heap[wanted % 3]);",
    "long term = churn(churn(i + flag)); sum = (sum * 3 + term) % 101; out@[i] = sum;",
    "drawn = churn(churn(list[i])); if (last < 0 || drawn % 7 > last % 7) last = drawn;",
    "{ long *own = (long *)malloc(8 * (flag + 1)); if (!own) exit(2); own[flag] = churn(i); out@[i] += own[flag]; free(own); }",
    "heap[list[i] % 9] += churn(i);",
    "heap[list[i] % 9] -= churn(i); if (i & 1) heap[list[i + 1] % 7 + flag]++;",
    "heap[list[i] % 9] += churn(heap[flag]);",
    "struct totals kept = {grind(i), 0.5 * i, 1}; sum = (sum * 3 + kept.count + (long)kept.low) % 101;",
    "{ struct totals kept = {grind(i), 0, 1}; kept.count += sum; sum = kept.count % 101; }",
    "out@[i] += (long)lgamma(list[i] + 1.5);",
];

fn list(random: &mut Random) -> String {
    let (factor, step, modulus) =
        (random.pick(&[1, 7, 10]), random.between(0, 3), random.pick(&[41, 41, 13]));
    let rises = random.one_in(3);
    (0..=LENGTH).map(|at| if rises { at * step / 2 } else { (at * factor + step) % modulus }).join(", ")
}

pub fn program(random: &mut Random) -> String {
    let body = (0..random.pick(&[1, 1, 2])).map(|_| random.pick(STATEMENTS)).unique().join("\n        ");
    let (header, list, table) = (random.pick(HEADERS), list(random), list(random));
    let [n, flag, wanted] =
        [random.pick(&[0, 1, 17, LENGTH, LENGTH]), random.between(0, 2), random.between(0, 50)];
    let kept = random.pick(&["", "", "whole(scratch@[1]);", "whole(heap[1]);", "whole(i);"]);
    let sums = if body.contains("heap[list") { "bytes(heap, sizeof heap);" } else { "" };
    format!(
        "/* program */
static long out@[300], found@[100], scratch@[4];
static int table@[] = {{{table}}};
static long through_scratch@(long seed, int filled) {{
    for (int k = 0; k < filled; k++) scratch@[k] = churn(seed + k);
    return scratch@[0] - scratch@[3];
}}
static long kernel@(const int *list, int n, int flag, int wanted, long *heap) {{
    long sum = 0, last = 7, drawn;
    unsigned state = 1;
    int i = -1, count = 0;
    {header} {{
        {body}
    }}
    whole(sum); whole(last); whole(state); whole(count); {kept}
    return -1;
failed:
    return -2;
}}
static void run@(void) {{
    static const int list[] = {{{list}}};
    long heap[9] = {{0}};
    whole(kernel@(list, hide({n}), hide({flag}), hide({wanted}), heap));
    bytes(out@, sizeof out@); bytes(found@, sizeof found@); {sums}
}}
"
    )
}
