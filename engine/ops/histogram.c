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

enum { KEYS_PER_FETCH = LM_BYTES_PER_FETCH / LM_TALLY_FETCHES / sizeof(int64_t) };

LM_INLINE void tally_one(lm_histogram cells, lm_keyed_block block, int64_t i, bool paired,
                         bool weighted, bool checked) {
    const uint64_t row = (uint64_t)block.rows[i], column = paired ? (uint64_t)block.columns[i] : 0;
    const double weight = weighted ? block.weights[i] : 1;
    const bool fits = row < (uint64_t)cells.rows && column < (uint64_t)cells.columns && weight >= 0;
    if (checked || __builtin_expect(fits, 1))
        cells.counts[paired ? row * (uint64_t)cells.columns + column : row] += weight;
    else
        cells.counts[cells.rows * cells.columns] += weight != 0;
}

LM_INLINE void tally(lm_histogram cells, lm_keyed_block block, bool paired, bool weighted,
                     bool checked, lm_ahead *ahead) {
    int64_t i = 0;
    const bool fetches = ahead->step[0] != 0;
    for (; i + KEYS_PER_FETCH <= block.count; i += KEYS_PER_FETCH) {
        if (fetches)
            lm_fetch_some(ahead);
#pragma GCC unroll 8
        for (int64_t k = 0; k < KEYS_PER_FETCH; k++)
            tally_one(cells, block, i + k, paired, weighted, checked);
    }
    for (; i < block.count; i++)
        tally_one(cells, block, i, paired, weighted, checked);
}

/* Adding to the same few cells makes each addition wait for the last. Sums of bits need not. */
static void tally_bits(lm_histogram cells, lm_keyed_block block, lm_ahead *ahead) {
    int64_t in_row = 0, in_column = 0, in_both = 0;
    for (int64_t i = 0; ahead->step[0] && i < block.count; i += KEYS_PER_FETCH)
        lm_fetch_some(ahead);
    for (int64_t i = 0; i < block.count; i++) {
        in_row += block.rows[i], in_column += block.columns[i];
        in_both += block.rows[i] & block.columns[i];
    }
    cells.counts[0] += (double)(block.count - in_row - in_column + in_both);
    cells.counts[1] += (double)(in_column - in_both);
    cells.counts[cells.columns] += (double)(in_row - in_both);
    cells.counts[cells.columns + 1] += (double)in_both;
}

/* No key is above the bits of all together. That seldom settles it unless the sides are powers
 * of 2. */
static void tally_pairs(lm_histogram cells, lm_keyed_block block, lm_ahead *restrict ahead) {
    const int64_t side = lm_min(cells.rows, cells.columns);
    uint64_t bits = side < 2 || side & (side - 1) ? UINT64_MAX : 0;
    for (int64_t i = 0, count = bits ? 0 : block.count; i < count; i++)
        bits |= (uint64_t)(block.rows[i] | block.columns[i]);
    if (bits <= 1)
        tally_bits(cells, block, ahead);
    else if (bits < (uint64_t)side)
        tally(cells, block, true, false, true, ahead);
    else
        tally(cells, block, true, false, false, ahead);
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
            tally(cells, piece, piece.columns != NULL, true, false, ahead);
        else if (piece.columns)
            tally_pairs(cells, piece, ahead);
        else
            tally(cells, piece, false, false, false, ahead);
    }
}
