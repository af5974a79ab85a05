#ifndef HAVE_$_PART
#define HAVE_$_PART
/* A thread's own part of the sums in an array. It grows to cover the elements that the thread adds to.
   Where it cannot grow, it holds one more element at a time. */
struct $_part { unsigned long start, bytes; @ *sums, *waiting, spare; };
static __inline__ void add_$_atomically(@ *element, @ sum)
{
    if (sum != 0) {
        #pragma omp atomic
        *element += sum;
    }
}
static void merge_$_part(struct $_part *part)
{
    unsigned long at;
    for (at = 0; at < part->bytes; at += sizeof *part->sums)
        add_$_atomically((@ *)(part->start + at), part->sums[at / sizeof *part->sums]);
    add_$_atomically(part->waiting, part->spare);
    __builtin_free(part->sums);
}
__attribute__((__noinline__, __cold__)) static @ *grow_$_part(struct $_part *part, @ *element)
{
    const unsigned long at = (unsigned long)element, room = part->bytes + 65536;
    const unsigned long old = part->bytes ? part->start : at, below = at > room ? at - room : at % sizeof *element;
    const unsigned long start = at < old ? below : old;
    const unsigned long bytes = (at < old ? old + part->bytes : at + room) - start;
    /* The old copy goes first, so that the allocator can use its memory again. */
    if (bytes <= 256UL << 20 && (at - old) % sizeof *element == 0) {
        merge_$_part(part);
        part->spare = 0;
        part->start = start;
        part->sums = (@ *)__builtin_calloc(bytes, 1);
        part->bytes = part->sums ? bytes : 0;
        if (part->sums)
            return part->sums + (at - start) / sizeof *element;
    }
    add_$_atomically(part->waiting, part->spare);
    part->waiting = element;
    part->spare = 0;
    return &part->spare;
}
static __inline__ @ *in_$_part(struct $_part *part, @ *element)
{
    const unsigned long at = (unsigned long)element - part->start;
    if (at < part->bytes && at % sizeof *element == 0)
        return part->sums + at / sizeof *element;
    return grow_$_part(part, element);
}
#endif
