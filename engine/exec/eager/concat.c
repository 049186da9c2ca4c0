/* Joining tensors. Since a tensor never changes, the room after its last element can be filled by
 * one that extends it: appending batch after batch costs only the new rows. */
#include "exec/eager/eager.h"

#include "graph/build.h"
#include "graph/rewrites.h"

static bool joined_shape(lm_context *context, lm_tensor *const *parts, size_t count, int axis,
                         lm_shape *shape) {
    const lumet_view *first = &parts[0]->view;
    *shape = lm_shape_of(first);
    for (size_t i = 1; i < count; i++) {
        const lumet_view *part = &parts[i]->view;
        bool fits = part->rank == first->rank;
        for (int other = 0; fits && other < first->rank; other++)
            fits = other == axis || part->shape[other] == first->shape[other];
        if (!fits)
            return LM_FAIL(&context->error, LUMET_ESHAPE,
                           "shapes %s and %s cannot be joined: they may differ only along axis %d",
                           LM_SHAPE_TEXT(*first), LM_SHAPE_TEXT(*part), axis);
        shape->sizes[axis] = lm_min(shape->sizes[axis] + part->shape[axis], LM_MAX_COUNT + 1);
    }
    return true;
}

static bool can_extend(const lm_tensor *first, const lm_tensor *whole) {
    const lm_storage *storage = first->storage;
    if (!storage || storage->tenure != LM_OWNED || first->view.dtype != whole->view.dtype ||
        !lm_is_dense(&first->view))
        return false;
    const int64_t size = lm_dtype_size(whole->view.dtype),
                  start = (char *)first->view.data - storage->bytes;
    return (size_t)(start + first->count * size) == storage->filled &&
           (size_t)(start + whole->count * size) <= storage->capacity;
}

static lm_tensor *copy_parts(lm_context *context, lm_tensor *const *parts, size_t count, int axis,
                             lm_tensor *whole) {
    const int64_t size = lm_dtype_size(whole->view.dtype);
    const bool extends = axis == 0 && can_extend(parts[0], whole);
    if (extends) {
        lm_node_share(whole, parts[0], parts[0]->view.data);
        whole->storage->filled += (size_t)((whole->count - parts[0]->count) * size);
    } else {
        const bool looks_like_appending =
            axis == 0 && parts[0]->count > whole->count / 2 && count > 1;
        if (!lm_node_allocate(context, whole,
                              looks_like_appending ? (size_t)(whole->count * size) : 0))
            return NULL;
    }
    enum { AT_ONCE = 16 }; /* so that they share passes */
    lumet_view places[AT_ONCE], place = whole->view;
    lm_request requests[AT_ONCE];
    for (size_t i = 0, waiting = 0; i < count && whole->count > 0; i++) {
        place.shape = parts[i]->dims;
        places[waiting] = place;
        requests[waiting] = (lm_request){parts[i], &places[waiting]};
        waiting += !(i == 0 && extends);
        if (waiting == AT_ONCE || i + 1 == count) {
            if (!lm_evaluate(context, requests, waiting))
                return NULL;
            waiting = 0;
        }
        place.data = (char *)place.data + place.shape[axis] * place.strides[axis] * size;
    }
    return whole;
}

/* An empty part, such as a state that starts as lumet.zeros(0), must not round 64-bit ids. */
static lumet_dtype joined_dtype(lm_tensor *const *parts, size_t count) {
    lumet_dtype of_all = LUMET_BOOL, of_filled = LUMET_BOOL;
    for (size_t i = 0; i < count; i++) {
        of_all = lm_common_dtype(of_all, parts[i]->view.dtype);
        if (parts[i]->count > 0)
            of_filled = lm_common_dtype(of_filled, parts[i]->view.dtype);
    }
    return lm_is_float(lm_lane(of_filled)) ? of_all : of_filled;
}

lm_tensor *lm_concat(lm_context *context, lm_tensor *const *parts, size_t count, int axis) {
    for (size_t i = 0; i < count; i++)
        if (!parts[i])
            return NULL;
    const lumet_dtype dtype = joined_dtype(parts, count);
    bool as_nodes = !LM_IS_ON(context, direct_copies) && dtype == lm_real_dtype(dtype);
    for (size_t i = 0; i < count; i++)
        as_nodes |= lm_is_float(dtype) && lm_is_tracked(context, parts[i]);
    as_nodes |= context->lowering.is_on;
    lm_shape shape;
    if (!joined_shape(context, parts, count, axis, &shape))
        return NULL;
    if (!as_nodes) {
        lm_tensor *whole = lm_node_new(context, dtype, shape.rank, shape.sizes);
        return whole ? copy_parts(context, parts, count, axis, whole) : NULL;
    }
    const lumet_dtype joined_as = context->lowering.is_on ? dtype : lm_real_dtype(dtype);
    lm_tensor *whole = lm_full(context, joined_as, shape.rank, shape.sizes, 0);
    if (whole && whole->count > 0 && joined_as != lm_real_dtype(dtype))
        whole->is_symbolic = true; /* only a host can add parts in such a dtype */
    int64_t start = 0;
    for (size_t i = 0; i < count; start += parts[i++]->dims[axis])
        whole = lm_add_part(context, whole, parts[i], axis, start);
    return whole;
}
