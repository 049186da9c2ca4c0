/* log(sum(exp(row))) with nothing stored in between. Each step rounds as it would on its own. */
#include "base/heap.h"
#include "kernels/columns.h"
#include "kernels/sums.h"
#include "kernels/vector_math.h"

enum { PARTS = LANES / WIDE_LANES, SHORT_ROW = 6 * LANES, STRIDE = 4 * LANES };

/* Where the greatest value is not finite, nothing is taken away. A NaN shows in the sum. */
LM_INLINE vec shift_for(vec greatest) {
    return v_unless(~(greatest * 0 == 0), greatest);
}

LM_INLINE void finish(int64_t rows, const wide *sums, vec shifts, double *out) {
    double results[LANES];
    for (int64_t part = 0; part < PARTS; part++) {
        const wide result = SLEEF_WIDE(log)(sums[part]) + v_widen(shifts, (int)part);
        memcpy(results + part * WIDE_LANES, &result, sizeof result);
    }
    if (rows == LANES)
        memcpy(out, results, sizeof results);
    else
        memcpy(out, results, (size_t)rows * sizeof *out);
}

LM_INLINE void add_columns(int64_t count, const vec *columns, vec shifts, wide *sums,
                           doubts *doubt) {
    for (int part = 0; part < PARTS; part++)
        sums[part] = (wide){0};
    for (int64_t k = 0; k < count; k++) {
        const vec terms = v_exp(columns[k] - shifts, doubt);
        for (int part = 0; part < PARTS; part++)
            sums[part] += v_widen(terms, part);
    }
}

static void take_short_rows(int64_t rows, int64_t count, const lane *in, double *out) {
    vec columns[SHORT_ROW];
    load_columns(rows, count, in, columns);
    vec greatest = v_splat(LANE_LOWEST);
    for (int64_t k = 0; k < count; k++)
        greatest = v_greater(columns[k], greatest);
    const vec shifts = shift_for(greatest);
    wide sums[PARTS];
    doubts doubt = {{0}};
    add_columns(count, columns, shifts, sums, &doubt);
    if (has_doubts(doubt))
        add_columns(count, columns, shifts, sums, NULL);
    finish(rows, sums, shifts, out);
}

LM_INLINE vec shift_of_row(int64_t count, const lane *row) {
    _Static_assert(SHORT_ROW >= STRIDE, "a long row fills a stride");
    vec greatest[4];
    for (int64_t k = 0; k < 4; k++) /* reading a value twice does no harm */
        greatest[k] = v_load(row + count - STRIDE + k * LANES);
    for (int64_t i = 0; i + STRIDE < count; i += STRIDE)
        for (int64_t k = 0; k < 4; k++)
            greatest[k] = v_greater(v_load(row + i + k * LANES), greatest[k]);
    vec all = v_greater(v_greater(greatest[0], greatest[1]), v_greater(greatest[2], greatest[3]));
#pragma GCC unroll 4
    for (int span = 1; span < LANES; span *= 2) {
        const halves pair = v_halves(all, all, span);
        all = v_greater(pair.first, pair.second);
    }
    return shift_for(v_splat(all[0]));
}

LM_INLINE void add_vector(vec terms, int64_t k, wide *sums) {
    for (int part = 0; part < PARTS; part++)
        sums[(k * PARTS + part) % RUNNING_SUMS] += v_widen(terms, part);
}

LM_INLINE double sum_of_row(int64_t count, const lane *row, vec shift, doubts *doubt,
                            lm_ahead *ahead) {
    wide sums[RUNNING_SUMS] = {{0}};
    int64_t i = 0;
    for (; i + STRIDE <= count; i += STRIDE) {
        keep_fetching(ahead, i, STRIDE);
#pragma GCC unroll 4
        for (int64_t k = 0; k < 4; k++)
            add_vector(v_exp(v_load(row + i + k * LANES) - shift, doubt), k, sums);
    }
#pragma GCC unroll 4
    for (int64_t k = 0; k < 4; k++, i += LANES) {
        if (i >= count)
            break;
        const int64_t valid = lm_min(count - i, LANES);
        const mask past = ~lanes_before(valid);
        const vec shifted = v_unless(past, v_load_some(row + i, valid) - shift);
        add_vector(v_unless(past, v_exp(shifted, doubt)), k, sums);
    }
    return total_of_sums(sums);
}

__attribute__((noinline)) static double sum_with_care(int64_t count, const lane *row, vec shift) {
    return sum_of_row(count, row, shift, NULL, &(lm_ahead){0});
}

static void take_long_rows(int64_t rows, int64_t count, const lane *row, double *out) {
    wide sums[PARTS];
    for (int part = 0; part < PARTS; part++)
        sums[part] = (wide){0} + 1;
    vec shifts = ZERO;
    for (int i = 0; i < rows; i++, row += count) {
        const vec shift = shift_of_row(count, row);
        const uintptr_t next = (uintptr_t)(row + count);
        lm_ahead ahead = {{next, next + LM_CACHE_LINE, next},
                          {LM_BYTES_PER_FETCH, LM_BYTES_PER_FETCH}};
        doubts doubt = {{0}};
        const double sum = sum_of_row(count, row, shift, &doubt, &ahead);
        sums[i / WIDE_LANES][i % WIDE_LANES] =
            has_doubts(doubt) ? sum_with_care(count, row, shift) : sum;
        shifts[i] = shift[0];
    }
    finish(rows, sums, shifts, out);
}

void PER_BUILD(lm_logsumexp)(int64_t rows, int64_t count, const void *in, double *out) {
    for (int64_t row = 0; row < rows; row += LANES)
        (count <= SHORT_ROW ? take_short_rows : take_long_rows)(
            lm_min(rows - row, LANES), count, (const lane *)in + row * count, out + row);
}
