/* The host's locale and floating-point mode change nothing, and are left as they were. */
#include "hosting.h"

#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1 << 21 };

static void flush_to_zero(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)1 << 24));
#else
    skip();
#endif
}

static bool flushes(void) {
    volatile float least = FLT_MIN, half = least / 2;
    return half == 0;
}

static int restore_modes(void **state UNUSED) {
    setlocale(LC_ALL, "C");
    return fesetenv(FE_DFL_ENV);
}

static void subnormal_numbers_count_on_every_thread(void **state UNUSED) {
    static float zeros[ROWS], tiny[ROWS];
    const int64_t rows = ROWS;
    for (int i = 0; i < ROWS; i++)
        tiny[i] = 0x1p-140F;
    flush_to_zero();
    lumet_engine *engine = lumet_open(&(lumet_config){sizeof(lumet_config), .threads = 3});
    lumet_metric *mae;
    assert_ok(lumet_metric_load(engine, "mae", &mae));
    for (int i = 0; i < 5; i++)
        assert_ok(lumet_metric_update(mae, BATCH({"y_true", {zeros, LUMET_FLOAT32, 1, &rows}},
                                                 {"y_pred", {tiny, LUMET_FLOAT32, 1, &rows}})));
    assert_true(result_of(mae) == 0x1p-140);
    assert_true(flushes());
    lumet_close(engine);
}

static void rounding_is_to_nearest_and_nothing_traps(void **state UNUSED) {
    fesetround(FE_UPWARD);
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
    lumet_engine *engine = lumet_open(NULL);
    lumet_metric *third;
    assert_ok(lumet_metric_load_expression(
        engine, "y_true / 3 + (y_true / 0):isnan() + (0.3 - 3 / 10)", &third));
    assert_ok(lumet_metric_update(third, BATCH(VECTOR("y_true", 1))));
    assert_true(result_of(third) == 0x1.5555555555555p-2);
    assert_int_equal(lumet_metric_load(engine, "unheard_of", &third), LUMET_EUSAGE);
    assert_int_equal(fegetround(), FE_UPWARD);
    lumet_close(engine);
}

static bool succeeds(const char *command) {
    return system(command) == 0; /* NOLINT(cert-env33-c) */
}

static void hear(void *heard, int is_warning UNUSED, const char *text) {
    sprintf(heard, "%s and %.1f", text, 0.5);
}

static void a_decimal_comma_is_only_the_hosts(void **state UNUSED) {
    char folder[] = "/tmp/lumet-locale-XXXXXX", command[200], heard[100];
    assert_non_null(mkdtemp(folder));
    sprintf(command, "localedef -i de_DE -f ISO-8859-1 %s/comma", folder);
    setenv("LOCPATH", folder, 1);
    const bool has_comma = succeeds(command) && setlocale(LC_ALL, "comma");
    sprintf(command, "rm -r %s", folder);
    assert_true(succeeds(command));
    if (!has_comma)
        skip();
    lumet_engine *engine =
        lumet_open(&(lumet_config){sizeof(lumet_config), .on_message = hear, .user = heard});
    lumet_metric *metric;
    assert_ok(lumet_metric_load_source(engine, "steps.lua(steps={1,5})",
                                       "return { options = { steps = {} },"
                                       "update = function(self, y) print(y[0], tonumber('2,5'))"
                                       "  return y * #self.options.steps end }",
                                       &metric));
    assert_ok(lumet_metric_update(metric, BATCH(VECTOR("y_true", 1.5))));
    assert_string_equal(heard, "1.5\tnil and 0,5");
    assert_near(result_of(metric), 3);
    assert_string_equal(localeconv()->decimal_point, ",");
    lumet_close(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(subnormal_numbers_count_on_every_thread, restore_modes),
        cmocka_unit_test_teardown(rounding_is_to_nearest_and_nothing_traps, restore_modes),
        cmocka_unit_test_teardown(a_decimal_comma_is_only_the_hosts, restore_modes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
