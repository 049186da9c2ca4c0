/* Ranks and top-k scores count what is above each row's own value, and what is equal to it, after
 * a check for NaN. This rewrite groups such instructions, so that they share one reading. */
#include "compile/compile.h"

enum { LEAST_PASS = 4096, FARTHEST_PARTNER = 64 }; /* in elements; in instructions */

static bool is_count(const lm_instruction *instruction) {
    return instruction->opcode >= LM_COMPUTE && instruction->operation.op == LM_OP_COUNT_WHERE;
}

static bool compares_with_pivots(const lm_instruction *instruction) {
    const lm_op test = (lm_op)instruction->operation.parameters.along.flag;
    return is_count(instruction) && lm_reads_by_run(instruction, 1) &&
           (test == LM_OP_eq || test == LM_OP_ne || test == LM_OP_lt || test == LM_OP_le ||
            test == LM_OP_gt || test == LM_OP_ge);
}

/* Whether it counts the NaNs of a whole tensor, or the other values. */
static bool looks_for_nan(const lm_instruction *instruction) {
    const lm_op test = (lm_op)instruction->operation.parameters.along.flag;
    return is_count(instruction) && instruction->opcode == LM_REDUCE && instruction->count == 1 &&
           instruction->operands[0] == instruction->operands[1] &&
           (test == LM_OP_eq || test == LM_OP_ne || test == LM_OP_isnan);
}

static bool can_join(const lm_instruction *leader, const lm_instruction *other) {
    return other != leader && other->operands[0] == leader->operands[0] &&
           (looks_for_nan(other) ||
            (compares_with_pivots(other) && other->operands[1] == leader->operands[1] &&
             other->operation.parameters.along.extent ==
                 leader->operation.parameters.along.extent));
}

/* Partners take the leader's level, so that sorting brings them together, and its operands, so that
 * later sorts keep them so. Nothing reads a reduction, so that may be put off. */
static bool gather_partners(lm_program *program, int index, int *levels) {
    const lm_instruction *leader = &program->instructions.items[index];
    const int64_t past = lm_min(index + FARTHEST_PARTNER, (int64_t)program->instructions.count);
    bool any = false;
    for (int64_t i = lm_max(0, index - FARTHEST_PARTNER); i < past; i++) {
        lm_instruction *other = &program->instructions.items[i];
        if (levels[i] != i || !can_join(leader, other) || (i < index && other->opcode != LM_REDUCE))
            continue;
        levels[i] = index;
        other->operands[1] = leader->operands[1];
        any = true;
    }
    return any;
}

bool lm_group_rank_counts(lm_heap *heap, lm_program *program, int *levels) {
    const int count = (int)program->instructions.count;
    for (int index = 0; index < count; index++)
        levels[index] = index;
    bool any = false;
    for (int index = 0; index < count; index++) {
        const lm_instruction *leader = &program->instructions.items[index];
        if (levels[index] == index && compares_with_pivots(leader) &&
            leader->operation.parameters.along.extent >= LM_SHORTEST_RANK_COUNT &&
            leader->operation.input_counts[0] >= LEAST_PASS)
            any |= gather_partners(program, index, levels);
    }
    bool ok = !any || lm_reorder(heap, program, levels);
    for (int first = 0, past = 0; ok && any && first < count; first = past) {
        while (past < count && levels[past] == levels[first])
            past++;
        const lm_operation *operation = &program->instructions.items[first].operation;
        ok = past - first == 1 ||
             lm_add_group(heap, program,
                          (lm_group){LM_RANK_COUNT, first, past, operation->reads_as[0],
                                     operation->input_counts[0] / program->rows});
    }
    return ok;
}
