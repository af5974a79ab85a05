/* What each loop may get, beside its nearest twins that may not. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N 203
static double x[N], y[N], powers[N], table[N];
static float single[N];

static double bell(double t) { return exp(-t * t / 2); }

static double waves(int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) // expect: version fused exp cos sin
        sum += bell(x[i]) * cos(3 * x[i]) + sin(3 * x[i]) / 8;
    return sum;
}

/* NaN, infinities and arguments outside the domain. */
static void edges(const double *restrict from, double *restrict to, int n) {
    for (int i = 0; i < n; i++) // expect: version log exp pow
        to[i] = log(from[i]) + exp(from[i]) + pow(from[i], 1.5);
}

static void lengths(int n) {
    for (int i = 0; i < n; i++) // expect: version fused roots
        y[i] = sqrt(x[i] * x[i] + 1);
}

static void singles(int n) {
    for (int i = 0; i < n; i++) // expect: version tanhf
        single[i] = tanhf(single[i]) + 2;
}

static long digits(int n) {
    long count = 0;
    for (int i = 0; i < n; i++) // expect: version
        count += (long)log10(x[i] * 1000 + 1000);
    return count;
}

static void tabulate(int n) {
    for (int i = 0; i < n; i++) // expect: version
        table[i] = exp(x[i]) * 3 + 1;
}

static int looked_up(void) { return table[0] == 4; }

static void whole_powers(int n) {
    for (int i = 0; i < n; i++) // expect: version
        powers[i] = pow(10, i % 16);
}

static int inside(int n) {
    int count = 0;
    for (int i = 0; i < n; i++) { // expect: version
        const double squared = x[i] * x[i] + 0.01;
        count += squared < 0.26;
    }
    return count;
}

static double areas(int n) {
    double sum = 0;
    for (int i = 1; i < n; i++) // expect: version
        sum += x[i] * x[i - 1] - x[i - 1] * x[i];
    return sum;
}

static double low_parts(int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) { // expect: version
        const double scaled = 134217729.0 * x[i];
        sum += x[i] - (scaled - (scaled - x[i]));
    }
    return sum;
}

static void addressed(int n) {
    for (int i = 0; i < n; i++) // expect: nothing
        y[i] += x[i];
}
static void (*const step)(int) = addressed;

int main(int argc, char **argv) {
    const int n = N + 1 - argc;
    for (int i = 0; i < n; i++) // expect: version
        single[i] = x[i] = i / 100.0;
    const double special[] = {NAN, INFINITY, -INFINITY, 0, -0.0, -1, 1e-320, 710, 1e300, 1, 2, 3, 4, 5, 6, 7};
    double results[16];
    edges(special, results, 17 - argc);
    for (int i = 0; i < 16; i++)
        printf("%.12g ", isnan(results[i]) ? 12345 : results[i]);
    lengths(n), singles(n), tabulate(n), whole_powers(n), step(n);
    printf("\n%.12g %.12g %.4f %ld %d\n", waves(n), y[77], single[77], digits(n), looked_up());
    printf("%.17g %d %g %.17g %d\n", powers[15], inside(n), areas(n), low_parts(n), argv == 0);
}
