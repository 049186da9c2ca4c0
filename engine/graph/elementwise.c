/* Elementwise operations: how shapes stretch, and which dtype the work is done in. */
#include "graph/build.h"

#include "graph/make.h"
#include "graph/read.h"
#include "graph/rewrites.h"

#include <float.h>
#include <math.h>

static bool fits_float32(double value) {
    const double size = fabs(value);
    return !(size > FLT_MAX || size < FLT_MIN) || size == 0 || isinf(size);
}

static bool fits_integer(const lm_context *context, const lm_tensor *number, lumet_dtype dtype) {
    const double value = lm_read_real(context, number, 0);
    return number->view.dtype == dtype ||
           (value == trunc(value) && value >= lm_dtypes[dtype].lowest &&
            value < lm_dtypes[dtype].past_highest);
}

lumet_dtype lm_arithmetic_dtype(const lm_context *context, const lm_tensor *a, const lm_tensor *b) {
    lumet_dtype dtype = LUMET_FLOAT64;
    for (int i = 0; i < 2; i++) {
        const lm_tensor *x = i ? b : a;
        if (x->weak) {
            if (!fits_float32(lm_read_real(context, x, 0))) /* 1e-300 must not turn into 0 */
                return LUMET_FLOAT64;
        } else if (x->view.dtype != LUMET_BOOL) {
            dtype = lm_real_dtype(x->view.dtype);
            if (dtype == LUMET_FLOAT64)
                return dtype;
        }
    }
    return context->batches[context->depth].is_wide ? LUMET_FLOAT64 : dtype;
}

/* The dtype of a choice between two operands. */
static lumet_dtype chosen_dtype(const lm_context *context, const lm_tensor *a, const lm_tensor *b) {
    if (a->weak == b->weak)
        return lm_common_dtype(a->view.dtype, b->view.dtype);
    const lumet_dtype dtype = (a->weak ? b : a)->view.dtype;
    const lm_tensor *number = a->weak ? a : b;
    if (!lm_is_float(dtype) && fits_integer(context, number, dtype))
        return dtype;
    if (!lm_is_float(dtype) && fits_integer(context, number, LUMET_INT64))
        return lm_common_dtype(dtype, LUMET_INT64);
    return lm_arithmetic_dtype(context, a, b);
}

lumet_dtype lm_comparing_dtype(const lm_context *context, const lm_tensor *a, const lm_tensor *b) {
    const lumet_dtype dtype = chosen_dtype(context, a, b);
    /* Beside integers, 1.000000001 must not round to 1. */
    const bool has_precision =
        (!a->weak && lm_is_float(a->view.dtype)) || (!b->weak && lm_is_float(b->view.dtype));
    return lm_is_float(dtype) && !has_precision ? LUMET_FLOAT64 : dtype;
}

bool lm_differ_in_sign(const lm_tensor *a, const lm_tensor *b, lumet_dtype compared_as) {
    return lm_is_float(compared_as) && !lm_is_float(a->view.dtype) && !lm_is_float(b->view.dtype);
}

static bool refuse_shapes(lm_context *context, const lumet_view *a, const lumet_view *b) {
    const char *fix = a->rank != b->rank ? "they need as many axes as each other; add one with "
                                           "expand_dims, or keep one with a reduction's keepdims"
                                         : "each axis must be the same length in both, or 1";
    return LM_FAIL(&context->error, LUMET_ESHAPE, "shapes %s and %s do not match: %s",
                   LM_SHAPE_TEXT(*a), LM_SHAPE_TEXT(*b), fix);
}

static bool result_shape(lm_context *context, lm_tensor *const *operands, int count,
                         lm_shape *shape) {
    for (int i = 0; i < count; i++) {
        const lumet_view *view = &operands[i]->view;
        bool fits = view->rank == 0 || shape->rank == 0 || view->rank == shape->rank;
        for (int axis = 0; fits && axis < view->rank && shape->rank > 0; axis++)
            fits = view->shape[axis] == shape->sizes[axis] || view->shape[axis] == 1 ||
                   shape->sizes[axis] == 1;
        if (!fits)
            return refuse_shapes(context, &(lumet_view){.rank = shape->rank, .shape = shape->sizes},
                                 view);
        for (int axis = 0; axis < view->rank; axis++)
            if (shape->rank == 0 || shape->sizes[axis] == 1)
                shape->sizes[axis] = view->shape[axis];
        shape->rank = (int)lm_max(shape->rank, view->rank);
    }
    return true;
}

