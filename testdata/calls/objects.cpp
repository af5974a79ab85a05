// Recursions over vectors, and in methods.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

static void merged(std::vector<int> &v, int lo, int hi)
{
    if (hi - lo < 2)
        return;
    const int mid = (lo + hi) / 2;
    merged(v, lo, mid);
    merged(v, mid, hi);
    std::vector<int> both;
    int i = lo, j = mid;
    while (i < mid || j < hi)
        both.push_back(j >= hi || (i < mid && v[i] <= v[j]) ? v[i++] : v[j++]);
    for (int k = lo; k < hi; k++)
        v[k] = both[k - lo];
}

static void appended(std::vector<int> &v, int lo, int hi)
{
    if (hi - lo < 2)
        return v.push_back(v[lo]);
    appended(v, lo, (lo + hi) / 2);
    appended(v, (lo + hi) / 2, hi);
}

struct Tree {
    int value = 0;
    std::unique_ptr<Tree> left, right;
    std::vector<Tree> twigs;

    int height() const
    {
        if (!left)
            return value % 3;
        return 1 + std::max(left->height(), right->height());
    }

    long weight() const
    {
        long sum = value;
        for (const Tree &twig : twigs)
            sum += twig.weight();
        return sum;
    }
};

static void grow(Tree &tree, int depth)
{
    static int next;
    tree.value = next++;
    if (depth == 0)
        return;
    grow(*(tree.left = std::unique_ptr<Tree>(new Tree)), depth - 1);
    grow(*(tree.right = std::unique_ptr<Tree>(new Tree)), depth - 1);
    tree.twigs.resize(2);
    for (Tree &twig : tree.twigs)
        grow(twig, depth / 2);
}

static int checked(int n)
{
    if (n == 3)
        throw std::runtime_error("three");
    return n < 2 ? n : checked(n - 1) + checked(n - 2);
}

static int looked_up(const std::vector<int> &v, int n)
{
    return n < 2 ? v.at(n) : looked_up(v, n - 1) + looked_up(v, n - 2);
}

static long paths(int n, int step = 2);
static long paths(int n, int step) { return n < step ? 1 : paths(n - 1) + paths(n - step, step); }

static long walks(int n, int step = 2);
static long walks(int n, int step) { return n < step ? 1 : walks(n - 1, step) + walks(n - step, step); }

static long hops(int n, int step = 2) { return n < step ? 1 : hops(n - 1) + hops(n - step, step); }

int main()
{
    std::vector<int> v(500);
    for (int i = 0; i < 500; i++)
        v[i] = i * 7919 % 1009;
    merged(v, 0, 500); // expect: tasks
    appended(v, 0, 20); // expect: untasked
    std::printf("%d\n", looked_up(v, 9)); // expect: untasked (a later call may rely on the check)
    std::printf("%ld\n", paths(14, 3)); // expect: untasked (a copy would lack the default argument)
    std::printf("%ld\n", walks(14)); // expect: untasked
    std::printf("%ld\n", walks(14, 3)); // expect: tasks
    std::printf("%ld\n", hops(14)); // expect: tasks
    Tree tree;
    grow(tree, 6); // expect: untasked
    std::printf("%d\n", tree.height()); // expect: tasks
    std::printf("%ld\n", tree.weight()); // expect: tasks
    try {
        std::printf("%d\n", checked(9)); // expect: untasked
    } catch (const std::exception &error) {
        std::puts(error.what());
    }
    std::printf("%d %d %d\n", v[7], v[400], v[510]);
}
