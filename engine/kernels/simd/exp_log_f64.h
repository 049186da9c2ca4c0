/* float64 exp, log and log1p, inlined as exp_log_f32.h has those of float32. The series are
 * Taylor's, and stop where the next term is under a tenth of the last place. */
#ifndef LM_EXP_LOG_F64_H
#define LM_EXP_LOG_F64_H

#include "kernels/simd/vector.h"

typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

/* The first has so few bits that its product with an exponent is exact. */
static const double ln2_high = 0x1.62e42fefp-1, ln2_low = 0x1.473de6af278edp-34;

/* `terms` are an even number, and start with the highest power. The odd and the even ones make two
 * short chains, which finish sooner than one long one. */
LM_INLINE vec polynomial(vec x, const double *terms, size_t count) {
    const vec square = x * x;
    vec odd = v_splat(terms[0]), even = v_splat(terms[1]);
#pragma GCC unroll 8
    for (size_t i = 2; i < count; i += 2) {
        odd = v_multiply_add(odd, square, v_splat(terms[i]));
        even = v_multiply_add(even, square, v_splat(terms[i + 1]));
    }
    return v_multiply_add(odd, x, even);
}

LM_INLINE mask extreme_for_exp(vec x) {
    return ((mask)x & INT64_MAX) > (mask)v_splat(700);
}

/* 2^n exp(r), where |r| is at most half of log(2). */
LM_INLINE vec quick_exp(vec x) {
    static const double terms[] = {1 / 6227020800.0, 1 / 479001600.0, 1 / 39916800.0, 1 / 3628800.0,
                                   1 / 362880.0,     1 / 40320.0,     1 / 5040.0,     1 / 720.0,
                                   1 / 120.0,        1 / 24.0,        1 / 6.0,        1 / 2.0};
    const vec rounder = v_splat(0x1.8p52); /* adding it leaves a whole number in the low bits */
    const vec shifted = v_multiply_add(x, v_splat(M_LOG2E), rounder), n = shifted - rounder;
    const vec r = v_multiply_add(n, v_splat(-ln2_low), v_multiply_add(n, v_splat(-ln2_high), x));
    const vec near_one = 1 + v_multiply_add(polynomial(r, terms, LM_LENGTH(terms)), r * r, r);
    return (vec)((words)near_one + ((words)shifted << FRACTION_BITS));
}

/* The biased exponent of the power of two that brings x to between the roots of 1/2 and 2. */
LM_INLINE words exponent_of(vec x) {
    return ((words)x + ((words)v_splat(1) - (words)v_splat(M_SQRT1_2))) >> FRACTION_BITS;
}

/* With z = f / (2 + f), log(1 + f) is 2 (z + z^3/3 + ...). Since 2z is f - zf, that is f less a
 * small part, whose rounding hardly shows. `rest` is smaller still, and is added. */
LM_INLINE vec log_of_parts(words exponent, vec f, vec rest) {
    static const double terms[] = {2 / 21.0, 2 / 19.0, 2 / 17.0, 2 / 15.0, 2 / 13.0,
                                   2 / 11.0, 2 / 9.0,  2 / 7.0,  2 / 5.0,  2 / 3.0};
    const vec rounder = v_splat(0x1p52),
              n = (vec)(exponent | (words)rounder) - (rounder + EXPONENT_BIAS);
    const vec z = f / (2 + f), square = z * z;
    const vec tail = v_multiply_add(polynomial(square, terms, LM_LENGTH(terms)), square, -f);
    const vec small = v_multiply_add(z, tail, v_multiply_add(n, v_splat(ln2_low), rest));
    return v_multiply_add(n, v_splat(ln2_high), f + small);
}

LM_INLINE mask extreme_for_log(vec x) {
    return ~((x >= 0x1p-1000) & (x <= 0x1p1000));
}

LM_INLINE vec scaled_by(words exponent, vec x) {
    return x * (vec)(((uint64_t)2 * EXPONENT_BIAS - exponent) << FRACTION_BITS);
}

LM_INLINE vec quick_log(vec x) {
    const words exponent = exponent_of(x);
    return log_of_parts(exponent, scaled_by(exponent, x) - 1, ZERO);
}

LM_INLINE mask extreme_for_log1p(vec x) {
    return extreme_for_log(x + 1);
}

/* What rounding took from 1 + x moves its logarithm by that over the sum. */
LM_INLINE vec quick_log1p(vec x) {
    const vec sum = x + 1, lost = x - (sum - 1);
    const words exponent = exponent_of(sum);
    const vec result = log_of_parts(exponent, scaled_by(exponent, sum) - 1, lost / sum);
    return (vec)((mask)result | ((mask)x & INT64_MIN)); /* -0 */
}

#endif
