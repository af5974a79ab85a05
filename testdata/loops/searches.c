// Searches that leave with their first match.
#include <limits.h>
#include <stdio.h>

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
    for (int i = 0; i < N; i++) // expect: parallel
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
    for (long k = 1; k < LONG_MAX; k++) // expect: parallel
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
}
