/* The vector type of one build of the kernels. LM_ISA names its instruction set, and one of
 * LM_LANE_f32, _f64, _i64 and _u64 its lane type. Only this and comparison.h use intrinsics. */
#ifndef LM_VECTOR_H
#define LM_VECTOR_H

#include "kernels/kernels.h"

#include <math.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__FMA__) || defined(__aarch64__)
#define FUSES_MULTIPLY_ADD
#endif

#if defined(__AVX512F__)
#define BY_WIDTH(narrow, middle, widest) widest
#elif defined(__AVX2__)
#define BY_WIDTH(narrow, middle, widest) middle
#else
#define BY_WIDTH(narrow, middle, widest) narrow
#endif
#define VECTOR_BYTES BY_WIDTH(16, 32, 64)

#if defined(LM_LANE_f32)
typedef float lane;
typedef int32_t lane_bits;
#define LANE_NAME f32
#define BY_SIZE(four, eight) four
#else
typedef int64_t lane_bits;
#define BY_SIZE(four, eight) eight
#endif

#if defined(LM_LANE_f64)
typedef double lane;
#define LANE_NAME f64
#elif defined(LM_LANE_i64)
typedef int64_t lane;
#define LANE_NAME i64
#define LANE_LOWEST INT64_MIN
#define LANE_HIGHEST INT64_MAX
#elif defined(LM_LANE_u64)
typedef uint64_t lane;
#define LANE_NAME u64
#define LANE_LOWEST 0
#define LANE_HIGHEST UINT64_MAX
#endif

#ifndef LANE_LOWEST
#define REAL_LANE
#define LANE_LOWEST (-INFINITY)
#define LANE_HIGHEST INFINITY
#endif

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
/* lm_map becomes lm_map_avx2_f32. */
#define PER_BUILD(name) JOIN(JOIN(name##_, LM_ISA), JOIN(_, LANE_NAME))

typedef lane vec __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_bits mask __attribute__((vector_size(VECTOR_BYTES))); /* lanes of all ones or zeros */

enum { LANES = VECTOR_BYTES / sizeof(lane) };

/* Totals are kept in vectors of float64. */
typedef double wide __attribute__((vector_size(VECTOR_BYTES)));
enum { WIDE_LANES = VECTOR_BYTES / sizeof(double) };

#define ZERO ((vec){0})

LM_INLINE vec v_splat(lane value) {
    return value - ZERO;
}

LM_INLINE vec v_load(const lane *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* The compiler works these values out in the order written. Left alone it shuffles a run of loads,
 * and the processor then fails to see a stream in them. */
LM_INLINE vec v_in_turn(vec v) {
#ifdef __x86_64__
    __asm__ volatile("" : "+v"(v));
#elif defined(__aarch64__)
    __asm__ volatile("" : "+w"(v));
#endif
    return v;
}

LM_INLINE void v_store(lane *to, vec v) {
    memcpy(to, &v, sizeof v);
}

#if defined(LM_LANE_f32) && (VECTOR_BYTES > 16 || defined(__aarch64__))
#define WIDENS_FLOAT16
LM_INLINE vec v_load_float16(const uint16_t *from) {
    return BY_WIDTH(vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))),
                    _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)),
                    _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from)));
}
#endif

/* Lanes move most cheaply within 16 bytes. This takes each such piece `stride` lanes on. */
enum { PIECE_LANES = 16 / sizeof(lane) };

LM_INLINE vec v_load_pieces(const lane *from, int64_t stride LM_UNUSED) {
#define PIECE(i) _mm_loadu_ps((const float *)(from + (i)*stride))
#define PIECES(i) _mm256_insertf128_ps(_mm256_castps128_ps256(PIECE(i)), PIECE((i) + 1), 1)
    return (vec)BY_WIDTH(v_load(from), PIECES(0),
                         _mm512_insertf32x8(_mm512_castps256_ps512(PIECES(0)), PIECES(2), 1));
#undef PIECE
#undef PIECES
}

/* For a loop that has reached lane `at`, and takes `stride` lanes at a time. */
LM_INLINE void keep_fetching(lm_cache cache, lm_ahead *ahead, int64_t at, int64_t stride) {
    enum { LANES_PER_FETCH = LM_BYTES_PER_FETCH / sizeof(lane) };
    if (at % LANES_PER_FETCH == 0)
        for (int64_t i = 0; i < stride; i += LANES_PER_FETCH)
            lm_fetch_some(cache, ahead);
}

