#include "exec/pass.h"

#include "base/clock.h"
#include "base/threads.h"
#include "compile/compile.h"
#include "exec/fold.h"
#include "graph/read.h"
#include "graph/rewrites.h"

#include <string.h>

enum { TILES_BETWEEN_LOOKS = 64, TILES_BETWEEN_TIMINGS = 16 };

/* In bytes. An output this large will have left the caches before its caller reads it. */
enum { LEAST_STREAMED = 16 << 20 };

static bool bind_input(lm_context *context, const lm_instruction *instruction, lm_tensor *input,
                       lm_bound *bound) {
    if (instruction->opcode == LM_READ_SCALAR)
        lm_read(context->kernels, &input->view, 0, 1, instruction->dtype, &bound->scalar);
    else if (instruction->opcode == LM_READ_WHOLE)
        input = lm_as_dense(context, input, instruction->dtype);
    bound->in = input ? input->view.data : NULL;
    return input != NULL;
}

static bool bind_output(const lm_pass *pass, const lm_instruction *instruction, const lm_sink *sink,
                        lm_bound *bound) {
    lm_context *context = pass->context;
    lm_tensor *node = sink->node;
    if (!sink->into && !node->storage && !lm_node_allocate(context, node, 0))
        return false;
    bound->out = sink->into ? sink->into->data : node->view.data;
    bound->streams = sink->into && LM_IS_ON(context, streaming_stores) &&
                     node->count * lm_dtype_size(sink->into->dtype) >= LEAST_STREAMED &&
                     (uintptr_t)bound->out % LM_CACHE_LINE == 0;
    if (instruction->opcode != LM_REDUCE)
        return true;
    const lm_operation *operation = &instruction->operation;
    const int64_t totals = /* the combined ones follow those of the last chunk */
        2 * node->count +
        pass->schedule.chunks * (operation->parameters.along.inner + LM_TOTALS_GAP);
    const lm_tensor *partials = lm_empty(context, instruction->dtype, 1, &totals);
    if (partials)
        lm_fold_kernel_of(context->kernels, operation->op, instruction->dtype)
            ->start(totals, bound->out = partials->view.data);
    return partials != NULL;
}

static bool bind(lm_pass *pass, const lm_tensor_list *inputs, lm_sink *const *sinks) {
    for (size_t index = 0; index < pass->program.instructions.count; index++) {
        const lm_instruction *instruction = &pass->program.instructions.items[index];
        lm_bound *bound = &pass->bindings[index];
        if ((instruction->input >= 0 &&
             !bind_input(pass->context, instruction, inputs->items[instruction->input], bound)) ||
            (instruction->output >= 0 &&
             !bind_output(pass, instruction, sinks[instruction->output], bound)))
            return false;
    }
    return true;
}

typedef struct running {
    const lm_pass *pass;
    char *workspaces; /* one for each thread */
    size_t workspace_bytes;
    double *seconds; /* when profiling: by instruction, of some tiles on the caller's thread */
} running;

static void run_chunk(void *job, int64_t chunk, int worker) {
    running *run = job;
    const lm_schedule *schedule = &run->pass->schedule;
    const int64_t past = lm_min((chunk + 1) * schedule->chunk_rows, run->pass->program.rows);
    for (int64_t row = chunk * schedule->chunk_rows, tiles = 0; row < past;
         row += schedule->tile_rows) {
        lm_workers *workers = run->pass->workers;
        if (tiles++ % TILES_BETWEEN_LOOKS == 0 ? lm_must_stop(workers) : workers->stopped)
            return;
        lm_run_tile(run->pass, chunk, row, lm_min(schedule->tile_rows, past - row),
                    run->workspaces + (size_t)worker * run->workspace_bytes,
                    worker == 0 && tiles % TILES_BETWEEN_TIMINGS == 1 ? run->seconds : NULL);
    }
}

/* Runs the chunks, and shares the time among the lines that made the instructions. */
static void run_profiled(running *run, int threads) {
    lm_context *context = run->pass->context;
    const lm_program *program = &run->pass->program;
    const size_t count = program->instructions.count;
    const lm_tensor *room = lm_empty(context, LUMET_FLOAT64, 1, &(int64_t){(int64_t)count});
    run->seconds = room ? memset(room->view.data, 0, count * sizeof(double)) : NULL;
    const double start = lm_now();
    lm_parallel_for(threads, run->pass->schedule.chunks, run_chunk, run);
    const double spent = lm_now() - start;
    double timed = 0;
    for (size_t i = 0; room && i < count; i++)
        timed += run->seconds[i];
    for (size_t i = 0; timed > 0 && i < count; i++)
        context->seconds_by_line[program->instructions.items[i].line] +=
            spent * run->seconds[i] / timed;
    context->charged_until += timed > 0 ? spent : 0;
}

