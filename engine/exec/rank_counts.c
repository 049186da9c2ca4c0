/* Runs a group that compile/rank_counts.c has made: one kernel counts what is below, equal to and
 * above each row's pivot, and each instruction's count follows from those. */
#include "exec/pass.h"

static void write_counts(const lm_operation *operation, const lm_rank_count *rows, int64_t count,
                         double *out) {
    const lm_op test = (lm_op)operation->parameters.along.flag;
    const int64_t for_below = test == LM_OP_lt || test == LM_OP_le,
                  for_above = test == LM_OP_gt || test == LM_OP_ge,
                  for_equal = test == LM_OP_ne ? -1 : test != LM_OP_lt && test != LM_OP_gt,
                  start = test == LM_OP_ne ? operation->parameters.along.extent : 0;
    for (int64_t i = 0; i < count; i++)
        out[i] = (double)(start + for_below * rows[i].below + for_equal * rows[i].equal +
                          for_above * rows[i].above);
}

static double count_of_self_test(const lm_operation *operation, const lm_rank_count *rows,
                                 int64_t count, int64_t extent) {
    int64_t nans = 0;
    for (int64_t i = 0; i < count; i++)
        nans += rows[i].nans;
    return (double)(operation->parameters.along.flag == LM_OP_eq ? count * extent - nans : nans);
}

void lm_run_rank_count(const lm_pass *pass, const lm_group *group, int64_t rows,
                       void *const *outputs, lm_work *work) {
    enum { AT_ONCE = 64 };
    const lm_instruction *const code = pass->program.instructions.items,
                                *leader = code + group->first;
    while (leader->opcode == LM_REDUCE)
        leader++;
    const int64_t extent = leader->operation.parameters.along.extent, slabs = rows * leader->width,
                  size = lm_dtype_size(group->lane);
    lm_rank_count found[AT_ONCE];
    for (int64_t done = 0; done < slabs; done += AT_ONCE) {
        const int64_t count = lm_min(AT_ONCE, slabs - done);
        pass->context->kernels->lanes[group->lane].rank_count(
            count, extent, (const char *)work->in[0] + done * extent * size,
            (const char *)work->in[1] + done * size, found, &work->ahead);
        for (int i = group->first; i < group->past; i++) {
            double *out = outputs[i];
            if (code[i].opcode == LM_REDUCE)
                *out += count_of_self_test(&code[i].operation, found, count, extent);
            else
                write_counts(&code[i].operation, found, count, out + done);
        }
    }
}
