/* Triangular nests, and a filter whose only freedom is in its innermost sum. */
#include <stdio.h>

#define N 620
#define TAPS 400
#define SAMPLES 100000

static double system_matrix[N][N], sides[N][N], gram[N][N], signal[SAMPLES], taps[TAPS];

static void eliminate(int n)
{
    for (int pivot = 0; pivot < n; pivot++)
        for (int row = pivot + 1; row < n; row++) {
            system_matrix[row][pivot] /= system_matrix[pivot][pivot];
            for (int column = pivot + 1; column < n; column++)
                system_matrix[row][column] -= system_matrix[row][pivot] * system_matrix[pivot][column];
        }
}

static void substitute(int n, int count)
{
    for (int side = 0; side < count; side++)
        for (int row = 0; row < n; row++)
            for (int known = 0; known < row; known++)
                sides[row][side] -= system_matrix[row][known] * sides[known][side];
}

static void inner_products(int n, int length)
{
    for (int a = 0; a < n; a++)
        for (int b = 0; b <= a; b++)
            for (int at = 0; at < length; at++)
                gram[a][b] += sides[a][at] * sides[b][at];
}

static void echo(void)
{
    for (int now = TAPS; now < SAMPLES; now++) {
        double sum = 0;
        for (int tap = 0; tap < TAPS; tap++)
            sum += taps[tap] * signal[now - TAPS + tap];
        signal[now] += sum;
    }
}

int main(void)
{
    for (int at = 0; at < N * N; at++) {
        system_matrix[at / N][at % N] = at / N == at % N ? N : at % 11 / 11.0;
        sides[at / N][at % N] = signal[at % SAMPLES] = at % 13;
        taps[at % TAPS] = 0.5 / TAPS;
    }
    eliminate(N);
    substitute(N, 280);
    inner_products(N, 300);
    echo();
    printf("%.7g %.7g %.7g\n", system_matrix[N - 1][N - 1], gram[400][200], signal[SAMPLES - 1]);
    return 0;
}
