// Sums in arrays of unknown length, which a copy that grows can hold, beside their nearest twins.
#include <stdio.h>
#include <stdlib.h>

enum { BONDS = 5000, ATOMS = 3000 };

struct atoms { double (*force)[3]; float *load; int *bonds; };
static int ends[BONDS][2];

static void pull(struct atoms *atoms, int n)
{
    for (int b = 0; b < n; b++) { // expect: rewritten atoms->force,atoms->load,atoms->bonds
        const int from = ends[b][0], to = ends[b][1];
        for (int m = 0; m < 3; m++) {
            atoms->force[from][m] -= 0.5 * (m + b % 7);
            atoms->force[to][m] += 0.5 * (m + b % 7);
        }
        atoms->load[to] += 0.25f;
        atoms->bonds[from]++;
        if (b % 3)
            --atoms->bonds[to];
    }
}

// The pointer is to the middle, and the elements lie too far apart for one copy.
static void far_apart(double *middle, int n, long stride)
{
    for (int b = 0; b < n; b++) // expect: rewritten middle
        middle[(ends[b][0] % 3 - 1) * stride + ends[b][1] % 5] += b;
}

// A copy would move under the outer update.
static void nested(double *sums, int n)
{
    for (int b = 0; b < n; b++) // expect: unwritable sums
        sums[ends[b][0]] += ({ sums[ends[b][1]] += 2; b % 4; });
}

int main(int argc, char **argv)
{
    const long stride = 20L << 20;
    struct atoms atoms = {calloc(ATOMS, sizeof *atoms.force), calloc(ATOMS, sizeof(float)), calloc(ATOMS, sizeof(int))};
    double *wide = calloc(2 * stride + 5, sizeof *wide), *sums = calloc(ATOMS, sizeof *sums);
    for (int b = 0; b < BONDS; b++) {
        ends[b][0] = (1500 + b * 37) % ATOMS;
        ends[b][1] = (b * b + 11) % ATOMS;
    }
    pull(&atoms, BONDS + 1 - argc);
    pull(&atoms, argc - 1);
    far_apart(wide + stride, BONDS + 1 - argc, stride);
    nested(sums, BONDS + 1 - argc);
    for (int a = 0; a < ATOMS; a += 7)
        printf("%g %g %d %g\n", atoms.force[a][a % 3], atoms.load[a], atoms.bonds[a], sums[a]);
    for (int k = 0; k < 15; k++)
        printf("%.0f\n", wide[k / 5 * stride + k % 5]);
    return 0;
}
