/* Linear assignment. The costs decide whether there is an answer, so it is computed at once. */
#include "exec/eager/eager.h"

#include "graph/build.h"
#include "kernels/numerical/assignment.h"

#include <math.h>

typedef struct problems {
    int64_t n, m; /* the shorter side first */
    bool is_transposed;
    const double *costs;
    int64_t *rows, *columns;
    lm_assignment_column *scratch;
    lm_workers *workers;
    atomic_bool failed;
} problems;

static void assign_one(void *data, int64_t index, int worker) {
    enum { BETWEEN_LOOKS = 64 };
    problems *job = data;
    lm_assignment_column *found = job->scratch + worker * job->m;
    if (job->failed || (index % BETWEEN_LOOKS == 0 && lm_must_stop(job->workers)) ||
        !lm_assign_block(job->n, job->m, job->costs + index * job->n * job->m, found,
                         job->workers)) {
        job->failed = true;
        return;
    }
    for (int64_t j = 0, pairs = 0; j < job->m; j++) {
        if (found[j].row < 0)
            continue;
        const int64_t at = index * job->n + (job->is_transposed ? pairs++ : found[j].row);
        job->rows[at] = job->is_transposed ? j : found[j].row;
        job->columns[at] = job->is_transposed ? found[j].row : j;
    }
}

lm_tensor *lm_linear_assignment(lm_context *context, lm_tensor *costs) {
    const int last = costs->view.rank - 1;
    if (last < 1)
        return LM_REFUSE(context, LUMET_ESHAPE, "a matrix of costs is needed, not shape %s",
                         LM_SHAPE_TEXT(costs->view));
    lm_workers workers = lm_workers_of(context);
    problems job = {.n = lm_min(costs->dims[last - 1], costs->dims[last]),
                    .m = lm_max(costs->dims[last - 1], costs->dims[last]),
                    .is_transposed = costs->dims[last - 1] > costs->dims[last],
                    .workers = &workers};
    lm_shape shape = {last + 1, {2}};
    for (int axis = 0; axis < last; axis++)
        shape.sizes[axis + 1] = axis < last - 1 ? costs->dims[axis] : job.n;
    lm_tensor *pairs = lm_empty(context, LUMET_INT64, shape.rank, shape.sizes);
    if (!pairs || pairs->count == 0)
        return pairs;

    enum { LEAST_FOR_THREADS = 1 << 12 };
    const int64_t count = pairs->count / 2 / job.n,
                  threads = costs->count < LEAST_FOR_THREADS ? 1 : lm_min(workers.threads, count);
    const lm_tensor *room = lm_empty(context, LUMET_UINT8, 3,
                                     (int64_t[]){threads, job.m, sizeof(lm_assignment_column)});
    costs = room ? lm_detach(context, costs) : NULL;
    if (costs && job.is_transposed)
        costs = lm_swap_last_axes(context, costs);
    if (!costs || !(costs = lm_dense(context, costs, LUMET_FLOAT64)))
        return NULL;
    job.costs = costs->view.data;
    for (int64_t i = 0; i < costs->count; i++)
        if (!(job.costs[i] > -INFINITY))
            return LM_REFUSE(context, LUMET_EVALUE,
                             "a cost is NaN or minus infinity; to forbid a pair, give it infinity");
    job.rows = pairs->view.data;
    job.columns = job.rows + pairs->count / 2;
    job.scratch = room->view.data;
    lm_parallel_for((int)threads, count, assign_one, &job);
    if (workers.stopped)
        return NULL;
    return job.failed ? LM_REFUSE(context, LUMET_EVALUE, "every assignment has an infinite cost")
                      : pairs;
}
