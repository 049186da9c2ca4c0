#include "exec/nan_tracing.h"

#include "exec/evaluate.h"
#include "graph/read.h"

#include <math.h>

static int64_t first_fault(const lm_context *context, const lm_tensor *x, int64_t start,
                           int64_t count) {
    for (int64_t position = start; position < start + count; position++)
        if (!isfinite(lm_read_real(context, x, position)))
            return position;
    return -1;
}

static int64_t position_in_whole(const lm_tensor *node, int64_t position) {
    const lm_window *window = &node->recipe.parameters.window;
    const lumet_view *whole = &node->recipe.inputs[0]->view;
    int64_t found = window->offset;
    for (int axis = node->view.rank - 1; axis >= 0; position /= node->dims[axis--])
        found += position % node->dims[axis] * window->step[axis] *
                 lm_product(whole->shape, window->source[axis] + 1, whole->rank);
    return found;
}

/* Where an input that feeds the node's element at `position` is not finite, or -1. */
static int64_t fault_in_input(const lm_context *context, const lm_tensor *node, int64_t position,
                              int index) {
    const lm_recipe *recipe = &node->recipe;
    const lm_tensor *input = recipe->inputs[index];
    if (recipe->op == LM_OP_select) {
        const lm_tensor *mask = recipe->inputs[2];
        if (index != (lm_read_real(context, mask, mask->count > 1 ? position : 0) == 0))
            return -1;
    }
    if (recipe->op == LM_OP_WINDOW)
        return position_in_whole(node, position);
    if (recipe->whole >> index & 1 || input->count < recipe->slabs)
        return first_fault(context, input, 0, input->count);
    const int64_t run = input->count / recipe->slabs;
    return first_fault(context, input, position / (node->count / recipe->slabs) * run, run);
}

bool lm_trace_nan(lm_context *context, lm_tensor *result, lm_nan_origin *origin) {
    *origin = (lm_nan_origin){.row = -1};
    if (!lm_compute(context, result))
        return false;
    const int64_t rows = context->batches[context->depth].rows;
    int64_t position = first_fault(context, result, 0, result->count);
    for (const lm_tensor *node = result; position >= 0 && node->site;) {
        *origin = (lm_nan_origin){node, position,
                                  node->view.rank > 0 && node->dims[0] == rows
                                      ? position / (node->count / rows)
                                      : origin->row};
        const int arity = lm_ops[node->recipe.op].arity;
        for (int i = 0; i < arity; i++)
            if (!lm_compute(context, node->recipe.inputs[i]))
                return false;
        position = -1;
        for (int i = 0; position < 0 && i < arity; i++) {
            position = fault_in_input(context, origin->node, origin->position, i);
            node = origin->node->recipe.inputs[i];
        }
    }
    return true;
}
