/* What fusing promises: no full-size temporary, and the same bits on any number of threads. */
#include "exec/evaluate.h"
#include "graph/build.h"

#include "with_context.h"

#include <math.h>

enum { ROWS = 20011, COLUMNS = 101, EXPRESSIONS = 7 };

static lm_tensor *noise(lm_context *context, double frequency) {
    lm_tensor *x = lm_empty(context, LUMET_FLOAT32, 2, (int64_t[]){ROWS, COLUMNS});
    for (int64_t i = 0; x && i < x->count; i++)
        ((float *)x->view.data)[i] = (float)sin((double)i * frequency);
    return x;
}

/* Reductions of an expression that is as large as `a` and `b`. */
static lm_tensor *expression(lm_context *context, int which, lm_tensor *a, lm_tensor *b) {
    lm_tensor *error =
        LM_MAP(context, square, LM_MAP(context, subtract, a, lm_flip(context, b, 0)));
    switch (which) {
    case 0: return lm_mean(context, error, 3, false);
    case 1: return lm_mean(context, error, 1, false);
    case 2: return lm_mean(context, error, 2, false);
    case 3: return lm_logsumexp(context, error, 3, false);
    case 4:
        return lm_find_extreme(context, LM_OP_ARGMAX, lm_reshape(context, error, 1, &a->count), 0,
                               true);
    case 5: /* the mean of each column goes back into every row */
        error = LM_MAP(context, subtract, error, lm_mean(context, error, 1, true));
        return lm_mean(context, LM_MAP(context, abs, error), 3, false);
    default:
        error = LM_MAP(context, multiply, a, lm_log_softmax(context, error, 1));
        return lm_mean(context, error, 3, false);
    }
}

static void no_temporary_is_full_size(void **state) {
    lm_context *context = *state;
    context->threads = 4;
    lm_tensor *a = noise(context, 1.1), *b = noise(context, 2.3);
    const size_t mark = context->temporaries.count, inputs = context->heap.used;
    for (int which = 0; which < EXPRESSIONS; which++) {
        context->heap.peak = 0;
        assert_true(lm_compute(context, expression(context, which, a, b)));
        assert_in_range(context->heap.peak, inputs + 1, inputs + ROWS * COLUMNS / 2);
        lm_drain(context, mark);
    }
}

static void the_thread_count_changes_no_bit(void **state) {
    lm_context *context = *state;
    lm_tensor *a = noise(context, 1.1), *b = noise(context, 2.3);
    const size_t mark = context->temporaries.count;
    for (int which = 0; which < EXPRESSIONS; which++) {
        const lm_tensor *alone = NULL;
        for (context->threads = 1; context->threads < 9; context->threads += context->threads + 1) {
            /* A new view of `a`, or the earlier result would simply be found again. */
            lm_tensor *result = expression(context, which, lm_watch(context, a), b);
            assert_true(lm_compute(context, result));
            assert_ptr_not_equal(result, alone);
            alone = alone ? alone : result;
            assert_memory_equal(result->view.data, alone->view.data,
                                (size_t)result->count * sizeof(double));
        }
        lm_drain(context, mark);
    }
}

/* A base that only the addition reads may be made in the result's memory, and no other may. */
static void adding_to_a_base_leaves_it_for_its_other_readers(void **state) {
    lm_context *context = *state;
    lm_tensor *a = noise(context, 1.1), *out = noise(context, 2.3);
    lm_tensor *places = lm_full(context, LUMET_INT64, 2, (int64_t[]){ROWS, 1}, 7);
    const float *values = a->view.data;
    for (size_t wanted = 1; wanted <= 2; wanted++) {
        lm_tensor *x = lm_watch(context, a), *base = LM_MAP(context, negative, x);
        lm_tensor *terms = LM_MAP(context, abs, lm_slice(context, x, 1, 0, 1));
        lm_tensor *added = lm_add_gathered(context, base, terms, places, 1);
        lm_tensor *change = LM_MAP(context, subtract, added, base);
        const lm_request requests[] = {{added, &out->view}, {change, NULL}};
        assert_true(lm_evaluate(context, requests, wanted) && lm_compute(context, added));
        assert_true(lm_compute(context, change));
        int64_t wrong = 0;
        for (int64_t i = 0; i < a->count; i++) {
            const float term = i % COLUMNS == 7 ? fabsf(values[i - 7]) : 0;
            wrong += ((float *)out->view.data)[i] != term - values[i];
            wrong += ((float *)added->view.data)[i] != term - values[i];
            wrong += ((float *)change->view.data)[i] != term - values[i] + values[i];
        }
        assert_int_equal(wrong, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_WITH_CONTEXT(no_temporary_is_full_size),
        TEST_WITH_CONTEXT(the_thread_count_changes_no_bit),
        TEST_WITH_CONTEXT(adding_to_a_base_leaves_it_for_its_other_readers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
