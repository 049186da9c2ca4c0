/* Turns the expressions of a pass's sinks into instructions. Functions here give the index of an
 * instruction, or FAILED. */
#include "compile/compile.h"

#include "graph/build.h"
#include "graph/rewrites.h"
#include "graph/views.h"

#include <string.h>

enum { FAILED = -1 };

/* A kernel is called for each run this long, in place of writing out its one value so often. */
enum { LONG_RUN = 128 };

typedef struct lowering {
    lm_context *context;
    lm_program *program;
    lm_tensor_list *inputs;
    uint64_t mark;
    LM_LIST(int) next_conversion; /* by instruction: a list that starts at the one converted */
} lowering;

static lm_instruction *at(const lowering *state, int index) {
    return &state->program->instructions.items[index];
}

static int emit(lowering *state, lm_opcode opcode, const lm_tensor *node, lumet_dtype dtype,
                int operand) {
    lm_program *program = state->program;
    lm_heap *heap = &state->context->heap;
    if (!LM_LIST_ROOM(heap, program->instructions) || !LM_LIST_ROOM(heap, state->next_conversion))
        return FAILED;
    state->next_conversion.items[state->next_conversion.count++] = -1;
    program->instructions.items[program->instructions.count] =
        (lm_instruction){.opcode = opcode,
                         .dtype = dtype,
                         .operands = {operand, -1, -1},
                         .count = node->count,
                         .width = node->count / program->rows,
                         .input = -1,
                         .output = -1,
                         .group = -1,
                         .line = node->line};
    return (int)program->instructions.count++;
}

static lm_layout *add_layout(lowering *state, int index) {
    lm_program *program = state->program;
    if (index == FAILED || !LM_LIST_ROOM(&state->context->heap, program->layouts))
        return NULL;
    at(state, index)->layout = (int)program->layouts.count;
    return &program->layouts.items[program->layouts.count++];
}

static int with_layout(lowering *state, int index, const lumet_view *view) {
    lm_layout *layout = add_layout(state, index);
    if (layout)
        lm_layout_init(layout, view->rank, view->shape, view->strides);
    return layout ? index : FAILED;
}

static int emit_read(lowering *state, lm_opcode opcode, lm_tensor *node, lumet_dtype dtype) {
    lm_tensor_list *inputs = state->inputs;
    const bool ok =
        lm_readable(state->context, node) && LM_LIST_ROOM(&state->context->heap, *inputs);
    const int index = ok ? emit(state, opcode, node, dtype, -1) : FAILED;
    if (index != FAILED) {
        at(state, index)->input = (int)inputs->count;
        inputs->items[inputs->count++] = node;
    }
    return index;
}

static int read_value(lowering *state, lm_tensor *node) {
    enum { MOST_COMPARED = 64 };
    const lumet_view *view = &node->view;
    if (node->count > 0 && !lm_is_dense(view))
        return with_layout(state, emit_read(state, LM_READ_STRIDED, node, view->dtype), view);
    for (int i = 0; i < (int)state->program->instructions.count && i < MOST_COMPARED; i++) {
        const lm_instruction *other = at(state, i); /* views of one input are read once */
        if (other->opcode == LM_READ_DENSE && other->dtype == view->dtype &&
            other->count == node->count &&
            state->inputs->items[other->input]->view.data == view->data)
            return lm_readable(state->context, node) ? i : FAILED;
    }
    return emit_read(state, LM_READ_DENSE, node, view->dtype);
}

static int value_of(lowering *state, lm_tensor *node);

static int value_as(lowering *state, lm_tensor *node, lumet_dtype dtype) {
    const int source = node ? value_of(state, node) : FAILED;
    if (source == FAILED || at(state, source)->dtype == dtype)
        return source;
    const int first = state->next_conversion.items[source];
    for (int index = first; index >= 0; index = state->next_conversion.items[index])
        if (at(state, index)->operands[0] == source && at(state, index)->dtype == dtype)
            return index;
    const int index = emit(state, LM_CONVERT, node, dtype, source);
    if (index != FAILED) {
        state->next_conversion.items[index] = first;
        state->next_conversion.items[source] = index;
    }
    return index;
}

static int operand_of(lowering *state, const lm_tensor *node, int which) {
    lm_tensor *input = node->recipe.inputs[which];
    const lumet_dtype dtype = node->recipe.reads_as[which];
    if (node->recipe.whole >> which & 1)
        return emit_read(state, input->count == 1 ? LM_READ_SCALAR : LM_READ_WHOLE, input, dtype);
    const bool known =
        input->view.data || (input->mark != state->mark && lm_try_alias(state->context, input));
    return known && lm_is_map(node->recipe.op) && lm_is_uniform(&input->view)
               ? emit_read(state, LM_READ_SCALAR, input, dtype)
               : value_as(state, input, dtype);
}

