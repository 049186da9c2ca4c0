/* Most significant digit first: one pass through memory leaves buckets that fit the cache. Each
 * digit is taken from the range that its keys really span, so shared leading bits cost nothing. */
#include "ops/radix.h"

#include <string.h>

enum { SMALL = 32, MOST_BITS = 11 };

void lm_insertion_sort(lm_keyed *items, int64_t count, int64_t wanted) {
    for (int64_t i = 1; wanted > 0 && i < count; i++) {
        const lm_keyed item = items[i];
        int64_t at = lm_min(i, wanted);
        if (item.key >= items[at - 1].key)
            continue;
        for (; at > 0 && item.key < items[at - 1].key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static int bit_length(uint64_t value) {
    return 64 - __builtin_clzll(value);
}

/* Sorts `from`, leaving the result in `home`, which is `from` or `other`. Each level takes at least
 * five bits off the keys' range, which bounds the recursion. */
static void sort_into(lm_keyed *from, lm_keyed *other, lm_keyed *home, int64_t count) {
    uint64_t least = UINT64_MAX, greatest = 0;
    for (int64_t i = 0; i < count; i++) {
        least = from[i].key < least ? from[i].key : least;
        greatest = from[i].key > greatest ? from[i].key : greatest;
    }
    if (count <= SMALL || least == greatest) {
        if (from != home)
            memcpy(home, from, (size_t)count * sizeof *from);
        lm_insertion_sort(home, count, count);
        return;
    }
    const int bits = (int)lm_min(MOST_BITS, bit_length((uint64_t)count));
    const int shift = (int)lm_max(0, bit_length(greatest - least) - bits);
    const int64_t buckets = (int64_t)((greatest - least) >> shift) + 1;
    int64_t ends[1 << MOST_BITS];
    memset(ends, 0, (size_t)buckets * sizeof *ends);
    for (int64_t i = 0; i < count; i++)
        ends[(from[i].key - least) >> shift]++;
    for (int64_t bucket = 0, start = 0; bucket < buckets; bucket++) {
        const int64_t size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    for (int64_t i = 0; i < count; i++)
        other[ends[(from[i].key - least) >> shift]++] = from[i];

    /* Small buckets are left for one insertion pass over each stretch of them. */
    for (int64_t bucket = 0, start = 0, stretch = 0; bucket <= buckets; bucket++) {
        const int64_t end = bucket < buckets ? ends[bucket] : count;
        if (end - start > SMALL || bucket == buckets) {
            if (other != home)
                memcpy(home + stretch, other + stretch, (size_t)(start - stretch) * sizeof *home);
            lm_insertion_sort(home + stretch, start - stretch, start - stretch);
            sort_into(other + start, from + start, home + start, end - start);
            stretch = end;
        }
        start = end;
    }
}

void lm_radix_sort(lm_keyed *items, lm_keyed *spare, int64_t count) {
    sort_into(items, spare, items, count);
}
