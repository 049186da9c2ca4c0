/* Rows of two to four would leave most of a vector empty. Given their length as a constant, the
 * compiler puts a row in each lane instead. */
#ifndef LM_TINY_ROWS_H
#define LM_TINY_ROWS_H

#include "kernels/vector.h"

enum { LONGEST_TINY_ROW = 4, TINY_ROWS_AT_ONCE = 128 };

/* Calls function(extent, slabs, ...) if the block has such rows, and says whether it did. */
#define FOR_TINY_ROWS(block, function, ...)                                                        \
    ((block).inner == 1 &&                                                                         \
     ((block).extent == 2   ? (function(2, (block).slabs, __VA_ARGS__), true)                      \
      : (block).extent == 3 ? (function(3, (block).slabs, __VA_ARGS__), true)                      \
      : (block).extent == 4 ? (function(4, (block).slabs, __VA_ARGS__), true)                      \
                            : false))

typedef lane tiny_columns[LONGEST_TINY_ROW][TINY_ROWS_AT_ONCE];

LM_INLINE void split_tiny_rows(int count, int64_t rows, const lane *restrict in,
                               tiny_columns columns) {
    for (int64_t row = 0; row < rows; row++)
        for (int k = 0; k < count; k++)
            columns[k][row] = in[row * count + k];
}

#endif
