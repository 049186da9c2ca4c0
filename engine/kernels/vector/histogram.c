/* Counting keys that have not been measured, or pairs of them, into the cells of a histogram. */
#include "kernels/simd/vector.h"

#include <math.h>

enum { PIECE = 256, KEYS_PER_FETCH = LM_BYTES_PER_FETCH / LM_HISTOGRAM_FETCHES / sizeof(int64_t) };

/* The keys of a piece, as positions among the cells. */
typedef struct placed {
    int64_t count;
    const uint32_t *at;
    const double *weights;
} placed;

/* Quicker than the function below, but it gives false if there is a misfit. */
LM_INLINE bool find_fitting_cells(lm_histogram cells, lm_keyed_block piece, bool paired,
                                  uint32_t *restrict at) {
    uint64_t signs = 0;
    for (int64_t i = 0; i < piece.count; i++) {
        const uint64_t row = (uint64_t)piece.rows[i],
                       column = paired ? (uint64_t)piece.columns[i] : 0;
        signs |= row | column | ((uint64_t)cells.rows - 1 - row) |
                 ((uint64_t)cells.columns - 1 - column);
        at[i] = (uint32_t)row * (uint32_t)cells.columns + (uint32_t)column;
    }
    return signs >> 63 == 0;
}

/* A misfit goes to the number after the last cell. */
LM_INLINE void find_cells(lm_histogram cells, lm_keyed_block piece, bool paired, bool weighted,
                          uint32_t *restrict at) {
    const uint32_t outside = (uint32_t)(cells.rows * cells.columns);
    for (int64_t i = 0; i < piece.count; i++) {
        const uint64_t row = (uint64_t)piece.rows[i],
                       column = paired ? (uint64_t)piece.columns[i] : 0;
        const bool fits = (row < (uint64_t)cells.rows) & (column < (uint64_t)cells.columns) &
                          (!weighted || piece.weights[i] >= 0);
        const uint32_t cell = (uint32_t)row * (uint32_t)cells.columns + (uint32_t)column;
        at[i] = fits ? cell : outside;
    }
}

/* Only a misfit's weight can be negative, and it must not cancel another's. */
LM_INLINE double weight_of(placed keys, int64_t i, bool weighted) {
    return weighted ? fabs(keys.weights[i]) : 1;
}

LM_INLINE void add_each(double *counts, placed keys, bool weighted, lm_ahead *ahead) {
    int64_t i = 0;
    for (; i + KEYS_PER_FETCH <= keys.count; i += KEYS_PER_FETCH) {
        lm_fetch_some(LM_SECOND_CACHE, ahead);
#pragma GCC unroll 16
        for (int64_t k = i; k < i + KEYS_PER_FETCH; k++)
            counts[keys.at[k]] += weight_of(keys, k, weighted);
    }
    for (; i < keys.count; i++)
        counts[keys.at[i]] += weight_of(keys, i, weighted);
}

/* Gives how many runs of one cell there are. `starts` ends with the end of the last. */
LM_INLINE int64_t find_runs(placed keys, uint16_t *starts, lm_ahead *ahead) {
    int64_t runs = 1, i = 1;
    starts[0] = 0;
    for (; i + KEYS_PER_FETCH <= keys.count; i += KEYS_PER_FETCH) {
        lm_fetch_some(LM_SECOND_CACHE, ahead);
#pragma GCC unroll 16
        for (int64_t k = i; k < i + KEYS_PER_FETCH; k++)
            starts[runs] = (uint16_t)k, runs += keys.at[k] != keys.at[k - 1];
    }
    for (lm_fetch_some(LM_SECOND_CACHE, ahead); i < keys.count; i++)
        starts[runs] = (uint16_t)i, runs += keys.at[i] != keys.at[i - 1];
    starts[runs] = (uint16_t)keys.count;
    return runs;
}

LM_INLINE void add_runs(double *counts, placed keys, bool weighted, lm_ahead *ahead) {
    uint16_t starts[PIECE + 1];
    const int64_t runs = find_runs(keys, starts, ahead);
    for (int64_t run = 0; run < runs; run++) {
        double total = weighted ? 0 : starts[run + 1] - starts[run];
        for (int64_t i = starts[run]; weighted && i < starts[run + 1]; i++)
            total += weight_of(keys, i, true);
        counts[keys.at[starts[run]]] += total;
    }
}

