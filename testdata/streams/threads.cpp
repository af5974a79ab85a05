// What a stage needs of its thread, and streams that end early.
#include <cerrno>
#include <cfenv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <locale.h>
#include <oneapi/tbb/parallel_for.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

static long table[64], sum;

static long churn(long value)
{
    for (int round = 0; round < 3000; round++)
        value = (value * 31 + 7) % 1000003;
    return value;
}

static void show() { std::printf("%ld\n", sum), sum = 0; }

static const char *number(int i) { return i % 2 ? "99999999999999999999" : "1"; }

static void errors()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { errno = 0; std::strtol(number(i), nullptr, 10); sum += errno == ERANGE; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { if (!std::fopen("/no/such/file", "r")) sum += errno; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `errno`
        errno = 0;
        std::strtol(number(i), nullptr, 10);
        [[spar::Stage]] { sum += errno == ERANGE; }
    }
}

static void sticky_error()
{
    errno = 0;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `errno`
        [[spar::Stage]] { table[i] = std::strtol(number(i), nullptr, 10); }
    }
    sum += errno;
}

static long inner(int shift)
{
    long total = 0;
    [[spar::ToStream]] for (int i = 0; i < 400; i++) {
        [[spar::Stage]] { total += i + shift; } // expect: stateful
    }
    return total;
}

static void surroundings()
{
    tbb::parallel_for(0, 8, [](int at) { table[at] = inner(at); });
    sum += table[7];
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { // expect: stateful
            volatile char image[6 << 20];
            for (int at = sizeof image - 1; at >= 0; at -= 4096)
                image[at] = char(i);
            sum += image[4095];
        }
    }
    volatile double three = 3;
    double divisor = three;
    std::fesetround(FE_UPWARD), std::feclearexcept(FE_ALL_EXCEPT);
    [[spar::ToStream]] for (int i = 0; i < 200; i++) {
        [[spar::Stage]] { sum += (1 / divisor > 0.3333333333333333) + (1 / (divisor - i) > 9); } // expect: stateful
    }
    sum += std::fetestexcept(FE_DIVBYZERO);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, floating-point
        std::fesetround(i % 2 ? FE_TONEAREST : FE_UPWARD);
        [[spar::Stage]] { sum += std::fegetround(); }
    }
    locale_t before = uselocale(newlocale(LC_ALL_MASK, "C.UTF-8", nullptr));
    [[spar::ToStream]] for (int i = 0; i < 200; i++) {
        [[spar::Stage]] { sum += MB_CUR_MAX + std::strlen(__func__); } // expect: stateful
    }
    uselocale(before);
    std::fflush(stdout);
    if (fork() == 0)
        _exit(int(inner(1) % 100));
    int status = 0;
    wait(&status);
    sum += status;
}

static void exceptions()
{
    try {
        long taken = 0;
        [[spar::ToStream]] for (int i = 0; i < 50; i++) {
            taken++;
            [[spar::Stage]] { if (churn(i) >= 0 && i == 5) throw i; } // expect: free
            [[spar::Stage]] { table[i] = churn(taken); } // expect: stateful
        }
    } catch (int) {
        sum += table[4] + table[6];
    }
    long taken = 0;
    try {
        [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `taken`
            taken++;
            [[spar::Stage]] { if (churn(i) >= 0 && i == 5) throw i; }
        }
    } catch (int) {
        sum += taken;
    }
    try {
        [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, standard output
            std::printf("%d ", i);
            [[spar::Stage]] { sum += churn(std::stoi(i == 5 ? "five" : "1")); }
        }
    } catch (const std::exception &) {
    }
}

static void check(int i)
{
    if (i == 20)
        std::exit(0);
}

static void leave(int i)
{
    if (i == 20)
        _exit(0);
}

static void endings(int kind)
{
    if (kind == 0) {
        [[spar::ToStream]] for (int i = 0;; i++) {
            check(i);
            [[spar::Stage]] { std::printf("%ld ", churn(i)); } // expect: stateful
        }
    } else if (kind == 1) {
        [[spar::ToStream]] for (int i = 0;; i++) {
            long value = i;
            [[spar::Stage]] { check(i); } // expect: stateful
            [[spar::Stage]] { for (int k = 0; k < 50; k++) value = churn(value); } // expect: free
            [[spar::Stage]] { std::printf("%ld ", value); } // expect: stateful
        }
    } else if (kind == 2) {
        [[spar::ToStream]] for (int i = 0;; i++) { // expect: sequential, may end the program
            std::printf("%d ", i);
            [[spar::Stage]] { check(i); }
        }
    } else if (kind == 3) {
        [[spar::ToStream]] for (int i = 0;; i++) {
            if (i == 20)
                std::fflush(stdout), _exit(0);
            [[spar::Stage]] { std::printf("%ld ", churn(i)); } // expect: stateful
        }
    }
    [[spar::ToStream]] for (int i = 0;; i++) { // expect: sequential, `_exit`
        leave(i);
        [[spar::Stage]] { std::printf("%ld ", churn(i)), std::fflush(stdout); }
    }
}

int main()
{
    errors(), show(), sticky_error(), show(), exceptions(), show();
    for (int kind = 0; kind < 5; kind++) {
        std::fflush(stdout);
        if (fork() == 0)
            endings(kind);
        wait(nullptr);
    }
    surroundings(), show();
}
