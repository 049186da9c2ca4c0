/* The tensor operations that are written in C. lua/lumet/tensor/composite.lua has the rest. */
#include "bind/binding.h"

#include "exec/eager/eager.h"
#include "exec/eager/lists.h"
#include "graph/build.h"

#include <inttypes.h>
#include <string.h>

/* If an operand is lists, has lua/lumet/columns apply the operation to their items. */
static bool apply_to_lists(lm_call *call, const char *name) {
    lua_State *L = call->L;
    const int count = lua_gettop(L);
    int index = 1;
    while (index <= count && !lm_to_object(call, index, LM_LISTS))
        index++;
    if (index > count)
        return false;
    lm_push_column_helper(call, "elementwise");
    lua_insert(L, 1);
    lua_pushstring(L, name);
    lua_insert(L, 2);
    lua_call(L, count + 1, 1);
    return true;
}

static int elementwise(lm_call *call) {
    const lm_op op = (lm_op)call->variant;
    if (call->binding->has_lists && apply_to_lists(call, lm_ops[op].name))
        return 1;
    lm_tensor *a = lm_tensor_argument(call, 1),
              *b = lm_ops[op].arity > 1 ? lm_tensor_argument(call, 2) : NULL;
    if (call->name[0] != '_' && lua_gettop(call->L) > lm_ops[op].arity)
        lm_raise(call, LUMET_ESCRIPT, "it takes %s, not %d", b ? "two operands" : "one operand",
                 lua_gettop(call->L));
    return lm_push_result(call, lm_map(call->context, op, a, b, NULL));
}

/* A mask has no slope, so the numbers that it is made from cannot cut off a gradient. */
static int test(lm_call *call) {
    if (!call->binding->hears_reading)
        return elementwise(call);
    lm_listener *listener = &call->context->batches[call->context->depth].listener;
    const uint64_t constants = listener->constants;
    const int results = elementwise(call);
    listener->constants = constants;
    return results;
}

static int where(lm_call *call) {
    if (call->binding->has_lists && apply_to_lists(call, "where"))
        return 1;
    lm_tensor *mask = lm_tensor_argument(call, 1), *yes = lm_tensor_argument(call, 2),
              *no = lm_tensor_argument(call, 3);
    return lm_push_result(call, LM_MAP(call->context, select, yes, no, mask));
}

static int astype(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    return lm_push_result(call, lm_checked_cast(call->context, x, lm_dtype_argument(call, 2)));
}

static int detach(lm_call *call) {
    return lm_push_result(call, lm_detach(call->context, lm_tensor_argument(call, 1)));
}

static unsigned axes_argument(lm_call *call, int index, const lm_tensor *x) {
    if (lua_isnoneornil(call->L, index))
        return lm_all_axes(x);
    const lm_shape given = lm_list_argument(call, index, false, "the axis");
    unsigned axes = 0;
    for (int i = 0, axis; i < given.rank; i++) {
        lm_check(call, lm_check_axis(call->context, x, given.sizes[i], &axis));
        if (axes >> axis & 1)
            lm_raise(call, LUMET_ESHAPE, "axis %d is listed twice", axis);
        axes |= 1U << axis;
    }
    return axes;
}

static bool keepdims_argument(lm_call *call) {
    if (!lua_isnoneornil(call->L, 3) && !lua_isboolean(call->L, 3))
        lm_raise(
            call, LUMET_ESCRIPT,
            "keepdims must be true or false; several axes go in a list, as in x:sum({ 1, 2 })");
    return lua_toboolean(call->L, 3);
}

enum { MEAN = LM_OP_COUNT, LOGSUMEXP, ANY, ALL };

static int reduce(lm_call *call) {
    lm_context *context = call->context;
    lm_tensor *x = lm_tensor_argument(call, 1);
    const unsigned axes = axes_argument(call, 2, x);
    const bool keepdims = keepdims_argument(call);
    call->given_scalar_tensor = false;
    if (call->variant == MEAN)
        return lm_push_result(call, lm_mean(context, x, axes, keepdims));
    if (call->variant == LOGSUMEXP)
        return lm_push_result(call, lm_logsumexp(context, x, axes, keepdims));
    if (call->variant < MEAN)
        return lm_push_result(call, lm_reduce(context, (lm_op)call->variant, x, axes, keepdims));
    const bool any = call->variant == ANY; /* by counting, which also suits an empty tensor */
    lm_tensor *count = lm_reduce(
        context, LM_OP_SUM, any ? lm_cast(context, x, LUMET_BOOL) : LM_MAP(context, logical_not, x),
        axes, keepdims);
    return lm_push_result(
        call, lm_map(context, any ? LM_OP_ne : LM_OP_eq, count, lm_number(context, 0), NULL));
}

