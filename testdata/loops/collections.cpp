// Lists that a loop only appends to.
#include <cstdio>
#include <vector>

enum { N = 300 };

struct Hit {
    int at;
    double weight;
};

static int copies;
struct Counted {
    int at;
    Counted(int at) : at(at) {}
    Counted(const Counted &other) : at(other.at) { copies++; }
};

static int found[4 * N];

int main()
{
    std::vector<int> kept{5};
    std::vector<Hit> hits;
    std::vector<Counted> counted;
    int count = 2;
    for (int i = 0; i < N; i++) // expect: guarded
        if (i * 37 % 11 > 6)
            kept.push_back(i);
    for (int i = 0; i < N; i++) // expect: guarded
        for (int j = 0; j < i % 3; j++) {
            hits.push_back({i, j / 2.0});
            kept.emplace_back(j);
        }
    for (int i = 0; i < N; i++) // expect: guarded
        if (i * 37 % 11 > 6)
            found[count++] = i;
    for (int i = N; i > 0; i--) { // expect: guarded
        if (i % 3 == 0) {
            found[count] = ((void)0, -i);
            ++count;
        }
    }
    for (int i = 0; i < N; i++) // expect: serial (it looks at the list)
        if (kept.back() % 3 != i % 3)
            kept.push_back(i);
    for (int i = 0; i < N; i++) // expect: serial (it stores the count)
        if (i % 7 == 0)
            kept.push_back(int(kept.size()));
    for (int i = 0; i < N; i++) // expect: depends (it looks at the count)
        if (i % 7 == 0 && count < 250)
            found[count++] = i;
    for (int i = 0; i < N; i++) // expect: depends (it looks at the array)
        if (found[i] % 2)
            found[count++] = i;
    for (int i = 0; i < N; i++) // expect: depends (copies show)
        if (i % 7 == 0)
            counted.push_back(i);
    struct { int *to; } cursor = {nullptr};
    for (int i = 0; i < 90; i++) { // expect: depends (the loop sets the pointer)
        cursor.to = found + 100;
        if (i % 7 == 0)
            cursor.to[count++] = i;
    }
    struct { int at; } chosen = {0};
    long totals[3] = {};
    for (int i = 0; i < N; i++) { // expect: unwritable totals[chosen.at]
        chosen.at = 2;
        totals[chosen.at] += i;
    }
    count += int(totals[2] % 9);
    std::vector<std::vector<int>> rows;
    for (int i = 0; i < N; i++) { // expect: depends (a copy of the row would leave its reserved room behind)
        std::vector<int> row;
        row.reserve(9);
        rows.push_back(std::move(row));
    }
    count += int(rows[5].capacity());
    long sum = long(kept.capacity()) + copies + count;
    for (int value : kept)
        sum = (sum * 31 + value) % 1000003;
    for (int value : found)
        sum = (sum * 31 + value) % 1000003;
    for (const Hit &hit : hits)
        sum = (sum * 31 + hit.at + long(2 * hit.weight)) % 1000003;
    std::printf("%ld\n", sum);
}
