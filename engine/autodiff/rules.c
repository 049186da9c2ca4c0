/* The gradient of each operation. Those of the elementwise ones are columns of ops.def. */
#include "autodiff/gradient.h"
#include "exec/eager/eager.h"
#include "graph/build.h"
#include "graph/read.h"

#include <float.h>
#include <math.h>

#define N(...) LM_MAP(context, __VA_ARGS__)
#define K(value) lm_number(context, value)
#define TIMES(a, b) N(times, a, b)
#define OVER(a, b) N(over, a, b)
#define NONE NULL
#define A (Y->recipe.inputs[0])
#define B (Y->recipe.inputs[1])
#define C (Y->recipe.inputs[2])
#define AXIS (Y->recipe.parameters.along.axis)

typedef lm_tensor *rule(lm_context *context, lm_tensor *Y, lm_tensor *G, int input);

static lm_tensor *if_finite(lm_context *context, lm_tensor *x) {
    return N(select, x, K(0), N(isfinite, x));
}

/* At 0 the slope is 0, but both steps of a second derivative go to one side. That gives abs(x)^2
 * its curvature there, unless that is infinite. */
static lm_tensor *slope_of_abs(lm_context *context, lm_tensor *Y, lm_tensor *G) {
    lm_tensor *slope = TIMES(G, N(sign, A));
    if (!context->takes_curvature && !lm_is_tracked(context, G))
        return slope;
    G = if_finite(context, G);
    return N(select, slope, context->takes_curvature ? G : N(subtract, G, lm_detach(context, G)),
             A);
}

#define OP(name, arity, kind, value, gradient_a, gradient_b)                                       \
    static lm_tensor *rule_##name(lm_context *context LM_UNUSED, lm_tensor *Y LM_UNUSED,           \
                                  lm_tensor *G LM_UNUSED, int input) {                             \
        if (input == 0)                                                                            \
            return gradient_a;                                                                     \
        return gradient_b;                                                                         \
    }
#include "ops/ops.def"

static lm_tensor *shaped_like(lm_context *context, lm_tensor *x, const lm_tensor *model) {
    return lm_reshape(context, x, model->view.rank, model->dims);
}

static lm_tensor *rule_rearranged(lm_context *context, lm_tensor *Y, lm_tensor *G,
                                  int input LM_UNUSED) {
    return shaped_like(context, G, A);
}

/* The axes of its input that a fold reduced, and the input's shape with those 1. */
static unsigned folded_axes(const lm_tensor *Y, lm_shape *kept) {
    *kept = lm_shape_of(&A->view);
    unsigned axes = 0;
    for (int axis = AXIS; lm_product(A->dims, AXIS, axis) < Y->recipe.parameters.along.extent;
         axis++) {
        axes |= 1U << axis;
        kept->sizes[axis] = 1;
    }
    return axes;
}

static lm_tensor *rule_sum(lm_context *context, lm_tensor *Y, lm_tensor *G, int input LM_UNUSED) {
    lm_shape kept;
    folded_axes(Y, &kept);
    G = lm_cast(context, lm_reshape(context, G, kept.rank, kept.sizes),
                lm_real_dtype(A->view.dtype));
    return lm_broadcast(context, G, A->view.rank, A->dims);
}

/* Ties share equally, which is the midpoint of the kink. */
static lm_tensor *rule_extreme(lm_context *context, lm_tensor *Y, lm_tensor *G,
                               int input LM_UNUSED) {
    lm_shape kept;
    const unsigned axes = folded_axes(Y, &kept);
    lm_tensor *hit = N(eq, A, lm_reshape(context, Y, kept.rank, kept.sizes));
    lm_tensor *share = OVER(lm_reshape(context, G, kept.rank, kept.sizes),
                            lm_reduce(context, LM_OP_SUM, hit, axes, true));
    return N(select, lm_cast(context, share, lm_real_dtype(A->view.dtype)), K(0), hit);
}

/* Along the middle of three axes, the product of all that comes after each element. */
static lm_tensor *product_after(lm_context *context, lm_tensor *x) {
    if (!x)
        return NULL;
    lm_tensor *is_last =
        N(eq, lm_iota(context, 3, x->dims, 1), lm_integer(context, x->dims[1] - 1));
    return lm_recur(context, x, is_last, 1, true);
}

