/* Compares two columns of sequences row by row, on all threads. */
#include "exec/eager/lists.h"

#include "base/threads.h"
#include "exec/eager/eager.h"
#include "graph/build.h"
#include "kernels/plain/sequences.h"

#include <inttypes.h>
#include <string.h>

enum { WORK_PER_TASK = 1 << 13, MOST_TOKENS = 1 << 28, AMPLE_SCRATCH = 1 << 28 };

typedef struct side {
    lm_tokens tokens;
    lm_offsets sequences, alternatives; /* the second has no offsets if a row is one sequence */
} side;

typedef struct comparing {
    lm_comparison comparison;
    side a, b;
    int64_t orders, tasks;
    char *scratch;
    int64_t numbering_size, scratch_size;
    void *results;
    lm_workers workers;
} comparing;

static bool read_side(lm_context *context, lm_sequences given, lumet_dtype lane, side *read) {
    lm_tensor *values = lm_detach(context, given.values);
    if (lane == LUMET_FLOAT64) /* -0 + 0 is 0 */
        values = LM_MAP(context, add, values, lm_number(context, 0));
    if (!(values = lm_dense(context, values, lane)))
        return false;
    lm_offsets texts = {NULL, values->count};
    if (given.text_offsets && !lm_read_offsets(context, given.text_offsets, values->count, &texts))
        return false;
    *read = (side){{values->view.data, texts.at, (int)lm_dtype_size(lane), values->count}};
    return lm_read_offsets(context, given.offsets, texts.rows, &read->sequences) &&
           (!given.alternatives || lm_read_offsets(context, given.alternatives,
                                                   read->sequences.rows, &read->alternatives));
}

static lumet_dtype lane_for(lm_context *context, lm_sequences a, lm_sequences b) {
    if (a.text_offsets)
        return LUMET_UINT8;
    if (a.values->view.dtype == LUMET_INT32 && b.values->view.dtype == LUMET_INT32)
        return LUMET_INT32;
    const lumet_dtype dtype = lm_comparing_dtype(context, a.values, b.values);
    return lm_is_float(dtype) ? LUMET_FLOAT64 : dtype == LUMET_UINT64 ? dtype : LUMET_INT64;
}

/* Where a row's sequences start, and after the last of them, where that ends. */
static const int64_t *bounds_of(const side *from, int64_t row, int64_t *parts) {
    const int64_t *first = from->alternatives.at;
    *parts = first ? first[row + 1] - first[row] : 1;
    return from->sequences.at + (first ? first[row] : row);
}

static int64_t scratch_for(lm_comparison comparison, int64_t a_count, int64_t b_count) {
    if (comparison == LM_NGRAM_OVERLAP)
        return lm_ngram_scratch(a_count, b_count);
    return comparison <= LM_EDIT_COUNTS
               ? lm_edit_scratch(a_count, b_count, comparison == LM_EDIT_COUNTS)
               : lm_subsequence_scratch(a_count, b_count, comparison == LM_LCS_MASK);
}

/* One pair of rows cannot be interrupted, and 2^40 cells take most of a minute. */
static bool plan(lm_context *context, comparing *job) {
    const int most_bits = job->comparison == LM_LCS_MASK ? 34 : 40;
    double work = 0;
    for (int64_t row = 0, parts; row < job->a.sequences.rows; row++) {
        const int64_t *bounds = bounds_of(&job->b, row, &parts), m = bounds[parts] - bounds[0],
                      n = job->a.sequences.at[row + 1] - job->a.sequences.at[row];
        const double cells = job->comparison == LM_NGRAM_OVERLAP ? 0 : (double)n * (double)m;
        if (cells > (double)(INT64_C(1) << most_bits) || lm_max(n, m) > MOST_TOKENS)
            return LM_FAIL(
                &context->error, LUMET_ESHAPE,
                "sequences of %" PRId64 " and %" PRId64 " tokens are too long: each may "
                "have 2^28, and the two lengths may multiply to 2^%d; split the sequences",
                n, m, most_bits);
        job->numbering_size = lm_max(job->numbering_size, lm_numbering_scratch(n, m));
        job->scratch_size = lm_max(job->scratch_size, scratch_for(job->comparison, n, m));
        work += (double)(n + m) + cells / 256;
    }
    job->numbering_size = (job->numbering_size / LM_CACHE_LINE + 1) * LM_CACHE_LINE;
    job->scratch_size =
        job->numbering_size + (job->scratch_size / LM_CACHE_LINE + 1) * LM_CACHE_LINE;
    job->tasks =
        lm_min(lm_min(job->a.sequences.rows, 1 << 12), (int64_t)(work / WORK_PER_TASK) + 1);
    return true;
}

