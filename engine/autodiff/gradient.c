#include "autodiff/gradient.h"

#include "autodiff/scaled.h"
#include "exec/nan_tracing.h"
#include "graph/build.h"

#include <string.h>

static const uint32_t waiting = UINT32_MAX; /* in `tape_slot`, while its inputs are listed */

/* What is listed first is differentiated last. A pick can then add its few terms to the gradient
 * that the others have made, and needs no zeros of its own. */
static lm_tensor *unlisted_input(const lm_tensor *node) {
    lm_tensor *first = NULL;
    for (int i = 0; i < 3; i++) {
        lm_tensor *input = node->recipe.inputs[i];
        if (!lm_flows_to(node, i) || input->tape_slot != 0)
            continue;
        if (input->recipe.op == LM_OP_GATHER)
            return input;
        first = first ? first : input;
    }
    return first;
}

/* A tape may be millions of nodes deep, so the path is kept on the heap. */
bool lm_list_tape(lm_context *context, lm_tensor *output, lm_tensor_list *nodes) {
    lm_tensor_list path = {0};
    bool ok = true;
    for (lm_tensor *next = output->tape ? output : NULL; ok && (next || path.count > 0);) {
        if (next && (ok = LM_LIST_ROOM(&context->heap, path))) {
            next->tape_slot = waiting;
            path.items[path.count++] = next;
        } else if (!next && (ok = LM_LIST_ROOM(&context->heap, *nodes))) {
            lm_tensor *done = nodes->items[nodes->count++] = lm_retain(path.items[--path.count]);
            done->tape_slot = (uint32_t)nodes->count;
        }
        next = path.count > 0 ? unlisted_input(path.items[path.count - 1]) : NULL;
    }
    while (path.count > 0)
        path.items[--path.count]->tape_slot = 0;
    LM_LIST_FREE(&context->heap, path);
    return ok;
}

void lm_forget_tape(lm_context *context, lm_tensor_list *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        nodes->items[i]->tape_slot = 0;
        lm_release(context, nodes->items[i]);
    }
    LM_LIST_FREE(&context->heap, *nodes);
}

/* Loans end at once, so that a total held only here can be added to in place. */
static bool pass_on(lm_context *context, lm_tensor *node, lm_scaled *totals) {
    const lm_scaled gradient = totals[node->tape_slot - 1];
    for (int i = 0; i < 3; i++) {
        if (!lm_flows_to(node, i))
            continue;
        const lm_tensor *input = node->recipe.inputs[i];
        lm_scaled *total = &totals[input->tape_slot - 1];
        const size_t mark = context->temporaries.count;
        lm_scaled sum = *total;
        if (node->count > 0 && input->count > 0)
            sum = lm_apply_scaled_rule(context, node, i, gradient, sum);
        else if (!sum.terms)
            sum = lm_unscaled(lm_full(context, lm_real_dtype(input->view.dtype), input->view.rank,
                                      input->dims, 0));
        lm_retain(sum.terms);
        lm_release(context, total->terms);
        *total = sum;
        lm_drain(context, mark);
        if (!sum.terms)
            return false;
    }
    return true;
}

static bool is_among(const lm_tensor *node, size_t count, lm_tensor *const *sources) {
    for (size_t i = 0; i < count; i++)
        if (sources[i] == node)
            return true;
    return false;
}

static bool propagate(lm_context *context, const lm_tensor_list *nodes, lm_scaled *totals,
                      size_t count, lm_tensor *const *sources) {
    for (size_t i = nodes->count; i-- > 0;) {
        lm_tensor *node = nodes->items[i];
        if (context->site)
            context->site = node->site | LM_DERIVATIVE_SITE;
        if (!pass_on(context, node, totals))
            return false;
        if (!is_among(node, count, sources)) {
            lm_release(context, totals[i].terms);
            totals[i].terms = NULL;
        }
    }
    return true;
}

bool lm_backward(lm_context *context, lm_tensor *output, lm_tensor *seed, bool again, size_t count,
                 lm_tensor *const *sources, lm_tensor **gradients) {
    memset((void *)gradients, 0, count * sizeof(lm_tensor *));
    if (!output || !seed || !output->tape)
        return output && seed;
    const uint64_t tape = context->tape;
    const uint32_t site = context->site;
    context->tape = again ? output->tape : 0;
    lm_tensor_list nodes = {0};
    bool ok = lm_list_tape(context, output, &nodes);
    const size_t bytes = nodes.count * sizeof(lm_scaled);
    lm_scaled *totals = ok ? lm_allocate(&context->heap, bytes) : NULL;
    if (totals) {
        memset(totals, 0, bytes);
        totals[nodes.count - 1] =
            lm_unscaled(lm_retain(lm_cast(context, seed, lm_real_dtype(output->view.dtype))));
    }
    ok = totals && totals[nodes.count - 1].terms &&
         propagate(context, &nodes, totals, count, sources);
    for (size_t i = 0; ok && i < count; i++) {
        if (!sources[i]->tape_slot)
            continue;
        gradients[i] =
            lm_temporary(context, lm_multiply_out(context, totals[sources[i]->tape_slot - 1]));
        ok = gradients[i] != NULL;
    }
    for (size_t i = 0; totals && i < nodes.count; i++)
        lm_release(context, totals[i].terms);
    lm_free(&context->heap, totals, bytes);
    lm_forget_tape(context, &nodes);
    context->tape = tape;
    context->site = site;
    return ok;
}
