/* Shares out the fetching of the next tile of a program's widest inputs and outputs evenly among
 * its kernels. Left to the first of them, memory would stand idle while the others ran. */
#include "exec/pass.h"

/* In bytes. A loop that does all the work reads steadily, so it need not look a tile ahead. */
static int64_t lead_of_lone(const lm_linked_loop *loop) {
    enum { STRIPS = 4, LEAST_BYTES = 1024 };
    return lm_max(LEAST_BYTES, (int64_t)loop->kernels->fetches * STRIPS * LM_BYTES_PER_FETCH);
}

/* In bytes. What a rank count fetches should still be in the first cache when it gets there. */
enum { LONGEST_RANK_COUNT_LEAD = 16 << 10 };

/* How often an instruction's kernel fetches ahead in a tile. */
static int64_t fetches_of(const lm_pass *pass, const lm_instruction *instruction) {
    const lm_program *program = &pass->program;
    const lm_operation *operation = &instruction->operation;
    if (instruction->opcode != LM_COMPUTE && instruction->opcode != LM_REDUCE)
        return 0;
    const int64_t bytes = pass->schedule.tile_rows * lm_dtype_size(operation->reads_as[0]);
    if (lm_is_elementwise(instruction))
        return bytes * instruction->width / LM_BYTES_PER_FETCH;
    int64_t times = lm_is_fold(operation->op) &&
                    (operation->parameters.along.inner == 1 || lm_is_summary(operation->op));
    if (lm_is_in(program, instruction, LM_RANK_COUNT)) /* its last instruction runs it */
        times = instruction + 1 ==
                        program->instructions.items + program->groups.items[instruction->group].past
                    ? LM_RANK_COUNT_FETCHES
                    : 0;
    else if (operation->op == LM_OP_HISTOGRAM && instruction->opcode == LM_REDUCE)
        times = LM_HISTOGRAM_FETCHES;
    return times * bytes * (operation->input_counts[0] / program->rows) / LM_BYTES_PER_FETCH;
}

/* An exponential or the like takes longer than other work, so more is fetched while it runs. */
static int64_t weight_of(const lm_instruction *instruction) {
    enum { OF_SLOW_MAP = 4 };
    return lm_is_elementwise(instruction) && instruction->group < 0 &&
                   lm_is_slow_map(instruction->operation.op)
               ? OF_SLOW_MAP
               : 1;
}

static int64_t load_of(const lm_pass *pass, const lm_instruction *instruction) {
    return fetches_of(pass, instruction) * weight_of(instruction);
}

/* The bytes in a row of the dense input or output that the instruction goes through, or 0. */
static int64_t stream_bytes(const lm_pass *pass, size_t index) {
    const lm_instruction *const code = pass->program.instructions.items, *own = &code[index];
    bool is_stream = own->opcode == LM_READ_DENSE || (own->output >= 0 && own->opcode != LM_REDUCE);
    if (own->opcode == LM_WRITE_STRIDED) {
        const lm_layout *layout = &pass->program.layouts.items[own->layout];
        is_stream = layout->strides[0] == 1 && layout->sizes[1] == 1;
    }
    const bool shares_memory =
        own->output >= 0 && own->operands[0] >= 0 && code[own->operands[0]].output == own->output;
    return is_stream && !shares_memory && !(pass->bindings[index].streams && own->group >= 0)
               ? own->width * lm_dtype_size(own->dtype)
               : 0;
}

/* Labels beside wide rows would take as many instructions to fetch as the rows do. */
static void choose_streams(const lm_pass *pass, const char **streams, int64_t *row_bytes) {
    enum { WIDEST_OVER_NARROWEST = 64 };
    const size_t count = pass->program.instructions.count;
    int64_t least = 0;
    for (size_t index = 0; index < count; index++)
        least = lm_max(least, stream_bytes(pass, index) / WIDEST_OVER_NARROWEST);
    for (size_t index = 0; index < count; index++) {
        const lm_bound *bound = &pass->bindings[index];
        int narrowest = 0;
        for (int i = 1; i < LM_STREAMS; i++)
            narrowest = row_bytes[i] < row_bytes[narrowest] ? i : narrowest;
        if (stream_bytes(pass, index) > lm_max(row_bytes[narrowest], least)) {
            row_bytes[narrowest] = stream_bytes(pass, index);
            streams[narrowest] = bound->out ? bound->out : bound->in;
        }
    }
}

void lm_spread_prefetching(lm_pass *pass) {
    const lm_program *program = &pass->program;
    const lm_schedule *schedule = &pass->schedule;
    if (program->rows <= schedule->tile_rows ||
        (lm_is_one_loop(program) && !schedule->loops->code.spreads_fetching &&
         lm_streams_best_unaided()))
        return;
    const lm_instruction *const code = program->instructions.items, *const end =
                                                                        code +
                                                                        program->instructions.count;
    int64_t fetches = 0, done = 0, row_bytes[LM_STREAMS] = {0};
    const char *streams[LM_STREAMS] = {0};
    choose_streams(pass, streams, row_bytes);
    for (const lm_instruction *each = code; each < end; each++)
        fetches += load_of(pass, each);
    for (const lm_instruction *each = code; fetches > 0 && each < end;
         done += load_of(pass, each++)) {
        const lm_group *loop =
            lm_is_in(program, each, LM_FUSED_LOOP) ? &program->groups.items[each->group] : NULL;
        const int64_t shares = loop ? loop->past - loop->first : weight_of(each);
        const bool is_alone = loop && shares * fetches_of(pass, each) == fetches,
                   is_main_count =
                       !loop && each->group >= 0 && 8 * load_of(pass, each) > 7 * fetches;
        lm_slot *slot = &schedule->slots[each - code];
        for (int i = 0; i < LM_STREAMS; i++) {
            const int stream = streams[i] ? i : 0;
            const int64_t tile_bytes = schedule->tile_rows * row_bytes[stream],
                          lead = is_alone        ? lead_of_lone(&schedule->loops[each->group])
                                 : is_main_count ? lm_min(tile_bytes, LONGEST_RANK_COUNT_LEAD)
                                                 : tile_bytes,
                          share = lm_divide_up(tile_bytes * shares, fetches);
            slot->ahead.at[i] =
                (uintptr_t)streams[stream] + (uintptr_t)(lead + tile_bytes * done / fetches);
            slot->ahead.step[i] =
                streams[i] ? (uintptr_t)(loop ? share : lm_min(share, LM_CACHE_LINE)) : 0;
            slot->ahead_per_row[i] = (uintptr_t)row_bytes[stream];
        }
    }
}
