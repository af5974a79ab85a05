/* Expressions inside types, which run once, or not at all. */
#include <stdio.h>

#define N 200
static long out[N];

static void show(int k)
{
    long sum = k;
    for (int i = 0; i < N; i++)
        sum += out[i] * (i % 7);
    printf("%ld\n", sum);
}

int main(int one, char **words)
{
    int k = 0, width = 3 * one;
    char rows[N][width];
    for (int i = 0; i < N; i++) // expect: parallel
        out[i] = sizeof(char[i + one]);
    show(k);
    for (int i = 0; i < N; i++) // expect: unknown
        out[i] = sizeof(char[++k]);
    show(k), k = 0;
    for (int i = 0; i < N; i++) { // expect: unknown (the operand has a variable length, so it runs)
        __typeof__(rows[k++]) *row = 0;
        out[i] = k + !row;
    }
    show(k), k = 0;
    for (int i = 0; i < N; i++) { // expect: unknown (this operand does not run)
        __typeof__(k++) (*row)[width] = 0;
        out[i] = k + !row;
    }
    show(k), k = 0;
    for (int i = 0; i < N; i++) // expect: unknown
        out[i] = !(char (*)[++k]){0}, out[i] += k;
    show(k), k = 1;
    for (int i = 0; i < N; i++) { // expect: parallel
        typedef int row[width];
        out[i] = sizeof(row);
        k += i & 1;
    }
    show(k), k = 1;
    for (int i = 0; i < N; i++) { // expect: serial (the length shows a partial sum)
        typedef int row[k];
        out[i] = sizeof(row);
        k += i & 1;
    }
    show(k);
    return 0;
}
