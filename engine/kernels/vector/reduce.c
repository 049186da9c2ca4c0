/* Sums, products, extremes and their positions, along the middle axis of a block. */
#include "kernels/simd/columns.h"
#include "kernels/simd/sums.h"

LM_INLINE bool is_nan(lane value) {
    const lane same = value;
    return value != same;
}

LM_INLINE bool beats(bool greatest, lane value, lane best) {
    return greatest ? value > best : value < best;
}

LM_INLINE lane better(bool greatest, lane value, lane best) {
    return beats(greatest, value, best) || is_nan(value) ? value : best;
}

LM_INLINE vec v_better(bool greatest, vec a, vec b) {
    return greatest ? v_greater(a, b) : v_lesser(a, b);
}

LM_INLINE void add_tiny_extremes(int count, int64_t rows, bool greatest, const lane *restrict in,
                                 lane *restrict totals) {
    for (int64_t row = 0; row < rows; row++) {
        lane best = totals[row];
        for (int k = 0; k < count; k++)
            best = better(greatest, in[row * count + k], best);
        totals[row] = best;
    }
}

/* The row has at least LANES values. */
LM_INLINE lane row_extreme(bool greatest, const lane *row, int64_t count, lm_ahead *ahead) {
    vec best = v_load(row + count - LANES), other = best; /* reading a value twice does no harm */
    mask nan = v_isnan(best);
    int64_t i = 0;
    for (; i + 4 * (int64_t)LANES <= count; i += 4 * (int64_t)LANES) {
        keep_fetching(LM_FIRST_CACHE, ahead, i, 4 * (int64_t)LANES);
        const vec c = v_load(row + i + 2 * (int64_t)LANES),
                  d = v_load(row + i + 3 * (int64_t)LANES);
        const vec a = v_load(row + i), b = v_load(row + i + LANES);
        best = v_better(greatest, v_better(greatest, a, b), best);
        other = v_better(greatest, v_better(greatest, c, d), other);
        nan |= v_either_nan(a, b) | v_either_nan(c, d);
    }
    for (; i + LANES < count; i += LANES) {
        other = v_better(greatest, v_load(row + i), other);
        nan |= v_isnan(v_load(row + i));
    }
    if (v_bits(nan))
        return ((vec)(ZERO == 0))[0]; /* a lane of all ones is NaN */
    best = v_better(greatest, best, other);
#pragma GCC unroll 4
    for (int span = 1; span < LANES; span *= 2) {
        const halves pair = v_halves(best, best, span);
        best = v_better(greatest, pair.first, pair.second);
    }
    return best[0];
}

/* Short rows are taken LANES at a time, which shares the cost of folding each vector in on itself.
 * Their places must fit the bits of one word. */
enum { SHORT_ROW = LANES < 8 ? 8 * LANES : 64 };

/* The extreme of each of LANES rows. If any has a NaN, `nan` says so and they are of no use. */
LM_INLINE vec extremes_of_rows(bool greatest, const lane *in, int64_t count, bool *nan) {
    vec rows[LANES];
    mask nans = {0};
    for (int row = 0; row < LANES; row++) {
        const lane *start = in + row * count;
        rows[row] = count >= LANES
                        ? v_load(start + count - LANES)
                        : v_select(lanes_before(count), v_load_some(start, count), v_splat(*start));
        nans |= v_isnan(rows[row]);
    }
    for (int64_t i = 0; i + LANES < count; i += LANES) {
        for (int row = 0; row < LANES; row++) {
            const vec next = v_load(in + row * count + i);
            rows[row] = v_better(greatest, next, rows[row]);
            nans |= v_isnan(next);
        }
    }
#pragma GCC unroll 4
    for (int span = 1; span < LANES; span *= 2) {
        for (int64_t i = 0; i < LANES / span / 2; i++) {
            const halves pair = v_halves(rows[2 * i], rows[2 * i + 1], span);
            rows[i] = v_better(greatest, pair.first, pair.second);
        }
    }
    *nan = v_bits(nans);
    return rows[0];
}

