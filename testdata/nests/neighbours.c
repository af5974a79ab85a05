/* Loops that follow each other, each pair beside a twin that must not be fused or joined. */
#include <stdio.h>

#define MAX 90
static double A[MAX][MAX], B[MAX][MAX], x[MAX], y[MAX], total;
static double *rows[MAX];
static int where[MAX];

static void by_rows(int n, int m)
{
    int i, j;
    double last;
    for (i = 0; i < n; i++) { // expect: joined 3, fused
        last = 0;
        for (j = 0; j < m; j++)
            last = B[i][j] = A[i][j] + last / 2;
    }
    /* A comment may stand between them. */
    for (i = 1; i < n; i++) {
        last = 1;
        for (j = m - 1; j >= 0; j--)
            last = A[i][j] = B[i][j] - last / 4;
    }
    for (long r = 0; r < m; r++)
        x[r] += A[r][0];
}

static void next_row(int n)
{
    for (int i = 0; i < n; i++) // expect: joined 2 (the second needs a later row of the first)
        for (int j = 0; j < n; j++)
            B[i][j] = A[i][j] * 2;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            A[i][j] = B[i + 1][j];
}

static void flat(int n, double *a, double *b, const double *c)
{
    for (int i = 0; i < n; i++) // expect: joined 2, fused (behind a test that the arrays lie apart)
        a[i] += c[i];
    for (int i = 0; i < n; i++)
        b[i] -= a[i] / 2;
}

static void of_fixed_length(void)
{
    for (int i = 0; i < 80; i++) // expect: joined 2, fused
        x[i] = i > 0 ? i : 5;
    for (int i = 0; i < 80; i++)
        y[i] = i < 79 ? x[i] : 7;
}

static void after_a_sum(int n)
{
    for (int i = 0; i < n; i++) // expect: joined 2 (the second needs the whole sum)
        total += x[i];
    for (int i = 0; i < n; i++)
        y[i] = x[i] / (1 + total);
}

static double peek(void) { return total + x[3]; }

static void seen_in_a_call(int n)
{
    for (int i = 0; i < n; i++) // expect: alone (the second reads its array in a call)
        x[i] += 1;
    for (int i = 0; i < n; i++)
        y[i] += peek();
}

static void scalar_seen_in_a_call(int n)
{
    for (int i = 0; i < n; i++) // expect: alone (the second reads its sum in a call)
        total += A[0][i];
    for (int i = 0; i < n; i++)
        y[i] += peek();
}

static void gathered(int n)
{
    for (int i = 0; i < n; i++) // expect: alone (which elements the second reads depends on data)
        x[i] += 1;
    for (int i = 0; i < n; i++)
        y[i] += x[where[i]];
}

static void new_bound(int n)
{
    int count = 0;
    for (int i = 0; i < n; i++) // expect: alone (it counts the second's bound)
        count += where[i] > 2;
    for (int i = 0; i < count; i++)
        y[i] += 1;
}

static void bound_in_memory(int n, int *counts, const int *limit)
{
    for (int i = 0; i < n; i++) // expect: alone (it may write the second's bound)
        counts[i] = n;
    for (int i = 0; i < *limit; i++)
        y[i] += 1;
}

static void new_pointer(int n)
{
    double *p = x;
    for (int i = 0; i < n; i++) // expect: alone (it moves the second's array)
        p = B[i];
    for (int i = 0; i < n; i++)
        p[i] += 1;
}

static void shared_rows(int n)
{
    for (int j = 0; j < n; j++) // expect: alone (every row may be the first)
        rows[0][j] += j;
    for (int j = 0; j < n; j++)
        y[j] += rows[j][n - j];
}

static void index_goes_on(int n)
{
    int i;
    for (i = 0; i < n; i++) // expect: alone (the second reads its index)
        x[i] += 1;
    for (int j = 0; j < n; j++)
        y[j] += i;
}

enum { STEP = 1 };

static void something_between(int n)
{
    for (int i = 0; i < n; i++) // expect: alone (a name changes its meaning)
        x[i] += STEP;
    enum { STEP = 2 };
    for (int i = 0; i < n; i++)
        y[i] += STEP;
}

static void only_one_is_conditional(int n)
{
    if (n % 2)
        for (int i = 0; i < n; i++) // expect: alone
            x[i] += 1;
    for (int i = 0; i < n; i++)
        y[i] += x[i];
}

static void show(void)
{
    double sum = total;
    for (int i = 0; i < MAX * MAX; i++)
        sum += (i % 13 + 1) * (A[i / MAX][i % MAX] + 3 * B[i / MAX][i % MAX] + 5 * x[i % MAX] + y[i % MAX]);
    printf("%a\n", sum);
    for (int i = 0; i < MAX * MAX; i++) {
        A[i / MAX][i % MAX] = i * 7 % 11, B[i / MAX][i % MAX] = i * 5 % 13, rows[i % MAX] = A[0];
        x[i % MAX] = i % 3, y[i % MAX] = 0, where[i % MAX] = i * 3 % 7;
    }
}

int main(void)
{
    const int sizes[] = {0, 1, 2, 3, 17, 80};
    for (int size = 0; size < 6; size++) {
        int n = sizes[size], m = sizes[(size + 5) % 6];
        show(), by_rows(n, m);
        show(), next_row(n);
        show(), flat(n, x, y, A[0]);
        show(), flat(n, x + 1, x, y);
        show(), flat(n, x, y + 1, y);
        show(), after_a_sum(n);
        show(), of_fixed_length();
        show(), seen_in_a_call(n), scalar_seen_in_a_call(n), gathered(n), new_bound(n), new_pointer(n);
        show(), bound_in_memory(n, where, where + 1), shared_rows(n), index_goes_on(n);
        show(), something_between(n), only_one_is_conditional(n);
    }
    show();
    return 0;
}
