#include "state/counts.h"

#include "graph/build.h"
#include "graph/make.h"
#include "graph/read.h"
#include "graph/rewrites.h"
#include "kernels/plain/histogram.h"
#include "state/batch.h"

#include <inttypes.h>
#include <string.h>

enum {
    BLOCK = 512,
    MOST_COUNTED_CELLS = 1 << 15,
    FIRST_GUESS = 64 /* at the number of keys */
};

typedef struct grid {
    int rank;           /* 0 before anything is added, 1 for keys and 2 for pairs */
    int64_t used[2];    /* one more than the greatest key so far, and likewise its partner */
    lm_histogram cells; /* with room for more */
} grid;

struct lm_counts {
    size_t references;
    grid state;
    uint64_t saved_in; /* the batch that can already restore it */
};

enum { KEYS, PARTNERS, WEIGHTS };

/* What a scan of some keys found. */
typedef struct key_scan {
    int64_t needed[2];
    int64_t bad_position;
    int bad_input; /* or -1 */
} key_scan;

typedef struct addition {
    lm_counts *counts;
    const lm_kernels *kernels;
    const lm_tensor *inputs[3];
    lumet_view views[3]; /* of those, all with the keys' shape */
    int64_t weight_strides[LUMET_MAX_RANK];
    int64_t needed[2];
    lm_histogram counted; /* the whole batch, if that could be counted in a shared pass */
    bool has_histogram;
    char place[256];
} addition;

static size_t bytes_of(lm_histogram cells) {
    return (size_t)(cells.rows * cells.columns) * sizeof(double);
}

static bool allocate_cells(lm_context *context, lm_histogram *cells) {
    cells->counts = lm_allocate(&context->heap, bytes_of(*cells));
    return cells->counts && memset(cells->counts, 0, bytes_of(*cells));
}

static void add_cells(lm_histogram into, lm_histogram from, const int64_t *used) {
    for (int64_t row = 0; row < used[0]; row++)
        for (int64_t column = 0; column < used[1]; column++)
            into.counts[row * into.columns + column] += from.counts[row * from.columns + column];
}

lm_counts *lm_counts_new(lm_context *context) {
    lm_counts *counts = lm_allocate(&context->heap, sizeof *counts);
    if (counts)
        *counts = (lm_counts){.references = 1};
    return counts;
}

void lm_counts_release(lm_context *context, lm_counts *counts) {
    if (!counts || --counts->references > 0)
        return;
    lm_free(&context->heap, counts->state.cells.counts, bytes_of(counts->state.cells));
    lm_free(&context->heap, counts, sizeof *counts);
}

static void finish_undo(lm_context *context, lm_undo *undo, bool restore) {
    lm_counts *counts = undo->subject;
    const grid *saved = undo->saved, dropped = restore ? counts->state : *saved;
    lm_free(&context->heap, dropped.cells.counts, bytes_of(dropped.cells));
    if (restore) {
        counts->state = *saved;
        counts->saved_in = 0;
    }
    lm_free(&context->heap, undo->saved, sizeof *saved);
    lm_counts_release(context, counts);
}

/* The usual update adds at the very end of its batch, and so is spared a copy of all the cells. */
static bool save_for_undo(lm_context *context, lm_counts *counts) {
    const uint64_t batch = context->batches[context->depth].id;
    if (!lm_batch_can_fail_later(context) || counts->saved_in == batch)
        return true;
    grid *saved = LM_LIST_ROOM(&context->heap, context->undos)
                      ? lm_allocate(&context->heap, sizeof *saved)
                      : NULL;
    if (!saved)
        return false;
    *saved = counts->state;
    if (!allocate_cells(context, &saved->cells)) {
        lm_free(&context->heap, saved, sizeof *saved);
        return false;
    }
    add_cells(saved->cells, counts->state.cells, saved->used);
    counts->references++;
    counts->saved_in = batch;
    context->undos.items[context->undos.count++] = (lm_undo){finish_undo, counts, saved};
    return true;
}

static bool fits(lm_histogram cells, const int64_t *needed) {
    return needed[0] <= cells.rows && needed[1] <= cells.columns;
}

