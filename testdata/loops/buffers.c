// Work space on the heap that every iteration fills before it reads it, beside its nearest unsafe twins.
#include <stdio.h>
#include <stdlib.h>

enum { N = 40 };

static long out[N], *kept;

static long folded(long *work, int n, int seed)
{
    long sum = 0;
    for (int k = 0; k < n; k++)
        work[k] = (seed + k) * k % 17;
    for (int k = 0; k < n; k++)
        sum += work[k] * work[n - 1 - k];
    return sum;
}

static void own(int n)
{
    long *work = malloc(n * sizeof *work), *other;
    other = (long *)calloc(n + 1, sizeof(long));
    if (!work || other == NULL)
        exit(1);
    for (int i = 0; i < N; i++) // expect: guarded
        out[i] += folded(work, n, i) + folded(other, n, i + 1);
    free(work);
    free(other);
}

static void size_is_hidden_by_the_header(void)
{
    const int length = 9;
    long *work = malloc(length * sizeof *work);
    for (int i = 0, length = 1; i < N; i++) // expect: safe (but not by the text of its size)
        out[i] += folded(work, 9, i) + length;
    free(work);
}

struct view {
    long *first;
};

static void address_is_kept_in_a_struct(int n)
{
    long *work = malloc(n * sizeof *work), row[9];
    struct view last = {NULL};
    for (int i = 0; i < N; i++) { // expect: depends
        const struct view own = {work};
        out[i] += folded(work, n, i);
        last = own;
    }
    out[3] += last.first[1];
    for (int i = 0; i < N; i++) { // expect: depends
        const struct view own = {row};
        out[i] += folded(row, 9, i);
        last = own;
    }
    out[4] += last.first[1];
    free(work);
}

static void read_afterwards(int n)
{
    long *work = malloc(n * sizeof *work);
    for (int i = 0; i < N; i++) // expect: depends
        out[i] += folded(work, n, i);
    out[0] += work[n - 1];
    free(work);
}

static void filled_in_part(int n)
{
    long *work = calloc(n, sizeof *work);
    for (int i = 0; i < N; i++) { // expect: depends
        out[i] += folded(work, i % 2 ? n : n - 1, i);
        out[i] += work[n - 1];
    }
    free(work);
}

static void size_changes(int n)
{
    const int length = n;
    long *work = malloc(n * sizeof *work);
    n = 1;
    for (int i = 0; i < N; i++) // expect: safe (but not by the text of its size)
        out[i] += folded(work, length, i) + n;
    free(work);
}

static void size_is_hidden(void)
{
    const int length = 9;
    long *work = malloc(length * sizeof *work);
    {
        const int length = 1;
        for (int i = 0; i < N; i++) // expect: safe (but not by the text of its size)
            out[i] += folded(work, 9, i) + length;
    }
    free(work);
}

static void address_is_kept(int n)
{
    long *work = malloc(n * sizeof *work), *last = NULL;
    for (int i = 0; i < N; i++) { // expect: depends
        out[i] += folded(work, n, i);
        last = work + 1;
    }
    out[1] += *last;
    free(work);
}

static void has_another_name(int n)
{
    long *work = malloc(n * sizeof *work);
    kept = work;
    for (int i = 0; i < N; i++) // expect: depends
        out[i] += folded(work, n, i);
    out[2] += kept[1];
    free(work);
}

int main(int count, char **words)
{
    const int n = 8 + count;
    long sum = words == NULL;
    own(n);
    size_is_hidden_by_the_header();
    address_is_kept_in_a_struct(n);
    read_afterwards(n);
    filled_in_part(n);
    size_changes(n);
    size_is_hidden();
    address_is_kept(n);
    has_another_name(n);
    for (int i = 0; i < N; i++)
        sum = (sum * 7 + out[i]) % 100003;
    printf("%ld\n", sum);
}
