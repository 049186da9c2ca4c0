/* Turns a fused loop into the kernels' own instructions, which hold one value at a time. */
#include "exec/pass.h"

#include <string.h>

typedef struct linker {
    const lm_instruction *code;
    const lm_bound *bindings;
    lm_linked_loop *loop;
    int held; /* the instruction whose value is in the processor's registers */
} linker;

static bool is_same_number(const linker *state, int a, int b) {
    return state->code[a].opcode == LM_READ_SCALAR && state->code[b].opcode == LM_READ_SCALAR &&
           state->bindings[a].scalar == state->bindings[b].scalar;
}

static int find_operand(const linker *state, int index) {
    for (int operand = 0; operand < state->loop->code.operand_count; operand++) {
        const int source = state->loop->sources[operand];
        if (source == index || is_same_number(state, source, index))
            return operand;
    }
    return -1;
}

static uint8_t operand_for(linker *state, int index, lm_operand_kind kind) {
    int operand = find_operand(state, index);
    if (operand < 0) {
        operand = state->loop->code.operand_count++;
        state->loop->code.operand_kinds[operand] = (uint8_t)kind;
        state->loop->sources[operand] = index;
    }
    return (uint8_t)operand;
}

static uint8_t operand_of(linker *state, const lm_instruction *instruction, int which) {
    const lm_instruction *source = &state->code[instruction->operands[which]];
    const bool uniform = source->opcode == LM_READ_SCALAR || lm_reads_by_run(instruction, which);
    return operand_for(state, instruction->operands[which],
                       uniform           ? LM_OPERAND_UNIFORM
                       : source->is_held ? LM_OPERAND_SPILL
                                         : LM_OPERAND_INPUT);
}

static lm_loop_instruction *emit(linker *state, lm_loop_handler *handler, uint8_t operand) {
    lm_loop_instruction *made = &state->loop->code.items[state->loop->code.count++];
    *made = (lm_loop_instruction){handler, {operand}};
    return made;
}

/* Sees that one of the first `choices` operands is held, and says which. */
static int hold_operand(linker *state, const lm_instruction *instruction, int choices) {
    for (int i = 0; i < choices; i++)
        if (instruction->operands[i] == state->held)
            return i;
    emit(state, state->loop->kernels->load, operand_of(state, instruction, 0));
    state->held = instruction->operands[0];
    return 0;
}

static void link_map(linker *state, int index) {
    const lm_instruction *map = &state->code[index];
    const lm_loop_kernels *kernels = state->loop->kernels;
    const lm_op op = map->operation.op;
    const int held = hold_operand(state, map, lm_ops[op].arity);
    lm_loop_instruction *made = emit(state, kernels->map[op][held][LM_NONE_UNIFORM], 0);
    for (int i = 0, other = 0; i < lm_ops[op].arity; i++) {
        if (i == held)
            continue;
        made->operands[other] = operand_of(state, map, i);
        if (state->loop->code.operand_kinds[made->operands[other]] == LM_OPERAND_UNIFORM)
            made->handler = kernels->map[op][held][other];
        other++;
    }
    state->held = index;
    state->loop->code.streams |= state->bindings[index].streams;
    if (!map->is_held || find_operand(state, index) >= 0)
        emit(state, state->bindings[index].streams ? kernels->stream : kernels->store,
             operand_for(state, index, LM_OPERAND_OUTPUT));
}

static void link_total(linker *state, int index) {
    const lm_instruction *total = &state->code[index];
    const lm_loop_kernels *kernels = state->loop->kernels;
    hold_operand(state, total, 1);
    if (total->operation.op == LM_OP_SUM)
        emit(state, kernels->sum, operand_for(state, index, LM_OPERAND_SUM));
    else
        emit(state, kernels->count[total->operation.parameters.along.flag],
             operand_of(state, total, 1))
            ->operands[1] = operand_for(state, index, LM_OPERAND_COUNT);
}

/* A processor stands still if its first cache is asked for more lines than it can wait for. Where
 * those are few, a long loop asks for a few at a time. */
static void spread_fetching(lm_loop_code *code, const lm_loop_kernels *kernels) {
    enum { LEAST_INSTRUCTIONS = 12 };
    const int count = code->count;
    code->cache = lm_cache_for_streams();
    code->spreads_fetching = count >= LEAST_INSTRUCTIONS && code->cache != LM_FIRST_CACHE;
    for (int fetch = kernels->fetches - 1; code->spreads_fetching && fetch > 0; fetch--) {
        lm_loop_instruction *const at = &code->items[count * fetch / kernels->fetches];
        memmove(at + 1, at, (size_t)(code->items + code->count++ - at) * sizeof *at);
        *at = (lm_loop_instruction){kernels->fetch};
    }
}

/* An output goes past the caches only if nothing will read it back from memory. */
static void keep_reread_outputs(lm_pass *pass, const lm_group *group) {
    const lm_instruction *const code = pass->program.instructions.items;
    for (int index = group->first; index < (int)pass->program.instructions.count; index++)
        for (int i = 0; i < 3 && code[index].operands[i] >= 0; i++)
            if (index >= group->past || code[index].operands[i] + 1 != index)
                pass->bindings[code[index].operands[i]].streams &=
                    code[index].operands[i] >= group->past;
}

void lm_link_loop(lm_pass *pass, int index) {
    const lm_group *group = &pass->program.groups.items[index];
    lm_linked_loop *loop = &pass->schedule.loops[index];
    loop->kernels = pass->context->kernels->lanes[group->lane].loop;
    loop->code.operand_count = 0;
    loop->code.streams = false;
    keep_reread_outputs(pass, group);
    for (int round = 0; round < 2; round++) { /* the first learns which values are wanted later */
        linker state = {pass->program.instructions.items, pass->bindings, loop, -1};
        loop->code.count = 0;
        for (int i = group->first; i < group->past; i++)
            (lm_is_elementwise(&state.code[i]) ? link_map : link_total)(&state, i);
        emit(&state, loop->kernels->end, 0);
    }
    spread_fetching(&loop->code, loop->kernels);
    pass->schedule.scratch_bytes = (size_t)lm_max(
        (int64_t)pass->schedule.scratch_bytes, (int64_t)loop->code.operand_count * LM_WIDEST_STRIP);
}