/* The first `count` lanes; loading fills the others with zero. */
#if defined(__AVX512F__)
LM_INLINE __mmask16 first_lanes(int64_t count) {
    return (__mmask16)((1U << count * BY_SIZE(1, 2)) - 1);
}
LM_INLINE vec v_load_some(const lane *from, int64_t count) {
    return (vec)_mm512_maskz_loadu_ps(first_lanes(count), from);
}
#elif defined(__AVX2__)
LM_INLINE __m256i first_lanes(int64_t count) {
    const int words = (int)count * BY_SIZE(1, 2);
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
LM_INLINE vec v_load_some(const lane *from, int64_t count) {
    return (vec)_mm256_maskload_ps((const float *)from, first_lanes(count));
}
#else
LM_INLINE vec v_load_some(const lane *from, int64_t count) {
    vec v = ZERO;
    for (int i = 0; i < count; i++)
        v[i] = from[i];
    return v;
}
#endif

LM_INLINE void v_store_some(lane *to, vec v, int64_t count) {
#ifdef __AVX512F__
    _mm512_mask_storeu_ps(to, first_lanes(count), (__m512)v);
#else
    for (int i = 0; i < LANES - 1; i++)
        if (i < count)
            to[i] = v[i];
#endif
}

/* One bit for each lane of the mask, the first lowest. */
LM_INLINE unsigned v_bits(mask m) {
#if defined(__AVX512F__)
    return BY_SIZE(_mm512_movepi32_mask, _mm512_movepi64_mask)((__m512i)m);
#elif defined(__AVX2__)
    return (unsigned)BY_SIZE(_mm256_movemask_ps((__m256)m), _mm256_movemask_pd((__m256d)m));
#elif defined(__x86_64__)
    return (unsigned)BY_SIZE(_mm_movemask_ps((__m128)m), _mm_movemask_pd((__m128d)m));
#else
    unsigned bits = 0;
    for (int i = 0; i < LANES; i++)
        bits |= (unsigned)(m[i] & 1) << i;
    return bits;
#endif
}

LM_INLINE vec v_select(mask m, vec yes, vec no) {
#if VECTOR_BYTES == 32
    return (vec)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)m);
#else
    return (vec)((m & (mask)yes) | (~m & (mask)no));
#endif
}

/* Hides that a mask came from a comparison, or GCC would turn `and` and `or` into slower blends. */
LM_INLINE mask as_bits(mask m) {
#if VECTOR_BYTES == 32 && defined(REAL_LANE)
    __asm__("" : "+x"(m));
#endif
    return m;
}

LM_INLINE vec v_unless(mask m, vec v) {
    return (vec)(~as_bits(m) & (mask)v);
}
LM_INLINE vec v_count(mask m) {
    return (vec)(m & (mask)v_splat(1));
}

LM_INLINE mask lanes_before(int64_t count) {
    mask numbers;
    for (int k = 0; k < LANES; k++)
        numbers[k] = k;
    return numbers < (lane_bits)count;
}

/* Halves of two vectors, such that combining `first` with `second` joins each lane to a neighbour.
 * From LANES vectors, rounds with 1, 2, 4 ... for `span` leave the total of each in one lane. */
typedef struct halves {
    vec first, second;
} halves;

LM_INLINE halves v_halves(vec a, vec b, int span) {
#if defined(__AVX512F__)
    const __m512 x = (__m512)a, y = (__m512)b;
    if (4 * span >= LANES)
        return (halves){(vec)_mm512_shuffle_f32x4(x, y, 0x88),
                        (vec)_mm512_shuffle_f32x4(x, y, 0xdd)};
    return (halves){(vec)_mm512_shuffle_ps(x, y, BY_SIZE(0x88, 0x44)),
                    (vec)_mm512_shuffle_ps(x, y, BY_SIZE(0xdd, 0xee))};
#elif defined(__AVX2__)
    const __m256 x = (__m256)a, y = (__m256)b;
    if (2 * span == LANES)
        return (halves){(vec)_mm256_permute2f128_ps(x, y, 0x20),
                        (vec)_mm256_permute2f128_ps(x, y, 0x31)};
    return (halves){(vec)_mm256_shuffle_ps(x, y, BY_SIZE(0x88, 0x44)),
                    (vec)_mm256_shuffle_ps(x, y, BY_SIZE(0xdd, 0xee))};
#else
    (void)span;
    return (halves){BY_SIZE(((vec){a[0], a[2], b[0], b[2]}), ((vec){a[0], b[0]})),
                    BY_SIZE(((vec){a[1], a[3], b[1], b[3]}), ((vec){a[1], b[1]}))};
#endif
}

