#include "state/accumulator.h"

#include "graph/build.h"
#include "graph/history.h"
#include "graph/read.h"
#include "state/batch.h"
#include "state/running_sum.h"

#include <math.h>
#include <string.h>

typedef struct column {
    lm_running_sum total, weight;
} column;

typedef struct columns {
    lm_shape shape;
    int64_t count;
    column items[];
} columns;

struct lm_accumulator {
    size_t references;
    lm_statistic statistic;
    bool by_column;
    columns *state;    /* NULL before any values */
    uint64_t saved_in; /* the batch that can already restore it */
};

static size_t columns_size(int64_t count) {
    return sizeof(columns) + (size_t)count * sizeof(column);
}

static void free_columns(lm_context *context, columns *state) {
    if (state)
        lm_free(&context->heap, state, columns_size(state->count));
}

lm_accumulator *lm_accumulator_new(lm_context *context, lm_statistic statistic, bool by_column) {
    lm_accumulator *accumulator = lm_allocate(&context->heap, sizeof *accumulator);
    if (accumulator)
        *accumulator =
            (lm_accumulator){.references = 1, .statistic = statistic, .by_column = by_column};
    return accumulator;
}

void lm_accumulator_release(lm_context *context, lm_accumulator *accumulator) {
    if (!accumulator || --accumulator->references > 0)
        return;
    free_columns(context, accumulator->state);
    lm_free(&context->heap, accumulator, sizeof *accumulator);
}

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

lm_contribution lm_contribution_of(lm_context *context, const lm_accumulator *accumulator,
                                   lm_tensor *values, lm_tensor *weight, lm_tensor *mask) {
    const lm_contribution failed = {0};
    if (!values || (weight && !(weight = lm_line_up(context, weight, values, "weights"))) ||
        (mask && !(mask = lm_line_up(context, mask, values, "a mask"))))
        return failed;
    if (accumulator->by_column && values->view.rank == 0) {
        lm_set_error(&context->error, LUMET_ESHAPE,
                     "with axis = 0, the values need a row for each sample, not one number");
        return failed;
    }
    const bool weighted = weight || mask, sums = accumulator->statistic <= LM_MEAN;
    lm_tensor *factor = weight && mask ? LM_MAP(context, times, weight, mask)
                        : weight       ? weight
                                       : mask;
    if (!sums)
        factor = lm_cast(context, factor, LUMET_BOOL);
    if (weighted && !factor)
        return failed;
    const unsigned axes = accumulator->by_column ? 1 : lm_all_axes(values);
    lm_contribution contribution = {
        sums ? weighted_sum(context, values, factor, axes)
             : extreme(context, accumulator->statistic, values, factor, axes),
        total_weight(context, factor, values, axes)};
    lm_insist_on_history(contribution.total);
    if (contribution.total && contribution.weight && contribution.weight->count != 1)
        contribution.weight = lm_broadcast(context, contribution.weight,
                                           contribution.total->view.rank, contribution.total->dims);
    return contribution.weight ? contribution : failed;
}

static void finish_undo(lm_context *context, lm_undo *undo, bool restore) {
    lm_accumulator *accumulator = undo->subject;
    free_columns(context, restore ? accumulator->state : undo->saved);
    if (restore) {
        accumulator->state = undo->saved;
        accumulator->saved_in = 0;
    }
    lm_accumulator_release(context, accumulator);
}

static bool save_for_undo(lm_context *context, lm_accumulator *accumulator) {
    const uint64_t batch = context->batches[context->depth].id;
    if (!lm_batch_can_fail_later(context) || accumulator->saved_in == batch)
        return true;
    const columns *state = accumulator->state;
    void *saved = NULL;
    if (!LM_LIST_ROOM(&context->heap, context->undos) ||
        (state && !(saved = lm_allocate(&context->heap, columns_size(state->count)))))
        return false;
    if (state)
        memcpy(saved, state, columns_size(state->count));
    accumulator->references++;
    accumulator->saved_in = batch;
    context->undos.items[context->undos.count++] = (lm_undo){finish_undo, accumulator, saved};
    return true;
}

/* The first values fix the columns; later ones must have the same. */
static bool open_columns(lm_context *context, lm_accumulator *accumulator, const lumet_view *row) {
    columns *state = accumulator->state;
    if (state) {
        const lumet_view held = {.rank = state->shape.rank, .shape = state->shape.sizes};
        return lm_same_shape(&held, row) ||
               LM_FAIL(&context->error, LUMET_ESHAPE,
                       "rows of shape %s cannot be added to totals of shape %s; every batch needs "
                       "the same columns",
                       LM_SHAPE_TEXT(*row), LM_SHAPE_TEXT(held));
    }
    const int64_t count = lm_product(row->shape, 0, row->rank);
    accumulator->state = state = lm_allocate(&context->heap, columns_size(count));
    if (!state)
        return false;
    memset(state, 0, columns_size(count));
    state->shape = lm_shape_of(row);
    state->count = count;
    return true;
}

