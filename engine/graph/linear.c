/* Matrix products, sliding windows, linear systems and factorisations. */
#include "graph/build.h"

#include "graph/make.h"

#include <inttypes.h>

/* Both have the same number of axes, two or more, and the same leading ones; or `b` has two. */
static lm_tensor *multiply_matrices(lm_context *context, lm_tensor *a, lm_tensor *b) {
    if (!a || !b)
        return NULL;
    const int last = a->view.rank - 1;
    lm_shape shape = lm_shape_of(&a->view);
    shape.sizes[last] = b->dims[b->view.rank - 1];
    const bool one_matrix = b->view.rank == 2;
    const lumet_dtype lane = lm_is_float(a->view.dtype) && lm_is_float(b->view.dtype)
                                 ? lm_arithmetic_dtype(context, a, b)
                                 : LUMET_FLOAT64;
    lm_recipe recipe =
        lm_recipe_along(LM_OP_MATMUL, a, one_matrix ? last : last - 1, lane, LUMET_FLOAT64);
    recipe.inputs[1] = b;
    recipe.whole = one_matrix ? 2 : 0;
    recipe.parameters.along.length = one_matrix ? 1 : a->dims[last - 1]; /* rows in a slab */
    recipe.parameters.along.extent = a->dims[last];
    recipe.parameters.along.inner = shape.sizes[last];
    return lm_make(context, &recipe, LUMET_FLOAT64, shape.rank, shape.sizes);
}

/* `x` with the leading axes of `shape`, which has `rank` axes, and its own last two. */
static lm_tensor *stretch_matrices(lm_context *context, lm_tensor *x, lm_shape shape) {
    lm_shape padded = shape;
    for (int axis = 0, missing = shape.rank - x->view.rank; axis < shape.rank; axis++) {
        padded.sizes[axis] = axis < missing ? 1 : x->dims[axis - missing];
        if (axis >= shape.rank - 2)
            shape.sizes[axis] = padded.sizes[axis];
    }
    return lm_broadcast(context, lm_reshape(context, x, padded.rank, padded.sizes), shape.rank,
                        shape.sizes);
}

/* Finds the leading axes to which two stacks stretch. One matrix or vector suits any stack. */
static bool stacks_fit(const lm_tensor *a, const lm_tensor *b, lm_shape *shape) {
    const int a_rank = a->view.rank, b_rank = b->view.rank;
    bool fits = a_rank <= 2 || b_rank <= 2 || a_rank == b_rank;
    *shape = lm_shape_of(a_rank > b_rank ? &a->view : &b->view);
    for (int axis = 0; fits && a_rank == b_rank && axis < a_rank - 2; axis++) {
        fits = a->dims[axis] == b->dims[axis] || a->dims[axis] == 1 || b->dims[axis] == 1;
        shape->sizes[axis] = a->dims[axis] == 1 ? b->dims[axis] : a->dims[axis];
    }
    return fits;
}

lm_tensor *lm_matmul(lm_context *context, lm_tensor *a, lm_tensor *b) {
    if (!a || !b)
        return NULL;
    const int a_rank = a->view.rank, b_rank = b->view.rank;
    lm_shape shape;
    if (a_rank == 0 || b_rank == 0 || a->dims[a_rank - 1] != b->dims[lm_max(b_rank - 2, 0)] ||
        !stacks_fit(a, b, &shape))
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "shapes %s and %s cannot be multiplied: (n, k) goes with (k, m), after "
                         "any leading axes",
                         LM_SHAPE_TEXT(a->view), LM_SHAPE_TEXT(b->view));
    if (a_rank == 1)
        a = lm_reshape(context, a, 2, (int64_t[]){1, a->count});
    if (b_rank == 1)
        b = lm_reshape(context, b, 2, (int64_t[]){b->count, 1});
    if (a && b && b_rank > 2) {
        a = stretch_matrices(context, a, shape);
        b = stretch_matrices(context, b, shape);
    }
    lm_tensor *product = multiply_matrices(context, a, b);
    if (!product)
        return NULL;
    shape.rank = 0; /* a vector's added axis goes again */
    for (int axis = 0, last = product->view.rank - 1; axis <= last; axis++)
        if (!(axis == last - 1 && a_rank == 1) && !(axis == last && b_rank == 1))
            shape.sizes[shape.rank++] = product->dims[axis];
    return lm_reshape(context, product, shape.rank, shape.sizes);
}

