/* Operations that need their operands' values in order to be built, because those decide a shape
 * or an error. They take and give tensors as the builders of graph/build.h do. */
#ifndef LM_EAGER_H
#define LM_EAGER_H

#include "exec/evaluate.h"

/* Whether a host will compute it. lua/lumet/lowering/stand_ins.lua has then arranged its checks. */
static inline bool lm_is_left_to_host(const lm_context *context, const lm_tensor *x) {
    return context->lowering.is_on && !x->view.data;
}

/* checks.c. The one check of values. It gives true if a look shows that all lie in the range.
 * Otherwise lm_within has the answer for each, which is fused with other work on them. A large or
 * uncomputed tensor is looked at only if the answer is wanted `now`. */
bool lm_is_seen_within(lm_context *context, lm_tensor *x, lm_range range, bool now);
lm_tensor *lm_within(lm_context *context, lm_tensor *x, lm_range range);

/* Only positions may count from the end. */
typedef enum lm_position_kind { LM_POSITIONS, LM_CLASS_IDS } lm_position_kind;
lm_tensor *lm_check_positions(lm_context *context, lm_tensor *given, int64_t extent,
                              lm_position_kind kind);

/* Counting by id makes a slot for every id up to the greatest. */
#define LM_MOST_SEGMENTS (INT64_C(1) << 28)

/* A value that does not fit an integer dtype is an error. */
lm_tensor *lm_checked_cast(lm_context *context, lm_tensor *x, lumet_dtype dtype);

/* Fails unless the values, if they have one axis, ascend as lm_sort would leave them. */
bool lm_check_ascending(lm_context *context, lm_tensor *x);

/* selection.c */
lm_tensor *lm_filter(lm_context *context, lm_tensor *x, lm_tensor *mask);
/* `ids` lines up with the leading axes of `values`. With `segments` negative, as many as needed. */
lm_tensor *lm_segment_sum(lm_context *context, lm_tensor *values, lm_tensor *ids, int64_t segments);

/* concat.c */
lm_tensor *lm_concat(lm_context *context, lm_tensor *const *parts, size_t count, int axis);

/* assignment.c. For matrices (..., n, m), the rows and then the columns of the cheapest min(n, m)
 * pairs, stacked along a new first axis. The rows ascend. */
lm_tensor *lm_linear_assignment(lm_context *context, lm_tensor *costs);

/* distance_transform.c. How far each element is from the nearest 0. Each axis has a `spacing`
 * between its elements, or 0 if it holds separate images. */
lm_tensor *lm_distance_transform(lm_context *context, lm_tensor *x, const double *spacing);

/* dominance.c. For each point, the weight of those with a lower x and a lower y; NULL weights are
 * 1 each. It has no gradient. */
lm_tensor *lm_count_dominated(lm_context *context, lm_tensor *x, lm_tensor *y, lm_tensor *weights);

#endif
