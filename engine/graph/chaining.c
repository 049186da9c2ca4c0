/* Finds the steps of a program that can run as chains, and puts each chain's steps side by side. */
#include "graph/program.h"

#include <stdlib.h>

/* In elements. With less, setting a chain up takes longer than it saves. */
enum { LEAST_PASS = 4096, LEAST_TILE = 512, LEAST_RUN = 2048 };

/* What the steps of one chain have in common. A `run` of 0 suits any other. */
typedef struct chain_key {
    lumet_dtype lane;
    int64_t width, run;
} chain_key;

static bool can_chain(const lm_program *program, const lm_step *step, chain_key *key) {
    if ((step->kind != LM_STEP_COMPUTE && step->kind != LM_STEP_FOLD) || step->in_census)
        return false;
    const lm_recipe *recipe = &step->node->recipe;
    *key = (chain_key){recipe->reads_as[0], step->width, step->run};
    if (!step->kernel) {
        if ((recipe->op != LM_OP_SUM && recipe->op != LM_OP_COUNT_WHERE) ||
            recipe->parameters.along.inner != 1)
            return false;
        key->width = recipe->inputs[0]->count / program->rows;
        key->run = step->node->count > 1 ? recipe->parameters.along.extent : 0;
    }
    return lm_is_float(key->lane) && key->width * program->rows >= LEAST_PASS &&
           key->width * program->tile_rows >= LEAST_TILE &&
           (key->run == 0 || key->run >= LEAST_RUN);
}

static bool agree(chain_key a, chain_key b) {
    return a.lane == b.lane && a.width == b.width && (a.run == b.run || !a.run || !b.run);
}

/* Chain i has level 2i + 1, and the other steps lie on the even levels around them. Only the newest
 * chain takes more steps, so none moves far, and few registers are live at once. */
static bool assign_levels(lm_program *program) {
    lm_step *const steps = program->steps.items;
    chain_key open = {0}, key;
    int newest = -1, length = 0;
    bool any = false;
    for (size_t index = 0; index < program->steps.count; index++) {
        lm_step *step = &steps[index];
        int least = newest - 1;
        for (int i = 0; i < 3 && step->inputs[i] >= 0; i++) {
            const lm_step *input = &steps[step->inputs[i]];
            const bool whole_tile = !input->kernel || lm_reads_by_run(step, i);
            least = (int)lm_max(least, input->level + (input->level % 2 && whole_tile));
        }
        if (!can_chain(program, step, &key)) {
            step->level = (int)lm_max(0, least + (least & 1));
        } else if (least <= newest && length > 0 && length < LM_MOST_CHAINED && agree(open, key)) {
            step->level = newest, length++, any = true;
            open.run = lm_max(open.run, key.run);
        } else {
            step->level = newest += 2, length = 1, open = key;
        }
    }
    return any;
}

static int by_level(const void *a, const void *b) {
    const lm_step *x = *(const lm_step *const *)a, *y = *(const lm_step *const *)b;
    return x->level != y->level ? x->level - y->level : (int)(x - y);
}

bool lm_sort_steps(lm_program *program) {
    lm_heap *heap = &program->context->heap;
    const size_t count = program->steps.count, order_bytes = count * sizeof(lm_step *);
    lm_step *const steps = program->steps.items,
                   *sorted = lm_allocate(heap, count * sizeof *sorted),
                   **order = sorted ? lm_allocate(heap, order_bytes) : NULL;
    if (!order) {
        lm_free(heap, sorted, count * sizeof *sorted);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        order[i] = &steps[i];
    qsort(order, count, sizeof(lm_step *), by_level);
    for (size_t index = 0; index < count; index++) {
        sorted[index] = *order[index];
        order[index]->level = (int)index; /* from here on, where it went */
        for (int *input = sorted[index].inputs; input < sorted[index].inputs + 3; input++)
            *input = *input < 0 ? -1 : steps[*input].level;
    }
    lm_free(heap, order, order_bytes);
    LM_LIST_FREE(heap, program->steps);
    program->steps.items = sorted, program->steps.capacity = count;
    return true;
}

static bool add_chain(lm_program *program, int first, int past) {
    if (!LM_LIST_ROOM(&program->context->heap, program->chains))
        return false;
    lm_chain *chain = &program->chains.items[program->chains.count];
    chain->first = first, chain->past = past, chain->run = 0;
    for (int index = first; index < past; index++) {
        chain_key key = {0};
        can_chain(program, &program->steps.items[index], &key);
        program->steps.items[index].chain = (int)program->chains.count;
        chain->kernels = program->context->kernels->lanes[key.lane].chain;
        chain->width = key.width, chain->run = lm_max(chain->run, key.run);
    }
    program->chains.count++;
    return true;
}

/* A chain's value goes to memory only if it is a sink, or a step outside reads it. It goes past the
 * caches only if nothing will read it back. */
static void mark_held_values(lm_program *program) {
    lm_step *const steps = program->steps.items, *const end = steps + program->steps.count;
    for (lm_step *step = steps; step < end; step++) {
        step->held = step->chain >= 0 && step->kernel && step->sink < 0;
        for (int i = 0; i < 3 && step->inputs[i] >= 0; i++) {
            lm_step *input = &steps[step->inputs[i]];
            input->held &= input->chain == step->chain;
            input->streams &= input->chain == step->chain && input + 1 == step;
        }
    }
}

bool lm_find_chains(lm_program *program) {
    /* A profile must time each step by itself. */
    if (program->context->seconds_by_line || !assign_levels(program))
        return true;
    if (!lm_sort_steps(program))
        return false;
    const lm_step *steps = program->steps.items;
    for (int first = 0, past = 0; first < (int)program->steps.count; first = past) {
        while (past < (int)program->steps.count && steps[past].level == steps[first].level)
            past++;
        if (steps[first].level % 2 && past - first > 1 && !add_chain(program, first, past))
            return false;
    }
    mark_held_values(program);
    for (size_t i = 0; i < program->chains.count; i++)
        lm_link_chain(program, &program->chains.items[i]);
    return true;
}
