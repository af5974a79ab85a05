// A manipulator changes the stream that it is given to, and one of the program's own may do more.
#include <iomanip>
#include <iostream>
#include <stdexcept>

static std::ostream &refusing(std::ostream &out)
{
    static int calls;
    if (calls++ == 20)
        throw std::range_error("enough");
    return out;
}

int main()
{
    [[spar::ToStream]] for (int i = 0; i < 50; i++) {
        double part = 0;
        [[spar::Stage]] { part = i / 7.0; } // expect: free
        [[spar::Stage]] { std::cout << std::setfill('.') << std::setw(6) << std::setprecision(2) << part; } // expect: stateful
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, the standard output
        std::cout << std::setw(i % 7);
        [[spar::Stage]] { std::cout << i; }
    }
    [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, the standard output
        [[spar::Stage]] { std::cout << (i % 2 ? std::hex : std::dec); }
        [[spar::Stage]] { std::cout << i; }
    }
    long taken = 0;
    try {
        [[spar::ToStream]] for (int i = 0; i < 50; i++) { // expect: sequential, `taken`
            taken++;
            [[spar::Stage]] { std::cout << refusing << i; }
        }
    } catch (const std::exception &) {
        std::cout << taken;
    }
}
