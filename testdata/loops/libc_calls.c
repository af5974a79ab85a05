// libc's functions that parse, call back or take any number of arguments.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 64, WIDTH = 9 };

static int rows[ROWS][WIDTH], values[ROWS], comparisons;
static char lines[ROWS][16];

static int rising(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static int counting(const void *a, const void *b)
{
    comparisons++;
    return rising(a, b);
}

static int by_target(const void *a, const void *b) { return **(int *const *)a - **(int *const *)b; }

static void sorts(void)
{
    for (int i = 0; i < ROWS; i++) // expect: parallel
        qsort(rows[i], WIDTH, sizeof(int), rising);
    for (int i = 0; i < ROWS; i++) // expect: depends (a comparator that counts)
        qsort(rows[i], WIDTH, sizeof(int), counting);
    for (int i = 0; i < ROWS - WIDTH; i++) // expect: depends (the ranges overlap)
        qsort(values + i, WIDTH, sizeof(int), rising);
    for (int i = 0; i < ROWS; i++) { // expect: parallel
        int own[3] = {rows[i][4], values[i], rows[i][1]};
        qsort(own, 3, sizeof *own, rising);
        values[i] = own[1];
    }
    for (int i = 0; i < ROWS; i++) { // expect: depends (either pointer may come first)
        int own = 3, *both[2] = {&own, &values[0]};
        qsort(both, 2, sizeof *both, by_target);
        *both[0] += i;
    }
}

static int greatest(int count, ...)
{
    va_list list;
    int best = 0;
    va_start(list, count);
    while (count--) {
        int next = va_arg(list, int);
        best = next > best ? next : best;
    }
    va_end(list);
    return best;
}

static void add(int amount, ...)
{
    va_list list;
    va_start(list, amount);
    int *to = va_arg(list, int *);
    *to = *to * 3 % 7 + amount;
    va_end(list);
}

static void spread(int count, ...)
{
    va_list list;
    va_start(list, count);
    for (int i = 0; i < count; i++) // expect: depends (each takes the next argument)
        values[i] = va_arg(list, int);
    va_end(list);
}

static int further_arguments(void)
{
    int state = 1;
    for (int i = 0; i < ROWS; i++) // expect: parallel
        values[i] = greatest(3, values[i], rows[i][2], i);
    for (int i = 0; i < ROWS; i++) // expect: depends
        add(i, &state);
    spread(3, 7, 8, 9);
    return state;
}

static int parses(void)
{
    int last = 0;
    for (int i = 0; i < ROWS; i++) { // expect: parallel
        int parsed = 0;
        sscanf(lines[i], "%d", &parsed);
        values[i] += parsed + (getenv("NO_SUCH_SETTING") != NULL);
    }
    for (int i = 0; i < ROWS; i++) { // expect: depends (a line that does not match leaves the old value)
        sscanf(lines[i], "%d", &last);
        values[i] += last;
    }
    for (int i = 0; i < ROWS; i++) // expect: parallel
        sscanf(lines[i], "%d", &values[i]);
    for (int i = 0; i < ROWS - 2; i++) // expect: depends (a wide string fills several numbers)
        sscanf(lines[i], "%2ls", &values[i]);
    for (int i = 0; i < ROWS; i++) // expect: parallel
        snprintf(lines[i], sizeof lines[i], "%d", values[i]);
    for (int i = 0; i < ROWS - 1; i++) // expect: depends (the text may run into the next row)
        snprintf((char *)lines + i * 16, 20, "%18d", values[i]);
    return last;
}

int main(void)
{
    for (int i = 0; i < ROWS; i++) {
        snprintf(lines[i], sizeof lines[i], i % 3 ? "%d" : "x%d", i);
        for (int k = 0; k < WIDTH; k++)
            values[i] = rows[i][k] = (i * 7 + k * k * 5) % 23;
    }
    sorts();
    long sum = further_arguments();
    sum += parses();
    for (int i = 0; i < ROWS; i++)
        sum = (sum * 3 + values[i] + rows[i][3]) % 100003;
    printf("%ld\n", sum);
}
