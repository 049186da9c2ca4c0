/* Operations that rearrange elements without changing them. On a computed tensor they are free. */
#include "graph/build.h"

#include "graph/make.h"

#include <inttypes.h>

bool lm_check_axis(lm_context *context, const lm_tensor *x, int64_t given, int *axis) {
    const int rank = x->view.rank;
    if (given < -rank || given >= rank)
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "shape %s has no axis %" PRId64 "; axes count from 0, or from -1 at the end",
                       LM_SHAPE_TEXT(x->view), given);
    *axis = (int)(given < 0 ? given + rank : given);
    return true;
}

static lm_recipe rearranging(lm_op op, lm_tensor *x) {
    const uint8_t dtype = (uint8_t)lm_held_as(x);
    return (lm_recipe){.inputs = {x},
                       .op = (uint8_t)op,
                       .slabs = x->count,
                       .computed_as = dtype,
                       .reads_as = {dtype}};
}

static bool has_shape(const lm_tensor *x, int rank, const int64_t *shape) {
    return lm_same_shape(&x->view, &(lumet_view){.rank = rank, .shape = shape});
}

lm_tensor *lm_reshape(lm_context *context, lm_tensor *x, int rank, const int64_t *shape) {
    if (!x || has_shape(x, rank, shape))
        return x;
    if (lm_checked_count(rank, shape) != x->count)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "shape %s cannot become %s: it has %" PRId64 " elements",
                         LM_SHAPE_TEXT(x->view), lm_describe_shape(rank, shape).text, x->count);
    const lm_recipe recipe = rearranging(LM_OP_RESHAPE, x);
    return lm_make(context, &recipe, x->view.dtype, rank, shape);
}

static lm_tensor *untracked_twin(lm_context *context, lm_tensor *x) {
    const uint64_t tape = context->tape;
    context->tape = 0;
    const lm_recipe recipe = rearranging(LM_OP_RESHAPE, x);
    lm_tensor *twin = lm_make(context, &recipe, x->view.dtype, x->view.rank, x->dims);
    context->tape = tape;
    return twin;
}

lm_tensor *lm_detach(lm_context *context, lm_tensor *x) {
    return x && x->tape ? untracked_twin(context, x) : x;
}

lm_tensor *lm_watch(lm_context *context, lm_tensor *x) {
    if (!x)
        return NULL;
    if (x->is_borrowed && x->recipe.op == LM_OP_VALUE && x->tape == 0 &&
        context->depth == 1) { /* made for this batch alone */
        x->tape = context->tape;
        return x;
    }
    lm_recipe recipe = rearranging(LM_OP_RESHAPE, x);
    recipe.parameters.words[0] = ++context->serial; /* shared with no other expression */
    lm_tensor *start = lm_make(context, &recipe, x->view.dtype, x->view.rank, x->dims);
    if (start)
        start->tape = context->tape;
    return start;
}

lm_window lm_whole_window(const lm_tensor *x) {
    lm_window window = {0};
    for (int axis = 0; axis < x->view.rank; axis++) {
        window.source[axis] = (int8_t)axis;
        window.step[axis] = 1;
    }
    return window;
}

/* The leading axes that a window leaves alone. */
static int64_t window_slabs(const lm_tensor *whole, const lm_window *window, int rank,
                            const int64_t *shape) {
    int kept = 0;
    while (kept < rank && kept < whole->view.rank && shape[kept] == whole->dims[kept] &&
           (shape[kept] == 1 || (window->source[kept] == kept && window->step[kept] == 1)))
        kept++;
    return lm_product(shape, 0, kept);
}

/* `outer` looks at the window `inner`; this looks at the same elements of inner's whole. */
static lm_window compose(const lm_tensor *inner, lm_window outer, int rank) {
    const lm_window *first = &inner->recipe.parameters.window;
    const lumet_view *whole = &inner->recipe.inputs[0]->view;
    int64_t strides[LUMET_MAX_RANK] = {0};
    lm_dense_strides(whole->rank, whole->shape, strides);
    lm_window both = {.offset = first->offset};
    for (int axis = inner->view.rank - 1; axis >= 0; axis--) {
        both.offset +=
            outer.offset % inner->dims[axis] * first->step[axis] * strides[first->source[axis]];
        outer.offset /= inner->dims[axis];
    }
    for (int axis = 0; axis < rank; axis++) {
        both.source[axis] = first->source[outer.source[axis]];
        both.step[axis] = (int8_t)(first->step[outer.source[axis]] * outer.step[axis]);
    }
    return both;
}

