#include "exec/extended.h"

#include "exec/evaluate.h"
#include "graph/build.h"
#include "graph/history.h"
#include "graph/read.h"

#include <float.h>
#include <string.h>

/* Expressions are worked through a chunk at a time, by recursion, and shared parts once for each
 * use. So these bound the stack and the time. */
enum { CHUNK = 32, MOST_TERMS = 128, MOST_COST = 1024 };

typedef struct term {
    lm_tensor *node;
    const struct term *inputs[3]; /* none for a leaf, whose value is taken as it is */
    lm_extended *totals;          /* of a reduction, once they are known */
    int cost;
} term;

/* Each term comes after its inputs. */
typedef struct expression {
    lm_context *context;
    int count, started;
    term terms[MOST_TERMS];
} expression;

static bool is_leaf(const lm_tensor *node) {
    return !node->recipe.inputs[0] || !lm_is_float(node->view.dtype) ||
           !lm_has_extended_form(node->recipe.op);
}

/* Gives NULL if the expression is too long, or its memory has gone back to a host. */
static const term *list_terms(expression *whole, lm_tensor *node) {
    for (int i = 0; i < whole->count; i++)
        if (whole->terms[i].node == node)
            return &whole->terms[i];
    if (++whole->started > MOST_TERMS || (node->storage && node->storage->tenure == LM_RETURNED))
        return NULL;
    term listed = {node, .cost = 1};
    for (int i = 0; !is_leaf(node) && i < lm_ops[node->recipe.op].arity; i++) {
        if (!(listed.inputs[i] = list_terms(whole, node->recipe.inputs[i])))
            return NULL;
        listed.cost += lm_is_fold(listed.inputs[i]->node->recipe.op) ? 1 : listed.inputs[i]->cost;
    }
    if (listed.cost > MOST_COST)
        return NULL;
    whole->terms[whole->count] = listed;
    return &whole->terms[whole->count++];
}

/* Whether it multiplies or divides floats, which can give less than its dtype holds. */
static bool can_underflow(const term *at) {
    const lm_op op = at->node->recipe.op;
    if (!at->inputs[0] || (op != LM_OP_square && op != LM_OP_multiply && op != LM_OP_times &&
                           op != LM_OP_divide && op != LM_OP_power))
        return false;
    const bool has_two = op == LM_OP_multiply || op == LM_OP_times;
    return lm_is_float(at->inputs[0]->node->view.dtype) &&
           (!has_two || (at->inputs[1] && lm_is_float(at->inputs[1]->node->view.dtype)));
}

/* How many of a product's elements are too small for its dtype, though no factor is 0. */
static lm_tensor *count_underflows(lm_context *context, const term *product) {
    lm_tensor *node = product->node;
    const double least = node->view.dtype == LUMET_FLOAT64 ? DBL_MIN : FLT_MIN;
    const bool has_two = node->recipe.op == LM_OP_multiply || node->recipe.op == LM_OP_times;
    lm_tensor *factors = product->inputs[0]->node;
    if (has_two)
        factors = LM_MAP(context, times, LM_MAP(context, sign, factors), product->inputs[1]->node);
    factors = lm_broadcast(context, factors, node->view.rank, node->dims);
    lm_tensor *faint = LM_MAP(context, lt, LM_MAP(context, abs, node), lm_number(context, least)),
              *zero = LM_MAP(context, eq, factors, lm_number(context, 0));
    return LM_MAP(context, subtract, lm_reduce(context, LM_OP_SUM, faint, lm_all_axes(node), false),
                  lm_reduce(context, LM_OP_SUM, zero, lm_all_axes(node), false));
}

/* A total of exactly 0 is common, so the vector kernels look first. */
static bool find_underflow(const expression *whole, bool *found) {
    lm_request counts[MOST_TERMS];
    size_t count = 0;
    *found = false;
    for (const term *at = whole->terms; at < whole->terms + whole->count; at++) {
        *found |= at->inputs[0] && at->node->recipe.op == LM_OP_MOMENTS &&
                  at->node->recipe.reads_as[0] == LUMET_FLOAT64;
        if (can_underflow(at))
            counts[count++] = (lm_request){count_underflows(whole->context, at), NULL};
    }
    if (!lm_evaluate(whole->context, counts, count))
        return false;
    for (size_t i = 0; i < count; i++)
        *found |= lm_read_real(whole->context, counts[i].tensor, 0) > 0;
    return true;
}

