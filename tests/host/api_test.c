#include "hosting.h"

#include <stdio.h>

typedef struct host {
    lumet_engine *engine;
    char heard[512];
    int stopping;
} host;

static void hear(void *user, int is_warning, const char *text) {
    host *self = user;
    snprintf(self->heard, sizeof self->heard, "%d %s", is_warning, text);
}

static int should_stop(void *user) {
    return ((const host *)user)->stopping;
}

static int open_host(void **state) {
    static host self;
    self = (host){lumet_open(&(lumet_config){sizeof(lumet_config), .on_message = hear,
                                             .user = &self, .should_stop = should_stop})};
    *state = &self;
    return !self.engine;
}

static int close_host(void **state) {
    lumet_close(((host *)*state)->engine);
    return 0;
}

static lumet_metric *load(void **state, const char *text) {
    lumet_engine *engine = ((host *)*state)->engine;
    lumet_metric *metric;
    assert_ok(strstr(text, "return ") ? lumet_metric_load_source(engine, "user.lua", text, &metric)
                                      : lumet_metric_load(engine, text, &metric));
    return metric;
}

static void assert_says(void **state, const char *text) {
    const char *message = lumet_last_error(((host *)*state)->engine);
    if (!strstr(message, text))
        fail_msg("'%s' is not in: %s", text, message);
}

static void kept_tensors_outlast_the_hosts_buffer(void **state) {
    lumet_metric *zeros = load(state, LUMET_EXAMPLES "/zero_labels.lua");
    double buffer[4];
    for (int epoch = 0; epoch < 6; epoch++) {
        const int batches = epoch % 2 ? 1 : 3; /* training, then validation */
        for (int batch = 0; batch < batches; batch++) {
            memcpy(buffer, (double[]){0, 1, 0, 2}, sizeof buffer);
            assert_ok(lumet_metric_update(zeros, BATCH(vector("y_true", buffer, 4))));
            memset(buffer, 0, sizeof buffer);
        }
        assert_near(result_of(zeros), 2 * batches);
        assert_ok(lumet_metric_reset(zeros));
    }
}

static void a_tensor_kept_outside_self_is_an_error(void **state) {
    lumet_metric *leaky = load(state, "local last return { update = function(_, y) last = y end, "
                                      "result = function() return last:sum() end }");
    assert_ok(lumet_metric_update(leaky, BATCH(VECTOR("y_true", 1, 2))));
    const lumet_value *result;
    assert_int_equal(lumet_metric_result(leaky, &result), LUMET_EVALUE);
    assert_null(result);
    assert_says(state, "keep it in `self`");
}

static void views_may_be_strided_and_inputs_named(void **state) {
    lumet_metric *metric = load(state, "return function(y_true, y_pred, _, extra) return "
                                       "(y_pred - y_true) * extra.scale * #extra.unit[2] end");
    const int16_t table[] = {1, 10, 2, 20};
    const int64_t rows = 2, forwards = 2, backwards = -2;
    const lumet_input y_true = {"y_true", {(void *)table, LUMET_INT16, 1, &rows, &forwards}},
                      y_pred = {"y_pred", {(void *)(table + 3), LUMET_INT16, 1, &rows, &backwards}},
                      unit = {"unit", {.rank = 1, .shape = &rows}, (const char *[]){"a", "bcd"}};
    assert_ok(lumet_metric_update(
        metric, BATCH(y_true, y_pred, unit, VECTOR("scale", 1, 2), VECTOR("sample_weight", 1, 3))));
    assert_near(result_of(metric), 3 * (19 + 3 * 2 * 8) / 4.0);
}

