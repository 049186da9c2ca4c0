/* Chooses a pass's chunks and tiles, and gives each instruction its kernel and its register. */
#include "exec/pass.h"

#include "graph/rewrites.h"

enum {
    LEAST_CHUNK = 1 << 15, /* elements; less is not worth another thread's while */
    LONG_CHUNK = 1 << 18,  /* elements; by now, starting it costs little */
    AMPLE_CHUNKS = 64,
    MOST_CHUNKS = 256,
    MOST_PARTIAL_TOTALS = 1 << 18
};

/* The first cache must also hold this tile of the inputs, and the next. */
enum { MOST_REGISTER_BYTES = 12 << 10, LEAST_NARROW_TILE = 512 };

enum { LEAST_WIDE_ROWS = 4, LEAST_WIDE_TILE = 3072 };

enum { TRANSPOSED_RUNS = 16, LARGEST_TRANSPOSED = 1 << 15 };

/* Chunks depend on the program alone, and not on the number of threads. Once there are ample to
 * share, they grow longer before they grow in number. */
void lm_cut_into_chunks(lm_pass *pass) {
    const lm_program *program = &pass->program;
    const int64_t tile_rows = lm_usual_tile_rows(program),
                  most = lm_max(AMPLE_CHUNKS, lm_min(program->widest / LONG_CHUNK, MOST_CHUNKS));
    int64_t chunks = lm_min(program->widest / LEAST_CHUNK, most);
    for (size_t i = 0; i < program->instructions.count; i++) {
        const lm_operation *operation = &program->instructions.items[i].operation;
        if (program->instructions.items[i].opcode == LM_REDUCE)
            chunks = lm_min(chunks, lm_max(MOST_PARTIAL_TOTALS, operation->count) /
                                        operation->parameters.along.inner);
    }
    lm_schedule *schedule = &pass->schedule;
    schedule->tile_rows = tile_rows;
    schedule->chunk_rows =
        lm_divide_up(lm_divide_up(program->rows, lm_max(1, chunks)), tile_rows) * tile_rows;
    schedule->chunks = lm_divide_up(program->rows, schedule->chunk_rows);
}

/* Registers whose last reader has run. The newest is reused first: it is still in cache. */
typedef struct free_registers {
    struct {
        size_t offset, size;
    } items[32];
    int count;
} free_registers;

static void free_operand(const lm_pass *pass, int reader, int which, free_registers *unused) {
    const lm_instruction *const code = pass->program.instructions.items;
    const int index = code[reader].operands[which];
    lm_slot *slot = index >= 0 ? &pass->schedule.slots[index] : NULL;
    if (!slot || slot->last_reader != reader || !lm_needs_register(&code[index]) ||
        unused->count == LM_LENGTH(unused->items))
        return;
    slot->last_reader = -1;
    unused->items[unused->count].offset = slot->offset;
    unused->items[unused->count++].size = slot->size;
}

static void give_register(lm_schedule *schedule, const lm_instruction *instruction, lm_slot *slot,
                          free_registers *unused) {
    const int64_t bytes =
        schedule->tile_rows * instruction->width * lm_dtype_size(instruction->dtype);
    slot->size = (size_t)lm_divide_up(bytes, LM_CACHE_LINE) * LM_CACHE_LINE;
    int best = -1;
    for (int i = unused->count - 1; i >= 0; i--)
        if (unused->items[i].size >= slot->size && unused->items[i].size < 2 * slot->size &&
            (best < 0 || unused->items[i].size < unused->items[best].size))
            best = i;
    if (best >= 0) {
        slot->offset = unused->items[best].offset;
        slot->size = unused->items[best].size;
        unused->items[best] = unused->items[--unused->count];
        return;
    }
    slot->offset = schedule->register_bytes;
    schedule->register_bytes += slot->size;
}

/* How many leading operands may be the same memory as the instruction's own values. */
static int operands_it_may_overwrite(const lm_instruction *instruction) {
    if (instruction->opcode != LM_COMPUTE || instruction->group >= 0)
        return 0;
    const lm_op op = instruction->operation.op;
    return lm_is_map(op)
               ? 3
               : lm_adds_in_place(op) && instruction->operands[0] != instruction->operands[1];
}

static void assign_registers(lm_pass *pass) {
    const int count = (int)pass->program.instructions.count;
    const lm_instruction *const code = pass->program.instructions.items;
    lm_slot *const slots = pass->schedule.slots;
    for (int index = 0; index < count; index++)
        for (int i = 0; i < 3 && code[index].operands[i] >= 0; i++)
            slots[code[index].operands[i]].last_reader = index;
    free_registers unused = {.count = 0};
    pass->schedule.register_bytes = 0;
    for (int first = 0, past; first < count; first = past) { /* a group runs all at once */
        past =
            code[first].group >= 0 ? pass->program.groups.items[code[first].group].past : first + 1;
        for (int i = 0; i < operands_it_may_overwrite(&code[first]); i++)
            if (!(code[first].by_run >> i & 1))
                free_operand(pass, first, i, &unused);
        for (int index = first; index < past; index++)
            if (lm_needs_register(&code[index]))
                give_register(&pass->schedule, &code[index], &slots[index], &unused);
        for (int index = first; index < past; index++)
            for (int i = 0; i < 3; i++)
                free_operand(pass, index, i, &unused);
    }
}

