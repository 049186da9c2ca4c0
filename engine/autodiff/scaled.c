#include "autodiff/scaled.h"

#include "autodiff/gradient.h"
#include "graph/build.h"
#include "graph/read.h"
#include "graph/rewrites.h"

#include <math.h>

/* Each addition may double the terms. After two, only the largest floats overflow, and take the
 * slow way of extended.h. */
enum { MOST_ADDITIONS = 2 };

/* Gives 0 for anything but an ordinary constant. */
static double constant_in(const lm_context *context, const lm_tensor *x) {
    return lm_is_ordinary_constant(context, x) ? lm_read_real(context, x, 0) : 0;
}

/* Whether float32 holds it at full precision, with room to spare. */
static bool is_moderate(double factor) {
    return fabs(factor) > 0x1p-100 && fabs(factor) < 0x1p100;
}

/* Whether the terms are no smaller than the gradient, so that they underflow no sooner. */
static bool may_shrink(lm_scaled gradient) {
    return fabs(gradient.factor) <= 1;
}

static lm_scaled with_factor(lm_scaled gradient, double factor) {
    gradient.factor = factor;
    return gradient;
}

lm_tensor *lm_multiply_out(lm_context *context, lm_scaled gradient) {
    lm_tensor *terms = gradient.terms;
    /* The terms may be one of the loss's own values, which must not bring its tape along. */
    if (!terms || (gradient.factor == 1 && (!terms->tape || terms->tape == context->tape)))
        return terms;
    const double constant = constant_in(context, terms);
    if (constant != 0)
        return lm_full(context, terms->view.dtype, terms->view.rank, terms->dims,
                       constant * gradient.factor);
    return LM_MAP(context, multiply, terms, lm_number(context, gradient.factor));
}

/* Whether an operation's rule gives each element of the gradient, half of it, or nothing. */
static bool only_routes(lm_op op) {
    return lm_ops[op].kind == LM_KIND_CHOICE || op == LM_OP_relu || op == LM_OP_confine;
}

/* Gives no terms unless the factor can stay aside. It cannot where the rule might overflow without
 * it, as that of a logarithm could. */
static lm_scaled keep_aside(lm_context *context, lm_tensor *node, int input, lm_scaled gradient) {
    const lm_op op = node->recipe.op;
    if (op == LM_OP_add || (op == LM_OP_subtract && input == 0))
        return gradient;
    if (op == LM_OP_subtract || op == LM_OP_negative)
        return with_factor(gradient, -gradient.factor);
    if (op != LM_OP_multiply && op != LM_OP_square)
        return (lm_scaled){0};
    const bool squares = op == LM_OP_square;
    lm_tensor *other = node->recipe.inputs[squares ? 0 : 1 - input];
    const double times_other = gradient.factor * constant_in(context, other),
                 times_own = gradient.factor * constant_in(context, gradient.terms) * (1 + squares);
    if (is_moderate(times_other))
        return with_factor(gradient, times_other);
    /* A constant gradient becomes the factor, and the other operand the terms. */
    const bool can_stand_in = other->view.dtype == node->view.dtype && !other->weak &&
                              lm_same_shape(&other->view, &node->view);
    return (lm_scaled){.terms = is_moderate(times_own) && can_stand_in ? other : NULL,
                       .factor = times_own};
}

static lm_scaled term_of(lm_context *context, lm_tensor *node, int input, lm_scaled gradient) {
    if (node->recipe.inputs[input]->view.dtype == node->view.dtype) {
        const lm_scaled kept = keep_aside(context, node, input, gradient);
        if (kept.terms)
            return kept;
        if (only_routes(node->recipe.op) && may_shrink(gradient) &&
            constant_in(context, gradient.terms) == 0) {
            gradient.terms = lm_apply_rule(context, node, input, gradient.terms, NULL);
            return gradient;
        }
    }
    lm_tensor *whole = lm_multiply_out(context, gradient);
    return lm_unscaled(whole ? lm_apply_rule(context, node, input, whole, NULL) : NULL);
}

static bool is_power_of_two(double x) {
    int exponent;
    return fabs(frexp(x, &exponent)) == 0.5;
}

/* Two factors become one only if they differ by a power of two, which adds no rounding. */
static lm_scaled sum_of(lm_context *context, lm_scaled a, lm_scaled b) {
    if (fabs(b.factor) > fabs(a.factor))
        return sum_of(context, b, a);
    const double ratio = b.factor / a.factor;
    const int additions = 1 + (int)lm_max(a.additions, b.additions);
    if (additions > MOST_ADDITIONS || !may_shrink(a) || !is_moderate(ratio) ||
        !is_power_of_two(ratio)) {
        lm_tensor *greater = lm_multiply_out(context, a);
        return lm_unscaled(LM_MAP(context, add, greater, lm_multiply_out(context, b)));
    }
    lm_tensor *lesser =
        fabs(ratio) == 1 ? b.terms : lm_multiply_out(context, with_factor(b, ratio));
    lm_tensor *sum =
        lm_map(context, ratio == -1 ? LM_OP_subtract : LM_OP_add, a.terms, lesser, NULL);
    return (lm_scaled){sum, a.factor, additions};
}

lm_scaled lm_apply_scaled_rule(lm_context *context, lm_tensor *node, int input, lm_scaled gradient,
                               lm_scaled so_far) {
    if (lm_is_map(node->recipe.op) && LM_IS_ON(context, constant_factors)) {
        const lm_scaled term = term_of(context, node, input, gradient);
        return term.terms && so_far.terms ? sum_of(context, so_far, term) : term;
    }
    lm_tensor *whole = lm_multiply_out(context, gradient),
              *before = lm_multiply_out(context, so_far);
    if (!whole || (so_far.terms && !before))
        return (lm_scaled){0};
    return lm_unscaled(lm_apply_rule(context, node, input, whole, before));
}
