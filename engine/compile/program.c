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
