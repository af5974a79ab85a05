/* Names, bytes and bits that the text of a loop does not show. */
#include <stdio.h>

#define N 300
enum { STEP = 1 };
static char pad[1];
static int out[N + 8], key[N];
static double grid[N][8][5];
static struct open { int count; int data[]; } open = {0, {0, 0, 0, 0}};
static struct closed { int count; int data[4]; } closed;

static void steps(int n)
{
    int i = 0;
    while (i < n) { // expect: safe
        const int add = 3;
        out[i] += add;
        i++;
    }
    i = 0;
    while (i < n) { // expect: parallel (in the header, `STEP` would be the outer one, so it is tallied)
        enum { STEP = 3 };
        out[i] += 1;
        i += STEP;
    }
    i = 0;
    while (i < n) { // expect: unknown (and so would `pad`)
        char pad[4] = {1};
        out[i] += pad[0];
        i += sizeof pad;
    }
    i = 0;
    while (i < n) { // expect: safe
        out[i] += 1;
        i += STEP + sizeof pad;
    }
}

static void sizes(void)
{
    for (int i = 0; i < N; i++) { // expect: parallel
        closed.data[3] = i;
        out[i] += closed.data[3];
    }
    for (int i = 0; i < N; i++) { // expect: unknown (a private copy would have no room for `data`)
        open.data[3] = i;
        out[i] += open.data[3];
    }
}

static void orders(void)
{
    int best = 0, at = 0;
    long double wide = 0;
    for (int i = 0; i < N; i++) // expect: rewritten best
        if ((long)key[i] > (long)best)
            best = key[i];
    printf("%d ", best), best = -1;
    for (int i = 0; i < N; i++) // expect: none (-1 is the greatest of them)
        if ((long)key[i] > (long)(unsigned)best)
            best = key[i];
    for (int i = 0; i < N; i++) // expect: rewritten at,wide
        if (key[i] / 3.0L > wide)
            wide = key[i] / 3.0L, at = i;
    printf("%d %d ", best, at), wide = 0;
#ifdef __SIZEOF_FLOAT128__
    for (int i = 0; i < N; i++) { // expect: none (the stored key is rounded, so an equal one may win again)
        __float128 third = (__float128)key[i] / 3;
        if (third > wide)
            wide = third, at = i;
    }
#endif
    printf("%d\n", at);
}

void raise_to(long double *most, int n)
{
    for (int i = 0; i < n; i++) // expect: rewritten *most (it may be read-only while it does not change)
        if (key[i] > *most)
            *most = key[i];
}

static void fill(double *row, int n)
{
    for (int j = 0; j < n; j++)
        row[j] += j;
}

static void scale(double *row, int n)
{
    while (n-- > 0)
        *row++ *= 2;
}

void rows(int n, int m)
{
    for (int k = 0; k < n; k++) // expect: parallel (`j` stays in its row)
        for (int j = 1; j < m; j++)
            grid[k][j][0] = grid[k][j - 1][4] + k;
}

int main(int one, char **words)
{
    static const long double fixed = 1000;
    void (*change)(double *, int) = one > 0 ? fill : scale;
    for (int i = 0; i < N; i++)
        key[i] = i * 37 % 97;
    steps(N * one), sizes(), orders(), raise_to((long double *)&fixed, N * one);
    rows(N * one, 8 * one);
    for (int k = 0; k < N; k++) // expect: parallel (either function keeps to its range)
        change(grid[k][1], 5);
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += out[i] * (i % 7) + grid[i][1][3] + grid[i][2][0];
    printf("%.1f\n", sum);
    return 0;
}
