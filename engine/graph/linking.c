/* Turns the steps of a chain into links, which hold one value at a time. */
#include "graph/program.h"

#include <string.h>

typedef struct linker {
    const lm_step *steps;
    lm_chain *chain;
    int held; /* the step whose value is in the processor's registers */
} linker;

static bool is_same_number(const lm_step *a, const lm_step *b) {
    return a->kind == LM_STEP_SCALAR && b->kind == LM_STEP_SCALAR && a->scalar == b->scalar;
}

static int find_place(const linker *state, int step) {
    for (int place = 0; place < state->chain->links.place_count; place++) {
        const int source = state->chain->sources[place];
        if (source == step || is_same_number(&state->steps[source], &state->steps[step]))
            return place;
    }
    return -1;
}

static uint8_t place_of(linker *state, int step, lm_place_kind kind) {
    lm_links *links = &state->chain->links;
    int place = find_place(state, step);
    if (place < 0) {
        place = links->place_count++;
        links->place_kinds[place] = (uint8_t)kind;
        state->chain->sources[place] = step;
    }
    return (uint8_t)place;
}

static uint8_t place_of_operand(linker *state, const lm_step *step, int which) {
    const lm_step *input = &state->steps[step->inputs[which]];
    const bool uniform = input->kind == LM_STEP_SCALAR || lm_reads_by_run(step, which);
    return place_of(state, step->inputs[which],
                    uniform       ? LM_PLACE_UNIFORM
                    : input->held ? LM_PLACE_SPARE
                                  : LM_PLACE_INPUT);
}

static lm_link *add_link(linker *state, lm_link_code *code, uint8_t place) {
    lm_link *link = &state->chain->links.items[state->chain->links.count++];
    *link = (lm_link){code, {place}};
    return link;
}

/* Sees that one of the first `choices` operands is held, and says which. */
static int hold_operand(linker *state, const lm_step *step, int choices) {
    for (int i = 0; i < choices; i++)
        if (step->inputs[i] == state->held)
            return i;
    add_link(state, state->chain->kernels->load, place_of_operand(state, step, 0));
    state->held = step->inputs[0];
    return 0;
}

static void link_map(linker *state, int index) {
    const lm_step *step = &state->steps[index];
    const lm_chain_kernels *kernels = state->chain->kernels;
    const lm_op op = step->node->recipe.op;
    const int held = hold_operand(state, step, lm_ops[op].arity);
    lm_link *link = add_link(state, kernels->map[op][held][LM_NONE_UNIFORM], 0);
    for (int i = 0, other = 0; i < lm_ops[op].arity; i++) {
        if (i == held)
            continue;
        link->places[other] = place_of_operand(state, step, i);
        if (state->chain->links.place_kinds[link->places[other]] == LM_PLACE_UNIFORM)
            link->code = kernels->map[op][held][other];
        other++;
    }
    state->held = index;
    state->chain->links.streams |= step->streams;
    if (!step->held || find_place(state, index) >= 0)
        add_link(state, step->streams ? kernels->stream : kernels->store,
                 place_of(state, index, LM_PLACE_OUTPUT));
}

static void link_fold(linker *state, int index) {
    const lm_step *step = &state->steps[index];
    const lm_chain_kernels *kernels = state->chain->kernels;
    hold_operand(state, step, 1);
    if (step->node->recipe.op == LM_OP_SUM)
        add_link(state, kernels->sum, place_of(state, index, LM_PLACE_SUM));
    else
        add_link(state, kernels->count[step->node->recipe.parameters.along.flag],
                 place_of_operand(state, step, 1))
            ->places[1] = place_of(state, index, LM_PLACE_COUNT);
}

/* A processor stands still if its first cache is asked for more lines than it can wait for. Where
 * those are few, a long chain asks for a few at a time. */
static void spread_fetching(lm_links *links, const lm_chain_kernels *kernels) {
    enum { LEAST_LINKS = 12 };
    const int count = links->count;
    links->cache = lm_cache_for_streams();
    links->spreads_fetching = count >= LEAST_LINKS && links->cache != LM_FIRST_CACHE;
    for (int fetch = kernels->fetches - 1; links->spreads_fetching && fetch > 0; fetch--) {
        lm_link *const at = &links->items[count * fetch / kernels->fetches];
        memmove(at + 1, at, (size_t)(links->items + links->count++ - at) * sizeof *at);
        *at = (lm_link){kernels->fetch};
    }
}

void lm_link_chain(lm_program *program, lm_chain *chain) {
    chain->links.place_count = 0;
    chain->links.streams = false;
    for (int round = 0; round < 2; round++) { /* the first learns which values are wanted later */
        linker state = {program->steps.items, chain, -1};
        chain->links.count = 0;
        for (int index = chain->first; index < chain->past; index++)
            (state.steps[index].kernel ? link_map : link_fold)(&state, index);
        add_link(&state, chain->kernels->end, 0);
    }
    spread_fetching(&chain->links, chain->kernels);
    program->scratch_bytes = (size_t)lm_max((int64_t)program->scratch_bytes,
                                            (int64_t)chain->links.place_count * LM_WIDEST_STRIP);
}
