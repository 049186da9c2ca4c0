#include "exec/at_once.h"

#include "compile/compile.h"
#include "exec/block.h"
#include "graph/read.h"
#include "graph/rewrites.h"
#include "graph/views.h"

#include <string.h>

bool lm_can_work_in_place(const lm_context *context, const lm_tensor *node, uint32_t holders) {
    const lm_tensor *base = node->recipe.inputs[0];
    return lm_adds_in_place(node->recipe.op) && LM_IS_ON(context, adding_in_place) &&
           base->references == holders && base->storage && base->storage->references == 1 &&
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
        input = lm_as_dense(context, input, dtype);
        if (!input)
            return false;
        work->in[i] = input->view.data;
    }
    return true;
}

static bool find_room(lm_context *context, lm_tensor *node, bool in_place, int64_t scratch,
                      lm_work *work) {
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

bool lm_compute_at_once(lm_context *context, lm_tensor *node, bool in_place) {
    const size_t mark = context->temporaries.count;
    static lm_workers alone = {.threads = 1};
    static const lm_work blank = {.workers = &alone}; /* copying this is quicker than clearing */
    lm_work work;
    memcpy(&work, &blank, sizeof work);
    work.slabs = node->recipe.slabs;
    uint64_t scalars[3];
    const lm_operation operation = lm_operation_of(node);
    lm_layout window;
    if (lm_has_window(operation.op)) {
        lm_window_layout(node, &window);
        work.window = &window;
    }
    if (lm_is_explaining(context) && lm_max(node->count, operation.input_counts[0]) > 1)
        lm_print_node(node, context->explanation);
    const bool ready =
        gather_operands(context, node, &work, scalars) &&
        find_room(context, node, in_place, (int64_t)lm_block_scratch(&operation), &work);
    if (ready) {
        lm_run_block(context->kernels, &operation, &work);
        if (work.out != node->view.data)
            context->kernels->convert[node->recipe.computed_as][node->view.dtype](
                node->count, work.out, node->view.data);
        lm_node_computed(context, node);
    }
    lm_drain(context, mark);
    return ready;
}
