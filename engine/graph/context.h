/* Everything that one engine's tensors share. Use a context from one thread at a time.
 *
 * Ownership: a function that returns a tensor gives a temporary, which the context holds until the
 * next lm_drain(). Retain what must live longer. NULL means failure, with the reason in `error`,
 * and builders given NULL return NULL, so a whole expression needs one check. */
#ifndef LM_CONTEXT_H
#define LM_CONTEXT_H

#include "base/heap.h"
#include "base/threads.h"
#include "kernels/kernels.h"

#include <stdio.h>

typedef struct lm_tensor lm_tensor;
typedef struct lm_recipe lm_recipe;
typedef LM_LIST(lm_tensor *) lm_tensor_list;

enum { LM_MOST_REMEMBERED = 1023 };
enum { LM_RECENT_NODES = 1024, LM_RECENT_NUMBERS = 128, LM_MAX_NESTED_BATCHES = 16 };

/* What the binding has heard of a loss that is being differentiated; see bind/tensors/reading.c. */
typedef struct lm_listener {
    bool is_on;
    bool has_read;      /* plain numbers, from the tape */
    bool has_stored;    /* part of the tape, in an accumulator */
    double nudge;       /* how far such numbers are moved, as a share of themselves */
    uint64_t constants; /* a hash of the numbers given to operations since the first was read */
} lm_listener;

/* A script that is being run on placeholders, for its graph; see bind/tensors/lowering.c. */
typedef struct lm_lowering {
    bool is_on;
    bool has_read; /* whether a value that it cannot have was asked for */
    int64_t nodes; /* made so far */
} lm_lowering;

/* One update in progress. A hook may update another metric, so they nest. */
typedef struct lm_batch {
    uint64_t id;
    int64_t rows;
    int64_t first_row; /* how many came before, for messages */
    size_t first_undo;
    uint64_t outer_tape;
    bool finite; /* whether every total so far was */
    bool finishing;
    bool values_only; /* its tape will never be run backwards */
    bool is_shared;   /* by several metrics */
    bool is_wide;     /* all its arithmetic is in float64 */
    lm_listener listener;
} lm_batch;

typedef struct lm_context {
    lm_heap heap;
    lm_error error;
    const lm_kernels *kernels;
    int threads;
    bool is_stepping; /* whether a recurrence is running, whose small nodes are computed at once */
    /* If not NULL, long passes ask it now and then, with the heap's owner. It sets `error`. */
    bool (*must_stop)(void *owner);

    /* The graph only describes. These two rewrite a new node, and may compute it; see lm_make. */
    bool (*simplify)(struct lm_context *context, const lm_recipe *recipe, const lumet_view *result,
                     lm_tensor **simpler);
    bool (*start)(struct lm_context *context, lm_tensor *node);
    uint64_t rewrites_off; /* a bit for each lm_rewrite */

    lm_lowering lowering;

    uint64_t serial; /* the source of ids and marks */
    lm_tensor_list temporaries;
    lm_tensor *recent[LM_RECENT_NODES]; /* by hash, not owned: equal expressions share one node */

    lm_tensor *numbers[LM_RECENT_NUMBERS]; /* by hash, owned */

    bool keeps_history; /* see history.h */
    int remembered_count;
    lm_tensor *remembered[LM_MOST_REMEMBERED + 1]; /* from 1, not owned; NULL once freed */

    uint64_t tape;        /* tensors with this tape carry a gradient; 0 for none */
    bool takes_curvature; /* whether gradient rules are being applied to a gradient */
    uint32_t site;        /* if not 0, new nodes record it and keep their inputs, to be examined */
    lm_tensor *suspect;   /* meanwhile, the first total that was not finite; owned */

    double *seconds_by_line; /* NULL unless profiling */
    double charged_until;    /* the time up to which all has been added to those */
    uint32_t line;           /* that new nodes record: the binding's number for it, or 0 */
    FILE *explanation;       /* if not NULL, it gets each pass and operation that is run */

    int depth; /* batches[depth] is the current one; there is none at 0 */
    lm_batch batches[LM_MAX_NESTED_BATCHES + 1];
    LM_LIST(struct lm_deferred) deferred;
    LM_LIST(struct lm_undo) undos;
} lm_context;

/* Releases the temporaries made since `context->temporaries.count` was `mark`. */
void lm_drain(lm_context *context, size_t mark);

static inline bool lm_is_explaining(const lm_context *context) {
    enum { MOST_BYTES = 1 << 18 };
    return context->explanation && ftell(context->explanation) < MOST_BYTES;
}

/* Records a failure and is NULL. */
#define LM_REFUSE(context, ...) (lm_set_error(&(context)->error, __VA_ARGS__), NULL)

/* For one job that starts on this thread. */
static inline lm_workers lm_workers_of(const lm_context *context) {
    return (lm_workers){context->threads, context->must_stop, context->heap.owner, pthread_self()};
}

#endif
