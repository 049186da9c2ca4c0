/* The straight-line program that a pass runs on each tile. Every step leaves one dense run of
 * elements: in the input's own memory, in a scratch register, or in the output. */
#ifndef LM_PROGRAM_H
#define LM_PROGRAM_H

#include "graph/fold.h"
#include "graph/plan.h"

typedef enum lm_step_kind {
    LM_STEP_FIXED,  /* a whole operand, the same for every tile */
    LM_STEP_SCALAR, /* one value that stands for all */
    LM_STEP_POINT,  /* dense data, read where it lies */
    LM_STEP_GATHER, /* strided data */
    LM_STEP_CONVERT,
    LM_STEP_REPEAT,  /* makes a run of each value */
    LM_STEP_COMPUTE, /* a node's operation */
    LM_STEP_SCATTER, /* writes a sink */
    LM_STEP_FOLD     /* adds to a streaming reduction */
} lm_step_kind;

typedef struct lm_step {
    lm_step_kind kind;
    lumet_dtype dtype;
    const lm_tensor *node;
    int64_t width;       /* elements in a row */
    int64_t slabs;       /* of the node, in a row */
    char *data;          /* for a step that writes straight to its sink, too */
    size_t offset, size; /* its register */
    uint64_t scalar;
    int inputs[3];
    lm_map_kernel *kernel; /* if it is elementwise */
    unsigned uniform;
    unsigned by_run; /* a bit for each input that has one value for each run */
    int64_t run;
    int first_conversion, next_conversion; /* a list of the steps that convert this one */
    int last_reader;
    lm_ahead ahead; /* for the first tile; `at` moves on by `ahead_per_row` */
    uintptr_t ahead_per_row[LM_STREAMS];
    int layout;
    int sink;                     /* that it writes, or -1 */
    int level, chain;             /* for sorting; the chain that runs it, or -1 */
    bool streams;                 /* to its sink, past the caches */
    bool held;                    /* its value never leaves that chain */
    bool in_census;               /* whether one runs it; see census.c */
    int census_size;              /* in steps, if it is the last of one */
    const struct lm_step *lender; /* of its totals, if it takes none itself; see sharing.c */
    int first_borrowed;           /* of those totals */
} lm_step;

/* Neighbouring steps that run as one loop; see kernels/chain.h. */
typedef struct lm_chain {
    int first, past;
    int64_t width;
    int64_t run; /* after so many elements its totals and by-run operands move on; 0 for never */
    const lm_chain_kernels *kernels;
    lm_links links;
    int sources[LM_MOST_PLACES]; /* the step of each place */
} lm_chain;

typedef struct lm_program {
    lm_context *context;
    uint64_t mark;
    int64_t rows, tile_rows;
    LM_LIST(lm_step) steps;
    LM_LIST(lm_layout) layouts;
    LM_LIST(lm_chain) chains;
    size_t register_bytes, scratch_bytes;
} lm_program;

/* `program` has its context, rows and tile_rows set. Free it even after a failure. It relies on
 * loans from the context. */
bool lm_program_compile(lm_program *program, lm_sink *const *sinks, size_t count);
void lm_program_free(lm_program *program);

static inline bool lm_needs_register(const lm_step *step) {
    return step->sink < 0 && !step->held && step->kind >= LM_STEP_GATHER &&
           step->kind <= LM_STEP_COMPUTE;
}

/* Whether an operand has one value for each run of the elements that the step reads. */
static inline bool lm_reads_by_run(const lm_step *step, int which) {
    return step->by_run >> which & 1 ||
           (which == 1 && step->node->recipe.op == LM_OP_COUNT_WHERE &&
            step->kind == LM_STEP_COMPUTE && !lm_can_stream(step->node));
}

void lm_follow_memory(lm_program *program);

/* By level, and otherwise as they stand. */
bool lm_sort_steps(lm_program *program);

/* These two may put the steps in another order. */
bool lm_find_censuses(lm_program *program);
bool lm_find_chains(lm_program *program);

/* `outputs` has each member's counts for the tile, or for a fold, its total. */
void lm_run_census(const lm_kernels *kernels, const lm_step *members, int size, int64_t rows,
                   void *const *outputs, lm_work *work);
void lm_link_chain(lm_program *program, lm_chain *chain);

/* To be called once the steps are in their last order. */
void lm_share_moments(lm_program *program);

/* This may change the size of the tiles. */
void lm_assign_registers(lm_program *program);

/* To be called once the steps that write sinks have their memory. */
void lm_spread_fetching(lm_program *program);

/* Whether a single chain does all the work, on data that it reads where it lies. */
static inline bool lm_is_one_chain(const lm_program *program) {
    for (size_t i = 0; i < program->steps.count; i++)
        if (program->steps.items[i].kind > LM_STEP_POINT && program->steps.items[i].chain != 0)
            return false;
    return program->chains.count == 1;
}

#endif
