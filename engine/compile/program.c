#include "compile/program.h"

#include <stdlib.h>

static int ascending(const void *first, const void *second) {
    const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

bool lm_reorder(lm_heap *heap, lm_program *program, int *levels) {
    const size_t count = program->instructions.count;
    lm_instruction *sorted = lm_allocate(heap, count * sizeof *sorted);
    int64_t *keys = sorted ? lm_allocate(heap, count * sizeof *keys) : NULL;
    if (!keys) {
        lm_free(heap, sorted, count * sizeof *sorted);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        keys[i] = (int64_t)levels[i] << 32 | (int64_t)i;
    qsort(keys, count, sizeof *keys, ascending);
    int *const moved_to = levels;
    for (size_t i = 0; i < count; i++) {
        moved_to[(uint32_t)keys[i]] = (int)i;
        sorted[i] = program->instructions.items[(uint32_t)keys[i]];
        for (int *operand = sorted[i].operands; operand < sorted[i].operands + 3; operand++)
            *operand = *operand < 0 ? -1 : moved_to[*operand];
    }
    for (size_t i = 0; i < program->groups.count; i++) {
        lm_group *group = &program->groups.items[i];
        group->past = moved_to[group->past - 1] + 1, group->first = moved_to[group->first];
    }
    for (size_t i = 0; i < count; i++)
        levels[i] = (int)(keys[i] >> 32);
    lm_free(heap, keys, count * sizeof *keys);
    LM_LIST_FREE(heap, program->instructions);
    program->instructions.items = sorted, program->instructions.capacity = count;
    return true;
}

bool lm_multiplies_matrices(const lm_program *program) {
    for (size_t i = 0; i < program->instructions.count; i++) {
        const lm_instruction *each = &program->instructions.items[i];
        if (each->opcode == LM_COMPUTE && each->operation.op == LM_OP_MATMUL &&
            each->operation.whole)
            return true;
    }
    return false;
}

/* About 1,024 elements, so that a program's registers stay in the first cache. Wide rows get more,
 * or the instructions on one value for each row would take most of the time. */
int64_t lm_usual_tile_rows(const lm_program *program) {
    enum { TILE = 1024, LEAST_ROWS = 16, LARGEST_TILE = 8192, LEAST_COLUMN = 128 };
    const int64_t width = lm_max(1, program->widest / program->rows);
    int64_t rows = lm_max(lm_max(1, TILE / width), lm_min(LEAST_ROWS, LARGEST_TILE / width));
    enum { PRODUCT_ROWS = 96, LARGEST_PRODUCT = 1 << 19 };
    if (lm_multiplies_matrices(program)) /* which copies the second for each tile */
        rows = lm_max(rows, lm_min(PRODUCT_ROWS, LARGEST_PRODUCT / width));
    if (program->by_columns)
        rows = lm_max(LARGEST_TILE / width / LEAST_COLUMN, 1) * LEAST_COLUMN;
    return lm_min(rows >= LEAST_ROWS ? rows / LEAST_ROWS * LEAST_ROWS : rows, program->rows);
}

bool lm_add_group(lm_heap *heap, lm_program *program, lm_group group) {
    if (!LM_LIST_ROOM(heap, program->groups))
        return false;
    for (int i = group.first; i < group.past; i++)
        program->instructions.items[i].group = (int)program->groups.count;
    program->groups.items[program->groups.count++] = group;
    return true;
}

void lm_program_free(lm_heap *heap, lm_program *program) {
    LM_LIST_FREE(heap, program->instructions);
    LM_LIST_FREE(heap, program->layouts);
    LM_LIST_FREE(heap, program->groups);
}
