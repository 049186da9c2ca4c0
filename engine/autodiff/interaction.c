/* Each element of the gradient sends its position back along the tape, as a label. Labels that
 * meet in one element are joined into a group. No label passes through a factor of exactly 0, or a
 * branch that was not taken, so masked pairs and padding tie nothing together. */
#include "autodiff/interaction.h"

#include "autodiff/gradient.h"
#include "exec/evaluate.h"
#include "graph/build.h"

#include <string.h>

typedef uint32_t label; /* a position from 1, or 0 where no label has come */

typedef struct tracer {
    lm_context *context;
    const bool *moves;
    label *parents; /* a union-find forest, by label */
    /* These two are owned, and go by a node's place on the tape. */
    lm_tensor **labels; /* NULL until some have come */
    lm_tensor **live;   /* a mask of the elements that move with the source; NULL if all may */
} tracer;

static label root_of(label *parents, label member) {
    while (parents[member] != member)
        member = parents[member] = parents[parents[member]];
    return member;
}

static void join(label *parents, label *held, label arriving) {
    if (!arriving || arriving == *held)
        return;
    const label root = root_of(parents, arriving);
    if (*held)
        parents[root_of(parents, *held)] = root;
    *held = root;
}

static lm_tensor *no_labels(lm_context *context, int64_t count) {
    lm_tensor *labels = lm_empty(context, LUMET_UINT32, 1, &count);
    if (labels)
        memset(labels->view.data, 0, (size_t)count * sizeof(label));
    return labels;
}

static label *labels_of(tracer *trace, const lm_tensor *node) {
    lm_tensor **labels = &trace->labels[node->tape_slot - 1];
    if (!*labels)
        *labels = lm_retain(no_labels(trace->context, node->count));
    return *labels ? (*labels)->view.data : NULL;
}

/* The labels at the two ends of a node's dependence on one input. */
typedef struct edge {
    label *parents;
    const label *output;
    label *input;
    const uint8_t *live; /* of the input, or NULL */
} edge;

static void pass_to(edge link, int64_t at, label arriving) {
    if (!link.live || link.live[at])
        join(link.parents, &link.input[at], arriving);
}

static bool moves_with(const tracer *trace, const lm_tensor *node, int input) {
    const lm_tensor *from = node->recipe.inputs[input];
    return lm_flows_to(node, input) && trace->moves[from->tape_slot - 1] && from->count > 0;
}

static bool is_elementwise(lm_op op) {
    return lm_is_map(op) || op == LM_OP_CAST || op == LM_OP_RESHAPE || op == LM_OP_DIFFERENCE ||
           op == LM_OP_REMAINDER;
}

/* The operand whose zeros stop an elementwise operation's slope, or NULL. */
static lm_tensor *gate_of(const lm_context *context, const lm_tensor *node, int input) {
    const lm_op op = node->recipe.op;
    lm_tensor *gate = NULL;
    if (op == LM_OP_select)
        return node->recipe.inputs[2];
    if (op == LM_OP_multiply || op == LM_OP_times || (op == LM_OP_over && input == 1))
        gate = node->recipe.inputs[1 - input];
    return gate && !lm_is_ordinary_constant(context, gate) ? gate : NULL;
}

/* The second branch of a choice passes where its gate is 0. */
static bool opens_on_zero(const lm_tensor *node, int input) {
    return node->recipe.op == LM_OP_select && input == 1;
}

static lm_tensor *shaped_like(lm_context *context, lm_tensor *mask, const lm_tensor *node) {
    return mask && mask->count < node->count
               ? lm_broadcast(context, mask, node->view.rank, node->dims)
               : lm_reshape(context, mask, node->view.rank, node->dims);
}

/* A masked pair's term goes to both of its rows, so their labels must be stopped before it. */
static bool find_live(tracer *trace, const lm_tensor *node) {
    lm_context *context = trace->context;
    const bool is_window = node->recipe.op == LM_OP_WINDOW;
    lm_tensor *any = NULL;
    for (int input = 0; (is_window || is_elementwise(node->recipe.op)) && input < 3; input++) {
        if (!moves_with(trace, node, input))
            continue;
        lm_tensor *live = trace->live[node->recipe.inputs[input]->tape_slot - 1],
                  *gate = gate_of(context, node, input);
        if (!live && !gate)
            return true;
        if (gate) {
            gate = lm_map(context, opens_on_zero(node, input) ? LM_OP_eq : LM_OP_ne, gate,
                          lm_number(context, 0), NULL);
            live = live ? LM_MAP(context, logical_and, live, gate) : gate;
        }
        live = is_window ? lm_window_of(context, live, node->recipe.parameters.window,
                                        node->view.rank, node->dims)
                         : shaped_like(context, live, node);
        if (!(any = any ? LM_MAP(context, logical_or, any, live) : live))
            return false;
    }
    trace->live[node->tape_slot - 1] = lm_retain(any);
    return true;
}

