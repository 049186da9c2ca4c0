#include "graph/pass.h"

#include "base/clock.h"
#include "base/threads.h"
#include "graph/block.h"
#include "graph/fold.h"
#include "graph/program.h"

#include <stdatomic.h>
#include <string.h>

enum {
    TILE = 1024, /* elements, so that a program's registers stay in the first cache */
    LEAST_TILE_ROWS = 16,
    LARGEST_TILE = 8192,
    LEAST_CHUNK = 1 << 15, /* elements; less is not worth another thread's while */
    LONG_CHUNK = 1 << 18,  /* elements; by now, starting it costs little */
    AMPLE_CHUNKS = 64,
    MOST_CHUNKS = 256,
    TILES_BETWEEN_LOOKS = 64,
    TILES_BETWEEN_TIMINGS = 16,
    MOST_PARTIAL_TOTALS = 1 << 18,
    TOTALS_GAP = 16 /* keeps the totals of two chunks off one cache line */
};

typedef struct pass {
    lm_program program;
    int64_t chunk_rows, chunks;
    char *workspaces; /* for each thread: where each step's values are, registers, and scratch */
    size_t workspace_bytes, table_bytes;
    atomic_bool stopped;
    double *step_seconds; /* when profiling: of some tiles on the caller's thread */
} pass;

static lm_block block_of(const lm_tensor *node) {
    return (lm_block){node->recipe.slabs, node->recipe.parameters.along.extent, 1,
                      node->recipe.parameters.along.inner};
}

/* Chunks have separate totals for the slabs that they touch, laid out one after another. */
static char *totals_of(const lm_step *step, int64_t chunk, int64_t slab) {
    const int64_t inner = step->node->recipe.parameters.along.inner;
    return step->data + (slab * inner + chunk * (inner + TOTALS_GAP)) * lm_dtype_size(step->dtype);
}

/* Adds `count` elements from `position` on: part of a line, whole lines, or whole slabs at a time.
 */
static void fold_tile(const lm_kernels *kernels, const lm_step *step, int64_t chunk,
                      int64_t position, int64_t count, lm_work *work) {
    const lm_recipe *recipe = &step->node->recipe;
    const lm_block all = block_of(step->node);
    const int64_t slab_size = all.extent * all.inner;
    if (step->node->count == 1 || lm_is_summary(recipe->op)) { /* these need no dividing */
        work->out = totals_of(step, chunk, 0);
        lm_add_to_fold(kernels, step->node, (lm_block){1, count, 1, 1}, work);
        return;
    }
    while (count > 0) {
        const int64_t within = position % slab_size, column = within % all.inner;
        lm_block part = {1, 1, 1, lm_min(count, all.inner - column)};
        if (within == 0 && count >= slab_size)
            part = (lm_block){count / slab_size, all.extent, 1, all.inner};
        else if (part.inner == all.inner)
            part.extent = lm_min(count, slab_size - within) / all.inner;
        work->out =
            totals_of(step, chunk, position / slab_size) + column * lm_dtype_size(step->dtype);
        lm_add_to_fold(kernels, step->node, part, work);
        const int64_t used = part.slabs * part.extent * part.inner;
        for (int i = 0; i < lm_ops[recipe->op].arity; i++)
            if (!(recipe->whole >> i & 1))
                work->in[i] = (const char *)work->in[i] + used * lm_dtype_size(recipe->reads_as[i]);
        position += used;
        count -= used;
    }
}

/* An elementwise step, some of whose operands have one value for each run of elements. */
static void map_by_run(const lm_step *step, int64_t count, lm_work *work) {
    const int64_t size = lm_dtype_size(step->dtype);
    for (int64_t done = 0; done < count; done += step->run) {
        step->kernel(step->run, work->in, step->uniform | step->by_run, work->out, &work->ahead);
        work->out = (char *)work->out + step->run * size;
        for (int i = 0; i < 3 && step->inputs[i] >= 0; i++)
            work->in[i] = (const char *)work->in[i] + size * (step->by_run >> i & 1    ? 1
                                                              : step->uniform >> i & 1 ? 0
                                                                                       : step->run);
        for (int i = 0; i < LM_STREAMS; i++)
            work->ahead.at[i] +=
                work->ahead.step[i] * (uintptr_t)(step->run * size / LM_BYTES_PER_FETCH);
    }
}