static void keep_extreme(lm_statistic statistic, column *into, double value, double weight) {
    const bool beats = statistic == LM_MIN ? value < into->total.sum : value > into->total.sum;
    if (weight != 0 && (into->weight.sum == 0 || beats || isnan(value)))
        into->total.sum = value;
}

/* Nothing can mend a sum that is NaN already, and nothing faint can show in one that is not. */
static bool would_show(lm_range_risk risk, lm_running_sum so_far, double weight) {
    if (risk == LM_MAY_OVERFLOW)
        return !isnan(so_far.sum);
    return so_far.exponent < 0 || fabs(so_far.sum) < 0x1p50 * LM_FAINT * (1 + fabs(weight));
}

/* Puts the totals and weights in `holds`, in extended range, if they need it. */
static bool check_range(lm_context *context, lm_deferred *deferred) {
    const column *so_far = ((const lm_accumulator *)deferred->subject)->state->items;
    const lm_tensor *totals = deferred->needs[0], *weights = deferred->needs[1];
    lm_range_risk risks[] = {LM_IN_RANGE, LM_IN_RANGE};
    for (int64_t i = 0; i < totals->count; i++) {
        const double weight = lm_read_real(context, weights, weights->count > 1 ? i : 0);
        const lm_range_risk of_total = lm_range_risk_of(lm_read_real(context, totals, i), weight),
                            of_weight = lm_range_risk_of(weight, 0);
        if (of_total > risks[0] && would_show(of_total, so_far[i].total, weight))
            risks[0] = of_total;
        if (of_weight > risks[1] && would_show(of_weight, so_far[i].weight, 0))
            risks[1] = of_weight;
    }
    for (int k = 0; k < 2; k++) {
        lm_tensor *elements;
        if (risks[k] == LM_IN_RANGE || deferred->holds[k])
            continue;
        if (!lm_recompute(context, deferred->needs[k], risks[k], &elements))
            return false;
        deferred->holds[k] = lm_retain(elements);
    }
    return true;
}

/* The usual update adds at the very end of its batch, and so is spared a copy of the totals. */
static bool prepare_contribution(lm_context *context, lm_deferred *deferred) {
    return check_range(context, deferred) && save_for_undo(context, deferred->subject);
}

/* Gives whether the term was finite. */
static bool add_need(const lm_context *context, const lm_deferred *deferred, int k, int64_t i,
                     lm_running_sum *into) {
    const lm_tensor *need = deferred->needs[k];
    if (deferred->holds[k]) {
        const lm_extended term = lm_extended_in(context, need, deferred->holds[k], i);
        lm_add_extended(into, term);
        return isfinite(term);
    }
    const double term = lm_read_real(context, need, need->count > 1 ? i : 0);
    lm_add_to_sum(into, term);
    return isfinite(term);
}

static void commit_contribution(lm_context *context, lm_deferred *deferred) {
    const lm_accumulator *accumulator = deferred->subject;
    lm_tensor *totals = deferred->needs[0], *weights = deferred->needs[1];
    for (int64_t i = 0; i < totals->count; i++) {
        column *into = &accumulator->state->items[i];
        bool finite;
        if (accumulator->statistic <= LM_MEAN) {
            finite = add_need(context, deferred, 0, i, &into->total);
        } else {
            const double value = (double)lm_extended_in(context, totals, deferred->holds[0], i);
            keep_extreme(accumulator->statistic, into, value,
                         (double)lm_extended_in(context, weights, NULL, i));
            finite = isfinite(value);
        }
        add_need(context, deferred, 1, i, &into->weight);
        if (finite || lm_extended_in(context, weights, NULL, i) == 0)
            continue;
        context->batches[context->depth].finite = false;
        if (context->site && !context->suspect)
            context->suspect = lm_retain(totals);
    }
}

static void drop_contribution(lm_context *context, lm_deferred *deferred) {
    lm_accumulator_release(context, deferred->subject);
}

bool lm_accumulator_add(lm_context *context, lm_accumulator *accumulator,
                        lm_contribution contribution) {
    static const lm_deferred_type adding = {prepare_contribution, commit_contribution,
                                            drop_contribution};
    if (!contribution.total || (!accumulator->state && !save_for_undo(context, accumulator)) ||
        !open_columns(context, accumulator, &contribution.total->view))
        return false;
    accumulator->references++;
    return lm_batch_defer(context,
                          (lm_deferred){&adding, .needs = {contribution.total, contribution.weight},
                                        .subject = accumulator});
}

bool lm_accumulator_feed(lm_context *context, lm_accumulator *accumulator, lm_tensor *values,
                         lm_tensor *weight, lm_tensor *mask) {
    const bool kept_history = context->keeps_history;
    lm_keep_history(context, true);
    const bool ok = lm_accumulator_add(
        context, accumulator, lm_contribution_of(context, accumulator, values, weight, mask));
    lm_keep_history(context, kept_history);
    return ok;
}

static lm_extended value_of(const lm_accumulator *accumulator, int64_t position) {
    const columns *state = accumulator->state;
    const column totals = state ? state->items[state->count > 1 ? position : 0] : (column){{0}};
    const lm_extended total = lm_sum_of(totals.total), weight = lm_sum_of(totals.weight);
    if (accumulator->statistic == LM_SUM)
        return total;
    if (weight == 0)
        return NAN;
    if (accumulator->statistic != LM_MEAN)
        return totals.total.sum;
    return lm_divide(total, weight);
}