static const uint8_t *truth_of(lm_context *context, lm_tensor *x) {
    x = lm_dense(context, lm_cast(context, x, LUMET_BOOL), LUMET_BOOL);
    return x ? x->view.data : NULL;
}

static bool link_elements(lm_context *context, const lm_tensor *node, int input, edge link) {
    lm_tensor *gate = gate_of(context, node, input);
    const uint8_t *truth = gate ? truth_of(context, gate) : NULL;
    if (gate && !truth)
        return false;
    const bool open = !opens_on_zero(node, input);
    for (int64_t i = 0; i < node->count; i++)
        if (!gate || (truth[gate->count > 1 ? i : 0] != 0) == open)
            pass_to(link, i, link.output[i]);
    return true;
}

static void link_window(const lm_tensor *node, edge link) {
    const bool reads = node->recipe.op == LM_OP_WINDOW;
    const lm_tensor *whole = node->recipe.inputs[0], *part = reads ? node : node->recipe.inputs[1];
    const lm_window *window = &node->recipe.parameters.window;
    int64_t strides[LUMET_MAX_RANK], counters[LUMET_MAX_RANK] = {0}, at = window->offset;
    lm_dense_strides(whole->view.rank, whole->dims, strides);
    for (int64_t i = 0; i < part->count; i++) {
        pass_to(link, reads ? at : i, link.output[reads ? i : at]);
        for (int axis = part->view.rank - 1; axis >= 0; axis--) {
            const int64_t step =
                window->step[axis] ? window->step[axis] * strides[window->source[axis]] : 0;
            at += step;
            if (++counters[axis] < part->dims[axis])
                break;
            at -= step * counters[axis];
            counters[axis] = 0;
        }
    }
}

static bool link_positions(lm_context *context, const lm_tensor *node, edge link) {
    const lm_op op = node->recipe.op;
    const bool reads = !lm_adds_in_place(op), shared = op == LM_OP_TAKE || op == LM_OP_ADD_TAKEN;
    const lm_tensor *given = lm_dense(context, node->recipe.inputs[reads ? 1 : 2], LUMET_INT64);
    if (!given)
        return false;
    const int64_t *positions = given->view.data;
    const int64_t extent = node->recipe.parameters.along.extent,
                  length = node->recipe.parameters.along.length,
                  inner = node->recipe.parameters.along.inner,
                  slabs = node->recipe.inputs[0]->count / (extent * inner);
    for (int64_t slab = 0, i = 0; slab < slabs; slab++) {
        for (int64_t k = 0; k < length; k++) {
            for (int64_t j = 0; j < inner; j++, i++) {
                const int64_t position = positions[shared ? k : i];
                const int64_t at =
                    (slab * extent + (position < 0 ? position + extent : position)) * inner + j;
                pass_to(link, reads ? at : i, link.output[reads ? i : at]);
            }
        }
    }
    return true;
}

static bool link_product(lm_context *context, const lm_tensor *node, int input, edge link) {
    const uint8_t *other = truth_of(context, node->recipe.inputs[1 - input]);
    const int64_t depth = node->recipe.parameters.along.extent,
                  columns = node->recipe.parameters.along.inner;
    for (int64_t row = 0; other && row < node->count / columns; row++) {
        const int64_t matrix = node->recipe.whole ? 0 : row / node->recipe.parameters.along.length;
        for (int64_t k = 0; k < depth; k++) {
            for (int64_t column = 0; column < columns; column++) {
                const int64_t left = row * depth + k,
                              right = (matrix * depth + k) * columns + column;
                if (other[input == 0 ? right : left])
                    pass_to(link, input == 0 ? left : right, link.output[row * columns + column]);
            }
        }
    }
    return other != NULL;
}

/* Both ends are (slabs, any length, inner), and all of a line along the middle axis interacts. */
static void link_lines(int64_t slabs, int64_t inner, int64_t outputs, int64_t inputs, edge link) {
    outputs /= slabs;
    inputs /= slabs;
    for (int64_t slab = 0; slab < slabs; slab++) {
        for (int64_t line = 0; line < inner; line++) {
            label common = 0;
            for (int64_t i = line; i < outputs; i += inner)
                join(link.parents, &common, link.output[slab * outputs + i]);
            for (int64_t i = line; i < inputs; i += inner)
                pass_to(link, slab * inputs + i, common);
        }
    }
}

