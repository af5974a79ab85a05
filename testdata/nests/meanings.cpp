// Nests whose text would mean something else if it were moved without care.
#include <cstdio>
#include <cstdlib>

const int MAX = 40;
static double A[MAX + 1][MAX], S[MAX], flat[MAX * MAX + MAX], spare[MAX * MAX + MAX];
static const double fixed[MAX] = {1, -2, 3};

static void allocated(int n, int shift)
{
    double *p;
    for (int t = 0; t < 2; t++) { // expect: kept (its own memory carries dependences)
        p = (double *)calloc(MAX * MAX, sizeof *p);
        for (int j = 1; j < n; j++)
            for (int i = 0; i < n - 1; i++)
                p[i * MAX + j] = p[(i + shift) * MAX + j - shift] + A[i][j];
        S[t] = p[MAX + 2];
        free(p);
    }
}

struct Pair {
    double first, second;
};

static Pair halves(double whole) { return {whole / 2, whole - 1}; }

static void with_a_temporary_object(int count)
{
    for (int j = 0; j < count; j++) // expect: restructured (the object dies with its statement)
        for (int i = 0; i < count; i++)
            A[i][j] += halves(S[i]).second;
}

static void seldom_written(int n, double *x, int clamp)
{
    for (int j = 0; j < n; j++) // expect: restructured (`x` may be constant, so it is never stored back)
        for (int i = 0; i < n; i++) {
            if (clamp && x[i] < 0)
                x[i] = 0;
            A[i][j] += x[i];
        }
}

struct Settings {
    unsigned bias : 4;
};

static void biased(int n, const Settings &settings)
{
    for (int j = 0; j < n; j++) // expect: restructured (the bit-field is promoted to `int`)
        for (int i = 0; i < n; i++)
            A[i][j] += (i - settings.bias) / 2;
}

namespace outer {
double *source;
}

static void qualified(int n, double *out, double *source)
{
    source[0] = 1;
    for (int j = 1; j < n; j++) // expect: restructured (its guard is about `outer::source`)
        for (int i = 0; i < n - 1; i++)
            out[i * n + j] = outer::source[(i + 1) * n + j - 1] + 1;
}

struct Hider {
    int t;

    void run(int n)
    {
        for (int r = 0; r < 3; r++) { // expect: restructured (the first `t` is the member)
            S[r] = A[0][0] + t;
            int t = S[r] / 8 + 1;
            for (int j = 0; j < n; j++)
                for (int i = 0; i < n; i++)
                    A[i][j] += t;
        }
    }
};

static void narrowed(int n, int a, int b)
{
    for (int j = 0; j < n; j++) { // expect: kept (the bound is not `a * b`)
        const short width = a * b;
        for (int i = 0; i < width; i++)
            A[i][j] += 1;
    }
}

static void compared_unsigned(long n, int back)
{
    for (int j = 0; j < n; j++) // expect: restructured (from -1, the inner loop does not run)
        for (int i = j - back; (unsigned)i < n; i++)
            A[i + 1][j] += 1;
}

static void declared_outside(int n)
{
    double t;
    for (int j = 0; j < n; j++) // expect: restructured (a temporary of one statement)
        for (int i = 0; i < n; i++) {
            t = A[i][j] + S[j];
            A[i][j] = t / 2;
        }
}

static void tested(int n, int &lag, const int &steady)
{
    for (int i = 0; i < n; i++) // expect: alone (it changes what the second's test compares)
        lag -= 1;
    for (int i = 0; i < n; i++)
        S[i + 1] = i + lag < 0 ? S[i] + 1 : 2;
    for (int j = 0; j < n; j++) // expect: restructured (nothing changes what it compares)
        for (int i = 0; i < n; i++)
            A[i + 1][j] = i + steady < 3 ? A[i][j] + 1 : 2;
}

enum { SHIFT = 0 };

static void inner_constants(int n, int width)
{
    for (int r = 0; r < width; r++) { // expect: kept (which statements use `width` is not known)
        const int radius = 1;
        const int width = 2 * radius + 1;
        for (int i = 0; i < n; i++)
            A[i][r] += width;
    }
    for (int j = 1; j < n; j++) // expect: kept (`SHIFT` is another before the nest)
        for (int i = 0; i < n; i++) {
            enum { SHIFT = 1 };
            A[i][j] = A[i + SHIFT][j - 1] / 2;
        }
}

static void show()
{
    double sum = 0;
    for (int i = 0; i < MAX * MAX; i++)
        sum += (i % 13 + 1) * (A[i / MAX][i % MAX] + 3 * flat[i] + S[i % MAX]);
    std::printf("%a\n", sum);
    for (int i = 0; i < MAX * MAX; i++)
        A[i / MAX][i % MAX] = i * 7 % 11, flat[i] = i % 5, S[i % MAX] = i % 3 - 1;
}

int main()
{
    const int sizes[] = {0, 1, 3, 17, 37};
    for (int n : sizes) {
        for (int other = 0; other < 2; other++) {
            outer::source = other ? flat : spare;
            show(), allocated(n, other), with_a_temporary_object(n);
            show(), seldom_written(n, other ? const_cast<double *>(fixed) : S, !other);
            show(), biased(n, Settings{9}), qualified(n, flat, S);
            show(), Hider{50}.run(n), narrowed(n, 2, 2 + 32768 * other);
            int lag = 5;
            show(), tested(n, lag, other);
            show(), compared_unsigned(n, other), declared_outside(n), inner_constants(n, 2);
        }
    }
    show();
}
