#include "graph/make.h"

#include "graph/block.h"
#include "graph/build.h"
#include "graph/evaluate.h"

#include <string.h>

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

static uint64_t stir(uint64_t hash, uint64_t word) {
    return ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint16_t recent_slot(const lm_recipe *recipe, const uint64_t *ids, int rank,
                            const int64_t *shape) {
    const uint64_t *words = recipe->parameters.words;
    uint64_t hash = stir(recipe->op + (ids[0] << 8), ids[1] + (ids[2] << 20));
    hash = stir(hash, words[0] + 3 * words[1] + 5 * words[2] + 7 * words[3] +
                          (rank ? (uint64_t)shape[rank - 1] * 8 + (uint64_t)rank : 0));
    return (uint16_t)((hash >> 48) % LM_RECENT_NODES);
}

static bool is_same(const lm_tensor *node, const lm_recipe *recipe, const uint64_t *ids,
                    const lumet_view *result) {
    return node->recipe.op == recipe->op && node->recipe.computed_as == recipe->computed_as &&
           memcmp(node->input_ids, ids, sizeof node->input_ids) == 0 &&
           memcmp(node->recipe.parameters.words, recipe->parameters.words,
                  sizeof recipe->parameters) == 0 &&
           node->view.dtype == result->dtype && lm_same_shape(&node->view, result);
}

/* Left for later, a few terms would cost a copy of their whole total. Computed now, they can be
 * added where it lies, which keeps the gradient of a loop over columns linear. */
static bool compute_few_terms(lm_context *context, const lm_tensor *node) {
    lm_tensor *const *inputs = node->recipe.inputs;
    if (!lm_can_work_in_place(node, 2) || inputs[1]->count > node->count / SMALL_SHARE)
        return true;
    for (int i = 1; i < lm_ops[node->recipe.op].arity; i++)
        if (!lm_compute(context, inputs[i]))
            return false;
    return true;
}

static int64_t most_computed_at_once(lm_op op) {
    if (op >= LM_OP_SUM && op <= LM_OP_ARGMAX)
        return SMALL;
    return lm_ops[op].kind == LM_KIND_TEST || lm_ops[op].kind == LM_KIND_LOGIC ? TINY_MASK : TINY;
}

static bool start(lm_context *context, lm_tensor *node) {
    const lm_recipe *recipe = &node->recipe;
    if (node->count == 0) {
        node->view.data = &node->cell;
        lm_node_computed(context, node);
        return true;
    }
    if (lm_adds_in_place(recipe->op) && !compute_few_terms(context, node))
        return false;
    bool tiny = node->count <= most_computed_at_once(recipe->op);
    int depth = 0;
    for (int i = 0; i < lm_ops[recipe->op].arity; i++) {
        tiny &= recipe->inputs[i]->count <= SMALL;
        if (!recipe->inputs[i]->view.data)
            depth = (int)lm_max(depth, recipe->inputs[i]->depth);
    }
    node->depth = (uint8_t)(depth + 1);
    if (depth > 0)
        return depth < MAX_DEPTH || lm_compute(context, node);
    const bool in_place = lm_can_work_in_place(node, 2);
    return lm_try_alias(context, node) || !(tiny || in_place) ||
           lm_compute_whole(context, node, in_place);
}

lm_tensor *lm_make(lm_context *context, const lm_recipe *recipe, lumet_dtype dtype, int rank,
                   const int64_t *shape) {
    const lm_op_info *op = &lm_ops[recipe->op];
    uint64_t ids[3] = {0}, tape = 0;
    for (int i = 0; i < op->arity; i++) {
        const lm_tensor *input = recipe->inputs[i];
        if (!input || !lm_readable(context, input))
            return NULL;
        ids[i] = input->id;
        if (op->differentiable >> i & 1 && lm_is_tracked(context, input))
            tape = context->tape;
    }
    const uint16_t slot = recent_slot(recipe, ids, rank, shape);
    lm_tensor *node = context->recent[slot];
    if (node && node->tape == tape && !context->site &&
        is_same(node, recipe, ids, &(lumet_view){NULL, dtype, rank, shape, NULL}))
        return lm_lend(context, node);

    node = lm_node_new(context, dtype, rank, shape);
    if (!node)
        return NULL;
    node->recipe = *recipe;
    for (int i = 0; i < op->arity; i++)
        node->from_loan |= lm_retain(recipe->inputs[i])->from_loan;
    memcpy(node->input_ids, ids, sizeof ids);
    node->tape = tape;
    node->site = context->site;
    node->recent_slot = slot;
    return start(context, node) ? context->recent[slot] = node : NULL;
}

/* Scripts use the same few numbers in every batch, so the latest ones are kept. */
static lm_tensor *plain_number(lm_context *context, lumet_dtype dtype, const void *value) {
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    lm_tensor **kept =
        &context->numbers[(stir(dtype, bits ^ bits >> 32) >> 48) % LM_RECENT_NUMBERS];
    if (*kept && (*kept)->view.dtype == dtype && (uint64_t)(*kept)->cell.integer == bits)
        return lm_lend(context, *kept);
    lm_tensor *number = lm_empty(context, dtype, 0, NULL);
    if (!number)
        return NULL;
    memcpy(&number->cell, &bits, sizeof bits);
    number->weak = true;
    lm_release(context, *kept);
    return *kept = lm_retain(number);
}

lm_tensor *lm_number(lm_context *context, double value) {
    return plain_number(context, LUMET_FLOAT64, &value);
}
lm_tensor *lm_integer(lm_context *context, int64_t value) {
    return plain_number(context, LUMET_INT64, &value);
}

lm_recipe lm_recipe_along(lm_op op, lm_tensor *x, int axis, lumet_dtype reads_as,
                          lumet_dtype computed_as) {
    return (lm_recipe){
        .inputs = {x},
        .parameters.along = {x->dims[axis], x->dims[axis],
                             lm_product(x->dims, axis + 1, x->view.rank), axis, 0},
        .slabs = lm_product(x->dims, 0, axis),
        .op = (uint8_t)op,
        .computed_as = (uint8_t)computed_as,
        .reads_as = {(uint8_t)reads_as, (uint8_t)reads_as},
    };
}

lm_tensor *lm_make_along(lm_context *context, const lm_recipe *recipe, lumet_dtype dtype) {
    lm_shape shape = lm_shape_of(&recipe->inputs[0]->view);
    shape.sizes[recipe->parameters.along.axis] = recipe->parameters.along.length;
    return lm_make(context, recipe, dtype, shape.rank, shape.sizes);
}
