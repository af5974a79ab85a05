// A guard tests one range for all the rows that a stencil reads. The output comes to lie at every distance from the input.
#include <stdio.h>

enum { ROWS = 6, ROW = 4, CELLS = ROWS * ROW };

static unsigned memory[4 * CELLS];

static void blur(int rows, int row, unsigned *out, const unsigned *in)
{
    for (int y = 1; y < rows - 1; y++) // expect: guarded
        for (int x = 1; x < row - 1; x++)
            out[y * row + x] = in[(y - 1) * row + x] + 3 * in[(y + 1) * row + x] + 5 * in[y * row + x + 1];
}

int main(int argc, char **argv)
{
    unsigned digest = 0;
    for (int distance = -CELLS; distance <= CELLS; distance++) {
        for (int i = 0; i < 4 * CELLS; i++)
            memory[i] = i * i;
        blur(ROWS + 1 - argc, ROW + 1 - argc, memory + CELLS + distance, memory + CELLS);
        for (int i = 0; i < 4 * CELLS; i++)
            digest = digest * 31 + memory[i];
        printf("%u\n", digest);
    }
    return 0;
}