static void collections_have_nested_results(void **state) {
    lumet_metric *all, *members[] = {load(state, "table=confusion_matrix"), load(state, "mae")};
    assert_ok(lumet_metric_collect(((host *)*state)->engine, members, 2, &all));
    lumet_metric_free(members[0]);
    assert_ok(
        lumet_metric_update(all, BATCH(VECTOR("y_true", 0, 1, 1), VECTOR("y_pred", 1, 1, 1))));
    const lumet_value *result;
    assert_ok(lumet_metric_result(all, &result));
    assert_true(result->is_table && result->field_count == 2 && result->fields[0].array.rank == 2);
    assert_string_equal(result->fields[0].name, "table");
    assert_memory_equal(result->fields[0].array.data, ((double[]){0, 1, 0, 2}), 4 * sizeof(double));
    assert_near(number_in(&result->fields[1]), 1 / 3.0);
}

static void derivatives_go_into_the_hosts_buffers(void **state) {
    lumet_metric *loss = load(state, "return require('lumet').loss(function(y, p, _, extra) "
                                     "return (p * extra.gain - y) ^ 2 end)");
    const int64_t rows = 2, stride = 2;
    float both[4];
    double of_gain[2], value;
    const lumet_derivative wanted[] = {{"y_pred", 1, {both, LUMET_FLOAT32, 1, &rows, &stride}},
                                       {"y_pred", 2, {both + 1, LUMET_FLOAT32, 1, &rows, &stride}},
                                       {"gain", 1, {of_gain, LUMET_FLOAT64, 1, &rows}}};
    assert_ok(lumet_loss_derive(
        loss, BATCH(VECTOR("y_true", 1, 1), VECTOR("y_pred", 2, 3), VECTOR("gain", 1, 2)), wanted,
        3, &value));
    assert_near(value, (1 + 25) / 2.0);
    assert_memory_equal(both, ((float[]){1, 1, 10, 4}), sizeof both);
    assert_memory_equal(of_gain, ((double[]){2, 15}), sizeof of_gain);
    assert_near(result_of(loss), value);
}

static void a_pullback_outlasts_its_inputs(void **state) {
    double y_pred[] = {2, 4}, gradient[2];
    lumet_pullback *pullback;
    assert_ok(lumet_loss_forward(load(state, "mse"),
                                 BATCH(VECTOR("y_true", 1, 1), vector("y_pred", y_pred, 2)), NULL,
                                 0, &pullback));
    memset(y_pred, 0, sizeof y_pred);
    assert_memory_equal(lumet_pullback_values(pullback)->fields[0].array.data, ((double[]){1, 9}),
                        sizeof gradient);
    const lumet_input cotangent = VECTOR("", 10, -1);
    const lumet_derivative wanted = {"y_pred", 1, vector("", gradient, 2).view};
    assert_ok(lumet_pullback_apply(pullback, &cotangent.view, &wanted, 1));
    assert_memory_equal(gradient, ((double[]){20, -6}), sizeof gradient);
    lumet_pullback_free(pullback);
}

static void state_is_copied_merged_and_saved(void **state) {
    lumet_metric *first = load(state, "mae"), *second, *third = load(state, "mae");
    assert_ok(lumet_metric_update(first, BATCH(VECTOR("y_true", 0), VECTOR("y_pred", 1))));
    assert_ok(lumet_metric_copy(first, &second));
    assert_ok(lumet_metric_update(second, BATCH(VECTOR("y_true", 0), VECTOR("y_pred", 7))));
    assert_ok(lumet_metric_merge(first, second));
    const void *bytes;
    size_t size;
    assert_ok(lumet_metric_save_bytes(first, &bytes, &size));
    assert_int_equal(lumet_metric_load_bytes(third, bytes, size - 1, LUMET_REPLACE), LUMET_EFILE);
    assert_ok(lumet_metric_load_bytes(third, bytes, size, LUMET_REPLACE));
    assert_near(result_of(third), 3);
    assert_near(result_of(second), 4);
}

