/* searchsorted against plain counting, on values that ascend wholly, in part, or with wide gaps. */
#include "exec/evaluate.h"
#include "graph/build.h"
#include "graph/read.h"

#include "with_context.h"

#include <math.h>

enum { TRIALS = 160 };

/* Whole numbers that rise by less than `step`. One in `rarely` falls back or leaps instead. */
static lm_tensor *rising(lm_context *context, uint64_t *state, int64_t count, int step,
                         int rarely) {
    lm_tensor *x = lm_empty(context, LUMET_FLOAT64, 1, &count);
    assert_non_null(x);
    double *values = x->view.data, value = below(state, 50);
    for (int64_t i = 0; i < count; i++) {
        if (rarely && below(state, rarely) == 0)
            value = floor(value * below(state, 4) / 2);
        values[i] = value = fmin(value, 1e6);
        value += below(state, step);
    }
    return x;
}

static int64_t place_by_counting(const lm_tensor *sorted, double value, bool right) {
    int64_t place = 0;
    for (int64_t i = 0; i < sorted->count; i++) {
        const double other = ((const double *)sorted->view.data)[i];
        place += isnan(value) ? right || !isnan(other) : other < value || (right && other == value);
    }
    return place;
}

static void places_are_counts_of_lesser_values(void **state) {
    static const lumet_dtype dtypes[] = {LUMET_FLOAT32, LUMET_FLOAT64, LUMET_INT64, LUMET_UINT64};
    static const int steps[] = {1, 2, 5, 300}, counts[] = {15, 32, 33, 49, 700, 2500};
    lm_context *context = *state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        uint64_t random = seed;
        const lumet_dtype dtype = dtypes[seed % 4];
        const bool right = seed / 4 % 2;
        const int extent = counts[below(&random, 6)], count = counts[below(&random, 6)];
        const int sorted_step = steps[below(&random, 3)], step = steps[below(&random, 4)];
        lm_tensor *sorted = rising(context, &random, extent, sorted_step, 0);
        lm_tensor *values = rising(context, &random, count, step, below(&random, 2) * 200);
        if (lm_is_float(dtype) && below(&random, 3) == 0) {
            ((double *)sorted->view.data)[extent - 1] = NAN;
            ((double *)values->view.data)[below(&random, count)] = NAN;
        }
        lm_tensor *places = lm_searchsorted(context, lm_cast(context, sorted, dtype),
                                            lm_cast(context, values, dtype), right);
        assert_true(places && lm_compute(context, places));
        for (int64_t i = 0; i < count; i++)
            assert_int_equal(lm_read_real(context, places, i),
                             place_by_counting(sorted, lm_read_real(context, values, i), right));
        lm_drain(context, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST_WITH_CONTEXT(places_are_counts_of_lesser_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
