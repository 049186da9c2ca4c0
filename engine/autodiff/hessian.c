/* One pass backwards from the gradient gives the Hessian's diagonal at any set of elements that do
 * not interact. So it takes as many passes as the largest group that does has elements. */
#include "autodiff/gradient.h"
#include "autodiff/interaction.h"
#include "exec/evaluate.h"
#include "graph/build.h"

#include <inttypes.h>

/* In elements visited, counting a node as some hundreds: about a minute's work. */
static const double most_work = 3e10, node_work = 300;

/* Following the elements one by one costs about as much as this many passes. */
enum { FEW_PASSES = 32 };

typedef struct structure {
    int64_t passes;
    lm_tensor *colours; /* the pass of each element; NULL if they come in equal runs, in order */
    double work;        /* of one pass */
} structure;

/* Fills `moves`, since other inputs may be on the tape too. Gives the largest node's size. */
static int64_t measure(const lm_tensor_list *nodes, const lm_tensor *source, bool *moves,
                       structure *found) {
    int64_t parts = source->count, largest = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        const lm_tensor *node = nodes->items[i];
        moves[i] = node == source;
        for (int input = 0; input < 3; input++) {
            if (!lm_flows_to(node, input) || !moves[node->recipe.inputs[input]->tape_slot - 1])
                continue;
            moves[i] = true;
            parts = node->recipe.whole >> input & 1 ? 1 : lm_gcd(parts, node->recipe.slabs);
        }
        if (!moves[i])
            continue;
        const lm_tensor *visited =
            lm_adds_in_place(node->recipe.op) ? node->recipe.inputs[1] : node;
        found->work += (double)visited->count + node_work;
        largest = lm_max(largest, node->count);
    }
    found->passes = source->count / parts;
    return largest;
}

static bool examine(lm_context *context, lm_tensor *gradient, const lm_tensor *source,
                    structure *found) {
    lm_tensor_list nodes = {0};
    bool *moves =
        lm_list_tape(context, gradient, &nodes) ? lm_allocate(&context->heap, nodes.count) : NULL;
    bool ok = moves != NULL;
    if (ok && measure(&nodes, source, moves, found) <= LM_MOST_LABELLED &&
        found->passes > FEW_PASSES && found->passes > source->count / source->dims[0]) {
        found->colours = lm_colour_elements(context, &nodes, moves, source, &found->passes);
        ok = found->colours != NULL;
    }
    lm_free(&context->heap, moves, nodes.count);
    lm_forget_tape(context, &nodes);
    return ok;
}

/* How the chosen elements of the gradient, added up, change with each element of the source. */
static lm_tensor *response_of(lm_context *context, lm_tensor *gradient, lm_tensor *source,
                              lm_tensor *chosen) {
    lm_tensor *response;
    context->takes_curvature = true;
    const bool ok = lm_backward(context, gradient, chosen, false, 1, &source, &response);
    context->takes_curvature = false;
    if (!ok)
        return NULL;
    return response ? response
                    : lm_full(context, lm_real_dtype(source->view.dtype), source->view.rank,
                              source->dims, 0);
}

/* Fills one column of the diagonal, seen as (runs, width), for all runs at once. */
static bool fill_column(lm_context *context, lm_tensor *gradient, lm_tensor *source, int64_t width,
                        int64_t column, const lumet_view *diagonal) {
    const int64_t shape[] = {source->count / width, width};
    lm_tensor *chosen =
        LM_MAP(context, eq, lm_iota(context, 2, shape, 1), lm_integer(context, column));
    lm_tensor *response = response_of(context, gradient, source,
                                      lm_reshape(context, chosen, source->view.rank, source->dims));
    const lumet_view into = {(char *)diagonal->data + column * lm_dtype_size(diagonal->dtype),
                             diagonal->dtype, 1, &shape[0], &shape[1]};
    response = lm_select(context, lm_reshape(context, response, 2, shape), 1, column);
    return lm_evaluate(context, &(lm_request){response, &into}, 1);
}

static lm_tensor *by_columns(lm_context *context, lm_tensor *gradient, lm_tensor *source,
                             int64_t width) {
    lm_tensor *result =
        lm_empty(context, lm_real_dtype(source->view.dtype), source->view.rank, source->dims);
    const size_t mark = context->temporaries.count;
    for (int64_t column = 0; result && column < width; column++) {
        if (!fill_column(context, gradient, source, width, column, &result->view))
            result = NULL;
        lm_drain(context, mark);
    }
    return result;
}

static lm_tensor *by_colours(lm_context *context, lm_tensor *gradient, lm_tensor *source,
                             const structure *found) {
    lm_tensor *result = lm_number(context, 0);
    const size_t mark = context->temporaries.count;
    for (int64_t colour = 0; result && colour < found->passes; colour++) {
        lm_tensor *chosen = LM_MAP(context, eq, found->colours, lm_integer(context, colour));
        lm_tensor *response = lm_detach(context, response_of(context, gradient, source, chosen));
        lm_tensor *filled = LM_MAP(context, select, response, result, chosen);
        filled = lm_compute(context, filled) ? lm_retain(filled) : NULL;
        lm_drain(context, mark);
        result = lm_temporary(context, filled);
        lm_release(context, filled);
    }
    return result;
}

lm_tensor *lm_jacobian_diagonal(lm_context *context, lm_tensor *gradient, lm_tensor *source) {
    const lumet_dtype dtype = lm_real_dtype(source->view.dtype);
    if (!lm_same_shape(&gradient->view, &source->view))
        return LM_REFUSE(context, LUMET_ESHAPE, "the gradient has shape %s, but its input %s",
                         LM_SHAPE_TEXT(gradient->view), LM_SHAPE_TEXT(source->view));
    if (source->count == 0 || !gradient->tape)
        return lm_full(context, dtype, source->view.rank, source->dims, 0);
    structure found = {0};
    if (!examine(context, gradient, source, &found))
        return NULL;
    if (found.passes == 1)
        return response_of(context, gradient, source,
                           lm_full(context, dtype, source->view.rank, source->dims, 1));
    if ((double)(found.passes - 1) * found.work > most_work && found.passes > FEW_PASSES)
        return LM_REFUSE(context, LUMET_EVALUE,
                         "%" PRId64
                         " values of y_pred affect each other, and the exact Hessian would take a "
                         "pass for each; pair only the rows of one group, use a smaller batch, or "
                         "give the loss a `hessian` hook or constant",
                         found.passes);
    return found.colours ? by_colours(context, gradient, source, &found)
                         : by_columns(context, gradient, source, found.passes);
}
