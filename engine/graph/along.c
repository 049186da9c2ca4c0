/* Scans and sorting along one axis. */
#include "graph/build.h"

#include "graph/make.h"

static lm_tensor *scan(lm_context *context, lm_op op, lm_tensor *x, int axis) {
    if (!x)
        return NULL;
    const lm_recipe recipe = lm_recipe_along(op, x, axis, LUMET_FLOAT64, LUMET_FLOAT64);
    return lm_make_along(context, &recipe, LUMET_FLOAT64);
}

lm_tensor *lm_cumsum(lm_context *context, lm_tensor *x, int axis) {
    return scan(context, LM_OP_CUMSUM, x, axis);
}
lm_tensor *lm_logcumsumexp(lm_context *context, lm_tensor *x, int axis) {
    return scan(context, LM_OP_LOGCUMSUMEXP, x, axis);
}

lm_tensor *lm_recur(lm_context *context, lm_tensor *factors, lm_tensor *terms, int axis,
                    bool backwards) {
    if (!factors)
        return NULL;
    lm_recipe recipe = lm_recipe_along(LM_OP_RECUR, factors, axis, LUMET_FLOAT64, LUMET_FLOAT64);
    recipe.inputs[1] = terms;
    recipe.parameters.along.flag = backwards;
    return lm_make_along(context, &recipe, LUMET_FLOAT64);
}

static lm_tensor *by_order(lm_context *context, lm_op op, lm_tensor *x, int axis,
                           lumet_dtype dtype) {
    if (!x)
        return NULL;
    const lm_recipe recipe = lm_recipe_along(op, x, axis, lm_lane(x->view.dtype), lm_lane(dtype));
    return lm_make_along(context, &recipe, dtype);
}

lm_tensor *lm_argsort(lm_context *context, lm_tensor *x, int axis) {
    return by_order(context, LM_OP_ARGSORT, x, axis, LUMET_INT64);
}
lm_tensor *lm_rank(lm_context *context, lm_tensor *x, int axis) {
    return by_order(context, LM_OP_RANK, x, axis, LUMET_FLOAT64);
}

lm_tensor *lm_cummax(lm_context *context, lm_tensor *x, int axis) {
    return lm_gather(context, x, by_order(context, LM_OP_ARGCUMMAX, x, axis, LUMET_INT64), axis);
}

lm_tensor *lm_sort(lm_context *context, lm_tensor *x, int axis) {
    if (!x || lm_is_tracked(context, x)) /* a gradient must know where each value came from */
        return lm_gather(context, x, lm_argsort(context, x, axis), axis);
    return by_order(context, LM_OP_SORT, x, axis, x->view.dtype);
}

lm_tensor *lm_argtop(lm_context *context, lm_tensor *x, int axis, int64_t k) {
    if (!x)
        return NULL;
    lm_recipe recipe = lm_recipe_along(LM_OP_ARGSORT, x, axis, lm_lane(x->view.dtype), LUMET_INT64);
    recipe.parameters.along.length = k;
    recipe.parameters.along.flag = true;
    return lm_make_along(context, &recipe, LUMET_INT64);
}

static lm_tensor *search(lm_context *context, lm_tensor *sorted, lm_tensor *values, bool right,
                         lumet_dtype dtype) {
    lm_recipe recipe = lm_recipe_along(LM_OP_SEARCH, sorted, 0, lm_lane(dtype), LUMET_INT64);
    recipe.inputs[1] = values;
    recipe.whole = 1;
    recipe.slabs = values->count;
    recipe.parameters.along.flag = right;
    return lm_make(context, &recipe, LUMET_INT64, values->view.rank, values->dims);
}

lm_tensor *lm_searchsorted(lm_context *context, lm_tensor *sorted, lm_tensor *values, bool right) {
    if (!sorted || !values)
        return NULL;
    if (sorted->view.rank != 1)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "the sorted values must have one axis, not shape %s",
                         LM_SHAPE_TEXT(sorted->view));
    const lumet_dtype dtype = lm_comparing_dtype(context, sorted, values);
    if (!lm_differ_in_sign(sorted, values, dtype))
        return search(context, sorted, values, right, dtype);
    /* A value that the sorted ones' dtype cannot hold goes at one end. */
    const bool is_unsigned = sorted->view.dtype == LUMET_UINT64;
    lm_tensor *end = lm_integer(context, is_unsigned ? 0 : INT64_MAX);
    lm_tensor *held =
        lm_map(context, is_unsigned ? LM_OP_maximum : LM_OP_minimum, values, end, NULL);
    if (!held)
        return NULL;
    return LM_MAP(context, select,
                  search(context, sorted, held, right, is_unsigned ? LUMET_UINT64 : LUMET_INT64),
                  lm_integer(context, is_unsigned ? 0 : sorted->count),
                  LM_MAP(context, eq, held, values));
}