/* Dividing the product by each element would fail at a zero. */
static lm_tensor *rule_prod(lm_context *context, lm_tensor *Y, lm_tensor *G, int input LM_UNUSED) {
    const int64_t slabs = Y->recipe.slabs, inner = Y->recipe.parameters.along.inner;
    lm_tensor *x = lm_reshape(context, A, 3, (int64_t[]){slabs, A->count / slabs / inner, inner});
    lm_tensor *before = lm_flip(context, product_after(context, lm_flip(context, x, 1)), 1);
    G = lm_reshape(context, G, 3, (int64_t[]){slabs, 1, inner});
    return shaped_like(context, TIMES(G, TIMES(before, product_after(context, x))), A);
}

static lm_tensor *rule_cumsum(lm_context *context, lm_tensor *Y, lm_tensor *G,
                              int input LM_UNUSED) {
    return lm_flip(context, lm_cumsum(context, lm_flip(context, G, AXIS), AXIS), AXIS);
}

/* Each element's predecessor, and 0 for the first. */
static lm_tensor *previous(lm_context *context, lm_tensor *x, int axis) {
    return x ? lm_pad(context, lm_slice(context, x, axis, 0, x->dims[axis] - 1), axis, 1, 0) : NULL;
}

/* No exponent here is above 0, so nothing overflows. */
static lm_tensor *rule_logcumsumexp(lm_context *context, lm_tensor *Y, lm_tensor *G,
                                    int input LM_UNUSED) {
    lm_tensor *decay = N(exp, N(subtract, previous(context, Y, AXIS), Y));
    return TIMES(lm_recur(context, decay, G, AXIS, true), N(exp, N(subtract, A, Y)));
}

static lm_tensor *rule_recur(lm_context *context, lm_tensor *Y, lm_tensor *G, int input) {
    const bool backwards = Y->recipe.parameters.along.flag;
    lm_tensor *opposite = lm_recur(context, A, G, AXIS, !backwards);
    if (input == 1)
        return opposite;
    return TIMES(previous(context, backwards ? opposite : Y, AXIS), backwards ? Y : opposite);
}

static lm_tensor *rule_add_at(lm_context *context, lm_tensor *Y, lm_tensor *G, int input) {
    if (input == 0)
        return G;
    if (Y->recipe.op == LM_OP_ADD_WINDOW)
        return lm_window_of(context, G, Y->recipe.parameters.window, B->view.rank, B->dims);
    return shaped_like(
        context, (Y->recipe.op == LM_OP_ADD_TAKEN ? lm_take : lm_gather)(context, G, C, AXIS), B);
}

/* `x` without the NaNs and infinities of rows that meet only zeros in `G`. */
static lm_tensor *without_idle_faults(lm_context *context, lm_tensor *x, lm_tensor *G) {
    if (!x || !G)
        return NULL;
    lm_tensor *used = lm_reduce(context, LM_OP_MAX, N(ne, G, K(0)), 1U << (G->view.rank - 1), true);
    return N(select, x, K(0), N(logical_or, N(isfinite, x), used));
}

static bool is_finite(lm_context *context, lm_tensor *x) {
    return lm_is_seen_within(context, x, (lm_range){-FLT_MAX, FLT_MAX}, true);
}

static lm_tensor *rule_matmul(lm_context *context, lm_tensor *Y, lm_tensor *G, int input) {
    lm_tensor *a = A;
    G = lm_cast(context, G, Y->recipe.reads_as[0]);
    if (Y->recipe.whole) { /* one matrix for all rows */
        const int64_t rows = a->count / B->dims[0];
        a = lm_reshape(context, a, 2, (int64_t[]){rows, B->dims[0]});
        G = lm_reshape(context, G, 2, (int64_t[]){rows, B->dims[1]});
    }
    if (input == 1)
        return lm_matmul(context, lm_swap_last_axes(context, without_idle_faults(context, a, G)),
                         G);
    lm_tensor *columns = lm_swap_last_axes(context, B);
    /* Looking at G would tie every row to every other, for nothing if the matrix is a sound
     * constant. */
    if (lm_flows_to(Y, 1) || !is_finite(context, B))
        columns = without_idle_faults(context, columns, lm_swap_last_axes(context, G));
    return shaped_like(context, lm_matmul(context, G, columns), A);
}

