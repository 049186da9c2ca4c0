/* Scores of shape (N, classes, H, W) are usually worked on with the classes moved last. Transposing
 * each tile costs more than the work does, and leaves short rows. This rewrite keeps a tile as it
 * lies in memory, one class after another, so that every vector is full of pixels. */
#include "compile/compile.h"

enum { SHORTEST_COLUMN = 64, MOST_COLUMNS = 1024 };

/* The width of an input whose columns lie in one piece each, or 0. */
static int64_t transposed_width(const lm_program *program) {
    for (size_t i = 0; i < program->instructions.count; i++) {
        const lm_instruction *read = &program->instructions.items[i];
        const lm_layout *layout =
            read->opcode == LM_READ_STRIDED ? &program->layouts.items[read->layout] : NULL;
        if (layout && layout->sizes[0] == read->width && read->width <= MOST_COLUMNS &&
            layout->strides[1] == 1 && layout->sizes[1] >= SHORTEST_COLUMN)
            return read->width;
    }
    return 0;
}

/* Whether its kernel can work along a middle axis, as well as along the last. */
static bool has_inner_form(lm_op op) {
    return (op >= LM_OP_SUM && op <= LM_OP_MAX) || (op >= LM_OP_ARGMIN && op <= LM_OP_RANK) ||
           op == LM_OP_GATHER || op == LM_OP_ADD_GATHERED;
}

static bool suits_columns(const lm_program *program, const lm_instruction *instruction,
                          int64_t columns) {
    const lm_operation *operation = &instruction->operation;
    if (instruction->opcode == LM_READ_SCALAR || instruction->opcode == LM_READ_WHOLE)
        return true;
    if (instruction->opcode == LM_REDUCE)
        return operation->count == 1 || operation->input_counts[0] == program->rows;
    if (lm_has_one_column(program, instruction))
        return true;
    if (instruction->width != 1 &&
        (instruction->width != columns || lm_is_dense_output(instruction)))
        return false;
    switch (instruction->opcode) {
    case LM_READ_STRIDED:
    case LM_WRITE_STRIDED: return program->layouts.items[instruction->layout].sizes[0] == columns;
    case LM_CONVERT: return true;
    case LM_REPEAT: return instruction->run == columns;
    case LM_COMPUTE:
        if (lm_is_map(operation->op))
            return !instruction->by_run || instruction->run == columns;
        return (operation->op == LM_OP_IOTA ||
                (has_inner_form(operation->op) && operation->slabs == program->rows)) &&
               operation->parameters.along.extent == columns &&
               operation->parameters.along.inner == 1;
    default: return false;
    }
}

bool lm_tile_by_columns(lm_heap *heap LM_UNUSED, lm_program *program, int *levels LM_UNUSED) {
    const int64_t columns = transposed_width(program);
    bool suits = columns > 1;
    for (size_t i = 0; suits && i < program->instructions.count; i++)
        suits = suits_columns(program, &program->instructions.items[i], columns);
    program->by_columns = suits;
    return true;
}
