/* log(sum(exp(row))) with nothing stored in between. */
#include "base/heap.h"
#include "kernels/simd/columns.h"
#include "kernels/simd/sums.h"
#include "kernels/simd/vector_math.h"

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

/* A normal number x is 2^n m, and log(m) is 2 (z + z^3/3 + ...), where z = (m - 1) / (m + 1). */
typedef struct log_parts {
    wide n, z;
} log_parts;

LM_INLINE log_parts parts_of_log(wide x) {
    const uint64_t one = UINT64_C(1023) << 52, root_of_half = UINT64_C(0x3fe6a09e667f3bcd);
    const wide_bits exponent = ((wide_bits)x + (one - root_of_half)) >> 52;
    const wide rounder = 0x1p52 - (wide){0}, m = (wide)((wide_bits)x + one - (exponent << 52));
    return (log_parts){(wide)(exponent | (wide_bits)rounder) - (rounder + 1023), (m - 1) / (m + 1)};
}

LM_INLINE wide log_from(log_parts x) {
    const wide square = x.z * x.z, fourth = square * square; /* for two short fused loops */
    wide high = 2.0 / 19 - (wide){0}, low = 2.0 / 17 - (wide){0};
#pragma GCC unroll 4
    for (int power = 13; power > 0; power -= 4) {
        high = v_multiply_add_wide(high, fourth, 2.0 / (power + 2) - (wide){0});
        low = v_multiply_add_wide(low, fourth, 2.0 / power - (wide){0});
    }
    return v_multiply_add_wide(x.n, M_LN2 - (wide){0},
                               x.z * v_multiply_add_wide(high, square, low));
}

/* Beside float32 exponentials, a logarithm within a few units of float64's last place is plenty.
 * The sum of a finite row is at least 1. The others are 0, infinite or NaN, and go to SLEEF. */
LM_INLINE mask suits_series(wide sums) {
    return BY_SIZE((mask)(sums >= 1) & (mask)(sums < INFINITY), (mask)sums & 0);
}

LM_INLINE void finish(int64_t groups, const group *found, double *out) {
    log_parts parts[GROUPS][PARTS];
    mask all_suit = ~(mask){0};
#pragma GCC unroll 1
    for (int64_t i = 0; i < groups; i++) {
        for (int part = 0; part < PARTS; part++) {
            parts[i][part] = parts_of_log(found[i].sums[part]);
            all_suit &= suits_series(found[i].sums[part]);
        }
    }
#pragma GCC unroll 1
    for (int64_t i = 0; i < groups; i++) {
        for (int part = 0; part < PARTS; part++, out += WIDE_LANES) {
            const wide sums = found[i].sums[part];
            wide result = log_from(parts[i][part]);
            if (v_bits(~all_suit))
                result = (wide)v_select(suits_series(sums), (vec)result,
                                        (vec)SLEEF_WIDE(log, _u10)(sums));
            result += v_widen(found[i].shifts, part);
            memcpy(out, &result, sizeof result);
        }
    }
}

/* Several groups go side by side, since each exponential is one long chain of steps. Terms are
 * widened from memory, which is quicker than from half of a register. */
LM_INLINE void add_columns(int groups, int64_t count, vec (*columns)[SHORT_ROW], group *found,
                           slow_path_flags *flags) {
    lane terms[SHORT_ROW][GROUPS][LANES];
    for (int64_t k = 0; k < count; k++)
        for (int i = 0; i < groups; i++)
            v_store(terms[k][i], v_exp(columns[i][k] - found[i].shifts, flags));
    wide sums[GROUPS][PARTS] = {{{0}}};
    for (int64_t k = 0; k < count; k++)
        for (int i = 0; i < groups; i++)
            for (int64_t part = 0; part < PARTS; part++)
                sums[i][part] += v_load_wide(terms[k][i] + part * WIDE_LANES);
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

/* Gives the greatest value of each row. */
LM_INLINE vec load_group(int64_t rows, int64_t count, const lane *in, vec *columns) {
    vec greatest = v_splat(LANE_LOWEST);
    if (rows < LANES || count <= LONGEST_TINY) {
        if (rows < LANES)
            load_last_columns(rows, count, in, columns);
        else
            load_columns(count, in, columns);
        for (int64_t k = 0; k < count; k++)
            greatest = v_greater(columns[k], greatest);
        return greatest;
    }
    for (int64_t next = 0; next < count; next += PIECE_LANES) {
        const int64_t first = lm_min(next, count - PIECE_LANES);
        vec some[PIECE_LANES];
        load_some_columns(count, in + first, some);
#pragma GCC unroll 4
        for (int k = 0; k < PIECE_LANES; k++)
            greatest = v_greater(columns[first + k] = some[k], greatest);
    }
    return greatest;
}

static void take_short_rows(int64_t rows, int64_t count, const lane *in, group *found) {
    vec columns[GROUPS][SHORT_ROW];
    const int64_t groups = lm_divide_up(rows, LANES);
    for (int64_t i = 0; i < groups; i++)
        found[i].shifts = load_group(rows - i * LANES, count, in + i * LANES * count, columns[i]);
    for (int64_t i = 0; i < groups; i++)
        found[i].shifts = shift_for(found[i].shifts);
    slow_path_flags flags = {{0}};
    if (groups == GROUPS)
        add_columns(GROUPS, count, columns, found, &flags);
    for (int64_t i = 0; (groups < GROUPS || any_flagged(flags)) && i < groups; i++)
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

LM_INLINE double sum_of_row(int64_t count, const lane *row, vec shift, slow_path_flags *flags,
                            lm_ahead *ahead) {
    wide sums[RUNNING_SUMS] = {{0}};
    int64_t i = 0;
    for (; i + STRIDE <= count; i += STRIDE) {
        keep_fetching(LM_FIRST_CACHE, ahead, i, STRIDE);
#pragma GCC unroll 4
        for (int64_t k = 0; k < 4; k++)
            add_vector(v_exp(v_load(row + i + k * LANES) - shift, flags), k, sums);
    }
#pragma GCC unroll 4
    for (int64_t k = 0; k < 4; k++, i += LANES) {
        if (i >= count)
            break;
        const int64_t valid = lm_min(count - i, LANES);
        const mask past = ~lanes_before(valid);
        const vec shifted = v_unless(past, v_load_some(row + i, valid) - shift);
        add_vector(v_unless(past, v_exp(shifted, flags)), k, sums);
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
        lm_ahead ahead = {{next, next + LM_CACHE_LINE}, {LM_BYTES_PER_FETCH, LM_BYTES_PER_FETCH}};
        slow_path_flags flags = {{0}};
        const double sum = i < rows ? sum_of_row(count, row, shift, &flags, &ahead) : 1;
        its->sums[i % LANES / WIDE_LANES][i % WIDE_LANES] =
            any_flagged(flags) ? sum_with_care(count, row, shift) : sum;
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
        finish(lm_divide_up(taken, LANES), found, results);
        if (results == last)
            memcpy(out + first, last, (size_t)taken * sizeof *out);
    }
}
