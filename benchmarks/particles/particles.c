/* Loops that only a directive can help: even, uneven, scattered and fine-grained. */
#include <math.h>
#include <stdio.h>

#define COUNT 3000
#define LINKS 40

static double position[COUNT], potential[COUNT], next[COUNT];
static int neighbour[COUNT * LINKS], first[COUNT + 1], escape[200][200];

static double softened(double distance) { return 1 / (0.01 + distance * distance); }

static int orbit(double re, double im)
{
    double x = 0, y = 0;
    int steps = 0;
    while (steps < 900 && x * x + y * y < 4) {
        double turned = x * x - y * y + re;
        y = 2 * x * y + im;
        x = turned;
        steps++;
    }
    return steps;
}

int main(void)
{
    double energy = 0;
    long bins[64] = {0};
    for (int p = 0; p < COUNT; p++) {
        position[p] = sin(p);
        first[p + 1] = first[p] + 1 + p * 7 % LINKS;
        for (int link = first[p]; link < first[p + 1]; link++)
            neighbour[link] = link * 31 % COUNT;
    }
    for (int p = 0; p < COUNT; p++)
        for (int q = 0; q < p; q++)
            energy += exp(-fabs(position[p] - position[q]));
    for (int p = 0; p < COUNT; p++) {
        double sum = 0;
        for (int q = 0; q < COUNT; q++)
            sum += softened(position[p] - position[q]) + softened(position[p] + position[q]);
        potential[p] = sum;
    }
    for (int row = 0; row < 200; row++)
        for (int column = 0; column < 200; column++)
            escape[row][column] = orbit(column / 80.0 - 2, row / 180.0);
    for (long draw = 0; draw < 1500000; draw++)
        bins[(int)(31.9 * (1 + cos(0.001 * draw)))]++;
    for (int step = 0; step < 500; step++) {
        for (int p = 0; p < COUNT; p++) {
            double sum = 0;
            for (int link = first[p]; link < first[p + 1]; link++)
                sum += potential[neighbour[link]];
            next[p] = sum / (first[p + 1] - first[p]);
        }
        for (int p = 0; p < COUNT; p++)
            potential[p] = (potential[p] + next[p]) / 2;
    }
    printf("%.7g %.7g %d %ld\n", energy, potential[17], escape[60][130], bins[20]);
    return 0;
}
