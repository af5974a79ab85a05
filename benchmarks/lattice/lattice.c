/* Loops that need a rewrite: scattered sums, index lists, parts that keep their order, and a sweep. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SITES = 20000, BONDS = 60000, SIDE = 300 };

struct lattice { double *place, *force; int *from, *to, *order; };
static double plate[SIDE][SIDE];

static void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        exit(1);
    return memory;
}

static void stretch(struct lattice *it, int bonds)
{
    for (int b = 0; b < bonds; b++) {
        const double gap = it->place[it->from[b]] - it->place[it->to[b]], pull = gap / sqrt(1 + gap * gap);
        it->force[it->from[b]] -= pull;
        it->force[it->to[b]] += pull;
    }
}

static void attract(struct lattice *it, int sites, int reach)
{
    for (int s = 0; s < sites; s++)
        for (int k = 1; k < reach; k++) {
            const int other = it->order[(s + k) % sites];
            const double gap = it->place[s] - it->place[other], pull = 1e-2 * gap * exp(-gap * gap);
            it->force[s] -= pull;
            it->force[other] += pull;
        }
}

static void move(struct lattice *it, int sites)
{
    for (int s = 0; s < sites; s++)
        it->place[it->order[s]] += 1e-3 * tanh(it->force[it->order[s]]) * cos(s);
}

static double smoothed(const double *place, int sites, int terms)
{
    double level = 0;
    for (int s = 0; s < sites; s++) {
        double wave = 0;
        for (int k = 1; k <= terms; k++)
            wave += sin(k * place[s]) / k;
        level = 0.999 * level + wave;
    }
    return level;
}

static double mixed(double own, double around) { return own > around ? cbrt(own * around * around) : around; }

static void sweep(void)
{
    for (int y = 1; y < SIDE; y++)
        for (int x = 1; x < SIDE; x++)
            plate[y][x] = mixed(plate[y][x] + 0.1, sqrt(1 + plate[y - 1][x] * plate[y][x - 1] / 2));
}

int main(int argc, char **argv)
{
    const int sites = SITES + 1 - argc, bonds = BONDS + 1 - argc;
    struct lattice it = {zeroed(sites, sizeof(double)), zeroed(sites, sizeof(double)), zeroed(bonds, sizeof(int)),
                         zeroed(bonds, sizeof(int)), zeroed(sites, sizeof(int))};
    double level = 0;
    for (int s = 0; s < sites; s++) {
        it.place[s] = sin(s);
        it.order[s] = s;
    }
    for (int b = 0; b < bonds; b++) {
        it.from[b] = b / 3;
        it.to[b] = (b / 3 + 1 + b % 3 * 40) % sites;
    }
    for (int step = 0; step < 32; step++) {
        stretch(&it, bonds);
        attract(&it, sites, 8);
        move(&it, sites);
        level += smoothed(it.place, sites, 2) + 1e-3 * smoothed(it.place, sites / 100, 200);
        sweep();
    }
    printf("%.6g %.6g %.6g\n", level, it.place[77], plate[200][200]);
    return 0;
}
