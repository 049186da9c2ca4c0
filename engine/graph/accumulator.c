#include "graph/accumulator.h"

#include "graph/batch.h"
#include "graph/build.h"
#include "graph/read.h"

#include <math.h>
#include <string.h>

/* A sum that also keeps what rounding took from it, so that no number of batches makes it drift. */
typedef struct running_sum {
    double sum, lost;
} running_sum;

typedef struct column {
    running_sum total, weight;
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

static void add_to(running_sum *running, double term) {
    const double sum = running->sum + term;
    if (isfinite(sum))
        running->lost += fabs(running->sum) >= fabs(term) ? (running->sum - sum) + term
                                                          : (term - sum) + running->sum;
    running->sum = sum;
}

static double sum_of(running_sum running) {
    return running.sum + running.lost;
}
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

lm_tally lm_tally_of(lm_context *context, const lm_accumulator *accumulator, lm_tensor *values,
                     lm_tensor *weight, lm_tensor *mask) {
    const lm_tally failed = {0};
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
    lm_tally tally = {sums ? weighted_sum(context, values, factor, axes)
                           : extreme(context, accumulator->statistic, values, factor, axes),
                      total_weight(context, factor, values, axes)};
    if (tally.total && tally.weight && tally.weight->count != 1)
        tally.weight =
            lm_broadcast(context, tally.weight, tally.total->view.rank, tally.total->dims);
    return tally.weight ? tally : failed;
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

static void add_to_column(lm_statistic statistic, column *into, double total, double weight) {
    const bool beats = statistic == LM_MIN ? total < into->total.sum : total > into->total.sum;
    if (statistic <= LM_MEAN)
        add_to(&into->total, total);
    else if (weight != 0 && (into->weight.sum == 0 || beats || isnan(total)))
        into->total.sum = total;
    add_to(&into->weight, weight);
}

/* The usual update adds at the very end of its batch, and so is spared a copy of the totals. */
static bool prepare_tally(lm_context *context, lm_errand *errand) {
    return save_for_undo(context, errand->subject);
}

static void commit_tally(lm_context *context, lm_errand *errand) {
    lm_accumulator *accumulator = errand->subject;
    const lm_tensor *totals = errand->needs[0], *weights = errand->needs[1];
    for (int64_t i = 0; i < totals->count; i++) {
        const double total = lm_read_real(context, totals, i),
                     weight = lm_read_real(context, weights, weights->count > 1 ? i : 0);
        add_to_column(accumulator->statistic, &accumulator->state->items[i], total, weight);
        if (isfinite(total) || weight == 0)
            continue;
        context->batches[context->depth].finite = false;
        if (context->site && !context->suspect)
            context->suspect = lm_retain(errand->needs[0]);
    }
}

static void drop_tally(lm_context *context, lm_errand *errand) {
    lm_accumulator_release(context, errand->subject);
}

bool lm_accumulator_add(lm_context *context, lm_accumulator *accumulator, lm_tally tally) {
    static const lm_errand_type adding = {prepare_tally, commit_tally, drop_tally};
    if (!tally.total || (!accumulator->state && !save_for_undo(context, accumulator)) ||
        !open_columns(context, accumulator, &tally.total->view))
        return false;
    accumulator->references++;
    return lm_batch_defer(context, (lm_errand){&adding, .needs = {tally.total, tally.weight},
                                               .subject = accumulator});
}

static double value_of(lm_statistic statistic, column totals) {
    if (statistic == LM_SUM)
        return sum_of(totals.total);
    if (sum_of(totals.weight) == 0)
        return NAN;
    return statistic == LM_MEAN ? sum_of(totals.total) / sum_of(totals.weight) : totals.total.sum;
}

lm_tensor *lm_accumulator_value(lm_context *context, const lm_accumulator *accumulator) {
    if (!lm_batch_flush(context))
        return NULL;
    const columns *state = accumulator->state;
    if (!state)
        return lm_number(context, value_of(accumulator->statistic, (column){0}));
    lm_tensor *value = lm_empty(context, LUMET_FLOAT64, state->shape.rank, state->shape.sizes);
    for (int64_t i = 0; value && i < state->count; i++)
        ((double *)value->view.data)[i] = value_of(accumulator->statistic, state->items[i]);
    return value;
}

enum { PACKED_WIDTH = sizeof(column) / sizeof(double) };

bool lm_accumulator_pack(lm_context *context, const lm_accumulator *accumulator,
                         lm_packed *packed) {
    *packed = (lm_packed){accumulator->statistic, accumulator->by_column, NULL};
    if (!lm_batch_flush(context))
        return false;
    const columns *state = accumulator->state;
    if (!state)
        return true;
    lm_shape shape = state->shape; /* it has lost the rows' axis, so there is room */
    shape.sizes[shape.rank++] = PACKED_WIDTH;
    packed->totals = lm_copy(
        context, &(lumet_view){(void *)state->items, LUMET_FLOAT64, shape.rank, shape.sizes, NULL},
        LUMET_FLOAT64);
    return packed->totals != NULL;
}

bool lm_accumulator_absorb(lm_context *context, lm_accumulator *accumulator, lm_tensor *totals) {
    totals = lm_batch_flush(context) ? lm_dense(context, totals, LUMET_FLOAT64) : NULL;
    if (!totals)
        return false;
    const int rank = totals->view.rank - 1;
    if (rank < 0 || totals->dims[rank] != PACKED_WIDTH || (rank > 0 && !accumulator->by_column))
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "shape %s is not that of this accumulator's totals",
                       LM_SHAPE_TEXT(totals->view));
    if (!save_for_undo(context, accumulator) ||
        !open_columns(context, accumulator, &(lumet_view){.rank = rank, .shape = totals->dims}))
        return false;
    const column *from = totals->view.data;
    for (int64_t i = 0; i < accumulator->state->count; i++) {
        column *into = &accumulator->state->items[i];
        add_to_column(accumulator->statistic, into, from[i].total.sum, from[i].weight.sum);
        into->total.lost += from[i].total.lost;
        into->weight.lost += from[i].weight.lost;
    }
    return true;
}