lm_tensor *lm_correlate(lm_context *context, lm_tensor *x, lm_tensor *taps, int axis) {
    if (!x || !taps)
        return NULL;
    if (taps->view.rank != 1 || taps->count == 0)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "the taps must be a list of one number or more, not shape %s",
                         LM_SHAPE_TEXT(taps->view));
    const lumet_dtype dtype = lm_arithmetic_dtype(context, x, taps);
    lm_recipe recipe = lm_recipe_along(LM_OP_CORRELATE, x, axis, dtype, dtype);
    recipe.inputs[1] = taps;
    recipe.whole = 2;
    recipe.parameters.along.length = lm_max(0, x->dims[axis] - taps->count + 1);
    return lm_make_along(context, &recipe, dtype);
}

static bool check_square(lm_context *context, const lm_tensor *x) {
    const int last = x->view.rank - 1;
    return (last >= 1 && x->dims[last] == x->dims[last - 1]) ||
           LM_FAIL(&context->error, LUMET_ESHAPE, "a square matrix is needed, not shape %s",
                   LM_SHAPE_TEXT(x->view));
}

lm_tensor *lm_eigh(lm_context *context, lm_tensor *x, bool with_vectors) {
    if (!x || !check_square(context, x))
        return NULL;
    const int last = x->view.rank - 1;
    lm_recipe recipe = lm_recipe_along(LM_OP_EIGH, x, last - 1, LUMET_FLOAT64, LUMET_FLOAT64);
    with_vectors |= lm_is_tracked(context, x); /* the gradient needs them */
    recipe.parameters.along.length = 1 + with_vectors * x->dims[last];
    return lm_make_along(context, &recipe, LUMET_FLOAT64);
}

lm_tensor *lm_solve(lm_context *context, lm_tensor *a, lm_tensor *b) {
    if (!a || !b || !check_square(context, a))
        return NULL;
    const int b_rank = b->view.rank;
    lm_shape shape;
    if (b_rank == 0 || a->dims[a->view.rank - 1] != b->dims[lm_max(b_rank - 2, 0)] ||
        !stacks_fit(a, b, &shape))
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "shapes %s and %s are no linear system: (n, n) goes with (n) or (n, m), "
                         "after any leading axes",
                         LM_SHAPE_TEXT(a->view), LM_SHAPE_TEXT(b->view));
    if (b_rank == 1 && !(b = lm_reshape(context, b, 2, (int64_t[]){b->count, 1})))
        return NULL;
    if (!(a = stretch_matrices(context, a, shape)) || !(b = stretch_matrices(context, b, shape)))
        return NULL;
    lm_recipe recipe =
        lm_recipe_along(LM_OP_SOLVE, a, shape.rank - 2, LUMET_FLOAT64, LUMET_FLOAT64);
    recipe.inputs[1] = b;
    recipe.parameters.along.inner = b->dims[shape.rank - 1];
    lm_tensor *x = lm_make(context, &recipe, LUMET_FLOAT64, shape.rank, b->dims);
    return lm_reshape(context, x, shape.rank - (b_rank == 1), b->dims);
}

lm_tensor *lm_cholesky(lm_context *context, lm_tensor *x) {
    if (!x || !check_square(context, x))
        return NULL;
    const lm_recipe recipe =
        lm_recipe_along(LM_OP_CHOLESKY, x, x->view.rank - 2, LUMET_FLOAT64, LUMET_FLOAT64);
    return lm_make_along(context, &recipe, LUMET_FLOAT64);
}
