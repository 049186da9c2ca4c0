/* The slow way to a result whose terms left the range of their dtype: its expression is worked out
 * again in long double, whose exponent holds any product of a dozen float64s. */
#ifndef LM_EXTENDED_H
#define LM_EXTENDED_H

#include "graph/tensor.h"

#include <math.h>

typedef long double lm_extended;

typedef enum lm_range_risk { LM_IN_RANGE, LM_MAY_UNDERFLOW, LM_MAY_OVERFLOW } lm_range_risk;

/* What float32 terms that underflow can add up to, with room to spare, for each unit of weight. */
#define LM_FAINT 0x1p-100

static inline lm_range_risk lm_range_risk_of(double total, double weight) {
    if (!isfinite(total))
        return LM_MAY_OVERFLOW;
    return fabs(total) < LM_FAINT * (1 + fabs(weight)) ? LM_MAY_UNDERFLOW : LM_IN_RANGE;
}

/* One rounding, and not two, wherever float64 holds all three numbers. */
static inline lm_extended lm_divide(lm_extended a, lm_extended b) {
    const double narrow = (double)a / (double)b;
    return (double)a == a && (double)b == b && isnormal(narrow) ? narrow : a / b;
}

/* Gives the elements of `x`, as bytes for lm_extended_in. It gives NULL there if they would be no
 * better than those of `x` itself, or its history is gone or too long. */
bool lm_recompute(lm_context *context, lm_tensor *x, lm_range_risk risk, lm_tensor **elements);

/* Element `i` of `x`, which has its value, or of what lm_recompute gave for it. */
lm_extended lm_extended_in(const lm_context *context, const lm_tensor *x, const lm_tensor *elements,
                           int64_t i);

#endif
