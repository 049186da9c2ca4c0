#include "graph/read.h"

#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>

void lm_read(const lm_kernels *kernels, const lumet_view *from, int64_t start, int64_t count,
             lumet_dtype dtype, void *out) {
    lm_convert_kernel *convert = kernels->convert[from->dtype][dtype];
    if (count == 0)
        return;
    if (count == 1 || lm_is_dense(from)) {
        convert(count, lm_element(from, start), out);
        return;
    }
    lm_layout layout;
    lm_layout_init(&layout, from->rank, from->shape, from->strides);
    uint64_t gathered[512];
    for (int64_t done = 0, step; done < count; done += step) {
        step = lm_min(count - done, LM_LENGTH(gathered));
        lm_move(LM_GATHER, &layout, lm_dtype_size(from->dtype), from->data, start + done, step,
                gathered);
        convert(step, gathered, (char *)out + done * lm_dtype_size(dtype));
    }
}

double lm_read_real(const lm_context *context, const lm_tensor *tensor, int64_t position) {
    const void *element = position ? lm_element(&tensor->view, position) : tensor->view.data;
    if (tensor->view.dtype == LUMET_FLOAT64)
        return *(const double *)element;
    double value;
    context->kernels->convert[tensor->view.dtype][LUMET_FLOAT64](1, element, &value);
    return value;
}

lm_tensor *lm_copy(lm_context *context, const lumet_view *from, lumet_dtype dtype) {
    lm_tensor *copy = lm_empty(context, dtype, from->rank, from->shape);
    if (copy)
        lm_read(context->kernels, from, 0, copy->count, dtype, copy->view.data);
    return copy;
}

lm_tensor *lm_as_dense(lm_context *context, lm_tensor *tensor, lumet_dtype dtype) {
    if (tensor->view.dtype == dtype && lm_is_dense(&tensor->view))
        return tensor;
    return lm_copy(context, &tensor->view, dtype);
}

lm_text lm_describe_element(const lm_kernels *kernels, const lumet_view *view, int64_t position) {
    lm_text out;
    if (lm_is_float(view->dtype)) {
        double value;
        lm_read(kernels, view, position, 1, LUMET_FLOAT64, &value);
        snprintf(out.text, sizeof out.text, "%s",
                 lm_shortest(value, view->dtype != LUMET_FLOAT64).text);
        return out;
    }
    int64_t value;
    lm_read(kernels, view, position, 1, LUMET_INT64, &value);
    if (view->dtype == LUMET_UINT64)
        snprintf(out.text, sizeof out.text, "%" PRIu64, (uint64_t)value);
    else
        snprintf(out.text, sizeof out.text, "%" PRId64, value);
    return out;
}

lm_text lm_describe_place(const lm_context *context, const lm_tensor *tensor, int64_t position) {
    const lm_batch *batch = &context->batches[context->depth];
    lm_text out = {""};
    if (tensor->view.rank > 0 && tensor->dims[0] == batch->rows)
        snprintf(out.text, sizeof out.text, " in row %" PRId64 " (counting from 0)",
                 batch->first_row + position / (tensor->count / batch->rows));
    else if (tensor->view.rank > 0)
        snprintf(out.text, sizeof out.text, " at position %" PRId64, position);
    return out;
}
