#include "state/contribution.h"

#include "graph/build.h"
#include "graph/history.h"

#include <math.h>

/* The weight of each column, given the factor that stretches over `values`. */
static lm_tensor *total_weight(lm_context *context, lm_tensor *factor, const lm_tensor *values,
                               unsigned axes) {
    double repeats = 1;
    for (int axis = 0; axis < values->view.rank; axis++)
        if (axes >> axis & 1 &&
            (!factor || factor->view.rank == 0 || factor->dims[axis] != values->dims[axis]))
            repeats *= (double)values->dims[axis];
    if (!factor)
        return lm_number(context, repeats);
    lm_tensor *sum = lm_reduce(context, LM_OP_SUM, factor, axes & lm_all_axes(factor), false);
    return repeats == 1 ? sum : LM_MAP(context, multiply, sum, lm_number(context, repeats));
}

static lm_tensor *weighted_sum(lm_context *context, lm_tensor *values, lm_tensor *factor,
                               unsigned axes) {
    if (factor) { /* axes along which the factor is constant are summed first, with no multiplying
                   */
        unsigned constant = 0;
        for (int axis = values->view.rank - 1;
             axis >= 0 && (factor->view.rank == 0 || factor->dims[axis] == 1); axis--)
            constant |= axes & 1U << axis;
        values = LM_MAP(context, times, factor,
                        constant ? lm_reduce(context, LM_OP_SUM, values, constant, true) : values);
    }
    return lm_reduce(context, LM_OP_SUM, values, axes, false);
}

static lm_tensor *extreme(lm_context *context, lm_statistic statistic, lm_tensor *values,
                          lm_tensor *present, unsigned axes) {
    if (values->count == 0)
        return lm_reduce(context, LM_OP_SUM, values, axes, false); /* only its shape counts */
    if (present)
        values = LM_MAP(context, select, values,
                        lm_number(context, statistic == LM_MIN ? INFINITY : -INFINITY), present);
    return lm_reduce(context, statistic == LM_MIN ? LM_OP_MIN : LM_OP_MAX, values, axes, false);
}

lm_contribution lm_contribution_along(lm_context *context, lm_statistic statistic, unsigned axes,
                                      lm_tensor *values, lm_tensor *weight, lm_tensor *mask) {
    const lm_contribution failed = {0};
    if (!values || (weight && !(weight = lm_line_up(context, weight, values, "weights"))) ||
        (mask && !(mask = lm_line_up(context, mask, values, "a mask"))))
        return failed;
    const bool weighted = weight || mask, sums = statistic <= LM_MEAN;
    lm_tensor *factor = weight && mask ? LM_MAP(context, times, weight, mask)
                        : weight       ? weight
                                       : mask;
    if (!sums)
        factor = lm_cast(context, factor, LUMET_BOOL);
    if (weighted && !factor)
        return failed;
    lm_contribution contribution = {sums ? weighted_sum(context, values, factor, axes)
                                         : extreme(context, statistic, values, factor, axes),
                                    total_weight(context, factor, values, axes)};
    lm_insist_on_history(contribution.total);
    if (contribution.total && contribution.weight && contribution.weight->count != 1)
        contribution.weight = lm_broadcast(context, contribution.weight,
                                           contribution.total->view.rank, contribution.total->dims);
    return contribution.weight ? contribution : failed;
}
