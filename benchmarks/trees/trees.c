/* Recursions: even and uneven, with much work in a call and with next to none. */
#include <math.h>
#include <stdio.h>

enum { COUNT = 1 << 20 };

static double samples[COUNT];

static long paths(int right, int down)
{
    if (right == 0 || down == 0)
        return 1;
    long across = paths(right - 1, down);
    long along = paths(right, down - 1);
    return across + along;
}

static double peak(const double *values, int count)
{
    if (count == 1)
        return exp(sin(*values)) * cos(*values);
    double left = peak(values, count / 2);
    double right = peak(values + count / 2, count - count / 2);
    return left > right ? left : right;
}

static double arc(double from, double to, int depth)
{
    const double middle = from + (to - from) / 5;
    if (depth == 0 || to - from < 2e-6)
        return hypot(to - from, sin(to) - sin(from));
    double first = arc(from, middle, depth - 1);
    double second = arc(middle, to, depth - 1);
    return first + second;
}

int main(int argc, char **argv)
{
    for (int at = 0; at < COUNT; at++)
        samples[at] = at % 977;
    const long count = paths(13 + argc, 14);
    printf("%ld\n", count);
    const double top = peak(samples, COUNT + 1 - argc);
    printf("%.9g\n", top);
    const double length = arc(0, argc, 99);
    printf("%.9g\n", length);
    return 0;
}
