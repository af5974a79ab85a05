// What the library, a template or a copy does where the region's text does not show it.
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <memory_resource>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

static long sum, table[50];

static void show()
{
    for (long &cell : table)
        sum = sum * 3 % 1000003 + std::exchange(cell, 0);
    std::printf("%ld\n", std::exchange(sum, 0));
}

static std::pair<long, long> halves(long i) { return {i / 2, i % 2}; }
static long next(long &state) { return ++state; }

void references()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { long high, low; std::tie(high, low) = halves(i); sum += high + low; } // expect: stateful
    }
    long high = 0, low = 0;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `high`
        long seen = high;
        [[spar::Stage]] { std::tie(high, low) = halves(i + seen); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        std::tie(high, low) = halves(i);
        [[spar::Stage]] { table[i] = high + low; } // expect: free
    }
    std::tuple<long &, long &> both(high, low);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `high`
        long seen = high;
        [[spar::Stage]] { both = halves(i + seen); }
    }
    auto draw = std::bind(next, std::ref(low));
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `low`
        long seen = low;
        [[spar::Stage]] { table[i] = draw() + seen; }
    }
}

template <class T> struct Buffer {
    T *cells;
    explicit Buffer(T first) : cells(new T[1]{first}) {}
    Buffer(Buffer &&other) : cells(std::exchange(other.cells, nullptr)) {}
    ~Buffer() { delete[] cells; }
};
template <class T> struct Note {
    T number;
    ~Note() { std::printf("%d ", int(number)); }
};
struct Noted { Note<int> note; };
struct Plain {
    long *cells = new long[1]{7};
    ~Plain() { delete[] cells; }
};
struct Shape { virtual long area() = 0; };
template <int Side> struct Square : Shape { long area() override { return sum += Side; } };
template <class T> struct Adder { T *total; void operator()(T k) const { *total += k; } };

void templates()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        Buffer<long> own(i);
        [[spar::Stage]] { sum += own.cells[0]; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (the source frees the cells)
        Buffer<long> own(i);
        long *cells = own.cells;
        [[spar::Stage]] { table[i] += cells[0]; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (the same, inside a container)
        std::vector<Plain> own(1);
        long *cells = own[0].cells = (delete[] own[0].cells, new long[1]{i});
        [[spar::Stage]] { table[i] += cells[0]; }
    }
    [[spar::ToStream]] for (int i = 0; i < 9; i++) {
        Note<int> note{i};
        [[spar::Stage]] { table[i] += i; } // expect: free
    }
    [[spar::ToStream]] for (int i = 0; i < 9; i++) { // expect: sequential, the standard output
        Note<int> note{i};
        [[spar::Stage]] { std::printf("<%d>", i); }
    }
    [[spar::ToStream]] for (int i = 0; i < 9; i++) { // expect: sequential, the standard output
        std::vector<Noted> notes(1);
        [[spar::Stage]] { std::printf("<%d>", i); }
    }
    Square<2> square;
    Shape *shape = &square;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `sum`
        long seen = sum;
        [[spar::Stage]] { table[i] += shape->area() + seen; }
    }
    long total = 0;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `total`
        long seen = total;
        [[spar::Stage]] { long own[] = {seen % 5, 1}; std::for_each(own, own + 2, Adder<long>{&total}); }
    }
}

void addresses()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        int drawn = std::rand();
        [[spar::Stage]] { char own[] = "ab"; std::transform(own, own + 2, own, ::toupper); sum += own[drawn % 2]; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `rand`
        int drawn = std::rand();
        [[spar::Stage]] { int own[2]; std::generate(own, own + 2, std::rand); table[i] = own[1] ^ drawn; }
    }
    auto emit = std::printf;
    [[spar::ToStream]] for (int i = 0; i < 9; i++) {
        [[spar::Stage]] { emit("%d ", i); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 9; i++) { // expect: sequential, the standard output
        std::printf("<");
        [[spar::Stage]] { emit("%d>", i); }
    }
}

template <class T> struct Counting {
    using value_type = T;
    T *allocate(std::size_t n) { return ++sum, static_cast<T *>(std::malloc(n * sizeof(T))); }
    void deallocate(T *cells, std::size_t) { --sum, std::free(cells); }
};

void resources()
{
    std::pmr::unsynchronized_pool_resource pool;
    std::pmr::synchronized_pool_resource locked;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { std::pmr::monotonic_buffer_resource own; std::pmr::vector<long> cells(9, i, &own); table[i] = cells[8]; } // expect: stateful
        [[spar::Stage]] { std::pmr::vector<long> cells(9, i, &pool); sum += cells[8]; } // expect: stateful
    }
    std::pmr::vector<long> first(&pool), second(&pool), third(&locked), fourth(&locked);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `pool`
        [[spar::Stage]] { first.push_back(i); }
        [[spar::Stage]] { second.push_back(i); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { third.push_back(i); } // expect: stateful
        [[spar::Stage]] { fourth.push_back(i); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, its memory resource
        std::pmr::string line(40, 'x', &pool);
        [[spar::Stage]] { table[i] += line.size(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, its allocator
        std::vector<long, Counting<long>> cells(9);
        [[spar::Stage]] { table[i] += cells.size(); }
    }
}

struct Deep {
    int length;
    long *cells;
    Deep() : length(2), cells(new long[2]) { cells[0] = cells[1] = 0; }
    Deep(const Deep &other) : length(other.length), cells(new long[length]) { std::copy(other.cells, other.cells + length, cells); }
    ~Deep() { delete[] cells; }
};
struct Aging {
    int age = 0;
    Aging() = default;
    Aging(const Aging &other) : age(other.age + 1) {}
};
struct Forgetful {
    int kept = 0, lost = 0;
    Forgetful() = default;
    Forgetful(const Forgetful &other) : kept(other.kept) {}
};
template <class T> struct Counted {
    T *copies;
    explicit Counted(T *at) : copies(at) {}
    Counted(const Counted &other) : copies(other.copies) { ++*copies; }
};

void copies()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        Deep deep;
        deep.cells[1] = i;
        [[spar::Stage]] { table[i] = deep.cells[1] + deep.length; } // expect: free
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, hand on each member
        Aging aging;
        [[spar::Stage]] { table[i] += aging.age; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, hand on each member
        std::pair<int, Forgetful> held;
        held.second.lost = i;
        [[spar::Stage]] { table[i] += held.second.lost; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, hand on each member
        Counted<long> counted(&sum);
        [[spar::Stage]] { table[i] += counted.copies != nullptr; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        long own = i, *chosen = table + i % 2;
        [[spar::Stage]] { sum += chosen == &own; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, compares the address
        long own = i, *chosen = i % 2 ? &own : table;
        [[spar::Stage]] { sum += chosen == &own; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        std::vector<long> own;
        own.reserve(i);
        [[spar::Stage]] { table[i] += own.capacity(); } // expect: free
    }
    std::vector<long> reused(99);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, another capacity
        reused.assign(i, 0);
        [[spar::Stage]] { table[i] += reused.capacity(); }
    }
    std::vector<long> roomy;
    [](std::vector<long> &any) { any.reserve(9); }(roomy);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, another capacity
        roomy.assign(1, i);
        [[spar::Stage, spar::Input(roomy)]] { long &first = roomy[0]; roomy.push_back(1); table[i] += first; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, alignment
        alignas(64) char lanes[64] = {};
        [[spar::Stage]] { table[i] += reinterpret_cast<unsigned long>(lanes) % 64; }
    }
}

int main()
{
    references(), show(), templates(), show(), addresses(), show(), resources(), show(), copies(), show();
}
