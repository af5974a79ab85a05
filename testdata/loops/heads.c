// Bodies that start with their random draws, or with another step that must keep its order.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 40 };

static double out[N];

static double work(double x)
{
    for (int k = 0; k < 300; k++)
        x = x / 2 + cos(x + k);
    return x;
}

static double uniform(void)
{
    return rand() / (double)RAND_MAX;
}

int main(void)
{
    double x, y = 0.5, sum = 0;
    unsigned state = 1;
    int i;
    for (int t = 0; t < N; t++) { // expect: guarded
        const double a = uniform(), b = uniform() + t;
        out[t] = work(a * b);
    }
    for (i = N - 1; i >= 0; i--) { // expect: guarded
        double draws[3];
        do
            x = uniform();
        while (x < 0.4);
        for (int k = 0; k < 3; k++)
            draws[k] = uniform();
        out[i] += work(x + draws[0] - draws[1] * draws[2]);
    }
    for (int t = 0; t < N; t++) { // expect: guarded
        state = state * 1664525 + 1013904223;
        unsigned own = (state ^= 5, state >> 20);
        sum += work(own);
    }
    for (int t = 0; t < N; t++) { // expect: serial (it draws before and after the work)
        double a = work(uniform());
        out[t] += work(a + uniform());
    }
    for (int t = 0; t < N; t++) { // expect: serial (the draws read what the work writes)
        double a = uniform() + out[0];
        out[t] = work(a);
    }
    for (int t = 0; t < N; t++) { // expect: streamed (no directive: an outer name is in use before the inner one hides it)
        double a = uniform() + y;
        double y = uniform();
        out[t] += work(a - y);
    }
    for (int t = 0; t < N; t++) { // expect: streamed (no directive: and here in the same statement)
        double a = uniform() + y, y = uniform();
        out[t] += work(a - y);
    }
    for (int t = 0; t < N; t++)
        printf("%.9f\n", out[t]);
    printf("%.9f %u %d\n", sum, state, rand());
}
