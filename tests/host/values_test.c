/* Values that cross lumet.h: results, options, DLPack tensors, and those of host functions. */
#include "hosting.h"

#include <stdio.h>

static lumet_engine *engine;

static void assert_fails(lumet_status status, lumet_status expected, const char *text) {
    if (status != expected || !strstr(lumet_last_error(engine), text))
        fail_msg("status %d, and '%s' should be in: %s", status, text, lumet_last_error(engine));
}

/* A metric whose result is this expression, in which `o` is the option of that name. */
static lumet_metric *giving(const char *result, const lumet_option *options, size_t count) {
    char source[1024];
    snprintf(source, sizeof source,
             "local lumet, host = require('lumet'), require('lumet.host')\n"
             "local M = lumet.metric({ options = { o = lumet.optional } })\n"
             "function M:update() end\n"
             "function M:result() local o = self.options.o return %s end return M",
             result);
    lumet_metric *metric;
    if (lumet_metric_load_with(engine, "m.lua", source, options, count, &metric) != LUMET_OK)
        fail_msg("%s", lumet_last_error(engine));
    assert_ok(lumet_metric_update(metric, BATCH(VECTOR("y_pred", 0))));
    return metric;
}

static double number_at(lumet_metric *metric, const char *path) {
    double number;
    if (lumet_metric_result_number(metric, path, &number) != LUMET_OK)
        fail_msg("%s", lumet_last_error(engine));
    return number;
}

static void assert_json(lumet_metric *metric, const char *expected) {
    const char *json;
    if (lumet_metric_result_json(metric, &json) != LUMET_OK)
        fail_msg("%s", lumet_last_error(engine));
    assert_string_equal(json, expected);
}

static void a_number_is_read_whatever_its_dtype(void **state UNUSED) {
    assert_near(number_at(giving("3", NULL, 0), NULL), 3);
    assert_near(number_at(giving("lumet.tensor({ 1.5 }, 'float32')", NULL, 0), ""), 1.5);
    assert_near(number_at(giving("lumet.tensor({ 7 }, 'uint64')", NULL, 0), NULL), 7);
    const lumet_value *result;
    double two[] = {0, 0, -1};
    assert_ok(lumet_metric_result(giving("{ 4, 5, 6 }", NULL, 0), &result));
    assert_int_equal(lumet_value_numbers(result, two, 2), 3);
    assert_true(two[0] == 4 && two[1] == 5 && two[2] == -1);
    assert_int_equal(lumet_value_numbers(lumet_value_find(result, "none"), two, 2), 0);
}

static void what_is_not_one_number_is_refused_and_described(void **state UNUSED) {
    lumet_metric *metric = giving("{ macro = { f1 = 0.5 }, each = { 1, 2 } }", NULL, 0);
    double number = 0;
    assert_near(number_at(metric, "macro.f1"), 0.5);
    assert_fails(lumet_metric_result_number(metric, NULL, &number), LUMET_EUSAGE,
                 "the result is a table of 'each', 'macro', not one number");
    assert_fails(lumet_metric_result_number(metric, "each", &number), LUMET_EUSAGE,
                 "'each' is an array of 2 numbers");
    assert_true(isnan(number));
    assert_fails(lumet_metric_result_number(metric, "macro.f2", &number), LUMET_EUSAGE,
                 "in place of 'f2' there is a table of 'f1'");
    assert_fails(lumet_metric_result_number(giving("error('broken')", NULL, 0), NULL, &number),
                 LUMET_ESCRIPT, "broken");
}

static void names_in_a_path_may_hold_dots(void **state UNUSED) {
    lumet_metric *metric =
        giving("{ ['a.b'] = { c = 1, d = 2 }, a = { ['b.c'] = 3, b = 4 } }", NULL, 0);
    assert_near(number_at(metric, "a.b.d"), 2);
    assert_fails(lumet_metric_result_number(metric, "a.b.c", &(double){0}), LUMET_EUSAGE,
                 "leads to 2 parts");
    const lumet_value *result;
    assert_ok(lumet_metric_result(metric, &result));
    assert_near(number_in(lumet_value_find(lumet_value_find(result, "a.b"), "c")), 1);
    assert_near(number_in(lumet_value_find(lumet_value_find(result, "a"), "b.c")), 3);
}

static void the_items_of_a_list_go_by_position(void **state UNUSED) {
    lumet_metric *mae, *ranked;
    assert_ok(lumet_metric_load(engine, "mae", &mae));
    assert_ok(lumet_metric_evaluate(mae, &(lumet_plan){sizeof(lumet_plan), .worst = 2}, &ranked));
    assert_ok(
        lumet_metric_update(ranked, BATCH(VECTOR("y_true", 0, 0, 0), VECTOR("y_pred", 2, 1, 9))));
    assert_near(number_at(ranked, "worst.0.value"), 9);
    assert_near(number_at(ranked, "worst.1.value"), 2);
}