static void an_edited_script_takes_over(void **state) {
    lumet_metric *metric = load(state, "return function(y) return y end");
    assert_ok(lumet_metric_update(metric, BATCH(VECTOR("y_true", 1))));
    int kept = 0;
    assert_int_equal(lumet_metric_reload(metric, "return function(", &kept), LUMET_ESCRIPT);
    assert_ok(lumet_metric_update(metric, BATCH(VECTOR("y_true", 1))));
    assert_ok(lumet_metric_reload(metric, "return function(y, _, _, x) return 10 * y end", &kept));
    assert_ok(lumet_metric_update(metric, BATCH(VECTOR("y_true", 1))));
    assert_true(kept);
    assert_near(result_of(metric), 4);
    const lumet_description *about;
    assert_ok(lumet_metric_describe(metric, &about));
    assert_true(about->rows == 3 && about->reads_extra && !about->is_loss && !about->better);
}

static void each_fault_has_its_status(void **state) {
    host *self = *state;
    lumet_metric *metric = load(state, "mse");
    assert_int_equal(
        lumet_metric_update(metric, BATCH(VECTOR("y_true", 1), VECTOR("y_pred", 1, 2))),
        LUMET_ESHAPE);
    assert_int_equal(lumet_metric_update(metric, BATCH(vector("y_true", NULL, 1))), LUMET_EUSAGE);
    assert_int_equal(lumet_metric_load(self->engine, "absent.lua", &metric), LUMET_EFILE);
    assert_int_equal(lumet_metric_load(self->engine, "msee", &metric), LUMET_EUSAGE);
    assert_null(metric);
    assert_says(state, "mse");
    metric = load(state, "return function() print('in', 1) while true do end end");
    self->stopping = 1;
    assert_int_equal(lumet_metric_update(metric, BATCH(VECTOR("y_true", 1))), LUMET_EINTERRUPTED);
    assert_string_equal(self->heard, "0 in\t1");
}

static void a_program_is_exported_and_its_totals_come_back(void **state) {
    lumet_metric *mse = load(state, "mse");
    const lumet_view column = {NULL, LUMET_FLOAT32, 1, (int64_t[]){-1}};
    const lumet_input inputs[] = {{"y_true", column}, {"y_pred", column}};
    lumet_lowering lowering = {sizeof lowering};
    const char *program, *layout = "Rows() rows; Mean() 1.mean";
    assert_ok(lumet_metric_lower(mse, inputs, 2, &lowering, &program));
    assert_non_null(strstr(program, "[\"square\","));
    assert_non_null(strstr(program, layout));
    const double totals[10] = {[4] = 2, 5, 2}; /* two rows, whose squares add up to 5 */
    assert_int_equal(lumet_metric_absorb(mse, layout, totals, 9), LUMET_EUSAGE);
    assert_ok(lumet_metric_absorb(mse, layout, totals, 10));
    assert_near(result_of(mse), 2.5);
    lowering.reduction = "median";
    assert_int_equal(lumet_metric_lower(mse, inputs, 2, &lowering, &program), LUMET_EUSAGE);
    assert_null(program);
}

static void a_shorter_config_has_defaults_after_its_end(void **state UNUSED) {
    const lumet_config config = {offsetof(lumet_config, time_limit), .threads = 3,
                                 .time_limit = -1};
    lumet_engine *engine = lumet_open(&config);
    assert_int_equal(lumet_threads(engine), 3);
    lumet_close(engine);
    assert_null(lumet_open(&(lumet_config){sizeof config, .time_limit = -1}));
}

#define HOSTED(test) cmocka_unit_test_setup_teardown(test, open_host, close_host)

int main(void) {
    const struct CMUnitTest tests[] = {
        HOSTED(kept_tensors_outlast_the_hosts_buffer),
        HOSTED(a_tensor_kept_outside_self_is_an_error),
        HOSTED(views_may_be_strided_and_inputs_named),
        HOSTED(collections_have_nested_results),
        HOSTED(derivatives_go_into_the_hosts_buffers),
        HOSTED(a_pullback_outlasts_its_inputs),
        HOSTED(state_is_copied_merged_and_saved),
        HOSTED(an_edited_script_takes_over),
        HOSTED(each_fault_has_its_status),
        HOSTED(a_program_is_exported_and_its_totals_come_back),
        cmocka_unit_test(a_shorter_config_has_defaults_after_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
