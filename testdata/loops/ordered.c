// Small parts of a body that must keep their order, each beside its nearest unsafe twin.
#include <math.h>
#include <stdio.h>

enum { N = 60 };

static double a[N + 1], upto[N + 1], scale = 1;
static int found[N], count;
static char label[16] = "row";

static double work(double x)
{
    for (int k = 0; k < 300; k++)
        x = x / 2 + cos(x * scale + k);
    return x;
}

static double noisy_work(double x)
{
    putchar('.');
    return work(x);
}

static void show(int row, double value) { printf("%s %d: %.4f\n", label, row, value); }

static double rescaled(void) { return scale = 1.5 - scale / 2; }

#define SHOW(value) printf("%s is %.4f\n", #value, value)

static void prints(void)
{
    for (int i = 0; i < N; i++) // expect: serial (the macro prints the call's text)
        SHOW(work(i));
    for (int i = 0; i < N; i++) { // expect: guarded
        double value = work(i);
        printf("%d %.4f\n", i, value);
    }
    for (int i = 0; i < N; i++) { // expect: guarded
        a[i] = work(a[i] + i);
        if (i % 9 == 0) {
            fprintf(stdout, "%d of %d\n", i, N);
            fflush(stdout);
        }
    }
    for (int i = 0; i < N; i++) // expect: guarded
        show(i, work(a[i]));
    for (int i = 0; i < N; i++) { // expect: guarded
        double value = work(i);
        if (value < 0)
            continue;
        int rounded = value * 100;
        printf("%d", rounded);
        putchar('\n');
    }
    for (int i = 0; i < N; i++) { // expect: guarded (it prints under a lock, before the work)
        printf("%d\n", i);
        a[i] = work(i);
    }
    for (int i = 0; i < N; i++) // expect: serial (nothing is left to share)
        printf("%.4f\n", a[i]);
    for (int i = 0; i < N; i++) // expect: serial (the work itself prints)
        a[i] = noisy_work(i);
    for (int i = 0; i < N; i++) { // expect: serial (the work lies between two lines of output)
        printf("%d: ", i);
        a[i] = work(i);
        printf("%.4f\n", a[i]);
    }
    for (int i = 0; i < N; i++) { // expect: serial (it prints what the next iteration changes)
        a[i] = work(i + 2);
        printf("%.4f\n", a[i + 1]);
    }
    for (int i = 0; i < N; i++) { // expect: depends (it prints text that the work changes)
        label[i % 3] = 'a' + (work(i) > 0);
        puts(label);
    }
    for (int i = 0; i < N; i++) { // expect: streamed (no directive: an ordered block cannot be left by a jump)
        double value = work(i);
        if (printf("%.4f\n", value) > 7)
            continue;
        puts("short");
    }
}

static void collects(void)
{
    double total = 0, state = 1;
    for (int i = 0; i < N; i++) // expect: guarded
        if (work(i) > 0.1)
            found[count++] = i;
    for (int i = 0; i < N; i++) // expect: guarded
        upto[i + 1] = upto[i] + work(i);
    for (int i = 0; i < N; i++) { // expect: guarded
        double value = work(i);
        total += value;
        printf("%.4f\n", total);
    }
    for (int i = 0; i < N; i++) // expect: serial (the work needs the last result)
        upto[i + 1] = upto[i] + work(upto[i]);
    for (int i = 0; i < N; i++) { // expect: serial (the same, through a variable)
        double value = work(state);
        state = state / 2 + value;
    }
    for (int i = 0; i < N; i++) // expect: serial (the statement changes what the work reads)
        state = state / 2 + (rescaled(), work(i));
    for (int i = 0; i < N; i++) // expect: serial (the work is not always done)
        state = state > 0 ? state - work(i) : 1;
#define AFTER_SETTING(value) (total = i, value)
    for (int i = 0; i < N; i++) // expect: serial (the macro changes the argument first)
        printf("%.4f\n", AFTER_SETTING(work(total)));
    for (int i = 0; i < N; i++) { // expect: guarded
        const double value = work(i), *pair;
        pair = (const double[]){state = state / 2 + value, value};
        a[i] = pair[0] - pair[1];
    }
    printf("%.4f\n", a[N / 2]);
    printf("%d %d %.4f %.4f %.4f\n", count, found[count / 2], upto[N], total, state);
}

int main(void)
{
    prints();
    collects();
}
