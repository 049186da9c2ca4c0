/* The stage that rewrites nodes. Each passes through here as it is made, and not later, since a
 * small one is computed at once. graph/rewrites.def has each rewrite's switch. */
#include "compile/compile.h"

#include "graph/build.h"
#include "graph/make.h"
#include "graph/read.h"
#include "graph/rewrites.h"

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

/* Sums a comparison over its last axes straight from its operands. */
static bool count_comparison(lm_context *context, lm_recipe recipe, const lumet_view *result,
                             lm_tensor **count) {
    const lm_tensor *test = recipe.inputs[0];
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
    case LM_OP_SUM:
        return LM_IS_ON(context, counted_comparisons) &&
               count_comparison(context, *recipe, result, simpler);
    default: return false;
    }
}