/* The chunks' totals are added in order, so the number of threads changes no bit. */
static void combine_chunks(const lm_pass *pass, int index, const lumet_view *result) {
    const lm_kernels *kernels = pass->context->kernels;
    const lm_instruction *reduction = &pass->program.instructions.items[index];
    const lm_operation *operation = &reduction->operation;
    const int64_t inner = operation->parameters.along.inner, chunks = pass->schedule.chunks,
                  slab_size = operation->parameters.along.extent * inner,
                  total = operation->slabs * slab_size,
                  chunk_size = total / pass->program.rows * pass->schedule.chunk_rows;
    for (int64_t chunk = 0; total > 0 && chunk < chunks; chunk++) {
        const int64_t first = chunk * chunk_size / slab_size,
                      last = (lm_min((chunk + 1) * chunk_size, total) - 1) / slab_size;
        lm_fold_kernel_of(kernels, operation->op, reduction->dtype)
            ->add(1, 1, (last - first + 1) * inner, lm_totals_of(pass, index, chunk, first),
                  lm_totals_of(pass, index, chunks, operation->slabs + first), &(lm_ahead){0});
    }
    kernels->convert[reduction->dtype][result->dtype](
        reduction->count, lm_totals_of(pass, index, chunks, operation->slabs), result->data);
}

static bool run_chunks(const lm_pass *pass, lm_sink *const *sinks) {
    lm_context *context = pass->context;
    const int threads = (int)lm_min(context->threads, pass->schedule.chunks);
    running run = {pass, .workspace_bytes = lm_workspace_bytes(pass)};
    run.workspaces = lm_allocate(&context->heap, (size_t)threads * run.workspace_bytes);
    if (!run.workspaces)
        return false;
    if (context->seconds_by_line)
        run_profiled(&run, threads);
    else
        lm_parallel_for(threads, pass->schedule.chunks, run_chunk, &run);
    lm_free(&context->heap, run.workspaces, (size_t)threads * run.workspace_bytes);
    for (size_t index = 0; !pass->workers->stopped && index < pass->program.instructions.count;
         index++) {
        const lm_instruction *instruction = &pass->program.instructions.items[index];
        if (instruction->opcode == LM_REDUCE)
            combine_chunks(pass, (int)index, &sinks[instruction->output]->node->view);
    }
    return !pass->workers->stopped;
}

static bool bind_and_run(lm_pass *pass, const lm_tensor_list *inputs, lm_sink *const *sinks) {
    lm_heap *heap = &pass->context->heap;
    const size_t count = pass->program.instructions.count,
                 cleared = count * (sizeof(lm_bound) + sizeof(lm_slot)),
                 bytes = cleared + pass->program.groups.count * sizeof(lm_linked_loop);
    if (!(pass->bindings = lm_allocate(heap, bytes)))
        return false;
    memset(pass->bindings, 0, cleared);
    pass->schedule.slots = (lm_slot *)(pass->bindings + count);
    pass->schedule.loops = (lm_linked_loop *)(pass->schedule.slots + count);
    lm_cut_into_chunks(pass);
    bool ok = bind(pass, inputs, sinks);
    if (ok) {
        lm_schedule_tiles(pass);
        ok = run_chunks(pass, sinks);
    }
    lm_free(heap, pass->bindings, bytes);
    return ok;
}

bool lm_run_pass(lm_context *context, lm_sink *const *sinks, size_t count, lm_tiling tiling) {
    const size_t mark = context->temporaries.count;
    lm_workers workers = lm_workers_of(context);
    lm_pass pass = {context, &workers, {tiling.rows, tiling.widest}};
    lm_tensor_list inputs = {0};
    bool ok = lm_lower(context, sinks, count, &pass.program, &inputs) &&
              lm_rewrite_program(context, &pass.program);
    if (ok && lm_is_explaining(context))
        lm_print_program(context, &pass.program, &inputs, context->explanation);
    ok = ok && bind_and_run(&pass, &inputs, sinks);
    lm_program_free(&context->heap, &pass.program);
    LM_LIST_FREE(&context->heap, inputs);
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
