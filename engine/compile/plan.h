/* Decides which nodes of an expression are written to memory, and in what order. The others are
 * fused: computed a tile at a time, in cache, by the pass that needs them. */
#ifndef LM_PLAN_H
#define LM_PLAN_H

#include "graph/tensor.h"

enum { LM_NARROW_ROW = 1 << 12 }; /* rows up to this are as fast as any */

typedef struct lm_request {
    lm_tensor *tensor;      /* NULL fails, leaving the error of the builder that gave it */
    const lumet_view *into; /* where to write it, or NULL for the tensor to keep its value */
} lm_request;

/* An expression falls into `rows` independent parts; its largest node has `widest` elements. */
typedef struct lm_tiling {
    int64_t rows, widest;
} lm_tiling;

static inline int64_t lm_row_width(lm_tiling tiling) {
    return tiling.widest / tiling.rows;
}

static inline lm_tiling lm_join_tilings(lm_tiling a, lm_tiling b) {
    return (lm_tiling){lm_gcd(a.rows, b.rows), lm_max(a.widest, b.widest)};
}

typedef enum lm_sink_kind {
    LM_SINK_STORE,  /* tiles are written as they come */
    LM_SINK_STREAM, /* a reduction that spans tiles */
    LM_SINK_ALONE   /* a store, of an operation whose inputs are in memory too */
} lm_sink_kind;

/* A value that some pass must leave in memory. */
typedef struct lm_sink {
    lm_tensor *node; /* owned */
    const lumet_view *into;
    lm_tiling tiling;
    int stage; /* it reads only from sinks of earlier stages */
    lm_sink_kind kind;
    const lm_window *transposition; /* that gives the axes of `into`, or NULL */
} lm_sink;

typedef LM_LIST(lm_sink) lm_sink_list;

/* Lists the sinks in order of stage. The caller releases them, even after a failure. */
bool lm_plan(lm_context *context, const lm_request *requests, size_t count, lm_sink_list *sinks);

#endif
