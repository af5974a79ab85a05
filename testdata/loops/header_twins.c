/* Headers that OpenMP would count otherwise than C does. */
#include <assert.h>
#include <stdio.h>

#define N 400
#define CHECKED 0
#define limit 1 << 4
#define UNROLL _Pragma("GCC unroll 4")

static int in[N + 8], out[N + 8];
struct span { int first, width; double scratch; };
struct node { struct node *next; int value; };

static void show(void)
{
    unsigned hash = 0;
    for (int i = 0; i < N + 8; i++)
        hash = hash * 31 + out[i];
    printf("%u\n", hash);
}

void strided(int first, int end, int step)
{
    for (int i = first; i < end; i += step) // expect: safe (also when the step is 0 or negative and it never runs)
        out[i] += 1;
}

void casts(unsigned long first, long end)
{
    for (unsigned long i = 0; (long)i < end; i++) // expect: safe (the end may be negative)
        out[i] += 1;
    for (unsigned long i = first; (long)i < end; i++) // expect: parallel (the start may be, too, so it is tallied)
        out[i] += 2;
    for (unsigned long i = first; i + 1 > 0; i--) // expect: parallel (it ends by wrapping, and is tallied)
        out[i] += 3;
    for (unsigned i = first; (int)i >= 0; i--) // expect: unknown
        out[i] += 4;
    for (int i = 0; i + 2 < limit; i++) // expect: safe (the macro lacks its parentheses)
        out[i] += 5;
}

static void wide(void)
{
    long count = 0;
    for (short i = -300; i < 300; i++) // expect: parallel
        count++;
    for (short i = -30000; i < 30000; i++) // expect: unknown (60000 is no short)
        count++;
    for (int i = 0; i < 2000000000; i += 500000000) // expect: parallel (it is tallied)
        count++;
    printf("%ld\n", count);
}

void steered(int first)
{
    struct span span = {first, 7, 0};
    int i = 0, end = N, sum = 0;
    for (int k = span.first; k < N; k++) { // expect: safe (the start is read before any private copy is made)
        span.scratch = in[k];
        out[k] += span.scratch * span.scratch;
    }
    do { // expect: unknown (the body sets the bound)
        end = in[i] + 5;
        out[i] += end;
        i++;
    } while (i < end);
    struct span stride = {0, 7, 0};
    while (i < N) { // expect: parallel (the body sets the step, so it is tallied)
        stride.width = 2;
        out[i] += 1;
        i += stride.width;
    }
    for (i = 0; i < N; sum += in[i], i++) // expect: parallel
        out[i] += 1;
    for (i = 0; i < N; i++, sum += in[i]) // expect: unknown (the later step sees the next index)
        out[i] += 1;
    int at = 0;
    for (i = 0, first = first + 1; i < N; i++) { // expect: serial (the step of `at` is set by the init)
        out[i] += at;
        at += first;
    }
    printf("%d\n", sum);
}

static int spelled(int n)
{
    int i = 0;
    while (i < n) i++; // expect: parallel (nothing is left of the body)
    while (i < 2 * n) { // expect: parallel (the label keeps a statement)
        if (in[i] < 3)
            goto next;
        out[i] += 1;
    next:
        i++;
    }
    for ((i) = 0; i < n; i++) // expect: parallel
        out[i] += 1;
    for (i = 0; i < n; (i)++)
        out[i] += 1;
    for ((i) = 0; i < 20; i++) // expect: parallel (the new header is followed by a directive)
        for (int k = 0; k < 20; k++)
            out[20 * i + k] += k;
    UNROLL
    for (int k = 0; k < n; k++)
        out[k] += 1;
    for (int k = 0; k < n; k++) {
        if (CHECKED && in[k] < 0)
            return -1;
        out[k] += 1;
    }
    return i;
}

static void lists(void)
{
    static struct node nodes[N];
    for (int i = 0; i < N - 2; i++)
        nodes[i].next = &nodes[i + 1];
    for (struct node *p = nodes; p; p = p->next) // expect: safe
        p->value += 2;
    for (struct node *p = nodes; p; p = p->next) // expect: unknown (writes the node that lies after it)
        p[1].value = p->value + 1;
    struct node *p = nodes, *seen = nodes + N - 1;
    while (p) { // expect: unknown (the step goes through a variable of the body)
        seen = p;
        seen->value += 3;
        p = seen->next;
    }
    printf("%d %d\n", nodes[5].value, nodes[N - 1].value);
}

void down_to_unsigned(int first)
{
    for (int i = first; i != 3UL; i--) // expect: safe
        out[i] += i;
    for (int i = first; i != -3UL; i--) // expect: safe (it is tallied, since Clang would take it for empty)
        out[i + 9] += i;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < N + 8; i++)
        in[i] = i * 37 % 97;
    strided(0, N, 4 * argc), strided(0, 0, argc - 1), strided(51, 3, -argc), show();
    casts(9, 100 * argc), casts(argc, -argc), show();
    down_to_unsigned(70 * argc), show();
    wide(), steered(100 * argc), show();
    printf("%d\n", spelled(100 * argc)), lists(), show();
    return 0;
}
