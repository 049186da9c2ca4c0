#include "compile/plan.h"

#include "graph/build.h"
#include "graph/rewrites.h"
#include "graph/views.h"

/* A fused node is computed again by each pass that needs it. Once that has cost this many
 * operations for each element, it is stored instead, so repeated reads stay linear. */
enum { RECOMPUTING_BUDGET = 96 };

typedef struct entry {
    lm_sink sink; /* what it would be as one */
    int cost;     /* of the fused expression that ends here, in operations */
    bool stored;
    bool awaited;   /* a later stage reads it from memory */
    bool is_read;   /* by another node */
    bool is_spread; /* it is stretched again further on, as a softmax's sum is */
} entry;

typedef struct planner {
    lm_context *context;
    uint64_t mark;
    LM_LIST(entry) entries;
} planner;

static entry *entry_of(const planner *plan, const lm_tensor *node) {
    return node->view.data ? NULL : &plan->entries.items[node->slot];
}

static bool add_entry(planner *plan, entry added) {
    if (!LM_LIST_ROOM(&plan->context->heap, plan->entries))
        return false;
    plan->entries.items[plan->entries.count++] = added;
    return true;
}

/* Takes `input` into the expression of `user`. */
static void absorb(entry *user, entry *input) {
    input->awaited |= input->stored;
    user->sink.stage = (int)lm_max(user->sink.stage, input->sink.stage + input->stored);
    if (!input->stored) {
        user->sink.tiling = lm_join_tilings(user->sink.tiling, input->sink.tiling);
        user->cost = (int)lm_min(user->cost + input->cost, RECOMPUTING_BUDGET + 1);
    }
}

static bool can_stream(const lm_tensor *node) {
    const lm_operation operation = lm_operation_of(node);
    return lm_can_stream(&operation);
}

static lm_tiling own_tiling(const lm_tensor *node) {
    lm_tiling tiling = {node->recipe.slabs, node->count};
    for (int i = 0; i < lm_ops[node->recipe.op].arity; i++)
        if (!(node->recipe.whole >> i & 1))
            tiling.widest = lm_max(tiling.widest, node->recipe.inputs[i]->count);
    return tiling;
}

static bool stretches(const lm_tensor *node) {
    return node->recipe.op == LM_OP_WINDOW && node->count > node->recipe.inputs[0]->count;
}

/* The longest row that is worth fusing the node's own operation for. A long row's total streams
 * through a smaller cache, unless the row is wanted again once the total is known. */
static int64_t longest_row(const planner *plan, const lm_tensor *node) {
    enum { LEAST_ROWS = 4 }; /* for threads to share */
    const bool is_wanted_again = entry_of(plan, node)->is_spread &&
                                 node->recipe.slabs >= LEAST_ROWS &&
                                 LM_IS_ON(plan->context, long_rows);
    return (can_stream(node) && !is_wanted_again) || stretches(node) || node->recipe.slabs == 1
               ? LM_NARROW_ROW
               : LM_WIDEST_ROW;
}

static entry decide(const planner *plan, lm_tensor *node) {
    const lm_recipe *recipe = &node->recipe;
    const lm_tiling own = own_tiling(node);
    entry *inputs[3] = {0};
    lm_tiling fused = own;
    int64_t allowed =
        lm_row_width(own) <= longest_row(plan, node) ? lm_max(LM_NARROW_ROW, lm_row_width(own)) : 0;
    const bool too_long = allowed == 0;
    for (int i = 0; i < lm_ops[recipe->op].arity; i++) {
        inputs[i] = entry_of(plan, recipe->inputs[i]);
        if (inputs[i] && recipe->whole >> i & 1)
            inputs[i]->stored = true;
        if (inputs[i] && !inputs[i]->stored) {
            fused = lm_join_tilings(fused, inputs[i]->sink.tiling);
            allowed = lm_max(allowed, lm_row_width(inputs[i]->sink.tiling));
        }
    }
    const bool fuses = lm_row_width(fused) <= allowed;

    entry result = {
        .sink = {.node = node, .tiling = own}, .cost = 1, .is_read = entry_of(plan, node)->is_read};
    if (can_stream(node) && (!fuses || lm_is_summary(recipe->op))) {
        result.sink.kind = LM_SINK_STREAM;
        result.sink.tiling =
            (lm_tiling){lm_max(recipe->inputs[0]->count, 1), lm_max(recipe->inputs[0]->count, 1)};
    } else if (!fuses && too_long && recipe->op != LM_OP_WINDOW) {
        result.sink.kind = LM_SINK_ALONE;
    }
    for (int i = 0; i < 3; i++)
        if (inputs[i] && !fuses && result.sink.kind != LM_SINK_STREAM)
            inputs[i]->stored = true;
    if (recipe->op == LM_OP_WINDOW && (!inputs[0] || inputs[0]->stored)) /* it will be a view */
        result.sink.tiling = (lm_tiling){node->count, node->count};
    for (int i = 0; i < 3; i++)
        if (inputs[i])
            absorb(&result, inputs[i]);
    result.stored =
        result.sink.kind != LM_SINK_STORE || node->runs * result.cost > RECOMPUTING_BUDGET;
    return result;
}

