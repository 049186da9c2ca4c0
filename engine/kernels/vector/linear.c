/* Sliding windows, which are weighted sums of shifted rows; and transposition. */
#include "base/heap.h"
#include "kernels/simd/columns.h"

enum { MOST_VECTORS = 8 };

/* out[i] = sum over k of taps[k] * in[k * stride + i] */
typedef struct mix {
    const lane *taps, *in;
    lane *out;
    int64_t depth, stride;
} mix;

/* A constant number of vectors, so that their sums stay in registers. */
LM_INLINE void mix_vectors(mix m, int vectors, int64_t at) {
    vec sums[MOST_VECTORS] = {{0}};
    for (int64_t k = 0; k < m.depth; k++)
        for (int64_t v = 0; v < vectors; v++)
            sums[v] = v_multiply_add(v_splat(m.taps[k]),
                                     v_load(m.in + k * m.stride + at + v * LANES), sums[v]);
    for (int64_t v = 0; v < vectors; v++)
        v_store(m.out + at + v * LANES, sums[v]);
}

LM_INLINE void mix_row(mix m, int64_t width) {
    int64_t at = 0;
    for (; at + (int64_t)MOST_VECTORS * LANES <= width; at += (int64_t)MOST_VECTORS * LANES)
        mix_vectors(m, MOST_VECTORS, at);
    for (; at + LANES <= width; at += LANES)
        mix_vectors(m, 1, at);
    if (at == width)
        return;
    vec sum = ZERO;
    for (int64_t k = 0; k < m.depth; k++)
        sum = v_multiply_add(v_splat(m.taps[k]), v_load_some(m.in + k * m.stride + at, width - at),
                             sum);
    v_store_some(m.out + at, sum, width - at);
}

static void correlate(lm_block block, const void *in, const void *taps, void *out) {
    const int64_t width = block.length * block.inner;
    for (int64_t slab = 0; slab < block.slabs; slab++)
        mix_row((mix){taps, (const lane *)in + slab * block.extent * block.inner,
                      (lane *)out + slab * width, block.extent - block.length + 1, block.inner},
                width);
}

/* LANES runs of `count` elements, which is at most LANES. */
LM_INLINE void transpose_square(int64_t count, const lane *in, int64_t stride, lane *out,
                                int64_t length) {
    vec square[LANES];
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) {
        square[i] = v_load(in);
        lm_prefetch((uintptr_t)in + (uintptr_t)3 * LM_CACHE_LINE);
        in += i + 1 < count ? stride : 0;
    }
    v_transpose(LANES, square);
#pragma GCC unroll 16
    for (int run = 0; run < LANES; run++) {
        if (count == LANES)
            v_store(out + run * length, square[run]);
        else
            v_store_some(out + run * length, square[run], count);
    }
}

/* One of `count` interleaved series. A vector's worth reads on to the start of the next. */
LM_INLINE void take_series(int count, int64_t length, const lane *in, lane *out) {
    enum { LEAD = 4096 }; /* bytes */
    int64_t i = 0;
    for (; i + LANES < length; i += LANES) {
        vec columns[LONGEST_IN_COLUMNS];
        load_tiny_columns(count, LANES, in + i * count, columns);
        v_store(out + i, columns[0]);
        for (uintptr_t at = 0; at < (uintptr_t)count * sizeof(vec); at += LM_CACHE_LINE)
            lm_prefetch((uintptr_t)(in + i * count) + LEAD + at);
    }
    for (; i < length; i++)
        memcpy(out + i, in + i * count, sizeof *in);
}

/* The last squares overlap their neighbours, so none reaches outside. */
static bool transpose(int64_t runs, int64_t length, int64_t stride, const void *in, void *out) {
    const lm_block series = {length, stride, 1, 1};
    if (runs == 1)
        return FOR_TINY_ROWS(series, take_series, in, out);
    if (runs < LANES || 2 * length <= LANES)
        return false;
    for (int64_t first = 0; first < length; first += LANES) {
        const int64_t i = lm_max(0, lm_min(first, length - LANES));
        for (int64_t next = 0; next < runs; next += LANES) {
            const int64_t run = lm_min(next, runs - LANES);
            const lane *from = (const lane *)in + i * stride + run;
            if (length >= LANES)
                transpose_square(LANES, from, stride, (lane *)out + run * length + i, length);
            else
                transpose_square(length, from, stride, (lane *)out + run * length, length);
        }
    }
    return true;
}

const lm_linear_kernels PER_BUILD(lm_linear) = {correlate, transpose};
