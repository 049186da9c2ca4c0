/* Turning rows into columns in the processor's registers. */
#ifndef LM_COLUMNS_H
#define LM_COLUMNS_H

#include "kernels/tiny_rows.h"

/* Rows up to this long take one transposition. */
enum { LONGEST_IN_COLUMNS = LANES < 4 ? 4 : LANES };

/* Of LANES vectors. Each round sorts the lanes by one bit of their number. */
LM_INLINE void v_transpose(vec *square) {
#pragma GCC unroll 4
    for (int span = 1; span < LANES; span *= 2) {
        vec sorted[LANES];
#pragma GCC unroll 8
        for (int64_t i = 0; i < LANES / 2; i++) {
            const halves pair = v_halves(square[2 * i], square[2 * i + 1], span);
            sorted[i] = pair.first, sorted[i + LANES / 2] = pair.second;
        }
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            square[i] = sorted[i];
    }
}

LM_INLINE void load_tiny_columns(int count, int64_t rows, const lane *restrict in,
                                 vec *restrict columns) {
#pragma GCC unroll 1 /* as a loop, it becomes shuffles */
    for (int64_t row = 0; row < rows; row++)
        for (int k = 0; k < count; k++)
            ((lane *)columns)[k * rows + row] = in[row * count + k];
}

/* Puts each of up to LANES rows in a lane; spare lanes repeat the last. `columns` needs room for
 * `count` rounded up to LANES. */
LM_INLINE void load_columns(int64_t rows, int64_t count, const lane *in, vec *columns) {
    const lm_block block = {LANES, count, 1, 1};
    if (rows == LANES && FOR_TINY_ROWS(block, load_tiny_columns, in, columns))
        return;
    for (int64_t first = 0; first < count; first += LANES) {
        vec square[LANES];
        const lane *from = in + first;
#pragma GCC unroll 16
        for (int row = 0; row < LANES; row++) {
            square[row] = v_load_some(from, lm_min(count - first, LANES));
            from += row + 1 < rows ? count : 0;
        }
        v_transpose(square);
#pragma GCC unroll 16
        for (int k = 0; k < LANES; k++)
            columns[first + k] = square[k];
    }
}

#endif
