/* Each way to give a variable to one iteration, beside its nearest unsafe twin. */
#include <stdio.h>

#define N 300
static int in[N + 8], out[4 * N], total;
static int row, column, depth, shared_scratch;

static void show(int extra)
{
    unsigned hash = (unsigned)extra;
    for (int i = 0; i < 4 * N; i++)
        hash = hash * 31 + (unsigned)out[i];
    printf("%u\n", hash);
}

static void same_condition(void)
{
    int kept = 0;
    for (int i = 0; i < N; i++) { // expect: parallel (set and used under one condition)
        int large = in[i] > 40;
        if (large)
            kept = in[i];
        out[i] = 1;
        if (large)
            out[i] = kept;
    }
    kept = 0;
    for (int i = 0; i < N; i++) { // expect: serial (used under a wider condition)
        if (in[i] > 40)
            kept = in[i];
        if (in[i] > 30)
            out[i] += kept;
    }
}

static void scratch_recurrence(int width)
{
    int partial[8] = {0};
    for (int i = 0; i < N; i++) { // expect: parallel (each element is set before the next reads it)
        partial[0] = in[i];
        for (int k = 1; k < 8; k++)
            partial[k] = partial[k - 1] + in[i + k];
        out[i] = partial[7];
    }
    int other[8] = {0};
    for (int i = 0; i < N; i++) { // expect: serial (reads one element past those set)
        for (int k = 0; k < width; k++)
            other[k] = in[i + k];
        out[i] += other[width];
        other[width] = in[i];
    }
    int third[8] = {0};
    for (int i = 0; i < N; i++) { // expect: depends (the fill may stop early)
        for (int k = 0; k < 8; k++) {
            if (in[i + k] > 80)
                break;
            third[k] = in[i + k];
        }
        out[i] += third[5];
    }
}

static int partly_constant(void)
{
    struct { int scale, value; } state = {3, 0};
    for (int i = 0; i < N; i++) { // expect: parallel (scale is only read, so it is copied in)
        state.value = in[i] * state.scale;
        out[i] = state.value;
    }
    return state.value;
}

static int doubled(void) { return 2 * shared_scratch; }

static void global_scratch(void)
{
    for (row = 0; row < N / 30; row++) // expect: parallel (old C, with global indices)
        for (column = 0; column < 5; column++)
            for (depth = 0; depth < 6; depth++)
                out[row * 30 + column * 6 + depth] = in[column + depth];
    for (int i = 0; i < N; i++) { // expect: guarded (a callee would miss a private copy, so it is thread-private)
        shared_scratch = in[i];
        out[i] += doubled();
    }
}

int through_alias(int n)
{
    int t = 0, *alias = n > 5 ? &t : &total;
    for (int i = 0; i < n; i++) { // expect: depends (alias may see the original t)
        t = in[i];
        out[i] = *alias;
    }
    return 0;
}

int ends(int from, int to)
{
    int i = -5, last = -7, found = -9, cursor = 2;
    for (i = from; i < to; i++) { // expect: parallel (right when it runs no iteration, too)
        last = in[i];
        if (in[i] > 60)
            found = i;
        out[cursor] = last;
        cursor += 3;
    }
    return i + 10 * last + 100 * found + 1000 * cursor;
}

static void nested_counter(int columns)
{
    int k = 0;
    for (int i = 0; i < 20; i++) // expect: parallel (k grows by the same count each time)
        for (int j = 0; j < columns; j++)
            out[k++] = in[i + j];
    k = 0;
    for (int i = 0; i < 20; i++) // expect: serial (the count differs)
        for (int j = 0; j < i; j++)
            out[k++] += in[i + j];
}

static void jumps(void)
{
    int value = 0;
    for (int i = 0; i < N; i++) { // expect: parallel (the goto stays inside)
        value = 1;
        for (int k = 0; k < 4; k++)
            if (in[i + k] < 9)
                goto store;
        value = 2;
    store:
        out[i] = value;
    }
    for (int i = 0; i < N; i++) { // expect: serial (the goto skips the assignment)
        if (in[i] < 9)
            goto use;
        value = in[i];
    use:
        out[i] += value;
    }
    for (int i = 0; i < N; i++) { // expect: serial (no case for 3)
        switch (in[i] & 3) {
        case 0: value = 4; break;
        case 1:
        case 2: value = 5;
        }
        out[i] += value;
    }
}

int headers(int n)
{
    int i = 0, *p, sum = 0;
    while (i < n) { // expect: parallel (a counted while)
        out[i] = in[i];
        i++;
    }
    sum += i;
    i = 0;
    do { // expect: safe (runs once even when n is 0)
        out[i] += 2;
        i += 2;
    } while (i < n);
    sum += i;
    for (i = 0, p = out + N; i < n; i++, p += 2) // expect: parallel (a second step)
        *p = in[i];
    sum += (int)(p - out);
    for (i = 0; i + 1 < n; i++) // expect: parallel (the test looks ahead)
        out[i] += in[i + 1];
    sum += i;
    for (i = n; (i > 0); --i) out[i] ^= 1; // expect: parallel (parentheses, downwards)
    if (n > 1) for (i = 0; i != n; i++) out[i]++; else sum++; // expect: parallel (shares its line)
    i = 0;
    while (i < n) { // expect: depends (continue skips the step)
        if (out[i] < 0) {
            out[i] = 0;
            continue;
        }
        i++;
    }
    return sum + i;
}

int main(void)
{
    for (int i = 0; i < N + 8; i++)
        in[i] = i * 37 % 89;
    same_condition(), show(0);
    scratch_recurrence(5), show(0);
    show(partly_constant());
    global_scratch(), show(row + column + depth);
    show(through_alias(N) + through_alias(4));
    show(ends(0, N)), show(ends(7, 7)), show(ends(9, 2)), show(ends(3, 4));
    nested_counter(7), show(0);
    jumps(), show(0);
    show(headers(N)), show(headers(0)), show(headers(1));
    return 0;
}