static int find_extreme(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    lm_context *context = call->context;
    const lm_op op = (lm_op)call->variant;
    const bool keepdims = keepdims_argument(call);
    call->given_scalar_tensor = false;
    if (!lua_isnoneornil(call->L, 2))
        return lm_push_result(
            call, lm_find_extreme(context, op, x, lm_axis_argument(call, 2, x, 0), keepdims));
    lm_shape ones = {0};
    while (keepdims && ones.rank < x->view.rank)
        ones.sizes[ones.rank++] = 1;
    lm_tensor *found = lm_find_extreme(context, op, lm_reshape(context, x, 1, &x->count), 0, false);
    return lm_push_result(call, lm_reshape(context, found, ones.rank, ones.sizes));
}

#define EACH_ALONG(X)                                                                              \
    X(softmax) X(log_softmax) X(cumsum) X(cummax) X(logcumsumexp) X(sort) X(argsort) X(rank) X(flip)

#define DEFINE_ALONG(name)                                                                         \
    static int along_##name(lm_call *call) {                                                       \
        lm_tensor *x = lm_tensor_argument(call, 1);                                                \
        return lm_push_result(call,                                                                \
                              lm_##name(call->context, x, lm_axis_argument(call, 2, x, -1)));      \
    }
EACH_ALONG(DEFINE_ALONG)

/* terms:linear_scan(factors, axis) */
static int linear_scan(lm_call *call) {
    lm_tensor *terms = lm_tensor_argument(call, 1), *factors = lm_tensor_argument(call, 2);
    const int axis = lm_axis_argument(call, 3, terms, -1);
    /* This checks the shapes, and stretches the factors. */
    factors = LM_MAP(call->context, multiply, factors,
                     lm_full(call->context, LUMET_FLOAT64, terms->view.rank, terms->dims, 1));
    if (factors && !lm_same_shape(&factors->view, &terms->view))
        lm_raise(call, LUMET_ESHAPE, "factors of shape %s do not fit terms of shape %s",
                 LM_SHAPE_TEXT(factors->view), LM_SHAPE_TEXT(terms->view));
    return lm_push_tensor(call, lm_recur(call->context, factors, terms, axis, false));
}

static int topk(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    const int64_t k = lm_integer_argument(call, 2, "k");
    const int axis = lm_axis_argument(call, 3, x, -1);
    if (k < 0 || k > x->dims[axis])
        lm_raise(call, LUMET_ESHAPE,
                 "k is %" PRId64 ", but axis %d of shape %s has %" PRId64 " values", k, axis,
                 LM_SHAPE_TEXT(x->view), x->dims[axis]);
    lm_tensor *positions = lm_argtop(call->context, x, axis, k);
    return lm_push_tensor(call, lm_gather(call->context, x, positions, axis)) +
           lm_push_tensor(call, positions);
}

static int reshape(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    lm_shape shape = lm_list_argument(call, 2, true, "each length");
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.sizes[axis] != -1)
            continue;
        shape.sizes[axis] = 1;
        const int64_t others = lm_checked_count(shape.rank, shape.sizes);
        shape.sizes[axis] = others > 0 && x->count % others == 0 ? x->count / others : -1;
    }
    return lm_push_result(call, lm_reshape(call->context, x, shape.rank, shape.sizes));
}

static int broadcast_to(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    const lm_shape shape = lm_list_argument(call, 2, true, "each length");
    bool fits = x->view.rank == 0 || x->view.rank == shape.rank;
    for (int axis = 0; fits && axis < x->view.rank; axis++)
        fits = x->dims[axis] == 1 || x->dims[axis] == shape.sizes[axis];
    const lumet_view wanted = {.rank = shape.rank, .shape = shape.sizes};
    if (!fits)
        lm_raise(call, LUMET_ESHAPE,
                 "shape %s does not stretch to %s: only axes of length 1 do; add any that are "
                 "missing with expand_dims",
                 LM_SHAPE_TEXT(x->view), LM_SHAPE_TEXT(wanted));
    return lm_push_result(call, lm_broadcast(call->context, x, shape.rank, shape.sizes));
}

