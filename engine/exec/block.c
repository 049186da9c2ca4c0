#include "exec/block.h"

#include "exec/fold.h"
#include "kernels/numerical/factorise.h"
#include "kernels/plain/index.h"
#include "kernels/plain/order.h"
#include "kernels/plain/scan.h"

#include <string.h>

size_t lm_block_scratch(const lm_operation *operation) {
    const int64_t extent = operation->parameters.along.extent;
    switch (operation->op) {
    case LM_OP_SORT:
        return (size_t)(extent * lm_dtype_size(operation->reads_as[0]) *
                        lm_min(operation->parameters.along.inner, 2));
    case LM_OP_ARGSORT:
    case LM_OP_RANK: return lm_sort_scratch(extent);
    case LM_OP_EIGH: return (size_t)(extent * (extent + 2)) * sizeof(double);
    case LM_OP_SOLVE:
        return (size_t)(extent * (extent + operation->parameters.along.inner)) * sizeof(double);
    default: return 0;
    }
}

/* Ascending values, as when two sorted lists meet, need only a walk from each place to the next. */
static void search(const lm_lane_kernels *vector, lumet_dtype lane, lm_block block, bool right,
                   const void *sorted, const char *values, int64_t *out) {
    enum { LEAST_TO_WALK = 32 };
    int64_t done = 0;
    if (block.slabs >= LEAST_TO_WALK) {
        lm_search_block(lane, sorted, block.extent, right, values, 1, out);
        done = vector->search(right, sorted, block.extent, values, block.slabs, out);
    }
    lm_search_block(lane, sorted, block.extent, right, values + done * lm_dtype_size(lane),
                    block.slabs - done, out + done);
}

/* Moves elements between some slabs of a whole and those of its window, which has `count` in all.
 */
static void move_window(lm_transfer transfer, const lm_operation *operation, const lm_work *work,
                        int64_t count, void *whole, void *part) {
    const int64_t size = lm_dtype_size(operation->computed_as);
    if (count > 0)
        lm_move(transfer, work->window, size,
                (char *)whole + operation->parameters.window.offset * size, 0,
                count / operation->slabs * work->slabs, part);
}

static void count_along(lm_block block, int64_t first, int64_t *out) {
    int64_t repeated = first % block.inner, position = first / block.inner % block.extent;
    const int64_t step = block.inner == 1;
    for (int64_t left = block.slabs, run; left > 0; left -= run, out += run, repeated = 0) {
        run = lm_min(left, step ? block.extent - position : block.inner - repeated);
        for (int64_t i = 0; i < run; i++)
            out[i] = position + i * step;
        position = step || position + 1 == block.extent ? 0 : position + 1;
    }
}

static void multiply(lm_matmul_kernel *matmul, const lm_operation *operation, lm_block block,
                     lm_work *work) {
    enum { LEAST_SLOW = 1 << 16 };
    const int64_t rows = operation->whole ? block.slabs : block.length,
                  line = block.extent * lm_dtype_size(operation->reads_as[0]);
    for (int64_t slab = 0; slab < (operation->whole ? 1 : block.slabs); slab++) {
        if (block.extent * block.inner >= LEAST_SLOW && lm_must_stop(work->workers))
            return;
        matmul(rows, block.extent, block.inner, (const char *)work->in[0] + slab * rows * line,
               (const char *)work->in[1] + slab * block.inner * line,
               (double *)work->out + slab * rows * block.inner);
    }
}

static void argsort(const lm_lane_kernels *vector, lumet_dtype lane, lm_block block,
                    bool descending, lm_work *work) {
    const int64_t done = vector->top(block, descending, work->in[0], work->out);
    block.slabs -= done;
    lm_argsort_block(block, lane, descending,
                     (const char *)work->in[0] + done * block.extent * lm_dtype_size(lane),
                     (int64_t *)work->out + done * block.length, work->scratch, work->workers);
}

