// Regions whose parts have more in common than their variables show, each beside one that may overlap.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

static long table[60], sum, huge[200000];
thread_local long scale = 1;

static long churn(long value)
{
    for (int round = 0; round < 3000; round++)
        value = (value * 31 + 7) % 1000003;
    return value;
}

static void show() { std::printf("%ld\n", sum), sum = 0; }

struct Link {
    Link *next;
    long value;
};

static void after_the_stages()
{
    long sent = 0;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { table[i] = churn(i); } // expect: free
        sent++;
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (the source reads this item's result)
        [[spar::Stage]] { table[i] = churn(i + sent); }
        sum += table[i];
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (the source frees this item's memory)
        long *cell = (long *)std::calloc(1, sizeof *cell);
        [[spar::Stage]] { sum += churn(i) + *cell; }
        std::free(cell);
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (the same, by another name)
        long own = i, &alias = own;
        [[spar::Stage]] { own *= 2; }
        sum += alias;
    }
    Link links[50] = {};
    for (int i = 0; i < 49; i++)
        links[i] = {links + i + 1, i};
    [[spar::ToStream]] for (Link *at = links; at; at = at->next) { // expect: sequential (a stage changes the step)
        [[spar::Stage]] { sum += churn(at->value), at->next = at->next ? at->next->next : nullptr; }
    }
}

struct Reader {
    std::istringstream text{"one\nthree\nseventeen\nsix\nforty\n"};
    std::string line;
    long letters = 0;

    void read()
    {
        [[spar::ToStream]] for (int i = 0; i < 2; i++) {
            std::string own;
            std::getline(text, own);
            [[spar::Stage]] { letters += own.size(); } // expect: stateful
        }
        [[spar::ToStream]] while (std::getline(text, line)) { // expect: sequential (a member does not travel)
            [[spar::Stage, spar::Input(line)]] { letters += churn(1) + line.size(); }
        }
    }
};

static void buffers(const char *title)
{
    FILE *file = std::tmpfile();
    for (long i = 0; i < 50; i++)
        std::fprintf(file, "k=%ld\n", i);
    char line[32], *shared = (char *)std::calloc(32, 1);
    std::rewind(file);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        char *own = (char *)std::calloc(32, 1);
        std::snprintf(own, 32, "%d%s", i, title);
        [[spar::Stage]] { table[i] = churn(own[0] + title[0]); } // expect: free
        [[spar::Stage]] { sum += table[i], std::free(own); } // expect: stateful
    }
    [[spar::ToStream]] while (std::fread(shared, 5, 1, file) == 1) { // expect: sequential (one buffer for all)
        [[spar::Stage, spar::Input(shared)]] { sum += churn(shared[2]); }
    }
    std::rewind(file);
    [[spar::ToStream]] while (std::fgets(line, 32, file)) { // expect: sequential (a pointer into one buffer)
        char *value = std::strchr(line, '=') + 1;
        [[spar::Stage]] { sum += churn(1) + *value; }
    }
    std::rewind(file);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (two readers)
        int head = std::fgetc(file);
        [[spar::Stage]] { sum += churn(head) * std::fgetc(file); }
    }
    char *grown = nullptr, *spare = (char *)std::calloc(32, 1);
    size_t room = 0;
    std::rewind(file);
    [[spar::ToStream]] while (getline(&grown, &room, file) > 0) { // expect: sequential (`getline` keeps its buffer)
        [[spar::Stage]] { sum += churn(1) + grown[2]; }
    }
    std::rewind(file);
    [[spar::ToStream]] while (std::fgets(shared, 32, file)) { // expect: sequential (two buffers for all)
        char *full = shared;
        shared = spare, spare = full;
        [[spar::Stage]] { sum += churn(1) + full[2]; }
    }
    [[spar::ToStream]] for (int i = 0; !title[0]; i++) { // expect: sequential (both read the standard input)
        int head = std::getchar();
        [[spar::Stage]] { sum += head * std::fgetc(stdin); }
    }
    long *rows = (long *)std::calloc(60, sizeof *rows);
    [[spar::ToStream]] for (int row = 0; row < 6; row++) {
        [[spar::Stage]] { for (int at = 0; at < 10; at++) rows[row * 10 + at] = at; } // expect: free
        [[spar::Stage]] { std::fwrite(rows + row * 10, sizeof *rows, 10, file); } // expect: stateful
    }
    [[spar::ToStream]] for (int row = 0; row < 5; row++) { // expect: sequential (it writes out the next row)
        [[spar::Stage]] { for (int at = 0; at < 10; at++) rows[row * 10 + at] = at; }
        [[spar::Stage]] { std::fwrite(rows + row * 10 + 10, sizeof *rows, 10, file); }
    }
    std::ostringstream out;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (two writers)
        out << i;
        [[spar::Stage]] { out << -i; }
    }
    Reader reader;
    reader.read();
    std::printf("%s %ld\n", out.str().c_str(), reader.letters);
}

