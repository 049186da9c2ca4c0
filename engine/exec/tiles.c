/* Runs a program on one tile. A workspace holds where each instruction's values are, then the
 * registers, and then the kernels' scratch. */
#include "exec/pass.h"

#include "base/clock.h"
#include "exec/fold.h"

#include <string.h>

static size_t whole_lines(size_t bytes) {
    return (bytes + LM_CACHE_LINE - 1) / LM_CACHE_LINE * LM_CACHE_LINE;
}

static size_t table_bytes(const lm_pass *pass) {
    return whole_lines((pass->program.instructions.count + 1) * sizeof(void *));
}

size_t lm_workspace_bytes(const lm_pass *pass) {
    return table_bytes(pass) + pass->schedule.register_bytes +
           whole_lines(pass->schedule.scratch_bytes);
}

/* Adds `count` elements from `position` on: part of a line, whole lines, or whole slabs at a time.
 */
static void reduce(const lm_pass *pass, int index, int64_t chunk, int64_t position, int64_t count,
                   lm_work *work) {
    const lm_kernels *kernels = pass->context->kernels;
    const lm_operation *operation = &pass->program.instructions.items[index].operation;
    const int64_t extent = operation->parameters.along.extent,
                  inner = operation->parameters.along.inner, slab_size = extent * inner;
    if (operation->count == 1 || lm_is_summary(operation->op)) { /* these need no dividing */
        work->out = lm_totals_of(pass, index, chunk, 0);
        lm_add_to_fold(kernels, operation, (lm_block){1, count, 1, 1}, work);
        return;
    }
    while (count > 0) {
        const int64_t within = position % slab_size, column = within % inner;
        lm_block part = {1, 1, 1, lm_min(count, inner - column)};
        if (within == 0 && count >= slab_size)
            part = (lm_block){count / slab_size, extent, 1, inner};
        else if (part.inner == inner)
            part.extent = lm_min(count, slab_size - within) / inner;
        work->out = lm_totals_of(pass, index, chunk, position / slab_size) +
                    column * lm_dtype_size(operation->computed_as);
        lm_add_to_fold(kernels, operation, part, work);
        const int64_t used = part.slabs * part.extent * part.inner;
        for (int i = 0; i < lm_ops[operation->op].arity; i++)
            if (!(operation->whole >> i & 1))
                work->in[i] =
                    (const char *)work->in[i] + used * lm_dtype_size(operation->reads_as[i]);
        position += used;
        count -= used;
    }
}

/* An elementwise instruction, some of whose operands have one value for each run of elements. */
static void map_by_run(const lm_instruction *map, lm_map_kernel *kernel, int64_t count,
                       lm_work *work) {
    const int64_t size = lm_dtype_size(map->dtype);
    for (int64_t done = 0; done < count; done += map->run) {
        kernel(map->run, work->in, map->uniform | map->by_run, work->out, &work->ahead);
        work->out = (char *)work->out + map->run * size;
        for (int i = 0; i < 3 && map->operands[i] >= 0; i++)
            work->in[i] = (const char *)work->in[i] + size * (map->by_run >> i & 1    ? 1
                                                              : map->uniform >> i & 1 ? 0
                                                                                      : map->run);
        for (int i = 0; i < LM_STREAMS; i++)
            work->ahead.at[i] +=
                work->ahead.step[i] * (uintptr_t)(map->run * size / LM_BYTES_PER_FETCH);
    }
}

/* Field by field: copying a struct that has just been written stalls the processor. */
LM_INLINE void set_operands(lm_work *work, const lm_pass *pass, int index, void *const *values,
                            int64_t row) {
    const lm_slot *slot = &pass->schedule.slots[index];
    for (int i = 0; i < 3; i++)
        work->in[i] = values[pass->program.instructions.items[index].operands[i]];
    for (int i = 0; i < LM_STREAMS; i++) {
        work->ahead.at[i] = slot->ahead.at[i] + (uintptr_t)row * slot->ahead_per_row[i];
        work->ahead.step[i] = slot->ahead.step[i];
    }
}

/* Runs a fused loop on `count` elements from `position` on, with a call for each run. */
static void run_loop(const lm_pass *pass, int group, int64_t chunk, int64_t position, int64_t count,
                     void *const *values, lm_work *work) {
    const lm_group *loop = &pass->program.groups.items[group];
    const lm_linked_loop *linked = &pass->schedule.loops[group];
    const int64_t run = loop->run ? loop->run : INT64_MAX, size = lm_dtype_size(loop->lane);
    const int operand_count = linked->code.operand_count;
    void *data[LM_MOST_OPERANDS];
    int64_t per_run[LM_MOST_OPERANDS];
    for (int i = 0; i < operand_count; i++) {
        const int index = linked->sources[i];
        const lm_instruction *source = &pass->program.instructions.items[index];
        const bool is_one = source->opcode == LM_READ_SCALAR || source->count == 1;
        data[i] = source->opcode == LM_REDUCE
                      ? lm_totals_of(pass, index, chunk, is_one ? 0 : position / run)
                      : values[index];
        per_run[i] = is_one ? 0 : lm_dtype_size(source->dtype);
    }
    for (int64_t part = run - position % run; count > 0; count -= part, part = run) {
        part = lm_min(part, count);
        linked->kernels->run(&linked->code, part, data, work->scratch, &work->ahead);
        for (int i = 0; i < operand_count; i++)
            data[i] =
                (char *)data[i] +
                (linked->code.operand_kinds[i] <= LM_OPERAND_OUTPUT ? part * size : per_run[i]);
    }
}

