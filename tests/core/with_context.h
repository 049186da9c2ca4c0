/* Gives a test a context of its own, and fails it if any of that context's memory is left over. */
#ifndef WITH_CONTEXT_H
#define WITH_CONTEXT_H

#include "state/lifetime.h"

#include "testing.h"

static inline int open_context(void **state) {
    static lm_context context;
    lm_context_open(&context);
    *state = &context;
    return 0;
}

static inline int close_context(void **state) {
    lm_context *context = *state;
    lm_context_close(context);
    return context->heap.used != 0;
}

#define TEST_WITH_CONTEXT(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)

#endif
