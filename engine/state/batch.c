#include "state/batch.h"

#include "graph/build.h"
#include "graph/history.h"
#include "graph/read.h"

#include <string.h>

static void drop(lm_context *context, lm_deferred *deferred) {
    if (deferred->type->drop)
        deferred->type->drop(context, deferred);
    for (size_t i = 0; i < LM_LENGTH(deferred->needs); i++)
        lm_release(context, deferred->needs[i]);
    for (size_t i = 0; i < LM_LENGTH(deferred->holds); i++)
        lm_release(context, deferred->holds[i]);
}

static void drop_deferred(lm_context *context) {
    while (context->deferred.count > 0)
        drop(context, &context->deferred.items[--context->deferred.count]);
}

bool lm_batch_begin(lm_context *context, int64_t rows, int64_t first_row, bool tracking) {
    if (context->depth == LM_MAX_NESTED_BATCHES)
        return LM_FAIL(&context->error, LUMET_ESCRIPT,
                       "metrics update each other more than %d deep; does one update itself?",
                       LM_MAX_NESTED_BATCHES);
    if (!lm_batch_flush(context)) /* an outer batch's work must not be undone with this one */
        return false;
    lm_keep_history(context, true);
    const uint64_t id = ++context->serial;
    context->batches[++context->depth] =
        (lm_batch){id, rows, first_row, context->undos.count, context->tape, true};
    context->tape = tracking ? id : 0;
    return true;
}

static bool compute_needs(lm_context *context) {
    bool ready = true;
    for (size_t i = 0; i < context->deferred.count; i++) {
        const lm_deferred *deferred = &context->deferred.items[i];
        ready &= !deferred->into;
        for (size_t k = 0; k < LM_LENGTH(deferred->needs); k++)
            ready &= !deferred->needs[k] || deferred->needs[k]->view.data;
    }
    if (ready)
        return true;
    const size_t bytes =
        LM_LENGTH(context->deferred.items->needs) * context->deferred.count * sizeof(lm_request);
    lm_request *requests = lm_allocate(&context->heap, bytes);
    size_t count = 0;
    for (size_t i = 0; requests && i < context->deferred.count; i++) {
        const lm_deferred *deferred = &context->deferred.items[i];
        for (size_t k = 0; k < LM_LENGTH(deferred->needs); k++)
            if (deferred->needs[k])
                requests[count++] =
                    (lm_request){deferred->needs[k], k == 0 ? deferred->into : NULL};
    }
    const bool ok = requests && lm_evaluate(context, requests, count);
    lm_free(&context->heap, requests, bytes);
    return ok;
}

bool lm_batch_flush(lm_context *context) {
    if (!compute_needs(context))
        return false;
    lm_deferred *queue = context->deferred.items;
    for (size_t i = 0; i < context->deferred.count; i++)
        if (queue[i].type->prepare && !queue[i].type->prepare(context, &queue[i]))
            return false;
    for (size_t i = 0; i < context->deferred.count; i++)
        if (queue[i].type->commit)
            queue[i].type->commit(context, &queue[i]);
    drop_deferred(context);
    return true;
}

bool lm_batch_finish(lm_context *context) {
    context->batches[context->depth].finishing = true;
    return lm_batch_flush(context);
}

bool lm_batch_defer(lm_context *context, lm_deferred deferred) {
    /* A loop that adds a million numbers should not queue a million deferred updates. */
    enum { MOST_DEFERRED = 4096 };
    bool readable = deferred.needs[0];
    if (context->lowering.is_on)
        readable = LM_FAIL(&context->error, LUMET_ESCRIPT, "it keeps values from the batch");
    for (size_t i = 0; i < LM_LENGTH(deferred.needs); i++)
        readable &= !lm_retain(deferred.needs[i]) || lm_readable(context, deferred.needs[i]);
    for (size_t i = 0; i < LM_LENGTH(deferred.holds); i++)
        lm_retain(deferred.holds[i]);
    if (!readable || !LM_LIST_ROOM(&context->heap, context->deferred)) {
        drop(context, &deferred);
        return false;
    }
    context->deferred.items[context->deferred.count++] = deferred;
    if (context->depth > 0)
        return context->deferred.count < MOST_DEFERRED || lm_batch_flush(context);
    const bool ok = lm_batch_flush(context);
    drop_deferred(context);
    return ok;
}

static void end_batch(lm_context *context, bool restore) {
    const lm_batch *batch = &context->batches[context->depth--];
    context->tape = batch->outer_tape;
    lm_keep_history(context, false);
    drop_deferred(context);
    while (context->undos.count > batch->first_undo && (restore || context->depth == 0)) {
        lm_undo *undo = &context->undos.items[--context->undos.count];
        undo->finish(context, undo, restore);
    }
}

void lm_batch_commit(lm_context *context) {
    end_batch(context, false);
}
void lm_batch_abandon(lm_context *context) {
    end_batch(context, true);
}

/* A borrowed value must be copied, and so should a small view that pins a large array. */
static bool take_ownership(lm_context *context, lm_deferred *deferred) {
    lm_tensor *tensor = deferred->needs[0];
    tensor->is_borrowed = false;
    const lm_storage *storage = tensor->storage;
    const size_t bytes = (size_t)(tensor->count * lm_dtype_size(tensor->view.dtype));
    if (!storage || (storage->tenure == LM_OWNED && storage->capacity <= 4 * bytes + 4096))
        return true;
    const lm_tensor *copy =
        lm_readable(context, tensor) ? lm_copy(context, &tensor->view, tensor->view.dtype) : NULL;
    if (!copy)
        return false;
    lm_node_replace_value(context, tensor, copy);
    return true;
}

