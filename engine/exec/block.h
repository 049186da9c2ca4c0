/* Running one operation on dense memory. */
#ifndef LM_BLOCK_H
#define LM_BLOCK_H

#include "base/threads.h"
#include "graph/operation.h"
#include "kernels/kernels.h"

/* Some consecutive slabs of an operation, with their dense operands. */
typedef struct lm_work {
    int64_t first_slab, slabs;
    const void *in[3];
    unsigned uniform;        /* see lm_map_kernel */
    const lm_layout *window; /* if the operation has one */
    void *out, *scratch;
    lm_ahead ahead;
    lm_workers *workers; /* for long operations */
} lm_work;

size_t lm_block_scratch(const lm_operation *operation);
void lm_run_block(const lm_kernels *kernels, const lm_operation *operation, lm_work *work);

#endif
