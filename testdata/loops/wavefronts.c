// Nests whose cells need those above and to the left, beside those that a wavefront would break.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N 45
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static long grid[N][N], cube[9][N][7], edge[N];
static double field[N][N];

static long mixed(long a, long b)
{
    return (a * 7 + b * 3 + 1) % 1009;
}

static void relax(int rows, int columns)
{
    int i, j, k;
    long work[3], kept = 0;
    for (i = 1; i < rows - 1; i++) // expect: swept
        for (j = 1; j < columns - 1; j++)
            grid[i][j] = mixed(grid[i - 1][j] + grid[i][j - 1], grid[i + 1][j] + grid[i][j + 1]);
    for (i = rows - 2; i >= 0; i--) { // expect: swept (downwards, with scratch space)
        for (j = columns - 2; j > 0; j--) {
            for (k = 0; k < 3; k++)
                work[k] = mixed(grid[i + 1][j + 1], k);
            if (work[0] % 5 == 0)
                continue;
            grid[i][j] = mixed(work[1] + grid[i][j + 1], work[2]);
        }
    }
    for (i = 1; i <= rows - 1; ++i) // expect: swept (the columns fall)
        for (j = columns - 2; j >= 0; --j)
            grid[i][j] = mixed(grid[i - 1][j + 1], grid[i][j + 1]);
    for (i = rows - 1; i >= 0; i--) // expect: parallel (it will rise, as the bands do)
        for (j = 0; j < columns; j++)
            grid[i][j] += i;
    for (i = rows - 1; i >= 0; i--) // expect: parallel (it must fall, since its last value is kept)
        for (j = 0; j < 2; j++)
            kept = grid[i][j];
    grid[0][0] += kept;
    for (k = 1; k < 9; k++) // expect: swept (three deep)
        for (i = 1; i < rows; i++)
            for (j = 1; j < 6; j++)
                cube[k][i][j] = mixed(cube[k - 1][i][j + 1] + cube[k][i - 1][j], cube[k][i][j - 1]);
}

static double residual(int n)
{
    double sum = 0, worst = 0;
    for (int i = 1; i < n - 1; i++) // expect: swept (with a sum)
        for (int j = 1; j < n - 1; j++) {
            double change = (field[i - 1][j] + field[i][j - 1] + field[i + 1][j] + field[i][j + 1]) / 4 + 1 - field[i][j];
            field[i][j] += 1.5 * change;
            sum += change * change;
        }
    for (int i = 1; i < n - 1; i++) // expect: swept (with a maximum)
        for (int j = 1; j < n - 1; j++) {
            double change = (field[i - 1][j] + field[i][j - 1]) / 2 - field[i][j];
            field[i][j] += change;
            worst = fmax(worst, fabs(change));
        }
    for (int i = 1; i < n - 1; i++) // expect: swept
        for (int j = 1; j < n - 1; j++) {
            double change = fabs((field[i - 1][j] + field[i][j - 1]) / 2 - field[i][j]);
            field[i][j] += change;
            if (change > worst)
                worst = change;
        }
    return sum + worst;
}

static int aligned(const char *a, const char *b, size_t n, size_t m)
{
    int *table = calloc((n + 1) * (m + 1), sizeof *table), **rows = malloc((n + 1) * sizeof *rows), best = 0;
    for (size_t i = 1; i <= n; i++) { // expect: swept (a flat table, whose rows have a start)
        const char letter = a[i - 1];
        int *row = table + i * (m + 1), *above = row - (m + 1);
        row[0] = (int)i % 3;
        for (size_t j = 1; j <= m; j++) {
            row[j] = MAX(above[j - 1] + (letter == b[j - 1] ? 2 : -1), MAX(above[j], row[j - 1]) - 1);
            if (row[j] > best)
                best = row[j];
        }
    }
    for (size_t i = 0; i <= n; i++)
        rows[i] = calloc(m + 1, sizeof **rows);
    for (int i = 1; i <= (int)n; i++) // expect: swept (rows of their own)
        for (int j = 1; j <= (int)m; j++)
            rows[i][j] = a[i - 1] == b[j - 1] ? rows[i - 1][j - 1] + 1 : MAX(rows[i - 1][j], rows[i][j - 1]);
    return 100 * best + rows[n][m];
}

static void flat(long *cells, int rows, int columns, int width)
{
    for (int i = 1; i < rows; i++) // expect: swept (if the columns fit in a row)
        for (int j = 1; j < columns; j++)
            cells[i * width + j] = mixed(cells[(i - 1) * width + j], cells[i * width + j - 1]);
}

