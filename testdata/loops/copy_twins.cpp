// Variables that a thread's copy would, and would not, stand for.
#include <array>
#include <cstdio>
#include <vector>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
constexpr int N = 400;
static int in[N], out[N + 1], bins[16], next_id, current;
int scratch, offset;

static void show()
{
    unsigned hash = 0;
    for (int value : out)
        hash = hash * 31 + value;
    std::printf("%u\n", hash);
}

static void older_pointers()
{
    long sum = 0;
    long &alias = sum;
    for (int i = 0; i < N; i++) // expect: safe (a local stands in for `alias`, not a copy for `sum`)
        alias += in[i];
    int pair[2];
    int *view = pair;
    for (int i = 0; i < N; i++) { // expect: unknown (`view` would bypass a private `pair`)
        view[0] = in[i], view[1] = i;
        out[i] += pair[0] * pair[1];
    }
    int turn[2] = {0, 0};
    for (int run = 0; run < 4; run++) {
        std::printf("%ld\n", sum);
        for (int i = 0; i < N; i++) { // expect: safe (the next run reads what this one leaves)
            turn[run & 1] = in[i] + run;
            out[i] += turn[run & 1] - turn[1 - (run & 1)];
        }
    }
}

static int ahead(const int *values, int i) { return values[i + offset]; }

namespace inner {
int scratch = 1, offset = 0, index;

static void hidden_names(int *values)
{
    for (int i = 0; i < N; i++) { // expect: unknown (a clause would name `inner::scratch`)
        ::scratch = in[i];
        out[i] += ::scratch + scratch;
    }
    for (int i = 0; i < N - 1; i++) // expect: depends (a guard must not test `inner::offset`)
        values[i] = ahead(values, i) + 1;
}
}

struct Numbered { int id = next_id++; };
static int twice(int value = current) { return 2 * value; }
static auto shifted(int by) { return [by](int i) { return i + by; }; }
static std::vector<int> sample() { return std::vector<int>(N, ++current); }

static void unseen_uses()
{
    for (int i = 0; i < N; i++) { // expect: serial (the initialiser counts in the shared variable)
        Numbered numbered;
        out[i] += numbered.id;
    }
    for (int i = 0; i < N; i++) { // expect: unknown (the default argument reads the shared variable)
        current = in[i];
        out[i] += twice();
    }
    auto next = shifted(1), same = shifted(0);
    for (int i = 0; i < N; i++) // expect: safe
        out[next(i)] += 1;
    for (int i = 0; i < N; i++) // expect: unknown (two closures of one lambda)
        out[next(i)] = out[same(i)] % 1000 + 1;
    long sum = 0;
    for (int value : sample()) // expect: unknown (each thread would make its own range)
        sum += value;
    std::vector<unsigned char> bytes(4 * N + 4, 1);
    unsigned *words = reinterpret_cast<unsigned *>(bytes.data());
    for (int i = 0; i < N; i++) // expect: depends (a view of the same storage)
        words[i + 1] = bytes[4 * i] + 1;
    std::printf("%ld %d\n", sum, bytes[4 * N]);
}

struct Tally { long sum = 0; void add(int value) { sum += value; } };
struct Loud { long sum = 0; void add(int value) { sum += value; } ~Loud() { std::printf("%ld\n", sum); } };
struct Fixed { const int key; int value; };
enum class Health { good, bad };

static void accumulators(int *failed, Health *health)
{
    Tally tally;
    Loud loud;
    Fixed fixed{1, 2};
    for (int i{0}; i < N; i++) // expect: parallel
        tally.add(in[i]);
    for (int i = 0; i < N; i++) // expect: unknown (a copy's destructor would print)
        loud.add(in[i]);
    for (int i = 0; i < N; i++) { // expect: unknown (a private copy cannot be made)
        fixed.value = in[i];
        out[i] += fixed.value;
    }
    for (int i = 0; i < N; i++) // expect: safe
        if (i * 37 % 97 > 90)
            *failed = 1, *health = Health::bad;
    int counts[97] = {}, table[97][4] = {};
    for (int i = 0; i < N; i++) // expect: safe (the overflow bin is one of the bins)
        if (in[i] > 90)
            counts[0]++;
        else
            counts[in[i]]++;
    for (int i = 0; i < N; i++) { // expect: safe
        int *row = table[in[i]];
        row[i & 3]++;
    }
    for (int i = 0; i < N; i++) // expect: safe (a pointer to a copy would have another size)
        bins[in[i] % LENGTH(bins)]++;
    std::vector<std::array<int, 3>> forces(97);
    for (int i = 0; i < N; i++) // expect: safe
        for (int axis = 0; axis < 3; axis++)
            forces[in[i]][axis] += i;
    std::printf("%ld %d %d %d %d\n", tally.sum, counts[0], table[37][1], bins[5], forces[3][1]);
}

static void winners()
{
    static const int *cells[N] = {&in[1], &in[0]};
    float best = 0;
    int at = -1, most = -1, all = 1;
    for (int i = 0; i < N; i++) // expect: serial (the stored key is rounded down, so each tie wins)
        if (0.7 + 0 * in[i] > best)
            best = 0.7 + 0 * in[i], at = i;
    std::printf("%d\n", at);
    for (int i = 0; i < N / 10; i++) { // expect: unknown (the inner `i` cannot break ties)
        int first = 10 * i;
        for (int i = 0; i < 10; i++)
            if (in[first + i] > most)
                most = in[first + i], at = first + i;
    }
    for (int i = 0; i < N; i++) // expect: unknown (later pointers are null)
        all = all && *cells[i] > 0;
    std::vector<int> values(N, 2);
    auto cursor = values.begin();
    for (cursor = values.begin(); cursor != values.end(); ++cursor)
        *cursor += 1;
    std::printf("%d %d %ld\n", at, all, cursor - values.begin());
}

int main(int argc, char **)
{
    int failed = 0;
    Health health = Health::good;
    for (int i = 0; i < N; i++)
        in[i] = i * 37 % 97;
    offset = -argc;
    older_pointers(), inner::hidden_names(out + 1), show();
    unseen_uses(), accumulators(&failed, &health), winners(), show();
    std::printf("%d %d\n", failed, int(health));
}
