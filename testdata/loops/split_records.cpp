// A last part that takes a small struct from the rest of the body, beside its nearest unsafe twins.
#include <cmath>
#include <cstdio>

static int made;
static const void *seen[500];

struct Colour {
    double red, green;
    Colour() : red(0), green(0) { made++; }
    Colour(double red, double green) : red(red), green(green) {}
    Colour &operator+=(const Colour &other) { red += other.red; green += other.green; return *this; }
};
struct Pair { double low, high; };
struct Counted {
    double value;
    int copies;
    explicit Counted(double value) : value(value), copies(0) {}
    Counted(const Counted &other) : value(other.value), copies(other.copies + 1) {}
    Counted &operator=(const Counted &) = default;
};
struct View { const double *first; };
struct Doubling {
    double value;
    template <class Other> Doubling &operator=(Other &&other) { value = 2 * other.value; return *this; }
};
struct Cached {
    mutable double value;
    double get() const { return value; }
    double get() { return -value; }
};

static double total;

int main(int argc, char **)
{
    const int n = 501 - argc;
    for (int i = 0; i < n; i++) { // expect: guarded
        Colour colour(0, 1);
        colour += Colour(std::sin(i) * std::cos(i), std::exp(-1e-3 * i));
        const Pair pair = {std::sin(0.5 * i), std::cos(0.3 * i)};
        total = total / 2 + colour.red * colour.green + pair.low * pair.high;
    }
    std::printf("%.17g %d\n", total, made);
    for (int i = 0; i < n; i++) { // expect: missed (a copy is not as good as the original)
        const Counted counted(std::sin(i) * std::cos(i) * std::exp(-1e-3 * i));
        total = total / 2 + counted.value + counted.copies;
    }
    for (int i = 0; i < n; i++) { // expect: missed (it points into the iteration)
        const double value = std::sin(i) * std::cos(i) * std::exp(-1e-3 * i);
        const View view = {&value};
        total = total / 2 + *view.first;
    }
    for (int i = 0; i < n; i++) { // expect: missed (its address matters)
        const Pair pair = {std::sin(i) * std::cos(i), std::exp(-1e-3 * i)};
        seen[i] = &pair;
        total = total / 2 + pair.low + (seen[i] == &pair);
    }
    for (int i = 0; i < n; i++) { // expect: missed (storing it would run the template)
        Doubling doubling = {std::sin(i) * std::cos(i) * std::exp(-1e-3 * i)};
        total = total / 2 + doubling.value;
    }
    std::printf("%.17g\n", total);
    for (int i = 0; i < n; i++) { // expect: guarded
        const Cached cached = {std::sin(i) * std::cos(i) * std::exp(-1e-3 * i)};
        total = total / 2 + cached.get();
    }
    std::printf("%.17g\n", total);
}
