#include "graph/build.h"
#include "graph/evaluate.h"
#include "graph/gradient.h"

#include <inttypes.h>

/* In elements visited, counting a node as some hundreds: about a minute's work. */
static const double most_work = 3e10, node_work = 300;

typedef struct structure {
    int64_t parts; /* that do not affect each other */
    double work;   /* of one pass backwards */
} structure;

static bool examine(lm_context *context, lm_tensor *gradient, structure *found) {
    lm_tensor_list nodes = {0};
    const bool ok = lm_list_tape(context, gradient, &nodes);
    *found = (structure){gradient->count, 0};
    for (size_t i = 0; ok && i < nodes.count; i++) {
        const lm_tensor *node = nodes.items[i];
        found->work += (double)node->count + node_work;
        for (int input = 0; input < 3; input++)
            if (lm_flows_to(node, input))
                found->parts =
                    node->recipe.whole >> input & 1 ? 1 : lm_gcd(found->parts, node->recipe.slabs);
    }
    lm_forget_tape(context, &nodes);
    return ok;
}

/* Fills one column of the diagonal, seen as (parts, width), for all parts at once. */
static bool fill_column(lm_context *context, lm_tensor *gradient, lm_tensor *source,
                        const int64_t *shape, int64_t column, const lumet_view *diagonal) {
    lm_tensor *chosen =
        LM_MAP(context, eq, lm_iota(context, 2, shape, 1), lm_integer(context, column));
    lm_tensor *response;
    if (!lm_backward(context, gradient,
                     lm_reshape(context, chosen, source->view.rank, source->dims), false, 1,
                     &source, &response))
        return false;
    const lumet_view into = {(char *)diagonal->data + column * lm_dtype_size(diagonal->dtype),
                             diagonal->dtype, 1, &shape[0], &shape[1]};
    response = response ? lm_select(context, lm_reshape(context, response, 2, shape), 1, column)
                        : lm_full(context, diagonal->dtype, 1, shape, 0);
    return lm_evaluate(context, &(lm_request){response, &into}, 1);
}

lm_tensor *lm_jacobian_diagonal(lm_context *context, lm_tensor *gradient, lm_tensor *source) {
    const lumet_dtype dtype = lm_real_dtype(source->view.dtype);
    if (!lm_same_shape(&gradient->view, &source->view))
        return LM_REFUSE(context, LUMET_ESHAPE, "the gradient has shape %s, but its input %s",
                         LM_SHAPE_TEXT(gradient->view), LM_SHAPE_TEXT(source->view));
    if (source->count == 0 || !gradient->tape)
        return lm_full(context, dtype, source->view.rank, source->dims, 0);
    structure found;
    if (!examine(context, gradient, &found))
        return NULL;
    const int64_t shape[] = {found.parts, source->count / found.parts};
    lm_tensor *result;
    if (shape[1] == 1) {
        lm_tensor *ones = lm_full(context, dtype, source->view.rank, source->dims, 1);
        if (!lm_backward(context, gradient, ones, false, 1, &source, &result))
            return NULL;
        return result ? result : lm_full(context, dtype, source->view.rank, source->dims, 0);
    }
    if ((double)(shape[1] - 1) * found.work > most_work && shape[1] > 32)
        return LM_REFUSE(context, LUMET_EVALUE,
                         "%" PRId64
                         " values of y_pred affect each other, and the exact Hessian would "
                         "take a pass for each; use a smaller batch, or give the loss a `hessian` "
                         "hook or constant",
                         shape[1]);
    result = lm_empty(context, dtype, source->view.rank, source->dims);
    const size_t mark = context->lent.count;
    for (int64_t column = 0; result && column < shape[1]; column++) {
        if (!fill_column(context, gradient, source, shape, column, &result->view))
            result = NULL;
        lm_drain(context, mark);
    }
    return result;
}
