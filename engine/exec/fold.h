/* Running a reduction's kernel. These are inline, since a pass calls them for every tile. */
#ifndef LM_FOLD_H
#define LM_FOLD_H

#include "exec/block.h"

static inline const lm_fold_kernel *lm_fold_kernel_of(const lm_kernels *kernels, lm_op op,
                                                      lumet_dtype lane) {
    return &kernels->lanes[lane].reduce->fold[op > LM_OP_MAX ? 0 : op - LM_OP_SUM];
}

/* Adds a block of a fold's operands to the totals in `work->out`. */
LM_INLINE void lm_add_to_fold(const lm_kernels *kernels, const lm_operation *operation,
                              lm_block block, lm_work *work) {
    const lumet_dtype lane = operation->reads_as[0];
    if (operation->op == LM_OP_COUNT_WHERE) {
        const int64_t b_per_slab = operation->whole           ? 0
                                   : lm_can_stream(operation) ? lm_max(block.extent, 2)
                                                              : 1;
        kernels->lanes[lane].count[operation->parameters.along.flag](
            block.slabs, block.extent, work->in[0], work->in[1], b_per_slab, work->out,
            &work->ahead);
    } else if (operation->op == LM_OP_HISTOGRAM) {
        const int64_t columns = operation->parameters.along.length;
        kernels->histogram(
            (lm_histogram){work->out, (operation->count - 1) / columns, columns},
            (lm_keyed_block){block.extent, work->in[0], operation->whole & 2 ? NULL : work->in[1],
                             operation->whole & 4 ? NULL : work->in[2]},
            lm_is_float(lane) + 2U * lm_is_float(operation->reads_as[1]), &work->ahead);
    } else if (operation->op == LM_OP_MOMENTS) {
        kernels->lanes[lane].add_moments(block.extent, work->in[0],
                                         operation->whole & 2 ? NULL : work->in[1], work->in[2],
                                         work->out, &work->ahead);
    } else {
        lm_fold_kernel_of(kernels, operation->op, lane)
            ->add(block.slabs, block.extent, block.inner, work->in[0], work->out, &work->ahead);
    }
}

#endif