static bool link_input(tracer *trace, const lm_tensor *node, int input, const label *output) {
    const lm_recipe *recipe = &node->recipe;
    const lm_tensor *from = recipe->inputs[input];
    lm_tensor *live = trace->live[from->tape_slot - 1];
    const edge link = {trace->parents, output, labels_of(trace, from),
                       live ? truth_of(trace->context, live) : NULL};
    if (!link.input || (live && !link.live))
        return false;
    const lm_op op = recipe->op;
    if (is_elementwise(op) || (lm_adds_in_place(op) && input == 0)) {
        if (from->count == node->count)
            return link_elements(trace->context, node, input, link);
        link_lines(1, 1, node->count, from->count, link);
    } else if (op == LM_OP_WINDOW || op == LM_OP_ADD_WINDOW) {
        link_window(node, link);
    } else if (op >= LM_OP_TAKE && op <= LM_OP_ADD_GATHERED) {
        return link_positions(trace->context, node, link);
    } else if (op == LM_OP_MATMUL) {
        return link_product(trace->context, node, input, link);
    } else if (recipe->whole >> input & 1) {
        link_lines(1, 1, node->count, from->count, link);
    } else {
        link_lines(recipe->slabs, lm_factorises(op) ? 1 : recipe->parameters.along.inner,
                   node->count, from->count, link);
    }
    return true;
}

static bool send_back(tracer *trace, const lm_tensor *node) {
    lm_tensor **own = &trace->labels[node->tape_slot - 1];
    for (int input = 2; *own && input >= 0; input--) {
        const lm_tensor *from = node->recipe.inputs[input];
        if (!moves_with(trace, node, input))
            continue;
        lm_tensor **theirs = &trace->labels[from->tape_slot - 1];
        /* Handing the labels on keeps a long run of small additions to one total linear. */
        if (input == 0 && lm_adds_in_place(node->recipe.op) && !*theirs &&
            !trace->live[from->tape_slot - 1])
            *theirs = lm_retain(*own);
        else if (!link_input(trace, node, input, (*own)->view.data))
            return false;
    }
    lm_release(trace->context, *own);
    lm_release(trace->context, trace->live[node->tape_slot - 1]);
    *own = trace->live[node->tape_slot - 1] = NULL;
    return true;
}

static bool find_groups(tracer *trace, const lm_tensor_list *nodes, const lm_tensor *source) {
    lm_context *context = trace->context;
    label *start = labels_of(trace, nodes->items[nodes->count - 1]);
    if (!start)
        return false;
    for (label i = 1; i <= source->count; i++)
        trace->parents[i] = start[i - 1] = i;
    const size_t mark = context->temporaries.count;
    for (size_t i = source->tape_slot; i < nodes->count; i++) {
        if (trace->moves[i] && !find_live(trace, nodes->items[i]))
            return false;
        lm_drain(context, mark);
    }
    for (size_t i = nodes->count; i-- > source->tape_slot;) {
        if (!send_back(trace, nodes->items[i]) ||
            (context->must_stop && context->must_stop(context->heap.owner)))
            return false;
        lm_drain(context, mark);
    }
    label *arrived = labels_of(trace, source);
    for (label i = 1; arrived && i <= source->count; i++)
        join(trace->parents, &arrived[i - 1], i);
    return arrived != NULL;
}

lm_tensor *lm_colour_elements(lm_context *context, const lm_tensor_list *nodes, const bool *moves,
                              const lm_tensor *source, int64_t *colours) {
    const lm_tensor *forest = no_labels(context, source->count + 1),
                    *sizes = no_labels(context, source->count + 1);
    lm_tensor *result = lm_empty(context, LUMET_INT32, source->view.rank, source->dims);
    const size_t bytes = 2 * nodes->count * sizeof(lm_tensor *);
    lm_tensor **labels =
        forest && sizes && result ? (lm_tensor **)lm_allocate(&context->heap, bytes) : NULL;
    if (!labels)
        return NULL;
    memset((void *)labels, 0, bytes);
    tracer trace = {context, moves, forest->view.data, labels, labels + nodes->count};
    const bool ok = find_groups(&trace, nodes, source);
    for (size_t i = 0; i < 2 * nodes->count; i++)
        lm_release(context, labels[i]);
    lm_free(&context->heap, (void *)labels, bytes);
    *colours = 0;
    for (label i = 1; ok && i <= source->count; i++) {
        uint32_t *size = (uint32_t *)sizes->view.data + root_of(trace.parents, i);
        ((int32_t *)result->view.data)[i - 1] = (int32_t)(*size)++;
        *colours = lm_max(*colours, *size);
    }
    return ok ? result : NULL;
}
