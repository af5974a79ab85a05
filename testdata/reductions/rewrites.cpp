// The rewrites that only C++ needs, run on no element, one, and many.
#include <algorithm>
#include <complex>
#include <cstdio>
#include <vector>

struct Force {
    double x = 0, y = 0;
    Force &operator+=(const Force &other) { x += other.x; y += other.y; return *this; }
};

class Tally {
public:
    void add(const std::vector<int> &values)
    {
        for (int value : values) // expect: rewritten total_ (a member)
            total_ += value;
        for (std::size_t i = 0; i < values.size(); ++i) // expect: rewritten bins_ (a vector)
            ++bins_[values[i] % 8];
    }
    void print() const { std::printf("%ld %d\n", total_, bins_[3]); }

private:
    long total_ = 1;
    std::vector<int> bins_ = std::vector<int>(8);
};

static void fold(const std::vector<int> &values, double &lowest)
{
    const int n = static_cast<int>(values.size());
    std::complex<double> wave(1, 1);
    Force force;
    bool any = false;
    for (int i = 0; i < n; ++i) // expect: rewritten lowest (a reference)
        lowest = std::min(lowest, 0.5 * values[i]);
    for (int i = 0; i < n; ++i) // expect: rewritten wave
        wave += std::complex<double>(values[i], i);
    for (int i = 0; i < n; ++i) // expect: rewritten force.x,force.y (an operator)
        force += Force{1.0 * values[i], 2.0};
    for (auto it = values.begin(); it != values.end(); ++it) // expect: rewritten any
        any |= *it == 42;
    std::printf("%g %g %g %g %d\n", lowest, wave.imag(), force.x, force.y, any);
    for (int i = 0; i < n; ++i) // expect: none (a bool does not count)
        any += values[i] - 1;
    std::printf("%d\n", any);
}

int main()
{
    for (int n : {0, 1, 1000}) {
        std::vector<int> values(n);
        for (int i = 0; i < n; ++i)
            values[i] = (i * 37 + 5) % 100;
        Tally tally;
        tally.add(values), tally.print();
        double lowest = 3;
        fold(values, lowest);
    }
}
