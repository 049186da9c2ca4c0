/* The instructions that run otherwise when a tile lies column by column; see column_tiles.c. */
#include "exec/pass.h"

#include <string.h>

static void move_columns(lm_transfer transfer, const lm_layout *layout, int64_t size, char *strided,
                         int64_t row, int64_t rows, char *dense) {
    lm_layout down = {(int)lm_max(layout->rank - 1, 2), {1, 1}};
    for (int axis = 1; axis < layout->rank; axis++)
        down.sizes[axis - 1] = layout->sizes[axis], down.strides[axis - 1] = layout->strides[axis];
    const int64_t bytes = rows * size;
    /* Where the next tile starts; there are more streams than hardware follows. */
    uintptr_t next = 0;
    for (int64_t axis = 0, left = row + rows; axis < down.rank; left /= down.sizes[axis++])
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): each of its axes has a size */
        next += (uintptr_t)(left % down.sizes[axis] * down.strides[axis] * size);
    for (int64_t column = 0; column < layout->sizes[0]; column++, dense += bytes) {
        char *const top = strided + column * layout->strides[0] * size;
        for (int64_t at = 0; down.strides[0] == 1 && at < bytes; at += LM_CACHE_LINE)
            lm_prefetch_to(LM_SECOND_CACHE, (uintptr_t)top + next + (uintptr_t)at);
        lm_move(transfer, &down, size, top, row, rows, dense);
    }
}

/* An operand with one value for each row serves every column. */
static void map_columns(const lm_instruction *map, lm_map_kernel *kernel, int64_t rows,
                        lm_work *work) {
    const int64_t bytes = rows * lm_dtype_size(map->dtype);
    for (int64_t column = 0; column < map->width; column++) {
        kernel(rows, work->in, map->uniform, (char *)work->out + column * bytes, &work->ahead);
        for (int i = 0; i < 3 && map->operands[i] >= 0; i++)
            if (!((map->uniform | map->by_run) >> i & 1))
                work->in[i] = (const char *)work->in[i] + bytes;
    }
}

/* The tile is one slab, and its rows are the inner axis. */
static void run_across(const lm_kernels *kernels, const lm_instruction *instruction, int64_t rows,
                       lm_work *work) {
    lm_operation across = instruction->operation;
    across.parameters.along.inner = rows;
    across.count = rows * instruction->width;
    across.slabs = work->slabs = across.op == LM_OP_IOTA ? across.count : 1;
    work->first_slab = 0;
    lm_run_block(kernels, &across, work);
}

bool lm_run_by_columns(const lm_pass *pass, int index, int64_t row, int64_t rows, lm_work *work) {
    const lm_instruction *instruction = &pass->program.instructions.items[index];
    const lm_layout *layouts = pass->program.layouts.items;
    const lm_bound *bound = &pass->bindings[index];
    const int64_t size = lm_dtype_size(instruction->dtype);
    if (lm_has_one_column(&pass->program, instruction))
        return false;
    switch (instruction->opcode) {
    case LM_READ_STRIDED:
        move_columns(LM_GATHER, &layouts[instruction->layout], size, bound->in, row, rows,
                     work->out);
        return true;
    case LM_WRITE_STRIDED:
        move_columns(LM_SCATTER, &layouts[instruction->layout], size, bound->out, row, rows,
                     (char *)work->in[0]);
        return true;
    case LM_REPEAT:
        for (int64_t column = 0; column < instruction->width; column++)
            memcpy((char *)work->out + column * rows * size, work->in[0], (size_t)(rows * size));
        return true;
    case LM_COMPUTE:
        if (instruction->by_run)
            map_columns(instruction, pass->schedule.slots[index].kernel, rows, work);
        else if (!lm_is_elementwise(instruction))
            run_across(pass->context->kernels, instruction, rows, work);
        return instruction->by_run || !lm_is_elementwise(instruction);
    default: return false;
    }
}
