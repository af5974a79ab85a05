/* Loops that may lose iterations, each beside a twin that may not. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 64
struct tally { double mass; long count; };

static double coin(void) { return rand() < 0; }
static double chatty(void) { double drawn = rand() < 0; printf("%g", drawn); return drawn; }
static int twice(int value) { return 2 * value; }

static void sums(struct tally *tally)
{
    double total = 5;
    int hits = 0, used = 0, bins[4] = {1, 0, 0, 0}, table[2 * N + 1] = {0}, i;
    for (i = 0; i < N; i++) { // expect: skippable
        total += i / 4;
        hits += i < 16;
        tally->mass += 0.5;
        bins[i / 16]++;
    }
    printf("%d\n", i);
    for (i = N - 1; i >= 0; i--) // expect: skippable
        total += coin() + 1;
    for (i = 0; i < N; i++) // expect: kept (input or output)
        total += chatty();
    for (i = 0; i < N; i++) // expect: kept (an index)
        used += i % 2;
    printf("%g %d %g %d %d %d\n", total, hits, tally->mass, bins[0], bins[3], table[twice(used)]);
}

static void arrays(void)
{
    double *level = malloc(N * sizeof *level), *some = malloc(N * sizeof *some), *rows[N], grid[4];
    int *order = malloc(N * sizeof *order), *shade = malloc(N * sizeof *shade);
    for (int i = 0; i < N; i++) { // expect: skippable
        level[i] = i / 4;
        shade[N - 1 - i] = i / 8;
    }
    for (int i = 0; i < N; i++) // expect: kept (uninitialised)
        if (i % 2)
            some[i] = i;
    for (int i = 0; i < N; i++) // expect: kept (an index)
        order[i] = N - 1 - i;
    for (int i = 0; i < N; i++) // expect: kept (a pointer)
        rows[i] = level + i;
    for (int sweep = 0; sweep < N; sweep++) // expect: skippable
        for (int k = 0; k < 4; k++)
            grid[k] = level[8 * k];
    for (int row = 0; row < 8; row++) // expect: kept (uninitialised)
        for (int k = 0; k < 4; k++)
            some[8 * row + 2 * k] = row;
    printf("%g %g %d %g %g %g\n", level[order[2]], some[9], shade[1], *rows[7], grid[3], some[62]);
    for (int i = 0; i < N; i++) // expect: kept (allocates)
        rows[i] = malloc(8);
    for (int i = 0; i < N; i++) // expect: kept (releases)
        free(rows[i]);
}

static void seldom(double weight, int slot)
{
    double *fresh = malloc(N * sizeof *fresh), last, change = 0, slots[4] = {0}, total = 0;
    for (int i = 0; i < N; i++) // expect: skippable
        fresh[i] = (weight != 0 ? weight * fresh[i] : 0) + i / 4;
    for (int i = 0; i < N; i++) { // expect: kept (uninitialised)
        if (i > 0)
            change += fresh[i] - last;
        last = fresh[i];
    }
    for (int i = 0; i < N; i++) { // expect: skippable
        total += 1;
        if (slot < 4)
            slots[slot] += 1;
    }
    printf("%g %g %g %g\n", fresh[6], change, total, slots[0]);
}

static void steering(FILE *sink)
{
    static int keep[N], drawn[N], copied[N], kept[N];
    int bound = 0, length = 0, count = 0, divisor = 0, used = 0;
    for (int i = 0; i < N; i++) // expect: kept (an index)
        keep[i] = i % 2;
    for (int i = 0; i < N; i++) // expect: kept (an index)
        drawn[i] = i;
    for (int i = 0; i < N; i++) // expect: kept (a bound)
        bound += i % 2;
    for (int i = 0; i < N; i++) // expect: kept (a size)
        length += i % 2;
    for (int i = 0; i < N; i++) // expect: kept (a size)
        count += i % 2;
    for (int i = 0; i < N; i++) // expect: kept (a size)
        divisor += i == 1;
    char text[length];
    memcpy(copied, drawn, sizeof drawn);
    for (int i = 0;; i++) {
        if (i == bound)
            break;
        if (keep[i])
            kept[used++] = text[i] = 1;
    }
    fwrite(kept, 1, count, sink);
    printf("%d\n", kept[copied[3]] / divisor);
}

int main(void)
{
    struct tally tally = {1, 0};
    sums(&tally), arrays(), seldom(0, 100000000), steering(tmpfile());
    return 0;
}
