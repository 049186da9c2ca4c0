#include "graph/context.h"

#include "base/threads.h"
#include "graph/batch.h"

#include <string.h>

void lm_context_open(lm_context *context) {
    memset(context, 0, sizeof *context);
    context->heap.error = &context->error;
    context->kernels = lm_choose_kernels();
    context->threads = lm_default_threads();
}

void lm_drain(lm_context *context, size_t mark) {
    while (context->lent.count > mark)
        lm_release(context, context->lent.items[--context->lent.count]);
}

void lm_context_close(lm_context *context) {
    while (context->depth > 0)
        lm_batch_abandon(context);
    lm_drain(context, 0);
    lm_release(context, context->suspect);
    for (size_t i = 0; i < LM_RECENT_NUMBERS; i++)
        lm_release(context, context->numbers[i]);
    LM_LIST_FREE(&context->heap, context->lent);
    LM_LIST_FREE(&context->heap, context->errands);
    LM_LIST_FREE(&context->heap, context->undos);
    lm_heap_close(&context->heap);
}
