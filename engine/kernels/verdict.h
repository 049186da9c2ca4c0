/* Comparisons whose outcome is only counted. AVX-512 has it in bits, and can add under those;
 * the compiler would first widen them to a `mask`. */
#ifndef LM_VERDICT_H
#define LM_VERDICT_H

#include "kernels/vector.h"

#ifdef __AVX512F__

typedef BY_SIZE(__mmask16, __mmask8) verdict;

#if defined(REAL_LANE)
#define VERDICT(a, sign, b, real, whole) COMPARE(a, b, real)
#elif defined(LM_LANE_i64)
#define VERDICT(a, sign, b, real, whole) _mm512_cmp_epi64_mask((__m512i)(a), (__m512i)(b), whole)
#else
#define VERDICT(a, sign, b, real, whole) _mm512_cmp_epu64_mask((__m512i)(a), (__m512i)(b), whole)
#endif

/* One more in each lane where it holds. */
LM_INLINE mask v_tally(mask counts, verdict holds) {
    return (mask)BY_SIZE(_mm512_mask_add_epi32, _mm512_mask_add_epi64)(
        (__m512i)counts, holds, (__m512i)counts, (__m512i)((mask){0} + 1));
}
LM_INLINE vec v_one_if(verdict holds) {
    return (vec)BY_SIZE(_mm512_maskz_mov_epi32, _mm512_maskz_mov_epi64)(holds, (__m512i)v_splat(1));
}
LM_INLINE unsigned bits_of(verdict holds) {
    return holds;
}

#else

typedef mask verdict;

#define VERDICT(a, sign, b, real, whole) ((a)sign(b))

LM_INLINE mask v_tally(mask counts, verdict holds) {
    return counts - holds; /* a lane that holds is -1 */
}
LM_INLINE vec v_one_if(verdict holds) {
    return v_count(holds);
}
LM_INLINE unsigned bits_of(verdict holds) {
    return v_bits(holds);
}

#endif

LM_INLINE verdict v_eq(vec a, vec b) {
    return VERDICT(a, ==, b, _CMP_EQ_OQ, _MM_CMPINT_EQ);
}
LM_INLINE verdict v_ne(vec a, vec b) {
    return VERDICT(a, !=, b, _CMP_NEQ_UQ, _MM_CMPINT_NE);
}
LM_INLINE verdict v_lt(vec a, vec b) {
    return VERDICT(a, <, b, _CMP_LT_OQ, _MM_CMPINT_LT);
}
LM_INLINE verdict v_le(vec a, vec b) {
    return VERDICT(a, <=, b, _CMP_LE_OQ, _MM_CMPINT_LE);
}

#endif