static int transpose(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    const int rank = x->view.rank;
    const bool reversed = lua_isnoneornil(call->L, 2);
    const lm_shape given =
        reversed ? (lm_shape){rank} : lm_list_argument(call, 2, true, "each axis");
    int sources[LUMET_MAX_RANK];
    unsigned seen = 0;
    for (int i = 0; i < given.rank; i++) {
        lm_check(call, lm_check_axis(call->context, x, reversed ? rank - 1 - i : given.sizes[i],
                                     &sources[i]));
        seen |= 1U << sources[i];
    }
    if (given.rank != rank || seen != lm_all_axes(x))
        lm_raise(call, LUMET_ESHAPE,
                 "list each axis of shape %s once, in its new order; or use moveaxis",
                 LM_SHAPE_TEXT(x->view));
    return lm_push_result(call, lm_permute(call->context, x, sources));
}

static int64_t slice_end(lm_call *call, int index, int64_t extent, int64_t fallback) {
    const int64_t given = lua_isnoneornil(call->L, index)
                              ? fallback
                              : lm_integer_argument(call, index, index == 3 ? "start" : "stop");
    return given < 0 ? lm_max(given + extent, 0) : lm_min(given, extent);
}

static int slice(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    const int axis = lm_axis_argument(call, 2, x, 0);
    if (lua_gettop(call->L) < 3)
        lm_raise(call, LUMET_ESCRIPT,
                 "give the axis first, then where to start: x:slice(axis, start, stop)");
    const int64_t start = slice_end(call, 3, x->dims[axis], 0),
                  stop = slice_end(call, 4, x->dims[axis], x->dims[axis]);
    return lm_push_result(call, lm_slice(call->context, x, axis, start, lm_max(stop - start, 0)));
}

static int take(lm_call *call) {
    lm_context *context = call->context;
    lm_tensor *x = lm_tensor_argument(call, 1), *given = lm_tensor_argument(call, 2);
    if (lua_isnoneornil(call->L, 3)) /* as in NumPy */
        lm_check(call, (x = lm_reshape(context, x, 1, &x->count)) != NULL);
    const int axis = lm_axis_argument(call, 3, x, 0);
    lm_tensor *positions = lm_check_positions(context, given, x->dims[axis], LM_POSITIONS);
    if (!positions || positions->view.rank > 0 || positions->is_symbolic)
        return lm_push_result(call, lm_take(context, x, positions, axis));
    const int64_t position = (int64_t)lm_read_real(context, positions, 0);
    return lm_push_result(
        call, lm_select(context, x, axis, position < 0 ? position + x->dims[axis] : position));
}

static int take_along_axis(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1), *given = lm_tensor_argument(call, 2);
    const int axis = lm_axis_argument(call, 3, x, -1);
    return lm_push_result(
        call,
        lm_gather(call->context, x,
                  lm_check_positions(call->context, given, x->dims[axis], LM_POSITIONS), axis));
}

static int pick(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1), *labels = lm_tensor_argument(call, 2);
    const int axis = lm_axis_argument(call, 3, x, -1);
    labels = lm_check_positions(call->context, labels, x->dims[axis], LM_CLASS_IDS);
    return lm_push_result(call, lm_pick(call->context, x, labels, axis));
}

static int64_t count_argument(lm_call *call, int index, const char *what) {
    const int64_t count = lm_integer_argument(call, index, what);
    if (count < 0 || count > LM_MAX_COUNT)
        lm_raise(call, LUMET_ESHAPE, "%s cannot be %" PRId64, what, count);
    return count;
}

static int one_hot(lm_call *call) {
    lm_context *context = call->context;
    lm_tensor *labels = lm_tensor_argument(call, 1);
    const int64_t classes = count_argument(call, 2, "the number of classes");
    const int last = labels->view.rank;
    int64_t shape[LUMET_MAX_RANK + 1];
    for (int axis = 0; axis <= last; axis++)
        shape[axis] = axis < last ? labels->dims[axis] : 1;
    labels = lm_reshape(context, lm_check_positions(context, labels, classes, LM_CLASS_IDS),
                        last + 1, shape);
    for (int axis = 0; axis <= last; axis++)
        shape[axis] = axis < last ? 1 : classes;
    const lumet_dtype lane = classes <= 1 << 24 ? LUMET_FLOAT32 : LUMET_INT64;
    lm_tensor *ids = lm_cast(context, lm_iota(context, last + 1, shape, last), lane);
    return lm_push_tensor(call, LM_MAP(context, eq, lm_cast(context, labels, lane), ids));
}