static bool make_room(lm_context *context, grid *state, const int64_t *needed) {
    const lm_histogram old = state->cells;
    if (fits(old, needed))
        return true;
    lm_histogram cells = {
        NULL, needed[0] > old.rows ? lm_max(needed[0], old.rows * 3 / 2) : old.rows,
        needed[1] > old.columns ? lm_max(needed[1], old.columns * 3 / 2) : old.columns};
    if (!allocate_cells(context, &cells))
        return false;
    add_cells(cells, old, state->used);
    lm_free(&context->heap, old.counts, bytes_of(old));
    state->cells = cells;
    return true;
}

typedef struct buffers {
    int64_t keys[2][BLOCK];
    double weights[BLOCK];
} buffers;

static const void *elements(const addition *task, int input, int64_t start, int64_t count,
                            lumet_dtype dtype, void *buffer) {
    const lumet_view *view = &task->views[input];
    if (view->dtype == dtype && lm_is_dense(view))
        return (const char *)view->data + start * lm_dtype_size(dtype);
    lm_read(task->kernels, view, start, count, dtype, buffer);
    return buffer;
}

static const int64_t *keys_of(const addition *task, int input, int64_t start, int64_t count,
                              buffers *room) {
    if (!task->inputs[input])
        return NULL;
    if (!lm_is_float(task->inputs[input]->view.dtype))
        return elements(task, input, start, count, LUMET_INT64, room->keys[input]);
    lm_keys_of_reals(count, elements(task, input, start, count, LUMET_FLOAT64, room->weights),
                     room->keys[input]);
    return room->keys[input];
}

static lm_keyed_block read_block(const addition *task, int64_t start, int64_t past, buffers *room) {
    lm_keyed_block block = {.count = lm_min(past - start, BLOCK)};
    block.rows = keys_of(task, KEYS, start, block.count, room);
    block.columns = keys_of(task, PARTNERS, start, block.count, room);
    if (task->inputs[WEIGHTS])
        block.weights = elements(task, WEIGHTS, start, block.count, LUMET_FLOAT64, room->weights);
    return block;
}

static key_scan scan(const addition *task, int64_t count) {
    key_scan found = {{task->needed[0], task->needed[1]}, .bad_input = -1};
    buffers room;
    for (int64_t start = 0; start < count; start += BLOCK) {
        const lm_keyed_block block = read_block(task, start, count, &room);
        for (int input = KEYS; input <= (block.columns ? PARTNERS : KEYS); input++) {
            const int64_t bad = lm_measure_keys(block.count, input ? block.columns : block.rows,
                                                block.weights, &found.needed[input]);
            if (bad >= 0)
                return (key_scan){.bad_position = start + bad, .bad_input = input};
        }
    }
    return found;
}

static bool heed(lm_context *context, addition *task, key_scan found) {
    if (found.bad_input < 0) {
        for (int i = 0; i < 2; i++)
            task->needed[i] = lm_max(task->needed[i], found.needed[i]);
        return true;
    }
    const lm_tensor *keys = task->inputs[found.bad_input];
    const bool large = lm_read_real(context, keys, found.bad_position) >= LM_KEY_LIMIT;
    lm_set_error(&context->error, LUMET_EVALUE, "%skey %s%s is not a whole number from 0 to %d%s",
                 task->place,
                 lm_describe_element(context->kernels, &keys->view, found.bad_position).text,
                 lm_describe_place(context, keys, found.bad_position).text, LM_KEY_LIMIT - 1,
                 large ? "; for large ids, keep accumulators in a table under each id" : "");
    context->error.placed = task->place[0] != 0;
    return false;
}

static int64_t guess_at(const lm_tensor *keys) {
    return keys->classes ? keys->classes : FIRST_GUESS;
}

/* A node that counts the batch into a guess at the cells, in the pass that computes the keys. Gives
 * true with no node if there would be too many cells for that. */
