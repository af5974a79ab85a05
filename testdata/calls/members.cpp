// Recursive templates, and methods that are defined outside their class.
#include <algorithm>
#include <cstdio>
#include <vector>

class Puzzle {
public:
    long ways(int n, int step = 2) const; // with a default
    static int deepest(int n);
    long counted(int n);
    long first(int n), second(int n);
    virtual long changeable(int n);
    long start(int n) { return hidden(n); } // expect: tasks

    int bonus = 1;
    long calls = 0;

private:
    long hidden(int);
};

template <typename T>
static void ordered(std::vector<T> &v, int lo, int hi)
{
    if (lo >= hi)
        return;
    const T pivot = v[lo + (hi - lo) / 2];
    int i = lo, j = hi;
    while (i <= j) {
        while (v[i] < pivot)
            i++;
        while (v[j] > pivot)
            j--;
        if (i <= j) {
            std::swap(v[i], v[j]);
            i++, j--;
        }
    }
    ordered(v, lo, j);
    ordered(v, i, hi);
}

template <class T> T summed(const T *v, int n) { return n == 1 ? *v : summed(v, n / 2) + summed(v + n / 2, n - n / 2); }

template <class T> T twice_used(T n) { return n < 2 ? n : twice_used(n - 1) + twice_used(n - 2); }

template <int step> long stepped(int n) { return n < step ? 1 : stepped<step>(n - 1) + stepped<step>(n - step); }

template <class T> struct Table {
    T cells[40];
    T largest(int lo, int hi) const
    {
        if (hi - lo == 1)
            return cells[lo];
        const T left = largest(lo, (lo + hi) / 2), right = largest((lo + hi) / 2, hi);
        return left > right ? left : right;
    }
};

int main()
{
    Puzzle puzzle;
    std::printf("%ld\n", puzzle.ways(15)); // expect: tasks
    std::printf("%d\n", Puzzle::deepest(12)); // expect: tasks
    std::printf("%ld\n", puzzle.counted(12)); // expect: untasked (all calls count in one member)
    std::printf("%ld\n", puzzle.second(12)); // expect: untasked (its declaration is a part of another)
    std::printf("%ld %ld %ld\n", puzzle.start(14), puzzle.calls, puzzle.changeable(9));
    std::vector<long> v(500);
    Table<double> table;
    for (int i = 0; i < 500; i++)
        table.cells[i % 40] = v[i] = i * 7919 % 1009;
    ordered(v, 0, 499); // expect: tasks
    std::printf("%ld\n", summed(v.data(), 300)); // expect: tasks
    std::printf("%d\n", twice_used(12)); // expect: untasked (one copy would serve both types)
    std::printf("%g\n", twice_used(12.5)); // expect: untasked
    std::printf("%ld\n", stepped<3>(12)); // expect: untasked
    std::printf("%g\n", table.largest(0, 40)); // expect: tasks
}

long Puzzle::ways(int n, int step) const { return n < step ? bonus : ways(n - 1) + ways(n - step, step); }

int Puzzle::deepest(int n)
{
    if (n < 2)
        return n;
    const int a = deepest(n - 1), b = deepest(n / 2);
    return 1 + std::max(a, b);
}

long Puzzle::counted(int n)
{
    calls++;
    return n < 2 ? calls : counted(n - 1) + counted(n - 2);
}

long Puzzle::first(int n) { return n; }
long Puzzle::second(int n) { return n < 2 ? n : second(n - 1) + second(n - 2); }
long Puzzle::changeable(int n) { return n < 2 ? n : changeable(n - 1) + changeable(n - 2); }
long Puzzle::hidden(int n) { return n < 3 ? bonus : hidden(n - 1) + hidden(n - 3); }