static int segment_sum(lm_call *call) {
    lm_tensor *values = lm_tensor_argument(call, 1), *ids = lm_tensor_argument(call, 2);
    const int64_t segments =
        lua_isnoneornil(call->L, 3) ? -1 : count_argument(call, 3, "the number of ids");
    return lm_push_tensor(call, lm_segment_sum(call->context, values, ids, segments));
}

static int searchsorted(lm_call *call) {
    const char *side =
        lua_isnoneornil(call->L, 3) ? "left" : lm_string_argument(call, 3, "the side");
    const bool right = strcmp(side, "right") == 0;
    if (!right && strcmp(side, "left") != 0)
        lm_raise(call, LUMET_ESCRIPT, "the side must be \"left\" or \"right\", not '%s'", side);
    lm_tensor *sorted = lm_tensor_argument(call, 1), *values = lm_tensor_argument(call, 2);
    lm_check(call, lm_check_ascending(call->context, sorted));
    return lm_push_result(call, lm_searchsorted(call->context, sorted, values, right));
}

static int count_dominated(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1), *y = lm_tensor_argument(call, 2);
    lm_tensor *weights = lm_optional_tensor(call, 3);
    if (weights && lm_is_tracked(call->context, weights)) { /* there is no rule for their slope */
        weights = lm_as_read(call, weights);
        lm_note_constant(call, NULL);
    }
    return lm_push_tensor(call, lm_count_dominated(call->context, x, y, weights));
}

static int edit_distance(lm_call *call) {
    lm_tensor *a = lm_tensor_argument(call, 1), *b = lm_tensor_argument(call, 2),
              *a_mask = lm_optional_tensor(call, 3), *b_mask = lm_optional_tensor(call, 4);
    return lm_push_result(call, lm_edit_distance(call->context, a, b, a_mask, b_mask));
}

static int match_greedily(lm_call *call) {
    lm_tensor *left = lm_tensor_argument(call, 1), *right = lm_tensor_argument(call, 2),
              *allowed = lua_isnoneornil(call->L, 3)
                             ? lm_full(call->context, LUMET_BOOL, 1, &left->count, 1)
                             : lm_tensor_argument(call, 3);
    lm_check(call, allowed);
    return lm_push_tensor(call, lm_match_greedily(call->context, left, right, allowed));
}

static int of_two_tensors(lm_call *call) {
    lm_tensor *a = lm_tensor_argument(call, 1), *b = lm_tensor_argument(call, 2);
    return lm_push_result(
        call, (call->variant == LM_OP_MATMUL ? lm_matmul : lm_filter)(call->context, a, b));
}

static int correlate(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1), *taps = lm_tensor_argument(call, 2);
    return lm_push_tensor(call,
                          lm_correlate(call->context, x, taps, lm_axis_argument(call, 3, x, -1)));
}

static int eigh(lm_call *call) {
    lm_context *context = call->context;
    lm_tensor *packed = lm_eigh(context, lm_tensor_argument(call, 1), call->variant);
    lm_check(call, packed);
    const int rows = packed->view.rank - 2;
    lm_push_tensor(call, lm_select(context, packed, rows, 0));
    if (!call->variant)
        return 1;
    return 1 + lm_push_tensor(call, lm_swap_last_axes(context, lm_slice(context, packed, rows, 1,
                                                                        packed->dims[rows] - 1)));
}

static int solve(lm_call *call) {
    lm_tensor *a = lm_tensor_argument(call, 1), *b = lm_tensor_argument(call, 2);
    return lm_push_tensor(call, lm_solve(call->context, a, b));
}

static int cholesky(lm_call *call) {
    return lm_push_tensor(call, lm_cholesky(call->context, lm_tensor_argument(call, 1)));
}

static int linear_assignment(lm_call *call) {
    if (!lua_isnoneornil(call->L, 2))
        lm_raise(call, LUMET_ESCRIPT,
                 "it takes only the costs; for the greatest total, negate them");
    lm_tensor *pairs = lm_linear_assignment(call->context, lm_tensor_argument(call, 1));
    lm_check(call, pairs);
    lm_push_tensor(call, lm_select(call->context, pairs, 0, 0));
    return 1 + lm_push_tensor(call, lm_select(call->context, pairs, 0, 1));
}

