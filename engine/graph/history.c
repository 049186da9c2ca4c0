#include "graph/history.h"

enum { SMALL = 4096, MOST_VISITS = 16 };

/* Whether holding it keeps no large result of this batch in memory. */
static bool is_cheap_to_hold(const lm_context *context, const lm_tensor *x, int *visits) {
    if (x->count <= SMALL || x->id < context->batches[1].id)
        return true;
    const lm_op op = x->recipe.op;
    const bool has_memory = x->view.data && op != LM_OP_WINDOW && op != LM_OP_RESHAPE;
    if (x->view.data && x->storage && x->storage->tenure == LM_BORROWED)
        return true;
    bool cheap = !has_memory && x->recipe.inputs[0] && ++*visits <= MOST_VISITS;
    for (int i = 0; cheap && i < lm_ops[op].arity; i++)
        cheap = is_cheap_to_hold(context, x->recipe.inputs[i], visits);
    return cheap;
}

bool lm_remember(lm_context *context, lm_tensor *node) {
    if (!lm_is_float(node->view.dtype) || !lm_has_extended_form(node->recipe.op) ||
        context->remembered_count == LM_MOST_REMEMBERED ||
        (context->is_stepping && !node->keeps_history)) /* or it would hold every step's state */
        return false;
    const bool is_view = node->recipe.op == LM_OP_WINDOW || node->recipe.op == LM_OP_RESHAPE;
    bool cheap = node->count <= SMALL || is_view;
    for (int i = 0, visits = 0; cheap && i < 3 && node->recipe.inputs[i]; i++)
        cheap = is_cheap_to_hold(context, node->recipe.inputs[i], &visits);
    if (!cheap && !node->keeps_history)
        return false;
    node->history_slot = (uint16_t)++context->remembered_count;
    context->remembered[node->history_slot] = node;
    return true;
}

void lm_keep_history(lm_context *context, bool on) {
    if (context->depth > 0)
        return;
    context->keeps_history = on;
    for (; !on && context->remembered_count > 0; context->remembered_count--) {
        lm_tensor *node = context->remembered[context->remembered_count];
        if (!node) /* it has been freed */
            continue;
        node->history_slot = 0;
        lm_node_forget(context, node); /* an equal expression must get a history of its own */
        lm_drop_inputs(context, node);
    }
}
