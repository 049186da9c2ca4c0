/* Ranks and top-k scores count what is above each row's own value, and what is equal to it, after
 * a check for NaN. Steps like those share one reading of the rows: a census. */
#include "graph/program.h"

enum { LEAST_PASS = 4096, FARTHEST_PARTNER = 64 }; /* in elements; in steps */

static bool is_count(const lm_step *step) {
    return (step->kind == LM_STEP_COMPUTE || step->kind == LM_STEP_FOLD) &&
           step->node->recipe.op == LM_OP_COUNT_WHERE && !step->in_census;
}

static lm_op test_of(const lm_step *step) {
    return (lm_op)step->node->recipe.parameters.along.flag;
}

static bool compares_with_pivots(const lm_step *step) {
    if (!is_count(step) || !lm_reads_by_run(step, 1))
        return false;
    const lm_op test = test_of(step);
    return test == LM_OP_eq || test == LM_OP_ne || test == LM_OP_lt || test == LM_OP_le ||
           test == LM_OP_gt || test == LM_OP_ge;
}

/* Whether it counts the NaNs of a whole tensor, or the other values. */
static bool looks_for_nan(const lm_step *step) {
    if (!is_count(step) || step->kind != LM_STEP_FOLD || step->node->count != 1)
        return false;
    const lm_op test = test_of(step);
    return step->inputs[0] == step->inputs[1] &&
           (test == LM_OP_eq || test == LM_OP_ne || test == LM_OP_isnan);
}

static int64_t extent_of(const lm_step *step) {
    return step->node->recipe.parameters.along.extent;
}

static bool can_join(const lm_step *leader, const lm_step *other) {
    return other != leader && other->inputs[0] == leader->inputs[0] &&
           (looks_for_nan(other) ||
            (compares_with_pivots(other) && other->inputs[1] == leader->inputs[1] &&
             extent_of(other) == extent_of(leader)));
}

/* Partners take the leader's level, so that sorting brings them together, and its inputs, so that
 * they stay together when chains are sorted out. A fold has no readers, and so may be put off. */
static bool gather_partners(lm_program *program, int index) {
    lm_step *const leader = &program->steps.items[index];
    const int64_t past = lm_min(index + FARTHEST_PARTNER, (int64_t)program->steps.count);
    lm_step *last = leader;
    int size = 1;
    for (int64_t i = lm_max(0, index - FARTHEST_PARTNER); i < past; i++) {
        lm_step *other = &program->steps.items[i];
        if (!can_join(leader, other) || (i < index && other->kind != LM_STEP_FOLD))
            continue;
        other->in_census = leader->in_census = true;
        other->level = index;
        other->inputs[1] = leader->inputs[1];
        last = i > index ? other : last;
        size++;
    }
    last->census_size = size > 1 ? size : 0;
    return size > 1;
}

bool lm_find_censuses(lm_program *program) {
    if (program->context->seconds_by_line) /* a profile must time each step by itself */
        return true;
    lm_step *const steps = program->steps.items;
    const int count = (int)program->steps.count;
    for (int index = 0; index < count; index++)
        steps[index].level = index;
    bool any = false;
    for (int index = 0; index < count; index++)
        if (compares_with_pivots(&steps[index]) && extent_of(&steps[index]) >= LM_SHORTEST_CENSUS &&
            steps[index].node->recipe.inputs[0]->count >= LEAST_PASS)
            any |= gather_partners(program, index);
    return !any || lm_sort_steps(program);
}

static void write_counts(const lm_step *step, const lm_census *rows, int64_t count, double *out) {
    const lm_op test = test_of(step);
    const int64_t for_below = test == LM_OP_lt || test == LM_OP_le,
                  for_above = test == LM_OP_gt || test == LM_OP_ge,
                  for_equal = test == LM_OP_ne ? -1 : test != LM_OP_lt && test != LM_OP_gt,
                  start = test == LM_OP_ne ? extent_of(step) : 0;
    for (int64_t i = 0; i < count; i++)
        out[i] = (double)(start + for_below * rows[i].below + for_equal * rows[i].equal +
                          for_above * rows[i].above);
}

static double count_of_self_test(const lm_step *step, const lm_census *rows, int64_t count,
                                 int64_t extent) {
    int64_t nans = 0;
    for (int64_t i = 0; i < count; i++)
        nans += rows[i].nans;
    return (double)(test_of(step) == LM_OP_eq ? count * extent - nans : nans);
}

void lm_run_census(const lm_kernels *kernels, const lm_step *members, int size, int64_t rows,
                   void *const *outputs, lm_work *work) {
    enum { AT_ONCE = 64 };
    const lm_step *leader = members;
    while (leader->kind == LM_STEP_FOLD)
        leader++;
    const lumet_dtype lane = leader->node->recipe.reads_as[0];
    const int64_t extent = extent_of(leader), slabs = rows * leader->slabs,
                  lane_size = lm_dtype_size(lane);
    lm_census found[AT_ONCE];
    for (int64_t done = 0; done < slabs; done += AT_ONCE) {
        const int64_t count = lm_min(AT_ONCE, slabs - done);
        kernels->lanes[lane].census(
            count, extent, (const char *)work->in[0] + done * extent * lane_size,
            (const char *)work->in[1] + done * lane_size, found, &work->ahead);
        for (int i = 0; i < size; i++) {
            double *out = outputs[i];
            if (members[i].kind == LM_STEP_FOLD)
                *out += count_of_self_test(&members[i], found, count, extent);
            else
                write_counts(&members[i], found, count, out + done);
        }
    }
}
