/* Grids that step through time: explicit, in place, one-dimensional, and a dynamic programme. */
#include <stdio.h>

#define SIDE 700
#define CELLS 12000

static double dye[SIDE][SIDE], flux[SIDE][SIDE], pressure[SIDE][SIDE], rope[CELLS], speed[CELLS];
static int cost[4 * SIDE][4 * SIDE];

static void advect(int n, int steps)
{
    for (int step = 0; step < steps; step++) {
        for (int y = 1; y < n; y++)
            for (int x = 1; x < n; x++)
                flux[y][x] = 0.3 * (dye[y][x] - dye[y][x - 1]) + 0.2 * (dye[y][x] - dye[y - 1][x]);
        for (int y = 1; y < n; y++)
            for (int x = 1; x < n; x++)
                dye[y][x] -= flux[y][x];
    }
}

static void over_relax(int n, int sweeps)
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                pressure[y][x] = 0.375 * (pressure[y - 1][x] + pressure[y][x - 1] + pressure[y][x + 1]
                                          + pressure[y + 1][x]) - 0.5 * pressure[y][x];
}

static void pluck(int n, int steps)
{
    for (int step = 0; step < steps; step++) {
        for (int x = 1; x < n - 1; x++)
            speed[x] += 0.2 * (rope[x - 1] - 2 * rope[x] + rope[x + 1]);
        for (int x = 1; x < n - 1; x++)
            rope[x] += speed[x];
    }
}

static void align(int n)
{
    for (int a = 1; a < n; a++)
        for (int b = 1; b < n; b++) {
            int gap = (cost[a - 1][b] < cost[a][b - 1] ? cost[a - 1][b] : cost[a][b - 1]) + 2;
            int match = cost[a - 1][b - 1] + (a * 7 % 5 != b * 3 % 5);
            cost[a][b] = gap < match ? gap : match;
        }
}

int main(void)
{
    for (int at = 0; at < SIDE * SIDE; at++)
        dye[at / SIDE][at % SIDE] = pressure[at % SIDE][at / SIDE] = rope[at % CELLS] = 1 + at % 29;
    advect(SIDE, 70);
    over_relax(SIDE, 16);
    pluck(CELLS, 4000);
    align(4 * SIDE);
    printf("%.8g %.8g %.8g %d\n", dye[350][350], pressure[350][350], rope[99], cost[2500][2700]);
    return 0;
}
