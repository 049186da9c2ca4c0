/* Choosing elements by position, class id or mask, and adding at positions. */
#include "graph/build.h"

#include "graph/evaluate.h"
#include "graph/make.h"
#include "graph/ranges.h"
#include "graph/read.h"
#include "ops/sieve.h"

#include <inttypes.h>
#include <math.h>

/* Counting by id makes a slot for every id up to the greatest. */
static const int64_t most_segments = INT64_C(1) << 28;

static int64_t first_outside(const int64_t *values, int64_t count, int64_t lowest,
                             int64_t highest) {
    uint64_t signs = 0; /* no branch and no comparison, so that this vectorises anywhere */
    for (int64_t i = 0; i < count; i++)
        signs |=
            ((uint64_t)values[i] - (uint64_t)lowest) | ((uint64_t)highest - (uint64_t)values[i]);
    for (int64_t i = 0; signs >> 63 && i < count; i++)
        if (values[i] < lowest || values[i] > highest)
            return i;
    return -1;
}

static int64_t first_unfit(const double *values, int64_t count, int64_t lowest, int64_t highest) {
    for (int64_t i = 0; i < count; i++)
        if (!(values[i] >= (double)lowest && values[i] <= (double)highest) ||
            values[i] != (double)(int64_t)values[i])
            return i;
    return -1;
}

lm_tensor *lm_check_positions(lm_context *context, lm_tensor *given, int64_t extent,
                              lm_position_kind kind) {
    if (!given)
        return NULL;
    const bool whole = !lm_is_float(given->view.dtype) && given->view.dtype != LUMET_UINT64;
    lm_tensor *dense =
        lm_dense(context, lm_detach(context, given), whole ? LUMET_INT64 : LUMET_FLOAT64);
    if (!dense)
        return NULL;
    const int64_t lowest = kind == LM_POSITIONS ? -extent : 0;
    const int64_t bad = whole ? first_outside(dense->view.data, dense->count, lowest, extent - 1)
                              : first_unfit(dense->view.data, dense->count, lowest, extent - 1);
    if (bad < 0)
        return lm_dense(context, dense, LUMET_INT64);
    const bool large =
        extent == most_segments && lm_read_real(context, dense, bad) >= (double)extent;
    return LM_REFUSE(
        context, LUMET_EVALUE, "%s %s%s is not a whole number from %" PRId64 " to %" PRId64 "%s",
        kind == LM_POSITIONS ? "position" : "class id",
        lm_describe_element(context->kernels, &dense->view, bad).text,
        lm_describe_place(context, dense, bad).text, lowest, extent - 1,
        large ? "; renumber large ids first, with ids:unique():searchsorted(ids)" : "");
}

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

/* Sound labels are left as they are, which takes no memory. */
static lm_tensor *check_labels(lm_context *context, lm_tensor *labels, int64_t classes) {
    lm_tensor *ids = lm_detach(context, labels);
    return ids && lm_are_class_ids(context, ids, classes)
               ? ids
               : lm_check_positions(context, ids, classes, LM_CLASS_IDS);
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
    const lm_recipe recipe = gathering(x, check_labels(context, labels, x->dims[axis]), axis, 1);
    return lm_make(context, &recipe, x->view.dtype, dropped.rank, dropped.sizes);
}

/* `values` with the leading axes that `keys` spans made one. */
static lm_tensor *rows_by(lm_context *context, lm_tensor *values, const lm_tensor *keys,
                          const char *what) {
    if (!values || !keys)
        return NULL;
    const int spanned = keys->view.rank;
    if (spanned == 0 || spanned > values->view.rank ||
        !lm_same_shape(&keys->view, &(lumet_view){.rank = spanned, .shape = values->dims}))
        return LM_REFUSE(
            context, LUMET_ESHAPE,
            "%s of shape %s must match the leading axes of the values, which have shape %s", what,
            LM_SHAPE_TEXT(keys->view), LM_SHAPE_TEXT(values->view));
    lm_shape shape = {1, {keys->count}};
    for (int axis = spanned; axis < values->view.rank; axis++)
        shape.sizes[shape.rank++] = values->dims[axis];
    return lm_reshape(context, values, shape.rank, shape.sizes);
}

lm_tensor *lm_filter(lm_context *context, lm_tensor *x, lm_tensor *mask) {
    lm_tensor *rows = rows_by(context, x, mask, "a mask");
    mask = rows ? lm_dense(context, lm_cast(context, mask, LUMET_BOOL), LUMET_BOOL) : NULL;
    if (!mask)
        return NULL;
    lm_sieve sieve;
    const int64_t kept = lm_measure_sieve(&sieve, mask->view.data, mask->count, context->threads),
                  size = lm_dtype_size(rows->view.dtype);
    if (kept == mask->count)
        return rows;
    const bool at_once = rows->view.rank == 1 && rows->view.data && lm_is_dense(&rows->view) &&
                         size >= 4 && !rows->tape && !context->site;
    lm_tensor *chosen = lm_readable(context, rows)
                            ? lm_empty(context, at_once ? rows->view.dtype : LUMET_INT64, 1, &kept)
                            : NULL;
    if (chosen)
        lm_sift(&sieve, at_once ? size : 0, rows->view.data, chosen->view.data, context->threads);
    return at_once ? chosen : lm_take(context, rows, chosen, 0);
}

lm_tensor *lm_segment_sum(lm_context *context, lm_tensor *values, lm_tensor *ids,
                          int64_t segments) {
    lm_tensor *rows = rows_by(context, values, ids, "ids");
    ids = rows ? lm_check_positions(context, ids, segments < 0 ? most_segments : segments,
                                    LM_CLASS_IDS)
               : NULL;
    if (!ids)
        return NULL;
    lm_shape shape = lm_shape_of(&rows->view);
    shape.sizes[0] = lm_max(segments, 0);
    for (int64_t i = 0; segments < 0 && i < ids->count; i++)
        shape.sizes[0] = lm_max(shape.sizes[0], ((const int64_t *)ids->view.data)[i] + 1);
    lm_tensor *zeros = lm_full(context, LUMET_FLOAT64, shape.rank, shape.sizes, 0);
    return lm_add_taken(context, zeros, rows, lm_reshape(context, ids, 1, &ids->count), 0);
}
