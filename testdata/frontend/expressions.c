#include <complex.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { ROWS = 3 };
struct Flags { unsigned low : 3, high : 9; int count; };
struct Mixed { int tag; union { float real; struct { short a, b; }; }; };
static const int limit = 2 * ROWS;

void arithmetic(char c, unsigned u, double *p, double *q)
{
    c += 1;
    c *= 0.5;
    u <<= c;
    u = -1;
    u = limit + sizeof(struct Flags);
    u = (c++, 3);
    u = u ?: 7;
    u = q - (p - u);
    u = __builtin_expect(c, 0) ? ({ int k = 1; k + 1; }) : 2;
}

void members(struct Flags *flags, struct Mixed mixed)
{
    flags->high = flags->count;
    mixed.b = mixed.real;
}

void arrays(int n, const double fixed[ROWS][4], double varying[n][n + 1])
{
    double (*rows)[n] = malloc(n * sizeof *rows);
    rows[1][2] = varying[2][1] + fixed[1][2];
    fixed++;
}

void initialisers(int x)
{
    int elided[2][2] = {1, 2, {x}};
    struct { int x, y; } points[] = {[1] = {.y = 2}, {3, 4}};
    int overridden[2] = {1, [0] = x};
    char text[] = "hi";
    const char *list[] = {"a", text};
    int *literal = (int[]){x};
}

void ordered(volatile int *port, _Atomic int *count, int plain)
{
    *port = *port + 1;
    ++*count;
    __atomic_fetch_add(&plain, 1, __ATOMIC_RELAXED);
    __asm__("" : "+r"(plain));
}

void complex_numbers(double complex z)
{
    z *= 2;
    __imag__ z = creal(z);
}

int old_style(a, b) int a; int (*b)();
{
    return undeclared(a) + (*b)(a);
}
