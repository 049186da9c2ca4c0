/* Totals of elementwise work do not depend on the order of the elements, but for rounding. So a
 * pass that only finds those reads transposed inputs in the order in which they lie in memory. */
#include "graph/program.h"

#include <stdlib.h>
#include <string.h>

/* How many neighbours, of `count` elements in all, the step lets be shuffled among themselves. */
static int64_t freedom_of(const lm_step *step, int64_t count) {
    const lm_recipe *recipe = &step->node->recipe;
    if (step->kind == LM_STEP_FIXED || step->kind == LM_STEP_SCALAR)
        return count;
    if (step->kind == LM_STEP_FOLD)
        return recipe->inputs[0]->count == count &&
                       (recipe->parameters.along.inner == 1 || lm_is_summary(recipe->op))
                   ? recipe->parameters.along.extent
                   : 1;
    const bool elementwise = step->kind == LM_STEP_GATHER || step->kind == LM_STEP_CONVERT ||
                             (step->kernel && !step->by_run);
    return elementwise && step->sink < 0 && step->node->count == count ? count : 1;
}

static bool lie_alike(const lm_layout *a, const lm_layout *b) {
    const size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, bytes) == 0 &&
           memcmp(a->strides, b->strides, bytes) == 0;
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

void lm_follow_memory(lm_program *program) {
    if (program->layouts.count == 0)
        return;
    lm_layout *const layouts = program->layouts.items;
    lm_step *const steps = program->steps.items, *const end = steps + program->steps.count;
    const int64_t count = lm_product(layouts->sizes, 0, layouts->rank);
    int64_t freedom = count;
    for (const lm_step *step = steps; freedom > 1 && step < end; step++)
        freedom = step->kind == LM_STEP_GATHER && !lie_alike(layouts, &layouts[step->layout])
                      ? 1
                      : lm_gcd(freedom, freedom_of(step, count));
    if (freedom <= 1)
        return;
    const lm_layout sorted = in_memory_order(layouts, freedom);
    for (lm_step *step = steps; step < end; step++) {
        if (step->kind != LM_STEP_GATHER)
            continue;
        layouts[step->layout] = sorted;
        if (sorted.strides[0] == 1 && sorted.sizes[0] == count)
            step->kind = LM_STEP_POINT;
    }
}
