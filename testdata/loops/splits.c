// Light iterations whose last part must keep its order, beside their nearest unsafe twins.
#include <math.h>
#include <stdio.h>

enum { N = 9000 };

static double upto[N + 1], table[N];
static long residues[N];

static void splits(int n, int first)
{
    double total = 0, value, top = 0;
    long sum = 5, best = -1;
    int i;
    for (int k = 0; k < n; k++) // expect: guarded
        upto[k + 1] = upto[k] + pow(sin(k), 2);
    for (i = first; i < n; i++) { // expect: guarded
        const double weight = exp(-1e-3 * i) * cos(i);
        value = sqrt(i + 1.0);
        total += weight * value;
        table[i] = total;
    }
    printf("%d %.17g\n", i, total);
    for (int k = 1; k <= n - 1; k++) { // expect: guarded
        long term = (long)(1e6 * sin(k) * cos(0.5 * k) * log(k));
        sum = (sum + term) % 1009;
    }
    for (int k = 0; k < n; k++) { // expect: guarded
        double key = sin(k) * cos(3.0 * k) * exp(-1e-4 * k);
        if (best < 0 || key > top)
            best = k, top = key;
    }
    printf("%ld %ld\n", sum, best);
    for (int k = 1; k < n; k++) { // expect: serial (the work needs the total)
        const double step = sin(table[k - 1]) * cos(k) * exp(-1e-3 * k);
        total += step;
        table[k] = total;
    }
    for (int k = 0; k < n; k++) { // expect: missed (the part needs an array of the iteration)
        const double parts[2] = {sin(k) * cos(k), exp(-1e-3 * k)};
        total = total / 2 + parts[k % 2];
    }
    for (int k = 0; k < n; k++) { // expect: missed (not every iteration comes to the part)
        const double step = sin(k) * cos(k) * exp(-1e-3 * k);
        if (step < 0)
            continue;
        residues[k] = sum = (sum * 3 + (long)(100 * step)) % 1009;
    }
    printf("%.17g %.17g %.17g %ld\n", total, upto[n], table[n / 2], residues[n / 3]);
}

static long light(long v) { return (v * v + 7) % 1009 % 101 % 53 + v / 7 % 13; }

static long deep(int depth, int n)
{
    long sum = 1;
    for (int i = 0; i < n; i++) { // expect: serial (a split would put its block in every frame)
        long term = light(i) + light(i + 1);
        sum = (sum * 3 + term) % 1001;
    }
    return depth ? (deep(depth - 1, n) * 3 + sum) % 1001 : sum;
}

int main(int argc, char **argv)
{
    splits(N + 1 - argc, 3);
    splits(argc + 1, 7);
    printf("%ld\n", deep(300, 20));
    return 0;
}
