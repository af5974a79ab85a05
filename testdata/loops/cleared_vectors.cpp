// A vector that each iteration clears and fills, beside its nearest unsafe twins.
#include <algorithm>
#include <algorithm>
#include <cstdio>
#include <vector>

constexpr int N = 50;
static long out[N];

static void fill(std::vector<long> &path, long from)
{
    for (long v = from + 1; v != 1; v = v % 2 ? 3 * v + 1 : v / 2)
        path.push_back(v);
}

static void cleared()
{
    std::vector<long> path;
    for (int i = 0; i < N; i++) { // expect: parallel
        path.clear();
        fill(path, i);
        std::sort(path.begin(), path.end());
        for (long v : path)
            out[i] = (out[i] * 3 + v) % 1009;
    }
}

static void sometimes_cleared()
{
    std::vector<long> path;
    for (int i = 0; i < N; i++) { // expect: depends
        if (i % 3 == 0)
            path.clear();
        fill(path, i);
        out[i] += path.size();
    }
}

static void cleared_last()
{
    std::vector<long> path(3);
    for (int i = 0; i < N; i++) { // expect: depends
        fill(path, i);
        out[i] += path.size();
        path.clear();
    }
}

static long read_afterwards()
{
    std::vector<long> path;
    for (int i = 0; i < N; i++) { // expect: depends
        path.clear();
        fill(path, i);
    }
    return path.size();
}

static void counts_on_its_capacity()
{
    std::vector<long> path;
    for (int i = 0; i < N; i++) { // expect: depends
        path.clear();
        out[i] += path.capacity();
        fill(path, i);
    }
}

static void counts_on_its_reservation()
{
    std::vector<long> path;
    path.reserve(200);
    for (int i = 0; i < N; i++) { // expect: depends
        path.clear();
        path.push_back(i);
        const long &first = path[0];
        fill(path, i);
        out[i] += first;
    }
}

static void reserves_once()
{
    std::vector<long> path;
    for (int i = 0; i < N; i++) { // expect: depends
        path.clear();
        if (i == 0)
            path.reserve(200);
        path.push_back(i);
        const long &first = path[0];
        fill(path, i);
        out[i] += first;
    }
}

static void address_is_kept()
{
    struct View {
        long *first;
    } views[N];
    std::vector<long> path;
    for (int i = 0; i < N; i++) { // expect: depends
        path.clear();
        path.push_back(i);
        const View own{path.data()};
        views[i] = own;
    }
    out[0] += *views[N - 1].first;
}

static long second(int, std::size_t size)
{
    return long(size);
}

static void sees_an_earlier_iteration()
{
    std::vector<long> grown, tested, sized;
    for (int i = 0; i < N; i++) { // expect: depends (the reference counts on the first iteration's room)
        grown.clear();
        grown.resize(i == 0 ? 100 : 1);
        grown.resize(1);
        long &first = grown[0];
        for (int k = 0; k < 50; k++)
            grown.push_back(k);
        out[i] += first;
    }
    for (int i = 0; i < N; i++) { // expect: depends
        tested.clear();
        out[i] += tested.data() ? 1 : 0;
        tested.push_back(i);
    }
    for (int i = 0; i < N; i++) { // expect: depends (the size may be taken first)
        out[i] += second((sized.clear(), 1), sized.size()) / 2;
        sized.push_back(i);
    }
}

static long grow(std::vector<long> &list, int count)
{
    for (int k = 0; k < count; k++)
        list.push_back(k);
    return 0;
}

static long holding(std::vector<long> &list, int depth)
{
    if (depth == 0)
        return 0;
    list.push_back(depth);
    const long &own = list.back();
    const long deeper = holding(list, depth - 1);
    return deeper + own;
}

static void gather(std::vector<long> &list, int depth)
{
    list.push_back(depth);
    if (depth > 0)
        gather(list, depth - 1);
}

// The first iteration makes the room, and the others hold a pointer that no variable shows.
static void counts_on_the_first_iteration()
{
    std::vector<long> walked, indexed, chosen, recursive, gathered, walked_later;
    for (int i = 0; i < N; i++) { // expect: missed
        walked.clear();
        grow(walked, i == 0 ? 100 : 2);
        for (long value : walked)
            if (walked.size() < 50)
                walked.push_back(value + 1);
        out[i] += walked[2];
    }
    for (int i = 0; i < N; i++) { // expect: missed
        indexed.clear();
        grow(indexed, i == 0 ? 100 : 2);
        out[i] += indexed.data()[grow(indexed, i == 0 ? 0 : 50) + 1];
    }
    for (int i = 0; i < N; i++) { // expect: missed
        chosen.clear();
        grow(chosen, i == 0 ? 100 : 2);
        const long &greater = std::max(chosen[1], out[i]);
        grow(chosen, i == 0 ? 0 : 50);
        out[i] += greater;
    }
    for (int i = 0; i < N; i++) { // expect: missed
        recursive.clear();
        out[i] += i == 0 ? grow(recursive, 100) : holding(recursive, 50);
    }
    for (int i = 0; i < N; i++) { // expect: safe (the recursion only appends)
        gathered.clear();
        gather(gathered, i % 9);
        out[i] += gathered.back() + long(gathered.size());
    }
    for (int i = 0; i < N; i++) { // expect: safe (it has stopped growing)
        walked_later.clear();
        grow(walked_later, i % 9);
        for (long value : walked_later)
            out[i] += value;
    }
}

int main()
{
    counts_on_the_first_iteration();
    sees_an_earlier_iteration();
    address_is_kept();
    reserves_once();
    cleared();
    sometimes_cleared();
    cleared_last();
    counts_on_its_capacity();
    counts_on_its_reservation();
    long sum = read_afterwards();
    for (long value : out)
        sum = (sum * 7 + value) % 100003;
    std::printf("%ld\n", sum);
}
