/* Reductions whose parts must choose as the whole does, and skip what it skips. */
#include <math.h>
#include <stdio.h>

#define N 300
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define BINS (sizeof bins / sizeof *bins)

static double zeros[N], residual[N];
static int key[N], bins[64];

static void reals(void)
{
    double first = -1, last = -1, worst = 0, restarted = 0, product = 1e-300, per_key[2] = {0};
    float rounded = -1;
    for (int i = 0; i < N; i++) // expect: rewritten first (the first of equal zeros)
        if (zeros[i] > first)
            first = zeros[i];
    for (int i = 0; i < N; i++) // expect: rewritten last
        if (-zeros[i] >= last)
            last = -zeros[i];
    for (int i = 0; i < N; i++) // expect: unwritable rounded
        if (zeros[i] > rounded)
            rounded = zeros[i];
    for (int i = 0; i < N; i++) // expect: rewritten worst (a NaN at the end stays)
        worst = MAX(worst, residual[i]);
    for (int i = 0; i < N - 1; i++) // expect: rewritten restarted (a NaN in the middle forgets the rest)
        restarted = MAX(restarted, residual[i]);
    for (int i = 0; i < N; i++) // expect: unwritable per_key
        per_key[key[i] & 1] = MAX(per_key[key[i] & 1], residual[i]);
    for (int i = 0; i < N; i++) // expect: unwritable product (a part alone would overflow)
        product *= 30;
    printf("%d %d %g %d %g %g %g\n", !signbit(first), !signbit(last), rounded, isnan(worst), restarted, per_key[0], product);
}

static void skips(const int *maybe, int *errors, int n)
{
    int ok = maybe != 0, small = 1, found = 0, most = -1, mean = 0;
    for (int i = 0; i < n; i++) // expect: unwritable ok (the pointer may be null)
        ok = ok && maybe[i] > 0;
    for (int i = 0; i < N; i++) // expect: rewritten small (every element exists)
        small = small && key[i] < 9;
    for (int i = 0; i < N; i++) // expect: unwritable found (a later key is zero)
        found = found || 1000 % key[i] == 0;
    for (int i = 0; i < N; i++) // expect: rewritten most,mean (only the last winner is divided by)
        if (key[i] > most) {
            most = key[i];
            mean = (1000 + i) / key[i];
        }
    for (int i = 0; i < n; i++) // expect: rewritten *errors (never touched, so it may be read-only)
        if (key[i] < 0)
            *errors += 1;
    printf("%d %d %d %d %d\n", ok, small, found, most, mean);
}

static void names(void)
{
    static int pairs[N][2];
    int best = 0, k = 0;
    for (int i = 0; i < N; i++) { // expect: rewritten bins (a thread's copy leaves `sizeof` alone)
        bins[i * 7 % BINS] += 1;
        pairs[i][0] = i % 7, pairs[i][1] = i * 5 % 13;
    }
    for (int i = 0; i < N; i++) { // expect: unwritable best (`k` means another thing after the loop)
        enum { k = 1 };
        if (pairs[i][k] > pairs[best][k])
            best = i;
    }
    printf("%d %d", best, bins[63]);
    for (int i = 0; i < N; i++) // expect: rewritten best
        if (pairs[i][k] > pairs[best][k])
            best = i;
    printf(" %d\n", best);
}

int main(int one, char **words)
{
    static const int none = 0;
    for (int i = 0; i < N; i++) {
        zeros[i] = i < 20 ? -0.0 : 0.0;
        residual[i] = i == 150 || i == N - 1 ? NAN : N - i;
        key[i] = i < 20 ? 5 : 0;
    }
    reals();
    skips(0, (int *)&none, N * one);
    names();
    return 0;
}
