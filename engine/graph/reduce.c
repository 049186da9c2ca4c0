/* Reductions over any axes, and what is made of them. */
#include "graph/build.h"

#include "graph/make.h"
#include "graph/rewrites.h"

static lm_shape reduced_shape(const lm_tensor *x, unsigned axes, bool keepdims) {
    lm_shape shape = {0};
    for (int axis = 0; axis < x->view.rank; axis++)
        if (keepdims || !(axes >> axis & 1))
            shape.sizes[shape.rank++] = axes >> axis & 1 ? 1 : x->dims[axis];
    return shape;
}

static int64_t reduced_count(const lm_tensor *x, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis < x->view.rank; axis++)
        count *= axes >> axis & 1 ? x->dims[axis] : 1;
    return count;
}

static lm_tensor *refuse_empty(lm_context *context, const lm_tensor *x) {
    return LM_REFUSE(context, LUMET_ESHAPE,
                     "shape %s has no values to choose from; test for an empty tensor first, or "
                     "use an accumulator",
                     LM_SHAPE_TEXT(x->view));
}

/* Reduces the neighbouring axes from `first` up to `past`. */
static lm_tensor *fold(lm_context *context, lm_op op, lm_tensor *x, int first, int past,
                       lm_shape shape) {
    const bool totals = op == LM_OP_SUM || op == LM_OP_PROD;
    const lumet_dtype dtype = totals ? LUMET_FLOAT64 : x->view.dtype;
    const int64_t extent = lm_product(x->dims, first, past);
    if (extent == 1)
        return lm_reshape(context, lm_cast(context, x, dtype), shape.rank, shape.sizes);
    lumet_dtype lane = lm_lane(lm_held_as(x));
    if (totals && !lm_is_float(lane))
        lane = LUMET_FLOAT64;
    lm_recipe recipe = lm_recipe_along(op, x, first, lane, totals ? LUMET_FLOAT64 : lane);
    recipe.parameters.along.extent = extent;
    recipe.parameters.along.length = 1;
    recipe.parameters.along.inner = lm_product(x->dims, past, x->view.rank);
    return lm_make(context, &recipe, dtype, shape.rank, shape.sizes);
}

lm_tensor *lm_reduce(lm_context *context, lm_op op, lm_tensor *x, unsigned axes, bool keepdims) {
    if (!x)
        return NULL;
    if ((op == LM_OP_MIN || op == LM_OP_MAX) && reduced_count(x, axes) == 0)
        return refuse_empty(context, x);
    const lm_shape final = reduced_shape(x, axes, keepdims);
    do {
        int past = x->view.rank;
        while (past > 0 && !(axes >> (past - 1) & 1))
            past--;
        int first = past;
        while (first > 0 && axes >> (first - 1) & 1)
            first--;
        const unsigned group = (1U << past) - (1U << first);
        axes &= ~group;
        x = fold(context, op, x, first, past, axes ? reduced_shape(x, group, true) : final);
    } while (x && axes);
    return x;
}

lm_tensor *lm_mean(lm_context *context, lm_tensor *x, unsigned axes, bool keepdims) {
    lm_tensor *sum = lm_reduce(context, LM_OP_SUM, x, axes, keepdims);
    return sum ? LM_MAP(context, divide, sum, lm_number(context, (double)reduced_count(x, axes)))
               : NULL;
}

lm_tensor *lm_moments(lm_context *context, lm_tensor *x, lm_tensor *y, lm_tensor *centres) {
    const bool narrow = lm_real_dtype(x->view.dtype) == LUMET_FLOAT32 &&
                        (!y || lm_real_dtype(y->view.dtype) == LUMET_FLOAT32);
    const uint8_t lane = narrow ? LUMET_FLOAT32 : LUMET_FLOAT64;
    lm_shape shape = lm_shape_of(&x->view);
    shape.sizes[0] = y ? 5 : 2;
    const lm_recipe recipe = {.inputs = {x, y ? y : lm_number(context, 0), centres},
                              .parameters.along = {x->count, 1, shape.sizes[0]},
                              .slabs = 1,
                              .op = LM_OP_MOMENTS,
                              .whole = y ? 4 : 6,
                              .computed_as = LUMET_FLOAT64,
                              .reads_as = {lane, lane, LUMET_FLOAT64}};
    return lm_make(context, &recipe, LUMET_FLOAT64, shape.rank, shape.sizes);
}

/* What to take away so that exp cannot overflow. Any constant gives the same result. */
static lm_tensor *safe_shift(lm_context *context, lm_tensor *x, unsigned axes) {
    if (!x || x->count == 0)
        return x ? lm_number(context, 0) : NULL;
    lm_tensor *top = lm_reduce(context, LM_OP_MAX, lm_detach(context, x), axes, true);
    return LM_MAP(context, select, top, lm_number(context, 0), LM_MAP(context, isfinite, top));
}

