/* Totals of elementwise work do not depend on the order of the elements, but for rounding. So a
 * pass that only finds those reads transposed inputs in the order in which they lie in memory. */
#include "compile/compile.h"

#include <stdlib.h>

/* How many neighbours, of `count` elements in all, an instruction lets be shuffled. */
static int64_t freedom_of(const lm_instruction *instruction, int64_t count) {
    const lm_operation *operation = &instruction->operation;
    const lm_opcode opcode = instruction->opcode;
    if (opcode == LM_READ_WHOLE || opcode == LM_READ_SCALAR)
        return count;
    if (opcode == LM_REDUCE)
        return operation->input_counts[0] == count &&
                       (operation->parameters.along.inner == 1 || lm_is_summary(operation->op))
                   ? operation->parameters.along.extent
                   : 1;
    const bool elementwise = opcode == LM_READ_STRIDED || opcode == LM_CONVERT ||
                             (lm_is_elementwise(instruction) && !instruction->by_run);
    return elementwise && instruction->output < 0 && instruction->count == count ? count : 1;
}

/* With the axes that lie within `freedom` elements sorted by their strides. */
static lm_layout in_memory_order(const lm_layout *given, int64_t freedom) {
    int64_t sizes[LUMET_MAX_RANK], strides[LUMET_MAX_RANK], covered = 1;
    const int last = given->rank - 1;
    for (int axis = 0; axis <= last; axis++) { /* these two have the innermost last */
        covered *= given->sizes[axis];
        int at = last - axis;
        for (; at < last && freedom % covered == 0 &&
               llabs(given->strides[axis]) < llabs(strides[at + 1]);
             at++)
            sizes[at] = sizes[at + 1], strides[at] = strides[at + 1];
        sizes[at] = given->sizes[axis], strides[at] = given->strides[axis];
    }
    lm_layout sorted;
    lm_layout_init(&sorted, given->rank, sizes, strides);
    return sorted;
}

bool lm_follow_memory_order(lm_heap *heap LM_UNUSED, lm_program *program, int *levels LM_UNUSED) {
    if (program->layouts.count == 0)
        return true;
    lm_layout *const layouts = program->layouts.items;
    lm_instruction *const code = program->instructions.items, *const end =
                                                                  code +
                                                                  program->instructions.count;
    const int64_t count = lm_product(layouts->sizes, 0, layouts->rank);
    int64_t freedom = count;
    for (const lm_instruction *each = code; freedom > 1 && each < end; each++)
        freedom =
            each->opcode == LM_READ_STRIDED && !lm_same_layout(layouts, &layouts[each->layout])
                ? 1
                : lm_gcd(freedom, freedom_of(each, count));
    if (freedom <= 1)
        return true;
    const lm_layout sorted = in_memory_order(layouts, freedom);
    for (lm_instruction *each = code; each < end; each++) {
        if (each->opcode != LM_READ_STRIDED)
            continue;
        layouts[each->layout] = sorted;
        if (sorted.strides[0] == 1 && sorted.sizes[0] == count)
            each->opcode = LM_READ_DENSE;
    }
    return true;
}
