/* Reading and copying tensors that have been computed. */
#ifndef LM_READ_H
#define LM_READ_H

#include "graph/tensor.h"

/* Writes `count` elements, from position `start` in C order, densely and as `dtype`. */
void lm_read(const lm_kernels *kernels, const lumet_view *from, int64_t start, int64_t count,
             lumet_dtype dtype, void *out);

double lm_read_real(const lm_context *context, const lm_tensor *tensor, int64_t position);

/* A dense copy as `dtype`, which carries no gradient. */
lm_tensor *lm_copy(lm_context *context, const lumet_view *from, lumet_dtype dtype);

/* The elements densely as `dtype`: the tensor itself where that is so. */
lm_tensor *lm_as_dense(lm_context *context, lm_tensor *tensor, lumet_dtype dtype);

typedef struct lm_text {
    char text[64];
} lm_text;

/* An element with as few digits as tell it from its neighbours in its dtype. */
lm_text lm_describe_element(const lm_kernels *kernels, const lumet_view *view, int64_t position);

/* " in row 7 (counting from 0)" if the tensor's first axis is the batch's, else its position. */
lm_text lm_describe_place(const lm_context *context, const lm_tensor *tensor, int64_t position);

#endif
