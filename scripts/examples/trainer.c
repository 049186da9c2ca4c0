/* Softmax regression whose loss and metrics are Lua scripts. From the top folder:
 *
 *   build/tests/trainer scripts/examples/data/wine.csv 'cross_entropy(from_logits=true)' accuracy
 *
 * The file has a header, then rows of a class id and features. Every fifth row is for validation.
 * A loss that is a file is read again at each epoch, so it can be edited as training goes on. */
#include <lumet.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 4096, MOST_FEATURES = 64, MOST_CLASSES = 16, MOST_METRICS = 8 };
enum { EPOCHS = 10, BATCH = 16, SHUFFLING_STEP = 4099 /* a prime above MOST_ROWS */ };

static const double rate = 0.2;

static lumet_engine *engine;
static int64_t rows, features, classes, labels[MOST_ROWS];
static double table[MOST_ROWS][MOST_FEATURES + 1], weights[MOST_FEATURES + 1][MOST_CLASSES];

static void stop(const char *message) {
    fprintf(stderr, "trainer: %s\n", message);
    exit(1);
}

static void check(lumet_status status) {
    if (status != LUMET_OK)
        stop(lumet_last_error(engine));
}

static void show_message(void *user, int is_warning, const char *text) {
    fprintf(user, "%s%s\n", is_warning ? "warning: " : "", text);
}

static void read_table(const char *path) {
    char line[4096], *at;
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, sizeof line, file))
        stop("cannot read the data");
    for (; rows < MOST_ROWS && fgets(line, sizeof line, file); rows++) {
        labels[rows] = strtol(line, &at, 10);
        for (features = 0; *at == ',' && features < MOST_FEATURES; features++)
            table[rows][features] = strtod(at + 1, &at);
        if (labels[rows] < 0 || labels[rows] >= MOST_CLASSES || !strchr("\r\n", *at))
            stop("a row must be a class id below 16, and up to 64 numbers");
        classes = labels[rows] < classes ? classes : labels[rows] + 1;
    }
    if (!feof(file))
        stop("there are too many rows");
    fclose(file);
}

/* Scales each feature, and adds a constant one. */
static void standardise(void) {
    for (int64_t column = 0; column < features; column++) {
        double mean = 0, variance = 0;
        for (int64_t row = 0; row < rows; row++)
            mean += table[row][column] / (double)rows;
        for (int64_t row = 0; row < rows; row++)
            variance += pow(table[row][column] -= mean, 2) / (double)rows;
        for (int64_t row = 0; variance > 0 && row < rows; row++)
            table[row][column] /= sqrt(variance);
    }
    for (int64_t row = 0; row < rows; row++)
        table[row][features] = 1;
}

static void run_batch(lumet_metric *loss, lumet_metric *metrics, const int64_t *chosen,
                      int64_t count, int training) {
    int64_t y_true[BATCH];
    double logits[BATCH][MOST_CLASSES] = {{0}}, gradient[BATCH][MOST_CLASSES], value;
    for (int64_t i = 0; i < count; i++) {
        y_true[i] = labels[chosen[i]];
        for (int64_t column = 0; column <= features; column++)
            for (int64_t k = 0; k < classes; k++)
                logits[i][k] += table[chosen[i]][column] * weights[column][k];
    }
    const int64_t shape[] = {count, classes}, strides[] = {MOST_CLASSES, 1};
    const lumet_input batch[] = {
        {.name = "y_true", .view = {y_true, LUMET_INT64, 1, shape, NULL}},
        {.name = "y_pred", .view = {logits, LUMET_FLOAT64, 2, shape, strides}}};
    const lumet_derivative wanted = {
        .name = "y_pred", .order = 1, .into = {gradient, LUMET_FLOAT64, 2, shape, strides}};
    check(lumet_metric_update(metrics, batch, 2));
    check(training ? lumet_loss_derive(loss, batch, 2, &wanted, 1, &value)
                   : lumet_metric_update(loss, batch, 2));
    for (int64_t i = 0; training && i < count; i++)
        for (int64_t column = 0; column <= features; column++)
            for (int64_t k = 0; k < classes; k++)
                weights[column][k] -= rate * table[chosen[i]][column] * gradient[i][k];
}

/* Prints every single number in a result. */
static void print_numbers(const char *name, const lumet_value *value) {
    for (size_t i = 0; i < value->field_count; i++)
        print_numbers(value->fields[i].name, &value->fields[i]);
    double number;
    if (lumet_value_numbers(value, &number, 1) == 1)
        printf("  %s %.4f", name, number);
}

static void report(const char *name, lumet_metric *metric) {
    const lumet_value *result;
    check(lumet_metric_result(metric, &result));
    print_numbers(name, result);
    check(lumet_metric_reset(metric));
}

static void run_phase(lumet_metric *loss, lumet_metric *metrics, int training) {
    int64_t chosen[BATCH], count = 0;
    for (int64_t i = 0; i < rows; i++) {
        const int64_t row = i * SHUFFLING_STEP % rows;
        if ((row % 5 != 0) == training)
            chosen[count++] = row;
        if (count == BATCH || i == rows - 1) {
            run_batch(loss, metrics, chosen, count, training);
            count = 0;
        }
    }
    printf("  | %s:", training ? "training" : "validation");
    report("loss", loss);
    report("", metrics);
}

int main(int argc, char **argv) {
    if (argc < 4 || argc > 3 + MOST_METRICS)
        stop("usage: trainer DATA.csv LOSS METRIC...");
    read_table(argv[1]);
    standardise();
    engine = lumet_open(
        &(lumet_config){.size = sizeof(lumet_config), .on_message = show_message, .user = stderr});
    if (!engine)
        stop(lumet_last_error(NULL));
    lumet_metric *loss, *members[MOST_METRICS], *metrics;
    check(lumet_metric_load(engine, argv[2], &loss));
    for (int i = 3; i < argc; i++)
        check(lumet_metric_load(engine, argv[i], &members[i - 3]));
    check(lumet_metric_collect(engine, members, (size_t)argc - 3, &metrics));
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        if (strstr(argv[2], ".lua") && lumet_metric_reload(loss, NULL, NULL) != LUMET_OK)
            fprintf(stderr, "keeping the old loss: %s\n", lumet_last_error(engine));
        printf("epoch %2d", epoch);
        run_phase(loss, metrics, 1);
        run_phase(loss, metrics, 0);
        putchar('\n');
    }
    lumet_close(engine);
    return 0;
}
