// No other recursion may stand here: its declarations would hide a fault in those of the template.
#include <cstdio>

namespace sequences {
template <class Count> Count fib(Count n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
}

int main()
{
    const long value = sequences::fib(19L); // expect: tasks
    std::printf("%ld\n", value);
}
