/* Whether all of some values lie in a range, in one pass. */
#include "kernels/simd/comparison.h"

typedef comparison trial(vec values, vec low, vec high);

LM_INLINE comparison is_between(vec values, vec low, vec high) {
    return v_le(low, values) & v_le(values, high);
}

LM_INLINE bool all_pass(trial *passes, int64_t count, const lane *in, lane low, lane high) {
    const vec lows = v_splat(low), highs = v_splat(high),
              last = count >= LANES
                         ? v_load(in + count - LANES) /* twice does no harm */
                         : v_select(lanes_before(count), v_load_some(in, count), v_splat(*in));
    comparison passed = passes(last, lows, highs);
#pragma GCC unroll 4
    for (int64_t i = 0; i + LANES < count; i += LANES)
        passed &= passes(v_load(in + i), lows, highs);
    return bits_of(passed) == (1U << LANES) - 1;
}

#ifdef REAL_LANE
LM_INLINE comparison is_whole_between(vec values, vec low, vec high) {
    return is_between(values, low, high) & v_eq(values, v_floor(values));
}

/* One comparison tells whether either of two values is NaN. */
LM_INLINE bool has_nan(int64_t count, const lane *in) {
    mask nan = v_either_nan(v_load(in + count - LANES), v_load(in + count - 2 * (int64_t)LANES));
#pragma GCC unroll 4
    for (int64_t i = 2 * (int64_t)LANES; i < count; i += 2 * (int64_t)LANES)
        nan |= v_either_nan(v_load(in + i - LANES), v_load(in + i - 2 * (int64_t)LANES));
    return v_bits(nan);
}
#endif

bool PER_BUILD(lm_within)(int64_t count, const void *in, lm_range range) {
    const lane low = range.low == -INFINITY ? LANE_LOWEST : (lane)range.low,
               high = range.high == INFINITY ? LANE_HIGHEST : (lane)range.high;
    if (count == 0)
        return true;
    if ((low != LANE_LOWEST && (double)low != range.low) ||
        (high != LANE_HIGHEST && (double)high != range.high))
        return false;
#ifdef REAL_LANE
    if (range.whole)
        return all_pass(is_whole_between, count, in, low, high);
    if (low == LANE_LOWEST && high == LANE_HIGHEST && count >= 2 * (int64_t)LANES)
        return !has_nan(count, in);
#endif
    return all_pass(is_between, count, in, low, high);
}
