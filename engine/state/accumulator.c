#include "state/accumulator.h"

#include "graph/build.h"
#include "graph/history.h"
#include "graph/read.h"
#include "state/batch.h"
#include "state/running_sum.h"

#include <inttypes.h>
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

lm_contribution lm_contribution_of(lm_context *context, const lm_accumulator *accumulator,
                                   lm_tensor *values, lm_tensor *weight, lm_tensor *mask) {
    if (values && accumulator->by_column && values->view.rank == 0) {
        lm_set_error(&context->error, LUMET_ESHAPE,
                     "with axis = 0, the values need a row for each sample, not one number");
        return (lm_contribution){0};
    }
    return lm_contribution_along(context, accumulator->statistic,
                                 accumulator->by_column ? 1 : lm_all_axes(values), values, weight,
                                 mask);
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

/* `rows` has one for each id. Room for groups doubles, so that growing takes linear time. */
static bool open_groups(lm_context *context, lm_accumulator *accumulator, lm_groups groups,
                        const lumet_view *rows) {
    columns *old = accumulator->state;
    lm_shape shape = lm_shape_of(rows);
    if (shape.rank == 0 || shape.sizes[0] != groups.ids->count)
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "there are %" PRId64 " keys, but the values have shape %s; give a key for "
                       "each row",
                       groups.ids->count, LM_SHAPE_TEXT(*rows));
    const lumet_view all = {.rank = shape.rank, .shape = shape.sizes};
    shape.sizes[0] = old ? old->shape.sizes[0] : groups.count;
    if (!open_columns(context, accumulator, &all))
        return false;
    if (!old || shape.sizes[0] >= groups.count)
        return true;
    shape.sizes[0] = lm_max(groups.count, 2 * shape.sizes[0]);
    accumulator->state = NULL;
    if (!open_columns(context, accumulator, &all)) {
        accumulator->state = old;
        return false;
    }
    memcpy(accumulator->state->items, old->items, (size_t)old->count * sizeof(column));
    free_columns(context, old);
    return true;
}

