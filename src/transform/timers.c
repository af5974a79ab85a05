/* Linked into instrumented trials. Every symbol is weak, since a project's build may link it twice. */
#include "timers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
/* Room for the marks of a helper that a project's build runs with no board. */
#define SPARE_BYTES (64 << 20)

WEAK void omp_get_schedule(int *kind, int *chunk);
WEAK void omp_set_schedule(int kind, int chunk);
WEAK struct pragmatist_slot *pragmatist_board;

__attribute__((constructor(101))) static void map_board(void)
{
    const char *path = getenv("PRAGMATIST_BOARD");
    int file = path ? open(path, O_RDWR) : -1;
    size_t bytes = file < 0 ? SPARE_BYTES : (size_t)lseek(file, 0, SEEK_END);
    int sharing = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    pragmatist_board = (struct pragmatist_slot *)mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing, file, 0);
    if (pragmatist_board == MAP_FAILED) {
        perror("pragmatist: cannot map the timers");
        _exit(125);
    }
    if (file >= 0)
        close(file);
}

static __UINT64_TYPE__ now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

/* Only the outermost entry is timed, should the loop recur or run on several threads. */
WEAK volatile struct pragmatist_slot *pragmatist_start(int number)
{
    volatile struct pragmatist_slot *slot = pragmatist_board + number;
    if (__atomic_fetch_add(&slot->active, 1, __ATOMIC_ACQ_REL))
        return slot;
    if (slot->schedule && omp_set_schedule) {
        int kind, chunk;
        omp_get_schedule(&kind, &chunk);
        slot->saved_schedule = kind;
        slot->saved_chunk = chunk;
        omp_set_schedule((int)slot->schedule, (int)slot->chunk);
    }
    slot->entries = slot->entries + 1;
    slot->started = now();
    return slot;
}

WEAK void pragmatist_stop(volatile struct pragmatist_slot **entered)
{
    volatile struct pragmatist_slot *slot = *entered;
    __UINT64_TYPE__ started = slot->started;
    if (__atomic_sub_fetch(&slot->active, 1, __ATOMIC_ACQ_REL))
        return;
    slot->started = 0;
    if (started)
        slot->nanoseconds = slot->nanoseconds + (now() - started);
    if (slot->schedule && omp_set_schedule)
        omp_set_schedule((int)slot->saved_schedule, (int)slot->saved_chunk);
}
