/* Metrics keep their own Moments, so the graph cannot tell that two take the same sums. A step
 * whose series and centres are among another's borrows that one's totals, which have the same bits.
 */
#include "graph/program.h"

#include <string.h>

enum { MOST_LENDERS = 16, TOTALS_PER_SERIES = 2 };

/* How many series a step takes the moments of. */
static int series_in(const lm_step *step) {
    if (step->kind != LM_STEP_FOLD || step->node->recipe.op != LM_OP_MOMENTS)
        return 0;
    return step->node->recipe.whole & 2 ? 1 : 2;
}

static uint64_t centre_bits(const lm_step *steps, const lm_step *step, int series) {
    const lm_step *centres = &steps[step->inputs[2]];
    uint64_t bits = centres->scalar;
    if (centres->kind == LM_STEP_FIXED)
        memcpy(&bits, centres->data + (size_t)series * sizeof bits, sizeof bits);
    return bits;
}

/* Whether the step's series are the lender's, from its `first` on. */
static bool has_series(const lm_step *steps, const lm_step *lender, int first,
                       const lm_step *step) {
    for (int i = 0; i < series_in(step); i++)
        if (lender->inputs[first + i] != step->inputs[i] ||
            centre_bits(steps, lender, first + i) != centre_bits(steps, step, i))
            return false;
    return true;
}

static bool borrow(const lm_step *steps, lm_step *step, const lm_step *lender) {
    for (int first = 0; first + series_in(step) <= series_in(lender); first++)
        if (has_series(steps, lender, first, step)) {
            step->lender = lender;
            step->first_borrowed = first * TOTALS_PER_SERIES;
            return true;
        }
    return false;
}

void lm_share_moments(lm_program *program) {
    lm_step *const steps = program->steps.items;
    const lm_step *lenders[MOST_LENDERS];
    int count = 0;
    for (int series = 2; series >= 1; series--)
        for (size_t index = 0; index < program->steps.count; index++) {
            if (series_in(&steps[index]) != series)
                continue;
            int tried = 0;
            while (tried < count && !borrow(steps, &steps[index], lenders[tried]))
                tried++;
            if (tried == count && count < MOST_LENDERS)
                lenders[count++] = &steps[index];
        }
}