/* x:distance_transform(axes, spacing) */
static int distance_transform(lm_call *call) {
    lm_context *context = call->context;
    lm_tensor *x = lm_tensor_argument(call, 1), *given = lm_optional_tensor(call, 3);
    const unsigned axes = axes_argument(call, 2, x);
    given = lm_dense(context, given ? given : lm_number(context, 1), LUMET_FLOAT64);
    lm_check(call, given);
    if (given->view.rank > 0 && (given->view.rank > 1 || given->count != __builtin_popcount(axes)))
        lm_raise(call, LUMET_ESHAPE, "the spacing must be one number, or one for each of %d axes",
                 __builtin_popcount(axes));
    const lm_shape listed = lua_isnoneornil(call->L, 2)
                                ? (lm_shape){x->view.rank, {0, 1, 2, 3, 4, 5, 6, 7}}
                                : lm_list_argument(call, 2, false, "the axis");
    double spacing[LUMET_MAX_RANK] = {0};
    for (int i = 0; i < listed.rank; i++) {
        const double step = ((const double *)given->view.data)[given->view.rank ? i : 0];
        if (!(step >= 1e-100 && step <= 1e100))
            lm_raise(call, LUMET_EVALUE, "a spacing must be from 1e-100 to 1e100, not %g", step);
        spacing[(listed.sizes[i] + x->view.rank) % x->view.rank] = step;
    }
    return lm_push_result(call, lm_distance_transform(context, x, spacing));
}

static int join(lm_call *call) {
    const int64_t axis = lua_isnoneornil(call->L, 2) || !lua_istable(call->L, 1)
                             ? 0
                             : lm_integer_argument(call, 2, "the axis");
    return lm_push_tensor(call, lm_join_list(call, 1, axis, call->variant));
}

#define OFFER_MATH(name) {#name, elementwise, LM_OP_##name},
#define OFFER_TEST(name) {#name, test, LM_OP_##name},
#define OFFER_LOGIC OFFER_MATH
#define OFFER_CHOICE(name)
#define OFFER_INNER(name)
#define OFFER_ALONG(name) {#name, along_##name, 0, 2},

/* clang-format off */
const lm_function lm_tensor_operations[] = {
#define OP(name, arity, kind, ...) OFFER_##kind(name)
#include "ops/ops.def"
    OFFER_MATH(maximum) OFFER_MATH(minimum) {"where", where}, {"astype", astype}, {"detach", detach},
    {"sum", reduce, LM_OP_SUM, 3}, {"prod", reduce, LM_OP_PROD, 3}, {"min", reduce, LM_OP_MIN, 3},
    {"max", reduce, LM_OP_MAX, 3}, {"mean", reduce, MEAN, 3}, {"logsumexp", reduce, LOGSUMEXP, 3},
    {"any", reduce, ANY, 3}, {"all", reduce, ALL, 3},
    {"argmin", find_extreme, LM_OP_ARGMIN}, {"argmax", find_extreme, LM_OP_ARGMAX},
    EACH_ALONG(OFFER_ALONG) {"topk", topk, 0, 3}, {"linear_scan", linear_scan},
    {"reshape", reshape}, {"transpose", transpose}, {"slice", slice, 0, 4},
    {"concat", join, false, 2}, {"stack", join, true, 2},
    {"take", take, 0, 3}, {"take_along_axis", take_along_axis}, {"pick", pick}, {"one_hot", one_hot},
    {"filter", of_two_tensors, LM_OP_TAKE, 2}, {"segment_sum", segment_sum},
    {"count_dominated", count_dominated}, {"edit_distance", edit_distance},
    {"match_greedily", match_greedily},
    {"searchsorted", searchsorted, 0, 3}, {"matmul", of_two_tensors, LM_OP_MATMUL, 2},
    {"correlate", correlate}, {"eigh", eigh, true}, {"eigvalsh", eigh, false},
    {"solve", solve}, {"cholesky", cholesky}, {"linear_assignment", linear_assignment},
    {"broadcast_to", broadcast_to}, {"distance_transform", distance_transform},
    {NULL},
};

const lm_function lm_tensor_operators[] = {
    {"__add", elementwise, LM_OP_add}, {"__sub", elementwise, LM_OP_subtract},
    {"__mul", elementwise, LM_OP_multiply}, {"__div", elementwise, LM_OP_divide},
    {"__pow", elementwise, LM_OP_power}, {"__mod", elementwise, LM_OP_mod},
    {"__unm", elementwise, LM_OP_negative},
    {NULL},
};
/* clang-format on */
