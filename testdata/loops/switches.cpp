// A switch whose type has operators of its own.
#include <cstdio>

enum Level { QUIET, LOUD };

static Level operator!(Level level)
{
    return Level(level & 1);
}

static int a[40];

static void step(Level level)
{
    for (int i = 0; i < 40; i++) { // expect: guarded
        a[i] += i;
        if (level)
            std::printf("%d\n", a[i]);
    }
}

int main(int count, char **)
{
    step(Level(count));
    step(!Level(count - 1));
    std::printf("%d\n", a[9]);
}
