// A test of what an iteration has computed ends the program. The first such iteration must be the one that speaks.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 90 };

static long out[N], in[N];

static long stirred(long value)
{
    for (int k = 0; k < 5; k++)
        value = (value * 7 + k) % 1009;
    return value;
}

static void die(const char *why, int at)
{
    printf("%s at %d\n", why, at);
    exit(0);
}

static void through_a_pointer(long *values, int n)
{
    for (int i = 0; i < n; i++) { // expect: serial (later iterations may pass the end of the array)
        values[i] = stirred(values[i]);
        if (values[i] > 2000)
            die("too large", i);
    }
}

static void unsafe_later(void)
{
    for (int i = 0; i < N; i++) { // expect: serial (a later iteration may divide by zero)
        out[i] = stirred(out[i]) + 100 / in[i];
        if (out[i] > 2000)
            exit(1);
    }
    for (int i = 0; i < N; i++) { // expect: streamed (no directive: a later iteration may never end)
        long value = stirred(in[i]);
        if (value > 2000)
            exit(1);
        while (value % 8)
            value += in[i] | 1;
        out[i] += value;
    }
    for (int i = 0; i < N; i++) { // expect: serial (a later iteration may ask for an order that takes hours)
        out[i] = stirred(out[i]) + (long)jn((int)in[i], 2.5);
        if (out[i] > 2000)
            exit(1);
    }
    for (int i = 0; i < N; i++) { // expect: serial (the message shows another iteration's result)
        out[i] = stirred(out[i]);
        if (out[i] > 2000) {
            printf("%ld\n", out[N - 1]);
            exit(1);
        }
    }
}

static void read_only(int is_locked)
{
    static const long fixed[N] = {1};
    for (int i = 0; i < N; i++) { // expect: serial (a later iteration would write to a constant)
        if (stirred(i) * is_locked > 0)
            exit(0);
        ((long *)fixed)[i] = i;
    }
}

static void on_the_heap(int n)
{
    long *values = calloc(n, sizeof *values);
    for (int i = n - 1; i >= 0; i--) { // expect: safe
        values[i] = stirred(in[3] + i);
        if (values[i] > 2000)
            die("too large", i);
    }
    printf("%ld\n", values[n / 2]);
    free(values);
}

static void without_an_end(long wanted)
{
    for (long k = 0; k < 1L << 60; k++) // expect: guarded
        if (stirred(k % 5000) == wanted) {
            printf("%ld\n", k);
            exit(0);
        }
}

static void until(long limit)
{
    long sum = 0, last;
    int i;
    for (i = 0; i < N; i++) { // expect: guarded
        const long value = stirred(out[i] + i);
        last = value + 1;
        out[i] = value;
        if (value > limit) {
            printf("%ld, %ld and %ld at %d\n", value, last, out[i], i);
            exit(0);
        } else if (value < 1009 - limit)
            die("too small", i);
        sum += value;
    }
    printf("%ld\n", sum);
}

int main(int count, char **words)
{
    (void)words;
    for (int i = 0; i < N; i++)
        in[i] = i + 1;
    through_a_pointer(count > 1 ? in : out, N * count);
    unsafe_later();
    on_the_heap(70 * count);
    until(2000 * count);
    if (count > 2)
        read_only(count);
    if (count > 1)
        without_an_end(7);
    until(940 * count);
}