LM_INLINE bool has_short_rows(lm_block block, int64_t slab) {
    return block.inner == 1 && block.extent <= SHORT_ROW && slab + LANES <= block.slabs;
}

LM_INLINE void add_extremes(bool greatest, lm_block block, const lane *restrict in,
                            lane *restrict totals, lm_ahead *restrict ahead) {
    if (FOR_TINY_ROWS(block, add_tiny_extremes, greatest, in, totals))
        return;
    int64_t slab = 0;
    for (bool nan; has_short_rows(block, slab);
         slab += LANES, totals += LANES, in += LANES * block.extent) {
        const vec best = extremes_of_rows(greatest, in, block.extent, &nan);
        if (nan)
            break;
        v_store(totals, v_better(greatest, best, v_load(totals)));
    }
    for (; slab < block.slabs; slab++, totals += block.inner) {
        if (block.inner == 1 && block.extent >= LANES) {
            *totals = better(greatest, row_extreme(greatest, in, block.extent, ahead), *totals);
            in += block.extent;
        } else if (block.inner == 1) {
            lane best = *totals;
            for (int64_t k = 0; k < block.extent; k++)
                best = better(greatest, *in++, best);
            *totals = best;
        } else {
            for (int64_t k = 0; k < block.extent; k++, in += block.inner)
                for (int64_t i = 0; i < block.inner; i++)
                    totals[i] = better(greatest, in[i], totals[i]);
        }
    }
}

/* The first extreme wins, and NaN beats every number. */
LM_INLINE int64_t scan_for_extreme(bool greatest, const lane *line, int64_t count, int64_t stride) {
    lane best = line[0];
    int64_t found = 0;
    for (int64_t k = 0; k < count; k++) {
        const lane value = line[k * stride];
        if (is_nan(value))
            return k;
        found +=
            beats(greatest, value, best) * (k - found); /* a branch here would be a coin toss */
        best = beats(greatest, value, best) ? value : best;
    }
    return found;
}

LM_INLINE int64_t find_extreme(bool greatest, const lane *row, int64_t count) {
    const lane best = row_extreme(greatest, row, count,
                                  &(lm_ahead){{(uintptr_t)(row + count)}, {LM_BYTES_PER_FETCH}});
    if (is_nan(best))
        return scan_for_extreme(greatest, row, count, 1);
    const int64_t last = count - LANES;
    for (int64_t i = 0;; i += 2 * (int64_t)LANES) {
        const int64_t first = lm_min(i, last), second = lm_min(i + LANES, last);
        const unsigned hits = v_bits(v_load(row + first) == best) |
                              v_bits(v_load(row + second) == best) << (second - first);
        if (hits)
            return first + __builtin_ctz(hits);
    }
}

/* The best so far of the row in each lane. */
typedef struct leaders {
    vec best, sum;
    mask found;
} leaders;

/* A column may come again, since only a better value takes the lead. */
LM_INLINE void challenge(leaders *lead, bool greatest, const vec *columns, int count,
                         int64_t first) {
#pragma GCC unroll 4
    for (int k = 0; k < count; k++) {
        const mask place = (mask){0} + (lane_bits)first + k;
        lead->found = (mask)v_select(greatest ? columns[k] > lead->best : columns[k] < lead->best,
                                     (vec)place, (vec)lead->found);
        lead->best = v_better(greatest, columns[k], lead->best);
#ifdef REAL_LANE
        lead->sum += columns[k]; /* the cheapest way to notice a NaN */
#endif
    }
}

