/* The functions that ops.def is written in, on vectors of float32 or float64. */
#ifndef LM_VECTOR_MATH_H
#define LM_VECTOR_MATH_H

#include "kernels/simd/vector.h"

/* Given one of these, a function may skip the slow path that extreme values need, and note their
 * lanes here instead. The caller then does it again with NULL. One test so serves many vectors. */
typedef struct slow_path_flags {
    mask lanes;
    bool has_lanes; /* known when compiling */
    unsigned bits;  /* more of them, where that is the cheaper form */
} slow_path_flags;

LM_INLINE bool any_flagged(slow_path_flags flags) {
    return flags.bits || (flags.has_lanes && v_bits(flags.lanes));
}

#ifdef REAL_LANE

#include "kernels/plain/special.h"

#include <sleef.h>

#ifdef __x86_64__
#define SLEEF_ISA BY_WIDTH(sse2, avx2, avx512f)
#else
#define SLEEF_ISA advsimd
#endif
#define SLEEF_TYPE BY_WIDTH(BY_SIZE(f4, d2), BY_SIZE(f8, d4), BY_SIZE(f16, d8))
#define SLEEF_NAME(name, accuracy) JOIN(JOIN(Sleef_##name, SLEEF_TYPE), JOIN(accuracy, SLEEF_ISA))
#define SLEEF(name) SLEEF_NAME(name, _u10)
#define SLEEF_WIDE(name, accuracy)                                                                 \
    JOIN(JOIN(Sleef_##name, BY_WIDTH(d2, d4, d8)), JOIN(accuracy, SLEEF_ISA))
#define SLEEF_U15(name) SLEEF_NAME(name, _u15)

/* Some of SLEEF's functions give up near the top of the range; libm then takes the vector. */
static const lane sleef_limit = (lane)BY_SIZE(1e30, 1e290);

static inline double lgamma_without_sign(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

LANEWISE(v_digamma, lm_digamma)
LANEWISE(v_trigamma, lm_trigamma)
LANEWISE(libm_log1p, log1p)
LANEWISE(libm_lgamma, lgamma_without_sign)

LM_INLINE vec v_abs(vec v) {
    return (vec)((mask)v & ~(mask)v_splat((lane)-0.0));
}

static inline vec sleef_exp(vec v) {
    return SLEEF(exp)(v);
}
static inline vec sleef_log(vec v) {
    return SLEEF(log)(v);
}

static inline vec sleef_log1p(vec v) {
    const mask huge = v > sleef_limit;
    const vec result = SLEEF(log1p)(v);
    return v_bits(huge) ? v_select(huge, libm_log1p(v), result) : result;
}

#ifdef FUSES_MULTIPLY_ADD
#ifdef LM_LANE_f32
#include "kernels/simd/exp_log_f32.h"
#else
#include "kernels/simd/exp_log_f64.h"
#endif

/* The `common` lanes are extremes that real data is full of, and all have one answer. */
LM_INLINE vec except(mask extreme, mask common, lane answer, vec (*slow)(vec), vec x, vec quick,
                     slow_path_flags *flags) {
    if (flags) {
        flags->lanes |= extreme, flags->has_lanes = true;
    } else if (__builtin_expect(v_bits(extreme) != 0, 0)) {
        if (v_bits(extreme & ~common))
            return v_select(extreme, slow(x), quick);
        return v_select(common, v_splat(answer), quick);
    }
    return quick;
}
#define QUICKLY(name, v, common, answer)                                                           \
    except(extreme_for_##name(v), common, answer, sleef_##name, v, quick_##name(v), flags)
#else
#define QUICKLY(name, v, common, answer) sleef_##name(v)
#endif

LM_INLINE vec v_exp(vec v, slow_path_flags *flags LM_UNUSED) {
    return QUICKLY(exp, v, v < BY_SIZE(-104, -746), 0); /* masked logits */
}
LM_INLINE vec v_log(vec v, slow_path_flags *flags LM_UNUSED) {
    return QUICKLY(log, v, v == 0, -INFINITY); /* certain predictions */
}
LM_INLINE vec v_log1p(vec v, slow_path_flags *flags LM_UNUSED) {
    return QUICKLY(log1p, v, v == -1, -INFINITY);
}

LM_INLINE vec v_lgamma(vec v) {
    const mask awkward = (v > sleef_limit) | (v <= 0);
    const vec result = SLEEF(lgamma)(v);
    return v_bits(awkward) ? v_select(awkward, libm_lgamma(v), result) : result;
}

/* The remainder with the sign of the divisor, as in NumPy. */
LM_INLINE vec v_mod(vec a, vec b) {
    vec rest = SLEEF_NAME(fmod, _)(a, b);
    if (v_bits((v_abs(a) > v_abs(b) * sleef_limit) | (v_abs(a) > sleef_limit)))
        for (int i = 0; i < LANES; i++)
            rest[i] = (lane)fmod(a[i], b[i]);
    rest = v_select((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest);
    return (vec)((mask)v_abs(rest) | ((mask)b & (mask)v_splat((lane)-0.0))); /* a zero's sign too */
}

LM_INLINE vec v_sigmoid(vec v, slow_path_flags *flags) {
    const vec small = v_exp(-v_abs(v), flags);
    return v_select(v >= 0, v_splat(1), small) / (1 + small);
}

LM_INLINE vec v_softplus(vec v, slow_path_flags *flags) {
    return v_maximum(v, ZERO) + v_log1p(v_exp(-v_abs(v), flags), flags);
}

/* The same infinity twice has no difference. */
LM_INLINE vec v_logaddexp(vec a, vec b, slow_path_flags *flags) {
    const vec gap = v_unless(a == b, v_abs(a - b));
    return v_maximum(a, b) + v_log1p(v_exp(-gap, flags), flags);
}

LM_INLINE vec v_xlogy(vec a, vec b, slow_path_flags *flags) {
    return v_unless((a == 0) & ~v_isnan(b), a * v_log(b, flags));
}
LM_INLINE vec v_sign(vec v) {
    return (vec)((mask)(v_count(v > 0) - v_count(v < 0)) | v_isnan(v));
}

/* g times the slope of maximum(a, b) in a: 1 ahead, 0 behind, and the midpoint at a tie. */
LM_INLINE vec v_steer(vec g, vec a, vec b, slow_path_flags *flags) {
    if (flags) { /* ties and NaN are rare */
#ifdef __AVX512F__
        flags->bits = v_undecided(flags->bits, a, b);
#else
        flags->lanes = v_undecided(flags->lanes, a, b), flags->has_lanes = true;
#endif
        return v_if_greater(g, a, b);
    }
    const vec share = (vec)((mask)(g * (lane)0.5) | ~(a == b));
    return v_select(a > b, g, v_unless((a < b) | (g == 0), share));
}

#endif
#endif
