/* JSON Lines: an object on each line, whose keys are the columns. Lists give a column more axes,
 * or else are read as they are, like objects, by json_values.c. */
#include "base/number.h"
#include "io/formats/formats.h"
#include "io/formats/json_values.h"
#include "io/text/lines.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLE = 100, DIGITS_THAT_FIT = 18 };

typedef struct json_file {
    lm_table table;
    lm_lines lines;
    json_t *examples; /* for each key of the first lines, its first value that is not null */
    json_t *uneven;   /* the keys whose values there make no tensor */
    char *mended;
    size_t mended_capacity;
    bool has_ids;
} json_file;

static bool is_one_of(char c, const char *set) {
    return strchr(set, c) != NULL;
}

/* The length of the string, bare word or other character at `at`. */
static size_t token_length(const char *at, const char *end) {
    static const char punctuation[] = "{}[]:, \t\"";
    const char *past = at + 1;
    if (*at == '"') {
        while (past < end && *past != '"')
            past += *past == '\\' && past + 1 < end ? 2 : 1;
        past += past < end;
    } else if (!is_one_of(*at, punctuation)) {
        while (past < end && !is_one_of(*past, punctuation))
            past++;
    }
    return (size_t)(past - at);
}

static bool is_beyond_jansson(const char *word, size_t length) {
    const size_t sign = word[0] == '-';
    size_t digits = 0;
    while (sign + digits < length && is_one_of(word[sign + digits], "0123456789"))
        digits++;
    return (digits > DIGITS_THAT_FIT && sign + digits == length) ||
           (length == 3 && memcmp(word, "NaN", 3) == 0) ||
           (length == sign + 8 && memcmp(word + sign, "Infinity", 8) == 0);
}

static bool is_surrogate(const char *at, const char *end, const char *third_digits) {
    return end - at >= 6 && at[0] == '\\' && at[1] == 'u' && is_one_of(at[2], "dD") &&
           is_one_of(at[3], third_digits);
}

/* Jansson takes neither a NUL nor half a surrogate pair. Only a string that is used need fail. */
static void mark_bad_escapes(char *at, const char *end) {
    for (; at < end; at += *at == '\\' ? 2 : 1) {
        if (is_surrogate(at, end, "89abAB") && is_surrogate(at + 6, end, "cdefCDEF"))
            at += 6;
        else if (is_surrogate(at, end, "89abcdefABCDEF") ||
                 (end - at >= 6 && memcmp(at, "\\u0000", 6) == 0))
            memset(at + 2, 'f', 4);
    }
}

/* Python writes NaN, Infinity and integers of any length, which Jansson takes only in quotes.
 * `mended` has room for three times the line. Gives its length. */
static size_t mend(const char *line, size_t length, char *mended) {
    char *out = mended;
    for (const char *at = line, *end = line + length; at < end;) {
        const size_t size = token_length(at, end);
        const bool quote = is_beyond_jansson(at, size);
        out = quote ? stpcpy(out, "\"" LM_BARE) : out;
        out = (char *)memcpy(out, at, size) + size;
        if (*at == '"')
            mark_bad_escapes(out - size, out);
        if (quote)
            *out++ = '"';
        at += size;
    }
    return (size_t)(out - mended);
}

static json_t *parse_line(json_file *file, const char *line, size_t length) {
    lm_reader *reader = file->lines.reader;
    json_error_t fault;
    json_t *row = json_loadb(line, length, JSON_REJECT_DUPLICATES, &fault);
    if (!row) {
        if (!lm_make_room(reader->error, &file->mended, &file->mended_capacity, 3 * length, 1))
            return NULL;
        row = json_loadb(file->mended, mend(line, length, file->mended), JSON_REJECT_DUPLICATES,
                         &fault);
    }
    if (json_is_object(row))
        return row;
    if (!row && json_error_code(&fault) == json_error_invalid_utf8) {
        (void)LM_BAD_FILE(reader, "line %" PRId64 " is not UTF-8; " LM_NAME_THE_ENCODING,
                          file->lines.number);
        return NULL;
    }
    (void)LM_BAD_FILE(reader,
                      "line %" PRId64 " is not one JSON object (%s); save JSON Lines, with a line "
                      "such as {\"y_true\": 1, \"y_pred\": 0.8} for each sample",
                      file->lines.number, row ? "it is a list" : fault.text);
    json_decref(row);
    return NULL;
}

/* NULL at the end, and after a fault, which sets the lines' `failed`. */
static json_t *next_row(json_file *file) {
    size_t length;
    for (const char *line; (line = lm_lines_next(&file->lines, &length));) {
        while (length > 0 && is_one_of(line[length - 1], " \t"))
            length--;
        if (length == 0)
            continue;
        json_t *row = parse_line(file, line, length);
        file->lines.failed = !row;
        return row;
    }
    return NULL;
}

