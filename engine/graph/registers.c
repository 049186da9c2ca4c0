/* Gives each step of a program its scratch memory. */
#include "graph/program.h"

/* The first cache must also hold this tile of the inputs, and the next. */
enum { MOST_REGISTER_BYTES = 12 << 10, LEAST_NARROW_TILE = 512 };

enum { LEAST_WIDE_ROWS = 4, LEAST_WIDE_TILE = 3072 };

enum { TRANSPOSED_RUNS = 16, LARGEST_TRANSPOSED = 1 << 15 };

/* Registers whose last reader has run. The newest is reused first: it is still in cache. */
typedef struct spare_registers {
    struct {
        size_t offset, size;
    } items[32];
    int count;
} spare_registers;

static void free_input(lm_program *program, int reader, int which, spare_registers *spare) {
    const int index = program->steps.items[reader].inputs[which];
    lm_step *input = index >= 0 ? &program->steps.items[index] : NULL;
    if (!input || input->last_reader != reader || !lm_needs_register(input) ||
        spare->count == LM_LENGTH(spare->items))
        return;
    input->last_reader = -1;
    spare->items[spare->count].offset = input->offset;
    spare->items[spare->count++].size = input->size;
}

static void give_register(lm_program *program, lm_step *step, spare_registers *spare) {
    step->size = (size_t)lm_divide_up(program->tile_rows * step->width * lm_dtype_size(step->dtype),
                                      LM_CACHE_LINE) *
                 LM_CACHE_LINE;
    int best = -1;
    for (int i = spare->count - 1; i >= 0; i--)
        if (spare->items[i].size >= step->size && spare->items[i].size < 2 * step->size &&
            (best < 0 || spare->items[i].size < spare->items[best].size))
            best = i;
    if (best >= 0) {
        step->offset = spare->items[best].offset;
        step->size = spare->items[best].size;
        spare->items[best] = spare->items[--spare->count];
        return;
    }
    step->offset = program->register_bytes;
    program->register_bytes += step->size;
}

/* How many leading inputs may be the same memory as the step's output. */
static int inputs_it_may_overwrite(const lm_step *step) {
    if (step->kind != LM_STEP_COMPUTE)
        return 0;
    const lm_op op = step->node->recipe.op;
    return lm_is_map(op) ? 3 : lm_adds_in_place(op) && step->inputs[0] != step->inputs[1];
}

static void assign_registers(lm_program *program) {
    const int count = (int)program->steps.count;
    lm_step *steps = program->steps.items;
    for (int index = 0; index < count; index++)
        for (int i = 0; i < 3; i++)
            if (steps[index].inputs[i] >= 0)
                steps[steps[index].inputs[i]].last_reader = index;
    spare_registers spare = {.count = 0};
    program->register_bytes = 0;
    for (int first = 0, past; first < count; first = past) { /* a chain's steps all run at once */
        const bool chained = steps[first].chain >= 0;
        past = chained ? program->chains.items[steps[first].chain].past : first + 1;
        for (int i = 0; !chained && i < inputs_it_may_overwrite(&steps[first]); i++)
            if (!(steps[first].by_run >> i & 1))
                free_input(program, first, i, &spare);
        for (int index = first; index < past; index++)
            if (lm_needs_register(&steps[index]))
                give_register(program, &steps[index], &spare);
        for (int index = first; index < past; index++)
            for (int i = 0; i < 3; i++)
                free_input(program, index, i, &spare);
    }
}

/* The rows that a tile needs, so that a transposed input is read by whole cache lines; or 0. */
static int64_t rows_for_transposing(const lm_program *program) {
    int64_t rows = 0, widest = 1;
    for (const lm_step *step = program->steps.items;
         step < program->steps.items + program->steps.count; step++) {
        widest = lm_max(widest, step->width);
        const lm_layout *layout =
            step->kind == LM_STEP_GATHER ? &program->layouts.items[step->layout] : NULL;
        if (layout && layout->strides[1] == 1)
            rows = lm_max(rows,
                          lm_divide_up(TRANSPOSED_RUNS * layout->sizes[0], lm_max(step->width, 1)));
    }
    return lm_min(lm_min(rows, LARGEST_TRANSPOSED / widest), program->rows);
}

/* Half a tile must still be long beside the cost of starting its steps. */
static bool can_halve(const lm_program *program, int64_t least_rows) {
    const int64_t half = program->tile_rows / 2;
    int64_t widest = 0;
    for (size_t i = 0; i < program->steps.count; i++)
        widest = lm_max(widest, program->steps.items[i].width);
    if (program->tile_rows % 2 || half < least_rows)
        return false;
    return (half >= LEAST_NARROW_TILE && half % 16 == 0) ||
           (least_rows == 0 && half >= LEAST_WIDE_ROWS && half * widest >= LEAST_WIDE_TILE);
}

/* In elements. Each new tile breaks the processor's stride. One chain reads its inputs only once,
 * so its tile need fit no cache, and may be all that a thread takes at a time. */
static int64_t largest_chained_tile(const lm_program *program, int64_t elements) {
    enum { SHARED = 1 << 15, ALONE = 1 << 18, LEAST_TILES = 32 };
    return lm_is_one_chain(program) ? lm_max(SHARED, lm_min(elements / LEAST_TILES, ALONE))
                                    : SHARED;
}

void lm_assign_registers(lm_program *program) {
    const int64_t least_rows = rows_for_transposing(program);
    program->tile_rows = lm_max(program->tile_rows, least_rows);
    assign_registers(program);
    int64_t widest = 0;
    for (size_t i = 0; i < program->chains.count; i++)
        widest = lm_max(widest, program->chains.items[i].width);
    for (size_t i = 0; i < program->steps.count; i++)
        if (program->steps.items[i].census_size)
            widest = lm_max(widest, program->steps.items[program->steps.items[i].inputs[0]].width);
    const int64_t largest = largest_chained_tile(program, widest * program->rows);
    while (widest > 0 && 2 * widest * program->tile_rows <= largest &&
           2 * program->register_bytes <= MOST_REGISTER_BYTES &&
           program->tile_rows < program->rows) {
        program->tile_rows *= 2; /* chains and censuses are slow to start, and need few registers */
        assign_registers(program);
    }
    while (program->register_bytes > MOST_REGISTER_BYTES && can_halve(program, least_rows)) {
        program->tile_rows /= 2;
        assign_registers(program);
    }
}