LM_INLINE leaders leaders_of(int64_t count, bool greatest, const lane *in) {
    vec columns[LONGEST_TINY];
    if (count <= LONGEST_TINY)
        load_tiny_columns((int)count, LANES, in, columns);
    else
        load_some_columns(count, in, columns);
    leaders lead = {columns[0], columns[0]};
    challenge(&lead, greatest, columns + 1, (count <= LONGEST_TINY ? (int)count : PIECE_LANES) - 1,
              1);
    for (int64_t next = PIECE_LANES; count > LONGEST_TINY && next < count; next += PIECE_LANES) {
        const int64_t first = lm_min(next, count - PIECE_LANES);
        load_some_columns(count, in + first, columns);
        challenge(&lead, greatest, columns, PIECE_LANES, first);
    }
    return lead;
}

/* With a row in each lane. It leaves the rows that do not fill a vector. */
LM_INLINE void find_in_columns(int64_t count, int64_t rows, bool greatest, const lane *in,
                               int64_t *out) {
    for (; rows >= LANES; rows -= LANES, in += LANES * count, out += LANES) {
        const leaders lead = leaders_of(count, greatest, in);
        for (int row = 0; row < LANES; row++)
            out[row] = lead.found[row];
        for (unsigned unsure = v_bits(v_isnan(lead.sum)); unsure; unsure &= unsure - 1) {
            const int row = __builtin_ctz(unsure);
            out[row] = scan_for_extreme(greatest, in + row * count, count, 1);
        }
    }
}

/* A bit for each place in a short row that has the value. Those past its end mean nothing. */
LM_INLINE uint64_t places_of(lane value, const lane *row, int64_t count) {
    uint64_t places = v_bits(v_load(row) == value) |
                      (uint64_t)v_bits(v_load(row + count - LANES) == value) << (count - LANES);
    for (int64_t i = LANES; i + LANES < count; i += LANES)
        places |= (uint64_t)v_bits(v_load(row + i) == value) << i;
    return places;
}

/* Gives how many rows it did, which is fewer if they are long, or from the first NaN on. */
LM_INLINE int64_t find_in_short_rows(bool greatest, lm_block block, const lane *in, int64_t *out) {
    int64_t slab = 0;
    for (bool nan; has_short_rows(block, slab); slab += LANES) {
        lane best[LANES];
        v_store(best, extremes_of_rows(greatest, in, block.extent, &nan));
        if (nan)
            break;
#pragma GCC unroll 16
        for (int row = 0; row < LANES; row++, in += block.extent)
            *out++ = __builtin_ctzll(places_of(best[row], in, block.extent));
    }
    return slab;
}

/* Along a middle axis, where neighbouring lines are neighbouring lanes. Gives how many it did. */
LM_INLINE int64_t find_across(bool greatest, lm_block block, const lane *in, int64_t *out) {
    int64_t i = 0;
    for (; i + LANES <= block.inner && block.extent <= INT32_MAX; i += LANES) {
        leaders lead = {v_load(in + i), v_load(in + i)};
        for (int64_t k = 1; k < block.extent; k++) {
            const vec next = v_load(in + k * block.inner + i);
            challenge(&lead, greatest, &next, 1, k);
        }
        if (v_bits(v_isnan(lead.sum)))
            break;
        for (int line = 0; line < LANES; line++)
            out[i + line] = lead.found[line];
    }
    return i;
}

LM_INLINE void find_extremes(bool greatest, lm_block block, const lane *in, int64_t *out) {
    int64_t slab = block.slabs / LANES * LANES;
    /* NOLINTBEGIN(bugprone-branch-clone): a copy that knows the rows' length loses its loops */
    if (FOR_TINY_ROWS(block, find_in_columns, greatest, in, out))
        ;
    else if (block.inner == 1 && block.extent > LONGEST_TINY && block.extent <= LONGEST_IN_COLUMNS)
        find_in_columns(block.extent, block.slabs, greatest, in, out);
    else if (block.extent < LANES)
        slab = 0;
    else if (block.extent <= 2 * (int64_t)LANES)
        slab = find_in_short_rows(greatest, block, in, out);
    else
        slab = find_in_short_rows(greatest, block, in, out);
    /* NOLINTEND(bugprone-branch-clone) */
    in += slab * block.extent, out += slab;
    for (; slab < block.slabs; slab++, in += block.extent * block.inner, out += block.inner) {
        if (block.inner == 1 && block.extent >= LANES)
            *out = find_extreme(greatest, in, block.extent);
        else
            for (int64_t i = find_across(greatest, block, in, out); i < block.inner; i++)
                out[i] = scan_for_extreme(greatest, in + i, block.extent, block.inner);
    }
}

