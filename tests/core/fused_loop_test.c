/* Seeded random programs give the same bits as fused loops as they do one operation at a time. */
#include "compile/plan.h"
#include "exec/evaluate.h"
#include "graph/build.h"
#include "graph/read.h"

#include "with_context.h"

#include <math.h>

enum { PROGRAMS = 150, MOST_OPERATIONS = 60, INPUTS = 6, RESULTS = 8, ELEMENTS = 9000 };

typedef struct trial {
    lm_context *context;
    uint64_t state;
    bool stepwise;
    lm_tensor *values[INPUTS + MOST_OPERATIONS];
    int count;
    lm_request results[RESULTS];
} trial;

/* A few values are extreme enough for the slow paths of exp and log. */
static lm_tensor *noise(trial *run, lumet_dtype dtype, int64_t rows, int64_t columns) {
    static const double extremes[] = {0, -0.0, 1e-40, 1e35, -200, INFINITY, -INFINITY, NAN};
    lm_tensor *x = lm_empty(run->context, LUMET_FLOAT64, 2, (int64_t[]){rows, columns});
    for (int64_t i = 0; x && i < x->count; i++)
        ((double *)x->view.data)[i] = below(&run->state, 2000)
                                          ? below(&run->state, 64) / 16.0 - 0.5
                                          : extremes[below(&run->state, LM_LENGTH(extremes))];
    x = lm_cast(run->context, x, dtype);
    assert_true(lm_compute(run->context, x));
    return x;
}

static lm_tensor *made(const trial *run, lm_tensor *x) {
    assert_non_null(x);
    assert_true(!run->stepwise || lm_compute(run->context, x));
    return x;
}

static lm_tensor *operand(trial *run) {
    return run->values[below(&run->state, 2) ? run->count - 1 : below(&run->state, run->count)];
}

static lm_tensor *random_map(trial *run) {
    const lm_op op = (lm_op)below(&run->state, below(&run->state, 2) ? LM_MAP_COUNT : LM_OP_divide);
    lm_tensor *a = operand(run), *b = operand(run), *c = operand(run);
    return made(run, lm_map(run->context, op, a, b, c));
}

/* Counts of every axis, and sums of narrow rows. The order of other sums depends on the tiles. */
static lm_tensor *random_result(trial *run) {
    lm_tensor *x = operand(run), *y = operand(run);
    const int choice = below(&run->state, 4);
    if (choice == 0 || x->view.rank == 0)
        return x;
    if (choice > 1)
        x = made(run, lm_map(run->context, (lm_op)(LM_OP_eq + below(&run->state, 8)), x, y, NULL));
    return made(run, lm_reduce(run->context, LM_OP_SUM, x, choice == 3 ? 3 : 2, true));
}

static void run_program(trial *run) {
    static const int64_t widths[] = {3, 100, 1000, 2048, 2049, 2175, 3000, LM_NARROW_ROW};
    const int64_t columns = widths[below(&run->state, LM_LENGTH(widths))],
                  rows = ELEMENTS / columns;
    const lumet_dtype dtype = below(&run->state, 3) ? LUMET_FLOAT32 : LUMET_FLOAT64;
    run->values[0] = lm_number(run->context, 0.5);
    run->values[1] = lm_number(run->context, 2);
    run->values[2] = noise(run, dtype, rows, 1);
    run->values[3] = lm_flip(run->context, noise(run, LUMET_FLOAT32, rows, columns), 1);
    for (run->count = 4; run->count < INPUTS; run->count++)
        run->values[run->count] = noise(run, dtype, rows, columns);
    for (int left = below(&run->state, below(&run->state, 4) ? 12 : MOST_OPERATIONS); left > 0;
         left--) {
        lm_tensor *next = below(&run->state, 12) ? random_map(run) : random_result(run);
        run->values[run->count++] = next;
    }
    for (int i = 0; i < RESULTS; i++)
        run->results[i].tensor = random_result(run);
    assert_true(lm_evaluate(run->context, run->results, RESULTS));
}

