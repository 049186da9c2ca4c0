/* Choosing elements by position or class id, and adding at positions. */
#include "graph/build.h"

#include "graph/make.h"

lm_tensor *lm_take(lm_context *context, lm_tensor *x, lm_tensor *positions, int axis) {
    if (!x || !positions)
        return NULL;
    int64_t shape[2 * LUMET_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < x->view.rank; i++) {
        if (i != axis)
            shape[rank++] = x->dims[i];
        for (int j = 0; i == axis && j < positions->view.rank; j++)
            shape[rank++] = positions->dims[j];
    }
    lm_recipe recipe = lm_recipe_along(LM_OP_TAKE, x, axis, lm_held_as(x), lm_held_as(x));
    recipe.inputs[1] = positions;
    recipe.reads_as[1] = LUMET_INT64;
    recipe.parameters.along.length = positions->count;
    recipe.whole = recipe.slabs == 1 ? 1 : 2; /* a lookup table, or the same columns of each row */
    if (recipe.slabs == 1)
        recipe.slabs = positions->count;
    return lm_make(context, &recipe, x->view.dtype, rank, shape);
}

static lm_recipe gathering(lm_tensor *x, lm_tensor *positions, int axis, int64_t length) {
    lm_recipe recipe = lm_recipe_along(LM_OP_GATHER, x, axis, lm_held_as(x), lm_held_as(x));
    recipe.parameters.along.length = length;
    recipe.inputs[1] = positions;
    recipe.reads_as[1] = LUMET_INT64;
    return recipe;
}

lm_tensor *lm_gather(lm_context *context, lm_tensor *x, lm_tensor *positions, int axis) {
    if (!x || !positions)
        return NULL;
    lm_shape shape = lm_shape_of(&x->view);
    bool fits = positions->view.rank == shape.rank;
    for (int i = 0; fits && i < shape.rank; i++) {
        fits = i == axis || positions->dims[i] == shape.sizes[i] || positions->dims[i] == 1 ||
               shape.sizes[i] == 1;
        if (i != axis && shape.sizes[i] == 1)
            shape.sizes[i] = positions->dims[i];
    }
    if (!fits)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "positions of shape %s do not fit values of shape %s: they may differ "
                         "only along axis %d",
                         LM_SHAPE_TEXT(positions->view), LM_SHAPE_TEXT(x->view), axis);
    x = lm_broadcast(context, x, shape.rank, shape.sizes);
    if (!x)
        return NULL;
    shape.sizes[axis] = positions->dims[axis];
    const lm_recipe recipe = gathering(x, lm_broadcast(context, positions, shape.rank, shape.sizes),
                                       axis, shape.sizes[axis]);
    return lm_make_along(context, &recipe, x->view.dtype);
}

static lm_tensor *add_at(lm_context *context, lm_op op, lm_tensor *base, lm_tensor *terms,
                         lm_tensor *positions, int axis) {
    if (!base || !positions)
        return NULL;
    lm_recipe recipe = lm_recipe_along(op, base, axis, base->view.dtype, base->view.dtype);
    recipe.inputs[1] = terms;
    recipe.inputs[2] = positions;
    recipe.reads_as[2] = LUMET_INT64;
    recipe.whole = op == LM_OP_ADD_TAKEN ? 4 : 0;
    recipe.parameters.along.length =
        op == LM_OP_ADD_TAKEN ? positions->count : positions->dims[axis];
    return lm_make(context, &recipe, base->view.dtype, base->view.rank, base->dims);
}

lm_tensor *lm_add_taken(lm_context *context, lm_tensor *base, lm_tensor *terms,
                        lm_tensor *positions, int axis) {
    return add_at(context, LM_OP_ADD_TAKEN, base, terms, positions, axis);
}

lm_tensor *lm_add_gathered(lm_context *context, lm_tensor *base, lm_tensor *terms,
                           lm_tensor *positions, int axis) {
    return add_at(context, LM_OP_ADD_GATHERED, base, terms, positions, axis);
}

lm_tensor *lm_pick(lm_context *context, lm_tensor *x, lm_tensor *labels, int axis) {
    if (!x || !labels)
        return NULL;
    lm_shape kept = lm_shape_of(&x->view), dropped = {0};
    kept.sizes[axis] = 1;
    for (int i = 0; i < kept.rank; i++)
        if (i != axis)
            dropped.sizes[dropped.rank++] = kept.sizes[i];
    if (!lm_same_shape(&labels->view,
                       &(lumet_view){.rank = dropped.rank, .shape = dropped.sizes}) &&
        !lm_same_shape(&labels->view, &(lumet_view){.rank = kept.rank, .shape = kept.sizes}))
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "scores of shape %s need one label for each row, of shape %s, not %s",
                         LM_SHAPE_TEXT(x->view),
                         lm_describe_shape(dropped.rank, dropped.sizes).text,
                         LM_SHAPE_TEXT(labels->view));
    const lm_recipe recipe = gathering(x, labels, axis, 1);
    return lm_make(context, &recipe, x->view.dtype, dropped.rank, dropped.sizes);
}
