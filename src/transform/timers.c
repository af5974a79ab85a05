/* Linked into instrumented trials. Every symbol is weak, since a project's build may link it twice. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "pragmatist_timers.h"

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
WEAK int omp_get_max_threads(void);
WEAK void omp_set_num_threads(int threads);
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

static volatile struct pragmatist_timer *timer_of(volatile struct pragmatist_slot *slot)
{
    static struct pragmatist_timer spare;
    return slot->timer ? (struct pragmatist_timer *)((__UINT64_TYPE__ *)pragmatist_board + slot->timer) : &spare;
}

/* Blocks of entries have threads or none, as the pattern says. */
static void alternate(volatile struct pragmatist_timer *timer, __UINT64_TYPE__ entry)
{
    __UINT64_TYPE__ block = entry / timer->block;
    if (block <= 64 && entry % timer->block == 0)
        timer->block_starts[block] = now();
    timer->present_block = block < 64 ? block : 63;
    timer->saved_threads = 0;
    if (block < 64 && !(timer->pattern >> block & 1) && omp_set_num_threads) {
        timer->saved_threads = omp_get_max_threads();
        omp_set_num_threads(1);
    }
}

/* Which of several versions of a loop runs this entry: the one whose pattern has the entry's block. */
WEAK int pragmatist_turn(int first, int count)
{
    volatile struct pragmatist_slot *slots = pragmatist_board + first;
    __UINT64_TYPE__ entries = 0, block, length = timer_of(slots)->block;
    int turn;
    for (turn = 0; turn < count; turn++) {
        if (slots[turn].active)
            return turn;
        entries += slots[turn].entries;
    }
    block = length ? entries / length : 0;
    for (turn = count - 1; turn > 0; turn--)
        if (timer_of(slots + turn)->pattern >> (block < 64 ? block : 63) & 1)
            break;
    timer_of(slots + turn)->entries_of_others = entries - slots[turn].entries;
    return turn;
}

/* Only the outermost entry is timed, should the loop recur or run on several threads. */
WEAK volatile struct pragmatist_slot *pragmatist_start(int number, double work)
{
    volatile struct pragmatist_slot *slot = pragmatist_board + number;
    volatile struct pragmatist_timer *timer = timer_of(slot);
    if (__atomic_fetch_add(&slot->active, 1, __ATOMIC_ACQ_REL))
        return slot;
    if (timer->schedule && omp_set_schedule) {
        int kind, chunk;
        omp_get_schedule(&kind, &chunk);
        timer->saved_schedule = kind;
        timer->saved_chunk = chunk;
        omp_set_schedule((int)timer->schedule, (int)timer->chunk);
    }
    if (timer->block)
        alternate(timer, slot->entries + timer->entries_of_others);
    /* An unsigned count that has wrapped around is none. */
    timer->work = work >= 1 && work < 1e18 ? (__UINT64_TYPE__)work : 0;
    timer->sizes[timer->work ? 64 - __builtin_clzll(timer->work) : 0] += 1;
    slot->entries = slot->entries + 1;
    slot->started = now();
    return slot;
}

WEAK void pragmatist_stop(volatile struct pragmatist_slot **entered)
{
    volatile struct pragmatist_slot *slot = *entered;
    volatile struct pragmatist_timer *timer = timer_of(slot);
    __UINT64_TYPE__ started = slot->started, took;
    if (__atomic_sub_fetch(&slot->active, 1, __ATOMIC_ACQ_REL))
        return;
    slot->started = 0;
    took = started ? now() - started : 0;
    slot->nanoseconds = slot->nanoseconds + took;
    timer->block_nanoseconds[timer->present_block] += took;
    if (timer->work > timer->most_work || (timer->work == timer->most_work && took < timer->most_nanoseconds)) {
        timer->most_work = timer->work;
        timer->most_nanoseconds = took;
    }
    if (timer->schedule && omp_set_schedule)
        omp_set_schedule((int)timer->saved_schedule, (int)timer->saved_chunk);
    if (timer->saved_threads)
        omp_set_num_threads((int)timer->saved_threads);
}

__attribute__((weak)) void pragmatist_reseed(void)
{
    const char *seed = getenv("PRAGMATIST_RESEED");
    const long shift = 1000003 * atol(seed ? seed : "0");
    srand((unsigned)(rand() + shift));
    srand48(lrand48() + shift);
}
