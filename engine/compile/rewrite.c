/* The stage that rewrites programs. graph/rewrites.def has each rewrite's switch. */
#include "compile/compile.h"

#include "graph/rewrites.h"

/* What an output only adds to is made in the output's memory, which saves copying it there. */
static bool add_in_place(lm_heap *heap LM_UNUSED, lm_program *program, int *readers) {
    lm_instruction *const code = program->instructions.items;
    for (size_t index = 0; index < program->instructions.count; index++) {
        readers[index] = 0;
        for (int i = 0; i < 3 && code[index].operands[i] >= 0; i++)
            readers[code[index].operands[i]]++;
    }
    for (size_t index = program->instructions.count; index-- > 0;) {
        const int base = code[index].operands[0];
        if (code[index].output >= 0 && code[index].opcode == LM_COMPUTE &&
            lm_adds_in_place(code[index].operation.op) && lm_needs_register(&code[base]) &&
            readers[base] == 1)
            code[base].output = code[index].output;
    }
    return true;
}

bool lm_rewrite_program(lm_context *context, lm_program *program) {
    static const struct {
        lm_rewrite name;
        lm_program_rewrite *apply;
    } stage[] = {
        {LM_REWRITE_memory_order, lm_follow_memory_order},
        {LM_REWRITE_column_tiles, lm_tile_by_columns},
        {LM_REWRITE_adding_in_place, add_in_place},
        {LM_REWRITE_rank_counts, lm_group_rank_counts},
        {LM_REWRITE_fused_loops, lm_group_fused_loops},
    };
    const size_t bytes = program->instructions.count * sizeof(int);
    int *levels = lm_allocate(&context->heap, bytes);
    bool ok = levels;
    for (size_t i = 0; ok && i < LM_LENGTH(stage); i++)
        ok = !lm_is_on(context, stage[i].name) || stage[i].apply(&context->heap, program, levels);
    lm_free(&context->heap, levels, bytes);
    return ok;
}