static void json_is_strict(void **state UNUSED) {
    assert_json(giving("{ a = { { 1, 2 }, { 3, 4 } }, b = { 0.1, 1 / 0 }, ['c\"\\n\\1é'] = -1 / 0, "
                       "['d\\xed\\xa0\\x80'] = 3 }",
                       NULL, 0),
                "{\"a\": [[1, 2], [3, 4]], \"b\": [0.1, \"Infinity\"], "
                "\"c\\\"\\n\\u0001é\": \"-Infinity\", \"d\\u00ed\\u00a0\\u0080\": 3}");
}

static void options_are_data(void **state UNUSED) {
    const int16_t grid[] = {1, 2, 3, 4, 5, 6};
    const lumet_view transposed = {(void *)grid, LUMET_INT16, 2, (int64_t[]){3, 2},
                                   (int64_t[]){1, 3}};
    assert_json(giving("o", &(lumet_option){"o", .array = transposed}, 1),
                "[[1, 4], [2, 5], [3, 6]]");
    assert_json(giving("o", &(lumet_option){"o", .array = {&(int64_t){INT64_MAX}, LUMET_INT64}}, 1),
                "9223372036854775807");
    assert_json(giving("o * o", &(lumet_option){"o", 1e10}, 1), "1e+20");
    assert_json(giving("o == false and 1", &(lumet_option){"o", .is_boolean = 1}, 1), "1");
    assert_json(giving("#o", &(lumet_option){"o", .text = "a), b=\""}, 1), "7");
    assert_json(giving("#o[2]",
                       &(lumet_option){"o", .texts = (const char *[]){"", "abc"}, .text_count = 2},
                       1),
                "3");
}

static void options_as_data_are_the_same_as_typed_ones(void **state UNUSED) {
    lumet_metric *typed, *given;
    const lumet_option two[] = {{"delta", 2}, {"delta", 3}};
    assert_ok(lumet_metric_load(engine, "huber(delta=2)", &typed));
    assert_ok(lumet_metric_load_with(engine, "huber(delta=9)", NULL, two, 1, &given));
    assert_ok(lumet_metric_update(given, BATCH(VECTOR("y_true", 0), VECTOR("y_pred", 4))));
    assert_ok(lumet_metric_merge(typed, given));
    assert_near(number_at(typed, NULL), 2 * (4 - 1));
    assert_fails(lumet_metric_load_with(engine, "huber", NULL, two, 2, &given), LUMET_EUSAGE,
                 "'delta' is given twice");
    assert_fails(lumet_metric_load_with(engine, "mse", NULL, two, 1, &given), LUMET_EUSAGE,
                 "no option 'delta'");
    const lumet_option no_data = {"delta", .array = {.rank = 1, .shape = &(int64_t){2}}};
    assert_fails(lumet_metric_load_with(engine, "huber", NULL, &no_data, 1, &given), LUMET_EUSAGE,
                 "the option 'delta': the data is NULL");
}

