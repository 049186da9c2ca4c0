/* Operations on rows whose result has a shape that the values decide. */
#include "exec/eager/eager.h"

#include "graph/build.h"
#include "graph/rewrites.h"
#include "kernels/plain/compaction.h"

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
    lm_compaction compaction;
    const int64_t kept = lm_plan_compaction(&compaction, mask->view.data, mask->count,
                                            context->threads),
                  size = lm_dtype_size(rows->view.dtype);
    if (kept == mask->count)
        return rows;
    const bool at_once = rows->view.rank == 1 && rows->view.data && lm_is_dense(&rows->view) &&
                         size >= 4 && !rows->tape && LM_IS_ON(context, direct_copies);
    lm_tensor *chosen = lm_readable(context, rows)
                            ? lm_empty(context, at_once ? rows->view.dtype : LUMET_INT64, 1, &kept)
                            : NULL;
    if (chosen)
        lm_compact(&compaction, at_once ? size : 0, rows->view.data, chosen->view.data,
                   context->threads);
    return at_once ? chosen : lm_take(context, rows, chosen, 0);
}

lm_tensor *lm_segment_sum(lm_context *context, lm_tensor *values, lm_tensor *ids,
                          int64_t segments) {
    lm_tensor *rows = rows_by(context, values, ids, "ids");
    ids = rows ? lm_check_positions(context, ids, segments < 0 ? LM_MOST_SEGMENTS : segments,
                                    LM_CLASS_IDS)
               : NULL;
    const bool is_left = ids && segments >= 0 && lm_is_left_to_host(context, ids);
    if (!is_left && !(ids = lm_dense(context, ids, LUMET_INT64)))
        return NULL;
    lm_shape shape = lm_shape_of(&rows->view);
    shape.sizes[0] = lm_max(segments, 0);
    for (int64_t i = 0; segments < 0 && i < ids->count; i++)
        shape.sizes[0] = lm_max(shape.sizes[0], ((const int64_t *)ids->view.data)[i] + 1);
    lm_tensor *zeros = lm_full(context, LUMET_FLOAT64, shape.rank, shape.sizes, 0);
    return lm_add_taken(context, zeros, rows, lm_reshape(context, ids, 1, &ids->count), 0);
}