lm_tensor *lm_window_of(lm_context *context, lm_tensor *x, lm_window window, int rank,
                        const int64_t *shape) {
    if (!x)
        return NULL;
    const int64_t count = lm_checked_count(rank, shape);
    lm_tensor *whole = x->recipe.op == LM_OP_WINDOW ? x->recipe.inputs[0] : NULL;
    /* Going straight to the whole keeps the gradient of x[i][j] as cheap as that of one element. */
    if (whole && count > 0 && whole->tape == x->tape && (whole->view.data || !x->view.data)) {
        window = compose(x, window, rank);
        x = whole;
    }
    lm_recipe recipe = rearranging(LM_OP_WINDOW, x);
    recipe.parameters.window = window;
    recipe.slabs = count > 0 ? window_slabs(x, &window, rank, shape) : 0;
    if (count > 0 && recipe.slabs == count && has_shape(x, rank, shape)) /* all of it, in order */
        return x;
    return lm_make(context, &recipe, x->view.dtype, rank, shape);
}

lm_tensor *lm_add_window(lm_context *context, lm_tensor *base, lm_tensor *term, lm_window window) {
    if (!base || !term)
        return NULL;
    const uint8_t dtype = (uint8_t)base->view.dtype;
    lm_recipe recipe = {.inputs = {base, term},
                        .op = LM_OP_ADD_WINDOW,
                        .computed_as = dtype,
                        .reads_as = {dtype, dtype},
                        .slabs = window_slabs(base, &window, term->view.rank, term->dims)};
    recipe.parameters.window = window;
    return lm_make(context, &recipe, base->view.dtype, base->view.rank, base->dims);
}

lm_tensor *lm_add_part(lm_context *context, lm_tensor *whole, lm_tensor *part, int axis,
                       int64_t start) {
    if (!whole)
        return NULL;
    lm_window window = lm_whole_window(whole);
    window.offset = start * lm_product(whole->dims, axis + 1, whole->view.rank);
    return lm_add_window(context, whole, part, window);
}

lm_tensor *lm_pad(lm_context *context, lm_tensor *x, int axis, int64_t before, int64_t after) {
    if (!x)
        return NULL;
    lm_shape shape = lm_shape_of(&x->view);
    shape.sizes[axis] += before + after;
    return lm_add_part(context,
                       lm_full(context, lm_real_dtype(x->view.dtype), shape.rank, shape.sizes, 0),
                       x, axis, before);
}

lm_tensor *lm_broadcast(lm_context *context, lm_tensor *x, int rank, const int64_t *shape) {
    if (!x || has_shape(x, rank, shape))
        return x;
    lm_window window = lm_whole_window(x);
    for (int axis = 0; axis < x->view.rank; axis++)
        window.step[axis] = (int8_t)(x->dims[axis] != 1);
    return lm_window_of(context, x, window, rank, shape);
}

lm_tensor *lm_line_up(lm_context *context, lm_tensor *x, const lm_tensor *values,
                      const char *what) {
    if (!x || !values)
        return NULL;
    int64_t shape[LUMET_MAX_RANK];
    for (int axis = 0; axis < LUMET_MAX_RANK; axis++) {
        shape[axis] = axis < x->view.rank ? x->dims[axis] : 1;
        const bool stretches = shape[axis] == 1 && (axis > 0 || x->view.rank == 0);
        if (!stretches && shape[axis] != (axis < values->view.rank ? values->dims[axis] : 1))
            return LM_REFUSE(context, LUMET_ESHAPE,
                             "%s of shape %s must line up with the leading axes of the values, "
                             "which have shape %s",
                             what, LM_SHAPE_TEXT(x->view), LM_SHAPE_TEXT(values->view));
    }
    return x->view.rank == 0 ? x : lm_reshape(context, x, values->view.rank, shape);
}

