/* Stable sorting by 64-bit keys. */
#ifndef LM_RADIX_H
#define LM_RADIX_H

#include "base/compiler.h"

typedef struct lm_keyed {
    uint64_t key, payload;
} lm_keyed;

/* `spare` has room for `count` items. */
void lm_radix_sort(lm_keyed *items, lm_keyed *spare, int64_t count);

/* Leaves the least `wanted` items in order at the front. The rest are then of no use. */
void lm_insertion_sort(lm_keyed *items, int64_t count, int64_t wanted);

#endif
