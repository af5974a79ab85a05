// Loops that are safe for some data, which an inspection looks at first. Each runs on data of both kinds.
#include <stdio.h>
#include <stdlib.h>

enum { N = 60, SLOTS = 4 };

static long cell[N * SLOTS + 9], grid[N * 5];
static int rising[N + 1], shuffled[N + 1], repeated[N + 1], counts[N], overfull[N], starts[N + 1], tangled[N + 1];
static double level[N];

static long stirred(long value, int by)
{
    for (int k = 0; k < 5; k++)
        value = (value * 7 + by + k) % 1009;
    return value;
}

static void through_a_list(const int *list, int n)
{
    for (int i = 0; i < n; i++) // expect: guarded
        cell[list[i]] = stirred(cell[list[i]], i);
    for (int i = n - 1; i >= 0; i--) // expect: guarded
        cell[list[i]] = stirred(cell[list[i]], i);
    for (int i = 1; i < n; i += 3) // expect: guarded
        cell[list[i]] = stirred(cell[list[i]], i);
    for (int i = 0; i < n; i++) // expect: missed (it reads the next iteration's element)
        cell[list[i]] = stirred(cell[list[i + 1]], i);
    for (int i = 0; i < n; i++) // expect: guarded (the parts are two long, so they must rise by two)
        cell[list[i]] = stirred(cell[list[i] + 1], i);
    for (int i = 0; i < n; i++) // expect: missed (it reads what the list does not name)
        cell[list[i]] = stirred(cell[i], i);
}

static void list_is_changed(int *list)
{
    for (int i = 0; i < N - 1; i++) { // expect: missed
        cell[list[i]] = stirred(cell[list[i]], i);
        list[i + 1] = list[i + 1] / 2;
    }
}

static void skipping(const int *list, int valid)
{
    for (int i = 0; i < N; i++) { // expect: guarded (the list is short, and has gaps)
        if (i >= valid || list[i] % 5 == 0)
            continue;
        cell[list[i]] = stirred(cell[list[i]], i);
    }
}

static void rows(const int *list, int width)
{
    for (int i = 0; i < N; i++) // expect: guarded (the list need not exist where the rows are empty)
        for (int j = 0; j < width; j++)
            grid[list[i] * width + j] = stirred(grid[list[i] * width + j], i + j);
}

static void cut_from_a_block(int distance, int width)
{
    long *rows[N];
    for (int i = 0; i < N; i++)
        rows[i] = grid + i * distance;
    for (int i = 0; i < N; i++) // expect: guarded
        for (int j = 0; j < width; j++)
            rows[i][j] = stirred(rows[i][j], i + j);
    for (int i = 1; i < N; i++) // expect: missed (it reads the row before)
        for (int j = 0; j < width; j++)
            rows[i][j] = stirred(rows[i - 1][j], i + j);
    for (int i = 0; i < N; i++) // expect: missed (it reads the block itself)
        for (int j = 0; j < width; j++)
            rows[i][j] = stirred(grid[j], i + j);
}

static void in_slots(const int *used)
{
    for (int p = 0; p < N; p++) // expect: guarded
        for (int t = p * SLOTS; t < p * SLOTS + used[p]; t++)
            cell[t] = stirred(cell[t], p);
}

static void between_offsets(const int *offsets)
{
    for (int p = 0; p < N; p++) // expect: guarded
        for (int t = offsets[p]; t < offsets[p + 1]; t++)
            cell[t] = stirred(cell[t], p);
    for (int p = 0; p < N; p++) // expect: missed (every part starts at the same place)
        for (int t = 0; t < offsets[p + 1]; t++)
            cell[t] = stirred(cell[t], p);
}

static void turned(int n, int by, int places)
{
    for (int i = 0; i < n; i++) // expect: guarded
        cell[(i + by) % places] = stirred(cell[(i + by) % places], i);
}

