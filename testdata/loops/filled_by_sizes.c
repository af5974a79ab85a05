// Work space that is filled only for some sizes, or that later code reads, beside its nearest unsafe twins.
#include <stdio.h>
#include <stdlib.h>

enum { N = 40 };

static long out[N];
static volatile int opaque;

static int hidden(int value)
{
    opaque = value;
    return opaque;
}

static void read_later(long *work, int n)
{
    for (int i = 0; i < N; i++) { // expect: guarded
        for (int k = 0; k < n; k++)
            work[k] = i * k % 7;
        for (int k = 0; k < n; k++)
            out[i] += work[n - 1 - k] * k;
    }
    out[0] += work[1] + work[n];
    for (int i = N - 1; i >= 0; i--) { // expect: guarded
        for (int k = 0; k < n; k++)
            work[k] = i + k;
        out[i] += work[n / 2];
    }
    out[1] += work[1];
    for (int i = 0; i < N; i++) { // expect: missed (the last iteration does not write all that others do)
        for (int k = 0; k < N - i; k++)
            work[k] = i + k;
        out[i] += work[0];
    }
    out[2] += work[5];
    for (int i = 0; i < N; i++) { // expect: missed (data decides how far it is filled)
        for (int k = 0; k < n; k++) {
            work[k] = i + k;
            if (out[i] % 5 == k)
                break;
        }
        out[i] += work[0];
    }
    out[3] += work[3];
}

static void between_bounds(int n, int first, int end)
{
    long flux[64] = {0};
    for (int i = 0; i < N; i++) { // expect: guarded
        for (int k = 0; k < n; k++)
            flux[k] = i * k % 11;
        for (int k = first; k < end; k++)
            out[i] += flux[k + 1] - flux[k - 1];
    }
    for (int i = 0; i < N; i++) { // expect: missed (it reads what the iteration before has left)
        for (int k = 0; k < n; k++)
            flux[k] = flux[k + 1] + i;
        out[i] += flux[0];
    }
}

static void flat(long *work, int rows, int columns, int read)
{
    for (int i = 0; i < N; i++) { // expect: guarded
        for (int r = 0; r < rows; r++)
            for (int c = 0; c < columns; c++)
                work[r * columns + c] = (i + r) * c % 13;
        for (int k = 0; k < read; k++)
            out[i] += work[k] * k;
    }
    for (int i = 0; i < N; i++) { // expect: guarded
        for (int c = 0; c < columns; c++)
            for (int r = 0; r < rows; r++)
                work[r * columns + c] = i + r - c;
        for (int r = 0; r < rows; r++)
            for (int c = 0; c < columns; c++)
                out[i] += work[c * rows + r] * r;
    }
    for (int i = 0; i < N; i++) { // expect: missed (each row has a gap, which holds an older value)
        for (int r = 0; r < rows; r++)
            for (int c = 1; c < columns; c++)
                work[r * columns + c] = i;
        for (int k = 0; k < rows * columns; k++)
            out[i] += work[k];
        for (int r = 0; r < rows; r++)
            work[r * columns] = i;
    }
}

static void pass(int level, int levels, int n, const long *from, long *to)
{
    int span = 1 << (level - 1), groups = 1 << (levels - level);
    for (int g = 0; g < groups; g++)
        for (int k = 0; k < span; k++) {
            to[2 * g * span + k] = from[g * span + k] + from[g * span + k + n / 2];
            to[2 * g * span + span + k] = from[g * span + k] - from[g * span + k + n / 2];
        }
}

static void butterflies(long *x, long *y, int n, int levels)
{
    for (int i = 0; i < N; i++) { // expect: guarded
        for (int k = 0; k < n; k++)
            x[k] = (i + 3) * k % 19;
        for (int level = 1; level <= levels; level++) {
            pass(level, levels, n, x, y);
            for (int k = 0; k < n; k++)
                x[k] = y[k] % 1000;
            for (int k = 0; k < n; k++)
                y[k] = i;
        }
        out[i] += x[1] + x[n - 1];
    }
}

struct solver {
    int n;
    long *line;
};

static void member(struct solver *s)
{
    for (int i = 0; i < N; i++) { // expect: guarded
        for (int k = 0; k < s->n; k++)
            s->line[k] = i ^ k;
        for (int k = 0; k < s->n; k++)
            out[i] += s->line[k] * s->line[s->n - 1 - k];
    }
    for (int i = 0; i < N; i++) { // expect: missed (a copy of the struct leads to the program's own memory)
        struct solver copy = *s;
        for (int k = 0; k < s->n; k++)
            s->line[k] = i ^ k;
        for (int k = 0; k < s->n; k++)
            out[i] += copy.line[k];
    }
}

static void scale(long *to, const long *from, int n)
{
    for (int i = 0; i < n; i++) // expect: guarded
        to[i] = 3 * from[i] % 1001;
}

static void shift(long *to, const long *from, int n)
{
    for (int i = 0; i < n; i++) // expect: guarded
        to[i] = from[i + 1] + 1;
}

int main(void)
{
    long *x = calloc(64, sizeof *x), *y = calloc(64, sizeof *y);
    struct solver solver = {hidden(9), calloc(9, sizeof(long))};
    read_later(x, hidden(12));
    between_bounds(hidden(20), hidden(1), hidden(19));
    between_bounds(hidden(10), hidden(1), hidden(30));
    flat(x, hidden(5), hidden(6), hidden(30));
    flat(x, hidden(3), hidden(4), hidden(40));
    butterflies(x, y, hidden(16), hidden(4));
    butterflies(x, y, hidden(32), hidden(3));
    member(&solver);
    scale(out, out, N);
    scale(out + 1, out, N - 1);
    shift(out, out, N - 1);
    for (int i = 0; i < N; i++)
        printf("%ld %ld %ld %ld\n", out[i], x[i], y[i], solver.line[i % 9]);
    return 0;
}
