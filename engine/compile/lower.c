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

static bool is_same(const lowering *state, const lm_instruction *a, const lm_instruction *b) {
    if (a->opcode != b->opcode || a->operation.op != b->operation.op || a->dtype != b->dtype ||
        memcmp(a->operands, b->operands, sizeof a->operands) != 0 || a->count != b->count ||
        a->run != b->run || a->by_run != b->by_run || a->operation.slabs != b->operation.slabs ||
        memcmp(a->operation.parameters.words, b->operation.parameters.words,
               sizeof a->operation.parameters) != 0)
        return false;
    const lm_layout *layouts = state->program->layouts.items;
    if ((a->opcode == LM_READ_STRIDED || lm_has_window(a->operation.op)) &&
        !lm_same_layout(&layouts[a->layout], &layouts[b->layout]))
        return false;
    if (a->input < 0)
        return true;
    const lm_tensor *first = state->inputs->items[a->input],
                    *second = state->inputs->items[b->input];
    return first == second ||
           (a->opcode != LM_READ_WHOLE && first->view.data == second->view.data &&
            first->view.dtype == second->view.dtype);
}

/* Drops the newest instruction for an earlier one that does the same. Nodes can differ where their
 * instructions do not: two views of an input, or a loss's value and its twin in the gradient. */
static int shared(lowering *state, int index) {
    enum { MOST_COMPARED = 128 };
    if (index == FAILED || !LM_IS_ON(state->context, shared_expressions))
        return index;
    const lm_instruction *newest = at(state, index);
    const int earliest = (int)lm_max(index - MOST_COMPARED, newest->operands[0] + 1);
    for (int other = index - 1; other >= earliest; other--) {
        if (!is_same(state, newest, at(state, other)))
            continue;
        state->program->instructions.count--, state->next_conversion.count--;
        return other;
    }
    return index;
}

static int emit_read(lowering *state, lm_opcode opcode, lm_tensor *node, lumet_dtype dtype) {
    lm_tensor_list *inputs = state->inputs;
    const bool ok =
        lm_readable(state->context, node) && LM_LIST_ROOM(&state->context->heap, *inputs);
    const int index = ok ? emit(state, opcode, node, dtype, -1) : FAILED;
    if (index == FAILED)
        return FAILED;
    at(state, index)->input = (int)inputs->count;
    inputs->items[inputs->count++] = node;
    return shared(state,
                  opcode == LM_READ_STRIDED ? with_layout(state, index, &node->view) : index);
}

static int read_value(lowering *state, lm_tensor *node) {
    const bool is_dense = node->count == 0 || lm_is_dense(&node->view);
    return emit_read(state, is_dense ? LM_READ_DENSE : LM_READ_STRIDED, node, node->view.dtype);
}

static int value_of(lowering *state, lm_tensor *node);

static int value_as(lowering *state, lm_tensor *node, lumet_dtype dtype) {
    const int source = node ? value_of(state, node) : FAILED;
    if (source == FAILED || at(state, source)->dtype == dtype)
        return source;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each instruction has its entry */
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
    return shared(state, index);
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
    if (lm_has_window(recipe->op)) {
        lm_layout *layout = add_layout(state, index);
        if (!layout)
            return FAILED;
        lm_window_layout(node, layout);
    }
    return opcode == LM_REDUCE ? index : shared(state, index);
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
    if (sink->kind == LM_SINK_STREAM)
        return emit_operation(state, LM_REDUCE, sink->node);
    const lumet_view *target = sink->into ? sink->into : &sink->node->view;
    int64_t given[LUMET_MAX_RANK], strides[LUMET_MAX_RANK];
    const lumet_view turned = {target->data, target->dtype, target->rank, sink->node->dims,
                               strides};
    if (sink->transposition) {
        lm_dense_strides(target->rank, target->shape, given);
        for (int axis = 0; axis < target->rank; axis++)
            strides[sink->transposition->source[axis]] =
                (target->strides ? target->strides : given)[axis];
        target = &turned;
    }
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
