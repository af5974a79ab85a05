
/* Watches whether a call changes static memory. This follows timers.c in one unit. */
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

/* After these, only the calls whose number is a power of two are watched. */
#define FIRST_CALLS 8

/* The heap, the locale and the unwinder keep their own books there, and are safe on threads. */
static int is_of_the_runtime(const char *path)
{
    return strstr(path, "/libc.so") || strstr(path, "/ld-") || strstr(path, "/libstdc++.so") || strstr(path, "/libc++")
        || strstr(path, "/libgcc_s.so") || strstr(path, "/libunwind.so");
}

/* A sanitizer would object to the gaps between variables. */
__attribute__((no_sanitize_address)) static int digest_module(struct dl_phdr_info *module, size_t size, void *sum)
{
    __UINT64_TYPE__ digest = *(__UINT64_TYPE__ *)sum;
    int at;
    (void)size;
    for (at = 0; at < module->dlpi_phnum && !is_of_the_runtime(module->dlpi_name); at++) {
        const ElfW(Phdr) *segment = module->dlpi_phdr + at;
        const __UINTPTR_TYPE__ start = module->dlpi_addr + segment->p_vaddr;
        __UINTPTR_TYPE__ word;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        for (word = start - start % 8; word < start + segment->p_memsz; word += 8)
            digest = ((digest << 5 | digest >> 59) ^ *(volatile __UINT64_TYPE__ *)word) * 0x9e3779b97f4a7c15ull;
    }
    *(__UINT64_TYPE__ *)sum = digest;
    return 0;
}

/* Never zero. */
static __UINT64_TYPE__ digest_of_static_memory(void)
{
    __UINT64_TYPE__ digest = 0;
    dl_iterate_phdr(digest_module, &digest);
    return digest ? digest : 1;
}

/* Counts the call in its slot, if one of the first `loops` slots is active. Zero unless the call is watched. */
WEAK __UINT64_TYPE__ pragmatist_watch(int number, int loops)
{
    volatile struct pragmatist_slot *slots = pragmatist_board;
    __UINT64_TYPE__ calls;
    while (loops > 0 && !slots[loops - 1].active)
        loops--;
    /* A static link mixes the heap's books with the program's variables. */
    if (!loops || !getauxval(AT_BASE))
        return 0;
    calls = slots[number].entries = slots[number].entries + 1;
    return calls <= FIRST_CALLS || !(calls & (calls - 1)) ? digest_of_static_memory() : 0;
}

/* Counts a change in the next slot. The result is passed so that the compiler makes the call before this one. */
WEAK void pragmatist_watched(int number, __UINT64_TYPE__ before, const void *result)
{
    (void)result;
    if (before && before != digest_of_static_memory())
        pragmatist_board[number + 1].entries += 1;
}
