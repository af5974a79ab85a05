// Streams and containers in a part of the body that keeps its order, each beside its nearest unsafe twin.
#include <cmath>
#include <iomanip>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

static double bias;

static double work(double x)
{
    for (int k = 0; k < 300; k++)
        x = x / 2 + std::cos(x + bias + k);
    return x;
}

static std::ostream &biased(std::ostream &out)
{
    bias += 0.25;
    return out;
}

static void show(const double &value) { std::cout << "kept " << value << '\n'; }
static void show(double &&value) { std::cout << "fresh " << value << '\n'; }

static int kind(int &) { return 1; }
static int kind(const int &) { return 2; }

static double with_a_constant_draw()
{
    double results[40], sum = 0;
    for (int i = 0; i < 40; i++) { // expect: streamed (no directive: the lambda's copy would lose its `const`)
        const int drawn = std::rand() % 9;
        results[i] = work(drawn) + [=]() mutable { return kind(drawn); }();
    }
    int plain = 0;
    for (double result : results)
        sum += result;
    return sum + kind(plain);
}

int main()
{
    const std::vector<double> inputs = {1, 2, 3, 5, 8, 13, 21, 34, 55};
    const std::string name = "value";
    std::vector<double> kept;
    std::map<int, int> tally;
    for (double x : inputs) { // expect: guarded
        const double value = work(x);
        std::cout << name << ' ' << std::setprecision(4) << value << std::endl;
    }
    for (int i = 0; i < 40; i++) // expect: guarded
        std::cout << i << ": " << work(i) << "\n";
    for (int i = 0; i < 40; i++) { // expect: guarded
        const double value = work(i / 3.0);
        if (value > -1)
            kept.push_back(value);
    }
    for (double x : inputs) // expect: guarded
        kept.push_back(work(x));
    for (int i = 0; i < 40; i++) { // expect: guarded
        const int bin = int(work(i) * 9);
        tally[bin]++;
    }
    for (int i = 0; i < 40; i++) // expect: guarded
        show(work(i));
    for (int i = 0; i < 40; i++) { // expect: serial (the work reads what was collected)
        const double value = work(kept.back());
        kept.push_back(value);
    }
    for (int i = 0; i < 40; i++) { // expect: serial (a manipulator changes what the work reads)
        const double value = work(i);
        std::cout << value << biased << '\n';
    }
    for (int i = 0; i < 40; i++) { // expect: serial (a length that is too great would cut off earlier lines)
        const std::vector<double> values(int(kept.size()) - i);
        const double value = work(values.size());
        std::cout << value << '\n';
    }
    std::cout << with_a_constant_draw() << '\n';
    std::cout << kept.size() << ' ' << kept[7] << ' ' << kept.back() << ' ' << tally.size() << '\n';
}
