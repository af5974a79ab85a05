// Heavy calls in a row. Only those that are proven independent are listed.
#include <stdio.h>

static double orbit(double x, int steps)
{
    for (int s = 0; s < steps; s++)
        x = 3.7 * x * (1 - x);
    return x;
}

static void trace(double *out, double x, int steps)
{
    for (int s = 0; s < steps; s++)
        out[s % 8] = x = 3.7 * x * (1 - x);
}

struct run {
    const double *start;
    double end;
};

static void keep(struct run *run, const double *start, int steps)
{
    run->start = start;
    run->end = orbit(*start, steps);
}

static double carried = 0.3;
static double resumed(int steps) { return carried = orbit(carried, steps); }

static int branching(int n) { return n < 2 ? n : branching(n - 1) + branching(n - 2); }

int main(void)
{
    double a[8], b[8], x = 0.25;
    struct run one, two;
    const double first = orbit(0.1, 50000); // expect: tasks
    // A comment stays.
    double second = orbit(0.2, 50000);
    printf("%.17g %.17g\n", first, second);
    x = orbit(x, 50000); // expect: unlisted
    second = orbit(x, 50000);
    printf("%.17g\n", second);
    trace(a, 0.1, 50000); // expect: tasks
    trace(b, 0.2, 50000);
    printf("%.17g %.17g\n", a[3], b[3]);
    trace(a, 0.3, 50000); // expect: unlisted
    trace(b, a[2], 50000);
    printf("%.17g\n", b[1]);
    x = resumed(50000); // expect: unlisted
    second = resumed(50000);
    puts("");
    printf("%.17g\n", orbit(x, 50000) - orbit(second, 50000)); // expect: tasks
    puts("");
    a[0] = orbit(0.4, 50000) / 2; // expect: unlisted (the second call needs what is left of the first statement)
    b[0] = orbit(a[0], 50000) / 2;
    puts("");
    keep(&one, (double[]){0.1}, 50000); // expect: unlisted (the literals must outlive the calls)
    keep(&two, (double[]){0.2}, 50000);
    printf("%.17g\n", *one.start + two.end);
    int small = branching(15), large = branching(17); // expect: tasks
    printf("%.17g %d %d\n", b[0], small, large);
    return 0;
}
