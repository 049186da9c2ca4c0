/* float16 and bfloat16, held as their bits. Widening has no branches, so that it vectorises. */
#ifndef LM_HALF_H
#define LM_HALF_H

#include "base/compiler.h"

#include <math.h>
#include <string.h>

LM_INLINE float lm_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

LM_INLINE uint32_t lm_bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

LM_INLINE float lm_widen_bfloat16(uint16_t half) {
    return lm_float_of_bits((uint32_t)half << 16);
}

LM_INLINE float lm_widen_float16(uint16_t half) {
    const uint32_t magnitude = half & 0x7fffU, sign = (uint32_t)(half & 0x8000U) << 16;
    const uint32_t rebias = magnitude >= 0x7c00U ? 224U << 23 : 112U << 23;
    const uint32_t subnormal = lm_bits_of_float((float)(int32_t)magnitude * 0x1p-24F);
    return lm_float_of_bits(sign | (magnitude < 0x400U ? subnormal : (magnitude << 13) + rebias));
}

/* The bits of the float32 towards zero, made odd if any were lost: rounding that again to fewer
 * bits is the same as rounding `value` once. */
LM_INLINE uint32_t lm_round_to_odd(double value) {
    const float near = (float)value;
    const uint32_t bits = lm_bits_of_float(near) - (fabs((double)near) > fabs(value));
    return bits | ((double)near != value);
}

LM_INLINE uint32_t lm_shift_to_nearest_even(uint32_t bits, int dropped) {
    return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

LM_INLINE uint16_t lm_narrow_bfloat16(double value) {
    return isnan(value) ? 0x7fc0U : (uint16_t)lm_shift_to_nearest_even(lm_round_to_odd(value), 16);
}

LM_INLINE uint16_t lm_narrow_float16(double value) {
    const uint32_t sign = signbit(value) ? 0x8000U : 0;
    const double size = fabs(value);
    if (!(size < 65520))
        return (uint16_t)(isnan(size) ? 0x7e00U : sign | 0x7c00U);
    if (size < 0x1p-14)
        return (uint16_t)(sign | (uint32_t)rint(size * 0x1p24));
    return (uint16_t)(sign | lm_shift_to_nearest_even(lm_round_to_odd(size) - (112U << 23), 13));
}

#endif
