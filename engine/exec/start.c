/* Decides whether a new node is computed at once. Views and tiny results are, since that is cheaper
 * than planning them. The rest wait until they are read. */
#include "exec/evaluate.h"

#include "exec/at_once.h"
#include "graph/rewrites.h"
#include "graph/views.h"

enum {
    /* In elements. Up to these, a result is computed at once, since it is not worth planning for.
     */
    TINY_MASK = 128, /* left for later, a mask can often be counted without being written */
    TINY = 512,
    SMALL = 4096, /* for any input, and for a reduction's result */
    /* A deeper expression is computed as it is built. That bounds the planner's recursion, and what
     * a running total can keep alive. */
    MAX_DEPTH = 100,
    SMALL_SHARE = 16 /* terms are few if their total has this many times more elements */
};

/* Left for later, a few terms would cost a copy of their whole total. Computed now, they can be
 * added where it lies, which keeps the gradient of a loop over columns linear. */
static bool compute_few_terms(lm_context *context, const lm_tensor *node) {
    lm_tensor *const *inputs = node->recipe.inputs;
    if (!lm_can_work_in_place(context, node, 2) || inputs[1]->count > node->count / SMALL_SHARE)
        return true;
    for (int i = 1; i < lm_ops[node->recipe.op].arity; i++)
        if (!lm_compute(context, inputs[i]))
            return false;
    return true;
}

/* Plain numbers must always have their values. */
static int64_t most_computed_at_once(const lm_context *context, lm_op op) {
    if (!LM_IS_ON(context, small_at_once))
        return 1;
    if (op >= LM_OP_SUM && op <= LM_OP_ARGMAX)
        return SMALL;
    return lm_ops[op].kind == LM_KIND_TEST || lm_ops[op].kind == LM_KIND_LOGIC ? TINY_MASK : TINY;
}

/* Fused, the steps of a recurrence would each be planned, and run again for the gradient. */
static bool is_step_sized(const lm_tensor *node) {
    enum { LARGEST_STEP = 1 << 15 };
    bool fits = node->count <= LARGEST_STEP;
    for (int i = 0; i < lm_ops[node->recipe.op].arity; i++)
        fits &= node->recipe.inputs[i]->count <= LARGEST_STEP;
    return fits;
}

/* A host will replay the node, so it keeps its recipe. A constant can still be computed if it is
 * read, unless that would be a great deal of work. */
static bool leave_for_host(lm_context *context, lm_tensor *node) {
    enum { LARGEST_CONSTANT = 1 << 22, MOST_NODES = 100000 };
    node->depth = 1;
    for (int i = 0; i < lm_ops[node->recipe.op].arity; i++)
        node->depth = (uint8_t)lm_max(node->depth, lm_min(node->recipe.inputs[i]->depth + 1, 255));
    node->is_symbolic |= node->count > LARGEST_CONSTANT || node->depth >= MAX_DEPTH;
    return !context->lowering.is_on || ++context->lowering.nodes <= MOST_NODES ||
           LM_FAIL(&context->error, LUMET_ESCRIPT, "it takes more than %d operations", MOST_NODES);
}

static bool is_of_plain_numbers(const lm_tensor *node) {
    bool all = node->view.rank == 0;
    for (int i = 0; i < lm_ops[node->recipe.op].arity; i++)
        all &= node->recipe.inputs[i]->view.data != NULL;
    return all;
}

bool lm_start_node(lm_context *context, lm_tensor *node) {
    const lm_recipe *recipe = &node->recipe;
    if (node->count == 0) {
        node->view.data = &node->cell;
        node->is_symbolic = false;
        lm_node_computed(context, node);
        return true;
    }
    if (node->is_symbolic || (context->lowering.is_on && !is_of_plain_numbers(node)))
        return leave_for_host(context, node);
    if (lm_adds_in_place(recipe->op) && !compute_few_terms(context, node))
        return false;
    bool tiny = node->count <= most_computed_at_once(context, recipe->op);
    int depth = 0;
    for (int i = 0; i < lm_ops[recipe->op].arity; i++) {
        tiny &= recipe->inputs[i]->count <= SMALL;
        if (!recipe->inputs[i]->view.data)
            depth = (int)lm_max(depth, recipe->inputs[i]->depth);
    }
    node->depth = (uint8_t)(depth + 1);
    if (context->is_stepping && is_step_sized(node) && LM_IS_ON(context, small_at_once)) {
        for (int i = 0; i < lm_ops[recipe->op].arity; i++)
            if (!lm_compute(context, recipe->inputs[i]))
                return false;
        tiny = true, depth = 0;
    }
    if (depth > 0)
        return depth < MAX_DEPTH || lm_compute(context, node);
    const bool in_place = lm_can_work_in_place(context, node, 2);
    return lm_try_alias(context, node) || !(tiny || in_place) ||
           lm_compute_at_once(context, node, in_place);
}
