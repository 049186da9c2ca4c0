/* The dominance count. It needs all of its inputs at once, so it is computed as it is built. */
#include "exec/eager/eager.h"

#include "graph/build.h"
#include "kernels/plain/dominance.h"

static lm_tensor *dense_ranks(lm_context *context, lm_tensor *x) {
    return lm_dense(context, lm_rank(context, lm_detach(context, x), 0), LUMET_FLOAT64);
}

lm_tensor *lm_count_dominated(lm_context *context, lm_tensor *x, lm_tensor *y, lm_tensor *weights) {
    const lm_tensor *other = weights && lm_same_shape(&x->view, &y->view) ? weights : y;
    if (x->view.rank != 1 || !lm_same_shape(&x->view, &other->view))
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "x, y and any weights must have one axis of one length, not %s and %s",
                         LM_SHAPE_TEXT(x->view), LM_SHAPE_TEXT(other->view));
    if (weights && !(weights = lm_dense(context, lm_detach(context, weights), LUMET_FLOAT64)))
        return NULL;
    const lm_tensor *x_ranks = dense_ranks(context, x),
                    *y_ranks = x_ranks ? dense_ranks(context, y) : NULL;
    if (!y_ranks)
        return NULL;
    lm_tensor *links = lm_empty(context, LUMET_INT64, 2, (int64_t[]){2, x->count}),
              *tree = lm_empty(context, LUMET_FLOAT64, 1, &x->count),
              *totals = lm_empty(context, LUMET_FLOAT64, 1, &x->count);
    if (!links || !tree || !totals)
        return NULL;
    const lm_ranked_points points = {x->count, x_ranks->view.data, y_ranks->view.data,
                                     weights ? weights->view.data : NULL};
    lm_count_dominated_block(points, (int64_t *)links->view.data, (double *)tree->view.data,
                             (double *)totals->view.data);
    return totals;
}