static void compare_rows(void *argument, int64_t task, int worker) {
    comparing *job = argument;
    char *numbering = job->scratch + worker * job->scratch_size,
         *scratch = numbering + job->numbering_size;
    int64_t *results = job->results;
    const int64_t rows = job->a.sequences.rows, *a = job->a.sequences.at,
                  past = rows * (task + 1) / job->tasks;
    if (lm_must_stop(&job->workers))
        return;
    for (int64_t row = rows * task / job->tasks, parts; row < past; row++) {
        const int64_t *b = bounds_of(&job->b, row, &parts);
        const lm_pair pair = lm_number_pair(&job->a.tokens, a[row], a[row + 1] - a[row],
                                            &job->b.tokens, b[0], b[parts] - b[0], numbering);
        switch (job->comparison) {
        case LM_EDIT_DISTANCE: results[row] = lm_edit_distance_of(pair, scratch); break;
        case LM_EDIT_COUNTS: lm_count_edits(pair, scratch, results + 4 * row); break;
        case LM_LCS_LENGTH: results[row] = lm_common_subsequence(pair, scratch, NULL); break;
        case LM_LCS_MASK:
            lm_common_subsequence(pair, scratch, (uint8_t *)job->results + a[row]);
            break;
        case LM_NGRAM_OVERLAP:
            lm_count_shared_ngrams(pair, b, parts, job->orders, scratch,
                                   results + job->orders * row);
        }
    }
}

lm_tensor *lm_compare_sequences(lm_context *context, lm_comparison comparison, lm_sequences a,
                                lm_sequences b, int64_t orders) {
    if (!a.values || !b.values)
        return NULL;
    if (!a.text_offsets != !b.text_offsets)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "one side's tokens are text, and the other's are numbers");
    const lumet_dtype lane = lane_for(context, a, b);
    comparing job = {comparison, .orders = orders};
    if (!read_side(context, a, lane, &job.a) || !read_side(context, b, lane, &job.b))
        return NULL;
    const int64_t rows = job.a.sequences.rows,
                  b_rows = (b.alternatives ? job.b.alternatives : job.b.sequences).rows;
    if (rows != b_rows)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "one side has %" PRId64 " rows, and the other %" PRId64, rows, b_rows);
    const bool is_wide = comparison == LM_EDIT_COUNTS || comparison == LM_NGRAM_OVERLAP;
    lm_tensor *results =
        comparison == LM_LCS_MASK
            ? lm_empty(context, LUMET_BOOL, 1, &job.a.sequences.at[rows])
            : lm_empty(context, LUMET_INT64, 1 + is_wide,
                       (int64_t[]){rows, comparison == LM_EDIT_COUNTS ? 4 : orders});
    if (!results || results->count == 0 || !plan(context, &job))
        return results && results->count == 0 ? results : NULL;
    const int threads = (int)lm_min(lm_min(context->threads, job.tasks),
                                    lm_max(1, AMPLE_SCRATCH / job.scratch_size));
    const lm_tensor *scratch =
        lm_empty(context, LUMET_INT64, 1, &(int64_t){threads * job.scratch_size / 8});
    if (!scratch)
        return NULL;
    job.scratch = scratch->view.data, job.results = results->view.data;
    job.workers = (lm_workers){threads, context->must_stop, context->heap.owner, pthread_self()};
    lm_parallel_for(threads, job.tasks, compare_rows, &job);
    return job.workers.stopped ? NULL : results;
}

static lm_sequences along_last_axis(lm_context *context, lm_tensor *x, lm_tensor *mask) {
    if (mask && !lm_same_shape(&mask->view, &x->view))
        return (lm_sequences){LM_REFUSE(context, LUMET_ESHAPE,
                                        "a mask of shape %s does not fit sequences of shape %s",
                                        LM_SHAPE_TEXT(mask->view), LM_SHAPE_TEXT(x->view))};
    const int64_t rows = lm_product(x->dims, 0, x->view.rank - 1),
                  width = x->dims[x->view.rank - 1];
    lm_tensor *offsets = lm_empty(context, LUMET_INT64, 1, &(int64_t){rows + 1});
    if (!offsets ||
        (mask && !(mask = lm_dense(context, lm_cast(context, mask, LUMET_BOOL), LUMET_BOOL))))
        return (lm_sequences){0};
    int64_t *at = offsets->view.data;
    at[0] = 0;
    for (int64_t row = 0; row < rows; row++) {
        at[row + 1] = at[row] + width;
        for (int64_t i = 0; mask && i < width; i++)
            at[row + 1] -= !((const uint8_t *)mask->view.data)[row * width + i];
    }
    return (lm_sequences){mask ? lm_filter(context, x, mask) : x, .offsets = offsets};
}

lm_tensor *lm_edit_distance(lm_context *context, lm_tensor *a, lm_tensor *b, lm_tensor *a_mask,
                            lm_tensor *b_mask) {
    const int last = a->view.rank - 1;
    if (last < 0 || b->view.rank != a->view.rank ||
        memcmp(a->dims, b->dims, (size_t)last * sizeof(int64_t)) != 0)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "sequences lie along the last axis, and shapes %s and %s may differ only "
                         "there",
                         LM_SHAPE_TEXT(a->view), LM_SHAPE_TEXT(b->view));
    const lm_sequences first = along_last_axis(context, a, a_mask),
                       second = first.values ? along_last_axis(context, b, b_mask) : first;
    return lm_reshape(context, lm_compare_sequences(context, LM_EDIT_DISTANCE, first, second, 0),
                      last, a->dims);
}