/* Field by field: copying a struct that has just been written stalls the processor. */
LM_INLINE void set_operands(lm_work *work, const lm_step *step, void *const *values, int64_t row) {
    for (int i = 0; i < 3; i++)
        work->in[i] = values[step->inputs[i]];
    for (int i = 0; i < LM_STREAMS; i++) {
        work->ahead.at[i] = step->ahead.at[i] + (uintptr_t)row * step->ahead_per_row[i];
        work->ahead.step[i] = step->ahead.step[i];
    }
}

/* Where a step leaves its values for the tile that starts at `row`. */
static char *output_of(const lm_step *step, int64_t row, char *registers) {
    return step->sink >= 0 && step->kind < LM_STEP_SCATTER
               ? step->data + row * step->width * lm_dtype_size(step->dtype)
               : registers + step->offset;
}

/* Runs a chain on `count` elements from `position` on, with a call for each run. */
static void run_chain(const lm_program *program, const lm_chain *chain, int64_t chunk,
                      int64_t position, int64_t count, void *const *values, lm_work *work) {
    const lm_links *links = &chain->links;
    const int64_t run = chain->run ? chain->run : INT64_MAX, slab = position / run;
    const int64_t size = lm_dtype_size(program->steps.items[chain->first].node->recipe.reads_as[0]);
    const int place_count = links->place_count;
    void *data[LM_MOST_PLACES];
    int64_t per_run[LM_MOST_PLACES];
    for (int i = 0; i < place_count; i++) {
        const lm_step *source = &program->steps.items[chain->sources[i]];
        const bool is_one = source->kind == LM_STEP_SCALAR || source->node->count == 1;
        data[i] = source->kind == LM_STEP_FOLD ? totals_of(source, chunk, is_one ? 0 : slab)
                                               : values[chain->sources[i]];
        per_run[i] = is_one ? 0 : lm_dtype_size(source->dtype);
    }
    for (int64_t part = run - position % run; count > 0; count -= part, part = run) {
        part = lm_min(part, count);
        chain->kernels->run(links, part, data, work->scratch, &work->ahead);
        for (int i = 0; i < place_count; i++)
            data[i] = (char *)data[i] +
                      (links->place_kinds[i] <= LM_PLACE_OUTPUT ? part * size : per_run[i]);
    }
}

static void run_tile(const pass *run, int64_t chunk, int64_t row, int64_t rows, char *workspace,
                     double *seconds) {
    const lm_program *program = &run->program;
    const lm_kernels *kernels = program->context->kernels;
    void **values = (void **)workspace + 1;
    values[-1] = NULL; /* for an input that a step lacks */
    char *registers = workspace + run->table_bytes;
    double since = seconds ? lm_now() : 0;
    lm_work work;
    work.scratch = registers + program->register_bytes;
    work.threads = program->context->threads;
    for (size_t index = 0; index < program->steps.count; index++) {
        const lm_step *step = &program->steps.items[index];
        const int64_t start = row * step->width, count = rows * step->width,
                      size = lm_dtype_size(step->dtype);
        void *out = output_of(step, row, registers);
        if (step->chain >= 0) {
            const lm_chain *chain = &program->chains.items[step->chain];
            values[index] = out;
            if (step->kind == LM_STEP_COMPUTE && !step->kernel) /* totals start from 0 */
                memset(out, 0, (size_t)(count * size));
            if ((int)index + 1 == chain->past) {
                set_operands(&work, &program->steps.items[chain->first], values, row);
                run_chain(program, chain, chunk, row * chain->width, rows * chain->width, values,
                          &work);
            }
            continue;
        }
        if (step->in_census) {
            values[index] = step->kind == LM_STEP_FOLD ? totals_of(step, chunk, 0) : out;
            if (step->census_size) {
                const size_t first = index + 1 - (size_t)step->census_size;
                set_operands(&work, step, values, row);
                lm_run_census(kernels, &program->steps.items[first], step->census_size, rows,
                              values + first, &work);
            }
            continue;
        }
        switch (step->kind) {
        case LM_STEP_FIXED: out = step->data; break;
        case LM_STEP_SCALAR: out = (void *)&step->scalar; break;
        case LM_STEP_POINT: out = step->data + start * size; break;
        case LM_STEP_GATHER:
            lm_gather_with(lm_transposer_for(kernels, size), &program->layouts.items[step->layout],
                           size, step->node->view.data, start, count, out);
            break;
        case LM_STEP_CONVERT:
            kernels->convert[program->steps.items[step->inputs[0]].dtype][step->dtype](
                count, values[step->inputs[0]], out);
            break;
        case LM_STEP_REPEAT:
            kernels->lanes[step->dtype].reduce->repeat(count / step->run, step->run,
                                                       values[step->inputs[0]], out);
            break;
        case LM_STEP_COMPUTE:
            set_operands(&work, step, values, row);
            work.out = out;
            if (step->by_run) {
                map_by_run(step, count, &work);
            } else if (step->kernel) {
                step->kernel(count, work.in, step->uniform, out, &work.ahead);
            } else {
                work.first_slab = row * step->slabs, work.slabs = rows * step->slabs;
                lm_run_block(kernels, step->node, &work);
            }
            break;
        case LM_STEP_SCATTER:
            lm_move(LM_SCATTER, &program->layouts.items[step->layout], size, step->data, start,
                    count, values[step->inputs[0]]);
            break;
        case LM_STEP_FOLD: {
            if (step->lender)
                break;
            const int64_t width = program->steps.items[step->inputs[0]].width;
            set_operands(&work, step, values, row);
            fold_tile(kernels, step, chunk, row * width, rows * width, &work);
            break;
        }
        }
        values[index] = out;
        if (seconds && step->kind > LM_STEP_POINT) {
            const double now = lm_now();
            seconds[index] += now - since;
            since = now;
        }
    }
}

