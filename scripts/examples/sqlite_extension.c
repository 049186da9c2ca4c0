/* Any metric as an aggregate of SQLite:
 *
 *   cc -shared -fPIC sqlite_extension.c $(pkg-config --cflags --libs lumet) -o lumet_sqlite.so
 *
 *   .load ./lumet_sqlite
 *   SELECT region, lumet('roc_auc', label, score) FROM predictions GROUP BY region;
 *
 * A fourth argument is the weight. Columns may be numbers or text, and a row with a NULL is left
 * out. A result that is more than one number comes as JSON, for `->>` to take apart. */
#include <lumet.h>

#include <sqlite3ext.h>
#include <string.h>

static const sqlite3_api_routines *sqlite3_api; /* through which sqlite3ext.h makes its calls */

enum { BATCH = 1024, MOST_COLUMNS = 3 };

typedef struct column {
    int is_text;
    double numbers[BATCH];
    char *texts[BATCH];
} column;

/* SQLite gives each group one of these, zeroed. */
typedef struct group {
    char *name;
    lumet_metric *metric;
    int column_count, has_failed;
    int64_t rows; /* that wait for the next batch */
    column columns[MOST_COLUMNS];
} group;

static const char no_memory[] = "out of memory";

/* This and the next two give NULL, or what went wrong. */
static const char *flush(lumet_engine *engine, group *self) {
    static const char *const names[] = {"y_true", "y_pred", "sample_weight"};
    lumet_input batch[MOST_COLUMNS];
    for (int i = 0; i < MOST_COLUMNS; i++) {
        column *from = &self->columns[i];
        batch[i] = (lumet_input){.name = names[i],
                                 .view = {from->numbers, LUMET_FLOAT64, 1, &self->rows},
                                 .texts = from->is_text ? (const char *const *)from->texts : NULL};
    }
    if (self->rows > 0 && lumet_metric_update(self->metric, batch, (size_t)self->column_count))
        return lumet_last_error(engine);
    self->rows = 0;
    return NULL;
}

static const char *keep(column *into, int64_t row, sqlite3_value *value) {
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_BLOB || (type == SQLITE_TEXT) != into->is_text)
        return "a column must be all numbers or all text; use CAST";
    if (into->is_text) {
        sqlite3_free(into->texts[row]);
        into->texts[row] = sqlite3_mprintf("%s", sqlite3_value_text(value));
        return into->texts[row] ? NULL : no_memory;
    }
    const double number = into->numbers[row] = sqlite3_value_double(value);
    return type == SQLITE_INTEGER && (number >= 0x1p53 || number <= -0x1p53)
               ? "an integer is too large to be exact; CAST it to TEXT"
               : NULL;
}

static const char *add_row(lumet_engine *engine, group *self, const char *name, int count,
                           sqlite3_value **values) {
    if (!self->name) {
        if (!(self->name = sqlite3_mprintf("%s", name)))
            return no_memory;
        if (lumet_metric_load(engine, name, &self->metric))
            return lumet_last_error(engine);
        self->column_count = count;
        for (int i = 0; i < count; i++)
            self->columns[i].is_text = sqlite3_value_type(values[i]) == SQLITE_TEXT;
    }
    if (strcmp(name, self->name) != 0)
        return "the metric must be the same for all the rows of a group";
    for (int i = 0; i < count; i++) {
        const char *fault = keep(&self->columns[i], self->rows, values[i]);
        if (fault)
            return fault;
    }
    return ++self->rows == BATCH ? flush(engine, self) : NULL;
}

static void step(sqlite3_context *context, int count, sqlite3_value **values) {
    if (count < 3 || count > 1 + MOST_COLUMNS || sqlite3_value_type(values[0]) != SQLITE_TEXT) {
        sqlite3_result_error(context, "write lumet('metric', y_true, y_pred[, weight])", -1);
        return;
    }
    for (int i = 1; i < count; i++)
        if (sqlite3_value_type(values[i]) == SQLITE_NULL)
            return;
    group *self = sqlite3_aggregate_context(context, sizeof *self);
    const char *name = (const char *)sqlite3_value_text(values[0]);
    const char *fault = self && name
                            ? add_row(sqlite3_user_data(context), self, name, count - 1, values + 1)
                            : no_memory;
    if (fault)
        sqlite3_result_error(context, fault, -1);
    if (fault && self)
        self->has_failed = 1;
}

static void give_result(sqlite3_context *context, group *self) {
    lumet_engine *engine = sqlite3_user_data(context);
    const lumet_value *result;
    const char *json;
    double number;
    const int is_known = !flush(engine, self) && !lumet_metric_result(self->metric, &result);
    if (is_known && result->array.rank == 0 && lumet_value_numbers(result, &number, 1) == 1)
        sqlite3_result_double(context, number); /* NaN becomes NULL */
    else if (is_known && !lumet_metric_result_json(self->metric, &json))
        sqlite3_result_text(context, json, -1,
                            SQLITE_TRANSIENT); /* NOLINT(performance-*): SQLite's cast */
    else
        sqlite3_result_error(context, lumet_last_error(engine), -1);
}

/* SQLite also calls this after a failure, to clean up. */
static void finish(sqlite3_context *context) {
    group *self = sqlite3_aggregate_context(context, 0);
    if (!self)
        return;
    if (!self->has_failed)
        give_result(context, self);
    lumet_metric_free(self->metric);
    sqlite3_free(self->name);
    for (int i = 0; i < self->column_count; i++)
        for (int row = 0; row < BATCH; row++)
            sqlite3_free(self->columns[i].texts[row]);
}

static void log_message(void *user, int is_warning, const char *text) {
    sqlite3_log(is_warning ? SQLITE_WARNING : SQLITE_NOTICE, "%s: %s", (const char *)user, text);
}

static void close_engine(void *engine) {
    lumet_close(engine);
}

/* Each connection gets an engine. A metric may be a file, so a database's own views and triggers
 * are not allowed to name one. */
__attribute__((visibility("default"))) int
sqlite3_extension_init(sqlite3 *database, char **message, const sqlite3_api_routines *routines) {
    SQLITE_EXTENSION_INIT2(routines)
    lumet_engine *engine = lumet_open(
        &(lumet_config){.size = sizeof(lumet_config), .on_message = log_message, .user = "lumet"});
    if (!engine) {
        *message = sqlite3_mprintf("%s", lumet_last_error(NULL));
        return SQLITE_ERROR;
    }
    return sqlite3_create_function_v2(database, "lumet", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                      engine, NULL, step, finish, close_engine);
}
