/* Turning rows into columns in the processor's registers. */
#ifndef LM_COLUMNS_H
#define LM_COLUMNS_H

#include "kernels/simd/tiny_rows.h"

/* Longer rows are quicker to search or count as they lie. */
enum { LONGEST_IN_COLUMNS = 4 * PIECE_LANES };

/* Of each `size` lanes of `size` vectors. A round sorts the lanes by one bit of their number. */
LM_INLINE void v_transpose(int size, vec *square) {
#pragma GCC unroll 4
    for (int span = 1; span < size; span *= 2) {
        vec sorted[LANES];
#pragma GCC unroll 8
        for (int64_t i = 0; i < size / 2; i++) {
            const halves pair = v_halves(square[2 * i], square[2 * i + 1], span);
            sorted[i] = pair.first, sorted[i + size / 2] = pair.second;
        }
#pragma GCC unroll 16
        for (int i = 0; i < size; i++)
            square[i] = sorted[i];
    }
}

/* PIECE_LANES columns of LANES rows. Loading in pieces does the dearest rounds of transposing. */
LM_INLINE void load_some_columns(int64_t count, const lane *in, vec *columns) {
#pragma GCC unroll 4
    for (int k = 0; k < PIECE_LANES; k++)
        columns[k] = v_load_pieces(in + k * count, PIECE_LANES * count);
    v_transpose(PIECE_LANES, columns);
}

LM_INLINE void load_tiny_columns(int count, int64_t rows, const lane *restrict in,
                                 vec *restrict columns) {
#pragma GCC unroll 1 /* as a loop, it becomes shuffles */
    for (int64_t row = 0; row < rows; row++)
        for (int k = 0; k < count; k++)
            ((lane *)columns)[k * rows + row] = in[row * count + k];
}

/* Puts each of LANES rows in a lane. */
LM_INLINE void load_columns(int64_t count, const lane *in, vec *columns) {
    const lm_block block = {LANES, count, 1, 1};
    if (count == 1)
        *columns = v_load(in);
    if (count <= 1 || FOR_TINY_ROWS(block, load_tiny_columns, in, columns))
        return;
    for (int64_t next = 0; next < count; next += PIECE_LANES) {
        const int64_t first = lm_min(next, count - PIECE_LANES); /* the last may overlap */
        vec some[PIECE_LANES];
        load_some_columns(count, in + first, some);
#pragma GCC unroll 4
        for (int k = 0; k < PIECE_LANES; k++)
            columns[first + k] = some[k];
    }
}

#endif
