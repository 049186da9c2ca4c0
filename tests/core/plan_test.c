/* Totals of one input share a stage, and so a reading of it, unless one needs another. */
#include "compile/plan.h"
#include "graph/build.h"

#include "with_context.h"

static lm_tensor *sum_of(lm_context *context, lm_tensor *x) {
    return lm_reduce(context, LM_OP_SUM, x, lm_all_axes(x), false);
}

/* How many stages read the input when `plain` and `derived` are asked for together. */
static int readings_for(lm_context *context, lm_tensor *plain, lm_tensor *derived) {
    const lm_request requests[] = {{.tensor = plain}, {.tensor = derived}};
    lm_sink_list sinks = {0};
    assert_true(lm_plan(context, requests, LM_LENGTH(requests), &sinks));
    unsigned stages = 0;
    for (size_t i = 0; i < sinks.count; i++) {
        stages |= (unsigned)(sinks.items[i].kind == LM_SINK_STREAM) << sinks.items[i].stage;
        lm_release(context, sinks.items[i].node);
    }
    LM_LIST_FREE(&context->heap, sinks);
    return __builtin_popcount(stages);
}

static void a_total_joins_the_reading_that_another_needs(void **state) {
    lm_context *context = *state;
    lm_tensor *x = lm_empty(context, LUMET_FLOAT32, 1, &(int64_t){1 << 20});
    lm_tensor *plain = sum_of(context, LM_MAP(context, abs, x)), *total = sum_of(context, x);
    lm_tensor *centred = sum_of(context, LM_MAP(context, subtract, x, total));
    assert_int_equal(readings_for(context, plain, LM_MAP(context, square, total)), 1);
    assert_int_equal(readings_for(context, plain, centred), 2);
    assert_int_equal(readings_for(context, plain, LM_MAP(context, square, centred)), 2);
    lm_drain(context, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_WITH_CONTEXT(a_total_joins_the_reading_that_another_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
