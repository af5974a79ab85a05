/* Updates that look like a reduction that can be rewritten, each beside one that is. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N 70
#define MAX(a, b) ((a) > (b) ? (a) : (b))
static double x[N], y[N];
static int v[N];

static void nan_taken(void)
{
    double plain = 0, masked = 0, nested = 0, twice = 0;
    for (int i = 0; i < N; i++) // expect: rewritten plain
        if (v[i])
            plain = MAX(plain, x[i]);
    for (int i = 0; i < N; i++) // expect: unwritable masked
        masked = v[i] ? MAX(masked, x[i]) : masked;
    for (int i = 0; i < N; i++) // expect: unwritable nested
        nested = MAX(MAX(nested, x[i]), y[i]);
    for (int i = 0; i < N; i++) { // expect: rewritten twice
        twice = MAX(twice, x[i]);
        twice = MAX(twice, y[i]);
    }
    for (int i = 0; i < N; i++) { // expect: unwritable twice (the first store is lost)
        double old = twice;
        twice = MAX(old, x[i]);
        twice = MAX(old, y[i]);
    }
    printf("%g %g %g %g\n", plain, masked, nested, twice);
}

static void rounded(void)
{
    double stored = 0, compared = 0, both = 0;
    for (int i = 0; i < N; i++) // expect: none
        if (y[i] > stored)
            stored = (float)y[i];
    for (int i = 0; i < N; i++) // expect: none
        if ((float)y[i] > compared)
            compared = y[i];
    for (int i = 0; i < N; i++) // expect: rewritten both
        if ((float)y[i] > both)
            both = (float)y[i];
    printf("%.12f %.12f %.12f\n", stored, compared, both);
}

static void counted_in_reals(void)
{
    long wide = 16777200, narrow = wide;
    for (int i = 0; i < N; i++) // expect: rewritten wide
        wide += 1.0;
    for (int i = 0; i < N; i++) // expect: none (a `float` stops counting)
        narrow += 1.0f;
    printf("%ld %ld\n", wide, narrow);
}

int truth(int ok)
{
    for (int i = 0; i < N; i++) // expect: rewritten ok (and 5 stays 5)
        ok = v[i] < 0 ? ok && v[i] > -5 : ok;
    return ok;
}

static void skipped_and_converted(void)
{
    int fits = 0, near = 1, narrow = 0, sum = 0;
    long count = 0;
    for (int i = 0; i < N; i++) // expect: unwritable fits (the original never divides)
        fits = fits && div(9, v[i]).quot;
    for (int i = 0; i < N; i++) // expect: rewritten near
        near = near && abs(v[i]) < 3;
    for (int i = 0; i < N; i++) // expect: rewritten count
        count += 1.0;
    for (int i = 0; i < N; i++) // expect: unwritable narrow
        narrow += 1.0;
    for (int i = 0; i < N; i++) // expect: none (a part may leave the range of int)
        sum += (double)v[i];
    printf("%d %d %ld %d %d\n", fits, near, count, narrow, sum);
}

static long long bins[8];

static void bins_of_another_long(void)
{
    bins[1] = 5;
    for (int i = 0; i < N; i++) // expect: rewritten bins
        bins[v[i] & 7]++;
    printf("%lld %lld\n", bins[0], bins[1]);
}

#define BUMP(cell) (cell += sizeof #cell)
typedef long loose __attribute__((aligned(1)));

void awkward_bins(loose *unaligned)
{
    static long quoted[4];
    for (int i = 0; i < N; i++) // expect: unwritable quoted (a new name would change the string)
        BUMP(quoted[v[i] & 3]);
    for (int i = 0; i < N; i++) // expect: unwritable unaligned (an atomic would need a further library)
        unaligned[v[i]]++;
    printf("%ld\n", quoted[0]);
}

static void complex_square(void)
{
    static float _Complex z[N];
    float top = -1;
    __imag__ z[3] = 1e-30f;
    for (int i = 0; i < N; i++) { // expect: rewritten top (a square of this kind may be -0.0)
        float t = z[i] * z[i];
        if (t >= top)
            top = t;
    }
    printf("%d\n", !!signbit(top));
}

int main(void)
{
    volatile int five = 5;
    for (int i = 0; i < N; i++)
        y[i] = 0.7 - i * 1e-10;
    x[2] = 99, x[60] = NAN, x[65] = 4, v[2] = v[65] = 1;
    nan_taken();
    rounded();
    counted_in_reals();
    printf("%d\n", truth(five));
    skipped_and_converted();
    bins_of_another_long();
    complex_square();
    awkward_bins((loose[2]){0, 0});
    return 0;
}
