#include "graph/program.h"

#include "graph/block.h"
#include "graph/build.h"
#include "graph/read.h"

#include <string.h>

/* Functions here give the index of a step, or FAILED. */
enum { FAILED = -1 };

/* A kernel is called for each run this long, in place of writing out its one value so often. */
enum { LONG_RUN = 128 };

/* In bytes. An output this large will have left the caches before its caller reads it. */
enum { LEAST_STREAMED = 16 << 20 };

static int add_step(lm_program *program, lm_step_kind kind, const lm_tensor *node,
                    lumet_dtype dtype, int input) {
    if (!LM_LIST_ROOM(&program->context->heap, program->steps))
        return FAILED;
    program->steps.items[program->steps.count] = (lm_step){.kind = kind,
                                                           .dtype = dtype,
                                                           .node = node,
                                                           .width = node->count / program->rows,
                                                           .inputs = {input, -1, -1},
                                                           .first_conversion = -1,
                                                           .sink = -1,
                                                           .chain = -1};
    return (int)program->steps.count++;
}

static int with_layout(lm_program *program, int step, const lumet_view *view) {
    if (step == FAILED || !LM_LIST_ROOM(&program->context->heap, program->layouts))
        return FAILED;
    program->steps.items[step].layout = (int)program->layouts.count;
    lm_layout_init(&program->layouts.items[program->layouts.count++], view->rank, view->shape,
                   view->strides);
    return step;
}

static int with_data(lm_program *program, int step, void *data) {
    if (step != FAILED)
        program->steps.items[step].data = data;
    return step;
}

static int load(lm_program *program, const lm_tensor *node) {
    const lumet_view *view = &node->view;
    if (!lm_readable(program->context, node))
        return FAILED;
    const bool dense = node->count == 0 || lm_is_dense(view);
    for (size_t i = 0; dense && i < program->steps.count && i < 64; i++) { /* views of one input */
        const lm_step *step = &program->steps.items[i];
        if (step->kind == LM_STEP_POINT && step->data == view->data && step->dtype == view->dtype &&
            step->node->count == node->count)
            return (int)i;
    }
    const int step = with_data(
        program, add_step(program, dense ? LM_STEP_POINT : LM_STEP_GATHER, node, view->dtype, -1),
        view->data);
    return dense ? step : with_layout(program, step, view);
}

static int converted(lm_program *program, int source, lumet_dtype dtype) {
    if (source == FAILED || program->steps.items[source].dtype == dtype)
        return source;
    const int first = program->steps.items[source].first_conversion;
    for (int step = first; step >= 0; step = program->steps.items[step].next_conversion)
        if (program->steps.items[step].dtype == dtype)
            return step;
    const int step =
        add_step(program, LM_STEP_CONVERT, program->steps.items[source].node, dtype, source);
    if (step != FAILED) {
        program->steps.items[step].next_conversion = first;
        program->steps.items[source].first_conversion = step;
    }
    return step;
}

static int value_of(lm_program *program, lm_tensor *node);

static int operand_of(lm_program *program, const lm_tensor *node, int index) {
    lm_context *context = program->context;
    lm_tensor *input = node->recipe.inputs[index];
    const lumet_dtype dtype = node->recipe.reads_as[index];
    const bool whole = node->recipe.whole >> index & 1;
    if (whole && input->count != 1) {
        const lm_tensor *dense = lm_dense(context, input, dtype);
        return dense ? with_data(program, add_step(program, LM_STEP_FIXED, dense, dtype, -1),
                                 dense->view.data)
                     : FAILED;
    }
    const bool known =
        input->view.data || (input->mark != program->mark && lm_try_alias(context, input));
    if (!whole && (!known || !lm_is_map(node->recipe.op) || !lm_is_uniform(&input->view)))
        return converted(program, value_of(program, input), dtype);
    const int step =
        lm_readable(context, input) ? add_step(program, LM_STEP_SCALAR, input, dtype, -1) : FAILED;
    if (step != FAILED)
        lm_read(context->kernels, &input->view, 0, 1, dtype, &program->steps.items[step].scalar);
    return step;
}

/* If `x` is `*source` with each value made a run, and no run crosses a tile, gives their length. */
static int64_t run_of(lm_program *program, lm_tensor *x, lm_tensor **source) {
    const int first = lm_first_repeating_axis(x);
    const int64_t run = lm_product(x->dims, first, x->view.rank);
    if (run <= 1 || first == 0 || x->count / run % program->rows != 0 ||
        lm_lane(lm_held_as(x)) != lm_held_as(x))
        return 0;
    *source = lm_first_along(program->context, x, first);
    if (*source && !(*source)->view.data && (*source)->recipe.op == LM_OP_WINDOW &&
        (*source)->recipe.inputs[0] == x)
        return 0;
    return run;
}

static int repeated(lm_program *program, const lm_tensor *node, lm_tensor *source, int64_t run) {
    const int input =
        source ? converted(program, value_of(program, source), lm_held_as(node)) : FAILED;
    const int step =
        input == FAILED ? FAILED : add_step(program, LM_STEP_REPEAT, node, lm_held_as(node), input);
    if (step != FAILED)
        program->steps.items[step].run = run;
    return step;
}

