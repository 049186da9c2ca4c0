/* This rewrite finds the instructions that can run as one loop (kernels/fused_loop.h), puts them
 * side by side, and groups them. */
#include "compile/compile.h"

/* In elements. With less, setting a loop up takes longer than it saves. */
enum { LEAST_PASS = 4096, LEAST_TILE = 512, LEAST_RUN = 2048 };

/* Whether the instruction can be in a loop. `loop` gets what such a loop must be like. */
static bool can_fuse(const lm_program *program, int64_t tile_rows,
                     const lm_instruction *instruction, lm_group *loop) {
    const lm_operation *operation = &instruction->operation;
    if ((instruction->opcode != LM_COMPUTE && instruction->opcode != LM_REDUCE) ||
        instruction->group >= 0)
        return false;
    *loop = (lm_group){LM_FUSED_LOOP, .lane = operation->reads_as[0], .width = instruction->width,
                       .run = instruction->run};
    if (!lm_is_elementwise(instruction)) {
        if ((operation->op != LM_OP_SUM && operation->op != LM_OP_COUNT_WHERE) ||
            operation->parameters.along.inner != 1)
            return false;
        loop->width = operation->input_counts[0] / program->rows;
        loop->run = instruction->count > 1 ? operation->parameters.along.extent : 0;
    }
    return lm_is_float(loop->lane) && loop->width * program->rows >= LEAST_PASS &&
           loop->width * tile_rows >= LEAST_TILE && (loop->run == 0 || loop->run >= LEAST_RUN);
}

/* A `run` of 0 suits any other. */
static bool agree(lm_group a, lm_group b) {
    return a.lane == b.lane && a.width == b.width && (a.run == b.run || !a.run || !b.run);
}

/* Loop i has level 2i + 1, and other instructions lie on the even levels around them. Only the
 * newest loop takes more, so none moves far, and few registers are live at once. */
static bool assign_levels(const lm_program *program, int64_t tile_rows, int *levels) {
    const lm_instruction *const code = program->instructions.items;
    lm_group open = {0}, wanted;
    int newest = -1, length = 0;
    bool any = false;
    for (size_t index = 0; index < program->instructions.count; index++) {
        int least = newest - 1;
        for (int i = 0; i < 3 && code[index].operands[i] >= 0; i++) {
            const int operand = code[index].operands[i];
            const bool needs_whole_tile =
                !lm_is_elementwise(&code[operand]) || lm_reads_by_run(&code[index], i);
            least = (int)lm_max(least, levels[operand] + (levels[operand] % 2 && needs_whole_tile));
        }
        if (!can_fuse(program, tile_rows, &code[index], &wanted)) {
            levels[index] = (int)lm_max(0, least + (least & 1));
        } else if (least <= newest && length > 0 && length < LM_MOST_FUSED && agree(open, wanted)) {
            levels[index] = newest, length++, any = true;
            open.run = lm_max(open.run, wanted.run);
        } else {
            levels[index] = newest += 2, length = 1, open = wanted;
        }
    }
    return any;
}

/* A loop's value goes to memory only if it is an output, or is read from outside the loop. */
static void mark_held_values(lm_program *program) {
    lm_instruction *const code = program->instructions.items;
    for (lm_instruction *each = code; each < code + program->instructions.count; each++) {
        each->is_held = each->group >= 0 && lm_is_elementwise(each) && each->output < 0;
        for (int i = 0; i < 3 && each->operands[i] >= 0; i++)
            code[each->operands[i]].is_held &= code[each->operands[i]].group == each->group;
    }
}

bool lm_group_fused_loops(lm_heap *heap, lm_program *program, int *levels) {
    const int count = (int)program->instructions.count;
    const int64_t tile_rows = lm_usual_tile_rows(program);
    if (!assign_levels(program, tile_rows, levels))
        return true;
    bool ok = lm_reorder(heap, program, levels);
    for (int first = 0, past = 0; ok && first < count; first = past) {
        lm_group loop = {0};
        int64_t run = 0;
        for (; past < count && levels[past] == levels[first]; past++)
            if (can_fuse(program, tile_rows, &program->instructions.items[past], &loop))
                run = lm_max(run, loop.run);
        loop.first = first, loop.past = past, loop.run = run;
        ok = levels[first] % 2 == 0 || past - first == 1 || lm_add_group(heap, program, loop);
    }
    mark_held_values(program);
    return ok;
}
