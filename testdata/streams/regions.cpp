// SPar regions as people write them. A stage's line gives its label, and so does a region's that cannot overlap.
#include <cstdio>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

static long table[200], current;
int workers = 3;

static long churn(long value, int rounds)
{
    for (int round = 0; round < rounds; round++)
        value = (value * 31 + 7) % 1000003;
    return value;
}

static long doubled() { return 2 * current; }

static long shapes(int n)
{
    long total = 0, level = 1, last = -1, scratch;
    int i, k;
    [[spar::ToStream(), spar::Input(table[200], n), spar::Output(total, i)]]
    for (i = 0; i < 1000; ++i) {
        if (i % 7 == 3)
            continue;
        if (i >= n)
            break;
        auto owned = std::make_unique<long>(i + 1);
        const long skips = 3 * i;
        long pair[2] = {i, 1};
        [[spar::Stage(), spar::Input(i, pair[2]), spar::Replicate(workers)]] // expect: free
        {
            scratch = churn(i, 3000 * (i % 3));
            for (k = 0; k < 2; k++)
                pair[k] += scratch;
            table[i] = pair[0];
        };
        [[spar::Stage, spar::Input(level), spar::Output(level)]] // expect: stateful
        level = (level * 5 + pair[1]) % 1009;
        if (level % 2) // expect: free
            [[spar::Stage, spar::Replicate()]] { pair[0] = churn(level, 2000); }
        [[spar::Stage, spar::Output(total), spar::Replicate(4)]] // expect: stateful
        {
            total = total * 3 % 1000003 + pair[0] + level + skips + *owned;
            std::printf("%d %ld %d\n", i, total, __LINE__);
        }
    }
    [[spar::ToStream]] for (int j = 0; j < n; j++) {
        [[spar::Stage]] { last = churn(j, 100); } // expect: free
    }
    [[spar::ToStream]] for (int j = 0; j < n; j++) {
        [[spar::Stage]] { if (j % 7 == 2) level = churn(j, 100); } // expect: stateful
    }
    return total + level + last + i + table[n / 2];
}

static int words(std::vector<long> &values)
{
    std::istringstream text("one two three four five six stop seven");
    std::string word;
    int skipped = 0;
    [[spar::ToStream]] for (long &value : values) {
        [[spar::Stage, spar::Input(value)]] { value = churn(value, 500); } // expect: free
    }
    [[spar::ToStream, spar::Input(text)]] {
        while (text >> word) {
            if (word == "stop")
                return skipped;
            if (word.size() > 3) {
                [[spar::Stage, spar::Input(word), spar::Output(word)]] { word = word + std::to_string(word.size()); } // expect: free
                [[spar::Stage, spar::Input(word)]] { std::puts(word.c_str()); } // expect: stateful
            } else {
                skipped++;
            }
        }
    }
    return -1;
}

static void throws()
{
    try {
        [[spar::ToStream]] for (long i = 0;; i++) {
            [[spar::Stage]] { if (i >= 100) throw std::runtime_error(std::to_string(i)); } // expect: stateful
            [[spar::Stage]] { std::printf("%ld ", i); } // expect: stateful
        }
    } catch (const std::runtime_error &error) {
        std::printf("caught %s\n", error.what());
    }
}

static long twins()
{
    long sum = 0;
    [[spar::ToStream]] for (int i = 0; sum < 500; i++) { // expect: sequential (the source reads what a stage writes)
        [[spar::Stage]] { sum += i; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (a callee reads what the source writes)
        current = i;
        [[spar::Stage]] { sum += doubled(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (the pointer would dangle)
        long cell = i, *view = &cell;
        [[spar::Stage]] { sum += *view; }
    }
    [[spar::ToStream]] for (int i = 1; i < 50; i++) { // expect: sequential (a later stage feeds an earlier one)
        long seen = 0;
        [[spar::Stage]] { seen = table[i - 1]; }
        [[spar::Stage]] { table[i] = seen + 1; }
    }
    [[spar::ToStream]] for (int i = 0; i < 5; i++) { // expect: sequential (the inner loop's items share it)
        long product = 1;
        for (int j = 1; j < 5; j++) {
            [[spar::Stage]] { product *= j; }
            [[spar::Stage]] { sum += product; }
        }
    }
    return sum + table[49];
}

int main()
{
    std::vector<long> values(90, 4);
    for (int n : {0, 1, 150})
        std::printf("%ld\n", shapes(n));
    std::printf("%d\n", words(values));
    throws();
    std::printf("%ld %ld\n", values[89], twins());
}
