// A lambda's callers include whoever gets it as a pointer or in a wrapper.
#include <cstdio>
#include <functional>

static double a[3001];

static void later(void (*step)(double *, int, int)) { step(a, 1, 3000); }

int main()
{
    auto direct = [](double *x, int k, int n) {
        for (int i = 0; i < n; i++) // expect: parallel
            x[i + k] = x[i] + 1;
    };
    auto converted = [](double *x, int k, int n) {
        for (int i = 0; i < n; i++) // expect: depends
            x[i + k] = x[i] + 2;
    };
    auto generic = [](double *x, auto k, int n) {
        for (int i = 0; i < n; i++) // expect: depends
            x[i + k] = x[i] + 3;
    };
    auto wrapped = [](double *x, int k, int n) {
        for (int i = 0; i < n; i++) // expect: depends
            x[i + k] = x[i] + 4;
    };
    direct(a, 0, 3000);
    converted(a, 0, 3000);
    later(+converted);
    std::printf("%g\n", a[3000]);
    generic(a, 0, 3000);
    later(generic);
    std::printf("%g\n", a[3000]);
    wrapped(a, 0, 3000);
    std::function<void(double *, int, int)> wrapper = wrapped;
    wrapper(a, 1, 3000);
    std::printf("%g\n", a[3000]);
}