/* As DLPack's specification declares it. */
typedef struct {
    void *data;
    struct {
        int32_t type, id;
    } device;
    int32_t ndim;
    struct {
        uint8_t code, bits;
        uint16_t lanes;
    } dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;

static void dlpack_tensors_are_viewed_in_place(void **state UNUSED) {
    float numbers[] = {9, 1, 9, 3};
    DLTensor tensor = {numbers, {1, 0}, 1, {2, 32, 1}, &(int64_t){2}, &(int64_t){2}, sizeof(float)};
    lumet_input batch[] = {VECTOR("y_true", 0, 0), {"y_pred"}};
    lumet_metric *mse;
    assert_ok(lumet_view_from_dlpack(engine, &tensor, &batch[1].view));
    assert_ok(lumet_metric_load(engine, "mse", &mse));
    assert_ok(lumet_metric_update(mse, batch, 2));
    assert_near(number_at(mse, NULL), 5);
    tensor.dtype.code = 5; /* complex */
    assert_fails(lumet_view_from_dlpack(engine, &tensor, &batch[1].view), LUMET_EUSAGE, "convert");
    tensor.device.type = 2; /* CUDA */
    assert_fails(lumet_view_from_dlpack(engine, &tensor, &batch[1].view), LUMET_EUSAGE, "device");
}

static void echo(void *user UNUSED, const lumet_value *arguments, size_t count,
                 lumet_reply *reply) {
    if (count == 0)
        return;
    const lumet_value *last = &arguments[count - 1];
    if (last->is_table)
        last = lumet_value_find(last, "names.1");
    if (!last)
        lumet_reply_error(reply, "there is no second name");
    if (last && last->text)
        lumet_reply_text(reply, last->text);
    else
        lumet_reply_array(reply, last ? &last->array : &(lumet_view){0});
}

static void read_double(void *user, const lumet_value *arguments UNUSED, size_t count UNUSED,
                        lumet_reply *reply) {
    lumet_reply_number(reply, *(const double *)user);
}

static void scripts_call_the_hosts_functions(void **state UNUSED) {
    assert_ok(lumet_define_function(engine, "echo", echo, NULL));
    assert_json(
        giving("host.echo(0, lumet.tensor({ { 1, 2 }, { 3, 4 } }):transpose() * 2)", NULL, 0),
        "[[2, 6], [4, 8]]");
    assert_json(giving("#host.echo({ names = { 'a', 'bcd' } })", NULL, 0), "3");
    assert_json(giving("host.echo() == nil and host.echo(true) == 1 and 5", NULL, 0), "5");
    const char *json;
    assert_fails(lumet_metric_result_json(giving("host.echo({ a = 1 })", NULL, 0), &json),
                 LUMET_ESCRIPT, "m.lua:4: in 'echo': there is no second name");
    assert_fails(lumet_metric_result_json(giving("host.other()", NULL, 0), &json), LUMET_ESCRIPT,
                 "no function 'other'");
    assert_null(json);
}

static lumet_metric *loss_of(const char *expression) {
    char source[256];
    snprintf(source, sizeof source,
             "local host = require('lumet.host')\n"
             "return require('lumet').loss(function(y_true, y_pred) return %s end)",
             expression);
    lumet_metric *loss;
    assert_ok(lumet_metric_load_source(engine, "loss.lua", source, &loss));
    return loss;
}

static void a_host_function_is_asked_afresh_and_never_lowered(void **state UNUSED) {
    static double scale;
    lumet_metric *loss = loss_of("host.scale() * (y_pred - y_true) ^ 2");
    assert_ok(lumet_define_function(engine, "scale", read_double, &scale));
    const lumet_input batch[] = {VECTOR("y_true", 1), VECTOR("y_pred", 4)};
    double gradient[1] = {0};
    const lumet_derivative wanted = {"y_pred", 1, {gradient, LUMET_FLOAT64, 1, &(int64_t){1}}};
    for (int round = 1; round <= 3; round++) {
        scale = round;
        assert_ok(lumet_loss_derive(loss, batch, 2, &wanted, 1, NULL));
        assert_near(gradient[0], 6 * scale);
    }
    const char *program;
    const lumet_lowering lowering = {sizeof lowering, "mean"};
    assert_ok(lumet_metric_lower(loss, batch, 2, &lowering, &program));
    assert_non_null(strstr(program, "calls the host's function 'scale'"));
}

static void a_gradient_is_not_silently_cut_by_a_host_function(void **state UNUSED) {
    assert_ok(lumet_define_function(engine, "echo", echo, NULL));
    const lumet_input batch[] = {VECTOR("y_true", 1, 1), VECTOR("y_pred", 4, 5)};
    double gradient[2] = {0};
    const lumet_derivative wanted = {"y_pred", 1, {gradient, LUMET_FLOAT64, 1, &(int64_t){2}}};
    assert_fails(
        lumet_loss_derive(loss_of("host.echo(y_pred) * y_pred"), batch, 2, &wanted, 1, NULL),
        LUMET_ESCRIPT, "detach");
    assert_ok(lumet_loss_derive(loss_of("host.echo(y_pred:detach()) * y_pred"), batch, 2, &wanted,
                                1, NULL));
    assert_near(gradient[0], 4.0 / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_is_read_whatever_its_dtype),
        cmocka_unit_test(what_is_not_one_number_is_refused_and_described),
        cmocka_unit_test(names_in_a_path_may_hold_dots),
        cmocka_unit_test(the_items_of_a_list_go_by_position),
        cmocka_unit_test(json_is_strict),
        cmocka_unit_test(options_are_data),
        cmocka_unit_test(options_as_data_are_the_same_as_typed_ones),
        cmocka_unit_test(dlpack_tensors_are_viewed_in_place),
        cmocka_unit_test(scripts_call_the_hosts_functions),
        cmocka_unit_test(a_host_function_is_asked_afresh_and_never_lowered),
        cmocka_unit_test(a_gradient_is_not_silently_cut_by_a_host_function),
    };
    engine = lumet_open(NULL);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lumet_close(engine);
    return failures;
}
