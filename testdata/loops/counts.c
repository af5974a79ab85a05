/* Headers that OpenMP would count otherwise than C does, and values that move with the index. */
#include <limits.h>
#include <stdio.h>

static int cells[400];

static long span(int lo, int hi, int step)
{
    long count = 0;
    for (int i = lo; i < hi; i += step) // expect: parallel (tested for an empty or too wide range)
        count++;
    return count;
}

static long below(long limit, unsigned tail, unsigned head)
{
    long sum = 0;
    for (int i = 0; i < limit; i++) // expect: parallel (the bound may not fit the index)
        sum += 1;
    for (unsigned i = tail; i != head; i++) // expect: parallel (tested for a wrap)
        sum += i % 7;
    for (unsigned i = head; i > 0; i--) // expect: parallel (GCC takes it only in blocks)
        sum += i;
    for (unsigned long i = head; i != (unsigned long)-1; i--) // expect: parallel (it always wraps, and is tallied)
        sum += i;
    for (unsigned char i = 0; i < 200; i++) // expect: unknown (256 threads would count as none)
        sum += i;
    for (short i = 0; i < 200; i++) // expect: parallel
        sum += i;
    for (int *p = cells; (char *)p < (char *)cells + 10; p++) // expect: parallel (it compares bytes, and is tallied)
        sum += 1;
    for (int *p = cells; p < cells + 10; p++) // expect: parallel
        sum += 1;
    return sum;
}

static void running(unsigned n, int stride)
{
    int *p = cells + 399, hash = 7, width = 2 * stride;
    unsigned long state = 1;
    long sum = 0;
    for (unsigned i = 0; i < n; i++) { // expect: safe (a negative stride under an unsigned index)
        *p = i;
        p += width;
    }
    for (unsigned i = 0; i < n; i++) { // expect: parallel (both steps wrap)
        state += 0x9e3779b97f4a7c15ul;
        hash += 0x9e3779b9u;
        sum += (state >> 60) + (hash < 0);
    }
    printf("%d %d %lu %d %ld\n", cells[397], (int)(p - cells), state, hash, sum);
}

static void inner_steps(unsigned first, unsigned end)
{
    for (int row = 0; row < 9; row++) // expect: depends (near the end of its type, the inner index wraps)
        for (unsigned x = first; x < end; x += 3)
            cells[row] += cells[x >= first ? row : row + 1];
    for (int row = 0; row < 9; row++) // expect: safe
        for (unsigned x = 0; x < end; x += 3)
            cells[row * end + x] += 1;
}

static void addresses(void)
{
    struct { int *end, row[4]; } buffer;
    buffer.end = buffer.row + 4;
    for (int i = 0; i < 100; i++) { // expect: unknown (a copy would lie at another distance)
        buffer.row[0] = i;
        cells[i] = buffer.row[0] + (int)(buffer.end - buffer.row);
    }
    for (int i = 0; i < 100; i++) { // expect: parallel
        buffer.row[0] = i;
        cells[i] += buffer.row[0] + (int)(&buffer.row[3] - buffer.row);
    }
    printf("%d\n", cells[99]);
}

int main(int one, char **words)
{
    printf("%ld %ld\n", span(INT_MAX * one, INT_MIN * one, one), span(-1500000000 * one, 1500000000, 100000 * one));
    printf("%ld\n", span(0, 2147000000 * one, 1000000 * one));
    printf("%ld %ld\n", below(100 - 4294967296L * one, -100u * one, 400 * one), below(9 * one, one, 70 * one));
    running(100 * one, -one);
    inner_steps(one, 12 * one);
    addresses();
    return 0;
}
