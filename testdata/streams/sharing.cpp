// What parts of a region share through library classes, callbacks and the library's own state.
#include <algorithm>
#include <arpa/inet.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <functional>
#include <iostream>
#include <libgen.h>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <unistd.h>
#include <vector>

static long table[64], sum, tally;

static long churn(long value)
{
    for (int round = 0; round < 3000; round++)
        value = (value * 31 + 7) % 1000003;
    return value;
}

static void show() { std::printf("%ld\n", sum), sum = 0; }

static std::string lines()
{
    std::string text;
    for (int i = 0; i < 50; i++)
        text += "key," + std::to_string(churn(i)) + "\n";
    return text;
}

template <class Piece> static std::vector<Piece> halves(std::string_view text)
{
    return {Piece(text.substr(0, 3)), Piece(text.substr(4))};
}

struct Settings {
    long scale;
};
struct Job {
    std::string text;
    const Settings *settings;
};

static void views()
{
    std::istringstream a(lines()), b(lines()), c(lines()), d(lines()), e(lines());
    std::string line, all = lines();
    [[spar::ToStream]] while (std::getline(a, line)) {
        auto fields = halves<std::string>(line);
        [[spar::Stage]] { sum += churn(fields[1][0]); } // expect: stateful
    }
    [[spar::ToStream]] while (std::getline(b, line)) { // expect: sequential, `line`
        auto fields = halves<std::string_view>(line);
        [[spar::Stage]] { sum += churn(1) + fields[1][0]; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        std::vector<std::string_view> pieces{std::string_view(all).substr(i, 9)};
        [[spar::Stage]] { sum += churn(pieces[0][0]); } // expect: stateful
    }
    [[spar::ToStream]] while (std::getline(c, line)) { // expect: sequential, `line`
        std::vector<std::string_view> pieces;
        pieces.emplace_back(line);
        [[spar::Stage]] { sum += churn(1) + std::stol(std::string(pieces[0].substr(4))); }
    }
    Settings settings{3};
    [[spar::ToStream]] while (std::getline(d, line)) {
        Job job;
        job.text = line, job.settings = &settings;
        [[spar::Stage]] { sum += churn(job.text[5]) * job.settings->scale; } // expect: stateful
    }
    [[spar::ToStream]] while (std::getline(e, line)) { // expect: sequential, settings->scale
        Job job{line, &settings};
        settings.scale++;
        [[spar::Stage]] { sum += churn(job.text[5]) * job.settings->scale; }
    }
    [[spar::ToStream]] for (long &cell : std::vector<long>(50, 2)) { // expect: sequential, temporary
        [[spar::Stage]] { sum += churn(1) + cell; }
    }
    std::map<int, long> seen{{0, 1}, {1, 2}, {2, 3}};
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        auto found = seen.find(i % 3);
        [[spar::Stage]] { sum += churn(found->second); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `seen` changes the same object
        long &slot = seen[i % 3];
        slot++;
        [[spar::Stage]] { sum += churn(1) + slot; }
    }
}

struct Counted {
    long value;
    Counted(long first) : value(first) {}
    Counted(const Counted &other) : value(other.value) { tally++; }
};
struct Locked {
    std::mutex guard;
    long value = 4;
};

static void owners()
{
    using Frame = std::vector<long>;
    std::shared_ptr<Frame> frame;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        frame = std::make_shared<Frame>(4, i);
        [[spar::Stage]] { (*frame)[0] = churn((*frame)[1]); } // expect: free
        [[spar::Stage]] { sum += (*frame)[0]; } // expect: stateful
    }
    auto one = std::make_shared<Frame>(4, 7);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        auto item = one;
        [[spar::Stage]] { sum += churn(i + (*item)[0]); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, item
        auto item = one;
        (*item)[0] = i;
        [[spar::Stage]] { sum += churn(1) + (*item)[0]; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, does not stay
        auto owner = std::make_shared<long>(i);
        long *cell = owner.get();
        [[spar::Stage]] { sum += churn(1) + *cell; }
    }
    std::unique_ptr<long> only;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, cannot be copied
        only = std::make_unique<long>(i);
        [[spar::Stage]] { sum += churn(1) + *only; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, cannot be moved
        Locked locked;
        [[spar::Stage]] { sum += locked.value; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, effects of its own
        Counted counted(i);
        [[spar::Stage]] { sum += counted.value; }
    }
    long *block = nullptr;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        block = new long(i);
        [[spar::Stage]] { sum += churn(*block), delete block; } // expect: stateful
    }
    long *kept = nullptr;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, kept
        if (i % 10 == 0)
            kept = new long;
        *kept = i;
        [[spar::Stage]] { sum += churn(1) + *kept; }
    }
    sum += tally;
}

