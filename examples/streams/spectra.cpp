// Smooths each block of a signal, takes its spectrum, and prints the strongest line: two costly stages.
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int SAMPLES = 256, TAPS = 900, LINES = 96;

static std::vector<double> smoothed(const std::vector<double> &block)
{
    std::vector<double> result(SAMPLES);
    for (int at = 0; at < SAMPLES; at++)
        for (int tap = 0; tap < TAPS; tap++)
            result[at] += block[(at + tap) % SAMPLES] / (1.0 + tap * tap);
    return result;
}

static int strongest_line(const std::vector<double> &block)
{
    int best = 0;
    double most = 0;
    for (int line = 1; line < LINES; line++) {
        double real = 0, imaginary = 0;
        for (int at = 0; at < SAMPLES; at++) {
            real += block[at] * std::cos(2 * M_PI * line * at / SAMPLES);
            imaginary += block[at] * std::sin(2 * M_PI * line * at / SAMPLES);
        }
        if (std::hypot(real, imaginary) > most)
            most = std::hypot(real, imaginary), best = line;
    }
    return best;
}

int main()
{
    [[spar::ToStream]] for (int number = 0; number < 400; number++) {
        std::vector<double> block(SAMPLES);
        for (int at = 0; at < SAMPLES; at++)
            block[at] = at * (number % 40 + 1) % SAMPLES - SAMPLES / 2;
        int line = 0;
        [[spar::Stage, spar::Input(block), spar::Output(block)]] { block = smoothed(block); }
        [[spar::Stage, spar::Input(block), spar::Output(line)]] { line = strongest_line(block); }
        [[spar::Stage, spar::Input(number, line)]] { std::printf("%d %d\n", number, line); }
    }
}
