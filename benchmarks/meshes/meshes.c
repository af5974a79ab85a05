/* Short loops inside time loops that are not affine: buffers change places, or a test ends the run. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double *field(int cells)
{
    double *values = malloc(cells * sizeof *values);
    if (!values)
        exit(1);
    for (int at = 0; at < cells; at++)
        values[at] = 1 + at % 37 / 37.0;
    return values;
}

static double diffuse_block(int n, int steps)
{
    double *old = field(n * n * n), *fresh = field(n * n * n);
    for (int step = 0; step < steps; step++) {
        for (int z = 1; z < n - 1; z++)
            for (int y = 1; y < n - 1; y++)
                for (int x = 1; x < n - 1; x++) {
                    int at = (z * n + y) * n + x;
                    fresh[at] = (old[at - 1] + old[at + 1] + old[at - n] + old[at + n] + old[at - n * n]
                                 + old[at + n * n]) / 6;
                }
        double *used = old;
        old = fresh;
        fresh = used;
    }
    return old[n * n * n / 2 + 99];
}

static double settle_plate(int n, int sweeps)
{
    double *old = field(n * n), *fresh = field(n * n), change = 1;
    for (int sweep = 0; sweep < sweeps && change > 1e-9; sweep++) {
        change = 0;
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) {
                fresh[y * n + x] = 0.25 * (old[y * n + x - 1] + old[y * n + x + 1] + old[(y - 1) * n + x]
                                           + old[(y + 1) * n + x]);
                change += fabs(fresh[y * n + x] - old[y * n + x]);
            }
        double *used = old;
        old = fresh;
        fresh = used;
    }
    return change;
}

static double react(int n, int steps)
{
    double *old = field(n * n), *fresh = field(n * n);
    for (int step = 0; step < steps; step++) {
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) {
                double here = old[y * n + x];
                fresh[y * n + x] = here + 0.1 * (old[(y - 1) * n + x] + old[y * n + x - 1] - 2 * here)
                                   + 0.01 * here * (1 - here);
            }
        double *used = old;
        old = fresh;
        fresh = used;
    }
    return old[n * n / 2 + 9];
}

#define NODES 30000
static int first[NODES + 1], joined[NODES * 24];

static double strongest_mode(int rounds)
{
    double *shape = field(NODES), *pull = field(NODES), length = 0;
    for (int node = 0; node < NODES; node++) {
        first[node + 1] = first[node] + 4 + node * 13 % 17;
        for (int edge = first[node]; edge < first[node + 1]; edge++)
            joined[edge] = (node + edge * 53 % 900) % NODES;
    }
    for (int round = 0; round < rounds; round++) {
        for (int node = 0; node < NODES; node++) {
            double sum = 0;
            for (int edge = first[node]; edge < first[node + 1]; edge++)
                sum += shape[joined[edge]];
            pull[node] = sum;
        }
        length = 0;
        for (int node = 0; node < NODES; node++)
            length += pull[node] * pull[node];
        for (int node = 0; node < NODES; node++)
            shape[node] = pull[node] / sqrt(length);
    }
    return length;
}

int main(void)
{
    double block = diffuse_block(70, 110), plate = settle_plate(300, 450), mixture = react(800, 100);
    printf("%.7g %.7g %.7g %.7g\n", block, plate, mixture, strongest_mode(160));
    return 0;
}
