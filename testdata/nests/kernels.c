/* Affine nests of every kind, each beside a twin that must keep its order. */
#include <stdio.h>
#include <stdlib.h>

#define MAX 40
static double A[MAX][MAX], B[MAX][MAX], C[MAX][MAX], x[MAX], y[MAX];
static int where[MAX], calls;

static void product(int n, int m, double *c, const double *a, const double *b)
{
    for (int i = 0; i < n; i++) // expect: restructured
        for (int j = 0; j < m; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * m + j];
            c[i * m + j] = sum / 16;
        }
}

static void eliminate(int n)
{
    int i, j, k;
    for (i = 0; i < n; i++) { // expect: restructured
        for (j = 0; j < i; j++) {
            for (k = 0; k < j; k++)
                A[i][j] -= A[i][k] * A[k][j] / 64;
            A[i][j] /= 3;
        }
        for (j = i; j < n; j++)
            for (k = 0; k < i; k++)
                A[i][j] -= A[i][k] * A[k][j] / 64;
    }
}

static void relax(int n, int steps)
{
    for (int t = 0; t < steps; t++) // expect: restructured
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                B[i][j] = (B[i - 1][j] + B[i][j - 1] + B[i + 1][j] + B[i][j + 1]) / 4;
}

static void sweep(int n, int m, int steps)
{
    for (int t = 0; t < steps; t++) { // expect: restructured
        B[0][0] = t;
        for (int i = 1; i < n; i++)
            for (int j = 0; j < m; j++)
                A[i][j] -= 0.5 * (B[i][j] - B[i - 1][j]);
        for (int i = 0; i < n; i++)
            for (int j = 1; j < m; j++)
                C[j][i] = C[j - 1][i] / 2 + B[i][j];
        for (int i = 0; i < n - 1; i++)
            for (int j = 0; j < m; j++)
                B[i][j] -= 0.25 * (A[i + 1][j] - C[j][i]);
    }
}

static void shortest(int n)
{
    for (int k = 0; k < n; k++) // expect: restructured
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                C[i][j] = C[i][j] < C[i][k] + C[k][j] ? C[i][j] : (C[i][k] + C[k][j]) / 2;
}

static void transposed(unsigned n)
{
    for (unsigned i = 0; i < n; i++) // expect: restructured
        for (unsigned j = n; j > 0; j--)
            y[i] += A[j - 1][i] * x[j - 1];
}

static double counted(double value) { return value + calls++; }

static void twins(int n)
{
    int i = 0, j = 0;
    for (int r = 0; r < n; r++) // expect: kept (the callee counts)
        for (int c = 0; c < n; c++)
            A[c][r] = counted(A[c][r]);
    for (int r = 0; r < n; r++) // expect: kept (which row is written depends on data)
        for (int c = 0; c < n; c++)
            B[where[c]][r] += B[r][c];
    for (i = 0; i < n; i++) // expect: kept (the index is read afterwards)
        for (j = 0; j < n; j++)
            C[j][i] += i;
    for (int r = 0; r < n; r++) // expect: kept (the bound is written)
        for (int c = 0; c < where[0]; c++)
            where[c] = (where[c] + r) % MAX;
    for (int r = 0; r < n; r++) // expect: kept (leaves early)
        for (int c = 0; c < n; c++) {
            if (A[c][r] > 300)
                break;
            A[c][r] += 1;
        }
    printf("%d\n", j);
}

static void show(void)
{
    double sum = 0;
    for (int i = 0; i < MAX * MAX; i++)
        sum += (i % 13 + 1) * (A[i / MAX][i % MAX] + 3 * B[i / MAX][i % MAX] - C[i / MAX][i % MAX] + y[i % MAX]);
    printf("%a\n", sum);
    for (int i = 0; i < MAX * MAX; i++) {
        A[i / MAX][i % MAX] = i * 7 % 11, B[i / MAX][i % MAX] = i * 5 % 13, C[i / MAX][i % MAX] = i % 17 - 1;
        x[i % MAX] = i % 3, y[i % MAX] = 0, where[i % MAX] = i * 3 % 7;
    }
}

int main(void)
{
    const int sizes[] = {0, 1, 2, 3, 9, 17, 37};
    for (int size = 0; size < 7; size++) {
        int n = sizes[size], m = sizes[(size + 6) % 7];
        show(), product(n, m, C[0], A[0], B[0]);
        show(), product(n, n, A[0], A[0], B[0]);
        show(), product(n, m, B[0] + 1, A[0], B[0]);
        show(), eliminate(n);
        show(), relax(n, m);
        show(), sweep(n, m, 5);
        show(), shortest(n);
        show(), transposed(n);
        show(), twins(n);
    }
    show();
    return 0;
}