static lm_tensor *make_map(lm_context *context, lm_op op, lm_tensor *const *operands,
                           lumet_dtype lane, lumet_dtype dtype) {
    const int arity = (int)lm_min(lm_ops[op].arity, 3);
    const lm_tensor *model = operands[arity > 1 && operands[0]->view.rank == 0];
    bool alike = true; /* whether each has the model's shape, or no axes */
    for (int i = 0; i < arity; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): each caller gives `arity` operands */
        alike &= operands[i] == model || operands[i]->view.rank == 0 ||
                 lm_same_shape(&operands[i]->view, &model->view);
    lm_shape joint;
    joint.rank = 0;
    if (!alike && !result_shape(context, operands, arity, &joint))
        return NULL;
    const int rank = alike ? model->view.rank : joint.rank;
    const int64_t *const sizes = alike ? model->dims : joint.sizes;
    const uint8_t as = (uint8_t)lane;
    lm_recipe recipe = {.op = (uint8_t)op,
                        .slabs = alike ? model->count : lm_checked_count(rank, sizes),
                        .computed_as = as,
                        .reads_as = {as, as, as}};
    bool weak = true;
    for (int i = 0; i < arity; i++) {
        lm_tensor *x = operands[i];
        weak &= x->weak;
        const bool constant = x->count == 1 && x->view.data && !lm_is_tracked(context, x);
        recipe.inputs[i] =
            constant || (alike && x->view.rank == rank) ? x : lm_broadcast(context, x, rank, sizes);
    }
    lm_tensor *node = lm_make(context, &recipe, dtype, rank, sizes);
    if (node)
        node->weak = weak;
    return node;
}

static lm_tensor *compare(lm_context *context, lm_op op, lm_tensor *const *operands) {
    lm_tensor *a = operands[0], *b = operands[1];
    if (lm_ops[op].arity == 1)
        return make_map(context, op, operands, lm_lane(lm_held_as(a)), LUMET_BOOL);
    const lumet_dtype dtype = lm_comparing_dtype(context, a, b);
    lm_tensor *result = make_map(context, op, operands, lm_lane(dtype), LUMET_BOOL);
    if (!lm_differ_in_sign(a, b, dtype))
        return result;
    /* uint64 beside a signed integer: float64 can only be trusted where that is negative. */
    const int signed_one = a->view.dtype == LUMET_UINT64;
    lm_tensor *zero = lm_integer(context, 0), *both_unsigned[] = {a, b, a};
    both_unsigned[signed_one] = LM_MAP(context, maximum, operands[signed_one], zero);
    if (!both_unsigned[signed_one])
        return NULL;
    return LM_MAP(context, select, result,
                  make_map(context, op, both_unsigned, LUMET_UINT64, LUMET_BOOL),
                  LM_MAP(context, lt, operands[signed_one], zero));
}

static bool is_wide_integer(const lm_tensor *x) {
    return x->view.dtype == LUMET_INT64 || x->view.dtype == LUMET_UINT64;
}

/* Whether float64 might round one operand, in a way that the result would show. */
static bool needs_integers(const lm_context *context, lm_op op, const lm_tensor *a,
                           const lm_tensor *b) {
    bool may_round = false, is_whole = true, is_near = true;
    for (int i = 0; i < 2; i++) {
        const lm_tensor *x = i ? b : a;
        const double value = x->weak ? lm_read_real(context, x, 0) : 0;
        const bool is_small = x->weak
                                  ? fabs(value) < 0x1p52
                                  : lm_dtype_size(x->view.dtype) < 8 && !lm_is_float(x->view.dtype);
        may_round |= is_wide_integer(x) && !is_small && !x->classes && x->recipe.op != LM_OP_IOTA;
        is_whole &= !lm_is_float(x->view.dtype) || (is_small && value == trunc(value));
        is_near &= !is_small;
    }
    return may_round && (op == LM_OP_mod ? is_whole : is_near);
}

static lm_tensor *with_integers(lm_context *context, lm_op op, lm_tensor *const *operands) {
    lm_shape shape = {0};
    if (!result_shape(context, operands, 2, &shape))
        return NULL;
    lm_recipe recipe = {.op = op == LM_OP_mod ? LM_OP_REMAINDER : LM_OP_DIFFERENCE,
                        .slabs = lm_checked_count(shape.rank, shape.sizes),
                        .computed_as = LUMET_FLOAT64};
    for (int i = 0; i < 2; i++) {
        recipe.inputs[i] = lm_broadcast(context, operands[i], shape.rank, shape.sizes);
        recipe.reads_as[i] = (uint8_t)(is_wide_integer(operands[i]) ? operands[i]->view.dtype
                                       : op == LM_OP_mod            ? LUMET_INT64
                                                                    : LUMET_FLOAT64);
    }
    return lm_make(context, &recipe, LUMET_FLOAT64, shape.rank, shape.sizes);
}

bool lm_is_ordinary_constant(const lm_context *context, const lm_tensor *x) {
    if (!x->view.data || x->count == 0 || !lm_is_uniform(&x->view) || x->is_borrowed || x->tape)
        return false;
    const double value = lm_read_real(context, x, 0);
    return value != 0 && isfinite(value);
}

/* The greatest value of a mask, or of a sum or product of masks; or infinity. */
static double greatest_count(const lm_context *context, const lm_tensor *x) {
    if (x->weak) {
        const double value = lm_read_real(context, x, 0);
        return value >= 0 && value == trunc(value) ? value : INFINITY;
    }
    if (lm_lane(lm_held_as(x)) != LUMET_FLOAT32)
        return INFINITY;
    return x->view.dtype == LUMET_BOOL ? 1 : x->classes ? (double)x->classes - 1 : INFINITY;
}