LM_INLINE int64_t v_total(mask counts) {
#pragma GCC unroll 4
    for (int span = 1; span < LANES; span *= 2) {
        const halves pair = v_halves((vec)counts, (vec)counts, span);
        counts = (mask)pair.first + (mask)pair.second;
    }
    return counts[0];
}

LM_INLINE mask v_isnan(vec v) {
    const vec same = v;
    return as_bits(v != same);
}

/* These give b where either is NaN, as the processor's own instructions do. */
#if defined(__x86_64__) && defined(REAL_LANE)
#define INTRINSIC(name) JOIN(BY_WIDTH(_mm_##name, _mm256_##name, _mm512_##name), BY_SIZE(_ps, _pd))
LM_INLINE vec v_greater(vec a, vec b) {
    return INTRINSIC(max)(a, b);
}
LM_INLINE vec v_lesser(vec a, vec b) {
    return INTRINSIC(min)(a, b);
}
#else
LM_INLINE vec v_greater(vec a, vec b) {
    return v_select(a > b, a, b);
}
LM_INLINE vec v_lesser(vec a, vec b) {
    return v_select(a < b, a, b);
}
#endif

LM_INLINE mask v_either_nan(vec a, vec b) {
#if VECTOR_BYTES == 32 && defined(REAL_LANE)
    return (mask)INTRINSIC(cmp)(a, b, _CMP_UNORD_Q);
#else
    return v_isnan(a) | v_isnan(b);
#endif
}

/* These give NaN where either is. */
#if defined(__AVX512F__) && defined(REAL_LANE)
#define COMPARE JOIN(INTRINSIC(cmp), _mask)
LM_INLINE vec v_maximum(vec a, vec b) {
    return INTRINSIC(mask_max)(a, COMPARE(a, a, _CMP_ORD_Q), a, b);
}
LM_INLINE vec v_minimum(vec a, vec b) {
    return INTRINSIC(mask_min)(a, COMPARE(a, a, _CMP_ORD_Q), a, b);
}
#else
LM_INLINE vec v_maximum(vec a, vec b) {
    return (vec)((mask)v_greater(a, b) | v_isnan(a)); /* a lane of all ones is NaN */
}
LM_INLINE vec v_minimum(vec a, vec b) {
    return (vec)((mask)v_lesser(a, b) | v_isnan(a));
}
#endif

#ifdef REAL_LANE

/* Defines a vector function from a scalar one. */
#define LANEWISE(name, scalar)                                                                     \
    LM_INLINE vec name(vec v) {                                                                    \
        for (int i = 0; i < LANES; i++)                                                            \
            v[i] = (lane)scalar(v[i]);                                                             \
        return v;                                                                                  \
    }

#ifdef __x86_64__
LM_INLINE vec v_sqrt(vec v) {
    return INTRINSIC(sqrt)(v);
}
#else
LANEWISE(v_sqrt, BY_SIZE(sqrtf, sqrt))
#endif

