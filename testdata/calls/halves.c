// Sorts whose halves are proven apart by induction, and twins whose halves meet.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 700 };

static void by_length(int *v, int *spare, size_t n)
{
    if (n < 2)
        return;
    size_t h = n / 2, i = 0, j = h, k = 0;
    by_length(v, spare, h);
    by_length(v + h, spare + h, n - h);
    while (i < h && j < n)
        spare[k++] = v[i] <= v[j] ? v[i++] : v[j++];
    while (i < h)
        spare[k++] = v[i++];
    memcpy(v, spare, k * sizeof *v);
}

static void with_one_spare(int *v, int *spare, int n)
{
    if (n < 2)
        return;
    int h = n / 2;
    with_one_spare(v, spare, h);
    with_one_spare(v + h, spare, n - h);
    for (int i = 0; i < n; i++)
        spare[i] = v[n - 1 - i];
    memcpy(v, spare, n * sizeof *v);
}

static int helper[N + 1];

static void merge(int *v, int lo, int mid, int hi)
{
    int i = lo, j = mid + 1;
    for (int k = lo; k <= hi; k++)
        helper[k] = v[k];
    for (int k = lo; k <= hi; k++)
        if (i > mid)
            v[k] = helper[j++];
        else if (j > hi || helper[i] <= helper[j])
            v[k] = helper[i++];
        else
            v[k] = helper[j++];
}

static void by_ends(int *v, int lo, int hi)
{
    if (lo < hi) {
        int mid = lo + (hi - lo) / 2;
        by_ends(v, lo, mid);
        by_ends(v, mid + 1, hi);
        merge(v, lo, mid, hi);
    }
}

static void sharing_the_middle(int *v, int lo, int hi)
{
    if (lo + 1 < hi) {
        int mid = (lo + hi) / 2;
        sharing_the_middle(v, lo, mid);
        sharing_the_middle(v, mid, hi);
        merge(v, lo, mid, hi);
    }
}

static void swap(int *a, int *b)
{
    int kept = *a;
    *a = *b;
    *b = kept;
}

static int partition(int *v, int lo, int hi)
{
    int i = lo - 1;
    for (int j = lo; j < hi; j++)
        if (v[j] < v[hi])
            swap(&v[++i], &v[j]);
    swap(&v[i + 1], &v[hi]);
    return i + 1;
}

static void quick(int *v, int lo, int hi)
{
    if (lo >= hi)
        return;
    int p = partition(v, lo, hi);
    quick(v, lo, p - 1);
    quick(v, p + 1, hi);
}

static void one_too_far(int *v, int n)
{
    if (n < 2)
        return;
    one_too_far(v, n / 2);
    one_too_far(v + n / 2, n - n / 2);
    for (int i = 0; i < n; i++)
        v[i] = (v[i] + 3 * v[i + 1]) % 1009;
}

static void by_the_data(int *v, int n)
{
    if (n < 2)
        return;
    by_the_data(v, n / 2);
    by_the_data(v + n / 2, n - n / 2);
    v[v[0] & 1 ? n : 0] += 7;
}

static void to_and_fro(int *from, int *to, int lo, int hi)
{
    if (hi - lo < 2)
        return;
    int mid = (lo + hi) / 2, i = lo, j = mid;
    to_and_fro(to, from, lo, mid);
    to_and_fro(to, from, mid, hi);
    for (int k = lo; k < hi; k++)
        to[k] = i < mid && (j >= hi || from[i] <= from[j]) ? from[i++] : from[j++];
}

static int elsewhere[N + 1];

static void straying(int *v, int n)
{
    if (n < 2)
        return;
    straying(v, n / 2);
    straying(v + n / 2, n - n / 2);
    int *at = v;
    for (int i = 0; i < n; i++) {
        *at += i;
        at = elsewhere + i;
    }
}

static void stepping(int *v, int n)
{
    if (n < 2)
        return;
    stepping(v, n / 2);
    stepping(v + n / 2, n - n / 2);
    for (int i = 0; i < n; i++) {
        int at = i;
        if (i > 0)
            at--;
        v[at] = (v[at] + v[i]) % 1009;
    }
}

static void overstepping(int *v, int n)
{
    if (n < 2)
        return;
    overstepping(v, n / 2);
    overstepping(v + n / 2, n - n / 2);
    for (int i = 0; i < n; i++) {
        int at = i;
        if (i > 0)
            at++;
        v[at] = (v[at] + v[i]) % 1009;
    }
}

static int a[N + 1], b[N + 1];

static void next(void)
{
    unsigned long sum = 0;
    for (int i = 0; i <= N; i++) {
        sum = sum * 31 + a[i] + 7 * b[i];
        b[i] = a[i] = (i * 7919 + sum % 5) % 1009;
    }
    printf("%lu\n", sum);
}

int main(void)
{
    next();
    by_length(a, b, N); // expect: tasks
    next();
    with_one_spare(a, b, N); // expect: untasked
    next();
    by_ends(a, 0, N - 1); // expect: tasks
    next();
    sharing_the_middle(a, 0, N - 1); // expect: untasked
    next();
    quick(a, 0, N - 1); // expect: tasks
    next();
    one_too_far(a, N); // expect: untasked
    next();
    by_the_data(a, N); // expect: untasked
    next();
    to_and_fro(a, b, 0, N); // expect: tasks
    next();
    to_and_fro(a, a + 1, 0, N); // expect: tasks (its guard fails)
    next();
    straying(a, N); // expect: untasked (the pointer moves to another array)
    next();
    stepping(a, N); // expect: tasks
    next();
    overstepping(a, N); // expect: untasked
    next();
    return 0;
}
