/* Running one node's operation. */
#ifndef LM_BLOCK_H
#define LM_BLOCK_H

#include "graph/tensor.h"

/* Some consecutive slabs of a node, with their dense operands. */
typedef struct lm_work {
    int64_t first_slab, slabs;
    const void *in[3];
    unsigned uniform; /* see lm_map_kernel */
    void *out, *scratch;
    lm_ahead ahead;
    int threads; /* that one long sort may use */
} lm_work;

size_t lm_block_scratch(const lm_tensor *node);
void lm_run_block(const lm_kernels *kernels, const lm_tensor *node, lm_work *work);

/* If the node only rearranges a computed tensor, makes it a view of that and gives true. */
bool lm_try_alias(lm_context *context, lm_tensor *node);

/* Whether the node may take its first input's memory, if that has only `holders` references. */
bool lm_can_work_in_place(const lm_tensor *node, uint32_t holders);

/* Computes, in one piece and on this thread, a node whose inputs are computed. */
bool lm_compute_whole(lm_context *context, lm_tensor *node, bool in_place);

#endif
