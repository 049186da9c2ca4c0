/* What a library built with LUMET_FILES=OFF does and refuses. It prints each fault, and "done". */
#include <lumet.h>

#include <stdio.h>
#include <string.h>

static lumet_engine *engine;

static lumet_metric *load(const char *name, const char *source) {
    lumet_metric *metric;
    if (lumet_metric_load_with(engine, name, source, NULL, 0, &metric))
        puts(lumet_last_error(engine));
    return metric;
}

static lumet_status update_with_text(lumet_metric *metric, const char *first) {
    const lumet_view two = {.rank = 1, .shape = &(int64_t){2}};
    const lumet_input batch[] = {{"y_true", two, (const char *[]){first, "dog"}},
                                 {"y_pred", two, (const char *[]){"dog", "dog"}}};
    return lumet_metric_update(metric, batch, 2);
}

static void expect_json(lumet_status status, lumet_metric *metric, const char *expected) {
    const char *json;
    if (status || lumet_metric_result_json(metric, &json))
        puts(lumet_last_error(engine));
    else if (strcmp(json, expected) != 0)
        printf("%s is not %s\n", json, expected);
}

static void expect_refusal(lumet_status status, const char *text) {
    if (!status || !strstr(lumet_last_error(engine), text))
        printf("status %d, and no '%s' in: %s\n", status, text, lumet_last_error(engine));
}

int main(void) {
    static const char option[] = "-DLUMET_FILES=OFF";
    engine = lumet_open(NULL);
    double y_true[] = {1, 2}, y_pred[] = {2, 5}, gradient[2] = {0};
    const int64_t rows = 2;
    const lumet_input batch[] = {{"y_true", {y_true, LUMET_FLOAT64, 1, &rows}},
                                 {"y_pred", {y_pred, LUMET_FLOAT64, 1, &rows}}};
    const lumet_derivative wanted = {"y_pred", 1, {gradient, LUMET_FLOAT64, 1, &rows}};
    lumet_metric *mse = load("mse", NULL), *twin;
    expect_json(lumet_loss_derive(mse, batch, 2, &wanted, 1, &(double){0}), mse, "5");
    if (gradient[0] != 1 || gradient[1] != 3)
        puts("the gradient is wrong");
    expect_json(lumet_metric_copy(mse, &twin), mse, "5");
    expect_json(lumet_metric_merge(twin, mse), twin, "5");

    lumet_metric *accuracy = load("accuracy", NULL);
    expect_json(update_with_text(accuracy, "cat"), accuracy, "0.5");
    expect_refusal(update_with_text(accuracy, " Dog."), "letter case");
    expect_refusal(update_with_text(accuracy, "chèvre"), option);
    expect_refusal(update_with_text(load("word_error_rate", NULL), "a cat"), option);
    expect_refusal(lumet_metric_save_bytes(mse, &(const void *){NULL}, &(size_t){0}), option);
    expect_refusal(lumet_metric_load_bytes(mse, "state", 5, LUMET_MERGE), option);
    lumet_close(engine);

    engine = lumet_open(&(lumet_config){sizeof(lumet_config), .trusted = 1});
    expect_refusal(lumet_metric_load_source(engine, "m", "require('lumet').read('a.npy')", &mse),
                   option);
    lumet_close(engine);
    puts("done");
    return 0;
}