/* Additions to one cell wait for each other, so long runs, as in a segmented image or where one
 * class is most of the data, are added whole. */
LM_INLINE void histogram(lm_histogram cells, lm_keyed_block piece, bool paired, bool weighted,
                         lm_ahead *ahead) {
    uint32_t at[PIECE], repeats = 0;
    if (weighted || !find_fitting_cells(cells, piece, paired, at))
        find_cells(cells, piece, paired, weighted, at);
    for (int64_t i = 1; i < piece.count; i++)
        repeats += at[i] == at[i - 1];
    const placed keys = {piece.count, at, piece.weights};
    if (repeats > (weighted ? 3 * piece.count / 4 : piece.count / 2))
        add_runs(cells.counts, keys, weighted, ahead);
    else
        add_each(cells.counts, keys, weighted, ahead);
}

/* Where all keys are 0 or 1, three sums give the four cells. */
LM_INLINE bool count_bits(lm_histogram cells, lm_keyed_block piece, lm_ahead *ahead) {
    if (cells.rows < 2 || cells.columns < 2 || (uint64_t)(piece.rows[0] | piece.columns[0]) > 1)
        return false;
    uint64_t bits = 0, in_row = 0, in_column = 0, in_both = 0;
    for (int64_t i = 0; i < piece.count; i++) {
        const uint64_t row = (uint64_t)piece.rows[i], column = (uint64_t)piece.columns[i];
        bits |= row | column, in_row += row, in_column += column, in_both += row & column;
    }
    if (bits > 1)
        return false;
    for (int64_t i = 0; ahead->step[0] && i < piece.count; i += KEYS_PER_FETCH)
        lm_fetch_some(LM_SECOND_CACHE, ahead);
    cells.counts[0] += (double)((uint64_t)piece.count - in_row - in_column + in_both);
    cells.counts[1] += (double)(in_column - in_both);
    cells.counts[cells.columns] += (double)(in_row - in_both);
    cells.counts[cells.columns + 1] += (double)in_both;
    return true;
}

/* The same with weights: a sum for each cell. Additions to one cell would wait for each other. */
LM_INLINE bool weigh_bits(lm_histogram cells, lm_keyed_block piece) {
    if (cells.rows < 2 || cells.columns < 2 || piece.count % LANES != 0 ||
        (uint64_t)(piece.rows[0] | piece.columns[0]) > 1)
        return false;
    wide sums[4] = {{0}};
    mask misfits = {0};
    for (int64_t i = 0; i < piece.count; i += LANES) {
        const vec row = v_load(piece.rows + i), column = v_load(piece.columns + i),
                  weight = v_load((const lane *)piece.weights + i);
        misfits |= (((row | column) & ~1) != 0) | ~((wide)weight >= 0);
        for (int cell = 0; cell < 4; cell++)
            sums[cell] += (wide)(weight & ((row & 1) * 2 + (column & 1) == cell));
    }
    if (v_bits(misfits))
        return false;
    for (int cell = 0; cell < 4; cell++)
        for (int k = 0; k < LANES; k++)
            cells.counts[cell / 2 * cells.columns + cell % 2] += sums[cell][k];
    return true;
}

void PER_BUILD(lm_add_to_histogram)(lm_histogram cells, lm_keyed_block block, unsigned reals,
                                    const lm_ahead *given) {
    int64_t keys[2][PIECE];
    lm_ahead ahead = lm_copy_ahead(given);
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
        if (piece.weights && piece.columns && weigh_bits(cells, piece))
            continue;
        if (piece.weights && piece.columns)
            histogram(cells, piece, true, true, &ahead);
        else if (piece.weights)
            histogram(cells, piece, false, true, &ahead);
        else if (!piece.columns)
            histogram(cells, piece, false, false, &ahead);
        else if (!count_bits(cells, piece, &ahead))
            histogram(cells, piece, true, false, &ahead);
    }
}
