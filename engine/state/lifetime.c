#include "state/lifetime.h"

#include "base/threads.h"
#include "compile/compile.h"
#include "graph/rewrites.h"
#include "state/batch.h"

#include <stdlib.h>
#include <string.h>

void lm_switch_off(lm_context *context, const char *names) {
    context->rewrites_off = 0;
    for (size_t i = 0; names && i < LM_REWRITE_COUNT; i++)
        if (strstr(names, lm_rewrites[i].name) || strcmp(names, "all") == 0)
            context->rewrites_off |= UINT64_C(1) << i;
}

void lm_context_open(lm_context *context) {
    memset(context, 0, sizeof *context);
    context->heap.error = &context->error;
    context->kernels = lm_choose_kernels();
    context->threads = lm_default_threads();
    context->simplify = lm_simplify;
    context->start = lm_start_node;
    lm_switch_off(context, getenv("LUMET_REWRITES_OFF"));
}

void lm_context_close(lm_context *context) {
    while (context->depth > 0)
        lm_batch_abandon(context);
    lm_drain(context, 0);
    lm_release(context, context->suspect);
    for (size_t i = 0; i < LM_RECENT_NUMBERS; i++)
        lm_release(context, context->numbers[i]);
    LM_LIST_FREE(&context->heap, context->temporaries);
    LM_LIST_FREE(&context->heap, context->deferred);
    LM_LIST_FREE(&context->heap, context->undos);
    lm_pool_empty(&context->heap.pool);
}