static const char ragged[] = LM_UNEVEN_LISTS;

/* NULL if the value has the column's shape from `axis` on, or else what is wrong. A wrong length
 * comes before any other fault. */
static const char *misfit(const json_t *value, const lm_shape *shape, int axis) {
    if (axis < shape->rank) {
        if (!json_is_array(value) || (int64_t)json_array_size(value) != shape->sizes[axis])
            return ragged;
        const char *fault = NULL;
        for (size_t i = 0; fault != ragged && i < json_array_size(value); i++) {
            const char *inner = misfit(json_array_get(value, i), shape, axis + 1);
            fault = inner ? inner : fault;
        }
        return fault;
    }
    if (json_is_array(value))
        return axis == LUMET_MAX_RANK ? "its lists nest more than 7 deep; flatten them" : ragged;
    if (json_is_object(value))
        return "it holds an object; give each of its values a key of its own, or have the script "
               "take \"records\" in its inputs";
    if (!json_is_string(value) || lm_is_bare_number(value))
        return NULL;
    if (strstr(json_string_value(value), LM_BAD_ESCAPE))
        return "its text holds \\u0000 or half a surrogate pair; remove it";
    return axis > 1 ? "its list holds text; save numbers without quotes, and labels as class ids"
                    : NULL;
}

/* Quotes mean text, as in "007", "NA" and "". */
static bool add_string(lm_table *table, lm_column_types *seen, const json_t *value) {
    table->is_quoted = !lm_is_bare_number(value);
    const char *text = json_string_value(value) + (table->is_quoted ? 0 : strlen(LM_BARE));
    return lm_table_add(table, seen, text,
                        table->is_quoted ? (lm_cell){LM_CELL_TEXT, .real = NAN}
                                         : lm_parse_cell(text));
}

static bool add_value(lm_table *table, lm_column_types *seen, const json_t *value) {
    switch (json_typeof(value)) {
    case JSON_ARRAY:
        for (size_t i = 0; i < json_array_size(value); i++)
            if (!add_value(table, seen, json_array_get(value, i)))
                return false;
        return true;
    case JSON_INTEGER:
        return lm_table_add(table, seen, NULL,
                            (lm_cell){LM_CELL_INTEGER, .integer = json_integer_value(value)});
    case JSON_REAL:
        return lm_table_add(table, seen, NULL,
                            (lm_cell){LM_CELL_REAL, .real = json_real_value(value)});
    case JSON_STRING: return add_string(table, seen, value);
    default: {
        const char *word = json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false";
        return lm_table_add(table, seen, word, lm_parse_cell(word));
    }
    }
}

static bool add_column_value(lm_table *table, lm_column_types *seen, const json_t *value) {
    lm_column *column = seen->column;
    if (column->is_nested)
        return lm_add_json_value(table, seen, value);
    const bool absent = !value || json_is_null(value) || column->use == LM_UNUSED_COLUMN;
    const char *fault = absent ? NULL : misfit(value, &column->shape, 1);
    if (!absent && column->kind == LM_FREE_TEXT &&
        !(json_is_string(value) && !lm_is_bare_number(value)))
        fault = "the script takes text, which is written in quotes; correct it";
    if (fault && column->use != LM_IF_USABLE)
        return LM_BAD_FILE(table->reader, "line %" PRId64 ", column '%.100s': %s", table->line,
                           column->name, fault);
    if (fault)
        column->use = LM_UNUSED_COLUMN;
    if (seen->width == 0)
        return true;
    return absent || fault ? lm_table_add_absent(table, seen) : add_value(table, seen, value);
}

/* Weights that start late, say, must not go unnoticed. */
static bool check_for_late_keys(const json_file *file, const json_t *row) {
    const lm_reader *reader = file->lines.reader;
    for (size_t i = 0; i < reader->reading->name_count; i++) {
        const char *name = reader->reading->names[i];
        if (json_object_get(row, name) && !json_object_get(file->examples, name))
            return LM_BAD_FILE(reader,
                               "line %" PRId64 " has '%s', which the first lines lack; give it on "
                               "every line",
                               file->lines.number, name);
    }
    return true;
}

static void note_id(lm_reader *reader, const json_t *row) {
    const json_t *id = json_object_get(row, reader->columns->name);
    lm_number_text number = lm_shortest(json_real_value(id), false);
    if (json_is_integer(id))
        snprintf(number.text, sizeof number.text, "%" JSON_INTEGER_FORMAT, json_integer_value(id));
    lm_note_id(reader, json_is_string(id) ? json_string_value(id) : number.text, '\0');
}

