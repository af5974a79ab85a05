// Three costly stages, of which one runs for as long as its data says.
#include <cmath>
#include <cstdio>

static double settled(double x, double rate)
{
    for (int step = 0; step < 40000; step++)
        x = rate * x * (1 - x);
    return x;
}

static double lyapunov(double x, double rate)
{
    double sum = 0;
    for (int step = 0; step < 30000; step++) {
        x = rate * x * (1 - x);
        sum += std::log(std::fabs(rate * (1 - 2 * x)) + 1e-12);
    }
    return sum / 30000;
}

static int steps_to_return(double start, double rate)
{
    int steps = 0;
    double x = start;
    do
        x = rate * x * (1 - x);
    while (std::fabs(x - start) > 1e-6 && ++steps < 200000);
    return steps;
}

int main()
{
    [[spar::ToStream]] for (int number = 0; number < 500; number++) {
        double rate = 3.6 + number * 0.0008, x = 0.3, exponent = 0;
        int steps = 0;
        [[spar::Stage, spar::Input(rate, x), spar::Output(x)]] { x = settled(x, rate); }
        [[spar::Stage, spar::Input(rate, x), spar::Output(exponent)]] { exponent = lyapunov(x, rate); }
        [[spar::Stage, spar::Input(rate, x), spar::Output(steps)]] { steps = steps_to_return(x, rate); }
        [[spar::Stage, spar::Input(rate, exponent, steps)]] { std::printf("%.4f %.4f %d\n", rate, exponent, steps); }
    }
}