static lm_tensor *rule_correlate(lm_context *context, lm_tensor *Y, lm_tensor *G, int input) {
    const int64_t taps = B->count;
    if (input == 0)
        return lm_correlate(context, lm_pad(context, G, AXIS, taps - 1, taps - 1),
                            lm_flip(context, B, 0), AXIS);
    lm_tensor *sums = lm_full(context, LUMET_FLOAT64, 1, &taps, 0);
    for (int64_t tap = 0; sums && tap < taps; tap++) {
        lm_tensor *terms = TIMES(G, lm_slice(context, A, AXIS, tap, Y->dims[AXIS]));
        sums = lm_add_window(context, sums,
                             lm_reduce(context, LM_OP_SUM, terms, lm_all_axes(terms), false),
                             (lm_window){.offset = tap});
    }
    return sums;
}

/* For matrices shaped like `x`: 1 below the diagonal, 0 on it, and -1 above. */
static lm_tensor *side_of_diagonal(lm_context *context, const lm_tensor *x) {
    const int rank = x->view.rank;
    return N(sign, N(subtract, lm_iota(context, rank, x->dims, rank - 2),
                     lm_iota(context, rank, x->dims, rank - 1)));
}

/* The slope for a symmetric matrix, as one for the triangle that stands for it. */
static lm_tensor *onto_lower_triangle(lm_context *context, lm_tensor *full) {
    if (!full)
        return NULL;
    lm_tensor *side = side_of_diagonal(context, full);
    lm_tensor *below =
        N(select, N(add, full, lm_swap_last_axes(context, full)), K(0), N(gt, side, K(0)));
    return N(select, below, full, side);
}

/* V (diag(dL) + (V' dV) / (L[j] - L[i])) V', folded onto the triangle that eigh reads. */
static lm_tensor *rule_eigh(lm_context *context, lm_tensor *Y, lm_tensor *G, int input LM_UNUSED) {
    const int64_t n = A->dims[AXIS];
    lm_tensor *values = lm_slice(context, Y, AXIS, 0, 1),
              *vectors = lm_slice(context, Y, AXIS, 1, n);
    lm_tensor *turns = OVER(
        lm_matmul(context, vectors, lm_swap_last_axes(context, lm_slice(context, G, AXIS, 1, n))),
        N(subtract, values, lm_swap_last_axes(context, values)));
    lm_tensor *inner =
        N(select, turns, lm_slice(context, G, AXIS, 0, 1), side_of_diagonal(context, A));
    return onto_lower_triangle(context, lm_matmul(context, lm_swap_last_axes(context, vectors),
                                                  lm_matmul(context, inner, vectors)));
}

/* A system that meets only zeros in `G` may have no solution, and must still give zeros. */
static lm_tensor *unless_idle(lm_context *context, lm_tensor *slope, lm_tensor *G) {
    const unsigned matrix = lm_all_axes(G) & ~(lm_all_axes(G) >> 2);
    return N(select, slope, K(0),
             N(logical_or, N(isfinite, slope),
               lm_reduce(context, LM_OP_MAX, N(ne, G, K(0)), matrix, true)));
}

static lm_tensor *rule_solve(lm_context *context, lm_tensor *Y, lm_tensor *G, int input) {
    lm_tensor *slope = lm_solve(context, lm_swap_last_axes(context, A), G);
    if (input == 0)
        slope = N(negative, lm_matmul(context, slope, lm_swap_last_axes(context, Y)));
    return unless_idle(context, slope, G);
}

/* inverse(L') P inverse(L), where P is the lower triangle of L' G with half its diagonal. */
static lm_tensor *rule_cholesky(lm_context *context, lm_tensor *Y, lm_tensor *G,
                                int input LM_UNUSED) {
    lm_tensor *upper = lm_swap_last_axes(context, Y), *side = side_of_diagonal(context, Y);
    lm_tensor *lower = TIMES(N(multiply, N(add, side, K(1)), K(0.5)),
                             lm_matmul(context, upper, N(select, G, K(0), N(ge, side, K(0)))));
    lm_tensor *half = lm_swap_last_axes(context, lm_solve(context, upper, lower));
    return unless_idle(context, onto_lower_triangle(context, lm_solve(context, upper, half)), G);
}