static lm_extended greater_of(lm_extended a, lm_extended b) {
    return a > b || isnan(a) ? a : b;
}

/* False for an operation whose result leaves the range of float64 only if its true value does. */
static bool apply(lm_op op, lm_extended a, lm_extended b, lm_extended c, lm_extended *out) {
    switch (op) {
    case LM_OP_add: *out = a + b; break;
    case LM_OP_subtract: *out = a - b; break;
    case LM_OP_multiply: *out = a * b; break;
    case LM_OP_times: *out = a == 0 || b == 0 ? 0 : a * b; break;
    case LM_OP_divide: *out = a / b; break;
    case LM_OP_over: *out = a == 0 ? 0 : a / b; break;
    case LM_OP_power: *out = powl(a, b); break;
    case LM_OP_negative: *out = -a; break;
    case LM_OP_square: *out = a * a; break;
    case LM_OP_abs: *out = fabsl(a); break;
    case LM_OP_sqrt: *out = sqrtl(a); break;
    case LM_OP_log: *out = logl(a); break;
    case LM_OP_log2: *out = log2l(a); break;
    case LM_OP_log10: *out = log10l(a); break;
    case LM_OP_relu: *out = greater_of(a, 0); break;
    case LM_OP_maximum: *out = greater_of(a, b); break;
    case LM_OP_minimum: *out = -greater_of(-a, -b); break;
    case LM_OP_select: *out = c != 0 ? a : b; break;
    default: return false;
    }
    return true;
}

static void work_out(const lm_context *context, const term *at, int64_t start, int count,
                     lm_extended *out);

static void work_out_map(const lm_context *context, const term *at, int64_t start, int count,
                         lm_extended *out) {
    const lm_op op = at->node->recipe.op;
    lm_extended in[3][CHUNK] = {{0}};
    for (int k = 0; k < 3 && at->inputs[k]; k++) {
        const bool is_one = at->inputs[k]->node->count == 1;
        work_out(context, at->inputs[k], is_one ? 0 : start, is_one ? 1 : count, in[k]);
        for (int i = 1; is_one && i < count; i++)
            in[k][i] = in[k][0];
    }
    for (int i = 0; i < count; i++) {
        if (apply(op, in[0][i], in[1][i], in[2][i], &out[i]))
            continue;
        const double narrow[] = {(double)in[0][i], (double)in[1][i], (double)in[2][i]};
        double result;
        context->kernels->lanes[LUMET_FLOAT64].map[op](
            1, (const void *[]){narrow, narrow + 1, narrow + 2}, 0, &result, &(lm_ahead){{0}});
        out[i] = result;
    }
}

static int64_t position_in_whole(const term *window, int64_t position) {
    const lm_tensor *node = window->node, *whole = window->inputs[0]->node;
    const lm_window *how = &node->recipe.parameters.window;
    int64_t at = how->offset;
    for (int axis = node->view.rank - 1; axis >= 0; position /= node->dims[axis--])
        at += position % node->dims[axis] * how->step[axis] *
              lm_product(whole->dims, how->source[axis] + 1, whole->view.rank);
    return at;
}

static void work_out(const lm_context *context, const term *at, int64_t start, int count,
                     lm_extended *out) {
    const lm_op op = at->node->recipe.op;
    if (at->totals) {
        memcpy(out, at->totals + start, (size_t)count * sizeof *out);
    } else if (!at->inputs[0]) {
        double values[CHUNK];
        lm_read(context->kernels, &at->node->view, start, count, LUMET_FLOAT64, values);
        for (int i = 0; i < count; i++)
            out[i] = values[i];
    } else if (lm_is_map(op)) {
        work_out_map(context, at, start, count, out);
    } else if (op == LM_OP_WINDOW) {
        for (int i = 0; i < count; i++)
            work_out(context, at->inputs[0], position_in_whole(at, start + i), 1, &out[i]);
    } else { /* a cast or a reshape */
        work_out(context, at->inputs[0], start, count, out);
    }
}

