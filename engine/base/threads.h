/* The process's one pool of worker threads. They start on first use, and again after a fork. */
#ifndef LM_THREADS_H
#define LM_THREADS_H

#include "base/compiler.h"

#include <pthread.h>
#include <stdatomic.h>

enum { LM_MAX_THREADS = 256 };

/* `worker` is below the thread count given, and no two running tasks have the same one. */
typedef void lm_task(void *job, int64_t index, int worker);

/* Runs task(job, i, ...) for each i in [0, count) and returns when all have ended. The caller works
 * too, and alone if the pool is busy with another engine's job or cannot start threads. */
void lm_parallel_for(int threads, int64_t count, lm_task *task, void *job);

/* The threads that one job may use, and the means to cut it short. Its results are then of no use.
 */
typedef struct lm_workers {
    int threads;
    bool (*must_stop)(void *owner); /* may be NULL; only the `caller` thread asks it */
    void *owner;
    pthread_t caller;
    atomic_bool stopped;
} lm_workers;

static inline bool lm_must_stop(lm_workers *workers) {
    if (workers->must_stop && pthread_equal(workers->caller, pthread_self()) &&
        workers->must_stop(workers->owner))
        workers->stopped = true;
    return workers->stopped;
}

/* LUMET_THREADS if it is set, else the processors that this process may run on, but no more than
 * its CPU quota, rounded up. */
int lm_default_threads(void);

#endif
