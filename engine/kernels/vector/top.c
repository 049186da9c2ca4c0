/* Ordering many short lines, or the best few of many long ones, with a line in each lane. Every
 * value is compared with all that are kept, which takes no branch. */
#include "kernels/simd/columns.h"

enum { MOST_KEPT = 24 * LANES };

typedef struct ranking {
    vec values[MOST_KEPT];
    mask places[MOST_KEPT];
} ranking;

LM_INLINE mask beats(bool descending, vec a, vec b) {
    return descending ? a > b : a < b;
}

/* Slots up to `last` move down to make room. An equal value stays ahead. */
LM_INLINE void insert(bool descending, ranking *best, int64_t last, mask enters, vec value,
                      int64_t position) {
    const mask place = (mask){0} + (lane_bits)position;
    vec below = v_select(enters, value, best->values[last]);
    mask its_place = (mask)v_select(enters, (vec)place, (vec)best->places[last]);
    for (int64_t slot = last; slot > 0; slot--) {
        const vec above = best->values[slot - 1], above_place = (vec)best->places[slot - 1];
        const mask passes = beats(descending, value, above);
        best->values[slot] = v_select(passes, above, below);
        best->places[slot] = (mask)v_select(passes, above_place, (vec)its_place);
        below = v_select(passes, value, above);
        its_place = (mask)v_select(passes, (vec)place, above_place);
    }
    best->values[0] = below, best->places[0] = its_place;
}

/* Gives false if a value is NaN. */
LM_INLINE bool rank_lines(bool descending, lm_block block, const lane *in, int64_t *out) {
    ranking best;
    mask nans = {0};
    for (int64_t next = 0; next < block.extent; next += PIECE_LANES) {
        const int64_t first = lm_min(next, block.extent - PIECE_LANES);
        vec columns[PIECE_LANES];
        load_some_columns(block.extent, in + first, columns);
        for (int64_t k = next; k < first + PIECE_LANES; k++) {
            const vec value = columns[k - first];
            const int64_t last = lm_min(k, block.length - 1);
            if (k < block.length)
                best.values[k] = value, best.places[k] = (mask){0} + (lane_bits)k;
            const mask enters = beats(descending, value, best.values[last]);
            nans |= v_isnan(value);
            if (k < 8 * block.length * LANES || v_bits(enters)) /* by then few do */
                insert(descending, &best, last, enters, value, k);
        }
    }
    for (int64_t line = 0; line < LANES; line++)
        for (int64_t k = 0; k < block.length; k++)
            out[line * block.length + k] = best.places[k][line];
    return !v_bits(nans);
}

int64_t PER_BUILD(lm_top)(lm_block block, bool descending, const void *values, int64_t *out) {
    if (block.inner > 1 || block.extent < PIECE_LANES || block.extent > INT32_MAX ||
        block.length > MOST_KEPT)
        return 0;
    int64_t done = 0;
    for (; done + LANES <= block.slabs; done += LANES) {
        const lane *in = (const lane *)values + done * block.extent;
        if (!(descending ? rank_lines(true, block, in, out + done * block.length)
                         : rank_lines(false, block, in, out + done * block.length)))
            break;
    }
    return done;
}
