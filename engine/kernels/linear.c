/* Matrix products and sliding windows. Both are weighted sums of shifted rows. */
#include "kernels/kernels.h"
#include "kernels/vector.h"

enum { MOST_ROWS = 4, MOST_VECTORS = 8 };

/* out[r][i] = sum over k of weights[r][k] * in[k * stride + i] */
typedef struct mix {
    const lane *weights, *in;
    lane *out;
    int64_t depth, stride, width;
} mix;

/* A patch of constant size, so that its sums stay in registers. */
LM_INLINE void mix_patch(mix m, int rows, int vectors, int64_t at) {
    vec sums[MOST_ROWS][MOST_VECTORS] = {{{0}}};
    for (int64_t k = 0; k < m.depth; k++)
        for (int r = 0; r < rows; r++)
            for (int64_t v = 0; v < vectors; v++)
                sums[r][v] =
                    v_multiply_add(v_splat(m.weights[r * m.depth + k]),
                                   v_load(m.in + k * m.stride + at + v * LANES), sums[r][v]);
    for (int r = 0; r < rows; r++)
        for (int64_t v = 0; v < vectors; v++)
            v_store(m.out + r * m.width + at + v * LANES, sums[r][v]);
}

LM_INLINE void mix_rows(mix m, int rows, int vectors) {
    int64_t at = 0;
    for (; at + (int64_t)vectors * LANES <= m.width; at += (int64_t)vectors * LANES)
        mix_patch(m, rows, vectors, at);
    for (; at + LANES <= m.width; at += LANES)
        mix_patch(m, rows, 1, at);
    if (at == m.width)
        return;
    vec sums[MOST_ROWS] = {{0}};
    for (int64_t k = 0; k < m.depth; k++) {
        const vec tail = v_load_some(m.in + k * m.stride + at, m.width - at);
        for (int r = 0; r < rows; r++)
            sums[r] = v_multiply_add(v_splat(m.weights[r * m.depth + k]), tail, sums[r]);
    }
    for (int r = 0; r < rows; r++)
        v_store_some(m.out + r * m.width + at, sums[r], m.width - at);
}

static void matmul(int64_t rows, int64_t depth, int64_t columns, const void *a, const void *b,
                   void *out) {
    for (int64_t row = 0; row < rows;) {
        const mix m = {
            (const lane *)a + row * depth, b, (lane *)out + row * columns, depth, columns, columns};
        if (row + MOST_ROWS <= rows) {
            mix_rows(m, MOST_ROWS, 2);
            row += MOST_ROWS;
        } else {
            mix_rows(m, 1, MOST_VECTORS);
            row++;
        }
    }
}

static void correlate(lm_block block, const void *in, const void *taps, void *out) {
    const int64_t width = block.length * block.inner;
    for (int64_t slab = 0; slab < block.slabs; slab++) {
        const mix m = {taps,
                       (const lane *)in + slab * block.extent * block.inner,
                       (lane *)out + slab * width,
                       block.extent - block.length + 1,
                       block.inner,
                       width};
        mix_rows(m, 1, MOST_VECTORS);
    }
}

const lm_linear_kernels PER_BUILD(lm_linear) = {matmul, correlate};