struct Span {
    long *first;
};

static Span span_of(long *first) { return {first}; }

static void borrowed()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        std::string text(40, char('a' + i % 26));
        long *own = new long(text.size());
        [[spar::Stage]] { sum += *own, delete own; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (a view of a string that dies)
        std::string text(40, char('a' + i % 26));
        std::string_view view = text;
        [[spar::Stage]] { sum += churn(i) + view[3]; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (its owner stays behind)
        auto owner = std::make_unique<long>(i);
        long *cell = owner.get();
        [[spar::Stage]] { sum += churn(i) + *cell; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (one of two locals)
        long a = i, b = -i, *cell = i % 2 ? &a : &b;
        [[spar::Stage]] { sum += churn(i) + *cell; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (a pointer inside a struct)
        long a = i;
        Span span = span_of(&a);
        [[spar::Stage]] { sum += churn(i) + *span.first; }
    }
}

struct Base {
    virtual long kind() const { return 1; }
};
struct Derived : Base {
    long kind() const override { return 2; }
};
struct Owner {
    long *cell = new long(1);
    ~Owner() { delete cell; }
};
struct Record {
    std::vector<long> cells{1, 2};
};
struct Tally {
    long in, total;
};

static void copies()
{
    Derived all[50];
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        const Base &one = all[i];
        const long &cell = table[i];
        Record record;
        [[spar::Stage]] { table[i] = churn(i + 7); } // expect: free
        [[spar::Stage]] { sum += one.kind() + cell + record.cells[1]; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (each copy would free it)
        Owner owner;
        [[spar::Stage]] { sum += *owner.cell; }
    }
    Tally tally{0, 0};
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (the source sets only a part)
        tally.in = i;
        [[spar::Stage, spar::Input(tally)]] { tally.total += tally.in; }
    }
    std::vector<long> batch;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (the source adds to what a stage left)
        batch.push_back(i);
        [[spar::Stage, spar::Input(batch)]] { sum += batch.size() + tally.total, batch.clear(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 4; i++) { // expect: sequential (too large to copy)
        huge[i % 2] = i;
        [[spar::Stage]] { sum += huge[i % 2]; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (`twice` would be a reference)
        [[spar::Stage]] { decltype(i) twice = i; twice *= 2; sum += twice + i; }
    }
}

static long inner(int shift)
{
    long total = 0;
    [[spar::ToStream]] for (int i = 0; i < 300; i++) {
        [[spar::Stage]] { total += i + shift; } // expect: stateful
    }
    return total;
}

static void effects()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        int drawn = std::rand() % 100 * scale;
        if (drawn < 0)
            std::exit(1);
        [[spar::Stage]] { table[i] = inner(drawn); } // expect: free
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (one generator)
        int drawn = std::rand() % 100;
        [[spar::Stage]] { sum += churn(drawn + table[i]) * (std::rand() % 7); }
    }
    scale = 5;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential (a worker has another `scale`)
        [[spar::Stage]] { sum += i * scale; }
    }
    [[spar::ToStream]] for (int i = 0; i < 9; i++) { // expect: sequential (the handler is the source's)
        try {
            [[spar::Stage]] { if (i == 3) throw i; }
        } catch (int) {
            sum++;
        }
    }
    try {
        [[spar::ToStream]] for (int i = 0; i < 50; i++) {
            if (i == 5)
                throw 5;
            [[spar::Stage]] { if (churn(i) >= 0 && i == 3) throw 3; } // expect: free
        }
    } catch (int first) {
        sum += first;
    }
}

int main()
{
    after_the_stages(), show(), buffers("t"), show(), borrowed(), show(), copies(), show(), effects(), show();
    [[spar::ToStream]] for (int i = 0;; i++) {
        if (i == 20)
            std::exit(0);
        [[spar::Stage]] { std::printf("%ld ", churn(i)); } // expect: stateful
    }
}
