/* The range kernel, with one odd value at each place of rows of each length. */
#include "kernels/kernels.h"

#include "testing.h"

#include <math.h>

enum { LONGEST = 150 };

typedef struct trial {
    lm_range range;
    double odd;
    bool is_within;
} trial;

static bool within(lumet_dtype lane, int64_t count, const double *values, lm_range range) {
    const lm_kernels *kernels = lm_choose_kernels();
    void *converted = test_malloc((size_t)(count * lm_dtype_size(lane)));
    kernels->convert[LUMET_FLOAT64][lane](count, values, converted);
    const bool verdict = kernels->lanes[lane].within(count, converted, range);
    test_free(converted);
    return verdict;
}

static void try_everywhere(lumet_dtype lane, trial each) {
    double values[LONGEST];
    for (int count = 1; count <= LONGEST; count += 1 + count / 40) {
        for (int place = 0; place < count; place++) {
            for (int i = 0; i < count; i++)
                values[i] = i == place ? each.odd : 2 + i % 3;
            assert_int_equal(within(lane, count, values, each.range), each.is_within);
        }
    }
}

static void the_ends_belong_to_a_range(void **state LM_UNUSED) {
    static const trial trials[] = {{{1, 9, true}, 1, true},       {{1, 9, true}, 9, true},
                                   {{1, 9, true}, 0, false},      {{1, 9}, 10, false},
                                   {{1, INFINITY}, 0x1p62, true}, {{-INFINITY, 9}, -0x1p62, true},
                                   {{1, INFINITY}, -1, false},    {{0, 9}, 0x1p32, false}};
    for (size_t i = 0; i < LM_LENGTH(trials); i++) {
        try_everywhere(LUMET_FLOAT32, trials[i]);
        try_everywhere(LUMET_FLOAT64, trials[i]);
        try_everywhere(LUMET_INT64, trials[i]);
    }
}

static void nan_is_in_no_range_and_a_fraction_in_no_whole_one(void **state LM_UNUSED) {
    static const trial trials[] = {{{-INFINITY, INFINITY}, NAN, false},
                                   {{-INFINITY, INFINITY}, -INFINITY, true},
                                   {{0, 9}, NAN, false},
                                   {{0, 9}, 2.5, true},
                                   {{0, 9, true}, 2.5, false}};
    for (size_t i = 0; i < LM_LENGTH(trials); i++) {
        try_everywhere(LUMET_FLOAT32, trials[i]);
        try_everywhere(LUMET_FLOAT64, trials[i]);
    }
}

static void rounding_an_end_lets_nothing_in(void **state LM_UNUSED) {
    assert_false(within(LUMET_FLOAT32, 1, (double[]){0.1f}, (lm_range){0, 0.1}));
    assert_false(within(LUMET_INT64, 1, (double[]){0}, (lm_range){0.5, 9}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ends_belong_to_a_range),
        cmocka_unit_test(nan_is_in_no_range_and_a_fraction_in_no_whole_one),
        cmocka_unit_test(rounding_an_end_lets_nothing_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
