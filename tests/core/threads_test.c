#include "base/threads.h"

#include "testing.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TASKS = 1000, THREADS = 4, SECONDS_BEFORE_GIVING_UP = 120 };

typedef struct tally {
    int threads;
    atomic_int runs[TASKS], in_use[THREADS];
    atomic_bool clashed;
} tally;

static void count_run(void *job, int64_t index, int worker) {
    tally *seen = job;
    if (worker >= seen->threads || seen->in_use[worker]++ != 0)
        seen->clashed = true;
    seen->runs[index]++;
    seen->in_use[worker % THREADS]--;
}

static bool runs_each_task_once(int threads, int count) {
    tally seen = {.threads = threads};
    lm_parallel_for(threads, count, count_run, &seen);
    for (int i = 0; i < TASKS; i++)
        if (seen.runs[i] != (i < count))
            return false;
    return !seen.clashed;
}

static void wait_for_all(void *arrived, int64_t index LM_UNUSED, int worker LM_UNUSED) {
    for (++*(atomic_int *)arrived; *(atomic_int *)arrived < THREADS;)
        sched_yield();
}

/* This returns only if every thread is really at work; otherwise the alarm ends the process. */
static void meet_on_all_threads(void) {
    atomic_int arrived = 0;
    alarm(SECONDS_BEFORE_GIVING_UP);
    lm_parallel_for(THREADS, THREADS, wait_for_all, &arrived);
    alarm(0);
}

static void each_task_runs_once_on_a_worker_of_its_own(void **state LM_UNUSED) {
    meet_on_all_threads();
    for (int threads = 1; threads <= THREADS; threads++)
        for (int count = 0; count <= TASKS; count += 1 + count)
            assert_true(runs_each_task_once(threads, count));
}

static void *post_many_jobs(void *ok) {
    for (int i = 0; i < 200; i++)
        *(bool *)ok &= runs_each_task_once(THREADS, TASKS);
    return NULL;
}

static void two_callers_share_the_pool(void **state LM_UNUSED) {
    bool ok[] = {true, true};
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, post_many_jobs, &ok[0]), 0);
    post_many_jobs(&ok[1]);
    pthread_join(other, NULL);
    assert_true(ok[0] && ok[1]);
}

static void both_sides_of_a_fork_have_threads(void **state LM_UNUSED) {
    meet_on_all_threads();
    const pid_t child = fork();
    assert_true(child >= 0);
    meet_on_all_threads();
    if (child == 0)
        _exit(!runs_each_task_once(THREADS, TASKS));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

typedef struct meeting {
    cpu_set_t allowed;
    atomic_int arrived, helpers_processor;
    atomic_bool confined;
} meeting;

static void compare_processors(void *job, int64_t index, int worker) {
    meeting *seen = job;
    wait_for_all(&seen->arrived, index, worker);
    if (worker == 0)
        return;
    cpu_set_t own;
    if (sched_getaffinity(0, sizeof own, &own) != 0 || !CPU_EQUAL(&own, &seen->allowed))
        seen->confined = true;
    seen->helpers_processor = sched_getcpu();
}

/* The caller follows the helpers from processor to processor, so that they have to move. */
static void helpers_keep_every_allowed_processor(void **state LM_UNUSED) {
    meeting seen = {0};
    assert_int_equal(sched_getaffinity(0, sizeof seen.allowed, &seen.allowed), 0);
    alarm(SECONDS_BEFORE_GIVING_UP);
    for (int i = 0; i < 50; i++) {
        seen.arrived = 0;
        lm_parallel_for(THREADS, THREADS, compare_processors, &seen);
        cpu_set_t followed;
        CPU_ZERO(&followed);
        CPU_SET((size_t)seen.helpers_processor, &followed);
        sched_setaffinity(0, sizeof followed, &followed);
    }
    alarm(0);
    assert_int_equal(sched_setaffinity(0, sizeof seen.allowed, &seen.allowed), 0);
    assert_false(seen.confined);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_on_a_worker_of_its_own),
        cmocka_unit_test(two_callers_share_the_pool),
        cmocka_unit_test(helpers_keep_every_allowed_processor),
        cmocka_unit_test(both_sides_of_a_fork_have_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
