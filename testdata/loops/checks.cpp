// A later iteration must not crash before an earlier one has failed its check.
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

static double table[100];

static double work(double x)
{
    for (int k = 0; k < 20; k++)
        x = std::sqrt(x + k);
    return x;
}

static void of_the_input(double *__restrict out, const double *in, const int *list, const int *start, int n)
{
    for (int i = 0; i < n; i++) { // expect: guarded (by an inspection)
        assert(list[i] >= 0);
        out[i] += work(table[list[i]]);
    }
    for (int i = 0; i < n; i++) { // expect: guarded (the same, though it is light)
        assert(list[i] != 0);
        out[i] += 700 / list[i];
    }
    for (int i = 0; i < n; i++) { // expect: guarded (the data may end at the first bad value)
        assert(in[i] >= 0);
        out[i] += work(in[i]);
    }
    for (int i = 0; i < n; i++) { // expect: guarded
        assert(start[i] <= start[i + 1]);
        for (int k = start[i]; k < start[i + 1]; k++)
            out[i] += work(in[k]);
    }
}

static void of_the_index(std::vector<double> &out, const std::vector<double> &in, int n, int room)
{
    for (int i = 0; i < n; i++) // expect: guarded (by the lengths)
        out.at(i) += in.at(i + 1);
    for (int i = 0; i < n; i++) { // expect: guarded
        out[i] += 1;
        assert(i >= 0 && i + 1 < room);
    }
    for (size_t i = 0; i < out.size(); i++) // expect: parallel (it cannot fail)
        out.at(i) *= 2;
    for (int i = 0; i < n; i++) { // expect: parallel (each iteration would fail it)
        assert(room > 3);
        out[i] += i;
    }
    for (int i = 0; i < n; i++) // expect: guarded (by an inspection, since the lengths need not hold)
        if (i % 7 == room % 7)
            out.at(i) += work(i);
}

static void of_a_result(double *__restrict out, const double *in, const double *bins, const int *list, int n, int count)
{
    for (int i = 0; i < n; i++) { // expect: parallel (no address follows from what it checks)
        out[i] += work(in[list[i] % n]);
        assert(std::isfinite(out[i]));
    }
    for (int i = 0; i < n; i++) { // expect: parallel (each iteration holds its own subscript in bounds)
        int bin = (int)work(in[i]);
        assert(bin >= 0 && bin < count);
        out[i] += bins[bin];
    }
    for (int i = 0; i < n; i++) { // expect: parallel (what it checks is no bound on the index)
        const int cell = i == count ? 0 : i % 2 ? i : 2 * count + i;
        assert(cell < 9 * count);
        out[i] += cell;
    }
    int around[3];
    for (int i = 0; i < n; i++) { // expect: parallel (what it checks follows from no data)
        for (int k = 0; k < 3; k++)
            around[k] = (i + k) % n;
        for (int k = 0; k < 3; k++) {
            assert(around[k] >= 0);
            out[i] += bins[around[k]];
        }
    }
    for (int i = 0; i < n; i++) { // expect: missed (a later subscript may be too large)
        int bin = (int)work(in[i]);
        assert(bin >= 0);
        out[i] += bins[bin];
    }
    for (int i = 0; i < n; i++) { // expect: missed (the check comes too late)
        int bin = (int)work(in[i]);
        out[i] += bins[bin];
        assert(bin >= 0 && bin < count);
    }
    for (int i = 0; i < n; i++) { // expect: missed (a later divisor may be zero)
        int parts = (int)work(in[i]);
        assert(parts < count);
        out[i] += 700 / parts;
    }
    for (int i = 0; i < n; i++) { // expect: missed (a later length may be too great)
        double copy[8] = {};
        int length = 1 + (int)work(in[i]) % 7;
        assert(length > 0);
        std::memcpy(copy, bins, length * sizeof(double));
        out[i] += copy[0];
    }
    for (int i = 0; i < n; i++) { // expect: parallel (it branches on what it has checked)
        double level = work(in[i]);
        assert(level > 0);
        if (level > 2)
            out[i] += bins[i];
    }
    for (int i = 0; i < n - 1; i++) { // expect: missed (the iteration before has checked what it branches on)
        assert(work(in[i + 1]) < 9);
        if (work(in[i]) > 9)
            out[i] += bins[i + 1000];
    }
}

struct Node {
    Node *next;
    double value;
};

static void before_the_body(double *__restrict out, const std::vector<double> &in, Node *first, const int *columns)
{
    for (size_t i = in.size() - 1; i-- > 0;) // expect: safe
        out[i] += work(in[i]);
    for (size_t i = in.size() - 1; i-- > 0;) // expect: missed (a dry run would not end for an empty vector)
        out[i] += work(in.at(i));
    for (Node *node = first; node; node = node->next) // expect: safe
        node->value += 1;
    for (Node *node = first; node; node = node->next) { // expect: missed (the links would be followed unchecked)
        assert(node->value >= 0);
        node->value += 1;
    }
    static double cells[9][9];
    for (int i = 1; i < 9; i++) { // expect: missed (a wavefront would read the bound unchecked)
        assert(columns);
        for (int j = 1; j < *columns; j++)
            cells[i][j] = cells[i - 1][j] + cells[i][j - 1] + 1;
    }
}

int main(int count, char **)
{
    const int n = 59 + count;
    std::vector<double> out(n), in(n + 1, 2.0);
    int list[60], start[61] = {0};
    for (int i = 0; i < n; i++) {
        list[i] = 1 + i * 7 % 50;
        start[i + 1] = i;
        table[i] = i;
    }
    of_the_input(out.data(), in.data(), list, start, n);
    of_the_index(out, in, n, 99 + count);
    of_a_result(out.data(), in.data(), table, list, n, 99 + count);
    Node last = {nullptr, 1}, first = {&last, 2};
    before_the_body(out.data(), in, &first, &count);
    for (double value : out)
        std::printf("%.6f\n", value);
}
