#include "float_error.h"
#include "testing.h"

static void they_are_within_one_unit_in_the_last_place(void **state LM_UNUSED) {
    const uint64_t steps[] = {4099, 1 << 22}; /* the second meets zeros, infinities and -1 */
    for (size_t i = 0; i < LM_LENGTH(steps); i++) {
        assert_true(worst_error(LM_OP_exp, exp, steps[i]) <= 1);
        assert_true(worst_error(LM_OP_log, log, steps[i]) <= 1);
        assert_true(worst_error(LM_OP_log1p, log1p, steps[i]) <= 1);
    }
}

static void the_logarithms_are_too_where_their_terms_cancel(void **state LM_UNUSED) {
    const float centres[] = {-0.625f, -0.25f, 0.375f, 0.5f};
    for (size_t i = 0; i < LM_LENGTH(centres); i++) {
        uint32_t bits;
        memcpy(&bits, &centres[i], sizeof bits);
        const uint32_t first = bits - (1 << 15), last = bits + (1 << 15);
        assert_true(worst_error_between(LM_OP_log, log, first, last, 1) <= 1);
        assert_true(worst_error_between(LM_OP_log1p, log1p, first, last, 1) <= 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_within_one_unit_in_the_last_place),
        cmocka_unit_test(the_logarithms_are_too_where_their_terms_cancel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
