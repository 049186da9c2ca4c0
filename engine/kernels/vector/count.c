/* Counting where a comparison holds, with no mask in between. */
#include "kernels/simd/columns.h"
#include "kernels/simd/formulas.h"

/* What each value is compared with: one for all, its own one of `b`, or itself. */
typedef enum pairing { ONE, PAIRED, ITSELF } pairing;

LM_INLINE comparison holds_at(test *holds, pairing with, const lane *a, const lane *b, int64_t at) {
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
        mask others = {0},
             hits = v_count_up(others, holds_at(holds, with, a, b, 0)) & lanes_before(i);
        for (; i + STRIDE <= count; i += STRIDE) {
            keep_fetching(LM_SECOND_CACHE, ahead, 0, STRIDE);
            for (int64_t at = i; at < i + STRIDE; at += 2 * (int64_t)LANES) {
                hits = v_count_up(hits, holds_at(holds, with, a, b, at));
                others = v_count_up(others, holds_at(holds, with, a, b, at + LANES));
            }
        }
        total = v_total(hits + others);
    }
    for (; i + LANES <= count; i += LANES)
        total += __builtin_popcount(bits_of(holds_at(holds, with, a, b, i)));
    if (i == count)
        return total;
    const comparison rest = holds(v_load_some(a + i, count - i),
                                  with == ONE ? v_splat(*b) : v_load_some(b + i, count - i));
    return total + __builtin_popcount(bits_of(rest) & ((1U << (count - i)) - 1));
}

enum { GROUPS_AT_ONCE = 4 };

LM_INLINE void load_groups(int64_t count, int64_t groups, const lane *in, vec *columns) {
    for (int64_t group = 0; group < groups; group++)
        load_columns(count, in + group * LANES * count, columns + group * count);
}

/* One copy serves every comparison. */
__attribute__((noinline)) static void split_rows(int64_t groups, int64_t count, const lane *in,
                                                 vec *columns) {
    const lm_block block = {groups, count, 1, 1};
    if (!FOR_TINY_ROWS(block, load_groups, in, columns))
        load_groups(count, groups, in, columns);
}

/* Adds each lane, which is small, to a total of its own. */
LM_INLINE void add_counts(mask counts, double *totals) {
    for (int part = 0; part < LANES / WIDE_LANES; part++, totals += WIDE_LANES) {
        wide sums;
        memcpy(&sums, totals, sizeof sums);
#ifdef LM_LANE_f32
        sums += v_widen(__builtin_convertvector(counts, vec), part);
#else
        const wide rounder = 0x1p52 - (wide){0}; /* its low bits count in ones */
        sums += (wide)(counts | (mask)rounder) - rounder;
#endif
        memcpy(totals, &sums, sizeof sums);
    }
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
                hits = v_count_up(hits, holds(columns[group * block.extent + k], other));
            add_counts(hits, totals + done);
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

lm_count_kernel *const PER_BUILD(lm_count)[LM_MAP_COUNT] = {
#define OP(name, arity, kind, ...) IF_##kind##_IS_TEST([LM_OP_##name] = count_##name, )
#include "ops/ops.def"
};
