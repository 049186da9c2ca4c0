/* Sorting by radix. Values alone need half the memory of values with positions, or a quarter. */
#ifndef LM_SORT_H
#define LM_SORT_H

#include "base/threads.h"
#include "tensor/dtype.h"

/* Dense values of a lane type, ascending, with NaN last. `spare` has room for as many. */
void lm_sort_values(lumet_dtype lane, int64_t count, const void *in, void *out, void *spare,
                    lm_workers *workers);

typedef struct lm_keyed {
    uint64_t order, position;
} lm_keyed;

/* By `order`, and otherwise as they stand. */
void lm_sort_keyed(int64_t count, lm_keyed *items, lm_keyed *spare, lm_workers *workers);

#endif