static void fused_loops_change_no_bit(void **state) {
    lm_context *context = *state;
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        trial fused = {context, seed, false}, stepwise = {context, seed, true};
        run_program(&fused);
        run_program(&stepwise);
        for (int i = 0; i < RESULTS; i++) {
            const lm_tensor *found = fused.results[i].tensor, *wanted = stepwise.results[i].tensor;
            for (int64_t at = 0; at < wanted->count; at++) {
                const double a = lm_read_real(context, found, at),
                             b = lm_read_real(context, wanted, at);
                if (isnan(b) ? !isnan(a) : a != b || !signbit(a) != !signbit(b))
                    fail_msg("seed %d, result %d, element %d: %a, not %a", (int)seed, i, (int)at, a,
                             b);
            }
        }
        lm_drain(context, 0);
    }
}

/* Row r holds r, r + 1, r + 2 and so on. The rows are so long that tiles straddle them. */
static void long_rows_keep_their_own_totals(void **state) {
    enum { ROWS = 7, COLUMNS = 140001 };
    lm_context *context = *state;
    context->threads = 3;
    lm_tensor *x = lm_empty(context, LUMET_FLOAT32, 2, (int64_t[]){ROWS, COLUMNS});
    assert_non_null(x);
    for (int64_t row = 0; row < ROWS; row++)
        for (int64_t column = 0; column < COLUMNS; column++)
            ((float *)x->view.data)[row * COLUMNS + column] = (float)(row + column);
    lm_tensor *doubled = LM_MAP(context, add, x, x);
    const lm_request sums[] = {
        {lm_reduce(context, LM_OP_SUM, doubled, 2, false)},
        {lm_reduce(context, LM_OP_SUM, LM_MAP(context, gt, doubled, lm_number(context, 20)), 2,
                   false)},
        {lm_reduce(context, LM_OP_SUM, doubled, 3, false)}};
    assert_true(lm_evaluate(context, sums, LM_LENGTH(sums)));
    for (int row = 0; row < ROWS; row++) {
        assert_true(lm_read_real(context, sums[0].tensor, row) ==
                    COLUMNS * (2.0 * row + COLUMNS - 1));
        assert_true(lm_read_real(context, sums[1].tensor, row) == COLUMNS - (11 - row));
    }
    assert_true(lm_read_real(context, sums[2].tensor, 0) ==
                ROWS * COLUMNS * (ROWS - 1.0 + COLUMNS - 1));
}

/* An output this large is written past the caches, if it starts on a cache line. */
static void a_large_output_is_whole_at_any_alignment(void **state) {
    enum { COUNT = (4 << 20) + 77 };
    lm_context *context = *state;
    context->threads = 3;
    const int64_t shape[] = {COUNT};
    lm_tensor *x = lm_dense(context, lm_iota(context, 1, shape, 0), LUMET_FLOAT32),
              *room = lm_empty(context, LUMET_FLOAT32, 1, &(int64_t){COUNT + 2});
    assert_true(x && room);
    for (int offset = 0; offset < 2; offset++) {
        float *const out = (float *)room->view.data + offset;
        out[COUNT] = -1;
        lm_tensor *y = LM_MAP(context, add, LM_MAP(context, add, x, x), lm_number(context, offset));
        const lm_request requests[] = {
            {y, &(lumet_view){out, LUMET_FLOAT32, 1, shape, (int64_t[]){1}}},
            {lm_reduce(context, LM_OP_SUM, y, 1, false)}};
        assert_true(lm_evaluate(context, requests, LM_LENGTH(requests)));
        int64_t wrong = 0;
        for (int64_t i = 0; i < COUNT; i++)
            wrong += out[i] != (float)(2 * i + offset);
        assert_true(wrong == 0 && out[COUNT] == -1);
        assert_true(lm_read_real(context, requests[1].tensor, 0) == COUNT * (COUNT - 1.0 + offset));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_WITH_CONTEXT(fused_loops_change_no_bit),
        TEST_WITH_CONTEXT(a_large_output_is_whole_at_any_alignment),
        TEST_WITH_CONTEXT(long_rows_keep_their_own_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