static void hashed(unsigned long factor)
{
    for (int i = 0; i < N; i++) // expect: guarded (the product wraps)
        cell[(shuffled[i] * factor + 7) % 128] = stirred(cell[(shuffled[i] * factor + 7) % 128], i);
}

static long checked(double value, int at)
{
    if (value < -1.5) {
        printf("bad value at %d\n", at);
        exit(0);
    }
    return stirred((long)value, at);
}

static int returns_a_code(const int *list, int n)
{
    for (int i = 0; i < n; i++) { // expect: guarded
        if (list[i] == 7)
            return i;
        cell[i] = stirred(cell[i], list[i]);
    }
    for (int i = 0; i < N; i++) // expect: guarded
        for (int j = 0; j < 5; j++) {
            if (list[i] * j == 100)
                goto failed;
            grid[i * 5 + j] = stirred(grid[i * 5 + j], j);
        }
    for (int i = 0; i < N; i++) { // expect: serial (the test reads what the loop computes)
        cell[i] = stirred(cell[i], i);
        if (cell[i] == 500)
            return -i;
    }
    return 0;
failed:
    return -1;
}

static int too_far(const long *values, long n)
{
    for (int i = 0; i < N; i++) { // expect: serial (as a sum, the test would overflow)
        if (values[i] > n - i)
            return i;
        cell[i] = stirred(cell[i], i);
    }
    return -1;
}

static void warns(int mode)
{
    for (int i = 0; i < N; i++) { // expect: guarded
        switch (counts[i] + mode) {
        case 0: case 1: case 2: case 3: case 4:
            cell[i] = stirred(cell[i], 1);
            break;
        default:
            fprintf(stderr, "odd count at %d\n", i);
        }
    }
    for (int i = 0; i < N; i++) { // expect: serial (what it prints is its result)
        cell[i] = stirred(cell[i], 2);
        if (counts[i] == 3)
            printf("%d\n", i);
    }
}

static void show(void)
{
    long sum = 0;
    for (int i = 0; i < N * SLOTS; i++)
        sum = (sum * 31 + cell[i] + 3 * grid[i]) % 1000003;
    printf("%ld\n", sum);
}

static void fails(void)
{
    for (int i = 0; i < N; i++) // expect: guarded
        cell[i] += checked(level[i], i);
}

int main(int count, char **words)
{
    int *few = malloc(9 * sizeof *few);
    (void)words;
    for (int i = 0; i <= N; i++) {
        rising[i] = i * 2 % 200;
        shuffled[i] = i * 37 % N;
        repeated[i] = i % 29;
        starts[i] = i * 3 + i % 3;
        tangled[i] = i % 20 * 3;
    }
    for (int i = 0; i < N; i++) {
        counts[i] = i % 5;
        overfull[i] = i % 7;
        few[i % 9] = i % 9 * 4;
    }
    through_a_list(rising, N);
    through_a_list(shuffled, N);
    through_a_list(repeated, N);
    through_a_list(count > 1 ? rising : NULL, count - 1);
    skipping(few, 9);
    skipping(repeated, N);
    rows(shuffled, 4 + count);
    rows(repeated, 4 + count);
    rows(count > 1 ? rising : NULL, count - 1);
    cut_from_a_block(5, 4 + count);
    cut_from_a_block(3, 4 + count);
    in_slots(counts);
    in_slots(overfull);
    between_offsets(starts);
    between_offsets(tangled);
    turned(N, 16 + count, N * count);
    turned(N, count, 9 * count);
    hashed(0x7fffffffffffff01UL * count);
    turned(count - 1, 3, count - 1);
    printf("%d ", returns_a_code(rising, N));
    printf("%d ", returns_a_code(shuffled, N));
    few[8] = 7;
    printf("%d\n", returns_a_code(few, 1 << 30));
    static const long far[N] = {0, 0, 0x7fffffffffffffff};
    printf("%d\n", too_far(far, 999 * count));
    warns(count - 1);
    warns(count);
    list_is_changed(shuffled);
    fails();
    show();
    atexit(show);
    level[41] = level[17] = -2;
    fails();
}
