/* Decimals must give strtod's bits, whichever way they are worked out. */
#include "io/text/cell.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void check(const char *text) {
    const lm_cell cell = lm_parse_cell(text);
    const double wanted = strtod(text, NULL);
    if (cell.kind == LM_CELL_TEXT || cell.real != wanted || !signbit(cell.real) != !signbit(wanted))
        fail_msg("%s gave %a, not %a", text, cell.real, wanted);
}

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 32;
}

static void reads_random_decimals_as_strtod_does(void **state LM_UNUSED) {
    char text[80];
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        const uint64_t bits = next_random(&seed), digits = bits >> next_random(&seed) % 64;
        const int exponent = (int)(next_random(&seed) % 70) - 35;
        snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, exponent);
        check(text);
        snprintf(text, sizeof text, "-%.*f", 1 + i % 24, ldexp((double)bits, exponent - 64));
        check(text);
    }
}

/* Halfway between two floats, and the least step to either side. */
static void breaks_ties_as_strtod_does(void **state LM_UNUSED) {
    char text[80];
    uint64_t seed = 2;
    for (int i = 0; i < 30000; i++) {
        uint64_t digits = next_random(&seed) >> 10 | UINT64_C(1) << 53 | 1;
        const int places = i % 4;
        for (int place = 0; place < places; place++)
            digits *= 5;
        for (uint64_t near = digits - 1; near <= digits + 1; near++) {
            snprintf(text, sizeof text, "%" PRIu64 "e-%d", near, places);
            check(text);
        }
    }
}

static void reads_the_extremes(void **state LM_UNUSED) {
    static const char *const texts[] = {"-0.0",
                                        "0e-27",
                                        "0e999999999999",
                                        "1e400",
                                        "1e-400",
                                        "4.9e-324",
                                        "1.7976931348623157e308",
                                        ".5",
                                        "5.",
                                        "+1E+2",
                                        "9223372036854775808",
                                        "18446744073709551616",
                                        "0.000000000000000000000000000000001",
                                        "0000000000000000000000001.5",
                                        "9007199254740993.0000000000000000000000001"};
    for (size_t i = 0; i < LM_LENGTH(texts); i++)
        check(texts[i]);
    assert_true(lm_parse_cell("-9223372036854775808").integer == INT64_MIN);
    assert_true(lm_parse_cell("9223372036854775807").integer == INT64_MAX);
}

static void takes_near_misses_for_text(void **state LM_UNUSED) {
    static const char *const texts[] = {"-", ".", "e5", "1e", "1e+", "1.2.3", "0x10", "1 2", "--1"};
    for (size_t i = 0; i < LM_LENGTH(texts); i++)
        assert_int_equal(lm_parse_cell(texts[i]).kind, LM_CELL_TEXT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_random_decimals_as_strtod_does),
        cmocka_unit_test(breaks_ties_as_strtod_does),
        cmocka_unit_test(reads_the_extremes),
        cmocka_unit_test(takes_near_misses_for_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
