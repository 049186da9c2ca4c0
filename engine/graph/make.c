#include "graph/make.h"

#include "graph/build.h"
#include "graph/rewrites.h"

#include <string.h>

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
    const lumet_view result = {NULL, dtype, rank, shape, NULL};
    lm_tensor *node;
    if (context->simplify(context, recipe, &result, &node))
        return node;
    const uint16_t slot = recent_slot(recipe, ids, rank, shape);
    node = context->recent[slot];
    if (node && node->tape == tape && LM_IS_ON(context, shared_expressions) &&
        is_same(node, recipe, ids, &result))
        return lm_temporary(context, node);

    node = lm_node_new(context, dtype, rank, shape);
    if (!node)
        return NULL;
    node->recipe = *recipe;
    for (int i = 0; i < op->arity; i++) {
        node->is_borrowed |= lm_retain(recipe->inputs[i])->is_borrowed;
        node->is_symbolic |= recipe->inputs[i]->is_symbolic;
    }
    memcpy(node->input_ids, ids, sizeof ids);
    node->tape = tape;
    node->site = context->site;
    node->recent_slot = slot;
    if (!context->start(context, node))
        return NULL;
    return context->lowering.is_on ? node : (context->recent[slot] = node);
}

/* Scripts use the same few numbers in every batch, so the latest ones are kept. */
static lm_tensor *plain_number(lm_context *context, lumet_dtype dtype, const void *value) {
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    lm_tensor **kept =
        &context->numbers[(stir(dtype, bits ^ bits >> 32) >> 48) % LM_RECENT_NUMBERS];
    if (*kept && (*kept)->view.dtype == dtype && (uint64_t)(*kept)->cell.integer == bits)
        return lm_temporary(context, *kept);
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
