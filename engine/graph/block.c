#include "graph/block.h"

#include "graph/fold.h"
#include "graph/read.h"
#include "ops/eigh.h"
#include "ops/index.h"
#include "ops/order.h"
#include "ops/scan.h"

#include <string.h>

size_t lm_block_scratch(const lm_tensor *node) {
    const int64_t extent = node->recipe.parameters.along.extent;
    switch (node->recipe.op) {
    case LM_OP_SORT:
        return (size_t)(extent * lm_dtype_size(node->recipe.reads_as[0]) *
                        lm_min(node->recipe.parameters.along.inner, 2));
    case LM_OP_ARGSORT:
    case LM_OP_RANK: return lm_sort_scratch(extent);
    case LM_OP_EIGH: return lm_eigh_scratch(extent);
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

static void window_strides(const lm_window *window, int rank, const int64_t *whole_strides,
                           int64_t *strides) {
    for (int axis = 0; axis < rank; axis++)
        strides[axis] =
            window->step[axis] ? window->step[axis] * whole_strides[window->source[axis]] : 0;
}

/* Moves elements between the slabs of `whole` and those of `part`, its window. */
static void move_window(lm_transfer transfer, const lm_tensor *node, int64_t slabs,
                        const lm_tensor *whole, void *whole_data, const lm_tensor *part,
                        void *part_data) {
    const lm_window *window = &node->recipe.parameters.window;
    const int64_t size = lm_dtype_size(node->recipe.computed_as);
    if (part->count == 0)
        return;
    int64_t whole_strides[LUMET_MAX_RANK], strides[LUMET_MAX_RANK];
    lm_dense_strides(whole->view.rank, whole->dims, whole_strides);
    window_strides(window, part->view.rank, whole_strides, strides);
    lm_layout layout;
    lm_layout_init(&layout, part->view.rank, part->dims, strides);
    lm_move(transfer, &layout, size, (char *)whole_data + window->offset * size, 0,
            part->count / node->recipe.slabs * slabs, part_data);
}

static void count_along(lm_block block, int64_t first, int64_t *out) {
    int64_t repeated = first % block.inner, position = first / block.inner % block.extent;
    for (int64_t i = 0; i < block.slabs; i++) {
        out[i] = position;
        if (++repeated == block.inner) {
            repeated = 0;
            position = position + 1 == block.extent ? 0 : position + 1;
        }
    }
}

static void multiply(const lm_linear_kernels *kernels, lm_block block, bool one_matrix,
                     const double *a, const double *b, double *out) {
    const int64_t rows = one_matrix ? block.slabs : block.length;
    for (int64_t slab = 0; slab < (one_matrix ? 1 : block.slabs); slab++)
        kernels->matmul(rows, block.extent, block.inner, a + slab * rows * block.extent,
                        b + slab * block.extent * block.inner, out + slab * rows * block.inner);
}

void lm_run_block(const lm_kernels *kernels, const lm_tensor *node, lm_work *work) {
    const lm_recipe *recipe = &node->recipe;
    const lm_op op = recipe->op;
    const lumet_dtype lane = recipe->reads_as[0];
    const lm_lane_kernels *vector = &kernels->lanes[lane];
    if (lm_is_map(op)) {
        vector->map[op](work->slabs, work->in, work->uniform, work->out, &work->ahead);
        return;
    }
    const void *a = work->in[0], *b = work->in[1];
    void *out = work->out;
    const int64_t size = lm_dtype_size(recipe->computed_as);
    const bool flag = recipe->parameters.along.flag;
    lm_block block = {work->slabs, recipe->parameters.along.extent, recipe->parameters.along.length,
                      recipe->parameters.along.inner};
    if ((lm_adds_in_place(op) || op == LM_OP_CAST || op == LM_OP_RESHAPE) && a && out != a)
        memcpy(out, a, (size_t)(node->count / recipe->slabs * work->slabs * size));

    switch (op) {
    case LM_OP_IOTA: count_along(block, work->first_slab, out); break;
    case LM_OP_WINDOW:
        move_window(LM_GATHER, node, work->slabs, recipe->inputs[0], (void *)a, node, out);
        break;
    case LM_OP_ADD_WINDOW:
        move_window(LM_SCATTER_ADD, node, work->slabs, node, out, recipe->inputs[1], (void *)b);
        break;
    case LM_OP_SUM:
    case LM_OP_PROD:
    case LM_OP_MIN:
    case LM_OP_MAX:
    case LM_OP_COUNT_WHERE:
    case LM_OP_HISTOGRAM:
    case LM_OP_MOMENTS:
        lm_fold_kernel_of(kernels, op, recipe->computed_as)->start(block.slabs * block.inner, out);
        lm_add_to_fold(kernels, node, block, work);
        break;
    case LM_OP_LOGSUMEXP: vector->logsumexp(block.slabs, block.extent, a, out); break;
    case LM_OP_ARGMIN: vector->reduce->argmin(block, a, out); break;
    case LM_OP_ARGMAX: vector->reduce->argmax(block, a, out); break;
    case LM_OP_CUMSUM: lm_cumsum_block(block, a, out); break;
    case LM_OP_LOGCUMSUMEXP: lm_logcumsumexp_block(block, a, out); break;
    case LM_OP_ARGCUMMAX: lm_argcummax_block(block, lane, a, out); break;
    case LM_OP_RECUR: lm_recur_block(block, flag, a, b, out); break;
    case LM_OP_SORT: lm_sort_block(block, lane, a, out, work->scratch, work->threads); break;
    case LM_OP_ARGSORT: lm_argsort_block(block, lane, flag, a, out, work->scratch); break;
    case LM_OP_RANK: lm_rank_block(block, lane, a, out, work->scratch); break;
    case LM_OP_SEARCH: search(vector, lane, block, flag, a, b, out); break;
    case LM_OP_TAKE:
        if (recipe->whole == 1) /* each position is a slab */
            block = (lm_block){1, block.extent, block.slabs, block.inner};
        lm_gather_block(block, true, size, a, b, out);
        break;
    case LM_OP_GATHER: lm_gather_block(block, false, size, a, b, out); break;
    case LM_OP_ADD_TAKEN:
    case LM_OP_ADD_GATHERED:
        lm_scatter_add_block(block, op == LM_OP_ADD_TAKEN, size, b, work->in[2], out);
        break;
    case LM_OP_DIFFERENCE:
    case LM_OP_REMAINDER: kernels->integers(op, recipe->reads_as, work->slabs, a, b, out); break;
    case LM_OP_MATMUL: multiply(vector->linear, block, recipe->whole != 0, a, b, out); break;
    case LM_OP_CORRELATE: vector->linear->correlate(block, a, b, out); break;
    case LM_OP_EIGH:
        for (int64_t slab = 0, n = block.extent; slab < block.slabs; slab++)
            lm_eigh_block(n, (const double *)a + slab * n * n, (double *)out + slab * n * (n + 1),
                          work->scratch);
        break;
    default: break;
    }
}

/* Finds strides with which the same memory has another shape, if there are any. */
static bool reshaped_strides(const lumet_view *from, const lumet_view *to, int64_t *strides) {
    lm_layout layout;
    lm_layout_init(&layout, from->rank, from->shape, from->strides);
    int run = 0;
    int64_t covered = 1;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        if (covered == layout.sizes[run] && to->shape[axis] > 1) {
            run++;
            covered = 1;
        }
        strides[axis] = layout.strides[run] * covered;
        covered *= to->shape[axis];
        if (covered > layout.sizes[run])
            return false;
    }
    return true;
}

bool lm_try_alias(lm_context *context, lm_tensor *node) {
    const lm_op op = node->recipe.op;
    lm_tensor *whole = node->recipe.inputs[0];
    if ((op != LM_OP_WINDOW && op != LM_OP_RESHAPE) ||
        !(whole->view.data || lm_try_alias(context, whole)))
        return false;
    void *data = whole->view.data;
    if (op == LM_OP_WINDOW) {
        window_strides(&node->recipe.parameters.window, node->view.rank, whole->view.strides,
                       lm_strides(node));
        data = lm_element(&whole->view, node->recipe.parameters.window.offset);
    } else if (!lm_is_dense(&whole->view)) {
        int64_t strides[LUMET_MAX_RANK];
        if (!reshaped_strides(&whole->view, &node->view, strides))
            return false;
        memcpy(lm_strides(node), strides, (size_t)node->view.rank * sizeof *strides);
    }
    lm_node_share(node, whole, data);
    lm_node_computed(context, node);
    return true;
}

bool lm_can_work_in_place(const lm_tensor *node, uint32_t holders) {
    const lm_tensor *base = node->recipe.inputs[0];
    return lm_adds_in_place(node->recipe.op) && !node->site && base->references == holders &&
           base->storage && base->storage->references == 1 &&
           base->view.data == base->storage->bytes && lm_is_dense(&base->view);
}

static bool gather_operands(lm_context *context, const lm_tensor *node, lm_work *work,
                            uint64_t *scalars) {
    for (int i = 0; i < lm_ops[node->recipe.op].arity; i++) {
        lm_tensor *input = node->recipe.inputs[i];
        const lumet_dtype dtype = node->recipe.reads_as[i];
        if (lm_is_map(node->recipe.op) ? lm_is_uniform(&input->view) : input->count == 1) {
            context->kernels->convert[input->view.dtype][dtype](1, input->view.data, &scalars[i]);
            work->in[i] = &scalars[i];
            work->uniform |= 1U << i;
            continue;
        }
        input = lm_dense(context, input, dtype);
        if (!input)
            return false;
        work->in[i] = input->view.data;
    }
    return true;
}

static bool find_room(lm_context *context, lm_tensor *node, bool in_place, lm_work *work) {
    const int64_t scratch = (int64_t)lm_block_scratch(node);
    const lm_tensor *room = scratch ? lm_empty(context, LUMET_UINT8, 1, &scratch) : node;
    const lm_tensor *result = node->recipe.computed_as == node->view.dtype
                                  ? node
                                  : lm_empty(context, node->recipe.computed_as, 1, &node->count);
    if (!room || !result || !(in_place || lm_node_allocate(context, node, 0)))
        return false;
    if (in_place) {
        lm_tensor *base = node->recipe.inputs[0];
        node->storage = base->storage;
        node->view.data = base->view.data;
        base->storage = base->view.data = NULL;
        lm_node_forget(context, base);
    }
    work->scratch = room->view.data;
    work->out = result->view.data;
    return true;
}

bool lm_compute_whole(lm_context *context, lm_tensor *node, bool in_place) {
    const size_t mark = context->lent.count;
    static const lm_work blank = {.threads = 1}; /* copying this is quicker than clearing */
    lm_work work;
    memcpy(&work, &blank, sizeof work);
    work.slabs = node->recipe.slabs;
    uint64_t scalars[3];
    const bool ready =
        gather_operands(context, node, &work, scalars) && find_room(context, node, in_place, &work);
    if (ready) {
        lm_run_block(context->kernels, node, &work);
        if (work.out != node->view.data)
            context->kernels->convert[node->recipe.computed_as][node->view.dtype](
                node->count, work.out, node->view.data);
        lm_node_computed(context, node);
    }
    lm_drain(context, mark);
    return ready;
}
