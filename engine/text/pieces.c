/* Runs a step on every row of text. Each task writes to memory of its own, since nobody knows how
 * much a row will give, and the parts are then put end to end. */
#include "text/text.h"

#include "base/threads.h"
#include "base/utf8.h"
#include "exec/evaluate.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { BYTES_PER_TASK = 1 << 16 };

static const char no_memory[] = "there is no memory for the result",
                  not_utf8[] = "the text is not UTF-8; decode it first";

typedef struct task {
    lm_writer out;
    int64_t first_row, past_row; /* after a fault, the second is the row that had it */
    int64_t first_byte, first_piece;
} task;

typedef struct lm_piecework {
    const char *bytes;
    lm_offsets rows;
    lm_text_step *step;
    void *settings;
    task *tasks;
    _Atomic int64_t room; /* bytes that the writers may still take */
    lm_workers workers;
    lm_pieces made;
} piecework;

static bool grow(lm_writer *out, void *block_address, size_t *capacity, size_t needed,
                 size_t size) {
    if (needed <= *capacity)
        return true;
    void *block;
    memcpy(&block, block_address, sizeof block);
    const size_t grown = needed + needed / 2;
    const int64_t more = (int64_t)((grown - *capacity) * size);
    if (atomic_fetch_sub(&out->job->room, more) < more || !(block = realloc(block, grown * size)))
        return false;
    memcpy(block_address, &block, sizeof block);
    *capacity = grown;
    return true;
}

bool lm_grow_writer(lm_writer *out, size_t bytes, size_t pieces) {
    if (!out->fault && !(grow(out, &out->bytes, &out->capacity, out->size + bytes + 64, 1) &&
                         grow(out, &out->ends, &out->ends_capacity, out->count + pieces + 256, 8)))
        out->fault = no_memory;
    return !out->fault;
}

static void write_rows(void *argument, int64_t index, int worker) {
    piecework *job = argument;
    task *own = &job->tasks[index];
    const int64_t *at = job->rows.at;
    int64_t *ends = (int64_t *)job->made.rows->view.data + 1, row = own->first_row;
    lm_writer out = {.job = job};
    if (lm_must_stop(&job->workers))
        return;
    lm_reserve(&out, (size_t)(at[own->past_row] - at[row]));
    for (; row < own->past_row && !out.fault; row += !out.fault) {
        const size_t size = (size_t)(at[row + 1] - at[row]);
        if (lm_is_utf8(job->bytes + at[row], size))
            job->step(job->settings, worker, job->bytes + at[row], size, &out);
        else
            out.fault = not_utf8;
        ends[row] = (int64_t)out.count;
    }
    own->out = out, own->past_row = row;
}

static void gather(void *argument, int64_t index, int worker LM_UNUSED) {
    const piecework *job = argument;
    const task *own = &job->tasks[index];
    const lm_texts *texts = &job->made.texts;
    const int shift = __builtin_ctzll((uint64_t)lm_dtype_size(texts->bytes->view.dtype));
    int64_t *ends = (int64_t *)texts->offsets->view.data + 1 + own->first_piece;
    if (own->out.size > 0)
        memcpy((char *)texts->bytes->view.data + own->first_byte, own->out.bytes, own->out.size);
    for (size_t i = 0; i < own->out.count; i++)
        ends[i] = (own->out.ends[i] + own->first_byte) >> shift;
    for (int64_t row = own->first_row; row < own->past_row; row++)
        ((int64_t *)job->made.rows->view.data)[row + 1] += own->first_piece;
}

static int64_t share_out(const lm_offsets *rows, task *tasks) {
    int64_t count = 0;
    for (int64_t row = 0, first = 0; row < rows->rows; first = row) {
        while (row < rows->rows && rows->at[row] - rows->at[first] + row - first < BYTES_PER_TASK)
            row++;
        tasks[count++] = (task){.first_row = first, row};
    }
    return count;
}

static bool join(lm_context *context, piecework *job, int64_t tasks, lumet_dtype items) {
    int64_t bytes = 0, pieces = 0;
    for (task *own = job->tasks; own < job->tasks + tasks; own++) {
        if (own->out.fault == no_memory)
            return LM_FAIL(&context->error, LUMET_ENOMEM, "%s", no_memory);
        if (own->out.fault)
            return LM_FAIL(&context->error, LUMET_EVALUE,
                           "in row %" PRId64 " of the batch (counting from 0), %s", own->past_row,
                           own->out.fault);
        own->first_byte = bytes, own->first_piece = pieces;
        bytes += (int64_t)own->out.size, pieces += (int64_t)own->out.count;
    }
    lm_texts *texts = &job->made.texts;
    if (!(texts->offsets = lm_empty(context, LUMET_INT64, 1, &(int64_t){pieces + 1})) ||
        !(texts->bytes = lm_empty(context, items, 1, &(int64_t){bytes / lm_dtype_size(items)})))
        return false;
    *(int64_t *)texts->offsets->view.data = *(int64_t *)job->made.rows->view.data = 0;
    lm_parallel_for(context->threads, tasks, gather, job);
    return true;
}

lm_pieces lm_make_pieces(lm_context *context, lm_texts texts, lm_text_step *step, void *settings,
                         lumet_dtype items) {
    const lm_tensor *bytes = lm_dense(context, texts.bytes, LUMET_UINT8);
    piecework job = {.step = step, settings};
    if (!bytes || !lm_read_offsets(context, texts.offsets, bytes->count, &job.rows))
        return job.made;
    const int64_t most_tasks = (bytes->count + job.rows.rows) / BYTES_PER_TASK + 1;
    const lm_tensor *tasks =
        lm_empty(context, LUMET_INT64, 1, &(int64_t){most_tasks * (int64_t)sizeof(task) / 8});
    if (!tasks || !(job.made.rows = lm_empty(context, LUMET_INT64, 1, &texts.offsets->count)))
        return job.made;
    job.bytes = bytes->count > 0 ? bytes->view.data : "";
    job.tasks = tasks->view.data;
    job.room = context->heap.limit ? (int64_t)context->heap.limit : INT64_C(1) << 36;
    job.workers =
        (lm_workers){context->threads, context->must_stop, context->heap.owner, pthread_self()};
    const int64_t count = share_out(&job.rows, job.tasks);
    lm_parallel_for(context->threads, count, write_rows, &job);
    const bool joined = !job.workers.stopped && join(context, &job, count, items);
    for (int64_t i = 0; i < count; i++) {
        free(job.tasks[i].out.bytes);
        free(job.tasks[i].out.ends);
    }
    return joined ? job.made : (lm_pieces){0};
}