LM_INLINE void add_least(lm_block block, const void *in, void *totals, lm_ahead *ahead) {
    add_extremes(false, block, in, totals, ahead);
}
LM_INLINE void add_greatest(lm_block block, const void *in, void *totals, lm_ahead *ahead) {
    add_extremes(true, block, in, totals, ahead);
}

#define DEFINE_ADD(name, body)                                                                     \
    static void name(int64_t slabs, int64_t extent, int64_t inner, const void *in, void *totals,   \
                     const lm_ahead *given) {                                                      \
        lm_ahead ahead = lm_copy_ahead(given);                                                     \
        body((lm_block){slabs, extent, 1, inner}, in, totals, &ahead);                             \
    }
DEFINE_ADD(add_min, add_least)
DEFINE_ADD(add_max, add_greatest)

static void argmin(lm_block block, const void *in, int64_t *out) {
    find_extremes(false, block, in, out);
}
static void argmax(lm_block block, const void *in, int64_t *out) {
    find_extremes(true, block, in, out);
}

#define DEFINE_START(name, type, identity)                                                         \
    static void name(int64_t count, void *totals) {                                                \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((type *)totals)[i] = identity;                                                        \
    }
DEFINE_START(start_min, lane, LANE_HIGHEST)
DEFINE_START(start_max, lane, LANE_LOWEST)

#ifdef REAL_LANE
DEFINE_START(start_sum, double, 0)
DEFINE_START(start_prod, double, 1)

LM_INLINE double row_sum(const lane *row, int64_t count, lm_ahead *ahead) {
    enum { STRIDE = RUNNING_SUMS * WIDE_LANES };
    wide sums[RUNNING_SUMS] = {{0}};
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + STRIDE <= count; i += STRIDE) {
        keep_fetching(LM_FIRST_CACHE, ahead, i, STRIDE);
        for (int64_t k = 0; k < RUNNING_SUMS; k++)
            sums[k] += v_load_wide(row + i + k * WIDE_LANES);
    }
#pragma GCC unroll 4
    for (int64_t k = 0; k < RUNNING_SUMS; k++, i += WIDE_LANES)
        if (i < count)
            sums[k] += v_load_some_wide(row + i, lm_min(count - i, WIDE_LANES));
    return total_of_sums(sums);
}

/* Spare lanes repeat the last row, so that a sum never depends on where its row is. */
LM_INLINE void add_short_rows(int64_t rows, int64_t count, const lane *in, double *totals) {
    const int64_t whole = (count - 1) / WIDE_LANES * WIDE_LANES;
    wide sums[WIDE_LANES];
    for (int row = 0; row < WIDE_LANES; row++)
        sums[row] = v_load_some_wide(in + lm_min(row, rows - 1) * count + whole, count - whole);
    for (int64_t i = 0; i < whole; i += WIDE_LANES)
        for (int row = 0; row < WIDE_LANES; row++)
            sums[row] += v_load_wide(in + lm_min(row, rows - 1) * count + i);
    const wide each = v_sum_each(sums);
    for (int row = 0; row < rows; row++)
        totals[row] += each[row];
}

LM_INLINE void add_tiny_rows(int count, int64_t rows, const lane *restrict in,
                             double *restrict totals) {
    for (int64_t row = 0; row < rows; row++) {
        double sum = in[row * count];
        for (int k = 1; k < count; k++)
            sum += in[row * count + k];
        totals[row] += sum;
    }
}

