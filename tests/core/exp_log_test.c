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

static double worst_of_float64(lm_op op, long double (*exact)(long double), double low,
                               double high) {
    enum { COUNT = 20011 };
    static double in[COUNT], out[COUNT];
    for (int i = 0; i < COUNT; i++)
        in[i] = low + (high - low) * i / (COUNT - 1);
    lm_choose_kernels()->lanes[LUMET_FLOAT64].map[op](COUNT, (const void *[]){in}, 0, out,
                                                      &(lm_ahead){0});
    double worst = 0;
    for (int i = 0; i < COUNT; i++) {
        const double near = fabs((double)exact(in[i]));
        worst = fmax(worst,
                     (double)(fabsl(out[i] - exact(in[i])) / (nextafter(near, INFINITY) - near)));
    }
    return worst;
}

static void those_of_float64_are_within_two(void **state LM_UNUSED) {
    double reach = 1e-300;
    while (reach < 1e300) {
        assert_true(worst_of_float64(LM_OP_exp, expl, -fmin(reach, 750), fmin(reach, 709)) <= 2);
        assert_true(worst_of_float64(LM_OP_log, logl, reach / 3, reach) <= 2);
        assert_true(worst_of_float64(LM_OP_log1p, log1pl, -fmin(reach, 0.9999), reach) <= 2);
        reach *= fabs(log10(reach)) < 3 ? 1.7 : 1e9;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_within_one_unit_in_the_last_place),
        cmocka_unit_test(those_of_float64_are_within_two),
        cmocka_unit_test(the_logarithms_are_too_where_their_terms_cancel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
