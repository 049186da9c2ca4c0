/* What one batch adds to an accumulator, as nodes. */
#ifndef LM_CONTRIBUTION_H
#define LM_CONTRIBUTION_H

#include "graph/tensor.h"

typedef enum lm_statistic { LM_SUM, LM_MEAN, LM_MIN, LM_MAX } lm_statistic;

/* sum(weight * values) and sum(weight); or for an extreme, that of the values whose weight is not 0
 * and how many those are. The weight has the total's shape, or one element. */
typedef struct lm_contribution {
    lm_tensor *total, *weight;
} lm_contribution;

/* Along some axes of `values`. `weight` and `mask` may be NULL; they line up with its leading axes
 * and multiply. Where they are 0 the value is left out, even NaN. On failure `total` is NULL. */
lm_contribution lm_contribution_along(lm_context *context, lm_statistic statistic, unsigned axes,
                                      lm_tensor *values, lm_tensor *weight, lm_tensor *mask);

#endif
