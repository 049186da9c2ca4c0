/* Reading and adding at given positions along an axis. The positions have been checked; a negative
 * one counts from the end. With `shared`, there are `length` of them for all slabs, and otherwise
 * one for each element of the (slabs, length, inner) side. */
#ifndef LM_INDEX_H
#define LM_INDEX_H

#include "ops/ops.h"

void lm_gather_block(lm_block block, bool shared, int64_t element_size, const void *in,
                     const int64_t *positions, void *out);

/* The elements are float32 or float64. */
void lm_scatter_add_block(lm_block block, bool shared, int64_t element_size, const void *terms,
                          const int64_t *positions, void *totals);

#endif
