/* A gradient whose constant factor is kept aside. The 1/n of a mean, minus signs and a formula's
 * own constants then cost one multiplication between them, however many terms there are. */
#ifndef LM_SCALED_H
#define LM_SCALED_H

#include "graph/tensor.h"

typedef struct lm_scaled {
    lm_tensor *terms; /* NULL for none so far, or after a failure */
    double factor;
    int additions; /* the longest run of them in the terms, since the factor was set aside */
} lm_scaled;

static inline lm_scaled lm_unscaled(lm_tensor *gradient) {
    return (lm_scaled){.terms = gradient, .factor = 1};
}

/* The gradient itself. */
lm_tensor *lm_multiply_out(lm_context *context, lm_scaled gradient);

/* Adds what the node passes to its input to `so_far`. Gives no terms on failure. */
lm_scaled lm_apply_scaled_rule(lm_context *context, lm_tensor *node, int input, lm_scaled gradient,
                               lm_scaled so_far);

#endif
