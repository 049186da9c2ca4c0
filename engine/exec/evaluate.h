/* Computing values. Tensors asked for together share their passes over memory. */
#ifndef LM_EVALUATE_H
#define LM_EVALUATE_H

#include "compile/plan.h"
#include "graph/read.h"

bool lm_evaluate(lm_context *context, const lm_request *requests, size_t count);

static inline bool lm_compute(lm_context *context, lm_tensor *tensor) {
    if (tensor && tensor->view.data)
        return lm_readable(context, tensor);
    return lm_evaluate(context, &(lm_request){tensor, NULL}, 1);
}

/* Computes the tensor, and gives what lm_as_dense does. */
static inline lm_tensor *lm_dense(lm_context *context, lm_tensor *tensor, lumet_dtype dtype) {
    return lm_compute(context, tensor) ? lm_as_dense(context, tensor, dtype) : NULL;
}

/* start.c: the context's `start`. */
bool lm_start_node(lm_context *context, lm_tensor *node);

#endif
