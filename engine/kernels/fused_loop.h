/* A fused loop is several elementwise operations, with their sums and counts, run as one loop. A
 * strip of a few vectors stays in the processor's registers while each instruction works on it and
 * jumps to the next. The bits are those that one kernel after another would give. */
#ifndef LM_FUSED_LOOP_H
#define LM_FUSED_LOOP_H

#include "ops/ops.h"

enum {
    LM_MOST_FUSED = 40, /* operations */
    LM_MOST_INSTRUCTIONS =
        3 * LM_MOST_FUSED + 4, /* a load and a store for each; fetches; the end */
    LM_MOST_OPERANDS = 4 * LM_MOST_FUSED,
    LM_WIDEST_STRIP = 512 /* bytes */
};

/* Memory that instructions read or write. */
typedef enum lm_operand_kind {
    LM_OPERAND_INPUT,
    LM_OPERAND_OUTPUT,
    LM_OPERAND_UNIFORM, /* one value that stands for all */
    LM_OPERAND_SPILL,   /* a strip that a later instruction wants */
    LM_OPERAND_SUM,     /* these two add to a float64 */
    LM_OPERAND_COUNT
} lm_operand_kind;

typedef void lm_loop_handler(void); /* its true type depends on the instruction set */

typedef struct lm_loop_instruction {
    lm_loop_handler *handler;
    uint8_t operands[2]; /* of the operands that are not held, in order; then of a total */
} lm_loop_instruction;

typedef struct lm_loop_code {
    int count, operand_count;
    bool streams;          /* whether any instruction does */
    bool spreads_fetching; /* whether instructions do all of a strip's fetches but the first */
    lm_cache cache;        /* to fetch to, if they do not */
    uint8_t operand_kinds[LM_MOST_OPERANDS];
    lm_loop_instruction items[LM_MOST_INSTRUCTIONS];
} lm_loop_code;

enum { LM_NONE_UNIFORM = 2 };

typedef struct lm_loop_kernels {
    /* `data` has the memory of each operand that is not spare, and `room` LM_WIDEST_STRIP bytes for
     * each operand. The steps of `ahead` are for each LM_BYTES_PER_FETCH of one input. */
    void (*run)(const lm_loop_code *code, int64_t count, void *const *data, char *room,
                lm_ahead *ahead);
    lm_loop_handler *load, *store, *sum, *end;
    lm_loop_handler *fetch;
    int fetches;             /* that a strip needs */
    lm_loop_handler *stream; /* a store that goes past the caches */
    /* By which operand is held, and which of the instruction's operands is uniform. */
    lm_loop_handler *map[LM_MAP_COUNT][3][3];
    lm_loop_handler *count[LM_MAP_COUNT]; /* of a test, with its first operand held */
} lm_loop_kernels;

#endif