/* Builders bound the depth of an uncomputed expression, and so of this recursion. */
static bool visit(planner *plan, lm_tensor *node) {
    if (node->view.data || node->mark == plan->mark || lm_try_alias(plan->context, node))
        return true;
    for (int i = 0; i < lm_ops[node->recipe.op].arity; i++)
        if (!visit(plan, node->recipe.inputs[i]))
            return false;
    node->mark = plan->mark;
    node->slot = (uint32_t)plan->entries.count;
    return add_entry(plan, (entry){.sink.node = node});
}

/* From the results back to the inputs. */
static void note_uses(const planner *plan) {
    for (size_t at = plan->entries.count; at-- > 0;) {
        const entry *user = &plan->entries.items[at];
        const lm_tensor *node = user->sink.node;
        for (int i = 0; i < lm_ops[node->recipe.op].arity; i++) {
            entry *input = entry_of(plan, node->recipe.inputs[i]);
            if (!input)
                continue;
            input->is_read = true;
            input->is_spread |= stretches(node) || (user->is_spread && !can_stream(node));
        }
    }
}

/* A transposition that goes to a host's memory is done by the writing. */
static lm_tensor *source_of(const lm_request *request) {
    return request->into ? lm_before_transposing(request->tensor) : request->tensor;
}

/* What reads a requested node may share its pass, and so finds it in cache. */
static bool add_request(planner *plan, const lm_request *request) {
    lm_tensor *node = source_of(request);
    entry *own = entry_of(plan, node);
    if (request->into && node->count > 0) {
        entry copy = {.sink = {node, request->into, {node->count, node->count}}, .stored = true};
        if (node != request->tensor)
            copy.sink.transposition = &request->tensor->recipe.parameters.window;
        if (own)
            absorb(&copy, own);
        return add_entry(plan, copy);
    }
    if (own)
        own->stored = true, own->awaited |= own->is_read;
    return true;
}

/* Of the streaming sinks whose stage is settled, the largest, and of those the latest; or NULL. */
static const lm_sink *main_stream(const planner *plan, int last) {
    const lm_sink *found = NULL;
    for (size_t i = 0; i < plan->entries.count; i++) {
        const lm_sink *sink = &plan->entries.items[i].sink;
        if (sink->kind == LM_SINK_STREAM &&
            (plan->entries.items[i].awaited || sink->stage == last) &&
            (!found || sink->tiling.widest > found->tiling.widest ||
             (sink->tiling.widest == found->tiling.widest && sink->stage > found->stage)))
            found = sink;
    }
    return found;
}

/* What nothing waits for goes where it can share a pass: with the main stream, or else last. */
static int stage_of(const entry *stored, const lm_sink *stream, int last) {
    const lm_sink *sink = &stored->sink;
    if (stored->awaited)
        return sink->stage;
    const bool joins = stream && sink->kind == LM_SINK_STREAM && sink->stage <= stream->stage &&
                       sink->tiling.widest == stream->tiling.widest;
    return joins ? stream->stage : last;
}

static bool list_sinks(planner *plan, lm_sink_list *sinks) {
    int last = 0;
    for (size_t i = 0; i < plan->entries.count; i++)
        last = (int)lm_max(last, plan->entries.items[i].sink.stage);
    const lm_sink *stream = last > 0 ? main_stream(plan, last) : NULL;
    for (int stage = 0; stage <= last; stage++) {
        for (size_t i = 0; i < plan->entries.count; i++) {
            const entry *candidate = &plan->entries.items[i];
            if (!candidate->stored || stage_of(candidate, stream, last) != stage)
                continue;
            if (!LM_LIST_ROOM(&plan->context->heap, *sinks))
                return false;
            lm_sink *sink = &sinks->items[sinks->count++];
            *sink = candidate->sink;
            sink->stage = stage;
            lm_retain(sink->node);
        }
    }
    return true;
}

bool lm_plan(lm_context *context, const lm_request *requests, size_t count, lm_sink_list *sinks) {
    planner plan = {.context = context, .mark = ++context->serial};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = visit(&plan, source_of(&requests[i]));
    if (ok)
        note_uses(&plan);
    for (size_t i = 0; ok && i < plan.entries.count; i++)
        plan.entries.items[i] = decide(&plan, plan.entries.items[i].sink.node);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_request(&plan, &requests[i]);
    ok = ok && list_sinks(&plan, sinks);
    LM_LIST_FREE(&context->heap, plan.entries);
    return ok;
}
