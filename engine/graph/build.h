/* Builders: each checks its operands at once and returns a node (see context.h for ownership).
 * Axes are from 0 and in range; callers check those that come from users with lm_check_axis. */
#ifndef LM_BUILD_H
#define LM_BUILD_H

#include "graph/tensor.h"

/* make.c. Plain numbers take the precision of the operand that they meet. */
lm_tensor *lm_number(lm_context *context, double value);
lm_tensor *lm_integer(lm_context *context, int64_t value);

/* elementwise.c */
lm_tensor *lm_map(lm_context *context, lm_op op, lm_tensor *a, lm_tensor *b, lm_tensor *c);
#define LM_MAP_PADDED(context, op, a, b, c, ...) lm_map(context, op, a, b, c)
#define LM_MAP(context, name, ...)                                                                 \
    LM_MAP_PADDED(context, LM_OP_##name, __VA_ARGS__, NULL, NULL, NULL)
/* Whether it is one number throughout, neither 0 nor infinite, that no host or gradient moves. */
bool lm_is_ordinary_constant(const lm_context *context, const lm_tensor *x);
lumet_dtype lm_arithmetic_dtype(const lm_context *context, const lm_tensor *a, const lm_tensor *b);
lumet_dtype lm_comparing_dtype(const lm_context *context, const lm_tensor *a, const lm_tensor *b);
/* Whether one is uint64 and the other signed, so that no dtype compares them exactly. */
bool lm_differ_in_sign(const lm_tensor *a, const lm_tensor *b, lumet_dtype compared_as);
/* For an integer dtype the values must fit: pass users' through lm_checked_cast. */
lm_tensor *lm_cast(lm_context *context, lm_tensor *x, lumet_dtype dtype);
lm_tensor *lm_full(lm_context *context, lumet_dtype dtype, int rank, const int64_t *shape,
                   double value);
/* Each element's position along `axis`, as int64. */
lm_tensor *lm_iota(lm_context *context, int rank, const int64_t *shape, int axis);

/* window.c */
bool lm_check_axis(lm_context *context, const lm_tensor *x, int64_t given, int *axis);
lm_tensor *lm_reshape(lm_context *context, lm_tensor *x, int rank, const int64_t *shape);
/* The same values with no gradient; lm_watch gives them as the start of one on the current tape. */
lm_tensor *lm_detach(lm_context *context, lm_tensor *x);
lm_tensor *lm_watch(lm_context *context, lm_tensor *x);
/* `x` has no axes, or `rank` of them that are each the shape's or 1. */
lm_tensor *lm_broadcast(lm_context *context, lm_tensor *x, int rank, const int64_t *shape);
/* Adds or drops trailing axes of length 1 so that `x` lines up with the leading axes of `values`.
 */
lm_tensor *lm_line_up(lm_context *context, lm_tensor *x, const lm_tensor *values, const char *what);
lm_tensor *lm_slice(lm_context *context, lm_tensor *x, int axis, int64_t start, int64_t length);
/* The axis from which on `x` is known only to repeat itself; and `x` with those cut to length 1. */
int lm_first_repeating_axis(const lm_tensor *x);
lm_tensor *lm_first_along(lm_context *context, lm_tensor *x, int first);
/* One position, with the axis dropped. */
lm_tensor *lm_select(lm_context *context, lm_tensor *x, int axis, int64_t position);
lm_tensor *lm_flip(lm_context *context, lm_tensor *x, int axis);
lm_tensor *lm_permute(lm_context *context, lm_tensor *x, const int *sources);
/* What `x` only transposes, if it is such a node and has no value yet; otherwise `x`. */
lm_tensor *lm_before_transposing(lm_tensor *x);
/* Whether it is a window that only puts the axes in another order. */
bool lm_is_transposition(const lm_tensor *x);
lm_tensor *lm_swap_last_axes(lm_context *context, lm_tensor *x);
lm_tensor *lm_window_of(lm_context *context, lm_tensor *x, lm_window window, int rank,
                        const int64_t *shape);
/* The window that is all of `x`. */
lm_window lm_whole_window(const lm_tensor *x);
/* `base` (float32 or float64) with `term` added to a window. The caller must not use `base` again
 * unless it holds a second reference; so also for lm_add_taken and lm_add_gathered. */
lm_tensor *lm_add_window(lm_context *context, lm_tensor *base, lm_tensor *term, lm_window window);
/* The same, for the window that starts at a position along one axis. */
lm_tensor *lm_add_part(lm_context *context, lm_tensor *whole, lm_tensor *part, int axis,
                       int64_t start);
/* Zeros before and after along one axis. The result is float32 or float64. */
lm_tensor *lm_pad(lm_context *context, lm_tensor *x, int axis, int64_t before, int64_t after);

/* reduce.c. `axes` has a bit for each axis to reduce. */
static inline unsigned lm_all_axes(const lm_tensor *x) {
    return x ? (1U << x->view.rank) - 1 : 0;
}
lm_tensor *lm_reduce(lm_context *context, lm_op op, lm_tensor *x, unsigned axes, bool keepdims);
lm_tensor *lm_mean(lm_context *context, lm_tensor *x, unsigned axes, bool keepdims);
lm_tensor *lm_logsumexp(lm_context *context, lm_tensor *x, unsigned axes, bool keepdims);
lm_tensor *lm_softmax(lm_context *context, lm_tensor *x, int axis);
lm_tensor *lm_log_softmax(lm_context *context, lm_tensor *x, int axis);
/* The totals of lm_moments_kernel, down the first axis of one column. `y` may be NULL. */
lm_tensor *lm_moments(lm_context *context, lm_tensor *x, lm_tensor *y, lm_tensor *centres);
/* LM_OP_ARGMIN or LM_OP_ARGMAX. */
lm_tensor *lm_find_extreme(lm_context *context, lm_op op, lm_tensor *x, int axis, bool keepdims);

/* along.c */
lm_tensor *lm_cumsum(lm_context *context, lm_tensor *x, int axis);
lm_tensor *lm_cummax(lm_context *context, lm_tensor *x, int axis);
lm_tensor *lm_logcumsumexp(lm_context *context, lm_tensor *x, int axis);
lm_tensor *lm_recur(lm_context *context, lm_tensor *factors, lm_tensor *terms, int axis,
                    bool backwards);
lm_tensor *lm_sort(lm_context *context, lm_tensor *x, int axis);
lm_tensor *lm_argsort(lm_context *context, lm_tensor *x, int axis);
lm_tensor *lm_argtop(lm_context *context, lm_tensor *x, int axis, int64_t k);
lm_tensor *lm_rank(lm_context *context, lm_tensor *x, int axis);
lm_tensor *lm_searchsorted(lm_context *context, lm_tensor *sorted, lm_tensor *values, bool right);

/* indexing.c. Positions are whole and in range: pass users' through lm_check_positions. */
lm_tensor *lm_take(lm_context *context, lm_tensor *x, lm_tensor *positions, int axis);
lm_tensor *lm_gather(lm_context *context, lm_tensor *x, lm_tensor *positions, int axis);
lm_tensor *lm_add_taken(lm_context *context, lm_tensor *base, lm_tensor *terms,
                        lm_tensor *positions, int axis);
lm_tensor *lm_add_gathered(lm_context *context, lm_tensor *base, lm_tensor *terms,
                           lm_tensor *positions, int axis);
lm_tensor *lm_pick(lm_context *context, lm_tensor *x, lm_tensor *labels, int axis);

/* linear.c */
lm_tensor *lm_matmul(lm_context *context, lm_tensor *a, lm_tensor *b);
lm_tensor *lm_correlate(lm_context *context, lm_tensor *x, lm_tensor *taps, int axis);
/* A row of eigenvalues, then the eigenvectors as rows; without `with_vectors`, perhaps not those.
 */
lm_tensor *lm_eigh(lm_context *context, lm_tensor *x, bool with_vectors);
/* `b` is a matrix or a vector, or a stack of matrices. */
lm_tensor *lm_solve(lm_context *context, lm_tensor *a, lm_tensor *b);
lm_tensor *lm_cholesky(lm_context *context, lm_tensor *x);

#endif