/* Only the caller's own thread asks the host. */
static bool is_stopped(pass *run, int worker) {
    const lm_context *context = run->program.context;
    if (worker == 0 && context->must_stop && context->must_stop(context->heap.owner))
        run->stopped = true;
    return run->stopped;
}

static void run_chunk(void *job, int64_t chunk, int worker) {
    pass *run = job;
    const int64_t past = lm_min((chunk + 1) * run->chunk_rows, run->program.rows),
                  tile = run->program.tile_rows;
    for (int64_t row = chunk * run->chunk_rows, tiles = 0; row < past; row += tile) {
        if (tiles++ % TILES_BETWEEN_LOOKS == 0 && is_stopped(run, worker))
            return;
        run_tile(run, chunk, row, lm_min(tile, past - row),
                 run->workspaces + (size_t)worker * run->workspace_bytes,
                 worker == 0 && tiles % TILES_BETWEEN_TIMINGS == 1 ? run->step_seconds : NULL);
    }
}

/* Once there are ample chunks to share, they grow longer before they grow in number. */
static int64_t count_chunks(int64_t elements) {
    const int64_t most = lm_max(AMPLE_CHUNKS, lm_min(elements / LONG_CHUNK, MOST_CHUNKS));
    return lm_max(1, lm_min(elements / LEAST_CHUNK, most));
}

static void cut_into_chunks(pass *run, lm_sink *const *sinks, size_t count, lm_tiling tiling) {
    /* With wide rows, the steps on one value for each row would take most of the time. */
    const int64_t width = lm_max(1, lm_row_width(tiling));
    int64_t tile_rows =
        lm_max(lm_max(1, TILE / width), lm_min(LEAST_TILE_ROWS, LARGEST_TILE / width));
    int64_t chunks = count_chunks(tiling.widest);
    for (size_t i = 0; i < count; i++) {
        const lm_tensor *node = sinks[i]->node;
        if (sinks[i]->kind == LM_SINK_STREAM)
            chunks = lm_min(
                chunks, lm_max(1, lm_max(MOST_PARTIAL_TOTALS, node->count) / block_of(node).inner));
    }
    tile_rows = lm_min(tile_rows >= 16 ? tile_rows / 16 * 16 : tile_rows, tiling.rows);
    run->program.tile_rows = tile_rows;
    run->chunk_rows = lm_divide_up(lm_divide_up(tiling.rows, chunks), tile_rows) * tile_rows;
    run->chunks = lm_divide_up(tiling.rows, run->chunk_rows);
}

/* Gives the sinks their memory, and points the steps that write them at it. */
static bool open_sinks(pass *run, lm_sink *const *sinks) {
    lm_context *context = run->program.context;
    for (size_t index = 0; index < run->program.steps.count; index++) {
        lm_step *step = &run->program.steps.items[index];
        if (step->sink < 0)
            continue;
        const lm_sink *sink = sinks[step->sink];
        lm_tensor *node = sink->node;
        if (!sink->into && !node->storage && !lm_node_allocate(context, node, 0))
            return false;
        step->data = sink->into ? sink->into->data : node->view.data;
        if (step->kind == LM_STEP_FOLD) { /* the combined totals follow those of the last chunk */
            const int64_t totals =
                2 * node->count + run->chunks * (block_of(node).inner + TOTALS_GAP);
            const lm_tensor *partials = lm_empty(context, step->dtype, 1, &totals);
            if (!partials)
                return false;
            step->data = partials->view.data;
            lm_fold_kernel_of(context->kernels, node->recipe.op, step->dtype)
                ->start(totals, step->data);
        }
    }
    return true;
}

