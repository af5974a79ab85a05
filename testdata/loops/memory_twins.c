/* Each way to prove memory apart, beside its nearest unsafe twin. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 60
static double grid[N][N], line[4 * N * N];
static unsigned seed = 1;

static void *checked(size_t bytes)
{
    void *block = calloc(bytes, 1);
    if (!block)
        abort();
    return block;
}

static void show(const double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum = 0.5 * sum + values[i] * (i % 7 + 1) + values[i / 2];
    printf("%.6f\n", sum);
}

static void refill(void)
{
    for (int i = 0; i < 4 * N * N; i++)
        line[i] = grid[i / N % N][i % N] = (seed = seed * 69069u + 1) % 97;
}

static void own_rows(int n)
{
    double **rows = checked(n * sizeof *rows);
    for (int i = 0; i < n; i++) // expect: parallel (each row is a new block)
        rows[i] = checked(n * sizeof **rows);
    for (int i = 0; i < n; i++) // expect: parallel (rows come from distinct allocations)
        for (int j = 0; j < n; j++)
            rows[i][j] += i - j;
    for (int i = 1; i < n; i++) // expect: serial (reads the row before)
        for (int j = 0; j < n; j++)
            rows[i][j] += rows[i - 1][j];
    show(rows[n - 1], n);
}

static void repeated_row(int n)
{
    double **rows = checked(n * sizeof *rows);
    for (int i = 0; i < n; i++)
        rows[i] = checked(n * sizeof **rows);
    rows[n - 1] = rows[0];
    for (int i = 0; i < n; i++) // expect: depends (one row is listed twice)
        for (int j = 0; j < n; j++)
            rows[i][j] = 0.5 * rows[i][j] + i;
    show(rows[0], n);
}

static void swapped(int n)
{
    double *old = checked(n * sizeof *old), *new = checked(n * sizeof *new);
    old[n / 2] = 1;
    for (int step = 0; step < 4; step++) { // expect: serial (each step reads the last)
        for (int i = 1; i < n - 1; i++) // expect: parallel (a swap keeps the two apart)
            new[i] = old[i - 1] + old[i + 1];
        double *spare = old;
        old = new;
        new = spare;
    }
    show(old, n);
}

static void overwritten(int n)
{
    double *old = checked(n * sizeof *old), *new = checked(n * sizeof *new);
    old[n / 2] = 1;
    for (int step = 0; step < 4; step++) {
        for (int i = 1; i < n - 1; i++) // expect: depends (after one step they are the same)
            new[i] = old[i - 1] + old[i + 1];
        old = new;
    }
    show(old, n);
}

void cube(double *cells, int nx, int ny, int nz)
{
    for (int i = 0; i < nx; i++) // expect: parallel (three linearized dimensions)
        for (int j = 0; j < ny; j++)
            for (int k = 0; k < nz; k++)
                cells[(i * ny + j) * nz + k] += i + j;
    for (int i = 0; i < nx; i++) // expect: depends (the strides are exchanged)
        for (int j = 0; j < ny; j++)
            for (int k = 0; k < nz; k++)
                cells[(i * nz + j) * nz + k] = 0.5 * cells[(i * nz + j) * nz + k] + i;
}

void variable_length(int n, int m, double table[n][m])
{
    for (int i = 0; i < n; i++) // expect: parallel (stays in its row)
        for (int j = 1; j < m; j++)
            table[i][j] += table[i][j - 1];
    for (int i = 1; i < n; i++) // expect: serial (j - 1 leaves the row)
        for (int j = 0; j < m; j++)
            table[i][j] = 0.5 * table[i][j - 1];
}

void wide_rows(int columns)
{
    for (int i = 0; i < N - 1; i++) // expect: depends (columns may exceed the row)
        for (int j = 0; j < columns; j++)
            grid[i][j] = 0.5 * grid[i][j] + i;
}

void unsigned_image(double *pixels, unsigned width, unsigned height)
{
    for (unsigned y = 0; y < height; y++) // expect: safe (unless y * width wraps)
        for (unsigned x = 0; x < width; x++)
            pixels[y * width + x] += x;
}

static void wrapping_stride(void)
{
    for (unsigned i = 0; i < 8; i++) // expect: serial (i << 31 comes back to 0)
        line[(i << 31) / 0x10000000u] = i;
}

static void wrapping_test(void)
{
    for (size_t i = 0; i < N; i++) // expect: serial (i - 1 is huge when i is 0)
        if (i - 1 >= N)
            line[5] = -1;
        else
            line[i] += 1;
}

static void blocks(void)
{
    for (int b = 0; b < N; b++) // expect: parallel (memcpy fills its own block)
        memcpy(&line[b * N], grid[b], sizeof grid[b]);
    for (int b = 0; b < N - 1; b++) // expect: serial (one element too many)
        memcpy(&line[b * N], grid[b], sizeof grid[b] + sizeof(double));
}

static void tiles(int n)
{
    for (int start = 0; start < n; start += 16) // expect: parallel (a tile ends where the next begins)
        for (int i = start; i < (start + 16 < n ? start + 16 : n); i++)
            line[i] += start;
    for (int start = 0; start < n; start += 16) // expect: serial (tiles overlap by one)
        for (int i = start; i < (start + 17 < n ? start + 17 : n); i++)
            line[i] = 0.5 * line[i] + start;
}

static void parity(int n)
{
    for (int i = 1; i < n; i++) // expect: parallel (writes even elements, reads odd ones)
        if (i % 2 == 0)
            line[i] = line[i - 1] + line[i + 1];
    for (int i = 2; i < n; i++) // expect: serial (reads an even one)
        if (i % 2 == 0)
            line[i] = line[i - 2] + line[i + 1];
}

struct view { int count; int *items; };

void clear(struct view *view)
{
    for (int i = 0; i < view->count; i++) // expect: depends (items may hold count itself)
        view->items[i] = 2;
}

int main(void)
{
    int items[8] = {0};
    struct view outside = {8, items}, inside = {3, 0};
    inside.items = &inside.count;
    own_rows(N), repeated_row(N), swapped(N), overwritten(N);
    refill(), cube(line, 5, 6, 7), cube(line, 5, 9, 4), show(line, 400);
    refill(), variable_length(N, N, grid), show(grid[N - 1], N);
    refill(), wide_rows(N), wide_rows(N + 9), show(grid[N - 2], N);
    refill(), unsigned_image(line, N, N), wrapping_stride(), wrapping_test(), show(line, N);
    refill(), blocks(), tiles(100), parity(100), show(line, 100);
    clear(&outside), inside.count = 1, clear(&inside);
    printf("%d %d\n", items[7], inside.count);
    return 0;
}
