// Side effects behind conditions that the loop does not change, each beside its nearest unsafe twin.
#include <stdio.h>
#include <stdlib.h>

enum { N = 40 };
#define LOG(value) do { if (verbose) printf("%d\n", value); } while (0)

struct settings {
    int trace;
};

static int verbose, a[N], b[N + 1];

static void turn_on(void) { verbose = 1; }

static void by_variables(int level, int quiet)
{
    for (int i = 0; i < N; i++) { // expect: safe
        a[i] += i;
        if (verbose)
            printf("%d\n", a[i]);
    }
    for (int i = 0; i < N; i++) { // expect: safe
        if (i % 9 == 0 && level > 1)
            printf("row %d\n", i);
        a[i] *= 2;
        if (!quiet)
            puts("done");
    }
    for (int i = 0; i < N; i++) { // expect: safe
        a[i] -= 3;
        LOG(a[i]);
    }
    for (int i = 0; i < N; i++) { // expect: serial (the other branch prints)
        if (verbose)
            printf("%d\n", a[i]);
        else
            putchar('.');
    }
    for (int i = 0; i < N; i++) // expect: serial (either condition is enough)
        if (verbose || a[i] % 7 == 0)
            printf("%d\n", a[i]);
    for (int i = 0; i < N; i++) { // expect: serial (the dependence stays)
        b[i + 1] = b[i] / 2 + a[i];
        LOG(b[i]);
    }
    for (int i = 0; i < N; i++) { // expect: serial (a callee turns it on)
        if (i == N / 2)
            turn_on();
        LOG(a[i]);
    }
}

int tracing = 1;

static void by_an_inner_name(void)
{
    const int tracing = a[0] < -999;
    for (int i = 0; i < N; i++) { // expect: serial (before the loop, the name means another variable)
        extern int tracing;
        if (tracing)
            printf("%d\n", a[i]);
    }
    b[0] += tracing;
}

static void by_members(struct settings *settings, const struct settings *optional, int n)
{
    for (int i = 0; i < n; i++) { // expect: safe
        a[i]++;
        if (settings->trace)
            printf("%d\n", a[i]);
    }
    for (int i = 0; i < n; i++) // expect: guarded (the pointer may be null where no iteration follows it)
        if (a[i] < -99)
            if (optional->trace)
                printf("%d\n", a[i]);
    for (int i = 0; i < n; i++) { // expect: serial (the loop sets it)
        settings->trace = 1;
        if (settings->trace)
            printf("%d\n", a[i]);
    }
}

extern int debugging __attribute__((weak));

static void by_what_may_not_be_there(int on)
{
    int level;
    if (on)
        level = 2;
    for (int i = 0; i < N; i++) { // expect: guarded (it need not exist)
        a[i]++;
        if (&debugging && debugging)
            puts("debugging");
    }
    for (int i = 0; i < N; i++) { // expect: serial
        a[i]++;
        if (on * i > 0 && level > 1)
            puts("tracing");
    }
}

static void by_a_mode(int adaptive)
{
    int rate = 3;
    for (int i = 0; i < N; i++) { // expect: parallel (it is set every time or never)
        if (adaptive)
            rate = i % 5;
        a[i] += rate;
    }
    for (int i = 0; i < N; i++) { // expect: serial
        if (adaptive && i % 7 == 3)
            rate = i % 5;
        a[i] += rate;
    }
    a[7] += rate;
}

int main(int count, char **words)
{
    by_what_may_not_be_there(count - 1);
    by_a_mode(count);
    by_a_mode(count - 1);
    struct settings settings = {count > 9};
    by_variables(count, words != NULL);
    by_variables(count + 1, !words);
    by_an_inner_name();
    by_members(NULL, NULL, count - 1);
    by_members(&settings, NULL, N);
    by_members(&settings, NULL, N);
    printf("%d %d\n", a[7], b[N]);
}
