/* Parquet, which DuckDB decodes into Arrow batches. Its library is large and few systems package
 * it, so it is loaded only when a file needs it. */
#include "io/arrow/reader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* duckdb_result. Every other type of DuckDB's C API that is used here is a pointer. */
typedef struct result {
    void *hidden[6];
} result;

#define EACH_FUNCTION(X)                                                                           \
    X(int, create_config, (void **config))                                                         \
    X(int, set_config, (void *config, const char *name, const char *value))                        \
    X(void, destroy_config, (void **config))                                                       \
    X(int, open_ext, (const char *path, void **database, void *config, char **fault))              \
    X(void, close, (void **database))                                                              \
    X(int, connect, (void *database, void **connection))                                           \
    X(void, disconnect, (void **connection))                                                       \
    X(int, prepare, (void *connection, const char *query, void **statement))                       \
    X(const char *, prepare_error, (void *statement))                                              \
    X(void, destroy_prepare, (void **statement))                                                   \
    X(int, execute_prepared_streaming, (void *statement, result *found))                           \
    X(const char *, result_error, (result * found))                                                \
    X(void, destroy_result, (result * found))                                                      \
    X(uint64_t, column_count, (result * found))                                                    \
    X(const char *, column_name, (result * found, uint64_t column))                                \
    X(void *, column_logical_type, (result * found, uint64_t column))                              \
    X(void, destroy_logical_type, (void **type))                                                   \
    X(void *, fetch_chunk, (result found))                                                         \
    X(void, destroy_data_chunk, (void **chunk))                                                    \
    X(void *, result_get_arrow_options, (result * found))                                          \
    X(void, destroy_arrow_options, (void **options))                                               \
    X(void *, to_arrow_schema,                                                                     \
      (void *options, void **types, const char **names, uint64_t count, lm_arrow_schema *schema))  \
    X(void *, data_chunk_to_arrow, (void *options, void *chunk, lm_arrow_array *batch))            \
    X(const char *, error_data_message, (void *fault))                                             \
    X(void, destroy_error_data, (void **fault))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators */
#define DECLARE(type, name, parameters) type(*name) parameters;

typedef struct lm_duckdb {
    EACH_FUNCTION(DECLARE)
    void *database;
} lm_duckdb;

typedef struct parquet_file {
    lm_arrow_source source;
    lm_duckdb *duckdb;
    void *connection, *options;
    result found;
    lm_arrow_array batch;
} parquet_file;

static bool find_function(void *library, const char *name, void *function_address) {
    void *found = dlsym(library, name);
    memcpy(function_address, &found, sizeof found);
    return found;
}

#define FIND(type, name, parameters) &&find_function(library, "duckdb_" #name, &duckdb->name)

/* It stays loaded, since its threads may outlive a database. */
static bool load(const lm_reader *reader, lm_duckdb *duckdb) {
    const char *named = getenv("LUMET_DUCKDB"),
               *paths[] = {named, reader->reading->duckdb_path, LM_DUCKDB_PATH, "libduckdb.so"};
    for (size_t i = 0; i < (named ? 1 : LM_LENGTH(paths)); i++) {
        void *library = paths[i] && paths[i][0] ? dlopen(paths[i], RTLD_NOW | RTLD_LOCAL) : NULL;
        if (library EACH_FUNCTION(FIND))
            return true;
    }
    return LM_BAD_FILE(reader,
                       "to read Parquet, lumet needs DuckDB 1.4 or later%s; pip install "
                       "'lumet[parquet]', or install libduckdb and set LUMET_DUCKDB to its path",
                       named ? ", which LUMET_DUCKDB does not name" : "");
}

static lm_duckdb *open_duckdb(const lm_reader *reader) {
    static const char *const settings[][2] = {
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"enable_external_file_cache", "false"},
        {"temp_directory", ""},
        {"threads", "1"}, /* more would hold row groups that wait their turn */
    };
    lm_duckdb *duckdb = NULL;
    void *config = NULL;
    bool ok = lm_allocate_zeros(reader->error, &duckdb, 1, sizeof *duckdb) && load(reader, duckdb);
    if (ok) {
        ok = duckdb->create_config(&config) == 0;
        for (size_t i = 0; ok && i < LM_LENGTH(settings); i++)
            ok = duckdb->set_config(config, settings[i][0], settings[i][1]) == 0;
        ok = (ok && duckdb->open_ext(NULL, &duckdb->database, config, NULL) == 0) ||
             LM_BAD_FILE(reader, "%s", "DuckDB, which reads Parquet, would not start");
        duckdb->destroy_config(&config);
    }
    if (!ok)
        free(duckdb);
    return ok ? duckdb : NULL;
}

void lm_close_duckdb(lm_duckdb *duckdb) {
    if (duckdb)
        duckdb->close(&duckdb->database);
    free(duckdb);
}

static bool refuse(const parquet_file *file, const char *why) {
    why = why ? why : "DuckDB gave no reason";
    return LM_BAD_FILE(file->source.reader, "it cannot be read as Parquet (%.*s); save it again",
                       (int)lm_min((int64_t)strcspn(why, "\n"), 300), why);
}

