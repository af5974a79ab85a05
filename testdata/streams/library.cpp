// What the libraries throw, keep and set, each beside a region that may overlap.
#include <bitset>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

static long sum;

static void show() { std::printf("%ld\n", sum), sum = 0; }

static void throwing()
{
    long taken = 0;
    try {
        [[spar::ToStream]] for (int i = 0; i < 50; i++) {
            std::string text = "a#b";
            taken++;
            [[spar::Stage]] { std::printf("%zu ", text.find('#') + std::strlen(text.c_str())); } // expect: stateful
        }
        [[spar::ToStream]] for (int i = 0; i < 50; i++) {
            taken++;
            [[spar::Stage]] { try { sum += std::stoi("x"); } catch (const std::exception &) {} } // expect: stateful
        }
        [[spar::ToStream]] for (int i = 0; i < 50; i++) {
            taken++;
            [[spar::Stage]] { try { throw i; } catch (...) { sum++; } } // expect: stateful
        }
        [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `taken`
            taken++;
            [[spar::Stage]] { try { if (i == 60) throw i; } catch (const std::exception &) {} }
        }
        [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `taken`
            std::string text = "101";
            taken++;
            [[spar::Stage]] { sum += std::bitset<8>(text).count(); }
        }
        [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `taken`
            taken++;
            [[spar::Stage]] { std::vector<int> cells(60 - i); }
        }
        [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `taken`
            taken++;
            [[spar::Stage]] { std::istringstream in("1"); int k; in.exceptions(std::ios::failbit); in >> k; }
        }
        [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `taken`
            std::string text = i == 5 ? "ab" : "a#b";
            taken++;
            [[spar::Stage]] { text.erase(text.find('#')); }
        }
    } catch (...) {
        sum += taken;
    }
}

struct Note {
    std::string text;
    long *cell;
};

static void owners()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        auto owner = std::make_shared<long>(i);
        [[spar::Stage]] { sum += *owner; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, has owners
        auto owner = std::make_shared<long>(i);
        std::weak_ptr<long> weak = owner;
        [[spar::Stage]] { sum += weak.expired(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, has owners
        auto owner = std::make_shared<long>(i), second = owner;
        [[spar::Stage]] { sum += second.use_count(); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, does not stay
        auto owner = std::make_unique<long>(i);
        Note note{"", owner.get()};
        [[spar::Stage]] { sum += *note.cell; }
    }
}

static void buffers()
{
    static char fixed[] = "12";
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        [[spar::Stage]] { // expect: stateful
            char text[] = "12";
            FILE *file = fmemopen(text, 2, "r");
            sum += std::fgetc(file), std::fclose(file);
        }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `text`
        char text[] = "12";
        FILE *file = fmemopen(text, 2, "r");
        [[spar::Stage]] { sum += std::fgetc(file), std::fclose(file); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `fixed`
        fixed[0] = char('0' + i % 10);
        FILE *file = fmemopen(fixed, 2, "r");
        [[spar::Stage]] { sum += std::fgetc(file), std::fclose(file); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `room`
        char room[64];
        FILE *file = std::tmpfile();
        std::setvbuf(file, room, _IOFBF, sizeof room);
        [[spar::Stage]] { std::fputc(i, file), std::fclose(file); }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `line`
        char line[] = "a b", *rest = nullptr;
        strtok_r(line, " ", &rest);
        [[spar::Stage]] { sum += *rest; }
    }
}

static void variables()
{
    [[spar::ToStream]] for (int i = 0; i < 500; i++) {
        [[spar::Stage]] { sum += long(std::lgamma(-0.5 - i % 7)); } // expect: stateful
        [[spar::Stage]] { std::printf("%d", signgam); } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `signgam`
        double value = std::lgamma(-0.5 - i % 7);
        [[spar::Stage]] { sum += long(value + std::lgamma(-1.5)) * signgam; }
    }
}

int main() { throwing(), show(), owners(), show(), buffers(), show(), variables(), show(); }