/* Finds the steps of a node's operands, and adds its own. */
static int add_operation(lm_program *program, lm_step_kind kind, lm_tensor *node) {
    const lm_recipe *recipe = &node->recipe;
    int inputs[3] = {-1, -1, -1};
    unsigned uniform = 0, by_run = 0;
    int64_t run = 0;
    for (int i = 0; i < lm_ops[recipe->op].arity; i++) {
        lm_tensor *source = NULL;
        const int64_t own = lm_is_map(recipe->op) && node->count >= LONG_RUN
                                ? run_of(program, recipe->inputs[i], &source)
                                : 0;
        if (own >= LONG_RUN && (run == 0 || run == own)) {
            inputs[i] = source ? converted(program, value_of(program, source), recipe->reads_as[i])
                               : FAILED;
            by_run |= 1U << i, run = own;
        } else {
            inputs[i] = operand_of(program, node, i);
        }
        if (inputs[i] == FAILED)
            return FAILED;
        uniform |= (unsigned)(program->steps.items[inputs[i]].kind == LM_STEP_SCALAR) << i;
    }
    const int index = add_step(program, kind, node, recipe->computed_as, -1);
    if (index == FAILED)
        return FAILED;
    lm_step *step = &program->steps.items[index];
    memcpy(step->inputs, inputs, sizeof inputs);
    step->uniform = uniform, step->by_run = by_run, step->run = run;
    step->slabs = recipe->slabs / program->rows;
    if (lm_is_map(recipe->op))
        step->kernel = program->context->kernels->lanes[recipe->reads_as[0]].map[recipe->op];
    return index;
}

static int compute(lm_program *program, lm_tensor *node) {
    if (node->runs < UINT8_MAX)
        node->runs++;
    if (node->recipe.op == LM_OP_RESHAPE)
        return value_of(program, node->recipe.inputs[0]);
    if (node->recipe.op == LM_OP_CAST) /* reading its operand does the work */
        return operand_of(program, node, 0);
    program->scratch_bytes =
        (size_t)lm_max((int64_t)program->scratch_bytes, (int64_t)lm_block_scratch(node));
    return add_operation(program, LM_STEP_COMPUTE, node);
}

static int value_of(lm_program *program, lm_tensor *node) {
    if (node->mark == program->mark)
        return (int)node->slot;
    const bool known = node->view.data || lm_try_alias(program->context, node);
    lm_tensor *source = NULL;
    const int64_t run = run_of(program, node, &source);
    const int step = run     ? repeated(program, node, source, run)
                     : known ? load(program, node)
                             : compute(program, node);
    if (step != FAILED) {
        node->mark = program->mark;
        node->slot = (uint32_t)step;
    }
    return step;
}

static bool add_sink(lm_program *program, const lm_sink *sink, int index) {
    lm_tensor *node = sink->node;
    const lumet_view *target = sink->into ? sink->into : &node->view;
    int step = sink->kind == LM_SINK_STREAM
                   ? add_operation(program, LM_STEP_FOLD, node)
                   : converted(program, value_of(program, node), target->dtype);
    if (step == FAILED)
        return false;
    if (sink->kind != LM_SINK_STREAM &&
        (!lm_needs_register(&program->steps.items[step]) || !lm_is_dense(target)))
        step = with_layout(program, add_step(program, LM_STEP_SCATTER, node, target->dtype, step),
                           target);
    if (step == FAILED)
        return false;
    program->steps.items[step].sink = index;
    program->steps.items[step].streams =
        sink->into && node->count * lm_dtype_size(target->dtype) >= LEAST_STREAMED &&
        (uintptr_t)target->data % LM_CACHE_LINE == 0;
    return true;
}

static int readers_of(const lm_program *program, int step) {
    int readers = 0;
    for (size_t index = (size_t)step + 1; index < program->steps.count; index++)
        for (int i = 0; i < 3; i++)
            readers += program->steps.items[index].inputs[i] == step;
    return readers;
}

/* What a sink only adds to is made in the sink's memory, which saves copying it there. */
static void share_sinks(lm_program *program) {
    for (size_t index = program->steps.count; index-- > 0;) {
        const lm_step *step = &program->steps.items[index];
        if (step->sink < 0 || step->kind != LM_STEP_COMPUTE ||
            !lm_adds_in_place(step->node->recipe.op))
            continue;
        lm_step *base = &program->steps.items[step->inputs[0]];
        if (lm_needs_register(base) && readers_of(program, step->inputs[0]) == 1)
            base->sink = step->sink;
    }
}

bool lm_program_compile(lm_program *program, lm_sink *const *sinks, size_t count) {
    program->mark = ++program->context->serial;
    for (size_t i = 0; i < count; i++)
        if (!add_sink(program, sinks[i], (int)i))
            return false;
    lm_follow_memory(program);
    share_sinks(program);
    if (!lm_find_censuses(program) || !lm_find_chains(program))
        return false;
    lm_share_moments(program);
    lm_assign_registers(program);
    return true;
}

void lm_program_free(lm_program *program) {
    LM_LIST_FREE(&program->context->heap, program->steps);
    LM_LIST_FREE(&program->context->heap, program->layouts);
    LM_LIST_FREE(&program->context->heap, program->chains);
}