/* exp(x - shift) for a constant shift. */
static lm_tensor *exp_shifted(lm_context *context, lm_tensor *x, lm_tensor *shift) {
    return LM_IS_ON(context, shifted_exp)
               ? LM_MAP(context, exp_shifted, x, shift)
               : LM_MAP(context, exp, LM_MAP(context, subtract, x, shift));
}

/* A gradient is better served by the separate steps, whose exponentials it shares. */
static bool suits_one_kernel(const lm_context *context, const lm_tensor *x, unsigned axes) {
    const int last = x->view.rank - 1;
    return last >= 0 && axes == 1U << last && x->dims[last] > 0 && x->dims[last] <= LM_WIDEST_ROW &&
           (!x->view.data || x->view.strides[last] == 1) && lm_is_float(x->view.dtype) &&
           LM_IS_ON(context, row_logsumexp) &&
           (!lm_is_tracked(context, x) || context->batches[context->depth].values_only);
}

lm_tensor *lm_logsumexp(lm_context *context, lm_tensor *x, unsigned axes, bool keepdims) {
    if (x && suits_one_kernel(context, x, axes)) {
        lm_recipe recipe = lm_recipe_along(LM_OP_LOGSUMEXP, x, x->view.rank - 1,
                                           lm_real_dtype(x->view.dtype), LUMET_FLOAT64);
        recipe.parameters.along.length = 1;
        return lm_make(context, &recipe, LUMET_FLOAT64, x->view.rank - !keepdims,
                       reduced_shape(x, axes, keepdims).sizes);
    }
    lm_tensor *shift = safe_shift(context, x, axes);
    lm_tensor *sum = lm_reduce(context, LM_OP_SUM, exp_shifted(context, x, shift), axes, true);
    if (!sum)
        return NULL;
    const lm_shape shape = reduced_shape(x, axes, keepdims);
    return lm_reshape(context, LM_MAP(context, add, LM_MAP(context, log, sum), shift), shape.rank,
                      shape.sizes);
}

lm_tensor *lm_softmax(lm_context *context, lm_tensor *x, int axis) {
    lm_tensor *scaled = exp_shifted(context, x, safe_shift(context, x, 1U << axis));
    lm_tensor *sum = lm_reduce(context, LM_OP_SUM, scaled, 1U << axis, true);
    return sum ? LM_MAP(context, divide, scaled, lm_cast(context, sum, scaled->view.dtype)) : NULL;
}

lm_tensor *lm_log_softmax(lm_context *context, lm_tensor *x, int axis) {
    lm_tensor *shift = safe_shift(context, x, 1U << axis),
              *shifted = LM_MAP(context, subtract, x, shift);
    lm_tensor *log_sum =
        LM_MAP(context, log,
               lm_reduce(context, LM_OP_SUM, exp_shifted(context, x, shift), 1U << axis, true));
    return log_sum
               ? LM_MAP(context, subtract, shifted, lm_cast(context, log_sum, shifted->view.dtype))
               : NULL;
}

/* Two streaming passes, for a line too long to hold in a block. */
static lm_tensor *find_extreme_streaming(lm_context *context, lm_op op, lm_tensor *x, int axis,
                                         bool keepdims) {
    x = lm_detach(context, x);
    lm_tensor *best =
        lm_reduce(context, op == LM_OP_ARGMAX ? LM_OP_MAX : LM_OP_MIN, x, 1U << axis, true);
    lm_tensor *hit =
        LM_MAP(context, logical_or, LM_MAP(context, eq, x, best), LM_MAP(context, isnan, x));
    if (!hit)
        return NULL;
    lm_tensor *positions = LM_MAP(context, select, lm_iota(context, x->view.rank, x->dims, axis),
                                  lm_integer(context, INT64_MAX), hit);
    return lm_reduce(context, LM_OP_MIN, positions, 1U << axis, keepdims);
}

lm_tensor *lm_find_extreme(lm_context *context, lm_op op, lm_tensor *x, int axis, bool keepdims) {
    if (!x)
        return NULL;
    if (x->dims[axis] == 0)
        return refuse_empty(context, x);
    const lumet_dtype lane = lm_lane(lm_held_as(x));
    const bool ready = x->view.data && x->view.dtype == lane && lm_is_dense(&x->view);
    if (!ready && !context->lowering.is_on &&
        lm_product(x->dims, axis, x->view.rank) > LM_WIDEST_ROW)
        return find_extreme_streaming(context, op, x, axis, keepdims);
    lm_recipe recipe = lm_recipe_along(op, x, axis, lane, LUMET_INT64);
    recipe.parameters.along.length = 1;
    const lm_shape shape = reduced_shape(x, 1U << axis, keepdims);
    return lm_make(context, &recipe, LUMET_INT64, shape.rank, shape.sizes);
}
