/* Rows of two to four would leave most of a vector empty. Given their length as a constant, the
 * compiler puts a row in each lane instead. */
#ifndef LM_TINY_ROWS_H
#define LM_TINY_ROWS_H

#include "kernels/simd/vector.h"

enum { LONGEST_TINY = 4 };

/* Calls function(extent, slabs, ...) if the block has such rows, and says whether it did. */
#define FOR_TINY_ROWS(block, function, ...)                                                        \
    ((block).inner == 1 &&                                                                         \
     ((block).extent == 2   ? (function(2, (block).slabs, __VA_ARGS__), true)                      \
      : (block).extent == 3 ? (function(3, (block).slabs, __VA_ARGS__), true)                      \
      : (block).extent == 4 ? (function(4, (block).slabs, __VA_ARGS__), true)                      \
                            : false))

#endif
