/* log(sum(exp(row))) with nothing stored in between. */
#include "base/heap.h"
#include "kernels/columns.h"
#include "kernels/sums.h"
#include "kernels/vector_math.h"

enum { PARTS = LANES / WIDE_LANES, GROUPS = 4, SHORT_ROW = 4 * LANES, STRIDE = 4 * LANES };

/* Where the greatest value is not finite, nothing is taken away. A NaN shows in the sum. */
LM_INLINE vec shift_for(vec greatest) {
    return v_unless(~(greatest * 0 == 0), greatest);
}

/* What is known of some rows before their logarithms. Each phase is a loop of its own, so that the
 * processor can overlap one group's long chain of steps with the next one's. */
typedef struct group {
    wide sums[PARTS];
    vec shifts;
} group;

/* Beside float32 exponentials, a logarithm within 3.5 units of float64's last place is plenty. */
LM_INLINE void finish(int64_t rows, const group *found, double *out) {
    double results[LANES];
    for (int64_t part = 0; part < PARTS; part++) {
        const wide result = SLEEF_WIDE(log, BY_SIZE(_u35, _u10))(found->sums[part]) +
                            v_widen(found->shifts, (int)part);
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

static void take_short_rows(int64_t rows, int64_t count, const lane *in, group *found) {
    vec room[GROUPS * SHORT_ROW];
    for (int64_t row = 0; row < rows; row += LANES) {
        vec *const columns = room + row / LANES * count, greatest = v_splat(LANE_LOWEST);
        load_columns(lm_min(rows - row, LANES), count, in + row * count, columns);
        for (int64_t k = 0; k < count; k++)
            greatest = v_greater(columns[k], greatest);
        found[row / LANES].shifts = shift_for(greatest);
    }
    for (const vec *columns = room; rows > 0; rows -= LANES, columns += count, found++) {
        wide sums[PARTS];
        doubts doubt = {{0}};
        add_columns(count, columns, found->shifts, sums, &doubt);
        if (has_doubts(doubt))
            add_columns(count, columns, found->shifts, sums, NULL);
        memcpy(found->sums, sums, sizeof sums);
    }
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

static void take_long_rows(int64_t rows, int64_t count, const lane *row, group *found) {
    for (int64_t i = 0; i < lm_divide_up(rows, LANES) * LANES; i++, row += i < rows ? count : 0) {
        group *const its = found + i / LANES;
        const vec shift = i < rows ? shift_of_row(count, row) : ZERO;
        const uintptr_t next = (uintptr_t)(row + count);
        lm_ahead ahead = {{next, next + LM_CACHE_LINE, next},
                          {LM_BYTES_PER_FETCH, LM_BYTES_PER_FETCH}};
        doubts doubt = {{0}};
        const double sum = i < rows ? sum_of_row(count, row, shift, &doubt, &ahead) : 1;
        its->sums[i % LANES / WIDE_LANES][i % WIDE_LANES] =
            has_doubts(doubt) ? sum_with_care(count, row, shift) : sum;
        its->shifts[i % LANES] = shift[0];
    }
}

void PER_BUILD(lm_logsumexp)(int64_t rows, int64_t count, const void *in, double *out) {
    for (int64_t first = 0, taken; first < rows; first += taken) {
        group found[GROUPS];
        taken = lm_min(rows - first, (int64_t)GROUPS * LANES);
        (count <= SHORT_ROW ? take_short_rows : take_long_rows)(
            taken, count, (const lane *)in + first * count, found);
        for (int64_t row = 0; row < taken; row += LANES)
            finish(lm_min(taken - row, LANES), found + row / LANES, out + first + row);
    }
}
