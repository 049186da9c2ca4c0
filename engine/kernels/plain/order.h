/* Operations that depend only on the order of values. `lane` is the type of those values:
 * float32, float64, int64 or uint64. NaN comes after everything, and -0 equals 0. */
#ifndef LM_ORDER_H
#define LM_ORDER_H

#include "base/threads.h"
#include "lumet_types.h"
#include "ops/ops.h"

/* The bytes of scratch that the three sorting operations need. */
size_t lm_sort_scratch(int64_t extent);

/* This needs room for a line of values, or for two if `inner` is above 1. */
void lm_sort_block(lm_block block, lumet_dtype lane, const void *in, void *out, void *scratch,
                   lm_workers *workers);

/* The positions of the first `length` values in order. Ties keep their order, both ways. */
void lm_argsort_block(lm_block block, lumet_dtype lane, bool descending, const void *in,
                      int64_t *out, void *scratch, lm_workers *workers);

/* Ranks from 1, with ties averaged. The rank of NaN is NaN. */
void lm_rank_block(lm_block block, lumet_dtype lane, const void *in, double *out, void *scratch,
                   lm_workers *workers);

/* For each of `count` values, how many of the sorted are less (or, from the right, not greater). */
void lm_search_block(lumet_dtype lane, const void *sorted, int64_t extent, bool right,
                     const void *values, int64_t count, int64_t *out);

/* The position of the greatest value so far. */
void lm_argcummax_block(lm_block block, lumet_dtype lane, const void *in, int64_t *out);

#endif
