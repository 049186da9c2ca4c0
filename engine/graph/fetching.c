/* Shares out the fetching of the next tile of a program's widest inputs and outputs evenly among
 * its kernels. Left to the first step, memory would stand idle while the others ran. */
#include "graph/program.h"

/* In bytes. A chain that does all the work reads steadily, so it need not look a tile ahead. */
static int64_t lead_of_lone(const lm_chain *chain) {
    enum { STRIPS = 4, LEAST_BYTES = 1024 };
    return lm_max(LEAST_BYTES, (int64_t)chain->kernels->fetches * STRIPS * LM_BYTES_PER_FETCH);
}

/* In bytes. What a census fetches should still be in the first cache when it gets there. */
enum { LONGEST_CENSUS_LEAD = 16 << 10 };

/* How often a step's kernel fetches ahead in a tile. */
static int64_t fetches_of(const lm_program *program, const lm_step *step) {
    const lm_recipe *recipe = &step->node->recipe;
    const int64_t bytes = program->tile_rows * lm_dtype_size(recipe->reads_as[0]);
    if (step->lender)
        return 0;
    if (step->kernel)
        return bytes * step->width / LM_BYTES_PER_FETCH;
    if (step->in_census)
        return step->census_size
                   ? LM_CENSUS_FETCHES * bytes * program->steps.items[step->inputs[0]].width /
                         LM_BYTES_PER_FETCH
                   : 0;
    if (recipe->op == LM_OP_HISTOGRAM && step->kind == LM_STEP_FOLD)
        return LM_TALLY_FETCHES * bytes * program->steps.items[step->inputs[0]].width /
               LM_BYTES_PER_FETCH;
    const bool folds_rows = (step->kind == LM_STEP_COMPUTE || step->kind == LM_STEP_FOLD) &&
                            lm_is_fold(recipe->op) &&
                            (recipe->parameters.along.inner == 1 || lm_is_summary(recipe->op));
    return folds_rows ? bytes * program->steps.items[step->inputs[0]].width / LM_BYTES_PER_FETCH
                      : 0;
}

/* An exponential or the like takes longer than other steps, so more is fetched while it runs. */
static int64_t weight_of(const lm_step *step) {
    enum { OF_SLOW_STEP = 4 };
    return step->kernel && step->chain < 0 && lm_is_slow_map(step->node->recipe.op) ? OF_SLOW_STEP
                                                                                    : 1;
}

static int64_t load_of(const lm_program *program, const lm_step *step) {
    return fetches_of(program, step) * weight_of(step);
}

static bool is_stream(const lm_program *program, const lm_step *step) {
    if (step->streams && step->chain >= 0)
        return false;
    if (step->sink >= 0 && step->inputs[0] >= 0 &&
        program->steps.items[step->inputs[0]].sink == step->sink) /* the same memory */
        return false;
    if (step->kind != LM_STEP_SCATTER)
        return step->kind == LM_STEP_POINT || (step->sink >= 0 && step->kind != LM_STEP_FOLD);
    const lm_layout *layout = &program->layouts.items[step->layout];
    return layout->strides[0] == 1 && layout->sizes[1] == 1;
}

/* Labels beside wide rows would take as many instructions to fetch as the rows do. */
static int64_t least_stream_bytes(const lm_program *program) {
    enum { WIDEST_OVER_NARROWEST = 64 };
    int64_t widest = 0;
    for (size_t i = 0; i < program->steps.count; i++) {
        const lm_step *step = &program->steps.items[i];
        if (is_stream(program, step))
            widest = lm_max(widest, step->width * lm_dtype_size(step->dtype));
    }
    return widest / WIDEST_OVER_NARROWEST;
}

static bool needs_no_fetching(const lm_program *program) {
    return program->rows <= program->tile_rows ||
           (lm_is_one_chain(program) && !program->chains.items[0].links.spreads_fetching &&
            lm_streams_best_unaided());
}

void lm_spread_fetching(lm_program *program) {
    if (needs_no_fetching(program))
        return;
    lm_step *const steps = program->steps.items, *const end = steps + program->steps.count;
    int64_t fetches = 0, row_bytes[LM_STREAMS] = {0};
    const char *streams[LM_STREAMS] = {0};
    const int64_t least_bytes = least_stream_bytes(program);
    for (const lm_step *step = steps; step < end; step++) {
        fetches += load_of(program, step);
        int narrowest = 0;
        for (int i = 1; i < LM_STREAMS; i++)
            narrowest = row_bytes[i] < row_bytes[narrowest] ? i : narrowest;
        if (is_stream(program, step) &&
            step->width * lm_dtype_size(step->dtype) > lm_max(row_bytes[narrowest], least_bytes)) {
            row_bytes[narrowest] = step->width * lm_dtype_size(step->dtype);
            streams[narrowest] = step->data;
        }
    }
    int64_t done = 0;
    for (lm_step *step = steps; fetches > 0 && step < end; done += load_of(program, step++)) {
        const lm_chain *chain = step->chain >= 0 ? &program->chains.items[step->chain] : NULL;
        const int64_t shares = chain ? chain->past - chain->first : weight_of(step);
        const bool is_alone = chain && shares * fetches_of(program, step) == fetches,
                   is_main_census = step->in_census && 8 * load_of(program, step) > 7 * fetches;
        for (int i = 0; i < LM_STREAMS; i++) {
            const int stream = streams[i] ? i : 0;
            const int64_t tile_bytes = program->tile_rows * row_bytes[stream],
                          lead = is_alone         ? lead_of_lone(chain)
                                 : is_main_census ? lm_min(tile_bytes, LONGEST_CENSUS_LEAD)
                                                  : tile_bytes,
                          share = lm_divide_up(tile_bytes * shares, fetches);
            step->ahead.at[i] =
                (uintptr_t)streams[stream] + (uintptr_t)(lead + tile_bytes * done / fetches);
            step->ahead.step[i] =
                streams[i] ? (uintptr_t)(chain ? share : lm_min(share, LM_CACHE_LINE)) : 0;
            step->ahead_per_row[i] = (uintptr_t)row_bytes[stream];
        }
    }
}