static bool plan_histogram(lm_context *context, const grid *state, lm_tensor *const *inputs,
                           lm_tensor **node) {
    const lm_tensor *keys = inputs[KEYS];
    int64_t rows = lm_max(state->used[0], guess_at(keys)),
            columns = inputs[PARTNERS] ? lm_max(state->used[1], guess_at(inputs[PARTNERS])) : 1;
    if (rows * columns > lm_min(keys->count / 16, MOST_COUNTED_CELLS))
        rows = state->used[0], columns = state->used[1];
    if (rows * columns == 0 || rows * columns > lm_min(2 * keys->count, MOST_COUNTED_CELLS) ||
        !LM_IS_ON(context, counts_in_pass))
        return true;
    const int64_t cells = rows * columns + 1;
    lm_recipe recipe = {.op = LM_OP_HISTOGRAM,
                        .slabs = 1,
                        .computed_as = LUMET_FLOAT64,
                        .parameters.along = {keys->count, columns, cells}};
    for (int i = KEYS; i <= WEIGHTS; i++) {
        recipe.inputs[i] = inputs[i] ? inputs[i] : lm_integer(context, 0);
        recipe.reads_as[i] = inputs[i] && (i == WEIGHTS || lm_is_float(inputs[i]->view.dtype))
                                 ? LUMET_FLOAT64
                                 : LUMET_INT64;
        recipe.whole |= (uint8_t)(!inputs[i] << i);
    }
    if (inputs[WEIGHTS])
        recipe.inputs[WEIGHTS] =
            lm_broadcast(context, inputs[WEIGHTS], keys->view.rank, keys->dims);
    return (*node = lm_make(context, &recipe, LUMET_FLOAT64, 1, &cells)) != NULL;
}

static lm_histogram cells_of(const lm_tensor *histogram) {
    const int64_t columns = histogram->recipe.parameters.along.length;
    return (lm_histogram){histogram->view.data, (histogram->count - 1) / columns, columns};
}

static bool has_misfits(const lm_tensor *histogram) {
    return ((const double *)histogram->view.data)[histogram->count - 1] != 0;
}

/* Takes the histogram, unless a key missed its cells. */
static bool take_histogram(addition *task, const lm_tensor *node) {
    const lm_histogram cells = cells_of(node);
    if (has_misfits(node))
        return false;
    task->counted = cells;
    for (int64_t row = 0; row < cells.rows; row++) {
        for (int64_t column = row < task->needed[0] ? task->needed[1] : 0; column < cells.columns;
             column++) {
            if (cells.counts[row * cells.columns + column] != 0) {
                task->needed[0] = lm_max(task->needed[0], row + 1);
                task->needed[1] = lm_max(task->needed[1], column + 1);
            }
        }
    }
    return true;
}

static void stretch_weights(addition *task) {
    const lumet_view *given = &task->inputs[WEIGHTS]->view, *keys = &task->views[KEYS];
    for (int axis = 0; axis < keys->rank; axis++)
        task->weight_strides[axis] =
            given->rank > 0 && given->shape[axis] > 1 ? given->strides[axis] : 0;
    task->views[WEIGHTS] =
        (lumet_view){given->data, given->dtype, keys->rank, keys->shape, task->weight_strides};
}

static bool measure(lm_context *context, addition *task, lm_tensor *const *inputs) {
    for (int input = KEYS; input <= WEIGHTS; input++) {
        if (inputs[input] && !lm_compute(context, inputs[input]))
            return false;
        task->views[input] = inputs[input] ? inputs[input]->view : (lumet_view){0};
    }
    if (task->inputs[WEIGHTS])
        stretch_weights(task);
    return heed(context, task, scan(task, task->inputs[KEYS]->count));
}

static bool prepare(lm_context *context, lm_deferred *deferred) {
    addition *task = deferred->subject;
    grid *state = &task->counts->state;
    task->needed[0] = state->used[0];
    task->needed[1] = task->inputs[PARTNERS] ? state->used[1] : 1;
    if (!save_for_undo(context, task->counts) ||
        !((task->has_histogram && take_histogram(task, deferred->needs[0])) ||
          measure(context, task, deferred->holds)))
        return false;
    if (task->needed[0] * task->needed[1] <= LM_KEY_LIMIT)
        return make_room(context, state, task->needed);
    lm_set_error(&context->error, LUMET_EVALUE,
                 "%sthese pairs need %" PRId64 " by %" PRId64 " cells, and the limit is %d in all; "
                 "number the keys from 0 without gaps, or count each side on its own",
                 task->place, task->needed[0], task->needed[1], LM_KEY_LIMIT);
    context->error.placed = task->place[0] != 0;
    return false;
}

