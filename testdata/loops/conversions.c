/* Headers whose meaning rests on a conversion that their text does not show, and other text that misleads. */
#include <limits.h>
#include <stdio.h>

static int a[128];

static void show(long extra)
{
    unsigned long hash = (unsigned long)extra;
    for (int i = 0; i < 128; i++)
        hash = hash * 31 + (unsigned)a[i];
    printf("%lu\n", hash);
}

void starts(int low)
{
    int i;
    long k = 0;
    for (i = sizeof a / sizeof *a - 1; i > low; i--) // expect: parallel (the start is unsigned, the index is not)
        a[i & 127] += i;
    for (unsigned u = -20; u < -4u; u++) { // expect: parallel (and the reverse)
        a[u & 127] += (int)(k >> 16) + (int)k;
        k += 3;
    }
    show(i + k);
}

void bounds(int low, unsigned high, int n)
{
    unsigned u;
    long sum = 0;
    for (int i = low; (long)i < high; i++) // expect: parallel (the cast keeps the index signed)
        a[i + 10] += 1;
    for (int i = low; i + 1L < high; i++) // expect: parallel (so does the lead's type)
        a[i + 10] += 2;
    for (int i = low; i + 1u < high; i++) // expect: parallel (this one makes it unsigned, so it is tallied)
        a[i + 10] += 4;
    for (u = 0; u < n; u += 1 << 24) // expect: safe (a negative bound is a large one)
        sum += u >> 24;
    show(sum + u);
}

void ends(unsigned none, unsigned long huge, long wide)
{
    long count = 0;
    int i = 7;
    for (long k = -26; k + 1 < none; k++) // expect: safe (the lead comes off the bound as a long)
        count += k;
    for (unsigned long k = huge; k < 100; k++) // expect: parallel (GCC would start from -2)
        count += 1000;
    for (int k = INT_MIN; (unsigned)k < wide; k++) // expect: parallel (the cast makes it large, so it is tallied)
        count += 50000;
    for (i = 3; i < 0; i++) // expect: depends (only its init runs)
        count += 9;
    show(count + i);
}

void steps(unsigned long size, long length, unsigned stride, long back)
{
    long count = 0;
    for (unsigned i = 0; i < size; i += 4) // expect: parallel (Clang would run it billions of times)
        count++;
    for (int i = 0; i < length; i += stride) // expect: parallel (or not at all)
        count += 100;
    for (long i = 1; i <= size; i += back) // expect: parallel (it may end by falling below zero)
        count += 10000;
    show(count);
}

static void ties_past_the_sign_bit(void)
{
    int best = -1;
    unsigned long at = 0;
    for (unsigned long i = LONG_MAX - 31UL; i < LONG_MAX + 33UL; i++) // expect: parallel
        if ((int)(i & 1) > best) {
            best = i & 1;
            at = i;
        }
    show((long)at);
}

static int set(int *t, int value) { return *t = value; }
static int get(const int *t) { return *t; }
static int first(int x, int y) { return x + 0 * y; }

static void order_of_arguments(void)
{
    int t = 0;
    for (int i = 0; i < 128; i++) // expect: depends (either argument may come first)
        a[i] += first(set(&t, i), get(&t));
    for (int i = 0; i < 128; i++) { // expect: parallel (then both see this iteration's value)
        t = 1;
        a[i] += first(set(&t, i), get(&t));
    }
    show(0);
}

static void first_in_its_block(void)
{
    int k = 0;
    for (int i = 0; i < 64; i++) { // expect: parallel (nothing may go above the pragma)
#pragma STDC FP_CONTRACT OFF
        a[i] += k;
        k += 2;
    }
    show(k);
}

const int *seen[64];

void with_statics(int *x, int *y)
{
    for (int i = 0; i < 64; i++) { // expect: unedited (a guard would make two of it)
        static const int one = 1;
        seen[i] = &one;
        y[i] += x[i] + one;
    }
    for (int i = 0; i < 64; i++) { // expect: safe (two of it would do no harm)
        static const int table[2] = {3, 4};
        y[i] += x[i] + table[i & 1];
    }
}

int main(void)
{
    volatile int low = -5, least = INT_MIN;
    starts(low);
    bounds(low, 20, least);
    ends(low + 5, low + 3, INT_MIN + 9L);
    steps(low + 35, low + 35, low + 9, low + 4);
    ties_past_the_sign_bit();
    order_of_arguments();
    first_in_its_block();
    with_statics(a, a + (low & 1));
    show(0);
    return 0;
}