/* If `x` is `*source` with each value made a run, and no run crosses a tile, gives their length. */
static int64_t run_of(const lowering *state, lm_tensor *x, lm_tensor **source) {
    const int first = lm_first_repeating_axis(x);
    const int64_t run = lm_product(x->dims, first, x->view.rank);
    if (run <= 1 || first == 0 || x->count / run % state->program->rows != 0 ||
        lm_lane(lm_held_as(x)) != lm_held_as(x))
        return 0;
    *source = lm_first_along(state->context, x, first);
    if (*source && !(*source)->view.data && (*source)->recipe.op == LM_OP_WINDOW &&
        (*source)->recipe.inputs[0] == x)
        return 0;
    return run;
}

static int emit_repeat(lowering *state, const lm_tensor *node, lm_tensor *source, int64_t run) {
    const int operand = value_as(state, source, lm_held_as(node));
    const int index =
        operand == FAILED ? FAILED : emit(state, LM_REPEAT, node, lm_held_as(node), operand);
    if (index != FAILED)
        at(state, index)->run = run;
    return index;
}

/* Lowers a node's operands, and then the node. */
static int emit_operation(lowering *state, lm_opcode opcode, lm_tensor *node) {
    const lm_recipe *recipe = &node->recipe;
    const bool takes_runs =
        lm_is_map(recipe->op) && node->count >= LONG_RUN && LM_IS_ON(state->context, row_operands);
    int operands[3] = {-1, -1, -1};
    unsigned uniform = 0, by_run = 0;
    int64_t run = 0;
    for (int i = 0; i < lm_ops[recipe->op].arity; i++) {
        lm_tensor *source = NULL;
        const int64_t own = takes_runs ? run_of(state, recipe->inputs[i], &source) : 0;
        if (own >= LONG_RUN && (run == 0 || run == own)) {
            operands[i] = value_as(state, source, recipe->reads_as[i]);
            by_run |= 1U << i, run = own;
        } else {
            operands[i] = operand_of(state, node, i);
        }
        if (operands[i] == FAILED)
            return FAILED;
        uniform |= (unsigned)(at(state, operands[i])->opcode == LM_READ_SCALAR) << i;
    }
    const int index = emit(state, opcode, node, recipe->computed_as, -1);
    if (index == FAILED)
        return FAILED;
    lm_instruction *made = at(state, index);
    memcpy(made->operands, operands, sizeof operands);
    made->operation = lm_operation_of(node);
    made->uniform = uniform, made->by_run = by_run, made->run = run;
    if (!lm_has_window(recipe->op))
        return index;
    lm_layout *layout = add_layout(state, index);
    if (layout)
        lm_window_layout(node, layout);
    return layout ? index : FAILED;
}

static int compute(lowering *state, lm_tensor *node) {
    if (node->runs < UINT8_MAX)
        node->runs++;
    if (node->recipe.op == LM_OP_RESHAPE)
        return value_of(state, node->recipe.inputs[0]);
    if (node->recipe.op == LM_OP_CAST) /* reading its operand does the work */
        return operand_of(state, node, 0);
    return emit_operation(state, LM_COMPUTE, node);
}

static int value_of(lowering *state, lm_tensor *node) {
    if (node->mark == state->mark)
        return (int)node->slot;
    const bool known = node->view.data || lm_try_alias(state->context, node);
    lm_tensor *source = NULL;
    const int64_t run = run_of(state, node, &source);
    const int index = run     ? emit_repeat(state, node, source, run)
                      : known ? read_value(state, node)
                              : compute(state, node);
    if (index != FAILED) {
        node->mark = state->mark;
        node->slot = (uint32_t)index;
    }
    return index;
}

static int write_sink(lowering *state, const lm_sink *sink) {
    const lumet_view *target = sink->into ? sink->into : &sink->node->view;
    if (sink->kind == LM_SINK_STREAM)
        return emit_operation(state, LM_REDUCE, sink->node);
    const int index = value_as(state, sink->node, target->dtype);
    if (index == FAILED || (lm_needs_register(at(state, index)) && lm_is_dense(target)))
        return index;
    return with_layout(state, emit(state, LM_WRITE_STRIDED, sink->node, target->dtype, index),
                       target);
}

bool lm_lower(lm_context *context, lm_sink *const *sinks, size_t count, lm_program *program,
              lm_tensor_list *inputs) {
    lowering state = {context, program, inputs, ++context->serial};
    int index = 0;
    for (size_t i = 0; index != FAILED && i < count; i++)
        if ((index = write_sink(&state, sinks[i])) != FAILED)
            at(&state, index)->output = (int)i;
    LM_LIST_FREE(&context->heap, state.next_conversion);
    return index != FAILED;
}
