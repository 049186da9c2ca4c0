#include "graph/tensor.h"

#include "graph/history.h"

#include <string.h>

static size_t node_size(int rank) {
    return sizeof(lm_tensor) + 2 * (size_t)rank * sizeof(int64_t);
}

void lm_node_forget(lm_context *context, const lm_tensor *node) {
    if (context->recent[node->recent_slot] == node)
        context->recent[node->recent_slot] = NULL;
}

void lm_release(lm_context *context, lm_tensor *tensor) {
    if (!tensor || --tensor->references > 0)
        return;
    tensor->cell.next_dead = NULL;
    while (tensor) {
        lm_tensor *next = tensor->cell.next_dead;
        for (int i = 0; i < 3; i++) {
            lm_tensor *input = tensor->recipe.inputs[i];
            if (input && --input->references == 0) {
                input->cell.next_dead = next;
                next = input;
            }
        }
        lm_node_forget(context, tensor);
        context->remembered[tensor->history_slot] = NULL;
        lm_storage_release(&context->heap, tensor->storage);
        lm_free(&context->heap, tensor, node_size(tensor->view.rank));
        tensor = next;
    }
}

void lm_drain(lm_context *context, size_t mark) {
    while (context->temporaries.count > mark)
        lm_release(context, context->temporaries.items[--context->temporaries.count]);
}

lm_tensor *lm_temporary(lm_context *context, lm_tensor *tensor) {
    lm_retain(tensor); /* first, since making room can run a collector */
    if (tensor && LM_LIST_ROOM(&context->heap, context->temporaries))
        return context->temporaries.items[context->temporaries.count++] = tensor;
    lm_release(context, tensor);
    return NULL;
}

lm_tensor *lm_node_new(lm_context *context, lumet_dtype dtype, int rank, const int64_t *shape) {
    if (rank < 0 || rank > LUMET_MAX_RANK)
        return LM_REFUSE(context, LUMET_ESHAPE, "a tensor has at most %d axes, not %d",
                         LUMET_MAX_RANK, rank);
    const int64_t count = lm_checked_count(rank, shape);
    if (count < 0)
        return LM_REFUSE(context, LUMET_ESHAPE, "the shape %s is negative or too large",
                         lm_describe_shape(rank, shape).text);
    if (!LM_LIST_ROOM(&context->heap, context->temporaries))
        return NULL;
    lm_tensor *node = lm_allocate(&context->heap, node_size(rank));
    if (!node)
        return NULL;
    static const lm_tensor blank = {.recipe.op = LM_OP_VALUE, .references = 1};
    memcpy(node, &blank, sizeof blank);
    node->view = (lumet_view){NULL, dtype, rank, node->dims, node->dims + rank};
    node->count = count;
    node->line = context->line;
    node->id = ++context->serial;
    for (int axis = 0; axis < rank; axis++)
        node->dims[axis] = shape[axis];
    lm_dense_strides(rank, shape, lm_strides(node));
    return context->temporaries.items[context->temporaries.count++] = node;
}

bool lm_node_allocate(lm_context *context, lm_tensor *node, size_t spare) {
    if (node->count <= 1 && spare == 0) {
        node->view.data = &node->cell;
        return true;
    }
    const size_t size = (size_t)(node->count * lm_dtype_size(node->view.dtype));
    node->storage = lm_storage_new(&context->heap, size + spare);
    if (!node->storage)
        return false;
    node->storage->filled = size;
    node->view.data = node->storage->bytes;
    return true;
}

void lm_node_share(lm_tensor *node, const lm_tensor *owner, void *data) {
    node->storage = lm_storage_retain(owner->storage);
    if (!owner->storage)
        node->cell = owner->cell;
    node->view.data = owner->storage ? data : &node->cell;
}

void lm_node_replace_value(lm_context *context, lm_tensor *node, const lm_tensor *copy) {
    lm_storage_release(&context->heap, node->storage);
    lm_node_share(node, copy, copy->view.data);
    lm_dense_strides(node->view.rank, node->dims, lm_strides(node));
}

void lm_drop_inputs(lm_context *context, lm_tensor *node) {
    for (int i = 0; i < 3; i++) {
        lm_release(context, node->recipe.inputs[i]);
        node->recipe.inputs[i] = NULL;
    }
}

void lm_node_computed(lm_context *context, lm_tensor *node) {
    node->depth = 0;
    if (!node->tape && !node->site && !node->history_slot &&
        !(context->keeps_history && lm_remember(context, node)))
        lm_drop_inputs(context, node);
}

lm_tensor *lm_empty(lm_context *context, lumet_dtype dtype, int rank, const int64_t *shape) {
    lm_tensor *tensor = lm_node_new(context, dtype, rank, shape);
    return tensor && lm_node_allocate(context, tensor, 0) ? tensor : NULL;
}

lm_tensor *lm_borrow(lm_context *context, const lumet_view *view, lm_storage *borrowed) {
    if ((unsigned)view->dtype >= LM_DTYPE_COUNT)
        return LM_REFUSE(context, LUMET_EUSAGE, "%d is not a lumet_dtype", (int)view->dtype);
    lm_tensor *tensor = lm_node_new(context, view->dtype, view->rank, view->shape);
    if (!tensor || tensor->count == 0)
        return tensor && lm_node_allocate(context, tensor, 0) ? tensor : NULL;
    if (!view->data || ((uintptr_t)view->data & (uintptr_t)(lm_dtype_size(view->dtype) - 1)) != 0)
        return LM_REFUSE(context, LUMET_EUSAGE, "the data is NULL, or not aligned for %s",
                         lm_dtypes[view->dtype].name);
    for (int axis = 0; view->strides && axis < view->rank; axis++)
        lm_strides(tensor)[axis] = view->strides[axis];
    tensor->view.data = view->data;
    tensor->storage = lm_storage_retain(borrowed);
    tensor->is_borrowed = true;
    return tensor;
}

const char lm_outlived_batch[] = "this tensor comes from an earlier batch, whose memory has gone "
                                 "back to the host; keep it in `self`, where tensors stay valid";

bool lm_readable(lm_context *context, const lm_tensor *tensor) {
    return !tensor->storage || tensor->storage->tenure != LM_RETURNED ||
           LM_FAIL(&context->error, LUMET_EVALUE, "%s", lm_outlived_batch);
}