struct Adder {
    void operator()(long value) const { tally += value; }
};
static long current_tally() { return tally; }

static void callbacks()
{
    long level = 0;
    std::function<void(long)> set = [&](long value) { level = value; };
    std::function<long()> get = [&] { return level; };
    std::function<long(long)> pure = churn;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        long value = pure(i);
        [[spar::Stage]] { sum += pure(value) + get(); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `level`
        set(i);
        [[spar::Stage]] { sum += churn(1) + get(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `level`
        level = i;
        [[spar::Stage]] { sum += churn(level) + get(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `tally`
        std::vector<long> cells(3, i);
        std::for_each(cells.begin(), cells.end(), [](long cell) { tally += cell; });
        [[spar::Stage]] { sum += churn(1) + tally; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `tally`
        std::vector<long> cells(3, i);
        std::for_each(cells.begin(), cells.end(), Adder());
        [[spar::Stage]] { sum += churn(1) + current_tally(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        std::function<long()> job = [i] { return churn(i); };
        [[spar::Stage]] { sum += job(); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `i`
        std::function<long()> job = [&i] { return churn(1) + i; };
        [[spar::Stage]] { sum += job(); }
    }
}

static long issued;
struct Ticket {
    long number = ++issued;
};

static void hidden_calls()
{
    void (*hook)(long) = [](long value) { tally += value; };
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `tally`
        hook(i);
        [[spar::Stage]] { sum += churn(1) + current_tally(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `issued`
        auto ticket = std::make_unique<Ticket>();
        [[spar::Stage]] { sum += churn(ticket->number) + issued; }
    }
    std::function<long()> next = [count = 0L]() mutable { return ++count; };
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `count`
        long first = next();
        [[spar::Stage]] { sum += churn(first) * next(); }
    }
    std::vector<long> all;
    auto end = std::back_inserter(all);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `all`
        long before = all.size();
        [[spar::Stage]] { *end++ = churn(i), sum += before; }
    }
    std::shared_ptr<long> previous;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        auto frame = std::make_shared<long>(i);
        [[spar::Stage]] { *frame = churn(*frame); } // expect: stateful
        [[spar::Stage]] { sum += previous ? *frame - *previous : 0, previous = frame; } // expect: stateful
    }
    long *last = new long(0);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `*own`
        long *own = new long(i), *before = last, seen;
        last = own;
        [[spar::Stage]] { seen = *before; }
        [[spar::Stage]] { *own = churn(seen), sum += *own; }
    }
}

static void shift(long *to, const long *from)
{
    [[spar::ToStream]] for (int i = 1; i < 50; i++) {
        long value = from[i - 1];
        [[spar::Stage]] { to[i] = churn(value); } // expect: free
    }
}

static void shift_in_place(long *to, const long *from)
{
    [[spar::ToStream]] for (int i = 1; i < 50; i++) { // expect: sequential, `from[i - 1]`
        long value = from[i - 1];
        [[spar::Stage]] { to[i] = churn(value); }
    }
}

static void elements(int distance)
{
    long other[64] = {5};
    shift(table, other), shift_in_place(table, table);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `table[i]`
        long value = table[i];
        [[spar::Stage]] { table[i + distance] = churn(value); }
    }
    FILE *file = std::tmpfile();
    char letters[64];
    std::memset(letters, '.', sizeof letters);
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { table[i] = churn(i); } // expect: free
        [[spar::Stage]] { std::fwrite(table + i, sizeof *table, 1, file); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { letters[i] = char('a' + churn(i) % 26); } // expect: stateful
        [[spar::Stage]] { std::fwrite(letters + i, 1, 2, stdout); } // expect: stateful
    }
    long counts[4] = {};
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage, spar::Replicate(4)]] { counts[table[i] % 4] += churn(i); } // expect: stateful
    }
    sum += table[49] + counts[1];
}

static void buffers()
{
    [[spar::ToStream]] for (unsigned i = 0; i < 50; i++) {
        std::string text = inet_ntoa(in_addr{i << 24});
        [[spar::Stage]] { sum += churn(text.size()); } // expect: stateful
    }
    [[spar::ToStream]] for (unsigned i = 0; i < 50; i++) { // expect: sequential, `inet_ntoa`
        const char *text = inet_ntoa(in_addr{i << 24});
        [[spar::Stage]] { sum += churn(1) + std::strlen(text); }
    }
    [[spar::ToStream]] for (std::time_t when = 0; when < 50; when++) {
        const std::tm &parts = *std::gmtime(&when);
        [[spar::Stage]] { sum += churn(parts.tm_sec); } // expect: stateful
    }
    [[spar::ToStream]] for (std::time_t when = 0; when < 50; when++) { // expect: sequential, `localtime`
        std::tm *parts = std::gmtime(&when);
        [[spar::Stage]] { sum += churn(1) + parts->tm_sec; }
    }
}

struct Copier {
    std::istringstream in{lines()};
    std::ostringstream out;
    bool read(std::string &line) { return bool(std::getline(in, line)); }
    void write(const std::string &line) { out << line; }
};

static void note(FILE *file, long value) { std::fprintf(file, "%ld ", value); }

static void files()
{
    Copier copier;
    [[spar::ToStream]] for (;;) {
        std::string line;
        if (!copier.read(line))
            break;
        [[spar::Stage]] { copier.write(line); } // expect: stateful
    }
    sum += copier.out.str().size();
    FILE *log = std::tmpfile(), *out = stdout;
    [[spar::ToStream]] for (int i = 0; i < 9; i++) {
        note(log, i);
        [[spar::Stage]] { note(out, churn(i)); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 9; i++) { // expect: sequential, standard output
        std::cout << i;
        [[spar::Stage]] { note(out, churn(i)); }
    }
    [[spar::ToStream]] for (int i = 0; i < 9; i++) { // expect: sequential, one open file
        [[spar::Stage]] { note(log, i); }
        [[spar::Stage]] { note(log, churn(i)); }
    }
    [[spar::ToStream]] for (int i = 0;; i++) {
        if (i == 20) {
            std::puts("end");
            break;
        } else if (i % 7 == 0)
            std::printf("section %d: ", i);
        [[spar::Stage]] { std::printf("%ld ", churn(i)); } // expect: stateful
    }
    std::ofstream("first.txt") << 1;
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        long value = 0;
        [[spar::Stage]] { std::ifstream("first.txt") >> value; } // expect: stateful
        [[spar::Stage]] { std::ofstream("second.txt") << value + i; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, a file of one name
        [[spar::Stage]] { std::ofstream("first.txt") << i; }
        [[spar::Stage]] { long value = 0; std::ifstream("first.txt") >> value; sum += churn(value); }
    }
    std::fflush(stdout);
    [[spar::ToStream]] for (int i = 0; i < 9; i++) { // expect: sequential, standard output
        [[spar::Stage]] { (void)!write(1, "a", 1); }
        [[spar::Stage]] { (void)!write(STDOUT_FILENO, "b", 1); }
    }
}

int main(int count, char **arguments)
{
    // Its files go beside the program.
    if (chdir(dirname(arguments[0])) != 0)
        return 1;
    views(), show(), owners(), show(), callbacks(), show(), hidden_calls(), show();
    elements(count), show(), buffers(), show(), files(), show();
}
