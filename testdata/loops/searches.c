// Searches that leave with their first match.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 400 };

static long values[N], seen[N];

static long stirred(long value)
{
    for (int k = 0; k < 5; k++)
        value = (value % 1009 * 7 + k) % 1009;
    return value;
}

static int position(long wanted)
{
    for (int i = 0; i < N; i++) // expect: guarded
        if (stirred(values[i]) == wanted)
            return i;
    return -1;
}

static int through_a_pointer(const long *list, int n)
{
    for (int i = 0; i < n; i++) // expect: serial (the list may end with its match)
        if (stirred(list[i]) == 5)
            return i;
    return -1;
}

static void with_a_break(long least, int n)
{
    long value, before = 0, best = -1, sum = 0;
    int i;
    for (i = 3; i < n; i++) { // expect: safe
        value = stirred(values[i]);
        if (value > least) {
            best = value;
            break;
        }
    }
    printf("%d %ld\n", i, best);
    for (i = 0; i < N; i++) { // expect: serial (the branch reads the iteration before)
        if (stirred(values[i]) > least) {
            best = before;
            break;
        }
        before = i;
    }
    for (i = 0; i < N; i++) { // expect: serial (later iterations would leave their mark)
        seen[i]++;
        if (stirred(values[i]) > least)
            break;
    }
    for (i = 0; i < N; i++) { // expect: serial (and would add to the sum)
        sum += i;
        if (stirred(values[i]) > least)
            break;
    }
    printf("%ld %ld %ld\n", best, sum, seen[N - 1]);
}

static void without_an_end(int most)
{
    for (long k = 1; k < LONG_MAX; k++) // expect: guarded
        if (stirred(k) == 1) {
            printf("%ld\n", k);
            break;
        }
    for (int k = 0; k <= most; k++) // expect: guarded (its index may never get there)
        if (stirred(k) == 2) {
            printf("%d\n", k);
            break;
        }
}

static long latest;
static int table[1000];

static void show_latest(void)
{
    printf("%ld\n", latest);
}

static long one(long value) { return stirred(value); }
static long (*const handlers[N])(long) = {one, one, one, one};

static void harmful_later(unsigned long most)
{
    for (int i = 0; i < N; i++) { // expect: serial (a helper reads a thread's copy)
        latest = stirred(i);
        if (latest > 900) {
            show_latest();
            break;
        }
    }
    for (unsigned long i = 0; i < N; i++) { // expect: serial (a later count wraps)
        long sum = 0;
        for (unsigned long k = 0; k < 10 - i; k++)
            sum += stirred(k);
        if (sum < 0 || i == 3)
            break;
    }
    for (int i = 0; i < N; i++) // expect: serial (a later subscript overflows)
        if (stirred(table[(i * 400000000 + 7) % 1000]) < 0 || i == 2)
            break;
    for (int i = 0; i < N; i++) // expect: serial (a later function is null)
        if (handlers[i](i) == stirred(3))
            break;
    for (unsigned long i = 0; i <= most; i++) // expect: guarded (there may be no limit)
        if (stirred(table[i]) < 0 || i == 5) {
            printf("%lu\n", i);
            break;
        }
}

#define LIMIT (limit + 1)
extern long absent[N] __attribute__((weak));

static void with_other_names_or_objects(int count)
{
    static const long fixed[N] = {1};
    static _Bool unset[N];
    const int limit = 3;
    long width = limit, *freed = calloc(N, sizeof *freed);
    for (int i = 0; i < N; i++) { // expect: serial (the branch measures an inner variable)
        char width = (char)stirred(i);
        if (width == 7) {
            printf("%d\n", (int)sizeof width);
            break;
        }
    }
    for (int i = 0; i < N; i++) { // expect: serial (a macro names an inner constant)
        const int limit = 9;
        if (stirred(i) > limit) {
            printf("%ld\n", LIMIT + width);
            break;
        }
    }
    static long rows[8][20];
    static struct { long first[20], rest[200]; } record;
    for (int i = 0; i < 64 * count; i++) // expect: guarded (later iterations may leave the row)
        if (stirred(rows[1][i] + i) == stirred(12)) {
            printf("%d\n", i);
            break;
        }
    for (int i = 0; i < 64; i++) // expect: serial (or the member)
        if (stirred(record.first[i] + i) == stirred(12))
            break;
    if (count > 0)
        free(freed);
    for (int i = 0; i < N; i++) { // expect: serial (later iterations read what may be freed)
        if (stirred(i) * count > 0)
            break;
        if (freed[i] > 0)
            break;
    }
    for (int i = 0; i < N; i++) { // expect: serial (or may not exist)
        if (stirred(i) * count > 0)
            break;
        if (absent[i] > 0)
            break;
    }
    for (int i = 0; i < N; i++) // expect: serial (or a truth value that may be any byte)
        if (stirred(fixed[unset[i]]) > 0)
            break;
}

int main(int count, char **words)
{
    (void)words;
    for (int i = 0; i < N; i++)
        values[i] = i * i % 301;
    printf("%d %d ", position(stirred(values[77 * count])), position(-count));
    printf("%d\n", through_a_pointer(count > 1 ? seen : values, N * count));
    with_a_break(990, N * count);
    with_a_break(2000, N * count);
    with_a_break(0, count);
    without_an_end(INT_MAX / count);
    without_an_end(2000 * count);
    harmful_later(-1UL / count);
    harmful_later(99 * count);
    with_other_names_or_objects(count);
}
