/* float32 exp, log and log1p, inlined, since a call to SLEEF takes twice as long. Each is within
 * one unit in the last place on every float, as `scripts/dev bench accuracy` shows. Extreme lanes
 * must get the slow function's answer, and only they, so no value depends on its neighbours. */
#ifndef LM_EXP_LOG_F32_H
#define LM_EXP_LOG_F32_H

#include "kernels/simd/vector.h"

typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));

enum { FRACTION_BITS = 23, BITS_OF_ONE = 0x3f800000, BITS_OF_THREE_QUARTERS = 0x3f400000 };

/* `terms` start with the highest power. They are minimax fits to the relative error. */
LM_INLINE vec polynomial(vec x, const float *terms, size_t count) {
    vec sum = v_splat(terms[0]);
    for (size_t i = 1; i < count; i++)
        sum = v_multiply_add(sum, x, v_splat(terms[i]));
    return sum;
}

LM_INLINE mask extreme_for_exp(vec x) {
    return ((mask)x & INT32_MAX) > (mask)v_splat(86);
}

/* 2^n exp(r), where |r| is at most half of log(2). */
LM_INLINE vec quick_exp(vec x) {
    static const float terms[] = {
        0x1.6a4eeep-10f, 0x1.123982p-7f, 0x1.5558aep-5f, 0x1.555492p-3f, 0x1.fffffcp-2f, 1, 1};
    const vec rounder = v_splat(0x1.8p23f); /* adding it leaves a whole number in the low bits */
    const vec shifted = v_multiply_add(x, v_splat(0x1.715476p0f), rounder), n = shifted - rounder;
    const vec r =
        v_multiply_add(n, v_splat(0x1.05c61p-29f), v_multiply_add(n, v_splat(-0x1.62e43p-1f), x));
    return (vec)((words)polynomial(r, terms, LM_LENGTH(terms)) + ((words)shifted << FRACTION_BITS));
}

/* The bits of the power of two that brings x to between 3/4 and 3/2, less those of 1.
 * 3/2 itself is left alone: in log1p it may be a rounded sum, whose half would not be exact. */
LM_INLINE words scale_of(vec x) {
    return ((words)x - BITS_OF_THREE_QUARTERS - 1) & ~((1U << FRACTION_BITS) - 1);
}

/* log(1 + f) and that scale's logarithm, for f from -1/4 to 1/2. */
LM_INLINE vec log_of_parts(words scale, vec f) {
    static const float high[] = {-0x1.71e354p-5f, 0x1.acf4bap-4f, -0x1.0d98f2p-3f, 0x1.28807ap-3f,
                                 -0x1.54ed96p-3f},
                       low[] = {0x1.99699ep-3f, -0x1.00004ap-2f, 0x1.5555a4p-2f};
    const vec square = f * f; /* two short chains finish sooner than one long one */
    const vec tail = v_multiply_add(polynomial(f, high, LM_LENGTH(high)), square * f,
                                    polynomial(f, low, LM_LENGTH(low)));
    const vec rest = v_multiply_add(tail, f, v_splat(-0.5f));
    return v_multiply_add(__builtin_convertvector((mask)scale, vec), v_splat(0x1.62e43p-24f),
                          v_multiply_add(rest, square, f));
}

/* Whether x is outside 2^-100 to 2^100, or NaN. */
LM_INLINE mask extreme_for_log(vec x) {
    const uint32_t least = BITS_OF_ONE - (100U << FRACTION_BITS), span = 200U << FRACTION_BITS;
    return (mask)((words)x + (0x80000000U - least)) > (int32_t)(INT32_MIN + (int64_t)span);
}

LM_INLINE vec quick_log(vec x) {
    const words scale = scale_of(x);
    return log_of_parts(scale, (vec)((words)x - scale) - 1);
}

LM_INLINE mask extreme_for_log1p(vec x) {
    return extreme_for_log(x + 1);
}

LM_INLINE vec quick_log1p(vec x) {
    const words scale = scale_of(x + 1);
    const vec shrink = (vec)(BITS_OF_ONE - scale);
    const vec result = log_of_parts(scale, v_multiply_add(x, shrink, shrink - 1));
    return (vec)((mask)result | ((mask)x & INT32_MIN)); /* -0 */
}

#endif
