// Calls of standard algorithms, which are loops too.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <deque>
#include <functional>
#include <list>
#include <numeric>
#include <random>
#include <vector>

using Row = std::vector<double>;

static int calls;

static double halved(double x) { return x / 2; }

static double counted(double x) { return x + calls++ % 3; }

struct Scale {
    double by;
    double operator()(double x) const { return by * x; }
};

struct Ramp {
    int next = 0;
    int operator()() { return next = (next * 5 + 1) % 64; }
};

static Row made(int n) { return Row(n, 2); }

static void transforms(const Row &in, Row &out, double gain)
{
    std::transform(in.begin(), in.end(), out.begin(), [gain](double x) { return gain * x; }); // expect: safe
    std::transform(out.begin(), out.end(), out.begin(), halved); // expect: parallel
    std::transform(out.begin(), out.end(), out.begin(), counted); // expect: depends
    std::transform(in.begin(), in.end(), out.begin(), out.begin(), std::plus<double>()); // expect: safe
    if (gain > 0)
        std::transform(out.cbegin() + 1, out.cend(), out.begin() + 1, Scale{gain}); // expect: parallel
    else
        out[0] = 1;
    std::transform(out.begin(), out.end() - 1, out.begin() + 1, halved); // expect: serial
    std::transform(out.begin(), out.end(), out.begin(), [&](double x) { return x - out[0]; }); // expect: depends
    const Row table = in;
    std::transform(out.begin(), out.end(), out.begin(), [table](double x) { // expect: parallel
        double sum = x;
        for (int k = 0; k < 3; k++) // expect: parallel
            sum += table[k];
        return sum;
    });
}

static void pointers(const float *in, int *out, int n)
{
    std::transform(in, in + n, out, [](double x) { return 3 * x; }); // expect: parallel
}

static void shifted(const double *in, double *out, int n)
{
    std::transform(in, in + n, out, halved); // expect: safe (the test fails for one of the calls)
}

static double visits(Row &row)
{
    std::for_each(row.begin(), row.end(), [](double &x) { x = std::floor(x); }); // expect: parallel
    double sum = 0, last = 0;
    std::for_each(row.begin(), row.end(), [&](double x) { sum += x; }); // expect: rewritten sum
    std::for_each(row.begin(), row.end(), [&](double &x) { std::swap(x, last); }); // expect: depends
    auto add = [&sum](double x) { sum += x; };
    std::for_each(row.begin(), row.end(), add); // expect: unwritable sum
    int at = 0;
    std::for_each(row.begin(), row.end(), [&](double &x) { x += at++; }); // expect: depends
    std::for_each(row.begin() + at++ % 2, row.end(), [](double &x) { x++; }); // expect: depends
    return sum + at;
}

static void generated(std::vector<int> &values, int seed)
{
    std::generate(values.begin(), values.end(), [seed] { return seed * seed; }); // expect: parallel
    std::generate(values.begin(), values.begin() + 9, Ramp()); // expect: serial
    std::generate(values.begin() + 9, values.end() - 9, [seed]() mutable { return seed = seed * 3 % 7; }); // expect: depends
    std::mt19937 engine(seed);
    std::generate(values.end() - 9, values.end(), [&] { return engine() % 9; }); // expect: depends
}

static double totals(const Row &a, const Row &b, const std::vector<int> &counts)
{
    const double total = std::accumulate(a.begin(), a.end(), 0.0) / 2; // expect: rewritten total
    long squares = std::accumulate(counts.begin(), counts.end(), 0L, [](long s, int k) { return s + k * k; }); // expect: rewritten total
    squares += std::accumulate(counts.begin(), counts.end(), 0, [](int s, int k) { return (3 * s + k) % 99; }); // expect: serial
    squares += std::accumulate(counts.begin(), counts.end(), 0, [](int s, int k) { return std::max(s, k); }); // expect: rewritten total
    squares += std::accumulate(counts.begin(), counts.end(), 0, [](int s, int k) { return s + counted(k); }); // expect: depends
    const int residues[] = {5, 6, 7};
    squares += residues[std::accumulate(counts.begin(), counts.end(), 0u) % 3]; // expect: rewritten total
    const std::vector<std::complex<double>> waves(a.size(), {1, 2});
    const auto wave = std::accumulate(waves.begin(), waves.end(), std::complex<double>()); // expect: rewritten total
    return total + squares + wave.imag() + std::inner_product(a.begin(), a.end(), b.begin(), total); // expect: rewritten total
}

template <class Values>
static void doubled(Values &values)
{
    std::for_each(values.begin(), values.end(), [](double &x) { x *= 2; }); // expect: depends (a list has no index)
}

int main(int count, char **)
{
    const int n = 300 + count;
    Row in(n), out(n), wide(2 * n, 8);
    std::iota(in.begin(), in.end(), 0);
    std::vector<int> counts(n);
    const std::vector<float> narrow(n, 1.5f);
    transforms(in, out, 4);
    pointers(narrow.data(), counts.data(), n);
    shifted(wide.data(), wide.data() + n, n);
    shifted(wide.data(), wide.data() + 1, n);
    std::printf("%d %g %.1f\n", counts[7], wide[9] + wide[n + 5], visits(out));
    generated(counts, 3);
    std::list<double> linked(3, 1.0);
    doubled(linked);
    doubled(in);
    // The temporary would end before a loop over it.
    std::transform(in.begin(), in.end(), made(n).data(), out.begin(), std::minus<double>());
    std::printf("%.1f %g\n", totals(in, out, counts), linked.back());
}
