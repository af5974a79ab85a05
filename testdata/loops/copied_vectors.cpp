// Work space in members and references, and vectors and strings that are replaced in each iteration.
#include <cstdio>
#include <string>
#include <vector>

enum { N = 40 };

static long out[N];

static long folded(const std::vector<long> &work, int n)
{
    long sum = 0;
    for (int k = 0; k < n; k++)
        sum += work[k] * work[n - 1 - k];
    return sum;
}

struct Solver {
    std::vector<long> work = std::vector<long>(12, 5);
    int length = 9;

    long first() const { return work[0]; }

    void run(int n)
    {
        for (int i = 0; i < n; i++) { // expect: safe
            for (int k = 0; k < length; k++)
                work[k] = (i + k) * k % 17;
            out[i] += folded(work, length);
        }
        std::printf("%ld %ld\n", work[3], work[11]);
        for (int i = 0; i < n; i++) { // expect: missed (a method names it)
            for (int k = 0; k < length; k++)
                work[k] = i + k;
            out[i] += first();
        }
        for (int i = 0; i < n; i++) { // expect: missed (the last iteration leaves less than the others)
            for (int k = 0; k <= (N - i) / 5; k++)
                work[k] = i + k;
            out[i] += work[0];
        }
    }
};

static void lent(std::vector<long> &work, const std::vector<long> &other)
{
    for (int i = 0; i < N; i++) { // expect: depends (the two may be one)
        for (int k = 0; k < 9; k++)
            work[k] = i + k;
        out[i] += work[2] + other[3];
    }
}

static void with_its_own_end(std::vector<long> &work, long *results)
{
    for (int i = 0; i < N; i++) { // expect: missed (storing it back would undo the results)
        for (int k = 0; k < 8; k++)
            work[k] = i + k;
        results[i] = folded(work, 8);
    }
}

static void replaced()
{
    std::string text, grown;
    std::vector<long> counts, doubled(3, 1);
    counts.reserve(64);
    for (int i = 0; i < N; i++) { // expect: parallel
        text.clear();
        for (int k = 0; k < i; k++)
            text += char('a' + k % 7);
        counts.assign(7, 0);
        for (char letter : text)
            counts[letter - 'a']++;
        out[i] += counts[2];
    }
    for (int i = 0; i < N; i++) { // expect: depends (the new contents come from the old)
        grown = grown + "x";
        out[i] += long(grown.size());
    }
    for (int i = 0; i < N; i++) { // expect: depends
        doubled.assign(3, doubled[0] + i);
        out[i] += doubled[1];
    }
}

int main(int count, char **)
{
    Solver solver;
    solver.run(N * count);
    solver.run(count - 1);
    std::vector<long> one(9), another(9);
    lent(one, another);
    lent(one, one);
    replaced();
    std::vector<long> both(8 + N);
    with_its_own_end(both, both.data() + 8);
    out[0] += both[20];
    for (long value : out)
        std::printf("%ld\n", value + one[4] + solver.work[4]);
}