/* A group runs once its last instruction has a place for its values. */
static void join_group(const lm_pass *pass, int index, int64_t chunk, int64_t row, int64_t rows,
                       void **values, lm_work *work) {
    const lm_instruction *instruction = &pass->program.instructions.items[index];
    const lm_group *group = &pass->program.groups.items[instruction->group];
    if (group->kind == LM_RANK_COUNT && instruction->opcode == LM_REDUCE)
        values[index] = lm_totals_of(pass, index, chunk, 0);
    else if (group->kind == LM_FUSED_LOOP && instruction->opcode == LM_COMPUTE &&
             !lm_is_elementwise(instruction)) /* totals start from 0 */
        memset(values[index], 0, (size_t)(rows * instruction->width) * sizeof(double));
    if (index + 1 < group->past)
        return;
    set_operands(work, pass, group->kind == LM_FUSED_LOOP ? group->first : index, values, row);
    if (group->kind == LM_FUSED_LOOP)
        run_loop(pass, instruction->group, chunk, row * group->width, rows * group->width, values,
                 work);
    else
        lm_run_rank_count(pass, group, rows, values, work);
}

void lm_run_tile(const lm_pass *pass, int64_t chunk, int64_t row, int64_t rows, char *workspace,
                 double *seconds) {
    const lm_program *program = &pass->program;
    const lm_instruction *const code = program->instructions.items;
    const lm_kernels *kernels = pass->context->kernels;
    void **values = (void **)workspace + 1;
    values[-1] = NULL; /* for an operand that an instruction lacks */
    char *registers = workspace + table_bytes(pass);
    double since = seconds ? lm_now() : 0;
    lm_work work;
    work.scratch = registers + pass->schedule.register_bytes;
    work.workers = pass->workers;
    for (int index = 0; index < (int)program->instructions.count; index++) {
        const lm_instruction *instruction = &code[index];
        const lm_bound *bound = &pass->bindings[index];
        const lm_slot *slot = &pass->schedule.slots[index];
        const int first = instruction->operands[0];
        const int64_t start = row * instruction->width, count = rows * instruction->width,
                      size = lm_dtype_size(instruction->dtype);
        void *out = values[index] =
            lm_is_dense_output(instruction) ? bound->out + start * size : registers + slot->offset;
        if (instruction->group >= 0) {
            join_group(pass, index, chunk, row, rows, values, &work);
            continue;
        }
        if (program->by_columns) {
            set_operands(&work, pass, index, values, row);
            work.out = out;
            if (lm_run_by_columns(pass, index, row, rows, &work))
                continue;
        }
        switch (instruction->opcode) {
        case LM_READ_WHOLE: values[index] = bound->in; break;
        case LM_READ_SCALAR: values[index] = (void *)&bound->scalar; break;
        case LM_READ_DENSE: values[index] = bound->in + start * size; break;
        case LM_READ_STRIDED:
            lm_gather_with(lm_transposer_for(kernels, size),
                           &program->layouts.items[instruction->layout], size, bound->in, start,
                           count, out);
            break;
        case LM_CONVERT:
            kernels->convert[code[first].dtype][instruction->dtype](count, values[first], out);
            break;
        case LM_REPEAT:
            kernels->lanes[instruction->dtype].reduce->repeat(count / instruction->run,
                                                              instruction->run, values[first], out);
            break;
        case LM_COMPUTE:
            set_operands(&work, pass, index, values, row);
            work.out = out;
            if (instruction->by_run) {
                map_by_run(instruction, slot->kernel, count, &work);
            } else if (slot->kernel) {
                slot->kernel(count, work.in, instruction->uniform, out, &work.ahead);
            } else {
                work.first_slab = row * slot->slabs, work.slabs = rows * slot->slabs;
                work.window = lm_has_window(instruction->operation.op)
                                  ? &program->layouts.items[instruction->layout]
                                  : NULL;
                lm_run_block(kernels, &instruction->operation, &work);
                if (pass->workers->stopped)
                    return;
            }
            break;
        case LM_WRITE_STRIDED:
            lm_move(LM_SCATTER, &program->layouts.items[instruction->layout], size, bound->out,
                    start, count, values[first]);
            break;
        case LM_REDUCE:
            set_operands(&work, pass, index, values, row);
            reduce(pass, index, chunk, row * code[first].width, rows * code[first].width, &work);
            break;
        }
        if (seconds && instruction->opcode > LM_READ_DENSE) {
            const double now = lm_now();
            seconds[index] += now - since;
            since = now;
        }
    }
}
