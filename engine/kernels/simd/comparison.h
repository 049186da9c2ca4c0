/* Comparisons whose outcome is only counted. AVX-512 has it in bits, and can add under those;
 * the compiler would first widen them to a `mask`. */
#ifndef LM_COMPARISON_H
#define LM_COMPARISON_H

#include "kernels/simd/vector.h"

#ifdef __AVX512F__

typedef BY_SIZE(__mmask16, __mmask8) comparison;

#if defined(REAL_LANE)
#define COMPARISON(a, sign, b, real, whole) COMPARE(a, b, real)
#elif defined(LM_LANE_i64)
#define COMPARISON(a, sign, b, real, whole) _mm512_cmp_epi64_mask((__m512i)(a), (__m512i)(b), whole)
#else
#define COMPARISON(a, sign, b, real, whole) _mm512_cmp_epu64_mask((__m512i)(a), (__m512i)(b), whole)
#endif

/* One more in each lane where it holds. */
LM_INLINE mask v_count_up(mask counts, comparison holds) {
    return (mask)BY_SIZE(_mm512_mask_add_epi32, _mm512_mask_add_epi64)(
        (__m512i)counts, holds, (__m512i)counts, (__m512i)((mask){0} + 1));
}
LM_INLINE vec v_one_if(comparison holds) {
    return (vec)BY_SIZE(_mm512_maskz_mov_epi32, _mm512_maskz_mov_epi64)(holds, (__m512i)v_splat(1));
}
LM_INLINE unsigned bits_of(comparison holds) {
    return holds;
}

#else

typedef mask comparison;

#define COMPARISON(a, sign, b, real, whole) ((a)sign(b))

LM_INLINE mask v_count_up(mask counts, comparison holds) {
    return counts - holds; /* a lane that holds is -1 */
}
LM_INLINE vec v_one_if(comparison holds) {
    return v_count(holds);
}
LM_INLINE unsigned bits_of(comparison holds) {
    return v_bits(holds);
}

#endif

LM_INLINE comparison v_eq(vec a, vec b) {
    return COMPARISON(a, ==, b, _CMP_EQ_OQ, _MM_CMPINT_EQ);
}
LM_INLINE comparison v_ne(vec a, vec b) {
    return COMPARISON(a, !=, b, _CMP_NEQ_UQ, _MM_CMPINT_NE);
}
LM_INLINE comparison v_lt(vec a, vec b) {
    return COMPARISON(a, <, b, _CMP_LT_OQ, _MM_CMPINT_LT);
}
LM_INLINE comparison v_le(vec a, vec b) {
    return COMPARISON(a, <=, b, _CMP_LE_OQ, _MM_CMPINT_LE);
}

#endif
