#ifndef LM_RANGES_H
#define LM_RANGES_H

#include "graph/tensor.h"

/* The ends belong to it, and NaN never does. */
typedef struct lm_range {
    double low, high;
    bool whole; /* whether only whole numbers do */
} lm_range;

/* False also where that is not cheap to see, as for a large or an uncomputed tensor. */
bool lm_is_plainly_within(lm_context *context, lm_tensor *x, lm_range range);

#endif
