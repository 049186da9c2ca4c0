/* The stage that rewrites nodes. Each passes through here as it is made, and not later, since a
 * small one is computed at once. graph/rewrites.def has each rewrite's switch. */
#include "compile/compile.h"

#include "graph/build.h"
#include "graph/make.h"
#include "graph/read.h"
#include "graph/rewrites.h"

#include <math.h>
#include <stdlib.h>

static bool expand_power(lm_context *context, lm_tensor *base, double exponent,
                         lm_tensor **result) {
    if (exponent == 2)
        *result = LM_MAP(context, square, base);
    else if (exponent == 3)
        *result = LM_MAP(context, multiply, LM_MAP(context, square, base), base);
    else if (exponent == 4)
        *result = LM_MAP(context, square, LM_MAP(context, square, base));
    else if (exponent == 0.5)
        *result = LM_MAP(context, sqrt, base);
    else if (exponent == 1)
        *result = LM_MAP(context, multiply, base, lm_number(context, 1));
    else if (exponent == -1)
        *result = LM_MAP(context, divide, lm_number(context, 1), base);
    else
        return false;
    return true;
}

/* An operand that carries no gradient may stand for a node that carries none. */
static bool can_stand_for(const lm_context *context, const lm_tensor *x, const lumet_view *result) {
    return x && !x->weak && x->view.dtype == result->dtype && lm_same_shape(&x->view, result) &&
           (x->tape == 0 || x->tape == context->tape);
}

static bool cancel_negatives(lm_context *context, const lm_tensor *x, const lumet_view *result,
                             lm_tensor **simpler) {
    lm_tensor *inner = x->recipe.op == LM_OP_negative && !x->view.data ? x->recipe.inputs[0] : NULL;
    if (!can_stand_for(context, inner, result) || inner->tape != x->tape)
        return false;
    *simpler = lm_temporary(context, inner);
    return true;
}

/* Multiplying by ones is how scripts stretch a tensor. */
static bool drop_ones(lm_context *context, lm_tensor *const *operands, const lumet_view *result,
                      lm_tensor **simpler) {
    for (int i = 0; i < 2; i++) {
        lm_tensor *ones = operands[i], *x = operands[1 - i];
        if (x->weak || (x->tape != 0 && x->tape != context->tape) ||
            !lm_is_ordinary_constant(context, ones) || lm_read_real(context, ones, 0) != 1)
            continue;
        *simpler = lm_temporary(context, lm_broadcast(context, lm_cast(context, x, result->dtype),
                                                      result->rank, result->shape));
        return true;
    }
    return false;
}

/* Only by a power of two is the product exactly the quotient. */
static bool multiply_by_inverse(lm_context *context, lm_tensor *const *operands,
                                lm_tensor **simpler) {
    int exponent;
    if (!operands[1]->weak || operands[0]->count <= 1 ||
        fabs(frexp(lm_read_real(context, operands[1], 0), &exponent)) != 0.5 || abs(exponent) > 64)
        return false;
    *simpler = LM_MAP(context, multiply, operands[0],
                      lm_number(context, 1 / lm_read_real(context, operands[1], 0)));
    return true;
}

/* Sums a comparison over its last axes straight from its operands. */
static bool count_comparison(lm_context *context, lm_recipe recipe, const lumet_view *result,
                             lm_tensor **count) {
    const lm_tensor *test = recipe.inputs[0];
    if (!test->view.data && lm_ops[test->recipe.op].kind == LM_KIND_LOGIC &&
        recipe.parameters.along.inner == 1) {
        recipe.op = LM_OP_COUNT_WHERE, recipe.parameters.along.flag = LM_OP_ne;
        recipe.inputs[1] = lm_integer(context, 0), recipe.whole = 2;
        recipe.reads_as[0] = recipe.reads_as[1] = test->recipe.computed_as;
        *count = lm_make(context, &recipe, result->dtype, result->rank, result->shape);
        return true;
    }
    if (test->view.data || lm_ops[test->recipe.op].kind != LM_KIND_TEST ||
        test->recipe.inputs[0]->count != test->count || recipe.parameters.along.inner != 1)
        return false;
    lm_tensor *a = test->recipe.inputs[0],
              *b = lm_ops[test->recipe.op].arity > 1 ? test->recipe.inputs[1] : a;
    const int first = recipe.parameters.along.axis;
    const bool by_slab = b->count > 1 && recipe.slabs > 1 && lm_first_repeating_axis(b) <= first &&
                         recipe.parameters.along.extent <= LM_WIDEST_ROW;
    recipe.op = LM_OP_COUNT_WHERE;
    recipe.inputs[0] = a, recipe.inputs[1] = by_slab ? lm_first_along(context, b, first) : b;
    recipe.reads_as[0] = recipe.reads_as[1] = test->recipe.reads_as[0];
    recipe.parameters.along.flag = test->recipe.op;
    recipe.whole = b->count == 1 ? 2 : 0;
    *count = lm_make(context, &recipe, result->dtype, result->rank, result->shape);
    return true;
}

bool lm_simplify(lm_context *context, const lm_recipe *recipe, const lumet_view *result,
                 lm_tensor **simpler) {
    lm_tensor *const *inputs = recipe->inputs;
    switch (recipe->op) {
    case LM_OP_power:
        return LM_IS_ON(context, small_powers) && inputs[1]->weak &&
               expand_power(context, inputs[0], lm_read_real(context, inputs[1], 0), simpler);
    case LM_OP_negative:
        return LM_IS_ON(context, plain_algebra) &&
               cancel_negatives(context, inputs[0], result, simpler);
    case LM_OP_multiply:
    case LM_OP_times:
        return LM_IS_ON(context, plain_algebra) && drop_ones(context, inputs, result, simpler);
    case LM_OP_divide:
        return LM_IS_ON(context, plain_algebra) && multiply_by_inverse(context, inputs, simpler);
    case LM_OP_SUM:
        return LM_IS_ON(context, counted_comparisons) &&
               count_comparison(context, *recipe, result, simpler);
    default: return false;
    }
}