lm_tensor *lm_slice(lm_context *context, lm_tensor *x, int axis, int64_t start, int64_t length) {
    if (!x || length == x->dims[axis])
        return x;
    lm_window window = lm_whole_window(x);
    window.offset = start * lm_product(x->dims, axis + 1, x->view.rank);
    lm_shape shape = lm_shape_of(&x->view);
    shape.sizes[axis] = length;
    return lm_window_of(context, x, window, shape.rank, shape.sizes);
}

int lm_first_repeating_axis(const lm_tensor *x) {
    int first = x->view.rank;
    for (; first > 0 && (x->view.data || x->recipe.op == LM_OP_WINDOW); first--) {
        const int64_t step =
            x->view.data ? x->view.strides[first - 1] : x->recipe.parameters.window.step[first - 1];
        if (step != 0 && x->dims[first - 1] != 1)
            break;
    }
    return first;
}

lm_tensor *lm_first_along(lm_context *context, lm_tensor *x, int first) {
    lm_shape shape = lm_shape_of(&x->view);
    for (int axis = first; axis < shape.rank; axis++)
        shape.sizes[axis] = 1;
    const uint64_t tape = context->tape;
    context->tape = x->tape; /* so that a window of a window becomes one */
    x = lm_window_of(context, x, lm_whole_window(x), shape.rank, shape.sizes);
    context->tape = tape;
    return x;
}

lm_tensor *lm_select(lm_context *context, lm_tensor *x, int axis, int64_t position) {
    if (!x)
        return NULL;
    lm_window window = {.offset = position * lm_product(x->dims, axis + 1, x->view.rank)};
    lm_shape shape = {.rank = x->view.rank - 1};
    for (int i = 0; i < shape.rank; i++) {
        window.source[i] = (int8_t)(i + (i >= axis));
        window.step[i] = 1;
        shape.sizes[i] = x->dims[window.source[i]];
    }
    return lm_window_of(context, x, window, shape.rank, shape.sizes);
}

lm_tensor *lm_flip(lm_context *context, lm_tensor *x, int axis) {
    if (!x || x->count == 0)
        return x;
    lm_window window = lm_whole_window(x);
    window.offset = (x->dims[axis] - 1) * lm_product(x->dims, axis + 1, x->view.rank);
    window.step[axis] = -1;
    return lm_window_of(context, x, window, x->view.rank, x->dims);
}

lm_tensor *lm_permute(lm_context *context, lm_tensor *x, const int *sources) {
    if (!x)
        return NULL;
    lm_window window = lm_whole_window(x);
    int64_t shape[LUMET_MAX_RANK];
    bool moved = false;
    for (int axis = 0; axis < x->view.rank; axis++) {
        window.source[axis] = (int8_t)sources[axis];
        shape[axis] = x->dims[sources[axis]];
        moved |= sources[axis] != axis;
    }
    return moved ? lm_window_of(context, x, window, x->view.rank, shape) : x;
}

bool lm_is_transposition(const lm_tensor *x) {
    const lm_tensor *whole = x->recipe.op == LM_OP_WINDOW ? x->recipe.inputs[0] : NULL;
    if (!whole || whole->count != x->count || whole->view.rank != x->view.rank)
        return false;
    unsigned sources = 0;
    for (int axis = 0; axis < x->view.rank; axis++)
        if (x->recipe.parameters.window.step[axis] == 1)
            sources |= 1U << x->recipe.parameters.window.source[axis];
    return sources == lm_all_axes(x);
}

lm_tensor *lm_before_transposing(lm_tensor *x) {
    return !x->view.data && lm_is_transposition(x) ? x->recipe.inputs[0] : x;
}

lm_tensor *lm_swap_last_axes(lm_context *context, lm_tensor *x) {
    if (!x)
        return NULL;
    const int last = x->view.rank - 1;
    int sources[LUMET_MAX_RANK] = {0};
    for (int axis = 0; axis <= last; axis++)
        sources[axis] = axis < last - 1 ? axis : 2 * last - 1 - axis;
    return lm_permute(context, x, sources);
}
