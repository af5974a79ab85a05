/* Given with -include to instrumented trials only. It includes nothing, since the program may yet
   define feature macros, and it is valid in every dialect of C and C++. */
#if !defined PRAGMATIST_TIMERS_H && !defined __ASSEMBLER__
#define PRAGMATIST_TIMERS_H
#ifdef __cplusplus
extern "C" {
#endif

/* One loop's part of the board, a file that pragmatist reads while the program runs. */
struct pragmatist_slot {
    __UINT64_TYPE__ active, entries, nanoseconds, started, timer, unused[3];
};

/* The rest of it, as many words into the board as the slot's `timer` says. */
struct pragmatist_timer {
    __UINT64_TYPE__ schedule, chunk, block, pattern, most_work, most_nanoseconds, work;
    __UINT64_TYPE__ saved_schedule, saved_chunk, saved_threads, sizes[64], block_starts[65];
    __UINT64_TYPE__ block_nanoseconds[64], entries_of_others, present_block;
};

extern struct pragmatist_slot *pragmatist_board;
volatile struct pragmatist_slot *pragmatist_start(int number, double work);
void pragmatist_stop(volatile struct pragmatist_slot **slot);
int pragmatist_turn(int first, int count);
void pragmatist_reseed(void);
__UINT64_TYPE__ pragmatist_watch(int number, int loops);
void pragmatist_watched(int number, __UINT64_TYPE__ before, const void *result);

/* Marks only store, so that a tiny loop that runs millions of times keeps its speed. */
static __inline__ __attribute__((always_inline)) volatile struct pragmatist_slot *pragmatist_enter(int number)
{
    volatile struct pragmatist_slot *slot = pragmatist_board + number;
    slot->active = 1;
    slot->entries = slot->entries + 1;
    return slot;
}

static __inline__ __attribute__((always_inline)) void pragmatist_leave(volatile struct pragmatist_slot **slot)
{
    (*slot)->active = 0;
}

/* A cleanup runs however the block is left: by break, return, goto or an exception. */
#define PRAGMATIST_MARK(n) \
    volatile struct pragmatist_slot *pragmatist_##n __attribute__((cleanup(pragmatist_leave))) = pragmatist_enter(n)
#define PRAGMATIST_TIME(n, work) \
    volatile struct pragmatist_slot *pragmatist_##n __attribute__((cleanup(pragmatist_stop))) = \
        pragmatist_start(n, work)
#define PRAGMATIST_END(n, end) \
    do { volatile struct pragmatist_slot *pragmatist_ended = pragmatist_board + n; end(&pragmatist_ended); } while (0)

#ifdef __cplusplus
#define PRAGMATIST_AUTO auto
#else
#define PRAGMATIST_AUTO __auto_type
#endif

#ifdef __cplusplus
}
#endif
#endif
