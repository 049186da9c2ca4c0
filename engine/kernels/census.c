/* Every comparison of a row with a value of its own, counted in one reading. */
#include "kernels/formulas.h"

typedef struct tallies {
    mask above, equal;
    vec sum; /* the cheapest way to notice a NaN */
} tallies;

LM_INLINE tallies add_vector(tallies so_far, vec values, vec pivot) {
#ifdef REAL_LANE
    so_far.sum += values;
#endif
    return (tallies){v_tally(so_far.above, v_lt(pivot, values)),
                     v_tally(so_far.equal, v_eq(pivot, values)), so_far.sum};
}

LM_INLINE tallies add_lanes(tallies so_far, tallies more, mask lanes) {
    return (tallies){so_far.above + (more.above & lanes), so_far.equal + (more.equal & lanes),
                     so_far.sum + more.sum};
}

LM_INLINE int64_t count_nans(int64_t count, const lane *row) {
    mask nans = {0};
    for (int64_t i = 0; i < count; i += LANES) {
        const vec values = i + LANES <= count ? v_load(row + i) : v_load_some(row + i, count - i);
        nans = v_tally(nans, v_ne(values, values));
    }
    return v_total(nans);
}

/* A load across two lines costs double, so the ends are read in part, and the middle aligned. */
LM_INLINE tallies tally_row(lm_cache cache, int64_t count, const lane *row, vec pivot,
                            lm_ahead *ahead) {
    enum { STRIDE = LM_BYTES_PER_FETCH / sizeof(lane) };
    const tallies none = {{0}};
    int64_t i = (int64_t)(-(uintptr_t)row % sizeof(vec) / sizeof(lane));
    tallies even = add_lanes(none, add_vector(none, v_load(row), pivot), lanes_before(i)),
            odd = none;
    for (;; i += STRIDE) {
        for (int fetch = 0; fetch < LM_CENSUS_FETCHES; fetch++)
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

LM_INLINE lm_census census_of(lm_cache cache, int64_t count, const lane *row, vec pivot,
                              lm_ahead *ahead) {
    const tallies found = tally_row(cache, count, row, pivot, ahead);
    const int64_t above = v_total(found.above), equal = v_total(found.equal),
                  nans = bits_of(v_ne(found.sum, found.sum)) ? count_nans(count, row) : 0;
    const int64_t below = bits_of(v_ne(pivot, pivot)) ? 0 : count - above - equal - nans;
    return (lm_census){below, equal, above, nans};
}

void PER_BUILD(lm_census)(int64_t rows, int64_t count, const void *values, const void *pivots,
                          lm_census *out, lm_ahead *given) {
    const lm_cache cache = lm_cache_for_streams();
    const lane *in = values;
    lm_ahead ahead = lm_copy_ahead(given);
    for (int64_t row = 0; row < rows; row++, in += count) {
        const vec pivot = v_splat(((const lane *)pivots)[row]);
        out[row] = cache == LM_FIRST_CACHE ? census_of(LM_FIRST_CACHE, count, in, pivot, &ahead)
                                           : census_of(LM_SECOND_CACHE, count, in, pivot, &ahead);
    }
    *given = ahead;
}
