/* Statements like that of a matrix product, beside their nearest twins that may not run on copies. */
#include <stdio.h>

#define N 29
static double A[N][N], B[N][N], C[N][N];
static float F[N][N], G[N][N];
static unsigned char mask[N][N];

static void plain(int n, int m) {
    for (int i = 0; i < n; i++) // expect: restructured, in blocks
        for (int j = 0; j < m; j++) {
            C[i][j] = 0;
            for (int k = 0; k < n; k++)
                C[i][j] += A[i][k] * B[k][j];
        }
}

static void through_a_scalar(int n, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++) // expect: restructured, in blocks
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[j * n + k];
            c[i * n + j] = sum / 3;
        }
}

static void triangles(int n, int m) {
    for (int i = 0; i < n; i++) // expect: restructured, in blocks
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++)
                C[i][j] += A[j][k] * B[i][k] + B[j][k] * A[i][k];
    puts("next");
    for (int i = 0; i < n; i++) // expect: restructured, in blocks
        for (int j = i + 1; j < n; j++)
            for (int k = 0; k < m; k++)
                C[i][j] = C[i][j] / 2 + A[k][i] * A[k][j];
}

static void backwards(int n, int m) {
    for (int i = n - 1; i >= 0; i--) // expect: restructured, in blocks
        for (int j = m - 1; j >= 0; j--)
            for (int k = n - 1; k > 0; k--)
                C[i][j] = C[i][j] / 2 + A[i][k] * B[k][j];
}

static void singles(int n) {
    for (int i = 0; i < n; i++) // expect: restructured, in blocks
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                G[i][j] -= 0.1f * F[i][k] * F[k][j];
}

static void twins(int n) {
    /* The operand is also the result. */
    for (int i = 0; i < n; i++) // expect: restructured, no blocks
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                C[i][j] += A[i][k] * C[k][j] / 64;
    puts("next");
    /* Each row has terms of its own. */
    for (int i = 0; i < n; i++) // expect: restructured, no blocks
        for (int j = 0; j < n; j++)
            for (int k = i; k < n; k++)
                C[i][j] += A[i][k] * B[k][j];
    puts("next");
    /* Not every element of the operand is read. */
    for (int i = 0; i < n; i++) // expect: restructured, no blocks
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                C[i][j] += mask[i][k] ? B[k][j] : 1;
    puts("next");
    /* The lanes of a vector would all see one column. */
    for (int i = 0; i < n; i++) // expect: restructured, no blocks
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                C[i][j] += A[i][k] * B[k][j] * A[0][j];
    puts("next");
    /* With vectors of `float`, the constant would be rounded first. */
    for (int i = 0; i < n; i++) // expect: restructured, no blocks
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                G[i][j] += 0.1 * F[i][k] * F[k][j];
}

static void show(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            printf("%a %a ", C[i][j], G[i][j]);
            F[i][j] = G[i][j] = (i + 2 * j) % 7 / 3.0f;
            A[i][j] = (i * 7 + j) % 13 / 7.0;
            B[i][j] = (i + j * 3) % 11 / 3.0;
            C[i][j] = i - j / 9.0;
            mask[i][j] = (i + j) % 3;
        }
    puts("");
}

int main(void) {
    for (int n = 1; n <= N; n += 7) {
        show(), plain(n, N - n / 2);
        show(), through_a_scalar(n, A[0], B[0], C[0]);
        show(), triangles(n, N - n / 2);
        show(), backwards(n, N - n / 2);
        show(), singles(n);
        show(), twins(n);
    }
    show();
}