static int64_t count_of(lm_divisor divisor) {
    if (divisor.tensor)
        return divisor.tensor->count;
    return divisor.accumulator->state ? divisor.accumulator->state->count : 1;
}

lm_tensor *lm_accumulator_quotient(lm_context *context, const lm_accumulator *accumulator,
                                   const lm_divisor *divisors, int count, bool root) {
    if (!lm_batch_flush(context))
        return NULL;
    const columns *state = accumulator->state;
    lm_tensor *value = state
                           ? lm_empty(context, LUMET_FLOAT64, state->shape.rank, state->shape.sizes)
                           : lm_empty(context, LUMET_FLOAT64, 0, NULL);
    for (int k = 0; value && k < count; k++) {
        if (divisors[k].tensor && !lm_compute(context, divisors[k].tensor))
            return NULL;
        if (count_of(divisors[k]) != 1 && count_of(divisors[k]) != value->count)
            return LM_REFUSE(context, LUMET_ESHAPE,
                             "a divisor needs one number, or one for each total of shape %s",
                             LM_SHAPE_TEXT(value->view));
    }
    for (int64_t i = 0; value && i < value->count; i++) {
        lm_extended result = value_of(accumulator, i);
        for (const lm_divisor *by = divisors; by < divisors + count; by++)
            result = lm_divide(result, by->tensor ? lm_extended_in(context, by->tensor, NULL, i)
                                                  : value_of(by->accumulator, i));
        ((double *)value->view.data)[i] = !root                      ? (double)result
                                          : (double)result == result ? sqrt((double)result)
                                                                     : (double)sqrtl(result);
    }
    return value;
}

lm_tensor *lm_accumulator_value(lm_context *context, const lm_accumulator *accumulator) {
    return lm_accumulator_quotient(context, accumulator, NULL, 0, false);
}

/* The exponents are packed only if some are not 0. */
enum { PACKED_WIDTH = 4, WIDTH_WITH_EXPONENTS = 6, GREATEST_EXPONENT = 1 << 14 };

bool lm_accumulator_pack(lm_context *context, const lm_accumulator *accumulator,
                         lm_packed *packed) {
    *packed = (lm_packed){accumulator->statistic, accumulator->by_column, NULL};
    if (!lm_batch_flush(context))
        return false;
    const columns *state = accumulator->state;
    if (!state)
        return true;
    int64_t width = PACKED_WIDTH;
    for (int64_t i = 0; i < state->count; i++)
        if (state->items[i].total.exponent != 0 || state->items[i].weight.exponent != 0)
            width = WIDTH_WITH_EXPONENTS;
    lm_shape shape = state->shape; /* it has lost the rows' axis, so there is room */
    shape.sizes[shape.rank++] = width;
    packed->totals = lm_empty(context, LUMET_FLOAT64, shape.rank, shape.sizes);
    for (int64_t i = 0; packed->totals && i < state->count; i++) {
        const lm_running_sum total = state->items[i].total, weight = state->items[i].weight;
        const double numbers[] = {total.sum,   total.lost,     weight.sum,
                                  weight.lost, total.exponent, weight.exponent};
        memcpy((double *)packed->totals->view.data + i * width, numbers,
               (size_t)width * sizeof *numbers);
    }
    return packed->totals != NULL;
}

/* A damaged file may hold anything. */
static int exponent_in(const double *numbers, int64_t width, int at) {
    return at < width ? (int)fmax(-GREATEST_EXPONENT, fmin(numbers[at], GREATEST_EXPONENT)) : 0;
}

bool lm_accumulator_absorb(lm_context *context, lm_accumulator *accumulator, lm_tensor *totals) {
    totals = lm_batch_flush(context) ? lm_dense(context, totals, LUMET_FLOAT64) : NULL;
    if (!totals)
        return false;
    const int rank = totals->view.rank - 1;
    const int64_t width = rank < 0 ? 0 : totals->dims[rank];
    if ((width != PACKED_WIDTH && width != WIDTH_WITH_EXPONENTS) ||
        (rank > 0 && !accumulator->by_column))
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "shape %s is not that of this accumulator's totals",
                       LM_SHAPE_TEXT(totals->view));
    if (!save_for_undo(context, accumulator) ||
        !open_columns(context, accumulator, &(lumet_view){.rank = rank, .shape = totals->dims}))
        return false;
    for (int64_t i = 0; i < accumulator->state->count; i++) {
        const double *from = (const double *)totals->view.data + i * width;
        column *into = &accumulator->state->items[i];
        if (accumulator->statistic <= LM_MEAN)
            lm_merge_sums(&into->total,
                          (lm_running_sum){from[0], from[1], exponent_in(from, width, 4)});
        else
            keep_extreme(accumulator->statistic, into, from[0], from[2]);
        lm_merge_sums(&into->weight,
                      (lm_running_sum){from[2], from[3], exponent_in(from, width, 5)});
    }
    return true;
}