static rule *const rules[LM_OP_COUNT] = {
#define OP(name, ...) [LM_OP_##name] = rule_##name,
#include "ops/ops.def"
    [LM_OP_CAST] = rule_rearranged,
    [LM_OP_RESHAPE] = rule_rearranged,
    [LM_OP_ADD_WINDOW] = rule_add_at,
    [LM_OP_SUM] = rule_sum,
    [LM_OP_PROD] = rule_prod,
    [LM_OP_MIN] = rule_extreme,
    [LM_OP_MAX] = rule_extreme,
    [LM_OP_CUMSUM] = rule_cumsum,
    [LM_OP_LOGCUMSUMEXP] = rule_logcumsumexp,
    [LM_OP_RECUR] = rule_recur,
    [LM_OP_ADD_TAKEN] = rule_add_at,
    [LM_OP_ADD_GATHERED] = rule_add_at,
    [LM_OP_DIFFERENCE] = rule_subtract,
    [LM_OP_REMAINDER] = rule_mod,
    [LM_OP_MATMUL] = rule_matmul,
    [LM_OP_CORRELATE] = rule_correlate,
    [LM_OP_EIGH] = rule_eigh,
    [LM_OP_SOLVE] = rule_solve,
    [LM_OP_CHOLESKY] = rule_cholesky,
};

static lm_tensor *plus(lm_context *context, lm_tensor *so_far, lm_tensor *term,
                       const lm_tensor *input) {
    term = lm_cast(context, term, lm_real_dtype(input->view.dtype));
    return so_far ? N(add, so_far, term) : term;
}

static lm_tensor *or_zeros(lm_context *context, lm_tensor *so_far, const lm_tensor *input) {
    return so_far ? so_far
                  : lm_full(context, lm_real_dtype(input->view.dtype), input->view.rank,
                            input->dims, 0);
}

static lm_tensor *add_to_window(lm_context *context, lm_tensor *Y, lm_tensor *G,
                                lm_tensor *so_far) {
    const lm_window *window = &Y->recipe.parameters.window;
    if (lm_is_transposition(Y)) {
        int back[LUMET_MAX_RANK];
        for (int axis = 0; axis < Y->view.rank; axis++)
            back[window->source[axis]] = axis;
        return plus(context, so_far, lm_permute(context, G, back), A);
    }
    unsigned repeated = 0;
    bool in_order = true;
    for (int axis = 0, last = -1; axis < Y->view.rank; axis++) {
        if (Y->dims[axis] > 1 && window->step[axis] == 0) {
            repeated |= 1U << axis;
        } else if (Y->dims[axis] > 1) {
            in_order &= window->step[axis] == 1 && window->source[axis] > last;
            last = (unsigned char)window->source[axis];
        }
    }
    G = repeated ? lm_reduce(context, LM_OP_SUM, G, repeated, true) : G;
    if (G && in_order && G->count == A->count)
        return plus(context, so_far, shaped_like(context, G, A), A);
    return lm_add_window(context, or_zeros(context, so_far, A), G, *window);
}

/* The labels of `pick` may lack its axis. */
static lm_tensor *positions_of(lm_context *context, lm_tensor *Y) {
    lm_shape shape = lm_shape_of(&A->view);
    shape.sizes[AXIS] = Y->recipe.parameters.along.length;
    return lm_reshape(context, B, shape.rank, shape.sizes);
}

/* An operation that picks some elements adds to just those, so picking n times costs n, not n^2. */
lm_tensor *lm_apply_rule(lm_context *context, lm_tensor *Y, int input, lm_tensor *G,
                         lm_tensor *so_far) {
    switch (Y->recipe.op) {
    case LM_OP_WINDOW: return add_to_window(context, Y, G, so_far);
    case LM_OP_TAKE: return lm_add_taken(context, or_zeros(context, so_far, A), G, B, AXIS);
    case LM_OP_GATHER:
        return lm_add_gathered(context, or_zeros(context, so_far, A), G, positions_of(context, Y),
                               AXIS);
    default:
        return plus(context, so_far, rules[Y->recipe.op](context, Y, G, input),
                    Y->recipe.inputs[input]);
    }
}
