// Calls that a small change frees, beside their nearest unsafe twins.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 40 };

static double out[N], *shared;
static int lengths[N], failures;

static double log_factorial(int n)
{
    return n < 2 ? 0 : n < 30 ? log_factorial(n - 1) + log(n) : lgamma(n + 1.0);
}

static double *checked(size_t count)
{
    double *memory = malloc(count * sizeof *memory);
    if (memory == NULL) {
        fprintf(stderr, "no room for %zu numbers\n", count);
        exit(2);
    }
    return memory;
}

static double summed(double *row, int n, int seed)
{
    double sum = 0;
    for (int k = 0; k < n; k++)
        row[k] = sqrt(seed + k);
    for (int k = 0; k < n; k++)
        sum += row[k];
    free(row);
    return sum;
}

static void allocations(int n)
{
    for (int i = 0; i < N; i++) // expect: guarded
        out[i] += summed(checked(n), n, i);
    for (int i = 0; i < N; i++) // expect: guarded
        out[i] += summed(checked(lengths[i]), lengths[i], i);
    for (int i = 0; i < N; i++) { // expect: guarded
        double *a = malloc(80), *b = calloc(10, sizeof *b);
        if (!a || !b) exit(1);
        out[i] += summed(a, 10, i) + summed(b, 10, i);
    }
    for (int i = 0; i < N; i++) { // expect: missed (other threads still use what it frees)
        double *row = malloc(80);
        if (!row) {
            free(shared);
            exit(1);
        }
        out[i] += summed(row, 10, i) + shared[0];
    }
    for (int i = 0; i < N; i++) { // expect: missed (it goes on)
        double *row = malloc(80);
        if (!row) {
            printf("%d is left out\n", i + failures++);
            continue;
        }
        out[i] += summed(row, 10, i);
    }
    for (int i = 0; i < N; i++) { // expect: missed (no limit on one factor bounds the request)
        double *row = calloc(lengths[i] + 10, lengths[i] + 8);
        if (!row) {
            fprintf(stderr, "%d fails\n", i);
            exit(1);
        }
        out[i] += summed(row, 10, i);
    }
    for (int i = 0; i < N; i++) { // expect: missed (data can lead there too)
        double *row = malloc(80);
        if (!row || sin(i) > 2) {
            fprintf(stderr, "%d fails\n", i);
            exit(1);
        }
        out[i] += summed(row, 10, i);
    }
}

int main(int argc, char **argv)
{
    shared = calloc(1, sizeof *shared);
    for (int i = 0; i < N; i++) { // expect: guarded
        out[i] = lgamma(1.5 + i) + lgammaf(2.5f + i) + log_factorial(i);
        lengths[i] = 1 + i % 5;
    }
    for (int i = 0; i < N; i++) // expect: serial
        out[i] += lgamma(1.5 + i) + (getenv("NONE") != NULL) + rand() % 2;
    allocations(argc + 7);
    for (int i = 0; i < N; i++)
        printf("%.6f\n", out[i]);
    return 0;
}
