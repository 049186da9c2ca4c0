/* Text, lists and records through lumet.h. */
#include "hosting.h"

static const char source[] =
    "local lumet = require('lumet')\n"
    "local Kept = lumet.metric({ inputs = { y_true = 'records' } })\n"
    "function Kept:update(y_true) self.rows = y_true end\n"
    "function Kept:result() return (self.rows.sizes * self.rows.names:eq('b')):sum():sum() end\n"
    "return Kept";

static lumet_status update_with(lumet_metric *metric, const int64_t *size_offsets) {
    const int64_t rows = 2, items = 3, offsets[] = {0, 2, 3};
    float sizes[] = {1, 2, 4};
    const lumet_input numbers = {.view = {sizes, LUMET_FLOAT32, 1, &items}},
                      texts = {.view = {.rank = 1, .shape = &items},
                               (const char *[]){"a", "b", "b"}};
    const lumet_view two = {.rank = 1, .shape = &rows};
    const lumet_input fields[] = {
        {"sizes", two, .nesting = &(lumet_nesting){size_offsets, &numbers, 1}},
        {"names", two, .nesting = &(lumet_nesting){offsets, &texts, 1}}};
    const lumet_status status = lumet_metric_update(
        metric, BATCH({"y_true", two, .nesting = &(lumet_nesting){NULL, fields, 2}}));
    memset(sizes, 0, sizeof sizes);
    return status;
}

static void records_outlast_the_hosts_memory_and_are_checked(void **state UNUSED) {
    lumet_engine *engine = lumet_open(NULL);
    lumet_metric *metric;
    assert_ok(lumet_metric_load_source(engine, "kept.lua", source, &metric));
    assert_ok(update_with(metric, (int64_t[]){0, 2, 3}));
    assert_int_equal(update_with(metric, (int64_t[]){0, 1, 3}), LUMET_ESHAPE);
    assert_non_null(strstr(lumet_last_error(engine), "y_true, row 0"));
    assert_int_equal(update_with(metric, (int64_t[]){0, 4, 3}), LUMET_ESHAPE);
    assert_non_null(strstr(lumet_last_error(engine), "offsets"));
    assert_near(result_of(metric), 6);
    lumet_close(engine);
}

static void a_column_that_holds_itself_is_refused(void **state UNUSED) {
    lumet_engine *engine = lumet_open(NULL);
    lumet_metric *metric;
    lumet_nesting loop = {(int64_t[]){0, 1}, NULL, 1};
    const lumet_input input = {"y_pred", {.rank = 1, .shape = &(int64_t){1}}, .nesting = &loop};
    loop.parts = &input;
    assert_ok(lumet_metric_load(engine, "pass_at_k", &metric));
    assert_int_equal(lumet_metric_update(metric, &input, 1), LUMET_ESHAPE);
    assert_non_null(strstr(lumet_last_error(engine), "deep"));
    lumet_close(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_outlast_the_hosts_memory_and_are_checked),
        cmocka_unit_test(a_column_that_holds_itself_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