/* As lm_moments_kernel does. */
static void add_moments(const lm_context *context, const term *at, int64_t start, int count) {
    const bool paired = at->node->count > 2;
    lm_extended centres[2] = {0}, x[CHUNK], y[CHUNK], *totals = at->totals;
    work_out(context, at->inputs[2], 0, 1 + paired, centres);
    work_out(context, at->inputs[0], start, count, x);
    work_out(context, at->inputs[paired], start, count, y);
    for (int i = 0; i < count; i++) {
        const lm_extended a = x[i] - centres[0], b = y[i] - centres[1];
        const lm_extended terms[] = {a, a * a, b, b * b, a * b};
        for (int k = 0; k < (paired ? 5 : 2); k++)
            totals[k] += terms[k];
    }
}

static void add_to_fold(const lm_context *context, const term *at, int64_t start, int count) {
    const lm_op op = at->node->recipe.op;
    const int64_t inner = at->node->recipe.parameters.along.inner,
                  slab = at->node->recipe.parameters.along.extent * inner;
    lm_extended values[CHUNK];
    work_out(context, at->inputs[0], start, count, values);
    for (int64_t i = start; i < start + count; i++) {
        lm_extended *total = &at->totals[i / slab * inner + i % inner];
        if (i % slab < inner)
            *total = values[i - start];
        else
            apply(op == LM_OP_SUM   ? LM_OP_add
                  : op == LM_OP_MAX ? LM_OP_maximum
                                    : LM_OP_minimum,
                  *total, values[i - start], 0, total);
    }
}

/* Fills in all the elements of a reduction, or of the whole expression. */
static lm_tensor *store(lm_context *context, term *at) {
    const lm_op op = at->node->recipe.op;
    const int64_t bytes = at->node->count * (int64_t)sizeof(lm_extended),
                  count = (lm_is_fold(op) ? at->inputs[0] : at)->node->count;
    lm_tensor *room = lm_empty(context, LUMET_UINT8, 1, &bytes);
    if (!room)
        return NULL;
    lm_extended *elements = memset(room->view.data, 0, (size_t)bytes);
    at->totals = lm_is_fold(op) ? elements : NULL;
    for (int64_t start = 0; start < count; start += CHUNK) {
        const int some = (int)lm_min(CHUNK, count - start);
        if (start % (CHUNK << 10) == 0 && context->must_stop &&
            context->must_stop(context->heap.owner))
            return NULL;
        if (lm_is_fold(op))
            (op == LM_OP_MOMENTS ? add_moments : add_to_fold)(context, at, start, some);
        else
            work_out(context, at, start, some, elements + start);
    }
    return room;
}

static bool recompute(expression *whole, lm_range_risk risk, lm_tensor **elements) {
    lm_context *context = whole->context;
    term *const end = whole->terms + whole->count;
    for (term *at = whole->terms; at < end; at++) /* computing one may make another let go of it */
        if (!lm_temporary(context, at->node))
            return false;
    bool is_needed = true;
    if (risk == LM_MAY_UNDERFLOW && !find_underflow(whole, &is_needed))
        return false;
    for (term *at = whole->terms; is_needed && at < end; at++) {
        if (!at->inputs[0] && !lm_compute(context, at->node))
            return false;
        const bool is_stored = at->inputs[0] && (lm_is_fold(at->node->recipe.op) || at + 1 == end);
        if (is_stored && !(*elements = store(context, at)))
            return false;
    }
    return true;
}

bool lm_recompute(lm_context *context, lm_tensor *x, lm_range_risk risk, lm_tensor **elements) {
    *elements = NULL;
    if (risk == LM_IN_RANGE || is_leaf(x) || context->site)
        return true;
    expression whole;
    whole.context = context, whole.count = whole.started = 0;
    const uint64_t tape = context->tape;
    context->tape = 0;
    const bool ok = !list_terms(&whole, x) || recompute(&whole, risk, elements);
    context->tape = tape;
    return ok;
}

lm_extended lm_extended_in(const lm_context *context, const lm_tensor *x, const lm_tensor *elements,
                           int64_t i) {
    i = x->count > 1 ? i : 0;
    return elements ? ((const lm_extended *)elements->view.data)[i] : lm_read_real(context, x, i);
}
