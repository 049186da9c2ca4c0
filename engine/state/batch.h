/* An update as a transaction. Work that hooks ask for waits until the batch ends, so that it all
 * shares passes over the data; and what was done sooner can be undone if the batch fails. */
#ifndef LM_BATCH_H
#define LM_BATCH_H

#include "exec/evaluate.h"

typedef struct lm_deferred lm_deferred;

typedef struct lm_deferred_type {
    bool (*prepare)(lm_context *context,
                    lm_deferred *deferred); /* may fail, and changes no result */
    void (*commit)(lm_context *context, lm_deferred *deferred); /* runs once all have prepared */
    void (*drop)(lm_context *context, lm_deferred *deferred);   /* frees the subject */
} lm_deferred_type;                                             /* any of them may be NULL */

struct lm_deferred {
    const lm_deferred_type *type;
    lm_tensor *needs[3];    /* computed first; any but the first may be NULL */
    const lumet_view *into; /* where needs[0] is written, if it is not to keep its value */
    lm_tensor *holds[3];    /* only kept alive */
    void *subject;
};

/* One way back, run if the batch fails. `finish` is told whether to restore, and frees. */
typedef struct lm_undo {
    void (*finish)(lm_context *context, struct lm_undo *undo, bool restore);
    void *subject, *saved;
} lm_undo;

/* Starts a batch, and with `tracking` a new tape. */
bool lm_batch_begin(lm_context *context, int64_t rows, int64_t first_row, bool tracking);

/* Queues the deferred update, or outside a batch runs it. It takes the subject, even if it fails.
 */
bool lm_batch_defer(lm_context *context, lm_deferred deferred);

/* Runs the deferred updates so far: all, or after a failure none, and they stay queued. */
bool lm_batch_flush(lm_context *context);

/* The last flush of a batch: once it has worked, the caller commits. */
bool lm_batch_finish(lm_context *context);

/* Whether what is done now may have to be undone. */
static inline bool lm_batch_can_fail_later(const lm_context *context) {
    return context->depth > context->batches[context->depth].finishing;
}

/* Ends a batch that has been finished. */
void lm_batch_commit(lm_context *context);

/* Ends a batch as if it had never begun. */
void lm_batch_abandon(lm_context *context);

/* Makes the tensor outlast the batch: computed, and in memory of its own. */
bool lm_keep(lm_context *context, lm_tensor *tensor);

/* Finds the start of a message, such as "script.lua:7: ". That is slow, and seldom needed. */
typedef struct lm_placer {
    const char *(*find)(void *owner);
    void *owner;
} lm_placer;

/* Fails the batch unless `condition` holds everywhere, or where `counted` is not 0 if that is
 * given. The message gets the row, and "%s" in it the offending element of `shown`: NULL, or as
 * many elements. */
bool lm_expect(lm_context *context, lm_tensor *condition, lm_tensor *shown, lm_tensor *counted,
               lm_placer place, const char *message);

#endif
