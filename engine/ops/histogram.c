#include "ops/histogram.h"

void lm_keys_of_reals(int64_t count, const double *reals, int64_t *keys) {
    for (int64_t i = 0; i < count; i++) {
        const int32_t whole = reals[i] >= 0 && reals[i] < LM_KEY_LIMIT ? (int32_t)reals[i] : -1;
        keys[i] = whole == reals[i] ? whole : -1;
    }
}

int64_t lm_measure_keys(int64_t count, const int64_t *keys, const double *weights,
                        int64_t *needed) {
    uint64_t signs = 0; /* nearly always no key is new, and this much vectorises anywhere */
    for (int64_t i = 0; i < count; i++)
        signs |= (uint64_t)keys[i] | ((uint64_t)*needed - 1 - (uint64_t)keys[i]);
    for (int64_t i = 0; signs >> 63 && i < count; i++) {
        if (weights && weights[i] == 0)
            continue;
        if (keys[i] < 0 || keys[i] >= LM_KEY_LIMIT)
            return i;
        *needed = lm_max(*needed, keys[i] + 1);
    }
    return -1;
}

LM_INLINE void add_all(lm_histogram cells, lm_keyed_block block, bool paired, bool weighted) {
    for (int64_t i = 0; i < block.count; i++) {
        const double weight = weighted ? block.weights[i] : 1;
        if (weight != 0)
            cells.counts[paired ? block.rows[i] * cells.columns + block.columns[i]
                                : block.rows[i]] += weight;
    }
}

void lm_histogram_add(lm_histogram cells, lm_keyed_block block) {
    if (block.weights)
        add_all(cells, block, block.columns != NULL, true);
    else
        add_all(cells, block, block.columns != NULL, false);
}

LM_INLINE void tally(lm_histogram cells, lm_keyed_block block, bool paired, bool weighted,
                     lm_ahead *ahead) {
    enum { LINE = LM_BYTES_PER_FETCH / sizeof(int64_t) };
    double *const misses = cells.counts + cells.rows * cells.columns;
    for (int64_t start = 0; start < block.count; start += LINE) {
        lm_fetch_some(ahead);
#pragma GCC unroll 8
        for (int64_t i = start; i < lm_min(start + LINE, block.count); i++) {
            const uint64_t row = (uint64_t)block.rows[i],
                           column = paired ? (uint64_t)block.columns[i] : 0;
            const double weight = weighted ? block.weights[i] : 1;
            if (__builtin_expect(row < (uint64_t)cells.rows && column < (uint64_t)cells.columns &&
                                     weight >= 0,
                                 1))
                cells.counts[paired ? row * (uint64_t)cells.columns + column : row] += weight;
            else
                *misses += weight != 0;
        }
    }
}

void lm_tally_keys(lm_histogram cells, lm_keyed_block block, unsigned reals,
                   lm_ahead *restrict ahead) {
    enum { PIECE = 256 };
    int64_t keys[2][PIECE];
    for (int64_t start = 0; start < block.count; start += PIECE) {
        lm_keyed_block piece = {lm_min(block.count - start, PIECE), block.rows + start,
                                block.columns ? block.columns + start : NULL,
                                block.weights ? block.weights + start : NULL};
        if (reals & 1) {
            lm_keys_of_reals(piece.count, (const double *)piece.rows, keys[0]);
            piece.rows = keys[0];
        }
        if (reals & 2 && piece.columns) {
            lm_keys_of_reals(piece.count, (const double *)piece.columns, keys[1]);
            piece.columns = keys[1];
        }
        if (piece.weights)
            tally(cells, piece, piece.columns != NULL, true, ahead);
        else if (piece.columns)
            tally(cells, piece, true, false, ahead);
        else
            tally(cells, piece, false, false, ahead);
    }
}
