/* Every kind of rewrite, run on no element, one, and many. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1000
#define MAX(a, b) ((a) > (b) ? (a) : (b))

struct stats { long count; double sum; int widest; };
struct pair { double x, y; };
struct node { struct node *next; double weight; };

static double value[N];
static int key[N];
static unsigned char byte[N];
static long large[100000];

static void note(struct stats *into, int k) { into->count++; into->sum += k; if (k > into->widest) into->widest = k; }
static struct pair add(struct pair a, struct pair b) { return (struct pair){a.x + b.x, a.y + b.y}; }
static void push(struct pair *p, double by) { p->x += by; p->y -= by; }

void in_memory(struct stats *s, const int *data, int n)
{
    for (int i = 0; i < n; i++) // expect: rewritten s->widest
        s->widest += data[i];
}

static void extremes(int n)
{
    double high = -INFINITY, low = NAN, any = 0;
    for (int i = 0; i < n; i++) { // expect: rewritten high,low,any
        if (key[i] > 5000 && value[i] > high)
            high = value[i];
        low = fmin(low, value[i]);
        any = MAX(any, key[i] * 0.5);
    }
    printf("%g %g %g\n", high, low, any);
}

static void winners(int n)
{
    double first = 1e9, last = 1e9;
    int at_first = -1, at_last = -1, best = 0;
    for (int i = 0; i < n; i++) // expect: rewritten first,at_first (ties go to the first)
        if (value[i] < first) {
            first = value[i];
            at_first = i;
        }
    for (int i = n - 1; i >= 0; i--) { // expect: rewritten last,at_last (downwards, ties go to the last)
        if (!(value[i] <= last))
            continue;
        at_last = i;
        last = value[i];
    }
    for (int i = 1; i < n; i++) // expect: rewritten best (by index alone)
        if (key[i] > key[best])
            best = i;
    printf("%g %d %g %d %d\n", first, at_first, last, at_last, best);
    for (int i = 1; i < n; i++) // expect: none (the index stored is not the one that won)
        if (key[i] > key[best])
            best = i - 1;
    first = 0;
    for (int i = 0; i < n; i++) // expect: serial (counts the records, which depends on the order)
        if (key[i] > first) {
            first = key[i];
            at_first++;
        }
    printf("%d %g %d\n", best, first, at_first);
}

static void flags(int n)
{
    int ok = 7, code = 3, all = 5;
    for (int i = 0; i < n; i++) { // expect: rewritten ok,code
        if (key[i] == 99)
            ok = 0;
        if (key[i] == 0)
            code = -4;
    }
    for (int i = 0; i < n; i++) // expect: rewritten all
        all = key[i] >= 0 && all;
    printf("%d %d %d\n", ok, code, all);
    for (int i = 0; i < n; i++) { // expect: none (two constants: the last one wins)
        if (key[i] % 7 == 0)
            code = 1;
        if (key[i] % 5 == 0)
            code = 2;
    }
    printf("%d\n", code);
}

static void histograms(int n, int *counts, int *by_byte)
{
    int small[4][4] = {{0}};
    for (int i = 0; i < n; i++) // expect: rewritten small (on the stack)
        small[key[i] % 4][i % 4]++;
    for (int i = 0; i < n; i++) // expect: rewritten large (on the heap)
        large[key[i] * 1000] += i;
    for (int i = 0; i < n; i++) // expect: rewritten counts (no known length: atomics)
        if (key[i] < 10) counts[key[i]] += 2;
    for (int i = 0; i < n; i++) // expect: rewritten by_byte (shorter than a byte can reach)
        by_byte[byte[i]]++;
    printf("%d %ld %d %d\n", small[0][0], large[37000], counts[0], by_byte[0]);
    for (int i = 0; i < n; i++) // expect: none (each element's old count is kept)
        byte[i] = (unsigned char)(counts[key[i] % 10]++ % 10);
}

static void records(int n)
{
    struct stats seen = {0, 0.5, -1};
    struct pair moved = {1, 2}, summed = {3, 4};
    double complex turned = 1;
    long double fine = 1;
    for (int i = 0; i < n; i++) // expect: rewritten seen.count,seen.sum,seen.widest
        note(&seen, key[i]);
    for (int i = 0; i < n; i++) // expect: rewritten moved.x,moved.y
        push(&moved, key[i]);
    for (int i = 0; i < n; i++) // expect: rewritten summed.x,summed.y
        summed = add(summed, (struct pair){key[i], i});
    for (int i = 0; i < n; i++) { // expect: rewritten turned,fine
        turned += 1 + 1e-5 * key[i] * I;
        fine += key[i];
    }
    printf("%ld %g %d %g %g\n", seen.count, seen.sum, seen.widest, moved.y, summed.y);
    printf("%.6f %.6f %Lg\n", creal(turned), cimag(turned), fine);
    for (int i = 0; i < n; i++) // expect: none (the members change places)
        summed = add((struct pair){summed.y, summed.x}, (struct pair){key[i], i});
    printf("%g\n", summed.x);
}

static void lists(int n)
{
    struct node *nodes = calloc(N, sizeof *nodes), *head = NULL, *p;
    double mass = 0;
    for (int i = 0; i < n; i++) {
        nodes[i] = (struct node){head, key[i]};
        head = &nodes[i];
    }
    for (p = head; p != NULL; p = p->next) { // expect: rewritten mass
        p->weight = sqrt(p->weight);
        mass += p->weight;
    }
    printf("%.6f %d\n", mass, p == NULL);
    p = head;
    while (p) { // expect: rewritten mass
        mass += p->weight;
        p = p->next;
    }
    for (p = head; p; p = p->next) // expect: none (writes the next node)
        if (p->next)
            p->next->weight += p->weight / 2;
    printf("%.6f %.6f\n", mass, nodes[0].weight);
    free(nodes);
}

static void narrowing(int n)
{
    unsigned char checksum = 1, peak = 0;
    long wide = 0;
    for (int i = 0; i < n; i++) // expect: rewritten checksum (wraps the same in any order)
        checksum += key[i];
    for (int i = 0; i < n; i++) // expect: none (the stored value wraps, the compared one does not)
        if (5 * key[i] > peak)
            peak = 5 * key[i];
    for (int i = 0; i < n; i++) // expect: none (the sum is cut short at each step)
        wide = (short)wide + 900 * key[i];
    printf("%d %d %ld\n", checksum, peak, wide);
}

static void counted_in_reals(int n)
{
    long count = 0, cut = 0, scaled = 1;
    for (int i = 0; i < n; i++) { // expect: rewritten count (only whole numbers are added)
        count += 1.0;
        count -= (double)(key[i] > 50);
    }
    for (int i = 0; i < n; i++) // expect: none (the fraction is cut off towards zero at each step)
        cut += key[i] - 49.5;
    for (int i = 0; i < n; i++) // expect: none
        scaled = fma(0.25, (double)(key[i] - 50), scaled);
    printf("%ld %ld %ld\n", count, cut, scaled);
}

static void flag_in_a_table(int n, int *seen, int slot, int wanted)
{
    for (int i = 0; i < n; i++) // expect: rewritten seen[slot] (need not exist unless it is set)
        if (i * 37 % 100 == wanted)
            seen[slot] = 3;
}

int main(void)
{
    const int sizes[] = {0, 1, N};
    int counts[10] = {0}, by_byte[10] = {0};
    for (int size = 0; size < 3; size++) {
        int n = sizes[size];
        struct stats s = {0, 0, 1};
        for (int i = 0; i < N; i++) {
            key[i] = i * 37 % 100;
            byte[i] = (unsigned char)(i % 10);
            value[i] = i % 50 == 3 ? NAN : key[i] % 9;
        }
        in_memory(n ? &s : NULL, key, n);
        in_memory(&s, &s.widest, n > 0);
        flag_in_a_table(n, NULL, size, -1), flag_in_a_table(n, counts, size, 74), counted_in_reals(n);
        printf("%d %d\n", s.widest, counts[size]);
        extremes(n), winners(n), flags(n), histograms(n, counts, by_byte), records(n), lists(n), narrowing(n);
    }
    return 0;
}
