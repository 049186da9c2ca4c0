/* Counting keys, or pairs of keys, into dense cells. */
#ifndef LM_HISTOGRAM_H
#define LM_HISTOGRAM_H

#include "ops/ops.h"

enum { LM_KEY_LIMIT = 1 << 28 };

/* Counting is slow, so it takes more than its share of fetching ahead: this many times as often. */
enum { LM_HISTOGRAM_FETCHES = 4 };

typedef struct lm_histogram {
    double *counts;
    int64_t rows, columns;
} lm_histogram;

/* Without `columns` they are all 0, and without `weights` 1. A weight of 0 hides its keys. */
typedef struct lm_keyed_block {
    int64_t count;
    const int64_t *rows, *columns;
    const double *weights;
} lm_keyed_block;

/* What is not a whole number below LM_KEY_LIMIT becomes -1. */
static inline void lm_keys_of_reals(int64_t count, const double *reals, int64_t *keys) {
    for (int64_t i = 0; i < count; i++) {
        const int32_t whole =
            (int32_t)(((reals[i] >= 0) & (reals[i] < LM_KEY_LIMIT)) ? reals[i] : -1);
        keys[i] = whole == reals[i] ? whole : -1;
    }
}

/* Raises `*needed` past every key. Gives the position of the first that is negative or past
 * LM_KEY_LIMIT, or -1. */
int64_t lm_measure_keys(int64_t count, const int64_t *keys, const double *weights, int64_t *needed);

/* The keys have been measured, and fit. */
void lm_histogram_add(lm_histogram cells, lm_keyed_block block);

#endif
