/* Updates through the C API, beside the same work compiled by hand. */
#include "bench.h"

#include "base/threads.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE = 16 << 20, CHUNKS = 256, SMALL = 32 };

static const char squared_error[] =
    "return function(y_true, y_pred) return (y_pred - y_true) ^ 2 end";

typedef struct pairs {
    const float *a, *b;
    int threads;
    lm_task *chunk;
    double totals[CHUNKS];
} pairs;

#ifdef __x86_64__
#define WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

/* The least that any program can do: load every byte once, with the widest vectors and prefetch. */
WIDEST_VECTORS static void read_chunk(void *job, int64_t chunk, int worker LM_UNUSED) {
    typedef uint64_t words __attribute__((vector_size(32)));
    pairs *data = job;
    words seen = {0}, line[4];
    for (int64_t i = chunk * (LARGE / CHUNKS); i < (chunk + 1) * (LARGE / CHUNKS); i += 16) {
        __builtin_prefetch(data->a + i + 512);
        __builtin_prefetch(data->b + i + 512);
        for (int64_t k = 0; k < 4; k++)
            memcpy(&line[k], (k < 2 ? data->a : data->b) + i + k % 2 * 8, sizeof *line);
        seen |= (line[0] | line[1]) | (line[2] | line[3]);
    }
    data->totals[chunk] = (double)(seen[0] | seen[1] | seen[2] | seen[3]);
}

WIDEST_VECTORS static void square_chunk(void *job, int64_t chunk, int worker LM_UNUSED) {
    pairs *data = job;
    double sums[32] = {0};
    for (int64_t i = chunk * (LARGE / CHUNKS); i < (chunk + 1) * (LARGE / CHUNKS); i += 32)
        for (int k = 0; k < 32; k++)
            sums[k] += (data->b[i + k] - data->a[i + k]) * (data->b[i + k] - data->a[i + k]);
    data->totals[chunk] = 0;
    for (int k = 0; k < 32; k++)
        data->totals[chunk] += sums[k];
}

static void run_by_hand(void *job) {
    lm_parallel_for(((pairs *)job)->threads, CHUNKS, ((pairs *)job)->chunk, job);
}

static lumet_view vector_of(const void *data, lumet_dtype dtype, const int64_t *count) {
    return (lumet_view){(void *)data, dtype, 1, count, NULL};
}

static void bench_large(lumet_engine *engine, const float *a, const float *b) {
    const int64_t count = LARGE;
    updating lumet = prepare_updates(engine, squared_error, vector_of(a, LUMET_FLOAT32, &count),
                                     vector_of(b, LUMET_FLOAT32, &count), 1);
    pairs reading = {a, b, lumet_threads(engine), read_chunk},
          by_hand = {a, b, lumet_threads(engine), square_chunk};
    contestant field[] = {{run_updates, &lumet}, {run_by_hand, &reading}, {run_by_hand, &by_hand}};
    race(field, 3, 41);
    double total = 0;
    for (int i = 0; i < CHUNKS; i++)
        total += by_hand.totals[i];
    require_close("squared error", result_of(&lumet), total / LARGE, 1e-12);
    report("(y_pred - y_true) ^ 2 over 16M float32 pairs", field[0].seconds * 1e3, "ms", 0);
    report("  over the time to read them", field[0].seconds / field[1].seconds, "x", 1.5);
    report("  over the same loop in C", field[0].seconds / field[2].seconds, "x", 0);
}

static void bench_small(lumet_engine *engine, const float *a, const float *b) {
    const int64_t count = SMALL;
    double total = 0;
    for (int i = 0; i < SMALL; i++)
        total += (b[i] - a[i]) * (b[i] - a[i]);
    const char *const scripts[] = {squared_error, "mse"}, *const titles[] = {
                                                              "a 32-row update of the same script",
                                                              "a 32-row update of mse"};
    for (int i = 0; i < 2; i++) {
        updating lumet = prepare_updates(engine, scripts[i], vector_of(a, LUMET_FLOAT32, &count),
                                         vector_of(b, LUMET_FLOAT32, &count), 50000);
        contestant alone = {run_updates, &lumet};
        race(&alone, 1, 15);
        require_close(titles[i], result_of(&lumet), total / SMALL, 1e-12);
        report(titles[i], alone.seconds / (double)lumet.updates * 1e6, "us", 1.5);
    }
}

static void bench_growth(lumet_engine *engine) {
    const int64_t count = SMALL;
    int64_t labels[SMALL];
    for (int i = 0; i < SMALL; i++)
        labels[i] = i % 4;
    const lumet_view view = vector_of(labels, LUMET_INT64, &count);
    updating few = prepare_updates(engine, LUMET_EXAMPLES "/zero_labels.lua", view, view, 10000),
             many = few;
    many.updates *= 10;
    contestant field[] = {{run_updates, &few}, {run_updates, &many}};
    race(field, 2, 9);
    require_close("zero_labels.lua", result_of(&many), (double)many.updates * SMALL / 4, 0);
    report("zero_labels.lua, 10,000 batches of 32", field[0].seconds * 1e3, "ms", 0);
    report("  ten times the batches, over that", field[1].seconds / field[0].seconds, "x", 13);
}

static void bench_endurance(lumet_engine *engine, const float *a, const float *b) {
    const int64_t count = SMALL;
    updating work = prepare_updates(engine, "rmse", vector_of(a, LUMET_FLOAT32, &count),
                                    vector_of(b, LUMET_FLOAT32, &count), 100000);
    run_updates(&work);
    const double before = (double)mallinfo2().uordblks;
    work.updates = 10000000;
    run_updates(&work);
    report("memory in use after 10M more updates of rmse, less before",
           ((double)mallinfo2().uordblks - before) / 1e6, "MB", 0.5);
}

void bench_updates(lumet_engine *engine) {
    float *a = random_floats(LARGE, 1), *b = random_floats(LARGE, 2);
    bench_large(engine, a, b);
    bench_small(engine, a, b);
    bench_growth(engine);
    bench_endurance(engine, a, b);
    free(a);
    free(b);
}
