/* What the benchmarks share. Each prints its figures beside its target. */
#ifndef BENCH_H
#define BENCH_H

#include "lumet.h"

#include <stdbool.h>

typedef struct contestant {
    void (*run)(void *argument);
    void *argument;
    double seconds; /* the median of its rounds */
} contestant;

/* Times the contestants in turn, round after round, so that all meet the same machine. */
void race(contestant *contestants, int count, int rounds);

/* A target of 0 means that there is none. */
void report(const char *what, double figure, const char *unit, double at_most);

/* Stops the benchmark unless lumet's answer is right. */
void require_close(const char *what, double got, double wanted, double tolerance);
void require_ok(lumet_engine *engine, lumet_status status);

/* Uniform from 0 to 1. */
float *random_floats(int64_t count, unsigned seed);

typedef struct updating {
    lumet_engine *engine;
    lumet_metric *metric;
    lumet_input inputs[2];
    int64_t updates; /* in one run, after a reset */
} updating;

/* `script` is a stock name, a path, or source text. */
updating prepare_updates(lumet_engine *engine, const char *script, lumet_view y_true,
                         lumet_view y_pred, int64_t updates);
void run_updates(void *updating);
double result_of(const updating *work);

void bench_files(const char *program, const char *folder);
void bench_updates(lumet_engine *engine);
void bench_losses(void);
void bench_luajit(const char *folder);
void bench_accuracy(void);

#endif