static void combine_chunks(const pass *run, const lm_step *step) {
    const lm_kernels *kernels = run->program.context->kernels;
    const lm_tensor *node = step->node;
    const lm_block all = block_of(node);
    const int64_t total = all.slabs * all.extent * all.inner,
                  chunk_size = total / run->program.rows * run->chunk_rows;
    for (int64_t chunk = 0; total > 0 && chunk < run->chunks; chunk++) {
        const int64_t first = chunk * chunk_size / (total / all.slabs);
        const int64_t last = (lm_min((chunk + 1) * chunk_size, total) - 1) / (total / all.slabs);
        const char *partial = totals_of(step->lender ? step->lender : step, chunk, first) +
                              step->first_borrowed * lm_dtype_size(step->dtype);
        lm_fold_kernel_of(kernels, node->recipe.op, step->dtype)
            ->add(1, 1, (last - first + 1) * all.inner, partial,
                  totals_of(step, run->chunks, all.slabs + first), &(lm_ahead){0});
    }
    kernels->convert[step->dtype][node->view.dtype](
        node->count, totals_of(step, run->chunks, all.slabs), node->view.data);
}

static size_t whole_lines(size_t bytes) {
    return (bytes + LM_CACHE_LINE - 1) / LM_CACHE_LINE * LM_CACHE_LINE;
}

/* Runs the chunks, and shares the time among the lines that made the steps. */
static void run_profiled(pass *run, int threads) {
    lm_context *context = run->program.context;
    const size_t steps = run->program.steps.count;
    const lm_tensor *room = lm_empty(context, LUMET_FLOAT64, 1, &(int64_t){(int64_t)steps});
    run->step_seconds = room ? memset(room->view.data, 0, steps * sizeof(double)) : NULL;
    const double start = lm_now();
    lm_parallel_for(threads, run->chunks, run_chunk, run);
    const double spent = lm_now() - start;
    double timed = 0;
    for (size_t i = 0; room && i < steps; i++)
        timed += run->step_seconds[i];
    for (size_t i = 0; timed > 0 && i < steps; i++)
        context->seconds_by_line[run->program.steps.items[i].node->line] +=
            spent * run->step_seconds[i] / timed;
    context->charged_until += timed > 0 ? spent : 0;
}

static bool run_program(pass *run) {
    lm_context *context = run->program.context;
    const int threads = (int)lm_min(context->threads, run->chunks);
    lm_spread_fetching(&run->program);
    run->table_bytes = whole_lines((run->program.steps.count + 1) * sizeof(void *));
    run->workspace_bytes =
        run->table_bytes + run->program.register_bytes + whole_lines(run->program.scratch_bytes);
    run->workspaces = lm_allocate(&context->heap, (size_t)threads * run->workspace_bytes);
    if (!run->workspaces)
        return false;
    if (context->seconds_by_line)
        run_profiled(run, threads);
    else
        lm_parallel_for(threads, run->chunks, run_chunk, run);
    lm_free(&context->heap, run->workspaces, (size_t)threads * run->workspace_bytes);
    if (run->stopped)
        return false;
    for (size_t index = 0; index < run->program.steps.count; index++)
        if (run->program.steps.items[index].kind == LM_STEP_FOLD)
            combine_chunks(run, &run->program.steps.items[index]);
    return true;
}

bool lm_run_pass(lm_context *context, lm_sink *const *sinks, size_t count, lm_tiling tiling) {
    const size_t mark = context->lent.count;
    pass run = {.program = {.context = context, .rows = tiling.rows}};
    cut_into_chunks(&run, sinks, count, tiling);
    const bool ok = lm_program_compile(&run.program, sinks, count) && open_sinks(&run, sinks) &&
                    run_program(&run);
    lm_program_free(&run.program);
    lm_drain(context, mark);
    for (size_t i = 0; i < count; i++) {
        lm_tensor *node = sinks[i]->node;
        if (sinks[i]->into)
            continue;
        if (ok) {
            lm_node_computed(context, node);
        } else {
            lm_storage_release(&context->heap, node->storage);
            node->storage = node->view.data = NULL;
        }
    }
    return ok;
}
