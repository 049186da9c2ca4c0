/* usage: lumet_bench PROGRAM SCRATCH_FOLDER [GROUP]. Exits with 1 if a target is missed. */
#include "bench.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROUNDS = 64, MOST_CONTESTANTS = 4 };

static int missed;

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void race(contestant *contestants, int count, int rounds) {
    double times[MOST_CONTESTANTS][MOST_ROUNDS];
    for (int round = -1; round < rounds; round++) { /* the first only warms up */
        for (int i = 0; i < count; i++) {
            const double start = lm_now();
            contestants[i].run(contestants[i].argument);
            times[i][round < 0 ? 0 : round] = lm_now() - start;
        }
    }
    for (int i = 0; i < count; i++) {
        qsort(times[i], (size_t)rounds, sizeof(double), ascending);
        contestants[i].seconds = times[i][rounds / 2];
    }
}

void report(const char *what, double figure, const char *unit, double at_most) {
    printf("%-62s %9.2f %-5s", what, figure, unit);
    if (at_most > 0)
        printf(" target %g: %s", at_most, figure <= at_most ? "met" : "MISSED");
    missed += at_most > 0 && !(figure <= at_most);
    putchar('\n');
    fflush(stdout);
}

void require_close(const char *what, double got, double wanted, double tolerance) {
    if (!(fabs(got - wanted) <= tolerance * fabs(wanted))) {
        fprintf(stderr, "%s: lumet gave %.17g, not %.17g\n", what, got, wanted);
        exit(2);
    }
}

void require_ok(lumet_engine *engine, lumet_status status) {
    if (status != LUMET_OK) {
        fprintf(stderr, "%s\n", lumet_last_error(engine));
        exit(2);
    }
}

float *random_floats(int64_t count, unsigned seed) {
    float *values = malloc((size_t)count * sizeof *values);
    if (!values)
        abort();
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)rand_r(&seed) / (float)RAND_MAX;
    return values;
}

updating prepare_updates(lumet_engine *engine, const char *script, lumet_view y_true,
                         lumet_view y_pred, int64_t updates) {
    updating work = {engine, NULL, {{"y_true", y_true}, {"y_pred", y_pred}}, updates};
    require_ok(engine, strstr(script, "return ")
                           ? lumet_metric_load_source(engine, "user.lua", script, &work.metric)
                           : lumet_metric_load(engine, script, &work.metric));
    return work;
}

void run_updates(void *argument) {
    const updating *work = argument;
    require_ok(work->engine, lumet_metric_reset(work->metric));
    for (int64_t i = 0; i < work->updates; i++)
        require_ok(work->engine, lumet_metric_update(work->metric, work->inputs, 2));
}

double result_of(const updating *work) {
    const lumet_value *result;
    require_ok(work->engine, lumet_metric_result(work->metric, &result));
    return *(const double *)result->array.data;
}

static bool is_chosen(const char *only, const char *group) {
    return !only || strcmp(only, group) == 0;
}

int main(int argc, char **argv) {
    lumet_engine *engine = argc >= 3 ? lumet_open(NULL) : NULL;
    if (!engine)
        return 2;
    const char *only = argv[3];
    printf("lumet %s, %s, %d threads\n", lumet_version(), lumet_instruction_set(engine),
           lumet_threads(engine));
    if (is_chosen(only, "files")) /* first, since a child's peak memory starts at its parent's */
        bench_files(argv[1], argv[2]);
    if (is_chosen(only, "updates"))
        bench_updates(engine);
    if (is_chosen(only, "losses"))
        bench_losses();
    if (is_chosen(only, "luajit"))
        bench_luajit(argv[2]);
    if (only && is_chosen(only, "accuracy")) /* it takes minutes */
        bench_accuracy();
    lumet_close(engine);
    return missed > 0;
}
