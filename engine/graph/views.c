#include "graph/views.h"

#include <string.h>

static void window_strides(const lm_window *window, int rank, const int64_t *whole_strides,
                           int64_t *strides) {
    for (int axis = 0; axis < rank; axis++)
        strides[axis] =
            window->step[axis] ? window->step[axis] * whole_strides[window->source[axis]] : 0;
}

void lm_window_layout(const lm_tensor *node, lm_layout *layout) {
    const bool adds = node->recipe.op == LM_OP_ADD_WINDOW;
    const lm_tensor *whole = node->recipe.inputs[0], *part = adds ? node->recipe.inputs[1] : node;
    int64_t whole_strides[LUMET_MAX_RANK], strides[LUMET_MAX_RANK];
    lm_dense_strides(whole->view.rank, whole->dims, whole_strides);
    window_strides(&node->recipe.parameters.window, part->view.rank, whole_strides, strides);
    lm_layout_init(layout, part->view.rank, part->dims, strides);
}

/* Finds strides with which the same memory has another shape, if there are any. */
static bool reshaped_strides(const lumet_view *from, const lumet_view *to, int64_t *strides) {
    lm_layout layout;
    lm_layout_init(&layout, from->rank, from->shape, from->strides);
    int run = 0;
    int64_t covered = 1;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        if (covered == layout.sizes[run] && to->shape[axis] > 1) {
            run++;
            covered = 1;
        }
        strides[axis] = layout.strides[run] * covered;
        covered *= to->shape[axis];
        if (covered > layout.sizes[run])
            return false;
    }
    return true;
}

bool lm_try_alias(lm_context *context, lm_tensor *node) {
    const lm_op op = node->recipe.op;
    lm_tensor *whole = node->recipe.inputs[0];
    if ((op != LM_OP_WINDOW && op != LM_OP_RESHAPE) ||
        !(whole->view.data || lm_try_alias(context, whole)))
        return false;
    void *data = whole->view.data;
    if (op == LM_OP_WINDOW) {
        window_strides(&node->recipe.parameters.window, node->view.rank, whole->view.strides,
                       lm_strides(node));
        data = lm_element(&whole->view, node->recipe.parameters.window.offset);
    } else if (!lm_is_dense(&whole->view)) {
        int64_t strides[LUMET_MAX_RANK];
        if (!reshaped_strides(&whole->view, &node->view, strides))
            return false;
        memcpy(lm_strides(node), strides, (size_t)node->view.rank * sizeof *strides);
    }
    lm_node_share(node, whole, data);
    lm_node_computed(context, node);
    return true;
}
