// Results that decide something far from where they are computed, and one that does not.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

const int N = 64;
static double x[N], counted[N], compared[N], variance[N], density[N], ranked[N];

static void sides(double *to) {
    for (int i = 0; i < N; i++) // expect: version (a local array or the heap)
        to[i] = std::cbrt(x[i]);
}

static void for_a_count() {
    for (int i = 0; i < N; i++) // expect: version
        counted[i] = std::exp(x[i % 4]);
}

static void for_memcmp() {
    for (int i = 0; i < N; i++) // expect: version
        compared[i] = std::sin(x[i % 4]);
}

static void for_a_root() {
    for (int i = 0; i < N; i++) // expect: version
        variance[i] = 0.01 - x[i] * x[i];
}

static void for_a_tie() {
    for (int i = 0; i < N; i++) // expect: version
        ranked[i] = std::cos(x[i]);
}

static void for_a_divisor() {
    for (int i = 0; i < N; i++) // expect: version tanh
        density[i] = std::tanh(x[i] + 1);
}

int main(int argc, char **) {
    std::fill(x, x + N, 0.1);
    double local[N], *const heap = static_cast<double *>(std::malloc(sizeof local));
    sides(argc > 1 ? heap : local);
    for_a_count(), for_memcmp(), for_a_root(), for_a_tie(), for_a_divisor();
    std::printf("%d %d ", int(local[3] * 10), int(std::count(counted, counted + N, counted[0])));
    std::printf("%d %d ", std::memcmp(compared, compared + 4, 32), int(std::isnan(std::sqrt(variance[1]))));
    std::printf("%d %.12g\n", ranked[0] < ranked[N - 1], 1 / density[5]);
    std::free(heap);
}
