/* What the tests of lumet.h share. They use nothing else of lumet's. */
#ifndef HOSTING_H
#define HOSTING_H

#include "testing.h"

#include <lumet.h>
#include <math.h>
#include <string.h>

#define UNUSED __attribute__((unused))

static inline lumet_input vector(const char *name, const double *values, int64_t count) {
    static const int64_t lengths[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    return (lumet_input){name, {(void *)values, LUMET_FLOAT64, 1, &lengths[count], NULL}};
}

#define VECTOR(name, ...)                                                                          \
    vector(name, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

#define BATCH(...)                                                                                 \
    (lumet_input[]){__VA_ARGS__}, sizeof((lumet_input[]){__VA_ARGS__}) / sizeof(lumet_input)

static inline double number_in(const lumet_value *value) {
    double number;
    return lumet_value_numbers(value, &number, 1) > 0 ? number : NAN;
}

static inline double result_of(lumet_metric *metric) {
    const lumet_value *result;
    return lumet_metric_result(metric, &result) == LUMET_OK ? number_in(result) : NAN;
}

#define assert_ok(status) assert_int_equal(status, LUMET_OK)
#define assert_near(actual, expected) assert_true(fabs((actual) - (expected)) < 1e-12)

#endif
