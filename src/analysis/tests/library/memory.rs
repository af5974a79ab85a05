//! The memory that a library call reaches beyond its arguments, and pointers that travel as bytes.

use super::assert_twins;

#[test]
fn a_view_reads_what_it_points_at() {
    let program = "char text[99]; std::string own = \"abc\"; std::string_view view(text, 99); const char *const start = text;
        std::vector<std::string> rows[99]; std::vector<std::vector<char>> lists[99]; const char *const end = text + 9;
        int main() { for (int i = 0; i < 99; i++) { @; text[i] = 1; } }";
    let safe = [
        "std::string copy(own)",
        "rows[i].emplace_back(\"abc\")",
        "rows[i].emplace_back(std::as_const(own))",
    ];
    let spoilers = [
        ("std::string copy(std::as_const(view))", "basic_string_view"),
        ("rows[i].emplace_back(start)", "the memory behind"),
        ("lists[i].emplace_back(start, end)", "the memory behind"),
    ];
    assert_twins("string vector utility", program, &safe, &spoilers);
    let program = "char text[99]; int sum[99]; std::string own = \"abc\"; std::string_view view(text, 99);
        int main() { for (int i = 0; i < 99; i++) { text[i] = 1; for (char c : @) sum[i] += c; }\n }";
    let outer = |range: &str| {
        let source = format!("#include <string>\n{}", program.replace('@', range));
        super::analysed(&[("a.cpp", &source)], &Default::default()).loops[0].verdict()
    };
    assert_eq!(outer("own"), super::Verdict::Parallel);
    assert_ne!(outer("view"), super::Verdict::Parallel);
}

#[test]
fn a_tuple_of_references() {
    let program = "int a[99], b[99], zero; int main() { const auto first = std::@(a[9]), none = std::@(zero);
        for (int i = 0; i < 99; i++) b[i] = first == none, a[i] = 1; }";
    assert_twins("tuple", program, &["make_tuple"], &[("tie", "`first`")]);
}

#[test]
fn the_reference_that_min_and_max_return() {
    let program = "int out[99]; int main(int c, char **) { int t = 0, u = 5; @; for (int i = 0; i < 99; i++) t = i, out[i] = low; }";
    let safe = [
        "const int low = std::min(t, u)",
        "const int &low = std::min(t + 1, u)",
        "const long &low = std::min(t, u)",
    ];
    let spoilers = [
        "const int &low = std::min(t, u)",
        "const int &low = *&std::clamp(u, t, 9)",
        "const int &low = std::max(u, std::min(t, u))",
        "const int &low = c ? std::max(t, u) : std::as_const(u)",
    ];
    assert_twins("algorithm utility", program, &safe, &spoilers.map(|it| (it, "")));
    let program = "double a[99], b[99], c[99]; std::vector<double> rows[99]; double half(const double &x) { return x / 2; }
        int main() { for (int i = 1; i < 99; i++) @; }";
    let safe = [
        "a[i] = half(std::max(a[i], c[i]))",
        "{ const auto &r = std::clamp(a[i], 0.0, b[i]); a[i] = r * r; }",
        "rows[i].push_back(std::max(a[i], 0.0)), a[i] = 0",
    ];
    assert_twins(
        "algorithm vector",
        program,
        &safe,
        &[
            ("a[i] = half(std::max(a[i - 1], c[i]))", "earlier iteration"),
            ("{ const auto &r = std::clamp(c[i], 0.0, a[i - 1]); a[i] = r; }", "earlier iteration"),
        ],
    );
}

#[test]
fn an_element_that_keeps_an_argument_s_address() {
    let program =
        "int main() { int a[99], other[99]; std::vector<int *> all; all.emplace_back(@); int *p = all[0];
        for (int i = 0; i < 98; i++) p[i + 1] = a[i]; }";
    assert_twins("vector", program, &["other"], &[("a", "")]);
}

#[test]
fn storage_that_changes_hands() {
    let program = "int out[99]; int main() { for (int i = 0; i < 99; i++) {
        std::vector<int> a(1), b(1); int *p = a.data(); @; b[0] = i; p[0] = 0; out[b[0]] = i; } return out[0]; }";
    assert_twins("vector", program, &[""], &[("a.swap(b)", ""), ("b = std::move(a)", "")]);
}

#[test]
fn every_container_within_an_argument() {
    let program =
        "using Row = std::vector<int>; struct Two { Row first, second; } two, other; Row rows[9]; const Row more[9], *const first = rows;
        std::vector<Two> lists[9]; std::vector<Row> tables[9];
        int main() { for (int i = 0; i < 9; i++) { two.second[i] = rows[3][i] = 1; @; } }";
    let safe =
        ["lists[i].push_back(other)", "tables[i].assign(more, more + 9)", "tables[i].push_back(two.first)"];
    let spoilers = [
        "lists[i].push_back(two)",
        "tables[i].assign(first, first + 9)",
        "std::copy(rows, rows + 9, tables[i].begin())",
    ];
    assert_twins("vector algorithm", program, &safe, &spoilers.map(|it| (it, "")));
}

