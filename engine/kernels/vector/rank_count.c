/* Every comparison of a row with a value of its own, counted in one reading. */
#include "kernels/simd/formulas.h"

typedef struct counters {
    mask above, equal;
    vec sum; /* the cheapest way to notice a NaN */
} counters;

LM_INLINE counters add_vector(counters so_far, vec values, vec pivot) {
#ifdef REAL_LANE
    so_far.sum += values;
#endif
    return (counters){v_count_up(so_far.above, v_lt(pivot, values)),
                      v_count_up(so_far.equal, v_eq(pivot, values)), so_far.sum};
}

LM_INLINE counters add_lanes(counters so_far, counters more, mask lanes) {
    return (counters){so_far.above + (more.above & lanes), so_far.equal + (more.equal & lanes),
                      so_far.sum + more.sum};
}

LM_INLINE int64_t count_nans(int64_t count, const lane *row) {
    mask nans = {0};
    for (int64_t i = 0; i < count; i += LANES) {
        const vec values = i + LANES <= count ? v_load(row + i) : v_load_some(row + i, count - i);
        nans = v_count_up(nans, v_ne(values, values));
    }
    return v_total(nans);
}

/* A load across two lines costs double, so the ends are read in part, and the middle aligned. */
LM_INLINE counters count_row(lm_cache cache, int64_t count, const lane *row, vec pivot,
                             lm_ahead *ahead) {
    enum { STRIDE = LM_BYTES_PER_FETCH / sizeof(lane) };
    const counters none = {{0}};
    int64_t i = (int64_t)(-(uintptr_t)row % sizeof(vec) / sizeof(lane));
    counters even = add_lanes(none, add_vector(none, v_load(row), pivot), lanes_before(i)),
             odd = none;
    for (;; i += STRIDE) {
        for (int fetch = 0; fetch < LM_RANK_COUNT_FETCHES; fetch++)
            lm_fetch_some(cache, ahead);
        if (i + STRIDE > count)
            break;
        for (int64_t at = i; at < i + STRIDE; at += 2 * (int64_t)LANES) {
            even = add_vector(even, v_load(row + at), pivot);
            odd = add_vector(odd, v_load(row + at + LANES), pivot);
        }
    }
    for (; i + LANES <= count; i += LANES)
        odd = add_vector(odd, v_load(row + i), pivot);
    even = add_lanes(even, add_vector(none, v_load(row + count - LANES), pivot),
                     ~lanes_before(LANES - (count - i)));
    return add_lanes(even, odd, ~(mask){0});
}

LM_INLINE lm_rank_count count_ranks(lm_cache cache, int64_t count, const lane *row, vec pivot,
                                    lm_ahead *ahead) {
    const counters found = count_row(cache, count, row, pivot, ahead);
    const int64_t above = v_total(found.above), equal = v_total(found.equal),
                  nans = bits_of(v_ne(found.sum, found.sum)) ? count_nans(count, row) : 0;
    const int64_t below = bits_of(v_ne(pivot, pivot)) ? 0 : count - above - equal - nans;
    return (lm_rank_count){below, equal, above, nans};
}

void PER_BUILD(lm_rank_count)(int64_t rows, int64_t count, const void *values, const void *pivots,
                              lm_rank_count *out, lm_ahead *given) {
    const lm_cache cache = lm_cache_for_streams();
    const lane *in = values;
    lm_ahead ahead = lm_copy_ahead(given);
    for (int64_t row = 0; row < rows; row++, in += count) {
        const vec pivot = v_splat(((const lane *)pivots)[row]);
        out[row] = cache == LM_FIRST_CACHE ? count_ranks(LM_FIRST_CACHE, count, in, pivot, &ahead)
                                           : count_ranks(LM_SECOND_CACHE, count, in, pivot, &ahead);
    }
    *given = ahead;
}
