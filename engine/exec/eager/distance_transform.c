/* The Euclidean distance transform. It works in place, axis by axis, and has no gradient. */
#include "exec/eager/eager.h"

#include "graph/build.h"
#include "kernels/numerical/distance_transform.h"

#include <math.h>

/* Neighbouring lines share cache lines, so one task takes several. */
enum { LEAST_LINES = 16, TASK_ELEMENTS = 1 << 14 };

typedef struct sweep {
    double *squares;
    int64_t lines, lines_in_task, extent, inner;
    double spacing;
    lm_parabola *scratch;
    lm_workers *workers;
} sweep;

static void sweep_lines(void *data, int64_t task, int worker) {
    const sweep *job = data;
    if (lm_must_stop(job->workers))
        return;
    const int64_t past = lm_min((task + 1) * job->lines_in_task, job->lines);
    for (int64_t line = task * job->lines_in_task; line < past; line++)
        lm_spread_distances(job->extent, job->inner, job->spacing,
                            job->squares + line / job->inner * job->inner * job->extent +
                                line % job->inner,
                            job->scratch + worker * job->extent);
}

lm_tensor *lm_distance_transform(lm_context *context, lm_tensor *x, const double *spacing) {
    const int rank = x->view.rank;
    const lm_tensor *mask = lm_dense(context, lm_cast(context, x, LUMET_BOOL), LUMET_BOOL);
    lm_tensor *squares = mask ? lm_empty(context, LUMET_FLOAT64, rank, x->dims) : NULL;
    if (!squares)
        return NULL;
    lm_workers workers = lm_workers_of(context);
    sweep job = {.squares = squares->view.data, .workers = &workers};
    for (int64_t i = 0; i < x->count; i++)
        job.squares[i] = ((const uint8_t *)mask->view.data)[i] ? INFINITY : 0;
    for (int axis = 0; x->count > 0 && axis < rank; axis++) {
        if (spacing[axis] == 0)
            continue;
        job.spacing = spacing[axis];
        job.extent = x->dims[axis];
        job.inner = lm_product(x->dims, axis + 1, rank);
        job.lines = x->count / job.extent;
        job.lines_in_task = lm_max(LEAST_LINES, TASK_ELEMENTS / job.extent);
        const int64_t tasks = (job.lines - 1) / job.lines_in_task + 1,
                      threads = lm_min(workers.threads, tasks);
        const lm_tensor *room = lm_empty(context, LUMET_UINT8, 3,
                                         (int64_t[]){threads, job.extent, sizeof(lm_parabola)});
        if (!room)
            return NULL;
        job.scratch = room->view.data;
        lm_parallel_for((int)threads, tasks, sweep_lines, &job);
    }
    return workers.stopped ? NULL : LM_MAP(context, sqrt, squares);
}