static int64_t widest_instruction(const lm_program *program) {
    int64_t widest = 1;
    for (size_t i = 0; i < program->instructions.count; i++)
        widest = lm_max(widest, program->instructions.items[i].width);
    return widest;
}

/* The rows that a tile needs, so that a transposed input is read by whole cache lines; or 0. */
static int64_t rows_for_transposing(const lm_program *program) {
    int64_t rows = 0;
    for (size_t i = 0; i < program->instructions.count; i++) {
        const lm_instruction *read = &program->instructions.items[i];
        const lm_layout *layout =
            read->opcode == LM_READ_STRIDED ? &program->layouts.items[read->layout] : NULL;
        if (layout && layout->strides[1] == 1)
            rows = lm_max(rows,
                          lm_divide_up(TRANSPOSED_RUNS * layout->sizes[0], lm_max(read->width, 1)));
    }
    return lm_min(lm_min(rows, LARGEST_TRANSPOSED / widest_instruction(program)), program->rows);
}

/* Half a tile must still be long beside the cost of starting its instructions. */
static bool can_halve(const lm_pass *pass, int64_t least_rows) {
    const int64_t half = pass->schedule.tile_rows / 2;
    if (pass->schedule.tile_rows % 2 || half < least_rows || lm_multiplies_matrices(&pass->program))
        return false;
    return (half >= LEAST_NARROW_TILE && half % 16 == 0) ||
           (least_rows == 0 && half >= LEAST_WIDE_ROWS &&
            half * widest_instruction(&pass->program) >= LEAST_WIDE_TILE);
}

/* In elements. Each new tile breaks the processor's stride. One loop reads its inputs only once,
 * so its tile need fit no cache, and may be all that a thread takes at a time. */
static int64_t largest_grouped_tile(const lm_program *program, int64_t elements) {
    enum { SHARED = 1 << 15, ALONE = 1 << 18, LEAST_TILES = 32 };
    return lm_is_one_loop(program) ? lm_max(SHARED, lm_min(elements / LEAST_TILES, ALONE)) : SHARED;
}

static void size_tiles(lm_pass *pass) {
    const lm_program *program = &pass->program;
    lm_schedule *schedule = &pass->schedule;
    const int64_t least_rows =
        program->by_columns ? schedule->tile_rows : rows_for_transposing(program);
    schedule->tile_rows = lm_max(schedule->tile_rows, least_rows);
    assign_registers(pass);
    int64_t widest = 0;
    for (size_t i = 0; i < program->groups.count; i++)
        widest = lm_max(widest, program->groups.items[i].width);
    const int64_t largest = largest_grouped_tile(program, widest * program->rows);
    while (widest > 0 && 2 * widest * schedule->tile_rows <= largest &&
           2 * schedule->register_bytes <= MOST_REGISTER_BYTES &&
           schedule->tile_rows < program->rows) {
        schedule->tile_rows *= 2; /* groups are slow to start, and need few registers */
        assign_registers(pass);
    }
    while (schedule->register_bytes > MOST_REGISTER_BYTES && can_halve(pass, least_rows)) {
        schedule->tile_rows /= 2;
        assign_registers(pass);
    }
}

void lm_schedule_tiles(lm_pass *pass) {
    const lm_program *program = &pass->program;
    lm_schedule *schedule = &pass->schedule;
    for (size_t i = 0; i < program->instructions.count; i++) {
        const lm_operation *operation = &program->instructions.items[i].operation;
        if (lm_is_elementwise(&program->instructions.items[i])) {
            schedule->slots[i].kernel =
                pass->context->kernels->lanes[operation->reads_as[0]].map[operation->op];
        } else if (program->instructions.items[i].opcode == LM_COMPUTE) {
            schedule->slots[i].slabs = operation->slabs / program->rows;
            schedule->scratch_bytes = (size_t)lm_max((int64_t)schedule->scratch_bytes,
                                                     (int64_t)lm_block_scratch(operation));
        }
    }
    for (size_t i = 0; i < program->groups.count; i++)
        if (program->groups.items[i].kind == LM_FUSED_LOOP)
            lm_link_loop(pass, (int)i);
    size_tiles(pass);
    if (LM_IS_ON(pass->context, prefetching))
        lm_spread_prefetching(pass);
}
