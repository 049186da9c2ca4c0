/* Conversions of float16 and bfloat16, on every bit pattern. */
#include "kernels/kernels.h"

#include "testing.h"

#include <math.h>

enum { PATTERNS = 1 << 16, SIGN = 1 << 15 };

typedef struct format {
    lumet_dtype dtype;
    int fraction_bits, bias;
} format;

static const format formats[] = {{LUMET_FLOAT16, 10, 15}, {LUMET_BFLOAT16, 7, 127}};

static int infinity_of(format f) {
    return (2 * f.bias + 1) << f.fraction_bits;
}

/* By IEEE 754's definition, as if the exponents went on past the greatest. */
static double unbounded_value(format f, int bits) {
    const int exponent = (bits & ~SIGN) >> f.fraction_bits, one = 1 << f.fraction_bits;
    const double size = ldexp((bits & (one - 1)) + (exponent ? one : 0),
                              (exponent ? exponent : 1) - f.bias - f.fraction_bits);
    return bits & SIGN ? -size : size;
}

static void assert_is_value(format f, int bits, double actual) {
    const int magnitude = bits & ~SIGN;
    if (magnitude > infinity_of(f)) {
        assert_true(isnan(actual));
        return;
    }
    const double expected = unbounded_value(f, bits) * (magnitude == infinity_of(f) ? INFINITY : 1);
    assert_memory_equal(&actual, &expected, sizeof actual);
}

static void widening_is_exact(void **state LM_UNUSED) {
    static uint16_t halves[PATTERNS];
    static float singles[PATTERNS];
    static double doubles[PATTERNS];
    for (int bits = 0; bits < PATTERNS; bits++)
        halves[bits] = (uint16_t)bits;
    for (size_t i = 0; i < LM_LENGTH(formats); i++) {
        lm_choose_kernels()->convert[formats[i].dtype][LUMET_FLOAT32](PATTERNS, halves, singles);
        lm_choose_kernels()->convert[formats[i].dtype][LUMET_FLOAT64](PATTERNS, halves, doubles);
        for (int bits = 0; bits < PATTERNS; bits++) {
            assert_is_value(formats[i], bits, singles[bits]);
            assert_is_value(formats[i], bits, doubles[bits]);
        }
    }
}

static void assert_narrows_around(format f, int bits) {
    const double value = unbounded_value(f, bits), next = unbounded_value(f, bits + 1);
    const double half_way = (value + next) / 2;
    const double doubles[] = {value, nextafter(half_way, value), half_way,
                              nextafter(half_way, next)};
    const float singles[] = {(float)value, nextafterf((float)half_way, (float)value),
                             (float)half_way, nextafterf((float)half_way, (float)next)};
    const uint16_t expected[] = {(uint16_t)bits, (uint16_t)bits, (uint16_t)(bits + (bits & 1)),
                                 (uint16_t)(bits + 1)};
    uint16_t actual[LM_LENGTH(expected)];
    lm_choose_kernels()->convert[LUMET_FLOAT64][f.dtype](LM_LENGTH(actual), doubles, actual);
    assert_memory_equal(actual, expected, sizeof actual);
    lm_choose_kernels()->convert[LUMET_FLOAT32][f.dtype](LM_LENGTH(actual), singles, actual);
    assert_memory_equal(actual, expected, sizeof actual);
}

static void narrowing_rounds_once_to_nearest_even(void **state LM_UNUSED) {
    for (size_t i = 0; i < LM_LENGTH(formats); i++) {
        for (int bits = 0; bits < infinity_of(formats[i]); bits++) {
            assert_narrows_around(formats[i], bits);
            assert_narrows_around(formats[i], bits | SIGN);
        }
        const double extremes[] = {1e300, -INFINITY, 1e-300, NAN};
        uint16_t actual[LM_LENGTH(extremes)];
        lm_choose_kernels()->convert[LUMET_FLOAT64][formats[i].dtype](LM_LENGTH(actual), extremes,
                                                                      actual);
        assert_int_equal(actual[0], infinity_of(formats[i]));
        assert_int_equal(actual[1], infinity_of(formats[i]) | SIGN);
        assert_int_equal(actual[2], 0);
        assert_true((actual[3] & ~SIGN) > infinity_of(formats[i]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(widening_is_exact),
        cmocka_unit_test(narrowing_rounds_once_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
