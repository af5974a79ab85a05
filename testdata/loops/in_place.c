// A guard may accept one array for both arguments, unless the loop could tell.
#include <stdio.h>

enum { N = 3000 };
static long x[N], y[N];

static void step(long *to, const long *from, int n)
{
    for (int i = 0; i < n; i++) // expect: guarded
        to[i] = from[i] * 3 % 1009 + i;
}

static long noticing(long *to, const long *from, int n)
{
    long changed = 0;
    for (int i = 0; i < n; i++) { // expect: guarded (only for arrays that lie apart)
        long old = from[i];
        to[i] = old + 1;
        if (from[i] != old)
            changed = (changed * 3 + i) % 1000003;
    }
    return changed;
}

static long replaced_by_the_best(long *to, const long *from, int n)
{
    long best = -1, old = 0;
    for (int i = 0; i < n; i++) { // expect: guarded (only apart, since the winner's value is read after the loop)
        long value = i % 7;
        if (value > best) {
            best = value;
            old = from[i];
        }
        to[i] = value;
    }
    return old;
}

int main(void)
{
    printf("%ld\n", replaced_by_the_best(x, x, N));
    step(x, x, N);
    step(y, x, N);
    printf("%ld\n", noticing(x, x, N));
    printf("%ld\n", noticing(x, y, N));
    printf("%ld\n", x[77]);
    return 0;
}