static bool check_conversion(const parquet_file *file, void *fault) {
    if (!fault)
        return true;
    refuse(file, file->duckdb->error_data_message(fault));
    file->duckdb->destroy_error_data(&fault);
    return false;
}

static void end_query(parquet_file *file) {
    if (file->batch.release)
        file->batch.release(&file->batch);
    file->duckdb->destroy_arrow_options(&file->options);
    file->duckdb->destroy_result(&file->found);
    file->duckdb->disconnect(&file->connection);
}

/* By its descriptor, so that no name can be taken for a glob, a URL or more SQL. */
static bool query(parquet_file *file, const char *columns, const char *ending) {
    const lm_duckdb *duckdb = file->duckdb;
    char *text = NULL;
    void *statement = NULL;
    end_query(file);
    if (asprintf(&text, "SELECT %s FROM read_parquet('/dev/fd/%d') %s", columns,
                 file->source.reader->stream.descriptor, ending) < 0)
        return LM_FAIL(file->source.reader->error, LUMET_ENOMEM, "out of memory while reading");
    const bool ok =
        (duckdb->connect(duckdb->database, &file->connection) == 0 || refuse(file, NULL)) &&
        (duckdb->prepare(file->connection, text, &statement) == 0 ||
         refuse(file, duckdb->prepare_error(statement))) &&
        (duckdb->execute_prepared_streaming(statement, &file->found) == 0 ||
         refuse(file, duckdb->result_error(&file->found)));
    duckdb->destroy_prepare(&statement);
    free(text);
    file->options = ok ? duckdb->result_get_arrow_options(&file->found) : NULL;
    return ok;
}

static bool start(lm_arrow_source *source, const bool *wanted) {
    char *columns = NULL, *end;
    if (!lm_resize(source->reader->error, &columns, source->reader->count + 1, 24))
        return false;
    end = columns;
    for (size_t i = 0; i < source->reader->count; i++)
        end += wanted[i] ? sprintf(end, "#%zu, ", i + 1) : 0;
    stpcpy(end > columns ? end - 2 : end, end > columns ? "" : "0");
    const bool ok = query((parquet_file *)source, columns, "");
    free(columns);
    return ok;
}

static bool next(lm_arrow_source *source, const lm_arrow_array **batch) {
    parquet_file *file = (parquet_file *)source;
    const lm_duckdb *duckdb = file->duckdb;
    if (file->batch.release)
        file->batch.release(&file->batch);
    void *chunk = duckdb->fetch_chunk(file->found);
    *batch = chunk ? &file->batch : NULL;
    if (!chunk)
        return !duckdb->result_error(&file->found) ||
               refuse(file, duckdb->result_error(&file->found));
    const bool ok =
        check_conversion(file, duckdb->data_chunk_to_arrow(file->options, chunk, &file->batch));
    duckdb->destroy_data_chunk(&chunk);
    return ok;
}

static void finish(lm_arrow_source *source) {
    end_query((parquet_file *)source);
}

static void close_file(lm_arrow_source *source) {
    finish(source);
    if (source->schema.release)
        source->schema.release(&source->schema);
    free(source);
}

static bool read_schema(parquet_file *file) {
    const lm_duckdb *duckdb = file->duckdb;
    lm_error *error = file->source.reader->error;
    const uint64_t count = duckdb->column_count(&file->found);
    void **types = NULL;
    const char **names = NULL;
    bool ok = lm_resize(error, &types, count, sizeof *types) &&
              lm_resize(error, &names, count, sizeof *names);
    for (uint64_t i = 0; ok && i < count; i++) {
        types[i] = duckdb->column_logical_type(&file->found, i);
        names[i] = duckdb->column_name(&file->found, i);
    }
    const uint64_t made = ok ? count : 0;
    ok = ok && check_conversion(file, duckdb->to_arrow_schema(file->options, types, names, count,
                                                              &file->source.schema));
    for (uint64_t i = 0; i < made; i++)
        duckdb->destroy_logical_type(&types[i]);
    free((void *)types);
    free((void *)names);
    return ok;
}

static bool count_rows(parquet_file *file) {
    const lm_arrow_array *batch;
    if (!query(file, "count(*)", "") || !next(&file->source, &batch) ||
        !(batch || refuse(file, NULL)))
        return false;
    file->source.rows = *(const int64_t *)batch->children[0]->buffers[1];
    end_query(file);
    return true;
}

bool lm_open_parquet(lm_reader *reader) {
    lm_duckdb **duckdb = &reader->reading->shared->duckdb;
    parquet_file *file = NULL;
    if (!lm_stream_make_seekable(&reader->stream) ||
        !(*duckdb || (*duckdb = open_duckdb(reader))) ||
        !lm_allocate_zeros(reader->error, &file, 1, sizeof *file))
        return false;
    file->source =
        (lm_arrow_source){reader, .omits_unwanted = true, start, next, finish, close_file};
    file->duckdb = *duckdb;
    if (query(file, "*", "LIMIT 0") && read_schema(file) && count_rows(file))
        return lm_open_arrow(reader, &file->source);
    close_file(&file->source);
    return false;
}
