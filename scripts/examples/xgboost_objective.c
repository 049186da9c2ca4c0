/* Trains XGBoost through its C API, with any Lua loss as the objective:
 *
 *   cc xgboost_objective.c $(pkg-config --cflags --libs lumet) -lxgboost -o boost
 *   ./boost data/wine.csv log_cosh model.json
 *
 * The file has a header, then rows of a target and features. It needs XGBoost 2.0 or later. */
#include <lumet.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xgboost/c_api.h>

enum { MOST_ROWS = 4096, MOST_FEATURES = 64, ROUNDS = 20 };

static lumet_engine *engine;
static int64_t rows, columns;
static float targets[MOST_ROWS], features[MOST_ROWS * MOST_FEATURES];

static void stop(const char *message) {
    fprintf(stderr, "boost: %s\n", message);
    exit(1);
}

static void check_lumet(lumet_status status) {
    if (status != LUMET_OK)
        stop(lumet_last_error(engine));
}

static void check_xgboost(int status) {
    if (status != 0)
        stop(XGBGetLastError());
}

static void read_table(const char *path) {
    char line[4096], *at;
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, sizeof line, file))
        stop("cannot read the data");
    for (; fgets(line, sizeof line, file); rows++) {
        if (rows == MOST_ROWS)
            stop("there are too many rows");
        targets[rows] = strtof(line, &at);
        int64_t count = 0;
        while (*at == ',' && count < MOST_FEATURES)
            features[rows * columns + count++] = strtof(at + 1, &at);
        if (!strchr("\r\n", *at) || (rows > 0 && count != columns))
            stop("each row must be a target, and the same number of features, up to 64");
        columns = count;
    }
    fclose(file);
}

/* XGBoost takes an array as the JSON of NumPy's array interface. */
typedef struct interface {
    char json[128];
} interface;

static interface describe(const float *column) {
    interface made;
    snprintf(made.json, sizeof made.json,
             "{\"data\": [%" PRIuPTR ", true], \"shape\": [%" PRId64
             ", 1], \"typestr\": \"<f4\", \"version\": 3}",
             (uintptr_t)column, rows);
    return made;
}

/* Adds one tree, and gives the mean loss before it. */
static double boost(BoosterHandle booster, DMatrixHandle data, int round, lumet_metric *loss) {
    static const char raw[] = "{\"type\": 1, \"training\": true, \"iteration_begin\": 0, "
                              "\"iteration_end\": 0, \"strict_shape\": false}";
    static float gradient[MOST_ROWS], hessian[MOST_ROWS];
    const float *margins;
    check_xgboost(XGBoosterPredictFromDMatrix(booster, data, raw, &(const bst_ulong *){NULL},
                                              &(bst_ulong){0}, &margins));
    const lumet_input batch[] = {
        {.name = "y_true", .view = {targets, LUMET_FLOAT32, 1, &rows}},
        {.name = "y_pred", .view = {(void *)margins, LUMET_FLOAT32, 1, &rows}}};
    const lumet_derivative wanted[] = {
        {.name = "y_pred", .order = 1, .into = {gradient, LUMET_FLOAT32, 1, &rows}},
        {.name = "y_pred", .order = 2, .into = {hessian, LUMET_FLOAT32, 1, &rows}}};
    double sum; /* a booster wants each row's own derivatives, and not those of the mean */
    check_lumet(lumet_loss_derive_sum(loss, batch, 2, wanted, 2, &sum));

    double curvature = 0;
    for (int64_t row = 0; row < rows; row++) /* a tree cannot use a negative one */
        curvature += hessian[row] = hessian[row] < 0 ? 0 : hessian[row];
    if (!(curvature > 0) || !isfinite(sum))
        stop("the loss must be finite and curved, or no tree grows; try log_cosh in place of mae");
    check_xgboost(XGBoosterTrainOneIter(booster, data, round, describe(gradient).json,
                                        describe(hessian).json));
    return sum / (double)rows;
}

int main(int argc, char **argv) {
    if (argc != 4)
        stop("usage: boost DATA.csv LOSS MODEL.json");
    read_table(argv[1]);
    if (!(engine = lumet_open(NULL)))
        stop(lumet_last_error(NULL));
    lumet_metric *loss;
    check_lumet(lumet_metric_load(engine, argv[2], &loss));

    DMatrixHandle data;
    BoosterHandle booster;
    check_xgboost(
        XGDMatrixCreateFromMat(features, (bst_ulong)rows, (bst_ulong)columns, NAN, &data));
    check_xgboost(XGBoosterCreate(&data, 1, &booster));
    check_xgboost(XGBoosterSetParam(booster, "base_score", "0"));
    for (int round = 0; round < ROUNDS; round++)
        printf("round %2d  loss %.6f\n", round, boost(booster, data, round, loss));
    check_xgboost(XGBoosterSaveModel(booster, argv[3]));

    XGBoosterFree(booster);
    XGDMatrixFree(data);
    lumet_close(engine);
    return 0;
}
