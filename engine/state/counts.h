/* Weighted counts of keys, or of pairs of keys: dense from key 0, and growing as keys appear. */
#ifndef LM_COUNTS_H
#define LM_COUNTS_H

#include "state/batch.h"

typedef struct lm_counts lm_counts;

lm_counts *lm_counts_new(lm_context *context);
void lm_counts_release(lm_context *context, lm_counts *counts);

/* Counts each element of `keys`, or its pair with the same one of `partners`. That and `weight` may
 * be NULL. A key with weight 0 is not looked at. Inside a batch this waits, like any accumulator,
 * so it takes the `place` that its messages start with. */
bool lm_counts_add(lm_context *context, lm_counts *counts, lm_tensor *keys, lm_tensor *partners,
                   lm_tensor *weight, lm_placer place);

/* Padded with zeros to `least`, which has no axes or as many as the counts. */
lm_tensor *lm_counts_value(lm_context *context, const lm_counts *counts, lm_shape least);

#endif
