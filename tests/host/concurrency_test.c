#include "hosting.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8, ROWS = 1 << 19, UPDATES = 6 };

static float labels[ROWS], scores[ROWS];

static lumet_engine *open_with_threads(void) {
    return lumet_open(&(lumet_config){sizeof(lumet_config), .threads = 3});
}

static bool updates(lumet_metric *metric) {
    const int64_t rows = ROWS;
    const lumet_input batch[] = {{"y_true", {labels, LUMET_FLOAT32, 1, &rows}},
                                 {"y_pred", {scores, LUMET_FLOAT32, 1, &rows}}};
    return lumet_metric_update(metric, batch, 2) == LUMET_OK;
}

/* Of every four rows, the scores are 0, 1/4, 1/2 and 3/4, and the labels 0, 1, 0 and 1. */
static const struct {
    const char *name;
    double result;
} expected[] = {{"mae", 0.375}, {"roc_auc", 0.75}, {"recall", 0.5}, {"max_error", 0.75}};

static void *run_an_engine(void *argument) {
    int *which = argument;
    lumet_engine *engine = open_with_threads();
    lumet_metric *metric;
    bool ok = lumet_metric_load(engine, expected[*which].name, &metric) == LUMET_OK;
    for (int i = 0; ok && i < UPDATES; i++)
        ok = updates(metric);
    *which = ok && result_of(metric) == expected[*which].result;
    lumet_close(engine);
    return NULL;
}

static void engines_run_on_eight_threads_at_once(void **state UNUSED) {
    pthread_t threads[THREADS];
    int jobs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = i % 4;
        assert_int_equal(pthread_create(&threads[i], NULL, run_an_engine, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_true(jobs[i]);
}

static void a_forked_child_goes_on_updating(void **state UNUSED) {
#ifdef __SANITIZE_THREAD__
    skip(); /* it cannot follow a child that starts threads */
#endif
    lumet_engine *engine = open_with_threads();
    lumet_metric *count;
    assert_ok(lumet_metric_load(engine, LUMET_EXAMPLES "/zero_count.lua", &count));
    assert_true(updates(count));
    const pid_t child = fork();
    const bool right = updates(count) && result_of(count) == ROWS;
    if (child == 0)
        _exit(!right);
    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_true(right && ending == 0);
    lumet_close(engine);
}

static pthread_barrier_t meeting;

static void wait_for_fork(void *user UNUSED, int is_warning UNUSED, const char *text UNUSED) {
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

static void *update_once(void *metric) {
    return updates(metric) ? metric : NULL;
}

static void a_child_is_refused_only_the_engine_that_was_busy(void **state UNUSED) {
    lumet_engine *idle = lumet_open(&(lumet_config){sizeof(lumet_config), .threads = 1}),
                 *busy =
                     lumet_open(&(lumet_config){sizeof(lumet_config), .on_message = wait_for_fork});
    lumet_metric *mae, *paused;
    assert_ok(lumet_metric_load(idle, "mae", &mae));
    assert_ok(lumet_metric_load_expression(busy, "y_true, print('paused')", &paused));
    pthread_t thread;
    pthread_barrier_init(&meeting, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, update_once, paused), 0);
    pthread_barrier_wait(&meeting);
    const pid_t child = fork();
    if (child == 0) {
        const bool refused = !updates(paused) && strstr(lumet_last_error(busy), "forked");
        lumet_metric_free(paused);
        lumet_close(busy);
        _exit(!(refused && updates(mae) && result_of(mae) == expected[0].result));
    }
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
    assert_true(result_of(paused) == 0.5);
    lumet_close(idle);
    lumet_close(busy);
}

int main(void) {
    for (int i = 0; i < ROWS; i++)
        labels[i] = (float)(i % 2), scores[i] = (float)(i % 4) / 4;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(engines_run_on_eight_threads_at_once),
        cmocka_unit_test(a_forked_child_goes_on_updating),
        cmocka_unit_test(a_child_is_refused_only_the_engine_that_was_busy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
