/* The errno of a square root is read, so none may lose it. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

static double x[64];

static void lengths(int n) {
    for (int i = 0; i < n; i++) // expect: version
        x[i] = sqrt(i);
}

int main(void) {
    lengths(64);
    errno = 0;
    const double root = sqrt(x[0] - 1);
    printf("%d %d %s\n", errno == EDOM, isnan(root) != 0, __func__);
    for (int i = 0; i < 64; i++) // expect: nothing (under another name, main would print that)
        x[i] += i;
    printf("%g\n", x[9]);
    return 0;
}