/* Along a middle axis. Four lines at a time save three readings and writings of the totals. */
LM_INLINE void add_across(lm_block block, const lane *restrict in, double *restrict totals) {
    const int64_t n = block.inner;
    int64_t k = 0;
    for (; k + 4 <= block.extent; k += 4, in += 4 * n)
        for (int64_t i = 0; i < n; i++)
            totals[i] = totals[i] + in[i] + in[n + i] + in[2 * n + i] + in[3 * n + i];
    for (; k < block.extent; k++, in += n)
        for (int64_t i = 0; i < n; i++)
            totals[i] += in[i];
}

LM_INLINE void add_terms(lm_block block, const void *values, void *sums, lm_ahead *restrict ahead) {
    const lane *restrict in = values;
    double *restrict totals = sums;
    if (FOR_TINY_ROWS(block, add_tiny_rows, in, totals))
        return;
    if (block.inner == 1 && block.extent < 8 * (int64_t)WIDE_LANES && block.extent > 0) {
        int64_t slab = 0;
        for (; slab + WIDE_LANES <= block.slabs; slab += WIDE_LANES)
            add_short_rows(WIDE_LANES, block.extent, in + slab * block.extent, totals + slab);
        if (slab + 1 == block.slabs) /* as for a whole small batch */
            add_short_rows(1, block.extent, in + slab * block.extent, totals + slab);
        else if (slab < block.slabs)
            add_short_rows(block.slabs - slab, block.extent, in + slab * block.extent,
                           totals + slab);
        return;
    }
    if (block.inner == 1) {
        for (int64_t slab = 0; slab < block.slabs; slab++, in += block.extent)
            totals[slab] += row_sum(in, block.extent, ahead);
        return;
    }
    for (int64_t slab = 0; slab < block.slabs; slab++, totals += block.inner)
        add_across(block, in + slab * block.extent * block.inner, totals);
}

LM_INLINE void add_factors(lm_block block, const void *values, void *products,
                           lm_ahead *ahead LM_UNUSED) {
    const lane *restrict in = values;
    double *restrict totals = products;
    for (int64_t slab = 0; slab < block.slabs; slab++, totals += block.inner)
        for (int64_t k = 0; k < block.extent; k++, in += block.inner)
            for (int64_t i = 0; i < block.inner; i++)
                totals[i] *= in[i];
}

DEFINE_ADD(add_sums, add_terms)
DEFINE_ADD(add_products, add_factors)
#endif

LM_INLINE void repeat_in_tiny_rows(int count, int64_t rows, const lane *restrict in,
                                   lane *restrict out) {
    for (int64_t row = 0; row < rows; row++)
        for (int k = 0; k < count; k++)
            out[row * count + k] = in[row];
}

/* A short run is written as a whole vector, whose excess the next run covers. */
static void repeat(int64_t count, int64_t run, const void *values, void *copies) {
    const lane *in = values;
    lane *out = copies, *const end = out + count * run;
    const lm_block block = {count, run, 1, 1};
    if (FOR_TINY_ROWS(block, repeat_in_tiny_rows, in, out))
        return;
    for (; run <= 2 * (int64_t)LANES && end - out >= 2 * (int64_t)LANES; in++, out += run) {
        v_store(out, v_splat(*in));
        v_store(out + LANES, v_splat(*in));
    }
    for (; out < end; in++, out += run) {
        const vec same = v_splat(*in);
        int64_t i = 0;
        for (const int64_t room = lm_min(run, end - out - LANES + 1); i < room; i += LANES)
            v_store(out + i, same);
        for (; i < run; i++)
            out[i] = *in;
    }
}

const lm_reduce_kernels PER_BUILD(lm_reduce) = {
    .fold =
        {
#ifdef REAL_LANE
            {start_sum, add_sums},
            [LM_OP_PROD - LM_OP_SUM] = {start_prod, add_products},
#endif
            [LM_OP_MIN - LM_OP_SUM] = {start_min, add_min},
            [LM_OP_MAX - LM_OP_SUM] = {start_max, add_max},
        },
    .argmin = argmin,
    .argmax = argmax,
    .repeat = repeat,
};
