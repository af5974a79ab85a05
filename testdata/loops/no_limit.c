// The greatest value of a type as a stand-in for no limit, and lengths that are only upper bounds.
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum { N = 3000 };

static double a[N + 1], sums[8];
static size_t offset[N], length[N];

void add(double *x, const double *y, size_t n, size_t limit)
{
    for (size_t i = 0; i < MIN(n, limit); i++) // expect: safe
        x[i] += y[i];
}

size_t lay_out(size_t width, size_t limit)
{
    size_t position = 0;
    for (int i = 0; i < N; i++) { // expect: safe
        offset[i] = position;
        position += MIN(width, limit / 2);
    }
    return position;
}

void add_columns(double *sum, size_t width, size_t limit)
{
    for (size_t i = 0; i < N / 8; i++) // expect: safe
        for (size_t j = 0; j < MIN(width, limit); j++)
            sum[j] += i % 7 + j;
}

void add_prefixes(double *x, const double *y, size_t most)
{
    for (int i = 0; i < N; i++) // expect: safe
        for (size_t j = 0; j < most; j++) {
            if (j >= length[i])
                break;
            x[i] += y[j] / 4096;
        }
}

void tally(long *alive, int most)
{
    for (int i = 0; i < N; i++) // expect: safe
        for (int j = 0; j < most; j++) {
            if (j > i % 8)
                break;
            alive[j]++;
        }
}

typedef double row[4] __attribute__((aligned(32)));
static row cells[8];

int main(int count, char **words)
{
    const size_t limit = count > 1 ? strtoul(words[1], NULL, 10) : SIZE_MAX;
    long alive[8] = {0};
    for (int i = 0; i <= N; i++)
        a[i] = i % 10;
    for (int i = 0; i < N; i++)
        length[i] = i;
    add(a + 1, a, N, limit);
    add_columns(sums, 7 + count, limit);
    add_prefixes(a, a, limit);
    tally(alive, count > 1 ? 3 : INT_MAX);
    for (int i = 0; i < N; i++) // expect: safe
        for (int k = 0; k < 4; k++)
            cells[length[i] % 8][k] += i;
    printf("%zu\n", lay_out(7 + count, limit));
    printf("%zu\n", offset[9]);
    printf("%.6g %g %ld %g\n", a[N - 1], sums[7], alive[5], cells[3][3]);
}
