/* Sorting values alone, which needs half the memory of sorting their positions, or a quarter. */
#ifndef LM_SORT_H
#define LM_SORT_H

#include "tensor/dtype.h"

/* Dense values of a lane type, ascending, with NaN last. `spare` has room for as many. */
void lm_sort_values(lumet_dtype lane, int64_t count, const void *in, void *out, void *spare,
                    int threads);

#endif
