/* Counting where a comparison holds, with no mask in between; and searching sorted values. */
#include "kernels/columns.h"
#include "kernels/formulas.h"

/* What each value is compared with: one for all, its own one of `b`, or itself. */
typedef enum pairing { ONE, PAIRED, ITSELF } pairing;

LM_INLINE mask holds_at(test *holds, pairing with, const lane *a, const lane *b, int64_t at) {
    const vec value = v_load(a + at);
    return holds(value, with == ONE ? v_splat(*b) : with == PAIRED ? v_load(b + at) : value);
}

LM_INLINE int64_t count_row(test *holds, pairing with, int64_t count, const lane *a, const lane *b,
                            lm_ahead *ahead) {
    enum { STRIDE = 4 * LANES };
    int64_t i = 0, total = 0;
    if (count >= STRIDE + LANES) {
        i = (int64_t)(-(uintptr_t)a % sizeof(vec) /
                      sizeof(lane)); /* a load across two lines costs double */
        mask hits = holds_at(holds, with, a, b, 0) & lanes_before(i), others = {0};
        for (; i + STRIDE <= count; i += STRIDE) {
            keep_fetching(ahead, 0, STRIDE);
            for (int64_t at = i; at < i + STRIDE; at += 2 * (int64_t)LANES) {
                hits += holds_at(holds, with, a, b, at);
                others += holds_at(holds, with, a, b, at + LANES);
            }
        }
        total = -v_total(hits + others); /* a lane that holds is -1 */
    }
    for (; i + LANES <= count; i += LANES)
        total += __builtin_popcount(v_bits(holds_at(holds, with, a, b, i)));
    if (i == count)
        return total;
    const mask rest = holds(v_load_some(a + i, count - i),
                            with == ONE ? v_splat(*b) : v_load_some(b + i, count - i));
    return total + __builtin_popcount(v_bits(rest) & ((1U << (count - i)) - 1));
}

enum { GROUPS_AT_ONCE = 4 };

LM_INLINE void load_groups(int64_t count, int64_t groups, const lane *in, vec *columns) {
    for (int64_t group = 0; group < groups; group++)
        load_columns(LANES, count, in + group * LANES * count, columns + group * count);
}

/* One copy serves every comparison. */
__attribute__((noinline)) static void split_rows(int64_t groups, int64_t count, const lane *in,
                                                 vec *columns) {
    const lm_block block = {groups, count, 1, 1};
    if (!FOR_TINY_ROWS(block, load_groups, in, columns))
        load_groups(count, groups, in, columns);
}

/* With a row in each lane. It takes whole vectors of rows, and gives how many rows that was. */
LM_INLINE int64_t count_short_rows(test *holds, lm_block block, const lane *a, const lane *b,
                                   int64_t b_per_slab, double *restrict totals) {
    vec columns[GROUPS_AT_ONCE * LONGEST_IN_COLUMNS];
    int64_t done = 0;
    while (b_per_slab <= 1 && block.extent <= LONGEST_IN_COLUMNS && block.slabs - done >= LANES) {
        const int64_t groups = lm_min((block.slabs - done) / LANES, GROUPS_AT_ONCE);
        split_rows(groups, block.extent, a + done * block.extent, columns);
        for (int64_t group = 0; group < groups; group++, done += LANES) {
            const vec other = b_per_slab ? v_load(b + done) : v_splat(*b);
            mask hits = {0};
            for (int64_t k = 0; k < block.extent; k++)
                hits -= holds(columns[group * block.extent + k], other);
            lane_bits counts[LANES];
            memcpy(counts, &hits, sizeof counts);
#pragma GCC unroll 1 /* as a loop, it is done in vectors */
            for (int k = 0; k < LANES; k++)
                totals[done + k] += (double)counts[k];
        }
    }
    return done;
}

LM_INLINE void count_rows(test *holds, lm_block block, const lane *a, const lane *b,
                          int64_t b_per_slab, double *totals, lm_ahead ahead) {
    int64_t slab = count_short_rows(holds, block, a, b, b_per_slab, totals);
    a += slab * block.extent, b += slab * b_per_slab;
    for (; slab < block.slabs; slab++, a += block.extent, b += b_per_slab)
        totals[slab] += (double)(b_per_slab <= 1 ? count_row(holds, ONE, block.extent, a, b, &ahead)
                                 : a == b ? count_row(holds, ITSELF, block.extent, a, b, &ahead)
                                          : count_row(holds, PAIRED, block.extent, a, b, &ahead));
}

#define OP(name, arity, kind, ...)                                                                 \
    IF_##kind##_IS_TEST(static void count_##name(int64_t slabs, int64_t extent, const void *a,     \
                                                 const void *b, int64_t b_per_slab,                \
                                                 double *totals, const lm_ahead *ahead) {          \
        count_rows(holds_##name, (lm_block){slabs, extent}, a, b, b_per_slab, totals,              \
                   lm_copy_ahead(ahead));                                                          \
    })
#include "ops/ops.def"

/* Searches that each go on from the last wait on each other, so several take turns. */
enum { TURNS = 4 };

LM_INLINE int64_t advance(bool right, const lane *sorted, int64_t at, int64_t most, lane value) {
    for (int passed = LANES; passed == LANES && at <= most; at += passed) {
        const vec next = v_load(sorted + at);
        passed = __builtin_ctz(~v_bits(right ? next <= value : next < value));
    }
    return lm_min(at, most);
}

LM_INLINE void merge_all(bool right, const lane *sorted, int64_t most, const lane *values,
                         int64_t share, int64_t *out) {
    int64_t at[TURNS];
    for (int turn = 0; turn < TURNS; turn++)
        at[turn] = out[turn * share];
    for (int64_t i = 0; i < share; i++)
        for (int turn = 0; turn < TURNS; turn++)
            out[turn * share + i] = at[turn] =
                advance(right, sorted, at[turn], most, values[turn * share + i]);
}

static bool search_ascending(bool right, const void *sorted, int64_t most, const void *given,
                             int64_t share, int64_t *out) {
    _Static_assert((int)TURNS == (int)LM_SEARCH_TURNS && (int)LANES <= (int)LM_SEARCH_MARGIN,
                   "see kernels.h");
    const lane *values = given;
    int ascends = 1;
    for (int64_t i = 1; i < TURNS * share; i++)
        ascends &= values[i - 1] <= values[i];
    if (ascends)
        right ? merge_all(true, sorted, most, values, share, out)
              : merge_all(false, sorted, most, values, share, out);
    return ascends;
}

const lm_count_kernels PER_BUILD(lm_count) = {search_ascending,
                                              {
#define OP(name, arity, kind, ...) IF_##kind##_IS_TEST([LM_OP_##name] = count_##name, )
#include "ops/ops.def"
                                              }};