#ifdef __AVX2__
LM_INLINE vec v_floor(vec v) {
    return INTRINSIC(floor)(v);
}
LM_INLINE vec v_round(vec v) {
    return BY_WIDTH(, INTRINSIC(round),
                    INTRINSIC(roundscale))(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
LM_INLINE vec v_multiply_add(vec a, vec b, vec c) {
    return INTRINSIC(fmadd)(a, b, c);
}
#else
LANEWISE(v_floor, BY_SIZE(floorf, floor))
LANEWISE(v_round, BY_SIZE(rintf, rint))
LM_INLINE vec v_multiply_add(vec a, vec b, vec c) {
#ifdef __aarch64__
    return BY_SIZE(vfmaq_f32, vfmaq_f64)(c, a, b);
#else
    return a * b + c;
#endif
}
#endif

/* These are much of a gradient, and with AVX-512's masks the compiler takes twice the instructions:
 * a product in which an exact zero beats NaN and infinity; `v`, or 0 unless a > b; and one more bit
 * for each lane where neither is greater. */
#ifdef __AVX512F__
#define COMPARE_WITHIN JOIN(INTRINSIC(mask_cmp), _mask)
LM_INLINE vec v_times(vec a, vec b) {
    return INTRINSIC(maskz_mul)(COMPARE_WITHIN(COMPARE(a, ZERO, _CMP_NEQ_UQ), b, ZERO, _CMP_NEQ_UQ),
                                a, b);
}
LM_INLINE vec v_if_greater(vec v, vec a, vec b) {
    return INTRINSIC(maskz_mov)(COMPARE(a, b, _CMP_GT_OQ), v);
}
LM_INLINE unsigned v_undecided(unsigned so_far, vec a, vec b) {
    return _kor_mask16((__mmask16)so_far, COMPARE(a, b, _CMP_EQ_UQ));
}
#else
LM_INLINE vec v_times(vec a, vec b) {
    return v_unless((a == 0) | (b == 0), a * b);
}
LM_INLINE vec v_if_greater(vec v, vec a, vec b) {
    return (vec)(as_bits(a > b) & (mask)v);
}
LM_INLINE mask v_undecided(mask so_far, vec a, vec b) {
#if VECTOR_BYTES == 32
    return so_far | (mask)INTRINSIC(cmp)(a, b, _CMP_EQ_UQ);
#else
    return so_far | ~((a < b) | (a > b));
#endif
}
#endif

/* A store that goes past the caches, and so does not read the line first. `to` is aligned. Call
 * v_end_streaming before another thread reads it. */
LM_INLINE void v_stream(lane *to, vec v) {
#ifdef __x86_64__
    INTRINSIC(stream)(to, v);
#else
    v_store(to, v);
#endif
}
LM_INLINE void v_end_streaming(void) {
#ifdef __x86_64__
    _mm_sfence();
#endif
}

LM_INLINE wide v_multiply_add_wide(wide a, wide b, wide c) {
#ifdef __AVX2__
    return BY_WIDTH(, _mm256_fmadd_pd, _mm512_fmadd_pd)(a, b, c);
#else
    return a * b + c;
#endif
}

LM_INLINE wide v_load_wide(const lane *from) {
#if defined(__AVX512F__) && defined(LM_LANE_f32)
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined(__AVX2__) && defined(LM_LANE_f32)
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    wide v = {0};
    for (int i = 0; i < WIDE_LANES; i++)
        v[i] = from[i];
    return v;
#endif
}

/* The first or second WIDE_LANES of a vector. */
LM_INLINE wide v_widen(vec v, int part) {
#if defined(__AVX512F__) && defined(LM_LANE_f32)
    return _mm512_cvtps_pd(part ? _mm512_extractf32x8_ps(v, 1) : _mm512_castps512_ps256(v));
#elif defined(__AVX2__) && defined(LM_LANE_f32)
    return _mm256_cvtps_pd(part ? _mm256_extractf128_ps(v, 1) : _mm256_castps256_ps128(v));
#else
    wide widened = {0};
    for (int i = 0; i < WIDE_LANES; i++)
        widened[i] = v[part * WIDE_LANES + i];
    return widened;
#endif
}

/* The first `count` of them, which may be all or none, and zeros. */
LM_INLINE wide v_load_some_wide(const lane *from, int64_t count) {
#if defined(__AVX512F__) && defined(LM_LANE_f32)
    return _mm512_cvtps_pd(_mm256_maskz_loadu_ps((__mmask8)first_lanes(count), from));
#elif defined(__AVX2__) && defined(LM_LANE_f32)
    return _mm256_cvtps_pd(_mm_maskload_ps(from, _mm256_castsi256_si128(first_lanes(count))));
#elif defined(__AVX2__)
    return v_load_some(from, count);
#else
    return (wide){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0};
#endif
}

/* The sum of each of WIDE_LANES vectors. */
LM_INLINE wide v_sum_each(const wide *rows) {
#if defined(__AVX512F__)
    wide sums[WIDE_LANES / 2];
    for (int64_t i = 0; i < WIDE_LANES / 2; i++)
        sums[i] = _mm512_unpacklo_pd(rows[2 * i], rows[2 * i + 1]) +
                  _mm512_unpackhi_pd(rows[2 * i], rows[2 * i + 1]);
    for (int64_t left = WIDE_LANES / 4; left > 0; left /= 2)
        for (int64_t i = 0; i < left; i++)
            sums[i] = _mm512_shuffle_f64x2(sums[2 * i], sums[2 * i + 1], 0x88) +
                      _mm512_shuffle_f64x2(sums[2 * i], sums[2 * i + 1], 0xdd);
    return sums[0];
#elif defined(__AVX2__)
    const wide x = _mm256_hadd_pd(rows[0], rows[1]), y = _mm256_hadd_pd(rows[2], rows[3]);
    return _mm256_blend_pd(x, y, 0xc) + _mm256_permute2f128_pd(x, y, 0x21);
#else
    return (wide){rows[0][0] + rows[0][1], rows[1][0] + rows[1][1]};
#endif
}

#endif

#endif
