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

typedef uint64_t wide_bits __attribute__((vector_size(VECTOR_BYTES)));

/* For normal numbers. With x as 2^n m, and z = (m - 1) / (m + 1), log(m) is 2 (z + z^3/3 + ...). */
LM_INLINE wide quick_wide_log(wide x) {
    const uint64_t one = UINT64_C(1023) << 52, root_of_half = UINT64_C(0x3fe6a09e667f3bcd);
    const wide_bits exponent = ((wide_bits)x + (one - root_of_half)) >> 52;
    const wide rounder = 0x1p52 - (wide){0}, n = (wide)(exponent | (wide_bits)rounder) - (rounder + 1023);
    const wide m = (wide)((wide_bits)x + one - (exponent << 52)), z = (m - 1) / (m + 1), square = z * z;
    const wide fourth = square * square; /* two short chains finish sooner than one long one */
    wide high = 2.0 / 19 - (wide){0}, low = 2.0 / 17 - (wide){0};
#pragma GCC unroll 4
    for (int power = 13; power > 0; power -= 4) {
        high = v_multiply_add_wide(high, fourth, 2.0 / (power + 2) - (wide){0});
        low = v_multiply_add_wide(low, fourth, 2.0 / power - (wide){0});
    }
    return v_multiply_add_wide(n, M_LN2 - (wide){0}, z * v_multiply_add_wide(high, square, low));
}

/* Beside float32 exponentials, a logarithm within a few units of float64's last place is plenty.
 * The sum of a finite row is at least 1. The others are 0, infinite or NaN, and go to SLEEF. */
LM_INLINE void finish(const group *found, double *out) {
    wide logs[PARTS];
    mask usual[PARTS], all_usual = (mask){0} - (sizeof(lane) == sizeof(float));
    for (int part = 0; part < PARTS; part++) {
        logs[part] = quick_wide_log(found->sums[part]);
        usual[part] = all_usual & (mask)(found->sums[part] >= 1) & (mask)(found->sums[part] < INFINITY);
    }
    for (int part = 0; part < PARTS; part++)
        all_usual &= usual[part];
    for (int part = 0; v_bits(~all_usual) && part < PARTS; part++)
        logs[part] = (wide)v_select(usual[part], (vec)logs[part], (vec)SLEEF_WIDE(log, _u10)(found->sums[part]));
    for (int64_t part = 0; part < PARTS; part++) {
        const wide result = logs[part] + v_widen(found->shifts, (int)part);
        memcpy(out + part * WIDE_LANES, &result, sizeof result);
    }
}

/* Several groups go side by side, since each exponential is one long chain of steps. */
LM_INLINE void add_columns(int groups, int64_t count, vec (*columns)[SHORT_ROW], group *found,
                           doubts *doubt) {
    wide sums[GROUPS][PARTS] = {{{0}}};
    for (int64_t k = 0; k < count; k++) {
#pragma GCC unroll 4
        for (int i = 0; i < groups; i++) {
            const vec terms = v_exp(columns[i][k] - found[i].shifts, doubt);
            for (int part = 0; part < PARTS; part++)
                sums[i][part] += v_widen(terms, part);
        }
    }
#pragma GCC unroll 4
    for (int i = 0; i < groups; i++)
        for (int part = 0; part < PARTS; part++)
            found[i].sums[part] = sums[i][part];
}

/* Spare lanes get zeros. */
static void load_last_columns(int64_t rows, int64_t count, const lane *in, vec *columns) {
    memset(columns, 0, (size_t)count * sizeof *columns);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t k = 0; k < count; k++)
            columns[k][row] = *in++;
}

static void take_short_rows(int64_t rows, int64_t count, const lane *in, group *found) {
    vec columns[GROUPS][SHORT_ROW];
    const int64_t groups = lm_divide_up(rows, LANES);
    for (int64_t i = 0; i < groups; i++, rows -= LANES, in += LANES * count) {
        if (rows >= LANES)
            load_columns(count, in, columns[i]);
        else
            load_last_columns(rows, count, in, columns[i]);
        vec greatest = columns[i][count - 1], other = greatest;
        for (int64_t k = 0; k + 1 < count; k += 2)
            greatest = v_greater(columns[i][k], greatest), other = v_greater(columns[i][k + 1], other);
        found[i].shifts = shift_for(v_greater(greatest, other));
    }
    doubts doubt = {{0}};
    if (groups == GROUPS)
        add_columns(GROUPS, count, columns, found, &doubt);
    for (int64_t i = 0; (groups < GROUPS || has_doubts(doubt)) && i < groups; i++)
        add_columns(1, count, columns + i, found + i, NULL);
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
        double last[GROUPS * LANES], *const results = taken % LANES ? last : out + first;
        for (int64_t row = 0; row < taken; row += LANES)
            finish(found + row / LANES, results + row);
        if (results == last)
            memcpy(out + first, last, (size_t)taken * sizeof *out);
    }
}
