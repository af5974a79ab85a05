/* AVX passes a vector of 32 bytes in a register, and plain code looks for it in memory. */
#include <stdio.h>

typedef long lanes __attribute__((vector_size(32)));
static __attribute__((noinline)) long first_of(lanes all) { return all[0]; }

static long passes_a_vector(int n) {
    long sum = 0;
    for (int i = 0; i < n; i++) // expect: nothing
        sum += first_of((lanes){i, 1, 2, 3});
    return sum;
}

static long passes_a_number(int n) {
    long sum = 0;
    for (int i = 0; i < n; i++) // expect: version
        sum += i;
    return sum;
}

int main(void) { printf("%ld %ld\n", passes_a_vector(50), passes_a_number(50)); }