#[test]
fn a_format_that_stores() {
    let program = "char name[9]; int width[99]; char format[9]; void f(void) { int used = 0;
        for (int i = 0; i < 99; i++) { char line[32]; snprintf(line, 32, @); width[i] = used; } }";
    let safe = ["\"%d%%n %s\", i, name", "format, i, name"];
    let spoilers = [("\"%d\" \"%n\", i, &used", "%n"), ("format, i, &used", "%n")];
    assert_twins("stdio.h", program, &safe, &spoilers);
}

#[test]
fn a_pointer_that_travels_as_bytes() {
    let program = "void copy(void *to, const void *from, size_t n) { memcpy(to, from, n); }
        int main(void) { long *a = calloc(999, 8), *sent = a + 1, *b = calloc(999, 8), *other = calloc(999, 8);
        struct { unsigned low, high; } parts, again; double real, same; char text[32]; @;
        for (int i = 0; i < 99; i++) b[i] = a[i] + 1; }";
    let safe =
        ["memcpy(&b, &other, 8)", "fread(a, 8, 9, stdin), fwrite(b, 8, 9, stdout), memcpy(text, a, 8)"];
    let spoilers = [
        "memcpy(&parts, &sent, 8), b = (long *)((unsigned long)parts.high << 32 | parts.low)",
        "copy(&real, &sent, 8), same = real, copy(&b, &same, 8)",
        "write(1, &sent, 8), scanf(\"%8c\", (char *)&b)",
        "write(1, &sent, 8), read(0, &b, 8)",
        "fwrite(&sent, 8, 1, stdout), fread(&b, 1, 8, stdin)",
        "sprintf(text, \"%p\", sent), sscanf(text, \"%p\", &b)",
    ];
    assert_twins("stdio.h stdlib.h string.h unistd.h", program, &safe, &spoilers.map(|it| (it, "")));
    let program =
        "int main() { long *a = new long[999], *b = new long[999]; void *read = b; std::stringstream text;
        text << @; text >> read; b = (long *)read; for (int i = 0; i < 99; i++) b[i] = a[i] + 1; }";
    assert_twins("sstream", program, &["a[1]"], &[("a + 1", "")]);
    let program = "int main() { long *a = new long[999], *sent = a + 1, *b = new long[999]; char text[8], *from = (char *)&sent;
        char *to = @; std::copy(from, from + 8, to); for (int i = 0; i < 99; i++) b[i] = a[i] + 1; }";
    assert_twins("algorithm", program, &["text"], &[("(char *)&b", "")]);
}

#[test]
fn types_that_the_language_lets_meet() {
    let program =
        "typedef int @ word; void f(float *to, word *n) { for (int i = 0; i < *n; i++) to[i] = 0; }";
    assert_twins("stddef.h", program, &[""], &[("__attribute__((may_alias))", "")]);
    let program =
        "void f(float *@ to, const int *from) { for (int i = 0; i < 99; i++) to[i] = from[i + 1]; }";
    assert_twins("stddef.h", program, &["restrict"], &[("", "run-time test")]);
    let program = "void f(float *to, const int *from) { for (int i = 0; i < 99; i++) to[i] = from[@]; }";
    assert_twins("stddef.h", program, &["0", "from[0]"], &[("i", "run-time test")]);
}

#[test]
fn output_that_leads_back_into_the_program() {
    let program = "char text[999]; double a[99];
        static double work(double x) { for (int k = 0; k < 999; k++) x = x / 2 + text[k]; return x; }
        int main(void) { FILE *out = stdout; @;
            for (int i = 0; i < 99; i++) { a[i] = work(i); fprintf(out, \"%g\", a[i]); } }";
    let spoilers = ["setvbuf(out, text, _IOFBF, 999)", "out = fmemopen(text, 999, \"w\")", "flockfile(out)"];
    assert_twins("stdio.h", program, &["setvbuf(out, NULL, _IONBF, 0)"], &spoilers.map(|it| (it, "output")));
}

#[test]
fn output_before_an_iteration_that_fails() {
    let program = "std::vector<double> v(99);
        static double work(double x) { for (int k = 0; k < 999; k++) x = x / 2 + k; return x; }
        int main(int n, char **) { for (int i = 0; i < 99; i++) { double x = work(i); @; printf(\"%g\", x); } }";
    let spoilers = [("assert(i != n)", "output"), ("x += v.at(i + n)", "output")];
    assert_twins("cassert cstdio vector", program, &["x += v[i]"], &spoilers);
}
