/* What a node or an instruction computes, apart from the values that it computes it on. */
#ifndef LM_OPERATION_H
#define LM_OPERATION_H

#include "ops/ops.h"
#include "tensor/shape.h"

enum { LM_WIDEST_ROW = 1 << 17 }; /* an operation on longer rows is not fused */

/* Axis i of a window walks axis source[i] of the whole by step[i]: 1, -1, or 0 to repeat. */
typedef struct lm_window {
    int64_t offset; /* of the first element, in the whole's C order */
    int8_t source[LUMET_MAX_RANK], step[LUMET_MAX_RANK];
} lm_window;

typedef union lm_parameters {
    uint64_t words[4];
    lm_window window;
    struct {
        int64_t extent, length, inner; /* see lm_block */
        int32_t axis;
        int32_t flag; /* descending, backwards, or from the right */
    } along;
} lm_parameters;

/* An lm_recipe with the sizes of its tensors in place of those. */
typedef struct lm_operation {
    lm_parameters parameters;
    int64_t slabs, count, input_counts[2];
    uint8_t op, whole, computed_as, reads_as[3];
} lm_operation;

/* Whether it is a reduction whose operands may come in any pieces. */
static inline bool lm_can_stream(const lm_operation *operation) {
    return lm_is_fold(operation->op) && (operation->op != LM_OP_COUNT_WHERE || operation->whole ||
                                         operation->input_counts[1] == operation->input_counts[0]);
}

#endif
