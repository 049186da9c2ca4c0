#include "tensor/shape.h"

#include <inttypes.h>
#include <stdio.h>

int64_t lm_checked_count(int rank, const int64_t *sizes) {
    int64_t span = 1;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        empty |= sizes[axis] == 0;
        if (sizes[axis] < 0 || __builtin_mul_overflow(span, lm_max(sizes[axis], 1), &span) ||
            span > LM_MAX_COUNT)
            return -1;
    }
    return empty ? 0 : span;
}

lm_shape lm_shape_of(const lumet_view *view) {
    lm_shape shape = {.rank = view->rank};
    for (int axis = 0; axis < view->rank; axis++)
        shape.sizes[axis] = view->shape[axis];
    return shape;
}

bool lm_same_shape(const lumet_view *a, const lumet_view *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis];
    return same;
}

void lm_dense_strides(int rank, const int64_t *sizes, int64_t *strides) {
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= sizes[axis];
    }
}

lm_shape_text lm_describe_shape(int rank, const int64_t *sizes) {
    lm_shape_text out = {"("};
    size_t length = 1;
    for (int axis = 0; axis < rank; axis++)
        length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                                   axis ? ", " : "", sizes[axis]);
    out.text[length] = ')';
    return out;
}
