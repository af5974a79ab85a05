// Headers that OpenMP cannot count, and that can be run without their bodies.
#include <cstddef>
#include <cstdio>
#include <vector>

enum { N = 100 };

static long a[N], b[N];

static void headers(int n, unsigned u, std::size_t size)
{
    for (std::size_t i = size; i-- > 0;) // expect: parallel
        a[i] += b[i] + 1;
    for (unsigned i = u; i--;) // expect: parallel
        a[i] += 2 * i;
    int left = n;
    long *to = a;
    const long *from = b;
    while (left--) // expect: safe
        *to++ += *from++;
    std::printf("%d %d %d\n", left, int(to - a), int(from - b));
    long last = -3;
    int more = n;
    while (more-- > 0) // expect: safe (its test acts even where it fails at once)
        last = b[more] + 1;
    std::printf("%d %ld\n", more, last);
    int k = 0;
    while (k < n) // expect: parallel
        a[k++] += 3;
    for (k = 1; k * k < n; k++) // expect: parallel
        a[k] += k;
    std::printf("%d\n", k);
    for (int i = 0; i < 0.5 * n; i++) // expect: parallel
        a[i] += 4;
    for (int i = 0; i < n && i < 30; i += 2) { // expect: parallel
        if (i == 4)
            continue;
        a[i] += 5;
    }
    for (int i = n; i-- > 1;) // expect: depends
        a[i - 1] += a[i] % 7;
    for (int i = 0; i < n && a[i] % 9 != 4; i++) // expect: missed (the body steers it)
        a[i + 1] += i;
    for (unsigned i = u; i-- > 1;) { // expect: missed (the body steps it too)
        a[i] += 6;
        i -= i > 9;
    }
    for (int i = 0; i * i < left + n; i++) // expect: parallel (its bound moves evenly)
        a[i] += left--;
    for (int i = 0; i * i < left + n; i++) // expect: missed (and here unevenly)
        left -= a[i] % 3;
}

static void iterators(std::vector<long> &in, std::vector<long> &out)
{
    auto to = out.begin();
    for (auto it = in.begin(); it != in.end(); ++it, ++to) // expect: safe
        *to += *it + 1;
    std::printf("%d\n", int(to - out.begin()));
}

int main(int count, char **)
{
    for (int i = 0; i < N; i++)
        b[i] = i % 7;
    headers(90 * count, 80 * count, 70 * count);
    headers(count - 1, count - 1, count - 1);
    std::vector<long> in(b, b + N), out(N);
    iterators(in, out);
    iterators(in, in);
    for (int i = 0; i < N; i++)
        std::printf("%ld\n", a[i] + in[i] * out[i]);
}
