// A thread's copy has another address. Each loop that shows one stands beside a twin that does not.
#include <cmath>
#include <cstdio>
#include <set>
#include <vector>

const int N = 200;
static double a[N];
static struct { double value; const long *count; } rows[N];

static void through_a_choice() {
    long above = 0, below = 0;
    static const long none = 0, all = 1;
    for (int i = 0; i < N; i++) { // expect: depends
        if (std::sin(i) > 0) above++; else below++;
        rows[i].count = std::sin(i) > 0 ? &above : &below;
    }
    std::printf("%ld\n", *rows[1].count);
    long more = 0, fewer = 0;
    for (int i = 0; i < N; i++) { // expect: parallel
        if (std::sin(i) > 0) more++; else fewer++;
        rows[i].count = std::sin(i) > 0 ? &all : &none;
    }
    std::printf("%ld %ld %ld\n", *rows[1].count, more, fewer);
}

static void of_the_index() {
    long i, zero = 0;
    for (i = 0; i < N; i++) // expect: depends
        rows[i].count = i % 2 ? &i : &zero;
    std::printf("%ld\n", *rows[1].count);
}

static void in_a_container() {
    long total = 0;
    std::vector<std::vector<const long *>> links(N);
    for (int i = 0; i < N; i++) { // expect: depends
        total += i % 5;
        links[i].push_back(&total);
    }
    struct Link { const long *to; explicit Link(const long &it) : to(&it) {} };
    long last = 0;
    std::vector<std::vector<Link>> made(N);
    for (int i = 0; i < N; i++) { // expect: depends
        last = i;
        made[i].emplace_back(last);
    }
    long sum = 0;
    std::vector<std::vector<long>> values(N);
    for (int i = 0; i < N; i++) { // expect: parallel
        sum += i % 5;
        values[i].push_back(i);
    }
    std::printf("%ld %ld %ld\n", *links[0][0] + *made[0][0].to, sum, values[3][0]);
}

static int is_same(const double *p, const double *q, int depth) { return depth ? is_same(p, q, depth - 1) : p == q; }

static void compared_out_of_sight() {
    double t;
    const std::set<const double *> frozen{&t};
    for (int i = 0; i < N; i++) { // expect: depends
        t = std::sin(i);
        a[i] = frozen.count(&t) ? 0 : t;
    }
    std::printf("%g\n", a[1]);
    double u;
    const double *kept = a[1] > 2 ? a : &u;
    for (int i = 0; i < N; i++) { // expect: depends
        u = std::sin(i);
        a[i] = is_same(&u, kept, i % 3) ? 0 : u;
    }
    std::printf("%g\n", a[1]);
    double v;
    const std::set<double> values{0.0};
    for (int i = 0; i < N; i++) { // expect: parallel
        v = std::sin(i);
        a[i] = values.count(v) ? 1 : v;
    }
    std::printf("%g\n", a[1]);
}

static double *scratch;
static int is_scratch(const double *p, int depth) { return depth ? is_scratch(p, depth - 1) : p == scratch; }
static unsigned long number_of(const double *p, int depth) { return depth ? number_of(p, depth - 1) : (unsigned long)p; }

static void seen_by_a_recursion() {
    double *const work = scratch = new double[4];
    for (int i = 0; i < N; i++) { // expect: depends
        for (int k = 0; k < 4; k++) work[k] = std::sin(i + k);
        a[i] = is_scratch(work, i % 3) ? work[3] : 0;
    }
    delete[] work;
    double t;
    const unsigned long known = (unsigned long)&t;
    for (int i = 0; i < N; i++) { // expect: depends
        t = std::sin(i);
        a[i] += number_of(&t, i % 3) == known ? t : 0;
    }
    for (int i = 0; i < N; i++) { // expect: depends
        union { const double *pointer; unsigned long number; } both;
        t = std::sin(i);
        both.pointer = &t;
        a[i] += both.number == known ? t : 0;
    }
    std::printf("%g\n", a[1]);
}

int main() {
    seen_by_a_recursion();
    through_a_choice();
    of_the_index();
    in_a_container();
    compared_out_of_sight();
}