static void commit(lm_context *context LM_UNUSED, lm_deferred *deferred) {
    const addition *task = deferred->subject;
    grid *state = &task->counts->state;
    for (int i = 0; i < 2; i++)
        state->used[i] = lm_max(state->used[i], task->needed[i]);
    const lm_histogram counted = task->counted;
    add_cells(state->cells, counted,
              (int64_t[]){lm_min(counted.rows, task->needed[0]),
                          lm_min(counted.columns, task->needed[1])});
    buffers room;
    const int64_t count = counted.counts ? 0 : task->inputs[KEYS]->count;
    for (int64_t start = 0; start < count; start += BLOCK)
        lm_histogram_add(state->cells, read_block(task, start, count, &room));
}

static void drop(lm_context *context, lm_deferred *deferred) {
    addition *task = deferred->subject;
    lm_counts_release(context, task->counts);
    lm_free(&context->heap, task, sizeof *task);
}

static bool take_rank(lm_context *context, lm_counts *counts, int rank) {
    if (counts->state.rank == rank)
        return true;
    if (counts->state.rank != 0)
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "these are counts of %s; use another Counts for %s",
                       rank == 1 ? "pairs" : "single keys", rank == 1 ? "single keys" : "pairs");
    if (!save_for_undo(context, counts))
        return false;
    counts->state.rank = rank;
    return true;
}

bool lm_counts_add(lm_context *context, lm_counts *counts, lm_tensor *keys, lm_tensor *partners,
                   lm_tensor *weight, lm_placer placer) {
    static const lm_deferred_type adding = {prepare, commit, drop};
    if (!keys || (weight && !(weight = lm_line_up(context, weight, keys, "weights"))))
        return false;
    if (partners && !lm_same_shape(&keys->view, &partners->view))
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "shapes %s and %s do not pair up: they must be the same",
                       LM_SHAPE_TEXT(keys->view), LM_SHAPE_TEXT(partners->view));
    lm_tensor *histogram = NULL, *const inputs[] = {keys, partners, weight};
    if (!take_rank(context, counts, partners ? 2 : 1) ||
        !plan_histogram(context, &counts->state, inputs, &histogram))
        return false;
    const bool is_sound = histogram && histogram->view.data && !has_misfits(histogram);
    const char *place = is_sound ? "" : placer.find(placer.owner);
    addition *task = lm_allocate(&context->heap, sizeof *task);
    if (!task)
        return false;
    memset(task, 0, offsetof(addition, place));
    task->counts = counts;
    task->kernels = context->kernels;
    task->inputs[KEYS] = keys;
    task->inputs[PARTNERS] = partners;
    task->inputs[WEIGHTS] = weight;
    const size_t length = strnlen(place, sizeof task->place - 1);
    memcpy(task->place, place, length);
    task->place[length] = '\0';
    task->has_histogram = histogram;
    counts->references++;
    lm_deferred deferred = {&adding, .needs = {histogram}, .holds = {keys, partners, weight},
                            .subject = task};
    if (!histogram)
        memcpy((void *)deferred.needs, (void *)deferred.holds, sizeof deferred.needs);
    return lm_batch_defer(context, deferred);
}

lm_tensor *lm_counts_value(lm_context *context, const lm_counts *counts, lm_shape least) {
    if (!lm_batch_flush(context))
        return NULL;
    const grid *state = &counts->state;
    const int rank = state->rank ? state->rank : (int)lm_max(least.rank, 1);
    if (rank > 2 || (least.rank != 0 && least.rank != rank))
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "give one least length for counts of keys, and two for counts of pairs");
    const int64_t shape[] = {lm_max(state->used[0], least.rank ? least.sizes[0] : 0),
                             rank == 1 ? 1
                                       : lm_max(state->used[1], least.rank ? least.sizes[1] : 0)};
    lm_tensor *value = lm_empty(context, LUMET_FLOAT64, rank, shape);
    if (value) {
        const lm_histogram cells = {value->view.data, shape[0], shape[1]};
        memset(cells.counts, 0, bytes_of(cells));
        add_cells(cells, state->cells, state->used);
    }
    return value;
}
