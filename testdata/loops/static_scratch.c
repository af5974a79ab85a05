// Work space that outlives the loop, and that no other code reads before it has filled it.
#include <stdio.h>
#include <stdlib.h>

enum { N = 40, M = 9 };

static long out[N];
static long line[M], row[M]; /* helpers name them */
static long passed[M];
static long shown[M];
static long half[M];
static long *heap, *named_heap, *shown_heap;

static void fill(long *work, int n, int seed)
{
    for (int k = 0; k < n; k++)
        work[k] = (seed + k) * k % 17;
}

static long folded(const long *work, int n)
{
    long sum = 0;
    for (int k = 0; k < n; k++)
        sum += work[k] * work[n - 1 - k];
    return sum;
}

static long by_name(int seed)
{
    static long own[M];
    fill(line, M, seed);
    fill(row, M, seed + 1);
    fill(own, M, seed + 2);
    return folded(line, M) - folded(row, M) * folded(own, M);
}

static long on_the_named_heap(int seed)
{
    fill(named_heap, M, seed);
    return folded(named_heap, M);
}

static long *never_allocated;

static long if_allocated(int seed)
{
    if (!never_allocated)
        return -seed;
    fill(never_allocated, M, seed);
    return folded(never_allocated, M);
}

static long shown_by_name(int seed)
{
    fill(shown, M, seed);
    return folded(shown, M);
}

static long half_filled(int seed)
{
    fill(half, seed % M + 1, seed);
    return folded(half, M);
}

static void statics(void)
{
    for (int i = 0; i < N; i++) // expect: guarded
        out[i] += by_name(i);
    for (int i = 0; i < N; i++) // expect: guarded
        out[i] += by_name(2 * i);
    for (int k = 0; k < M; k++) // expect: unedited (each thread would fill its own)
        line[k] = k;
    for (int i = 0; i < N; i++) { // expect: parallel
        fill(passed, M, i);
        out[i] += folded(passed, M);
    }
    for (int i = 0; i < N; i++) // expect: depends (it is read afterwards)
        out[i] += shown_by_name(i);
    for (int i = 0; i < N; i++) // expect: depends
        out[i] += half_filled(i);
}

static void heaps(void)
{
    for (int i = 0; i < N; i++) // expect: guarded
        out[i] += if_allocated(i);
    for (int i = 0; i < N; i++) { // expect: guarded
        fill(heap, M, i);
        out[i] += folded(heap, M);
    }
    for (int i = 0; i < N; i++) // expect: guarded
        out[i] += on_the_named_heap(i);
    for (int i = 0; i < N; i++) { // expect: depends (it is read afterwards)
        fill(shown_heap, M, i);
        out[i] += folded(shown_heap, M);
    }
}

static void lent(long *work, int n)
{
    for (int i = 0; i < N; i++) { // expect: safe
        fill(work, n, i);
        out[i] += folded(work, n);
    }
}

static void never_filled(long *work, int rounds, long length)
{
    for (int i = 0; i < N; i++) // expect: guarded (no thread may allocate that much)
        for (int round = 0; round < rounds; round++) {
            for (long k = 0; k < length; k++)
                work[k] = i + k;
            for (long k = 0; k < length; k++)
                out[i] += work[length - 1 - k];
        }
}

static void lent_and_read(long *work, int n)
{
    for (int i = 0; i < N; i++) { // expect: depends
        fill(work, n, i);
        out[i] += folded(work, n);
    }
}

static void under_two_names(long *work, int n)
{
    const long *same = work + 0;
    for (int i = 0; i < N; i++) { // expect: depends
        fill(work, n, i);
        out[i] += folded(same, n);
    }
}

static void before_the_start(int last)
{
    static long whole[M], pool[2 * M] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    long *middle = malloc(2 * M * sizeof *middle);
    fill(middle, 2 * M, 5);
    middle += last + 1;
    for (int i = 0; i < N; i++) { // expect: parallel (there is nothing before an array)
        fill(whole, last + 2, i);
        out[i] += whole[last];
    }
    for (int i = 0; i < N; i++) { // expect: depends
        fill(middle, last, i);
        out[i] += middle[last - 4] + pool[last];
    }
}

int main(int count, char **words)
{
    long *first = malloc(99 * sizeof *first), *second = malloc(99 * sizeof *second), third[99];
    (void)words;
    heap = malloc(M * sizeof *heap);
    named_heap = calloc(M, sizeof *heap);
    shown_heap = malloc(M * sizeof *heap);
    if (count > 1)
        never_allocated = malloc(M * sizeof *heap);
    statics();
    heaps();
    before_the_start(count + 1);
    lent(first, 20 + count);
    lent(first, count - 1);
    never_filled(first, count - 1, (long)count << 50);
    lent_and_read(second, 20 + count);
    under_two_names(third, 20 + count);
    printf("%ld %ld %ld %ld\n", folded(shown, M), shown_heap[3], second[5], on_the_named_heap(3) + by_name(4));
    for (int i = 0; i < N; i++)
        printf("%ld\n", out[i]);
    free(named_heap);
}