/* Arithmetic on masks has dtype float64, but float32 is exact for it, and twice as quick. Gives
 * the result's greatest size, or infinity. */
static double size_if_counting(const lm_context *context, lm_op op, const lm_tensor *a,
                               const lm_tensor *b) {
    const bool multiplies = op == LM_OP_multiply || op == LM_OP_times;
    if ((!multiplies && op != LM_OP_add && op != LM_OP_subtract) || (a->weak && b->weak) ||
        !LM_IS_ON(context, narrow_lanes))
        return INFINITY;
    const double first = greatest_count(context, a), second = greatest_count(context, b);
    return multiplies ? fmax(first, 1) * fmax(second, 1) : first + second;
}

/* A choice tests its mask against 0, so one whose values its lanes hold is used as it is. */
static lm_tensor *as_mask(lm_context *context, lm_tensor *x, lumet_dtype lane) {
    return x && !x->weak && x->view.dtype == lane ? x : lm_cast(context, x, LUMET_BOOL);
}

lm_tensor *lm_map(lm_context *context, lm_op op, lm_tensor *a, lm_tensor *b, lm_tensor *c) {
    const lm_op_info *info = &lm_ops[op];
    if (info->kind == LM_KIND_LOGIC) {
        a = lm_cast(context, a, LUMET_BOOL);
        b = lm_cast(context, b, LUMET_BOOL);
    }
    b = info->arity > 1 ? b : a; /* so that no operand is absent */
    c = info->arity > 2 ? c : a;
    if (a && b && op == LM_OP_select)
        c = as_mask(context, c, chosen_dtype(context, a, b));
    if (!a || !b || !c)
        return NULL;
    lm_tensor *const operands[] = {a, b, c};
    if ((op == LM_OP_subtract || op == LM_OP_mod) && (is_wide_integer(a) || is_wide_integer(b)) &&
        lm_arithmetic_dtype(context, a, b) == LUMET_FLOAT64 && needs_integers(context, op, a, b))
        return with_integers(context, op, operands);
    lumet_dtype dtype;
    switch (info->kind) {
    case LM_KIND_TEST: return compare(context, op, operands);
    case LM_KIND_LOGIC: return make_map(context, op, operands, lm_lane(lm_held_as(a)), LUMET_BOOL);
    case LM_KIND_CHOICE:
        dtype = a->weak && b->weak && !c->weak ? LUMET_FLOAT64 : chosen_dtype(context, a, b);
        break;
    default:
        dtype = lm_arithmetic_dtype(context, a, b);
        if (info->arity > 2 && lm_arithmetic_dtype(context, b, c) == LUMET_FLOAT64)
            dtype = LUMET_FLOAT64;
        break;
    }
    const double size = dtype == LUMET_FLOAT64 ? size_if_counting(context, op, a, b) : INFINITY;
    lm_tensor *result =
        make_map(context, op, operands, size < 0x1p24 ? LUMET_FLOAT32 : lm_lane(dtype), dtype);
    if (result && size < 0x1p24 && op != LM_OP_subtract)
        result->classes = (uint32_t)size + 1;
    return result;
}

lm_tensor *lm_cast(lm_context *context, lm_tensor *x, lumet_dtype dtype) {
    if (!x || (x->view.dtype == dtype && !x->weak))
        return x;
    if (!lm_is_float(dtype) && lm_is_tracked(context, x) && !(x = lm_detach(context, x)))
        return NULL;
    enum { LEAST_NARROW = 1024 }; /* fewer are likely to be stored at once */
    const bool stays_narrow =
        x->count >= LEAST_NARROW && lm_is_float(x->view.dtype) && LM_IS_ON(context, narrow_lanes);
    if (stays_narrow && dtype == LUMET_BOOL)
        return LM_MAP(context, ne, x, lm_integer(context, 0));
    const uint8_t as =
        (uint8_t)(stays_narrow && dtype == LUMET_FLOAT64 ? lm_lane(x->view.dtype) : dtype);
    const lm_recipe recipe = {
        .inputs = {x}, .op = LM_OP_CAST, .slabs = x->count, .computed_as = as, .reads_as = {as}};
    return lm_make(context, &recipe, dtype, x->view.rank, x->dims);
}

lm_tensor *lm_full(lm_context *context, lumet_dtype dtype, int rank, const int64_t *shape,
                   double value) {
    return lm_broadcast(context, lm_cast(context, lm_number(context, value), dtype), rank, shape);
}

lm_tensor *lm_iota(lm_context *context, int rank, const int64_t *shape, int axis) {
    lm_recipe recipe = {
        .op = LM_OP_IOTA, .slabs = lm_checked_count(rank, shape), .computed_as = LUMET_INT64};
    if (recipe.slabs > 0) {
        recipe.parameters.along.extent = shape[axis];
        recipe.parameters.along.inner = lm_product(shape, axis + 1, rank);
    }
    return lm_make(context, &recipe, LUMET_INT64, rank, shape);
}
