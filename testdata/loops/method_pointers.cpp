// Calls through pointers to methods, beside their nearest unsafe twins.
#include <cmath>
#include <cstdio>

enum { N = 40 };

struct Counter {
    int calls = 0;
    double counted(int i) { return i + calls++; }
};

struct Kernel {
    double scale = 2;
    double linear(int i) const { return scale * i; }
    double smooth(int i) const { return std::exp(-scale * i); }
    virtual double shaped(int i) const { return i; }
    double (Kernel::*chosen)(int) const;
};

struct Noisy : Kernel {
    mutable int calls = 0;
    double shaped(int i) const override { return i + calls++; }
};

struct Both : Kernel, Counter {};

static double out[N];

int main(int argc, char **)
{
    Kernel kernel;
    kernel.chosen = argc > 1 ? &Kernel::linear : &Kernel::smooth;
    const Kernel *pointer = &kernel;
    for (int i = 0; i < N; i++) // expect: parallel
        out[i] = (kernel.*kernel.chosen)(i) + (pointer->*pointer->chosen)(i + 1);
    Counter counter;
    auto counts = &Counter::counted;
    for (int i = 0; i < N; i++) // expect: missed
        out[i] += (counter.*counts)(i);
    Noisy noisy;
    auto overridden = &Kernel::shaped;
    for (int i = 0; i < N; i++) // expect: missed
        out[i] += (noisy.*overridden)(i);
    Both both;
    double (Both::*moved)(int) = &Counter::counted;
    for (int i = 0; i < N; i++) // expect: missed
        out[i] += (both.*moved)(i) + both.calls;
    for (int i = 0; i < N; i++)
        std::printf("%.6f\n", out[i]);
}