static bool add_row(json_file *file, json_t *row) {
    lm_table *table = &file->table;
    const json_t *first = json_object_iter_value(json_object_iter(row));
    table->line = file->lines.number;
    if (file->has_ids)
        note_id(table->reader, row);
    if (json_is_string(first))
        lm_note_heading(table, table->rows,
                        lm_heading_of(json_string_value(first), json_string_length(first)));
    for (lm_column_types *seen = table->used; seen < table->used + table->used_count; seen++)
        if (!add_column_value(table, seen, json_object_get(row, seen->column->name)))
            return false;
    return check_for_late_keys(file, row) && lm_table_end_row(table);
}

/* As json.dump writes a dict of lists. A name such as a.jsonl says that it is not that. */
static bool may_hold_columns(const lm_table *table) {
    const lm_column_types *used = table->used;
    return table->rows == 1 && table->used_count > 1 && used[0].column->shape.rank > 1 &&
           used[1].column->shape.rank > 1 && used[0].column->shape.sizes[1] > 1 &&
           used[0].column->shape.sizes[1] == used[1].column->shape.sizes[1] &&
           !strstr(table->reader->path, ".jsonl") && !strstr(table->reader->path, ".ndjson");
}

static bool prepare(lm_reader *reader, lm_classes *classes) {
    json_file *file = reader->state;
    lm_table *table = &file->table;
    for (lm_column *column = reader->columns; column < reader->columns + reader->count; column++) {
        column->is_nested =
            column->kind == LM_UNSAID
                ? lm_may_nest(reader, column) && json_object_get(file->uneven, column->name)
                : column->kind != LM_FREE_TEXT;
        column->shape.rank =
            column->is_nested || column->kind != LM_UNSAID ? 1 : column->shape.rank;
    }
    file->has_ids = lm_may_have_ids(reader);
    bool ok = lm_table_start(table, reader, classes);
    lm_lines_rewind(&file->lines);
    lm_lines_let_go(&file->lines);
    for (json_t *row; ok && (row = next_row(file)); json_decref(row))
        ok = add_row(file, row);
    lm_lines_free(&file->lines);
    if (ok && may_hold_columns(table))
        return LM_BAD_FILE(reader, "%s",
                           "the lists on its one line could be columns, or one sample; save a line "
                           "for each sample, and if there is just one, name the file .jsonl");
    return ok && !file->lines.failed && lm_table_finish(table);
}

static void close_json(lm_reader *reader) {
    json_file *file = reader->state;
    lm_table_free(&file->table);
    lm_lines_free(&file->lines);
    json_decref(file->examples);
    json_decref(file->uneven);
    free(file->mended);
}

/* Follows the first elements down. If the rest differ, reading the line says so, and meanwhile the
 * shape claims no more cells than the line had. */
static lm_shape shape_of(const json_t *example) {
    lm_shape shape = {.rank = 1};
    for (const json_t *list = example; json_is_array(list) && shape.rank < LUMET_MAX_RANK;
         list = json_array_get(list, 0))
        shape.sizes[shape.rank++] = (int64_t)json_array_size(list);
    if (misfit(example, &shape, 1) == ragged)
        shape.rank = 1;
    return shape;
}

static bool collect_examples(json_file *file) {
    bool ok = (file->examples = json_object()) && (file->uneven = json_object());
    for (json_t *row; ok && !lm_lines_sampled(&file->lines, SAMPLE) && (row = next_row(file));
         json_decref(row)) {
        const char *key;
        json_t *value;
        json_object_foreach(row, key, value) {
            const json_t *known = json_object_get(file->examples, key);
            if (!known || json_is_null(known))
                ok &= json_object_set(file->examples, key, value) == 0;
            const lm_shape shape = shape_of(json_object_get(file->examples, key));
            if (lm_must_nest(value) || (json_is_array(value) && misfit(value, &shape, 1) == ragged))
                ok &= json_object_set(file->uneven, key, json_true()) == 0;
        }
    }
    return ok ? !file->lines.failed
              : LM_FAIL(file->lines.reader->error, LUMET_ENOMEM, "out of memory while reading");
}

bool lm_open_json_lines(lm_reader *reader) {
    static const lm_format format = {prepare, lm_table_read, close_json};
    if (!lm_reader_start(reader, &format, sizeof(json_file)))
        return false;
    json_file *file = reader->state;
    reader->keeps_order = true;
    if (!lm_lines_open(&file->lines, reader) || !collect_examples(file))
        return false;
    const char *key;
    json_t *example;
    json_object_foreach(file->examples, key, example) {
        if (!lm_reader_add_column(reader, key, strlen(key)))
            return false;
        reader->columns[reader->count - 1].shape = shape_of(example);
    }
    return true;
}
