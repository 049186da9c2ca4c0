#include "base/threads.h"

#include "base/heap.h"
#include "base/process.h"
#include "base/quota.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* Waking a sleeper takes about as long as a mid-sized batch, so threads first wait this many
 * yields (some tens of microseconds) for the next job. */
enum { PATIENCE = 200 };

/* Neighbouring tasks go to one thread, so that each finds what the last has fetched ahead. */
typedef struct share {
    _Alignas(LM_CACHE_LINE) _Atomic int64_t next;
    int64_t past;
} share;

typedef struct job {
    lm_task *task;
    void *argument;
    int seats, seated; /* how many threads may work on it, and have joined */
    share *shares;     /* one for each seat */
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, finished;
    job *open;   /* the job that helpers may still join */
    bool busy;   /* a job has the pool, open or not */
    int started; /* helper threads */
    atomic_uint jobs_posted;
    atomic_int working, callers_processor;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER};

/* A thread that has done its own share helps with the others'. */
static void work_on(job *work, int worker) {
    for (int i = 0; i < work->seats; i++) {
        share *tasks = &work->shares[(worker + i) % work->seats];
        for (int64_t index; tasks->next < tasks->past && (index = tasks->next++) < tasks->past;)
            work->task(work->argument, index, worker);
    }
}

static int this_processor(void) {
#ifdef CPU_COUNT
    return sched_getcpu();
#else
    return -1;
#endif
}

/* If the other processors look busy, as they do just after another library's parallel loop, Linux
 * wakes a helper on the caller's own, and may leave the two to take turns there. */
static void leave_processor(int taken LM_UNUSED) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (taken < 0 || taken != this_processor() || sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)taken, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
#endif
}

static void wait_for_job(unsigned seen) {
    for (int i = 0; i < PATIENCE && pool.jobs_posted == seen; i++)
        sched_yield();
    if (pool.jobs_posted != seen)
        return;
    pthread_mutex_lock(&pool.lock);
    while (pool.jobs_posted == seen)
        pthread_cond_wait(&pool.posted, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

static void *help(void *unused LM_UNUSED) {
    lm_use_standard_modes(&(lm_modes){0}); /* a thread starts with the modes of its maker */
    for (unsigned seen = 0;;) {
        wait_for_job(seen);
        leave_processor(pool.callers_processor);
        pthread_mutex_lock(&pool.lock);
        seen = pool.jobs_posted;
        job *work = pool.open;
        if (work && work->seated < work->seats) {
            const int worker = work->seated++;
            pool.working++;
            pthread_mutex_unlock(&pool.lock);
            work_on(work, worker);
            pthread_mutex_lock(&pool.lock);
            if (--pool.working == 0)
                pthread_cond_signal(&pool.finished);
        }
        pthread_mutex_unlock(&pool.lock);
    }
    return NULL;
}

/* Only the forking thread lives on in a child, so the pool starts afresh there. */
static void forget_helpers(void) {
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.posted, NULL);
    pthread_cond_init(&pool.finished, NULL);
    pool.open = NULL;
    pool.busy = false;
    pool.started = 0;
    pool.working = 0;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_helpers);
}

static void start_helpers(int wanted) {
    sigset_t all, before; /* helpers inherit a full mask: signals are the host's business */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.started < wanted; pool.started++) {
        if (pthread_create(&thread, NULL, help, NULL) != 0)
            break;
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool post(job *work) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&pool.lock);
    const bool idle = !pool.busy;
    if (idle) {
        if (pool.started < work->seats - 1)
            start_helpers(work->seats - 1);
        pool.busy = true;
        pool.open = work;
        pool.callers_processor = this_processor();
        pool.jobs_posted++;
        pthread_cond_broadcast(&pool.posted);
    }
    pthread_mutex_unlock(&pool.lock);
    return idle;
}

static void wait_for_helpers(void) {
    for (int i = 0; i < PATIENCE && pool.working > 0; i++)
        sched_yield();
    pthread_mutex_lock(&pool.lock);
    pool.open = NULL;
    while (pool.working > 0)
        pthread_cond_wait(&pool.finished, &pool.lock);
    pool.busy = false;
    pthread_mutex_unlock(&pool.lock);
}

void lm_parallel_for(int threads, int64_t count, lm_task *task, void *argument) {
    share shares[LM_MAX_THREADS];
    job work = {task, argument, (int)lm_min(lm_max(threads, 1), count), .seated = 1,
                .shares = shares};
    for (int i = 0; i < work.seats; i++) {
        atomic_init(&shares[i].next, count * i / work.seats);
        shares[i].past = count * (i + 1) / work.seats;
    }
    const bool shared = work.seats > 1 && post(&work);
    work_on(&work, 0);
    if (shared)
        wait_for_helpers();
}

static long allowed_processors(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
}

/* The files are read once, since Python opens an engine for each metric. */
static int processors_in_quota(void) {
    static atomic_int known;
    if (known == 0)
        known =
            (int)ceil(fmin(lm_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"), LM_MAX_THREADS));
    return known;
}

int lm_default_threads(void) {
    const char *setting = getenv("LUMET_THREADS");
    int64_t count = setting ? strtol(setting, NULL, 10) : 0;
    if (count < 1)
        count = lm_min(allowed_processors(), processors_in_quota());
    return (int)lm_max(1, lm_min(count, LM_MAX_THREADS));
}
