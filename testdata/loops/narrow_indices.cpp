// Indices of 16 bits against bounds of other types, which G++ takes only after a cast.
#include <cstdio>

static int a[300];

int main(int argc, char **)
{
    const unsigned char few = 200 + argc;
    const short start = -argc;
    for (short i = 0; i <= 8u; i++) // expect: parallel
        a[i] += i;
    for (unsigned short i = 0; i < 290UL; i += 2) // expect: parallel
        a[i] += 2 * i;
    for (short i = 0; i < (long)few; i++) // expect: parallel
        a[i] += 3 * i;
    // The test takes the start for a huge number, so the loop does not run.
    for (short i = start; i < 8u; i++) // expect: parallel
        a[i + 1] += 1000;
    for (short i = 0; i < 40000u; i++) { // expect: serial
        a[i] += 1;
        if (a[i] > 99)
            break;
    }
    for (int value : a) // expect: serial
        std::printf("%d\n", value);
}
