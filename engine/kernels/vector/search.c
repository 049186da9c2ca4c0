/* Searching a few sorted values; or many, for others that ascend too, as when two lists meet. */
#include "kernels/simd/comparison.h"

enum {
    AT_ONCE = 16,      /* values, and sorted ones between two tests for the end of a walk */
    LONGEST_WALK = 32, /* for each value; with more, halving is faster */
    GRACE = 64         /* values whose walk may be borrowed, to get over one wide gap */
};

enum { VECTORS = AT_ONCE / LANES };

LM_INLINE comparison goes_after(bool right, vec values, lane sorted) {
    return right ? v_le(v_splat(sorted), values) : v_lt(v_splat(sorted), values);
}

/* NaN is never in order. */
LM_INLINE bool ascends_from_previous(const lane *values) {
    unsigned in_order = (1U << LANES) - 1;
    for (int64_t i = 0; i < AT_ONCE; i += LANES)
        in_order &= bits_of(v_le(v_load(values + i - 1), v_load(values + i)));
    return in_order == (1U << LANES) - 1;
}

/* A value's place is the number of sorted ones that it goes after. Those before `at` are known to
 * count, and the next are tried on many values at once, so that no step waits for another. */
LM_INLINE bool place_some(bool right, const lane *sorted, int64_t at, int64_t end,
                          const lane *values, int64_t *out) {
    mask passed[VECTORS] = {{0}};
    const lane greatest = values[AT_ONCE - 1];
    for (int64_t next = at;; next += AT_ONCE) {
        if (next + AT_ONCE > end)
            return false;
#pragma GCC unroll 16
        for (int64_t k = 0; k < AT_ONCE; k++)
            for (int64_t i = 0; i < VECTORS; i++)
                passed[i] = v_count_up(
                    passed[i], goes_after(right, v_load(values + i * LANES), sorted[next + k]));
        const lane last = sorted[next + AT_ONCE - 1];
        if (!(right ? last <= greatest : last < greatest))
            break;
    }
    lane_bits counts[AT_ONCE];
    memcpy(counts, passed, sizeof counts);
#pragma GCC unroll 1 /* as a loop, it is done in vectors */
    for (int k = 0; k < AT_ONCE; k++)
        out[k] = at + counts[k];
    return true;
}

LM_INLINE int64_t place_all(bool right, const lane *sorted, int64_t extent, const lane *values,
                            int64_t count, int64_t *out) {
    int64_t done = 1;
    while (done < count && count > AT_ONCE) {
        const int64_t first = lm_min(done, count - AT_ONCE); /* the last few overlap */
        const int64_t walk = lm_min(LONGEST_WALK * (done + GRACE), INT32_MAX);
        const int64_t end = lm_min(extent, out[0] + walk);
        if (!ascends_from_previous(values + first) ||
            !place_some(right, sorted, out[first - 1], end, values + first, out + first))
            break;
        done = first + AT_ONCE;
    }
    return done;
}

/* Among a few edges, every value is tried against all. NaN is before none. */
LM_INLINE int64_t place_among_few(bool right, const lane *sorted, int64_t extent,
                                  const lane *values, int64_t count, int64_t *out) {
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        const vec some = v_load(values + done);
        mask before = {0};
        for (int64_t k = 0; k < extent; k++)
            before = v_count_up(before, right ? v_lt(some, v_splat(sorted[k]))
                                              : v_le(some, v_splat(sorted[k])));
        for (int i = 0; i < LANES; i++)
            out[done + i] = extent - before[i];
    }
    return done;
}

int64_t PER_BUILD(lm_search)(bool right, const void *sorted, int64_t extent, const void *values,
                             int64_t count, int64_t *out) {
    if (extent > 0 && extent <= 16 * (int64_t)LANES &&
        !v_bits(v_isnan(v_splat(((const lane *)sorted)[extent - 1]))))
        return right ? place_among_few(true, sorted, extent, values, count, out)
                     : place_among_few(false, sorted, extent, values, count, out);
    return right ? place_all(true, sorted, extent, values, count, out)
                 : place_all(false, sorted, extent, values, count, out);
}