void lm_run_block(const lm_kernels *kernels, const lm_operation *operation, lm_work *work) {
    const lm_op op = operation->op;
    const lumet_dtype lane = operation->reads_as[0];
    const lm_lane_kernels *vector = &kernels->lanes[lane];
    if (lm_is_map(op)) {
        vector->map[op](work->slabs, work->in, work->uniform, work->out, &work->ahead);
        return;
    }
    const void *a = work->in[0], *b = work->in[1];
    void *out = work->out;
    const int64_t size = lm_dtype_size(operation->computed_as);
    const bool flag = operation->parameters.along.flag;
    lm_block block = {work->slabs, operation->parameters.along.extent,
                      operation->parameters.along.length, operation->parameters.along.inner};
    if ((lm_adds_in_place(op) || op == LM_OP_CAST || op == LM_OP_RESHAPE) && a && out != a)
        memcpy(out, a, (size_t)(operation->count / operation->slabs * work->slabs * size));

    switch (op) {
    case LM_OP_IOTA: count_along(block, work->first_slab, out); break;
    case LM_OP_WINDOW:
        move_window(LM_GATHER, operation, work, operation->count, (void *)a, out);
        break;
    case LM_OP_ADD_WINDOW:
        move_window(LM_SCATTER_ADD, operation, work, operation->input_counts[1], out, (void *)b);
        break;
    case LM_OP_SUM:
    case LM_OP_PROD:
    case LM_OP_MIN:
    case LM_OP_MAX:
    case LM_OP_COUNT_WHERE:
    case LM_OP_HISTOGRAM:
    case LM_OP_MOMENTS:
        lm_fold_kernel_of(kernels, op, operation->computed_as)
            ->start(block.slabs * block.inner, out);
        lm_add_to_fold(kernels, operation, block, work);
        break;
    case LM_OP_LOGSUMEXP: vector->logsumexp(block.slabs, block.extent, a, out); break;
    case LM_OP_ARGMIN: vector->reduce->argmin(block, a, out); break;
    case LM_OP_ARGMAX: vector->reduce->argmax(block, a, out); break;
    case LM_OP_CUMSUM: lm_cumsum_block(block, a, out); break;
    case LM_OP_LOGCUMSUMEXP: lm_logcumsumexp_block(block, a, out); break;
    case LM_OP_ARGCUMMAX: lm_argcummax_block(block, lane, a, out); break;
    case LM_OP_RECUR: lm_recur_block(block, flag, a, b, out); break;
    case LM_OP_SORT: lm_sort_block(block, lane, a, out, work->scratch, work->workers); break;
    case LM_OP_ARGSORT: argsort(vector, lane, block, flag, work); break;
    case LM_OP_RANK: lm_rank_block(block, lane, a, out, work->scratch, work->workers); break;
    case LM_OP_SEARCH: search(vector, lane, block, flag, a, b, out); break;
    case LM_OP_TAKE:
        if (operation->whole == 1) /* each position is a slab */
            block = (lm_block){1, block.extent, block.slabs, block.inner};
        lm_gather_block(block, true, size, a, b, out);
        break;
    case LM_OP_GATHER: lm_gather_block(block, false, size, a, b, out); break;
    case LM_OP_ADD_TAKEN:
    case LM_OP_ADD_GATHERED:
        lm_scatter_add_block(block, op == LM_OP_ADD_TAKEN, size, b, work->in[2], out);
        break;
    case LM_OP_DIFFERENCE:
    case LM_OP_REMAINDER: kernels->integers(op, operation->reads_as, work->slabs, a, b, out); break;
    case LM_OP_MATMUL: multiply(vector->matmul, operation, block, work); break;
    case LM_OP_CORRELATE: vector->linear->correlate(block, a, b, out); break;
    case LM_OP_EIGH:
        for (int64_t slab = 0, n = block.extent; slab < block.slabs; slab++)
            kernels->eigh(n, block.length > 1, (const double *)a + slab * n * n,
                          (double *)out + slab * n * block.length, work->scratch, work->workers);
        break;
    case LM_OP_SOLVE:
        for (int64_t slab = 0, n = block.extent, m = block.inner; slab < block.slabs; slab++)
            lm_solve_block(n, m, (const double *)a + slab * n * n, (const double *)b + slab * n * m,
                           (double *)out + slab * n * m, work->scratch, work->workers);
        break;
    case LM_OP_CHOLESKY:
        for (int64_t slab = 0, n = block.extent; slab < block.slabs; slab++)
            lm_cholesky_block(n, (const double *)a + slab * n * n, (double *)out + slab * n * n,
                              work->workers);
        break;
    default: break;
    }
}
