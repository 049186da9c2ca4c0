/* The straight-line program that a pass runs on each tile of its rows. It is plain data: it names
 * its inputs and outputs by number, and holds no address. exec/ binds those, and schedules it. */
#ifndef LM_PROGRAM_H
#define LM_PROGRAM_H

#include "base/heap.h"
#include "graph/operation.h"
#include "tensor/layout.h"

/* Each but the last two leaves one dense run of elements for the tile. */
typedef enum lm_opcode {
    LM_READ_WHOLE,  /* an input that is the same for every tile */
    LM_READ_SCALAR, /* one value that stands for all */
    LM_READ_DENSE,  /* an input that is used where it lies */
    LM_READ_STRIDED,
    LM_CONVERT,
    LM_REPEAT,  /* makes a run of each value */
    LM_COMPUTE, /* an operation */
    LM_WRITE_STRIDED,
    LM_REDUCE /* adds to totals that span tiles */
} lm_opcode;

typedef struct lm_instruction {
    lm_opcode opcode;
    lumet_dtype dtype;
    int operands[3];        /* earlier instructions, or -1 */
    int64_t count, width;   /* of its values: in all, and in one row */
    lm_operation operation; /* for LM_COMPUTE and LM_REDUCE */
    unsigned uniform;       /* a bit for each operand that is a scalar */
    unsigned by_run;        /* a bit for each that has one value for every `run` elements */
    int64_t run;
    int input, output; /* the one that it reads or writes, or -1 */
    int layout;        /* of strided memory, or of a window */
    int group;         /* or -1 */
    bool is_held;      /* whether its values never leave a fused loop's registers */
    uint32_t line;     /* see lm_context */
} lm_instruction;

typedef enum lm_group_kind { LM_FUSED_LOOP, LM_RANK_COUNT } lm_group_kind;

/* Neighbouring instructions that one kernel runs. */
typedef struct lm_group {
    lm_group_kind kind;
    int first, past;
    lumet_dtype lane;
    int64_t width; /* elements that it reads in a row */
    int64_t run;   /* after so many, a loop's totals and by-run operands move on; 0 for never */
} lm_group;

typedef struct lm_program {
    int64_t rows, widest; /* see lm_tiling */
    bool by_columns;      /* whether a tile's values lie column by column, and not row by row */
    LM_LIST(lm_instruction) instructions;
    LM_LIST(lm_layout) layouts;
    LM_LIST(lm_group) groups;
} lm_program;

/* Puts the instructions in order of their levels, and otherwise as they stand. `levels` gets each
 * one's level at its new position. */
bool lm_reorder(lm_heap *heap, lm_program *program, int *levels);

bool lm_multiplies_matrices(const lm_program *program);

/* How many rows suit a tile, before its registers are known. */
int64_t lm_usual_tile_rows(const lm_program *program);

bool lm_add_group(lm_heap *heap, lm_program *program, lm_group group);

void lm_program_free(lm_heap *heap, lm_program *program);

static inline bool lm_is_elementwise(const lm_instruction *instruction) {
    return instruction->opcode == LM_COMPUTE && lm_is_map(instruction->operation.op);
}

static inline bool lm_is_in(const lm_program *program, const lm_instruction *instruction,
                            lm_group_kind kind) {
    return instruction->group >= 0 && program->groups.items[instruction->group].kind == kind;
}

static inline bool lm_is_dense_output(const lm_instruction *instruction) {
    return instruction->output >= 0 && instruction->opcode < LM_WRITE_STRIDED;
}

/* Whether the instruction and its operands have one value for each row, or for all. */
static inline bool lm_has_one_column(const lm_program *program, const lm_instruction *instruction) {
    bool has_one = instruction->width == 1;
    for (int i = 0; i < 3 && instruction->operands[i] >= 0; i++) {
        const lm_instruction *operand = &program->instructions.items[instruction->operands[i]];
        has_one &= operand->width == 1 || operand->opcode <= LM_READ_SCALAR;
    }
    return has_one;
}

static inline bool lm_needs_register(const lm_instruction *instruction) {
    return instruction->output < 0 && !instruction->is_held &&
           instruction->opcode >= LM_READ_STRIDED && instruction->opcode <= LM_COMPUTE;
}

/* Whether an operand has one value for each run of the elements that the instruction reads. */
static inline bool lm_reads_by_run(const lm_instruction *instruction, int which) {
    return instruction->by_run >> which & 1 || (which == 1 && instruction->opcode == LM_COMPUTE &&
                                                instruction->operation.op == LM_OP_COUNT_WHERE &&
                                                !lm_can_stream(&instruction->operation));
}

#endif
