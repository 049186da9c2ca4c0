/* Computing values. Tensors asked for together share their passes over memory. */
#ifndef LM_EVALUATE_H
#define LM_EVALUATE_H

#include "graph/tensor.h"

typedef struct lm_request {
    lm_tensor *tensor;      /* NULL fails, leaving the error of the builder that gave it */
    const lumet_view *into; /* where to write it, or NULL for the tensor to keep its value */
} lm_request;

bool lm_evaluate(lm_context *context, const lm_request *requests, size_t count);

static inline bool lm_compute(lm_context *context, lm_tensor *tensor) {
    if (tensor && tensor->view.data)
        return lm_readable(context, tensor);
    return lm_evaluate(context, &(lm_request){tensor, NULL}, 1);
}

#endif