static long twins(int n)
{
    long carried = 0;
    int last = 0;
    for (int i = 1; i < n; i++) // expect: missed (it needs a cell to the right in the row above)
        for (int j = 1; j < n - 1; j++)
            grid[i][j] = mixed(grid[i - 1][j + 1], grid[i][j - 1]);
    for (int i = 1; i < n - 1; i++) // expect: missed (it reads what the row below overwrites further left)
        for (int j = 1; j < n; j++)
            grid[i][j] = mixed(grid[i + 1][j - 1], grid[i][j - 1] + grid[i - 1][j]);
    for (int i = 1; i < n; i++) // expect: missed (the columns fall, and the cell above lies ahead)
        for (int j = n - 2; j >= 1; j--)
            grid[i][j] = mixed(grid[i - 1][j - 1], grid[i][j + 1]);
    for (int i = 1; i < n; i++) { // expect: missed (a variable of the row leads from cell to cell)
        long left = 0;
        for (int j = 0; j < n; j++)
            left = grid[i][j] = mixed(grid[i - 1][j], left);
    }
    for (int i = 1; i < n; i++) { // expect: missed (so does a private one)
        carried = i;
        for (int j = 0; j < n; j++)
            carried = grid[i][j] = mixed(grid[i - 1][j], carried);
    }
    for (int i = 1; i < n; i++) { // expect: missed (and one behind a pointer)
        long left = 0, *at = &left;
        for (int j = 1; j < n; j++)
            *at = grid[i][j] = mixed(grid[i - 1][j] + grid[i][j - 1], *at);
    }
    for (int i = 1; i < n; i++) { // expect: missed (a row starts from the sum of the cells above)
        edge[i] = edge[i - 1];
        for (int j = 1; j < n; j++) {
            grid[i][j] = mixed(grid[i - 1][j], grid[i][j - 1]);
            edge[i] += grid[i][j];
        }
    }
    for (int i = 1; i < n; i++) { // expect: missed (a row starts from the end of the last)
        grid[i][0] = grid[i - 1][n - 1];
        for (int j = 1; j < n; j++)
            grid[i][j] = mixed(grid[i - 1][j], grid[i][j - 1]);
    }
    for (int i = 1; i < n; i++) { // expect: missed (a later tile would read it anew)
        const long first = grid[i][1];
        for (int j = 1; j < n; j++)
            grid[i][j] = mixed(grid[i - 1][j] + first, grid[i][j - 1]);
    }
    for (int i = 1; i < n; i++) { // expect: missed (a later tile would lack the value)
        long first;
        edge[i] = first = i;
        for (int j = 1; j < n; j++)
            grid[i][j] = mixed(grid[i - 1][j] + first, grid[i][j - 1]);
    }
    for (int i = 1; i < n; i++) { // expect: missed (an array of the row leads from cell to cell, for some sizes)
        long ahead[2 * N] = {1, 1};
        for (int j = 1; j < N; j++) {
            grid[i][j] = mixed(grid[i - 1][j] + ahead[j], grid[i][j - 1]);
            ahead[j + n - N + 1] = j;
        }
    }
    long pair[2], counted = 0;
    for (int i = 1; i < n; i++) { // expect: missed (so does one that the row fills first)
        pair[0] = i;
        pair[1] = 1;
        for (int j = 1; j < n; j++) {
            grid[i][j] = mixed(grid[i - 1][j] + pair[n - N + 1], grid[i][j - 1]);
            pair[1] = j;
        }
    }
    for (int i = 1; i < n; i++) { // expect: missed (each tile would read the sum anew)
        long so_far = counted;
        for (int j = 1; j < n; j++) {
            grid[i][j] = mixed(grid[i - 1][j], grid[i][j - 1]);
            counted = so_far + j;
        }
    }
    printf("%ld\n", counted);
    for (int i = 1; i < n; i++) // expect: missed (no rectangle)
        for (int j = n - i; j < n; j++)
            grid[i][j] = mixed(grid[i - 1][j], grid[i][j - 1]);
    for (int i = 1; i < n; i++) // expect: missed (a row may end early)
        for (int j = 1; j < n; j++) {
            if (grid[i][j - 1] % 11 == 0)
                break;
            grid[i][j] = mixed(grid[i - 1][j], grid[i][j - 1]);
        }
    for (int i = 1; i < n; i++) // expect: missed (its index is read later)
        for (last = 1; last < n; last++)
            grid[i][last] = mixed(grid[i - 1][last], grid[i][last - 1]);
    for (int i = 1; i < n; i++) // expect: missed (the inner loop can take threads)
        for (int j = 0; j < n; j++)
            grid[i][j] = mixed(grid[i - 1][j], j);
    return last;
}

static void show(void)
{
    long sum = 0;
    for (int i = 0; i < N * N; i++)
        sum = (sum * 31 + grid[i / N][i % N] + cube[i % 9][i % N][i % 7]) % 1000003;
    printf("%ld\n", sum);
}

int main(int count, char **words)
{
    const int n = N - 1 + count, sizes[][2] = {{n, n}, {n, 3}, {2, n}, {n, -4}, {0, n}, {7, 9}};
    (void)words;
    for (int at = 0; at < 6; at++) {
        relax(sizes[at][0], sizes[at][1]);
        show();
    }
    printf("%.9g\n", residual(n));
    printf("%d\n", aligned("the quick brown fox jumps over it", "a lazy dog quickly jumps over the fox", 32 + count, 36 + count));
    flat(&grid[0][0], 9, n, n);
    flat(&grid[0][0], 4, n, n / 2);
    show();
    printf("%ld\n", twins(n));
    show();
}
