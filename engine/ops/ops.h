/* The primitive operations. Everything that a script can call is made of these. */
#ifndef LM_OPS_H
#define LM_OPS_H

#include "base/compiler.h"

typedef enum lm_op {
#define OP(name, ...) LM_OP_##name,
#include "ops/ops.def"
    LM_MAP_COUNT,

    LM_OP_VALUE = LM_MAP_COUNT, /* data, with nothing to compute */
    LM_OP_IOTA,                 /* each element's position along one axis */
    LM_OP_CAST,
    LM_OP_RESHAPE,
    LM_OP_WINDOW,     /* a slice, flip, transposition or broadcast */
    LM_OP_ADD_WINDOW, /* input 0, with input 1 added to a window of it */

    LM_OP_SUM,
    LM_OP_PROD,
    LM_OP_MIN,
    LM_OP_MAX,
    LM_OP_COUNT_WHERE, /* the sum of a comparison, which `flag` names, of two inputs */
    LM_OP_HISTOGRAM,   /* of keys, partners and weights; see lm_histogram_kernel */
    LM_OP_MOMENTS,     /* of two series and their centres; see lm_moments_kernel */
    LM_OP_LOGSUMEXP,   /* of rows, where no gradient will be taken */
    LM_OP_ARGMIN,
    LM_OP_ARGMAX,

    LM_OP_CUMSUM,
    LM_OP_LOGCUMSUMEXP,
    LM_OP_ARGCUMMAX,
    LM_OP_RECUR, /* r[i] = b[i] + a[i] r[i - 1], or backwards s[i] = b[i] + a[i + 1] s[i + 1] */

    LM_OP_SORT,
    LM_OP_ARGSORT,
    LM_OP_RANK,
    LM_OP_SEARCH,

    LM_OP_TAKE,         /* the same positions from every row */
    LM_OP_ADD_TAKEN,    /* its transpose, onto input 0 */
    LM_OP_GATHER,       /* a position for each element */
    LM_OP_ADD_GATHERED, /* its transpose, onto input 0 */

    LM_OP_DIFFERENCE, /* these two are elementwise, and exact for 64-bit integers */
    LM_OP_REMAINDER,

    LM_OP_MATMUL,
    LM_OP_CORRELATE,
    LM_OP_EIGH,
    LM_OP_SOLVE,
    LM_OP_CHOLESKY,
    LM_OP_COUNT
} lm_op;

typedef enum lm_op_kind {
    LM_KIND_MATH,
    LM_KIND_INNER,
    LM_KIND_CHOICE,
    LM_KIND_TEST,
    LM_KIND_LOGIC,
    LM_KIND_BLOCK
} lm_op_kind;

typedef struct lm_op_info {
    const char *name;
    uint8_t arity;
    uint8_t kind;
    uint8_t differentiable; /* a bit for each input that the gradient flows to */
} lm_op_info;

extern const lm_op_info lm_ops[LM_OP_COUNT];

static inline bool lm_is_map(lm_op op) {
    return op < LM_MAP_COUNT;
}
static inline bool lm_is_slow_map(lm_op op) {
    return op >= LM_OP_exp && op <= LM_OP_softplus;
}
static inline bool lm_is_fold(lm_op op) {
    return op >= LM_OP_SUM && op <= LM_OP_MOMENTS;
}

/* These fold all of their operands into one set of several totals. */
static inline bool lm_is_summary(lm_op op) {
    return op == LM_OP_HISTOGRAM || op == LM_OP_MOMENTS;
}

static inline bool lm_has_window(lm_op op) {
    return op == LM_OP_WINDOW || op == LM_OP_ADD_WINDOW;
}

/* Each slab of these is a matrix, in which every result depends on every element. */
static inline bool lm_factorises(lm_op op) {
    return op >= LM_OP_EIGH && op <= LM_OP_CHOLESKY;
}

/* These can work in their first input's memory. */
static inline bool lm_adds_in_place(lm_op op) {
    return op == LM_OP_ADD_WINDOW || op == LM_OP_ADD_TAKEN || op == LM_OP_ADD_GATHERED;
}

/* An operation along one axis sees its dense input as (slabs, extent, inner), and its output, or
 * its indices, as (slabs, length, inner). Slabs are independent of each other. */
typedef struct lm_block {
    int64_t slabs, extent, length, inner;
} lm_block;

enum { LM_STREAMS = 3, LM_BYTES_PER_FETCH = 128 };

/* Memory that later work will read. A kernel asks for some of it for each LM_BYTES_PER_FETCH of its
 * own input, so that loading overlaps computing. Zero asks for nothing. */
typedef struct lm_ahead {
    uintptr_t at[LM_STREAMS], step[LM_STREAMS];
} lm_ahead;

/* Word by word: a wide load of what has just been written in pieces stalls the processor. So does
 * asking for address 0, which is looked for in the page tables each time. */
LM_INLINE lm_ahead lm_copy_ahead(const lm_ahead *given) {
    const volatile lm_ahead *from = given;
    const uintptr_t nearby = from->at[0] ? 0 : (uintptr_t)given;
    return (lm_ahead){{from->at[0] + nearby, from->at[1], from->at[2]},
                      {from->step[0], from->step[1], from->step[2]}};
}

LM_INLINE void lm_fetch_some(lm_cache cache, lm_ahead *ahead) {
    for (int i = 0; i < LM_STREAMS && (i == 0 || ahead->step[i]); i++) {
        lm_prefetch_to(cache, ahead->at[i]);
        ahead->at[i] += ahead->step[i];
    }
}

#endif
