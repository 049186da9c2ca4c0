/* Runs a plan: stage by stage, with the sinks of a stage grouped into as few passes as suit them.
 */
#include "exec/evaluate.h"

#include "exec/at_once.h"
#include "exec/pass.h"
#include "graph/views.h"

enum { SMALL_COPY = 4096 };

/* Sharing a pass must not force long rows on a sink that had short ones. */
static bool can_share(lm_tiling a, lm_tiling b) {
    return lm_row_width(lm_join_tilings(a, b)) <=
           lm_max(LM_NARROW_ROW, lm_min(lm_row_width(a), lm_row_width(b)));
}

static void retire(lm_context *context, lm_sink *sink) {
    lm_release(context, sink->node);
    sink->node = NULL;
}

/* Handles a sink that needs no pass, if it is one. */
static bool take_shortcut(lm_context *context, lm_sink *sink, bool *ok) {
    lm_tensor *node = sink->node;
    const bool known = node->view.data || lm_try_alias(context, node);
    if (sink->kind == LM_SINK_ALONE && lm_can_work_in_place(context, node, 1))
        *ok = lm_compute_at_once(context, node, true);
    else if (!known || sink->into)
        return false;
    retire(context, sink);
    return true;
}

static bool run_stage(lm_context *context, lm_sink *sinks, size_t count) {
    bool ok = true;
    for (size_t first = 0; ok && first < count; first++) {
        if (!sinks[first].node || take_shortcut(context, &sinks[first], &ok))
            continue;
        lm_sink *group[LM_MOST_SINKS] = {&sinks[first]};
        size_t size = 1;
        lm_tiling tiling = sinks[first].tiling;
        for (size_t i = first + 1; ok && i < count && i < first + LM_MOST_SINKS; i++) {
            if (sinks[i].node && !take_shortcut(context, &sinks[i], &ok) &&
                can_share(tiling, sinks[i].tiling)) {
                tiling = lm_join_tilings(tiling, sinks[i].tiling);
                group[size++] = &sinks[i];
            }
        }
        ok = ok && lm_run_pass(context, group, size, tiling);
        while (size > 0)
            retire(context, group[--size]);
    }
    return ok;
}

static bool is_trivial(const lm_request *request) {
    const lm_tensor *tensor = request->tensor;
    return tensor->view.data &&
           (!request->into || (tensor->count <= SMALL_COPY && lm_is_dense(request->into)));
}

static bool plan_and_run(lm_context *context, const lm_request *requests, size_t count) {
    lm_sink_list sinks = {0};
    bool ok = lm_plan(context, requests, count, &sinks);
    for (size_t first = 0, past = 0; ok && first < sinks.count; first = past) {
        while (past < sinks.count && sinks.items[past].stage == sinks.items[first].stage)
            past++;
        ok = run_stage(context, sinks.items + first, past - first);
    }
    for (size_t i = 0; i < sinks.count; i++)
        retire(context, &sinks.items[i]);
    LM_LIST_FREE(&context->heap, sinks);
    return ok;
}

bool lm_evaluate(lm_context *context, const lm_request *requests, size_t count) {
    bool trivial = true;
    for (size_t i = 0; i < count; i++) {
        if (!requests[i].tensor || !lm_readable(context, requests[i].tensor))
            return false;
        if (requests[i].tensor->is_symbolic) {
            context->lowering.has_read = true;
            return LM_FAIL(&context->error, LUMET_ESCRIPT, "it needs the batch's values");
        }
        trivial &= is_trivial(&requests[i]);
    }
    if (!trivial && !plan_and_run(context, requests, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const lm_request request = requests[i];
        if (!lm_readable(context, request.tensor))
            return false;
        if (trivial && request.into)
            lm_read(context->kernels, &request.tensor->view, 0, request.tensor->count,
                    request.into->dtype, request.into->data);
    }
    return true;
}