/* Where element `i` of some rows goes. */
LM_INLINE column *column_for(const lm_accumulator *accumulator, const lm_tensor *ids, int64_t width,
                             int64_t i) {
    const int64_t *groups = ids ? ids->view.data : NULL;
    return &accumulator->state->items[!ids         ? i
                                      : width == 1 ? groups[i]
                                                   : groups[i / width] * width + i % width];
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

enum { BLOCK = 256 };

/* Some elements of a deferred contribution. */
typedef struct block {
    int64_t first, count, width;
    double totals[BLOCK], weights[BLOCK];
} block;

/* Moves on from `first`, which starts at 0 with `count`. False at the end. */
LM_INLINE bool read_block(const lm_context *context, const lm_deferred *deferred, block *into) {
    const lm_tensor *totals = deferred->needs[0], *weights = deferred->needs[1],
                    *ids = deferred->holds[2];
    into->first += into->count;
    into->count = lm_min(totals->count - into->first, BLOCK);
    if (into->count == 0)
        return false;
    into->width = ids ? totals->count / ids->count : 1;
    if (totals->count == 1)
        into->totals[0] = lm_read_real(context, totals, 0);
    else
        lm_read(context->kernels, &totals->view, into->first, into->count, LUMET_FLOAT64,
                into->totals);
    if (weights->count > 1)
        lm_read(context->kernels, &weights->view, into->first, into->count, LUMET_FLOAT64,
                into->weights);
    for (int64_t i = 0; weights->count == 1 && into->first == 0 && i < into->count; i++)
        into->weights[i] = i > 0 ? into->weights[0] : lm_read_real(context, weights, 0);
    return true;
}

/* Puts the totals and weights in `holds`, in extended range, if they need it. */
static bool check_range(lm_context *context, lm_deferred *deferred) {
    lm_range_risk risks[] = {LM_IN_RANGE, LM_IN_RANGE};
    block some;
    for (some.first = some.count = 0; read_block(context, deferred, &some);) {
        for (int64_t i = 0; i < some.count; i++) {
            const lm_range_risk of_total = lm_range_risk_of(some.totals[i], some.weights[i]),
                                of_weight = lm_range_risk_of(some.weights[i], 0);
            if (of_total <= risks[0] && of_weight <= risks[1])
                continue;
            const column *so_far =
                column_for(deferred->subject, deferred->holds[2], some.width, some.first + i);
            if (of_total > risks[0] && would_show(of_total, so_far->total, some.weights[i]))
                risks[0] = of_total;
            if (of_weight > risks[1] && would_show(of_weight, so_far->weight, 0))
                risks[1] = of_weight;
        }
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

/* Adds `term`, or its form in extended range if there is one. Gives whether that was finite. */
LM_INLINE bool add_term(const lm_context *context, const lm_deferred *deferred, int k, int64_t i,
                        double term, lm_running_sum *into) {
    if (deferred->holds[k]) {
        const lm_extended whole =
            lm_extended_in(context, deferred->needs[k], deferred->holds[k], i);
        lm_add_extended(into, whole);
        return isfinite(whole);
    }
    lm_add_to_sum(into, term);
    return isfinite(term);
}

/* The usual case for groups. Their totals are fetched together, and not one after another. */
static bool add_to_groups(column *items, const int64_t *ids, const block *some) {
    bool all_finite = true;
    for (int64_t i = 0; i < some->count; i++)
        lm_prefetch((uintptr_t)&items[ids[i]]);
    for (int64_t i = 0; i < some->count; i++) {
        lm_add_to_sum(&items[ids[i]].total, some->totals[i]);
        lm_add_to_sum(&items[ids[i]].weight, some->weights[i]);
        all_finite &= isfinite(some->totals[i]);
    }
    return all_finite;
}

static void commit_contribution(lm_context *context, lm_deferred *deferred) {
    const lm_accumulator *accumulator = deferred->subject;
    const lm_tensor *ids = deferred->holds[2];
    const bool is_plain =
        accumulator->statistic <= LM_MEAN && !deferred->holds[0] && !deferred->holds[1];
    bool all_finite = true;
    block some;
    for (some.first = some.count = 0; read_block(context, deferred, &some);) {
        if (ids && some.width == 1 && is_plain) {
            all_finite &= add_to_groups(accumulator->state->items,
                                        (const int64_t *)ids->view.data + some.first, &some);
            continue;
        }
        for (int64_t i = 0, at = some.first; i < some.count; i++, at++) {
            column *into = column_for(accumulator, ids, some.width, at);
            bool finite;
            if (accumulator->statistic <= LM_MEAN) {
                finite = add_term(context, deferred, 0, at, some.totals[i], &into->total);
            } else {
                const double value =
                    (double)lm_extended_in(context, deferred->needs[0], deferred->holds[0], at);
                /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): read_block fills them */
                keep_extreme(accumulator->statistic, into, value, some.weights[i]);
                finite = isfinite(value);
            }
            add_term(context, deferred, 1, at, some.weights[i], &into->weight);
            all_finite &= finite || some.weights[i] == 0;
        }
    }
    context->batches[context->depth].finite &= all_finite;
    if (!all_finite && context->site && !context->suspect)
        context->suspect = lm_retain(deferred->needs[0]);
}

static void drop_contribution(lm_context *context, lm_deferred *deferred) {
    lm_accumulator_release(context, deferred->subject);
}

static bool defer(lm_context *context, lm_accumulator *accumulator, lm_groups groups,
                  lm_contribution contribution) {
    static const lm_deferred_type adding = {prepare_contribution, commit_contribution,
                                            drop_contribution};
    if (!contribution.total || (!accumulator->state && !save_for_undo(context, accumulator)) ||
        !(groups.ids ? open_groups(context, accumulator, groups, &contribution.total->view)
                     : open_columns(context, accumulator, &contribution.total->view)))
        return false;
    accumulator->references++;
    return lm_batch_defer(context,
                          (lm_deferred){&adding, .needs = {contribution.total, contribution.weight},
                                        .holds = {NULL, NULL, groups.ids}, .subject = accumulator});
}

bool lm_accumulator_add(lm_context *context, lm_accumulator *accumulator,
                        lm_contribution contribution) {
    return defer(context, accumulator, (lm_groups){0}, contribution);
}

bool lm_accumulator_feed(lm_context *context, lm_accumulator *accumulator, lm_groups groups,
                         lm_tensor *values, lm_tensor *weight, lm_tensor *mask) {
    const bool kept_history = context->keeps_history;
    lm_keep_history(context, true);
    const unsigned within_rows = accumulator->by_column ? 0 : lm_all_axes(values) & ~1U;
    const bool ok =
        defer(context, accumulator, groups,
              groups.ids ? lm_contribution_along(context, accumulator->statistic, within_rows,
                                                 values, weight, mask)
                         : lm_contribution_of(context, accumulator, values, weight, mask));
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
                                   lm_divisor *divisors, int count, bool root) {
    bool is_current = count == 0; /* then the batch's other work can still share its passes */
    for (size_t i = 0; is_current && i < context->deferred.count; i++)
        is_current = context->deferred.items[i].subject != accumulator;
    if (!is_current && !lm_batch_flush(context))
        return NULL;
    const columns *state = accumulator->state;
    lm_tensor *value = state
                           ? lm_empty(context, LUMET_FLOAT64, state->shape.rank, state->shape.sizes)
                           : lm_empty(context, LUMET_FLOAT64, 0, NULL);
    for (int k = 0; value && k < count; k++) {
        if (divisors[k].tensor &&
            !(divisors[k].tensor = lm_dense(context, divisors[k].tensor, LUMET_FLOAT64)))
            return NULL;
        if (count_of(divisors[k]) != 1 && count_of(divisors[k]) != value->count)
            return LM_REFUSE(context, LUMET_ESHAPE,
                             "a divisor needs one number, or one for each total of shape %s",
                             LM_SHAPE_TEXT(value->view));
    }
    for (int64_t i = 0; value && i < value->count; i++) {
        lm_extended result = value_of(accumulator, i);
        for (const lm_divisor *by = divisors; by < divisors + count; by++)
            result = lm_divide(
                result, by->tensor
                            ? ((const double *)by->tensor->view.data)[by->tensor->count > 1 ? i : 0]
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

bool lm_accumulator_absorb(lm_context *context, lm_accumulator *accumulator, lm_groups groups,
                           lm_tensor *totals) {
    totals = lm_batch_flush(context) ? lm_dense(context, totals, LUMET_FLOAT64) : NULL;
    if (!totals)
        return false;
    const int rank = totals->view.rank - 1;
    const int64_t width = rank < 0 ? 0 : totals->dims[rank];
    if ((width != PACKED_WIDTH && width != WIDTH_WITH_EXPONENTS) ||
        (rank > (groups.ids != NULL) && !accumulator->by_column))
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "shape %s is not that of this accumulator's totals",
                       LM_SHAPE_TEXT(totals->view));
    const lumet_view rows = {.rank = rank, .shape = totals->dims};
    if (!save_for_undo(context, accumulator) ||
        !(groups.ids ? open_groups(context, accumulator, groups, &rows)
                     : open_columns(context, accumulator, &rows)))
        return false;
    for (int64_t i = 0; i < totals->count / width; i++) {
        const double *from = (const double *)totals->view.data + i * width;
        column *into = column_for(accumulator, groups.ids, lm_product(rows.shape, 1, rank), i);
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
