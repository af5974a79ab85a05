// Sorts whose ranges are two pointers, or whose scans stop only at a sentinel, and twins whose halves meet.
#include <stdio.h>
#include <string.h>

enum { N = 700 };

static void crossing(int *v, int lo, int hi)
{
    int i = lo, j = hi, pivot = v[(lo + hi) / 2];
    while (i <= j) {
        while (v[i] < pivot)
            i++;
        while (v[j] > pivot)
            j--;
        if (i <= j) {
            int kept = v[i];
            v[i++] = v[j];
            v[j--] = kept;
        }
    }
    if (lo < j)
        crossing(v, lo, j);
    if (i < hi)
        crossing(v, i, hi);
}

static int split(int *v, int lo, int hi)
{
    int pivot = v[lo], i = lo - 1, j = hi + 1;
    for (;;) {
        do
            j--;
        while (v[j] > pivot);
        do
            i++;
        while (v[i] < pivot);
        if (i >= j)
            return j;
        int kept = v[i];
        v[i] = v[j];
        v[j] = kept;
    }
}

static void hoare(int *v, int lo, int hi)
{
    if (lo >= hi)
        return;
    int p = split(v, lo, hi);
    hoare(v, lo, p);
    hoare(v, p + 1, hi);
}

static void past_equals(int *v, int lo, int hi)
{
    if (lo >= hi)
        return;
    int i = lo, pivot = v[lo];
    for (int round = 0; round < 2; round++) {
        while (v[i] <= pivot)
            i++;
        v[lo] = i % 7;
    }
    past_equals(v, lo, (lo + hi) / 2);
    past_equals(v, (lo + hi) / 2 + 1, hi);
}

static void up_to_equals(int *v, int lo, int hi)
{
    if (lo >= hi)
        return;
    int i = lo, pivot = v[hi];
    for (int round = 0; round < 2; round++) {
        while (v[i] < pivot)
            i++;
        if (lo < i)
            v[lo] = i % 7;
    }
    up_to_equals(v, lo, (lo + hi) / 2);
    up_to_equals(v, (lo + hi) / 2 + 1, hi);
}

static void losing_its_sentinel(int *v, int lo, int hi)
{
    if (lo >= hi)
        return;
    int i = lo, pivot = v[hi];
    for (int round = 0; round < 2; round++) {
        while (v[i] < pivot)
            i++;
        v[i] = i < N ? i % 7 : v[i];
    }
    losing_its_sentinel(v, lo, (lo + hi) / 2);
    losing_its_sentinel(v, (lo + hi) / 2 + 1, hi);
}

static void between(int *first, int *last, int *spare)
{
    if (last - first < 2)
        return;
    int *middle = first + (last - first) / 2, *a = first, *b = middle, *out = spare;
    between(first, middle, spare);
    between(middle, last, spare + (middle - first));
    while (a < middle && b < last)
        *out++ = *a <= *b ? *a++ : *b++;
    while (a < middle)
        *out++ = *a++;
    memcpy(first, spare, (out - spare) * sizeof *out);
}

static void including_the_end(int *first, int *last)
{
    if (last - first < 2)
        return;
    int *middle = first + (last - first) / 2;
    including_the_end(first, middle);
    including_the_end(middle, last);
    for (int *at = first; at < last; at++)
        at[1] = (at[0] + at[1]) % 1009;
}

static void told_by_the_data(int *first, int *last)
{
    if (last - first < 2)
        return;
    int *middle = first + (last - first) / 2;
    told_by_the_data(first, middle);
    if (*first % 2)
        told_by_the_data(middle, last);
    *first += last[-1];
}

int smallest = 8;

static void reverse(int *low, int *high)
{
    if (low >= high)
        return;
    int kept = *low;
    *low = *high + 1;
    *high = kept;
    reverse(low + 1, high - 1);
}

// Its last line keeps to the range only because `smallest` is not small.
static void by_a_setting(int *v, long n)
{
    if (n < smallest) {
        reverse(v, v + n - 1);
        return;
    }
    by_a_setting(v, n / 2);
    by_a_setting(v + n / 2, n - n / 2);
    v[3] += v[0];
}

static void reversing_too_much(int *v, long n)
{
    if (n < smallest) {
        reverse(v, v + n);
        return;
    }
    reversing_too_much(v, n / 2);
    reversing_too_much(v + n / 2, n - n / 2);
}

static int a[N + 9], b[N + 9];

static void next(void)
{
    unsigned long sum = 0;
    for (int i = 0; i <= N; i++) {
        sum = sum * 31 + a[i] + 7 * b[i];
        b[i] = a[i] = (i * 7919 + sum % 5) % 1009;
    }
    a[N] = 5000;
    printf("%lu\n", sum);
}

int main(void)
{
    next();
    crossing(a, 0, N - 1); // expect: tasks
    next();
    hoare(a, 0, N - 1); // expect: tasks
    next();
    past_equals(a, 0, N - 1); // expect: untasked (the pivot does not stop the scan)
    next();
    up_to_equals(a, 0, N - 1); // expect: tasks
    next();
    losing_its_sentinel(a, 0, N - 1); // expect: untasked
    next();
    between(a, a + N, b); // expect: tasks
    next();
    between(a, a + 300, a + 299); // expect: tasks (its guard fails)
    next();
    including_the_end(a, a + N); // expect: untasked
    next();
    told_by_the_data(a, a + N); // expect: untasked (the test reads what the first call writes)
    next();
    by_a_setting(a, N); // expect: tasks
    next();
    smallest = 2;
    by_a_setting(a, N); // expect: tasks (its guard fails)
    next();
    reversing_too_much(a, N); // expect: untasked
    next();
    return 0;
}
