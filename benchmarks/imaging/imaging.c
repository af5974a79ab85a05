/* Affine nests over images: a filter, a rotation, a change of basis, projections and a lookup by rows. */
#include <stdio.h>

#define SIDE 1200
#define BLOCK 330

static float image[SIDE][SIDE], result[SIDE][SIDE], kernel[7][7], by_row[SIDE], by_column[SIDE];
static double basis[BLOCK][BLOCK], patch[BLOCK][BLOCK], spectrum[BLOCK][BLOCK];

static void blur(int n, int reach)
{
    for (int y = 0; y < n - reach; y++)
        for (int x = 0; x < n - reach; x++)
            for (int down = 0; down < reach; down++)
                for (int right = 0; right < reach; right++)
                    result[y][x] += kernel[down][right] * image[y + down][x + right];
}

static void rotate(int n)
{
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            image[x][n - 1 - y] += 0.01f * result[y][x];
}

static void change_basis(int n)
{
    for (int u = 0; u < n; u++)
        for (int v = 0; v < n; v++) {
            spectrum[u][v] = 0;
            for (int at = 0; at < n; at++)
                spectrum[u][v] += basis[u][at] * patch[at][v];
        }
}

static void project(int n)
{
    for (int y = 0; y < n; y++) {
        for (int x = 0; x < n; x++)
            by_row[y] += image[y][x] / n;
        for (int x = 0; x < n; x++)
            by_column[x] += image[y][x] * by_row[y] / n;
    }
}

static void smear_down(int n)
{
    for (int x = 0; x < n; x++)
        for (int y = 1; y < n; y++)
            result[y][x] = 0.5f * (result[y][x] + result[y - 1][x]);
}

int main(void)
{
    for (int at = 0; at < SIDE * SIDE; at++)
        image[at / SIDE][at % SIDE] = at % 19;
    for (int at = 0; at < BLOCK * BLOCK; at++)
        basis[at / BLOCK][at % BLOCK] = patch[at % BLOCK][at / BLOCK] = kernel[at / 7 % 7][at % 7] = at % 11 / 64.0;
    blur(SIDE, 7);
    change_basis(BLOCK);
    for (int pass = 0; pass < 12; pass++) {
        rotate(SIDE);
        project(SIDE);
        smear_down(SIDE);
        printf("%.4g\n", by_column[pass]);
    }
    printf("%.4g %.7g\n", result[600][600], spectrum[99][99]);
    return 0;
}