bool lm_keep(lm_context *context, lm_tensor *tensor) {
    static const lm_deferred_type keeping = {.prepare = take_ownership};
    lm_deferred deferred = {&keeping, .needs = {tensor}};
    return tensor && tensor->view.data ? take_ownership(context, &deferred)
                                       : lm_batch_defer(context, deferred);
}

static bool is_known_to_hold(const lm_context *context, const lm_deferred *deferred) {
    bool holds = true;
    for (size_t i = 0; holds && i < LM_LENGTH(deferred->needs) && deferred->needs[i]; i++)
        holds = deferred->needs[i]->view.data &&
                lm_read_real(context, deferred->needs[i], 0) == (double)deferred->holds[0]->count;
    return holds;
}

/* Most conditions hold everywhere, so what counts is asked only of one that does not. */
static bool check_expectation(lm_context *context, lm_deferred *deferred) {
    if (is_known_to_hold(context, deferred))
        return true;
    lm_tensor *condition = deferred->holds[0], *shown = deferred->holds[1];
    if (deferred->holds[2]) {
        condition = LM_MAP(context, logical_or, condition,
                           LM_MAP(context, logical_not, deferred->holds[2]));
        lm_tensor *passes = lm_reduce(context, LM_OP_SUM, condition, lm_all_axes(condition), false);
        if (!lm_compute(context, passes))
            return false;
        if (lm_read_real(context, passes, 0) == (double)condition->count)
            return true;
    }
    lm_tensor *first = lm_find_extreme(
        context, LM_OP_ARGMIN, lm_reshape(context, condition, 1, &condition->count), 0, false);
    if (!lm_compute(context, first) || (shown && !lm_compute(context, shown)))
        return false;
    const int64_t position = (int64_t)lm_read_real(context, first, 0);
    const char *message = deferred->subject, *gap = shown ? strstr(message, "%s") : NULL;
    const lm_text place = lm_describe_place(context, condition, position);
    if (gap)
        lm_set_error(&context->error, LUMET_EVALUE, "%.*s%s%s%s", (int)(gap - message), message,
                     lm_describe_element(context->kernels, &shown->view, position).text, place.text,
                     gap + 2);
    else
        lm_set_error(&context->error, LUMET_EVALUE, "%s%s", message, place.text);
    context->error.placed = true;
    return false;
}

static void free_message(lm_context *context, lm_deferred *deferred) {
    lm_free(&context->heap, deferred->subject, strlen(deferred->subject) + 1);
}

/* Counts where each part of "a and b and c" holds, which is quicker than joining their masks. */
static bool count_parts(lm_context *context, lm_tensor *condition, lm_deferred *deferred) {
    size_t count = 0;
    for (; count + 1 < LM_LENGTH(deferred->needs) && !condition->view.data &&
           condition->recipe.op == LM_OP_logical_and &&
           condition->recipe.inputs[0]->count == condition->count &&
           condition->recipe.inputs[1]->count == condition->count;
         condition = condition->recipe.inputs[0])
        deferred->needs[count++] = condition->recipe.inputs[1];
    deferred->needs[count++] = condition;
    for (size_t i = 0; i < count; i++)
        if (!(deferred->needs[i] = lm_reduce(context, LM_OP_SUM, deferred->needs[i],
                                             lm_all_axes(deferred->needs[i]), false)))
            return false;
    return true;
}

/* A later check may fail only because an earlier one would, so the earliest fault is told. */
static void tell_first_fault(lm_context *context, lm_deferred *failed) {
    for (size_t i = 0; i < context->deferred.count; i++) {
        lm_deferred *earlier = &context->deferred.items[i];
        if (earlier->type != failed->type)
            continue;
        for (size_t k = 0; k < LM_LENGTH(earlier->needs) && earlier->needs[k]; k++)
            if (!lm_compute(context, earlier->needs[k]))
                return;
        if (!check_expectation(context, earlier))
            return;
    }
    check_expectation(context, failed);
}

bool lm_expect(lm_context *context, lm_tensor *condition, lm_tensor *shown, lm_tensor *counted,
               lm_placer place, const char *message) {
    static const lm_deferred_type expecting = {.prepare = check_expectation, .drop = free_message};
    if (!condition || condition->count == 0)
        return condition != NULL;
    if (shown && shown->count != condition->count)
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "the condition has shape %s, but the values to show have shape %s",
                       LM_SHAPE_TEXT(condition->view), LM_SHAPE_TEXT(shown->view));
    condition = lm_cast(context, condition, LUMET_BOOL);
    if (counted && !(counted = lm_line_up(context, counted, condition, "weights")))
        return false;
    lm_deferred deferred = {&expecting, .holds = {condition, shown, counted}};
    if (!condition || !count_parts(context, condition, &deferred))
        return false;
    if (is_known_to_hold(context, &deferred))
        return true;
    const char *start = place.find ? place.find(place.owner) : "";
    if (!(deferred.subject = lm_allocate(&context->heap, strlen(start) + strlen(message) + 1)))
        return false;
    stpcpy(stpcpy(deferred.subject, start), message);
    if (!deferred.needs[0]->view.data || deferred.needs[1] || counted)
        return lm_batch_defer(context, deferred);
    tell_first_fault(context, &deferred);
    free_message(context, &deferred);
    return false;
}
