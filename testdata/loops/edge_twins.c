// What lies just outside a loop's iterations: the last test, the index after a search, and the init.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 200
static int a[4 * N];

static int hidden(int value)
{
    volatile int copy = value;
    return copy;
}

static void show(void)
{
    unsigned hash = 0;
    for (int i = 0; i < 4 * N; i++)
        hash = hash * 31 + (unsigned)a[i], a[i] = i * 37 % 100;
    printf("%u\n", hash);
}

static void bins(int *counts, const int *edges, int m, int n)
{
    for (int i = 0; i < n; i++) { // expect: safe (with the bin past the last edge)
        int j;
        for (j = 0; j < m; j++)
            if (a[i] < edges[j])
                break;
        counts[j]++;
    }
}

static void past_the_search(int *x, int *w, int m, int n)
{
    for (int i = 0; i < n; i++) { // expect: depends
        int j;
        for (j = 0; j < m; j++)
            if (w[j] > 1000)
                break;
        x[i] = w[j] + 1;
    }
}

static int put(int *p, int j) { return p[j] = p[j] * 3 + j, j < 2; }
static void in_the_test(int *p) { for (int j = 0; put(p, j); j++); }
static void in_the_body(int *p) { for (int j = 0; j < 2; j++) put(p, j); }
static void first_only(int *p) { put(p, 0); }

static void lag_from_the_init(int *x, int *y, int n)
{
    int i, lag;
    for (*x = 1, lag = *y, i = 0; i < n; i++) // expect: depends
        a[i] = a[i + lag] + 1;
}

static void lag_before_the_init(int *x, int *y, int n)
{
    int i, lag;
    for (lag = *y, *x = 1, i = 0; i < n; i++) // expect: safe
        a[i] = a[i + lag] + 1;
}

struct Shift { int by; };
struct Table { int columns; struct Shift *shift; };

static void maybe_unset(struct Table *table, int n)
{
    for (int i = 0; i < n; i++) // expect: safe (the guard reads `shift` only if there are columns)
        for (int j = 0; j < table->columns; j++)
            a[i] += a[i + table->shift->by];
}

int main(void)
{
    int n = hidden(N), edges[4] = {20, 40, 60, 80}, *counts = calloc(5, sizeof *counts), lag = 0;
    show(), bins(counts, edges, hidden(4), n), printf("%d %d\n", counts[0], counts[4]);
    past_the_search(a + 4, a, hidden(4), n), show();
    void (*wide)(int *) = n ? in_the_test : first_only, (*narrow)(int *) = n ? in_the_body : first_only;
    for (int i = 0; i < n; i++) // expect: depends
        wide(a + 2 * i);
    for (int i = 0; i < n; i++) // expect: parallel
        narrow(a + 2 * i);
    show(), lag_from_the_init(&lag, &lag, n), show(), lag_before_the_init(&lag, &lag, n), show();
    struct Table *table = memset(malloc(sizeof *table), 0x55, sizeof *table);
    table->columns = hidden(0), maybe_unset(table, n);
    *table = (struct Table){1, &(struct Shift){hidden(300)}}, maybe_unset(table, n), show();
    free(counts), free(table);
    return 0;
}
