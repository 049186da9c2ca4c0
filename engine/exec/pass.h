/* One pass over memory: a program, the memory that it is bound to, and its schedule. */
#ifndef LM_PASS_H
#define LM_PASS_H

#include "compile/plan.h"
#include "compile/program.h"
#include "exec/block.h"

enum { LM_MOST_SINKS = 64 };

/* The memory of one instruction. */
typedef struct lm_bound {
    char *in, *out; /* a reduction writes the chunks' totals */
    uint64_t scalar;
    bool streams; /* whether its output is written past the caches */
} lm_bound;

/* How one instruction runs on this processor. */
typedef struct lm_slot {
    lm_map_kernel *kernel; /* if it is elementwise */
    int64_t slabs;         /* in a row, if it is not */
    size_t offset, size;   /* of its register */
    int last_reader;
    lm_ahead ahead; /* for the first tile; `at` moves on by `ahead_per_row` */
    uintptr_t ahead_per_row[LM_STREAMS];
} lm_slot;

typedef struct lm_linked_loop {
    const lm_loop_kernels *kernels;
    lm_loop_code code;
    int sources[LM_MOST_OPERANDS]; /* the instruction behind each operand */
} lm_linked_loop;

/* Threads take chunks of rows, and run the program on one tile of a chunk after another. */
typedef struct lm_schedule {
    int64_t chunks, chunk_rows, tile_rows;
    size_t register_bytes, scratch_bytes;
    lm_slot *slots;        /* by instruction */
    lm_linked_loop *loops; /* by group */
} lm_schedule;

typedef struct lm_pass {
    lm_context *context;
    lm_workers *workers;
    lm_program program;
    lm_bound *bindings; /* by instruction */
    lm_schedule schedule;
} lm_pass;

/* Compiles, binds, schedules and runs the pass that fills some sinks. */
bool lm_run_pass(lm_context *context, lm_sink *const *sinks, size_t count, lm_tiling tiling);

/* schedule.c. The first comes before the bindings are made, and the second after. */
void lm_cut_into_chunks(lm_pass *pass);
void lm_schedule_tiles(lm_pass *pass);

/* Parts of the second: loop_code.c and prefetch.c. */
void lm_link_loop(lm_pass *pass, int group);
void lm_spread_prefetching(lm_pass *pass);

/* tiles.c. Runs the program on some rows. `seconds`, unless it is NULL, gets each instruction's. */
size_t lm_workspace_bytes(const lm_pass *pass);
void lm_run_tile(const lm_pass *pass, int64_t chunk, int64_t row, int64_t rows, char *workspace,
                 double *seconds);

/* columns.c. Runs an instruction of a program whose tiles lie column by column. False if it runs as
 * in any other. */
bool lm_run_by_columns(const lm_pass *pass, int index, int64_t row, int64_t rows, lm_work *work);

/* rank_counts.c. `outputs` has each instruction's counts for the tile, or a reduction's total. */
void lm_run_rank_count(const lm_pass *pass, const lm_group *group, int64_t rows,
                       void *const *outputs, lm_work *work);

enum { LM_TOTALS_GAP = 16 }; /* keeps the totals of two chunks off one cache line */

/* Chunks have separate totals for the slabs that they touch, laid out one after another. */
static inline char *lm_totals_of(const lm_pass *pass, int index, int64_t chunk, int64_t slab) {
    const lm_instruction *reduction = &pass->program.instructions.items[index];
    const int64_t inner = reduction->operation.parameters.along.inner;
    return pass->bindings[index].out +
           (slab * inner + chunk * (inner + LM_TOTALS_GAP)) * lm_dtype_size(reduction->dtype);
}

/* Whether a single fused loop does all the work, on data that it reads where it lies. */
static inline bool lm_is_one_loop(const lm_program *program) {
    for (size_t i = 0; i < program->instructions.count; i++)
        if (program->instructions.items[i].opcode > LM_READ_DENSE &&
            program->instructions.items[i].group != 0)
            return false;
    return program->groups.count == 1 && program->groups.items->kind == LM_FUSED_LOOP;
}

#endif
