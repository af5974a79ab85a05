// Loops that read an item, work on it and print it, with no attributes.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned long stirred(unsigned long value)
{
    for (int k = 0; k < 3000; k++)
        value = value * 6364136223846793005ul + k;
    return value >> 40;
}

static unsigned long of_text(const char *text) { return stirred(strlen(text) + text[0] + text[1]); }

static unsigned long kept;
static unsigned long with_a_memory(unsigned long value) { return kept = stirred(value + kept); }

static int by_lines(FILE *in)
{
    char line[40];
    unsigned long chain = 0, digest;
    while (fgets(line, sizeof line, in)) { // expect: tasks
        if (line[0] == '#')
            continue;
        if (strcmp(line, "77\n") == 0) {
            printf("a bad record\n");
            return 3;
        }
        digest = of_text(line); // the work
        if (digest % 5 == 0)
            continue;
        chain = chain * 31 + digest;
        printf("%lu for %s", chain % 1000, line);
    }
    return 0;
}

static void generated(void)
{
    unsigned long state = 9, total = 0;
    for (int id = 0; id < 60; id++) { // expect: tasks
        state = state * 69069 + 1;
        const unsigned long seed = state >> 8;
        if (id == 50)
            break;
        const unsigned long value = stirred(seed);
        total = total * 3 + value + id;
    }
    printf("%lu %lu\n", state, total);
}

// More items than a window holds, and a few of them heavy.
static void uneven(void)
{
    unsigned long state = 5, total = 0;
    for (int id = 0; id < 700; id++) { // expect: tasks
        static int shown;
        state = state * 69069 + 1;
        unsigned long values[2] = {state, id};
        for (int k = 0; k < (id % 300 ? 1 : 900); k++)
            values[0] = stirred(values[0]);
        total = total * 3 + values[0] + values[1];
        if (total % 50 == 0)
            printf("%d: %lu\n", ++shown, total);
    }
}

// The sink must run on the item's own thread.
static void pointing(FILE *in)
{
    long number;
    rewind(in);
    while (fscanf(in, "%ld", &number) == 1) { // expect: tasks
        unsigned long both[2] = {stirred(number), stirred(number + 1)}, *larger = both + (both[1] > both[0]);
        printf("%lu\n", *larger);
    }
}

static void with_statics(FILE *in)
{
    long number;
    rewind(in);
    while (fscanf(in, "%ld", &number) == 1) { // expect: untasked (all items have one `digest`)
        static unsigned long digest;
        digest = stirred(number);
        printf("%lu\n", digest);
    }
    rewind(in);
    while (fscanf(in, "%ld", &number) == 1) { // expect: untasked (the next item changes `sum`)
        static long sum;
        sum += number;
        const unsigned long digest = stirred(sum);
        printf("%lu\n", digest);
    }
}

static void twins(FILE *in)
{
    unsigned long value = 1, last = 0;
    long number;
    while (fscanf(in, "%ld", &number) == 1) { // expect: untasked (the work has hidden state)
        const unsigned long digest = with_a_memory(number);
        printf("%lu\n", digest);
    }
    while (value % 16) { // expect: untasked (the source needs the sink's result)
        const unsigned long digest = stirred(value);
        value = digest;
    }
    rewind(in);
    while (fscanf(in, "%ld", &number) == 1) { // expect: untasked (the work needs the sink's result)
        const unsigned long digest = stirred(number + last);
        last = digest;
    }
    rewind(in);
    while (fscanf(in, "%ld", &number) == 1) { // expect: untasked (the source prints for each item)
        fprintf(stderr, "%s", "");
        const unsigned long digest = stirred(number);
        printf("%lu\n", digest);
    }
    rewind(in);
    while (fscanf(in, "%ld", &number) == 1) { // expect: untasked (the sink ends the loop)
        const unsigned long digest = stirred(number);
        if (digest % 7 == 0)
            break;
    }
    rewind(in);
    while (fscanf(in, "%ld", &number) == 1) { // expect: untasked (later work may rely on the check)
        const unsigned long digest = stirred(100 / (number - 200));
        assert(digest != 7);
    }
    rewind(in);
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, in) > 0) { // expect: untasked (the next item overwrites the buffer)
        const unsigned long digest = of_text(line);
        printf("%lu\n", digest);
    }
    printf("%lu %lu\n", value, last);
}

int main(void)
{
    FILE *in = tmpfile();
    for (int i = 0; i < 90; i++)
        fprintf(in, "%d\n", i);
    rewind(in);
    printf("%d\n", by_lines(in));
    generated();
    uneven();
    twins(in);
    pointing(in);
    with_statics(in);
    return 0;
}
